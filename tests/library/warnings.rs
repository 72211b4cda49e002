//! Warnings before the driver sees a call, and errors that an earlier call has caused.

use std::path::PathBuf;

use crate::support::{Build, Driver, Run, TestEnvironment};

fn build_application() -> PathBuf {
    Build::new("warnings").file("tests/programs/explain/warnings.c").with_opencl().finish()
}

/// Returns the standard error of a case of `warnings.c`.
fn run_case(case: &str, variables: &[(&str, &str)]) -> String {
    let environment = TestEnvironment::new();
    let driver = Driver::icd("fake").into_build().file("tests/programs/explain/warnings_driver.c");
    environment.register(&driver.finish());
    let mut command = environment.command(build_application());
    command.arg(case).envs(variables.iter().copied()).succeed().stderr
}

/// Returns the first sentence of each message, which is the same on the fast and the slow path.
fn list_messages(case: &str, trace: &str) -> Vec<String> {
    let text = run_case(case, &[("CLSHIM_TRACE", trace)]);
    let messages = text.lines().filter_map(|line| line.strip_prefix("clshim: "));
    messages.filter_map(|message| Some(message.split(". ").next()?.to_owned())).collect()
}

#[test]
fn does_not_warn_about_valid_calls() {
    assert_eq!(run_case("valid", &[("CLSHIM_TRACE", "errors")]), "");
}

#[test]
fn warns_about_a_pointer_argument_into_a_freed_allocation() {
    let expected = "clEnqueueNDRangeKernel \"fill\": warning: argument 0 holds svm#2, which the \
                    application has already released";
    assert_eq!(list_messages("freed", "errors"), [expected]);
}

#[test]
fn warns_once_in_a_forked_child() {
    let expected = "clEnqueueNDRangeKernel \"fill\": warning: this process is a child of fork, \
                    and uses a driver that its parent started";
    assert_eq!(list_messages("fork", "errors"), [expected]);
}

#[test]
fn names_the_kernels_since_the_last_wait() {
    run_case("faults", &[]);
    run_case("faults", &[("CLSHIM_TRACE", "calls")]);
}

#[test]
fn compares_live_memory_with_the_device() {
    run_case("allocations", &[]);
}

#[test]
fn advises_only_valid_calls() {
    run_case("advice", &[]);
}

#[test]
fn logs_nested_properties_and_vendor_queries() {
    let text = run_case("properties", &[("CLSHIM_TRACE", "calls")]);
    let properties = "properties=[CL_MEM_DEVICE_HANDLE_LIST_KHR=[device#1, device#1], \
                      CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR=9]";
    assert!(text.contains(properties) && text.contains("=CL_DEVICE_WARP_SIZE_NV"), "{text}");
}

#[test]
fn names_a_misspelled_variable() {
    let variables = [("CLSHIM_TRACES", "1"), ("CLSHIM_UNRELATED", "1"), ("CLSHIM_TRACE", "errors")];
    let suggestion = "clshim: CLSHIM_TRACES is not a setting; did you mean CLSHIM_TRACE?\n";
    assert_eq!(run_case("", &variables[..2]), suggestion);
    assert!(run_case("", &variables).contains("CLSHIM_UNRELATED is not a setting"));
}

mod pocl {
    use super::*;

    #[test]
    fn warns_about_a_truncated_binary() {
        let environment = TestEnvironment::with_pocl();
        let mut command = environment.command(build_application());
        let text = command.arg("binary").env("CLSHIM_TRACE", "errors").run().stderr;
        assert_eq!(text.matches("warning: binaries[0] (PoCL binary, ").count(), 1, "{text}");
        assert!(text.contains("is truncated or damaged"), "{text}");
    }
}

mod host {
    use super::*;

    #[test]
    fn warns_about_released_objects_and_forwards_the_call() {
        let [launch, set_argument] = ["clEnqueueNDRangeKernel", "clSetKernelArg"]
            .map(|it| format!("{it} \"fill\": warning:"));
        let expected = [
            format!("{launch} event_wait_list[1] is event#2"),
            "clWaitForEvents: warning: event_list[1] is event#2".into(),
            format!("{launch} argument 0 holds buffer#1"),
            "clEnqueueReadBuffer: warning: buffer is buffer#1".into(),
            "clReleaseMemObject: warning: memobj is buffer#1".into(),
            format!("{launch} argument 1 holds buffer#1"),
            "clSetKernelArg \"other\": warning: the value for argument 1 is buffer#1".into(),
            format!("{set_argument} kernel is kernel#1"),
            "clFinish: warning: command_queue is queue#1".into(),
        ];
        let expected = expected.map(|it| it + ", which the application has already released");
        assert_eq!(list_messages("released", "errors"), expected);
        let slow_path_messages = list_messages("released", "errors,calls");
        assert!(
            expected.iter().all(|it| slow_path_messages.contains(it)),
            "{slow_path_messages:?}"
        );
        let text = run_case("released", &[("CLSHIM_TRACE", "errors")]);
        assert!(text.contains("It was released at use_released_objects ("), "{text}");
        assert_eq!(run_case("released", &[]), "");
    }
}

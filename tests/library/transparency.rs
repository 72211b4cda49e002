//! An application observes the same statuses, callbacks, `errno` and exceptions in every mode.

use std::path::Path;

use crate::support::{Build, Driver, OBSERVATION_MODES, Run, TestEnvironment, build_program};

/// Returns what `program` prints, after checking that it is the same in every mode.
fn run_in_every_mode(environment: &TestEnvironment, program: &Path, case: &str) -> String {
    let run = |mode: &[_]| {
        environment.command(program).arg(case).envs(mode.iter().copied()).succeed().stdout
    };
    let [unobserved, observed @ ..] = OBSERVATION_MODES;
    let expected = run(unobserved);
    for mode in observed {
        assert_eq!(run(mode), expected, "{mode:?}");
    }
    expected
}

#[test]
fn errno_is_what_the_driver_left() {
    let source = "#include <errno.h>
        cl_int clFlush(cl_command_queue queue) { return errno++ % 2 ? CL_OUT_OF_RESOURCES : CL_SUCCESS; }";
    let environment = TestEnvironment::with_driver(Driver::icd("errno").source(source));
    let output = run_in_every_mode(&environment, &build_program("transparency"), "errno");
    assert_eq!(output, "41 41\n42 42\n43 43\n44 44\n");
}

#[test]
fn a_context_is_notified_only_of_the_applications_calls() {
    let source = r#"
        static void (*notify)(const char *, const void *, size_t, void *), *user_data;
        cl_context clCreateContext(const cl_context_properties *list, cl_uint count, const cl_device_id *devices,
                                   void (*callback)(const char *, const void *, size_t, void *), void *data, cl_int *status) {
          notify = callback, user_data = data;
          return fake_create(devices[0], 0, status);
        }
        cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_ulong bits, cl_int *status) {
          if (!bits) return fake_create(context, bits, status);
          if (notify) notify("queue", NULL, 0, user_data);
          if (status) *status = CL_INVALID_QUEUE_PROPERTIES;
          return NULL;
        }
        cl_int clGetKernelInfo(cl_kernel kernel, QUERY) { return notify("query", NULL, 0, "other"), CL_INVALID_VALUE; }"#;
    let environment = TestEnvironment::with_driver(Driver::icd("notifier").source(source));
    let output = run_in_every_mode(&environment, &build_program("transparency"), "notifications");
    assert_eq!(output, "queue data\nquery other\n");
}

mod host {
    use super::*;

    #[test]
    fn an_exception_from_a_callback_reaches_the_application() {
        let source =
            "cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                          const char *options, void (*notify)(cl_program, void *), void *data) {
              if (notify) notify(program, data);
              return CL_SUCCESS;
            }";
        let environment = TestEnvironment::with_driver(Driver::icd("notifying").source(source));
        let build = Build::new("exceptions").file("tests/programs/exceptions.cpp");
        let program = build.with_opencl().args(["-lstdc++"]).finish();
        let output = run_in_every_mode(&environment, &program, "");
        assert_eq!(output, "caught 0, 0 uncaught\ncaught 2, 0 uncaught\n");
    }
}

mod pocl {
    use super::*;

    fn run_case(case: &str) -> String {
        run_in_every_mode(&TestEnvironment::with_pocl(), &build_program("transparency"), case)
    }

    #[test]
    fn pointers_that_the_driver_rejects_are_not_dereferenced() {
        let output = run_case("pointers");
        assert_eq!(output.lines().filter(|status| status.starts_with('-')).count(), 11, "{output}");
    }

    #[test]
    fn invalid_queue_properties_stay_invalid() {
        assert!(run_case("queues").starts_with("-30 0\n-30 0\n-30 0\n"));
    }

    #[test]
    fn a_command_buffer_on_its_default_queue_has_no_timestamps() {
        assert_eq!(run_case("command-buffer"), "-7\n");
    }

    #[test]
    fn destructor_callbacks_run_after_the_last_command() {
        assert_eq!(run_case("destructors"), "2 callbacks\n");
    }
}

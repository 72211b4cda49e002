//! A recording's objects and kernel arguments, where they do not follow from one call.

use serde_json::{Value, json};

use crate::support::recording::select_columns;
use crate::support::{Driver, Run, TestEnvironment, build_program};

const DRIVER: &str = "
    #include <signal.h>
    #include <stdlib.h>
    cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                        const cl_queue_properties *list, cl_int *status) {
      static fake_object *queue;
      if (queue) queue->references++;
      else queue = fake_create(context, list[1], status);
      return (cl_command_queue)queue;
    }
    void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) { return malloc(size); }
    cl_int clEnqueueSVMFree(cl_command_queue queue, cl_uint count, void **pointers,
                            void (*callback)(cl_command_queue, cl_uint, void **, void *), void *data, WAITS) {
      return fake_complete(queue, event);
    }
    cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
      if (index == 9) raise(SIGKILL);
      return index == 3 ? CL_INVALID_ARG_INDEX : CL_SUCCESS;
    }";

fn record_case(case: &str) -> (TestEnvironment, String) {
    let environment = TestEnvironment::with_driver(Driver::icd("tracked").source(DRIVER));
    let mut command = environment.command(build_program("tracking"));
    command.arg(case).env("CLSHIM_RECORD", "run").run();
    let calls = environment.clshim(&["report", "run", "--format", "calls"]).succeed().stdout;
    (environment, calls)
}

fn list_leaks(case: &str) -> Value {
    select_columns(&record_case(case).0.read_summary("run")["leaks"], &["kind", "count"])
}

#[test]
fn creating_the_default_device_queue_again_retains_it() {
    assert_eq!(list_leaks("default-queue"), json!([["queue", 1]]));
}

#[test]
fn an_allocation_outlives_a_free_command_that_has_a_callback() {
    assert_eq!(list_leaks("free-callback"), json!([["svm", 1]]));
}

#[test]
fn repeated_arguments_are_recorded_as_the_log_shows_them() {
    let list_arguments = |text: &str| -> Vec<String> {
        let arguments = text.lines().filter_map(|line| line.split_once("arg_index="));
        arguments.map(|(_, rest)| rest.split(" [").next().unwrap().to_owned()).collect()
    };
    let (environment, calls) = record_case("arguments");
    let mut command = environment.command(build_program("tracking"));
    let log = command.arg("arguments").env("CLSHIM_TRACE", "calls").run().stderr;
    let (recorded, logged) = (list_arguments(&calls), list_arguments(&log));
    assert_eq!(recorded.len(), 6 * 500 + 1);
    assert_eq!(recorded[..3000], logged[..3000]);
    assert_eq!(
        recorded[2994..2998],
        [
            "0, arg_size=8, arg_value=buffer#1) = CL_SUCCESS",
            "1, arg_size=4, arg_value=0x000001f3) = CL_SUCCESS",
            "2, arg_size=16, arg_value=NULL) = CL_SUCCESS",
            "3, arg_size=4, arg_value=0x000001f3) = CL_INVALID_ARG_INDEX",
        ]
    );
    assert!(
        recorded[3000].starts_with("9, arg_size=4") && logged[3000].starts_with("9, arg_size=4")
    );
}

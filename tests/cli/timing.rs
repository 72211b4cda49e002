//! Timing commands on the device is invisible to the application, and retains few events.

use crate::support::{Driver, Run, TestEnvironment, build_program};

/// Counts its events, of which the first never finishes. Any wait is a fault.
const COUNTING: &str = "
    #include <stdlib.h>
    static cl_uint event_count, max_event_count, launches;
    static cl_event stuck;
    cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                  const size_t *offset, const size_t *global, const size_t *local, WAITS) {
      fake_complete(queue, event);
      if (event && ++event_count > max_event_count) max_event_count = event_count;
      if (event && NEVER_FINISHES && !launches++) stuck = *event;
      return CL_SUCCESS;
    }
    cl_int clReleaseEvent(cl_event event) { event_count--; free(event); return CL_SUCCESS; }
    cl_int clGetEventInfo(cl_event event, QUERY) { REPLY(cl_int, event == stuck ? CL_QUEUED : CL_COMPLETE); }
    cl_int clFlush(cl_command_queue queue) { abort(); }
    cl_int clFinish(cl_command_queue queue) { abort(); }
    cl_int clWaitForEvents(cl_uint count, const cl_event *list) { abort(); }
    cl_int fake_device_info(cl_device_id device, QUERY) {
      if (name == CL_DEVICE_VENDOR_ID) REPLY(cl_uint, max_event_count);
      return CL_INVALID_VALUE;
    }";

#[test]
fn retains_few_events_of_an_application_that_never_waits() {
    for (never_finishes, max_event_count) in [("0", 1100), ("1", 2200)] {
        let environment = TestEnvironment::with_driver(
            Driver::icd("counting").define("NEVER_FINISHES", never_finishes).source(COUNTING),
        );
        let run =
            environment.command(build_program("unfinished")).env("CLSHIM_RECORD", "out").succeed();
        assert!((1..max_event_count).contains(&run.stdout.parse().unwrap()), "{}", run.stdout);
    }
}

#[test]
fn a_driver_without_profiling_still_creates_the_queue() {
    let without_profiling = "
        cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_ulong bits, cl_int *status) {
          *status = CL_INVALID_QUEUE_PROPERTIES;
          return bits ? NULL : fake_create(context, bits, status);
        }";
    let environment = TestEnvironment::with_driver(
        Driver::icd("without_profiling")
            .define("NEVER_FINISHES", "0")
            .source(COUNTING)
            .source(without_profiling),
    );
    let run =
        environment.command(build_program("unfinished")).env("CLSHIM_RECORD", "out").succeed();
    assert_eq!(run.stdout, "0");
}

mod pocl {
    use super::*;

    #[test]
    fn queue_and_event_queries_are_unchanged() {
        let environment = TestEnvironment::with_pocl();
        let plain = environment.command(build_program("introspection")).succeed().stdout;
        let timed = environment
            .command(build_program("introspection"))
            .env("CLSHIM_RECORD", "out")
            .succeed();
        assert_eq!(plain.matches("profiling: -7 0").count(), 4, "{plain}");
        assert!(
            plain.contains("profiling: 0 1") && plain.ends_with("context destroyed\nend\n"),
            "{plain}"
        );
        assert_eq!(timed.stdout, plain);
        let report = environment.clshim(&["report", "out", "--format", "calls"]).succeed().stdout;
        assert!(report.contains("= CL_PROFILING_INFO_NOT_AVAILABLE"));
    }
}

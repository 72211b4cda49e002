//! Recordings of commands that fail, wait for user events, or finish out of order.

use crate::support::recording::{assert_contains_all, find_by_name, select_columns};
use crate::support::{Outcome, Run, TestEnvironment, build_program};
use serde_json::{Value, json};

fn record_case(sample: &str, case: &[&str]) -> (Outcome, Value) {
    let environment = TestEnvironment::with_pocl();
    let mut command = environment.clshim(&["record", "-o", "run", "--sample", sample, "--"]);
    (command.arg(build_program("commands")).args(case).run(), environment.read_summary("run"))
}

fn get_kernel_counts(summary: &Value, kernel: &str) -> Value {
    select_columns(
        &json!([find_by_name(&summary["kernels"], kernel)]),
        &["count", "timed", "failed"],
    )[0]
    .take()
}

mod pocl {
    use super::*;

    #[test]
    fn a_failed_command_is_an_error_and_has_no_time() {
        let (outcome, summary) = record_case("1", &["fail"]);
        let plain =
            TestEnvironment::with_pocl().command(build_program("commands")).arg("fail").succeed();
        assert_eq!(outcome.stdout, plain.stdout);
        assert_eq!(get_kernel_counts(&summary, "blocked"), json!([1, 0, 1]));
        assert_eq!(get_kernel_counts(&summary, "unblocked"), json!([1, 1, 0]));
        assert_eq!(
            select_columns(&summary["errors"], &["name"]),
            json!([["blocked"], ["clWaitForEvents"]])
        );
        assert_contains_all(&outcome.stderr, &["event#2, which ended with"]);
        assert!(!outcome.stderr.contains("CL_DEVICE_NOT_FOUND"), "{}", outcome.stderr);
    }

    #[test]
    fn commands_that_finish_out_of_order_are_all_timed() {
        let (_, summary) = record_case("1", &["out-of-order"]);
        assert_eq!(get_kernel_counts(&summary, "blocked"), json!([2, 2, 0]));
        assert_eq!(get_kernel_counts(&summary, "unblocked"), json!([3, 3, 0]));
        assert_eq!(summary["commands_in_flight"], json!([]));
    }

    #[test]
    fn only_the_waiting_kernel_is_in_flight_after_a_kill() {
        for case in
            [&["in-order"][..], &["out-of-order-and-kill"], &["out-of-order-and-kill", "older"]]
        {
            for sample in ["1", "8"] {
                let (outcome, summary) = record_case(sample, case);
                let in_flight = select_columns(&summary["commands_in_flight"], &["name", "count"]);
                assert_eq!(in_flight, json!([["blocked", 1]]), "{case:?}, one in {sample}");
                assert_contains_all(
                    &outcome.stderr,
                    &[
                        "at the end: 1 command had not been seen to finish, and 1 user event had not been set\n",
                    ],
                );
            }
        }
    }

    #[test]
    fn a_context_is_destroyed_after_commands_that_outlive_their_queue() {
        let (outcome, summary) = record_case("1", &["release-queues"]);
        assert!(outcome.status.success(), "{outcome:?}");
        assert_eq!(get_kernel_counts(&summary, "blocked"), json!([1, 1, 0]));
    }

    #[test]
    fn a_command_is_timed_once_another_queue_has_waited_for_it() {
        let (_, summary) = record_case("1", &["two-queues"]);
        assert_eq!(get_kernel_counts(&summary, "unblocked"), json!([1, 1, 0]));
        assert_eq!(summary["commands_in_flight"], json!([]));
    }
}

//! Navigation in the HTML report, in Chromium.

mod host {
    use clshim::api::{Function, ObjectType};
    use clshim::format::Value;
    use serde_json::json;

    use crate::report_timeline::evaluate_in_browser;
    use crate::support::TestEnvironment;
    use crate::support::recording::{RecordingBuilder, assert_contains_all, create_object};

    const MS: u64 = 1_000_000;

    /// A long build, two launches that start 10 ms after their calls, one failed call among many
    /// short ones, allocations in a loop, and three launches that are in flight when the process is killed.
    fn create_killed_recording() -> RecordingBuilder {
        let mut recording = RecordingBuilder::with_kernel("k");
        recording.begin(0, Function::clBuildProgram, &[]).end(900 * MS, 0);
        recording.begin(901 * MS, Function::clCreateBuffer, &[]);
        recording.create(901 * MS, create_object(ObjectType::Buffer, 1), 64).end(902 * MS, 0);
        for (sequence_number, time, duration) in [(1, 910 * MS, 2000), (2, 930 * MS, 5000)] {
            let times = [time, time + 10 * MS, time + 10 * MS + duration];
            recording.launch(time, 1, sequence_number).finish(1, sequence_number, times);
        }
        for index in 0..200 {
            let (time, status) = (950 * MS + 100 * index, if index == 77 { -36 } else { 0 });
            recording.begin(time, Function::clFlush, &[]).end(time + 50, status);
        }
        for index in 0..10 {
            let (time, buffer) =
                (960 * MS + index * MS, create_object(ObjectType::Buffer, index + 2));
            recording.begin(time, Function::clCreateImage, &[]).create(time + 10, buffer, 64);
            recording.end(time + 50_000, 0).destroy(time + 60_000, buffer);
        }
        for sequence_number in 3..6 {
            recording.launch(1000 * MS + 100 * sequence_number, 1, sequence_number);
        }
        let queue = Value::Object(create_object(ObjectType::Queue, 1));
        recording.begin(1000 * MS + 1000, Function::clFinish, &[queue]);
        recording
    }

    /// The cases share one page, because Chromium takes seconds to start.
    #[test]
    fn the_page_is_navigable_by_pointer_and_keyboard() {
        let environment = TestEnvironment::new();
        create_killed_recording().save(&environment, "run");
        let page = evaluate_in_browser(&environment, include_str!("report_page.js"));
        println!("{page:#}");
        let assert_text =
            |key: &str, parts: &[&str]| assert_contains_all(page[key].as_str().expect(key), parts);

        assert_eq!(page["failureMarks"], json!([true, true, true]));
        assert_text(
            "unfinishedCommands",
            &["3 \u{d7} k (unfinished)", "enqueued by clEnqueueTask on T1"],
        );
        assert_text("unfinishedCall", &["clFinish (unfinished)"]);
        assert_text("drawnText", &["Last record at 1.00 s: killed", "queue#1 unfinished"]);

        assert_text("kernelRow", &["k (kernel); 5.00 \u{b5}s"]);
        assert_eq!(page["firstSection"], "Findings");
        assert_text("findingRow", &["clCreateImage (call)"]);
        assert_text("errorRow", &["clFlush (failed)"]);
        assert_eq!(page["areRowTargetsInView"], json!([true, true]));

        assert_text(
            "clickedCommand",
            &["k (kernel)", "enqueued by clEnqueueTask on T1, 10.0 ms after"],
        );
        assert_eq!(page["drag"], json!({"hasPanned": true, "keepsSelection": true}));
        assert_eq!(page["isCallInView"], json!([false, true]));

        let selections = [
            "clBuildProgram (call)",
            "clCreateBuffer (call)",
            "k (kernel)",
            "k (kernel)",
            "clFlush (failed)",
            "Nothing is selected.",
        ];
        assert_eq!(page["keyboardSelections"], json!(selections));
        assert_eq!(page["isCallInViewAfterEnter"], true);
        let orders =
            json!([["descending", "\u{25be}", "clFlush"], ["ascending", "\u{25b4}", "clFinish"]]);
        assert_eq!(page["sorting"], orders);
        assert_eq!(page["details"], json!({"isFocused": true, "isOpen": true, "hasMoved": false}));
        assert_eq!(page["isTooltipShown"], json!([true, false]));
    }

    #[test]
    fn a_run_without_device_times_has_no_kernel_time() {
        let environment = TestEnvironment::new();
        RecordingBuilder::with_kernel("k").launch(100, 1, 1).save(&environment, "run");
        let page = environment.run_report("run", "html");
        assert_contains_all(&page, &[r#"["Kernel time","not measured",false]"#]);
    }
}

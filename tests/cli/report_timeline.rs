//! The trace for Perfetto, and the page in Chromium.

use std::fs;

use crate::support::recording::{
    RecordingBuilder, assert_contains_all, create_object, create_process, select_columns,
};
use crate::support::{Run, TestEnvironment, build_program};
use clshim::api::{Function, ObjectType};
use clshim::format::{Mark, Process, Record};
use serde_json::{Value, json};

const MARKUP: &str = "</script><img src=x onerror=\"document.title='run'\"><!--\x1b[2J\u{202E}";

fn filter_events(trace: &str, predicate: impl Fn(&Value) -> bool) -> Value {
    let trace: Value = serde_json::from_str(trace).unwrap();
    trace["traceEvents"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|event| predicate(event))
        .cloned()
        .collect()
}

/// Loads the HTML report in Chromium, and returns the value of the function body `probe`.
pub fn evaluate_in_browser(environment: &TestEnvironment, probe: &str) -> Value {
    let probe = format!(
        "<script>byId('totals').textContent = JSON.stringify((() => {{ {probe} }})()); [...document.scripts].forEach(script => script.remove())</script>"
    );
    fs::write(environment.path("page.html"), environment.run_report("run", "html") + &probe)
        .unwrap();
    let mut chromium = environment.command("chromium");
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]);
    chromium.args(["--enable-logging=stderr", "--window-size=1200,900", "--dump-dom"]);
    let outcome =
        chromium.arg(format!("file://{}", environment.path("page.html").display())).succeed();
    assert_eq!(outcome.stderr.lines().find(|line| line.contains(":CONSOLE")), None);
    let text = outcome.stdout.split_once(r#""totals">"#).unwrap().1.split_once("</p>").unwrap().0;
    serde_json::from_str(&text.replace("&lt;", "<").replace("&gt;", ">")).unwrap()
}

#[test]
fn flow_events_link_calls_to_commands_despite_clock_drift() {
    let (environment, mut recording) = (TestEnvironment::new(), RecordingBuilder::with_kernel("k"));
    recording.launch(1000, 1, 1).launch(2000, 1, 2).finish(1, 1, [0, 3000, 8000]).finish(
        1,
        2,
        [1000, 4000, 6000],
    );
    // By now the device's clock has lost 50 microseconds.
    recording
        .launch(1_051_000, 1, 3)
        .finish(1, 3, [1_000_000, 1_002_000, 1_003_000])
        .save(&environment, "run");
    let trace = environment.run_report("run", "chrome");
    let select = |field: &str, value: &str, fields: &[&str]| {
        select_columns(&filter_events(&trace, |event| event[field] == value), fields)
    };
    assert_eq!(
        select("name", "thread_name", &["tid", "args/name"]),
        json!([[1, "T1"], [2, "queue#1 card"], [3, "queue#1 card"]])
    );
    assert_eq!(
        select("cat", "kernel", &["tid", "ts", "dur"]),
        json!([[2, 4.01, 5.0], [3, 5.01, 2.0], [2, 1053.0, 1.0]])
    );
    assert_eq!(
        select("ph", "s", &["id", "tid", "ts"]),
        json!([[1, 1, 1.0], [2, 1, 2.0], [3, 1, 1051.0]])
    );
    assert_eq!(
        select("ph", "f", &["id", "tid", "ts"]),
        json!([[1, 2, 4.01], [2, 3, 5.01], [3, 2, 1053.0]])
    );

    let late = environment
        .clshim(&["report", "run", "--format", "chrome", "--from", "0.001"])
        .succeed()
        .stdout;
    assert_eq!(
        select_columns(&filter_events(&late, |event| event["ph"] == "X"), &["name"]),
        json!([["clEnqueueTask"], ["k"]])
    );
}

mod pocl {
    use super::*;

    #[test]
    fn real_commands_lie_between_their_calls_and_the_waits_for_them() {
        let environment = TestEnvironment::with_pocl();
        environment.command(build_program("known_answers")).env("CLSHIM_RECORD", "run").succeed();
        let trace = environment.run_report("run", "chrome");
        let spans = |name: &str, category: &str| -> Vec<[f64; 2]> {
            let found =
                filter_events(&trace, |event| event["name"] == name && event["cat"] == category);
            serde_json::from_value(select_columns(&found, &["ts", "dur"])).unwrap()
        };
        let (calls, kernels, waits) = (
            spans("clEnqueueNDRangeKernel", "call"),
            spans("spin", "kernel"),
            spans("clEnqueueReadBuffer", "call"),
        );
        assert_eq!(kernels.len(), 5);
        for ((call, kernel), wait) in calls.iter().zip(kernels).zip(waits) {
            // PoCL's clock is not slewed as the host's is.
            assert!(
                call[0] <= kernel[0] && kernel[0] + kernel[1] <= wait[0] + wait[1] + 500.0,
                "{call:?} {kernel:?} {wait:?}"
            );
        }
        let levels =
            select_columns(&filter_events(&trace, |event| event["ph"] == "C"), &["args/bytes"]);
        assert_eq!(
            levels.as_array().unwrap().iter().filter_map(|level| level[0].as_u64()).max(),
            Some(3_735_552)
        );
    }
}

mod host {
    use super::*;

    #[test]
    fn names_are_escaped_in_every_format() {
        let (environment, mut recording) =
            (TestEnvironment::new(), RecordingBuilder::with_kernel(MARKUP));
        recording.record(
            Record::Known { object: create_object(ObjectType::Device, 1), parent: None },
            MARKUP.as_bytes(),
        );
        recording.mark(0, Mark::RegionBegin, MARKUP).run([100]).begin(300, Function::clFinish, &[]);
        recording
            .record(Record::Explained { stack: 0 }, MARKUP.as_bytes())
            .end(400, -5)
            .save(&environment, "run");
        RecordingBuilder::new(
            Process { command: vec![MARKUP.into()], host: MARKUP.into(), ..create_process(7) },
            1,
        )
        .save(&environment, "run");

        for arguments in [
            &["report", "run"][..],
            &["report", "run", "--all"],
            &["report", "run", "--format", "calls"],
            &["diff", "run", "run"],
        ] {
            let text = environment.clshim(arguments).succeed().stdout;
            assert!(text.contains("[2J") && !text.contains(['\x1b', '\u{202E}']), "{text}");
        }
        assert_eq!(environment.read_summary("run")["kernels"][0]["name"], MARKUP);
        assert_eq!(
            filter_events(&environment.run_report("run", "chrome"), |event| event["cat"]
                == "kernel")[0]["name"],
            MARKUP
        );
        let page = evaluate_in_browser(
            &environment,
            "return [document.images.length, document.querySelector('td').textContent]",
        );
        assert_eq!(page[0], 0);
        assert_contains_all(page[1].as_str().unwrap(), &["</script><img src=x", "\\u{1b}[2J"]);
    }

    #[test]
    fn the_page_zooms_from_a_million_calls_to_one() {
        let (environment, mut recording) =
            (TestEnvironment::new(), RecordingBuilder::with_kernel("step"));
        recording
            .create(0, create_object(ObjectType::Buffer, 1), 2048)
            .run(std::iter::repeat_n(5000, 500_000))
            .exit()
            .save(&environment, "run");
        let probe = "
        const canvas = byId('lanes'), box = canvas.getBoundingClientRect(), context = CanvasRenderingContext2D.prototype;
        const at = (x, row) => ({ clientX: box.left + x, clientY: box.top + (row + 0.5) * ROW_HEIGHT });
        const hover = (on, position) => (on.dispatchEvent(new PointerEvent('pointermove', position)), byId('tooltip').textContent);
        let rectangles = 0;
        const fill = context.fillRect;
        context.fillRect = function (...sides) { rectangles++; fill.apply(this, sides); };
        draw();
        const whole = [byId('view').value, rectangles < 10 * width];
        while (to - from > 50000) canvas.dispatchEvent(new WheelEvent('wheel', { deltaY: -100, ...at(600, 1) }));
        draw();
        const x = timeToX(rows[2].start[findSliceAfter(rows[2], from)] + 2500);
        const isPainted = canvas.getContext('2d').getImageData(x, 2 * ROW_HEIGHT + 3, 1, 1).data[3] === 255;
        return [...whole, tracks.map(track => track.length), isPainted, hover(canvas, at(x, 2)), hover(byId('plot'), at(x, 3))];";
        let page = evaluate_in_browser(&environment, probe);
        assert_eq!(
            page.as_array().unwrap()[..4],
            [json!("Showing 5.00 s."), json!(true), json!([1_000_000, 500_000]), json!(true)]
        );
        assert_contains_all(
            page[4].as_str().unwrap(),
            &["step (kernel)\n5.00 \u{b5}s, at 2.", "after its call began"],
        );
        assert_eq!(page[5], "2.00 KiB in use");
    }
}

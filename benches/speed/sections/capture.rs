//! Capture and replay: launches that are not captured, and one launch of 1 GiB.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, path};

use crate::Options;
use crate::implementation::OUTPUT;
use crate::measure::{Row, compare_per_call, compute_median, measure_process, print_line};
use crate::setup::Setup;
use crate::support::{Build, TestEnvironment};

/// The interpreter for which Debian installs PyOpenCL, which Intel's replay script needs.
const PYTHON: &str = "/usr/bin/python3";

pub fn run_section(options: &Options) {
    let rows = [Setup::one_icd(options), Setup::real(options)].map(|setup| {
        let errors = setup.clshim.with_variable("CLSHIM_TRACE", "errors");
        let capture = errors.clone().with_variable("CLSHIM_CAPTURE", OUTPUT);
        let name = format!("launches that are not captured, {}", setup.name);
        Row { name, implementations: vec![capture, errors.with_name("errors mode")] }
    });
    compare_per_call(options, 100, 3 * options.rounds, rows);
    for data in ["random", "smooth"] {
        if options.is_row_selected(&format!("1 GiB, {data}")) {
            compare_large_launch(options, data);
        }
    }
}

/// The seconds and the peak megabytes of the capture and of the replay, and the megabytes on disk.
type Measurement = [f64; 5];

fn compare_large_launch(options: &Options, data: &str) {
    let build =
        Build::new("large_launch").args(["-O2"]).file("benches/speed/workload/large_launch.c");
    let program = build.with_any_opencl().finish();
    let create_environment = |loader: &Path| {
        let environment = TestEnvironment::new();
        environment.register(&options.driver);
        environment.install(&path::absolute(loader).unwrap(), "libOpenCL.so.1");
        environment
    };
    let create_command = |environment: &TestEnvironment| {
        let mut command = environment.command(&program);
        command.arg(data).env("LD_LIBRARY_PATH", environment.path("lib"));
        command
    };
    let (mut plain, mut clshim, mut intel) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..options.rounds {
        let environment = create_environment(&options.ocl_icd);
        let (seconds, megabytes) = measure_process(&mut create_command(&environment));
        plain.push([seconds, megabytes, 0.0, 0.0, 0.0]);
        let mut capture = environment.clshim(&["capture", "-o", OUTPUT]);
        let replay = || environment.clshim(&["replay", OUTPUT]);
        clshim.push(measure_pair(&environment, capture.arg(&program).arg(data), replay));
        drop(environment);
        let Some(environment) = options.intel.as_deref().map(create_environment) else { continue };
        let mut capture = create_command(&environment);
        capture.env("CLI_OpenCLFileName", path::absolute(&options.ocl_icd).unwrap());
        capture.env("CLI_DumpDir", environment.path(OUTPUT)).env("CLI_CaptureReplay", "1");
        intel.push(measure_pair(&environment, &mut capture, || {
            let files = list_files(&environment.path(OUTPUT));
            let script = files.iter().find(|path| path.ends_with("run.py")).unwrap();
            let mut replay = environment.command(PYTHON);
            replay.arg(script).current_dir(script.parent().unwrap()).env_remove("LD_LIBRARY_PATH");
            replay
        }));
    }
    let get_median =
        |rounds: &[Measurement], index: usize| compute_median(rounds.iter().map(|it| it[index]));
    let name = format!("1 GiB, {data}");
    print_line(
        &format!("{name}, the application alone"),
        get_median(&plain, 0),
        &format!("s  {:.0} MB", get_median(&plain, 1)),
    );
    let get_total = |rounds: &[Measurement]| get_median(rounds, 0) + get_median(rounds, 2);
    for (implementation, rounds) in
        [("clshim", &clshim), ("Intel", &intel)].into_iter().filter(|it| !it.1.is_empty())
    {
        let [capture, capture_peak, replay, replay_peak, disk] =
            std::array::from_fn(|it| get_median(rounds, it));
        let rest = format!(
            "s ({:.2}x)  | capture {capture:.2} s, {capture_peak:.0} MB  | replay {replay:.2} s, \
             {replay_peak:.0} MB  | {disk:.0} MB on disk",
            get_total(rounds) / get_total(&clshim)
        );
        print_line(&format!("{name}, {implementation}"), get_total(rounds), &rest);
    }
}

fn measure_pair(
    environment: &TestEnvironment,
    capture: &mut Command,
    create_replay: impl Fn() -> Command,
) -> Measurement {
    let (capture_seconds, capture_peak) = measure_process(capture);
    let files = list_files(&environment.path(OUTPUT));
    let size: u64 = files.iter().map(|path| path.metadata().unwrap().len()).sum();
    let (replay_seconds, replay_peak) = measure_process(&mut create_replay());
    [capture_seconds, capture_peak, replay_seconds, replay_peak, size as f64 / 1e6]
}

fn list_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| list_files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

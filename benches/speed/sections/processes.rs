//! Whole processes: an application's start, and the CLI.

use crate::Options;
use crate::implementation::{Job, OUTPUT};
use crate::measure::{self, print_line};
use crate::mode::{self, RECORDING};
use crate::setup::Setup;

/// From a process's creation to its first device.
pub fn start(options: &Options) {
    let real = Setup::real(options);
    // A start of one millisecond needs many rounds, and can afford them.
    for (setup, rounds) in [(&real, 6), (&Setup::one_icd(options), 60)] {
        let rows = mode::all().map(|mode| {
            setup.create_row(format!("{}, {}", mode.name, setup.name), mode, Job::new("start"))
        });
        measure::compare_per_process(options, rounds * options.rounds + 1, rows);
    }
    let environment = real.clshim.create_environment();
    for command in ["devices", "doctor"] {
        let name = format!("clshim {command}");
        if options.is_row_selected(&name) {
            // The first run fills the driver's cache of kernels.
            let runs = (0..=options.rounds)
                .map(|_| measure::measure_process(&mut environment.clshim(&[command])));
            print_line(
                &name,
                measure::compute_median(runs.skip(1).map(|(seconds, _)| 1e3 * seconds)),
                "ms",
            );
        }
    }
}

/// Every format and `diff`, on a recording that repeats one launch and on a varied one.
pub fn reports(options: &Options) {
    let sizes = [1_000, 1_000_000, 10_000_000, 100_000_000];
    for workload in ["launches", "mixed"] {
        for size in sizes.into_iter().filter(|&size| options.huge || size < 100_000_000) {
            read_recording(options, workload, size);
        }
    }
}

fn read_recording(options: &Options, workload: &'static str, size: i64) {
    let commands: Vec<_> = ["text", "json", "calls", "chrome", "html"]
        .map(|format| (format, vec!["report", OUTPUT, "--format", format, "-o", "/dev/null"]))
        .into_iter()
        .chain([("diff", vec!["diff", OUTPUT, OUTPUT])])
        .map(|(name, arguments)| (format!("{name}, {workload}, {size} calls"), arguments))
        .filter(|(name, _)| options.is_row_selected(name))
        .collect();
    if commands.is_empty() {
        return;
    }
    let recorder = Setup::one_icd(options).clshim.with_mode(RECORDING).with_job(Job::new(workload));
    let environment = recorder.create_environment();
    let calls = measure::run_workload(recorder.command(&environment, -size))[1];
    let files = std::fs::read_dir(environment.path(OUTPUT)).unwrap();
    let bytes: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    print_line(&format!("on disk, {workload}, {size} calls"), bytes as f64 / calls, "bytes a call");
    for (name, arguments) in commands {
        let (seconds, megabytes) = measure::measure_process(&mut environment.clshim(&arguments));
        print_line(&name, seconds, &format!("s  {megabytes:.0} MB"));
    }
}

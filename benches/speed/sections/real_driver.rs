//! On a real driver: the cost of a call, the first device, and kernels' times.

use super::WORKLOADS;
use crate::Options;
use crate::implementation::{Job, OUTPUT};
use crate::measure::{self, compare_per_call, compute_median, format_significant};
use crate::mode::{self, CHECK, Mode, RECORDING, UNSAMPLED};
use crate::setup::Setup;
use crate::support::Run;
use crate::support::recording::find_by_name;

/// The workload's exit status where a driver lacks the extension.
const LACKS_EXTENSION: i32 = 77;
const FIRST_DEVICE: &str = "first device with OCL_ICD_FILENAMES unset";
/// Those of `kernel_times.c`.
const KERNELS: [&str; 2] = ["short_kernel", "long_kernel"];

/// Launches, beside the cost for an application to time them itself.
pub fn launches(options: &Options) {
    let setup = Setup::real(options);
    let lower_bounds = |mode: Mode| match mode {
        UNSAMPLED => &[
            ("profiling queue", "profiling-queue"),
            ("own events", "profiled"),
            ("with waits", "profiled-with-waits"),
            ("bare recorder", "bare-recorder"),
        ][..],
        RECORDING => &[("own sampling", "sampled")],
        CHECK => &[("bare guards", "guarded")],
        _ => &[],
    };
    let rows = mode::all().chain([CHECK]).map(|mode| {
        let row = setup.create_row(format!("{}, launches", mode.name), mode, Job::new("launches"));
        row.with_lower_bounds(lower_bounds(mode))
    });
    let long_row =
        setup.create_row("check, launches of 1 ms".into(), CHECK, Job::new("long-launches"));
    compare_per_call(options, 250, options.rounds, rows.chain([long_row]));
}

pub fn other_workloads(options: &Options) {
    let setup = Setup::real(options);
    for workload in WORKLOADS.into_iter().filter(|&workload| workload != "launches") {
        let job = Job::new(workload);
        let rows = mode::all()
            .map(|mode| setup.create_row(format!("{}, {workload}", mode.name), mode, job));
        let rows: Vec<_> = rows.filter(|row| options.is_row_selected(&row.name)).collect();
        if rows.is_empty() {
            continue;
        }
        // This run also fills the driver's cache of kernels.
        let plain = setup.ocl_icd.clone().with_job(job);
        if plain.command(&plain.create_environment(), 0).run().status.code()
            == Some(LACKS_EXTENSION)
        {
            println!("{workload}: the driver lacks clSetKernelArgMemPointerINTEL");
        } else {
            compare_per_call(options, 50, options.rounds, rows);
        }
    }
}

pub fn device(options: &Options) {
    if options.is_row_selected(FIRST_DEVICE) {
        first_device(options);
    }
    if KERNELS.iter().any(|kernel| options.is_row_selected(&format!("kernel times, {kernel}"))) {
        kernel_times(options);
    }
}

/// What each loader finds by itself on this system.
fn first_device(options: &Options) {
    let Setup { clshim, ocl_icd, khronos, .. } = Setup::new(options, "", &[]);
    for loader in [clshim, ocl_icd].into_iter().chain(khronos) {
        let loader = loader.with_job(Job::new("first-device"));
        let found =
            loader.command(&loader.create_environment(), 0).env_remove("OCL_ICD_VENDORS").run();
        let device = if found.status.success() { found.stdout.trim() } else { "none" };
        println!("{FIRST_DEVICE}, {}: {device}", loader.name);
    }
}

/// A recording of an application that asks for no events, against a run that times itself on ocl-icd.
fn kernel_times(options: &Options) {
    let setup = Setup::real(options);
    let recorder = setup.clshim.with_mode(RECORDING).with_job(Job::new("kernel-pair"));
    let plain = setup.ocl_icd.with_job(Job::new("timed-pair"));
    let round = |_| {
        let environment = recorder.create_environment();
        recorder.command(&environment, 0).succeed();
        let summary = environment.read_summary(OUTPUT);
        let recorded = KERNELS.map(|name| {
            let field = |field| find_by_name(&summary["kernels"], name)[field].as_f64().unwrap();
            field("total_ns") / field("count")
        });
        (recorded, measure::run_workload(plain.command(&plain.create_environment(), 0)))
    };
    let rounds: Vec<_> = (0..options.rounds).map(round).collect();
    for (index, name) in KERNELS.iter().enumerate() {
        let recorded = compute_median(rounds.iter().map(|(recorded, _)| recorded[index] / 1e3));
        let own = compute_median(rounds.iter().map(|(_, own)| own[index] / 1e3));
        let difference = 100.0 * (recorded / own - 1.0);
        let rest = format!(
            "us  | the application's own {} (recorded is {difference:+.2}%)",
            format_significant(own)
        );
        measure::print_line(&format!("kernel times, {name}"), recorded, &rest);
    }
}

//! Whole runs on a real driver: each feature through each interface, on small and large inputs.

use crate::Options;
use crate::implementation::{Job, OUTPUT};
use crate::measure::{Row, compare_cpu_time};
use crate::mode::{CACHE, CAPTURE, CHECK, Mode, RECORDING, SOURCES};
use crate::setup::Setup;

/// A name, a workload, and its minimum call count.
type Input = (&'static str, &'static str, i64);

const LAUNCH_INPUTS: &[Input] = &[
    ("256 launches", "launches", 1),
    ("50,000 launches", "launches", 200_000),
    ("64 MiB", "large-buffer", 1),
];
const BUILD_INPUTS: &[Input] = &[("2 programs", "programs", 1), ("21 programs", "programs", 20)];

/// Each mode, with the CLI's arguments for it and its inputs.
const FEATURES: [(Mode, &[&str], &[Input]); 5] = [
    (CHECK, &["check"], LAUNCH_INPUTS),
    (RECORDING, &["record", "-o", OUTPUT], LAUNCH_INPUTS),
    (CAPTURE, &["capture", "-o", OUTPUT], LAUNCH_INPUTS),
    (CACHE, &["run", "--cache"], BUILD_INPUTS),
    (SOURCES, &["run", "--sources", "sources"], BUILD_INPUTS),
];

pub fn run_section(options: &Options) {
    let Setup { clshim, ocl_icd, .. } = Setup::real(options);
    for (mode, cli_arguments, inputs) in FEATURES {
        let clshim = clshim.clone().with_mode(mode);
        let implementations = [
            clshim.clone(),
            ocl_icd.clone(),
            clshim.clone().with_name("preloaded").preloaded_over(&options.ocl_icd),
            clshim.clone().with_name("clshim_set").with_set_function(),
            clshim.clone().with_name("static").linked_statically(),
            clshim.with_name("layer").layered_over(&options.ocl_icd),
            ocl_icd.clone().with_name("CLI").with_cli(cli_arguments),
        ];
        for &(input, workload, call_count) in inputs {
            let implementations = implementations.clone().map(|it| it.with_job(Job::new(workload)));
            let name = format!("{}, {input}", mode.name);
            let row = Row { name, implementations: implementations.into() };
            compare_cpu_time(options, call_count, [row]);
        }
    }
}

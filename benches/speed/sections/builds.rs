//! The build cache on a real driver, beside the driver alone and beside loading binaries directly.

use std::time::Instant;

use crate::Options;
use crate::implementation::Implementation;
use crate::measure::{compute_median, format_significant, print_line, run_workload};
use crate::setup::Setup;
use crate::support::{Build, TestEnvironment};

const PROGRAM_COUNT: &str = "10";

/// The milliseconds that `builds.c` prints, and then those of its process.
type Times = Vec<f64>;

/// `driver_cache` names the directory of the driver's own cache, which is empty when first used.
fn run_builds(
    implementation: &Implementation,
    environment: &TestEnvironment,
    mode: &str,
    driver_cache: &str,
) -> Times {
    let build = Build::new("builds").args(["-O2"]).file("benches/speed/workload/builds.c");
    let mut command = implementation.create_command(environment, build.with_any_opencl().finish());
    command.args([mode, PROGRAM_COUNT]);
    command
        .envs(["POCL_CACHE_DIR", "CUDA_CACHE_PATH"].map(|it| (it, environment.path(driver_cache))));
    let start_time = Instant::now();
    let mut times = run_workload(command);
    times.push(1e3 * start_time.elapsed().as_secs_f64());
    times
}

pub fn builds(options: &Options) {
    let Setup { clshim, ocl_icd, .. } = Setup::real(options);
    let clshim = clshim.with_variable("CLSHIM_BUILD_CACHE", "1");
    let run_round = |_| {
        let [cached, plain] = [&clshim, &ocl_icd].map(Implementation::create_environment);
        let runs = [
            run_builds(&clshim, &cached, "source", "driver"),
            run_builds(&ocl_icd, &plain, "source", "driver"),
            run_builds(&clshim, &cached, "source", "driver"),
            run_builds(&ocl_icd, &plain, "source", "driver"),
            run_builds(&ocl_icd, &plain, "save", "driver"),
            run_builds(&ocl_icd, &plain, "load", "driver"),
            // The kernel's code can only come from the cached binary.
            run_builds(&clshim, &cached, "source", "empty"),
        ];
        let [cold, first, warm, later, _, loaded, isolated] = runs;
        [
            [cold[0], first[0]],
            [cold[3], first[3]],
            [warm[1], later[1]],
            [warm[1], loaded[1]],
            [isolated[2], first[2]],
        ]
    };
    let rounds = Vec::from_iter((0..options.rounds).map(run_round));
    let rows = [
        ("first run, first result", "no cache"),
        ("first run, whole process", "no cache"),
        ("later run, each program", "no cache"),
        ("later run, each program", "from a binary"),
        ("long launch of a cached kernel", "fresh kernel"),
    ];
    for (index, (name, peer)) in rows.into_iter().enumerate() {
        let [time, peer_time] =
            [0, 1].map(|side| compute_median(rounds.iter().map(|it| it[index][side])));
        let peer_text = format_significant(peer_time);
        print_line(name, time, &format!("ms  | {peer} {peer_text} ({:.2}x)", peer_time / time));
    }
}

//! The cost of a call on drivers that do nothing, where a measurement is nearly all overhead.

use super::WORKLOADS;
use crate::Options;
use crate::implementation::Job;
use crate::measure::{Row, compare_per_call};
use crate::mode::{self, CALL_LOG, OBSERVING, PLAIN, RECORDING, SELECTOR};
use crate::setup::Setup;

const THREADS: [usize; 4] = [1, 2, 4, 16];
const NO_LOADER: (&str, &str) = ("no loader", "direct");

/// The load address changes a measurement by a cycle, so these take more and shorter runs.
fn compare_per_forwarded_call(options: &Options, rows: impl IntoIterator<Item = Row>) {
    compare_per_call(options, 20, 5 * options.rounds, rows);
}

/// Every kind of driver through every interface, and every workload.
pub fn forwarding(options: &Options) {
    let kinds = Setup::driver_kinds(options);
    let setups = kinds.clone().map(|kind| kind.interfaces(options)).concat();
    for (workload, lower_bounds) in [("arguments", &[NO_LOADER][..]), ("extension", &[])] {
        let row = |setup: &Setup| {
            let name = format!("plain, {workload}, {}", setup.name);
            setup.create_row(name, PLAIN, Job::new(workload)).with_lower_bounds(lower_bounds)
        };
        compare_per_forwarded_call(options, setups.iter().map(row));
    }
    let [one, several, ..] = kinds;
    let workloads =
        WORKLOADS.map(|workload| (&one, workload)).into_iter().chain([(&several, "alternating")]);
    for (setup, workload) in workloads {
        let rows = [PLAIN, SELECTOR].map(|mode| {
            setup.create_row(format!("{}, {workload}", mode.name), mode, Job::new(workload))
        });
        compare_per_forwarded_call(options, rows);
    }
}

/// Every observing mode at every workload.
pub fn observing(options: &Options) {
    let setup = Setup::one_icd(options);
    for workload in WORKLOADS {
        let rows = OBSERVING.map(|mode| {
            setup.create_row(format!("{}, {workload}", mode.name), mode, Job::new(workload))
        });
        compare_per_call(options, 100, options.rounds, rows);
    }
}

/// Every mode through every interface, and on every kind of driver.
pub fn interfaces(options: &Options) {
    let [one, others @ ..] = Setup::driver_kinds(options);
    let setups = [&one.interfaces(options)[..], &others].concat();
    for workload in ["launches", "extension"] {
        let rows = mode::all().flat_map(|mode| {
            setups.iter().map(move |setup| {
                setup.create_row(
                    format!("{}, {workload}, {}", mode.name, setup.name),
                    mode,
                    Job::new(workload),
                )
            })
        });
        compare_per_call(options, 50, options.rounds, rows);
    }
}

pub fn threads(options: &Options) {
    for workload in ["launches", "events", "buffers"] {
        let jobs = THREADS.map(|threads| (threads, Job { threads, ..Job::new(workload) }));
        compare_scaling(options, 100, "threads", &jobs);
    }
}

/// Using each of many live buffers, and creating and releasing one more.
pub fn objects(options: &Options) {
    for workload in ["objects", "buffers"] {
        let jobs = [1, 1_000, 100_000]
            .map(|live_buffers| (live_buffers, Job { live_buffers, ..Job::new(workload) }));
        compare_scaling(options, 50, "live", &jobs);
    }
}

/// Every mode at jobs that differ in one count.
fn compare_scaling(options: &Options, milliseconds: i64, counted: &str, jobs: &[(usize, Job)]) {
    let setup = &Setup::one_icd(options);
    let rows = mode::all().flat_map(|mode| {
        jobs.iter().map(move |&(count, job)| {
            setup.create_row(
                format!("{}, {}, {counted}={count}", mode.name, job.workload),
                mode,
                job,
            )
        })
    });
    compare_per_call(options, milliseconds, options.rounds, rows);
}

/// clshim beside the lower bounds of a static loader, a recorder and a crash-safe log.
pub fn lower_bounds(options: &Options) {
    let setup = Setup::one_icd(options);
    let linked = setup.clone().interfaces(options).pop().unwrap();
    let linked = linked.create_row("plain, arguments, static".into(), PLAIN, Job::new("arguments"));
    compare_per_forwarded_call(
        options,
        [linked.with_lower_bounds(&[("bare jump", "jump"), NO_LOADER])],
    );

    let recording = setup.create_row("recording, launches".into(), RECORDING, Job::new("launches"));
    let parts = [("two clocks", "clocks"), ("21 bytes", "records"), ("both", "timed-records")];
    compare_per_call(options, 100, options.rounds, [recording.with_lower_bounds(&parts)]);

    let logs = THREADS.map(|threads| {
        let job = Job { threads, ..Job::new("launches") };
        let row = setup.create_row(format!("call log, launches, threads={threads}"), CALL_LOG, job);
        row.with_lower_bounds(&[("two appends", "lines")])
    });
    compare_per_call(options, 100, options.rounds, logs);
}

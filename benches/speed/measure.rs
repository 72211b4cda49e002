//! Runs implementations in interleaved rounds, and prints them side by side.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::Options;
use crate::implementation::{Implementation, Job, OUTPUT};
use crate::support::Run;

/// The implementation that observes nothing, and that Intel's layer is built on.
pub const BASELINE: &str = "ocl-icd";

/// One line of output. Its first implementation is clshim, and its second `BASELINE`.
pub struct Row {
    pub name: String,
    pub implementations: Vec<Implementation>,
}

impl Row {
    /// Adds workloads from `lower_bounds.c`, each with its name in the output. They run on `BASELINE`.
    pub fn with_lower_bounds(mut self, lower_bounds: &[(&'static str, &'static str)]) -> Row {
        for &(name, workload) in lower_bounds {
            let plain = self.implementations[1].clone();
            let job = Job { workload, ..plain.job };
            self.implementations.push(plain.with_name(name).with_job(job));
        }
        self
    }
}

/// Prints nanoseconds per call.
pub fn compare_per_call(
    options: &Options,
    milliseconds: i64,
    rounds: usize,
    rows: impl IntoIterator<Item = Row>,
) {
    compare(options, "ns", rounds, rows, |implementation| {
        move || {
            run_workload(implementation.command(&implementation.create_environment(), milliseconds))
                [0]
        }
    });
}

/// Prints the milliseconds from a process's creation to its end.
pub fn compare_per_process(options: &Options, rounds: usize, rows: impl IntoIterator<Item = Row>) {
    compare(options, "ms", rounds, rows, |implementation| {
        let environment = implementation.create_environment();
        move || 1e3 * measure_process(&mut implementation.command(&environment, 0)).0
    });
}

/// Prints the CPU milliseconds of a run of `call_count` calls, with those of its child processes.
/// An earlier run has filled the caches.
pub fn compare_cpu_time(options: &Options, call_count: i64, rows: impl IntoIterator<Item = Row>) {
    compare(options, "ms", options.rounds, rows, |implementation| {
        let environment = implementation.create_environment();
        let measure = move || {
            let _ = fs::remove_dir_all(environment.path(OUTPUT));
            let usage =
                query_resource_usage(&mut implementation.command(&environment, -call_count));
            let times = [usage.ru_utime, usage.ru_stime];
            times.iter().map(|time| 1e3 * time.tv_sec as f64 + 1e-3 * time.tv_usec as f64).sum()
        };
        measure();
        measure
    });
}

/// Runs the workload, and returns the numbers that it prints.
pub fn run_workload(mut command: Command) -> Vec<f64> {
    command.succeed().stdout.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// Returns a command's duration in seconds and its peak resident megabytes.
pub fn measure_process(command: &mut Command) -> (f64, f64) {
    let start_time = Instant::now();
    let usage = query_resource_usage(command);
    (start_time.elapsed().as_secs_f64(), usage.ru_maxrss as f64 / 1e3)
}

/// Runs `command` to its end.
#[allow(clippy::zombie_processes, reason = "`wait4` reaps it")]
fn query_resource_usage(command: &mut Command) -> libc::rusage {
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    // SAFETY: zeros are a valid `rusage`.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    // SAFETY: `status` and `usage` are writable.
    unsafe { libc::wait4(child.id() as i32, &mut status, 0, &mut usage) };
    assert_eq!(status, 0, "{command:?} failed");
    usage
}

pub fn compute_median(measurements: impl IntoIterator<Item = f64>) -> f64 {
    let mut measurements = Vec::from_iter(measurements);
    measurements.sort_by(f64::total_cmp);
    measurements[measurements.len() / 2]
}

/// Measures the selected rows together, so that a peer which several of them share runs only once in
/// a round. Interleaving spreads any change in the system's load over all.
fn compare<Measure: Fn() -> f64>(
    options: &Options,
    unit: &str,
    rounds: usize,
    rows: impl IntoIterator<Item = Row>,
    prepare: impl Fn(Implementation) -> Measure,
) {
    let rows: Vec<_> = rows.into_iter().filter(|row| options.is_row_selected(&row.name)).collect();
    let mut entries: Vec<(&Implementation, Measure, Vec<f64>)> = Vec::new();
    for implementation in rows.iter().flat_map(|row| &row.implementations) {
        if entries.iter().all(|(existing, ..)| *existing != implementation) {
            entries.push((implementation, prepare(implementation.clone()), Vec::new()));
        }
    }
    for _ in 0..rounds {
        entries.iter_mut().for_each(|(_, measure, measurements)| measurements.push(measure()));
        entries.reverse();
    }
    let get_median = |implementation| {
        let (.., measurements) =
            entries.iter().find(|(existing, ..)| *existing == implementation).unwrap();
        compute_median(measurements.clone())
    };
    for row in &rows {
        print_row(row, unit, &row.implementations.iter().map(get_median).collect::<Vec<_>>());
    }
}

pub const LEGEND: &str = "Each row has clshim's time, then each peer's with its ratio: above 1, clshim is faster.\n\
    \"at most\" is the ratio that observing at no cost would have, where that is below 2.";

fn print_row(row: &Row, unit: &str, measurements: &[f64]) {
    let (clshim, baseline) = (measurements[0], measurements[1]);
    let peers = row.implementations.iter().zip(measurements).skip(1).map(|(peer, &peer_time)| {
        let is_bounded = peer.name.starts_with("Intel") && peer_time < 2.0 * baseline;
        let limit = is_bounded.then(|| format!(", at most {:.2}x", peer_time / baseline));
        let ratio = peer_time / clshim;
        format!(
            "  | {} {} ({ratio:.2}x{})",
            peer.name,
            format_significant(peer_time),
            limit.unwrap_or_default()
        )
    });
    print_line(&row.name, clshim, &format!("{unit}{}", peers.collect::<String>()));
}

pub fn print_line(name: &str, measurement: f64, rest: &str) {
    println!("{name:<60} {:>7} {rest}", format_significant(measurement));
}

/// Formats `measurement` with at least three significant digits.
pub fn format_significant(measurement: f64) -> String {
    format!("{measurement:.*}", (2.0 - measurement.log10().floor()).clamp(0.0, 4.0) as usize)
}

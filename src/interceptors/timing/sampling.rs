//! Selects the commands that are timed.
//!
//! A *stratum* is a thread's commands of one kernel and work size, or of one function and size.
//! After its first commands it is divided into blocks, and one random command of each block is
//! timed. No period in the application can therefore bias the sample.

use std::hash::{BuildHasher, Hasher};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use crate::api::read_sizes;
use crate::call::{Call, Needs, Pointer};
use crate::config::{AUTO_INITIAL_COUNT, Sampling};
use crate::sys::ThreadLocal;
use crate::tracker::{Entry, Flag, accesses};

const AUTO_BLOCK_LENGTH: u64 = 64;
/// An event costs about 8 µs on NVIDIA's driver, which is little beside a command of this duration.
const LONG_DURATION_NS: u64 = 100_000;
/// Each timed command reduces a stratum's peak duration by one part in this many.
const PEAK_DECAY_DIVISOR: u64 = 128;
/// At this count a thread's strata start again.
const MAX_STRATUM_COUNT: usize = 1 << 14;

/// The decision to time a command.
#[derive(Clone)]
pub struct Sample {
    /// The number of commands that it represents, including itself.
    pub weight: u64,
    peak_duration: Option<Arc<AtomicU64>>,
}

#[derive(Default)]
struct Stratum {
    block_count: u64,
    block_length: u64,
    /// The indices in the current block of the next command and of the timed one.
    next_index: u64,
    timed_index: u64,
    /// The decaying maximum of the durations in nanoseconds; 0 until a command has finished.
    peak_duration: Arc<AtomicU64>,
}

#[derive(Default)]
struct Sampler {
    strata: FxHashMap<u64, Stratum>,
    random_state: u64,
}

static SAMPLER: ThreadLocal<Sampler> = ThreadLocal::new();

/// Returns `None` if the command of `call`, which launches any `kernel`, is not to be timed.
#[inline]
pub fn select_command(call: &Call, kernel: Option<&Entry>) -> Option<Sample> {
    let sampling = Sampling::get();
    let hash_stratum = || match kernel {
        Some(kernel) => {
            let read_sizes =
                |sizes: Option<_>| sizes.and_then(Pointer::read_bytes).unwrap_or_default();
            hash_launch(kernel, [call.global_work_size(), call.local_work_size()].map(read_sizes))
        }
        None => {
            let command_buffer = call.command_buffer().map(|handle| handle.raw);
            let byte_count = accesses::count_transferred_bytes(call);
            FxBuildHasher.hash_one((call.signature.number, command_buffer, byte_count))
        }
    };
    let select = || SAMPLER.with(|sampler| sampler.select(hash_stratum(), sampling));
    let is_thinned = is_thinned(sampling, call.chain.needs, kernel.is_some());
    is_thinned.then(select).flatten().unwrap_or(Some(Sample { weight: 1, peak_duration: None }))
}

/// Counts a launch with these global and local `work_sizes` if it is not to be timed, and returns
/// true. Otherwise [`select_command`] must follow.
#[inline]
pub fn skip_launch(needs: Needs, queue: &Entry, kernel: &Entry, work_sizes: [&[u8]; 2]) -> bool {
    let sampling = Sampling::get();
    let skip = |sampler: &mut Sampler| {
        sampler.get_stratum(hash_launch(kernel, work_sizes), sampling).skip_command()
    };
    queue.has_flag(Flag::ProfilingKnown)
        && queue.has_flag(Flag::Profiled)
        && is_thinned(sampling, needs, true)
        && SAMPLER.with(skip) == Some(true)
}

#[inline]
fn is_thinned(sampling: Sampling, needs: Needs, is_launch: bool) -> bool {
    match sampling {
        Sampling::Auto => !needs.contains(Needs::EVERY_COMMAND),
        Sampling::Interval(interval) => interval.get() > 1 && is_launch,
    }
}

/// Identifies a kernel by its program and name: applications may create an object for each launch.
#[inline]
fn hash_launch(kernel: &Entry, work_sizes: [&[u8]; 2]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write_usize(kernel.label().map_or(0, |name| std::ptr::from_ref(name).addr()));
    hasher.write_u64(kernel.get_owner().map_or(0, Entry::packed_id));
    work_sizes.into_iter().flat_map(read_sizes).for_each(|size| hasher.write_u64(size));
    hasher.write_usize(work_sizes[0].len());
    hasher.finish()
}

impl Sampler {
    #[inline]
    fn select(&mut self, key: u64, sampling: Sampling) -> Option<Sample> {
        let stratum = self.get_stratum(key, sampling);
        if stratum.skip_command() {
            return None;
        }
        stratum.next_index += 1;
        Some(Sample {
            weight: stratum.block_length,
            peak_duration: Some(stratum.peak_duration.clone()),
        })
    }

    /// Returns the stratum of `key`, with a block that has a command left.
    #[inline]
    fn get_stratum(&mut self, key: u64, sampling: Sampling) -> &mut Stratum {
        if self.strata.len() >= MAX_STRATUM_COUNT {
            self.strata.clear();
        }
        let stratum = self.strata.entry(key).or_default();
        if stratum.next_index == stratum.block_length {
            // Knuth's linear congruential generator, of which only the high bits are used.
            self.random_state = self
                .random_state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            stratum.begin_block(sampling, self.random_state);
        }
        stratum
    }
}

impl Stratum {
    /// Advances past the next command and returns true, unless that is the timed one.
    #[inline]
    fn skip_command(&mut self) -> bool {
        let is_skipped = self.next_index != self.timed_index;
        self.next_index += u64::from(is_skipped);
        is_skipped
    }

    fn begin_block(&mut self, sampling: Sampling, random: u64) {
        let is_short = (1..LONG_DURATION_NS).contains(&self.peak_duration.load(Relaxed));
        self.block_length = match sampling {
            Sampling::Auto if is_short && self.block_count >= AUTO_INITIAL_COUNT => {
                AUTO_BLOCK_LENGTH
            }
            Sampling::Interval(interval) if self.block_count > 0 => interval.get(),
            _ => 1,
        };
        self.timed_index = ((u128::from(random) * u128::from(self.block_length)) >> 64) as u64;
        (self.block_count, self.next_index) = (self.block_count + 1, 0);
    }
}

impl Sample {
    /// Reports the command's duration to its stratum. Concurrent reports may overwrite each other.
    pub fn report_duration(&self, duration_ns: u64) {
        if let Some(peak) = &self.peak_duration {
            let previous = peak.load(Relaxed);
            peak.store(duration_ns.max(previous - previous / PEAK_DECAY_DIVISOR).max(1), Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the count of timed commands, and their weighted total relative to the true one.
    fn simulate_stratum(sampling: &str, get_duration: fn(u64) -> u64) -> (u64, f64) {
        let (mut sampler, mut timed_count, mut estimate) = (Sampler::default(), 0, 0);
        let durations = (0..200_000).map(get_duration);
        for duration in durations.clone() {
            if let Some(sample) = sampler.select(0, sampling.parse().unwrap()) {
                sample.report_duration(duration);
                (timed_count, estimate) = (timed_count + 1, estimate + sample.weight * duration);
            }
        }
        (timed_count, estimate as f64 / durations.sum::<u64>() as f64)
    }

    #[test]
    fn periodic_and_drifting_durations_do_not_bias_the_sample() {
        let patterns: [fn(u64) -> u64; 2] = [|index| 1000 << (index % 4), |index| 1000 + index / 4];
        for (sampling, expected_count) in [("32", 6251), ("auto", 4109)] {
            for pattern in patterns {
                let (count, ratio) = simulate_stratum(sampling, pattern);
                assert!(count.abs_diff(expected_count) <= 1, "{sampling}: {count}");
                assert!((ratio - 1.0).abs() < 0.05, "{sampling}: {ratio}");
            }
        }
    }

    #[test]
    fn auto_times_every_command_of_a_stratum_with_long_ones() {
        assert_eq!(simulate_stratum("auto", |_| LONG_DURATION_NS), (200_000, 1.0));
        let rarely_long = |index| if index % 200 == 0 { 2_000_000 } else { 1000 };
        assert_eq!(simulate_stratum("auto", rarely_long), (200_000, 1.0));
    }
}

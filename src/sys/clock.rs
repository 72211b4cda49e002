//! `CLOCK_MONOTONIC` in nanoseconds, at the cost of reading the processor's timestamp counter.
//!
//! The counter only interpolates between readings of the system clock, so it needs no initial
//! calibration and cannot drift. Processes on one machine share this time.

use std::cell::Cell;

/// Counter ticks between readings of the system clock: some tenths of a millisecond.
const SYNC_INTERVAL_TICKS: u64 = 1 << 19;
/// A reading that took longer than this was interrupted, and pairs the two clocks badly.
const MAX_READING_TICKS: u64 = 1 << 10;

#[derive(Clone, Copy)]
struct Calibration {
    /// The last reading of both clocks.
    ticks: u64,
    nanos: u64,
    /// Nanoseconds per tick, times 2^32. Zero until it is known.
    scale: u64,
    /// The reading from which the scale is measured.
    origin: (u64, u64),
}

thread_local! {
    static CALIBRATION: Cell<Calibration> = const { Cell::new(Calibration { ticks: 0, nanos: 0, scale: 0, origin: (0, 0) }) };
}

/// Returns the time. It may step back by tens of nanoseconds when it synchronizes with the system clock.
#[inline]
pub fn now() -> u64 {
    let Some(ticks) = read_counter() else { return monotonic() };
    let calibration = CALIBRATION.get();
    match ticks.wrapping_sub(calibration.ticks) {
        elapsed if elapsed < SYNC_INTERVAL_TICKS && calibration.scale != 0 => {
            calibration.nanos + ((elapsed * calibration.scale) >> 32)
        }
        _ => synchronize(ticks),
    }
}

#[cold]
fn synchronize(before: u64) -> u64 {
    let nanos = monotonic();
    let reading = read_counter().unwrap_or(before).wrapping_sub(before);
    if reading > MAX_READING_TICKS {
        return nanos;
    }
    let (ticks, mut calibration) = (before + reading / 2, CALIBRATION.get());
    let elapsed = ticks.wrapping_sub(calibration.origin.0);
    if elapsed >= SYNC_INTERVAL_TICKS {
        // A long gap may contain a suspend, or a move to another processor's counter.
        if elapsed < 16 * SYNC_INTERVAL_TICKS && calibration.origin.1 != 0 {
            calibration.scale =
                (nanos - calibration.origin.1).checked_mul(1 << 32).map_or(0, |n| n / elapsed);
        }
        calibration.origin = (ticks, nanos);
    }
    CALIBRATION.set(Calibration { ticks, nanos, ..calibration });
    nanos
}

#[inline]
fn read_counter() -> Option<u64> {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction.
    return Some(unsafe { std::arch::x86_64::_rdtsc() });
    #[cfg(not(target_arch = "x86_64"))]
    None
}

/// Returns the system clock's time.
pub fn monotonic() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_between_two_readings_of_the_system_clock() {
        for _ in 0..200_000 {
            let (before, time, after) = (monotonic(), now(), monotonic());
            assert!(before - 2_000 < time && time < after + 2_000, "{before} {time} {after}");
        }
    }
}

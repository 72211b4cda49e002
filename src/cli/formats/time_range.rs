//! The part of a recording that `--from` and `--to` select.

/// Both bounds are inclusive, in nanoseconds since the recording began.
#[derive(Clone, Copy, Default)]
pub struct TimeRange {
    pub start: u64,
    pub end: u64,
}

impl TimeRange {
    pub fn overlaps(self, start: u64, end: u64) -> bool {
        start <= self.end && end >= self.start
    }

    pub fn duration(self) -> u64 {
        self.end - self.start
    }
}

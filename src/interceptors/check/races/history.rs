//! For each byte range of an object, the last write and the reads since.

use std::collections::BTreeMap;
use std::ops::Range;

use super::clock::Stamp;
use crate::sys;

const MIN_SWEEP_LENGTH: usize = 64;

/// An access, and what a report says of it.
#[derive(Clone)]
pub struct Access<T> {
    pub stamp: Stamp,
    pub is_write: bool,
    /// A write that conflicts with every other access to its bytes, and so replaces them all.
    pub is_exclusive: bool,
    pub origin: T,
}

#[derive(Clone)]
struct Segment<T> {
    end: u64,
    /// At most one exclusive write, which is first, and one other write and one read of each lane.
    accesses: Vec<Access<T>>,
}

pub struct History<T> {
    /// Disjoint, by their first byte.
    segments: BTreeMap<u64, Segment<T>>,
    sweep_length: usize,
}

impl<T> Default for History<T> {
    fn default() -> Self {
        History { segments: BTreeMap::new(), sweep_length: MIN_SWEEP_LENGTH }
    }
}

impl<T: Clone> History<T> {
    /// Records `access` of `bytes`. Passes each earlier access that is not `is_ordered` before it
    /// to `report`, unless both read, with bytes that both use.
    pub fn record(
        &mut self,
        bytes: Range<u64>,
        access: &Access<T>,
        is_ordered: impl Fn(Stamp) -> bool,
        mut report: impl FnMut(&T, Range<u64>),
    ) {
        if bytes.is_empty() {
            return;
        }
        sys::end_if_memory_exhausted();
        self.split_at(bytes.start);
        self.split_at(bytes.end);
        let (mut gaps, mut position) = (Vec::new(), bytes.start);
        for (&start, segment) in self.segments.range_mut(bytes.clone()) {
            sys::end_if_memory_exhausted();
            let conflicts =
                |old: &&Access<T>| (old.is_write || access.is_write) && !is_ordered(old.stamp);
            segment
                .accesses
                .iter()
                .filter(conflicts)
                .for_each(|old| report(&old.origin, start..segment.end));
            let is_superseded = |old: &Access<T>| {
                access.is_exclusive
                    || !old.is_exclusive
                        && old.is_write == access.is_write
                        && (old.stamp.lane == access.stamp.lane || is_ordered(old.stamp))
            };
            segment.accesses.retain(|old| !is_superseded(old));
            segment.accesses.push(access.clone());
            gaps.extend((position < start).then_some(position..start));
            position = segment.end;
        }
        gaps.extend((position < bytes.end).then_some(position..bytes.end));
        if access.is_exclusive
            && self.segments.get(&bytes.start).is_none_or(|it| it.end != bytes.end)
        {
            self.segments.extract_if(bytes.clone(), |_, _| true).for_each(drop);
            gaps = Vec::from([bytes]);
        }
        for gap in gaps {
            self.segments
                .insert(gap.start, Segment { end: gap.end, accesses: vec![access.clone()] });
        }
    }

    /// Drops the segments without a pending access, whenever their number has doubled.
    pub fn sweep(&mut self, is_pending: impl Fn(Stamp) -> bool) {
        if self.segments.len() >= self.sweep_length {
            self.segments
                .retain(|_, segment| segment.accesses.iter().any(|it| is_pending(it.stamp)));
            self.sweep_length = 2 * self.segments.len() + MIN_SWEEP_LENGTH;
        }
    }

    fn split_at(&mut self, position: u64) {
        let Some((_, segment)) = self.segments.range_mut(..position).next_back() else { return };
        if segment.end > position {
            let second_half = segment.clone();
            segment.end = position;
            self.segments.insert(position, second_half);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_access(lane: u64, sequence_number: u64, is_write: bool) -> Access<()> {
        Access {
            stamp: Stamp { lane: (lane, 0), sequence_number },
            is_write,
            is_exclusive: is_write,
            origin: (),
        }
    }

    #[test]
    fn agrees_with_a_model_of_each_byte() {
        let (mut seed, mut history) = (1u64, History::default());
        let mut get_random = |limit: u64| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) % limit
        };
        // The lanes of each byte's last write, and of the reads since.
        let mut model = vec![(None, Vec::new()); 64];
        for sequence_number in 1..5000 {
            let (lane, is_write, start) = (get_random(3), get_random(4) == 0, get_random(56));
            let bytes = start..start + get_random(8);
            let mut is_race = false;
            for (writer, readers) in &mut model[bytes.start as usize..bytes.end as usize] {
                is_race |= writer.is_some_and(|writer| writer != lane);
                if is_write {
                    is_race |= readers.drain(..).any(|reader| reader != lane);
                    *writer = Some(lane);
                } else {
                    readers.push(lane);
                }
            }
            let access = create_access(lane, sequence_number, is_write);
            let mut is_reported = false;
            history.record(bytes, &access, |stamp| stamp.lane.0 == lane, |_, _| is_reported = true);
            assert_eq!(is_reported, is_race, "access {sequence_number}");
        }
    }

    #[test]
    fn keeps_only_the_ranges_of_pending_commands() {
        let mut history = History::default();
        for index in 0..10_000 {
            history.record(index..index + 1, &create_access(0, index, true), |_| true, |_, _| {});
            history.sweep(|stamp| stamp.sequence_number + 10 > index);
            assert!(history.segments.len() < 2 * MIN_SWEEP_LENGTH);
        }
    }
}

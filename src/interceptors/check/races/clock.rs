//! Vector clocks over lanes. A lane is a series of commands of which each follows the one before:
//! an in-order queue is one lane, and an out-of-order queue has several.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::format::Object;

/// Further independent commands of a queue share lanes, which can only hide races.
const MAX_LANES_PER_QUEUE: u8 = 64;
/// Beyond this, the commands of the oldest queue count as complete.
const MAX_LANE_COUNT: usize = 4096;

/// A queue's id, and an index.
type Lane = (u64, u8);

/// Identifies a command. Sequence numbers ascend over all lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub lane: Lane,
    pub sequence_number: u64,
}

/// A set of commands, as the last one of each lane, and the user events for which they wait.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    stamps: Vec<Stamp>,
    pub user_events: Vec<Object>,
}

impl Clock {
    pub fn contains(&self, stamp: Stamp) -> bool {
        self.find_lane(stamp.lane)
            .is_ok_and(|index| self.stamps[index].sequence_number >= stamp.sequence_number)
    }

    pub fn insert(&mut self, stamp: Stamp) {
        match self.find_lane(stamp.lane) {
            Ok(index) if self.stamps[index].sequence_number < stamp.sequence_number => {
                self.stamps[index] = stamp
            }
            Ok(_) => {}
            Err(index) => self.stamps.insert(index, stamp),
        }
    }

    pub fn join(&mut self, other: &Clock) {
        other.stamps.iter().for_each(|&stamp| self.insert(stamp));
        for event in &other.user_events {
            if !self.user_events.contains(event) {
                self.user_events.push(*event);
            }
        }
    }

    fn find_lane(&self, lane: Lane) -> Result<usize, usize> {
        self.stamps.binary_search_by_key(&lane, |stamp| stamp.lane)
    }
}

/// The commands that no thread of the host has seen complete.
#[derive(Default)]
pub struct PendingCommands {
    /// The sequence numbers of each lane's pending commands. No range is empty.
    lanes: BTreeMap<Lane, RangeInclusive<u64>>,
    last_sequence_number: u64,
}

impl PendingCommands {
    pub fn contains(&self, stamp: Stamp) -> bool {
        self.lanes.get(&stamp.lane).is_some_and(|range| range.contains(&stamp.sequence_number))
    }

    /// Adds a command of the queue `queue_id` that follows `predecessors`.
    pub fn add(&mut self, queue_id: u64, predecessors: &Clock) -> Stamp {
        self.last_sequence_number += 1;
        let sequence_number = self.last_sequence_number;
        let can_extend = |&lane: &Lane| {
            let last =
                self.lanes.get(&lane).map(|range| Stamp { lane, sequence_number: *range.end() });
            last.is_none_or(|last| predecessors.contains(last))
        };
        let lane = (0..MAX_LANES_PER_QUEUE).map(|index| (queue_id, index)).find(can_extend);
        let lane =
            lane.unwrap_or((queue_id, (sequence_number % u64::from(MAX_LANES_PER_QUEUE)) as u8));
        if self.lanes.len() >= MAX_LANE_COUNT {
            self.lanes.pop_first();
        }
        let range = self.lanes.entry(lane).or_insert(sequence_number..=sequence_number);
        *range = *range.start()..=sequence_number;
        Stamp { lane, sequence_number }
    }

    /// Records that the commands of `clock` are complete.
    pub fn complete(&mut self, clock: &Clock) {
        for stamp in &clock.stamps {
            match self.lanes.get_mut(&stamp.lane) {
                Some(range) if stamp.sequence_number < *range.end() => {
                    *range = (stamp.sequence_number + 1).max(*range.start())..=*range.end();
                }
                _ => _ = self.lanes.remove(&stamp.lane),
            }
        }
    }

    /// Removes the complete commands from `clock`.
    pub fn prune(&self, clock: &mut Clock) {
        clock.stamps.retain(|&stamp| self.contains(stamp));
    }

    /// Returns all pending commands, for a dependency that is not known.
    pub fn to_clock(&self) -> Clock {
        let get_last = |(&lane, range): (&Lane, &RangeInclusive<u64>)| Stamp {
            lane,
            sequence_number: *range.end(),
        };
        Clock { stamps: self.lanes.iter().map(get_last).collect(), user_events: Vec::new() }
    }
}

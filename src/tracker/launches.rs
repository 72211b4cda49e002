//! The names of the kernels that each queue has launched since its last successful wait.
//!
//! Updates are plain loads and stores. Threads that share a queue can lose an update, which at
//! worst omits a name from an explanation.

use std::ffi::CString;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Entry;
use crate::format::Object;
use crate::sys::AtomicRef;

/// A queue replaces the history of the queue whose id is lower by this number.
const HISTORY_COUNT: u64 = 64;
const SLOT_COUNT: usize = 64;
const MAX_PROBE_COUNT: usize = 8;

#[repr(align(64))]
struct LaunchHistory {
    packed_queue_id: AtomicU64,
    launch_count: AtomicU64,
    /// The launches up to this number preceded a successful wait.
    completed_count: AtomicU64,
    /// A hash table of interned kernel names, each with the number of its last launch.
    slots: [(AtomicRef<CString>, AtomicU64); SLOT_COUNT],
}

static HISTORIES: [LaunchHistory; HISTORY_COUNT as usize] = [const {
    LaunchHistory {
        packed_queue_id: AtomicU64::new(0),
        launch_count: AtomicU64::new(0),
        completed_count: AtomicU64::new(0),
        slots: [const { (AtomicRef::new(), AtomicU64::new(0)) }; _],
    }
}; _];

#[inline]
fn get_history_index(queue: &Entry) -> u64 {
    queue.id().id % HISTORY_COUNT
}

#[inline]
fn get_history(index: u64) -> &'static LaunchHistory {
    &HISTORIES[(index % HISTORY_COUNT) as usize]
}

/// Records a successful launch of `kernel` on `queue`.
#[inline]
pub fn record_launch(queue: &Entry, kernel: &Entry) {
    let (history, Some(name)) = (get_history(get_history_index(queue)), kernel.label()) else {
        return;
    };
    let number = history.launch_count.load(Relaxed) + 1;
    history.launch_count.store(number, Relaxed);
    let first_index = std::ptr::from_ref(name).addr() / 16 % SLOT_COUNT;
    let (slot_name, slot_number) = &history.slots[first_index];
    if history.packed_queue_id.load(Relaxed) == queue.packed_id()
        && slot_name.load().is_some_and(|it| std::ptr::eq(it, name))
    {
        slot_number.store(number, Relaxed);
    } else {
        history.insert(queue, name, number, first_index);
    }
}

/// Records that all commands of `queue` have completed.
#[inline]
pub fn record_wait(queue: &Entry) {
    let history = get_history(get_history_index(queue));
    history.completed_count.store(history.launch_count.load(Relaxed), Relaxed);
}

/// Records that `event` follows the launches that `queue` has had so far.
pub fn record_event(queue: &Entry, event: &Entry) {
    let index = get_history_index(queue);
    let launch_count = get_history(index).launch_count.load(Relaxed);
    event.launch_position.store(launch_count * HISTORY_COUNT + index, Relaxed);
}

/// Records that `event` has completed, and with it the launches that it follows.
#[inline]
pub fn record_event_wait(event: &Entry) {
    let position = event.launch_position.load(Relaxed);
    let completed_count = &get_history(position).completed_count;
    if completed_count.load(Relaxed) < position / HISTORY_COUNT {
        completed_count.store(position / HISTORY_COUNT, Relaxed);
    }
}

/// Returns each queue that has launches since its last wait, with the kernels' names in the order
/// of their last launches.
pub fn list_pending_kernels() -> Vec<(Object, Vec<&'static CString>)> {
    let list_names = |history: &'static LaunchHistory| {
        let completed_count = history.completed_count.load(Relaxed);
        let slots = history.slots.iter();
        let mut launches: Vec<_> = slots
            .filter_map(|(name, number)| Some((number.load(Relaxed), name.load()?)))
            .filter(|&(number, _)| number > completed_count)
            .collect();
        launches.sort_by_cached_key(|&(number, _)| Some(number as usize));
        let mut names = Vec::new();
        for (_, name) in launches {
            names.retain(|&earlier| earlier != name);
            names.push(name);
        }
        let queue = Object::unpack(history.packed_queue_id.load(Relaxed))?;
        (!names.is_empty()).then_some((queue, names))
    };
    HISTORIES.iter().filter_map(list_names).collect()
}

impl LaunchHistory {
    /// Updates the slot of `name`, or else replaces the oldest launch in its probe sequence.
    #[inline(never)]
    fn insert(&self, queue: &Entry, name: &'static CString, number: u64, first_index: usize) {
        if self.packed_queue_id.load(Relaxed) != queue.packed_id() {
            self.packed_queue_id.store(queue.packed_id(), Relaxed);
            self.completed_count.store(number - 1, Relaxed);
        }
        let slots = (first_index..first_index + MAX_PROBE_COUNT)
            .map(|index| &self.slots[index % SLOT_COUNT]);
        let existing =
            slots.clone().find(|it| it.0.load().is_some_and(|it| std::ptr::eq(it, name)));
        if let Some(slot) = existing.or_else(|| slots.min_by_key(|it| it.1.load(Relaxed))) {
            slot.0.store(Some(name));
            slot.1.store(number, Relaxed);
        }
    }
}

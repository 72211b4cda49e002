//! The subscriptions, and the delivery of one event to them.
//!
//! Each thread has a copy of the list, and writes only to its own [`Hazard`].

mod hazard;
pub mod libraries;

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, fence};
use std::sync::{Arc, Weak};
use std::time::Duration;

use hazard::Hazard;

use super::types::{CLSHIM_STREAM_CALLS, clshim_event, clshim_streams, clshim_subscription};
use crate::call::{self, IS_IN_CALLBACK};
use crate::sys::{self, CancellationGuard, ForkSafeMutex, ProcessLocal, ThreadLocal};

const MAX_SUBSCRIPTION_COUNT: usize = 64;

type Callback = unsafe extern "C-unwind" fn(*const clshim_event, *mut c_void);

/// A callback and its data.
#[derive(Clone, Copy)]
pub struct Subscriber(Callback, usize);

impl Subscriber {
    /// # Safety
    /// `callback` may be called with `data` on any thread, until [`unsubscribe`] returns.
    pub unsafe fn new(
        callback: unsafe extern "C" fn(*const clshim_event, *mut c_void),
        data: *mut c_void,
    ) -> Self {
        // SAFETY: the two ABIs differ only in that a cancellation may unwind out of the second.
        Subscriber(
            unsafe { std::mem::transmute::<*const (), Callback>(callback as _) },
            data as usize,
        )
    }
}

#[derive(Clone, Copy)]
struct Subscription {
    id: clshim_subscription,
    streams: clshim_streams,
    subscriber: Subscriber,
}

/// In the order of their ids.
static SUBSCRIPTIONS: ForkSafeMutex<Vec<Subscription>> = ForkSafeMutex::new(Vec::new());
/// Counts the changes to the list. The id of a subscription is the version that added it.
static VERSION: AtomicU64 = AtomicU64::new(0);
static SUBSCRIBED_STREAMS: AtomicU32 = AtomicU32::new(0);
/// A forked child must not wait for threads that it does not have.
static HAZARDS: ProcessLocal<Vec<Weak<Hazard>>> = ProcessLocal::new();
static READER: ThreadLocal<Reader> = ThreadLocal::new();

#[derive(Default)]
struct Reader {
    subscriptions: Vec<Subscription>,
    version: u64,
    hazard: Arc<Hazard>,
    /// The process in whose `HAZARDS` this is listed.
    fork_generation: Option<u32>,
}

/// Returns true if any of `streams` has a subscriber.
#[inline]
pub fn is_subscribed(streams: clshim_streams) -> bool {
    SUBSCRIBED_STREAMS.load(Relaxed) & streams != 0
}

/// Passes the new subscription's id to `announce` before the first callback. Returns false if there
/// are too many subscriptions.
pub fn subscribe(
    streams: clshim_streams,
    subscriber: Subscriber,
    announce: impl FnOnce(clshim_subscription),
) -> bool {
    super::prepare_subscription();
    edit_subscriptions(|list, id| {
        let has_capacity = list.len() < MAX_SUBSCRIPTION_COUNT;
        if has_capacity {
            announce(id);
            list.push(Subscription { id, streams, subscriber });
        }
        has_capacity
    })
}

/// Ends a subscription, and waits until no thread is in its callback. Returns false if there is none.
pub fn unsubscribe(id: clshim_subscription) -> bool {
    let is_removed =
        edit_subscriptions(|list, _| list.extract_if(.., |it| it.id == id).count() > 0);
    let is_running =
        || HAZARDS.lock().iter().filter_map(Weak::upgrade).any(|it| it.is_in_callback(id));
    // A callback does not wait: two that remove each other would deadlock.
    while is_removed && !IS_IN_CALLBACK.get() && is_running() {
        std::thread::sleep(Duration::from_micros(50));
    }
    is_removed
}

/// `edit` gets the list and its next version.
fn edit_subscriptions(edit: impl FnOnce(&mut Vec<Subscription>, u64) -> bool) -> bool {
    let mut list = SUBSCRIPTIONS.lock();
    let result = edit(&mut list, VERSION.fetch_add(1, Relaxed) + 1);
    SUBSCRIBED_STREAMS.store(list.iter().fold(0, |streams, it| streams | it.streams), Relaxed);
    drop(list);
    call::notify_needs_changed();
    result
}

/// Calls each subscriber of the event's stream, unless a callback has caused the event.
pub fn deliver(event: &clshim_event) {
    if is_subscribed(event.stream) && !IS_IN_CALLBACK.get() {
        let _cancellation_guard =
            (event.stream != CLSHIM_STREAM_CALLS).then(CancellationGuard::new);
        READER.with(|reader| CallbackScope(reader).deliver(event));
    }
}

/// Leaves the callback when dropped, also during a cancellation.
struct CallbackScope<'a>(&'a mut Reader);

impl CallbackScope<'_> {
    fn deliver(self, event: &clshim_event) {
        IS_IN_CALLBACK.set(true);
        let (reader, newest_id, mut last_id) = (&mut *self.0, VERSION.load(Relaxed), 0);
        loop {
            if reader.version != VERSION.load(Relaxed)
                || reader.fork_generation != Some(sys::get_fork_generation())
            {
                reader.refresh();
            }
            let is_next = |it: &&Subscription| {
                it.id > last_id && it.id <= newest_id && it.streams & event.stream != 0
            };
            let Some(&Subscription { id, subscriber, .. }) =
                reader.subscriptions.iter().find(is_next)
            else {
                return;
            };
            if reader.hazard.try_enter(id, &VERSION, reader.version) {
                // SAFETY: the subscriber stays valid until `unsubscribe` has seen this thread leave it.
                sys::call_foreign(|| unsafe { subscriber.0(event, subscriber.1 as *mut c_void) });
                last_id = id;
            }
        }
    }
}

impl Drop for CallbackScope<'_> {
    fn drop(&mut self) {
        self.0.hazard.leave();
        IS_IN_CALLBACK.set(false);
    }
}

impl Reader {
    #[cold]
    fn refresh(&mut self) {
        if self.fork_generation.replace(sys::get_fork_generation()) != self.fork_generation {
            let mut hazards = HAZARDS.lock();
            hazards.retain(|hazard| hazard.strong_count() > 0);
            hazards.push(Arc::downgrade(&self.hazard));
        }
        let list = SUBSCRIPTIONS.lock();
        self.subscriptions.clone_from(&list);
        self.version = VERSION.load(Relaxed);
    }
}

//! A one-time initialization that its own initializer may request again.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::{ProcessLocal, catch_panic, get_thread_id};

const DEADLOCK_CHECK_INTERVAL: Duration = Duration::from_millis(20);

pub struct ReentrantOnce<T> {
    value: OnceLock<T>,
    /// The thread that runs the initializer. A forked child starts again.
    initializing_thread: ProcessLocal<Option<u32>>,
}

impl<T: Send + Sync> ReentrantOnce<T> {
    #[allow(clippy::new_without_default, reason = "only ever a static")]
    pub const fn new() -> Self {
        ReentrantOnce { value: OnceLock::new(), initializing_thread: ProcessLocal::new() }
    }

    #[inline]
    pub fn get(&'static self) -> Option<&'static T> {
        self.value.get()
    }

    /// Runs `start` if no thread has, or waits for the one that does. Returns `None` inside `start`
    /// itself, if `start` panics, and to a thread for which `start` waits: one that it joins, or
    /// one on which `is_awaited` returns true.
    #[inline]
    pub fn get_or_start(
        &'static self,
        start: impl FnOnce() -> T,
        is_awaited: impl Fn() -> bool,
    ) -> Option<&'static T> {
        if self.value.get().is_none() {
            self.start_or_wait(start, is_awaited);
        }
        self.value.get()
    }

    #[cold]
    fn start_or_wait(&'static self, start: impl FnOnce() -> T, is_awaited: impl Fn() -> bool) {
        let mut start = Some(start);
        let mut initialize = || drop(start.take().map(|start| self.value.set(start())));
        let is_initialized = || self.value.get().is_some();
        run_or_wait(&self.initializing_thread, &mut initialize, &is_initialized, &is_awaited);
    }
}

/// The part of [`ReentrantOnce::get_or_start`] that is not generic, so that it is compiled once.
#[inline(never)]
fn run_or_wait(
    initializing_thread: &'static ProcessLocal<Option<u32>>,
    initialize: &mut dyn FnMut(),
    is_initialized: &dyn Fn() -> bool,
    is_awaited: &dyn Fn() -> bool,
) {
    catch_panic(|| {
        let (start_time, mut next_check) = (Instant::now(), Duration::ZERO);
        while !is_initialized() {
            let mut guard = initializing_thread.lock();
            let Some(thread) = *guard else {
                *guard = Some(get_thread_id());
                drop(guard);
                if std::panic::catch_unwind(std::panic::AssertUnwindSafe(initialize)).is_err() {
                    // A waiting thread tries next.
                    *initializing_thread.lock() = None;
                }
                return;
            };
            drop(guard);
            let elapsed = start_time.elapsed();
            if elapsed >= next_check {
                if thread == get_thread_id() || is_awaited() || is_joined_by(thread) {
                    return;
                }
                next_check = elapsed + DEADLOCK_CHECK_INTERVAL;
            }
            let backoff = (elapsed / 32).min(DEADLOCK_CHECK_INTERVAL);
            std::thread::sleep(backoff + Duration::from_micros(200));
        }
    });
}

/// Returns true if `thread` is in `pthread_join` for this thread: a `futex` call that waits while
/// its word holds this thread's id.
fn is_joined_by(thread: u32) -> bool {
    let call = std::fs::read_to_string(format!("/proc/self/task/{thread}/syscall"));
    let (call, id) = (call.unwrap_or_default(), format!("{:#x}", get_thread_id()));
    let mut arguments = call.split(' ').skip(2);
    matches!(arguments.next(), Some("0x0" | "0x109")) && arguments.next() == Some(&id)
}

//! A mutex that a forked child never finds held by a thread that it does not have.
//!
//! Each mutex is registered on first use. A `fork` waits until each has been free once, and blocks
//! other threads until it is over. So **no code locks one `ForkSafeMutex` while it holds another**,
//! and none calls a driver or logs while it holds one.
//!
//! The `fork` holds none of them itself: the application's older fork handlers run between ours,
//! and may call OpenCL, or wait for a thread that does.

use std::cell::{Cell, UnsafeCell};
use std::ops::{Deref, DerefMut};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::sanitizer::IgnoreGuard;
use super::{CancellationGuard, clock};

/// A `fork` that takes longer than this is assumed to be deadlocked with a thread that it blocks.
const FORK_TIMEOUT_NS: u64 = 1_000_000_000;
/// How often a thread retries a held mutex, with exponential backoff, before it sleeps.
const RETRY_COUNT: u32 = 7;

/// Aligned to a cache line, to avoid false sharing.
#[repr(align(64))]
pub struct ForkSafeMutex<T> {
    raw: RawMutex,
    value: UnsafeCell<T>,
}

struct RawMutex {
    mutex: UnsafeCell<Mutex<()>>,
    is_registered: AtomicBool,
}

pub struct Guard<T: 'static> {
    value: *mut T,
    held: (MutexGuard<'static, ()>, HeldMark),
}

/// Marks a mutex as this thread's, from before it is locked until after it is unlocked.
struct HeldMark {
    outer: *const RawMutex,
}

impl HeldMark {
    /// A signal handler may interrupt the holder of `mutex`, and call OpenCL or `exit`. Waiting would
    /// never end, so this then unwinds to the nearest `catch_panic`.
    #[inline]
    fn new(mutex: &RawMutex) -> HeldMark {
        let mark = HeldMark { outer: HELD_MUTEX.replace(mutex) };
        if ptr::eq(mark.outer, mutex) {
            std::panic::resume_unwind(Box::new(()));
        }
        mark
    }
}

impl Drop for HeldMark {
    #[inline]
    fn drop(&mut self) {
        HELD_MUTEX.set(self.outer);
    }
}

/// Panics in a debug build if this thread holds a mutex.
#[inline]
pub fn assert_no_lock_held() {
    debug_assert!(HELD_MUTEX.get().is_null(), "a mutex is held");
}

// SAFETY: the value is accessed only through a `Guard`.
unsafe impl<T: Send> Sync for ForkSafeMutex<T> {}
// SAFETY: the cell is written only in a new child, which has one thread.
unsafe impl Sync for RawMutex {}

static REGISTRY: ForkSafeMutex<Vec<&'static RawMutex>> =
    ForkSafeMutex { raw: RawMutex::new(true), value: UnsafeCell::new(Vec::new()) };
static FORK_GENERATION: AtomicU32 = AtomicU32::new(0);
/// How many threads are inside `fork`, and when the last of them entered.
static FORKING_THREAD_COUNT: AtomicU32 = AtomicU32::new(0);
static FORK_START_TIME: AtomicU64 = AtomicU64::new(0);
/// How many threads are inside [`delay_fork`].
static DELAYING_THREAD_COUNT: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// The parent's process id, while this thread is inside `fork`.
    static FORKING_PROCESS_ID: Cell<Option<u32>> = const { Cell::new(None) };
    static HELD_MUTEX: Cell<*const RawMutex> = const { Cell::new(ptr::null()) };
}

impl<T: Send> ForkSafeMutex<T> {
    pub const fn new(value: T) -> Self {
        ForkSafeMutex { raw: RawMutex::new(false), value: UnsafeCell::new(value) }
    }

    #[inline]
    pub fn lock(&'static self) -> Guard<T> {
        Guard { value: self.value.get(), held: self.raw.acquire() }
    }

    fn lock_during_fork(&'static self) -> Guard<T> {
        let mark = HeldMark { outer: HELD_MUTEX.get() };
        Guard { value: self.value.get(), held: (self.raw.lock(), mark) }
    }
}

impl<T> Guard<T> {
    /// Narrows the guard to a part of the value.
    pub(super) fn map<U>(mut self, project: impl FnOnce(&mut T) -> &mut U) -> Guard<U> {
        Guard { value: project(&mut self), held: self.held }
    }
}

impl<T> Deref for Guard<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the guard holds the value's mutex.
        unsafe { &*self.value }
    }
}

impl<T> DerefMut for Guard<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the value's mutex.
        unsafe { &mut *self.value }
    }
}

impl RawMutex {
    const fn new(is_registered: bool) -> RawMutex {
        let is_registered = AtomicBool::new(is_registered);
        RawMutex { mutex: UnsafeCell::new(Mutex::new(())), is_registered }
    }

    #[inline(never)]
    fn acquire(&'static self) -> (MutexGuard<'static, ()>, HeldMark) {
        assert_no_lock_held();
        if !self.is_registered.load(Acquire) {
            register_mutex(self);
        }
        let mark = HeldMark::new(self);
        (acquire_outside_fork(|| self.lock()), mark)
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, ()> {
        // SAFETY: see `Sync`.
        let mutex = unsafe { &*self.mutex.get() };
        mutex.try_lock().ok().unwrap_or_else(|| lock_contended(mutex))
    }
}

/// Spins first, since every unlock is a system call once a thread sleeps on `mutex`.
#[cold]
fn lock_contended(mutex: &Mutex<()>) -> MutexGuard<'_, ()> {
    // A panic under the mutex has been reported already, and must not affect later calls.
    mutex.clear_poison();
    let retry = |attempt| {
        (0..32 << attempt).for_each(|_| std::hint::spin_loop());
        mutex.try_lock().ok()
    };
    let sleep = || mutex.lock().unwrap_or_else(PoisonError::into_inner);
    (0..RETRY_COUNT).find_map(retry).unwrap_or_else(sleep)
}

/// Returns a guard from `acquire` that no `fork` has missed. One acquired too late is released.
#[inline]
fn acquire_outside_fork<G>(acquire: impl Fn() -> G) -> G {
    loop {
        let must_proceed = is_forking() && wait_for_fork();
        let guard = acquire();
        if must_proceed || !is_forking() {
            return guard;
        }
    }
}

/// Runs `work` while no `fork` is in progress. Unlike a mutex, it excludes no other thread, and a
/// `fork` waits for it only until the timeout.
pub(super) fn delay_fork<R>(work: impl FnOnce() -> R) -> R {
    struct DelayGuard;
    impl Drop for DelayGuard {
        fn drop(&mut self) {
            DELAYING_THREAD_COUNT.fetch_sub(1, Release);
        }
    }
    let _delay_guard = acquire_outside_fork(|| {
        DELAYING_THREAD_COUNT.fetch_add(1, SeqCst);
        DelayGuard
    });
    work()
}

/// Returns the number of forks between this process and the one that first used a `ForkSafeMutex`.
#[inline]
pub fn get_fork_generation() -> u32 {
    if is_forking() {
        detect_child();
    }
    FORK_GENERATION.load(Relaxed)
}

#[inline]
fn is_forking() -> bool {
    FORKING_THREAD_COUNT.load(SeqCst) != 0
}

/// Returns true if this thread must proceed although a `fork` is in progress.
#[cold]
fn wait_for_fork() -> bool {
    detect_child();
    wait_while(|| is_forking() && FORKING_PROCESS_ID.get().is_none());
    is_forking() && (FORKING_PROCESS_ID.get().is_some() || has_fork_timed_out())
}

fn has_fork_timed_out() -> bool {
    clock::monotonic().saturating_sub(FORK_START_TIME.load(Relaxed)) > FORK_TIMEOUT_NS
}

fn wait_while(condition: impl Fn() -> bool) {
    let _cancellation_guard = CancellationGuard::new();
    while condition() && !has_fork_timed_out() {
        std::thread::sleep(Duration::from_micros(100));
    }
}

#[cold]
fn register_mutex(mutex: &'static RawMutex) {
    static HAS_HANDLERS: AtomicBool = AtomicBool::new(false);
    if !HAS_HANDLERS.swap(true, Relaxed) {
        // SAFETY: the library is never unloaded, so the handlers stay valid.
        unsafe { libc::pthread_atfork(Some(begin_fork), Some(end_fork), Some(begin_child)) };
    }
    let (_ignore_guard, mut registry) = (IgnoreGuard::new(true), REGISTRY.lock());
    if !mutex.is_registered.load(Relaxed) {
        registry.push(mutex);
        mutex.is_registered.store(true, Release);
    }
}

extern "C" fn begin_fork() {
    let _ignore_guard = IgnoreGuard::new(true);
    FORKING_PROCESS_ID.set(Some(std::process::id()));
    FORK_START_TIME.store(clock::monotonic(), Relaxed);
    FORKING_THREAD_COUNT.fetch_add(1, SeqCst);
    wait_while(|| DELAYING_THREAD_COUNT.load(SeqCst) != 0);
    // A signal handler may fork while this thread holds a mutex.
    let is_held = |mutex: &RawMutex| ptr::eq(mutex, HELD_MUTEX.get());
    let mutexes = (!is_held(&REGISTRY.raw)).then(|| REGISTRY.lock_during_fork().clone());
    mutexes
        .into_iter()
        .flatten()
        .filter(|mutex| !is_held(mutex))
        .for_each(|mutex| drop(mutex.lock()));
}

extern "C" fn end_fork() {
    if FORKING_PROCESS_ID.take().is_some() {
        FORKING_THREAD_COUNT.fetch_sub(1, Release);
    }
}

/// An older fork handler of the application's may call us in the child before ours has run.
#[cold]
fn detect_child() {
    if FORKING_PROCESS_ID.get().is_some_and(|parent_id| parent_id != std::process::id()) {
        begin_child();
    }
}

/// Resets every mutex: at the `fork`, a thread may have held one only to release it again.
extern "C" fn begin_child() {
    if FORKING_PROCESS_ID.take().is_some() {
        // SAFETY: a new child has one thread, which held no mutex when it called `fork`.
        let reset = |raw: &RawMutex| unsafe { raw.mutex.get().write(Mutex::new(())) };
        reset(&REGISTRY.raw);
        REGISTRY.lock_during_fork().iter().for_each(|raw| reset(raw));
        FORK_GENERATION.fetch_add(1, Relaxed);
        DELAYING_THREAD_COUNT.store(0, Relaxed);
        FORKING_THREAD_COUNT.store(0, Relaxed);
    }
}

//! The driver that the search is running, for the OpenCL calls that it makes meanwhile.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use super::Driver;
use crate::api::Address;
use crate::sys::modules::Module;
use crate::sys::{ForkSafeMutex, memory};

const MAX_RECURSION_DEPTH: u32 = 8;
const MAX_FRAME_COUNT: usize = 4096;
/// No export or entry has a larger frame.
const MAX_FRAME_BYTES: usize = 512;
const WORD_BYTES: usize = size_of::<Address>();

/// The library that was opened last, and the running driver once that library's is open.
static STARTING: ForkSafeMutex<Option<(PathBuf, Option<&'static Driver>)>> =
    ForkSafeMutex::new(None);

pub(super) fn begin(library: &Path) {
    *STARTING.lock() = Some((library.into(), None));
}

/// Records that `driver` runs next. Has no effect outside a search.
pub(super) fn switch_driver(driver: &'static Driver) {
    if let Some((_, current)) = &mut *STARTING.lock() {
        *current = Some(driver);
    }
}

pub(super) fn end() {
    *STARTING.lock() = None;
}

pub fn get_driver() -> Option<&'static Driver> {
    STARTING.lock().as_ref()?.1
}

/// Returns true if the starting driver has made this call, and so may be waiting for it.
pub fn is_driver_thread() -> bool {
    let Some((library, driver)) = STARTING.lock().clone() else { return false };
    is_on_stack(|address| match driver {
        Some(driver) => driver.code.contains(&address),
        // Its constructors are still running.
        None => Module::containing(address).is_some_and(|module| module.path.ends_with(&library)),
    })
}

/// Returns true if `predicate` holds for a return address on this thread's stack.
pub(super) fn is_on_stack(predicate: impl Fn(Address) -> bool) -> bool {
    let frames = list_frames();
    // On 32-bit Arm, C code has no unwind tables by default, and the unwinder does not report the
    // first such frame. Its address is among the registers that the last reported frame has saved.
    let last_frame = frames.last().filter(|_| cfg!(target_arch = "arm")).map(|&(_, start)| start);
    let slots =
        last_frame.into_iter().flat_map(|it| (it..it + MAX_FRAME_BYTES).step_by(WORD_BYTES));
    let slots = slots.take_while(|&slot| memory::is_readable(slot, WORD_BYTES));
    // SAFETY: each slot is readable and aligned.
    let saved_words = slots.map(|slot| unsafe { (slot as *const Address).read_volatile() });
    frames.iter().map(|&(address, _)| address).chain(saved_words).any(predicate)
}

/// Returns the return address and the stack pointer of each frame of this thread, innermost first.
pub fn list_frames() -> Vec<(Address, Address)> {
    crate::sys::assert_no_lock_held();
    let mut frames = Vec::new();
    // SAFETY: the unwinder of Linux and Android is thread-safe.
    unsafe {
        backtrace::trace_unsynchronized(|frame| {
            frames.push((frame.ip().addr(), frame.sp().addr()));
            frames.len() < MAX_FRAME_COUNT
        });
    }
    frames
}

/// Runs `call`, which enters a driver, with the current recursion depth, unless that is too deep.
pub fn limit_recursion<R>(call: impl FnOnce(u32) -> Option<R>) -> Option<R> {
    thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });
    let depth = DEPTH.replace(DEPTH.get() + 1);
    let result = if depth < MAX_RECURSION_DEPTH { call(depth) } else { None };
    DEPTH.set(depth);
    result
}

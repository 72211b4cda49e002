//! Keeps the errors of clshim's own calls from a context's `pfn_notify`.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::mem::transmute;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::RawArgument;

type Notify = unsafe extern "C-unwind" fn(*const c_char, *const c_void, usize, usize);

thread_local!(static IS_SUPPRESSED: Cell<bool> = const { Cell::new(false) });
const MAX_CALLBACK_COUNT: usize = 4;
static CALLBACKS: [AtomicUsize; MAX_CALLBACK_COUNT] = [const { AtomicUsize::new(0) }; _];

/// Discards the notifications that drivers make on this thread, until it is dropped.
pub struct NotificationGuard(Option<bool>);

impl NotificationGuard {
    #[inline]
    #[allow(clippy::new_without_default, reason = "creating one has an effect")]
    pub fn new() -> Self {
        NotificationGuard((CALLBACKS[0].load(Relaxed) != 0).then(|| IS_SUPPRESSED.replace(true)))
    }
}

impl Drop for NotificationGuard {
    #[inline]
    fn drop(&mut self) {
        self.0.inspect(|&was_suppressed| IS_SUPPRESSED.set(was_suppressed));
    }
}

/// Returns a function that passes notifications on to `callback`. Each distinct callback needs a
/// function of its own, since `user_data` stays the application's; the fifth is returned unchanged.
///
/// # Safety
/// `callback` is a context's `pfn_notify`, and is not NULL.
pub unsafe fn wrap_callback(callback: RawArgument) -> RawArgument {
    unsafe extern "C-unwind" fn notify<const INDEX: usize>(
        text: *const c_char,
        info: *const c_void,
        size: usize,
        user_data: usize,
    ) {
        if !IS_SUPPRESSED.get() {
            // SAFETY: this function is used only after its element is set to such a callback.
            unsafe {
                transmute::<usize, Notify>(CALLBACKS[INDEX].load(Acquire))(
                    text, info, size, user_data,
                )
            };
        }
    }
    const WRAPPERS: [Notify; MAX_CALLBACK_COUNT] =
        [notify::<0>, notify::<1>, notify::<2>, notify::<3>];
    let claim_element = |element: &AtomicUsize| {
        let result = element.compare_exchange(0, callback as usize, AcqRel, Acquire);
        result.is_ok() || result == Err(callback as usize)
    };
    CALLBACKS
        .iter()
        .position(claim_element)
        .map_or(callback, |index| WRAPPERS[index] as usize as RawArgument)
}

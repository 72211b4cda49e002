//! A per-thread value that remains usable in exit handlers and thread destructors.
//!
//! Rust destroys its thread-locals before those run. These values use one pthread key instead,
//! which is destroyed last, is set again if a later destructor uses it, and is ignored by `exit`.

use std::any::Any;
use std::cell::{RefCell, UnsafeCell};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::{ForkSafeMutex, catch_panic};

/// A thread's boxed values, by the index of their `ThreadLocal`. Slot 0 stays empty.
type Slots = Vec<Option<NonNull<dyn Any>>>;

pub struct ThreadLocal<T> {
    /// Zero until the first use.
    index: AtomicUsize,
    value: PhantomData<fn() -> T>,
}

/// `access` must not use a `ThreadLocal`.
#[inline]
fn with_slots<R>(access: impl FnOnce(&mut Slots) -> R) -> R {
    thread_local!(static SLOTS: ManuallyDrop<UnsafeCell<Slots>> =
        const { ManuallyDrop::new(UnsafeCell::new(Vec::new())) });
    // SAFETY: no caller re-enters, so this is the only reference.
    SLOTS.with(|slots| access(unsafe { &mut *slots.get() }))
}

impl<T: Default> ThreadLocal<T> {
    #[allow(clippy::new_without_default, reason = "only ever a static")]
    pub const fn new() -> Self {
        ThreadLocal { index: AtomicUsize::new(0), value: PhantomData }
    }

    /// Runs `work` on this thread's value. Returns `None` if that is already borrowed.
    #[inline(always)]
    pub fn with<R>(&'static self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        Self::borrow_value(self.find_value().unwrap_or_else(|| self.create_value()), work)
    }

    /// As [`Self::with`], but returns `None` instead of creating the value.
    #[inline(always)]
    pub fn with_existing<R>(&'static self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        Self::borrow_value(self.find_value()?, work)
    }

    #[inline]
    fn find_value(&'static self) -> Option<NonNull<dyn Any>> {
        with_slots(|slots| *slots.get(self.index.load(Relaxed))?)
    }

    #[inline(always)]
    fn borrow_value<R>(value: NonNull<dyn Any>, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        // SAFETY: `create_value` stored a box of this type, which lives until the thread ends.
        let value = unsafe { value.cast::<RefCell<T>>().as_ref() };
        Some(work(&mut *value.try_borrow_mut().ok()?))
    }

    #[cold]
    fn create_value(&'static self) -> NonNull<dyn Any> {
        let value = NonNull::from(Box::leak(Box::<RefCell<T>>::default()) as &mut dyn Any);
        store_value(&self.index, value);
        value
    }
}

fn store_value(index: &AtomicUsize, value: NonNull<dyn Any>) {
    static REGISTRY: ForkSafeMutex<(usize, Option<libc::pthread_key_t>)> =
        ForkSafeMutex::new((0, None));
    let (last_index, key) = &mut *REGISTRY.lock();
    if index.load(Relaxed) == 0 {
        *last_index += 1;
        index.store(*last_index, Relaxed);
    }
    with_slots(|slots| {
        slots.resize(*last_index + 1, None);
        slots[index.load(Relaxed)] = Some(value);
    });
    let mut new_key = 0;
    // SAFETY: the library is never unloaded, so the destructor stays valid. It runs for any value
    // but NULL. If the process has no key left, the values only leak.
    unsafe {
        if key.is_none() && libc::pthread_key_create(&mut new_key, Some(destroy_values)) == 0 {
            *key = Some(new_key);
        }
        key.map(|key| libc::pthread_setspecific(key, std::ptr::dangling()));
    }
}

extern "C" fn destroy_values(_: *mut c_void) {
    catch_panic(|| {
        for index in 0..with_slots(|slots| slots.len()) {
            if let Some(value) = with_slots(|slots| slots[index].take()) {
                // SAFETY: the box that `create_value` leaked, which nothing refers to any more.
                drop(unsafe { Box::from_raw(value.as_ptr()) });
            }
        }
    });
    with_slots(|slots| {
        if slots.iter().all(Option::is_none) {
            *slots = Vec::new();
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_statics_have_separate_values_on_each_thread() {
        static LOCALS: [ThreadLocal<usize>; 100] = [const { ThreadLocal::new() }; 100];
        let check_values = || {
            for (index, local) in LOCALS.iter().enumerate() {
                assert_eq!(local.with(|value| std::mem::replace(value, index + 1)), Some(0));
            }
            for (index, local) in LOCALS.iter().enumerate() {
                assert_eq!(local.with(|value| *value), Some(index + 1));
            }
        };
        check_values();
        std::thread::spawn(check_values).join().unwrap();
    }
}

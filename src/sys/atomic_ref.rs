//! An `Option<&'static T>` that threads can replace without a lock.

use std::marker::PhantomData;
use std::ptr::{from_ref, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

pub struct AtomicRef<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> AtomicRef<T> {
    pub const fn new() -> Self {
        AtomicRef(AtomicPtr::new(null_mut()), PhantomData)
    }

    #[inline]
    pub fn load(&self) -> Option<&'static T> {
        // SAFETY: `store` writes only NULL and static references.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    #[inline]
    pub fn store(&self, value: Option<&'static T>) {
        self.0.store(value.map_or(null_mut(), |it| from_ref(it).cast_mut()), Ordering::Release);
    }
}

impl<T> Default for AtomicRef<T> {
    fn default() -> Self {
        AtomicRef::new()
    }
}

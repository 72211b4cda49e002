//! One function's dispatch state: its interception, its outermost layer, and its dispatch cache.
//! Readers and writers take no lock.
//!
//! The atomic types come from the parent module, so that the model test can substitute its own.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::{Address, AtomicPtr, AtomicUsize};

/// Calls with further dispatch tables, or further values of a slot, are resolved every time.
pub const MAX_ENTRY_COUNT: usize = 4;

// The bits of `FunctionEntry::flags`.
const NOT_INTERCEPTED: usize = 1;
const HAS_LAYER: usize = 2;
const HAS_ENTRY: usize = 4;
/// All other bits are set while the export may use the first entry. They then form a mask that
/// tests the flags and a NULL handle in one branch; a second one would cost a tenth of the call.
const FLAG_BITS: usize = 7;

/// The driver's function for the handles that start with `dispatch_pointer`.
#[derive(Clone, Copy, PartialEq)]
pub struct CacheEntry {
    pub dispatch_pointer: Address,
    /// The dispatch table slot that `target` was resolved from. Valid while such a handle is.
    pub slot: *const Address,
    /// The entry applies only while `slot` holds this value.
    pub slot_value: Address,
    pub target: Address,
}

impl CacheEntry {
    /// # Safety
    /// `handle` is a valid object of an ICD, which keeps its dispatch table alive.
    #[inline(always)]
    unsafe fn applies_to(&self, handle: Address) -> bool {
        // SAFETY: guaranteed by the caller.
        unsafe {
            *(handle as *const Address) == self.dispatch_pointer && *self.slot == self.slot_value
        }
    }
}

#[derive(Default)]
pub struct FunctionEntry {
    flags: AtomicUsize,
    /// Each is written once, with a leaked box.
    entries: [AtomicPtr<CacheEntry>; MAX_ENTRY_COUNT],
    /// The driver's function for all handles, which are then not dereferenced; or 0.
    uniform_target: AtomicUsize,
    interception: AtomicUsize,
    layer: AtomicUsize,
}

impl FunctionEntry {
    /// Returns where the export jumps, or `None` on a cache miss.
    ///
    /// # Safety
    /// `handle` is 0 or valid.
    #[inline(always)]
    pub unsafe fn find_export_target(&self, handle: Address) -> Option<Address> {
        if self.flags.load(Acquire) & handle > FLAG_BITS {
            // SAFETY: the mask is set after the first entry, and the caller guarantees the handle.
            unsafe {
                let entry = &*self.entries[0].load(Acquire);
                if entry.applies_to(handle) {
                    return Some(entry.target);
                }
            }
        }
        std::hint::cold_path();
        let flags = self.flags.load(Acquire);
        if flags == NOT_INTERCEPTED && handle != 0 {
            return load_address(&self.uniform_target);
        }
        std::hint::cold_path();
        if flags & (NOT_INTERCEPTED | HAS_LAYER) == NOT_INTERCEPTED {
            // SAFETY: guaranteed by the caller.
            return unsafe { self.find_driver_target(handle) };
        }
        load_address(if flags & NOT_INTERCEPTED == 0 { &self.interception } else { &self.layer })
    }

    /// Returns the outermost layer's function or the driver's, or `None` on a cache miss.
    ///
    /// # Safety
    /// `handle` is 0 or valid.
    #[inline(always)]
    pub unsafe fn find_next_target(&self, handle: Address) -> Option<Address> {
        match self.flags.load(Acquire) & HAS_LAYER {
            // SAFETY: guaranteed by the caller.
            0 => unsafe { self.find_driver_target(handle) },
            _ => load_address(&self.layer),
        }
    }

    /// Returns the driver's function for `handle`, or `None` on a cache miss.
    ///
    /// # Safety
    /// `handle` is 0 or valid.
    #[inline(always)]
    pub unsafe fn find_driver_target(&self, handle: Address) -> Option<Address> {
        if handle == 0 {
            std::hint::cold_path();
            return None;
        }
        for entry in &self.entries {
            // SAFETY: the pointer is NULL or a leaked box.
            let Some(entry) = (unsafe { entry.load(Acquire).as_ref() }) else {
                std::hint::cold_path();
                break;
            };
            // SAFETY: entries exist only for ICDs, whose handles start with a dispatch pointer.
            if unsafe { entry.applies_to(handle) } {
                return Some(entry.target);
            }
            std::hint::cold_path();
        }
        load_address(&self.uniform_target)
    }

    /// Adds `entry`, unless it is present or the cache is full.
    ///
    /// # Safety
    /// `entry` satisfies the documentation of its fields.
    pub unsafe fn insert(&self, entry: CacheEntry) {
        let new = Box::into_raw(Box::new(entry));
        for stored in &self.entries {
            match stored.compare_exchange(null_mut(), new, AcqRel, Acquire) {
                Ok(_) => return self.update_flags(|flags| flags | HAS_ENTRY),
                // SAFETY: a leaked box.
                Err(existing) if unsafe { *existing } == entry => break,
                Err(_) => {}
            }
        }
        // SAFETY: the box was not published.
        drop(unsafe { Box::from_raw(new) });
    }

    pub fn is_full(&self) -> bool {
        !self.entries[MAX_ENTRY_COUNT - 1].load(Relaxed).is_null()
    }

    /// # Safety
    /// `target` has the function's signature, and stays loaded.
    pub unsafe fn set_uniform_target(&self, target: Address) {
        self.uniform_target.store(target, Release);
    }

    /// # Safety
    /// `target` has the function's signature, and stays loaded.
    pub unsafe fn set_interception(&self, target: Option<Address>) {
        if let Some(target) = target {
            self.interception.store(target, Release);
            self.update_flags(|flags| flags & !NOT_INTERCEPTED);
        } else {
            self.update_flags(|flags| flags | NOT_INTERCEPTED);
        }
    }

    pub fn is_intercepted(&self) -> bool {
        self.flags.load(Relaxed) & NOT_INTERCEPTED == 0
    }

    /// Sends all calls to the layer's `target`, or to the slow path if it is `None`.
    ///
    /// # Safety
    /// `target` has the function's signature, and stays loaded.
    pub unsafe fn set_layer(&self, target: Option<Address>) {
        self.layer.store(target.unwrap_or(0), Release);
        self.update_flags(|flags| flags | HAS_LAYER);
    }

    fn update_flags(&self, edit: fn(usize) -> usize) {
        let mut old = self.flags.load(Relaxed);
        loop {
            let flags = edit(old & FLAG_BITS);
            let mask = if flags == NOT_INTERCEPTED | HAS_ENTRY { !FLAG_BITS } else { 0 };
            match self.flags.compare_exchange(old, flags | mask, Release, Relaxed) {
                Ok(_) => return,
                Err(current) => old = current,
            }
        }
    }
}

#[inline]
fn load_address(address: &AtomicUsize) -> Option<Address> {
    Some(address.load(Acquire)).filter(|&address| address != 0)
}

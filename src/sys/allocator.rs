//! The global allocator: `malloc`, and a static reserve for when that fails, since Rust aborts
//! the process on a failed allocation. The reserve costs only address space until it is used.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

/// The reserve has one region of `REGION_BYTES` for each block size.
const BLOCK_SIZES: [usize; 7] = [128, 512, 2 << 10, 8 << 10, 32 << 10, 128 << 10, 512 << 10];
const REGION_BYTES: usize = 512 << 10;
const RESERVE_BYTES: usize = BLOCK_SIZES.len() * REGION_BYTES;
/// Blocks up to this size accumulate with the objects. Half a region of them ends the observation.
const MAX_OBJECT_BYTES: usize = 2 << 10;
const UNIT_BYTES: usize = BLOCK_SIZES[0];

#[repr(C, align(128))]
struct Allocator {
    reserve: UnsafeCell<[u8; RESERVE_BYTES]>,
    /// Whether the block that starts at each multiple of `UNIT_BYTES` is allocated.
    is_allocated: [AtomicBool; RESERVE_BYTES / UNIT_BYTES],
}

// SAFETY: `is_allocated` gives each block of `reserve` one owner.
unsafe impl Sync for Allocator {}

#[global_allocator]
static ALLOCATOR: Allocator = Allocator {
    reserve: UnsafeCell::new([0; _]),
    is_allocated: [const { AtomicBool::new(false) }; _],
};

impl Allocator {
    #[cold]
    fn allocate_from_reserve(&self, layout: Layout) -> *mut u8 {
        let regions = BLOCK_SIZES.into_iter().zip((0..).step_by(REGION_BYTES));
        regions
            .filter(|&(size, _)| layout.size() <= size && layout.align() <= UNIT_BYTES)
            .flat_map(|(size, start)| (start..start + REGION_BYTES).step_by(size))
            .find(|offset| !self.is_allocated[offset / UNIT_BYTES].swap(true, Acquire))
            .inspect(|&offset| {
                super::memory_limit::record_failed_allocation(
                    layout.size() <= MAX_OBJECT_BYTES && offset % REGION_BYTES >= REGION_BYTES / 2,
                );
            })
            .map_or_default(|offset| self.reserve.get().cast::<u8>().wrapping_add(offset))
    }

    /// Returns the flag of `block` if it is in the reserve.
    fn find_flag(&self, block: *mut u8) -> Option<&AtomicBool> {
        self.is_allocated.get(block.addr().wrapping_sub(self.reserve.get().addr()) / UNIT_BYTES)
    }
}

// SAFETY: each block comes from `System` or from the reserve, and returns to the same.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller guarantees a non-zero size.
        let block = unsafe { System.alloc(layout) };
        if block.is_null() { self.allocate_from_reserve(layout) } else { block }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.find_flag(block) {
            Some(is_allocated) => is_allocated.store(false, Release),
            // SAFETY: `System` allocated `block`.
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller guarantees `block` and `new_size`. A failed `realloc` keeps `block`.
        unsafe {
            if self.find_flag(block).is_none()
                && let resized = System.realloc(block, layout, new_size)
                && !resized.is_null()
            {
                return resized;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

//! Tests whether an address can be read, without a signal handler.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::errno;

/// No architecture protects memory in smaller units.
pub const MIN_PAGE_SIZE: usize = 4096;
/// A lower address is a number that was passed as a pointer by mistake (`vm.mmap_min_addr`).
pub const MIN_MAPPED_ADDRESS: u64 = 64 << 10;
/// With no stack limit, the main thread's reported range reaches down to the heap.
const MAX_STACK_BYTES: usize = 64 << 20;

/// The part of this thread's stack that is in use, and therefore mapped. Empty while the thread
/// runs on another stack, such as a fiber's or a signal handler's.
#[inline]
pub fn get_live_stack_range() -> Range<usize> {
    let (bounds, current) = (get_stack_bounds(), get_stack_pointer());
    if bounds.contains(&current) { current..bounds.end } else { 0..0 }
}

/// Returns the whole of this thread's stack, or an empty range if that is unknown.
#[inline]
pub(super) fn get_stack_bounds() -> Range<usize> {
    thread_local!(static BOUNDS: Cell<(usize, usize)> = const { Cell::new((0, 0)) });
    let (mut bottom, mut top) = BOUNDS.get();
    if top == 0 {
        (bottom, top) = query_stack_bounds().unwrap_or((1, 1));
        BOUNDS.set((bottom, top));
    }
    bottom..top
}

/// Returns an address in the innermost frame.
#[inline]
pub(super) fn get_stack_pointer() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

#[cold]
fn query_stack_bounds() -> Option<(usize, usize)> {
    let (mut attributes, mut bottom, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read only after `pthread_getattr_np` has initialized them.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut bottom, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    let top = bottom.addr() + size;
    (size > 0).then(|| (top - size.min(MAX_STACK_BYTES), top))
}

/// Returns true if the `length` bytes at `address` are in this thread's live stack range.
#[inline]
pub fn is_on_stack(address: usize, length: usize) -> bool {
    let stack = get_live_stack_range();
    stack.contains(&address) && length <= stack.end - address
}

/// Returns true if the `length` bytes at `address` are readable now. Outside this thread's stack,
/// that takes one system call per page.
#[inline]
pub fn is_readable(address: usize, length: usize) -> bool {
    is_on_stack(address, length) || probe_pages(address, length)
}

fn probe_pages(address: usize, length: usize) -> bool {
    let Some(end) = address.checked_add(length) else { return false };
    let later_pages = (address - address % MIN_PAGE_SIZE..end).step_by(MIN_PAGE_SIZE).skip(1);
    length == 0 || [address & !3].into_iter().chain(later_pages).all(probe_page)
}

/// Requeuing no waiters has no effect, but the kernel reads the futex first. Unlike
/// `process_vm_readv`, `futex` passes every seccomp filter and emulator.
fn probe_page(address: usize) -> bool {
    let operation = libc::FUTEX_CMP_REQUEUE | libc::FUTEX_PRIVATE_FLAG;
    let saved_errno = errno::get();
    // SAFETY: the kernel checks `address`, and writes nothing.
    let result =
        unsafe { libc::syscall(libc::SYS_futex, address, operation, 0, 0usize, address, 0) };
    let error = errno::get_cell().replace(saved_errno);
    result >= 0 || error == libc::EAGAIN
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_where_readable_memory_ends() {
        let mut map = memmap2::MmapMut::map_anon(128 << 10).unwrap();
        map.fill(1);
        let (start, half) = (map.as_ptr().addr(), map.len() / 2);
        // SAFETY: the second half of a mapping that nothing else uses.
        assert_eq!(unsafe { libc::mprotect((start + half) as _, half, libc::PROT_NONE) }, 0);
        assert!(is_readable(start + 1, half - 1));
        assert!(!is_readable(start + 1, half));
        assert!(!is_readable(start + half, 1));
        assert!(!is_readable(1000, 8) && !is_readable(usize::MAX - 3, 8));
    }

    #[test]
    fn tells_the_stack_from_the_heap() {
        let (local, boxed) = (std::hint::black_box([0u8; 8]), Box::new(0u64));
        #[inline(never)]
        fn check(address: usize, length: usize) -> bool {
            is_on_stack(address, length)
        }
        assert!(check(local.as_ptr().addr(), 8));
        assert!(!check(local.as_ptr().addr(), 1 << 30));
        assert!(!check((&raw const *boxed).addr(), 8));
    }
}

//! Runs work on a separate stack when the application's may be too small for it.

use std::cell::Cell;
use std::ffi::c_void;

use memmap2::{MmapMut, MmapOptions};

use super::{ForkSafeMutex, memory};

/// The free stack space that our deepest work needs.
const MIN_FREE_BYTES: usize = if cfg!(debug_assertions) { 128 << 10 } else { 32 << 10 };
/// The stack that replaces a nearly full one, and the stack that replaces one of unknown size,
/// such as a fiber's. The driver may run on it, so it must be no smaller.
const STACK_BYTES: [usize; 2] = [1 << 20, 8 << 20];
/// A multiple of every architecture's page size.
const GUARD_BYTES: usize = 64 << 10;

thread_local! {
    /// The stack pointers at which `MIN_FREE_BYTES` are known to be free.
    static SAFE_RANGE: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

static UNUSED_STACKS: ForkSafeMutex<Vec<MmapMut>> = ForkSafeMutex::new(Vec::new());

/// Runs `work` with `MIN_FREE_BYTES` of stack. It stays on the current stack if no other can be
/// mapped, and on architectures other than x86-64 and Arm.
#[inline]
pub fn with_free_stack<R>(work: impl FnOnce() -> R) -> R {
    let (lowest, top) = SAFE_RANGE.get();
    if (lowest..top).contains(&memory::get_stack_pointer()) {
        return work();
    }
    let (mut work, mut result) = (Some(work), None);
    select_stack_and_run(&mut || result = work.take().map(|work| work()));
    result.expect("`work` has run")
}

#[cold]
fn select_stack_and_run(mut work: &mut dyn FnMut()) {
    /// Makes a stack available for reuse, also during unwinding.
    struct StackGuard(Option<MmapMut>);
    impl Drop for StackGuard {
        fn drop(&mut self) {
            SAFE_RANGE.set((0, 0));
            UNUSED_STACKS.lock().extend(self.0.take());
        }
    }
    unsafe extern "C-unwind" fn run(work: *mut c_void) {
        // SAFETY: `work` is the address of the reference below.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() }
    }
    let (bounds, current) = (memory::get_stack_bounds(), memory::get_stack_pointer());
    SAFE_RANGE.set((bounds.start + MIN_FREE_BYTES, bounds.end));
    let can_switch =
        cfg!(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "arm"));
    if !can_switch || (bounds.start + MIN_FREE_BYTES..bounds.end).contains(&current) {
        return work();
    }
    let size = STACK_BYTES[usize::from(!bounds.contains(&current))];
    let Some(mut stack) = take_stack(size) else { return work() };
    let range = stack.as_mut_ptr_range();
    let _stack_guard = StackGuard(Some(stack));
    SAFE_RANGE.set((range.start.addr() + GUARD_BYTES + MIN_FREE_BYTES, range.end.addr()));
    // SAFETY: nothing else uses the stack, whose end is page-aligned.
    unsafe { call_on_stack((&raw mut work).cast(), run, range.end) }
}

fn take_stack(size: usize) -> Option<MmapMut> {
    let unused = UNUSED_STACKS.lock().extract_if(.., |stack| stack.len() == size).next();
    unused.or_else(|| {
        let mut stack = MmapOptions::new().len(size).stack().map_anon().ok()?;
        // SAFETY: the guard pages are part of the new mapping, and are never accessed.
        unsafe { libc::mprotect(stack.as_mut_ptr().cast(), GUARD_BYTES, libc::PROT_NONE) };
        Some(stack)
    })
}

type Callback = unsafe extern "C-unwind" fn(*mut c_void);

/// Calls `callback(state)` with the stack pointer at `top`. Unwinding continues in the caller.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[unsafe(naked)]
unsafe extern "C-unwind" fn call_on_stack(state: *mut c_void, callback: Callback, top: *mut u8) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        #[cfg(target_arch = "x86_64")]
        "push rbp; mov rbp, rsp; .cfi_def_cfa rbp, 16; .cfi_offset rbp, -16
        mov rsp, rdx; call rsi
        leave; .cfi_def_cfa rsp, 8; .cfi_restore rbp",
        #[cfg(target_arch = "aarch64")]
        "stp x29, x30, [sp, #-16]!; mov x29, sp
        .cfi_def_cfa x29, 16; .cfi_offset x29, -16; .cfi_offset x30, -8
        mov sp, x2; blr x1
        mov sp, x29; ldp x29, x30, [sp], #16
        .cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

/// 32-bit Arm has unwind tables of its own format.
#[cfg(target_arch = "arm")]
#[unsafe(naked)]
unsafe extern "C-unwind" fn call_on_stack(state: *mut c_void, callback: Callback, top: *mut u8) {
    std::arch::naked_asm!(
        ".fnstart
        push {{r4, lr}}; .save {{r4, lr}}
        mov r4, sp; .movsp r4
        mov sp, r2; blx r1
        mov sp, r4; pop {{r4, pc}}
        .fnend"
    )
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "arm")))]
unsafe fn call_on_stack(_: *mut c_void, _: Callback, _: *mut u8) {
    unreachable!("this architecture cannot switch stacks")
}

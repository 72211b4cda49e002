//! Hides our memory accesses from ThreadSanitizer, which intercepts our `memcpy` and `malloc` but
//! cannot see our locks. Annotating the locks instead would hide the application's own races.

use std::cell::Cell;
use std::ffi::{c_char, c_int};

// Stable Rust has no weak references.
std::arch::global_asm!(
    ".weak AnnotateIgnoreReadsBegin, AnnotateIgnoreReadsEnd
    .pushsection .data.rel.ro.clshim_annotations, \"aw\"; .balign 8
    .globl clshim_annotations; .hidden clshim_annotations
    clshim_annotations: .dc.a AnnotateIgnoreReadsEnd, AnnotateIgnoreReadsBegin
    .popsection"
);

unsafe extern "C" {
    /// Both are `None` without ThreadSanitizer. Despite their names, they cover writes too.
    #[link_name = "clshim_annotations"]
    safe static ANNOTATIONS: [Option<extern "C" fn(*const c_char, c_int)>; 2];
}

/// Sets whether this thread's accesses are ignored, and restores the previous state when dropped.
pub struct IgnoreGuard(Option<bool>);

impl IgnoreGuard {
    #[inline]
    pub fn new(is_ignored: bool) -> Self {
        IgnoreGuard(ANNOTATIONS[0].map(|_| swap_state(is_ignored)))
    }
}

impl Drop for IgnoreGuard {
    #[inline]
    fn drop(&mut self) {
        self.0.map(swap_state);
    }
}

#[cold]
fn swap_state(is_ignored: bool) -> bool {
    thread_local!(static IS_IGNORED: Cell<bool> = const { Cell::new(false) });
    let was_ignored = IS_IGNORED.replace(is_ignored);
    if was_ignored != is_ignored
        && let Some(annotate) = ANNOTATIONS[usize::from(is_ignored)]
    {
        annotate(c"clshim".as_ptr(), 0);
    }
    was_ignored
}

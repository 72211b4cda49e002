//! The function table, which tells each export where to jump.

mod function_entry;

use std::sync::atomic::{AtomicPtr, AtomicUsize};

pub(super) use function_entry::CacheEntry;
use function_entry::FunctionEntry;

use crate::api::{Address, Function, FunctionPointer, Owner, RawArgument};

// SAFETY: the fields are atomic integers and pointers, whose default is zero.
static TABLE: [FunctionEntry; Function::COUNT] = unsafe { std::mem::zeroed() };

#[inline]
pub(super) fn get_entry(function: Function) -> &'static FunctionEntry {
    &TABLE[function as usize]
}

/// Where an export jumps.
pub enum Route {
    /// To the outermost layer or the driver, through the dispatch cache.
    Driver,
    /// To its generated entry, as it does until the first [`set_route`].
    Entry,
    Hook(FunctionPointer),
}

/// Takes no lock: the caller orders concurrent changes for one function.
pub fn set_route(function: Function, route: Route) {
    let target = match route {
        Route::Driver => None,
        Route::Entry => Some(0),
        Route::Hook(hook) => Some(hook.address()).filter(|_| hook.function() == function),
    };
    // SAFETY: `target` is 0, or a pointer to this function.
    unsafe { get_entry(function).set_interception(target) };
}

/// Returns where the export of `function` jumps, or `None` for its generated entry.
///
/// # Safety
/// `arguments` are valid arguments for `function`.
#[inline(always)]
pub unsafe fn find_export_target(function: Function, arguments: &[RawArgument]) -> Option<Address> {
    // SAFETY: guaranteed by the caller.
    unsafe { get_entry(function).find_export_target(get_dispatch_handle(function, arguments) as _) }
}

/// Returns the function of the outermost layer or of the driver, or `None` on a cache miss.
///
/// # Safety
/// `arguments` are valid arguments for `function`.
#[inline(always)]
pub unsafe fn find_cached_target(function: Function, arguments: &[RawArgument]) -> Option<Address> {
    // SAFETY: guaranteed by the caller.
    unsafe { get_entry(function).find_next_target(get_dispatch_handle(function, arguments) as _) }
}

/// Returns the handle that selects the driver; 0 if it is NULL or `function` has none.
///
/// # Safety
/// `arguments` are valid arguments for `function`.
#[inline(always)]
pub(super) unsafe fn get_dispatch_handle(
    function: Function,
    arguments: &[RawArgument],
) -> RawArgument {
    match function.signature().owner {
        Owner::Handle { index, .. } => arguments[index as usize],
        Owner::FirstOf { list, count, .. } => {
            match (arguments[list as usize], arguments[count as usize]) {
                (0, _) | (_, 0) => 0,
                // SAFETY: the list has an element.
                (list, _) => unsafe { (list as *const usize).read() as RawArgument },
            }
        }
        Owner::Loader => 0,
    }
}

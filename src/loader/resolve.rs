//! The slow path: finds the driver of a call that missed the dispatch cache, and rejects a call
//! that would crash there.

use std::cell::Cell;

use cl_sys::{CL_INVALID_OPERATION, CL_INVALID_VALUE, CL_PLATFORM_NOT_FOUND_KHR};

use super::owners::{self, HandleOwner};
use super::table::get_dispatch_handle;
use super::{get_platforms, layers, platform_functions, startup_calls};
use crate::api::{Function, ObjectType, Owner, RawArgument, Status};
use crate::discovery::Platform;

/// Calls with one handle that nest this deep are a loop between the driver and clshim.
const MAX_RECURSION_DEPTH: u32 = 64;

thread_local! {
    /// The innermost call in a driver: its handle, its recursion depth and its frame's address.
    static CURRENT_CALL: Cell<(RawArgument, u32, usize)> = const { Cell::new((0, 0, 0)) };
    /// How many calls on this thread have reached `MAX_RECURSION_DEPTH`.
    static LOOP_COUNT: Cell<u32> = const { Cell::new(0) };
}

/// Calls `function` in its driver, or fails the call with the status that a loader returns.
///
/// # Safety
/// `arguments` are the arguments of a call of `function`, whose handle is NULL or valid.
pub unsafe fn resolve_and_call(function: Function, arguments: &[RawArgument]) -> RawArgument {
    // SAFETY: guaranteed by the caller.
    unsafe {
        if get_platforms().is_empty()
            && let Some(result) = startup_calls::call(function, arguments)
        {
            return result;
        }
        let result = match function.signature().owner {
            Owner::Loader => platform_functions::call(function, arguments),
            _ if let Err(status) = require_driver() => Err(status),
            Owner::FirstOf { list, count, .. }
                if arguments[list as usize] == 0 || arguments[count as usize] == 0 =>
            {
                Err(CL_INVALID_VALUE)
            }
            Owner::Handle { object_type, .. } | Owner::FirstOf { object_type, .. } => {
                match get_dispatch_handle(function, arguments) {
                    0 if object_type == ObjectType::Platform => {
                        platform_functions::find_platform(0)
                            .and_then(|platform| call_platform(function, platform, arguments))
                    }
                    0 => Err(object_type.get_invalid_status()),
                    handle => call_owner(function, object_type, handle, arguments),
                }
            }
        };
        result.unwrap_or_else(|status| function.fail_with_status(arguments, status))
    }
}

/// Fails if neither a driver nor a layer can have created a handle.
pub fn require_driver() -> Result<(), Status> {
    let has_driver = !get_platforms().is_empty() || layers::are_loaded();
    if has_driver { Ok(()) } else { Err(CL_PLATFORM_NOT_FOUND_KHR) }
}

/// Calls `function` with `platform` as its first argument.
///
/// # Safety
/// The other `arguments` are valid arguments for `function`.
pub unsafe fn call_platform(
    function: Function,
    platform: &Platform,
    arguments: &[RawArgument],
) -> Result<RawArgument, Status> {
    let mut copy = [platform.id(); 16];
    copy[1..arguments.len()].copy_from_slice(&arguments[1..]);
    // SAFETY: guaranteed by the caller.
    unsafe { call_owner(function, ObjectType::Platform, platform.id(), &copy[..arguments.len()]) }
}

/// Calls `function` in the driver that owns `handle`, and fills the dispatch cache.
///
/// # Safety
/// `arguments` are valid arguments for `function`, and `handle` is a valid object of `object_type`.
#[cold]
pub unsafe fn call_owner(
    function: Function,
    object_type: ObjectType,
    handle: RawArgument,
    arguments: &[RawArgument],
) -> Result<RawArgument, Status> {
    // SAFETY: guaranteed by the caller.
    let owner = unsafe { HandleOwner::find(function, object_type, handle) }?;
    // The call may free the handle and its table, or change the slot.
    let cache_update = owner.prepare_cache_update(function);
    let target = owner.find_target(function).ok_or(CL_INVALID_OPERATION)?;
    let (outer_call, loop_count) = (CURRENT_CALL.get(), LOOP_COUNT.get());
    // An exception leaves `CURRENT_CALL` set, but a later call's frame is not below that call's.
    let frame_address = (&raw const owner).addr();
    let depth =
        if outer_call.0 == handle && frame_address < outer_call.2 { outer_call.1 + 1 } else { 0 };
    if depth >= MAX_RECURSION_DEPTH {
        LOOP_COUNT.set(loop_count.wrapping_add(1));
        return Err(CL_INVALID_OPERATION);
    }
    CURRENT_CALL.set((handle, depth, frame_address));
    // SAFETY: the driver's own function, and the caller's arguments.
    let result = unsafe { function.invoke(target, arguments) };
    CURRENT_CALL.set(outer_call);
    if let Some(platform) = owner.platform.filter(|_| owners::must_track(function)) {
        // SAFETY: the call has returned, so its outputs are written.
        unsafe { owners::track_created_object(function, arguments, result, platform) };
    } else if let Some(cache_update) = cache_update.filter(|_| LOOP_COUNT.get() == loop_count) {
        // Cached calls skip the recursion check, so a call that reached the limit is not cached.
        cache_update(target);
    }
    Ok(result)
}

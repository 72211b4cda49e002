//! The fast path. A call that creates and releases nothing goes straight to the driver, and updates
//! the tracker. It enters its chain only if it may need a warning, or fails.
//!
//! `F` is the function's index, so that each test of its signature is resolved at compile time.

pub mod counted;
pub mod recorded;

use std::slice;

use crate::api::{
    Effect, Function, Length, ObjectType, ParameterKind, RawArgument, Returns, Scalar, Status,
    ValueType, parameter, read_sizes,
};
use crate::call::read_handle_list;
use crate::interceptors::explain::fork;
use crate::loader::table::find_cached_target;
use crate::sys::errno;
use crate::sys::memory::MIN_MAPPED_ADDRESS;
use crate::tracker::{self, ArgumentSlot, Entry, launches};

/// What the tracker knows of a call's arguments.
#[derive(Clone, Copy)]
pub struct Objects {
    pub queue: Option<&'static Entry>,
    pub kernel: Option<&'static Entry>,
    pub slot: Option<&'static ArgumentSlot>,
}

/// Returns the driver's status and the result of `begin`, which runs just before the driver. Returns
/// `None` if the call must enter its chain first, as it must if `begin` returns `None`.
///
/// # Safety
/// `arguments` are valid arguments for the function.
#[inline(always)]
pub unsafe fn try_forward<const F: usize, const N: usize, T>(
    arguments: &[RawArgument; N],
    begin: impl FnOnce(Objects) -> Option<T>,
) -> Option<(Status, T)> {
    let function = Function::ALL[F];
    if function.signature().event.is_some_and(|index| arguments[usize::from(index)] != 0)
        || const { fork::needs_driver_threads(Function::ALL[F]) } && !fork::is_driver_process()
    {
        return None;
    }
    let entries = find_unreleased_entries::<F, N>(arguments)?;
    let kernel = parameter::kernel(function).and_then(|index| entries[index]);
    let is_launch = function.signature().effect == Effect::Launches;
    if is_launch && kernel.is_some_and(Entry::has_released_argument) {
        return None;
    }
    let slot = match function.signature().effect {
        Effect::SetsArgument => Some(
            kernel
                .filter(|it| !it.has_flag(tracker::Flag::KeepsArguments))?
                .arguments
                .get(arguments[1])?,
        ),
        _ => None,
    };
    let queue = parameter::command_queue(function).and_then(|index| entries[index]);
    // SAFETY: guaranteed by the caller.
    let target = unsafe { find_cached_target(function, arguments) }?;
    let state = begin(Objects { queue, kernel, slot })?;
    // SAFETY: guaranteed by the caller, and `target` has the function's signature.
    let status = Status::from_raw(unsafe { function.invoke_inline(target, arguments) });
    if status != 0 {
        return Some((status, state));
    }
    let is_blocking =
        function.signature().blocking.is_some_and(|it| arguments[usize::from(it)] != 0);
    match (function, arguments.as_slice(), slot, queue, kernel) {
        (_, &[_, _, size, value], Some(slot), ..) => {
            let is_handle = size == size_of::<usize>() as u64 && value >= MIN_MAPPED_ADDRESS;
            slot.set_bytes(match is_handle {
                // SAFETY: the driver has read `arg_size` bytes of `arg_value`.
                true => unsafe { slice::from_raw_parts(value as _, size_of::<usize>()) },
                false => &[],
            });
        }
        (_, &[_, _, address], Some(slot), ..) => record_pointer(slot, address),
        (Function::clWaitForEvents, &[count, list], ..) if count != 0 => {
            // SAFETY: `is_list_valid` has found the list readable.
            let list =
                unsafe { slice::from_raw_parts(list as _, count as usize * size_of::<usize>()) };
            read_sizes(list)
                .filter_map(|event| tracker::find(ObjectType::Event, event))
                .for_each(launches::record_event_wait);
        }
        (.., Some(queue), Some(kernel)) if is_launch => launches::record_launch(queue, kernel),
        (.., Some(queue), _) if is_blocking || function == Function::clFinish => {
            launches::record_wait(queue)
        }
        _ => {}
    }
    Some((status, state))
}

/// The lookup of an interior pointer takes a mutex, whose system call may change `errno`.
#[inline(never)]
fn record_pointer(slot: &ArgumentSlot, address: RawArgument) {
    let saved_errno = errno::get();
    slot.set_pointer(address);
    errno::get_cell().set(saved_errno);
}

/// Returns true if a success of `function` without an event changes at most a kernel's argument or
/// a queue's launch history. Extension functions other than USM's argument are left out, to keep the
/// library small.
pub const fn has_fast_path(function: Function) -> bool {
    let signature = function.signature();
    let has_only_event = signature.outputs.count_ones() == signature.event.is_some() as u32;
    let is_stateless = matches!(signature.effect, Effect::None | Effect::Launches | Effect::Waits);
    matches!(signature.effect, Effect::SetsArgument) && signature.slot.is_some()
        || matches!(function, Function::clSetKernelArgMemPointerINTEL)
        || matches!(signature.returns, Returns::Status)
            && signature.slot.is_some()
            && has_only_event
            && is_stateless
            && !function.is_build()
            && !matches!(function, Function::clSetEventCallback)
}

#[derive(Clone, Copy)]
enum HandleParameter {
    None,
    Value(ObjectType),
    /// With the index of its length.
    List(ObjectType, u8),
}

const fn classify_parameter(function: Function, index: usize) -> HandleParameter {
    let params = function.signature().params;
    if index >= params.len() {
        return HandleParameter::None;
    }
    match (params[index].element.value_type, params[index].kind) {
        (ValueType::Handle(object_type), ParameterKind::Value) => {
            HandleParameter::Value(object_type)
        }
        (ValueType::Handle(object_type), ParameterKind::In(Length::Given(count))) => {
            HandleParameter::List(object_type, count)
        }
        _ => HandleParameter::None,
    }
}

/// Returns the entry of each argument that is a known handle, or `None` if any handle, also in a
/// list, has a tombstone.
#[inline(always)]
fn find_unreleased_entries<const F: usize, const N: usize>(
    arguments: &[RawArgument; N],
) -> Option<[Option<&'static Entry>; N]> {
    let mut entries = [None; N];
    // A loop's index could not be used in a constant.
    macro_rules! check_parameters {
        ($($index:literal)*) => {$(
            match const { classify_parameter(Function::ALL[F], $index) } {
                HandleParameter::Value(object_type) => {
                    let entry = tracker::find(object_type, *arguments.get($index)?);
                    if entry.is_some_and(|entry| !entry.is_alive()) {
                        return None;
                    }
                    *entries.get_mut($index)? = entry;
                }
                HandleParameter::List(object_type, count) => {
                    let (list, count) = (*arguments.get($index)?, arguments[usize::from(count)]);
                    if count != 0 && !is_list_valid(object_type, list, count) {
                        return None;
                    }
                }
                HandleParameter::None => {}
            }
        )*};
    }
    const { assert!(Function::MAX_PARAMETER_COUNT <= 16) };
    check_parameters!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    Some(entries)
}

/// Returns true if `list` is readable, and no handle in it has a tombstone.
#[inline(never)]
fn is_list_valid(object_type: ObjectType, list: RawArgument, count: RawArgument) -> bool {
    read_handle_list(list, count).is_some_and(|list| {
        read_sizes(list).map_while(|handle| tracker::find(object_type, handle)).all(Entry::is_alive)
    })
}

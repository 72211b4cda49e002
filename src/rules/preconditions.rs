//! The rules that the `api` check applies before the driver sees a call. Each is one that proves a
//! call invalid on every driver. The check applies the others if the driver rejects the call.

use super::arguments::describe_parameter;
use super::failure::Failure;
use super::released::{create_violation, find_released_handle};
use super::{Diagnosis, Rule, Violation, diagnose_failure, handles, launches, memory, transfers};
use crate::api::constants::*;
use crate::api::{Effect, Function, ObjectType, Status, read_integer};
use crate::call::{Call, Handle, ObjectIdentity};
use crate::tracker::{self, Declaration, Flag};

/// A class of mistake, and the instance of it.
pub type ClassifiedViolation = (&'static str, Violation);

/// What the caller knows, so that most calls skip the rules that query the driver.
#[derive(Clone, Copy)]
pub struct RuleScope {
    pub has_several_contexts: bool,
    /// The size of a launch's `__local` arguments, unless that has been verified for its queue.
    pub local_argument_bytes: Option<u64>,
}

/// Returns true if a rule can apply to the call.
type Filter = fn(&Call, RuleScope) -> bool;

const LIST_RULES: &[(Filter, &str, Status, Rule)] = &[
    (
        |call, _| call.signature.event.is_some(),
        "invalid-list",
        CL_INVALID_EVENT_WAIT_LIST,
        handles::diagnose_list_length,
    ),
    (
        |call, _| call.event_list().is_some(),
        "invalid-list",
        CL_INVALID_VALUE,
        handles::diagnose_list_length,
    ),
];

/// These query the objects, and so follow the rules for handles.
const OBJECT_RULES: &[(Filter, &str, Status, Rule)] = &[
    (
        |_, scope| scope.has_several_contexts,
        "foreign-handle",
        CL_INVALID_CONTEXT,
        handles::diagnose_mixed_contexts,
    ),
    (
        |_, scope| scope.has_several_contexts,
        "foreign-handle",
        CL_INVALID_MEM_OBJECT,
        diagnose_foreign_value,
    ),
    (is_buffer_transfer, "invalid-call", CL_INVALID_VALUE, transfers::diagnose_bounds),
    (is_buffer_transfer, "invalid-call", CL_MEM_COPY_OVERLAP, transfers::diagnose_overlap),
    (is_buffer_transfer, "invalid-call", CL_INVALID_OPERATION, transfers::diagnose_host_access),
    (|call, _| call.host_ptr().is_some(), "invalid-call", CL_INVALID_VALUE, memory::diagnose_flags),
];

/// Returns the first violation of the specification by `call`, which has not been forwarded.
pub fn find_violation(call: &Call, scope: RuleScope) -> Option<ClassifiedViolation> {
    let apply = |&(is_relevant, kind, status, rule): &(Filter, &'static str, Status, Rule)| {
        let cause = is_relevant(call, scope).then(|| rule(&Failure { call, status }))??;
        Some((kind, Violation::new(status, cause)))
    };
    let find_released = || find_released_handle(call).or_else(|| find_extra_release(call));
    let find_unknown = || find_unknown_handle(call).or_else(|| find_unknown_value(call));
    LIST_RULES
        .iter()
        .find_map(apply)
        .or_else(|| Some(("released-handle", find_released()?)))
        .or_else(|| Some(("invalid-handle", find_unknown()?)))
        .or_else(|| Some(("invalid-call", find_interior_free(call)?)))
        .or_else(|| OBJECT_RULES.iter().find_map(apply))
        .or_else(|| {
            let failure = Failure { call, status: CL_OUT_OF_RESOURCES };
            let cause =
                launches::describe_local_memory_excess(&failure, scope.local_argument_bytes?)?;
            Some(("local-memory", Violation::new(failure.status, cause)))
        })
}

/// Images are left to the driver: the bounds rule takes a mipmap level for a coordinate.
fn is_buffer_transfer(call: &Call, _: RuleScope) -> bool {
    call.signature.event.is_some()
        && call.buffer().or(call.src_buffer()).is_some()
        && call.dst_image().is_none()
}

/// Returns the mistake for which the driver has rejected a call. A failure that depends on the
/// machine, or that applications provoke to learn about it, is none.
pub fn find_rejected_mistake(failure: &Failure) -> Option<Violation> {
    const STATUSES: &[Status] = &[
        CL_INVALID_VALUE,
        CL_INVALID_DEVICE,
        CL_INVALID_CONTEXT,
        CL_INVALID_COMMAND_QUEUE,
        CL_INVALID_HOST_PTR,
        CL_INVALID_MEM_OBJECT,
        CL_INVALID_SAMPLER,
        CL_INVALID_PROGRAM,
        CL_INVALID_PROGRAM_EXECUTABLE,
        CL_INVALID_KERNEL,
        CL_INVALID_ARG_INDEX,
        CL_INVALID_ARG_VALUE,
        CL_INVALID_ARG_SIZE,
        CL_INVALID_KERNEL_ARGS,
        CL_INVALID_WORK_DIMENSION,
        CL_INVALID_WORK_GROUP_SIZE,
        CL_INVALID_WORK_ITEM_SIZE,
        CL_INVALID_GLOBAL_OFFSET,
        CL_INVALID_GLOBAL_WORK_SIZE,
        CL_INVALID_EVENT_WAIT_LIST,
        CL_INVALID_EVENT,
        CL_MEM_COPY_OVERLAP,
        CL_MISALIGNED_SUB_BUFFER_OFFSET,
        CL_IMAGE_FORMAT_MISMATCH,
    ];
    let releases_null = failure.signature.effect == Effect::Releases && failure.arguments()[0] == 0;
    let loads_program = failure.binaries().or(failure.il()).is_some();
    // An application may try a small output first.
    let is_query = failure.status == CL_INVALID_VALUE && failure.param_value_size_ret().is_some();
    if (failure.function, failure.status) == (Function::clSetUserEventStatus, CL_INVALID_OPERATION)
    {
        let cause = "the event has a status already. Set it only once.";
        return Some(Violation::new(failure.status, cause.into()));
    }
    if releases_null || loads_program || is_query || !STATUSES.contains(&failure.status) {
        return None;
    }
    let cause = match diagnose_failure(failure) {
        Diagnosis::Cause(cause) => cause,
        // Other functions may reject a value only because the driver lacks a feature.
        Diagnosis::Unknown(text)
            if failure.signature.event.is_some() && failure.signature.slot.is_some() =>
        {
            text
        }
        _ => return None,
    };
    Some(Violation::new(failure.status, cause))
}

fn find_interior_free(call: &Call) -> Option<Violation> {
    (call.signature.effect == Effect::Frees).then_some(())?;
    call.list_freed_addresses().into_iter().find_map(|address| {
        let ObjectIdentity { id, handle } =
            tracker::find_allocation_containing(address)?.identity();
        let offset = Some(address - handle).filter(|&offset| offset > 0)?;
        let cause = format!(
            "the pointer is {offset} bytes into {id}. Free the pointer that was allocated."
        );
        Some(Violation::new(CL_INVALID_VALUE, cause))
    })
}

/// Finds a second free of an allocation, or the release of a reference that another object holds.
fn find_extra_release(call: &Call) -> Option<Violation> {
    if call.signature.effect == Effect::Frees {
        let mut unknown = call
            .list_freed_addresses()
            .into_iter()
            .filter(|&address| tracker::find_allocation_containing(address).is_none());
        let entry = unknown.find_map(|address| {
            tracker::find(ObjectType::Allocation, address).filter(|it| it.is_released())
        })?;
        return Some(create_violation(CL_INVALID_VALUE, "the pointer is", entry.downgrade()));
    }
    let handle = call.get_handle(0).filter(|_| call.signature.effect == Effect::Releases)?;
    let entry =
        handle.find_entry().filter(|entry| entry.is_alive() && !entry.has_flag(Flag::External))?;
    (entry.get_reference_count() == 0).then(|| {
        let subject = format!("{} is", call.signature.params[0].name);
        create_violation(handle.object_type.get_invalid_status(), &subject, entry.downgrade())
    })
}

/// Returns true if the tracker lacks `handle`, and it cannot be an object whose creation was not seen.
fn is_invalid(handle: Handle) -> bool {
    let object_type = handle.object_type;
    let is_created = object_type.has_dispatch_table()
        && !matches!(object_type, ObjectType::Platform | ObjectType::Device);
    if !is_created || handle.raw == 0 || handle.find_entry().is_some() {
        return false;
    }
    let has_type = |other| tracker::find(other, handle.raw).is_some_and(|entry| entry.is_alive());
    let is_of_same_driver = |pointer| {
        let contexts = tracker::list_live_objects()
            .map(|entry| entry.identity())
            .filter(|it| it.id.object_type == ObjectType::Context);
        contexts
            .map(|context| Handle { raw: context.handle, ..handle })
            .any(|context| context.read_dispatch_pointer() == Some(pointer))
    };
    ObjectType::list_all().any(has_type)
        || !handle.read_dispatch_pointer().is_some_and(is_of_same_driver)
}

fn find_unknown_handle(call: &Call) -> Option<Violation> {
    let mut status = CL_SUCCESS;
    let cause = Failure { call, status }.diagnose_handles(&mut |argument| {
        let Handle { object_type, raw, .. } = argument.handle;
        // Some drivers dereference a NULL element of a list.
        let is_null_event =
            raw == 0 && object_type == ObjectType::Event && argument.element_index.is_some();
        (is_null_event || is_invalid(argument.handle)).then_some(())?;
        status = argument.get_invalid_status();
        Some(format!(
            "{} {}",
            argument.format_name(),
            handles::describe_invalid_handle(object_type, raw)?
        ))
    })?;
    Some(Violation::new(status, cause))
}

/// Returns the bytes of the `arg_value` of `clSetKernelArg`, if they can be a handle.
fn read_handle_value<'a>(call: &'a Call) -> Option<&'a [u8]> {
    call.arg_size().filter(|&size| size == size_of::<usize>() as u64)?;
    call.arg_value()?.read_bytes()
}

/// Returns true if the parameter that `clSetKernelArg` sets is known to take a memory object.
fn takes_memory(call: &Call) -> Option<bool> {
    let (kernel, index) = (call.kernel()?, call.arg_index()?);
    let slot = kernel.find_entry()?.arguments.get_or_insert(index)?;
    let declaration = slot.get_declaration(kernel.to_object()?, index as u32);
    Some(matches!(
        declaration,
        Declaration::ReadOnly | Declaration::WriteOnly | Declaration::ReadWrite
    ))
}

fn find_unknown_value(call: &Call) -> Option<Violation> {
    let value =
        read_handle_value(call).filter(|value| tracker::find_in_argument(value).is_none())?;
    let handle = Handle { call, object_type: ObjectType::Buffer, raw: read_integer(value) };
    // Drivers differ in the address space that they report for `queue_t`.
    if !takes_memory(call)?
        || tracker::find(ObjectType::Queue, handle.raw).is_some_and(|it| it.is_alive())
        || !is_invalid(handle)
    {
        return None;
    }
    let parameter = describe_parameter(call.kernel()?.to_object()?, call.arg_index()? as u32);
    let cause = handles::describe_invalid_handle(handle.object_type, handle.raw)?;
    Some(Violation::new(
        CL_INVALID_MEM_OBJECT,
        format!("the value for argument {parameter} {cause}"),
    ))
}

fn diagnose_foreign_value(failure: &Failure) -> Option<String> {
    let object = tracker::find_in_argument(read_handle_value(failure)?)?.to_object(failure.call)?;
    handles::compare_contexts(failure.call.kernel()?.to_object()?, object)
}

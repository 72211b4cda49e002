//! Released objects among a call's arguments, or among those of the kernel that it launches.

use super::Violation;
use super::arguments::describe_parameter;
use super::failure::Failure;
use crate::api::constants::*;
use crate::api::{Effect, ObjectType, Status};
use crate::call::Call;
use crate::callsite;
use crate::tracker::{self, Declaration, EntryRef};

/// Returns the first use of a released object by `call`, which need not have reached the driver.
/// The driver is queried only if there is one.
pub fn find_released_handle(call: &Call) -> Option<Violation> {
    let mut violation = None;
    Failure { call, status: CL_SUCCESS }.diagnose_handles(&mut |argument| {
        let entry = argument.handle.find_entry().filter(|entry| entry.is_released())?;
        let subject = format!("{} is", argument.format_name());
        violation =
            Some(create_violation(argument.get_invalid_status(), &subject, entry.downgrade()));
        Some(subject)
    });
    violation.or_else(|| find_released_argument(call)).or_else(|| find_released_value(call))
}

/// `subject` is the beginning of a sentence, which the id of `object` continues.
pub fn create_violation(status: Status, subject: &str, object: EntryRef) -> Violation {
    let cause = format!("{subject} {}", describe_released(object));
    Violation { status, cause, released: Some(object) }
}

pub fn diagnose_released_argument(failure: &Failure) -> Option<String> {
    Some(find_released_argument(failure)?.cause)
}

fn find_released_argument(call: &Call) -> Option<Violation> {
    let kernel = call.kernel().filter(|_| call.signature.effect == Effect::Launches)?;
    let entry = kernel.find_entry().filter(|entry| entry.has_released_argument())?;
    let kernel = kernel.to_object()?;
    // The value of a `ulong` parameter can equal a handle.
    let (index, _, object) = entry.list_released_arguments().find(|&(index, slot, object)| {
        !object.id().object_type.is_mem()
            || slot.get_declaration(kernel, index) != Declaration::Private
    })?;
    let subject = format!("argument {} holds", describe_parameter(kernel, index));
    Some(create_violation(CL_INVALID_KERNEL_ARGS, &subject, object))
}

/// Checks the `arg_value` of `clSetKernelArg`.
fn find_released_value(call: &Call) -> Option<Violation> {
    let index = call.arg_index().filter(|_| call.arg_size() == Some(size_of::<usize>() as u64))?;
    let object = tracker::find_in_argument(call.arg_value()?.read_bytes()?)?;
    let kernel = call.kernel().filter(|_| object.is_released())?;
    let (slot, kernel) =
        (kernel.find_entry()?.arguments.get_or_insert(index)?, kernel.to_object()?);
    let (object_type, index) = (object.id().object_type, index as u32);
    let is_number = object_type != ObjectType::Sampler
        && slot.get_declaration(kernel, index) == Declaration::Private;
    (!is_number).then(|| {
        let subject = format!("the value for argument {} is", describe_parameter(kernel, index));
        create_violation(object_type.get_invalid_status(), &subject, object.downgrade())
    })
}

/// Returns the id of a released object, the fix, and the location of the release if it is known.
pub fn describe_released(object: EntryRef) -> String {
    let site = object.upgrade().and_then(|entry| entry.release_site.load());
    let frames = site.map(callsite::describe).unwrap_or_default();
    let location = frames.lines().nth(1).map(|it| format!("\n  It was released {}.", it.trim()));
    format!(
        "{}, which the application has already released. Release it after its last use.{}",
        object.id(),
        location.unwrap_or_default()
    )
}

//! The non-blocking commands in flight that read or write host memory.
//!
//! A source must keep the bytes that it had at the enqueue. A destination may hold only its initial
//! bytes and the result, which a duplicate of the read provides.

use std::ops::Range;
use std::sync::Arc;

use cl_sys::CL_COMPLETE;

use super::mappings::MappingKey;
use super::{
    ALL_ADDRESSES, STATE, add_shared_range, count_bytes, find_change, get_image_region, overlaps,
    take_snapshot, to_pointer_offset,
};
use crate::api::{Access, Function, OwnedObject, PendingRead, RawArgument, ValueType};
use crate::call::{ByteRegion, Call, Handle, Next};
use crate::callsite::CallSite;
use crate::interceptors::check::synchronization::EnqueueScope;
use crate::interceptors::check::{Checks, Finding};
use crate::tracker::{self, accesses::TransferSide};

/// Further transfers in flight are not checked.
const MAX_TRANSFER_COUNT: usize = 256;
const MAX_CHECKED_BYTES: u64 = 64 << 20;
/// A destination that has not changed is sampled before this many synchronizing calls.
const MAX_SAMPLE_COUNT: u8 = 4;

struct Command {
    function: Function,
    site: &'static CallSite,
    queue: RawArgument,
    event: OwnedObject<'static>,
    duplicate: Option<PendingRead>,
}

/// The host memory on one side of a command.
#[derive(Clone, Copy)]
struct HostSide {
    parameter_name: &'static str,
    pointer: RawArgument,
    region: ByteRegion,
    is_destination: bool,
}

enum Check {
    None,
    Source { initial: Vec<u8> },
    Destination { initial: Vec<u8>, sample: Option<Vec<u8>>, sample_count: u8 },
    Mapping(MappingKey),
}

pub struct Transfer {
    command: Arc<Command>,
    side: HostSide,
    check: Check,
}

/// Runs a command that is neither a launch nor a mapping.
pub fn run_transfer(call: &mut Call, next: Next, scope: &EnqueueScope) {
    let sides = list_host_sides(call);
    let destinations = sides.iter().filter(|side| side.is_destination);
    destinations.for_each(|side| end_checks(&side.region.get_bounds()));
    if sides.is_empty() || call.is_blocking() {
        return next.run(call);
    }
    let mut checks: Vec<_> = sides.iter().map(start_check).collect();
    let is_destination = |check: &Check| matches!(check, Check::Destination { .. });
    let duplicate = checks.iter().any(is_destination).then(|| duplicate_read(call, next)).flatten();
    // The application's event then covers the duplicate, in an out-of-order queue too.
    let predecessor = duplicate.as_ref().map(PendingRead::get_event);
    let Some(event) = next.run_after_events(call, predecessor.as_slice()) else { return };
    // Another thread's command may have come between the two reads.
    if duplicate.is_none() || !scope.is_exclusive() {
        checks.iter_mut().filter(|it| is_destination(it)).for_each(|it| *it = Check::None);
    }
    add_transfers(call, event, duplicate, sides.into_iter().zip(checks));
}

fn duplicate_read(call: &mut Call, next: Next) -> Option<PendingRead> {
    let retain = |image: Handle| OwnedObject::retain(call.chain.dispatcher, image.to_object()?);
    let image = match call.image() {
        Some(image) => Some(retain(image)?),
        None => None,
    };
    next.duplicate_read(call, image.as_ref().map(OwnedObject::as_ref))
}

fn list_host_sides(call: &Call) -> Vec<HostSide> {
    if call.function == Function::clEnqueueNativeKernel {
        let region = ByteRegion::from_range(0, ALL_ADDRESSES.end);
        return vec![HostSide { parameter_name: "args", pointer: 0, region, is_destination: true }];
    }
    let describe = |(param, &pointer): (&'static crate::api::Param, &RawArgument)| {
        let access =
            param.access.filter(|_| matches!(param.element.value_type, ValueType::Address));
        let is_destination = access? == Access::Write;
        if tracker::find_allocation_containing(pointer).is_some() {
            return None;
        }
        let region = if call.image().is_some() {
            let row_pitch = call.row_pitch().or(call.input_row_pitch())?;
            let slice_pitch = call.slice_pitch().or(call.input_slice_pitch())?;
            get_image_region(call, pointer, [row_pitch, slice_pitch])?
        } else {
            TransferSide::new(call, param.name).get_linear_region(call)?.shift_by(pointer)
        };
        Some(HostSide { parameter_name: param.name, pointer, region, is_destination })
    };
    call.signature.params.iter().zip(call.arguments()).filter_map(describe).collect()
}

/// Takes the snapshot of `side`, unless a command may change that memory.
fn start_check(side: &HostSide) -> Check {
    let (bounds, state) = (side.region.get_bounds(), STATE.lock());
    let written = state.transfers.iter().filter(|it| it.side.is_destination);
    let mut written =
        written.map(|it| it.side.region.get_bounds()).chain(state.shared_ranges.clone());
    let checked = state.transfers.iter().filter(|it| !matches!(it.check, Check::None));
    let checked_bytes = checked.map(|it| count_bytes(&it.side.region)).fold(0, u64::saturating_add);
    let is_checked = checked_bytes < MAX_CHECKED_BYTES
        && count_bytes(&side.region) > 0
        && !written.any(|range| overlaps(&range, &bounds));
    match is_checked.then(|| take_snapshot(side.region)).flatten() {
        Some(initial) if side.is_destination => {
            Check::Destination { initial, sample: None, sample_count: 0 }
        }
        Some(initial) => Check::Source { initial },
        None => Check::None,
    }
}

/// Records a non-blocking mapping, whose memory the driver is still going to write.
pub fn add_pending_mapping(
    call: &Call,
    event: OwnedObject<'static>,
    region: ByteRegion,
    key: MappingKey,
) {
    let side = HostSide { parameter_name: "", pointer: key.1, region, is_destination: true };
    add_transfers(call, event, None, [(side, Check::Mapping(key))].into_iter());
}

fn add_transfers(
    call: &Call,
    event: OwnedObject<'static>,
    duplicate: Option<PendingRead>,
    sides: impl Iterator<Item = (HostSide, Check)>,
) {
    let oldest = STATE.lock().get_oldest_if_full();
    if oldest.is_some_and(|command| command.event.as_ref().query_end_status().is_some()) {
        retire_ended(None);
    }
    let (function, site, queue) = (call.function, call.capture_site(), call.arguments()[0]);
    let command = Arc::new(Command { function, site, queue, event, duplicate });
    for (side, check) in sides {
        let mut state = STATE.lock();
        if state.transfers.len() < MAX_TRANSFER_COUNT {
            state.transfers.push(Transfer { command: command.clone(), side, check });
        } else if side.is_destination {
            drop(state);
            add_shared_range(side.region.get_bounds());
        }
    }
}

impl super::State {
    fn get_oldest_if_full(&self) -> Option<Arc<Command>> {
        (self.transfers.len() >= MAX_TRANSFER_COUNT).then(|| self.transfers[0].command.clone())
    }
}

/// Copies each destination that has changed, before a wait lets the driver overwrite the change.
pub fn sample_destinations() {
    for Transfer { side, check, .. } in &mut STATE.lock().transfers {
        if let Check::Destination { initial, sample: sample @ None, sample_count } = check
            && *sample_count < MAX_SAMPLE_COUNT
        {
            *sample_count += 1;
            *sample = side.region.copy_host_memory().filter(|current| current != initial);
        }
    }
}

/// Checks the sources in `range` a last time, since a correct application may now change it.
pub fn end_checks(range: &Range<u64>) {
    end_selected_checks(|transfer| overlaps(&transfer.side.region.get_bounds(), range));
}

fn end_selected_checks(is_selected: impl Fn(&Transfer) -> bool) {
    let mut findings = Vec::new();
    for transfer in STATE.lock().transfers.iter_mut().filter(|it| is_selected(it)) {
        findings.extend(transfer.find_mistake(None));
        transfer.check = Check::None;
    }
    findings.into_iter().for_each(Finding::report);
}

/// Runs `clFinish`, from which Rusticl 22.3 returns before the queue's events are complete.
pub fn run_finish(call: &mut Call, next: Next) {
    let commands = list_commands();
    next.run(call);
    let is_finished = |it: &&Arc<Command>| call.has_succeeded() && it.queue == call.arguments()[0];
    for command in commands.iter().filter(is_finished) {
        command.duplicate.as_ref().inspect(|read| read.get_event().wait());
        command.event.as_ref().wait();
    }
}

/// Checks and removes the transfers that have ended. The application may also take those of
/// `awaited_queue` for ended, whatever their events say.
pub fn retire_ended(awaited_queue: Option<RawArgument>) {
    let commands = list_commands();
    for command in &commands {
        let Some(status) = command.event.as_ref().query_end_status() else { continue };
        let result = command.duplicate.as_ref().and_then(PendingRead::query_data);
        let (mut guard, mut findings) = (STATE.lock(), Vec::new());
        let state = &mut *guard;
        for transfer in state.transfers.extract_if(.., |it| Arc::ptr_eq(&it.command, command)) {
            match transfer.check {
                _ if status != CL_COMPLETE => {}
                Check::Mapping(key) => state.mappings.start_check(key),
                _ => findings.extend(transfer.find_mistake(result)),
            }
        }
        drop(guard);
        findings.into_iter().for_each(Finding::report);
    }
    if !commands.is_empty() {
        end_selected_checks(|transfer| Some(transfer.command.queue) == awaited_queue);
    }
}

/// Has the driver's callbacks retire the transfers of a queue that `call` has released, since their
/// events keep the queue and its context alive, and no further call may come.
pub fn retire_on_completion(call: &Call, queue: RawArgument) {
    for command in list_commands().iter().filter(|command| command.queue == queue) {
        if let Some(event) = OwnedObject::retain(call.chain.dispatcher, command.event.as_ref()) {
            _ = event.on_completion(|_| retire_ended(None));
        }
    }
}

fn list_commands() -> Vec<Arc<Command>> {
    STATE.lock().transfers.iter().map(|transfer| transfer.command.clone()).collect()
}

/// Returns the number of references to `event` that this check holds.
pub fn count_event_references(event: RawArgument) -> u64 {
    STATE.lock().transfers.iter().any(|it| it.command.event.as_ref().handle() == event).into()
}

impl Transfer {
    /// `result` is what a complete read has written.
    fn find_mistake(&self, result: Option<&[u8]>) -> Option<Finding> {
        let HostSide { parameter_name, pointer, region, is_destination } = self.side;
        let index = match &self.check {
            Check::Source { initial } => find_change(region, initial),
            Check::Destination { initial, sample, .. } => {
                let result = result?;
                let sample = sample.as_deref().filter(|&sample| sample != result);
                let mut bytes = sample.unwrap_or_default().iter().zip(initial).zip(result);
                let lost = bytes.position(|((byte, old), new)| byte != old && byte != new);
                lost.or_else(|| find_change(region, result))
            }
            Check::None | Check::Mapping(_) => None,
        };
        let offset = to_pointer_offset(region, index?, pointer);
        let (kind, role) = match is_destination {
            true => ("result-overwritten", "destination"),
            false => ("source-changed", "source"),
        };
        Some(Finding {
            check: Checks::HOST,
            kind,
            subject: String::new(),
            message: format!(
                "the host wrote or freed byte offset {offset} of {parameter_name} ({pointer:#x}), the \
                 {role} of a non-blocking {} of {} bytes, before it waited for that command",
                self.command.function.name(),
                count_bytes(&region)
            ),
            site: self.command.site,
            related: Vec::new(),
            fix: "Make the transfer blocking, or wait for its event before you write or free the \
                  memory."
                .into(),
        })
    }
}

//! Decides how each argument of a launch is checked.

use std::ops::Range;
use std::sync::Arc;

use cl_sys as cl;

use super::findings::{Restriction, Target};
use super::guards::GUARD_BYTES;
use super::objects::{self, Memory};
use super::queues::Queue;
use super::{has_pending_user_events, lock};
use crate::api::ObjectType;
use crate::call::{Call, Handle};
use crate::interceptors::check::overlaps;
use crate::interceptors::check::source::find_parameters;
use crate::tracker::mappings::{Mapping, find_mappings};
use crate::tracker::{self, Declaration, Entry};

/// Of a larger range, only this much at each end is compared.
const MAX_WINDOW_BYTES: u64 = 1 << 20;
/// Further objects of one launch are not checked.
const MAX_ARGUMENT_COUNT: usize = 128;
const MAX_WINDOWS_PER_ARGUMENT: usize = 6;
const _: () = assert!(
    MAX_ARGUMENT_COUNT * (MAX_WINDOWS_PER_ARGUMENT + 1) <= super::batches::MAX_SLOTS_PER_LAUNCH
);

/// An object that a launch uses.
pub struct Argument {
    pub entry: &'static Entry,
    pub memory: Arc<Memory>,
    pub target: Target,
    /// The parameter's declaration allows writes, or is not known.
    pub is_declared_writable: bool,
    pub is_read_only: bool,
    /// The open mappings of the whole memory.
    pub mappings: Vec<Mapping>,
}

/// Bytes that a launch must not change, and that no guard covers.
pub struct Window {
    pub argument_index: usize,
    /// Relative to the argument's root.
    pub range: Range<u64>,
    pub restriction: Restriction,
    pub generation: u64,
}

impl Argument {
    fn new(entry: &'static Entry, index: Option<u32>, declaration: Declaration) -> Option<Self> {
        let memory = objects::find_memory(entry.is_alive().then(|| entry.identity().handle)?)?;
        let target = Target::new(entry, index);
        Some(Argument {
            entry,
            memory,
            target,
            is_declared_writable: declaration != Declaration::ReadOnly,
            is_read_only: entry.mem_flags() & cl::CL_MEM_READ_ONLY != 0,
            mappings: find_mappings(target.root),
        })
    }

    /// Returns true if a correct kernel may write the object.
    pub fn is_writable(&self) -> bool {
        self.is_declared_writable && !self.is_read_only
    }

    /// Returns true if a kernel can write outside the object, which it cannot for an image.
    pub fn can_overflow(&self) -> bool {
        self.is_declared_writable && self.target.object.object_type != ObjectType::Image
    }

    /// Returns the mappings of any of the object's bytes that restrict a launch.
    pub fn list_mappings(&self, is_for_writing: bool) -> impl Iterator<Item = &Mapping> {
        let is_restricted =
            self.memory.flags & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER == 0 && !has_pending_user_events();
        self.mappings.iter().filter(move |mapping| {
            is_restricted
                && mapping.is_for_writing() == is_for_writing
                && overlaps(&mapping.region.get_bounds(), &self.target.get_range())
        })
    }

    /// Returns the bytes of `other`, relative to this argument's root, if the two share memory.
    fn locate(&self, other: &Argument) -> Option<Range<u64>> {
        let range = other.target.get_range();
        if Arc::ptr_eq(&self.memory, &other.memory) {
            return Some(range);
        }
        let (own_address, address) = (self.memory.host_address?, other.memory.host_address?);
        let convert = |offset: u64| (address + offset).saturating_sub(own_address);
        Some(convert(range.start)..convert(range.end))
    }
}

/// Returns the objects of the launch that `call` is about to enqueue.
pub fn list_arguments(call: &Call) -> Option<Vec<Argument>> {
    let entry = call.kernel().and_then(Handle::find_entry)?;
    let (kernel, parameters) = (entry.to_object(call)?, find_parameters(call, entry));
    let direct = entry.arguments.iter().filter_map(|(index, slot)| {
        let object = slot.get_object()?.upgrade()?;
        // A driver need not report qualifiers without `-cl-kernel-arg-info`.
        let declaration = match parameters.as_ref().and_then(|all| all.get(index as usize)) {
            Some(parameter) if parameter.is_const => Declaration::ReadOnly,
            _ => slot.get_declaration(kernel, index),
        };
        (declaration != Declaration::Private)
            .then(|| Argument::new(object, Some(index), declaration))?
    });
    let indirect = entry.read_metadata(|metadata| metadata.indirect_allocations.clone());
    let indirect = indirect.into_iter().flatten().filter_map(|allocation| allocation.upgrade());
    let indirect = indirect.filter_map(|it| Argument::new(it, None, Declaration::Unavailable));
    Some(direct.chain(indirect).collect())
}

/// Returns the arguments that are checked on the device, with their indices.
pub fn list_checked(arguments: &[Argument]) -> impl Iterator<Item = (usize, &Argument)> {
    arguments.iter().enumerate().take(MAX_ARGUMENT_COUNT).filter(|(_, it)| it.can_overflow())
}

/// Returns true if `argument` needs a guarded copy, and no other argument or mapping would notice.
pub fn needs_staging(argument: &Argument, arguments: &[Argument]) -> bool {
    let is_alias = |other: &&Argument| {
        Arc::ptr_eq(&argument.memory, &other.memory)
            || argument.locate(other).is_some_and(|it| overlaps(&it, &argument.target.get_range()))
    };
    argument.memory.host_address.is_some()
        && argument.is_writable()
        && argument.mappings.is_empty()
        && arguments.iter().filter(is_alias).count() == 1
}

/// Returns the windows of a launch that no command of its queue overlaps. The application may free the host memory
/// of a buffer once its own event is complete, so that needs `can_read_host_memory`.
pub fn list_windows(
    arguments: &[Argument],
    queue: &Queue,
    can_read_host_memory: bool,
) -> Vec<Window> {
    let mut windows = Vec::new();
    for (argument_index, argument) in list_checked(arguments) {
        if argument.memory.allocation.is_some()
            || argument.memory.host_address.is_some() && !can_read_host_memory
            || argument.mappings.iter().any(Mapping::is_for_writing)
        {
            continue;
        }
        let ranges = list_restricted_ranges(argument, arguments);
        if !ranges.is_empty()
            && let Some(generation) = lock(&argument.memory.history).claim_exclusive_writes(queue)
        {
            let create =
                |(range, restriction)| Window { argument_index, range, restriction, generation };
            windows.extend(ranges.into_iter().take(MAX_WINDOWS_PER_ARGUMENT).map(create));
        }
    }
    windows
}

fn list_restricted_ranges(
    argument: &Argument,
    arguments: &[Argument],
) -> Vec<(Range<u64>, Restriction)> {
    let (own, mut ranges) = (argument.target.get_range(), Vec::new());
    let list_writable = || {
        let writable = arguments.iter().filter(|other| other.is_writable());
        writable.filter_map(|other| argument.locate(other))
    };
    let mut add_ends = |range: Range<u64>, restriction| {
        let split = range.end.min(range.start + MAX_WINDOW_BYTES);
        let last = range.end.saturating_sub(MAX_WINDOW_BYTES).max(split)..range.end;
        let ends = [range.start..split, last].into_iter().filter(|end| !end.is_empty());
        ranges.extend(ends.map(|end| (end, restriction)));
    };
    if argument.target.root != argument.target.object {
        let root = tracker::find(ObjectType::Buffer, argument.memory.handle);
        let mut before = own.start.saturating_sub(GUARD_BYTES)..own.start;
        let mut after = own.end..(own.end + GUARD_BYTES).min(root.map_or(0, Entry::size));
        for other in list_writable() {
            if other.start < before.end {
                before.start = before.start.max(other.end);
            }
            if other.end > after.start {
                after.end = after.end.min(other.start);
            }
        }
        let neighbors = [before, after].into_iter().filter(|range| !range.is_empty());
        neighbors.for_each(|range| add_ends(range, Restriction::OutOfBounds));
    }
    if argument.is_read_only && !list_writable().any(|other| overlaps(&other, &own)) {
        add_ends(own.clone(), Restriction::ReadOnly);
    }
    for mapping in argument.list_mappings(false).filter(|_| !argument.is_read_only) {
        let mapped = mapping.region.get_bounds();
        let shared = mapped.start.max(own.start)..mapped.end.min(own.end);
        add_ends(shared, Restriction::MappedForReading(mapping.site));
    }
    ranges
}

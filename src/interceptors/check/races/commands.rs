//! The reads and writes of a command that can race.

use std::ffi::CString;

use crate::api::constants::*;
use crate::api::{Effect, Function, ObjectType};
use crate::call::{AccessMode, ByteRegion, Call, MemoryAccess, ObjectIdentity, Pointer};
use crate::callsite::CallSite;
use crate::format::Object;
use crate::interceptors::check::source::{Parameter, Usage, find_parameters};
use crate::tracker::mappings::Mapping;
use crate::tracker::{self, Declaration, Entry, EntryRef, accesses};

/// A rectangle with more rows is not checked.
const MAX_ROW_COUNT: u64 = 1 << 16;

/// Which bytes of its region a command uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// All: it is a transfer, or a launch with a work-item for each element.
    Exact,
    /// The first, and possibly others: it is a launch with fewer work-items.
    Prefix,
    /// Some: it is a launch with a global offset.
    Unlocated,
}

/// The command of an access, and the object that it names.
#[derive(Clone, Copy)]
pub struct Origin {
    pub function: Function,
    pub kernel_name: Option<&'static CString>,
    /// False if the kernel is known to have only pointers as parameters.
    pub takes_values: bool,
    pub site: &'static CallSite,
    pub queue: Object,
    pub event: Option<Object>,
    pub object: Object,
    pub argument_index: Option<u32>,
    pub usage: Usage,
    pub extent: Extent,
    /// The start and the end of the region.
    pub bounds: [u64; 2],
}

pub struct MemoryUse {
    pub root: EntryRef,
    pub region: ByteRegion,
    pub origin: Origin,
}

/// Returns the uses of memory by the command that `call` has enqueued. `unmapped` is the mapping
/// that it closes.
pub fn list_uses(
    call: &Call,
    queue: Object,
    event: Option<Object>,
    unmapped: Option<Mapping>,
) -> Vec<MemoryUse> {
    let kernel = call.kernel().and_then(|kernel| kernel.find_entry());
    let kernel = kernel.filter(|_| call.signature.effect == Effect::Launches);
    let parameters = kernel.and_then(|kernel| find_parameters(call, kernel));
    let takes_values =
        parameters.as_ref().is_none_or(|all| all.iter().any(|it| it.element_size.is_none()));
    let (mut uses, mut site) = (Vec::new(), None);
    let mut add = |object: Object,
                   root: ObjectIdentity,
                   region: ByteRegion,
                   usage,
                   extent,
                   argument_index| {
        let root = tracker::find(root.id.object_type, root.handle).filter(|entry| {
            let has_atomics = root.id.object_type == ObjectType::Allocation
                && entry.mem_flags() & CL_MEM_SVM_ATOMICS != 0;
            entry.id() == root.id
                && !has_atomics
                && !matches!(object.object_type, ObjectType::Sampler | ObjectType::Pipe)
        });
        if let Some(root) =
            root.filter(|_| region.extent[1].saturating_mul(region.extent[2]) <= MAX_ROW_COUNT)
        {
            let (site, kernel_name) =
                (*site.get_or_insert_with(|| call.capture_site()), kernel.and_then(Entry::label));
            let bounds = region.get_bounds();
            let origin = Origin {
                function: call.function,
                kernel_name,
                site,
                queue,
                event,
                object,
                argument_index,
                takes_values,
                usage,
                extent,
                bounds: [bounds.start, bounds.end],
            };
            uses.push(MemoryUse { root: root.downgrade(), region, origin });
        }
    };
    if let Some(mapping) = unmapped {
        // The host's writes reach the object with the unmapping, unless it is fine-grained.
        let is_coherent = tracker::find_allocation(mapping.root.handle)
            .is_some_and(|it| it.mem_flags() & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0);
        if mapping.flags & !CL_MAP_READ != 0 && !is_coherent {
            add(mapping.object.id, mapping.root, mapping.region, Usage::Write, Extent::Exact, None);
        }
    } else if let Some(kernel) = kernel {
        accesses::for_each_access(call, &mut |access| {
            let Some(index) = access.argument_index else { return };
            let parameter = parameters.as_ref().and_then(|all| all.get(index as usize));
            let usage = get_kernel_usage(call, kernel, access, parameter).unwrap_or(Usage::Read);
            let element_size = parameter.and_then(|it| it.element_size).unwrap_or(4);
            let extent = get_kernel_extent(call, access, element_size);
            add(access.info.identity.id, access.root, access.region, usage, extent, Some(index));
        });
    } else {
        accesses::for_each_access(call, &mut |access| {
            let Some(mode) = access.mode else { return };
            let is_write =
                mode != AccessMode::Read && call.function != Function::clEnqueueNativeKernel;
            let usage = if is_write { Usage::Write } else { Usage::Read };
            add(access.info.identity.id, access.root, access.region, usage, Extent::Exact, None);
        });
    }
    uses
}

/// Returns `None` if neither the driver nor the source tells what the kernel does with the argument.
fn get_kernel_usage(
    call: &Call,
    kernel: &Entry,
    access: &MemoryAccess,
    parameter: Option<&Parameter>,
) -> Option<Usage> {
    let index = access.argument_index?;
    let declaration =
        kernel.arguments.get(index.into())?.get_declaration(call.get_accepted_object(1)?, index);
    match (access.mode?, parameter) {
        (AccessMode::Read, _) => Some(Usage::Read),
        (AccessMode::Write, _) => Some(Usage::Write),
        (_, Some(parameter)) => Some(parameter.usage),
        (_, None) => (declaration == Declaration::ReadWrite).then_some(Usage::Unknown),
    }
}

/// Infers which bytes of an argument the launch `call` uses.
fn get_kernel_extent(call: &Call, access: &MemoryAccess, element_size: u64) -> Extent {
    let offset = call.global_work_offset().filter(|offset| !offset.is_null());
    let sizes = call.global_work_size().into_iter().flat_map(Pointer::read_elements);
    let is_covered = access.info.identity.id.object_type == ObjectType::Image && offset.is_none()
        || sizes.fold(element_size, u64::saturating_mul) >= access.region.extent[0];
    match offset {
        Some(offset) if offset.read_elements().any(|it| it != 0) => Extent::Unlocated,
        _ if is_covered => Extent::Exact,
        _ => Extent::Prefix,
    }
}

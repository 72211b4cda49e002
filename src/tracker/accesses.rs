//! The objects that a command uses, and how.

use cl_sys as cl;

use super::{
    ArgumentSlot, Declaration, Entry, Flag, MemoryLayout, find_allocation_containing,
    find_or_register,
};
use crate::api::{Access, Effect, Function, ObjectRef, ObjectType, ValueType, parameter};
use crate::call::{AccessMode, ByteRegion, Call, MemoryAccess, Needs, Pointer};

/// Passes each access of the command that `call` has just enqueued to `visit`.
pub fn for_each_access(call: &Call, visit: &mut dyn FnMut(&MemoryAccess)) {
    let mut visit = |entry: &Entry, object: ObjectRef, mode, argument_index, part: Part| {
        let (info, layout) = (entry.get_info(), entry.get_layout());
        let whole = ByteRegion::from_range(0, layout.size);
        let region = part(&layout).unwrap_or(whole).shift_by(layout.offset);
        visit(&MemoryAccess { object, info, mode, argument_index, root: layout.root, region });
    };
    match call.signature.effect {
        Effect::Launches => visit_launch(call, &mut visit),
        _ => visit_transfer(call, &mut visit),
    };
}

/// Returns the accessed bytes relative to the object; `None` for all of them.
type Part<'a> = &'a dyn Fn(&MemoryLayout) -> Option<ByteRegion>;
type Visit<'a> = &'a mut dyn FnMut(&Entry, ObjectRef, Option<AccessMode>, Option<u32>, Part);

fn visit_launch(call: &Call, visit: Visit) -> Option<()> {
    let kernel = call.get_accepted_object(parameter::kernel(call.function)?)?;
    let entry = find_or_register(call.chain, kernel);
    for (index, slot) in entry.arguments.iter() {
        let declaration = slot.get_declaration(kernel, index);
        if let Some((entry, object)) = find_argument_object(call, slot, declaration) {
            let get_remainder = |layout: &MemoryLayout| {
                let offset = slot.get_pointer_offset();
                (object.object_type() == ObjectType::Allocation)
                    .then(|| ByteRegion::from_range(offset, layout.size.saturating_sub(offset)))
            };
            let mode = get_kernel_mode(entry, declaration);
            visit(entry, object, Some(mode), Some(index), &get_remainder);
        }
    }
    let indirect = entry.read_metadata(|metadata| metadata.indirect_allocations.clone())?;
    for entry in indirect.into_iter().filter_map(|allocation| allocation.upgrade()) {
        if let Some(object) = entry.to_object(call) {
            visit(
                entry,
                object,
                Some(get_kernel_mode(entry, Declaration::Unavailable)),
                None,
                &|_| None,
            );
        }
    }
    Some(())
}

fn find_argument_object<'a>(
    call: &'a Call,
    slot: &ArgumentSlot,
    declaration: Declaration,
) -> Option<(&'static Entry, ObjectRef<'a>)> {
    let known = match slot.get_object() {
        Some(object) => Some(object.upgrade()?),
        None => None,
    };
    match known.filter(|entry| !entry.has_flag(Flag::External)) {
        Some(entry)
            if declaration == Declaration::Private
                && entry.id().object_type != ObjectType::Sampler =>
        {
            None
        }
        Some(entry) => Some((entry, entry.to_object(call)?)),
        None => slot
            .get_external_memory(call)
            .map(|object| (find_or_register(call.chain, object), object)),
    }
}

/// The parameter's declaration decides, or else the object's flags.
fn get_kernel_mode(entry: &Entry, declaration: Declaration) -> AccessMode {
    match declaration {
        Declaration::ReadOnly => AccessMode::Read,
        Declaration::WriteOnly => AccessMode::Write,
        _ if entry.id().object_type == ObjectType::Sampler => AccessMode::Read,
        _ if entry.mem_flags() & cl::CL_MEM_READ_ONLY != 0 => AccessMode::Read,
        _ if entry.mem_flags() & cl::CL_MEM_WRITE_ONLY != 0 => AccessMode::Write,
        _ => AccessMode::ReadWrite,
    }
}

fn visit_transfer(call: &Call, visit: Visit) -> Option<()> {
    for (index, param) in call.signature.params.iter().enumerate() {
        let mode = match param.access {
            Some(Access::Read) => Some(AccessMode::Read),
            Some(Access::Write) => Some(AccessMode::Write),
            Some(Access::Map) => Some(get_map_mode(call)),
            None => {
                (call.function == Function::clEnqueueNativeKernel).then_some(AccessMode::ReadWrite)
            }
        };
        let pointer = call.get_pointer(index)?;
        match param.element.value_type {
            ValueType::Handle(ObjectType::Buffer) => {
                for object in
                    call.get_accepted_object(index).into_iter().chain(pointer.read_objects())
                {
                    let side = TransferSide::new(call, param.name);
                    let get_part = |layout: &MemoryLayout| match param.access {
                        None => None,
                        _ if param.name.ends_with("image") => side.get_image_region(call, layout),
                        _ => side.get_linear_region(call),
                    };
                    visit(find_or_register(call.chain, object), object, mode, None, &get_part);
                }
            }
            ValueType::Address
                if param.access.is_some() || is_unmapped_or_migrated(call, index) =>
            {
                let addresses = param
                    .is_value()
                    .then_some(pointer.address)
                    .into_iter()
                    .chain(pointer.read_elements());
                for address in addresses {
                    let Some(entry) = find_allocation_containing(address) else { continue };
                    let Some(object) = entry.to_object(call) else { continue };
                    let get_part = |_: &MemoryLayout| {
                        let side = param.access.map(|_| TransferSide::new(call, param.name))?;
                        Some(side.get_linear_region(call)?.shift_by(address - object.handle()))
                    };
                    visit(entry, object, mode, None, &get_part);
                }
            }
            _ => {}
        }
    }
    Some(())
}

fn is_unmapped_or_migrated(call: &Call, index: usize) -> bool {
    let parameters = [parameter::svm_pointers, parameter::svm_ptr, parameter::ptr];
    call.signature.effect != Effect::Frees
        && parameters.iter().any(|find| find(call.function) == Some(index))
}

fn get_map_mode(call: &Call) -> AccessMode {
    let flags = call.map_flags().or(call.flags()).unwrap_or(0);
    let write_flags = cl::CL_MAP_WRITE | cl::CL_MAP_WRITE_INVALIDATE_REGION;
    match (flags & cl::CL_MAP_READ != 0, flags & write_flags != 0) {
        (true, false) => AccessMode::Read,
        (false, true) => AccessMode::Write,
        _ => AccessMode::ReadWrite,
    }
}

/// Returns the bytes that a transfer moves; 0 for another command.
pub fn count_transferred_bytes(call: &Call) -> u64 {
    if call.signature.params.iter().all(|param| param.access.is_none()) {
        return 0;
    }
    call.size().unwrap_or_else(|| {
        // A region is in bytes, or in pixels if an image takes part.
        let region = call.region().into_iter().flat_map(|region| region.read_elements());
        region.fold(find_pixel_size(call).unwrap_or(1), u64::saturating_mul)
    })
}

/// The arguments that locate one side of a transfer.
pub struct TransferSide<'a> {
    /// What its parameters' names begin with.
    pub prefix: &'static str,
    pub offset: Option<u64>,
    pub origin: Option<Pointer<'a>>,
    /// The row pitch and the slice pitch.
    pub pitches: [Option<u64>; 2],
}

impl<'a> TransferSide<'a> {
    /// Returns the side to which the parameter with this name belongs.
    pub fn new(call: &'a Call, parameter_name: &str) -> Self {
        let (prefix, offset, origin, pitches) = match parameter_name {
            "src_buffer" | "src_image" => (
                "src_",
                call.src_offset(),
                call.src_origin(),
                [call.src_row_pitch(), call.src_slice_pitch()],
            ),
            "dst_buffer" | "dst_image" => (
                "dst_",
                call.dst_offset(),
                call.dst_origin(),
                [call.dst_row_pitch(), call.dst_slice_pitch()],
            ),
            "buffer" => (
                "buffer_",
                call.offset(),
                call.buffer_origin(),
                [call.buffer_row_pitch(), call.buffer_slice_pitch()],
            ),
            "image" => ("", None, call.origin(), [None; 2]),
            _ => (
                "host_",
                None,
                call.host_origin(),
                [call.host_row_pitch(), call.host_slice_pitch()],
            ),
        };
        TransferSide { prefix, offset, origin, pitches }
    }

    /// Returns the bytes of a buffer or of host memory; `None` if the arguments are not readable.
    pub fn get_linear_region(&self, call: &Call) -> Option<ByteRegion> {
        let Some(origin) = self.origin else {
            return Some(ByteRegion::from_range(
                self.offset.unwrap_or(0),
                count_transferred_bytes(call),
            ));
        };
        let pitches = self.pitches.map(Option::unwrap_or_default);
        Some(ByteRegion::from_rectangle(
            read_triple(origin)?,
            read_triple(call.region()?)?,
            pitches,
        ))
    }

    fn get_image_region(&self, call: &Call, layout: &MemoryLayout) -> Option<ByteRegion> {
        let pixel_size = find_pixel_size(call)?;
        let to_bytes = |[x, y, z]: [u64; 3]| [x.saturating_mul(pixel_size), y, z];
        let (origin, extent) = (read_triple(self.origin?)?, read_triple(call.region()?)?);
        (layout.pitches[0] != 0)
            .then(|| ByteRegion::from_rectangle(to_bytes(origin), to_bytes(extent), layout.pitches))
    }
}

fn read_triple(pointer: Pointer) -> Option<[u64; 3]> {
    pointer.read_sizes()?.try_into().ok()
}

/// Returns the bytes in a pixel of the image that a transfer uses.
fn find_pixel_size(call: &Call) -> Option<u64> {
    [call.image(), call.src_image(), call.dst_image()].into_iter().find_map(|image| {
        image?.find_entry()?.read_metadata(|metadata| metadata.pixel_size).filter(|&size| size > 0)
    })
}

/// Records the layout of a buffer or an image that `call` has created in the memory of `parent`.
pub fn record_layout(call: &Call, object: ObjectRef, entry: &Entry, parent: Option<&Entry>) {
    let is_image = object.object_type() == ObjectType::Image;
    if !is_image && parent.is_none() {
        return;
    }
    let mut layout = MemoryLayout { size: entry.size(), ..parent.unwrap_or(entry).get_layout() };
    let origin = call.buffer_create_info().and_then(|region| region.read_sizes()?.first().copied());
    layout.offset += origin.unwrap_or(0);
    let query = |name| object.as_image().query_integer(name).unwrap_or(0);
    let pixel_size = if is_image { query(cl::CL_IMAGE_ELEMENT_SIZE) } else { 0 };
    // Only the checks use an image's pitches.
    if is_image
        && call.chain.needs.contains(Needs::MAPPINGS)
        && let Some([width, height, depth]) = object.query_image_extent()
    {
        let real_pitch = parent.map_or(0, |_| query(cl::CL_IMAGE_ROW_PITCH));
        let row_pitch = real_pitch.max(width.saturating_mul(pixel_size));
        layout.pitches = [row_pitch, row_pitch.saturating_mul(height)];
        layout.size = layout.pitches[1].saturating_mul(depth);
    }
    entry.with_metadata(|metadata| {
        (metadata.layout, metadata.pixel_size) = (Some(layout), pixel_size)
    });
}

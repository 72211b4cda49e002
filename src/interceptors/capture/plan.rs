//! Describes a launch's arguments, and lists the memory that they reach.

use std::sync::Arc;

use cl_sys as cl;

use super::Refusal;
use super::allocations::{Allocation, list_allocations};
use super::kernels::{Kernel, Value};
use super::programs::Program;
use crate::api::{AllocationKind, ImageLayout, ObjectRef, ObjectType, OwnedObject, RawArgument};
use crate::api::{Function, read_integer};
use crate::call::{Call, Pointer};
use crate::format::Object;
use crate::format::capture::{AddressRanges, Argument, Storage};
use crate::tracker::{self, Declaration, Entry};

const KERNEL_ACCESS_FLAGS: u64 =
    cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY;
const UNKNOWN_OBJECT: &str = "is an object whose creation was not seen";

/// The part of a buffer, or the whole image or allocation, that becomes one memory of the capture.
pub struct Region {
    pub storage: Storage,
    /// The top-level buffer or the image; `None` for an allocation.
    pub object: Option<OwnedObject<'static>>,
    pub offset: u64,
    pub size: u64,
    pub is_host_readable: bool,
    /// The address of its first byte, if it is in the application's memory.
    pub host_address: Option<u64>,
}

impl Region {
    /// Returns true if the host may access the memory without a command.
    pub fn is_host_coherent(&self) -> bool {
        match self.storage {
            Storage::Allocation { allocation_kind: AllocationKind::UsmDevice, .. } => false,
            Storage::Allocation { allocation_kind: AllocationKind::Svm, flags, .. } => {
                flags & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
            }
            _ => self.host_address.is_some(),
        }
    }
}

pub struct Plan {
    pub program: Arc<Program>,
    /// The global offset, the global size and the local size.
    pub sizes: [Option<Vec<u64>>; 3],
    pub arguments: Vec<Argument>,
    pub regions: Vec<Region>,
    /// The objects that own the regions' memory.
    pub roots: Vec<Object>,
    /// All allocations of the context, and their ranges.
    allocations: Vec<Allocation>,
    pub ranges: AddressRanges,
}

impl Plan {
    /// `entry` is the kernel of `call`, and `queue` its queue.
    pub fn create(
        call: &Call,
        entry: &Entry,
        kernel: Kernel,
        queue: ObjectRef,
    ) -> Result<Plan, Refusal> {
        let object = entry.to_object(call).ok_or("its kernel is released")?;
        let program = kernel
            .program
            .ok_or("it is a built-in kernel, or its program's creation was not seen")?;
        check_program(&program, object, queue)?;
        let binary = program.substitute_binary(object);
        // The headers that were not found may declare variables.
        if let Some(binary) = binary.as_ref().filter(|_| program.may_use_version_2()) {
            check_program(binary, object, queue)?;
        }
        let program = binary.map_or(program, Arc::new);
        if kernel.uses_system_svm || kernel.uses_other_pointers {
            return Err("it may use fine-grained system SVM or device addresses".into());
        }
        let sizes = match call.function {
            Function::clEnqueueTask => [None, Some(vec![1]), Some(vec![1])],
            _ => [call.global_work_offset(), call.global_work_size(), call.local_work_size()]
                .map(|sizes| sizes.and_then(Pointer::read_sizes)),
        };
        sizes[1].as_ref().ok_or("it has no global size")?;
        let context = queue.query_object(cl::CL_QUEUE_CONTEXT).map_or(0, ObjectRef::handle);
        let allocations = list_allocations(context);
        let ranges = AddressRanges(allocations.iter().map(|it| (it.address, it.size)).collect());
        let (arguments, regions, roots) = Default::default();
        let mut plan = Plan { program, sizes, arguments, regions, roots, allocations, ranges };
        for index in 0..object.query_value(cl::CL_KERNEL_NUM_ARGS).unwrap_or(0u32) {
            let value = kernel.values.get(index as usize).cloned().unwrap_or(Value::Unknown);
            let argument = plan.describe_argument(call, entry, index, value);
            plan.arguments.push(argument.map_err(|reason| format!("argument {index} {reason}"))?);
        }
        plan.merge_overlapping_regions();
        for &address in kernel.indirect_pointers.iter().flatten().filter(|&&it| it != 0) {
            // The application may have freed an allocation that the kernel no longer uses.
            if let Some(index) = plan.ranges.find_index(address) {
                plan.add_allocation(index)
                    .map_err(|reason| format!("an indirect pointer {reason}"))?;
            }
        }
        Ok(plan)
    }

    fn describe_argument(
        &mut self,
        call: &Call,
        kernel: &Entry,
        index: u32,
        value: Value,
    ) -> Result<Argument, &'static str> {
        let bytes = match value {
            Value::Unknown => return Err("is not set, or is set to a device address"),
            Value::Null { size } => return Ok(Argument::Local { size }),
            Value::Pointer(0) => return Ok(Argument::Value { bytes: vec![0; size_of::<usize>()] }),
            Value::Pointer(address) => {
                let index = self.ranges.find_index(address);
                let index = index.ok_or("points to memory that is no SVM or USM allocation")?;
                let offset = address - self.allocations[index].address;
                return Ok(Argument::Pointer { memory: self.add_allocation(index)?, offset });
            }
            Value::Bytes(bytes) => bytes,
        };
        let handle = if bytes.len() == size_of::<usize>() { read_integer(&bytes) } else { 0 };
        let slot = kernel.arguments.get(index.into()).filter(|_| handle != 0);
        let (Some(slot), Some(object)) = (slot, kernel.to_object(call)) else {
            return Ok(Argument::Value { bytes });
        };
        let declaration = slot.get_declaration(object, index);
        let is_memory = !matches!(declaration, Declaration::Private | Declaration::Unavailable);
        // A number can equal a handle by chance.
        let is_number = |id: Object| id.object_type.is_mem() && declaration == Declaration::Private;
        let Some(reference) = slot.get_object().filter(|it| !is_number(it.id())) else {
            return match tracker::find(ObjectType::Queue, handle) {
                Some(queue) if queue.is_alive() => Err("is a device queue"),
                _ if is_memory => Err(UNKNOWN_OBJECT),
                _ => Ok(Argument::Value { bytes }),
            };
        };
        let entry = reference.upgrade().filter(|entry| entry.is_alive()).ok_or("is released")?;
        let object = entry.to_object(call).ok_or(UNKNOWN_OBJECT)?;
        match entry.id().object_type {
            ObjectType::Sampler => {
                describe_sampler(object).ok_or("is a sampler that cannot be queried")
            }
            ObjectType::Pipe => Err("is a pipe"),
            _ => self.describe_memory(call, entry, object),
        }
    }

    /// Adds a region for a buffer or an image. A buffer's offset is still that in the top-level one.
    fn describe_memory(
        &mut self,
        call: &Call,
        entry: &'static Entry,
        object: ObjectRef,
    ) -> Result<Argument, &'static str> {
        let get_parent = |it: &&Entry| it.get_owner().filter(|it| it.id().object_type.is_mem());
        let top = std::iter::successors(Some(entry), get_parent).last().unwrap_or(entry);
        let top_object = top.to_object(call).ok_or(UNKNOWN_OBJECT)?;
        let (flags, layout) = (entry.mem_flags() & KERNEL_ACCESS_FLAGS, entry.get_layout());
        let (memory, offset, mut size) = (self.regions.len(), layout.offset, entry.size());
        let mut storage = Storage::Buffer { flags: top.mem_flags() & KERNEL_ACCESS_FLAGS };
        let mut image = None;
        if entry.id().object_type == ObjectType::Image {
            let mut layout = describe_image(object)?;
            size = layout.get_size().ok_or("is too large")?;
            if top.id() == entry.id() {
                storage = Storage::Image { flags, layout };
            } else if top.id().object_type == ObjectType::Image {
                return Err("is an image that was created from another image");
            } else if layout.image_type == cl::CL_MEM_OBJECT_IMAGE2D {
                layout.row_pitch =
                    object.as_image().query_integer(cl::CL_IMAGE_ROW_PITCH).unwrap_or(0);
                size = size.max(layout.row_pitch.saturating_mul(layout.extent[1]));
            }
            image = Some(layout);
        }
        let uses_host_memory = top.mem_flags() & cl::CL_MEM_USE_HOST_PTR != 0;
        let host_address = uses_host_memory.then(|| top_object.query_integer(cl::CL_MEM_HOST_PTR));
        self.roots.push(layout.root.id);
        self.regions.push(Region {
            storage,
            object: Some(
                OwnedObject::retain(call.chain.dispatcher, top_object).ok_or("is released")?,
            ),
            offset,
            size,
            is_host_readable: top.mem_flags()
                & (cl::CL_MEM_HOST_NO_ACCESS | cl::CL_MEM_HOST_WRITE_ONLY)
                == 0,
            host_address: host_address.flatten().map(|address| address + offset),
        });
        Ok(match storage {
            Storage::Image { .. } => Argument::Image { memory },
            _ => Argument::Buffer { memory, offset, size, flags, image },
        })
    }

    /// Makes one region of those that share bytes, and makes the arguments' offsets relative to it.
    fn merge_overlapping_regions(&mut self) {
        let get_handle = |region: &Region| region.object.as_ref().map(|it| it.as_ref().handle());
        while let Some((first, second)) = find_pair(&self.regions, &|first, second| {
            get_handle(first).is_some()
                && get_handle(first) == get_handle(second)
                && overlaps((first.offset, first.size), (second.offset, second.size))
        }) {
            let (removed, kept) = (self.regions.remove(second), &mut self.regions[first]);
            let end = (kept.offset + kept.size).max(removed.offset + removed.size);
            if removed.offset < kept.offset {
                (kept.offset, kept.host_address) = (removed.offset, removed.host_address);
            }
            kept.size = end - kept.offset;
            for argument in &mut self.arguments {
                if let Argument::Buffer { memory, .. }
                | Argument::Image { memory }
                | Argument::Pointer { memory, .. } = argument
                {
                    *memory = if *memory == second {
                        first
                    } else {
                        *memory - usize::from(*memory > second)
                    };
                }
            }
        }
        for argument in &mut self.arguments {
            if let Argument::Buffer { memory, offset, .. } = argument {
                *offset -= self.regions[*memory].offset;
            }
        }
    }

    /// Returns the index of the region of the context's allocation number `index`.
    fn add_allocation(&mut self, index: usize) -> Result<usize, &'static str> {
        let Allocation { address, size, kind, flags, .. } = self.allocations[index];
        let allocation_kind: AllocationKind = kind
            .filter(|_| size_of::<usize>() == 8)
            .ok_or("is in an allocation of an unsupported extension, or of a 32-bit process")?;
        let storage = Storage::Allocation { allocation_kind, flags, address };
        Ok(self.regions.iter().position(|region| region.storage == storage).unwrap_or_else(|| {
            let (object, host_address) = (None, Some(address));
            self.regions.push(Region {
                storage,
                object,
                offset: 0,
                size,
                is_host_readable: true,
                host_address,
            });
            self.regions.len() - 1
        }))
    }

    /// Adds the allocations that the pointers in `bytes` lead to.
    pub fn add_referenced_allocations(&mut self, bytes: &mut [u8]) -> Result<(), Refusal> {
        let mut is_referenced = vec![false; self.allocations.len()];
        self.ranges.visit_pointers(bytes, &mut |_, index, _| is_referenced[index] = true);
        for index in (0..is_referenced.len()).filter(|&index| is_referenced[index]) {
            self.add_allocation(index)
                .map_err(|reason| format!("a pointer in its data {reason}"))?;
        }
        Ok(())
    }

    /// Fails if two regions alias each other through the application's memory.
    pub fn check_aliasing(&self) -> Result<(), Refusal> {
        let is_aliased =
            |first: &Region, second: &Region| match (first.host_address, second.host_address) {
                (Some(one), Some(other)) => overlaps((one, first.size), (other, second.size)),
                _ => false,
            };
        match find_pair(&self.regions, &is_aliased) {
            Some(_) => Err("two of its memory objects overlap through CL_MEM_USE_HOST_PTR".into()),
            None => Ok(()),
        }
    }
}

/// Returns the indices, in ascending order, of two regions that satisfy `predicate`.
fn find_pair(
    regions: &[Region],
    predicate: &dyn Fn(&Region, &Region) -> bool,
) -> Option<(usize, usize)> {
    let mut pairs =
        (0..regions.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
    pairs.find(|&(first, second)| predicate(&regions[first], &regions[second]))
}

/// Each range is a start and a size.
fn overlaps(first: (RawArgument, u64), second: (RawArgument, u64)) -> bool {
    first.0 < second.0 + second.1 && second.0 < first.0 + first.1
}

/// Fails if the kernel may use state that is outside its arguments.
fn check_program(program: &Program, kernel: ObjectRef, queue: ObjectRef) -> Result<(), Refusal> {
    let device = queue.query_object(cl::CL_QUEUE_DEVICE).ok_or("its queue has no device")?;
    if device.query_version(cl::CL_DEVICE_VERSION) < (1, 2)
        || device.query_integer(cl::CL_DEVICE_ENDIAN_LITTLE) == Some(0)
    {
        return Err("its device is older than OpenCL 1.2, or big-endian".into());
    }
    let program = program.get_build(device.handle());
    let origin = program.find_origin(device.handle());
    let program = origin.as_deref().unwrap_or(program);
    let query_size = || {
        let build = kernel.query_object(cl::CL_KERNEL_PROGRAM)?.for_device(device);
        let has_query = device.query_version(cl::CL_DEVICE_VERSION) >= (2, 0);
        has_query.then(|| build.query_integer(cl::CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE))?
    };
    // PoCL counts no constants, and from 7.1 accepts variables without `-cl-std`.
    let size = query_size().unwrap_or(0);
    if size > 0 && device.is_pocl_device() || program.has_global_variables(size) {
        return Err("its program has global variables, which the host cannot read".into());
    }
    Ok(())
}

fn describe_sampler(sampler: ObjectRef) -> Option<Argument> {
    let query = |name| sampler.query_value::<u32>(name).ok();
    Some(Argument::Sampler {
        normalized_coordinates: query(cl::CL_SAMPLER_NORMALIZED_COORDS)? != 0,
        addressing_mode: query(cl::CL_SAMPLER_ADDRESSING_MODE)?,
        filter_mode: query(cl::CL_SAMPLER_FILTER_MODE)?,
    })
}

fn describe_image(image: ObjectRef) -> Result<ImageLayout, &'static str> {
    let counts = [cl::CL_IMAGE_NUM_MIP_LEVELS, cl::CL_IMAGE_NUM_SAMPLES];
    if counts.iter().any(|&name| image.as_image().query_integer(name) > Some(1)) {
        return Err("is an image with mipmaps or several samples");
    }
    let layout = ImageLayout::query(image).filter(|layout| layout.pixel_size.is_power_of_two());
    layout.ok_or("is an image whose pixel size is not a power of two")
}

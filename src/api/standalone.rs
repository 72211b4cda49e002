//! The calls with which the CLI runs a kernel as an application would. A kernel can crash the
//! process that launches it, and so can a value that is passed for a handle.

use cl_sys as cl;

use super::commands::to_result;
use super::{AllocationKind, Dispatcher, Enqueued, Function, ImageLayout, ObjectRef, ObjectType};
use super::{OwnedObject, RawArgument, Status, Submission, constants};

type Created = Result<OwnedObject<'static>, Status>;

/// A context with one device.
pub struct DeviceContext {
    pub dispatcher: &'static dyn Dispatcher,
    pub device: ObjectRef<'static>,
    pub context: OwnedObject<'static>,
}

/// What a program is created from.
#[derive(Clone, Copy)]
pub enum ProgramCode<'a> {
    Source(&'a [u8]),
    Il(&'a [u8]),
    Binary(&'a [u8]),
}

/// The third and fourth arguments of `clSetKernelArg`, or an SVM or USM pointer.
#[derive(Clone, Copy)]
pub enum ArgumentValue<'a> {
    Bytes(&'a [u8]),
    Null { size: u64 },
    Object(ObjectRef<'a>),
    Pointer(AllocationKind, RawArgument),
}

fn to_handles(objects: &[ObjectRef]) -> Vec<usize> {
    objects.iter().map(|object| object.handle() as usize).collect()
}

/// Returns the address of `array`; NULL if it is empty.
fn to_address<T>(array: &[T]) -> RawArgument {
    if array.is_empty() { 0 } else { array.as_ptr() as _ }
}

impl DeviceContext {
    /// `device` is a root device, whose calls go through `dispatcher` from now on.
    pub fn create(
        dispatcher: &'static dyn Dispatcher,
        device: ObjectRef<'static>,
    ) -> Result<Self, Status> {
        assert_eq!(device.object_type(), ObjectType::Device);
        let devices = to_handles(&[device]);
        let arguments = [0, 1, to_address(&devices), 0, 0];
        // SAFETY: the device is alive, and all else is optional.
        unsafe {
            let device = ObjectRef::new(dispatcher, ObjectType::Device, device.handle());
            let context = dispatcher.create_object(
                Function::clCreateContext,
                ObjectType::Context,
                &arguments,
            )?;
            Ok(DeviceContext { dispatcher, device, context })
        }
    }

    /// # Safety
    /// `arguments` are valid for the parameters of `function` between the context and `errcode_ret`.
    unsafe fn create_object(&self, function: Function, arguments: &[RawArgument]) -> Created {
        let super::Returns::Handle(object_type) = function.signature().returns else {
            panic!("{} creates no object", function.name());
        };
        let arguments = [&[self.context.as_ref().handle()], arguments].concat();
        // SAFETY: guaranteed by the caller.
        unsafe { self.dispatcher.create_object(function, object_type, &arguments) }
    }

    pub fn create_program(&self, code: ProgramCode) -> Created {
        let (dispatcher, context) = (self.dispatcher, self.context.as_ref());
        match code {
            ProgramCode::Source(source) => dispatcher.create_source_program(context, source),
            ProgramCode::Binary(binary) => {
                dispatcher.create_binary_program(context, &[self.device], &[binary])
            }
            // SAFETY: the code comes with its length.
            ProgramCode::Il(il) => unsafe {
                self.create_object(
                    Function::clCreateProgramWithIL,
                    &[to_address(il), il.len() as _],
                )
            },
        }
    }

    pub fn create_buffer(&self, flags: u64, size: u64) -> Created {
        // SAFETY: the driver validates both values, and there is no host pointer.
        unsafe { self.create_object(Function::clCreateBuffer, &[flags, size, 0]) }
    }

    pub fn create_image(
        &self,
        flags: u64,
        layout: ImageLayout,
        buffer: Option<ObjectRef>,
    ) -> Created {
        assert!(buffer.is_none_or(|buffer| buffer.object_type().is_mem()));
        let [width, second, third] = layout.extent.map(|size| size as usize);
        let (height, depth, array_size) = match layout.image_type {
            cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => (0, 0, second),
            cl::CL_MEM_OBJECT_IMAGE2D => (second, 0, 0),
            cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => (second, 0, third),
            cl::CL_MEM_OBJECT_IMAGE3D => (second, third, 0),
            _ => (0, 0, 0),
        };
        let description = cl::cl_image_desc {
            image_type: layout.image_type,
            image_width: width,
            image_height: height,
            image_depth: depth,
            image_array_size: array_size,
            image_row_pitch: layout.row_pitch as usize,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: buffer.map_or(0, ObjectRef::handle) as _,
        };
        let format = [layout.channel_order, layout.channel_type];
        let arguments = [flags, to_address(&format), &raw const description as _, 0];
        // SAFETY: `format` has the layout of `cl_image_format`, and there is no host pointer.
        unsafe { self.create_object(Function::clCreateImage, &arguments) }
    }

    pub fn create_sampler(&self, is_normalized: bool, addressing: u32, filter: u32) -> Created {
        let arguments = [is_normalized.into(), addressing.into(), filter.into()];
        // SAFETY: the driver validates the values.
        unsafe { self.create_object(Function::clCreateSampler, &arguments) }
    }

    /// Returns `None` if the driver cannot allocate it. `flags` apply to SVM.
    pub fn allocate(
        &self,
        kind: AllocationKind,
        flags: u64,
        size: u64,
    ) -> Option<ContextAllocation<'_>> {
        let (context, device) = (self.context.as_ref().handle(), self.device.handle());
        let (function, arguments): (_, &[_]) = match kind {
            AllocationKind::Svm => (Function::clSVMAlloc, &[context, flags, size, 0]),
            AllocationKind::UsmHost => (Function::clHostMemAllocINTEL, &[context, 0, size, 0, 0]),
            AllocationKind::UsmDevice => {
                (Function::clDeviceMemAllocINTEL, &[context, device, 0, size, 0, 0])
            }
            AllocationKind::UsmShared => {
                (Function::clSharedMemAllocINTEL, &[context, device, 0, size, 0, 0])
            }
        };
        // SAFETY: the objects are alive, and the driver validates the values.
        let address = unsafe { self.dispatcher.call(function, arguments) };
        (address != 0).then(|| ContextAllocation { context: self, kind, address })
    }
}

/// An SVM or USM allocation. Dropping it frees it, so its commands must have ended.
pub struct ContextAllocation<'a> {
    context: &'a DeviceContext,
    pub kind: AllocationKind,
    address: RawArgument,
}

impl ContextAllocation<'_> {
    pub fn as_ref(&self) -> ObjectRef<'_> {
        // SAFETY: the allocation exists until `self` is dropped.
        unsafe { ObjectRef::new(self.context.dispatcher, ObjectType::Allocation, self.address) }
    }
}

impl Drop for ContextAllocation<'_> {
    fn drop(&mut self) {
        let is_svm = self.kind == AllocationKind::Svm;
        let function = if is_svm { Function::clSVMFree } else { Function::clMemBlockingFreeINTEL };
        let arguments = [self.context.context.as_ref().handle(), self.address];
        // SAFETY: the context is alive, and nothing else frees the allocation.
        unsafe { self.context.dispatcher.call(function, &arguments) };
    }
}

impl ObjectRef<'_> {
    /// # Safety
    /// `arguments` are valid for the parameters of `function` that follow this object.
    unsafe fn call_method(
        self,
        function: Function,
        arguments: &[RawArgument],
    ) -> Result<(), Status> {
        let expected = function.signature().params[0].element.value_type;
        assert_eq!(expected, super::ValueType::Handle(self.object_type()));
        // SAFETY: guaranteed by the caller.
        to_result(unsafe {
            self.dispatcher().call(function, &[&[self.handle()], arguments].concat())
        })
    }

    pub fn set_specialization_constant(self, id: u32, value: &[u8]) -> Result<(), Status> {
        let arguments = [id.into(), value.len() as _, to_address(value)];
        // SAFETY: the value comes with its size.
        unsafe { self.call_method(Function::clSetProgramSpecializationConstant, &arguments) }
    }

    pub fn set_argument_value(self, index: u32, value: ArgumentValue) -> Result<(), Status> {
        let (index, set_value) = (index.into(), Function::clSetKernelArg);
        let handle;
        let (function, arguments): (_, &[_]) = match value {
            ArgumentValue::Bytes(bytes) => {
                (set_value, &[index, bytes.len() as _, to_address(bytes)])
            }
            ArgumentValue::Null { size } => (set_value, &[index, size, 0]),
            ArgumentValue::Object(object) => {
                handle = to_handles(&[object]);
                (set_value, &[index, size_of::<usize>() as _, to_address(&handle)])
            }
            ArgumentValue::Pointer(AllocationKind::Svm, address) => {
                (Function::clSetKernelArgSVMPointer, &[index, address])
            }
            ArgumentValue::Pointer(_, address) => {
                (Function::clSetKernelArgMemPointerINTEL, &[index, address])
            }
        };
        // SAFETY: each value comes with its size, and the driver only stores a pointer.
        unsafe { self.call_method(function, arguments) }
    }

    /// Declares the `allocations`, all SVM or all USM, that a kernel reaches through pointers.
    pub fn set_indirect_allocations(
        self,
        is_svm: bool,
        allocations: &[ObjectRef],
    ) -> Result<(), Status> {
        let name = match is_svm {
            true => cl::CL_KERNEL_EXEC_INFO_SVM_PTRS,
            false => constants::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL,
        };
        let (addresses, is_allowed) = (to_handles(allocations), [cl::CL_TRUE]);
        // Intel's runtime rejects a launch whose list has a kind that no flag allows.
        let flags = [
            constants::CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
            constants::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
            constants::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
        ];
        for flag in flags.into_iter().filter(|_| !is_svm) {
            let arguments = [flag.into(), size_of_val(&is_allowed) as _, to_address(&is_allowed)];
            // SAFETY: the value comes with its size.
            unsafe { self.call_method(Function::clSetKernelExecInfo, &arguments) }?;
        }
        let arguments = [name.into(), size_of_val(&addresses[..]) as _, to_address(&addresses)];
        // SAFETY: the list comes with its size.
        unsafe { self.call_method(Function::clSetKernelExecInfo, &arguments) }
    }
}

impl Submission<'_> {
    /// Launches `kernel`. `sizes` has the global offset, the global size and the local size; the
    /// first and the last may be empty.
    pub fn enqueue_range(self, kernel: ObjectRef, sizes: [&[u64]; 3]) -> Enqueued {
        assert_eq!(kernel.object_type(), ObjectType::Kernel);
        let dimension_count = sizes[1].len();
        assert!(sizes.iter().all(|list| list.is_empty() || list.len() == dimension_count));
        let lists = sizes.map(|list| Vec::from_iter(list.iter().map(|&size| size as usize)));
        let [offset, global, local] = lists.each_ref().map(|list| to_address(list));
        let arguments = [kernel.handle(), dimension_count as _, offset, global, local];
        // SAFETY: the kernel is alive, and each list is NULL or has `work_dim` elements.
        unsafe { self.enqueue(Function::clEnqueueNDRangeKernel, &arguments) }
    }
}

//! Safe queries of objects that are known to be alive.

use bytemuck::Pod;
use cl_sys::{CL_INVALID_VALUE, CL_OUT_OF_HOST_MEMORY, CL_SUCCESS};

use super::{Function, ObjectType, RawArgument, Scalar, ValueType};
use crate::sys::CancellationGuard;

/// An OpenCL error code, or `CL_SUCCESS`.
pub type Status = cl_sys::cl_int;

/// A larger `param_value_size_ret` is treated as a driver's error.
const MAX_PARAM_VALUE_BYTES: usize = 1 << 30;

/// Sends calls to the drivers.
pub trait Dispatcher: Sync {
    /// Passes on a call of the application's. Cancellation and exceptions may unwind out of it.
    ///
    /// # Safety
    /// `arguments` are valid arguments for `function`.
    unsafe fn forward(&self, function: Function, arguments: &[RawArgument]) -> RawArgument;

    /// Makes a call of clshim's own, with cancellation deferred.
    ///
    /// # Safety
    /// `arguments` are valid arguments for `function`.
    unsafe fn call(&self, function: Function, arguments: &[RawArgument]) -> RawArgument {
        let _cancellation_guard = CancellationGuard::new();
        // SAFETY: guaranteed by the caller.
        unsafe { self.forward(function, arguments) }
    }

    /// Returns the dispatcher that this one wraps, if it passes calls through an interceptor.
    fn find_inner(&self) -> Option<&'static dyn Dispatcher> {
        None
    }
}

/// An object that stays alive for `'a`, and the `clGet*Info` function that queries it.
#[derive(Clone, Copy)]
pub struct ObjectRef<'a> {
    dispatcher: &'a dyn Dispatcher,
    object_type: ObjectType,
    handle: RawArgument,
    /// The query function, and the argument that it takes before `param_name`.
    query: (Function, Option<RawArgument>),
}

impl<'a> ObjectRef<'a> {
    /// # Safety
    /// `handle` is an object of `object_type`, which `dispatcher` reaches and which outlives `'a`.
    #[inline]
    pub unsafe fn new(
        dispatcher: &'a dyn Dispatcher,
        object_type: ObjectType,
        handle: RawArgument,
    ) -> Self {
        let function = match object_type {
            ObjectType::Platform => Function::clGetPlatformInfo,
            ObjectType::Device => Function::clGetDeviceInfo,
            ObjectType::Context => Function::clGetContextInfo,
            ObjectType::Queue => Function::clGetCommandQueueInfo,
            ObjectType::Buffer | ObjectType::Image | ObjectType::Pipe => {
                Function::clGetMemObjectInfo
            }
            ObjectType::Sampler => Function::clGetSamplerInfo,
            ObjectType::Program => Function::clGetProgramInfo,
            ObjectType::Kernel => Function::clGetKernelInfo,
            ObjectType::Event => Function::clGetEventInfo,
            ObjectType::CommandBuffer => Function::clGetCommandBufferInfoKHR,
            ObjectType::Command => Function::clGetMutableCommandInfoKHR,
            ObjectType::Semaphore => Function::clGetSemaphoreInfoKHR,
            // An allocation is only an address, which `query_info` rejects.
            ObjectType::Allocation => Function::clGetMemAllocInfoINTEL,
        };
        ObjectRef { dispatcher, object_type, handle, query: (function, None) }
    }

    pub fn object_type(self) -> ObjectType {
        self.object_type
    }

    pub fn handle(self) -> RawArgument {
        self.handle
    }

    pub fn dispatcher(self) -> &'a dyn Dispatcher {
        self.dispatcher
    }

    /// Returns the object as the driver has it; see [`Dispatcher::find_inner`].
    pub fn bypass_nesting(self) -> Self {
        ObjectRef { dispatcher: self.dispatcher.find_inner().unwrap_or(self.dispatcher), ..self }
    }

    /// Determines which type of memory object a `cl_mem` is.
    pub fn with_mem_type(self, object_type: ObjectType) -> Self {
        assert!(object_type.accepts(self.object_type));
        ObjectRef { object_type, ..self }
    }

    /// Queries a memory object with `clGetImageInfo`.
    pub fn as_image(self) -> Self {
        self.with_query(ObjectType::Buffer, Function::clGetImageInfo, None)
    }

    /// Queries an event with `clGetEventProfilingInfo`.
    pub fn as_profiling(self) -> Self {
        self.with_query(ObjectType::Event, Function::clGetEventProfilingInfo, None)
    }

    /// Queries a kernel with `clGetKernelArgInfo`.
    pub fn for_argument(self, index: u32) -> Self {
        self.with_query(ObjectType::Kernel, Function::clGetKernelArgInfo, Some(index.into()))
    }

    /// Queries a kernel with `clGetKernelWorkGroupInfo`, or a program with `clGetProgramBuildInfo`.
    pub fn for_device(self, device: ObjectRef<'a>) -> Self {
        assert_eq!(device.object_type, ObjectType::Device);
        let (object_type, function) = match self.object_type {
            ObjectType::Kernel => (ObjectType::Kernel, Function::clGetKernelWorkGroupInfo),
            _ => (ObjectType::Program, Function::clGetProgramBuildInfo),
        };
        self.with_query(object_type, function, Some(device.handle))
    }

    fn with_query(
        self,
        expected: ObjectType,
        function: Function,
        extra: Option<RawArgument>,
    ) -> Self {
        assert!(expected.accepts(self.object_type));
        ObjectRef { query: (function, extra), ..self }
    }

    #[inline]
    pub fn query_value<T: Pod>(self, name: u32) -> Result<T, Status> {
        let mut value = T::zeroed();
        self.query_info(name, bytemuck::bytes_of_mut(&mut value)).map(|_| value)
    }

    pub fn query_list<T: Pod>(self, name: u32) -> Result<Vec<T>, Status> {
        let size = self.query_info(name, &mut [])?;
        if size > MAX_PARAM_VALUE_BYTES {
            return Err(CL_INVALID_VALUE);
        }
        let mut list = Vec::new();
        list.try_reserve_exact(size / size_of::<T>()).or(Err(CL_OUT_OF_HOST_MEMORY))?;
        list.resize(size / size_of::<T>(), T::zeroed());
        self.query_info(name, bytemuck::cast_slice_mut(&mut list)).map(|_| list)
    }

    /// Returns a value of 4 or 8 bytes.
    pub fn query_integer(self, name: u32) -> Option<u64> {
        let bytes = self.query_list::<u8>(name).ok()?;
        matches!(bytes.len(), 4 | 8).then(|| super::read_integer(&bytes))
    }

    /// Returns an array of `size_t`.
    pub fn query_sizes(self, name: u32) -> Option<Vec<u64>> {
        Some(self.query_list::<usize>(name).ok()?.into_iter().map(Scalar::to_raw).collect())
    }

    pub fn query_text(self, name: u32) -> Result<String, Status> {
        let bytes = self.query_list::<u8>(name)?;
        let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        Ok(String::from_utf8_lossy(text).into_owned())
    }

    /// Returns true if this device belongs to PoCL.
    pub fn is_pocl_device(self) -> bool {
        let platform = self.query_object(cl_sys::CL_DEVICE_PLATFORM);
        let name = platform.and_then(|it| it.query_text(cl_sys::CL_PLATFORM_NAME).ok());
        name.is_some_and(|name| name == "Portable Computing Language")
    }

    /// Returns the first two numbers in a text such as "OpenCL 1.2 vendor"; 0 for a missing one.
    pub fn query_version(self, name: u32) -> (u32, u32) {
        let text = self.query_text(name).unwrap_or_default();
        let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok());
        (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
    }

    /// Returns the objects that a query lists, such as a context's devices.
    pub fn query_objects(self, name: u32) -> Vec<ObjectRef<'a>> {
        let mut params = self.query.0.signature().params.iter();
        let value_type =
            params.find_map(|param| param.element.value_type.find_param_value(name.into()));
        let Some(ValueType::Handle(object_type)) = value_type.map(|it| it.element.value_type)
        else {
            return Vec::new();
        };
        let handles = self.query_sizes(name).unwrap_or_default().into_iter();
        // SAFETY: an object keeps alive those that it refers to, and the description gives the type.
        let wrap = |handle| unsafe { ObjectRef::new(self.dispatcher, object_type, handle) };
        handles.filter(|&handle| handle != 0).map(wrap).collect()
    }

    /// Returns the object that a query names, such as a queue's device.
    pub fn query_object(self, name: u32) -> Option<ObjectRef<'a>> {
        self.query_objects(name).first().copied()
    }

    /// Returns an image's size in the three coordinates of a transfer.
    pub fn query_image_extent(self) -> Option<[u64; 3]> {
        use super::constants::*;
        let query = |name| self.as_image().query_integer(name).map(|size| size.max(1));
        let (height, depth) = match self.query_integer(CL_MEM_TYPE)? as u32 {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => (CL_IMAGE_ARRAY_SIZE, CL_IMAGE_DEPTH),
            CL_MEM_OBJECT_IMAGE2D_ARRAY => (CL_IMAGE_HEIGHT, CL_IMAGE_ARRAY_SIZE),
            _ => (CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH),
        };
        Some([query(CL_IMAGE_WIDTH)?, query(height)?, query(depth)?])
    }

    /// Returns the channel orders and types that this context supports for such images.
    pub fn query_image_formats(self, flags: u64, image_type: u32) -> Option<Vec<[u32; 2]>> {
        assert_eq!(self.object_type, ObjectType::Context);
        let query = |formats: &mut [[u32; 2]]| {
            let mut count = 0u32;
            let (capacity, list) = to_array_arguments(formats);
            let arguments =
                [self.handle, flags, image_type.into(), capacity, list, &raw mut count as _];
            // SAFETY: the context is alive, and the driver writes only `capacity` formats and `count`.
            let status =
                unsafe { self.dispatcher.call(Function::clGetSupportedImageFormats, &arguments) };
            (status == 0).then_some(count as u16)
        };
        let mut formats = vec![[0; 2]; query(&mut [])?.into()];
        query(&mut formats).map(|_| formats)
    }

    /// Returns one number from `clGetKernelSubGroupInfo`, for a kernel from [`Self::for_device`].
    pub fn query_sub_groups(self, name: u32, local_size: &[u64]) -> Option<u64> {
        let (Function::clGetKernelWorkGroupInfo, Some(device)) = self.query else { return None };
        let mut input: Vec<usize> = local_size.iter().map(|&size| size as usize).collect();
        let (input_size, input) = to_array_arguments(bytemuck::cast_slice_mut::<_, u8>(&mut input));
        let mut value = 0usize;
        let (value_size, output) = to_array_arguments(bytemuck::bytes_of_mut(&mut value));
        let arguments =
            [self.handle, device, name.into(), input_size, input, value_size, output, 0];
        // SAFETY: both objects are alive, and each pointer comes with its size.
        let status = unsafe { self.dispatcher.call(Function::clGetKernelSubGroupInfo, &arguments) };
        (status == 0).then_some(value as u64)
    }

    /// Fills `param_value`, and returns the size of the whole value.
    #[inline]
    fn query_info(self, name: u32, param_value: &mut [u8]) -> Result<usize, Status> {
        // For this query the driver writes through the pointers that it finds in `param_value`.
        let has_pointers =
            self.object_type == ObjectType::Program && name == cl_sys::CL_PROGRAM_BINARIES;
        if self.object_type == ObjectType::Allocation || has_pointers {
            return Err(CL_INVALID_VALUE);
        }
        let mut size = 0usize;
        let ((capacity, param_value), size_ret) =
            (to_array_arguments(param_value), &raw mut size as _);
        let arguments: &[RawArgument] = match self.query.1 {
            None => &[self.handle, name.into(), capacity, param_value, size_ret],
            Some(extra) => &[self.handle, extra, name.into(), capacity, param_value, size_ret],
        };
        // SAFETY: the object is alive, and the driver writes only `capacity` bytes and `size`.
        match Status::from_raw(unsafe { self.dispatcher.call(self.query.0, arguments) }) {
            CL_SUCCESS => Ok(size),
            status => Err(status),
        }
    }
}

/// Returns the length and the address of `array`; the address is NULL if it is empty.
fn to_array_arguments<T>(array: &mut [T]) -> (RawArgument, RawArgument) {
    (array.len() as _, if array.is_empty() { 0 } else { array.as_mut_ptr() as _ })
}

/// Answers a query with `value`, through the last three arguments of a `clGet*Info` function.
///
/// # Safety
/// `param_value` is NULL or has `capacity` writable bytes, and `size_ret` is NULL or writable.
pub unsafe fn write_param_value(
    value: &[u8],
    capacity: RawArgument,
    param_value: RawArgument,
    size_ret: RawArgument,
) -> Result<RawArgument, Status> {
    if param_value != 0 && capacity < value.len() as RawArgument {
        return Err(CL_INVALID_VALUE);
    }
    // SAFETY: guaranteed by the caller.
    unsafe {
        if param_value != 0 {
            (param_value as *mut u8).copy_from(value.as_ptr(), value.len());
        }
        (size_ret as *mut usize).as_mut().into_iter().for_each(|size| *size = value.len());
    }
    Ok(0)
}

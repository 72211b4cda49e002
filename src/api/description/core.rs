//! The functions of the ICD dispatch table, in slot order. See `README.md` for the attributes.

#[cl(slot = 0, version = "1.0", loader)]
fn clGetPlatformIDs(
    num_entries: cl_uint,
    #[len(num_entries)] #[filled(num_platforms)] platforms: *mut cl_platform_id,
    num_platforms: *mut cl_uint,
) -> cl_int;

#[cl(slot = 1, version = "1.0")]
fn clGetPlatformInfo(
    platform: cl_platform_id,
    param_name: cl_platform_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 2, version = "1.0", loader)]
fn clGetDeviceIDs(
    platform: cl_platform_id,
    device_type: cl_device_type,
    num_entries: cl_uint,
    #[len(num_entries)] #[filled(num_devices)] devices: *mut cl_device_id,
    num_devices: *mut cl_uint,
) -> cl_int;

#[cl(slot = 3, version = "1.0")]
fn clGetDeviceInfo(
    device: cl_device_id,
    param_name: cl_device_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 4, version = "1.0", loader)]
fn clCreateContext(
    #[properties] properties: *const cl_context_properties,
    num_devices: cl_uint,
    #[len(num_devices)] devices: *const cl_device_id,
    pfn_notify: context_error_callback,
    user_data: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_context;

#[cl(slot = 5, version = "1.0", loader)]
fn clCreateContextFromType(
    #[properties] properties: *const cl_context_properties,
    device_type: cl_device_type,
    pfn_notify: context_error_callback,
    user_data: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_context;

#[cl(slot = 6, version = "1.0", retains)]
fn clRetainContext(context: cl_context) -> cl_int;

#[cl(slot = 7, version = "1.0", releases)]
fn clReleaseContext(context: cl_context) -> cl_int;

#[cl(slot = 8, version = "1.0")]
fn clGetContextInfo(
    context: cl_context,
    param_name: cl_context_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 9, version = "1.0")]
fn clCreateCommandQueue(
    context: cl_context,
    device: cl_device_id,
    properties: cl_command_queue_properties,
    errcode_ret: *mut cl_int,
) -> cl_command_queue;

#[cl(slot = 10, version = "1.0", retains)]
fn clRetainCommandQueue(command_queue: cl_command_queue) -> cl_int;

#[cl(slot = 11, version = "1.0", releases)]
fn clReleaseCommandQueue(command_queue: cl_command_queue) -> cl_int;

#[cl(slot = 12, version = "1.0")]
fn clGetCommandQueueInfo(
    command_queue: cl_command_queue,
    param_name: cl_command_queue_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 13, version = "1.0")]
fn clSetCommandQueueProperty(
    command_queue: cl_command_queue,
    properties: cl_command_queue_properties,
    enable: cl_bool,
    old_properties: *mut cl_command_queue_properties,
) -> cl_int;

#[cl(slot = 14, version = "1.0")]
fn clCreateBuffer(
    context: cl_context,
    flags: cl_mem_flags,
    size: size_t,
    host_ptr: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(slot = 15, version = "1.0")]
fn clCreateImage2D(
    context: cl_context,
    flags: cl_mem_flags,
    image_format: *const cl_image_format,
    image_width: size_t,
    image_height: size_t,
    image_row_pitch: size_t,
    host_ptr: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(slot = 16, version = "1.0")]
fn clCreateImage3D(
    context: cl_context,
    flags: cl_mem_flags,
    image_format: *const cl_image_format,
    image_width: size_t,
    image_height: size_t,
    image_depth: size_t,
    image_row_pitch: size_t,
    image_slice_pitch: size_t,
    host_ptr: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(slot = 17, version = "1.0", retains)]
fn clRetainMemObject(memobj: cl_mem) -> cl_int;

#[cl(slot = 18, version = "1.0", releases)]
fn clReleaseMemObject(memobj: cl_mem) -> cl_int;

#[cl(slot = 19, version = "1.0")]
fn clGetSupportedImageFormats(
    context: cl_context,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    num_entries: cl_uint,
    #[len(num_entries)] #[filled(num_image_formats)] image_formats: *mut cl_image_format,
    num_image_formats: *mut cl_uint,
) -> cl_int;

#[cl(slot = 20, version = "1.0")]
fn clGetMemObjectInfo(
    memobj: cl_mem,
    param_name: cl_mem_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 21, version = "1.0")]
fn clGetImageInfo(
    image: cl_mem,
    param_name: cl_image_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 22, version = "1.0")]
fn clCreateSampler(
    context: cl_context,
    normalized_coords: cl_bool,
    addressing_mode: cl_addressing_mode,
    filter_mode: cl_filter_mode,
    errcode_ret: *mut cl_int,
) -> cl_sampler;

#[cl(slot = 23, version = "1.0", retains)]
fn clRetainSampler(sampler: cl_sampler) -> cl_int;

#[cl(slot = 24, version = "1.0", releases)]
fn clReleaseSampler(sampler: cl_sampler) -> cl_int;

#[cl(slot = 25, version = "1.0")]
fn clGetSamplerInfo(
    sampler: cl_sampler,
    param_name: cl_sampler_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 26, version = "1.0")]
fn clCreateProgramWithSource(
    context: cl_context,
    count: cl_uint,
    #[sources(count)] strings: *mut *const c_char,
    #[len(count)] lengths: *const size_t,
    errcode_ret: *mut cl_int,
) -> cl_program;

#[cl(slot = 27, version = "1.0")]
fn clCreateProgramWithBinary(
    context: cl_context,
    num_devices: cl_uint,
    #[len(num_devices)] device_list: *const cl_device_id,
    #[len(num_devices)] lengths: *const size_t,
    #[binaries(num_devices)] binaries: *mut *const c_uchar,
    #[len(num_devices)] #[shown_as(error_code)] binary_status: *mut cl_int,
    errcode_ret: *mut cl_int,
) -> cl_program;

#[cl(slot = 28, version = "1.0", retains)]
fn clRetainProgram(program: cl_program) -> cl_int;

#[cl(slot = 29, version = "1.0", releases)]
fn clReleaseProgram(program: cl_program) -> cl_int;

#[cl(slot = 30, version = "1.0")]
fn clBuildProgram(
    program: cl_program,
    num_devices: cl_uint,
    #[len(num_devices)] device_list: *const cl_device_id,
    options: *const c_char,
    pfn_notify: program_callback,
    user_data: *mut c_void,
) -> cl_int;

#[cl(slot = 31, version = "1.0", loader)]
fn clUnloadCompiler() -> cl_int;

#[cl(slot = 32, version = "1.0")]
fn clGetProgramInfo(
    program: cl_program,
    param_name: cl_program_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 33, version = "1.0")]
fn clGetProgramBuildInfo(
    program: cl_program,
    device: cl_device_id,
    param_name: cl_program_build_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 34, version = "1.0")]
fn clCreateKernel(
    program: cl_program,
    kernel_name: *const c_char,
    errcode_ret: *mut cl_int,
) -> cl_kernel;

#[cl(slot = 35, version = "1.0")]
fn clCreateKernelsInProgram(
    program: cl_program,
    num_kernels: cl_uint,
    #[len(num_kernels)] #[filled(num_kernels_ret)] kernels: *mut cl_kernel,
    num_kernels_ret: *mut cl_uint,
) -> cl_int;

#[cl(slot = 36, version = "1.0", retains)]
fn clRetainKernel(kernel: cl_kernel) -> cl_int;

#[cl(slot = 37, version = "1.0", releases)]
fn clReleaseKernel(kernel: cl_kernel) -> cl_int;

#[cl(slot = 38, version = "1.0", sets_argument)]
fn clSetKernelArg(
    kernel: cl_kernel,
    arg_index: cl_uint,
    arg_size: size_t,
    #[bytes(arg_size)] arg_value: *const c_void,
) -> cl_int;

#[cl(slot = 39, version = "1.0")]
fn clGetKernelInfo(
    kernel: cl_kernel,
    param_name: cl_kernel_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 40, version = "1.0")]
fn clGetKernelWorkGroupInfo(
    kernel: cl_kernel,
    device: cl_device_id,
    param_name: cl_kernel_work_group_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 41, version = "1.0", waits)]
fn clWaitForEvents(num_events: cl_uint, #[len(num_events)] event_list: *const cl_event) -> cl_int;

#[cl(slot = 42, version = "1.0")]
fn clGetEventInfo(
    event: cl_event,
    param_name: cl_event_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 43, version = "1.0", retains)]
fn clRetainEvent(event: cl_event) -> cl_int;

#[cl(slot = 44, version = "1.0", releases)]
fn clReleaseEvent(event: cl_event) -> cl_int;

#[cl(slot = 45, version = "1.0")]
fn clGetEventProfilingInfo(
    event: cl_event,
    param_name: cl_profiling_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 46, version = "1.0")]
fn clFlush(command_queue: cl_command_queue) -> cl_int;

#[cl(slot = 47, version = "1.0", waits)]
fn clFinish(command_queue: cl_command_queue) -> cl_int;

#[cl(slot = 48, version = "1.0")]
fn clEnqueueReadBuffer(
    command_queue: cl_command_queue,
    #[reads] buffer: cl_mem,
    blocking_read: cl_bool,
    offset: size_t,
    size: size_t,
    #[writes] ptr: *mut c_void,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 49, version = "1.0")]
fn clEnqueueWriteBuffer(
    command_queue: cl_command_queue,
    #[writes] buffer: cl_mem,
    blocking_write: cl_bool,
    offset: size_t,
    size: size_t,
    #[reads] ptr: *const c_void,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 50, version = "1.0")]
fn clEnqueueCopyBuffer(
    command_queue: cl_command_queue,
    #[reads] src_buffer: cl_mem,
    #[writes] dst_buffer: cl_mem,
    src_offset: size_t,
    dst_offset: size_t,
    size: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 51, version = "1.0")]
fn clEnqueueReadImage(
    command_queue: cl_command_queue,
    #[reads] image: cl_mem,
    blocking_read: cl_bool,
    #[len(3)] origin: *const size_t,
    #[len(3)] region: *const size_t,
    row_pitch: size_t,
    slice_pitch: size_t,
    #[writes] ptr: *mut c_void,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 52, version = "1.0")]
fn clEnqueueWriteImage(
    command_queue: cl_command_queue,
    #[writes] image: cl_mem,
    blocking_write: cl_bool,
    #[len(3)] origin: *const size_t,
    #[len(3)] region: *const size_t,
    input_row_pitch: size_t,
    input_slice_pitch: size_t,
    #[reads] ptr: *const c_void,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 53, version = "1.0")]
fn clEnqueueCopyImage(
    command_queue: cl_command_queue,
    #[reads] src_image: cl_mem,
    #[writes] dst_image: cl_mem,
    #[len(3)] src_origin: *const size_t,
    #[len(3)] dst_origin: *const size_t,
    #[len(3)] region: *const size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 54, version = "1.0")]
fn clEnqueueCopyImageToBuffer(
    command_queue: cl_command_queue,
    #[reads] src_image: cl_mem,
    #[writes] dst_buffer: cl_mem,
    #[len(3)] src_origin: *const size_t,
    #[len(3)] region: *const size_t,
    dst_offset: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 55, version = "1.0")]
fn clEnqueueCopyBufferToImage(
    command_queue: cl_command_queue,
    #[reads] src_buffer: cl_mem,
    #[writes] dst_image: cl_mem,
    src_offset: size_t,
    #[len(3)] dst_origin: *const size_t,
    #[len(3)] region: *const size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 56, version = "1.0")]
fn clEnqueueMapBuffer(
    command_queue: cl_command_queue,
    #[maps] buffer: cl_mem,
    blocking_map: cl_bool,
    map_flags: cl_map_flags,
    offset: size_t,
    size: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
    errcode_ret: *mut cl_int,
) -> *mut c_void;

#[cl(slot = 57, version = "1.0")]
fn clEnqueueMapImage(
    command_queue: cl_command_queue,
    #[maps] image: cl_mem,
    blocking_map: cl_bool,
    map_flags: cl_map_flags,
    #[len(3)] origin: *const size_t,
    #[len(3)] region: *const size_t,
    image_row_pitch: *mut size_t,
    image_slice_pitch: *mut size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
    errcode_ret: *mut cl_int,
) -> *mut c_void;

#[cl(slot = 58, version = "1.0")]
fn clEnqueueUnmapMemObject(
    command_queue: cl_command_queue,
    memobj: cl_mem,
    mapped_ptr: *mut c_void,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 59, version = "1.0", launches)]
fn clEnqueueNDRangeKernel(
    command_queue: cl_command_queue,
    kernel: cl_kernel,
    work_dim: cl_uint,
    #[dimensions(work_dim)] global_work_offset: *const size_t,
    #[dimensions(work_dim)] global_work_size: *const size_t,
    #[dimensions(work_dim)] local_work_size: *const size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 60, version = "1.0", launches)]
fn clEnqueueTask(
    command_queue: cl_command_queue,
    kernel: cl_kernel,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 61, version = "1.0")]
fn clEnqueueNativeKernel(
    command_queue: cl_command_queue,
    user_func: native_kernel,
    args: *mut c_void,
    cb_args: size_t,
    num_mem_objects: cl_uint,
    #[len(num_mem_objects)] mem_list: *const cl_mem,
    #[opaque] args_mem_loc: *mut *const c_void,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 62, version = "1.0")]
fn clEnqueueMarker(command_queue: cl_command_queue, event: *mut cl_event) -> cl_int;

#[cl(slot = 63, version = "1.0")]
fn clEnqueueWaitForEvents(
    command_queue: cl_command_queue,
    num_events: cl_uint,
    #[len(num_events)] event_list: *const cl_event,
) -> cl_int;

#[cl(slot = 64, version = "1.0")]
fn clEnqueueBarrier(command_queue: cl_command_queue) -> cl_int;

#[cl(slot = 65, version = "1.0", loader)]
fn clGetExtensionFunctionAddress(func_name: *const c_char) -> *mut c_void;

#[cl(slot = 66, version = "1.0", extension = "cl_khr_gl_sharing")]
fn clCreateFromGLBuffer(
    context: cl_context,
    flags: cl_mem_flags,
    bufobj: cl_GLuint,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(slot = 67, version = "1.0", extension = "cl_khr_gl_sharing")]
fn clCreateFromGLTexture2D(
    context: cl_context,
    flags: cl_mem_flags,
    target: cl_GLenum,
    miplevel: cl_GLint,
    texture: cl_GLuint,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(slot = 68, version = "1.0", extension = "cl_khr_gl_sharing")]
fn clCreateFromGLTexture3D(
    context: cl_context,
    flags: cl_mem_flags,
    target: cl_GLenum,
    miplevel: cl_GLint,
    texture: cl_GLuint,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(slot = 69, version = "1.0", extension = "cl_khr_gl_sharing")]
fn clCreateFromGLRenderbuffer(
    context: cl_context,
    flags: cl_mem_flags,
    renderbuffer: cl_GLuint,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(slot = 70, version = "1.0", extension = "cl_khr_gl_sharing")]
fn clGetGLObjectInfo(
    memobj: cl_mem,
    gl_object_type: *mut cl_gl_object_type,
    gl_object_name: *mut cl_GLuint,
) -> cl_int;

#[cl(slot = 71, version = "1.0", extension = "cl_khr_gl_sharing")]
fn clGetGLTextureInfo(
    memobj: cl_mem,
    param_name: cl_gl_texture_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 72, version = "1.0", extension = "cl_khr_gl_sharing")]
fn clEnqueueAcquireGLObjects(
    command_queue: cl_command_queue,
    num_objects: cl_uint,
    #[len(num_objects)] mem_objects: *const cl_mem,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 73, version = "1.0", extension = "cl_khr_gl_sharing")]
fn clEnqueueReleaseGLObjects(
    command_queue: cl_command_queue,
    num_objects: cl_uint,
    #[len(num_objects)] mem_objects: *const cl_mem,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 74, version = "1.0", extension = "cl_khr_gl_sharing", loader)]
fn clGetGLContextInfoKHR(
    #[properties] properties: *const cl_context_properties,
    param_name: cl_gl_context_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 81, version = "1.1")]
fn clSetEventCallback(
    event: cl_event,
    #[shown_as(execution_status)] command_exec_callback_type: cl_int,
    pfn_notify: event_callback,
    user_data: *mut c_void,
) -> cl_int;

#[cl(slot = 82, version = "1.1")]
fn clCreateSubBuffer(
    buffer: cl_mem,
    flags: cl_mem_flags,
    buffer_create_type: cl_buffer_create_type,
    #[shown_as(cl_buffer_region)] buffer_create_info: *const c_void,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(slot = 83, version = "1.1")]
fn clSetMemObjectDestructorCallback(
    memobj: cl_mem,
    pfn_notify: mem_callback,
    user_data: *mut c_void,
) -> cl_int;

#[cl(slot = 84, version = "1.1")]
fn clCreateUserEvent(context: cl_context, errcode_ret: *mut cl_int) -> cl_event;

#[cl(slot = 85, version = "1.1")]
fn clSetUserEventStatus(
    event: cl_event,
    #[shown_as(execution_status)] execution_status: cl_int,
) -> cl_int;

#[cl(slot = 86, version = "1.1")]
fn clEnqueueReadBufferRect(
    command_queue: cl_command_queue,
    #[reads] buffer: cl_mem,
    blocking_read: cl_bool,
    #[len(3)] buffer_origin: *const size_t,
    #[len(3)] host_origin: *const size_t,
    #[len(3)] region: *const size_t,
    buffer_row_pitch: size_t,
    buffer_slice_pitch: size_t,
    host_row_pitch: size_t,
    host_slice_pitch: size_t,
    #[writes] ptr: *mut c_void,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 87, version = "1.1")]
fn clEnqueueWriteBufferRect(
    command_queue: cl_command_queue,
    #[writes] buffer: cl_mem,
    blocking_write: cl_bool,
    #[len(3)] buffer_origin: *const size_t,
    #[len(3)] host_origin: *const size_t,
    #[len(3)] region: *const size_t,
    buffer_row_pitch: size_t,
    buffer_slice_pitch: size_t,
    host_row_pitch: size_t,
    host_slice_pitch: size_t,
    #[reads] ptr: *const c_void,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 88, version = "1.1")]
fn clEnqueueCopyBufferRect(
    command_queue: cl_command_queue,
    #[reads] src_buffer: cl_mem,
    #[writes] dst_buffer: cl_mem,
    #[len(3)] src_origin: *const size_t,
    #[len(3)] dst_origin: *const size_t,
    #[len(3)] region: *const size_t,
    src_row_pitch: size_t,
    src_slice_pitch: size_t,
    dst_row_pitch: size_t,
    dst_slice_pitch: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 89, version = "1.1", extension = "cl_ext_device_fission")]
fn clCreateSubDevicesEXT(
    in_device: cl_device_id,
    #[properties] properties: *const cl_device_partition_property_ext,
    num_entries: cl_uint,
    #[len(num_entries)] #[filled(num_devices)] out_devices: *mut cl_device_id,
    num_devices: *mut cl_uint,
) -> cl_int;

#[cl(slot = 90, version = "1.1", extension = "cl_ext_device_fission", retains)]
fn clRetainDeviceEXT(device: cl_device_id) -> cl_int;

#[cl(slot = 91, version = "1.1", extension = "cl_ext_device_fission", releases)]
fn clReleaseDeviceEXT(device: cl_device_id) -> cl_int;

#[cl(slot = 92, version = "1.1", extension = "cl_khr_gl_event")]
fn clCreateEventFromGLsyncKHR(
    context: cl_context,
    sync: cl_GLsync,
    errcode_ret: *mut cl_int,
) -> cl_event;

#[cl(slot = 93, version = "1.2")]
fn clCreateSubDevices(
    in_device: cl_device_id,
    #[properties] properties: *const cl_device_partition_property,
    num_devices: cl_uint,
    #[len(num_devices)] #[filled(num_devices_ret)] out_devices: *mut cl_device_id,
    num_devices_ret: *mut cl_uint,
) -> cl_int;

#[cl(slot = 94, version = "1.2", retains)]
fn clRetainDevice(device: cl_device_id) -> cl_int;

#[cl(slot = 95, version = "1.2", releases)]
fn clReleaseDevice(device: cl_device_id) -> cl_int;

#[cl(slot = 96, version = "1.2")]
fn clCreateImage(
    context: cl_context,
    flags: cl_mem_flags,
    image_format: *const cl_image_format,
    image_desc: *const cl_image_desc,
    host_ptr: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(slot = 97, version = "1.2")]
fn clCreateProgramWithBuiltInKernels(
    context: cl_context,
    num_devices: cl_uint,
    #[len(num_devices)] device_list: *const cl_device_id,
    kernel_names: *const c_char,
    errcode_ret: *mut cl_int,
) -> cl_program;

#[cl(slot = 98, version = "1.2")]
fn clCompileProgram(
    program: cl_program,
    num_devices: cl_uint,
    #[len(num_devices)] device_list: *const cl_device_id,
    options: *const c_char,
    num_input_headers: cl_uint,
    #[len(num_input_headers)] input_headers: *const cl_program,
    #[texts(num_input_headers)] header_include_names: *mut *const c_char,
    pfn_notify: program_callback,
    user_data: *mut c_void,
) -> cl_int;

#[cl(slot = 99, version = "1.2")]
fn clLinkProgram(
    context: cl_context,
    num_devices: cl_uint,
    #[len(num_devices)] device_list: *const cl_device_id,
    options: *const c_char,
    num_input_programs: cl_uint,
    #[len(num_input_programs)] input_programs: *const cl_program,
    pfn_notify: program_callback,
    user_data: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_program;

#[cl(slot = 100, version = "1.2")]
fn clUnloadPlatformCompiler(platform: cl_platform_id) -> cl_int;

#[cl(slot = 101, version = "1.2")]
fn clGetKernelArgInfo(
    kernel: cl_kernel,
    arg_index: cl_uint,
    param_name: cl_kernel_arg_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 102, version = "1.2")]
fn clEnqueueFillBuffer(
    command_queue: cl_command_queue,
    #[writes] buffer: cl_mem,
    pattern: *const c_void,
    pattern_size: size_t,
    offset: size_t,
    size: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 103, version = "1.2")]
fn clEnqueueFillImage(
    command_queue: cl_command_queue,
    #[writes] image: cl_mem,
    fill_color: *const c_void,
    #[len(3)] origin: *const size_t,
    #[len(3)] region: *const size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 104, version = "1.2")]
fn clEnqueueMigrateMemObjects(
    command_queue: cl_command_queue,
    num_mem_objects: cl_uint,
    #[len(num_mem_objects)] mem_objects: *const cl_mem,
    flags: cl_mem_migration_flags,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 105, version = "1.2")]
fn clEnqueueMarkerWithWaitList(
    command_queue: cl_command_queue,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 106, version = "1.2")]
fn clEnqueueBarrierWithWaitList(
    command_queue: cl_command_queue,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 107, version = "1.2", loader)]
fn clGetExtensionFunctionAddressForPlatform(
    platform: cl_platform_id,
    func_name: *const c_char,
) -> *mut c_void;

#[cl(slot = 108, version = "1.2", extension = "cl_khr_gl_sharing")]
fn clCreateFromGLTexture(
    context: cl_context,
    flags: cl_mem_flags,
    target: cl_GLenum,
    miplevel: cl_GLint,
    texture: cl_GLuint,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(slot = 119, version = "1.0", extension = "cl_khr_egl_image")]
fn clCreateFromEGLImageKHR(
    context: cl_context,
    egldisplay: CLeglDisplayKHR,
    eglimage: CLeglImageKHR,
    flags: cl_mem_flags,
    #[properties] properties: *const cl_egl_image_properties_khr,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(slot = 120, version = "1.0", extension = "cl_khr_egl_image")]
fn clEnqueueAcquireEGLObjectsKHR(
    command_queue: cl_command_queue,
    num_objects: cl_uint,
    #[len(num_objects)] mem_objects: *const cl_mem,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 121, version = "1.0", extension = "cl_khr_egl_image")]
fn clEnqueueReleaseEGLObjectsKHR(
    command_queue: cl_command_queue,
    num_objects: cl_uint,
    #[len(num_objects)] mem_objects: *const cl_mem,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 122, version = "1.0", extension = "cl_khr_egl_event")]
fn clCreateEventFromEGLSyncKHR(
    context: cl_context,
    sync: CLeglSyncKHR,
    display: CLeglDisplayKHR,
    errcode_ret: *mut cl_int,
) -> cl_event;

#[cl(slot = 123, version = "2.0")]
fn clCreateCommandQueueWithProperties(
    context: cl_context,
    device: cl_device_id,
    #[properties] properties: *const cl_queue_properties,
    errcode_ret: *mut cl_int,
) -> cl_command_queue;

#[cl(slot = 124, version = "2.0")]
fn clCreatePipe(
    context: cl_context,
    flags: cl_mem_flags,
    pipe_packet_size: cl_uint,
    pipe_max_packets: cl_uint,
    #[properties] properties: *const cl_pipe_properties,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(slot = 125, version = "2.0")]
fn clGetPipeInfo(
    pipe: cl_mem,
    param_name: cl_pipe_info,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 126, version = "2.0", allocates)]
fn clSVMAlloc(
    context: cl_context,
    flags: cl_svm_mem_flags,
    size: size_t,
    alignment: cl_uint,
) -> *mut c_void;

#[cl(slot = 127, version = "2.0", frees)]
fn clSVMFree(context: cl_context, svm_pointer: *mut c_void);

#[cl(slot = 128, version = "2.0", frees)]
fn clEnqueueSVMFree(
    command_queue: cl_command_queue,
    num_svm_pointers: cl_uint,
    #[len(num_svm_pointers)] #[input] svm_pointers: *mut *mut c_void,
    pfn_free_func: svm_free_callback,
    user_data: *mut c_void,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 129, version = "2.0")]
fn clEnqueueSVMMemcpy(
    command_queue: cl_command_queue,
    blocking_copy: cl_bool,
    #[writes] dst_ptr: *mut c_void,
    #[reads] src_ptr: *const c_void,
    size: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 130, version = "2.0")]
fn clEnqueueSVMMemFill(
    command_queue: cl_command_queue,
    #[writes] svm_ptr: *mut c_void,
    pattern: *const c_void,
    pattern_size: size_t,
    size: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 131, version = "2.0")]
fn clEnqueueSVMMap(
    command_queue: cl_command_queue,
    blocking_map: cl_bool,
    flags: cl_map_flags,
    #[maps] svm_ptr: *mut c_void,
    size: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 132, version = "2.0")]
fn clEnqueueSVMUnmap(
    command_queue: cl_command_queue,
    svm_ptr: *mut c_void,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 133, version = "2.0")]
fn clCreateSamplerWithProperties(
    context: cl_context,
    #[properties] sampler_properties: *const cl_sampler_properties,
    errcode_ret: *mut cl_int,
) -> cl_sampler;

#[cl(slot = 134, version = "2.0", sets_argument)]
fn clSetKernelArgSVMPointer(
    kernel: cl_kernel,
    arg_index: cl_uint,
    arg_value: *const c_void,
) -> cl_int;

#[cl(slot = 135, version = "2.0")]
fn clSetKernelExecInfo(
    kernel: cl_kernel,
    param_name: cl_kernel_exec_info,
    param_value_size: size_t,
    param_value: *const c_void,
) -> cl_int;

#[cl(slot = 136, version = "2.0", extension = "cl_khr_subgroups")]
fn clGetKernelSubGroupInfoKHR(
    in_kernel: cl_kernel,
    in_device: cl_device_id,
    param_name: cl_kernel_sub_group_info,
    input_value_size: size_t,
    #[bytes(input_value_size)] input_value: *const c_void,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 137, version = "2.1")]
fn clCloneKernel(source_kernel: cl_kernel, errcode_ret: *mut cl_int) -> cl_kernel;

#[cl(slot = 138, version = "2.1")]
fn clCreateProgramWithIL(
    context: cl_context,
    #[code(length)] il: *const c_void,
    length: size_t,
    errcode_ret: *mut cl_int,
) -> cl_program;

#[cl(slot = 139, version = "2.1")]
fn clEnqueueSVMMigrateMem(
    command_queue: cl_command_queue,
    num_svm_pointers: cl_uint,
    #[len(num_svm_pointers)] #[input] svm_pointers: *mut *const c_void,
    #[len(num_svm_pointers)] sizes: *const size_t,
    flags: cl_mem_migration_flags,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(slot = 140, version = "2.1")]
fn clGetDeviceAndHostTimer(
    device: cl_device_id,
    device_timestamp: *mut cl_ulong,
    host_timestamp: *mut cl_ulong,
) -> cl_int;

#[cl(slot = 141, version = "2.1")]
fn clGetHostTimer(device: cl_device_id, host_timestamp: *mut cl_ulong) -> cl_int;

#[cl(slot = 142, version = "2.1")]
fn clGetKernelSubGroupInfo(
    kernel: cl_kernel,
    device: cl_device_id,
    param_name: cl_kernel_sub_group_info,
    input_value_size: size_t,
    #[bytes(input_value_size)] input_value: *const c_void,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(slot = 143, version = "2.1")]
fn clSetDefaultDeviceCommandQueue(
    context: cl_context,
    device: cl_device_id,
    command_queue: cl_command_queue,
) -> cl_int;

#[cl(slot = 144, version = "2.2")]
fn clSetProgramReleaseCallback(
    program: cl_program,
    pfn_notify: program_callback,
    user_data: *mut c_void,
) -> cl_int;

#[cl(slot = 145, version = "2.2")]
fn clSetProgramSpecializationConstant(
    program: cl_program,
    spec_id: cl_uint,
    spec_size: size_t,
    #[bytes(spec_size)] spec_value: *const c_void,
) -> cl_int;

#[cl(slot = 146, version = "3.0")]
fn clCreateBufferWithProperties(
    context: cl_context,
    #[properties] properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    size: size_t,
    host_ptr: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(slot = 147, version = "3.0")]
fn clCreateImageWithProperties(
    context: cl_context,
    #[properties] properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    image_format: *const cl_image_format,
    image_desc: *const cl_image_desc,
    host_ptr: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(slot = 148, version = "3.0")]
fn clSetContextDestructorCallback(
    context: cl_context,
    pfn_notify: context_callback,
    user_data: *mut c_void,
) -> cl_int;

#[cl(slot = 149, version = "3.1")]
fn clGetKernelSuggestedLocalWorkSize(
    command_queue: cl_command_queue,
    kernel: cl_kernel,
    work_dim: cl_uint,
    #[dimensions(work_dim)] global_work_offset: *const size_t,
    #[dimensions(work_dim)] global_work_size: *const size_t,
    #[dimensions(work_dim)] suggested_local_work_size: *mut size_t,
) -> cl_int;

//! Functions that programs obtain by address. See `README.md` for the attributes.

#[cl(number = 256, extension = "cl_arm_import_memory", exported)]
fn clImportMemoryARM(
    context: cl_context,
    flags: cl_mem_flags,
    #[properties] properties: *const cl_import_properties_arm,
    memory: *mut c_void,
    size: size_t,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(number = 257, extension = "cl_arm_shared_virtual_memory", allocates)]
fn clSVMAllocARM(
    context: cl_context,
    flags: cl_svm_mem_flags_arm,
    size: size_t,
    alignment: cl_uint,
) -> *mut c_void;

#[cl(number = 258, extension = "cl_arm_shared_virtual_memory", frees)]
fn clSVMFreeARM(context: cl_context, svm_pointer: *mut c_void);

#[cl(number = 259, extension = "cl_arm_shared_virtual_memory", frees)]
fn clEnqueueSVMFreeARM(
    command_queue: cl_command_queue,
    num_svm_pointers: cl_uint,
    #[len(num_svm_pointers)] #[input] svm_pointers: *mut *mut c_void,
    pfn_free_func: svm_free_callback,
    user_data: *mut c_void,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 260, extension = "cl_arm_shared_virtual_memory")]
fn clEnqueueSVMMemcpyARM(
    command_queue: cl_command_queue,
    blocking_copy: cl_bool,
    #[writes] dst_ptr: *mut c_void,
    #[reads] src_ptr: *const c_void,
    size: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 261, extension = "cl_arm_shared_virtual_memory")]
fn clEnqueueSVMMemFillARM(
    command_queue: cl_command_queue,
    #[writes] svm_ptr: *mut c_void,
    pattern: *const c_void,
    pattern_size: size_t,
    size: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 262, extension = "cl_arm_shared_virtual_memory")]
fn clEnqueueSVMMapARM(
    command_queue: cl_command_queue,
    blocking_map: cl_bool,
    flags: cl_map_flags,
    #[maps] svm_ptr: *mut c_void,
    size: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 263, extension = "cl_arm_shared_virtual_memory")]
fn clEnqueueSVMUnmapARM(
    command_queue: cl_command_queue,
    svm_ptr: *mut c_void,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 264, extension = "cl_arm_shared_virtual_memory", sets_argument)]
fn clSetKernelArgSVMPointerARM(
    kernel: cl_kernel,
    arg_index: cl_uint,
    arg_value: *const c_void,
) -> cl_int;

#[cl(number = 265, extension = "cl_arm_shared_virtual_memory")]
fn clSetKernelExecInfoARM(
    kernel: cl_kernel,
    param_name: cl_kernel_exec_info_arm,
    param_value_size: size_t,
    param_value: *const c_void,
) -> cl_int;

#[cl(number = 266, extension = "cl_khr_il_program")]
fn clCreateProgramWithILKHR(
    context: cl_context,
    #[code(length)] il: *const c_void,
    length: size_t,
    errcode_ret: *mut cl_int,
) -> cl_program;

#[cl(number = 267, extension = "cl_khr_create_command_queue")]
fn clCreateCommandQueueWithPropertiesKHR(
    context: cl_context,
    device: cl_device_id,
    #[properties] properties: *const cl_queue_properties_khr,
    errcode_ret: *mut cl_int,
) -> cl_command_queue;

#[cl(number = 268, extension = "cl_khr_terminate_context")]
fn clTerminateContextKHR(context: cl_context) -> cl_int;

#[cl(number = 269, extension = "cl_khr_suggested_local_work_size")]
fn clGetKernelSuggestedLocalWorkSizeKHR(
    command_queue: cl_command_queue,
    kernel: cl_kernel,
    work_dim: cl_uint,
    #[dimensions(work_dim)] global_work_offset: *const size_t,
    #[dimensions(work_dim)] global_work_size: *const size_t,
    #[dimensions(work_dim)] suggested_local_work_size: *mut size_t,
) -> cl_int;

#[cl(number = 270, extension = "cl_khr_command_buffer", exported)]
fn clCreateCommandBufferKHR(
    num_queues: cl_uint,
    #[len(num_queues)] queues: *const cl_command_queue,
    #[properties] properties: *const cl_command_buffer_properties_khr,
    errcode_ret: *mut cl_int,
) -> cl_command_buffer_khr;

#[cl(number = 271, extension = "cl_khr_command_buffer", exported)]
fn clFinalizeCommandBufferKHR(command_buffer: cl_command_buffer_khr) -> cl_int;

#[cl(number = 272, extension = "cl_khr_command_buffer", exported, retains)]
fn clRetainCommandBufferKHR(command_buffer: cl_command_buffer_khr) -> cl_int;

#[cl(number = 273, extension = "cl_khr_command_buffer", exported, releases)]
fn clReleaseCommandBufferKHR(command_buffer: cl_command_buffer_khr) -> cl_int;

#[cl(number = 274, extension = "cl_khr_command_buffer", exported)]
fn clEnqueueCommandBufferKHR(
    num_queues: cl_uint,
    #[len(num_queues)] #[input] queues: *mut cl_command_queue,
    command_buffer: cl_command_buffer_khr,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 275, extension = "cl_khr_command_buffer", revised)]
fn clCommandBarrierWithWaitListKHR(
    command_buffer: cl_command_buffer_khr,
    command_queue: cl_command_queue,
    properties: *const cl_command_properties_khr,
    num_sync_points_in_wait_list: cl_uint,
    sync_point_wait_list: *const cl_sync_point_khr,
    sync_point: *mut cl_sync_point_khr,
    mutable_handle: *mut cl_mutable_command_khr,
) -> cl_int;

#[cl(number = 276, extension = "cl_khr_command_buffer", revised)]
fn clCommandCopyBufferKHR(
    command_buffer: cl_command_buffer_khr,
    command_queue: cl_command_queue,
    properties: *const cl_command_properties_khr,
    src_buffer: cl_mem,
    dst_buffer: cl_mem,
    src_offset: size_t,
    dst_offset: size_t,
    size: size_t,
    num_sync_points_in_wait_list: cl_uint,
    sync_point_wait_list: *const cl_sync_point_khr,
    sync_point: *mut cl_sync_point_khr,
    mutable_handle: *mut cl_mutable_command_khr,
) -> cl_int;

#[cl(number = 277, extension = "cl_khr_command_buffer", revised)]
fn clCommandCopyBufferRectKHR(
    command_buffer: cl_command_buffer_khr,
    command_queue: cl_command_queue,
    properties: *const cl_command_properties_khr,
    src_buffer: cl_mem,
    dst_buffer: cl_mem,
    src_origin: *const size_t,
    dst_origin: *const size_t,
    region: *const size_t,
    src_row_pitch: size_t,
    src_slice_pitch: size_t,
    dst_row_pitch: size_t,
    dst_slice_pitch: size_t,
    num_sync_points_in_wait_list: cl_uint,
    sync_point_wait_list: *const cl_sync_point_khr,
    sync_point: *mut cl_sync_point_khr,
    mutable_handle: *mut cl_mutable_command_khr,
) -> cl_int;

#[cl(number = 278, extension = "cl_khr_command_buffer", revised)]
fn clCommandCopyBufferToImageKHR(
    command_buffer: cl_command_buffer_khr,
    command_queue: cl_command_queue,
    properties: *const cl_command_properties_khr,
    src_buffer: cl_mem,
    dst_image: cl_mem,
    src_offset: size_t,
    dst_origin: *const size_t,
    region: *const size_t,
    num_sync_points_in_wait_list: cl_uint,
    sync_point_wait_list: *const cl_sync_point_khr,
    sync_point: *mut cl_sync_point_khr,
    mutable_handle: *mut cl_mutable_command_khr,
) -> cl_int;

#[cl(number = 279, extension = "cl_khr_command_buffer", revised)]
fn clCommandCopyImageKHR(
    command_buffer: cl_command_buffer_khr,
    command_queue: cl_command_queue,
    properties: *const cl_command_properties_khr,
    src_image: cl_mem,
    dst_image: cl_mem,
    src_origin: *const size_t,
    dst_origin: *const size_t,
    region: *const size_t,
    num_sync_points_in_wait_list: cl_uint,
    sync_point_wait_list: *const cl_sync_point_khr,
    sync_point: *mut cl_sync_point_khr,
    mutable_handle: *mut cl_mutable_command_khr,
) -> cl_int;

#[cl(number = 280, extension = "cl_khr_command_buffer", revised)]
fn clCommandCopyImageToBufferKHR(
    command_buffer: cl_command_buffer_khr,
    command_queue: cl_command_queue,
    properties: *const cl_command_properties_khr,
    src_image: cl_mem,
    dst_buffer: cl_mem,
    src_origin: *const size_t,
    region: *const size_t,
    dst_offset: size_t,
    num_sync_points_in_wait_list: cl_uint,
    sync_point_wait_list: *const cl_sync_point_khr,
    sync_point: *mut cl_sync_point_khr,
    mutable_handle: *mut cl_mutable_command_khr,
) -> cl_int;

#[cl(number = 281, extension = "cl_khr_command_buffer", revised)]
fn clCommandFillBufferKHR(
    command_buffer: cl_command_buffer_khr,
    command_queue: cl_command_queue,
    properties: *const cl_command_properties_khr,
    buffer: cl_mem,
    pattern: *const c_void,
    pattern_size: size_t,
    offset: size_t,
    size: size_t,
    num_sync_points_in_wait_list: cl_uint,
    sync_point_wait_list: *const cl_sync_point_khr,
    sync_point: *mut cl_sync_point_khr,
    mutable_handle: *mut cl_mutable_command_khr,
) -> cl_int;

#[cl(number = 282, extension = "cl_khr_command_buffer", revised)]
fn clCommandFillImageKHR(
    command_buffer: cl_command_buffer_khr,
    command_queue: cl_command_queue,
    properties: *const cl_command_properties_khr,
    image: cl_mem,
    fill_color: *const c_void,
    origin: *const size_t,
    region: *const size_t,
    num_sync_points_in_wait_list: cl_uint,
    sync_point_wait_list: *const cl_sync_point_khr,
    sync_point: *mut cl_sync_point_khr,
    mutable_handle: *mut cl_mutable_command_khr,
) -> cl_int;

#[cl(number = 283, extension = "cl_khr_command_buffer", exported)]
fn clCommandNDRangeKernelKHR(
    command_buffer: cl_command_buffer_khr,
    command_queue: cl_command_queue,
    #[properties] properties: *const cl_command_properties_khr,
    kernel: cl_kernel,
    work_dim: cl_uint,
    #[dimensions(work_dim)] global_work_offset: *const size_t,
    #[dimensions(work_dim)] global_work_size: *const size_t,
    #[dimensions(work_dim)] local_work_size: *const size_t,
    num_sync_points_in_wait_list: cl_uint,
    #[len(num_sync_points_in_wait_list)] sync_point_wait_list: *const cl_sync_point_khr,
    sync_point: *mut cl_sync_point_khr,
    mutable_handle: *mut cl_mutable_command_khr,
) -> cl_int;

#[cl(number = 284, extension = "cl_khr_command_buffer")]
fn clGetCommandBufferInfoKHR(
    command_buffer: cl_command_buffer_khr,
    param_name: cl_command_buffer_info_khr,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(number = 285, extension = "cl_khr_command_buffer", revised)]
fn clCommandSVMMemcpyKHR(
    command_buffer: cl_command_buffer_khr,
    command_queue: cl_command_queue,
    properties: *const cl_command_properties_khr,
    dst_ptr: *mut c_void,
    src_ptr: *const c_void,
    size: size_t,
    num_sync_points_in_wait_list: cl_uint,
    sync_point_wait_list: *const cl_sync_point_khr,
    sync_point: *mut cl_sync_point_khr,
    mutable_handle: *mut cl_mutable_command_khr,
) -> cl_int;

#[cl(number = 286, extension = "cl_khr_command_buffer", revised)]
fn clCommandSVMMemFillKHR(
    command_buffer: cl_command_buffer_khr,
    command_queue: cl_command_queue,
    properties: *const cl_command_properties_khr,
    svm_ptr: *mut c_void,
    pattern: *const c_void,
    pattern_size: size_t,
    size: size_t,
    num_sync_points_in_wait_list: cl_uint,
    sync_point_wait_list: *const cl_sync_point_khr,
    sync_point: *mut cl_sync_point_khr,
    mutable_handle: *mut cl_mutable_command_khr,
) -> cl_int;

#[cl(number = 287, extension = "cl_khr_command_buffer_mutable_dispatch", exported, revised)]
fn clUpdateMutableCommandsKHR(
    command_buffer: cl_command_buffer_khr,
    num_configs: cl_uint,
    config_types: *const cl_command_buffer_update_type_khr,
    configs: *mut *const c_void,
) -> cl_int;

#[cl(number = 288, extension = "cl_khr_command_buffer_mutable_dispatch")]
fn clGetMutableCommandInfoKHR(
    command: cl_mutable_command_khr,
    param_name: cl_mutable_command_info_khr,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(number = 289, extension = "cl_khr_command_buffer_multi_device")]
fn clRemapCommandBufferKHR(
    command_buffer: cl_command_buffer_khr,
    automatic: cl_bool,
    num_queues: cl_uint,
    #[len(num_queues)] queues: *const cl_command_queue,
    num_handles: cl_uint,
    #[len(num_handles)] handles: *const cl_mutable_command_khr,
    #[len(num_handles)] handles_ret: *mut cl_mutable_command_khr,
    errcode_ret: *mut cl_int,
) -> cl_command_buffer_khr;

#[cl(number = 290, extension = "cl_khr_semaphore")]
fn clCreateSemaphoreWithPropertiesKHR(
    context: cl_context,
    #[properties] sema_props: *const cl_semaphore_properties_khr,
    errcode_ret: *mut cl_int,
) -> cl_semaphore_khr;

#[cl(number = 291, extension = "cl_khr_semaphore")]
fn clEnqueueWaitSemaphoresKHR(
    command_queue: cl_command_queue,
    num_sema_objects: cl_uint,
    #[len(num_sema_objects)] sema_objects: *const cl_semaphore_khr,
    #[len(num_sema_objects)] sema_payload_list: *const cl_semaphore_payload_khr,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 292, extension = "cl_khr_semaphore")]
fn clEnqueueSignalSemaphoresKHR(
    command_queue: cl_command_queue,
    num_sema_objects: cl_uint,
    #[len(num_sema_objects)] sema_objects: *const cl_semaphore_khr,
    #[len(num_sema_objects)] sema_payload_list: *const cl_semaphore_payload_khr,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 293, extension = "cl_khr_semaphore")]
fn clGetSemaphoreInfoKHR(
    sema_object: cl_semaphore_khr,
    param_name: cl_semaphore_info_khr,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(number = 294, extension = "cl_khr_semaphore", releases)]
fn clReleaseSemaphoreKHR(sema_object: cl_semaphore_khr) -> cl_int;

#[cl(number = 295, extension = "cl_khr_semaphore", retains)]
fn clRetainSemaphoreKHR(sema_object: cl_semaphore_khr) -> cl_int;

#[cl(number = 296, extension = "cl_khr_external_semaphore")]
fn clGetSemaphoreHandleForTypeKHR(
    sema_object: cl_semaphore_khr,
    device: cl_device_id,
    handle_type: cl_external_semaphore_handle_type_khr,
    handle_size: size_t,
    handle_ptr: *mut c_void,
    handle_size_ret: *mut size_t,
) -> cl_int;

#[cl(number = 297, extension = "cl_khr_external_semaphore_sync_fd")]
fn clReImportSemaphoreSyncFdKHR(
    sema_object: cl_semaphore_khr,
    #[opaque] reimport_props: *mut cl_semaphore_reimport_properties_khr,
    fd: c_int,
) -> cl_int;

#[cl(number = 298, extension = "cl_khr_external_memory")]
fn clEnqueueAcquireExternalMemObjectsKHR(
    command_queue: cl_command_queue,
    num_mem_objects: cl_uint,
    #[len(num_mem_objects)] mem_objects: *const cl_mem,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 299, extension = "cl_khr_external_memory")]
fn clEnqueueReleaseExternalMemObjectsKHR(
    command_queue: cl_command_queue,
    num_mem_objects: cl_uint,
    #[len(num_mem_objects)] mem_objects: *const cl_mem,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 300, extension = "cl_khr_unified_svm", allocates)]
fn clSVMAllocWithPropertiesKHR(
    context: cl_context,
    #[properties] properties: *const cl_svm_alloc_properties_khr,
    svm_type_index: cl_uint,
    size: size_t,
    errcode_ret: *mut cl_int,
) -> *mut c_void;

#[cl(number = 301, extension = "cl_khr_unified_svm", frees)]
fn clSVMFreeWithPropertiesKHR(
    context: cl_context,
    #[properties] properties: *const cl_svm_free_properties_khr,
    flags: cl_svm_free_flags_khr,
    ptr: *mut c_void,
) -> cl_int;

#[cl(number = 302, extension = "cl_khr_unified_svm")]
fn clGetSVMPointerInfoKHR(
    context: cl_context,
    device: cl_device_id,
    ptr: *const c_void,
    param_name: cl_svm_pointer_info_khr,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(number = 303, extension = "cl_khr_unified_svm")]
fn clGetSVMSuggestedTypeIndexKHR(
    context: cl_context,
    required_capabilities: cl_svm_capabilities_khr,
    desired_capabilities: cl_svm_capabilities_khr,
    #[properties] properties: *const cl_svm_alloc_properties_khr,
    size: size_t,
    suggested_svm_type_index: *mut cl_uint,
) -> cl_int;

#[cl(number = 304, extension = "cl_intel_unified_shared_memory", allocates)]
fn clHostMemAllocINTEL(
    context: cl_context,
    #[properties] properties: *const cl_mem_properties_intel,
    size: size_t,
    alignment: cl_uint,
    errcode_ret: *mut cl_int,
) -> *mut c_void;

#[cl(number = 305, extension = "cl_intel_unified_shared_memory", allocates)]
fn clDeviceMemAllocINTEL(
    context: cl_context,
    device: cl_device_id,
    #[properties] properties: *const cl_mem_properties_intel,
    size: size_t,
    alignment: cl_uint,
    errcode_ret: *mut cl_int,
) -> *mut c_void;

#[cl(number = 306, extension = "cl_intel_unified_shared_memory", allocates)]
fn clSharedMemAllocINTEL(
    context: cl_context,
    device: cl_device_id,
    #[properties] properties: *const cl_mem_properties_intel,
    size: size_t,
    alignment: cl_uint,
    errcode_ret: *mut cl_int,
) -> *mut c_void;

#[cl(number = 307, extension = "cl_intel_unified_shared_memory", frees)]
fn clMemFreeINTEL(context: cl_context, ptr: *mut c_void) -> cl_int;

#[cl(number = 308, extension = "cl_intel_unified_shared_memory", frees)]
fn clMemBlockingFreeINTEL(context: cl_context, ptr: *mut c_void) -> cl_int;

#[cl(number = 309, extension = "cl_intel_unified_shared_memory")]
fn clGetMemAllocInfoINTEL(
    context: cl_context,
    ptr: *const c_void,
    param_name: cl_mem_info_intel,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(number = 310, extension = "cl_intel_unified_shared_memory", sets_argument)]
fn clSetKernelArgMemPointerINTEL(
    kernel: cl_kernel,
    arg_index: cl_uint,
    arg_value: *const c_void,
) -> cl_int;

#[cl(number = 311, extension = "cl_intel_unified_shared_memory")]
fn clEnqueueMemFillINTEL(
    command_queue: cl_command_queue,
    #[writes] dst_ptr: *mut c_void,
    pattern: *const c_void,
    pattern_size: size_t,
    size: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 312, extension = "cl_intel_unified_shared_memory")]
fn clEnqueueMemcpyINTEL(
    command_queue: cl_command_queue,
    blocking: cl_bool,
    #[writes] dst_ptr: *mut c_void,
    #[reads] src_ptr: *const c_void,
    size: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 313, extension = "cl_intel_unified_shared_memory")]
fn clEnqueueMemAdviseINTEL(
    command_queue: cl_command_queue,
    ptr: *const c_void,
    size: size_t,
    advice: cl_mem_advice_intel,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 314, extension = "cl_intel_unified_shared_memory")]
fn clEnqueueMigrateMemINTEL(
    command_queue: cl_command_queue,
    ptr: *const c_void,
    size: size_t,
    flags: cl_mem_migration_flags,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 315, extension = "cl_intel_unified_shared_memory")]
fn clEnqueueMemsetINTEL(
    command_queue: cl_command_queue,
    #[writes] dst_ptr: *mut c_void,
    value: cl_int,
    size: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 316, extension = "cl_intel_create_buffer_with_properties")]
fn clCreateBufferWithPropertiesINTEL(
    context: cl_context,
    #[properties] properties: *const cl_mem_properties_intel,
    flags: cl_mem_flags,
    size: size_t,
    host_ptr: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(number = 317, extension = "cl_ext_buffer_device_address", sets_argument)]
fn clSetKernelArgDevicePointerEXT(
    kernel: cl_kernel,
    arg_index: cl_uint,
    arg_address: cl_mem_device_address_ext,
) -> cl_int;

#[cl(number = 318, extension = "cl_ext_migrate_memobject")]
fn clEnqueueMigrateMemObjectEXT(
    command_queue: cl_command_queue,
    num_mem_objects: cl_uint,
    #[len(num_mem_objects)] mem_objects: *const cl_mem,
    flags: cl_mem_migration_flags_ext,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 319, extension = "cl_ext_image_requirements_info")]
fn clGetImageRequirementsInfoEXT(
    context: cl_context,
    #[properties] properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    image_format: *const cl_image_format,
    image_desc: *const cl_image_desc,
    param_name: cl_image_requirements_info_ext,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(number = 320, extension = "cl_intel_va_api_media_sharing")]
fn clGetDeviceIDsFromVA_APIMediaAdapterINTEL(
    platform: cl_platform_id,
    media_adapter_type: cl_va_api_device_source_intel,
    media_adapter: *mut c_void,
    media_adapter_set: cl_va_api_device_set_intel,
    num_entries: cl_uint,
    #[len(num_entries)] #[filled(num_devices)] devices: *mut cl_device_id,
    num_devices: *mut cl_uint,
) -> cl_int;

#[cl(number = 321, extension = "cl_intel_va_api_media_sharing")]
fn clCreateFromVA_APIMediaSurfaceINTEL(
    context: cl_context,
    flags: cl_mem_flags,
    #[input] surface: *mut cl_uint,
    plane: cl_uint,
    errcode_ret: *mut cl_int,
) -> cl_mem;

#[cl(number = 322, extension = "cl_intel_va_api_media_sharing")]
fn clEnqueueAcquireVA_APIMediaSurfacesINTEL(
    command_queue: cl_command_queue,
    num_objects: cl_uint,
    #[len(num_objects)] mem_objects: *const cl_mem,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 323, extension = "cl_intel_va_api_media_sharing")]
fn clEnqueueReleaseVA_APIMediaSurfacesINTEL(
    command_queue: cl_command_queue,
    num_objects: cl_uint,
    #[len(num_objects)] mem_objects: *const cl_mem,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 324, extension = "cl_intel_sharing_format_query_va_api")]
fn clGetSupportedVA_APIMediaSurfaceFormatsINTEL(
    context: cl_context,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    plane: cl_uint,
    num_entries: cl_uint,
    va_api_formats: *mut c_void,
    num_surface_formats: *mut cl_uint,
) -> cl_int;

#[cl(number = 325, extension = "cl_intel_sharing_format_query_gl")]
fn clGetSupportedGLTextureFormatsINTEL(
    context: cl_context,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    num_entries: cl_uint,
    #[len(num_entries)] #[filled(num_texture_formats)] gl_formats: *mut cl_GLenum,
    num_texture_formats: *mut cl_uint,
) -> cl_int;

#[cl(number = 326, extension = "cl_intel_program_scope_host_pipe")]
fn clEnqueueReadHostPipeINTEL(
    command_queue: cl_command_queue,
    program: cl_program,
    pipe_symbol: *const c_char,
    blocking_read: cl_bool,
    ptr: *mut c_void,
    size: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 327, extension = "cl_intel_program_scope_host_pipe")]
fn clEnqueueWriteHostPipeINTEL(
    command_queue: cl_command_queue,
    program: cl_program,
    pipe_symbol: *const c_char,
    blocking_write: cl_bool,
    ptr: *const c_void,
    size: size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 328, extension = "cl_img_use_gralloc_ptr")]
fn clEnqueueAcquireGrallocObjectsIMG(
    command_queue: cl_command_queue,
    num_objects: cl_uint,
    #[len(num_objects)] mem_objects: *const cl_mem,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 329, extension = "cl_img_use_gralloc_ptr")]
fn clEnqueueReleaseGrallocObjectsIMG(
    command_queue: cl_command_queue,
    num_objects: cl_uint,
    #[len(num_objects)] mem_objects: *const cl_mem,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 330, extension = "cl_img_generate_mipmap")]
fn clEnqueueGenerateMipmapIMG(
    command_queue: cl_command_queue,
    src_image: cl_mem,
    dst_image: cl_mem,
    mipmap_filter_mode: cl_mipmap_filter_mode_img,
    #[len(2)] array_region: *const size_t,
    #[len(2)] mip_region: *const size_t,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 331, extension = "cl_img_cancel_command")]
fn clCancelCommandsIMG(
    #[len(num_events_in_list)] event_list: *const cl_event,
    num_events_in_list: size_t,
) -> cl_int;

#[cl(number = 332, extension = "cl_qcom_ext_host_ptr")]
fn clGetDeviceImageInfoQCOM(
    device: cl_device_id,
    image_width: size_t,
    image_height: size_t,
    image_format: *const cl_image_format,
    param_name: cl_image_pitch_info_qcom,
    param_value_size: size_t,
    #[param_value] param_value: *mut c_void,
    param_value_size_ret: *mut size_t,
) -> cl_int;

#[cl(number = 333, extension = "cl_qcom_perf_hint")]
fn clSetPerfHintQCOM(context: cl_context, perf_hint: cl_perf_hint_qcom) -> cl_int;

#[cl(number = 334, extension = "cl_pocl_content_size")]
fn clSetContentSizeBufferPoCL(buffer: cl_mem, content_size_buffer: cl_mem) -> cl_int;

#[cl(number = 335, extension = "cl_APPLE_SetMemObjectDestructor")]
fn clSetMemObjectDestructorAPPLE(
    memobj: cl_mem,
    pfn_notify: mem_callback,
    user_data: *mut c_void,
) -> cl_int;

#[cl(number = 336, extension = "cl_intel_global_variable_access")]
fn clEnqueueReadGlobalVariableINTEL(
    command_queue: cl_command_queue,
    program: cl_program,
    global_variable_name: *const c_char,
    blocking_read: cl_bool,
    size: size_t,
    offset: size_t,
    ptr: *mut c_void,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 337, extension = "cl_intel_global_variable_access")]
fn clEnqueueWriteGlobalVariableINTEL(
    command_queue: cl_command_queue,
    program: cl_program,
    global_variable_name: *const c_char,
    blocking_write: cl_bool,
    size: size_t,
    offset: size_t,
    ptr: *const c_void,
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] event_wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int;

#[cl(number = 338, extension = "cl_intel_global_variable_pointers")]
fn clGetDeviceGlobalVariablePointerINTEL(
    device: cl_device_id,
    program: cl_program,
    global_variable_name: *const c_char,
    global_variable_size_ret: *mut size_t,
    global_variable_pointer_ret: *mut *mut c_void,
) -> cl_int;

#[cl(number = 339, extension = "cl_intel_function_pointers")]
fn clGetDeviceFunctionPointerINTEL(
    device: cl_device_id,
    program: cl_program,
    function_name: *const c_char,
    function_pointer_ret: *mut cl_ulong,
) -> cl_int;

//! The types that have no named values. See `README.md` for the notation.

type cl_int = i32;
type cl_uint = u32;
type cl_ulong = u64;
type cl_float = f32;
type cl_bitfield = cl_ulong;
type cl_properties = cl_ulong;

type cl_platform_id = *mut _cl_platform_id;
type cl_device_id = *mut _cl_device_id;
type cl_context = *mut _cl_context;
type cl_command_queue = *mut _cl_command_queue;
type cl_mem = *mut _cl_mem;
type cl_program = *mut _cl_program;
type cl_kernel = *mut _cl_kernel;
type cl_event = *mut _cl_event;
type cl_sampler = *mut _cl_sampler;
type cl_command_buffer_khr = *mut _cl_command_buffer_khr;
type cl_mutable_command_khr = *mut _cl_mutable_command_khr;
type cl_semaphore_khr = *mut _cl_semaphore_khr;

type cl_version = cl_uint;
type cl_version_khr = cl_version;
type cl_svm_mem_flags = cl_mem_flags;
type cl_pipe_properties = intptr_t;
type cl_queue_properties_khr = cl_queue_properties;
type cl_sync_point_khr = cl_uint;
type cl_semaphore_payload_khr = cl_ulong;
type cl_semaphore_reimport_properties_khr = cl_properties;
type cl_svm_free_flags_khr = cl_bitfield;
type cl_svm_free_properties_khr = cl_properties;
type cl_mem_advice_intel = cl_uint;
type cl_mem_device_address_ext = cl_ulong;

type cl_GLenum = u32;
type cl_GLint = i32;
type cl_GLuint = u32;
type cl_GLsync = *mut __GLsync;
type CLeglDisplayKHR = *mut c_void;
type CLeglImageKHR = *mut c_void;
type CLeglSyncKHR = *mut c_void;

type context_error_callback = fn(*const c_char, *const c_void, size_t, *mut c_void);
type context_callback = fn(cl_context, *mut c_void);
type mem_callback = fn(cl_mem, *mut c_void);
type program_callback = fn(cl_program, *mut c_void);
type event_callback = fn(cl_event, cl_int, *mut c_void);
type svm_free_callback = fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void);
type native_kernel = fn(*mut c_void);

struct cl_image_format {
    image_channel_order: cl_channel_order,
    image_channel_data_type: cl_channel_type,
}

struct cl_image_desc {
    image_type: cl_mem_object_type,
    image_width: size_t,
    image_height: size_t,
    image_depth: size_t,
    image_array_size: size_t,
    image_row_pitch: size_t,
    image_slice_pitch: size_t,
    num_mip_levels: cl_uint,
    num_samples: cl_uint,
    buffer: cl_mem,
}

struct cl_buffer_region {
    origin: size_t,
    size: size_t,
}

struct cl_name_version {
    version: cl_version,
    name: [c_char; 64],
}

type cl_name_version_khr = cl_name_version;

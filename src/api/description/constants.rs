//! The named values of each OpenCL type. See `README.md` for the notation.

#[repr(cl_int)]
enum error_code {
    CL_SUCCESS = 0,
    CL_DEVICE_NOT_FOUND = -1,
    CL_DEVICE_NOT_AVAILABLE = -2,
    CL_COMPILER_NOT_AVAILABLE = -3,
    CL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
    CL_OUT_OF_RESOURCES = -5,
    CL_OUT_OF_HOST_MEMORY = -6,
    CL_PROFILING_INFO_NOT_AVAILABLE = -7,
    CL_MEM_COPY_OVERLAP = -8,
    CL_IMAGE_FORMAT_MISMATCH = -9,
    CL_IMAGE_FORMAT_NOT_SUPPORTED = -10,
    CL_BUILD_PROGRAM_FAILURE = -11,
    CL_MAP_FAILURE = -12,
    CL_INVALID_VALUE = -30,
    CL_INVALID_DEVICE_TYPE = -31,
    CL_INVALID_PLATFORM = -32,
    CL_INVALID_DEVICE = -33,
    CL_INVALID_CONTEXT = -34,
    CL_INVALID_QUEUE_PROPERTIES = -35,
    CL_INVALID_COMMAND_QUEUE = -36,
    CL_INVALID_HOST_PTR = -37,
    CL_INVALID_MEM_OBJECT = -38,
    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR = -39,
    CL_INVALID_IMAGE_SIZE = -40,
    CL_INVALID_SAMPLER = -41,
    CL_INVALID_BINARY = -42,
    CL_INVALID_BUILD_OPTIONS = -43,
    CL_INVALID_PROGRAM = -44,
    CL_INVALID_PROGRAM_EXECUTABLE = -45,
    CL_INVALID_KERNEL_NAME = -46,
    CL_INVALID_KERNEL_DEFINITION = -47,
    CL_INVALID_KERNEL = -48,
    CL_INVALID_ARG_INDEX = -49,
    CL_INVALID_ARG_VALUE = -50,
    CL_INVALID_ARG_SIZE = -51,
    CL_INVALID_KERNEL_ARGS = -52,
    CL_INVALID_WORK_DIMENSION = -53,
    CL_INVALID_WORK_GROUP_SIZE = -54,
    CL_INVALID_WORK_ITEM_SIZE = -55,
    CL_INVALID_GLOBAL_OFFSET = -56,
    CL_INVALID_EVENT_WAIT_LIST = -57,
    CL_INVALID_EVENT = -58,
    CL_INVALID_OPERATION = -59,
    CL_INVALID_GL_OBJECT = -60,
    CL_INVALID_BUFFER_SIZE = -61,
    CL_INVALID_MIP_LEVEL = -62,
    CL_INVALID_GLOBAL_WORK_SIZE = -63,
    CL_MISALIGNED_SUB_BUFFER_OFFSET = -13,
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = -14,
    CL_INVALID_PROPERTY = -64,
    CL_COMPILE_PROGRAM_FAILURE = -15,
    CL_LINKER_NOT_AVAILABLE = -16,
    CL_LINK_PROGRAM_FAILURE = -17,
    CL_DEVICE_PARTITION_FAILED = -18,
    CL_KERNEL_ARG_INFO_NOT_AVAILABLE = -19,
    CL_INVALID_IMAGE_DESCRIPTOR = -65,
    CL_INVALID_COMPILER_OPTIONS = -66,
    CL_INVALID_LINKER_OPTIONS = -67,
    CL_INVALID_DEVICE_PARTITION_COUNT = -68,
    CL_INVALID_PIPE_SIZE = -69,
    CL_INVALID_DEVICE_QUEUE = -70,
    CL_INVALID_SPEC_ID = -71,
    CL_MAX_SIZE_RESTRICTION_EXCEEDED = -72,
    CL_INVALID_EGL_OBJECT_KHR = -1093,
    CL_EGL_RESOURCE_NOT_ACQUIRED_KHR = -1092,
    CL_PLATFORM_NOT_FOUND_KHR = -1001,
    CL_CONTEXT_TERMINATED_KHR = -1121,
    CL_DEVICE_PARTITION_FAILED_EXT = -1057,
    CL_INVALID_PARTITION_COUNT_EXT = -1058,
    CL_INVALID_PARTITION_NAME_EXT = -1059,
    CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR = -1000,
    CL_INVALID_SEMAPHORE_KHR = -1142,
    CL_INVALID_COMMAND_BUFFER_KHR = -1138,
    CL_INVALID_SYNC_POINT_WAIT_LIST_KHR = -1139,
    CL_INCOMPATIBLE_COMMAND_QUEUE_KHR = -1140,
    CL_INVALID_MUTABLE_COMMAND_KHR = -1141,
}

#[repr(cl_uint)]
enum cl_bool {
    CL_FALSE = 0,
    CL_TRUE = 1,
    CL_BLOCKING = 1,
    CL_NON_BLOCKING = 0,
}

#[repr(cl_uint)]
enum cl_platform_info {
    CL_PLATFORM_PROFILE([c_char]) = 0x0900,
    CL_PLATFORM_VERSION([c_char]) = 0x0901,
    CL_PLATFORM_NAME([c_char]) = 0x0902,
    CL_PLATFORM_VENDOR([c_char]) = 0x0903,
    CL_PLATFORM_EXTENSIONS([c_char]) = 0x0904,
    CL_PLATFORM_HOST_TIMER_RESOLUTION(cl_ulong) = 0x0905,
    CL_PLATFORM_NUMERIC_VERSION(cl_version) = 0x0906,
    CL_PLATFORM_EXTENSIONS_WITH_VERSION([cl_name_version]) = 0x0907,
    CL_PLATFORM_ICD_SUFFIX_KHR([c_char]) = 0x0920,
    CL_PLATFORM_UNLOADABLE_KHR(cl_bool) = 0x0921,
    CL_PLATFORM_NUMERIC_VERSION_KHR(cl_version) = 0x0906,
    CL_PLATFORM_EXTENSIONS_WITH_VERSION_KHR([cl_name_version]) = 0x0907,
    CL_PLATFORM_SEMAPHORE_TYPES_KHR([cl_semaphore_type_khr]) = 0x2036,
    CL_PLATFORM_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR([cl_external_semaphore_handle_type_khr]) = 0x2037,
    CL_PLATFORM_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR([cl_external_semaphore_handle_type_khr]) = 0x2038,
    CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR([cl_external_memory_handle_type_khr]) = 0x2044,
    CL_PLATFORM_COMMAND_BUFFER_CAPABILITIES_KHR(cl_platform_command_buffer_capabilities_khr) = 0x0908,
    CL_PLATFORM_SVM_TYPE_CAPABILITIES_KHR = 0x0909,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_type {
    CL_DEVICE_TYPE_DEFAULT = 1 << 0,
    CL_DEVICE_TYPE_CPU = 1 << 1,
    CL_DEVICE_TYPE_GPU = 1 << 2,
    CL_DEVICE_TYPE_ACCELERATOR = 1 << 3,
    CL_DEVICE_TYPE_ALL = 0xFFFFFFFF,
    CL_DEVICE_TYPE_CUSTOM = 1 << 4,
}

#[repr(cl_uint)]
enum cl_device_info {
    CL_DEVICE_TYPE(cl_device_type) = 0x1000,
    CL_DEVICE_VENDOR_ID(cl_uint) = 0x1001,
    CL_DEVICE_MAX_COMPUTE_UNITS(cl_uint) = 0x1002,
    CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS(cl_uint) = 0x1003,
    CL_DEVICE_MAX_WORK_GROUP_SIZE(size_t) = 0x1004,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR(cl_uint) = 0x1006,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT(cl_uint) = 0x1007,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT(cl_uint) = 0x1008,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG(cl_uint) = 0x1009,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT(cl_uint) = 0x100A,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE(cl_uint) = 0x100B,
    CL_DEVICE_MAX_CLOCK_FREQUENCY(cl_uint) = 0x100C,
    CL_DEVICE_ADDRESS_BITS(cl_uint) = 0x100D,
    CL_DEVICE_MAX_READ_IMAGE_ARGS(cl_uint) = 0x100E,
    CL_DEVICE_MAX_WRITE_IMAGE_ARGS(cl_uint) = 0x100F,
    CL_DEVICE_MAX_MEM_ALLOC_SIZE(cl_ulong) = 0x1010,
    CL_DEVICE_IMAGE2D_MAX_WIDTH(size_t) = 0x1011,
    CL_DEVICE_IMAGE2D_MAX_HEIGHT(size_t) = 0x1012,
    CL_DEVICE_IMAGE3D_MAX_WIDTH(size_t) = 0x1013,
    CL_DEVICE_IMAGE3D_MAX_HEIGHT(size_t) = 0x1014,
    CL_DEVICE_IMAGE3D_MAX_DEPTH(size_t) = 0x1015,
    CL_DEVICE_IMAGE_SUPPORT(cl_bool) = 0x1016,
    CL_DEVICE_MAX_PARAMETER_SIZE(size_t) = 0x1017,
    CL_DEVICE_MAX_SAMPLERS(cl_uint) = 0x1018,
    CL_DEVICE_MEM_BASE_ADDR_ALIGN(cl_uint) = 0x1019,
    CL_DEVICE_SINGLE_FP_CONFIG(cl_device_fp_config) = 0x101B,
    CL_DEVICE_GLOBAL_MEM_CACHE_TYPE(cl_device_mem_cache_type) = 0x101C,
    CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE(cl_uint) = 0x101D,
    CL_DEVICE_GLOBAL_MEM_CACHE_SIZE(cl_ulong) = 0x101E,
    CL_DEVICE_GLOBAL_MEM_SIZE(cl_ulong) = 0x101F,
    CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE(cl_ulong) = 0x1020,
    CL_DEVICE_MAX_CONSTANT_ARGS(cl_uint) = 0x1021,
    CL_DEVICE_LOCAL_MEM_TYPE(cl_device_local_mem_type) = 0x1022,
    CL_DEVICE_LOCAL_MEM_SIZE(cl_ulong) = 0x1023,
    CL_DEVICE_ERROR_CORRECTION_SUPPORT(cl_bool) = 0x1024,
    CL_DEVICE_PROFILING_TIMER_RESOLUTION(size_t) = 0x1025,
    CL_DEVICE_ENDIAN_LITTLE(cl_bool) = 0x1026,
    CL_DEVICE_AVAILABLE(cl_bool) = 0x1027,
    CL_DEVICE_COMPILER_AVAILABLE(cl_bool) = 0x1028,
    CL_DEVICE_EXECUTION_CAPABILITIES(cl_device_exec_capabilities) = 0x1029,
    CL_DEVICE_NAME([c_char]) = 0x102B,
    CL_DEVICE_VENDOR([c_char]) = 0x102C,
    CL_DRIVER_VERSION([c_char]) = 0x102D,
    CL_DEVICE_PROFILE([c_char]) = 0x102E,
    CL_DEVICE_VERSION([c_char]) = 0x102F,
    CL_DEVICE_EXTENSIONS([c_char]) = 0x1030,
    CL_DEVICE_PLATFORM(cl_platform_id) = 0x1031,
    CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE(cl_uint) = 0x101A,
    CL_DEVICE_QUEUE_PROPERTIES(cl_command_queue_properties) = 0x102A,
    CL_DEVICE_MAX_WORK_ITEM_SIZES([size_t]) = 0x1005,
    CL_DEVICE_HOST_UNIFIED_MEMORY(cl_bool) = 0x1035,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF(cl_uint) = 0x1034,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR(cl_uint) = 0x1036,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT(cl_uint) = 0x1037,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_INT(cl_uint) = 0x1038,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG(cl_uint) = 0x1039,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT(cl_uint) = 0x103A,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE(cl_uint) = 0x103B,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF(cl_uint) = 0x103C,
    CL_DEVICE_OPENCL_C_VERSION([c_char]) = 0x103D,
    CL_DEVICE_DOUBLE_FP_CONFIG(cl_device_fp_config) = 0x1032,
    CL_DEVICE_LINKER_AVAILABLE(cl_bool) = 0x103E,
    CL_DEVICE_BUILT_IN_KERNELS([c_char]) = 0x103F,
    CL_DEVICE_IMAGE_MAX_BUFFER_SIZE(size_t) = 0x1040,
    CL_DEVICE_IMAGE_MAX_ARRAY_SIZE(size_t) = 0x1041,
    CL_DEVICE_PARENT_DEVICE(cl_device_id) = 0x1042,
    CL_DEVICE_PARTITION_MAX_SUB_DEVICES(cl_uint) = 0x1043,
    CL_DEVICE_PARTITION_PROPERTIES([cl_device_partition_property]) = 0x1044,
    CL_DEVICE_PARTITION_AFFINITY_DOMAIN(cl_device_affinity_domain) = 0x1045,
    CL_DEVICE_PARTITION_TYPE([cl_device_partition_property]) = 0x1046,
    CL_DEVICE_REFERENCE_COUNT(cl_uint) = 0x1047,
    CL_DEVICE_PREFERRED_INTEROP_USER_SYNC(cl_bool) = 0x1048,
    CL_DEVICE_PRINTF_BUFFER_SIZE(size_t) = 0x1049,
    CL_DEVICE_QUEUE_ON_HOST_PROPERTIES(cl_command_queue_properties) = 0x102A,
    CL_DEVICE_IMAGE_PITCH_ALIGNMENT(cl_uint) = 0x104A,
    CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT(cl_uint) = 0x104B,
    CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS(cl_uint) = 0x104C,
    CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE(size_t) = 0x104D,
    CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES(cl_command_queue_properties) = 0x104E,
    CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE(cl_uint) = 0x104F,
    CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE(cl_uint) = 0x1050,
    CL_DEVICE_MAX_ON_DEVICE_QUEUES(cl_uint) = 0x1051,
    CL_DEVICE_MAX_ON_DEVICE_EVENTS(cl_uint) = 0x1052,
    CL_DEVICE_SVM_CAPABILITIES(cl_device_svm_capabilities) = 0x1053,
    CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE(size_t) = 0x1054,
    CL_DEVICE_MAX_PIPE_ARGS(cl_uint) = 0x1055,
    CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS(cl_uint) = 0x1056,
    CL_DEVICE_PIPE_MAX_PACKET_SIZE(cl_uint) = 0x1057,
    CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT(cl_uint) = 0x1058,
    CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT(cl_uint) = 0x1059,
    CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT(cl_uint) = 0x105A,
    CL_DEVICE_IL_VERSION([c_char]) = 0x105B,
    CL_DEVICE_MAX_NUM_SUB_GROUPS(cl_uint) = 0x105C,
    CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS(cl_bool) = 0x105D,
    CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES(cl_device_atomic_capabilities) = 0x1063,
    CL_DEVICE_ATOMIC_FENCE_CAPABILITIES(cl_device_atomic_capabilities) = 0x1064,
    CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT(cl_bool) = 0x1065,
    CL_DEVICE_OPENCL_C_ALL_VERSIONS([cl_name_version]) = 0x1066,
    CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT(cl_bool) = 0x1068,
    CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT(cl_bool) = 0x1069,
    CL_DEVICE_OPENCL_C_FEATURES([cl_name_version]) = 0x106F,
    CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES(cl_device_device_enqueue_capabilities) = 0x1070,
    CL_DEVICE_PIPE_SUPPORT(cl_bool) = 0x1071,
    CL_DEVICE_NUMERIC_VERSION(cl_version) = 0x105E,
    CL_DEVICE_EXTENSIONS_WITH_VERSION([cl_name_version]) = 0x1060,
    CL_DEVICE_ILS_WITH_VERSION([cl_name_version]) = 0x1061,
    CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION([cl_name_version]) = 0x1062,
    CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE(size_t) = 0x1067,
    CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED([c_char]) = 0x1072,
    CL_DEVICE_UUID([c_uchar]) = 0x106A,
    CL_DRIVER_UUID([c_uchar]) = 0x106B,
    CL_DEVICE_LUID_VALID(cl_bool) = 0x106C,
    CL_DEVICE_LUID([c_uchar]) = 0x106D,
    CL_DEVICE_NODE_MASK(cl_uint) = 0x106E,
    CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES(cl_device_integer_dot_product_capabilities) = 0x1073,
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT = 0x1074,
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED = 0x1075,
    CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS = 0x12B9,
    CL_DEVICE_SPIRV_EXTENSIONS = 0x12BA,
    CL_DEVICE_SPIRV_CAPABILITIES([cl_uint]) = 0x12BB,
    CL_DEVICE_MAX_WORK_GROUP_SIZES([size_t]) = 0x1005,
    CL_DEVICE_HALF_FP_CONFIG(cl_device_fp_config) = 0x1033,
    CL_DEVICE_IL_VERSION_KHR([c_char]) = 0x105B,
    CL_DEVICE_IMAGE_PITCH_ALIGNMENT_KHR(cl_uint) = 0x104A,
    CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT_KHR(cl_uint) = 0x104B,
    CL_DEVICE_TERMINATE_CAPABILITY_KHR(cl_device_terminate_capability_khr) = 0x2031,
    CL_DEVICE_SPIR_VERSIONS([c_char]) = 0x40E0,
    CL_DEVICE_PARENT_DEVICE_EXT = 0x4054,
    CL_DEVICE_PARTITION_TYPES_EXT = 0x4055,
    CL_DEVICE_AFFINITY_DOMAINS_EXT = 0x4056,
    CL_DEVICE_REFERENCE_COUNT_EXT = 0x4057,
    CL_DEVICE_PARTITION_STYLE_EXT = 0x4058,
    CL_DEVICE_MAX_NAMED_BARRIER_COUNT_KHR(cl_uint) = 0x2035,
    CL_DEVICE_SVM_CAPABILITIES_ARM(cl_device_svm_capabilities_arm) = 0x40B6,
    CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL(cl_device_unified_shared_memory_capabilities_intel) = 0x4190,
    CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL(cl_device_unified_shared_memory_capabilities_intel) = 0x4191,
    CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL(cl_device_unified_shared_memory_capabilities_intel) = 0x4192,
    CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL(cl_device_unified_shared_memory_capabilities_intel) = 0x4193,
    CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL(cl_device_unified_shared_memory_capabilities_intel) = 0x4194,
    CL_DEVICE_UUID_KHR([c_uchar]) = 0x106A,
    CL_DRIVER_UUID_KHR([c_uchar]) = 0x106B,
    CL_DEVICE_LUID_VALID_KHR(cl_bool) = 0x106C,
    CL_DEVICE_LUID_KHR([c_uchar]) = 0x106D,
    CL_DEVICE_NODE_MASK_KHR(cl_uint) = 0x106E,
    CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT(cl_version) = 0x4230,
    CL_DEVICE_NUMERIC_VERSION_KHR(cl_version) = 0x105E,
    CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR(cl_version_khr) = 0x105F,
    CL_DEVICE_EXTENSIONS_WITH_VERSION_KHR([cl_name_version]) = 0x1060,
    CL_DEVICE_ILS_WITH_VERSION_KHR([cl_name_version]) = 0x1061,
    CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION_KHR([cl_name_version]) = 0x1062,
    CL_DEVICE_PCI_BUS_INFO_KHR = 0x410F,
    CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR(cl_device_integer_dot_product_capabilities) = 0x1073,
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR = 0x1074,
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR = 0x1075,
    CL_DEVICE_SEMAPHORE_TYPES_KHR([cl_semaphore_type_khr]) = 0x204C,
    CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR([cl_external_semaphore_handle_type_khr]) = 0x204D,
    CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR([cl_external_semaphore_handle_type_khr]) = 0x204E,
    CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR([cl_external_memory_handle_type_khr]) = 0x204F,
    CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR([cl_external_memory_handle_type_khr]) = 0x2052,
    CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR(cl_device_command_buffer_capabilities_khr) = 0x12A9,
    CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR(cl_command_queue_properties) = 0x129A,
    CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR(cl_command_queue_properties) = 0x12AA,
    CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT(cl_device_fp_atomic_capabilities_ext) = 0x4231,
    CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT(cl_device_fp_atomic_capabilities_ext) = 0x4232,
    CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT(cl_device_fp_atomic_capabilities_ext) = 0x4233,
    CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR(cl_mutable_dispatch_fields_khr) = 0x12B0,
    CL_DEVICE_COMMAND_BUFFER_NUM_SYNC_DEVICES_KHR(cl_uint) = 0x12AB,
    CL_DEVICE_COMMAND_BUFFER_SYNC_DEVICES_KHR([cl_device_id]) = 0x12AC,
    CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR(cl_device_kernel_clock_capabilities_khr) = 0x1076,
    CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR = 0x12B9,
    CL_DEVICE_SPIRV_EXTENSIONS_KHR = 0x12BA,
    CL_DEVICE_SPIRV_CAPABILITIES_KHR([cl_uint]) = 0x12BB,
    CL_DEVICE_SVM_TYPE_CAPABILITIES_KHR = 0x1077,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_fp_config {
    CL_FP_DENORM = 1 << 0,
    CL_FP_INF_NAN = 1 << 1,
    CL_FP_ROUND_TO_NEAREST = 1 << 2,
    CL_FP_ROUND_TO_ZERO = 1 << 3,
    CL_FP_ROUND_TO_INF = 1 << 4,
    CL_FP_FMA = 1 << 5,
    CL_FP_SOFT_FLOAT = 1 << 6,
    CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7,
}

#[repr(cl_uint)]
enum cl_device_mem_cache_type {
    CL_NONE = 0x0,
    CL_READ_ONLY_CACHE = 0x1,
    CL_READ_WRITE_CACHE = 0x2,
}

#[repr(cl_uint)]
enum cl_device_local_mem_type {
    CL_LOCAL = 0x1,
    CL_GLOBAL = 0x2,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_exec_capabilities {
    CL_EXEC_KERNEL = 1 << 0,
    CL_EXEC_NATIVE_KERNEL = 1 << 1,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_command_queue_properties {
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0,
    CL_QUEUE_PROFILING_ENABLE = 1 << 1,
    CL_QUEUE_ON_DEVICE = 1 << 2,
    CL_QUEUE_ON_DEVICE_DEFAULT = 1 << 3,
}

#[repr(cl_uint)]
enum cl_context_info {
    CL_CONTEXT_REFERENCE_COUNT(cl_uint) = 0x1080,
    CL_CONTEXT_DEVICES([cl_device_id]) = 0x1081,
    CL_CONTEXT_PROPERTIES([cl_context_properties]) = 0x1082,
    CL_CONTEXT_NUM_DEVICES(cl_uint) = 0x1083,
}

#[repr(intptr_t)]
enum cl_context_properties {
    CL_CONTEXT_PLATFORM(cl_platform_id) = 0x1084,
    CL_CONTEXT_INTEROP_USER_SYNC(cl_bool) = 0x1085,
    CL_CONTEXT_MEMORY_INITIALIZE_KHR(cl_context_memory_initialize_khr) = 0x2030,
    CL_CONTEXT_TERMINATE_KHR(cl_bool) = 0x2032,
    CL_GL_CONTEXT_KHR = 0x2008,
    CL_EGL_DISPLAY_KHR = 0x2009,
    CL_GLX_DISPLAY_KHR = 0x200A,
    CL_WGL_HDC_KHR = 0x200B,
    CL_CGL_SHAREGROUP_KHR = 0x200C,
}

#[repr(cl_uint)]
enum cl_command_queue_info {
    CL_QUEUE_CONTEXT(cl_context) = 0x1090,
    CL_QUEUE_DEVICE(cl_device_id) = 0x1091,
    CL_QUEUE_REFERENCE_COUNT(cl_uint) = 0x1092,
    CL_QUEUE_PROPERTIES(cl_command_queue_properties) = 0x1093,
    CL_QUEUE_SIZE(cl_uint) = 0x1094,
    CL_QUEUE_DEVICE_DEFAULT(cl_command_queue) = 0x1095,
    CL_QUEUE_PROPERTIES_ARRAY([cl_queue_properties]) = 0x1098,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_mem_flags {
    CL_MEM_READ_WRITE = 1 << 0,
    CL_MEM_WRITE_ONLY = 1 << 1,
    CL_MEM_READ_ONLY = 1 << 2,
    CL_MEM_USE_HOST_PTR = 1 << 3,
    CL_MEM_ALLOC_HOST_PTR = 1 << 4,
    CL_MEM_COPY_HOST_PTR = 1 << 5,
    CL_MEM_HOST_WRITE_ONLY = 1 << 7,
    CL_MEM_HOST_READ_ONLY = 1 << 8,
    CL_MEM_HOST_NO_ACCESS = 1 << 9,
    CL_MEM_SVM_FINE_GRAIN_BUFFER = 1 << 10,
    CL_MEM_SVM_ATOMICS = 1 << 11,
    CL_MEM_KERNEL_READ_AND_WRITE = 1 << 12,
    CL_MEM_IMMUTABLE_EXT = 1 << 6,
}

#[repr(cl_uint)]
enum cl_profiling_info {
    CL_PROFILING_COMMAND_QUEUED(cl_ulong) = 0x1280,
    CL_PROFILING_COMMAND_SUBMIT(cl_ulong) = 0x1281,
    CL_PROFILING_COMMAND_START(cl_ulong) = 0x1282,
    CL_PROFILING_COMMAND_END(cl_ulong) = 0x1283,
    CL_PROFILING_COMMAND_COMPLETE(cl_ulong) = 0x1284,
}

#[repr(cl_uint)]
enum cl_channel_order {
    CL_R = 0x10B0,
    CL_A = 0x10B1,
    CL_RG = 0x10B2,
    CL_RA = 0x10B3,
    CL_RGB = 0x10B4,
    CL_RGBA = 0x10B5,
    CL_BGRA = 0x10B6,
    CL_ARGB = 0x10B7,
    CL_INTENSITY = 0x10B8,
    CL_LUMINANCE = 0x10B9,
    CL_Rx = 0x10BA,
    CL_RGx = 0x10BB,
    CL_RGBx = 0x10BC,
    CL_DEPTH = 0x10BD,
    CL_sRGB = 0x10BF,
    CL_sRGBx = 0x10C0,
    CL_sRGBA = 0x10C1,
    CL_sBGRA = 0x10C2,
    CL_ABGR = 0x10C3,
    CL_DEPTH_STENCIL = 0x10BE,
}

#[repr(cl_uint)]
enum cl_channel_type {
    CL_SNORM_INT8 = 0x10D0,
    CL_SNORM_INT16 = 0x10D1,
    CL_UNORM_INT8 = 0x10D2,
    CL_UNORM_INT16 = 0x10D3,
    CL_UNORM_SHORT_565 = 0x10D4,
    CL_UNORM_SHORT_555 = 0x10D5,
    CL_UNORM_INT_101010 = 0x10D6,
    CL_SIGNED_INT8 = 0x10D7,
    CL_SIGNED_INT16 = 0x10D8,
    CL_SIGNED_INT32 = 0x10D9,
    CL_UNSIGNED_INT8 = 0x10DA,
    CL_UNSIGNED_INT16 = 0x10DB,
    CL_UNSIGNED_INT32 = 0x10DC,
    CL_HALF_FLOAT = 0x10DD,
    CL_FLOAT = 0x10DE,
    CL_UNORM_INT_101010_2 = 0x10E0,
    CL_UNORM_INT24 = 0x10DF,
    CL_UNSIGNED_INT_RAW10_EXT = 0x10E3,
    CL_UNSIGNED_INT_RAW12_EXT = 0x10E4,
    CL_UNORM_INT_2_101010_EXT = 0x10E5,
    CL_UNSIGNED_INT10X6_EXT = 0x10E6,
    CL_UNSIGNED_INT12X4_EXT = 0x10E7,
    CL_UNSIGNED_INT14X2_EXT = 0x10E8,
    CL_UNORM_INT10X6_EXT = 0x10E1,
    CL_UNORM_INT12X4_EXT = 0x10E9,
    CL_UNORM_INT14X2_EXT = 0x10EA,
}

#[repr(cl_uint)]
enum cl_mem_object_type {
    CL_MEM_OBJECT_BUFFER = 0x10F0,
    CL_MEM_OBJECT_IMAGE2D = 0x10F1,
    CL_MEM_OBJECT_IMAGE3D = 0x10F2,
    CL_MEM_OBJECT_IMAGE2D_ARRAY = 0x10F3,
    CL_MEM_OBJECT_IMAGE1D = 0x10F4,
    CL_MEM_OBJECT_IMAGE1D_ARRAY = 0x10F5,
    CL_MEM_OBJECT_IMAGE1D_BUFFER = 0x10F6,
    CL_MEM_OBJECT_PIPE = 0x10F7,
}

#[repr(cl_uint)]
enum cl_mem_info {
    CL_MEM_TYPE(cl_mem_object_type) = 0x1100,
    CL_MEM_FLAGS(cl_mem_flags) = 0x1101,
    CL_MEM_SIZE(size_t) = 0x1102,
    CL_MEM_HOST_PTR(*mut c_void) = 0x1103,
    CL_MEM_MAP_COUNT(cl_uint) = 0x1104,
    CL_MEM_REFERENCE_COUNT(cl_uint) = 0x1105,
    CL_MEM_CONTEXT(cl_context) = 0x1106,
    CL_MEM_ASSOCIATED_MEMOBJECT(cl_mem) = 0x1107,
    CL_MEM_OFFSET(size_t) = 0x1108,
    CL_MEM_USES_SVM_POINTER(cl_bool) = 0x1109,
    CL_MEM_PROPERTIES([cl_mem_properties]) = 0x110A,
    CL_MEM_USES_SVM_POINTER_ARM = 0x40B7,
    CL_MEM_DEVICE_ADDRESS_EXT([cl_mem_device_address_ext]) = 0x5001,
}

#[repr(cl_uint)]
enum cl_image_info {
    CL_IMAGE_FORMAT(cl_image_format) = 0x1110,
    CL_IMAGE_ELEMENT_SIZE(size_t) = 0x1111,
    CL_IMAGE_ROW_PITCH(size_t) = 0x1112,
    CL_IMAGE_SLICE_PITCH(size_t) = 0x1113,
    CL_IMAGE_WIDTH(size_t) = 0x1114,
    CL_IMAGE_HEIGHT(size_t) = 0x1115,
    CL_IMAGE_DEPTH(size_t) = 0x1116,
    CL_IMAGE_ARRAY_SIZE(size_t) = 0x1117,
    CL_IMAGE_NUM_MIP_LEVELS(cl_uint) = 0x1119,
    CL_IMAGE_NUM_SAMPLES(cl_uint) = 0x111A,
    CL_IMAGE_BUFFER(cl_mem) = 0x1118,
}

#[repr(cl_uint)]
enum cl_addressing_mode {
    CL_ADDRESS_NONE = 0x1130,
    CL_ADDRESS_CLAMP_TO_EDGE = 0x1131,
    CL_ADDRESS_CLAMP = 0x1132,
    CL_ADDRESS_REPEAT = 0x1133,
    CL_ADDRESS_MIRRORED_REPEAT = 0x1134,
}

#[repr(cl_uint)]
enum cl_filter_mode {
    CL_FILTER_NEAREST = 0x1140,
    CL_FILTER_LINEAR = 0x1141,
}

#[repr(cl_uint)]
enum cl_sampler_info {
    CL_SAMPLER_REFERENCE_COUNT(cl_uint) = 0x1150,
    CL_SAMPLER_CONTEXT(cl_context) = 0x1151,
    CL_SAMPLER_NORMALIZED_COORDS(cl_bool) = 0x1152,
    CL_SAMPLER_ADDRESSING_MODE(cl_addressing_mode) = 0x1153,
    CL_SAMPLER_FILTER_MODE(cl_filter_mode) = 0x1154,
    CL_SAMPLER_MIP_FILTER_MODE = 0x1155,
    CL_SAMPLER_LOD_MIN = 0x1156,
    CL_SAMPLER_LOD_MAX = 0x1157,
    CL_SAMPLER_PROPERTIES([cl_sampler_properties]) = 0x1158,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_map_flags {
    CL_MAP_READ = 1 << 0,
    CL_MAP_WRITE = 1 << 1,
    CL_MAP_WRITE_INVALIDATE_REGION = 1 << 2,
}

#[repr(cl_uint)]
enum cl_program_info {
    CL_PROGRAM_REFERENCE_COUNT(cl_uint) = 0x1160,
    CL_PROGRAM_CONTEXT(cl_context) = 0x1161,
    CL_PROGRAM_NUM_DEVICES(cl_uint) = 0x1162,
    CL_PROGRAM_DEVICES([cl_device_id]) = 0x1163,
    CL_PROGRAM_SOURCE([c_char]) = 0x1164,
    CL_PROGRAM_BINARY_SIZES([size_t]) = 0x1165,
    CL_PROGRAM_BINARIES([*mut c_uchar]) = 0x1166,
    CL_PROGRAM_NUM_KERNELS(size_t) = 0x1167,
    CL_PROGRAM_KERNEL_NAMES([c_char]) = 0x1168,
    CL_PROGRAM_IL([c_uchar]) = 0x1169,
    CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT(cl_bool) = 0x116A,
    CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT(cl_bool) = 0x116B,
    CL_PROGRAM_IL_KHR([c_uchar]) = 0x1169,
}

#[repr(cl_uint)]
enum cl_program_build_info {
    CL_PROGRAM_BUILD_STATUS(cl_build_status) = 0x1181,
    CL_PROGRAM_BUILD_OPTIONS([c_char]) = 0x1182,
    CL_PROGRAM_BUILD_LOG([c_char]) = 0x1183,
    CL_PROGRAM_BINARY_TYPE(cl_program_binary_type) = 0x1184,
    CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE(size_t) = 0x1185,
}

#[repr(cl_int)]
enum cl_build_status {
    CL_BUILD_SUCCESS = 0,
    CL_BUILD_NONE = -1,
    CL_BUILD_ERROR = -2,
    CL_BUILD_IN_PROGRESS = -3,
}

#[repr(cl_uint)]
enum cl_kernel_info {
    CL_KERNEL_FUNCTION_NAME([c_char]) = 0x1190,
    CL_KERNEL_NUM_ARGS(cl_uint) = 0x1191,
    CL_KERNEL_REFERENCE_COUNT(cl_uint) = 0x1192,
    CL_KERNEL_CONTEXT(cl_context) = 0x1193,
    CL_KERNEL_PROGRAM(cl_program) = 0x1194,
    CL_KERNEL_ATTRIBUTES([c_char]) = 0x1195,
}

#[repr(cl_uint)]
enum cl_kernel_work_group_info {
    CL_KERNEL_WORK_GROUP_SIZE(size_t) = 0x11B0,
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE(size_t) = 0x11B1,
    CL_KERNEL_LOCAL_MEM_SIZE(cl_ulong) = 0x11B2,
    CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE(size_t) = 0x11B3,
    CL_KERNEL_PRIVATE_MEM_SIZE(cl_ulong) = 0x11B4,
    CL_KERNEL_GLOBAL_WORK_SIZE(size_t) = 0x11B5,
}

#[repr(cl_uint)]
enum cl_event_info {
    CL_EVENT_COMMAND_QUEUE(cl_command_queue) = 0x11D0,
    CL_EVENT_COMMAND_TYPE(cl_command_type) = 0x11D1,
    CL_EVENT_REFERENCE_COUNT(cl_uint) = 0x11D2,
    CL_EVENT_COMMAND_EXECUTION_STATUS(execution_status) = 0x11D3,
    CL_EVENT_CONTEXT(cl_context) = 0x11D4,
}

#[repr(cl_uint)]
enum cl_command_type {
    CL_COMMAND_NDRANGE_KERNEL = 0x11F0,
    CL_COMMAND_TASK = 0x11F1,
    CL_COMMAND_NATIVE_KERNEL = 0x11F2,
    CL_COMMAND_READ_BUFFER = 0x11F3,
    CL_COMMAND_WRITE_BUFFER = 0x11F4,
    CL_COMMAND_COPY_BUFFER = 0x11F5,
    CL_COMMAND_READ_IMAGE = 0x11F6,
    CL_COMMAND_WRITE_IMAGE = 0x11F7,
    CL_COMMAND_COPY_IMAGE = 0x11F8,
    CL_COMMAND_COPY_IMAGE_TO_BUFFER = 0x11F9,
    CL_COMMAND_COPY_BUFFER_TO_IMAGE = 0x11FA,
    CL_COMMAND_MAP_BUFFER = 0x11FB,
    CL_COMMAND_MAP_IMAGE = 0x11FC,
    CL_COMMAND_UNMAP_MEM_OBJECT = 0x11FD,
    CL_COMMAND_MARKER = 0x11FE,
    CL_COMMAND_ACQUIRE_GL_OBJECTS = 0x11FF,
    CL_COMMAND_RELEASE_GL_OBJECTS = 0x1200,
    CL_COMMAND_READ_BUFFER_RECT = 0x1201,
    CL_COMMAND_WRITE_BUFFER_RECT = 0x1202,
    CL_COMMAND_COPY_BUFFER_RECT = 0x1203,
    CL_COMMAND_USER = 0x1204,
    CL_COMMAND_BARRIER = 0x1205,
    CL_COMMAND_MIGRATE_MEM_OBJECTS = 0x1206,
    CL_COMMAND_FILL_BUFFER = 0x1207,
    CL_COMMAND_FILL_IMAGE = 0x1208,
    CL_COMMAND_SVM_FREE = 0x1209,
    CL_COMMAND_SVM_MEMCPY = 0x120A,
    CL_COMMAND_SVM_MEMFILL = 0x120B,
    CL_COMMAND_SVM_MAP = 0x120C,
    CL_COMMAND_SVM_UNMAP = 0x120D,
    CL_COMMAND_SVM_MIGRATE_MEM = 0x120E,
    CL_COMMAND_EGL_FENCE_SYNC_OBJECT_KHR = 0x202F,
    CL_COMMAND_ACQUIRE_EGL_OBJECTS_KHR = 0x202D,
    CL_COMMAND_RELEASE_EGL_OBJECTS_KHR = 0x202E,
    CL_COMMAND_MIGRATE_MEM_OBJECT_EXT = 0x4040,
    CL_COMMAND_SVM_FREE_ARM = 0x40BA,
    CL_COMMAND_SVM_MEMCPY_ARM = 0x40BB,
    CL_COMMAND_SVM_MEMFILL_ARM = 0x40BC,
    CL_COMMAND_SVM_MAP_ARM = 0x40BD,
    CL_COMMAND_SVM_UNMAP_ARM = 0x40BE,
    CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR = 0x200D,
    CL_COMMAND_MEMFILL_INTEL = 0x4204,
    CL_COMMAND_MEMCPY_INTEL = 0x4205,
    CL_COMMAND_MIGRATEMEM_INTEL = 0x4206,
    CL_COMMAND_MEMADVISE_INTEL = 0x4207,
    CL_COMMAND_SEMAPHORE_WAIT_KHR = 0x2042,
    CL_COMMAND_SEMAPHORE_SIGNAL_KHR = 0x2043,
    CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR = 0x2047,
    CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR = 0x2048,
    CL_COMMAND_COMMAND_BUFFER_KHR = 0x12A8,
}

#[repr(cl_int)]
enum execution_status {
    CL_COMPLETE = 0x0,
    CL_RUNNING = 0x1,
    CL_SUBMITTED = 0x2,
    CL_QUEUED = 0x3,
}

#[repr(cl_uint)]
enum cl_khronos_vendor_id {
    CL_KHRONOS_VENDOR_ID_CODEPLAY = 0x10004,
    CL_KHRONOS_VENDOR_ID_POCL = 0x10006,
}

#[repr(cl_uint)]
enum cl_buffer_create_type {
    CL_BUFFER_CREATE_TYPE_REGION = 0x1220,
}

#[repr(intptr_t)]
enum cl_device_partition_property {
    CL_DEVICE_PARTITION_EQUALLY(cl_uint) = 0x1086,
    CL_DEVICE_PARTITION_BY_COUNTS(cl_uint) = 0x1087,
    CL_DEVICE_PARTITION_BY_COUNTS_LIST_END = 0x0,
    CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN(cl_device_affinity_domain) = 0x1088,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_affinity_domain {
    CL_DEVICE_AFFINITY_DOMAIN_NUMA = 1 << 0,
    CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE = 1 << 1,
    CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE = 1 << 2,
    CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE = 1 << 3,
    CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE = 1 << 4,
    CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE = 1 << 5,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_mem_migration_flags {
    CL_MIGRATE_MEM_OBJECT_HOST = 1 << 0,
    CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED = 1 << 1,
}

#[repr(cl_uint)]
enum cl_program_binary_type {
    CL_PROGRAM_BINARY_TYPE_NONE = 0x0,
    CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT = 0x1,
    CL_PROGRAM_BINARY_TYPE_LIBRARY = 0x2,
    CL_PROGRAM_BINARY_TYPE_EXECUTABLE = 0x4,
    CL_PROGRAM_BINARY_TYPE_INTERMEDIATE = 0x40E1,
}

#[repr(cl_uint)]
enum cl_kernel_arg_info {
    CL_KERNEL_ARG_ADDRESS_QUALIFIER(cl_kernel_arg_address_qualifier) = 0x1196,
    CL_KERNEL_ARG_ACCESS_QUALIFIER(cl_kernel_arg_access_qualifier) = 0x1197,
    CL_KERNEL_ARG_TYPE_NAME([c_char]) = 0x1198,
    CL_KERNEL_ARG_TYPE_QUALIFIER(cl_kernel_arg_type_qualifier) = 0x1199,
    CL_KERNEL_ARG_NAME([c_char]) = 0x119A,
}

#[repr(cl_uint)]
enum cl_kernel_arg_address_qualifier {
    CL_KERNEL_ARG_ADDRESS_GLOBAL = 0x119B,
    CL_KERNEL_ARG_ADDRESS_LOCAL = 0x119C,
    CL_KERNEL_ARG_ADDRESS_CONSTANT = 0x119D,
    CL_KERNEL_ARG_ADDRESS_PRIVATE = 0x119E,
}

#[repr(cl_uint)]
enum cl_kernel_arg_access_qualifier {
    CL_KERNEL_ARG_ACCESS_READ_ONLY = 0x11A0,
    CL_KERNEL_ARG_ACCESS_WRITE_ONLY = 0x11A1,
    CL_KERNEL_ARG_ACCESS_READ_WRITE = 0x11A2,
    CL_KERNEL_ARG_ACCESS_NONE = 0x11A3,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_kernel_arg_type_qualifier {
    CL_KERNEL_ARG_TYPE_NONE = 0,
    CL_KERNEL_ARG_TYPE_CONST = 1 << 0,
    CL_KERNEL_ARG_TYPE_RESTRICT = 1 << 1,
    CL_KERNEL_ARG_TYPE_VOLATILE = 1 << 2,
    CL_KERNEL_ARG_TYPE_PIPE = 1 << 3,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_svm_capabilities {
    CL_DEVICE_SVM_COARSE_GRAIN_BUFFER = 1 << 0,
    CL_DEVICE_SVM_FINE_GRAIN_BUFFER = 1 << 1,
    CL_DEVICE_SVM_FINE_GRAIN_SYSTEM = 1 << 2,
    CL_DEVICE_SVM_ATOMICS = 1 << 3,
}

#[repr(cl_uint)]
enum cl_pipe_info {
    CL_PIPE_PACKET_SIZE(cl_uint) = 0x1120,
    CL_PIPE_MAX_PACKETS(cl_uint) = 0x1121,
    CL_PIPE_PROPERTIES([cl_pipe_properties]) = 0x1122,
}

#[repr(cl_uint)]
enum cl_kernel_exec_info {
    CL_KERNEL_EXEC_INFO_SVM_PTRS([*mut c_void]) = 0x11B6,
    CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM(cl_bool) = 0x11B7,
    CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL = 0x4200,
    CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL = 0x4201,
    CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL = 0x4202,
    CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL = 0x4203,
    CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT([cl_mem_device_address_ext]) = 0x5002,
    CL_KERNEL_EXEC_INFO_SVM_INDIRECT_ACCESS_KHR = 0x11BB,
}

#[repr(cl_uint)]
enum cl_kernel_sub_group_info {
    CL_KERNEL_MAX_NUM_SUB_GROUPS(size_t) = 0x11B9,
    CL_KERNEL_COMPILE_NUM_SUB_GROUPS(size_t) = 0x11BA,
    CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE(*mut c_uchar) = 0x2033,
    CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE(*mut c_uchar) = 0x2034,
    CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT(size_t) = 0x11B8,
    CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE_KHR(*mut c_uchar) = 0x2033,
    CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE_KHR(*mut c_uchar) = 0x2034,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_atomic_capabilities {
    CL_DEVICE_ATOMIC_ORDER_RELAXED = 1 << 0,
    CL_DEVICE_ATOMIC_ORDER_ACQ_REL = 1 << 1,
    CL_DEVICE_ATOMIC_ORDER_SEQ_CST = 1 << 2,
    CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM = 1 << 3,
    CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP = 1 << 4,
    CL_DEVICE_ATOMIC_SCOPE_DEVICE = 1 << 5,
    CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES = 1 << 6,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_device_enqueue_capabilities {
    CL_DEVICE_QUEUE_SUPPORTED = 1 << 0,
    CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT = 1 << 1,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_integer_dot_product_capabilities {
    CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT = 1 << 1,
    CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED = 1 << 0,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_context_memory_initialize_khr {
    CL_CONTEXT_MEMORY_INITIALIZE_LOCAL_KHR = 1 << 0,
    CL_CONTEXT_MEMORY_INITIALIZE_PRIVATE_KHR = 1 << 1,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_terminate_capability_khr {
    CL_DEVICE_TERMINATE_CAPABILITY_CONTEXT_KHR = 1 << 0,
}

#[repr(cl_ulong)]
enum cl_device_partition_property_ext {
    CL_DEVICE_PARTITION_EQUALLY_EXT = 0x4050,
    CL_DEVICE_PARTITION_BY_COUNTS_EXT = 0x4051,
    CL_DEVICE_PARTITION_BY_NAMES_EXT = 0x4052,
    CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN_EXT = 0x4053,
    CL_AFFINITY_DOMAIN_L1_CACHE_EXT = 0x1,
    CL_AFFINITY_DOMAIN_L2_CACHE_EXT = 0x2,
    CL_AFFINITY_DOMAIN_L3_CACHE_EXT = 0x3,
    CL_AFFINITY_DOMAIN_L4_CACHE_EXT = 0x4,
    CL_AFFINITY_DOMAIN_NUMA_EXT = 0x10,
    CL_AFFINITY_DOMAIN_NEXT_FISSIONABLE_EXT = 0x100,
    CL_PROPERTIES_LIST_END_EXT = 0,
    CL_PARTITION_BY_COUNTS_LIST_END_EXT = 0,
    CL_PARTITION_BY_NAMES_LIST_END_EXT = -1,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_mem_migration_flags_ext {
    CL_MIGRATE_MEM_OBJECT_HOST_EXT = 1 << 0,
}

#[repr(cl_properties)]
enum cl_sampler_properties {
    CL_SAMPLER_NORMALIZED_COORDS(cl_bool) = 0x1152,
    CL_SAMPLER_ADDRESSING_MODE(cl_addressing_mode) = 0x1153,
    CL_SAMPLER_FILTER_MODE(cl_filter_mode) = 0x1154,
    CL_SAMPLER_MIP_FILTER_MODE_KHR(cl_filter_mode) = 0x1155,
    CL_SAMPLER_LOD_MIN_KHR(cl_float) = 0x1156,
    CL_SAMPLER_LOD_MAX_KHR(cl_float) = 0x1157,
}

#[repr(cl_properties)]
enum cl_queue_properties {
    CL_QUEUE_PROPERTIES(cl_command_queue_properties) = 0x1093,
    CL_QUEUE_SIZE(cl_uint) = 0x1094,
    CL_QUEUE_PRIORITY_KHR(cl_queue_priority_khr) = 0x1096,
    CL_QUEUE_THROTTLE_KHR(cl_queue_throttle_khr) = 0x1097,
}

#[repr(cl_uint)]
enum cl_queue_priority_khr {
    CL_QUEUE_PRIORITY_HIGH_KHR = 1 << 0,
    CL_QUEUE_PRIORITY_MED_KHR = 1 << 1,
    CL_QUEUE_PRIORITY_LOW_KHR = 1 << 2,
}

#[repr(cl_uint)]
enum cl_queue_throttle_khr {
    CL_QUEUE_THROTTLE_HIGH_KHR = 1 << 0,
    CL_QUEUE_THROTTLE_MED_KHR = 1 << 1,
    CL_QUEUE_THROTTLE_LOW_KHR = 1 << 2,
}

#[repr(intptr_t)]
enum cl_import_properties_arm {
    CL_IMPORT_TYPE_ARM = 0x40B2,
}

#[repr(cl_uint)]
enum cl_kernel_exec_info_arm {
    CL_KERNEL_EXEC_INFO_SVM_PTRS_ARM = 0x40B8,
    CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM_ARM = 0x40B9,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_svm_capabilities_arm {
    CL_DEVICE_SVM_COARSE_GRAIN_BUFFER_ARM = 1 << 0,
    CL_DEVICE_SVM_FINE_GRAIN_BUFFER_ARM = 1 << 1,
    CL_DEVICE_SVM_FINE_GRAIN_SYSTEM_ARM = 1 << 2,
    CL_DEVICE_SVM_ATOMICS_ARM = 1 << 3,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_svm_mem_flags_arm {
    CL_MEM_SVM_FINE_GRAIN_BUFFER_ARM = 1 << 10,
    CL_MEM_SVM_ATOMICS_ARM = 1 << 11,
}

#[repr(cl_uint)]
enum cl_gl_texture_info {
    CL_GL_NUM_SAMPLES(cl_GLint) = 0x2012,
    CL_GL_TEXTURE_TARGET(cl_GLenum) = 0x2004,
    CL_GL_MIPMAP_LEVEL(cl_GLint) = 0x2005,
}

#[repr(cl_uint)]
enum cl_gl_context_info {
    CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR(cl_device_id) = 0x2006,
    CL_DEVICES_FOR_GL_CONTEXT_KHR([cl_device_id]) = 0x2007,
}

#[repr(cl_uint)]
enum cl_gl_object_type {
    CL_GL_OBJECT_BUFFER = 0x2000,
    CL_GL_OBJECT_TEXTURE2D = 0x2001,
    CL_GL_OBJECT_TEXTURE3D = 0x2002,
    CL_GL_OBJECT_RENDERBUFFER = 0x2003,
    CL_GL_OBJECT_TEXTURE2D_ARRAY = 0x200E,
    CL_GL_OBJECT_TEXTURE1D = 0x200F,
    CL_GL_OBJECT_TEXTURE1D_ARRAY = 0x2010,
    CL_GL_OBJECT_TEXTURE_BUFFER = 0x2011,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_unified_shared_memory_capabilities_intel {
    CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL = 1 << 0,
    CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL = 1 << 1,
    CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL = 1 << 2,
    CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL = 1 << 3,
}

#[repr(cl_properties)]
enum cl_mem_properties_intel {
    CL_MEM_ALLOC_FLAGS_INTEL(cl_mem_alloc_flags_intel) = 0x4195,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_mem_alloc_flags_intel {
    CL_MEM_ALLOC_WRITE_COMBINED_INTEL = 1 << 0,
    CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL = 1 << 1,
    CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL = 1 << 2,
}

#[repr(cl_uint)]
enum cl_mem_info_intel {
    CL_MEM_ALLOC_TYPE_INTEL(cl_unified_shared_memory_type_intel) = 0x419A,
    CL_MEM_ALLOC_BASE_PTR_INTEL(*mut c_void) = 0x419B,
    CL_MEM_ALLOC_SIZE_INTEL(size_t) = 0x419C,
    CL_MEM_ALLOC_DEVICE_INTEL(cl_device_id) = 0x419D,
}

#[repr(cl_uint)]
enum cl_unified_shared_memory_type_intel {
    CL_MEM_TYPE_UNKNOWN_INTEL = 0x4196,
    CL_MEM_TYPE_HOST_INTEL = 0x4197,
    CL_MEM_TYPE_DEVICE_INTEL = 0x4198,
    CL_MEM_TYPE_SHARED_INTEL = 0x4199,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_integer_dot_product_capabilities_khr {
    CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR = 1 << 1,
    CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR = 1 << 0,
}

#[repr(cl_uint)]
enum cl_semaphore_type_khr {
    CL_SEMAPHORE_TYPE_BINARY_KHR = 1,
}

#[repr(cl_uint)]
enum cl_semaphore_info_khr {
    CL_SEMAPHORE_CONTEXT_KHR(cl_context) = 0x2039,
    CL_SEMAPHORE_REFERENCE_COUNT_KHR(cl_uint) = 0x203A,
    CL_SEMAPHORE_PROPERTIES_KHR([cl_semaphore_properties_khr]) = 0x203B,
    CL_SEMAPHORE_PAYLOAD_KHR(cl_semaphore_payload_khr) = 0x203C,
    CL_SEMAPHORE_TYPE_KHR(cl_semaphore_type_khr) = 0x203D,
    CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR([cl_device_id]) = 0x2053,
    CL_SEMAPHORE_DEVICE_HANDLE_LIST_END_KHR = 0,
    CL_SEMAPHORE_EXPORTABLE_KHR([cl_bool]) = 0x2054,
}

#[repr(cl_properties)]
enum cl_semaphore_properties_khr {
    CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR([cl_external_semaphore_handle_type_khr]) = 0x203F,
    CL_SEMAPHORE_EXPORT_HANDLE_TYPES_LIST_END_KHR = 0,
}

#[repr(cl_uint)]
enum cl_external_semaphore_handle_type_khr {
    CL_SEMAPHORE_HANDLE_D3D12_FENCE_KHR = 0x2059,
    CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR = 0x2055,
    CL_SEMAPHORE_HANDLE_SYNC_FD_KHR = 0x2058,
    CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KHR = 0x2056,
    CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KMT_KHR = 0x2057,
    CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_NAME_KHR = 0x2068,
}

#[repr(cl_properties)]
enum cl_mem_properties {
    CL_MEM_DEVICE_HANDLE_LIST_KHR([cl_device_id]) = 0x2051,
    CL_MEM_DEVICE_HANDLE_LIST_END_KHR = 0,
    CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT(cl_bool) = 0x5000,
}

#[repr(cl_uint)]
enum cl_external_memory_handle_type_khr {
    CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR = 0x2067,
    CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR = 0x2060,
    CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR = 0x2061,
    CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KMT_KHR = 0x2062,
    CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_NAME_KHR = 0x2069,
    CL_EXTERNAL_MEMORY_HANDLE_ANDROID_HARDWARE_BUFFER_KHR = 0x2070,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_command_buffer_capabilities_khr {
    CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR = 1 << 0,
    CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR = 1 << 1,
    CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR = 1 << 2,
    CL_COMMAND_BUFFER_CAPABILITY_MULTIPLE_QUEUE_KHR = 1 << 4,
}

#[repr(cl_properties)]
enum cl_command_buffer_properties_khr {
    CL_COMMAND_BUFFER_FLAGS_KHR(cl_command_buffer_flags_khr) = 0x1293,
    CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR(cl_mutable_dispatch_asserts_khr) = 0x12B7,
}

#[repr(cl_uint)]
enum cl_command_buffer_info_khr {
    CL_COMMAND_BUFFER_QUEUES_KHR([cl_command_queue]) = 0x1294,
    CL_COMMAND_BUFFER_NUM_QUEUES_KHR(cl_uint) = 0x1295,
    CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR(cl_uint) = 0x1296,
    CL_COMMAND_BUFFER_STATE_KHR(cl_command_buffer_state_khr) = 0x1297,
    CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR([cl_command_buffer_properties_khr]) = 0x1298,
    CL_COMMAND_BUFFER_CONTEXT_KHR(cl_context) = 0x1299,
}

#[repr(cl_uint)]
enum cl_command_buffer_state_khr {
    CL_COMMAND_BUFFER_STATE_RECORDING_KHR = 0,
    CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR = 1,
    CL_COMMAND_BUFFER_STATE_FINALIZED_KHR = 2,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_fp_atomic_capabilities_ext {
    CL_DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT = 1 << 0,
    CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT = 1 << 1,
    CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT = 1 << 2,
    CL_DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT = 1 << 16,
    CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT = 1 << 17,
    CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT = 1 << 18,
}

#[repr(cl_uint)]
enum cl_image_requirements_info_ext {
    CL_IMAGE_REQUIREMENTS_BASE_ADDRESS_ALIGNMENT_EXT(size_t) = 0x1292,
    CL_IMAGE_REQUIREMENTS_ROW_PITCH_ALIGNMENT_EXT(size_t) = 0x1290,
    CL_IMAGE_REQUIREMENTS_SIZE_EXT(size_t) = 0x12B2,
    CL_IMAGE_REQUIREMENTS_MAX_WIDTH_EXT(cl_uint) = 0x12B3,
    CL_IMAGE_REQUIREMENTS_MAX_HEIGHT_EXT(cl_uint) = 0x12B4,
    CL_IMAGE_REQUIREMENTS_MAX_DEPTH_EXT(cl_uint) = 0x12B5,
    CL_IMAGE_REQUIREMENTS_MAX_ARRAY_SIZE_EXT(cl_uint) = 0x12B6,
    CL_IMAGE_REQUIREMENTS_SLICE_PITCH_ALIGNMENT_EXT(size_t) = 0x1291,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_command_buffer_flags_khr {
    CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR = 1 << 0,
    CL_COMMAND_BUFFER_MUTABLE_KHR = 1 << 1,
    CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR = 1 << 2,
}

#[repr(cl_properties)]
enum cl_command_properties_khr {
    CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR(cl_mutable_dispatch_fields_khr) = 0x12B1,
    CL_MUTABLE_DISPATCH_ASSERTS_KHR(cl_mutable_dispatch_asserts_khr) = 0x12B8,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_mutable_dispatch_fields_khr {
    CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR = 1 << 0,
    CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR = 1 << 1,
    CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR = 1 << 2,
    CL_MUTABLE_DISPATCH_ARGUMENTS_KHR = 1 << 3,
    CL_MUTABLE_DISPATCH_EXEC_INFO_KHR = 1 << 4,
}

#[repr(cl_uint)]
enum cl_mutable_command_info_khr {
    CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR(cl_command_queue) = 0x12A0,
    CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR(cl_command_buffer_khr) = 0x12A1,
    CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR(cl_command_type) = 0x12AD,
    CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR([cl_command_properties_khr]) = 0x12A2,
    CL_MUTABLE_DISPATCH_KERNEL_KHR(cl_kernel) = 0x12A3,
    CL_MUTABLE_DISPATCH_DIMENSIONS_KHR(cl_uint) = 0x12A4,
    CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR([size_t]) = 0x12A5,
    CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR([size_t]) = 0x12A6,
    CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR([size_t]) = 0x12A7,
}

#[repr(cl_uint)]
enum cl_command_buffer_update_type_khr {
    CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR = 0,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_mutable_dispatch_asserts_khr {
    CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR = 1 << 0,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_platform_command_buffer_capabilities_khr {
    CL_COMMAND_BUFFER_PLATFORM_UNIVERSAL_SYNC_KHR = 1 << 0,
    CL_COMMAND_BUFFER_PLATFORM_REMAP_QUEUES_KHR = 1 << 1,
    CL_COMMAND_BUFFER_PLATFORM_AUTOMATIC_REMAP_KHR = 1 << 2,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_device_kernel_clock_capabilities_khr {
    CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR = 1 << 0,
    CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR = 1 << 1,
    CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR = 1 << 2,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_svm_capabilities_khr {
    CL_SVM_CAPABILITY_SINGLE_ADDRESS_SPACE_KHR = 1 << 0,
    CL_SVM_CAPABILITY_SYSTEM_ALLOCATED_KHR = 1 << 1,
    CL_SVM_CAPABILITY_DEVICE_OWNED_KHR = 1 << 2,
    CL_SVM_CAPABILITY_DEVICE_UNASSOCIATED_KHR = 1 << 3,
    CL_SVM_CAPABILITY_CONTEXT_ACCESS_KHR = 1 << 4,
    CL_SVM_CAPABILITY_HOST_OWNED_KHR = 1 << 5,
    CL_SVM_CAPABILITY_HOST_READ_KHR = 1 << 6,
    CL_SVM_CAPABILITY_HOST_WRITE_KHR = 1 << 7,
    CL_SVM_CAPABILITY_HOST_MAP_KHR = 1 << 8,
    CL_SVM_CAPABILITY_DEVICE_READ_KHR = 1 << 9,
    CL_SVM_CAPABILITY_DEVICE_WRITE_KHR = 1 << 10,
    CL_SVM_CAPABILITY_DEVICE_ATOMIC_ACCESS_KHR = 1 << 11,
    CL_SVM_CAPABILITY_CONCURRENT_ACCESS_KHR = 1 << 12,
    CL_SVM_CAPABILITY_CONCURRENT_ATOMIC_ACCESS_KHR = 1 << 13,
    CL_SVM_CAPABILITY_INDIRECT_ACCESS_KHR = 1 << 14,
}

#[repr(cl_properties)]
enum cl_svm_alloc_properties_khr {
    CL_SVM_ALLOC_ASSOCIATED_DEVICE_HANDLE_KHR = 0x2078,
    CL_SVM_ALLOC_ACCESS_FLAGS_KHR = 0x2079,
    CL_SVM_ALLOC_ALIGNMENT_KHR = 0x207A,
}

#[repr(cl_bitfield)]
#[flags]
enum cl_svm_alloc_access_flags_khr {
    CL_SVM_ALLOC_ACCESS_HOST_NOREAD_KHR = 1 << 0,
    CL_SVM_ALLOC_ACCESS_HOST_NOWRITE_KHR = 1 << 1,
    CL_SVM_ALLOC_ACCESS_DEVICE_NOREAD_KHR = 1 << 8,
    CL_SVM_ALLOC_ACCESS_DEVICE_NOWRITE_KHR = 1 << 9,
}

#[repr(cl_uint)]
enum cl_svm_pointer_info_khr {
    CL_SVM_INFO_TYPE_INDEX_KHR = 0x2088,
    CL_SVM_INFO_CAPABILITIES_KHR = 0x2089,
    CL_SVM_INFO_PROPERTIES_KHR = 0x208A,
    CL_SVM_INFO_ACCESS_FLAGS_KHR = 0x208B,
    CL_SVM_INFO_BASE_PTR_KHR = 0x419B,
    CL_SVM_INFO_SIZE_KHR = 0x419C,
    CL_SVM_INFO_ASSOCIATED_DEVICE_HANDLE_KHR = 0x419D,
}

//! The fields of a key that identify the compiler: the device, its driver and their variables.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, UNIX_EPOCH};

use cl_sys as cl;
use once_cell::race::OnceBox;

use super::Reason;
use super::request::KeyFields;
use crate::api::{Function, ObjectRef};
use crate::config::{self, Setting};
use crate::hash::hash_contents;
use crate::loader;
use crate::sys::android;
use crate::sys::modules::Module;

const DEVICE_QUERIES: [u32; 8] = [
    cl::CL_DEVICE_NAME,
    cl::CL_DEVICE_VENDOR_ID,
    cl::CL_DEVICE_VERSION,
    cl::CL_DRIVER_VERSION,
    cl::CL_DEVICE_EXTENSIONS,
    cl::CL_DEVICE_ADDRESS_BITS,
    cl::CL_DEVICE_MAX_WORK_GROUP_SIZE,
    cl::CL_DEVICE_LOCAL_MEM_SIZE,
];
/// The prefixes of the variables that drivers, their compilers and layers read.
const VARIABLE_PREFIXES: &str = "POCL_ CL_ CLI_ CLVK_ CLOVER_ RUSTICL_ MESA_ NIR_ OCLGRIND_ OCL_ \
    OPENCL_LAYER_PATH IGC_ NEO INTEL_ VOLCANO_ Override Force AMD_ GPU_ HSA_ CUDA_ NV_ __NV MALI_ \
    VIV_ VC_OPTION CPATH C_INCLUDE_PATH";
/// The exceptions, which select devices or locate other caches.
const IGNORED_PREFIXES: &str = "OCL_ICD_ POCL_CACHE_DIR CUDA_CACHE_ CUDA_VISIBLE_DEVICES \
    GPU_DEVICE_ORDINAL NEO_CACHE_ MESA_SHADER_CACHE_";
/// The variables whose values a driver adds to the options of each build.
const OPTION_VARIABLES: &str = "POCL_EXTRA_BUILD_FLAGS AMD_OCL_BUILD_OPTIONS \
    AMD_OCL_BUILD_OPTIONS_APPEND OCLGRIND_BUILD_OPTIONS CLOVER_EXTRA_BUILD_OPTIONS \
    CLOVER_EXTRA_COMPILE_OPTIONS IGC_ExtraOCLOptions CLVK_CLSPV_OPTIONS";
/// Intel's CPU runtime searches these directories too.
const SYSTEM_OPTIONS: &str = " -I/usr/local/include -I/usr/include ";

/// Nanoseconds since the epoch, at a time before any driver was loaded for a build.
static START_TIME_NS: AtomicU64 = AtomicU64::new(0);

pub fn record_start_time() {
    START_TIME_NS.store(UNIX_EPOCH.elapsed().unwrap_or(Duration::MAX).as_nanos() as u64, Relaxed);
}

#[cold]
pub fn add_device(fields: &mut KeyFields, device: ObjectRef) -> Result<(), Reason> {
    const UNKNOWN_DRIVER: Reason = "the driver's file is unknown";
    let platform = device.query_object(cl::CL_DEVICE_PLATFORM).ok_or(UNKNOWN_DRIVER)?;
    let platform_queries = [cl::CL_PLATFORM_NAME, cl::CL_PLATFORM_VERSION].map(|it| (platform, it));
    for (object, name) in DEVICE_QUERIES.map(|it| (device, it)).into_iter().chain(platform_queries)
    {
        fields.add_bytes(&object.query_list(name).unwrap_or_default());
    }
    // Virtual machines report one name for processors with different instruction sets.
    let device_type = device.query_integer(cl::CL_DEVICE_TYPE).unwrap_or(0);
    fields.add_bytes(if device_type & cl::CL_DEVICE_TYPE_CPU != 0 { get_cpu_flags() } else { &[] });

    let path = find_driver_module(platform).and_then(|it| it.file()).ok_or(UNKNOWN_DRIVER)?;
    let file = path.metadata().or(Err(UNKNOWN_DRIVER))?;
    let change_time_ns = file.ctime() as i128 * 1_000_000_000 + file.ctime_nsec() as i128;
    if change_time_ns > START_TIME_NS.load(Relaxed).into() {
        return Err("the driver's file has changed since the process started");
    }
    fields.add_bytes(path.as_os_str().as_bytes());
    for number in [file.len(), file.mtime() as u64, file.mtime_nsec() as u64] {
        fields.add_number(number);
    }
    // An update of Android keeps the times of its files.
    fields.add_bytes(&android::get_build_fingerprint());
    // Intel's CPU runtime reads its `CL_CONFIG_` settings from this file too.
    fields.add_hash(&fs::read(path.with_file_name("cl.cfg")).unwrap_or_default());
    Ok(())
}

fn find_driver_module(platform: ObjectRef) -> Option<Module> {
    let platform = loader::get_platforms().iter().find(|it| it.id() == platform.handle())?;
    Module::containing(platform.find_function(Function::clBuildProgram)?)
}

/// Returns the first processor's line of instruction set extensions.
fn get_cpu_flags() -> &'static [u8] {
    static FLAGS: OnceBox<Vec<u8>> = OnceBox::new();
    FLAGS.get_or_init(|| {
        let mut text = Vec::new();
        let _ = File::open("/proc/cpuinfo").and_then(|file| file.take(4096).read_to_end(&mut text));
        let mut lines = text.split(|&byte| byte == b'\n');
        let flags = lines.find(|line| line.starts_with(b"flags") || line.starts_with(b"Features"));
        Box::new(flags.unwrap_or_default().to_vec())
    })
}

/// Adds the drivers' variables. Returns the build options that a driver may add, with a trailing space.
#[cold]
pub fn add_variables(fields: &mut KeyFields) -> Vec<u8> {
    // With this variable, Intel's GPU driver reads settings that have no common prefix.
    let includes_all = std::env::var_os("NEOReadDebugKeys").is_some();
    let (mut combined_hash, mut options) =
        (0, [crate::includes::IMPLICIT_INCLUDE_OPTION, SYSTEM_OPTIONS].concat().into_bytes());
    for (name, value) in std::env::vars_os() {
        let name = name.as_bytes();
        let has_prefix = |list: &str| list.split(' ').any(|it| name.starts_with(it.as_bytes()));
        if !includes_all && (!has_prefix(VARIABLE_PREFIXES) || has_prefix(IGNORED_PREFIXES)) {
            continue;
        }
        // The combination does not depend on the variables' order.
        combined_hash ^= hash_contents(&[name, value.as_bytes()].join(&b'='));
        if OPTION_VARIABLES.split(' ').any(|it| it.as_bytes() == name) {
            options.extend([value.as_bytes(), b" "].concat());
        } else if matches!(name, b"CPATH" | b"C_INCLUDE_PATH") {
            for directory in config::split_path_list(&value) {
                options.extend([b"-I\"", directory.as_os_str().as_bytes(), b"\" "].concat());
            }
        }
    }
    // A layer can change a build. `clshim run` lists this library too.
    for layer in Setting::Layers.get_paths().iter().filter(|it| !it.ends_with("libOpenCL.so.1")) {
        fields.add_bytes(layer.as_os_str().as_bytes());
    }
    fields.add_bytes(&combined_hash.to_le_bytes());
    options
}

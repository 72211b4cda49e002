//! Every setting, declared once. Each is an environment variable that the C API can override.

mod capture_selection;
mod checks;
mod paths;
mod sampling;
mod trace_categories;
mod unknown_variables;
mod value_kind;

use std::collections::BTreeMap;
use std::ffi::OsString;

pub use capture_selection::{KernelFilter, LaunchRange};
pub use checks::Checks;
pub use paths::{create_cache_directory, has_extension, list_cache_directories, split_path_list};
pub use sampling::{AUTO_INITIAL_COUNT, Sampling};
pub use trace_categories::TraceCategories;
pub use unknown_variables::describe_unknown_variables;
pub use value_kind::{DEFAULT_VENDOR_DIRECTORY, ValueKind};

use crate::sys::{self, ForkSafeMutex};

macro_rules! settings {
    ($($setting:ident $name:literal $kind:ident $help:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Setting { $(#[doc = $help] $setting,)* }

        impl Setting {
            pub const ALL: &[Setting] = &[$(Setting::$setting,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Setting::$setting => $name,)* }
            }

            pub const fn value_kind(self) -> ValueKind {
                match self { $(Setting::$setting => ValueKind::$kind,)* }
            }

            pub const fn help(self) -> &'static str {
                match self { $(Setting::$setting => $help,)* }
            }
        }
    };
}

settings! {
    Library "CLSHIM_LIBRARY" LibraryList
        "Vendor libraries, `:`-separated. The first that works is used and nothing else is searched"
    Devices "CLSHIM_DEVICES" Text "Which drivers and devices applications see, and in what order"
    Probe "CLSHIM_PROBE" Text
        "When drivers are probed in a helper process first: `auto` (default), `always` or `never`"
    ProbeTimeout "CLSHIM_PROBE_TIMEOUT" Text
        "Milliseconds after which a probed driver counts as hung. Default: 10000"
    Cache "CLSHIM_CACHE" Path
        "Directory for builds, failure records and the CLI's library. Default: `~/.cache/clshim`"
    BuildCache "CLSHIM_BUILD_CACHE" Text "`1`: reuse the binaries of earlier builds"
    BuildCacheLimit "CLSHIM_BUILD_CACHE_LIMIT" Text "The size of the build cache, in MiB. Default: 1024"
    Sources "CLSHIM_SOURCES" Path
        "Directory that receives each program's source; an edited file is built in its place"
    BuildOptions "CLSHIM_BUILD_OPTIONS" Text "Options to append to every build and compilation"
    Trace "CLSHIM_TRACE" Text
        "Any of `basic`, `errors` and `calls`, comma-separated, or `all`; also the mask 1, 2, -1"
    Output "CLSHIM_OUTPUT" Path "File for traces; `%p` is the process id. Default: standard error"
    Record "CLSHIM_RECORD" Path "Directory for a recording"
    Sample "CLSHIM_SAMPLE" Text
        "Which commands are timed on the device: `auto` (default), or one in N launches"
    RecordLimit "CLSHIM_RECORD_LIMIT" Text
        "The most that one process records, in MiB. Default: 16384"
    Check "CLSHIM_CHECK" Text
        "Any of `api`, `memory`, `host`, `races` and `leaks`, comma-separated, or `all`"
    Findings "CLSHIM_FINDINGS" Path "Set by `clshim check`: the file through which it gets findings"
    Capture "CLSHIM_CAPTURE" Path "Directory that receives launches with their inputs and outputs"
    CaptureKernel "CLSHIM_CAPTURE_KERNEL" Text
        "Capture only these kernels, comma-separated; `*` stands for any text"
    CaptureLaunch "CLSHIM_CAPTURE_LAUNCH" Text
        "Capture launch N, or N-M, of the selected kernels together. Default: the first of each"
    CaptureLimit "CLSHIM_CAPTURE_LIMIT" Text
        "The most data that one process captures, in MiB. Default: 16384"
    CaptureTimeout "CLSHIM_CAPTURE_TIMEOUT" Text
        "Milliseconds that a capture waits for a command. Default: 60000"
    Subscribers "CLSHIM_SUBSCRIBERS" LibraryList "Libraries that receive events, `:`-separated"
    Log "CLSHIM_LOG" Text "`env_logger` filter for the library's own messages; `off` silences them"
    IcdVendors "OCL_ICD_VENDORS" DriverSource
        "A directory of `.icd` files, one `.icd` file, or a driver library"
    IcdFilenames "OCL_ICD_FILENAMES" LibraryList "Driver libraries that come first, `:`-separated"
    VendorPath "OPENCL_VENDOR_PATH" Path
        "The directory of `.icd` files. Default: `/etc/OpenCL/vendors`"
    PlatformSort "OCL_ICD_PLATFORM_SORT" Text
        "`devices` (default) puts GPUs first; `none` does not sort"
    DefaultPlatform "OCL_ICD_DEFAULT_PLATFORM" Text
        "Index of the platform that a NULL platform means"
    AssumeIcd "OCL_ICD_ASSUME_ICD_EXTENSION" Text "Accept a driver that does not list `cl_khr_icd`"
    IcdTrace "OCL_ICD_ENABLE_TRACE" Text "`1` or `true`: the same as `CLSHIM_TRACE=basic`"
    IcdDebug "OCL_ICD_DEBUG" Text "A mask: 1, 2 and 8 trace discovery, and 4 traces calls"
    Layers "OPENCL_LAYERS" LibraryList "Layer libraries, `:`-separated; the last is called first"
    LegacyTermination "OCL_ICD_FORCE_LEGACY_TERMINATION" Text
        "`1` or `true`: use `clInitLayer` for every layer, and never call `clDeinitLayer`"
    LayerPath "OPENCL_LAYER_PATH" Path "The directory of `.lay` files. Default: `/etc/OpenCL/layers`"
}

static OVERRIDES: ForkSafeMutex<BTreeMap<Setting, OsString>> = ForkSafeMutex::new(BTreeMap::new());

impl Setting {
    pub fn from_name(name: &str) -> Option<Setting> {
        Setting::ALL.iter().copied().find(|setting| setting.name() == name)
    }

    /// Returns the value. An empty one counts as unset.
    pub fn get(self) -> Option<OsString> {
        let overridden = OVERRIDES.lock().get(&self).cloned();
        overridden.or_else(|| sys::get_variable(self.name())).filter(|value| !value.is_empty())
    }

    /// Returns the value as text, without surrounding whitespace.
    pub fn get_text(self) -> Option<String> {
        self.get().map(|value| value.to_string_lossy().trim().to_owned())
    }

    /// Returns the entries of a `:`-separated list.
    pub fn get_paths(self) -> Vec<std::path::PathBuf> {
        split_path_list(&self.get().unwrap_or_default())
    }

    /// Returns true if the value is one that Khronos's loader accepts as true.
    pub fn is_enabled(self) -> bool {
        matches!(self.get_text().as_deref(), Some("1" | "T" | "true" | "True"))
    }

    /// Returns the value as a positive integer. Any other value is reported, and yields `default`.
    pub fn get_count_or(self, default: u64) -> u64 {
        let Some(text) = self.get_text() else { return default };
        text.parse().ok().filter(|&count| count > 0).unwrap_or_else(|| {
            log::warn!("{}={text:?} is not a whole number above 0; using {default}", self.name());
            default
        })
    }

    /// Overrides the environment.
    #[cold]
    pub fn set(self, value: OsString) {
        OVERRIDES.lock().insert(self, value);
    }
}

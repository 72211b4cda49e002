//! A loaded driver library.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::transmute;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use cl_sys::CL_PLATFORM_EXTENSIONS;

use super::library_path::{self, Identity};
use super::load_error::{NAME_THE_DRIVER, NOT_AN_ICD, REINSTALL};
use super::probe::{self, CrashMarker};
use super::{Candidate, DriverKind, LoadError, Platform, Verdict, query_handles, starting};
use crate::api::{Address, Function, RawArgument};
use crate::config::Setting;
use crate::sys::dynamic_linker::Library;
use crate::sys::modules::Module;
use crate::sys::{self, ReentrantOnce};

const ICD_ENTRY_POINT: &CStr = c"clIcdGetPlatformIDsKHR";

type LoadPointer = unsafe extern "C-unwind" fn(*const c_char) -> Address;
type OpenSphal = unsafe extern "C-unwind" fn(*const c_char, c_int) -> *mut c_void;

pub struct Driver {
    pub(super) candidate: Candidate,
    /// The code of the library that has the entry points.
    pub(super) code: Range<Address>,
    /// The function that lists the platforms, if the driver is used as an ICD.
    icd_entry_point: Option<Address>,
    library: Library,
    /// `loadOpenCLPointer`, which Android's loaders export instead of the functions.
    load_pointer: Option<LoadPointer>,
    first_device_query: ReentrantOnce<()>,
}

impl Driver {
    /// Loads the library of `candidate`, and finds its entry points.
    #[cold]
    pub fn open(candidate: &Candidate) -> Result<&'static Driver, LoadError> {
        starting::begin(&candidate.library);
        let library = open_library(candidate)?;
        let find = |name| library.find_symbol(name).filter(|&address| !is_clshim_address(address));
        let entry_points = [
            c"loadOpenCLPointer",
            ICD_ENTRY_POINT,
            c"clGetExtensionFunctionAddress",
            c"clGetPlatformIDs",
        ];
        let module = entry_points.into_iter().find_map(find).and_then(Module::containing);
        let code = module.map(|module| module.code_range);
        // A driver that links against clshim also has this symbol, but in another module.
        let marker_symbol = library.find_symbol(c"clshim_version");
        if marker_symbol.is_some_and(|symbol| code.as_ref().is_none_or(|it| it.contains(&symbol))) {
            return Err(
                Verdict::Loader.to_error("it is clshim itself, not a driver", NAME_THE_DRIVER)
            );
        }
        let cause = "it is not an OpenCL driver";
        let code = code.ok_or_else(|| Verdict::NotADriver.to_error(cause, NAME_THE_DRIVER))?;
        // SAFETY: the signatures of Android's protocol, in which one function enables the other.
        let load_pointer = find(entry_points[0]).map(|load_pointer| unsafe {
            if let Some(enable) = find(c"enableOpenCL") {
                transmute::<Address, extern "C-unwind" fn()>(enable)();
            }
            transmute::<Address, LoadPointer>(load_pointer)
        });
        let driver = Box::leak(Box::new(Driver {
            candidate: candidate.clone(),
            code,
            icd_entry_point: None,
            library,
            load_pointer,
            first_device_query: ReentrantOnce::new(),
        }));
        // A vendor library that exports the whole API is used through those exports.
        let api = [c"clGetPlatformIDs", c"clGetDeviceIDs", c"clCreateContext", c"clFinish"];
        if candidate.kind == DriverKind::Icd
            || api.iter().any(|it| driver.find_symbol(it).is_none())
        {
            driver.icd_entry_point = driver.find_icd_entry_point();
        }
        starting::switch_driver(driver);
        Ok(driver)
    }

    /// Returns true if the driver's handles start with a dispatch pointer.
    pub fn is_icd(&self) -> bool {
        self.icd_entry_point.is_some()
    }

    /// Returns the library's export `name`, but not clshim's, which it may link against.
    pub fn find_symbol(&self, name: &CStr) -> Option<Address> {
        // SAFETY: the function takes a C string.
        let loaded = self.load_pointer.map(|load_pointer| unsafe { load_pointer(name.as_ptr()) });
        let is_valid = |address: &Address| *address != 0 && !is_clshim_address(*address);
        loaded.filter(is_valid).or_else(|| self.library.find_symbol(name).filter(is_valid))
    }

    /// Returns the result of the driver's `clGetExtensionFunctionAddress`.
    pub fn find_extension(&self, name: &CStr) -> Option<Address> {
        self.undo_interposition(name, self.query_address(name)?)
    }

    /// Returns the driver's own function, given the `address` that it provided for `name`. If it
    /// took that address by symbol, it may be the application's or a loader's, which calls back.
    pub fn undo_interposition(&self, name: &CStr, address: Address) -> Option<Address> {
        let is_loader_symbol = |address: Address| {
            !self.code.contains(&address)
                && (is_clshim_address(address)
                    || Module::containing(address).is_some_and(is_loader))
        };
        match address {
            0 => None,
            _ if self.code.contains(&address) => Some(address),
            _ if is_loader_symbol(address)
                || Library::global().find_symbol(name) == Some(address) =>
            {
                self.find_symbol(name).filter(|&symbol| !is_loader_symbol(symbol))
            }
            _ => Some(address),
        }
    }

    /// Runs `query`, which makes the driver initialize its devices. The first query has a crash
    /// marker, and other threads wait for it, because PoCL's initialization is not thread-safe.
    pub fn run_device_query<R: Copy>(&'static self, query: impl Fn() -> R) -> R {
        let run_first = || {
            let mut result = None;
            let run = || {
                let marker = CrashMarker::create(&self.candidate);
                result = Some(catch_unwind(AssertUnwindSafe(|| sys::call_foreign(&query))));
                drop(marker);
                probe::record_successful_start(&self.candidate);
            };
            let is_driver_thread = || starting::is_on_stack(|address| self.code.contains(&address));
            self.first_device_query.get_or_start(run, is_driver_thread);
            result.map(|result| result.unwrap_or_else(|payload| resume_unwind(payload)))
        };
        sys::catch_panic_cancellable(run_first).flatten().unwrap_or_else(&query)
    }

    pub fn has_initialized_devices(&'static self) -> bool {
        self.first_device_query.get().is_some()
    }

    /// Returns the driver's platforms, except those that are among the `known` ones.
    #[cold]
    pub fn list_platforms(&'static self, known: &[Platform]) -> Result<Vec<Platform>, LoadError> {
        let exported = self.find_symbol(c"clGetPlatformIDs");
        if !self.is_icd() && exported.is_none() {
            let cause = "it has no function that lists platforms";
            return Err(Verdict::NotADriver.to_error(cause, NAME_THE_DRIVER));
        }
        if !self.is_icd() && self.candidate.kind == DriverKind::Icd {
            let fix = format!("Set CLSHIM_LIBRARY={}", self.candidate.library.display());
            return Err(Verdict::NotADriver.to_error(NOT_AN_ICD, &fix));
        }
        // SAFETY: both functions have this signature.
        let list =
            |target| query_handles(|it| unsafe { Function::clGetPlatformIDs.invoke(target, &it) });
        // An ICD's entry point may just call its export by symbol, and then reaches ours instead.
        let mut lists = [self.icd_entry_point, exported].into_iter().flatten().map(list);
        let ids = lists.find(|ids| !ids.is_empty());
        let ids =
            ids.ok_or_else(|| LoadError::from_empty_driver(&self.candidate, Verdict::NoPlatform))?;
        let (mut platforms, mut last_error) = (Vec::new(), None);
        for &id in &ids {
            let duplicate =
                known.iter().chain(&platforms).find(|it| self.is_icd() && it.id() == id);
            match self.create_platform(id, duplicate) {
                Ok(mut platform) => {
                    platform.is_first_of_driver = id == ids[0];
                    platforms.push(platform);
                }
                Err(error) => last_error = Some(error),
            }
        }
        last_error.filter(|_| platforms.is_empty()).map_or(Ok(platforms), Err)
    }

    fn create_platform(
        &'static self,
        id: RawArgument,
        duplicate: Option<&Platform>,
    ) -> Result<Platform, LoadError> {
        if let Some(duplicate) = duplicate {
            let cause = format!("it is already loaded, as {}", duplicate.library().display());
            return Err(Verdict::Duplicate.to_error(&cause, "Nothing is needed: it appears once"));
        }
        // SAFETY: the driver has just listed the platform.
        let platform = unsafe { Platform::new(self, id) }.ok_or_else(|| {
            let cause = "its platform has no usable dispatch table";
            Verdict::NotADriver.to_error(cause, "Update the driver")
        })?;
        if self.candidate.kind == DriverKind::Icd && Setting::AssumeIcd.get().is_none() {
            let extensions = platform.as_object().query_text(CL_PLATFORM_EXTENSIONS);
            if !extensions.unwrap_or_default().contains("cl_khr_icd") {
                let fix = "Update the driver, or set OCL_ICD_ASSUME_ICD_EXTENSION=1";
                return Err(Verdict::NotADriver.to_error("it does not list cl_khr_icd", fix));
            }
        }
        Ok(platform)
    }

    fn query_address(&self, name: &CStr) -> Option<Address> {
        let query = Function::clGetExtensionFunctionAddress;
        let target = self.find_symbol(query.signature().name)?;
        // SAFETY: the symbol has the signature of its name, and `name` is a C string.
        Some(unsafe { query.invoke(target, &[name.as_ptr() as RawArgument]) } as Address)
    }

    fn find_icd_entry_point(&self) -> Option<Address> {
        // The driver may return its `clGetPlatformIDs`, by symbol.
        let address = self.query_address(ICD_ENTRY_POINT);
        let address = address.and_then(|it| self.undo_interposition(c"clGetPlatformIDs", it));
        address.or_else(|| self.find_symbol(ICD_ENTRY_POINT))
    }
}

fn open_library(candidate: &Candidate) -> Result<Library, LoadError> {
    let path = &candidate.library;
    if candidate.kind == DriverKind::Sphal
        && let Some(open) = find_sphal_opener()
    {
        let name = CString::new(path.as_os_str().as_bytes()).unwrap_or_default();
        // SAFETY: the function works like `dlopen`.
        let library = unsafe {
            open(name.as_ptr(), Library::OPEN_FLAGS).as_mut().map(|it| Library::from_raw(it))
        };
        let fix = "Name it in the manifest's <uses-native-library>, if the device has it";
        return library.ok_or_else(|| Verdict::Stale.to_error("it does not exist", fix));
    }
    library_path::check_library_file(path)
        .map_err(|cause| Verdict::NotADriver.to_error(cause, REINSTALL))?;
    // SAFETY: the user has installed the driver to be loaded.
    unsafe { Library::open(path) }.map_err(|message| LoadError::from_dlerror(candidate, &message))
}

pub(super) fn find_sphal_opener() -> Option<OpenSphal> {
    const NAME: &CStr = c"android_load_sphal_library";
    // SAFETY: the library is a part of Android, and its function has this signature.
    unsafe {
        let find_in_vndk = || Library::open("libvndksupport.so".as_ref()).ok()?.find_symbol(NAME);
        Some(transmute::<Address, OpenSphal>(
            Library::global().find_symbol(NAME).or_else(find_in_vndk)?,
        ))
    }
}

/// Returns true if `address` is in the module that contains clshim.
pub fn is_clshim_address(address: Address) -> bool {
    Module::own().is_some_and(|module| module.range.contains(&address))
}

/// Python wheels bundle a loader under a name such as `libOpenCL-1a2b3c4d.so.1`.
fn is_loader(module: Module) -> bool {
    module.path.file_name().unwrap_or_default().as_bytes().starts_with(b"libOpenCL")
        && library_path::identify_library(&module.path) != Identity::Other
}

//! Loads libraries, and queries the dynamic linker.

use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use libloading::os::unix::{self, RTLD_LAZY, RTLD_LOCAL};

/// A loaded library. It is never closed: its threads and exit handlers outlive any use of ours.
pub struct Library(ManuallyDrop<unix::Library>);

impl Library {
    pub const OPEN_FLAGS: i32 = RTLD_LAZY | RTLD_LOCAL;

    /// Loads `path`, or returns the text of `dlerror`.
    ///
    /// # Safety
    /// The library's constructors are safe to run.
    pub unsafe fn open(path: &Path) -> Result<Library, String> {
        // SAFETY: guaranteed by the caller.
        let library = unsafe { unix::Library::open(Some(path), Library::OPEN_FLAGS) };
        Ok(Library(ManuallyDrop::new(library.map_err(|error| super::describe_dl_error(&error))?)))
    }

    /// # Safety
    /// `handle` is a result of `dlopen` that is never closed.
    pub unsafe fn from_raw(handle: *mut c_void) -> Library {
        // SAFETY: guaranteed by the caller.
        Library(ManuallyDrop::new(unsafe { unix::Library::from_raw(handle) }))
    }

    /// Returns the library at `path` if it is loaded. It then stays loaded.
    pub fn find_loaded(path: &Path) -> Option<Library> {
        (!path.as_os_str().is_empty()).then_some(())?;
        open_loaded(path).map(|library| Library(ManuallyDrop::new(library)))
    }

    pub fn is_same(&self, other: &Library) -> bool {
        // SAFETY: `into_raw` consumes the copy without closing it.
        let get_handle = |it: &Library| unsafe { std::ptr::read(&*it.0) }.into_raw();
        get_handle(self) == get_handle(other)
    }

    /// Returns the global scope: the executable and its dependencies.
    pub fn global() -> Library {
        Library(ManuallyDrop::new(unix::Library::this()))
    }

    /// Returns `RTLD_DEFAULT`. A library in which a symbol is found that way stays loaded.
    pub fn default_scope() -> Library {
        // SAFETY: `dlsym` accepts this pseudo-handle, and it is never closed.
        unsafe { Library::from_raw(libc::RTLD_DEFAULT) }
    }

    /// Returns the address of `name` in the library or its dependencies.
    pub fn find_symbol(&self, name: &CStr) -> Option<usize> {
        // SAFETY: only the symbol's address is used.
        let symbol = unsafe { self.0.get::<*const ()>(name.to_bytes_with_nul()) }.ok()?;
        Some(symbol.into_raw().addr()).filter(|&address| address != 0)
    }
}

pub fn is_loaded(library: &Path) -> bool {
    open_loaded(library).is_some()
}

/// Returns the address of `name` if the library `module` defines it. This keeps nothing loaded.
pub fn find_definition(module: &super::modules::Module, name: &CStr) -> Option<usize> {
    let library = Library::find_loaded(&module.path)?;
    let address = library.find_symbol(name).filter(|address| module.range.contains(address));
    drop(ManuallyDrop::into_inner(library.0));
    address
}

fn open_loaded(library: &Path) -> Option<unix::Library> {
    // SAFETY: this loads nothing.
    unsafe { unix::Library::open(Some(library), RTLD_LAZY | libc::RTLD_NOLOAD) }.ok()
}

/// Returns the directories that are searched for the executable's libraries: its run paths,
/// `LD_LIBRARY_PATH` unless it is privileged, and the standard directories.
#[cfg(target_env = "gnu")]
pub fn query_search_path() -> Option<Vec<PathBuf>> {
    use std::os::unix::ffi::OsStrExt;

    /// `Dl_serinfo` is a size and a count, followed by a name and flags for each directory.
    #[derive(Clone, Copy, Default)]
    #[repr(C)]
    struct Pair(usize, u32);

    let executable = unix::Library::this().into_raw();
    let query = |request, buffer: &mut [Pair]| {
        // SAFETY: `buffer` is as long as its first pair says.
        (unsafe { libc::dlinfo(executable, request, buffer.as_mut_ptr().cast()) } == 0)
            .then_some(())
    };
    let mut header = [Pair::default(); 2];
    query(libc::RTLD_DI_SERINFOSIZE, &mut header)?;
    let mut list = vec![header[0]; header[0].0.div_ceil(size_of::<Pair>()) + 1];
    query(libc::RTLD_DI_SERINFO, &mut list)?;
    // SAFETY: the dynamic linker has pointed each pair at a string within `list`.
    let get_name = |pair: &Pair| unsafe { CStr::from_ptr(pair.0 as _) }.to_bytes();
    let pairs = list.get(1..=header[0].1 as usize)?;
    Some(pairs.iter().map(|pair| std::ffi::OsStr::from_bytes(get_name(pair)).into()).collect())
}

#[cfg(not(target_env = "gnu"))]
pub fn query_search_path() -> Option<Vec<PathBuf>> {
    None
}

//! The executable and the libraries that are loaded in this process.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use once_cell::race::OnceBox;

use super::subprocess::{self, ExitReason, Job};
use super::{ProcessLocal, get_fork_generation, mutex};

// The flags of an ELF segment, which `libc` lacks on Android.
const PF_X: u32 = 1;
const PF_R: u32 = 4;

/// The ELF header up to and including `e_entry`.
type Header = [u8; 24 + size_of::<usize>()];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    /// Empty for the executable.
    pub path: PathBuf,
    /// What the dynamic linker added to the addresses in the file.
    pub bias: usize,
    /// From its first segment to the end of its last.
    pub range: Range<usize>,
    /// From its first executable segment to the end of its last.
    pub code_range: Range<usize>,
    header: Header,
}

impl Module {
    /// Returns the module whose code or data is at `address`.
    pub fn containing(address: usize) -> Option<Module> {
        with_module_list(|| find_modules(Some(address)))?.pop()
    }

    /// Returns all modules, in the order in which they were loaded.
    pub fn list_all() -> Vec<Module> {
        with_module_list(|| find_modules(None)).unwrap_or_default()
    }

    /// Returns the module that clshim is, or is linked into.
    pub fn own() -> Option<&'static Module> {
        static OWN: OnceBox<Option<Module>> = OnceBox::new();
        OWN.get_or_init(|| Module::containing(Module::own as *const () as usize).into()).as_ref()
    }

    /// Returns true if this is clshim's shared library, and not a module that links it statically.
    pub fn is_clshim_library(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default().as_bytes();
        self.is_runnable() || name.starts_with(b"libOpenCL.so") || name.starts_with(b"libclshim.so")
    }

    /// Returns false for the executable and the C library, which `dlclose` never unloads.
    pub fn is_unloadable(&self) -> bool {
        self.path.file_name().is_some_and(|name| !name.as_bytes().starts_with(b"libc.so"))
    }

    /// Returns the dynamic linker and this module's file, if they run clshim's entry point. The
    /// new process may trust its environment, so a privileged application must not pass its own.
    pub fn get_command(&self) -> Option<[PathBuf; 2]> {
        self.is_runnable().then_some(())?;
        // SAFETY: `getauxval` only reads the auxiliary vector.
        let linker = Module::containing(unsafe { libc::getauxval(libc::AT_BASE) } as usize)?;
        Some([linker.path, self.file()?])
    }

    fn is_runnable(&self) -> bool {
        cfg_select! {
            all(target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "arm")) => {
                unsafe extern "C" {
                    fn clshim_entry();
                }
                self.entry_point() == clshim_entry as *const () as usize
            }
            _ => { false }
        }
    }

    /// Returns the ELF header up to and including the entry point, or zeros if it is not mapped.
    pub fn header(&self) -> &[u8] {
        &self.header
    }

    /// Returns the address at which the module starts as an executable.
    pub fn entry_point(&self) -> usize {
        self.bias.wrapping_add(bytemuck::pod_read_unaligned(&self.header[24..]))
    }

    /// Returns the absolute path of the file.
    pub fn file(&self) -> Option<PathBuf> {
        match self.path.as_os_str().is_empty() {
            true => std::env::current_exe().ok(),
            false => std::path::absolute(&self.path).ok(),
        }
    }
}

/// Runs `work`, which may take the lock of `dl_iterate_phdr`, as the unwinder does.
///
/// `fork` does not release that lock in the child. So a `fork` waits for `work`, and a child that
/// inherited the lock from another thread gets `None`. Only a copy of the child can test it safely.
pub fn with_module_list<R>(work: impl FnOnce() -> R) -> Option<R> {
    static IS_LOCK_USABLE: ProcessLocal<Option<bool>> = ProcessLocal::new();
    // Bionic holds that lock during `dlopen` too, and a library's constructor may call OpenCL.
    super::assert_no_lock_held();
    let test_lock = || {
        let job = Job::Call(&|| {
            subprocess::exit_when_blocked();
            subprocess::send_output(&[find_modules(Some(0)).len() as u8]);
        });
        let output = subprocess::run(&job, Duration::from_secs(2));
        // Without a test, assume the usual case: discovery needs the list.
        let is_usable = !output.bytes.is_empty() || output.exit_reason == ExitReason::Unknown;
        *IS_LOCK_USABLE.lock().get_or_insert(is_usable)
    };
    let is_usable = get_fork_generation() == 0 || {
        let cached = *IS_LOCK_USABLE.lock();
        cached.unwrap_or_else(test_lock)
    };
    is_usable.then(|| mutex::delay_fork(work))
}

/// Returns the module that contains `address`, or all modules for `None`.
fn find_modules(address: Option<usize>) -> Vec<Module> {
    type Search = (Option<usize>, Vec<Module>);
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        search: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic linker passes a valid description, and the `Search` below.
        let (info, (address, found)) = unsafe { (&*info, &mut *search.cast::<Search>()) };
        if info.dlpi_phdr.is_null() || info.dlpi_name.is_null() {
            return 0;
        }
        // SAFETY: a description has `dlpi_phnum` segments.
        let segments =
            unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        // ELF sorts loadable segments by address.
        let loaded = segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        let Some((first, last)) = loaded.clone().next().zip(loaded.clone().next_back()) else {
            return 0;
        };
        let bias = info.dlpi_addr as usize;
        let [start, end] = [first.p_vaddr, last.p_vaddr + last.p_memsz]
            .map(|address| bias.wrapping_add(address as usize));
        if address.is_none_or(|address| (start..end).contains(&address)) {
            let has_header = first.p_offset == 0 && first.p_flags & PF_R != 0;
            // SAFETY: the name is terminated, and the module stays mapped during the callback.
            let (name, header) = unsafe {
                let header = has_header.then(|| (start as *const Header).read());
                (CStr::from_ptr(info.dlpi_name), header.unwrap_or_default())
            };
            let path = OsStr::from_bytes(name.to_bytes()).into();
            let code = loaded.filter(|segment| segment.p_flags & PF_X != 0);
            let code = code.map(|it| (bias.wrapping_add(it.p_vaddr as usize), it.p_memsz as usize));
            let code = code.map(|(start, size)| start..start + size).reduce(|a, b| a.start..b.end);
            let code_range = code.unwrap_or_default();
            found.push(Module { path, bias, range: start..end, code_range, header });
        }
        (address.is_some() && !found.is_empty()).into()
    }
    let mut search: Search = (address, Vec::new());
    // SAFETY: `visit` expects a `Search`.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}

/// Returns how many modules this process has unloaded; always 0 where the C library lacks the count.
pub fn get_unload_count() -> Option<u64> {
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        size: usize,
        count: *mut c_void,
    ) -> c_int {
        if size >= std::mem::offset_of!(libc::dl_phdr_info, dlpi_subs) + size_of::<u64>() {
            // SAFETY: the description includes the field, and `count` is the variable below.
            unsafe { *count.cast::<u64>() = (*info).dlpi_subs };
        }
        1
    }
    let mut count = 0u64;
    // SAFETY: `visit` expects a `u64`.
    with_module_list(|| unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut count).cast()) })?;
    Some(count)
}

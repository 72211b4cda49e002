//! The kinds of value that settings have, and the resolution of the relative paths in them.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path};

use super::Setting;

/// The directory of `.icd` files if `OPENCL_VENDOR_PATH` is not set.
pub const DEFAULT_VENDOR_DIRECTORY: &str = match cfg!(target_os = "android") {
    true => "/system/vendor/Khronos/OpenCL/vendors",
    false => "/etc/OpenCL/vendors",
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// Contains no path.
    Text,
    /// One file or directory.
    Path,
    /// `:`-separated arguments of `dlopen`: paths, or names for the dynamic linker to look up.
    LibraryList,
    /// A directory, an `.icd` file or one argument of `dlopen`.
    DriverSource,
}

impl ValueKind {
    /// Returns `value` with its relative paths resolved against the working directory.
    pub fn make_absolute(self, value: &OsStr) -> io::Result<OsString> {
        let is_path = match self {
            ValueKind::Text => false,
            ValueKind::Path => true,
            ValueKind::LibraryList => return make_list_absolute(value),
            ValueKind::DriverSource => {
                let path = Path::new(value);
                is_relative_library_path(value) || path.is_dir() || is_local_icd_file(path)
            }
        };
        let is_relative = is_path && Path::new(value).is_relative();
        Ok(if is_relative { path::absolute(value)?.into() } else { value.into() })
    }
}

fn make_list_absolute(list: &OsStr) -> io::Result<OsString> {
    let resolve_entry = |entry: path::PathBuf| {
        if !is_relative_library_path(entry.as_os_str()) {
            return Ok(entry.into_os_string());
        }
        let path = path::absolute(entry)?.into_os_string();
        if path.as_bytes().contains(&b':') {
            return Err(io::Error::other("the working directory contains the separator `:`"));
        }
        Ok(path)
    };
    let entries = super::split_path_list(list).into_iter().map(resolve_entry);
    Ok(entries.collect::<io::Result<Vec<_>>>()?.join(OsStr::new(":")))
}

/// Returns true if `dlopen` resolves `library` against the working directory.
fn is_relative_library_path(library: &OsStr) -> bool {
    let bytes = library.as_bytes();
    let absolute_prefixes = ["/", "$ORIGIN", "${ORIGIN}"].map(str::as_bytes);
    bytes.contains(&b'/') && !absolute_prefixes.iter().any(|prefix| bytes.starts_with(prefix))
}

/// Returns true if `path` is an `.icd` file that the vendor directory, which has priority, lacks.
fn is_local_icd_file(path: &Path) -> bool {
    let directory = Setting::VendorPath.get().unwrap_or_else(|| DEFAULT_VENDOR_DIRECTORY.into());
    super::has_extension(path, "icd") && !Path::new(&directory).join(path).exists()
}

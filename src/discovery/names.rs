//! The names of drivers in `CLSHIM_DEVICES`. They derive from file names, so that a driver can be
//! excluded without loading it.

use std::ffi::OsStr;
use std::path::Path;

use crate::api::ObjectRef;

/// A substring of a library's name, and the vendor's name.
const VENDORS: [(&str, &str); 14] = [
    ("nvidia", "nvidia"),
    ("nvidia", "cuda"),
    ("amdocl", "amd"),
    ("igdrcl", "intel"),
    ("intelocl", "intel"),
    ("pocl", "pocl"),
    ("rusticl", "rusticl"),
    ("rusticl", "mesa"),
    ("mesaopencl", "mesa"),
    ("oclgrind", "oclgrind"),
    ("mali", "mali"),
    ("pvrocl", "powervr"),
    ("opencl-pixel", "pixel"),
    ("opencl-car", "car"),
];

pub fn is_vendor(name: &str) -> bool {
    VENDORS.iter().any(|(_, vendor)| *vendor == name)
}

/// Returns the names of the driver in `library`, which `icd_file` may list, the preferred one first.
/// A plain `libOpenCL.so` has none.
pub fn from_files(library: &Path, icd_file: Option<&Path>) -> Vec<String> {
    let stem = get_stem(library);
    // The substring must start a word: `libGLES_mali.so` is Mali's, `libnormalize.so` is not.
    let contains = |substring: &str| {
        let starts_word = |index| !stem[..index].ends_with(|c: char| c.is_ascii_alphabetic());
        stem.find(substring).is_some_and(starts_word)
    };
    let vendors = VENDORS.iter().filter(|(substring, _)| contains(substring));
    let mut names: Vec<String> = vendors.map(|(_, vendor)| (*vendor).to_owned()).collect();
    for name in [stem, to_lowercase(icd_file.and_then(Path::file_stem))] {
        if !matches!(name.as_str(), "" | "opencl") && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// Returns `pocl` for `/usr/lib/libpocl.so.2`.
pub fn get_stem(library: &Path) -> String {
    let file = to_lowercase(library.file_name());
    file.strip_prefix("lib").unwrap_or(&file).split(".so").next().unwrap_or_default().into()
}

fn to_lowercase(name: Option<&OsStr>) -> String {
    name.unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Returns the first word of the platform's name, and the whole name.
pub fn from_platform(platform: ObjectRef) -> [String; 2] {
    let name = platform.query_text(cl_sys::CL_PLATFORM_NAME).unwrap_or_default();
    let name = name.trim().to_ascii_lowercase();
    [name.split([' ', '(']).next().unwrap_or_default().to_owned(), name]
}

//! The vendor libraries of phones and boards, which no `.icd` file lists.

use std::path::PathBuf;

use super::{Candidate, DriverKind, driver, library_path};

pub const NAMES: [&str; 9] = [
    "libOpenCL.so",
    "libOpenCL.so.1",
    "libGLES_mali.so",
    "libmali.so",
    "libmali.so.1",
    "libMaliOpenCL.so.1",
    "libOpenCL-pixel.so",
    "libOpenCL-car.so",
    "libPVROCL.so",
];

/// `*` is `lib` or `lib64`, depending on the pointer width.
const PATHS: [&str; 19] = [
    "/vendor/*/libOpenCL.so",
    "/system/vendor/*/libOpenCL.so",
    "/system/*/libOpenCL.so",
    "/vendor/*/egl/libGLES_mali.so",
    "/system/vendor/*/egl/libGLES_mali.so",
    "/system/*/egl/libGLES_mali.so",
    "/vendor/*/libPVROCL.so",
    "/system/vendor/*/libPVROCL.so",
    "/data/data/org.pocl.libs/files/*/libpocl.so",
    "/vendor/*/chipsetsdk/libhvgr_v200.so",
    "/vendor/*/chipsetsdk/libGLES_mali.so",
    "/vendor/*/chipsetsdk/libEGL_impl.so",
    "/usr/lib/libOpenCL.so",
    "/usr/local/lib/libOpenCL.so",
    "/usr/local/lib/libpocl.so",
    "/usr/lib64/libOpenCL.so",
    "/usr/lib32/libOpenCL.so",
    "/usr/lib/aarch64-linux-gnu/libOpenCL.so",
    "/usr/lib/arm-linux-gnueabihf/libOpenCL.so",
];

/// Returns the vendor libraries that may be on this machine, those on the library path first.
pub fn list_candidates() -> Vec<Candidate> {
    let mut files: Vec<PathBuf> = Vec::new();
    for name in NAMES {
        // Android's dynamic linker has namespaces, so only it can resolve a name.
        files.extend(cfg!(target_os = "android").then(|| name.into()));
        files.extend(library_path::find_all(&[name]));
    }
    let paths = PATHS.into_iter().map(library_path::expand_library_directory);
    files
        .extend(paths.filter(|path| path.is_file() && !library_path::has_other_architecture(path)));
    files.retain(|file| library_path::identify_library(file) == library_path::Identity::Other);
    let to_candidate =
        |file| Candidate::new(file, DriverKind::Vendor, "the list of vendor libraries");
    files.into_iter().map(to_candidate).collect()
}

/// Returns the candidates in Android's linker namespace for the vendor's graphics drivers.
pub fn list_sphal_candidates() -> Vec<Candidate> {
    let names = driver::find_sphal_opener().map_or(&[][..], |_| &NAMES).iter();
    names
        .map(|name| Candidate::new(name, DriverKind::Sphal, "android_load_sphal_library"))
        .collect()
}

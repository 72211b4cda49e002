//! Finds and identifies libraries as the dynamic linker would, without loading them.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memchr::memmem::find;
use memmap2::Mmap;
use once_cell::race::OnceBox;

use crate::binary::elf::Elf;
use crate::sys::{self, dynamic_linker, modules::Module};

pub const OPENCL_NAMES: [&str; 2] = ["libOpenCL.so.1", "libOpenCL.so"];

/// No generic loader is larger, and a library's exported names start earlier in its file.
const MAX_LOADER_BYTES: usize = 2 << 20;

/// Where Android's linker finds the names that a vendor or the system has made public.
const ANDROID_DIRECTORIES: [&str; 5] =
    ["/odm/*", "/vendor/*", "/vendor/*/egl", "/vendor/*/hw", "/system/*"];

/// What a `libOpenCL.so` really is.
#[derive(Debug, PartialEq, Eq)]
pub enum Identity {
    Clshim,
    /// A generic ICD loader, and the vendor directory that it was built with.
    Loader(Option<PathBuf>),
    Other,
}

struct SearchPath {
    /// The executable's run paths and `LD_LIBRARY_PATH`.
    custom_directories: Vec<PathBuf>,
    /// `/etc/ld.so.cache`.
    cache: Option<Mmap>,
    standard_directories: Vec<PathBuf>,
}

/// Replaces `*` in `pattern` with `lib` or `lib64`, depending on the pointer width.
pub(super) fn expand_library_directory(pattern: &str) -> PathBuf {
    pattern.replace('*', if cfg!(target_pointer_width = "64") { "lib64" } else { "lib" }).into()
}

/// Returns the file that `dlopen` would load for `library`, or else one of another architecture.
pub fn find_library(library: &Path) -> Option<PathBuf> {
    if library.as_os_str().as_bytes().contains(&b'/') {
        return library.exists().then(|| library.into());
    }
    let files = find_all(&[library.to_str()?]);
    files.iter().find(|file| !has_other_architecture(file)).or(files.first()).cloned()
}

/// Returns every file that has one of `names`, in search order.
#[cold]
pub fn find_all(names: &[&str]) -> Vec<PathBuf> {
    static SEARCH_PATH: OnceBox<SearchPath> = OnceBox::new();
    let path = SEARCH_PATH.get_or_init(|| Box::new(SearchPath::query()));
    let join_names = |directories: &[PathBuf]| -> Vec<PathBuf> {
        directories.iter().flat_map(|it| names.iter().map(|name| it.join(name))).collect()
    };
    let cached = path.cache.as_deref().and_then(|cache| find_in_cache(cache, names));
    let (custom, standard) = (&path.custom_directories, &path.standard_directories);
    let mut files = Vec::new();
    for file in [join_names(custom), cached.unwrap_or_default(), join_names(standard)].concat() {
        if !files.contains(&file) && file.is_file() {
            files.push(file);
        }
    }
    files
}

/// Returns true if the dynamic linker would skip `file` because of its architecture.
pub fn has_other_architecture(file: &Path) -> bool {
    find_architecture_mismatch(file).is_some()
}

/// Returns the architecture names of `file` and of this process, if the architectures differ.
pub fn find_architecture_mismatch(file: &Path) -> Option<[String; 2]> {
    let bytes = map_file(file)?;
    let [actual, expected] = [Elf::new(&bytes)?, Elf::new(Module::own()?.header())?];
    (actual.architecture()? != expected.architecture()?)
        .then(|| [actual, expected].map(Elf::describe_architecture))
}

/// Fails if loading `library` would block, as a pipe does, or raise `SIGBUS`, as a truncated
/// file does.
pub fn check_library_file(library: &Path) -> Result<(), &'static str> {
    let Some(file) = find_library(library) else { return Ok(()) };
    if !file.is_file() {
        return Err("it is not a regular file");
    }
    let is_truncated =
        map_file(&file).is_some_and(|it| Elf::new(&it).is_some_and(Elf::is_truncated));
    if is_truncated { Err("its file is truncated") } else { Ok(()) }
}

/// Identifies `file` by its strings, because calling a loader would start all drivers.
pub fn identify_library(file: &Path) -> Identity {
    let Some(bytes) = map_file(file) else { return Identity::Other };
    if find(&bytes[..bytes.len().min(MAX_LOADER_BYTES)], b"\0clshim_version\0").is_some() {
        return Identity::Clshim;
    }
    // On Android a vendor's library is often a loader, and only it knows the driver's path.
    if bytes.len() > MAX_LOADER_BYTES || cfg!(target_os = "android") {
        return Identity::Other;
    }
    const SUFFIX: &[u8] = b"/OpenCL/vendors";
    let directory = find(&bytes, SUFFIX).map(|offset| {
        let start = bytes[..offset].iter().rposition(|&byte| byte < b' ').map_or(0, |end| end + 1);
        PathBuf::from(OsStr::from_bytes(&bytes[start..offset + SUFFIX.len()]))
    });
    let is_loader = (directory.is_some() || find(&bytes, b"OCL_ICD_VENDORS\0").is_some())
        && find(&bytes, b"clIcdGetPlatformIDsKHR").is_some();
    match is_loader {
        true => Identity::Loader(directory.filter(|directory| directory.is_absolute())),
        false => Identity::Other,
    }
}

/// Maps an executable or a library.
pub fn map_file(file: &Path) -> Option<Mmap> {
    let file = file.is_file().then(|| File::open(file))?.ok()?;
    // SAFETY: the dynamic linker maps the same files, which are replaced but never rewritten.
    unsafe { Mmap::map(&file) }.ok()
}

/// The cache has a header of 48 bytes, and entries of 24 with the offsets of a name and a path.
fn find_in_cache(cache: &[u8], names: &[&str]) -> Option<Vec<PathBuf>> {
    let cache = &cache[find(cache, b"glibc-ld.so.cache1.1")?..];
    let read_u32 = |offset| Some(u32::from_ne_bytes(*cache.get(offset..)?.first_chunk()?) as usize);
    let mut files = Vec::new();
    for entry in (48..).step_by(24).take(read_u32(20)?) {
        // Testing for the terminator first rejects most of the thousands of names.
        let name = cache.get(read_u32(entry + 4)?..)?;
        if names.iter().any(|it| name.get(it.len()) == Some(&0) && name.starts_with(it.as_bytes()))
        {
            let path = CStr::from_bytes_until_nul(cache.get(read_u32(entry + 8)?..)?).ok()?;
            files.push(OsStr::from_bytes(path.to_bytes()).into());
        }
    }
    Some(files)
}

impl SearchPath {
    fn query() -> SearchPath {
        let variable = sys::get_variable("LD_LIBRARY_PATH");
        let listed: Vec<PathBuf> = variable.iter().flat_map(std::env::split_paths).collect();
        let mut directories = dynamic_linker::query_search_path().unwrap_or_else(|| listed.clone());
        // The cache precedes the standard directories, whose start the linker does not report.
        let is_standard = |directory: &&PathBuf| {
            let path = directory.as_os_str().as_bytes();
            (path.starts_with(b"/lib") || path.starts_with(b"/usr/lib"))
                && !listed.contains(directory)
        };
        let standard_count = directories.iter().rev().take_while(is_standard).take(4).count();
        let mut standard_directories = directories.split_off(directories.len() - standard_count);
        if cfg!(target_os = "android") {
            standard_directories.extend(ANDROID_DIRECTORIES.map(expand_library_directory));
        }
        let cache = map_file(Path::new("/etc/ld.so.cache"));
        SearchPath { custom_directories: directories, cache, standard_directories }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_only_whole_names_in_the_cache() {
        let names = ["liba.so.10", "liba.so.1", "liba.so", "libb.so.1"];
        let (mut cache, mut strings) = (b"glibc-ld.so.cache1.1".to_vec(), String::new());
        cache.extend((names.len() as u32).to_ne_bytes());
        cache.resize(48, 0);
        for name in names {
            let path = (48 + 24 * names.len() + strings.len()) as u32;
            cache.extend([0, path + 5, path, 0, 0, 0].map(u32::to_ne_bytes).concat());
            strings += &format!("/lib/{name}\0");
        }
        cache.extend(strings.bytes());
        assert_eq!(find_in_cache(&cache, &["liba.so.1"]), Some(vec!["/lib/liba.so.1".into()]));
        assert_eq!(find_in_cache(&cache, &["libb.so", "libb.so.1.2"]), Some(Vec::new()));
    }
}

//! Writes each program's source to a file, and substitutes the file once it has been edited.

use std::ffi::CString;
use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::api::RawArgument;
use crate::call::{Call, Next};
use crate::hash::hash_contents;
use crate::includes::find_first_kernel_name;
use crate::sys::ForkSafeMutex;
use crate::sys::file_access::{decode_text, write_atomically};

const MAX_EDITED_BYTES: u64 = 256 << 20;
const MAX_KERNEL_NAME_BYTES: usize = 64;

struct SourceFile {
    path: PathBuf,
    /// The last program that was created from the source.
    program: RawArgument,
}

static FILES: ForkSafeMutex<Vec<SourceFile>> = ForkSafeMutex::new(Vec::new());

#[cold]
pub fn create_program(call: &mut Call, next: Next, directory: &Path) {
    let Some(source) = read_source(call) else { return next.run(call) };
    let path = directory.join(get_file_name(&source));
    let edited = synchronize_file(&path, &source);
    match &edited {
        Ok(Some(edited)) => next.run_with_source(call, edited),
        _ => next.run(call),
    }
    let is_first_use = record_program(&path, call.result());
    match edited {
        _ if !is_first_use => {}
        Ok(None) => {}
        Ok(Some(_)) => {
            log::warn!("building the edited {} in place of the original", path.display())
        }
        Err(error) => log::warn!("cannot use {}: {error}; building the original", path.display()),
    }
}

/// Returns true if no earlier program had `path`.
fn record_program(path: &Path, program: RawArgument) -> bool {
    let mut files = FILES.lock();
    let count = files.len();
    files.retain(|file| file.path.as_os_str() != path);
    files.push(SourceFile { path: path.into(), program });
    files.len() > count
}

/// The compiler's log names the file only if it was edited.
pub fn report_failed_build(program: RawArgument) {
    let path = FILES.lock().iter().rfind(|it| it.program == program).map(|it| it.path.clone());
    path.inspect(|path| log::warn!("the build of {} has failed", path.display()));
}

/// Returns `None` for arguments that the driver must reject.
fn read_source(call: &Call) -> Option<Vec<u8>> {
    let strings = call.strings()?;
    strings.read_sizes().filter(|addresses| !addresses.contains(&0))?;
    let mut source = strings.read_blobs().concat();
    // Applications often include the terminator in a length.
    while source.pop_if(|byte| *byte == 0).is_some() {}
    Some(source).filter(|source| !source.is_empty())
}

fn get_file_name(source: &[u8]) -> String {
    let name = find_first_kernel_name(source).unwrap_or(b"program");
    let name = String::from_utf8_lossy(&name[..name.len().min(MAX_KERNEL_NAME_BYTES)]);
    format!("{name}-{:016x}.cl", hash_contents(source) as u64)
}

/// Creates the file if it is missing. Returns what to build if it differs from `source`.
#[cold]
fn synchronize_file(path: &Path, source: &[u8]) -> io::Result<Option<CString>> {
    // A dangling symbolic link counts as an edit, and is not replaced.
    if path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
        return write_atomically(path, &[source]).map(|()| None);
    }
    let metadata = path.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_EDITED_BYTES {
        return Err(io::Error::other("it is not a regular file of at most 256 MiB"));
    }
    let contents = fs::read(path)?;
    if contents == source {
        return Ok(None);
    }
    let mut text = b"#line 1 \"".to_vec();
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            // A question mark could begin a trigraph.
            b'"' | b'\\' | b'?' | ..b' ' => text.extend(format!("\\{byte:03o}").bytes()),
            _ => text.push(byte),
        }
    }
    text.extend([&b"\"\n"[..], &decode_text(&contents)].concat());
    CString::new(text).map(Some).or(Err(io::Error::other("it contains a NUL byte")))
}

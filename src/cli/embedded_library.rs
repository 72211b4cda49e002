//! The library that is embedded in the CLI, and a protected directory to load it from.

use std::env;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clshim::config::{create_cache_directory, list_cache_directories};
use clshim::discovery::library_path::map_file;
use clshim::hash::hash_contents;
use clshim::sys::process::{get_effective_user_id, is_mounted_noexec};

pub const SONAME: &str = "libOpenCL.so.1";
const STICKY_BIT: u32 = 0o1000;

/// `build.rs` has the linker write this file.
static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/embedded.so"));

/// Writes `libOpenCL.so.1` and `libOpenCL.so` to a directory that only this user can change, and
/// returns it. It is never removed: an application may start others after the CLI has exited.
pub fn extract_library() -> Result<PathBuf> {
    let get_base = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let caches =
        list_cache_directories().inspect(|cache| _ = cache.parent().map(create_cache_directory));
    let runtime = get_base("XDG_RUNTIME_DIR").map(|base| base.join("clshim"));
    let shared = get_base("TMPDIR").into_iter().chain(["/tmp".into(), "/var/tmp".into()]);
    let shared = shared.map(|base| base.join(format!("clshim-{}", get_effective_user_id())));
    let mut errors = Vec::new();
    for root in caches.chain(runtime).chain(shared) {
        match extract_under(&root) {
            Ok(directory) => return Ok(directory),
            Err(error) => errors.push(format!("{}: {error:#}", root.display())),
        }
    }
    bail!("no directory is usable for the library; set XDG_CACHE_HOME. {}", errors.join("; "))
}

/// Writes the library and its development symlink to `directory`.
pub fn write_library(directory: &Path) -> Result<()> {
    ensure!(!LIBRARY.is_empty(), "this executable was linked without the library; rebuild it");
    write_file(&directory.join(SONAME), LIBRARY)?;
    write_link(&directory.join("libOpenCL.so"), SONAME)
}

pub fn write_link(path: &Path, target: &str) -> Result<()> {
    let write = || -> io::Result<()> {
        let directory = path.parent().unwrap_or(path);
        let new = tempfile::Builder::new().make_in(directory, |new| symlink(target, new))?;
        new.persist(path).map_err(|failure| failure.error)
    };
    match fs::read_link(path) {
        Ok(existing) if existing == Path::new(target) => Ok(()),
        _ => write().with_context(|| format!("cannot write {}", path.display())),
    }
}

/// Replaces a file atomically, so that running applications keep the old one.
pub fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        new.write_all(contents)?;
        new.as_file().set_permissions(Permissions::from_mode(0o644))?;
        new.persist(path).map(drop).map_err(|failure| failure.error)
    };
    match map_file(path) {
        Some(existing) if *existing == *contents => Ok(()),
        _ => write().with_context(|| format!("cannot write {}", path.display())),
    }
}

/// Extracts the library to a subdirectory of `root`, whose parent must exist.
fn extract_under(root: &Path) -> Result<PathBuf> {
    let mut directory = root.parent().unwrap_or(root).canonicalize()?;
    let root_name = root.file_name().unwrap_or("..".as_ref());
    // The dynamic loader splits or expands its lists at these characters, and has no escape.
    let is_listable = !directory.join(root_name).to_string_lossy().contains([' ', ':', ';', '$']);
    ensure!(is_listable, "LD_PRELOAD cannot contain this path");
    directory.ancestors().try_for_each(ensure_protected)?;

    // Several builds of clshim may be in use at once.
    let build_directory = format!("lib-{:016x}", hash_contents(LIBRARY) as u64);
    for name in [root_name, build_directory.as_ref()] {
        directory.push(name);
        match DirBuilder::new().mode(0o755).create(&directory) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
            _ => ensure_protected(&directory)?,
        }
    }
    // Applications search here for every library, so nobody else may even add a file.
    ensure!(fs::metadata(&directory)?.mode() & 0o022 == 0, "other users can write there");
    ensure!(!is_mounted_noexec(&directory), "its file system is mounted noexec");
    write_library(&directory)?;
    Ok(directory)
}

/// Fails if another user could replace a file in `directory`.
fn ensure_protected(directory: &Path) -> Result<()> {
    let metadata = fs::symlink_metadata(directory)?;
    ensure!(metadata.is_dir(), "{} is not a directory", directory.display());
    // Inside a user namespace, root's files show another owner than 0.
    let trusted_owners = [get_effective_user_id(), 0, fs::metadata("/")?.uid()];
    let is_writable_by_others = metadata.mode() & 0o022 != 0 && metadata.mode() & STICKY_BIT == 0;
    ensure!(
        trusted_owners.contains(&metadata.uid()) && !is_writable_by_others,
        "other users can change {}",
        directory.display()
    );
    Ok(())
}

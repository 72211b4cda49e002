//! Writes chunks and manifests. Each file appears complete or not at all, and is private to the user.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::{Refusal, get_settings};
use crate::config::Setting;
use crate::format::capture::{self, Blob, CHUNK_BYTES, ChunkHash, DATA_DIRECTORY, Manifest};
use crate::sys;

static WRITTEN_BYTES: AtomicU64 = AtomicU64::new(0);
static MANIFEST_COUNT: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub struct Store {
    scratch: Vec<u8>,
}

impl Store {
    pub fn write_blob(&mut self, contents: &[u8]) -> Result<Blob, Refusal> {
        let mut blob = Blob::default();
        contents.chunks(CHUNK_BYTES).try_for_each(|chunk| self.append_chunk(&mut blob, chunk))?;
        Ok(blob)
    }

    /// Appends `chunk` to `blob`, and writes its file unless that exists.
    pub fn append_chunk(&mut self, blob: &mut Blob, chunk: &[u8]) -> Result<(), Refusal> {
        let (hash, settings) = (ChunkHash::compute(chunk), get_settings());
        blob.size += chunk.len() as u64;
        blob.chunks.push(hash);
        let path = settings.directory.join(format!("{DATA_DIRECTORY}/{hash}"));
        if path.exists() {
            return Ok(());
        }
        let (encoding, payload) = capture::encode_chunk(chunk, &mut self.scratch);
        let size = payload.len() as u64 + 1;
        let add = |total: u64| Some(total + size).filter(|&total| total <= settings.limit_bytes);
        if WRITTEN_BYTES.try_update(Relaxed, Relaxed, add).is_err() {
            let (name, mebibytes) = (Setting::CaptureLimit.name(), settings.limit_bytes >> 20);
            return Err(format!(
                "the capture would exceed its size limit, {name}={mebibytes} (MiB)"
            ));
        }
        write_file(&path, &[&[encoding], payload])
    }
}

/// Writes `manifest` to `path`, or else to a new file, which it stores in `path`.
pub fn write_manifest(manifest: &Manifest, path: &mut Option<PathBuf>) -> Result<(), Refusal> {
    let text = serde_json::to_vec_pretty(manifest).map_err(|error| error.to_string())?;
    let is_allowed = |character: &char| character.is_ascii_alphanumeric() || *character == '_';
    let name: String = manifest.kernel.chars().filter(is_allowed).take(64).collect();
    let target = match path {
        Some(path) => path,
        None => path.insert(reserve_path(&name)?),
    };
    let result = write_file(target, &[&text, b"\n"]);
    let _ = fs::remove_file(to_reservation(target));
    result
}

/// Returns a manifest's path that no other process uses. A file beside it, which the first write
/// removes, reserves it.
fn reserve_path(name: &str) -> Result<PathBuf, Refusal> {
    loop {
        let number = MANIFEST_COUNT.fetch_add(1, Relaxed) + 1;
        let path = get_settings().directory.join(format!("{number:04}-{name}.json"));
        match create_file(&to_reservation(&path)) {
            Ok(_) if !path.exists() => return Ok(path),
            Ok(_) => drop(fs::remove_file(to_reservation(&path))),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(describe_error(&path, error)),
        }
    }
}

fn to_reservation(path: &Path) -> PathBuf {
    path.with_extension("tmp")
}

fn create_parent(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))
}

fn create_file(path: &Path) -> io::Result<File> {
    create_parent(path)?;
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

fn write_file(path: &Path, parts: &[&[u8]]) -> Result<(), Refusal> {
    sys::mapped::check_size_limit(parts.iter().map(|part| part.len() as u64).sum())
        .and_then(|()| create_parent(path))
        .and_then(|()| sys::file_access::write_atomically(path, parts))
        .map_err(|error| describe_error(path, error))
}

fn describe_error(path: &Path, error: io::Error) -> Refusal {
    format!("cannot write {}: {error}", path.display())
}

//! Reads a capture, which may come from anyone. An opened launch's indices, ranges and paths are valid.

#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clshim::api::ImageLayout;
use clshim::format::capture::*;
use clshim::sys::file_access::decode_text;
use serde::Deserialize;

const MAX_MANIFEST_BYTES: u64 = 64 << 20;
/// Of the code and the headers of one program.
const MAX_PROGRAM_BYTES: u64 = 1 << 30;
const MAX_MEMORY_BYTES: u64 = 256 << 30;
const MAX_ARGUMENT_COUNT: usize = 4096;
const MAX_THREAD_COUNT: usize = 4;
/// The chunks that each thread may read ahead.
const READ_AHEAD_COUNT: usize = 4;

pub struct CapturedLaunch {
    pub path: PathBuf,
    pub manifest: Manifest,
}

pub struct Chunk {
    pub offset: u64,
    pub length: usize,
    pub hash: ChunkHash,
    pub contents: Option<Vec<u8>>,
}

/// Returns the files in `directory` that are named as manifests, in the order of their numbers.
pub fn list_manifest_paths(directory: &Path) -> Result<Vec<PathBuf>> {
    let list = || fs::read_dir(directory)?.collect::<std::io::Result<Vec<_>>>();
    let entries = list().with_context(|| format!("cannot read {}", directory.display()))?;
    let parse_number = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let (number, _) = name.strip_suffix(".json")?.split_once('-')?;
        Some((number.parse::<u64>().ok()?, entry.path()))
    };
    let mut numbered: Vec<_> = entries.into_iter().filter_map(parse_number).collect();
    numbered.sort();
    Ok(numbered.into_iter().map(|(_, path)| path).collect())
}

/// Reads all of `file`, unless it has more than `max_size` bytes.
pub fn read_limited(file: File, max_size: u64) -> Result<Vec<u8>> {
    let size = file.metadata()?.len();
    let mut bytes = Vec::with_capacity(size.min(CHUNK_BYTES as u64 + 1) as usize);
    let is_within_limit =
        size <= max_size && file.take(max_size + 1).read_to_end(&mut bytes)? as u64 <= max_size;
    ensure!(is_within_limit, "it is larger than the limit of {max_size} bytes");
    Ok(bytes)
}

/// Opening a pipe would block.
fn read_regular_file(path: &Path, max_size: u64) -> Result<Vec<u8>> {
    ensure!(fs::symlink_metadata(path)?.is_file(), "it is not a regular file");
    read_limited(File::open(path)?, max_size)
}

impl CapturedLaunch {
    /// Reads and validates a manifest, and checks that its chunks exist.
    pub fn open(path: &Path) -> Result<CapturedLaunch> {
        let captured = CapturedLaunch::read_manifest(path)?;
        let blobs = captured.manifest.launch.iter().flat_map(list_blobs);
        for chunk in blobs.flat_map(|blob| &blob.chunks).map(|&it| captured.get_chunk_path(it)) {
            ensure!(
                chunk.exists(),
                "{} is damaged: {} is missing",
                path.display(),
                chunk.display()
            );
        }
        Ok(captured)
    }

    pub fn read_manifest(path: &Path) -> Result<CapturedLaunch> {
        let bytes = read_regular_file(path, MAX_MANIFEST_BYTES)
            .with_context(|| format!("cannot read {}", path.display()))?;
        let manifest =
            parse_manifest(&bytes).map_err(|error| anyhow!("{} {error:#}", path.display()))?;
        Ok(CapturedLaunch { path: path.into(), manifest })
    }

    /// Returns the manifest's file name, without its extension.
    pub fn get_name(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn get_chunk_path(&self, hash: ChunkHash) -> PathBuf {
        self.path.with_file_name(DATA_DIRECTORY).join(hash.to_string())
    }

    /// Returns the verified contents of a chunk of `length` bytes.
    pub fn read_chunk(&self, hash: ChunkHash, length: usize) -> Result<Vec<u8>> {
        let path = self.get_chunk_path(hash);
        read_regular_file(&path, 2 * CHUNK_BYTES as u64)
            .and_then(|file| decode_chunk(&file, hash, length).map_err(anyhow::Error::msg))
            .with_context(|| format!("{} is damaged", path.display()))
    }

    /// Passes the offset and the contents of each chunk of `blob` to `visit`.
    pub fn visit_chunks<E: From<anyhow::Error>>(
        &self,
        blob: &Blob,
        mut visit: impl FnMut(u64, &mut Vec<u8>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.visit_selected_chunks(blob, &|_| true, |chunk| {
            visit(chunk.offset, &mut chunk.contents.expect("each chunk is selected"))
        })
    }

    /// Passes each chunk of `blob` to `visit`. Other threads read ahead those whose index is selected.
    pub fn visit_selected_chunks<E: From<anyhow::Error>>(
        &self,
        blob: &Blob,
        is_selected: &(dyn Fn(usize) -> bool + Sync),
        mut visit: impl FnMut(Chunk) -> Result<(), E>,
    ) -> Result<(), E> {
        let read_chunk = |(index, (offset, length))| {
            let hash = blob.chunks[index];
            let contents = is_selected(index).then(|| self.read_chunk(hash, length)).transpose()?;
            anyhow::Ok(Chunk { offset, length, hash, contents })
        };
        let list_ranges = || Blob::list_ranges(blob.size).enumerate();
        if blob.chunks.len() <= 1 {
            return list_ranges().try_for_each(|range| visit(read_chunk(range)?));
        }
        let thread_count =
            thread::available_parallelism().map_or(1, usize::from).min(MAX_THREAD_COUNT);
        thread::scope(|scope| {
            let start_thread = |first_index| {
                let (sender, receiver) = mpsc::sync_channel(READ_AHEAD_COUNT);
                let mut ranges = list_ranges().skip(first_index).step_by(thread_count);
                scope.spawn(move || {
                    ranges.try_for_each(|range| sender.send(read_chunk(range)).ok())
                });
                receiver
            };
            let receivers: Vec<_> = (0..thread_count).map(start_thread).collect();
            let mut chunks = receivers.iter().cycle().map_while(|receiver| receiver.recv().ok());
            chunks.try_for_each(|chunk| visit(chunk?))
        })
    }

    /// Returns the code or a header of a program.
    pub fn read_blob(&self, blob: &Blob) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.visit_chunks(blob, |_, chunk| {
            bytes.extend_from_slice(chunk);
            anyhow::Ok(())
        })?;
        Ok(bytes)
    }
}

fn list_program_blobs(program: &Program) -> impl Iterator<Item = &Blob> {
    program.units.iter().flat_map(|unit| {
        let headers = unit.headers.iter().chain(&unit.embedded_headers);
        headers.map(|header| &header.contents).chain([&unit.code])
    })
}

fn list_blobs(launch: &Launch) -> impl Iterator<Item = &Blob> {
    let programs = [&launch.program].into_iter().chain(&launch.origin);
    let memories = launch.memories.iter().flat_map(|it| [&it.before].into_iter().chain(&it.after));
    programs.flat_map(list_program_blobs).chain(memories)
}

/// An error completes a sentence whose subject is the file.
fn parse_manifest(bytes: &[u8]) -> Result<Manifest> {
    #[derive(Deserialize)]
    struct Preamble {
        format: Option<serde_json::Value>,
        version: Option<serde_json::Value>,
    }
    let text = &decode_text(bytes);
    let preamble: Preamble =
        serde_json::from_slice(text).context("is damaged, or is not a capture's manifest")?;
    ensure!(preamble.format == Some(FORMAT_NAME.into()), "is not a capture's manifest");
    match preamble.version.and_then(|version| version.as_u64()) {
        Some(version) if version > VERSION.into() => {
            bail!(
                "has format version {version}, and this clshim reads up to {VERSION}: upgrade clshim"
            )
        }
        Some(1..) => {}
        _ => bail!("is damaged: it has no valid version"),
    }
    let manifest: Manifest = serde_json::from_slice(text).context("is damaged")?;
    validate_manifest(&manifest).context("is damaged")?;
    Ok(manifest)
}

fn validate_manifest(manifest: &Manifest) -> Result<()> {
    ensure!(!manifest.kernel.contains('\0'), "the kernel's name contains NUL");
    let launch = match (&manifest.launch, &manifest.refusal) {
        (Some(launch), None) => launch,
        (None, Some(_)) => return Ok(()),
        _ => bail!("it must have either a launch or a refusal"),
    };
    for blob in list_blobs(launch) {
        let (size, count) = (blob.size, blob.chunks.len() as u64);
        ensure!(size.div_ceil(CHUNK_BYTES as u64) == count, "{size} bytes are not {count} chunks");
    }
    [&launch.program].into_iter().chain(&launch.origin).try_for_each(validate_program)?;
    let dimension_count = launch.global_size.len();
    let mut optional_sizes = launch.global_offset.iter().chain(&launch.local_size);
    ensure!(
        (1..=3).contains(&dimension_count) && optional_sizes.all(|it| it.len() == dimension_count),
        "the work sizes must have the same 1 to 3 dimensions"
    );
    ensure!(
        launch.memories.iter().map(|memory| memory.before.size).sum::<u64>() <= MAX_MEMORY_BYTES,
        "its memory exceeds the limit of 256 GiB"
    );
    for (index, memory) in launch.memories.iter().enumerate() {
        validate_memory(memory).with_context(|| format!("memory {index}"))?;
    }
    let mut ranges = list_allocation_ranges(launch).into_iter().peekable();
    while let Some((_, address, size)) = ranges.next() {
        let next_address = ranges.peek().map_or(u64::MAX, |&(_, address, _)| address);
        ensure!(size <= next_address - address, "the allocation at {address:#x} overlaps another");
    }
    ensure!(
        launch.arguments.len() <= MAX_ARGUMENT_COUNT,
        "it has over {MAX_ARGUMENT_COUNT} arguments"
    );
    for (index, argument) in launch.arguments.iter().enumerate() {
        validate_argument(argument, &launch.memories)
            .with_context(|| format!("argument {index}"))?;
    }
    Ok(())
}

/// Returns the memory index, the address and the size of each allocation, by ascending address.
pub fn list_allocation_ranges(launch: &Launch) -> Vec<(usize, u64, u64)> {
    let get_range = |(index, memory): (usize, &Memory)| match memory.storage {
        Storage::Allocation { address, .. } => Some((index, address, memory.before.size)),
        _ => None,
    };
    let mut ranges: Vec<_> = launch.memories.iter().enumerate().filter_map(get_range).collect();
    ranges.sort_by_key(|&(_, address, _)| address);
    ranges
}

fn validate_program(program: &Program) -> Result<()> {
    let unit_count = program.units.len();
    ensure!(
        unit_count == 1 || unit_count > 1 && program.link_options.is_some(),
        "a program has {unit_count} units"
    );
    let size: u64 = list_program_blobs(program).map(|blob| blob.size).sum();
    ensure!(size <= MAX_PROGRAM_BYTES, "a program exceeds the limit of 1 GiB");
    let texts = program.units.iter().flat_map(|unit| [&unit.options, &unit.working_directory]);
    ensure!(
        texts.chain(&program.link_options).all(|text| !text.contains('\0')),
        "an option contains NUL"
    );
    for header in program.units.iter().flat_map(|it| it.headers.iter().chain(&it.embedded_headers))
    {
        ensure!(is_contained_path(&header.path), "the path {:?} leaves its directory", header.path);
    }
    Ok(())
}

fn validate_memory(memory: &Memory) -> Result<()> {
    let size = memory.before.size;
    ensure!(size > 0, "its size is 0");
    ensure!(memory.after.as_ref().is_none_or(|after| after.size == size), "its two sizes differ");
    if let Storage::Image { layout, .. } = memory.storage {
        ensure!(
            compute_image_size(layout)? == size && layout.row_pitch == 0,
            "its size is not the image's"
        );
    }
    Ok(())
}

/// Returns the bytes of an image, with the padding of its rows.
fn compute_image_size(layout: ImageLayout) -> Result<u64> {
    let is_valid = layout.pixel_size.is_power_of_two() && layout.pixel_size <= 64;
    let size = layout.get_size().filter(|&size| size > 0 && is_valid);
    let padded_size = layout.row_pitch.checked_mul(layout.extent[1]);
    size.zip(padded_size)
        .map(|(size, padded)| size.max(padded))
        .context("the image's layout is invalid")
}

fn validate_argument(argument: &Argument, memories: &[Memory]) -> Result<()> {
    let Some(index) = argument.get_memory_index() else { return Ok(()) };
    let memory = memories.get(index).with_context(|| format!("memory {index} does not exist"))?;
    let end = match (argument, memory.storage) {
        (&Argument::Buffer { offset, size: size @ 1.., image, .. }, Storage::Buffer { .. }) => {
            let image_size = image.map(compute_image_size).transpose()?;
            ensure!(image_size.is_none_or(|it| it == size), "its size is not the image's");
            offset.checked_add(size)
        }
        (&Argument::Pointer { offset, .. }, Storage::Allocation { .. }) => Some(offset),
        (Argument::Image { .. }, Storage::Image { .. }) => Some(0),
        _ => bail!("it is empty, or memory {index} is of another kind"),
    };
    ensure!(end.is_some_and(|end| end <= memory.before.size), "it exceeds memory {index}");
    Ok(())
}

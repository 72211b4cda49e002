//! The files and processes of a recording.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clshim::format::{EXTENSION, Process};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::stream::{Position, RecordVisitor, Stream};
use crate::summary::GapCause;

/// The read buffers of all files together, and the bounds on one.
const TOTAL_BUFFER_BYTES: usize = 32 << 20;
const MIN_BLOCK_BYTES: usize = 4 << 10;
const MAX_BLOCK_BYTES: usize = 256 << 10;
/// A smaller recording is read too quickly to need a progress bar.
const MIN_PROGRESS_BYTES: u64 = 32 << 20;

/// Ends the names of the files in which `clshim record` saves source lines.
pub const SYMBOLS_SUFFIX: &str = ".clshim-symbols";

pub struct Recording {
    /// The directory that contains the files.
    pub directory: PathBuf,
    /// Sorted by start time.
    pub processes: Vec<Process>,
    pub files: Vec<RecordingFile>,
    /// Files that are truncated or damaged before their `Process` record.
    pub headerless_files: Vec<(PathBuf, GapCause)>,
    pub shows_progress: bool,
}

pub struct RecordingFile {
    pub path: PathBuf,
    /// An index into [`Recording::processes`].
    pub process: usize,
    size: u64,
}

/// Returns the sorted paths of the recording files in `directory`.
pub fn list_recording_files(directory: &Path) -> Result<Vec<PathBuf>> {
    list_files_with_extension(directory, EXTENSION)
}

pub fn list_symbol_files(directory: &Path) -> Result<Vec<PathBuf>> {
    list_files_with_extension(directory, SYMBOLS_SUFFIX.trim_start_matches('.'))
}

fn list_files_with_extension(directory: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(directory).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.with_context(|| format!("cannot read {}", directory.display()))?;
    // Archivers and copying tools leave hidden files with the same extension.
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = entries.iter().map(fs::DirEntry::path).collect();
    paths.retain(|path| path.extension() == Some(extension.as_ref()) && path.is_file());
    paths.sort();
    Ok(paths)
}

impl Recording {
    /// Reads the header of each file. `path` is a directory or one file.
    pub fn open(path: &Path) -> Result<Recording> {
        let paths = if path.is_file() { vec![path.into()] } else { list_recording_files(path)? };
        ensure!(!paths.is_empty(), "{} holds no recording (no .{EXTENSION} file)", path.display());
        let directory = Path::new(".").join(&paths[0]).with_file_name("");
        let (mut files_by_process, mut headerless_files) = (BTreeMap::new(), Vec::new());
        for path in paths {
            let size =
                path.metadata().with_context(|| format!("cannot read {}", path.display()))?.len();
            match Stream::new(&path, size, MIN_BLOCK_BYTES).read_header()? {
                Ok(header) => {
                    let key = (header.started_unix, header.key);
                    let (_, files) = files_by_process.entry(key).or_insert((header, Vec::new()));
                    files.push(RecordingFile { path, process: 0, size });
                }
                Err(file_end) => headerless_files.extend(file_end.map(|cause| (path, cause))),
            }
        }
        let (mut processes, mut files) = (Vec::new(), Vec::new());
        for (process, (header, own_files)) in files_by_process.into_values().enumerate() {
            processes.push(header);
            files.extend(own_files.into_iter().map(|file| RecordingFile { process, ..file }));
        }
        Ok(Recording { directory, processes, files, headerless_files, shows_progress: true })
    }

    /// Keeps only the processes for whose index `is_selected` returns true.
    pub fn retain_processes(&mut self, is_selected: impl Fn(usize) -> bool) {
        let selected: Vec<_> = (0..self.processes.len()).filter(|&i| is_selected(i)).collect();
        self.processes = selected.iter().map(|&process| self.processes[process].clone()).collect();
        self.files.retain_mut(|file| {
            selected.binary_search(&file.process).map(|index| file.process = index).is_ok()
        });
    }

    /// Returns when `process` started, by the wall clock: hosts have no other clock in common.
    pub fn get_start_time(&self, process: usize) -> u64 {
        self.processes[process].started_unix - self.processes[0].started_unix
    }

    /// Passes all records to `visitor` in time order.
    pub fn read_records(&self, visitor: &mut impl RecordVisitor) -> Result<()> {
        let block_size = TOTAL_BUFFER_BYTES / self.files.len().max(1);
        let block_size = block_size.clamp(MIN_BLOCK_BYTES, MAX_BLOCK_BYTES);
        let progress = self.create_progress_bar()?;
        let (mut streams, mut next_times) = (Vec::new(), BinaryHeap::new());
        for (file, &RecordingFile { ref path, process, size }) in self.files.iter().enumerate() {
            let mut stream = Stream::new(path, size, block_size);
            stream.position = Position { file, process, time: self.get_start_time(process) };
            next_times.push(Reverse((stream.position.time, file)));
            streams.push(stream);
        }
        let mut next = next_times.pop();
        while let Some(Reverse((_, file))) = next {
            let end_time = next_times.peek().map_or(u64::MAX, |&Reverse((time, _))| time);
            next = match streams[file].read_until(end_time, visitor, &progress)? {
                Some(time) => next_times
                    .peek_mut()
                    .map(|mut earliest| std::mem::replace(&mut *earliest, Reverse((time, file)))),
                None => next_times.pop(),
            };
        }
        Ok(())
    }

    fn create_progress_bar(&self) -> Result<ProgressBar> {
        let size = self.files.iter().map(|file| file.size).sum();
        if size < MIN_PROGRESS_BYTES || !self.shows_progress {
            return Ok(ProgressBar::hidden());
        }
        let template = "Reading {wide_bar} {bytes} of {total_bytes}, {eta} left";
        let style = ProgressStyle::with_template(template)?;
        Ok(ProgressBar::new(size).with_style(style).with_finish(ProgressFinish::AndClear))
    }
}

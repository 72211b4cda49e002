//! Writes the sources, binaries, options and build logs in a recording to files.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clshim::format::Content;
use rustc_hash::FxHashMap;

use crate::events::{Analyzer, AttachmentChunk, AttachmentKey, Catalog};

pub struct Extractor<'a> {
    directory: &'a Path,
    /// The file that each attachment's chunks are appended to.
    current_paths: FxHashMap<AttachmentKey, PathBuf>,
    /// The number of files with each stem and extension.
    name_counts: FxHashMap<(String, &'static str), u64>,
    write_result: Result<()>,
}

impl<'a> Extractor<'a> {
    /// Creates `directory` if necessary, and fails if it is not empty.
    pub fn new(directory: &'a Path) -> Result<Self> {
        let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(directory);
        let (entries, name) = (created.and_then(|()| fs::read_dir(directory)), directory.display());
        let mut entries = entries.with_context(|| format!("cannot write to {name}"))?;
        ensure!(entries.next().is_none(), "{name} is not empty: specify a new directory");
        let (current_paths, name_counts) = Default::default();
        Ok(Extractor { directory, current_paths, name_counts, write_result: Ok(()) })
    }

    pub fn file_count(&self) -> u64 {
        self.name_counts.values().sum()
    }

    /// Returns a path such as `1234-program1.cl`, or `1234-program1-device2.3.log` for a third log.
    fn allocate_path(&mut self, key: AttachmentKey, pid: u32) -> PathBuf {
        let extension = match key.content {
            Content::Source => "cl",
            Content::Binary => "bin",
            Content::Options => "options",
            Content::BuildLog => "log",
        };
        let mut stem = format!("{pid}-program{}", key.program);
        if key.device_index > 0 {
            stem += &format!("-device{}", u64::from(key.device_index) + 1);
        }
        let count = self.name_counts.entry((stem.clone(), extension)).or_default();
        *count += 1;
        self.directory.join(match count {
            1 => format!("{stem}.{extension}"),
            _ => format!("{stem}.{count}.{extension}"),
        })
    }
}

impl Analyzer for Extractor<'_> {
    fn on_attachment(&mut self, chunk: &AttachmentChunk, catalog: &Catalog) {
        let &AttachmentChunk { key, offset, bytes } = chunk;
        if offset == 0 {
            let path = self.allocate_path(key, catalog.processes[key.process].pid);
            self.current_paths.insert(key, path);
        }
        let Some(path) = self.current_paths.get(&key) else { return };
        let file = OpenOptions::new().append(true).create_new(offset == 0).mode(0o600).open(path);
        self.write_result = (file.and_then(|mut file| file.write_all(bytes)))
            .with_context(|| format!("cannot write {}", path.display()));
    }

    fn flush_output(&mut self) -> Result<()> {
        std::mem::replace(&mut self.write_result, Ok(()))
    }
}

//! Reads the records of one file in blocks. The file is open only while a block is read, so that a
//! recording can have more files than a process has descriptors.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use clshim::format::{LONG_FRAME, MAGIC, MAX_FRAME_BYTES, Process, Record, VERSION, split_frame};
use indicatif::ProgressBar;
use serde::Deserialize;

use crate::summary::GapCause;

const SIGNATURE_BYTES: usize = MAGIC.len() + size_of::<u32>();
const LONG_FRAME_HEADER_BYTES: usize = 1 + size_of::<u32>();
/// The limit on record times, which keeps the sum of two from overflowing.
const MAX_TIME: u64 = 1 << 61;

pub trait RecordVisitor {
    fn visit_record(&mut self, position: Position, record: &Record, payload: &[u8]) -> Result<()>;
    fn visit_file_end(&mut self, position: Position, file_end: FileEnd) -> Result<()>;
}

/// The indices of a record's file and process, and its time in nanoseconds since the recording began.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub file: usize,
    pub process: usize,
    pub time: u64,
}

/// Describes why the current record is invalid. The reader adds the path and the offset.
#[derive(Debug)]
pub struct CorruptRecord(pub &'static str);

impl fmt::Display for CorruptRecord {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.0)
    }
}

impl std::error::Error for CorruptRecord {}

/// Why data is missing at the end of a file, or `None` if the file is complete.
type FileEnd = Option<GapCause>;

pub struct Stream<'a> {
    path: &'a Path,
    file_size: u64,
    block_size: usize,
    /// The file's contents from `block_offset` on.
    block: Vec<u8>,
    block_offset: u64,
    /// The index of the next frame in `block`.
    cursor: usize,
    /// The position of the last record that was read.
    pub position: Position,
}

impl<'a> Stream<'a> {
    pub fn new(path: &'a Path, file_size: u64, block_size: usize) -> Self {
        let (block_offset, position) = (SIGNATURE_BYTES as u64, Position::default());
        Stream { path, file_size, block_size, block: Vec::new(), block_offset, cursor: 0, position }
    }

    /// Checks the signature, and returns the `Process` record or how the file ends before it.
    pub fn read_header(mut self) -> Result<Result<Process, FileEnd>> {
        let (signature, path) = (self.read_bytes(0, SIGNATURE_BYTES)?, self.path.display());
        let (magic, version) = signature.split_at(MAGIC.len().min(signature.len()));
        ensure!(MAGIC.starts_with(magic), "{path} is not a clshim recording");
        let Ok(version) = version.try_into().map(u32::from_le_bytes) else {
            return Ok(Err(Some(GapCause::Truncated)));
        };
        ensure!(version > 0, "{path} is corrupt: there is no format version 0");
        ensure!(
            version <= VERSION,
            "{path} has format version {version}, and this clshim reads up to {VERSION}: use a newer clshim"
        );
        let frame = loop {
            if let Some((frame, _)) = split_frame(&self.block) {
                break frame;
            }
            if let Some(file_end) = self.read_block()? {
                return Ok(Err(file_end));
            }
        };
        match Record::decode(frame) {
            Some((Record::Process(process), _)) => Ok(Ok(*process)),
            _ => Err(self.describe_corruption("the first record is not a Process record")),
        }
    }

    /// Passes the records up to `end_time` to `visitor`. Returns the time of the next record, or
    /// `None` after the end of the file.
    pub fn read_until(
        &mut self,
        end_time: u64,
        visitor: &mut impl RecordVisitor,
        progress: &ProgressBar,
    ) -> Result<Option<u64>> {
        loop {
            while let Some((frame, rest)) = split_frame(&self.block[self.cursor..]) {
                // `Record::decode` moves the record, which takes a sixth of a report's time.
                let mut deserializer = postcard::Deserializer::from_bytes(frame);
                let result = Record::deserialize(&mut deserializer);
                let (Ok(record), Ok(payload)) = (&result, deserializer.finalize()) else {
                    return Err(self.describe_corruption("a record cannot be decoded"));
                };
                let time = self.position.time.saturating_add(get_elapsed_time(record));
                if time > MAX_TIME {
                    return Err(self.describe_corruption("a timestamp is out of range"));
                } else if time > end_time {
                    return Ok(Some(time));
                }
                self.position.time = time;
                visitor.visit_record(self.position, record, payload).map_err(|error| {
                    let corruption = error.downcast_ref::<CorruptRecord>();
                    corruption.map(|cause| self.describe_corruption(cause.0)).unwrap_or(error)
                })?;
                self.cursor = self.block.len() - rest.len();
            }
            progress.inc(self.cursor as u64);
            if let Some(file_end) = self.read_block()? {
                self.block = Vec::new();
                return visitor.visit_file_end(self.position, file_end).map(|()| None);
            }
        }
    }

    /// Reads a block that starts at the cursor and holds a whole frame, or returns how the file ends.
    fn read_block(&mut self) -> Result<Option<FileEnd>> {
        let (unread, offset) = (&self.block[self.cursor..], self.block_offset + self.cursor as u64);
        let frame_size = match *unread {
            [0, ..] => return self.classify_terminator(offset).map(Some),
            [LONG_FRAME, a, b, c, d, ..] => u32::from_le_bytes([a, b, c, d]) as usize,
            _ => 0,
        };
        if frame_size > MAX_FRAME_BYTES {
            return Err(self.describe_corruption("a record is too long"));
        }
        let size = self.block_size.max(LONG_FRAME_HEADER_BYTES + frame_size);
        let block = self.read_bytes(offset, size)?;
        let is_truncated = block.len() <= unread.len();
        (self.block, self.block_offset, self.cursor) = (block, offset, 0);
        Ok(is_truncated.then_some(Some(GapCause::Truncated)))
    }

    /// Checks what follows the terminating zero at `zero_offset`. One frame may: its writer was
    /// killed before it set the first byte.
    fn classify_terminator(&self, zero_offset: u64) -> Result<FileEnd> {
        let max_frame_size = LONG_FRAME_HEADER_BYTES + MAX_FRAME_BYTES;
        for offset in (zero_offset..self.file_size).step_by(max_frame_size) {
            let block = self.read_bytes(offset, max_frame_size)?;
            let used_size = block.iter().rposition(|&byte| byte != 0).unwrap_or(0);
            let has_calls = || (0..used_size).any(|index| starts_with_calls(&block[index..]));
            if used_size > 0 && (offset > zero_offset || has_calls()) {
                let is_still_written = self.read_bytes(zero_offset, 1)? != [0];
                return Ok((!is_still_written).then_some(GapCause::Damaged));
            }
        }
        Ok(None)
    }

    fn read_bytes(&self, offset: u64, max_size: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.file_size.min(max_size as u64) as usize);
        let result = File::open(self.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(offset))?;
            file.take(max_size as u64).read_to_end(&mut bytes)
        });
        result.map(|_| bytes).with_context(|| format!("cannot read {}", self.path.display()))
    }

    fn describe_corruption(&self, cause: &str) -> anyhow::Error {
        let (path, offset) = (self.path.display(), self.block_offset + self.cursor as u64);
        anyhow!("{path} is corrupt at byte {offset}: {cause}. A copy truncated there can be read")
    }
}

fn get_elapsed_time(record: &Record) -> u64 {
    match *record {
        Record::Begin { elapsed, .. }
        | Record::End { elapsed, .. }
        | Record::Created { elapsed, .. }
        | Record::Destroyed { elapsed, .. }
        | Record::Mark { elapsed, .. } => elapsed,
        _ => 0,
    }
}

/// Returns true if `bytes` start with the frames of several calls, which a payload does not.
fn starts_with_calls(mut bytes: &[u8]) -> bool {
    let records = std::iter::from_fn(|| {
        let frame;
        (frame, bytes) = split_frame(bytes).filter(|(frame, _)| frame.len() < LONG_FRAME.into())?;
        Some(Record::decode(frame)?.0)
    });
    let (mut begin_count, mut end_count) = (0, 0);
    for record in records.take(32) {
        match record {
            Record::Begin { .. } => begin_count += 1,
            Record::End { status: 0, .. } => end_count += 1,
            _ => {}
        }
    }
    begin_count.min(end_count) >= 3
}

//! One file of a recording. It is written through memory, so that it survives any end of the process.

use std::fs::OpenOptions;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use memmap2::MmapMut;
use rustc_hash::FxHashSet;

use super::process::{self, SharedState};
use crate::api::Function;
use crate::call::ObjectInfo;
use crate::callsite::CallSite;
use crate::format::{LONG_FRAME, MAGIC, MAX_FRAME_BYTES, Mark, Record, ShortFrame, VERSION};
use crate::sys::modules::Module;
use crate::sys::{self, CancellationGuard, clock, mapped};

/// A small file doubles, since each step takes several system calls. Later it grows by a quarter, so
/// that little of it is unused.
const MIN_GROWTH_BYTES: usize = 4 << 10;
const MAX_DOUBLING_BYTES: usize = 128 << 10;
const MAX_GROWTH_BYTES: usize = 2 << 20;
/// Always left free, for a frame's length and for the record that says why nothing follows.
const RESERVED_BYTES: usize = 32;

pub struct Stream {
    /// Identifies the process that owns the file.
    pub fork_generation: u32,
    /// Whether the last frame awaits [`Stream::rewrite_last_frame`].
    pub is_last_frame_provisional: bool,
    /// Maps the file from `window_offset`.
    window: MmapMut,
    window_offset: u64,
    /// The offsets in `window` of the last frame and of the next.
    last_position: usize,
    position: usize,
    /// The content of a frame that is being encoded.
    frame: Vec<u8>,
    time: u64,
    device_time: u64,
    has_ended: bool,
    /// The stack in the last `Site` record of each function.
    last_sites: [u32; Function::COUNT],
    written_stacks: FxHashSet<u32>,
    written_modules: FxHashSet<u32>,
    path: PathBuf,
    shared: Arc<SharedState>,
}

impl Stream {
    pub fn create(path: PathBuf, shared: Arc<SharedState>) -> io::Result<Stream> {
        let file =
            OpenOptions::new().read(true).write(true).create_new(true).mode(0o600).open(&path)?;
        // On a full disk the file stays, empty, and tells a reader that data is missing.
        let signature = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        let window = mapped::check_size_limit(MIN_GROWTH_BYTES as u64)
            .and_then(|()| io::Write::write_all(&mut &file, &signature))
            .and_then(|()| mapped::map_window(&file, 0, signature.len(), MIN_GROWTH_BYTES))?;
        let header = Record::Process(Box::new(shared.header.clone()));
        let mut stream = Stream {
            fork_generation: sys::get_fork_generation(),
            is_last_frame_provisional: false,
            window,
            window_offset: 0,
            last_position: 0,
            position: signature.len(),
            frame: Vec::new(),
            time: shared.header.started,
            device_time: 0,
            has_ended: false,
            last_sites: [0; _],
            written_stacks: FxHashSet::default(),
            written_modules: FxHashSet::default(),
            path,
            shared,
        };
        stream.write_record(&header, b"");
        Ok(stream)
    }

    /// Advances the stream's time to `now`, and returns the difference.
    #[inline]
    pub fn advance_time(&mut self, now: u64) -> u64 {
        let elapsed = now.saturating_sub(self.time);
        self.time += elapsed;
        elapsed
    }

    #[inline]
    pub fn advance_device_time(&mut self, now: u64) -> i64 {
        now.wrapping_sub(std::mem::replace(&mut self.device_time, now)) as i64
    }

    /// Writes the frame whose content `encode` appends.
    #[inline(always)]
    pub fn write_frame(&mut self, encode: impl FnOnce(&mut Vec<u8>)) {
        self.frame.clear();
        encode(&mut self.frame);
        self.append_frame();
    }

    /// Truncates a `payload` that would not fit in a frame.
    pub fn write_record(&mut self, record: &Record, payload: &[u8]) {
        self.write_frame(|out| {
            record.encode(out);
            out.extend(&payload[..payload.len().min(MAX_FRAME_BYTES / 2)])
        });
    }

    /// Writes a frame of a few numbers, without copying it.
    #[inline(always)]
    pub fn write_short_frame(&mut self, encode: impl FnOnce(&mut ShortFrame)) {
        self.frame.clear();
        if self.has_space() || self.grow() {
            self.append_short_frame(encode);
        }
    }

    /// Returns true if two short frames fit.
    #[inline]
    pub fn has_space(&self) -> bool {
        self.position + 2 * ShortFrame::CAPACITY + RESERVED_BYTES <= self.window.len()
    }

    /// Requires [`Stream::has_space`].
    #[inline(always)]
    pub fn append_short_frame(&mut self, encode: impl FnOnce(&mut ShortFrame)) {
        (self.last_position, self.is_last_frame_provisional) = (self.position, false);
        self.edit_last_frame(|_| 0, encode);
    }

    /// Replaces the last byte of the last frame, a short one. Requires [`Stream::has_space`].
    #[inline(always)]
    pub fn replace_last_byte(&mut self, encode: impl FnOnce(&mut ShortFrame)) {
        self.edit_last_frame(|length| std::mem::take(length) - 1, encode);
    }

    /// `take_length` receives the frame's length byte, and returns the length that stays.
    #[inline(always)]
    fn edit_last_frame(
        &mut self,
        take_length: impl FnOnce(&mut u8) -> u8,
        encode: impl FnOnce(&mut ShortFrame),
    ) {
        let start = self.last_position;
        let Some(bytes) = self.window.get_mut(start..).and_then(<[u8]>::first_chunk_mut) else {
            return;
        };
        let mut frame = ShortFrame { length: take_length(&mut bytes[0]), bytes };
        fence(Ordering::Release);
        encode(&mut frame);
        fence(Ordering::Release);
        frame.bytes[0] = frame.length;
        self.position = start + 1 + usize::from(frame.length);
    }

    /// Replaces the last frame, a short one, by the result of `edit`, which must not shorten it.
    pub fn rewrite_last_frame(&mut self, edit: impl FnOnce(&mut Vec<u8>)) {
        if !self.has_ended {
            self.frame.clear();
            self.frame.extend(&self.window[self.last_position + 1..self.position]);
            edit(&mut self.frame);
            self.position = self.last_position;
            self.window[self.position] = 0;
            self.append_frame();
        }
    }

    fn append_frame(&mut self) {
        self.is_last_frame_provisional = false;
        if self.position + 1 + self.frame.len() + RESERVED_BYTES <= self.window.len() || self.grow()
        {
            self.commit_frame();
        }
    }

    /// A frame's first byte is written last: until then, the stream ends before it.
    #[inline]
    fn commit_frame(&mut self) {
        let (length, mut start) = (self.frame.len(), self.position + 1);
        if length >= LONG_FRAME.into() {
            self.window[start..start + 4].copy_from_slice(&(length as u32).to_le_bytes());
            start += 4;
        }
        self.window[start..start + length].copy_from_slice(&self.frame);
        fence(Ordering::Release);
        self.window[self.position] = length.min(LONG_FRAME.into()) as u8;
        (self.last_position, self.position) = (self.position, start + length);
    }

    pub fn write_known(&mut self, info: &ObjectInfo) {
        let record =
            Record::Known { object: info.identity.id, parent: info.parent.map(|parent| parent.id) };
        self.write_record(&record, info.label.map_or(&[], |label| label.as_bytes()));
    }

    /// Records the site of the current call of `function`, unless it is that of the previous one.
    #[inline]
    pub fn write_site(&mut self, function: Function, site: &CallSite) {
        if std::mem::replace(&mut self.last_sites[function as usize], site.id) != site.id {
            let stack = self.intern_stack(site);
            self.write_record(&Record::Site { stack }, b"");
        }
    }

    /// Returns the id of the stack of `site`, which is written first if this stream lacks it.
    pub fn intern_stack(&mut self, site: &CallSite) -> u32 {
        if site.id != 0 && self.written_stacks.insert(site.id) {
            let _cancellation_guard = CancellationGuard::new();
            let frames =
                site.frames.iter().filter_map(|&address| self.intern_frame(address)).collect();
            self.write_record(&Record::Stack { id: site.id, frames }, b"");
            if !site.python_frames.is_empty() {
                let frames = site.python_frames.to_vec();
                self.write_record(&Record::PythonStack { id: site.id, frames }, b"");
            }
        }
        site.id
    }

    /// Returns the id of the module at `address`, and the offset within its file.
    fn intern_frame(&mut self, address: usize) -> Option<(u32, u64)> {
        let module = Module::containing(address)?;
        let id = process::intern_module(&module);
        if self.written_modules.insert(id) {
            let path = module.file().unwrap_or_default();
            let (size, modified) =
                path.metadata().map_or((0, 0), |file| (file.size(), file.mtime()));
            self.write_record(&Record::Module { id, size, modified }, path.as_os_str().as_bytes());
        }
        Some((id, address.wrapping_sub(module.bias) as u64))
    }

    /// Maps enough of the file for the frame. Otherwise ends the stream, and returns false.
    #[cold]
    fn grow(&mut self) -> bool {
        if self.has_ended {
            return false;
        }
        let _cancellation_guard = CancellationGuard::new();
        let (offset, unused_bytes) =
            (self.window_offset + self.position as u64, self.window.len() - self.position);
        let growth = (offset as usize / 4).max(MAX_DOUBLING_BYTES.min(offset as usize));
        let added_bytes =
            self.frame.len() + RESERVED_BYTES + growth.clamp(MIN_GROWTH_BYTES, MAX_GROWTH_BYTES);
        let total = self.shared.used_bytes.fetch_add(added_bytes as u64, Ordering::Relaxed)
            + added_bytes as u64;
        let limit = process::get_settings().map_or(0, |settings| settings.max_bytes);
        let (mark, reason) = if total + MIN_GROWTH_BYTES as u64 > limit {
            (Mark::LimitReached, format!("it has reached CLSHIM_RECORD_LIMIT, {} MiB", limit >> 20))
        } else {
            let file = OpenOptions::new().read(true).write(true).open(&self.path);
            match file.and_then(|file| {
                mapped::map_window(&file, offset, unused_bytes, unused_bytes + added_bytes)
            }) {
                Ok(window) => {
                    (self.window, self.window_offset, self.position) = (window, offset, 0);
                    return true;
                }
                Err(error) => {
                    (Mark::WriteFailed, format!("cannot write to {}: {error}", self.path.display()))
                }
            }
        };
        // A provisional frame may have left bytes here.
        self.window[self.position..].fill(0);
        self.frame.clear();
        Record::Mark { elapsed: self.advance_time(clock::now()), mark }.encode(&mut self.frame);
        self.commit_frame();
        (self.has_ended, self.position) = (true, self.window.len());
        super::stop_recording(&reason);
        false
    }
}

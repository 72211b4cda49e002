//! What the streams of one process share: their directory, their header and their size limit.

use std::hash::BuildHasher;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fs, io};

use once_cell::race::OnceBox;
use rustc_hash::FxBuildHasher;

use super::stream::Stream;
use crate::call::get_thread_number;
use crate::config::{Sampling, Setting};
use crate::format::{EXTENSION, Process, Record};
use crate::sys::modules::Module;
use crate::sys::{self, CancellationGuard, ProcessLocal, clock};
use crate::tracker;

const DEFAULT_LIMIT_MIB: u64 = 16 << 10;
const MAX_COMMAND_LINE_BYTES: usize = 1024;

pub struct RecordingSettings {
    directory: PathBuf,
    pub max_bytes: u64,
    /// When they were read, which is before the first call began.
    start_time: u64,
}

pub struct SharedState {
    pub header: Process,
    pub used_bytes: AtomicU64,
    stream_count: AtomicU32,
}

#[derive(Default)]
struct ProcessState {
    shared: Option<Arc<SharedState>>,
    /// Streams whose threads have ended.
    #[allow(clippy::vec_box, reason = "threads hold them as boxes")]
    idle_streams: Vec<Box<Stream>>,
    modules: Vec<Module>,
    is_exiting: bool,
}

static STATE: ProcessLocal<ProcessState> = ProcessLocal::new();

/// Returns `None` if no recording is requested.
pub fn get_settings() -> Option<&'static RecordingSettings> {
    static SETTINGS: OnceBox<Option<RecordingSettings>> = OnceBox::new();
    let read = || {
        // The application may change its working directory later.
        let directory = std::path::absolute(Setting::Record.get()?).ok()?;
        let max_bytes =
            Setting::RecordLimit.get_count_or(DEFAULT_LIMIT_MIB).saturating_mul(1 << 20);
        Some(RecordingSettings { directory, max_bytes, start_time: clock::monotonic() })
    };
    SETTINGS.get_or_init(|| read().into()).as_ref()
}

/// Returns true the first time, if this process has recorded anything.
pub fn begin_exit() -> bool {
    let mut state = STATE.lock();
    state.shared.is_some() && !std::mem::replace(&mut state.is_exiting, true)
}

/// Keeps the stream of a thread that ends for a later thread.
pub fn return_stream(stream: Box<Stream>) {
    if stream.fork_generation == sys::get_fork_generation() {
        STATE.lock().idle_streams.push(stream);
    }
}

/// Returns a stream for this thread, or stops the recording.
#[cold]
pub fn acquire_stream() -> Option<Box<Stream>> {
    let (directory, idle_stream) = (&get_settings()?.directory, STATE.lock().idle_streams.pop());
    let stop = |error| {
        super::stop_recording(&format_args!("cannot write to {}: {error}", directory.display()))
    };
    let mut stream = idle_stream.or_else(|| create_stream(directory).map_err(stop).ok())?;
    stream.write_record(
        &Record::Thread { number: get_thread_number(), id: sys::get_thread_id() },
        b"",
    );
    Some(stream)
}

/// Returns the id of a loaded file within this process.
pub fn intern_module(module: &Module) -> u32 {
    let modules = &mut STATE.lock().modules;
    let index = modules.iter().position(|known| known == module);
    index.unwrap_or_else(|| {
        modules.push(module.clone());
        modules.len() - 1
    }) as u32
}

fn create_stream(directory: &Path) -> io::Result<Box<Stream>> {
    let _cancellation_guard = CancellationGuard::new();
    let existing = STATE.lock().shared.clone();
    let shared = existing.unwrap_or_else(|| {
        let created =
            SharedState { header: create_header(), used_bytes: 0.into(), stream_count: 0.into() };
        STATE.lock().shared.get_or_insert(Arc::new(created)).clone()
    });
    fs::DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let (Process { id, key, .. }, number) =
        (&shared.header, shared.stream_count.fetch_add(1, Ordering::Relaxed));
    let path = directory.join(format!("{id}-{key:016x}-{number}.{EXTENSION}"));
    let mut stream = Box::new(Stream::create(path, shared)?);
    // A forked child has its parent's objects too.
    if number == 0 && sys::get_fork_generation() > 0 {
        tracker::list_live_objects().for_each(|entry| stream.write_known(&entry.get_info()));
    }
    Ok(stream)
}

fn create_header() -> Process {
    let now = clock::monotonic();
    // A forked child has the settings of its parent, but starts now.
    let settings = get_settings().filter(|_| sys::get_fork_generation() == 0);
    let started = settings.map_or(now, |settings| settings.start_time);
    let unix_time =
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    let command_line = fs::read("/proc/self/cmdline").unwrap_or_default();
    let command_line =
        String::from_utf8_lossy(&command_line[..command_line.len().min(MAX_COMMAND_LINE_BYTES)]);
    Process {
        key: FxBuildHasher.hash_one((std::process::id(), unix_time, now)),
        id: std::process::id(),
        parent_id: std::os::unix::process::parent_id(),
        host: fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().to_owned(),
        command: command_line.split_terminator('\0').map(str::to_owned).collect(),
        rank: crate::format::get_mpi_rank(),
        started,
        started_unix: unix_time.saturating_sub(now - started),
        sample: match Sampling::get() {
            Sampling::Auto => 0,
            Sampling::Interval(interval) => interval.get(),
        },
    }
}

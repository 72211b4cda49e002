//! The source locations of a call site. A helper process reads the debug information, which needs
//! more memory, stack and locks than the application may have to spare.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fmt, str};

use rustc_hash::FxHashMap;

use super::symbols::{MAX_SYMBOL_COUNT, Symbol, find_application_symbols};
use super::{CallSite, is_wrapper_frame};
use crate::api::Address;
use crate::format::text::to_printable;
use crate::sys::modules::Module;
use crate::sys::subprocess::{self, ExitReason, Job};
use crate::sys::{self, ForkSafeMutex};

/// A lookup takes milliseconds, so [`describe`] shows later sites as addresses.
const MAX_LOOKUP_COUNT: usize = 256;
/// After one timeout, the process makes no more lookups.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);
/// The first argument of the library when it runs as the helper. `OFFSET:MODULE` pairs follow.
const LOOKUP_ARGUMENT: &[u8] = b"--locate";

/// The locations of each site, by its id.
static LOCATIONS: ForkSafeMutex<FxHashMap<u32, Vec<SourceLocation>>> =
    ForkSafeMutex::new(FxHashMap::with_hasher(rustc_hash::FxBuildHasher));

/// A frame of the application.
#[derive(Clone, Debug, Default)]
pub struct SourceLocation {
    /// The return address, which is after the call; 0 for a Python frame.
    pub address: Address,
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The file of the executable or library, and the return address within it.
    pub module: Option<(PathBuf, usize)>,
}

/// Returns the first application frame of `site`.
pub fn locate(site: &CallSite) -> Option<SourceLocation> {
    get_locations(site, usize::MAX).into_iter().next()
}

/// Returns the first application frame of `site`, and its callers.
pub fn list_locations(site: &CallSite) -> Vec<SourceLocation> {
    get_locations(site, usize::MAX)
}

/// Returns the first application frame of `site` and its callers, each after a newline.
pub fn describe(site: &CallSite) -> String {
    let locations = get_locations(site, MAX_LOOKUP_COUNT).into_iter().zip(["at", "from", "from"]);
    let format_line = |(location, label): (SourceLocation, _)| {
        format!("\n  {label} {}", to_printable(location.to_string().as_bytes()))
    };
    locations.map(format_line).collect()
}

#[cold]
fn get_locations(site: &CallSite, max_lookup_count: usize) -> Vec<SourceLocation> {
    let mut locations = get_native_locations(site, max_lookup_count);
    if !site.python_frames.is_empty() {
        // A Python line is more useful than an address or a wrapper's line.
        locations.retain(|SourceLocation { function, file, line, .. }| {
            let [function, file] = [function, file].map(|it| it.as_deref().unwrap_or(""));
            line.is_some() && !is_wrapper_frame(function, file)
        });
        locations.extend(site.python_frames.iter().map(|frame| SourceLocation {
            function: Some(frame.function.clone()),
            file: Some(frame.file.clone()),
            line: Some(frame.line),
            ..SourceLocation::default()
        }));
        locations.truncate(MAX_SYMBOL_COUNT);
    }
    locations
}

fn get_native_locations(site: &CallSite, max_lookup_count: usize) -> Vec<SourceLocation> {
    let lookup_count = match &*LOCATIONS.lock() {
        cache if cache.contains_key(&site.id) => return cache[&site.id].clone(),
        cache => cache.len(),
    };
    let find_module = |address: &Address| {
        let module = site.modules.iter().find(|module| module.range.contains(address))?;
        Some((module.file()?, address.wrapping_sub(module.bias)))
    };
    let frames: Vec<_> =
        site.frames.iter().map(find_module).map(Option::unwrap_or_default).collect();
    let create_location = |(index, Symbol { function, file, line }): (usize, Symbol)| {
        let address = *site.frames.get(index)?;
        Some(SourceLocation { address, function, file, line, module: find_module(&address) })
    };
    let can_look_up = lookup_count < max_lookup_count && !frames.is_empty();
    let symbols = can_look_up.then(|| run_lookup(&frames)).flatten();
    let symbols = symbols.unwrap_or_else(|| vec![(0, Symbol::default())]);
    let locations: Vec<_> = symbols.into_iter().filter_map(create_location).collect();
    if can_look_up {
        LOCATIONS.lock().insert(site.id, locations.clone());
    }
    locations
}

/// Runs the library as an executable where possible, since copying a large process is expensive.
fn run_lookup(frames: &[(PathBuf, usize)]) -> Option<Vec<(usize, Symbol)>> {
    static HAS_TIMED_OUT: AtomicBool = AtomicBool::new(false);
    let run = |job: &Job| {
        let output = (!HAS_TIMED_OUT.load(Ordering::Relaxed))
            .then(|| subprocess::run(job, LOOKUP_TIMEOUT))?;
        if matches!(output.exit_reason, ExitReason::TimedOut(_)) {
            HAS_TIMED_OUT.store(true, Ordering::Relaxed);
        }
        postcard::from_bytes(&output.bytes).ok()
    };
    let executed = Module::own().and_then(Module::get_command).and_then(|command| {
        let format_frame = |(module, offset): &(PathBuf, usize)| {
            [format!("{offset}:").as_bytes(), module.as_os_str().as_bytes()].concat()
        };
        let command = command.into_iter().map(|path| path.into_os_string().into_vec());
        let arguments =
            command.chain([LOOKUP_ARGUMENT.into()]).chain(frames.iter().map(format_frame));
        let search_path = sys::get_variable("LD_LIBRARY_PATH").unwrap_or_default();
        let variable = CString::new([b"LD_LIBRARY_PATH=", search_path.as_bytes()].concat()).ok()?;
        run(&Job::Execute(&arguments.flat_map(CString::new).collect::<Vec<_>>(), &[variable]))
    });
    executed.or_else(|| run(&Job::Call(&|| send_symbols(frames))))
}

/// Serves a lookup and exits if `arguments`, those of the library run as an executable, ask for one.
pub fn serve_lookup(arguments: &[&[u8]]) {
    let parse_frame = |argument: &&[u8]| {
        let (offset, module) = argument.split_at(argument.iter().position(|&byte| byte == b':')?);
        let module = Path::new(OsStr::from_bytes(&module[1..]));
        Some((module.to_owned(), str::from_utf8(offset).ok()?.parse().ok()?))
    };
    if let [LOOKUP_ARGUMENT, frames @ ..] = arguments {
        subprocess::run_as_worker(&|| {
            send_symbols(&frames.iter().filter_map(parse_frame).collect::<Vec<_>>())
        });
    }
}

#[cold]
fn send_symbols(frames: &[(PathBuf, usize)]) {
    subprocess::send_output(
        &postcard::to_vec(&find_application_symbols(frames)).unwrap_or_default(),
    );
}

/// `main (blur.c:12)`, or without debug information `main (blur+0x11a9)`.
impl fmt::Display for SourceLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let position = match (&self.file, self.line, &self.module) {
            (Some(file), Some(line), _) => format!("{file}:{line}"),
            (.., Some((module, offset))) => format!("{}+{offset:#x}", module.display()),
            _ => format!("{:#x}", self.address),
        };
        match &self.function {
            Some(function) => write!(formatter, "{function} ({position})"),
            None => formatter.write_str(&position),
        }
    }
}

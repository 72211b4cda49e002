//! Reads functions and lines from a module's files. In the library, only a helper process runs it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::Object;
use rustc_hash::FxHashMap;

use super::debug_info::{DebugInfo, Storage};
use super::is_wrapper_frame;
use crate::sys::demangle::demangle_cpp;

const DEBUG_DIRECTORY: &str = "/usr/lib/debug";
/// The calling function is often a small helper, so two of its callers are included.
pub(super) const MAX_SYMBOL_COUNT: usize = 3;

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Symbol {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

self_cell::self_cell!(
    struct OwnedDebugInfo {
        owner: Storage,
        #[not_covariant]
        dependent: DebugInfo,
    }
);

/// The symbol table and the debug information of one executable or library.
pub struct Symbolizer(Option<OwnedDebugInfo>);

impl Symbolizer {
    /// Reads `module`, or its separate debug file if one is installed.
    #[cold]
    pub fn open(module: &Path) -> Symbolizer {
        let path = find_debug_file(module).unwrap_or(module.into());
        let debug_info = OwnedDebugInfo::try_new(Storage::default(), |storage| {
            DebugInfo::load(storage, &path).ok_or(())
        });
        Symbolizer(debug_info.ok())
    }

    /// Returns the functions of the call before `return_address`, inlined ones first. Never empty.
    #[cold]
    pub fn find_symbols(&self, return_address: u64) -> Vec<Symbol> {
        let Some(debug_info) = &self.0 else { return vec![Symbol::default()] };
        let address = return_address.saturating_sub(1);
        debug_info.with_dependent(|_, debug_info| list_symbols(debug_info, address))
    }
}

fn list_symbols(debug_info: &DebugInfo, address: u64) -> Vec<Symbol> {
    // `_init` has no size, so in a stripped file it seems to contain the code after it.
    let outermost =
        debug_info.find_symbol(address).filter(|&name| name != "_init").map(demangle_name);
    let (mut symbols, mut frames) = (Vec::new(), debug_info.find_frames(address));
    while let Some(Ok(Some(frame))) = frames.as_mut().map(|frames| frames.next()) {
        let function = frame.function.map(|it| demangle_name(&it.name.to_string_lossy()));
        let (file, line) = frame.location.map_or_default(|at| (at.file.map(Into::into), at.line));
        symbols.push(Symbol { function: function.or_else(|| outermost.clone()), file, line });
    }
    if symbols.is_empty() {
        symbols.push(Symbol { function: outermost, ..Symbol::default() });
    }
    symbols
}

/// Returns `name` unchanged unless it is a mangled Rust or C++ name.
fn demangle_name(name: &str) -> String {
    let rust_name = addr2line::demangle(name, addr2line::gimli::DW_LANG_Rust);
    rust_name.or_else(|| demangle_cpp(name)).unwrap_or_else(|| name.into())
}

/// The C library's frames only start threads, and its debug file is slow to decompress.
fn is_c_library(module: &Path) -> bool {
    let name = module.file_name().unwrap_or_default().as_bytes();
    name.starts_with(b"libc.so") || name.starts_with(b"libpthread.so")
}

/// Follows the build id and `.gnu_debuglink` of `module`, as GDB does.
fn find_debug_file(module: &Path) -> Option<PathBuf> {
    let read_links = |path: &Path| {
        let storage = Storage::default();
        let file = storage.open_elf(path)?;
        let link = file.gnu_debuglink().ok()?.map(|(name, _)| OsStr::from_bytes(name).to_owned());
        let build_id = file.build_id().ok()?.unwrap_or_default();
        Some((build_id.iter().map(|byte| format!("{byte:02x}")).collect::<String>(), link))
    };
    let (build_id, link) = read_links(module).filter(|_| !is_c_library(module))?;
    let directory = module.canonicalize().ok()?.parent()?.to_owned();
    let global_directory = Path::new(DEBUG_DIRECTORY).join(directory.strip_prefix("/").ok()?);
    let directories = [directory.join(".debug"), directory, global_directory];
    let by_name = link.iter().flat_map(|name| directories.iter().map(move |it| it.join(name)));
    let by_id = build_id.split_at_checked(2).map(|(first_byte, rest)| {
        PathBuf::from(format!("{DEBUG_DIRECTORY}/.build-id/{first_byte}/{rest}.debug"))
    });
    by_id
        .into_iter()
        .chain(by_name)
        .find(|path| read_links(path).is_some_and(|it| it.0 == build_id))
}

/// Returns the first application symbol in `frames`, which are modules and offsets, and then its
/// callers that have a line, up to `main`. Each has the index of its frame.
pub(super) fn find_application_symbols(frames: &[(PathBuf, usize)]) -> Vec<(usize, Symbol)> {
    let (mut symbolizers, mut found) = (FxHashMap::default(), Vec::new());
    let symbols = frames.iter().take_while(|(module, _)| !is_c_library(module)).enumerate();
    let mut symbols = symbols.flat_map(|(index, (module, offset))| {
        let symbolizer = symbolizers.entry(module).or_insert_with(|| Symbolizer::open(module));
        symbolizer.find_symbols(*offset as u64).into_iter().map(move |symbol| (index, symbol))
    });
    let Some(innermost) = symbols.next() else { return vec![(0, Symbol::default())] };
    for (index, symbol) in [innermost.clone()].into_iter().chain(symbols) {
        let [function, file] =
            [&symbol.function, &symbol.file].map(|it| it.as_deref().unwrap_or(""));
        if is_wrapper_frame(function, file) {
            continue;
        }
        let is_last = function == "main" || found.len() + 1 == MAX_SYMBOL_COUNT;
        if !found.is_empty() && symbol.line.is_none() {
            break;
        }
        found.push((index, symbol));
        if is_last {
            break;
        }
    }
    if found.is_empty() { vec![innermost] } else { found }
}

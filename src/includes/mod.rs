//! Finds every header that a build could read, without evaluating conditionals.
//!
//! The result is a superset. Drivers differ in their search order, so each name is looked up in
//! every directory.

mod directives;
mod macros;
mod options;
#[cfg(test)]
mod tests;
mod variables;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub use directives::find_first_kernel_name;
use directives::{Directive, scan_directives};
use macros::{Macros, Tokens};
pub use options::{parse_options, replace_paths};
pub use variables::declares_global_variable;

/// Intel's CPU runtime searches this directory in every build.
pub const IMPLICIT_INCLUDE_OPTION: &str = "-Iinclude";

const MAX_HEADER_COUNT: usize = 4096;
const MAX_TOTAL_BYTES: u64 = 256 << 20;

/// A file that a name in the source, in a header or in `-include` can refer to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// The name as it is spelled between the quotes or angle brackets.
    pub name: PathBuf,
    /// The file's absolute path. Symbolic links are resolved in its directory only.
    pub path: PathBuf,
    pub contents: Vec<u8>,
    /// The index of the first header that names this one. `None` for a source or an option.
    pub includer_index: Option<usize>,
}

/// Why the result of a build may depend on more than its sources, options and headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uncertainty {
    /// `__TIME__`, `__DATE__` or `__TIMESTAMP__`. The list of headers is still complete.
    TimeMacro,
    MacroInclude,
    AmbiguousSyntax,
    UnknownOption,
    UnreadableHeader,
    TooManyHeaders,
}

impl Uncertainty {
    pub fn get_description(self) -> &'static str {
        match self {
            Self::TimeMacro => "the source uses __TIME__, __DATE__ or __TIMESTAMP__",
            Self::MacroInclude => "a header's name comes from a macro that is not supported",
            Self::AmbiguousSyntax => "the source has a trigraph, a raw string or .incbin",
            Self::UnknownOption => "an unknown build option may read or write files",
            Self::UnreadableHeader => "a header is unreadable or not a regular file",
            Self::TooManyHeaders => "the headers exceed 4096 files or 256 MiB",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Includes {
    /// In breadth-first order. A file appears once for each spelling of its name.
    pub headers: Vec<Header>,
    /// The identifiers in the names that macros compute. `headers` is complete only if the compiler
    /// predefines none of them.
    pub name_identifiers: Vec<Vec<u8>>,
    /// If this is set, `headers` holds what could be found. Syntax and options hide no other reason.
    pub uncertainty: Option<Uncertainty>,
}

impl Includes {
    fn record_uncertainty(&mut self, uncertainty: Uncertainty) {
        use Uncertainty::{AmbiguousSyntax, UnknownOption};
        if matches!(self.uncertainty, None | Some(AmbiguousSyntax | UnknownOption)) {
            self.uncertainty = Some(uncertainty);
        }
    }
}

/// Returns the headers that a build with `options` in `working_directory` could read. `sources`
/// holds the program's source, and those of the `input_headers` of `clCompileProgram`.
pub fn find_includes(sources: &[&[u8]], options: &[u8], working_directory: &Path) -> Includes {
    let parsed = parse_options(options);
    let directories = parsed.directories.iter().map(|it| working_directory.join(it));
    let directories = directories.chain([working_directory.into()]).collect();
    let (macros, computed_names, includes) = Default::default();
    let mut search =
        Search { working_directory, directories, total_bytes: 0, macros, computed_names, includes };
    if parsed.has_unknown_option {
        search.includes.record_uncertainty(Uncertainty::UnknownOption);
    }
    for name in parsed.forced_includes {
        search.resolve_directive(&Directive { name, is_quoted: true }, None);
    }
    for text in parsed.definitions.iter().map(Vec::as_slice).chain(sources.iter().copied()) {
        search.scan_text(text, None);
    }
    let mut index = 0;
    loop {
        while let Some(header) = search.includes.headers.get_mut(index) {
            let contents = std::mem::take(&mut header.contents);
            search.scan_text(&contents, Some(index));
            search.includes.headers[index].contents = contents;
            index += 1;
        }
        // Each new header may define more macros.
        search.resolve_computed_names();
        if index == search.includes.headers.len() {
            break;
        }
    }
    if search.macros.may_expand_time() {
        search.includes.record_uncertainty(Uncertainty::TimeMacro);
    }
    Includes { name_identifiers: search.macros.identifiers, ..search.includes }
}

struct Search<'a> {
    working_directory: &'a Path,
    directories: Vec<PathBuf>,
    total_bytes: u64,
    macros: Macros,
    /// The operand of each directive that has macros, with the index of its header.
    computed_names: Vec<(Tokens, Option<usize>)>,
    includes: Includes,
}

impl Search<'_> {
    fn scan_text(&mut self, text: &[u8], header_index: Option<usize>) {
        let (directives, operands) = scan_directives(text, &mut self.macros, &mut self.includes);
        directives.iter().for_each(|directive| self.resolve_directive(directive, header_index));
        self.computed_names.extend(operands.into_iter().map(|operand| (operand, header_index)));
    }

    fn resolve_computed_names(&mut self) {
        for index in 0..self.computed_names.len() {
            let (operand, header_index) = &self.computed_names[index];
            let header_index = *header_index;
            let Some(directives) = self.macros.list_directives(operand) else {
                return self.includes.record_uncertainty(Uncertainty::MacroInclude);
            };
            directives.iter().for_each(|directive| self.resolve_directive(directive, header_index));
        }
    }

    fn resolve_directive(&mut self, directive: &Directive, includer_index: Option<usize>) {
        let includer_directory = match includer_index {
            Some(index) => self.includes.headers[index].path.parent(),
            None => Some(self.working_directory),
        };
        let directories = includer_directory.filter(|_| directive.is_quoted).into_iter();
        let directories = directories.chain(self.directories.iter().map(PathBuf::as_path));
        let candidates: Vec<_> = directories.map(|it| it.join(&directive.name)).collect();
        for path in candidates {
            let name = directive.name.clone();
            let header = Header { name, path, contents: Vec::new(), includer_index };
            if let Err(uncertainty) = self.add_candidate(header) {
                self.includes.record_uncertainty(uncertainty);
            }
        }
    }

    /// Reads `header.path` if it exists and is not listed.
    fn add_candidate(&mut self, mut header: Header) -> Result<(), Uncertainty> {
        use ErrorKind::{InvalidFilename, NotADirectory, NotFound};
        let headers = &mut self.includes.headers;
        let is_absent = |kind| matches!(kind, NotFound | NotADirectory | InvalidFilename);
        let size = match fs::metadata(&header.path) {
            Ok(metadata) if metadata.is_file() => metadata.len(),
            Ok(metadata) if metadata.is_dir() => return Ok(()),
            Err(error) if is_absent(error.kind()) => return Ok(()),
            _ => return Err(Uncertainty::UnreadableHeader),
        };
        header.path = resolve_directory(&header.path).ok_or(Uncertainty::UnreadableHeader)?;
        if headers.iter().any(|it| it.path.as_os_str() == header.path && it.name == header.name) {
            return Ok(());
        }
        self.total_bytes = self.total_bytes.saturating_add(size);
        if headers.len() == MAX_HEADER_COUNT || self.total_bytes > MAX_TOTAL_BYTES {
            return Err(Uncertainty::TooManyHeaders);
        }
        header.contents = fs::read(&header.path).map_err(|_| Uncertainty::UnreadableHeader)?;
        headers.push(header);
        Ok(())
    }
}

/// A compiler searches beside a symbolic link, not beside its target, so the file name is kept.
fn resolve_directory(path: &Path) -> Option<PathBuf> {
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

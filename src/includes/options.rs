//! Finds the directories and files that build options name.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

const DIRECTORY_OPTIONS: &str = "-I -isystem -iquote -idirafter";
const FILE_OPTIONS: &str = "-include -imacros";
const LANGUAGE_OPTIONS: &str = "-cl- -std= -O -fno- -ffast-math";
/// The prefixes of the other options that name no file.
const PLAIN_OPTIONS: &str = "-U -w -W -g -x -spir-std= -create-library -enable-link-options \
    -ffp-contract= -nv- -qcom- -ze-";
/// The exceptions to the prefixes above.
const UNKNOWN_OPTIONS: &str = "-Wp, -Wa, -Wl, -include-pch -isystem-after -working-directory";

#[derive(Default)]
pub struct ParsedOptions {
    pub directories: Vec<PathBuf>,
    pub forced_includes: Vec<PathBuf>,
    /// A `#define` for each `-D`.
    pub definitions: Vec<Vec<u8>>,
    /// The options that make the compiler predefine macros, each followed by a space.
    pub language_options: Vec<u8>,
    pub has_unknown_option: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    /// Double quotes, as in the specification.
    Standard,
    /// Also single quotes and backslashes.
    Shell,
    /// Double quotes remain a part of the word, so that a `-D` can have a string literal.
    Retained,
}

/// Drivers differ in their quoting, so the result holds the paths and definitions of each kind.
pub fn parse_options(options: &[u8]) -> ParsedOptions {
    let mut parsed = ParsedOptions::default();
    for quoting in [Quoting::Standard, Quoting::Shell, Quoting::Retained] {
        let mut words = split_words(options, quoting).into_iter();
        while let Some(word) = words.next() {
            let strip_option = |options: &str| {
                options.split(' ').find_map(|option| word.strip_prefix(option.as_bytes()))
            };
            let mut take_argument = |attached: &[u8]| match attached {
                [] => words.next().unwrap_or_default(),
                _ => attached.to_vec(),
            };
            if strip_option(UNKNOWN_OPTIONS).is_some() {
                parsed.has_unknown_option = true;
            } else if let Some(attached) = strip_option("-D") {
                let mut argument = take_argument(attached);
                match argument.iter_mut().find(|byte| **byte == b'=') {
                    Some(separator) => *separator = b' ',
                    None => argument.extend(b" 1"),
                }
                parsed.definitions.push([b"#define ", &argument[..]].concat());
            } else if let Some(attached) = strip_option(DIRECTORY_OPTIONS) {
                add_path(&mut parsed.directories, &take_argument(attached));
            } else if let Some(attached) = strip_option(FILE_OPTIONS) {
                add_path(&mut parsed.forced_includes, &take_argument(attached));
            } else if strip_option(LANGUAGE_OPTIONS).is_some() {
                if quoting == Quoting::Standard {
                    parsed.language_options.extend([&word[..], b" "].concat());
                }
            } else if matches!(word[..], [b'-' | b'@', ..]) {
                parsed.has_unknown_option |= strip_option(PLAIN_OPTIONS).is_none();
            }
        }
    }
    parsed
}

/// Returns `options` with each path replaced for which `replace` returns another. That receives the
/// path, and whether it is a directory. All other words keep their spelling.
pub fn replace_paths(options: &str, replace: &dyn Fn(&str, bool) -> Option<String>) -> String {
    let mut is_quoted = false;
    let words = options.split(|character: char| {
        is_quoted ^= character == '"';
        !is_quoted && character.is_ascii_whitespace()
    });
    let (mut words, mut result) = (words.filter(|word| !word.is_empty()), String::new());
    while let Some(word) = words.next() {
        let find_option = |list: &'static str| list.split(' ').find(|it| word.starts_with(it));
        let directory_option = find_option(DIRECTORY_OPTIONS);
        let option = directory_option.or(find_option(FILE_OPTIONS));
        let Some(option) = option.filter(|_| find_option(UNKNOWN_OPTIONS).is_none()) else {
            result.extend([" ", word]);
            continue;
        };
        let path = Some(&word[option.len()..]).filter(|it| !it.is_empty()).or_else(|| words.next());
        let path = path.unwrap_or_default().replace('"', "");
        let path = replace(&path, directory_option.is_some()).unwrap_or(path);
        let quote = if path.contains(char::is_whitespace) { "\"" } else { "" };
        result.extend([" ", option, " ", quote, &path, quote]);
    }
    result
}

fn add_path(paths: &mut Vec<PathBuf>, path: &[u8]) {
    let path = PathBuf::from(OsStr::from_bytes(path));
    if !paths.contains(&path) {
        paths.push(path);
    }
}

fn split_words(options: &[u8], quoting: Quoting) -> Vec<Vec<u8>> {
    let has_shell_quoting = quoting == Quoting::Shell;
    let (mut words, mut word, mut open_quote) = (Vec::new(), Vec::new(), None);
    let mut bytes = options.iter().copied();
    while let Some(byte) = bytes.next() {
        word.extend((byte == b'"' && quoting == Quoting::Retained).then_some(byte));
        match (byte, open_quote) {
            (b'\\', _) if has_shell_quoting => word.extend(bytes.next()),
            (b'"', None) => open_quote = Some(byte),
            (b'\'', None) if has_shell_quoting => open_quote = Some(byte),
            (_, Some(quote)) if byte == quote => open_quote = None,
            (_, None) if byte.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(byte),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

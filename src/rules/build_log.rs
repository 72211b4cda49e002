//! A compiler's log, with the lines of source that it refers to.

use std::fmt::Write;

use crate::format::text::to_printable;

const MAX_LINE_COUNT: usize = 200;
const MAX_LINE_BYTES: usize = 1000;
/// Of a long line of source, this many bytes are shown on each side of the column.
const EXCERPT_RADIUS: usize = 80;

/// A position in a file, as in `file:3:11`.
struct LogLocation<'a> {
    file: &'a str,
    line: usize,
    column: usize,
}

/// Indented lines, each after a newline.
pub fn annotate_log(log: &str, source: &str) -> String {
    let (lines, source) = (split_lines(log), Source::new(source));
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate().take(MAX_LINE_COUNT) {
        let location = parse_location(line).filter(|location| source.has(location));
        // A temporary file's name is meaningless, and makes equal errors differ.
        let whole = match &location {
            Some(location) if location.is_temporary() => line.replace(location.file, "<source>"),
            _ => line.to_string(),
        };
        let shown = to_plain_text(&whole.as_bytes()[..whole.len().min(MAX_LINE_BYTES)]);
        // Most compilers show the line themselves, with a mark beneath it.
        let is_mark =
            |line: &&str| line.bytes().find(|byte| !b" \t|~".contains(byte)) == Some(b'^');
        let location = location.filter(|_| !lines.get(index + 2).is_some_and(is_mark));
        let excerpt = location.and_then(|location| source.excerpt(&location)).unwrap_or_default();
        let _ = write!(text, "\n    {shown}{excerpt}");
    }
    if lines.len() > MAX_LINE_COUNT {
        let _ = write!(text, "\n    ... and {} more lines", lines.len() - MAX_LINE_COUNT);
    }
    text
}

fn split_lines(text: &str) -> Vec<&str> {
    text.trim_ascii_end().lines().collect()
}

fn parse_location(text: &str) -> Option<LogLocation<'_>> {
    text.split_ascii_whitespace().find_map(|word| {
        let (rest, column) = split_last_number(word.strip_suffix(':').unwrap_or(word))?;
        split_last_number(rest).map(|(file, line)| LogLocation { file, line, column })
    })
}

/// Splits `text:12`.
fn split_last_number(text: &str) -> Option<(&str, usize)> {
    let (rest, number) = text.rsplit_once(':')?;
    Some((rest, number.parse().ok()?))
}

impl LogLocation<'_> {
    /// PoCL compiles a copy of the source.
    fn is_temporary(&self) -> bool {
        self.file.as_bytes().windows(9).any(|part| part == b"/tempfile")
            && self.file.ends_with(".cl")
    }
}

struct Source<'a> {
    lines: Vec<&'a str>,
    has_headers: bool,
    is_renumbered: bool,
}

impl<'a> Source<'a> {
    fn new(text: &'a str) -> Self {
        let (lines, mut has_headers, mut is_renumbered) = (split_lines(text), false, false);
        for directive in lines.iter().filter_map(|line| line.trim_ascii_start().strip_prefix('#')) {
            match directive.trim_ascii_start().as_bytes() {
                [b'l', b'i', b'n', b'e', ..] | [b'0'..=b'9', ..] => is_renumbered = true,
                other => has_headers |= other.starts_with(b"include"),
            }
        }
        Source { lines, has_headers, is_renumbered }
    }

    /// Whether the location is surely in this text, and not in a header.
    fn has(&self, location: &LogLocation) -> bool {
        let file = location.file;
        let is_main = location.is_temporary() || matches!(file, "<kernel>" | "<source>");
        let is_only = !self.has_headers && !file.ends_with(".h") && !file.ends_with('>');
        (is_main || is_only) && !self.is_renumbered
    }

    fn excerpt(&self, location: &LogLocation) -> Option<String> {
        let line = self.lines.get(location.line.checked_sub(1)?)?.as_bytes();
        let (before, after) = line.split_at(location.column.saturating_sub(1).min(line.len()));
        let before = to_plain_text(&before[before.len().saturating_sub(EXCERPT_RADIUS)..]);
        let (after, width) =
            (to_plain_text(&after[..after.len().min(EXCERPT_RADIUS)]), before.chars().count());
        Some(format!("\n    {:5} | {before}{after}\n          | {:width$}^", location.line, ""))
    }
}

fn to_plain_text(text: &[u8]) -> String {
    let spaced: Vec<u8> =
        text.iter().map(|&byte| if byte == b'\t' { b' ' } else { byte }).collect();
    to_printable(&spaced)
}

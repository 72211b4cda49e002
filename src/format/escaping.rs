//! Makes an application's or a driver's text safe to show.

use std::io::Write;

/// Appends `text` in quotation marks.
pub fn quote(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    escape(text, Some('"'), out);
    out.push(b'"');
}

/// Appends `text` so that no terminal acts on it: control characters, those that reorder or break
/// lines, and bytes that are not UTF-8 become escapes. So do `quote` and, with it, the backslash.
pub fn escape(text: &[u8], quote: Option<char>, out: &mut Vec<u8>) {
    if is_plain(text) {
        return out.extend_from_slice(text);
    }
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            let is_active = character.is_control()
                || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
                || quote.is_some_and(|quote| character == quote || character == '\\');
            let _ = match is_active {
                true => write!(out, "{}", character.escape_default()),
                false => write!(out, "{character}"),
            };
        }
        chunk.invalid().iter().for_each(|byte| drop(write!(out, "\\x{byte:02x}")));
    }
}

/// Whether `text` needs no escape, in quotation marks or not.
fn is_plain(text: &[u8]) -> bool {
    text.iter().all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\'))
}

/// `text` as it may be shown in a terminal.
pub fn to_printable(text: &[u8]) -> String {
    let mut out = Vec::new();
    escape(text, None, &mut out);
    String::from_utf8_lossy(&out).into_owned()
}

//! Distinguishes PTX and source from other text by their first tokens.

use super::Format;

/// The longest prefix that is read. It covers any license comment.
const MAX_PREFIX_BYTES: usize = 1 << 16;

const DIRECTIVES: &str = "include define pragma if ifdef ifndef undef line";
/// The keywords that can begin a declaration, without a `__` prefix or a vector width.
const DECLARATIONS: &str = "kernel attribute typedef struct union enum static inline extern const \
    constant global template namespace class using void bool char uchar short ushort int uint \
    long ulong half float double unsigned size_t";

pub fn identify_text(bytes: &[u8]) -> Format {
    // Drivers include the terminating zero byte in the size.
    let text = bytes.strip_suffix(b"\0").unwrap_or(bytes);
    let text = text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text);
    let text = &text[..text.len().min(MAX_PREFIX_BYTES)];
    if text.is_empty() || text.iter().any(|byte| matches!(byte, 0..=8 | 14..=25 | 28..=31)) {
        return Format::Unknown;
    }
    let code = skip_comments(text);
    let is_source = match code.strip_prefix(b"#") {
        Some(directive) => starts_with_keyword(directive.trim_ascii_start(), DIRECTIVES),
        None => {
            starts_with_keyword(code, DECLARATIONS)
                && (code.contains(&b';') || code.contains(&b'{'))
        }
    };
    match code {
        _ if code.starts_with(b".version") => Format::Ptx,
        _ if is_source || contains_kernel(code) => Format::Source,
        _ => Format::Text,
    }
}

/// Recognizes source that starts with a macro, or is inside a string literal.
fn contains_kernel(code: &[u8]) -> bool {
    let is_declaration = |index: usize| {
        starts_with_keyword(code[index + b"kernel".len()..].trim_ascii_start(), "void attribute")
    };
    memchr::memmem::find_iter(code, b"kernel").any(is_declaration)
        || skip_past(code, b"get_global_id(").is_some() && code.contains(&b'{')
}

fn skip_comments(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text.trim_ascii_start() {
            [b'/', b'/', rest @ ..] => {
                &rest[memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())..]
            }
            [b'/', b'*', rest @ ..] => skip_past(rest, b"*/").unwrap_or_default(),
            code => return code,
        };
    }
}

fn skip_past<'a>(text: &'a [u8], delimiter: &[u8]) -> Option<&'a [u8]> {
    text.get(memchr::memmem::find(text, delimiter)? + delimiter.len()..)
}

fn starts_with_keyword(code: &[u8], keywords: &str) -> bool {
    let code = code.strip_prefix(b"__").unwrap_or(code);
    let is_whole = |rest: &[u8]| !rest.first().is_some_and(u8::is_ascii_alphabetic);
    keywords.split(' ').any(|keyword| code.strip_prefix(keyword.as_bytes()).is_some_and(is_whole))
}

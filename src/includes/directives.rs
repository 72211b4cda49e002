//! Finds the names of files in source text, with the preprocessor's rules for comments, literals
//! and line continuations.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use memchr::memmem;

use super::macros::{Macros, Tokens, tokenize_line};
use super::{Includes, Uncertainty};

/// An `#include`, an `#embed`, or a test for one such as `__has_include`.
pub struct Directive {
    pub name: PathBuf,
    pub is_quoted: bool,
}

/// Returns the directives of `text` that have a name, and the operands of those that have macros.
/// Records its definitions in `macros`, and in `includes` what makes the result uncertain.
pub fn scan_directives(
    text: &[u8],
    macros: &mut Macros,
    includes: &mut Includes,
) -> (Vec<Directive>, Vec<Tokens>) {
    let text = splice_lines(text);
    if ["??=", "??/", ".incbin"].iter().any(|it| memmem::find(&text, it.as_bytes()).is_some()) {
        includes.record_uncertainty(Uncertainty::AmbiguousSyntax);
    }
    let (mut directives, mut operands, mut rest) = (Vec::new(), Vec::new(), &text[..]);
    let mut previous: &[u8] = b"";
    while let Some(token) = take_token(&mut rest) {
        macros.record_token(token);
        let names_file = match (previous, token) {
            (b"#" | b"%:", b"include" | b"include_next" | b"import" | b"embed") => true,
            (b"#" | b"%:", b"define") => {
                macros.add_definition(rest);
                false
            }
            // Clang does not recognize a comment in the text of these.
            (b"#" | b"%:", b"error" | b"warning") | (b"pragma", b"mark") => {
                rest = &rest[find_line_end(rest)..];
                false
            }
            (b"defined" | b"ifdef" | b"ifndef", b"(") => continue,
            (b"defined" | b"ifdef" | b"ifndef", _) => false,
            (_, b"__has_include" | b"__has_include_next" | b"__has_embed") => {
                rest = skip_blanks(rest).strip_prefix(b"(").unwrap_or(rest);
                true
            }
            (_, b"R" | b"LR" | b"uR" | b"UR" | b"u8R") if rest.starts_with(b"\"") => {
                includes.record_uncertainty(Uncertainty::AmbiguousSyntax);
                false
            }
            _ => false,
        };
        if names_file {
            match take_header_name(&mut rest) {
                Some(directive) => directives.push(directive),
                // A test's operand may be the parameter of a macro.
                None if token.starts_with(b"__has") => {
                    includes.record_uncertainty(Uncertainty::MacroInclude)
                }
                None => operands.push(tokenize_line(rest)),
            }
        }
        previous = token;
    }
    (directives, operands)
}

/// Returns the identifier after the first `void` that follows `kernel` or `__kernel`.
pub fn find_first_kernel_name(mut text: &[u8]) -> Option<&[u8]> {
    let mut tokens = std::iter::from_fn(|| take_token(&mut text));
    tokens.find(|token| matches!(*token, b"kernel" | b"__kernel"))?;
    tokens.find(|token| *token == b"void")?;
    let mut depth = 0;
    let name = tokens.find(|token| {
        depth += i32::from(*token == b"(") - i32::from(*token == b")");
        depth == 0 && !matches!(*token, b")" | b"__attribute__")
    });
    name.filter(|name| name.iter().all(is_word_byte))
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Removes each backslash that ends a line, with the line break. Clang allows spaces between them.
pub(super) fn splice_lines(mut text: &[u8]) -> Vec<u8> {
    let mut spliced = Vec::with_capacity(text.len());
    while let Some(index) = memchr::memchr(b'\\', text) {
        let after = &text[index + 1..];
        let space_count = after.iter().take_while(|it| b" \t\x0b\x0c".contains(it)).count();
        let (kept, rest) = match &after[space_count..] {
            [b'\r', b'\n', rest @ ..] | [b'\n', b'\r', rest @ ..] | [b'\n' | b'\r', rest @ ..] => {
                (&text[..index], rest)
            }
            _ => (&text[..=index], after),
        };
        spliced.extend_from_slice(kept);
        text = rest;
    }
    spliced.extend_from_slice(text);
    spliced
}

pub(super) fn find_line_end(text: &[u8]) -> usize {
    memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len())
}

/// Skips white space, comments, control characters and non-ASCII bytes such as a byte order mark.
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b'/', b'/', rest @ ..] => &rest[find_line_end(rest)..],
            [b'/', b'*', rest @ ..] => skip_comment(rest),
            [byte, rest @ ..] if !byte.is_ascii_graphic() => rest,
            _ => return text,
        };
    }
}

/// `text` follows a `/*`.
pub(super) fn skip_comment(text: &[u8]) -> &[u8] {
    memmem::find(text, b"*/").map_or(&[], |index| &text[index + 2..])
}

pub(super) fn take_token<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    *text = skip_blanks(text);
    let length = match *text {
        [] => return None,
        [b'#', b'#', ..] | [b'%', b':', ..] => 2,
        [b'"' | b'\'', ..] => measure_literal(text),
        _ => text.iter().take_while(|byte| is_word_byte(byte)).count().max(1),
    };
    text.split_off(..length)
}

/// Returns the length of the literal at the start of `text`. An unterminated one ends with its line.
fn measure_literal(text: &[u8]) -> usize {
    let mut index = 1;
    while let Some(&byte) = text.get(index) {
        match byte {
            b'\n' | b'\r' => return index,
            b'\\' => index += 2,
            _ if byte == text[0] => return index + 1,
            _ => index += 1,
        }
    }
    text.len()
}

pub(super) fn take_header_name(text: &mut &[u8]) -> Option<Directive> {
    let (&opening, rest) = skip_blanks(text).split_first()?;
    let closing = match opening {
        b'"' => b'"',
        b'<' => b'>',
        _ => return None,
    };
    let length = memchr::memchr3(closing, b'\n', b'\r', rest).filter(|&it| rest[it] == closing)?;
    *text = &rest[length + 1..];
    Some(Directive { name: OsStr::from_bytes(&rest[..length]).into(), is_quoted: opening == b'"' })
}

//! PTX, and the tokens that it shares with OpenCL C.

use anyhow::{Result, ensure};

use super::contents::{Contents, Kernel};

/// Returns the words, strings, punctuators and whole preprocessor directives, without comments.
pub fn tokenize(mut text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$' | '%');
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start_matches(|c: char| {
            c.is_whitespace() || matches!(c, '\u{FEFF}' | '\0' | '\x1A')
        });
        let Some(first) = text.chars().next() else { return tokens };
        let (length, is_kept) = match first {
            '/' if text.starts_with("/*") => (text[2..].find("*/").map(|end| end + 4), false),
            '/' if text.starts_with("//") => (find_unescaped(text, '\n'), false),
            '#' => (find_unescaped(text, '\n'), true),
            '\\' => (Some(1), false),
            '"' | '\'' => (find_unescaped(text, first), true),
            _ if is_word(first) => (text.find(|c| !is_word(c)), true),
            _ => (Some(first.len_utf8()), true),
        };
        let (token, rest) = text.split_at(length.unwrap_or(text.len()));
        tokens.extend(is_kept.then_some(token));
        text = rest;
    }
}

/// Returns the length of `text` through the first unescaped `end` or newline.
fn find_unescaped(text: &str, end: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1).filter(|&(_, c)| c != '\r');
    loop {
        match characters.next()? {
            (_, '\\') => drop(characters.next()),
            (index, c) if c == end || c == '\n' => return Some(index + 1),
            _ => {}
        }
    }
}

pub fn is_balanced(tokens: &[&str]) -> bool {
    let count = |punctuator| tokens.iter().filter(|token| **token == punctuator).count();
    count("{") == count("}") && count("(") == count(")")
}

/// Returns the tokens before each opening brace, since the previous brace or semicolon.
pub fn split_block_headers<'a>(tokens: &'a [&'a str]) -> impl Iterator<Item = &'a [&'a str]> {
    let pieces = tokens.split_inclusive(|token| matches!(*token, "{" | "}" | ";"));
    pieces.filter_map(|piece| piece.strip_suffix(&["{"]))
}

pub fn skip_past<'a>(tokens: &'a [&'a str], word: &str) -> Option<&'a [&'a str]> {
    Some(&tokens[tokens.iter().position(|token| *token == word)? + 1..])
}

pub fn read_ptx(bytes: &[u8]) -> Result<Contents<'_>> {
    let text = String::from_utf8_lossy(bytes);
    let (tokens, mut contents) = (tokenize(&text), Contents::default());
    for (name, directive) in [("version", ".version"), ("target", ".target")] {
        let value = skip_past(&tokens, directive).and_then(<[_]>::first);
        contents.properties.extend(value.map(|value| (name, value.to_string())));
    }
    let unfinished = tokens.rsplit(|token| matches!(*token, "}" | ";")).next().unwrap_or_default();
    ensure!(contents.properties.len() == 2, "it ends before its target");
    ensure!(is_balanced(&tokens) && !unfinished.contains(&".entry"), "it ends inside a function");
    let kernel = |header| {
        let entry = skip_past(header, ".entry")?;
        let size =
            skip_past(entry, ".reqntid").unwrap_or_default().iter().filter(|token| **token != ",");
        Some(Kernel::new(entry.first()?.as_bytes(), size.map_while(|size| size.parse().ok())))
    };
    contents.kernels = Some(split_block_headers(&tokens).filter_map(kernel).collect());
    Ok(contents)
}

//! The words and operators of OpenCL C. Nothing is preprocessed.

const KEYWORDS: [&str; 8] = ["if", "else", "do", "while", "for", "switch", "return", "sizeof"];

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn is_identifier(token: &str) -> bool {
    token.starts_with(is_word_character) && !KEYWORDS.contains(&token)
}

/// Returns the words and operators of `source`, without comments and strings.
pub fn split_tokens(mut source: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = source.chars().next() {
        let find_end = |start: usize, end: &str| {
            source[start..].find(end).map_or(source.len(), |it| start + it + end.len())
        };
        let (length, is_token) = match source.as_bytes() {
            [b'/', b'/', ..] => (find_end(2, "\n"), false),
            [b'/', b'*', ..] => (find_end(2, "*/"), false),
            [b'"', ..] => (find_end(1, "\""), false),
            [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => (3, true),
            [b'-', b'>' | b'-', ..] | [b'+', b'+', ..] | [b'&', b'&', ..] => (2, true),
            [operator, b'=', ..] if b"+-*/%&|^<>=!".contains(operator) => (2, true),
            _ if is_word_character(first) => {
                (source.find(|it| !is_word_character(it)).unwrap_or(source.len()), true)
            }
            _ => (first.len_utf8(), !first.is_whitespace() && first != '\\'),
        };
        let (token, rest) = source.split_at(length);
        crate::sys::require_capacity(tokens.try_reserve(1));
        tokens.extend(is_token.then_some(token));
        source = rest;
    }
    tokens
}

/// Splits tokens that start with `open` into those inside the pair, and those after it.
pub fn split_group<'a, 'b>(
    tokens: &'a [&'b str],
    open: &str,
    close: &str,
) -> Option<(&'a [&'b str], &'a [&'b str])> {
    tokens.first().filter(|&&token| token == open)?;
    let mut depth = 0;
    let end = tokens.iter().position(|&token| {
        depth += i32::from(token == open) - i32::from(token == close);
        depth == 0
    })?;
    Some((&tokens[1..end], &tokens[end + 1..]))
}

/// Returns how `token` changes the depth of parentheses and brackets.
pub fn get_depth_change(token: &str) -> i32 {
    i32::from(matches!(token, "(" | "[")) - i32::from(matches!(token, ")" | "]"))
}

//! What macros can expand to: the name in an `#include`, or the time.
//!
//! Conditionals are not evaluated, so any occurrence of a macro may be replaced by any of its
//! definitions, in any order, or be left as it is. The compiler's expansion is one of those.

use rustc_hash::FxHashMap;

use super::directives::{Directive, skip_comment, take_header_name, take_token};

/// Tokens, separated by `\n`. White space is the token [`SPACE`].
pub type Tokens = Vec<u8>;

const SPACE: &[u8] = b" ";
const MAX_EXPANSION_COUNT: usize = 512;
const MAX_EXPANSION_BYTES: usize = 8192;

#[derive(Default)]
pub struct Macros {
    /// For each name, what follows it in each `#define`.
    definitions: FxHashMap<Vec<u8>, Vec<Tokens>>,
    /// The identifiers in all expansions. Those are complete only if the compiler predefines none.
    pub identifiers: Vec<Vec<u8>>,
    /// The tokens of all texts that could be a part of a time macro's name.
    time_fragments: Vec<Vec<u8>>,
    has_paste_operator: bool,
}

impl Macros {
    /// Must see each token of each text.
    #[inline]
    pub fn record_token(&mut self, token: &[u8]) {
        self.has_paste_operator |= matches!(token, b"##" | b"%:");
        if token.iter().all(|byte| b"_TIMESAPD".contains(byte)) {
            add_unique(&mut self.time_fragments, token);
        }
    }

    /// Returns true if a text has `__TIME__`, `__DATE__` or `__TIMESTAMP__`, or could paste one.
    pub fn may_expand_time(&self) -> bool {
        [&b"__TIME__"[..], b"__DATE__", b"__TIMESTAMP__"].iter().any(|name| self.can_spell(name))
    }

    fn can_spell(&self, name: &[u8]) -> bool {
        let mut rests = self.time_fragments.iter().filter_map(|it| name.strip_prefix(&it[..]));
        rests.any(|rest| rest.is_empty() || self.has_paste_operator && self.can_spell(rest))
    }

    /// `text` follows `#define`.
    pub fn add_definition(&mut self, text: &[u8]) {
        let line = tokenize_line(text);
        let (name, rest) = line.split_at(memchr::memchr(b'\n', &line).unwrap_or(line.len()));
        add_unique(self.definitions.entry(name.into()).or_default(), rest);
    }

    /// Returns `None` if `operand` has too many expansions, as with a recursive macro, or needs an
    /// unsupported definition.
    #[cold]
    pub fn list_directives(&mut self, operand: &[u8]) -> Option<Vec<Directive>> {
        let (mut expansions, mut directives) = (vec![operand.to_vec()], Vec::new());
        let mut visited_count = 0;
        while let Some(expansion) = expansions.get(visited_count).cloned() {
            visited_count += 1;
            let tokens = split_tokens(&expansion);
            directives.extend(take_header_name(&mut &concatenate_tokens(&tokens)[..]));
            for (index, &token) in tokens.iter().enumerate() {
                if is_identifier_byte(token[0]) && !token[0].is_ascii_digit() {
                    add_unique(&mut self.identifiers, token);
                }
                for definition in self.definitions.get(token).into_iter().flatten() {
                    let mut rest = &tokens[index + 1..];
                    let Some(replacement) = expand_macro(definition, &mut rest).ok()? else {
                        continue;
                    };
                    let parts = [&tokens[..index], &split_tokens(&replacement), rest].concat();
                    let expansion = parts.join(&b'\n');
                    add_unique(&mut expansions, &expansion);
                    (expansions.len() <= MAX_EXPANSION_COUNT).then_some(())?;
                    (expansion.len() <= MAX_EXPANSION_BYTES).then_some(())?;
                }
            }
        }
        Some(directives)
    }
}

fn add_unique(list: &mut Vec<Vec<u8>>, element: &[u8]) {
    if !list.iter().any(|it| it == element) {
        list.push(element.into());
    }
}

fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// Returns the tokens of the first line of `text`, without white space at either end.
pub fn tokenize_line(mut text: &[u8]) -> Tokens {
    let mut line = Vec::new();
    loop {
        let token;
        (token, text) = match text {
            [] | [b'\n' | b'\r', ..] | [b'/', b'/', ..] => return line.trim_ascii().into(),
            [b'/', b'*', rest @ ..] => (SPACE, skip_comment(rest)),
            [..=b' ' | 0x7f, rest @ ..] => (SPACE, rest),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => text.split_at(measure_number(text)),
            [first, ..] if is_identifier_byte(*first) => {
                text.split_at(text.iter().take_while(|&&byte| is_identifier_byte(byte)).count())
            }
            _ => (take_token(&mut text).unwrap_or_default(), text),
        };
        line.extend_from_slice(token);
        line.push(b'\n');
    }
}

/// To the preprocessor, `1.h` and `1e-x` are numbers.
fn measure_number(text: &[u8]) -> usize {
    let is_continued = |pair: &&[u8]| {
        matches!(pair, [_, b'.'] | [b'e' | b'E' | b'p' | b'P', b'+' | b'-'])
            || is_identifier_byte(pair[1])
    };
    1 + text.windows(2).take_while(is_continued).count()
}

fn split_tokens(tokens: &[u8]) -> Vec<&[u8]> {
    tokens.split(|&byte| byte == b'\n').filter(|token| !token.is_empty()).collect()
}

fn trim_spaces<'a>(mut tokens: &'a [&'a [u8]]) -> &'a [&'a [u8]] {
    while let [SPACE, rest @ ..] | [rest @ .., SPACE] = tokens {
        tokens = rest;
    }
    tokens
}

/// Returns the text of `tokens`, with one space for each sequence of them.
fn concatenate_tokens(tokens: &[&[u8]]) -> Vec<u8> {
    let mut tokens = tokens.to_vec();
    tokens.dedup_by(|token, previous| *token == SPACE && *previous == SPACE);
    tokens.concat()
}

/// Removes a list in parentheses from the start of `tokens`, and returns its elements.
fn take_list<'a>(tokens: &mut &'a [&'a [u8]]) -> Option<Vec<&'a [&'a [u8]]>> {
    let space_count = tokens.iter().take_while(|&&token| token == SPACE).count();
    let [b"(", inner @ ..] = &tokens[space_count..] else { return None };
    let (mut elements, mut start, mut depth) = (Vec::new(), 0, 0);
    for (index, &token) in inner.iter().enumerate() {
        if depth == 0 && matches!(token, b"," | b")") {
            elements.push(trim_spaces(&inner[start..index]));
            start = index + 1;
        }
        depth += i32::from(token == b"(") - i32::from(token == b")");
        if depth < 0 {
            *tokens = &inner[start..];
            return Some(elements);
        }
    }
    None
}

struct Unsupported;

/// Returns the replacement of a macro, and removes its arguments from `rest`. Returns `None` if
/// `rest` does not start with the arguments that `definition` needs.
fn expand_macro<'a>(
    definition: &[u8],
    rest: &mut &'a [&'a [u8]],
) -> Result<Option<Tokens>, Unsupported> {
    let tokens = split_tokens(definition);
    let (mut body, mut parameters, mut arguments) = (&tokens[..], Vec::new(), Vec::new());
    if let [b"(", ..] = body {
        parameters = take_list(&mut body).unwrap_or_default();
        // The list of a variadic macro ends with three tokens.
        if parameters.iter().any(|parameter| parameter.len() > 1) {
            return Err(Unsupported);
        }
        match take_list(rest) {
            Some(list) if list.len() == parameters.len() => arguments = list,
            _ => return Ok(None),
        }
    }
    let (body, mut replacement, mut previous) = (trim_spaces(body), Vec::new(), &b""[..]);
    for (index, &token) in body.iter().enumerate() {
        let is_beside_operator = || {
            matches!(previous, b"#" | b"##") || matches!(trim_spaces(&body[index..]), [b"##", ..])
        };
        match token {
            SPACE if is_beside_operator() => continue,
            b"%:" => return Err(Unsupported),
            b"#" | b"##" => {}
            _ => {
                replacement.extend((previous != b"##").then_some(b'\n'));
                let position = parameters.iter().position(|parameter| *parameter == [token]);
                match (position.map(|position| arguments[position]), previous) {
                    (Some(argument), b"#") => replacement.extend(stringify_tokens(argument)),
                    (Some(argument), _) => replacement.extend(argument.join(&b'\n')),
                    (None, b"#") => return Err(Unsupported),
                    (None, _) => replacement.extend_from_slice(token),
                }
            }
        }
        previous = token;
        if replacement.len() > MAX_EXPANSION_BYTES {
            return Err(Unsupported);
        }
    }
    Ok(Some(replacement))
}

/// Escapes nothing: a header's name has no quote.
fn stringify_tokens(tokens: &[&[u8]]) -> Vec<u8> {
    [b"\"", &concatenate_tokens(tokens)[..], b"\""].concat()
}

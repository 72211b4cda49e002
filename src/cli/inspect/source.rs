//! OpenCL C source, also inside C and C++ string literals. It is not preprocessed.

use super::contents::{Contents, Kernel};
use super::text::{is_balanced, skip_past, split_block_headers, tokenize};

/// The longest delimiter of a C++ raw string literal.
const MAX_DELIMITER_LENGTH: usize = 16;

pub fn read_source(bytes: &[u8]) -> Contents<'_> {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n");
    let text = unwrap_raw_strings(&text);
    let tokens = tokenize(&text);
    let has_kernels = |it: &Contents| it.kernels.as_ref().is_some_and(|it| !it.is_empty());
    let contents = read_tokens(&tokens);
    if has_kernels(&contents) {
        return contents;
    }
    let literals: String = tokens.iter().filter_map(|token| unescape_string(token)).collect();
    Some(read_tokens(&tokenize(&literals))).filter(has_kernels).unwrap_or(contents)
}

fn read_tokens(tokens: &[&str]) -> Contents<'static> {
    let (directives, tokens): (Vec<&str>, Vec<&str>) =
        tokens.iter().partition(|token| token.starts_with('#'));
    let mut contents = Contents::default();
    // Branches of an `#if` can do this to a whole file too.
    if !is_balanced(&tokens) {
        contents.add_property("note", "its brackets do not pair up; it may be truncated");
    }
    let kernels: Vec<_> = split_block_headers(&tokens).filter_map(parse_source_kernel).collect();
    if directives.iter().any(|directive| may_affect_kernels(directive, &kernels))
        || split_block_headers(&tokens).any(has_macro_declarator)
    {
        contents.add_property("note", "macros or included files may hide or rename kernels");
    }
    contents.kernels = Some(kernels);
    contents
}

/// Replaces each `R"delimiter(text)delimiter"` by its text.
fn unwrap_raw_strings(mut text: &str) -> String {
    let mut result = String::new();
    while let Some((before, after)) = text.split_once("R\"") {
        result += before;
        let is_delimiter = |it: &str| {
            it.len() <= MAX_DELIMITER_LENGTH && !it.contains([' ', '\n', '\t', '\\', ')', '"'])
        };
        let prefix = &after[..after.floor_char_boundary(MAX_DELIMITER_LENGTH + 1)];
        text = match prefix.split_once('(').filter(|(delimiter, _)| is_delimiter(delimiter)) {
            Some((delimiter, _)) if !before.ends_with(char::is_alphanumeric) => {
                let body = &after[delimiter.len() + 1..];
                let (body, rest) =
                    body.split_once(&format!("){delimiter}\"")).unwrap_or((body, ""));
                result.extend(["\n", body, "\n"]);
                rest
            }
            _ => {
                result += "R\"";
                after
            }
        };
    }
    result + text
}

/// Returns the value of `token` if it is a string literal. Numeric escapes are not decoded.
fn unescape_string(token: &str) -> Option<String> {
    let (mut characters, mut value) = (token.strip_prefix('"')?.chars(), String::new());
    loop {
        match characters.next()? {
            '"' => return Some(value),
            '\\' => match characters.next()? {
                'n' => value.push('\n'),
                'r' | 't' => value.push(' '),
                '\n' => {}
                other => value.push(other),
            },
            other => value.push(other),
        }
    }
}

fn is_kernel_keyword(token: &str) -> bool {
    matches!(token, "kernel" | "__kernel")
}

/// Returns true if `directive` includes a file, or defines a kernel, its qualifier or its name.
fn may_affect_kernels(directive: &str, kernels: &[Kernel]) -> bool {
    match tokenize(&directive[1..])[..] {
        ["include", ..] => true,
        ["define", name, ref body @ ..] => {
            body.iter().any(|token| is_kernel_keyword(token))
                || kernels.iter().any(|kernel| kernel.name == name)
        }
        _ => false,
    }
}

/// Returns true for a function such as `KERNEL void f()` or `kernel void NAME(f)()`, whose macros
/// the build options or a prepended text define.
fn has_macro_declarator(header: &[&str]) -> bool {
    let is_macro =
        |token: &str| token.contains(char::is_uppercase) && !token.contains(char::is_lowercase);
    let is_kernel = header.iter().any(|token| is_kernel_keyword(token));
    let outside: Vec<_> = skip_parenthesized(header).collect();
    outside.array_windows().any(|&[before, after]| match is_kernel {
        true => before == "void" && is_macro(after),
        false => is_macro(before) && before.contains("KERNEL") && after == "void",
    })
}

fn parse_source_kernel(header: &[&str]) -> Option<Kernel> {
    skip_past(header, "kernel").or(skip_past(header, "__kernel"))?;
    // The name comes before the first parenthesis that belongs to no attribute.
    let mut outside = skip_parenthesized(skip_past(header, "void")?);
    let name = outside.find(|token| !matches!(*token, "kernel" | "__kernel" | "__attribute__"))?;
    let attribute =
        skip_past(header, "reqd_work_group_size").or(skip_past(header, "__reqd_work_group_size__"));
    Some(Kernel {
        name: name.into(),
        required_size: attribute.map(split_arguments).unwrap_or_default(),
    })
}

fn skip_parenthesized<'a>(tokens: &'a [&'a str]) -> impl Iterator<Item = &'a str> {
    let mut depth = 0;
    tokens.iter().copied().filter(move |&token| {
        depth += i64::from(token == "(") - i64::from(token == ")");
        depth == 0 && token != ")"
    })
}

/// Returns the expressions in the parentheses with which `tokens` begin.
fn split_arguments(tokens: &[&str]) -> Vec<String> {
    let (mut arguments, mut current, mut depth) = (Vec::new(), String::new(), 0);
    for &token in tokens.iter().skip(1) {
        depth += i64::from(token == "(") - i64::from(token == ")");
        match (token, depth) {
            (",", 0) => arguments.push(std::mem::take(&mut current)),
            (_, ..0) => break,
            _ => current += token,
        }
    }
    arguments.push(current);
    arguments
}

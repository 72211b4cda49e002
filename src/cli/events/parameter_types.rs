//! The scalar and vector types of kernels' parameters. They are read from the source, since drivers
//! need not keep them. Macros and typedefs are not expanded.

use std::fmt;

use rustc_hash::FxHashMap;

/// The name, the size in bytes, and the `printf` conversion of each element type.
const ELEMENT_TYPES: [(&str, usize, char); 10] = [
    ("char", 1, 'd'),
    ("uchar", 1, 'u'),
    ("short", 2, 'd'),
    ("ushort", 2, 'u'),
    ("int", 4, 'd'),
    ("uint", 4, 'u'),
    ("long", 8, 'd'),
    ("ulong", 8, 'u'),
    ("float", 4, 'f'),
    ("double", 8, 'f'),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ParameterType {
    /// An index into `ELEMENT_TYPES`.
    element: u8,
    length: u8,
}

/// A function's leading parameters; `None` for a pointer or an unknown type.
pub type ParameterTypes = Vec<Option<ParameterType>>;

impl ParameterType {
    fn from_name(name: &str) -> Option<ParameterType> {
        let (element, suffix) = name.split_at(name.trim_end_matches(char::is_numeric).len());
        let element = ELEMENT_TYPES.iter().position(|&(name, ..)| name == element)? as u8;
        let length = if suffix.is_empty() { 1 } else { suffix.parse().ok()? };
        matches!(length, 1..=4 | 8 | 16).then_some(ParameterType { element, length })
    }

    /// Returns `None` if `bytes` have another size than the type.
    pub fn apply_to(self, bytes: &[u8]) -> Option<TypedValue<'_>> {
        // A vector of 3 has the size of one of 4.
        let length = usize::from(self.length).next_power_of_two();
        (bytes.len() == ELEMENT_TYPES[usize::from(self.element)].1 * length)
            .then_some(TypedValue(self, bytes))
    }
}

/// Displays as text such as `float2 0.5, 1.0`.
pub struct TypedValue<'a>(ParameterType, &'a [u8]);

impl fmt::Display for TypedValue<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let TypedValue(ParameterType { element, length }, bytes) = *self;
        let (name, size, conversion) = ELEMENT_TYPES[usize::from(element)];
        out.write_str(name)?;
        if length > 1 {
            length.fmt(out)?;
        }
        for (index, bytes) in bytes.chunks(size).take(length.into()).enumerate() {
            out.write_str(if index == 0 { " " } else { ", " })?;
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            match (conversion, size) {
                ('f', 4) => fmt::Debug::fmt(&f32::from_bits(bits as u32), out),
                ('f', _) => fmt::Debug::fmt(&f64::from_bits(bits), out),
                ('d', _) => ((bits << (64 - 8 * size)) as i64 >> (64 - 8 * size)).fmt(out),
                _ => bits.fmt(out),
            }?;
        }
        Ok(())
    }
}

/// Adds the functions in `source` that return `void`. Declarations that disagree cancel each other.
pub fn parse_signatures(source: &str, signatures: &mut FxHashMap<String, ParameterTypes>) {
    let tokens = tokenize_source(source);
    for index in 0..tokens.len() {
        let ["void", name, "(", rest @ ..] = &tokens[index..] else { continue };
        let end = rest.iter().position(|&token| matches!(token, "(" | ")" | "#")).unwrap_or(0);
        let mut parameters: Vec<_> = rest[..end].split(|&token| token == ",").collect();
        // A macro or a directive may stand for any number of parameters.
        parameters.pop_if(|_| rest.get(end) != Some(&")"));
        let types: ParameterTypes = parameters.into_iter().map_while(parse_parameter).collect();
        let known = signatures.entry(name.to_string()).or_insert_with(|| types.clone());
        known.truncate(known.iter().zip(&types).take_while(|(old, new)| old == new).count());
    }
}

/// Returns `None` unless `tokens` declare exactly one parameter.
fn parse_parameter(tokens: &[&str]) -> Option<Option<ParameterType>> {
    let qualifiers = ["const", "private", "read_only", "write_only", "read_write", "struct"];
    let is_significant = |token: &&str| !qualifiers.contains(&token.trim_start_matches("__"));
    match tokens.iter().copied().filter(is_significant).collect::<Vec<_>>()[..] {
        ref tokens if tokens.contains(&"*") || tokens.contains(&"[") => Some(None),
        ["unsigned", _] => Some(ParameterType::from_name("uint")),
        ["unsigned", name, _] => Some(ParameterType::from_name(&format!("u{name}"))),
        [name, _] => Some(ParameterType::from_name(name)),
        _ => None,
    }
}

/// Returns the words and the punctuation characters outside comments.
fn tokenize_source(mut source: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = source.chars().next() {
        let comments = [("//", "\n"), ("/*", "*/")];
        if let Some((_, end)) = comments.into_iter().find(|(start, _)| source.starts_with(start)) {
            source = source[2..].split_once(end).map_or("", |(_, rest)| rest);
            continue;
        }
        let word_length = source.find(|it: char| !it.is_alphanumeric() && it != '_');
        let (token, rest) =
            source.split_at(word_length.unwrap_or(source.len()).max(first.len_utf8()));
        tokens.extend((!first.is_whitespace()).then_some(token));
        source = rest;
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_only_the_parameters_whose_index_and_type_are_certain() {
        let source = "// void k(float x)\n\
            kernel void k(global float *a, const int b, /* , */ unsigned int c, float d, real e,\n\
                          double f, short2 g, TENSOR(h), int i) {}\n\
            #if A\nkernel void variant(int a, int b)\n#else\nkernel void variant(int a, float b)";
        let mut signatures = FxHashMap::default();
        parse_signatures(source, &mut signatures);
        let format_all = |name: &str| {
            let bytes = (-2.0f32).to_le_bytes();
            let texts =
                signatures[name].iter().map(|it| Some(it.as_ref()?.apply_to(&bytes)?.to_string()));
            texts.map(Option::unwrap_or_default).collect::<Vec<_>>()
        };
        assert_eq!(
            format_all("k"),
            ["", "int -1073741824", "uint 3221225472", "float -2.0", "", "", "short2 0, -16384"]
        );
        assert_eq!(format_all("variant"), ["int -1073741824"]);
    }
}

//! Finds in a kernel's source what it does through each parameter. A pointer that is not `const` is
//! often only read, and drivers need not report qualifiers.

mod pointer_uses;
mod programs;
mod tokens;

use pointer_uses::Analysis;
pub use programs::{create_kernels, find_parameters};
use tokens::{split_group, split_tokens};

/// What a kernel does with the memory behind a pointer. Of several uses the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    Read,
    /// The pointer goes where it cannot be followed, such as into a macro.
    Unknown,
    Atomic,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameter {
    pub usage: Usage,
    /// The declaration forbids writes to the memory or the image.
    pub is_const: bool,
    /// The bytes of the type that it points to; 4 unless that is built in. `None` if it is no pointer.
    pub element_size: Option<u64>,
}

/// A function's parameters and its body.
type Definition<'a> = (Vec<&'a [&'a str]>, &'a [&'a str]);

/// Returns `None` unless the source has exactly one definition of `kernel_name`, with no directive
/// or macro call among its parameters.
fn describe_parameters(source: &str, kernel_name: &str) -> Option<Vec<Parameter>> {
    let tokens = split_tokens(source);
    let (parameters, body) = find_definition(&tokens, kernel_name)?;
    let describe = |parameter: &&[&str]| Parameter {
        usage: Analysis::new(&tokens).classify_parameter(parameter, body),
        is_const: is_declared_const(parameter),
        element_size: (parameter.contains(&"*") || parameter.contains(&"["))
            .then(|| parameter.iter().find_map(|token| get_type_size(token)).unwrap_or(4)),
    };
    Some(parameters.iter().map(describe).collect())
}

fn find_definition<'a>(tokens: &'a [&'a str], name: &str) -> Option<Definition<'a>> {
    let mut definitions = (0..tokens.len()).filter_map(|index| {
        let (parameters, rest) =
            split_group((tokens[index] == name).then(|| &tokens[index + 1..])?, "(", ")")?;
        Some((parameters, split_group(rest, "{", "}")?.0))
    });
    let (parameters, body) = definitions.next()?;
    let is_certain =
        definitions.next().is_none() && !parameters.contains(&"#") && !parameters.contains(&"(");
    is_certain.then(|| (parameters.split(|&token| token == ",").collect(), body))
}

/// Returns true if the qualifiers of `declaration` forbid writes through it. In `T *const p` and in
/// `const POINTER_TYPE p`, the qualifier is that of the pointer.
fn is_declared_const(declaration: &[&str]) -> bool {
    let contains_any = |tokens: &[&str], names: &[&str]| tokens.iter().any(|it| names.contains(it));
    match (declaration, declaration.rsplit(|token| matches!(*token, "*" | "[")).nth(1)) {
        (_, Some(pointee)) => contains_any(pointee, &["const", "constant", "__constant"]),
        ([name, _], _) => name.starts_with("image") && name.ends_with("_t"),
        _ => contains_any(declaration, &["read_only", "__read_only"]),
    }
}

fn get_type_size(name: &str) -> Option<u64> {
    let (element, length) = name.split_at(name.trim_end_matches(char::is_numeric).len());
    let size = match element {
        "char" | "uchar" => 1,
        "short" | "ushort" | "half" => 2,
        "int" | "uint" | "float" => 4,
        "long" | "ulong" | "double" => 8,
        _ => return None,
    };
    Some(size * u64::from(length.parse::<u8>().unwrap_or(1)).next_power_of_two())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FUNCTIONS: &str = "T load(int i, global T *from) { return from[i]; }
        void store(global T *to, global T *from) { *to = load(0, from); }
        void recurse(global T *a) { recurse(a + 1); }
        global T *get(global T *a) { return a; }";

    #[test]
    fn classifies_each_use_of_a_pointer() {
        let writes = [
            "p[i] = 1;",
            "p[q[i]].x += 1;",
            "++p[i];",
            "p[i]--;",
            "*p = 1;",
            "if (n) n = 0; else *p = 1;",
            "*p++ = 1;",
            "*(p + i) = 1;",
            "(i + p)[2] = 1;",
            "p->a[1] <<= 2;",
            "(*p).x = 1;",
            "((global uint *)p)[i] = 1;",
            "*(global uint *)&p[i] = 1;",
            "T *r = p + 1; r[0] = 1;",
            "T *r; r = n ? q : p; *r = 1;",
            "store(p, q);",
            "store(&p[i], q);",
            "vstore4(v, i, p);",
            "write_imagef(p, at, color);",
            "async_work_group_copy(p, tile, 4, 0);",
            "atomic_inc(p); p[1] = 0;",
        ];
        let reads = [
            "q[p[i]] = 1;",
            "q[i] = p[i] * 2; // p[i] = 1\n",
            "if (p[i] == 1) ++n;",
            "if (p[i]) ++n;",
            "if (p) n = 1;",
            "if (p != 0 && !p) n = 1;",
            "q[i] = mask & p[i];",
            "q[i] = (a | b) & p[i];",
            "q[0] = *p;",
            "s.p = 1;",
            "p += 4; p++; q[0] = p[0];",
            "q[i] = vload4(i, p + 1);",
            "q[i] = f(p[i].x <= 1);",
            "q[i] = ((global uint *)p)[i];",
            "global T *r = (global T *)((global char *)p + offset); q[i] = r[i];",
            "T *r = p; p = r;",
            "store(q, p);",
            "recurse(p);",
            "async_work_group_copy(tile, p, 4, 0);",
        ];
        let unknown = ["MACRO(p);", "f(&p[i]);", "s.field = p;", "get(p)[0] = 1;", "n = (ulong)p;"];
        let atomic = ["atomic_inc(&p[i]);", "atomic_add(p + 1, p[0]);"];
        for (expected, bodies) in [
            (Usage::Write, &writes[..]),
            (Usage::Read, &reads),
            (Usage::Unknown, &unknown),
            (Usage::Atomic, &atomic),
        ] {
            for body in bodies {
                let source =
                    format!("{FUNCTIONS} kernel void k(global T *p, global T *q) {{ {body} }}");
                assert_eq!(describe_parameters(&source, "k").unwrap()[0].usage, expected, "{body}");
            }
        }
    }

    #[test]
    fn reads_qualifiers_and_types_and_rejects_ambiguous_definitions() {
        let source =
            "void k(); kernel void k(const global T *p, global half3 *const q, int n) { f(p, q); }";
        let parameters = describe_parameters(source, "k").unwrap();
        assert_eq!(
            Vec::from_iter(parameters.iter().map(|it| (it.usage, it.element_size))),
            [(Usage::Read, Some(4)), (Usage::Unknown, Some(8)), (Usage::Read, None)]
        );
        assert_eq!(describe_parameters(&source.repeat(2), "k"), None);
        assert_eq!(describe_parameters("kernel void k(ARGS(a, b)) {}", "k"), None);
        assert_eq!(describe_parameters("kernel void k(int a) { \"é /* ", "k"), None);
    }

    #[test]
    fn only_a_qualifier_of_the_pointee_is_const() {
        for (declaration, is_const) in [
            ("global const int *p", true),
            ("const __global T * restrict p", true),
            ("constant float4 *p", true),
            ("global const int p[]", true),
            ("read_only image2d_t p", true),
            ("image3d_t p", true),
            ("global int *const p", false),
            ("const POINTER_TYPE p", false),
            ("global const int *global *p", false),
            ("write_only image2d_t p", false),
            ("ACCESS image2d_t p", false),
        ] {
            let parameters = describe_parameters(&format!("void k({declaration}) {{}}"), "k");
            assert_eq!(parameters.unwrap()[0].is_const, is_const, "{declaration}");
        }
    }

    #[test]
    fn every_prefix_and_suffix_of_a_body_is_accepted() {
        let body = "*(global T *)&p[(i)] = f((p + 1), (T)p, n ? p : q); T *r = p, *t = r;";
        for index in 0..body.len() {
            for part in [&body[..index], &body[index..]] {
                assert!(describe_parameters(&format!("void k(T *p) {{ {part} }}"), "k").is_some());
            }
        }
    }
}

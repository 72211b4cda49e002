//! Finds variables that keep their values between launches, without expanding macros.

use super::directives::{find_line_end, splice_lines, take_token};

/// Returns true if `text` declares a variable at program scope, or a `static` one in a function,
/// that is not constant. Unless `is_global_implicit`, only one with the qualifier `global` counts.
pub fn declares_global_variable(text: &[u8], is_global_implicit: bool) -> bool {
    let text = splice_lines(text);
    let is_variable = |tokens: &[&[u8]]| is_variable(tokens, is_global_implicit);
    let mut declaring_macros = Vec::new();
    let (mut rest, mut depth, mut statement) = (&text[..], 0u32, Vec::<&[u8]>::new());
    while let Some(token) = take_token(&mut rest) {
        match token {
            b"#" => {
                let mut line;
                (line, rest) = rest.split_at(find_line_end(rest));
                let tokens = Vec::from_iter(std::iter::from_fn(|| take_token(&mut line)));
                declaring_macros.extend(find_declaring_macro(&tokens));
            }
            _ if depth == 0 && declaring_macros.contains(&(token, true)) => return true,
            b"{" => depth += 1,
            b"}" => {
                depth = depth.saturating_sub(1);
                // Only a type's body or an initializer is followed by the rest of its declaration.
                match depth {
                    0 if is_function(&statement) => statement.clear(),
                    0 => statement.push(token),
                    _ => {}
                }
            }
            b"static" if depth > 0 => {
                let tokens = std::iter::from_fn(|| take_token(&mut rest));
                if is_variable(&Vec::from_iter(tokens.take_while(|it| !matches!(*it, b";" | b"="))))
                {
                    return true;
                }
            }
            _ if depth > 0 => {}
            b";" if is_variable(&statement) => return true,
            b";" if matches!(statement[..], [_] | [_, b"(", .., b")"])
                && declaring_macros.contains(&(statement[0], false)) =>
            {
                return true;
            }
            b";" => statement.clear(),
            _ => statement.push(token),
        }
    }
    false
}

/// Returns the name of the macro that `directive` defines, if that declares a variable, and whether
/// it includes the `;`.
fn find_declaring_macro<'a>(directive: &[&'a [u8]]) -> Option<(&'a [u8], bool)> {
    let [b"define", name, rest @ ..] = directive else { return None };
    let body = match rest {
        [b"(", ..] => &rest[rest.iter().position(|token| *token == b")")? + 1..],
        _ => rest,
    };
    let declaration = body.split(|token| *token == b";").next()?;
    is_variable(declaration, false).then_some((name, declaration.len() < body.len()))
}

/// Also returns true for the invocation of a macro.
fn is_function(tokens: &[&[u8]]) -> bool {
    let is_attribute =
        |index: usize| tokens[..index].iter().rev().take(4).any(|it| it.starts_with(b"__attr"));
    let declarator = tokens.iter().take_while(|it| !matches!(**it, b"=" | b"["));
    declarator.enumerate().any(|(index, token)| *token == b"(" && !is_attribute(index))
}

fn is_variable(tokens: &[&[u8]], is_global_implicit: bool) -> bool {
    let declarator = tokens.split(|token| *token == b"=").next().unwrap_or_default();
    // What precedes the last `*` describes the pointer's target.
    let own = declarator.rsplit(|token| *token == b"*").next().unwrap_or_default();
    let is_constant = own.iter().any(|it| matches!(*it, b"const" | b"constant" | b"__constant"));
    let is_type = matches!(declarator, [] | [_] | [.., b"}" | b")"] | [b"struct" | b"union", _])
        && !matches!(declarator, [b"global" | b"__global", ..])
        || declarator.contains(&&b"typedef"[..]);
    let is_global =
        is_global_implicit || own.iter().any(|it| matches!(*it, b"global" | b"__global"));
    is_global && !is_constant && !is_type && !is_function(tokens)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_only_variables_that_a_kernel_can_change() {
        let kernel = "__attribute__((x(1))) kernel void k(global int *p) { int i = 0; if (i) { p[0] = 1; } }";
        let check = |text: &str| {
            declares_global_variable(format!("{kernel}\n{text}\n{kernel}").as_bytes(), true)
        };
        for text in [
            "global int count;",
            "int table[SIZE(2)] = {1, 2};",
            "global int aligned __attribute__((aligned(8)));",
            "const global int *pointer;",
            "struct { int a; } state;",
            "#define DECLARE(name) global int name\nDECLARE(count);",
            "#define STATE global int count\nSTATE;",
            "#define DECLARE(name) global int name = 0;\nDECLARE(count)",
            "void f() { static global int calls = 0; }",
        ] {
            assert!(check(text), "{text}");
        }
        for text in [
            "__constant float table[] = {1, 2}; const sampler_t sampler = 0;",
            "typedef struct { int a; } pair; struct node; struct node { int a; }; enum { A, B };",
            "global int *find(int key); DECLARE(x);",
            "#define RESET count = 0; \\\n int x;\n// int y;",
            "#define SPACE global\nSPACE int *find(int key);",
            "void f() { static constant int one = 1; }",
        ] {
            assert!(!check(text), "{text}");
        }
        assert!(declares_global_variable(b"global int count;", false));
        assert!(!declares_global_variable(
            b"TABLE_SPACE int table[] = {1}; sampler_t s = 0;",
            false
        ));
    }
}

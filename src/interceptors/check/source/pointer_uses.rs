//! Follows a pointer through expressions, casts, local variables and the functions of its source.

use super::tokens::{get_depth_change, is_identifier, split_group};
use super::{Usage, find_definition, is_declared_const};

/// The prefixes of the built-in functions that take pointers or images.
const BUILT_INS: [(&str, Usage); 8] = [
    ("vload", Usage::Read),
    ("read_image", Usage::Read),
    ("get_image_", Usage::Read),
    ("prefetch", Usage::Read),
    ("atomic_load", Usage::Read),
    ("atom", Usage::Atomic),
    ("vstore", Usage::Write),
    ("write_image", Usage::Write),
];
/// A pointer that reaches more variables and parameters has an unknown usage.
const MAX_VARIABLE_COUNT: usize = 64;

type Tokens<'a> = &'a [&'a str];

pub struct Analysis<'a> {
    source: Tokens<'a>,
    /// Each variable that the pointer has reached, with its function's body.
    visited: Vec<(&'a str, *const &'a str)>,
}

impl<'a> Analysis<'a> {
    pub fn new(source: Tokens<'a>) -> Self {
        Analysis { source, visited: Vec::new() }
    }

    pub fn classify_parameter(&mut self, declaration: Tokens<'a>, body: Tokens<'a>) -> Usage {
        match declaration.iter().take_while(|&&token| token != "[").last() {
            Some(name) if !is_declared_const(declaration) => self.classify_variable(name, body),
            _ => Usage::Read,
        }
    }

    fn classify_variable(&mut self, name: &'a str, body: Tokens<'a>) -> Usage {
        if self.visited.contains(&(name, body.as_ptr())) {
            return Usage::Read;
        } else if self.visited.len() == MAX_VARIABLE_COUNT {
            return Usage::Unknown;
        }
        self.visited.push((name, body.as_ptr()));
        let indices = (0..body.len()).filter(|&index| body[index] == name);
        let usages = indices.map(|index| match (&body[..index], &body[index + 1..]) {
            // A field, a declaration, or an assignment to the variable itself.
            ([.., "." | "->"], _) => Usage::Read,
            ([.., previous, "*"], _) if is_identifier(previous) => Usage::Read,
            ([.., ",", "*"], ["=", ..]) => Usage::Read,
            (before, [operator, ..]) if is_assignment(operator) && before.last() != Some(&"*") => {
                Usage::Read
            }
            (before, after) => self.classify_pointer(before, after, body),
        });
        usages.max().unwrap_or(Usage::Read)
    }

    /// Classifies the pointer expression that stands between `before` and `after`.
    fn classify_pointer(
        &mut self,
        mut before: Tokens<'a>,
        mut after: Tokens<'a>,
        body: Tokens<'a>,
    ) -> Usage {
        loop {
            let is_dereferenced = match (before, after) {
                (_, ["[" | "->", ..]) => true,
                (_, ["++" | "--", rest @ ..]) => {
                    after = rest;
                    false
                }
                ([rest @ .., operator @ ("*" | "++" | "--")], _) => {
                    before = rest;
                    *operator == "*"
                }
                ([.., "*", ")"], _) => {
                    before = &before[..before.iter().rposition(|&it| it == "(").unwrap_or(0)];
                    false
                }
                ([.., ")"], [";", ..]) => return Usage::Unknown,
                _ => {
                    (before, after) = match extend_operand(before, after) {
                        None => return Usage::Read,
                        Some(([rest @ .., "("], [")", next @ ..])) if !ends_with_word(rest) => {
                            (rest, next)
                        }
                        Some((before, _)) => return self.classify_destination(before, body),
                    };
                    false
                }
            };
            if is_dereferenced {
                (before, after) = extend_lvalue(before, after);
                before = match (before, after) {
                    ([.., "++" | "--"], _) | (_, ["++" | "--", ..]) => return Usage::Write,
                    (_, [operator, ..]) if is_assignment(operator) => return Usage::Write,
                    ([rest @ .., "&"], _) if !ends_with_operand(rest) => rest,
                    _ => return Usage::Read,
                };
            }
        }
    }

    /// Classifies a whole pointer expression, by the tokens `before` it.
    fn classify_destination(&mut self, before: Tokens<'a>, body: Tokens<'a>) -> Usage {
        match before {
            [.., "." | "->", _, "="] => Usage::Unknown,
            [.., name, "="] if is_identifier(name) => self.classify_variable(name, body),
            [] | [.., ";" | "{" | "}"] => Usage::Read,
            [.., "(" | ","] => match find_callee(before) {
                Some((name, _)) if !is_identifier(name) => Usage::Read,
                Some((name, index)) => {
                    self.classify_argument(name, index).unwrap_or(Usage::Unknown)
                }
                None => Usage::Unknown,
            },
            _ => Usage::Unknown,
        }
    }

    fn classify_argument(&mut self, function: &str, index: usize) -> Option<Usage> {
        if let Some((parameters, body)) = find_definition(self.source, function) {
            return Some(self.classify_parameter(parameters.get(index)?, body));
        }
        if function.starts_with("async_work_group") {
            return Some(if index == 0 { Usage::Write } else { Usage::Read });
        }
        BUILT_INS.iter().find(|(prefix, _)| function.starts_with(prefix)).map(|it| it.1)
    }
}

fn is_assignment(token: &str) -> bool {
    token.ends_with('=') && !is_comparison(token)
}

fn is_comparison(token: &str) -> bool {
    matches!(token, "==" | "!=" | "<=" | ">=" | "<" | ">" | "!" | "&&" | "|")
}

/// Returns true if a parenthesis after `tokens` belongs to a call or a statement.
fn ends_with_word(tokens: Tokens) -> bool {
    matches!(tokens, [.., last] if is_identifier(last) || ["if", "while", "sizeof"].contains(last))
}

/// Returns true if an operator after `tokens` is binary. A cast to a pointer is no operand.
fn ends_with_operand(tokens: Tokens) -> bool {
    match tokens {
        [.., "*", ")"] | [] => false,
        [.., last] => is_identifier(last) || matches!(*last, ")" | "]"),
    }
}

/// Extends a pointer to the sum or the conditional expression that contains it. Returns `None` if
/// the pointer is only compared.
fn extend_operand<'a>(before: Tokens<'a>, after: Tokens<'a>) -> Option<(Tokens<'a>, Tokens<'a>)> {
    if before.last().into_iter().chain(after.first()).any(|it| is_comparison(it))
        || after.first() == Some(&"?")
    {
        return None;
    }
    let count_operand_tokens = |tokens: &mut dyn Iterator<Item = &&str>, direction: i32| {
        let mut depth = 0;
        let is_inside = |token: &&&str| {
            depth += direction * get_depth_change(token);
            let is_separator =
                matches!(**token, "," | ";" | "{" | "}" | "return") || is_assignment(token);
            depth > 0 || depth == 0 && !is_separator
        };
        tokens.take_while(is_inside).count()
    };
    let start = before.len() - count_operand_tokens(&mut before.iter().rev(), -1);
    Some((&before[..start], &after[count_operand_tokens(&mut after.iter(), 1)..]))
}

/// Extends an lvalue over its subscripts, its fields and its parentheses.
fn extend_lvalue<'a>(mut before: Tokens<'a>, mut after: Tokens<'a>) -> (Tokens<'a>, Tokens<'a>) {
    loop {
        (before, after) = match (before, after) {
            (_, ["." | "->", _, rest @ ..]) => (before, rest),
            ([outer @ .., "("], [")", rest @ ..]) if !ends_with_word(outer) => (outer, rest),
            _ if let Some((_, rest)) = split_group(after, "[", "]") => (before, rest),
            _ => return (before, after),
        };
    }
}

/// Returns the token before the innermost parenthesis that is open at the end of `tokens`, and the
/// number of arguments since.
fn find_callee<'a>(tokens: Tokens<'a>) -> Option<(&'a str, usize)> {
    let (mut depth, mut index) = (0, 0);
    let mut statement = tokens.iter().rev().take_while(|token| !matches!(**token, ";" | "{" | "}"));
    statement.find(|token| {
        depth += get_depth_change(token);
        index += usize::from(depth == 0 && **token == ",");
        depth > 0
    })?;
    Some((statement.next()?, index))
}

//! The file of findings to ignore.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clshim::config::Checks;
use clshim::format::findings::{FindingRecord, Frame};
use clshim::sys::file_access::decode_text;

/// Patterns for a finding's id, and for one of its frames.
pub struct Suppressions(Vec<(String, String)>);

impl Suppressions {
    pub fn read(path: &Path) -> Result<Suppressions> {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let text = String::from_utf8_lossy(&decode_text(&bytes)).into_owned();
        let lines = (1..).zip(text.lines().map(str::trim));
        let parse_line = |(number, line): (u32, &str)| {
            let (id, location) = line.split_once(char::is_whitespace).unwrap_or((line, "*"));
            let (check, kind) = id.split_once('/').unwrap_or((id, "*"));
            ensure!(
                Checks::all().iter().any(|known| matches_pattern(check, &known.format_names())),
                "{}:{number}: {check:?} is not one of api, memory, host, races and leaks",
                path.display()
            );
            Ok((format!("{check}/{kind}"), location.trim().to_owned()))
        };
        let rules = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        rules.map(parse_line).collect::<Result<_>>().map(Suppressions)
    }

    pub fn matches(&self, finding: &FindingRecord) -> bool {
        self.0.iter().any(|(id, location)| {
            matches_pattern(id, &finding.format_id())
                && (location == "*" || finding.frames.iter().any(|it| matches_frame(location, it)))
        })
    }
}

/// A path also matches without its leading directories.
fn matches_frame(pattern: &str, frame: &Frame) -> bool {
    let position = frame.file.as_ref().zip(frame.line).map(|(file, line)| format!("{file}:{line}"));
    let matches_path = |path: &String| {
        matches_pattern(pattern, path) || matches_pattern(&format!("*/{pattern}"), path)
    };
    frame.function.as_ref().is_some_and(|function| matches_pattern(pattern, function))
        || [&position, &frame.file, &frame.module].into_iter().flatten().any(matches_path)
}

/// In `pattern`, `*` stands for any text.
fn matches_pattern(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let text = text.strip_prefix(prefix).and_then(|text| text.strip_suffix(suffix));
    text.and_then(|text| {
        middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))
    })
    .is_some()
}

#[cfg(test)]
mod tests {
    use super::matches_pattern;

    #[test]
    fn a_star_matches_any_text() {
        for pattern in ["abcab", "*", "a*", "*b", "ab*ab", "a*c*b", "**c**"] {
            assert!(matches_pattern(pattern, "abcab"), "{pattern}");
        }
        for pattern in ["", "abc", "b*", "abc*cab", "*c*c*"] {
            assert!(!matches_pattern(pattern, "abcab"), "{pattern}");
        }
    }
}

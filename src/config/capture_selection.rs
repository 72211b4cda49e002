//! Which launches are captured.

use std::str::FromStr;

/// Comma-separated kernel names, in which `*` stands for any text. An empty list matches all.
#[derive(Clone, Debug, Default)]
pub struct KernelFilter(pub String);

impl KernelFilter {
    pub fn matches(&self, name: &str) -> bool {
        self.0.is_empty() || self.0.split(',').any(|pattern| matches_pattern(pattern.trim(), name))
    }
}

fn matches_pattern(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let (first, last) = (parts.next().unwrap_or_default(), parts.next_back());
    let Some(mut rest) = name.strip_prefix(first) else { return false };
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    last.map_or(rest.is_empty(), |last| rest.ends_with(last))
}

/// The numbers of the first and the last launch, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchRange {
    pub first: u64,
    pub last: u64,
}

impl FromStr for LaunchRange {
    type Err = String;

    fn from_str(text: &str) -> Result<LaunchRange, String> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first @ 1..), Ok(last)) if first <= last => Ok(LaunchRange { first, last }),
            _ => Err(format!("{text:?} is neither a number from 1 nor a range such as 3-5")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_names() {
        let names = ["gemm", "gemm_fast", "xgemm", "blur", "aba"];
        let select = |list: &str| {
            let filter = KernelFilter(list.into());
            Vec::from_iter(names.into_iter().filter(|name| filter.matches(name)))
        };
        assert_eq!(select("gemm"), ["gemm"]);
        assert_eq!(select("gemm*, blur"), ["gemm", "gemm_fast", "blur"]);
        assert_eq!(select("*em*t"), ["gemm_fast"]);
        assert_eq!(select("ab*ba"), [""; 0]);
        assert_eq!(select(""), names);
    }
}

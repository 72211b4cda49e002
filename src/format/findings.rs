//! What the checks send to the CLI, and its text form. Both ends are of one version, so the encoding
//! is not stable.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Hash, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub module: Option<String>,
    /// The frame as reports show it, such as `main (blur.c:12)`.
    pub text: String,
}

/// Another call that takes part in a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelatedCall {
    pub message: String,
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FindingRecord {
    pub check: String,
    pub kind: String,
    pub is_error: bool,
    pub message: String,
    pub fix: String,
    /// The application's stack, innermost first.
    pub frames: Vec<Frame>,
    pub related: Vec<RelatedCall>,
    /// The first process in which it occurred.
    pub process_id: u32,
}

/// `count` occurrences of the finding that `key` identifies in all processes. A count of 0
/// announces a process.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Occurrences {
    pub key: u64,
    pub count: u64,
    /// `None` if the process has sent it before.
    pub finding: Option<FindingRecord>,
}

impl Occurrences {
    /// Returns the bytes for one append: a length, and the record.
    pub fn encode(&self) -> Vec<u8> {
        let payload = postcard::to_vec(self).unwrap_or_default();
        [&(payload.len() as u32).to_le_bytes(), &payload[..]].concat()
    }

    /// Removes the first record from `bytes`. Returns `None` if that is incomplete or invalid.
    pub fn decode(bytes: &mut &[u8]) -> Option<Occurrences> {
        let (length, rest) = bytes.split_first_chunk()?;
        let (payload, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        postcard::from_bytes(payload).ok().inspect(|_| *bytes = rest)
    }
}

impl FindingRecord {
    /// Returns the check and the kind, such as `races/read-after-write`.
    pub fn format_id(&self) -> String {
        format!("{}/{}", self.check, self.kind)
    }

    pub fn get_severity(&self) -> &'static str {
        if self.is_error { "error" } else { "warning" }
    }
}

/// Several lines, whose control characters are not escaped.
impl fmt::Display for FindingRecord {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {} [{}]", self.get_severity(), self.message, self.format_id())?;
        for (frame, label) in self.frames.iter().zip(["at", "from", "from"]) {
            write!(out, "\n  {label} {}", frame.text)?;
        }
        for RelatedCall { message, frames } in &self.related {
            write!(out, "\n  {message}")?;
            frames.iter().take(1).try_for_each(|frame| write!(out, " at {}", frame.text))?;
        }
        write!(out, "\n  fix: {}", self.fix)
    }
}

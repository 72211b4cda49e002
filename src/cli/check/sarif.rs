//! Findings as SARIF 2.1.0, which CI services show as annotations.

use std::env;
use std::path::Path;

use clshim::format::findings::Frame;
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::CountedFinding;

pub fn create_log(findings: &[CountedFinding]) -> Value {
    let ids: IndexSet<_> = findings.iter().map(|finding| finding.record.format_id()).collect();
    let driver = json!({
        "name": "clshim",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Value::from_iter(ids.iter().map(|id| json!({"id": id}))),
    });
    let results = Value::from_iter(findings.iter().map(create_result));
    json!({"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]})
}

fn create_result(CountedFinding { record, count }: &CountedFinding) -> Value {
    let related = record.related.iter().enumerate().filter_map(|(index, call)| {
        let mut location = create_location(call.frames.first()?);
        (location["id"], location["message"]) = (index.into(), create_message(&call.message));
        Some(location)
    });
    json!({
        "ruleId": record.format_id(),
        "level": record.get_severity(),
        "message": create_message(&format!("{}. {}", record.message, record.fix)),
        "locations": Value::from_iter(record.frames.first().map(create_location)),
        "relatedLocations": Value::from_iter(related),
        "occurrenceCount": count,
    })
}

/// In a message, square brackets would start a link.
fn create_message(text: &str) -> Value {
    json!({"text": text.replace('[', "\\[").replace(']', "\\]")})
}

fn create_location(frame: &Frame) -> Value {
    let Some(file) = &frame.file else {
        return json!({"logicalLocations": [{"name": frame.text}]});
    };
    let mut location = json!({"artifactLocation": {"uri": format_uri(Path::new(file))}});
    if let Some(line @ 1..) = frame.line {
        location["region"] = json!({"startLine": line});
    }
    json!({"physicalLocation": location})
}

/// A file under the working directory, which in CI is the checkout, gets a relative URI.
fn format_uri(file: &Path) -> String {
    let file = env::current_dir().ok().and_then(|it| file.strip_prefix(it).ok()).unwrap_or(file);
    let encode = |&byte: &u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    let path: String = file.as_os_str().as_encoded_bytes().iter().map(encode).collect();
    if file.is_absolute() { format!("file://{path}") } else { path }
}

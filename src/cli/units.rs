//! Formats quantities with three significant digits and a unit.

pub fn format_duration(nanos: u64) -> String {
    format_scaled(nanos, 1000.0, &["ns", "us", "ms", "s"])
}

pub fn format_bytes(bytes: u64) -> String {
    format_scaled(bytes, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

/// Returns text such as `1 call` or `2 launches`.
pub fn format_count(count: u64, noun: &str) -> String {
    let plural = if noun.ends_with(['s', 'h']) { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

fn format_scaled(amount: u64, step: f64, units: &[&str]) -> String {
    let (mut value, mut unit) = (amount as f64, 0);
    while value.round() >= step && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals = match value {
        _ if unit == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {}", units[unit])
}

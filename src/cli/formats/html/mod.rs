//! A self-contained page with the tables, the timeline and the memory plot.

mod timeline_data;

use std::io::Write;

use anyhow::Result;
use serde_json::json;
use timeline_data::TimelineData;

use super::notes::{format_headline, list_all_notes};
use super::tables::{create_tables, format_kernel_time};
use super::time_range::TimeRange;
use super::timeline::render_timeline;
use crate::reader::Recording;
use crate::summary::{CommandStats, Summary};
use crate::units::{format_bytes, format_duration};

pub fn write_page(
    recording: &Recording,
    summary: &Summary,
    range: TimeRange,
    out: &mut dyn Write,
) -> Result<()> {
    let mut timeline = TimelineData::new(summary, range);
    render_timeline(recording, summary, range, &mut timeline)?;
    let (command, totals) = format_headline(summary);
    let report = json!({
        "command": command,
        "totals": totals,
        "notes": ([list_all_notes(summary), timeline.list_notes()].concat()),
        "metrics": list_key_metrics(summary),
        "tables": create_tables(summary, false),
        "targets": list_targets(summary, &timeline),
    });
    write!(out, "{}<style>\n{}</style>\n", include_str!("page.html"), include_str!("page.css"))?;
    embed_json("report", &report, out)?;
    embed_json("tracks", timeline.describe_tracks(summary), out)?;
    embed_json("memory", timeline.memory_steps.as_flattened(), out)?;
    write!(out, r#"<script type="application/json" id="slices">"#)?;
    timeline.write_slices(out)?;
    let scripts = concat!(
        include_str!("tables.js"),
        include_str!("timeline.js"),
        include_str!("navigation.js")
    );
    Ok(writeln!(out, "</script>\n<script>\n{scripts}</script>")?)
}

/// Returns, by the title of a table, the position on the timeline of each of its rows.
fn list_targets(summary: &Summary, timeline: &TimelineData) -> serde_json::Value {
    let find_commands = |rows: &[CommandStats]| -> Vec<_> {
        rows.iter().map(|row| timeline.find_longest_command(row.operation)).collect()
    };
    let find_calls = |times: &mut dyn Iterator<Item = u64>| -> Vec<_> {
        times.map(|time| timeline.find_call(time)).collect()
    };
    let in_flight_times = &mut (summary.unset_user_events.iter().map(|row| row.since_ns))
        .chain(summary.commands_in_flight.iter().map(|row| row.since_ns))
        .chain(summary.calls_in_flight.iter().map(|row| row.since_ns));
    json!({
        "Findings": find_calls(&mut summary.findings.iter().map(|row| row.first_ns)),
        "In flight at the end": find_calls(in_flight_times),
        "Kernels": find_commands(&summary.kernels),
        "Transfers": find_commands(&summary.transfers),
        "Other commands": find_commands(&summary.other_commands),
        "Lines": find_calls(&mut summary.lines.iter().map(|row| row.totals.first_ns)),
        "Errors": find_calls(&mut summary.errors.iter().map(|row| row.first_ns)),
    })
}

/// Writes `data` as a script element. `<` is escaped, so that no name in it can end the element.
fn embed_json(id: &str, data: impl serde::Serialize, out: &mut dyn Write) -> Result<()> {
    let text = serde_json::to_string(&data)?.replace('<', "\\u003c");
    Ok(writeln!(out, r#"<script type="application/json" id="{id}">{text}</script>"#)?)
}

/// Returns the metrics at the top of the page: a name, a value, and whether to show it as an error.
fn list_key_metrics(summary: &Summary) -> Vec<(&'static str, String, bool)> {
    let busiest_device = summary.devices.iter().max_by_key(|device| device.busy_ns);
    let idle_share = busiest_device.and_then(|device| {
        let mark = if device.estimated { "~" } else { "" };
        Some(format!("{mark}{:.0}%", device.idle_share? * 100.0))
    });
    let (error_count, leak_count) = (summary.error_count(), summary.leaked_object_count());
    let is_untimed = summary.launch_count() > 0 && summary.kernels.iter().all(|row| row.timed == 0);
    let kernel_time = if is_untimed { "not measured".into() } else { format_kernel_time(summary) };
    vec![
        ("Kernel time", kernel_time, false),
        ("Device idle", idle_share.unwrap_or("-".into()), false),
        ("Transferred", format_bytes(summary.transferred_bytes()), false),
        ("Build time", format_duration(summary.builds.total_ns), false),
        ("Peak memory", format_bytes(summary.memory.peak_bytes), false),
        ("Errors", error_count.to_string(), error_count > 0),
        ("Leaked objects", leak_count.to_string(), leak_count > 0),
    ]
}

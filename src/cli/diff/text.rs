//! The comparison as text.

use std::io::{self, Write};

use clshim::format::text::to_printable;

use super::Comparison;
use super::changes::{Change, Unit, Verdict};
use crate::formats::table::{Cell, Table, TableBuilder};
use crate::units;

const MAX_DETAIL_COUNT: usize = 20;

pub fn write_comparison(
    comparison: &Comparison,
    shows_all: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Comparison { reports, totals, details } = comparison;
    for (side, report) in ["Old", "New"].into_iter().zip(reports) {
        writeln!(out, "{side}: {}", report.headline)?;
        report.notes.iter().try_for_each(|note| writeln!(out, "  Note: {note}"))?;
    }
    if comparison.has_different_devices() {
        let [old, new] = reports.map(|report| {
            to_printable(Vec::from_iter(report.list_devices()).join(", ").as_bytes())
        });
        writeln!(out, "The device differs, so times are not comparable: old {old}; new {new}")?;
    }
    create_table("Totals", totals).write_text(out, None)?;
    // The table's abridged form would shorten the names that identify a regression.
    let (shown, hidden) =
        details.split_at(details.len().min(if shows_all { usize::MAX } else { MAX_DETAIL_COUNT }));
    if !shown.is_empty() {
        create_table("Changes", shown).write_text(out, None)?;
    }
    if !hidden.is_empty() {
        writeln!(out, "  ... and {} more (--all shows them)", hidden.len())?;
    }
    match comparison.count_regressions() {
        0 if comparison.has_verdict() => writeln!(out, "\nPASS: nothing is worse"),
        0 => writeln!(out),
        count => writeln!(out, "\nFAIL: {}", units::format_count(count, "regression")),
    }
}

fn create_table(title: &'static str, changes: &[Change]) -> Table {
    let create_value_cell = |change: &Change, value| match change.unit {
        Unit::Count => Cell::count(value),
        Unit::Bytes => Cell::bytes(value),
        Unit::Time => Cell::duration(value).mark_estimated(change.is_estimated),
    };
    TableBuilder::new(title, changes)
        .column("measure", |change| Cell::text(&change.subject))
        .column("old", |change| create_value_cell(change, change.old))
        .column("new", |change| create_value_cell(change, change.new))
        .column("change", create_difference_cell)
        .column("", |change| match change.verdict {
            Verdict::Worse => Cell::text("WORSE"),
            Verdict::Better => Cell::text("better"),
            Verdict::Neutral => Cell::text(""),
        })
        .build("")
}

fn create_difference_cell(&Change { old, new, unit, .. }: &Change) -> Cell {
    let sign = if new > old { '+' } else { '-' };
    Cell::number(new.abs_diff(old), |amount| match unit {
        _ if amount == 0 => String::new(),
        Unit::Count => format!("{sign}{amount}"),
        Unit::Bytes => format!("{sign}{}", units::format_bytes(amount)),
        Unit::Time if old == 0 => format!("{sign}{}", units::format_duration(amount)),
        Unit::Time => format!("{sign}{:.0}%", amount as f64 * 100.0 / old as f64),
    })
}

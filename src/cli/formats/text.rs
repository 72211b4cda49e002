//! The summary as text for a terminal.

use std::io::{self, Write};

use super::notes::{format_headline, list_all_notes};
use super::table::truncate_middle;
use super::tables::create_tables;
use crate::summary::Summary;

/// The height of a screen, and the bounds on each table's rows when the summary is fitted to it.
const SCREEN_LINE_COUNT: usize = 46;
const MIN_ROW_COUNT: usize = 3;
const MAX_ROW_COUNT: usize = 8;

/// Writes `summary`, abridged to one screen unless `shows_all` is true.
pub fn write_summary(summary: &Summary, shows_all: bool, out: &mut dyn Write) -> io::Result<()> {
    let ((command, totals), notes) = (format_headline(summary), list_all_notes(summary));
    writeln!(out, "{}: {totals}", if shows_all { command } else { truncate_middle(&command, 48) })?;
    notes.iter().try_for_each(|note| writeln!(out, "Note: {note}"))?;
    let tables = create_tables(summary, !shows_all);
    if shows_all {
        return tables.iter().try_for_each(|table| table.write_text(out, None));
    }
    let mut text = Vec::new();
    for row_count in (MIN_ROW_COUNT..=MAX_ROW_COUNT).rev() {
        text.clear();
        tables.iter().try_for_each(|table| table.write_text(&mut text, Some(row_count)))?;
        if 1 + notes.len() + text.iter().filter(|&&byte| byte == b'\n').count() <= SCREEN_LINE_COUNT
        {
            break;
        }
    }
    out.write_all(&text)
}

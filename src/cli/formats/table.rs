//! A table, shared by the text and HTML reports.

use std::io::{self, Write};

use clshim::format::text::to_printable;
use serde::Serialize;

use crate::units;

/// Limits of the abridged form: the width of a first cell and of any other, and the lines below a row.
const MAX_NAME_WIDTH: usize = 36;
const MAX_CELL_WIDTH: usize = 72;
const MAX_REMARK_COUNT: usize = 4;

#[derive(Serialize)]
pub struct Table {
    pub title: &'static str,
    /// The table's totals.
    caption: String,
    columns: Vec<&'static str>,
    pub rows: Vec<Row>,
    /// The abridged form shows at least this many rows.
    #[serde(skip)]
    pub min_row_count: usize,
}

#[derive(Serialize, Default)]
pub struct Row {
    cells: Vec<Cell>,
    /// Lines below the row. Only the unabridged forms show `details`.
    remarks: Vec<String>,
    details: Vec<String>,
}

/// The text, and the sort key of a numeric cell.
#[derive(Serialize)]
pub struct Cell(String, Option<u64>);

impl Cell {
    pub fn text(text: impl AsRef<str>) -> Cell {
        Cell(to_printable(text.as_ref().as_bytes()), None)
    }

    /// Returns a numeric cell, which shows `-` if `value` is `None`.
    pub fn number(value: impl Into<Option<u64>>, format: impl Fn(u64) -> String) -> Cell {
        let value = value.into();
        Cell(value.map_or("-".into(), format), value.or(Some(0)))
    }

    pub fn count(count: impl Into<u64>) -> Cell {
        Cell::number(count.into(), |count| count.to_string())
    }

    pub fn duration(nanoseconds: impl Into<Option<u64>>) -> Cell {
        Cell::number(nanoseconds, units::format_duration)
    }

    pub fn bytes(bytes: impl Into<Option<u64>>) -> Cell {
        Cell::number(bytes, units::format_bytes)
    }

    pub fn mark_estimated(mut self, is_estimated: bool) -> Cell {
        if is_estimated && self.0 != "-" {
            self.0.insert(0, '~');
        }
        self
    }
}

/// Builds a table with a row for each item, column by column.
pub struct TableBuilder<Item> {
    table: Table,
    items: Vec<Item>,
}

impl<Item: Copy> TableBuilder<Item> {
    pub fn new(title: &'static str, items: impl IntoIterator<Item = Item>) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        let rows = items.iter().map(|_| Row::default()).collect();
        TableBuilder {
            table: Table { title, caption: String::new(), columns: vec![], rows, min_row_count: 0 },
            items,
        }
    }

    pub fn column(mut self, heading: &'static str, create_cell: impl Fn(Item) -> Cell) -> Self {
        self.table.columns.push(heading);
        self.update_rows(|row, item| row.cells.push(create_cell(item)))
    }

    /// Sets the lines that are always shown below each row.
    pub fn remarks(self, list_lines: impl Fn(Item) -> Vec<String>) -> Self {
        self.update_rows(|row, item| row.remarks = escape_lines(list_lines(item)))
    }

    /// Sets the lines that only the unabridged forms show below each row.
    pub fn details(self, list_lines: impl Fn(Item) -> Vec<String>) -> Self {
        self.update_rows(|row, item| row.details = escape_lines(list_lines(item)))
    }

    pub fn build(self, caption: impl Into<String>) -> Table {
        Table { caption: caption.into(), ..self.table }
    }

    fn update_rows(mut self, update: impl Fn(&mut Row, Item)) -> Self {
        self.table.rows.iter_mut().zip(&self.items).for_each(|(row, &item)| update(row, item));
        self
    }
}

fn escape_lines(lines: Vec<String>) -> Vec<String> {
    lines.iter().map(|line| to_printable(line.as_bytes())).collect()
}

impl Table {
    /// Writes the table as text. With `max_row_count`, it is abridged to fit a screen.
    pub fn write_text(&self, out: &mut dyn Write, max_row_count: Option<usize>) -> io::Result<()> {
        let separator = if self.caption.is_empty() { "" } else { ": " };
        writeln!(out, "\n{}{separator}{}", self.title, self.caption)?;
        // One hidden row is shown instead, since the line that counts it is as long.
        let shown_count = max_row_count
            .map(|count| count.max(self.min_row_count))
            .filter(|count| count + 1 < self.rows.len());
        let (rows, hidden_rows) = self.rows.split_at(shown_count.unwrap_or(self.rows.len()));
        let is_abridged = max_row_count.is_some();
        let mut lines = self.align_columns(rows, is_abridged).into_iter();
        lines.next().map_or(Ok(()), |header| writeln!(out, "  {header}"))?;
        for (row, line) in rows.iter().zip(lines) {
            writeln!(out, "  {line}")?;
            let max_count =
                if is_abridged { row.remarks.len().min(MAX_REMARK_COUNT) } else { usize::MAX };
            for remark in row.remarks.iter().chain(&row.details).take(max_count) {
                writeln!(out, "      {remark}")?;
            }
            if row.remarks.len() > max_count {
                writeln!(out, "      ... (--all shows the rest)")?;
            }
        }
        match hidden_rows.len() {
            0 => Ok(()),
            count => writeln!(out, "  ... and {count} more (--all shows them)"),
        }
    }

    /// Returns the header line and a line for each of `rows`, or nothing if `rows` is empty.
    pub fn align_columns(&self, rows: &[Row], is_abridged: bool) -> Vec<String> {
        let Some(first_row) = rows.first() else { return Vec::new() };
        let mut lines = vec![String::new(); rows.len() + 1];
        for (index, heading) in self.columns.iter().enumerate() {
            let max_width = if index == 0 { MAX_NAME_WIDTH } else { MAX_CELL_WIDTH };
            let max_width = if is_abridged { max_width } else { usize::MAX };
            let mut texts = vec![heading.to_string()];
            texts.extend(rows.iter().map(|row| truncate_middle(&row.cells[index].0, max_width)));
            let width = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0);
            let is_numeric = first_row.cells[index].1.is_some();
            for (line, text) in lines.iter_mut().zip(texts) {
                let padding = " ".repeat(width - text.chars().count());
                line.extend(if is_numeric {
                    [&padding, &text, "  "]
                } else {
                    [&text, &padding, "  "]
                });
            }
        }
        lines.iter().map(|line| line.trim_end().into()).collect()
    }
}

/// Shortens `text` to `width` by removing its middle: generated names and paths often differ only at the end.
pub fn truncate_middle(text: &str, width: usize) -> String {
    let (length, half) = (text.chars().count(), (width - 3) / 2);
    if length <= width {
        return text.into();
    }
    text.chars().take(half).chain("...".chars()).chain(text.chars().skip(length - half)).collect()
}

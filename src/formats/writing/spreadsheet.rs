//! Tables for programs, and CSV in which users' text stays text.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

use csv::{QuoteStyle, WriterBuilder};
use serde::Serialize;
use serde_json::Value;

/// A table whose cells are texts, numbers, or null where a figure is unknown.
#[derive(Debug, Default, Serialize)]
pub struct Sheet {
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<Vec<Value>>,
    pub(crate) warnings: Vec<String>,
}

/// Texts, numbers and options of them, as the cells of a row.
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$(serde_json::Value::from($cell)),*] };
}
pub(crate) use cells;

impl Sheet {
    /// An object with its `header`, `rows` and `warnings`.
    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// `columns` are their names, with commas between them.
    pub(crate) fn set_header(&mut self, columns: &str) {
        self.header = columns.split(',').map(String::from).collect();
    }

    /// Writes it as CSV, and returns its warnings.
    ///
    /// Spreadsheets may also split at `;` and at tabs, and would then run what follows, so those need quotes too.
    /// The crate quotes its comment character, and for a tab it has to quote everything.
    pub(crate) fn write(self, with_header: bool, out: &mut dyn Write) -> io::Result<Vec<String>> {
        let header: Vec<Value> = self.header.into_iter().map(Value::from).collect();
        let rows = || with_header.then_some(&header).into_iter().chain(&self.rows);
        let has_tab = rows().flatten().filter_map(Value::as_str).any(|text| text.contains('\t'));
        let quoting = if has_tab { QuoteStyle::NonNumeric } else { QuoteStyle::Necessary };
        let mut csv = WriterBuilder::new().comment(Some(b';')).quote_style(quoting).from_writer(Vec::new());
        let mut field = String::new();
        for row in rows() {
            for cell in row {
                field.clear();
                match cell {
                    Value::String(text) => field.write_str(&harmless(text)),
                    Value::Number(number) => write!(field, "{number}"),
                    _ => Ok(()),
                }
                .map_err(io::Error::other)?;
                csv.write_field(if cell.is_f64() { field.trim_end_matches(".0") } else { &field })?;
            }
            csv.write_record(None::<&str>)?;
        }
        // The crate's own error would hide that a pipe was closed.
        csv.flush()?;
        out.write_all(csv.get_ref())?;
        Ok(self.warnings)
    }
}

/// A spreadsheet would run text that starts like a formula, so such text gets a `'` in front.
fn harmless(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t');
    let safe: Cow<str> =
        if text.contains(is_unsafe) { text.replace(is_unsafe, "\u{fffd}").into() } else { text.into() };
    let is_number = || safe.parse::<f64>().is_ok_and(f64::is_finite);
    if safe.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number() {
        return format!("'{safe}").into();
    }
    safe
}

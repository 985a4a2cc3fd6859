//! CSV in which users' text stays text.

use std::borrow::Cow;
use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use csv::{QuoteStyle, StringRecord, WriterBuilder};

/// Users' text. A spreadsheet would run text that starts like a formula, so such text gets a `'` in front.
pub(crate) fn text(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t');
    let safe: Cow<str> =
        if text.contains(is_unsafe) { text.replace(is_unsafe, "\u{fffd}").into() } else { text.into() };
    let is_number = || safe.parse::<f64>().is_ok_and(f64::is_finite);
    if safe.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number() {
        return format!("'{safe}").into();
    }
    safe
}

/// The fields of many rows, one after another in one buffer.
#[derive(Default)]
pub(crate) struct Fields {
    all: StringRecord,
    digits: String,
}

impl Fields {
    pub(crate) fn push_text(&mut self, field: &str) {
        self.all.push_field(&text(field));
    }

    /// An unknown number is blank.
    pub(crate) fn push_number(&mut self, number: Option<impl Display>) {
        self.digits.clear();
        if let Some(number) = number {
            write!(self.digits, "{number}").expect("a string takes any text");
        }
        self.all.push_field(&self.digits);
    }

    /// A row's fields, where each row has `width` of them.
    pub(crate) fn row(&self, row: usize, width: usize) -> impl Iterator<Item = &str> {
        (row * width..(row + 1) * width).map(|field| &self.all[field])
    }
}

/// Spreadsheets may also split at `;` and at tabs, and would then run what follows, so those need quotes too.
/// The crate quotes its comment character, and for a tab it has to quote everything.
pub(crate) fn write_records(
    records: impl Iterator<Item: IntoIterator<Item: AsRef<[u8]>>> + Clone,
    out: &mut dyn Write,
) -> io::Result<()> {
    let has_tab = records.clone().flatten().any(|field| field.as_ref().contains(&b'\t'));
    let quoting = if has_tab { QuoteStyle::NonNumeric } else { QuoteStyle::Necessary };
    let mut writer = WriterBuilder::new().comment(Some(b';')).quote_style(quoting).from_writer(Vec::new());
    for record in records {
        writer.write_record(record)?;
    }
    // The crate's own error would hide that a pipe was closed.
    writer.flush()?;
    out.write_all(writer.get_ref())
}

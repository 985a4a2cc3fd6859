//! CSV in which users' text stays text.

use std::io::{self, Write};

use csv::{QuoteStyle, WriterBuilder};

/// Users' text. A spreadsheet would run text that starts like a formula, so such text gets a `'` in front.
pub(crate) fn text(text: &str) -> String {
    let mut safe = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t'), "\u{fffd}");
    let is_number = safe.parse::<f64>().is_ok_and(f64::is_finite);
    if !is_number && safe.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']) {
        safe.insert(0, '\'');
    }
    safe
}

/// Spreadsheets may also split at `;` and at tabs, and would then run what follows, so those need quotes too.
/// The crate quotes its comment character, and for a tab it has to quote everything.
pub(crate) fn write_records(records: &[Vec<String>], out: &mut dyn Write) -> io::Result<()> {
    let has_tab = records.iter().flatten().any(|field| field.contains('\t'));
    let quoting = if has_tab { QuoteStyle::NonNumeric } else { QuoteStyle::Necessary };
    let mut writer = WriterBuilder::new().comment(Some(b';')).quote_style(quoting).from_writer(Vec::new());
    for record in records {
        writer.write_record(record)?;
    }
    // The crate's own error would hide that a pipe was closed.
    writer.flush()?;
    out.write_all(writer.get_ref())
}

//! The table as CSV, with values in the metric's base unit. An unknown figure is blank.

use std::io::{self, Write};

use csv::{QuoteStyle, WriterBuilder};

use super::rows::{Row, Table, limit};
use crate::error::Error;
use crate::formats::writing::{WriteOptions, Writer};
use crate::ir::{Figure, Profile};

const FUNCTION_COLUMNS: [&str; 7] =
    ["function", "file", "line", "self", "inclusive", "calls", "primitive_calls"];
const PER_CALL_COLUMNS: [&str; 2] = ["self_per_call", "inclusive_per_call"];
const NEIGHBOUR_COLUMNS: [&str; 4] = ["relation", "of_function", "of_file", "of_line"];

pub(super) struct Csv;

impl Writer for Csv {
    fn write(
        &self,
        profile: &Profile,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<Vec<String>, Error> {
        let table = Table::new(profile, options)?;
        // The lines of a call graph, and its inclusive calls, can be estimates where nothing else is.
        let parts_may_have_estimates = options.whole.has_estimates
            || options.whole.has_graph && (options.lines || profile.metrics[table.metric].is_calls());
        let marks_estimates = parts_may_have_estimates || table.has_estimates();
        let record = |row: &Row, more: Vec<String>| {
            let mut record = function_fields(row);
            record.extend(more);
            record.extend(options.part.iter().map(|(_, value)| text(value)));
            if marks_estimates {
                record.push(row.estimated_columns().join(" "));
            }
            record
        };

        let mut records = Vec::new();
        if !options.continues {
            records.push(header(&table, options, marks_estimates));
        }
        let most = limit(options.top, 0);
        match &table.neighbours {
            None => records.extend(table.rows.iter().take(most).map(|row| record(row, per_call_fields(row)))),
            Some(lists) => {
                for list in lists {
                    let of = &table.rows[list.of];
                    let more =
                        vec![list.relation.name().into(), text(of.name), text(of.file), of.line.to_string()];
                    records.extend(list.rows.iter().take(most).map(|row| record(row, more.clone())));
                }
            }
        }
        write_records(&records, out)?;
        Ok(table.warnings)
    }
}

fn header(table: &Table, options: &WriteOptions, marks_estimates: bool) -> Vec<String> {
    let more = if table.neighbours.is_some() { &NEIGHBOUR_COLUMNS[..] } else { &PER_CALL_COLUMNS };
    let mut header: Vec<String> = FUNCTION_COLUMNS.iter().chain(more).map(|&name| name.into()).collect();
    header.extend(options.part.iter().map(|(key, _)| text(key)));
    if marks_estimates {
        header.push("estimated".into());
    }
    header
}

fn function_fields(Row { name, file, line, costs, .. }: &Row) -> Vec<String> {
    let mut fields = vec![text(name), text(file), line.to_string()];
    fields.extend([costs.own, costs.inclusive, costs.calls, costs.primitive_calls].map(number));
    fields
}

fn per_call_fields(row: &Row) -> Vec<String> {
    let to_thousandths = |mean: f64| (mean * 1000.0).round() / 1000.0;
    [row.costs.own_per_call, row.costs.inclusive_per_call].map(|mean| number(mean.map(to_thousandths))).into()
}

fn number(figure: Figure<impl ToString>) -> String {
    figure.value().map_or_else(String::new, |value| value.to_string())
}

/// Users' text. A spreadsheet would run text that starts like a formula, so such text gets a `'` in front.
fn text(text: &str) -> String {
    let mut safe = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t'), "\u{fffd}");
    let is_number = safe.parse::<f64>().is_ok_and(f64::is_finite);
    if !is_number && safe.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']) {
        safe.insert(0, '\'');
    }
    safe
}

/// Spreadsheets may also split at `;` and at tabs, and would then run what follows, so those need quotes too.
/// The crate quotes its comment character, and for a tab it has to quote everything.
fn write_records(records: &[Vec<String>], out: &mut dyn Write) -> io::Result<()> {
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

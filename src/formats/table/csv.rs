//! The table as CSV, with values in the metric's base unit.

use std::io::{self, Write};

use super::{Row, Table, limit};
use crate::error::Error;
use crate::formats::writing::{WriteOptions, Writer};
use crate::ir::Profile;

pub(crate) struct Csv;

/// A spreadsheet would run text that starts like a formula, so such text gets a `'` in front.
fn field(text: &str) -> String {
    let mut safe = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t'), "\u{fffd}");
    if safe.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']) {
        safe.insert(0, '\'');
    }
    if safe.contains([',', ';', '"', '\n', '\r', '\t']) {
        format!("\"{}\"", safe.replace('"', "\"\""))
    } else {
        safe
    }
}

fn write_row(row: &Row, more: &[String], options: &WriteOptions, out: &mut dyn Write) -> io::Result<()> {
    let Row { name, file, line, totals, .. } = row;
    write!(out, "{},{},{line},{},{}", field(name), field(file), totals.own, totals.inclusive)?;
    match totals.calls.total {
        0 => write!(out, ",,"),
        calls => write!(out, ",{calls},{}", totals.calls.primitive),
    }?;
    more.iter().chain(options.part.iter().map(|(_, value)| value)).try_for_each(|text| {
        write!(out, ",{}", if text.parse::<f64>().is_ok() { text.clone() } else { field(text) })
    })?;
    writeln!(out)
}

impl Writer for Csv {
    fn write(
        &self,
        profile: &Profile,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<Vec<String>, Error> {
        let table = Table::new(profile, options)?;
        if !options.continues {
            let more = if table.neighbours.is_some() {
                "relation,of_function,of_file,of_line"
            } else {
                "self_per_call,inclusive_per_call"
            };
            let labels: String = options.part.iter().map(|(key, _)| format!(",{}", field(key))).collect();
            writeln!(out, "function,file,line,self,inclusive,calls,primitive_calls,{more}{labels}")?;
        }
        for list in table.neighbours.iter().flatten() {
            let of = &table.rows[list.of];
            let more = [list.relation.into(), of.name.into(), of.file.into(), of.line.to_string()];
            list.rows
                .iter()
                .take(limit(options.top, 0))
                .try_for_each(|row| write_row(row, &more, options, out))?;
        }
        for row in table.rows.iter().take(limit(options.top, 0)).filter(|_| table.neighbours.is_none()) {
            let per_call = [row.totals.own_per_call(), row.totals.inclusive_per_call()];
            write_row(
                row,
                &per_call.map(|value| {
                    value.map_or(String::new(), |value| ((value * 1000.0).round() / 1000.0).to_string())
                }),
                options,
                out,
            )?;
        }
        Ok(table.warnings)
    }
}

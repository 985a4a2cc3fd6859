//! The table as CSV, with values in the metric's base unit. An unknown figure is blank.

use std::io::Write;

use super::listing::Listings;
use super::roll_up::RollUp;
use super::rows::{Row, Table, estimated_columns, limit};
use crate::error::Error;
use crate::formats::writing::spreadsheet::{text, write_records};
use crate::formats::writing::{WriteOptions, Writer};
use crate::ir::{Figure, Profile};

const FUNCTION_COLUMNS: [&str; 7] =
    ["function", "file", "line", "self", "inclusive", "calls", "primitive_calls"];
const PER_CALL_COLUMNS: [&str; 2] = ["self_per_call", "inclusive_per_call"];
const NEIGHBOUR_COLUMNS: [&str; 4] = ["relation", "of_function", "of_file", "of_line"];
const LISTING_COLUMNS: [&str; 6] = ["function", "file", "line", "self", "inclusive", "source"];

pub(super) struct Csv;

/// A table before its labels and marks are added.
#[derive(Default)]
struct Sheet {
    header: Vec<String>,
    /// Each row's fields, and the names of those that are estimates.
    rows: Vec<(Vec<String>, Vec<&'static str>)>,
    warnings: Vec<String>,
}

impl Writer for Csv {
    fn write(
        &self,
        profile: &Profile,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<Vec<String>, Error> {
        let most = limit(options.top, 0);
        let Sheet { mut header, rows, warnings } = match &options.list {
            Some(pattern) => of_listings(Listings::new(profile, pattern, options)?, most),
            None if !options.by.is_empty() => of_roll_up(RollUp::new(profile, options)?, most),
            None => of_functions(Table::new(profile, options)?, most),
        };
        let marks_estimates = may_parts_have_estimates(profile, options)
            || rows.iter().any(|(_, estimated)| !estimated.is_empty());
        header.extend(options.part.iter().map(|(key, _)| text(key)));
        if marks_estimates {
            header.push("estimated".into());
        }
        let mut records = if options.continues { Vec::new() } else { vec![header] };
        for (mut record, estimated) in rows {
            record.extend(options.part.iter().map(|(_, value)| text(value)));
            if marks_estimates {
                record.push(estimated.join(" "));
            }
            records.push(record);
        }
        write_records(&records, out)?;
        Ok(warnings)
    }
}

/// All parts of a split profile need the same columns. A call graph's lines, its roll-ups and its inclusive
/// calls can be estimates where nothing else is.
fn may_parts_have_estimates(profile: &Profile, options: &WriteOptions) -> bool {
    let is_derived = options.lines
        || options.list.is_some()
        || options.by.iter().any(|key| key.label().is_none())
        || profile.metrics[profile.default_metric()].is_calls();
    options.whole.has_estimates || options.whole.has_graph && is_derived
}

fn names(columns: &[&[&str]]) -> Vec<String> {
    columns.concat().into_iter().map(String::from).collect()
}

fn of_functions(table: Table, most: usize) -> Sheet {
    let mut sheet = Sheet::default();
    let mut add = |row: &Row, more: Vec<String>| {
        sheet.rows.push(([function_fields(row), more].concat(), estimated_columns(&row.figures())))
    };
    let more_columns = match &table.neighbours {
        None => {
            for row in table.rows.iter().take(most) {
                add(row, per_call_fields(row));
            }
            &PER_CALL_COLUMNS[..]
        }
        Some(lists) => {
            for list in lists {
                let of = &table.rows[list.of];
                for row in list.rows.iter().take(most) {
                    add(
                        row,
                        vec![list.relation.name().into(), text(of.name), text(of.file), of.line.to_string()],
                    );
                }
            }
            &NEIGHBOUR_COLUMNS[..]
        }
    };
    Sheet { header: names(&[&FUNCTION_COLUMNS, more_columns]), warnings: table.warnings, ..sheet }
}

fn of_roll_up(roll_up: RollUp, most: usize) -> Sheet {
    let mut header: Vec<String> = roll_up.keys.iter().map(|key| text(key)).collect();
    header.extend(["self".into(), "inclusive".into()]);
    let mut sheet = Sheet { header, warnings: roll_up.warnings, rows: Vec::new() };
    for row in roll_up.rows.iter().take(most) {
        let figures = [row.own, row.inclusive];
        let fields = row.values.iter().map(|value| text(value)).chain(figures.map(number));
        sheet.rows.push((fields.collect(), estimated_columns(&figures)));
    }
    sheet
}

/// A function without lines has one row of its totals, with a blank line. CSV has no room for remarks,
/// so they become warnings.
fn of_listings(listings: Listings, most: usize) -> Sheet {
    let mut sheet =
        Sheet { header: names(&[&LISTING_COLUMNS]), warnings: listings.warnings, rows: Vec::new() };
    for listing in listings.functions.iter().take(most) {
        let function = listing.function;
        let mut add = |line: String, figures: [Figure; 2], source: &str| {
            let [own, inclusive] = figures.map(number);
            let fields = vec![text(function.name), text(function.file), line, own, inclusive, text(source)];
            sheet.rows.push((fields, estimated_columns(&figures)));
        };
        if listing.lines.is_empty() {
            add(String::new(), [listing.costs.own, listing.costs.inclusive], "");
        }
        for line in &listing.lines {
            add(
                line.number.to_string(),
                [line.own, line.inclusive],
                line.text.as_deref().unwrap_or_default(),
            );
        }
        sheet.warnings.extend(listing.remarks().iter().map(|remark| format!("{}: {remark}", function.name)));
    }
    sheet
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

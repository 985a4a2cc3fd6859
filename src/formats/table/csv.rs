//! The table as CSV, with values in the metric's base unit. An unknown figure is blank.

use std::io::Write;

use super::listing::Listings;
use super::roll_up::RollUp;
use super::rows::{Row, Table, estimated_columns, limit};
use crate::analysis::Places;
use crate::error::Error;
use crate::formats::marks::system_name_suffix;
use crate::formats::writing::spreadsheet::{Fields, text, write_records};
use crate::formats::writing::{WriteOptions, Writer};
use crate::ir::{Figure, Map, Profile};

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
    /// As many for each row as the header has.
    fields: Fields,
    /// For each row, the names of its figures that are estimates.
    estimated: Vec<String>,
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
        let Sheet { mut header, fields, estimated, warnings } = match &options.list {
            Some(pattern) => of_listings(Listings::new(profile, pattern, options)?, most),
            None if !options.by.is_empty() => of_roll_up(RollUp::new(profile, options)?, most),
            None => of_functions(profile, Table::new(profile, options, most)?, most),
        };
        let marks_estimates =
            may_parts_have_estimates(profile, options) || estimated.iter().any(|names| !names.is_empty());
        let width = header.len();
        header.extend(options.part.iter().map(|(key, _)| text(key).into()));
        if marks_estimates {
            header.push("estimated".into());
        }
        let part: Vec<_> = options.part.iter().map(|(_, value)| text(value)).collect();
        let records = estimated.iter().enumerate().map(|(row, names)| {
            let marks = marks_estimates.then_some(&**names);
            fields.row(row, width).chain(part.iter().map(|value| &**value)).chain(marks)
        });
        if !options.continues {
            write_records([header].iter(), out)?;
        }
        write_records(records, out)?;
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

/// Overloads, and functions on one line of minified code, have the same name, file and line. So they get their system name.
struct RowNames(Map<usize, String>);

impl RowNames {
    fn new(profile: &Profile, places: &Places) -> Self {
        let mut namesakes: Map<_, Vec<usize>> = Map::default();
        for (place, &(id, line)) in places.list.iter().enumerate() {
            let function = profile.function(id);
            if !function.system_name.is_empty() {
                namesakes.entry((function.name, function.file, line)).or_default().push(place);
            }
        }
        let with_suffix = |place: usize| {
            let function = profile.function(places.list[place].0);
            (place, format!("{}{}", function.name, system_name_suffix(function.name, function.system_name)))
        };
        Self(namesakes.into_values().filter(|alike| alike.len() > 1).flatten().map(with_suffix).collect())
    }

    fn of<'a>(&'a self, row: &Row<'a>) -> &'a str {
        self.0.get(&row.place).map_or(row.name, String::as_str)
    }
}

fn of_functions(profile: &Profile, table: Table, most: usize) -> Sheet {
    let mut sheet = Sheet::default();
    let names_of_rows = RowNames::new(profile, &table.places);
    let to_thousandths = |mean: f64| (mean * 1000.0).round() / 1000.0;
    let more_columns = match &table.neighbours {
        None => {
            for row in table.rows.iter().take(most) {
                sheet.start_function_row(names_of_rows.of(row), row);
                for mean in [row.costs.own_per_call, row.costs.inclusive_per_call] {
                    sheet.fields.push_number(mean.value().map(to_thousandths));
                }
            }
            &PER_CALL_COLUMNS[..]
        }
        Some(lists) => {
            for list in lists {
                let of = &table.rows[list.of];
                for row in list.rows.iter().take(most) {
                    sheet.start_function_row(names_of_rows.of(row), row);
                    sheet.fields.push_text(list.relation.name());
                    sheet.push_place(names_of_rows.of(of), of.file, Some(of.line));
                }
            }
            &NEIGHBOUR_COLUMNS[..]
        }
    };
    Sheet { header: names(&[&FUNCTION_COLUMNS, more_columns]), warnings: table.warnings, ..sheet }
}

fn of_roll_up(roll_up: RollUp, most: usize) -> Sheet {
    let mut header: Vec<String> = roll_up.keys.iter().map(|key| text(key).into()).collect();
    header.extend(["self".into(), "inclusive".into()]);
    let mut sheet = Sheet { header, warnings: roll_up.warnings, ..Sheet::default() };
    for row in roll_up.rows.iter().take(most) {
        for value in &row.values {
            sheet.fields.push_text(value);
        }
        sheet.push_figures(&[row.own, row.inclusive]);
    }
    sheet
}

/// A function without lines has one row of its totals, with a blank line. CSV has no room for remarks,
/// so they become warnings.
fn of_listings(listings: Listings, most: usize) -> Sheet {
    let mut sheet =
        Sheet { header: names(&[&LISTING_COLUMNS]), warnings: listings.warnings, ..Sheet::default() };
    for listing in listings.functions.iter().take(most) {
        let function = listing.function;
        let mut add = |line: Option<u32>, figures: [Figure; 2], source: &str| {
            sheet.push_place(function.name, function.file, line);
            sheet.push_figures(&figures);
            sheet.fields.push_text(source);
        };
        if listing.lines.is_empty() {
            add(None, [listing.costs.own, listing.costs.inclusive], "");
        }
        for line in &listing.lines {
            add(Some(line.number), [line.own, line.inclusive], line.text.as_deref().unwrap_or_default());
        }
        sheet.warnings.extend(listing.remarks().iter().map(|remark| format!("{}: {remark}", function.name)));
    }
    sheet
}

impl Sheet {
    /// Adds the fields of [`FUNCTION_COLUMNS`].
    fn start_function_row(&mut self, name: &str, row: &Row) {
        self.push_place(name, row.file, Some(row.line));
        self.push_figures(&row.figures());
        self.fields.push_number(row.costs.primitive_calls.value());
    }

    fn push_place(&mut self, name: &str, file: &str, line: Option<u32>) {
        self.fields.push_text(name);
        self.fields.push_text(file);
        self.fields.push_number(line);
    }

    /// Adds self cost, inclusive cost and perhaps calls. Each row has them once.
    fn push_figures(&mut self, figures: &[Figure]) {
        for figure in figures {
            self.fields.push_number(figure.value());
        }
        self.estimated.push(estimated_columns(figures).join(" "));
    }
}

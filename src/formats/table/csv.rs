//! The table for programs, with values in the metric's base unit. In CSV, an unknown figure is blank.

use std::io::Write;

use itertools::Itertools;
use serde_json::Value;

use super::rows::{Row, Table, limit, listings, rolled_up};
use crate::analysis::Places;
use crate::error::Error;
use crate::formats::marks::system_name_suffix;
use crate::formats::writing::spreadsheet::{Sheet, cells};
use crate::formats::writing::{WriteOptions, Written};
use crate::ir::{Figure, Map, Profile};

const FUNCTION_COLUMNS: &str = "function,file,line,self,inclusive,calls,primitive_calls";

pub(super) fn write(profile: &Profile, options: &WriteOptions, out: &mut dyn Write) -> Written {
    let mut sheet = sheet(profile, options)?;
    let has_estimates = sheet.rows.iter().filter_map(|row| row.last()).any(|marks| marks != "");
    if !has_estimates && !may_parts_have_estimates(profile, options) {
        sheet.header.pop();
        for row in &mut sheet.rows {
            row.pop();
        }
    }
    Ok(sheet.write(!options.continues, out)?)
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

/// The rows of the CSV. Their last column names the figures that are estimates.
///
/// # Errors
/// If an option is wrong.
pub fn sheet(profile: &Profile, options: &WriteOptions) -> Result<Sheet, Error> {
    let most = limit(options.top, 0);
    let mut sheet = Sheet::default();
    let mut rows = Vec::new();
    let mut add = |mut cells: Vec<Value>, figures: &[Figure]| {
        let named = ["self", "inclusive", "calls"].into_iter().zip(figures);
        cells.extend(options.part.iter().map(|(_, value)| value.as_str().into()));
        cells.push(named.filter(|(_, figure)| figure.is_estimated()).map(|(name, _)| name).join(" ").into());
        rows.push(cells);
    };
    if let Some(pattern) = &options.list {
        sheet.set_header("function,file,line,self,inclusive,source");
        for listing in listings(profile, pattern, options, &mut sheet.warnings)?.iter().take(most) {
            let function = listing.function;
            let mut add_line = |line: Option<u32>, own: Figure, inclusive: Figure, source: Option<&str>| {
                let cells =
                    cells![function.name, function.file, line, own.value(), inclusive.value(), source];
                add(cells, &[own, inclusive]);
            };
            if listing.lines.is_empty() {
                add_line(None, listing.costs.own, listing.costs.inclusive, None);
            }
            for line in &listing.lines {
                add_line(Some(line.number), line.own, line.inclusive, line.text.as_deref());
            }
            // A sheet has no room for remarks.
            sheet.warnings.extend(listing.remarks().iter().map(|text| format!("{}: {text}", function.name)));
        }
    } else if !options.by.is_empty() {
        sheet.set_header("self,inclusive");
        sheet.header.splice(..0, options.by.iter().map(ToString::to_string));
        for row in rolled_up(profile, options, &mut sheet.warnings)?.0.into_iter().take(most) {
            let values = row.values.into_iter().map(Value::from);
            let cells = values.chain(cells![row.own.value(), row.inclusive.value()]).collect();
            add(cells, &[row.own, row.inclusive]);
        }
    } else {
        let table = Table::new(profile, options, most, &mut sheet.warnings)?;
        sheet.set_header(&add_functions(profile, &table, most, add));
    }
    sheet.header.extend(options.part.iter().map(|(key, _)| key.clone()));
    sheet.header.push("estimated".into());
    Ok(Sheet { rows, ..sheet })
}

/// Adds each row's cells and figures, and returns the names of the columns.
fn add_functions(
    profile: &Profile,
    table: &Table,
    most: usize,
    mut add: impl FnMut(Vec<Value>, &[Figure]),
) -> String {
    let longer_names = longer_names(profile, &table.places);
    let name = |row: &Row| Value::from(longer_names.get(&row.place).map_or(row.name, String::as_str));
    let mut add_row = |row: &Row, more: Vec<Value>| {
        let [own, inclusive, calls] = row.figures().map(Figure::value);
        let primitive_calls = row.costs.primitive_calls.value();
        let mut cells = cells![name(row), row.file, row.line, own, inclusive, calls, primitive_calls];
        cells.extend(more);
        add(cells, &row.figures());
    };
    let Some(lists) = &table.neighbours else {
        let rounded = |mean: Figure<f64>| mean.value().map(|mean| (mean * 1000.0).round() / 1000.0);
        for row in table.rows.iter().take(most) {
            add_row(row, cells![rounded(row.costs.own_per_call), rounded(row.costs.inclusive_per_call)]);
        }
        return format!("{FUNCTION_COLUMNS},self_per_call,inclusive_per_call");
    };
    for list in lists {
        for row in list.rows.iter().take(most) {
            add_row(row, cells![list.relation, name(&list.of), list.of.file, list.of.line]);
        }
    }
    format!("{FUNCTION_COLUMNS},relation,of_function,of_file,of_line")
}

/// Overloads, and functions on one line of minified code, have the same name, file and line. So these places get
/// their system name too.
fn longer_names(profile: &Profile, places: &Places) -> Map<usize, String> {
    let function = |place: usize| profile.function(places.list[place].0);
    let namesakes = (0..places.len())
        .filter(|&place| !function(place).system_name.is_empty())
        .into_group_map_by(|&place| (function(place).name, function(place).file, places.list[place].1));
    let with_suffix = |place: usize| {
        let function = function(place);
        (place, format!("{}{}", function.name, system_name_suffix(function.name, function.system_name)))
    };
    namesakes.into_values().filter(|alike| alike.len() > 1).flatten().map(with_suffix).collect()
}

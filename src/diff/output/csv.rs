//! A comparison for spreadsheets: one row per function, with costs in the metric's base unit.

use std::io::{self, Write};

use super::in_percent;
use crate::diff::Comparison;
use crate::formats::writing::WriteOptions;
use crate::formats::writing::spreadsheet::{self, write_records};
use crate::ir::Map;

const COLUMNS: [&str; 15] = [
    "function",
    "file",
    "line",
    "status",
    "self_before",
    "self_after",
    "self_percent",
    "inclusive_before",
    "inclusive_after",
    "inclusive_percent",
    "calls_before",
    "calls_after",
    "verdict",
    "former_function",
    "former_file",
];

pub(super) fn write(comparison: &Comparison, options: &WriteOptions, out: &mut dyn Write) -> io::Result<()> {
    let profile = &comparison.profile;
    let mut verdicts = Map::default();
    for regression in comparison.regressions() {
        let verdict = if regression.doubt.is_some() { "inconclusive" } else { "fail" };
        verdicts.entry((regression.blamed.function, regression.blamed.line)).or_insert(verdict);
    }
    let text = |field: &str| spreadsheet::text(field).into_owned();
    let cost = |mean: f64| (mean.round() as i64).to_string();
    let calls = |mean: f64| if mean == 0.0 { String::new() } else { cost(mean) };
    let percent = |growth: Option<f64>| growth.map_or(String::new(), |growth| in_percent(growth).to_string());

    let mut records = vec![COLUMNS.map(String::from).to_vec()];
    let most = options.top.filter(|&top| top > 0).unwrap_or(usize::MAX);
    for row in comparison.shown_places(options).into_iter().take(most).map(|place| &comparison.rows[place]) {
        let mut record = vec![text(profile.name(row.function)), text(profile.short_file(row.function))];
        record.extend([row.line.to_string(), row.presence.name().into()]);
        record.extend(row.own.map(cost));
        record.push(percent(row.own_growth));
        record.extend(row.inclusive.map(cost));
        record.push(percent(row.inclusive_growth));
        record.extend(row.calls.map(calls));
        record.push(verdicts.get(&(row.function, row.line)).copied().unwrap_or_default().into());
        record.extend(row.former.as_ref().map_or(["", ""], |former| [&former.name, &former.file]).map(text));
        records.push(record);
    }
    write_records(records.iter(), out)
}

//! Putting a table's rows in order.

use std::cmp::{Ordering, Reverse};

use super::rows::Row;
use crate::analysis::Costs;
use crate::error::Error;
use crate::formats::writing::SortKey;
use crate::ir::Figure;
use crate::transform::RollUpRow;

/// What decides after the keys that were asked for.
const TIE_BREAKERS: [SortKey; 3] = [SortKey::Own, SortKey::Inclusive, SortKey::NameFileLine];

/// Puts the first `count` rows in their places. The others follow in any order.
pub(super) fn sort_first(rows: &mut [Row], count: usize, keys: &[SortKey]) {
    let order = |a: &Row, b: &Row| {
        let mut orders = keys.iter().chain(&TIE_BREAKERS).map(|&key| compare(key, a, b));
        orders.find(|order| order.is_ne()).unwrap_or(a.place.cmp(&b.place))
    };
    let first = if count < rows.len() { rows.select_nth_unstable_by(count, order).0 } else { rows };
    first.sort_unstable_by(order);
}

pub(super) fn sort_rolled_up(rows: &mut [RollUpRow], keys: &[SortKey]) -> Result<(), Error> {
    let falling = |figure: Figure| Reverse(figure.value().map(i64::abs));
    // Sorting is stable, so the first key is applied last.
    for key in keys.iter().chain(&[SortKey::Own, SortKey::Inclusive]).rev() {
        match key {
            SortKey::Own => rows.sort_by_key(|row| falling(row.own)),
            SortKey::Inclusive => rows.sort_by_key(|row| falling(row.inclusive)),
            SortKey::Name | SortKey::File | SortKey::NameFileLine | SortKey::StandardName => {
                rows.sort_by(|a, b| a.values.cmp(&b.values))
            }
            other => {
                return Err(Error::Option(format!(
                    "the rows of the option `by` have no {}; sort them by self, inclusive or name",
                    other.name()
                )));
            }
        }
    }
    Ok(())
}

/// Figures fall, by magnitude, with unknown ones last. Names rise.
fn compare(key: SortKey, a: &Row, b: &Row) -> Ordering {
    let by_figure = |of: fn(&Costs) -> Figure| {
        let magnitude = |row: &Row| of(&row.costs).value().map(i64::abs);
        magnitude(b).cmp(&magnitude(a))
    };
    let by_mean = |of: fn(&Costs) -> Figure<f64>| {
        let magnitude = |row: &Row| of(&row.costs).value().map_or(-1.0, f64::abs);
        magnitude(b).total_cmp(&magnitude(a))
    };
    match key {
        SortKey::Own => by_figure(|costs| costs.own),
        SortKey::Inclusive => by_figure(|costs| costs.inclusive),
        SortKey::Calls => by_figure(|costs| costs.calls),
        SortKey::PrimitiveCalls => by_figure(|costs| costs.primitive_calls),
        SortKey::OwnPerCall => by_mean(|costs| costs.own_per_call),
        SortKey::InclusivePerCall => by_mean(|costs| costs.inclusive_per_call),
        SortKey::Name => a.name.cmp(b.name),
        SortKey::File => a.file.cmp(b.file),
        SortKey::Line => a.line.cmp(&b.line),
        SortKey::NameFileLine => (a.name, a.file, a.line).cmp(&(b.name, b.file, b.line)),
        SortKey::StandardName => standard_name(a).cmp(&standard_name(b)),
    }
}

/// As pstats prints a function: `cart.py:12(total)`, or `{built-in method time.sleep}`.
fn standard_name(row: &Row) -> String {
    match row.name.strip_prefix('<').and_then(|name| name.strip_suffix('>')) {
        Some(inside) if row.file == "~" => format!("{{{inside}}}"),
        _ => format!("{}:{}({})", row.file, row.line, row.name),
    }
}

//! Putting a table's rows in order.

use std::cmp::Ordering;

use super::rows::Row;
use crate::analysis::Costs;
use crate::formats::writing::SortKey;
use crate::ir::Figure;

/// What decides after the keys that were asked for.
const TIE_BREAKERS: [SortKey; 3] = [SortKey::Own, SortKey::Inclusive, SortKey::NameFileLine];

pub(super) fn sort(rows: &mut [Row], keys: &[SortKey]) {
    rows.sort_unstable_by(|a, b| order(keys, a, b));
}

/// Moves the `count` rows that sort first to the front, in any order. There must be more than that.
pub(super) fn put_first(rows: &mut [Row], count: usize, keys: &[SortKey]) {
    rows.select_nth_unstable_by(count, |a, b| order(keys, a, b));
}

fn order(keys: &[SortKey], a: &Row, b: &Row) -> Ordering {
    let mut orders = keys.iter().chain(&TIE_BREAKERS).map(|&key| compare(key, a, b));
    orders.find(|order| order.is_ne()).unwrap_or(a.place.cmp(&b.place))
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

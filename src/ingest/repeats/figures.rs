//! Holding the figures of one file against those of another. Conversions round, so each test allows for that.

use std::collections::BTreeMap;

use crate::ir::TallyRows;

/// In fewer functions than this, two runs may agree by chance.
pub(super) const TELLING_FUNCTIONS: usize = 5;

/// Times are rounded once for each function, and in some formats to microseconds.
pub(super) fn is_about(a: i128, b: i128) -> bool {
    (a - b).abs() <= b.abs() / 10_000
}

/// Whether no count and no amount of a part exceeds that of the whole.
pub(super) fn fits(part: &TallyRows, whole: &TallyRows) -> bool {
    part.iter().all(|(key, &[count, amount])| {
        whole.get(key).is_some_and(|&[all, all_amount]| count <= all && amount - 1 <= all_amount)
    })
}

/// In how many functions two files have the same self cost, if those hold most of the first one's `total`.
///
/// All of it would be too much to ask: one tool calls an address `__read` and the next `__libc_read`. Two runs of
/// one program are far from that, since their functions differ by more than a thousandth.
pub(super) fn agreeing_functions<Name: Ord>(
    a: &BTreeMap<Name, i64>,
    b: &BTreeMap<Name, i64>,
    total: i128,
) -> Option<usize> {
    let mut may_differ = total.abs() / 5;
    let mut agreeing = 0;
    for (name, &cost) in a {
        if b.get(name).is_some_and(|other| other.abs_diff(cost) <= cost.unsigned_abs() / 1000) {
            agreeing += 1;
        } else {
            may_differ -= i128::from(cost).abs();
        }
        if may_differ < 0 {
            return None;
        }
    }
    Some(agreeing)
}

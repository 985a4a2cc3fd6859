//! What to tell the user of the binaries that gave names, and of the addresses that have none.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::analysis::{percent, recorded_values};
use crate::ir::{Account, Frame, Profile};
use crate::symbolize::Finding;
use crate::text::base_name;

/// The most binaries that the warning lists.
const LISTED: usize = 5;
/// A smaller share of the cost would be shown as 0.0%.
const LEAST_SHARE: f64 = 0.0005;
/// Most systems strip their libraries, so a smaller share than this is usual, and gets only a note.
const WARNING_SHARE: f64 = 0.05;

/// What became of the search for a binary.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Search {
    /// The recording names no binary, or is perf's text, whose addresses cannot be looked up.
    NotMade,
    NotFound,
    Found,
}

/// A binary that has addresses without a name.
struct UnnamedCode<'a> {
    /// Empty for addresses in no mapping.
    path: &'a str,
    /// The self cost of those addresses.
    cost: i64,
    search: Search,
}

/// Says which binaries were used or refused, and how much is left without a name.
pub(super) fn report(profile: &Profile, findings: Vec<Finding>, account: &mut Account) {
    let metric = profile.default_metric();
    let total = profile.total(metric);
    let unnamed_costs = unnamed_costs(profile);
    let is_much = |cost: i64| (cost as f64 / total as f64).abs() >= WARNING_SHARE;
    let mut searches = BTreeMap::new();
    for finding in findings {
        match finding {
            Finding::Used { mapping, binary, source } => {
                account.details.push(format!("{mapping}: names from {binary} ({source})"));
                searches.insert(mapping, Search::Found);
            }
            Finding::Refused { mapping, binary, reason } => {
                // Another machine has its own build of a system library at the same path.
                let is_usual = binary == mapping
                    && mapping.contains(".so")
                    && !unnamed_costs.get(&*mapping).is_some_and(|&cost| is_much(cost));
                let messages = if is_usual { &mut account.notes } else { &mut account.warnings };
                messages.push(format!("{binary} is not used for {mapping}: {reason}"));
                searches.insert(mapping, Search::Found);
            }
            Finding::Missing { mapping } => {
                searches.insert(mapping, Search::NotFound);
            }
        }
    }
    let search = |path| searches.get(path).copied().unwrap_or(Search::NotMade);
    let unnamed_code = |(path, cost)| UnnamedCode { path, cost, search: search(path) };
    let mut binaries: Vec<_> = unnamed_costs.into_iter().map(unnamed_code).collect();
    if binaries.is_empty() {
        return;
    }
    binaries.sort_by_key(|binary| Reverse(binary.cost));

    let cost = binaries.iter().map(|binary| binary.cost).sum();
    let subject = if is_visible(cost, total) {
        let name = profile.metric_name(metric);
        format!("{} of self {name} is at addresses without a name", percent(cost, total))
    } else {
        "some frames are addresses without a name".to_owned()
    };
    let message = format!("{subject}: {}; {}", list(&binaries, total), advice(&binaries));
    // Unwinding often ends in a stray address, which has no cost.
    if is_much(cost) || binaries.iter().any(|binary| binary.search == Search::NotFound) {
        account.warnings.push(message);
    } else if is_visible(cost, total) {
        account.notes.push(message);
    } else {
        account.details.push(message);
    }
}

fn is_visible(cost: i64, total: i64) -> bool {
    cost != 0 && (cost as f64 / total as f64).abs() >= LEAST_SHARE
}

/// Such as `app (41.0%, not found), libc.so.6 (callers only)`.
fn list(binaries: &[UnnamedCode], total: i64) -> String {
    let mut items = Vec::new();
    for binary in binaries.iter().take(LISTED) {
        let name = Some(base_name(binary.path)).filter(|base| !base.is_empty()).unwrap_or("no mapping");
        let share = match binary.cost {
            0 => "callers only".to_owned(),
            cost if is_visible(cost, total) => percent(cost, total),
            _ => "below 0.1%".to_owned(),
        };
        let remark = if binary.search == Search::NotFound { ", not found" } else { "" };
        items.push(format!("{name} ({share}{remark})"));
    }
    if binaries.len() > LISTED {
        items.push(format!("{} more", binaries.len() - LISTED));
    }
    items.join(", ")
}

fn advice(binaries: &[UnnamedCode]) -> String {
    let mut ways = Vec::new();
    if binaries.iter().any(|binary| binary.search != Search::NotMade) {
        ways.push("pass the binaries or their debug files with the option `symbols`");
    }
    if binaries.iter().any(|binary| binary.search == Search::NotMade && !binary.path.is_empty()) {
        ways.push("make the input again where the profiler finds the debug files");
    }
    ways.push("fold the addresses away with the option `drop` unresolved");
    ways.join(", or ")
}

/// The self cost of bare addresses, by the path of each binary that has any.
fn unnamed_costs(profile: &Profile) -> BTreeMap<&str, i64> {
    // `None` for a frame that has a name.
    let is_unnamed = |frame: &Frame| frame.address != 0 && profile.is_unresolved(frame.function);
    let mut frame_costs: Vec<_> = profile.frames.iter().map(|frame| is_unnamed(frame).then_some(0)).collect();
    let mut by_path = BTreeMap::new();
    if frame_costs.iter().all(Option::is_none) {
        return by_path;
    }
    for (stack, value) in recorded_values(profile, profile.default_metric()) {
        let leaf = profile.stacks[stack.index()].frame;
        if let Some(cost) = &mut frame_costs[leaf.index()] {
            *cost += value;
        }
    }
    for (frame, cost) in profile.frames.iter().zip(frame_costs) {
        let Some(cost) = cost else { continue };
        *by_path.entry(profile.binary_of(frame)).or_default() += cost;
    }
    by_path
}

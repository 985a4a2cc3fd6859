//! Following a function that a commit moved to another file, or renamed.
//!
//! It shows as one function that only the base has and one that only the new side has. They are the same if
//! they have the same place in the call graph:
//!
//! ```text
//! base: main -> split_words (40 calls, 9%) -> re.sub
//! new:  main -> break_words (40 calls, 9%) -> re.sub
//! ```
//!
//! Each round pairs those whose neighbours agree. A pair is a neighbour in the next round, so a whole module
//! that moved is followed from its edges inwards.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};

use super::measure::{BASE, Measured, NEW, largest};
use crate::ir::{FunctionId, Map, Profile, Set};
use crate::languages::javascript::split_number;

/// Two functions' callers, or callees, agree if this part of their cost goes through the same ones.
const SAME_NEIGHBOURS: f64 = 0.5;
/// A renamed function's calls are within this factor of what they were.
const SAME_CALLS: f64 = 1.1;
/// Where calls were not counted, its share of the run is within this one.
const SAME_SHARE: f64 = 1.6;
/// With fewer samples a function can be missing from one side by chance.
const LEAST_SAMPLES: f64 = 8.0;
/// A function is compared with at most this many others: those nearest in cost below its main caller.
const CANDIDATES: usize = 16;
const ROUNDS: usize = 8;

/// The functions that are one, as the base has it and as the new side does. Each side has so many samples
/// `per_cost`, and so many `runs`.
pub(super) fn moved_and_renamed(
    profile: &Profile,
    measured: &Measured,
    per_cost: [f64; 2],
    runs: [usize; 2],
) -> Vec<[FunctionId; 2]> {
    let totals = measured.totals();
    let samples = [BASE, NEW].map(|side| per_cost[side] * totals[side] * runs[side] as f64);
    let mut search = Search { profile, measured, samples, totals, successor: (0..measured.len()).collect() };
    let mut unpaired = [[true, false], [false, true]].map(|presence| {
        let alone = (0..measured.len()).filter(|&function| measured.presence(function) == presence);
        alone.filter(|&function| !is_pseudo_frame(search.name(function))).collect::<Vec<_>>()
    });
    let mut pairs = Vec::new();
    for _ in 0..ROUNDS {
        let mut paired = Set::default();
        for (old, new) in search.likely_pairs(&unpaired) {
            if !paired.contains(&old) && !paired.contains(&new) {
                paired.extend([old, new]);
                search.successor[old] = new;
                pairs.push([old, new].map(|function| FunctionId(function as u32)));
            }
        }
        if paired.is_empty() {
            break;
        }
        for functions in &mut unpaired {
            functions.retain(|function| !paired.contains(function));
        }
    }
    pairs
}

/// Frames such as `[no stack]` and `[kernel]` are not functions.
pub(super) fn is_pseudo_frame(name: &str) -> bool {
    name.starts_with('[') && name.ends_with(']')
}

/// V8 gives perf names such as `JS:*pay /app/cart.js:12:5`. This is `JS:*pay /app/cart.js` and line 12.
fn without_position(name: &str) -> (&str, Option<u32>) {
    let mut split = (name, None);
    while let Some((front, number)) = split_number(split.0) {
        split = (front, Some(number));
    }
    split
}

struct Search<'a> {
    profile: &'a Profile,
    measured: &'a Measured,
    samples: [f64; 2],
    totals: [f64; 2],
    /// Each function's number on the new side, which is its own until it is paired.
    successor: Vec<usize>,
}

/// The part of a function's cost that goes through each of its callers, or callees.
type Neighbours = BTreeMap<usize, f64>;

impl Search<'_> {
    fn name(&self, function: usize) -> &str {
        self.profile.name(FunctionId(function as u32))
    }

    /// The name without its class or namespace, which a move changes too.
    fn bare_name(&self, function: usize) -> &str {
        let (name, _) = without_position(self.name(function));
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_.:".contains(c));
        if is_plain { name.rsplit(['.', ':']).next().unwrap_or(name) } else { name }
    }

    fn file(&self, function: usize) -> &str {
        self.profile.file(FunctionId(function as u32))
    }

    fn share(&self, function: usize, side: usize) -> f64 {
        self.measured.inclusive(function)[side] / self.totals[side]
    }

    /// The pairs of a removed and a new function that could be one, the likeliest first.
    fn likely_pairs(&self, [removed, added]: &[Vec<usize>; 2]) -> Vec<(usize, usize)> {
        let added =
            added.iter().copied().sorted_by(|&a, &b| self.share(a, NEW).total_cmp(&self.share(b, NEW)));
        let by_name = added.clone().into_group_map_by(|&new| self.bare_name(new));
        let with_callers = |new: usize| {
            let callers = self.measured.edges_to(new).iter().map(|edge| Some(edge.caller));
            callers.pad_using(1, |_| None).map(move |caller| (caller, new))
        };
        let ranks: Map<_, _> = self.ranks(removed).into_iter().chain(self.ranks(added.as_slice())).collect();
        let by_caller = added.flat_map(with_callers).into_group_map();

        let mut scored = Vec::new();
        for &old in removed {
            let main_edge = largest(self.measured.edges_to(old).iter(), |edge| edge.cost[BASE]);
            let main_caller = main_edge.map(|edge| self.successor[edge.caller]);
            for list in chain(by_name.get(self.bare_name(old)), by_caller.get(&main_caller)) {
                let nearest = list.partition_point(|&new| self.share(new, NEW) < self.share(old, BASE));
                for &new in list.iter().skip(nearest.saturating_sub(CANDIDATES / 2)).take(CANDIDATES) {
                    // Functions of one name keep their order, but any of them may have become slower.
                    let in_order =
                        f64::from(self.bare_name(old) == self.bare_name(new) && ranks[&old] == ranks[&new]);
                    scored.extend(self.likeness(old, new).map(|likeness| (likeness + in_order, old, new)));
                }
            }
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().map(|(_, old, new)| (old, new)).collect()
    }

    /// For each of these functions, how many of its name they have in its file, and which of those it is.
    fn ranks(&self, functions: &[usize]) -> Vec<(usize, [usize; 2])> {
        let group = |&function: &usize| (self.bare_name(function), self.file(function));
        let line = |function: usize| {
            without_position(self.name(function)).1.unwrap_or(self.profile.functions[function].line)
        };
        let sorted = functions.iter().copied().sorted_by_key(|&id| (group(&id), line(id))).collect_vec();
        let namesakes = sorted.chunk_by(|a, b| group(a) == group(b));
        namesakes
            .flat_map(|all| all.iter().enumerate().map(|(rank, &function)| (function, [all.len(), rank])))
            .collect()
    }

    /// The larger, the more alike. `None` if they are different functions.
    fn likeness(&self, old: usize, new: usize) -> Option<f64> {
        let shares = [self.share(old, BASE), self.share(new, NEW)];
        let calls = [self.measured.calls[old][BASE], self.measured.calls[new][NEW]];
        let is_counted = calls[BASE] > 0.0 && calls[NEW] > 0.0;
        let samples = |side: usize| shares[side] * self.samples[side];
        if !is_counted && samples(BASE).min(samples(NEW)) < LEAST_SAMPLES {
            return None;
        }
        let callers = overlap(&self.callers_of(old, BASE), &self.callers_of(new, NEW));
        let callees = overlap(&self.callees_of(old, BASE), &self.callees_of(new, NEW));
        let has_same_name = self.bare_name(old) == self.bare_name(new);
        let is_same = if has_same_name {
            // Callees count only where there are some: every function without any looks the same.
            let calls_others = !self.measured.edges_from(old).is_empty();
            callers >= SAME_NEIGHBOURS || calls_others && callees >= 1.0 - (1.0 - SAME_NEIGHBOURS) / 2.0
        } else {
            let has_same_size =
                if is_counted { is_within(calls, SAME_CALLS) } else { is_within(shares, SAME_SHARE) };
            // Built-ins are not renamed. A function that moves as well must keep both its calls and its cost.
            let stays = self.file(old) == self.file(new) && self.file(old) != "~";
            let keeps_all =
                is_counted && is_within(shares, SAME_SHARE) && self.file(old) != "~" && self.file(new) != "~";
            callers >= SAME_NEIGHBOURS && callees >= SAME_NEIGHBOURS && has_same_size && (stays || keeps_all)
        };
        let nearness = shares[BASE].min(shares[NEW]) / shares[BASE].max(shares[NEW]).max(f64::MIN_POSITIVE);
        is_same.then_some(2.0 * f64::from(has_same_name) + callers + callees + nearness)
    }

    fn callers_of(&self, function: usize, side: usize) -> Neighbours {
        let edges = self.measured.edges_to(function).iter();
        parts(edges.map(|edge| (self.successor[edge.caller], edge.cost[side])))
    }

    /// The function's self cost stands among its callees, under a number that no function has.
    fn callees_of(&self, function: usize, side: usize) -> Neighbours {
        let edges = self.measured.edges_from(function).iter();
        let own = (usize::MAX, self.measured.own(function)[side]);
        parts(edges.map(|edge| (self.successor[edge.callee], edge.cost[side])).chain([own]))
    }
}

fn parts(costs: impl Iterator<Item = (usize, f64)> + Clone) -> Neighbours {
    let whole: f64 = costs.clone().map(|(_, cost)| cost).sum();
    let mut parts = Neighbours::default();
    for (neighbour, cost) in costs.filter(|&(_, cost)| cost > 0.0) {
        *parts.entry(neighbour).or_default() += cost / whole;
    }
    parts
}

/// From 0 for no neighbour in common to 1 for the same ones in the same parts, or none at all.
fn overlap(a: &Neighbours, b: &Neighbours) -> f64 {
    if a.is_empty() && b.is_empty() {
        return 1.0;
    }
    a.iter().filter_map(|(neighbour, part)| Some(part.min(*b.get(neighbour)?))).sum()
}

fn is_within([a, b]: [f64; 2], factor: f64) -> bool {
    a <= factor * b && b <= factor * a
}

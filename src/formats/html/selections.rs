//! The figures for each value of each label, and for their combinations, among which the page's selectors choose.
//!
//! Many choices mean the same samples. If `test_a` ran on thread 7 alone, and was recorded in `a.prof`, then
//! `test=test_a`, `source=a.prof` and `test=test_a` with `thread=7` are three choices of one *selection*.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::{Value, json};

use super::figures::{FRAMES, figures};
use super::pack::column;
use super::source::Listings;
use super::with;
use crate::error::Error;
use crate::ir::{FunctionId, Map, MetricId, Profile};
use crate::transform::{RollUpKey, Split};

/// The most labels that one choice names.
const MOST_LABELS: usize = 3;
/// Beyond this many selections, or rows of functions and caller-callee pairs in all metrics, no more are offered.
const MOST_SELECTIONS: usize = 5_000;
const MOST_ROWS: usize = 10_000_000;

/// Some labels, each with a value.
type Choice = Vec<(String, String)>;

/// A selection that has yet to be made: one part of one split.
struct Candidate<'a> {
    choices: Vec<Choice>,
    split: &'a Split<'a>,
    part: usize,
    cost: u64,
}

/// The selections, and how many choices were left out. Those of one label come first, the most costly first.
pub(super) fn of_labels(
    profile: &Profile,
    shown: &[MetricId],
    listings: Option<&Listings>,
) -> Result<(Vec<Value>, usize), Error> {
    let combinations = combinations(profile);
    let splits: Vec<Split> = combinations.iter().map(|keys| profile.split_by(keys)).collect();
    let candidates = candidates(profile, &combinations, &splits);

    let ids: Map<_, FunctionId> = profile.function_ids().map(|id| (profile.identity(id), id)).collect();
    let entries = profile.account().entries.iter().map(|entry| &*entry.path);
    let places: Map<&str, i64> = entries.zip(0..).collect();
    let frames = FRAMES / 2 / candidates.len().clamp(1, MOST_SELECTIONS);
    let mut selections = Vec::new();
    let mut omitted = 0;
    let mut rows = 0;
    for Candidate { choices, split, part, .. } in candidates {
        if selections.len() == MOST_SELECTIONS || rows > MOST_ROWS {
            omitted += choices.len();
            continue;
        }
        let part = split.part(part).profile;
        let in_report: Vec<FunctionId> = part.function_ids().map(|id| ids[&part.identity(id)]).collect();
        let inputs = part.about.recordings.iter().filter_map(|recording| recording.input());
        let inputs: BTreeSet<i64> = inputs.filter_map(|input| places.get(&*input.0)).copied().collect();
        let (figures, count) = figures(profile, &part, shown, frames);
        rows += count * shown.len();
        let selection = json!({
            "choices": choices,
            // The report's number for each function of the figures.
            "ids": column(in_report.iter().map(|id| id.0.into())),
            // The places in the account of the inputs that it has recordings of.
            "inputs": column(inputs),
            "lines": listings.map(|listings| listings.packed_costs_in(&part, &in_report)).transpose()?,
        });
        selections.push(with(selection, figures));
    }
    Ok((selections, omitted))
}

/// Each label that has several values, then each pair of those, and so on.
fn combinations(profile: &Profile) -> Vec<Vec<&str>> {
    let labels = profile.groups.iter().flat_map(|group| &group.labels);
    let mut keys: BTreeSet<&str> = labels.map(|label| &*label.key).collect();
    keys.retain(|key| profile.groups.iter().any(|group| group.label(key) != profile.groups[0].label(key)));
    let of_length = |length| keys.iter().copied().combinations(length);
    (1..=MOST_LABELS).flat_map(of_length).take(keys.len().max(64)).collect()
}

fn candidates<'a>(profile: &Profile, combinations: &[Vec<&str>], splits: &'a [Split]) -> Vec<Candidate<'a>> {
    let mut by_groups = BTreeMap::<&[usize], Candidate>::new();
    for (keys, split) in combinations.iter().zip(splits) {
        let by: Vec<RollUpKey> = keys.iter().map(|&key| RollUpKey::Label(key.into())).collect();
        let rows = profile.roll_up(&by, profile.default_metric());
        let costs: Map<_, _> = rows.iter().map(|row| (&row.values[..], row.own.value())).collect();
        for part in 0..split.len() {
            let values = split.values(part);
            let cost = costs.get(values).copied().flatten().unwrap_or(0).unsigned_abs();
            let candidate = Candidate { choices: Vec::new(), split, part, cost };
            let choice = keys.iter().map(|&key| key.into()).zip(values.iter().cloned()).collect();
            by_groups.entry(split.groups(part)).or_insert(candidate).choices.push(choice);
        }
    }
    by_groups.into_values().sorted_by_key(|it| (it.choices[0].len(), Reverse(it.cost))).collect()
}

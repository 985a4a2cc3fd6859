//! The source of the most costly functions, with the cost of each line.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;
use serde_json::{Value, json};

use super::pack::deflate;
use super::without_homes;
use crate::error::Error;
use crate::formats::writing::Homes;
use crate::formats::writing::listing::{Lister, ListingLine};
use crate::ir::{FunctionId, Metric, MetricId, Profile};

/// The most lines, of all metrics together. Each takes about 20 bytes once it is packed.
const MOST_LINES: usize = 40_000;
/// Longer lines, as in minified code, are cut.
const LONGEST_LINE: usize = 300;

/// A line's number, self cost, inclusive cost, whether those are estimates, and text.
type Line = (u32, i64, i64, bool, String);

/// For each metric that the page shows, the listings by function.
pub(super) struct Listings {
    metrics: Vec<Metric>,
    by_metric: Vec<BTreeMap<FunctionId, Value>>,
}

impl Listings {
    pub(super) fn new(profile: &Profile, shown: &[MetricId], roots: &[PathBuf]) -> Result<Self, Error> {
        let mut by_metric = Vec::new();
        for &metric in shown {
            let lister = Lister::new(profile, roots, metric)?;
            let mut functions = profile.functions(metric);
            functions.retain(|(_, costs)| costs.inclusive.value() != Some(0));
            functions.sort_by_key(|(_, costs)| Reverse(costs.inclusive.value().map(i64::abs)));

            let mut listings = BTreeMap::new();
            let mut lines = 0;
            for (function, costs) in functions {
                if lines > MOST_LINES / shown.len() {
                    break;
                }
                let listing = lister.listing(function.id, costs);
                lines += 1 + listing.lines.len();
                let for_page = listing.lines.iter().map(line).collect_vec();
                listings.insert(function.id, json!({"remarks": listing.remarks(), "lines": for_page}));
            }
            by_metric.push(listings);
        }
        Ok(Self { metrics: shown.iter().map(|&metric| profile.metrics[metric].clone()).collect(), by_metric })
    }

    /// As packed JSON.
    pub(super) fn packed(&self, homes: &Homes) -> String {
        deflate(without_homes(json!(self.by_metric), homes).as_bytes())
    }

    /// What the listed lines cost in a part of the profile, without their text. `in_report` has the report's id
    /// for each function of the part.
    pub(super) fn packed_costs_in(&self, part: &Profile, in_report: &[FunctionId]) -> Result<String, Error> {
        let mut by_metric = Vec::new();
        for (metric, listings) in self.metrics.iter().zip(&self.by_metric) {
            let mut costs = BTreeMap::<FunctionId, Vec<Line>>::new();
            if let Some(metric) = part.find_metric(|own| own == metric) {
                let lister = Lister::new(part, &[], metric)?;
                for (id, in_report) in part.function_ids().zip(in_report) {
                    if listings.get(in_report).is_some_and(|listing| listing["lines"].get(0).is_some()) {
                        costs.insert(*in_report, lister.lines_with_cost(id).iter().map(line).collect());
                    }
                }
            }
            by_metric.push(costs);
        }
        Ok(deflate(json!(by_metric).to_string().as_bytes()))
    }
}

fn line(line: &ListingLine) -> Line {
    let [own, inclusive] = [line.own, line.inclusive].map(|figure| figure.value().unwrap_or(0));
    let text = line.text.as_deref().unwrap_or_default().chars().take(LONGEST_LINE).collect();
    (line.number, own, inclusive, line.own.is_estimated() || line.inclusive.is_estimated(), text)
}

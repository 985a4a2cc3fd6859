//! The source of the most costly functions, with the cost of each line.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::pack::deflate;
use super::without_homes;
use crate::error::Error;
use crate::formats::writing::Homes;
use crate::formats::writing::listing::{Lister, ListingLine};
use crate::ir::{MetricId, Profile};

/// The most lines, of all metrics together. Each takes about 20 bytes once it is packed.
const MOST_LINES: usize = 40_000;
/// Longer lines, as in minified code, are cut.
const LONGEST_LINE: usize = 300;

#[derive(Serialize)]
struct Listing {
    remarks: Vec<String>,
    /// Each line's number, self cost, inclusive cost, whether that is an estimate, and text.
    lines: Vec<(u32, i64, i64, bool, String)>,
}

/// For each of the `shown` metrics, the listings by function, as packed JSON.
pub(super) fn packed(
    profile: &Profile,
    shown: &[MetricId],
    roots: &[PathBuf],
    homes: &Homes,
) -> Result<String, Error> {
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
            let for_page =
                Listing { remarks: listing.remarks(), lines: listing.lines.iter().map(line).collect() };
            listings.insert(function.id.0, for_page);
        }
        by_metric.push(listings);
    }
    Ok(deflate(without_homes(&by_metric, homes)?.as_bytes())?)
}

fn line(line: &ListingLine) -> (u32, i64, i64, bool, String) {
    let [own, inclusive] = [line.own, line.inclusive].map(|figure| figure.value().unwrap_or(0));
    let text = line.text.as_deref().unwrap_or_default().chars().take(LONGEST_LINE).collect();
    (line.number, own, inclusive, line.own.is_estimated() || line.inclusive.is_estimated(), text)
}

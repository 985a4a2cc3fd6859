//! The table of functions, as text, Markdown or CSV. For a call graph its figures are the recorded ones.

mod csv;
mod human;
mod sort;

use super::format::Format;
use super::writing::{Feature, FileType};
use crate::analysis::{Links, Places, Totals};
use crate::error::Error;
use crate::formats::writing::WriteOptions;
use crate::ir::FunctionId;
use crate::ir::Profile;
pub(crate) use sort::SortKey;

pub(super) const TEXT: Format = Format { input: None, output: Some((TEXT_TYPE, &human::Text)) };

pub(super) const MARKDOWN: Format = Format { input: None, output: Some((MARKDOWN_TYPE, &human::Markdown)) };

pub(super) const CSV: Format = Format { input: None, output: Some((CSV_TYPE, &csv::Csv)) };

pub(crate) const TEXT_TYPE: FileType = FileType {
    carries: "self and inclusive cost and calls of the top functions",
    loses: "stacks, labels, all metrics but one",
    features: &[Feature::Tabular, Feature::OneMetric],
    ..FileType::new("table", ".txt")
};

pub(crate) const MARKDOWN_TYPE: FileType = FileType {
    aliases: &["md"],
    carries: "the same as table",
    loses: "the same as table",
    features: &[Feature::Tabular, Feature::OneMetric],
    ..FileType::new("markdown", ".md")
};

pub(crate) const CSV_TYPE: FileType = FileType {
    carries: "self and inclusive cost and calls of every function, unrounded",
    loses: "the same as table",
    features: &[Feature::Tabular, Feature::OneMetric],
    ..FileType::new("csv", ".csv")
};

struct Row<'a> {
    place: usize,
    name: &'a str,
    file: &'a str,
    line: u32,
    totals: Totals,
}

/// A function's callers or callees. A neighbour's row has the callee's cost under that edge.
struct Neighbours<'a> {
    /// `caller` or `callee`.
    relation: &'static str,
    /// The function's place among the table's rows.
    of: usize,
    rows: Vec<Row<'a>>,
}

struct Table<'a> {
    metric: usize,
    places: Places,
    /// Sorted.
    rows: Vec<Row<'a>>,
    /// With `--callers` or `--callees`, what to show in place of the rows.
    neighbours: Option<Vec<Neighbours<'a>>>,
    warnings: Vec<String>,
}

impl<'a> Table<'a> {
    fn new(profile: &'a Profile, options: &WriteOptions) -> Result<Self, Error> {
        let mut keys = options.sort.iter().map(|key| SortKey::parse(key)).collect::<Result<Vec<_>, _>>()?;
        keys.extend([SortKey::Own, SortKey::Inclusive, SortKey::NameFileLine]);
        let asks_neighbours = options.callers.is_some() || options.callees.is_some();
        let (metric, places) =
            (profile.default_metric(), Places::new(profile, options.lines && !asks_neighbours));
        let row = |(place, totals): (usize, Totals)| {
            let (function, line) = places.list[place];
            Row { place, name: profile.name(function), file: profile.short_file(function), line, totals }
        };
        let sort = |rows: &mut Vec<Row>, keys: &[SortKey]| {
            rows.sort_by(|a, b| {
                keys.iter()
                    .map(|key| key.compare(a, b))
                    .find(|order| order.is_ne())
                    .unwrap_or(std::cmp::Ordering::Equal)
            });
        };
        // A function of a call graph is listed even if it was never seen to run, as pstats lists it.
        let mut is_recorded = vec![false; profile.functions.len()];
        profile
            .graph
            .nodes
            .iter()
            .for_each(|(_, function, _)| is_recorded[function.index()] = !places.by_line);
        let all = profile.totals(&places, metric).into_iter().enumerate();
        let mut rows: Vec<Row> = all
            .filter(|(place, totals)| {
                *totals != Totals::default() || is_recorded[places.list[*place].0.index()]
            })
            .map(row)
            .collect();
        sort(&mut rows, &keys);

        let (mut neighbours, mut warnings) = (Vec::new(), Vec::new());
        for (relation, pattern) in [("caller", &options.callers), ("callee", &options.callees)] {
            let Some(pattern) = pattern else { continue };
            let regex = crate::transform::regex(&format!("--{relation}s"), pattern)?;
            let is_match = |function: FunctionId| {
                regex.is_match(profile.name(function)) || regex.is_match(profile.file(function))
            };
            let (links, mut lists) = (Links::new(profile, &places), vec![Vec::new(); places.len()]);
            for (link, cost) in links.list.iter().zip(links.costs(metric)) {
                let (function, other) = if relation == "caller" {
                    (link.callee, link.caller)
                } else {
                    (link.caller, link.callee)
                };
                lists[function.index()].push((
                    other.index(),
                    Totals {
                        own: cost.own,
                        inclusive: cost.inclusive,
                        calls: link.calls,
                        ..Totals::default()
                    },
                ));
            }
            let before = neighbours.len();
            for (of, found) in
                rows.iter().enumerate().filter(|(_, found)| is_match(places.list[found.place].0))
            {
                let mut rows = lists[found.place].drain(..).map(row).collect();
                sort(&mut rows, if options.sort.is_empty() { &keys[1..] } else { &keys });
                neighbours.push(Neighbours { relation, of, rows });
            }
            warnings.extend(
                (neighbours.len() == before).then(|| format!("--{relation}s {pattern} matches no function")),
            );
        }
        neighbours.sort_by_key(|list| list.of);
        Ok(Self { metric, places, rows, neighbours: asks_neighbours.then_some(neighbours), warnings })
    }
}

/// How many rows to show.
fn limit(top: Option<usize>, default: usize) -> usize {
    Some(top.unwrap_or(default)).filter(|&top| top > 0).unwrap_or(usize::MAX)
}

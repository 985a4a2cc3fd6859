//! What a table shows, in whichever form. Each kind of rows adds its warnings to a list.

use std::path::PathBuf;

use super::sort;
use crate::analysis::{Costs, Places, Totals, place_totals};
use crate::error::Error;
use crate::formats::writing::listing::Listing;
use crate::formats::writing::{SortKey, WriteOptions};
use crate::ir::{Figure, Profile};
use crate::pattern::Pattern;
use crate::transform::{RollUpKey, RollUpRow, unknown_labels};

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub place: usize,
    pub name: &'a str,
    pub file: &'a str,
    pub line: u32,
    pub costs: Costs,
}

impl<'a> Row<'a> {
    fn new(profile: &'a Profile, places: &Places, place: usize, costs: Costs) -> Self {
        let (function, line) = places.list[place];
        Self { place, name: profile.name(function), file: profile.short_file(function), line, costs }
    }

    /// Self cost, inclusive cost and calls. Those per call follow from them.
    pub(super) fn figures(&self) -> [Figure; 3] {
        [self.costs.own, self.costs.inclusive, self.costs.calls]
    }
}

/// A function's callers or callees. A neighbour's row has the callee's cost under that edge.
pub(super) struct Neighbours<'a> {
    /// `caller` or `callee`.
    pub relation: &'static str,
    pub of: Row<'a>,
    pub rows: Vec<Row<'a>>,
}

/// The table of functions, or of lines.
pub(super) struct Table<'a> {
    pub places: Places,
    /// Sorted, as far as they are shown.
    pub rows: Vec<Row<'a>>,
    /// How many rows there are without `--rows`.
    pub all_rows: usize,
    /// With `--callers` or `--callees`, what to show in place of the rows.
    pub neighbours: Option<Vec<Neighbours<'a>>>,
}

impl<'a> Table<'a> {
    /// A table of which the first `most` rows will be shown.
    pub(super) fn new(
        profile: &'a Profile,
        options: &WriteOptions,
        most: usize,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let keys = options.sort_keys()?;
        let asks_neighbours = options.callers.is_some() || options.callees.is_some();
        let places = Places::new(profile, options.lines && !asks_neighbours);
        // A function of a call graph is listed even if it was never seen to run, as pstats lists it.
        let mut is_listed = vec![false; places.len()];
        for node in profile.graph.node_rows().filter(|_| !places.by_line) {
            is_listed[node.function.index()] = true;
        }
        let mut rows = Vec::new();
        for (place, totals) in place_totals(profile, &places, profile.default_metric()).iter().enumerate() {
            if *totals != Totals::default() || is_listed[place] {
                rows.push(Row::new(profile, &places, place, totals.costs()));
            }
        }

        let all_rows = rows.len();
        let test_of = |pattern: &Pattern| {
            let picked = pattern.picks(profile);
            let places = &places.list;
            move |row: &Row| picked[places[row.place].0.index()]
        };
        if !asks_neighbours {
            keep_matching(vec![&mut rows], &options.rows, test_of, warnings);
            sort::sort_first(&mut rows, most, &keys);
            return Ok(Self { places, rows, all_rows, neighbours: None });
        }
        sort::sort_first(&mut rows, all_rows, &keys);
        let mut lists = neighbours(profile, &places, &rows, options, warnings)?;
        // Without a key, neighbours go by inclusive cost.
        let keys = if keys.is_empty() { vec![SortKey::Inclusive, SortKey::NameFileLine] } else { keys };
        for list in &mut lists {
            sort::sort_first(&mut list.rows, most, &keys);
        }
        let listed = lists.iter_mut().map(|list| &mut list.rows).collect();
        keep_matching(listed, &options.rows, test_of, warnings);
        Ok(Self { places, rows, all_rows, neighbours: Some(lists) })
    }
}

/// A list for each of the `functions` that matches, in their order.
fn neighbours<'a>(
    profile: &'a Profile,
    places: &Places,
    functions: &[Row<'a>],
    options: &WriteOptions,
    warnings: &mut Vec<String>,
) -> Result<Vec<Neighbours<'a>>, Error> {
    let mut lists = Vec::new();
    for (relation, pattern) in [("caller", &options.callers), ("callee", &options.callees)] {
        let Some(pattern) = pattern else { continue };
        let picked = Pattern::of_option(&format!("{relation}s"), pattern)?.picks(profile);
        let mut by_function = vec![Vec::new(); places.len()];
        for edge in profile.edges(profile.default_metric()) {
            let [caller, callee] = [edge.caller.index(), edge.callee.index()];
            let (of, other) = if relation == "caller" { (callee, caller) } else { (caller, callee) };
            by_function[of].extend(picked[of].then(|| Row::new(profile, places, other, edge.costs)));
        }
        for (rank, &of) in functions.iter().enumerate().filter(|(_, row)| picked[row.place]) {
            lists.push((rank, Neighbours { relation, of, rows: std::mem::take(&mut by_function[of.place]) }));
        }
        if lists.iter().all(|(_, list)| list.relation != relation) {
            warnings.push(format!("the option `{relation}s` {pattern} matches no function"));
        }
    }
    lists.sort_by_key(|&(rank, _)| rank);
    Ok(lists.into_iter().map(|(_, list)| list).collect())
}

/// The rows of `--by`, sorted, and how many there are without `--rows`.
pub(super) fn rolled_up(
    profile: &Profile,
    options: &WriteOptions,
    warnings: &mut Vec<String>,
) -> Result<(Vec<RollUpRow>, usize), Error> {
    let mut rows = profile.roll_up(&options.by, profile.default_metric());
    sort::sort_rolled_up(&mut rows, &options.sort_keys()?)?;
    let all_rows = rows.len();
    warnings.extend(unknown_keys(profile, options));
    let test_of =
        |pattern| move |row: &RollUpRow| row.values.iter().any(|text| Pattern::is_match(pattern, text));
    keep_matching(vec![&mut rows], &options.rows, test_of, warnings);
    Ok((rows, all_rows))
}

/// A warning for each label of `--by` that no input has.
pub(crate) fn unknown_keys(profile: &Profile, options: &WriteOptions) -> Vec<String> {
    let labels: Vec<String> = options.by.iter().filter_map(RollUpKey::label).map(String::from).collect();
    unknown_labels(profile, "by", &labels)
}

/// The functions of `--list`.
pub(crate) fn listings<'a>(
    profile: &'a Profile,
    pattern: &Pattern,
    options: &WriteOptions,
    warnings: &mut Vec<String>,
) -> Result<Vec<Listing<'a>>, Error> {
    let here = [PathBuf::from(".")];
    let roots = if options.source_roots.is_empty() { &here[..] } else { &options.source_roots };
    let listings = profile.listings(pattern, roots, profile.default_metric())?;
    warnings.extend(listings.is_empty().then(|| format!("the option `list` {pattern} matches no function")));
    Ok(listings)
}

/// Keeps the rows that any of `--rows` matches, if it is given, and warns of each pattern that matches none.
pub(crate) fn keep_matching<'p, R, Test: Fn(&R) -> bool>(
    mut lists: Vec<&mut Vec<R>>,
    patterns: &'p [Pattern],
    test_of: impl Fn(&'p Pattern) -> Test,
    warnings: &mut Vec<String>,
) {
    let tests: Vec<Test> = patterns.iter().map(test_of).collect();
    for rows in &mut lists {
        rows.retain(|row| tests.is_empty() || tests.iter().any(|test| test(row)));
    }
    for (pattern, test) in patterns.iter().zip(&tests) {
        if !lists.iter().flat_map(|rows| rows.iter()).any(test) {
            warnings.push(format!("the option `rows` {pattern} matches no row"));
        }
    }
}

/// How many rows to show. With 0, that is all.
pub(crate) fn limit(top: Option<usize>, default: usize) -> usize {
    match top.unwrap_or(default) {
        0 => usize::MAX,
        top => top,
    }
}

//! What a table shows, in whichever form.

use super::sort;
use crate::analysis::{Costs, Places, Totals, place_totals};
use crate::error::Error;
use crate::formats::writing::{SortKey, WriteOptions};
use crate::ir::{Figure, MetricId, Profile};
use crate::pattern::Pattern;

pub(super) struct Row<'a> {
    pub place: usize,
    pub name: &'a str,
    pub file: &'a str,
    pub line: u32,
    pub costs: Costs,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    Caller,
    Callee,
}

impl Relation {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Caller => "caller",
            Self::Callee => "callee",
        }
    }
}

/// A function's callers or callees. A neighbour's row has the callee's cost under that edge.
pub(super) struct Neighbours<'a> {
    pub relation: Relation,
    /// The function's place among the table's rows.
    pub of: usize,
    pub rows: Vec<Row<'a>>,
}

/// What a table says of the rows beyond `--top`.
#[derive(Clone, Copy, Default)]
pub(super) struct Hidden {
    pub count: usize,
    own: i64,
    is_own_unknown: bool,
    is_own_estimated: bool,
    pub has_calls: bool,
    has_estimates: bool,
}

impl Hidden {
    pub(super) fn add_own(&mut self, own: Figure) {
        self.count += 1;
        self.own += own.value().unwrap_or(0);
        self.is_own_unknown |= own == Figure::Unknown;
        self.is_own_estimated |= own.is_estimated();
    }

    pub(super) fn add(&mut self, row: &Row) {
        self.add_own(row.costs.own);
        self.has_calls |= row.costs.calls != Figure::Unknown;
        self.has_estimates |= row.figures().iter().any(Figure::is_estimated);
    }

    /// Their self cost.
    pub(super) fn own(self) -> Figure {
        match (self.is_own_unknown, self.is_own_estimated) {
            (true, _) => Figure::Unknown,
            (false, true) => Figure::Estimated(self.own),
            (false, false) => Figure::Recorded(self.own),
        }
    }
}

pub(super) struct Table<'a> {
    profile: &'a Profile,
    pub metric: MetricId,
    pub places: Places,
    /// Sorted.
    pub rows: Vec<Row<'a>>,
    /// The rows that were dropped early, since they could not be among the top ones.
    pub hidden: Hidden,
    /// How many rows there are without `--rows`.
    pub all_rows: usize,
    /// With `--callers` or `--callees`, what to show in place of the rows.
    pub neighbours: Option<Vec<Neighbours<'a>>>,
    pub warnings: Vec<String>,
}

impl<'a> Table<'a> {
    /// A table of which the first `most` rows will be shown.
    pub(super) fn new(profile: &'a Profile, options: &WriteOptions, most: usize) -> Result<Self, Error> {
        let keys: Vec<SortKey> = options.sort.iter().map(|key| key.parse()).collect::<Result<_, _>>()?;
        let asks_neighbours = options.callers.is_some() || options.callees.is_some();
        let places = Places::new(profile, options.lines && !asks_neighbours);
        let metric = profile.default_metric();
        let mut table = Self {
            profile,
            metric,
            places,
            rows: Vec::new(),
            hidden: Hidden::default(),
            all_rows: 0,
            neighbours: None,
            warnings: Vec::new(),
        };
        let needs_every_row = asks_neighbours || !options.rows.is_empty();
        table.add_rows(if needs_every_row { usize::MAX } else { most }, &keys);
        table.all_rows = table.rows.len() + table.hidden.count;

        // Without a key, neighbours go by inclusive cost.
        let keys = if keys.is_empty() { &[SortKey::Inclusive, SortKey::NameFileLine] } else { &keys[..] };
        for (relation, pattern) in
            [(Relation::Caller, &options.callers), (Relation::Callee, &options.callees)]
        {
            if let Some(pattern) = pattern {
                table.add_neighbours(relation, pattern, keys)?;
            }
        }
        table.keep_rows(&options.rows);
        Ok(table)
    }

    /// With neighbours, it is their rows that are shown, and so those that must match.
    fn keep_rows(&mut self, patterns: &[Pattern]) {
        let test_of = |pattern: &Pattern| {
            let picked = pattern.picks(self.profile);
            let places = &self.places.list;
            move |row: &Row| picked[places[row.place].0.index()]
        };
        let lists = match &mut self.neighbours {
            Some(lists) => lists.iter_mut().map(|list| &mut list.rows).collect(),
            None => vec![&mut self.rows],
        };
        self.warnings.extend(keep_matching(lists, patterns, test_of));
    }

    fn row(&self, place: usize, costs: Costs) -> Row<'a> {
        let (function, line) = self.places.list[place];
        Row { place, name: self.profile.name(function), file: self.profile.short_file(function), line, costs }
    }

    /// Adds and sorts the places' rows, of which only the first `most` must be kept.
    fn add_rows(&mut self, most: usize, keys: &[SortKey]) {
        const SPARE_ROWS: usize = 1_000;
        // A function of a call graph is listed even if it was never seen to run, as pstats lists it.
        let mut is_listed = vec![false; self.places.len()];
        if !self.places.by_line {
            for node in self.profile.graph.node_rows() {
                is_listed[node.function.index()] = true;
            }
        }
        let all = place_totals(self.profile, &self.places, self.metric).into_iter().enumerate();
        let shown = all.filter(|(place, totals)| *totals != Totals::default() || is_listed[*place]);
        for (place, totals) in shown {
            self.rows.push(self.row(place, totals.costs()));
            if self.rows.len() / 2 > most.saturating_add(SPARE_ROWS) {
                sort::put_first(&mut self.rows, most, keys);
                for row in self.rows.drain(most..) {
                    self.hidden.add(&row);
                }
            }
        }
        sort::sort(&mut self.rows, keys);
    }

    /// Adds a list for each row that matches. The places must be functions.
    fn add_neighbours(&mut self, relation: Relation, pattern: &str, keys: &[SortKey]) -> Result<(), Error> {
        let option = format!("{}s", relation.name());
        let picked = Pattern::of_option(&option, pattern)?.picks(self.profile);
        let mut by_function = vec![Vec::new(); self.places.len()];
        for edge in self.profile.edges(self.metric) {
            match relation {
                Relation::Caller => by_function[edge.callee.index()].push((edge.caller, edge.costs)),
                Relation::Callee => by_function[edge.caller.index()].push((edge.callee, edge.costs)),
            }
        }
        let mut lists = Vec::new();
        for (of, row) in self.rows.iter().enumerate() {
            if picked[row.place] {
                let neighbours = by_function[row.place].iter();
                let mut rows: Vec<Row> =
                    neighbours.map(|&(other, costs)| self.row(other.index(), costs)).collect();
                sort::sort(&mut rows, keys);
                lists.push(Neighbours { relation, of, rows });
            }
        }
        if lists.is_empty() {
            self.warnings.push(format!("the option `{option}` {pattern} matches no function"));
        }
        let all = self.neighbours.get_or_insert_default();
        all.append(&mut lists);
        all.sort_by_key(|list| list.of);
        Ok(())
    }

    /// Whether any figure is an estimate.
    pub(super) fn has_estimates(&self) -> bool {
        let neighbours = self.neighbours.iter().flatten().flat_map(|list| &list.rows);
        let mut rows = self.rows.iter().chain(neighbours);
        self.hidden.has_estimates || rows.any(|row| row.figures().iter().any(Figure::is_estimated))
    }
}

impl Row<'_> {
    /// Self cost, inclusive cost and calls. Those per call follow from them.
    pub(super) fn figures(&self) -> [Figure; 3] {
        [self.costs.own, self.costs.inclusive, self.costs.calls]
    }
}

/// Keeps the rows that any of `--rows` matches, if it is given, and warns of each pattern that matches none.
pub(super) fn keep_matching<'p, R, Test: Fn(&R) -> bool>(
    mut lists: Vec<&mut Vec<R>>,
    patterns: &'p [Pattern],
    test_of: impl Fn(&'p Pattern) -> Test,
) -> Vec<String> {
    if patterns.is_empty() {
        return Vec::new();
    }
    let tests: Vec<Test> = patterns.iter().map(test_of).collect();
    for rows in &mut lists {
        rows.retain(|row| tests.iter().any(|test| test(row)));
    }
    let mut warnings = Vec::new();
    for (pattern, test) in patterns.iter().zip(&tests) {
        if !lists.iter().flat_map(|rows| rows.iter()).any(test) {
            warnings.push(format!("the option `rows` {pattern} matches no row"));
        }
    }
    warnings
}

/// The names of the figures that are estimates.
pub(super) fn estimated_columns(figures: &[Figure]) -> Vec<&'static str> {
    let named = ["self", "inclusive", "calls"].into_iter().zip(figures);
    named.filter(|(_, figure)| figure.is_estimated()).map(|(name, _)| name).collect()
}

/// How many rows to show.
pub(super) fn limit(top: Option<usize>, default: usize) -> usize {
    match top.unwrap_or(default) {
        0 => usize::MAX,
        top => top,
    }
}

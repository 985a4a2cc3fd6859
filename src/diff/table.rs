//! The figures of runs, as a plain table: a row for each place, and a [`Column`] for each test in each run.

use serde::{Serialize, de::DeserializeOwned};

use super::parts::CLOCK;
use crate::analysis::{Links, Places, place_totals};
use crate::ir::{Clock, FunctionId, Map, Metric, Profile};

/// The rows of the table. They are the functions of a profile in which all runs were matched.
///
/// By line, they are its lines and then its functions, each of which is made the caller of its lines. So cost
/// that only moves between the lines of a function is judged as cost that moves under a caller.
pub(super) struct Table<'a> {
    pub profile: &'a Profile,
    pub metric: &'a Metric,
    pub places: Places,
    /// By [identity](Profile::identity), the function that a function is measured as.
    pub ids: Map<(&'a str, &'a str, &'a str, u32), FunctionId>,
    is_cpu_time: bool,
}

/// One run, or one test in one run. A suite has thousands, so each has only its own rows, compressed.
#[derive(Clone, Debug)]
pub(super) struct Column {
    costs: Box<[u8]>,
    edges: Box<[u8]>,
    /// How many runs it is the sum of. It gives their mean.
    pub runs: usize,
    pub total: i64,
    /// Whether its times leave out waiting, and so also the waits for a free core.
    pub is_cpu_time: bool,
}

impl<'a> Table<'a> {
    pub(super) fn new(profile: &'a Profile, metric: &'a Metric, by_line: bool) -> Self {
        let ids = profile.function_ids().map(|id| (profile.identity(id), id)).collect();
        let is_cpu_time =
            profile.about.recordings.iter().all(|recording| recording.clock() == Some(Clock::Cpu));
        Self { profile, metric, places: Places::new(profile, by_line), ids, is_cpu_time }
    }

    pub(super) fn len(&self) -> usize {
        self.first_function() + self.profile.functions.len()
    }

    /// The row of the first function. Those before it are lines.
    pub(super) fn first_function(&self) -> usize {
        if self.places.by_line { self.places.len() } else { 0 }
    }

    /// The function of a row.
    pub(super) fn function(&self, row: usize) -> FunctionId {
        match row.checked_sub(self.first_function()) {
            Some(function) => FunctionId(function as u32),
            None => self.places.list[row].0,
        }
    }

    /// Measures a part of the table's profile, or a run whose functions were joined in the same way.
    /// Without `by_line`, the rows of lines stay empty.
    pub(super) fn column(&self, part: &Profile, by_line: bool) -> Column {
        let mut costs: Vec<(usize, [i64; 3])> = Vec::new();
        let mut edges: Vec<([usize; 2], [i64; 2])> = Vec::new();
        // A part numbers its functions anew. Its estimated stacks can have frames that the whole has not.
        let in_whole: Vec<_> = part.function_ids().map(|id| self.ids.get(&part.identity(id))).collect();
        let row_of = |function: usize| Some(self.first_function() + in_whole[function]?.index());

        if let Some(metric) = part.find_metric(|known| known == self.metric) {
            let functions = Places::new(part, false);
            for (function, totals) in place_totals(part, &functions, metric).iter().enumerate() {
                let own = if by_line { 0 } else { totals.own };
                costs.extend(row_of(function).map(|row| (row, [own, totals.inclusive, totals.calls.total])));
            }
            let links = Links::for_metric(part, &functions, metric);
            for (link, cost) in links.list.iter().zip(links.costs(metric)) {
                let ends = row_of(link.caller.index()).zip(row_of(link.callee.index()));
                let ends = ends.filter(|(caller, callee)| caller != callee);
                edges.extend(ends.map(|ends| (ends.into(), [cost.inclusive, link.calls.total])));
            }
            if by_line {
                let lines = Places::new(part, true);
                for (&(function, line), totals) in lines.list.iter().zip(place_totals(part, &lines, metric)) {
                    let Some(&function) = in_whole[function.index()] else { continue };
                    let within = self.places.within(function);
                    let found = self.places.list[within.clone()].binary_search_by_key(&line, |place| place.1);
                    let row = within.start + found.unwrap_or(0);
                    costs.push((row, [totals.own, totals.inclusive, totals.calls.total]));
                    edges.push(([self.first_function() + function.index(), row], [totals.own, 0]));
                }
            }
        }
        // pstats names no clock, so the pytest plugin says in a label which one it used.
        let is_cpu_time =
            self.is_cpu_time || part.groups.iter().all(|group| group.label(CLOCK) == Some("cpu"));
        let total = costs.iter().map(|(_, [own, ..])| own).sum();
        Column { costs: packed(&costs), edges: packed(&edges), runs: 1, total, is_cpu_time }
    }
}

fn packed(figures: &impl Serialize) -> Box<[u8]> {
    let varints = postcard::to_stdvec(figures).expect("numbers can be written");
    zstd::bulk::compress(&varints, 1).expect("only a lack of memory keeps bytes from being packed").into()
}

impl Column {
    /// Each row, with its self cost, its inclusive cost and its calls.
    pub(super) fn costs(&self) -> impl Iterator<Item = (usize, [f64; 3])> {
        self.means(&self.costs)
    }

    /// Each caller and callee, with the cost and the number of those calls. Direct recursion is left out.
    pub(super) fn edges(&self) -> impl Iterator<Item = ([usize; 2], [f64; 2])> {
        self.means(&self.edges)
    }

    pub(super) fn without_edges(&self) -> Self {
        Self { costs: self.costs.clone(), edges: packed(&Vec::<()>::new()), ..*self }
    }

    fn means<Key, const N: usize>(&self, bytes: &[u8]) -> impl Iterator<Item = (Key, [f64; N])>
    where
        (Key, [i64; N]): DeserializeOwned,
    {
        let varints = zstd::decode_all(bytes).expect("they were packed here");
        let sums: Vec<(Key, [i64; N])> = postcard::from_bytes(&varints).expect("they were written here");
        sums.into_iter().map(|(key, sums)| (key, sums.map(|sum| sum as f64 / self.runs as f64)))
    }
}

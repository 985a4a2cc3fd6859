//! Functions, their totals and the calls between them, as the library shows them.

use super::totals::place_totals;
use super::{Links, Places, percent};
use crate::ir::{Certainty, Cost, Detail, Estimated, Figure, FunctionId, MetricId, Profile};

/// What is known of a function, besides its cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionInfo<'a> {
    /// Its id in this profile.
    pub id: FunctionId,
    /// Its name, with nothing added.
    pub name: &'a str,
    /// Its mangled name, or the empty string.
    pub system_name: &'a str,
    /// Its source file as tables show it, or the empty string.
    pub file: &'a str,
    /// The path that opens that file, where it was recorded.
    pub path: &'a str,
    /// Its first line, or 0.
    pub first_line: u32,
}

/// The figures of a function, or of a callee under one caller, in one metric.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Costs {
    /// Self cost, in the metric's unit.
    pub own: Figure,
    /// Self cost and that of all callees, with recursion counted once.
    pub inclusive: Figure,
    /// All calls.
    pub calls: Figure,
    /// The calls that were not recursive.
    pub primitive_calls: Figure,
    /// Self cost per call.
    pub own_per_call: Figure<f64>,
    /// Inclusive cost per primitive call, as in Python's pstats.
    pub inclusive_per_call: Figure<f64>,
}

/// The calls from one function to another.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CallEdge {
    /// The function that calls.
    pub caller: FunctionId,
    /// The function that is called.
    pub callee: FunctionId,
    /// The callee's figures in those calls. There are none per call.
    pub costs: Costs,
}

/// A warning if some name had bytes that are not UTF-8: see [`decode`](crate::text::decode).
pub(crate) fn encoding_warning(profile: &Profile) -> Option<String> {
    let name =
        profile.strings.iter().find(|text| !text.is_ascii() && text.contains(char::REPLACEMENT_CHARACTER))?;
    Some(format!(
        "some names are not UTF-8, such as {name:.200}; they are kept apart from their UTF-8 forms, so save \
         their file as UTF-8"
    ))
}

impl Profile {
    /// One of this profile's functions.
    ///
    /// # Panics
    /// If the id is of another profile, and this one has fewer functions.
    pub fn function(&self, id: FunctionId) -> FunctionInfo<'_> {
        let function = self.functions[id.index()];
        FunctionInfo {
            id,
            name: self.name(id),
            system_name: self.strings.get(function.system_name),
            file: self.short_file(id),
            path: self.file(id),
            first_line: function.line,
        }
    }

    /// Every function with its totals in one metric, in the order of their ids. For a call graph these are
    /// the recorded figures, and not sums over estimated stacks.
    pub fn functions(&self, metric: MetricId) -> Vec<(FunctionInfo<'_>, Costs)> {
        let totals = place_totals(self, &Places::new(self, false), metric);
        self.function_ids().zip(totals).map(|(id, totals)| (self.function(id), totals.costs())).collect()
    }

    /// Every caller and callee, sorted by their ids: the edges that call graphs recorded, and the pairs of
    /// neighbouring frames in samples.
    pub fn edges(&self, metric: MetricId) -> Vec<CallEdge> {
        let links = Links::for_metric(self, &Places::new(self, false), metric);
        let figures = links.costs(metric).into_iter().zip(links.certainties(metric));
        let mut edges = Vec::with_capacity(links.list.len());
        for (link, (cost, certainty)) in links.list.iter().zip(figures) {
            let calls = if link.calls.total > 0 { certainty.calls } else { Certainty::Unknown };
            // An estimated edge gets the self cost of nested calls too, but not their inclusive cost.
            let inclusive = if certainty.inclusive == Certainty::Estimated {
                cost.inclusive.max(cost.own)
            } else {
                cost.inclusive
            };
            let costs = Costs {
                own: certainty.own.of(cost.own),
                inclusive: certainty.inclusive.of(inclusive),
                calls: calls.of(link.calls.total),
                primitive_calls: calls.of(link.calls.primitive),
                own_per_call: Figure::Unknown,
                inclusive_per_call: Figure::Unknown,
            };
            edges.push(CallEdge { caller: link.caller, callee: link.callee, costs });
        }
        edges
    }

    /// Whether some of [`Self::samples`] are estimates, because an input recorded only a call graph.
    pub fn is_estimated(&self) -> bool {
        self.has_graph() || self.groups.iter().any(|group| group.estimated.any())
    }
}

/// Which figures are estimates in a call graph whose edges all have the `needed` costs.
pub(crate) fn estimated_as_graph(profile: &Profile, needed: Detail) -> Estimated {
    let mut estimated = estimated_figures(profile);
    estimated.edges |= has_edges_with_less_than(profile, needed);
    estimated
}

pub(crate) fn has_edges_with_less_than(profile: &Profile, needed: Detail) -> bool {
    profile.graph.edges.keys.iter().any(|(_, edge)| edge.detail < needed)
}

/// A warning if the call graph's figures cannot all be true. Rounding explains a thousandth of the total.
/// cProfile also loses the self cost of some entries, so an inclusive cost may pass the total by a twentieth.
pub(crate) fn contradiction(profile: &Profile) -> Option<String> {
    let metric = profile.default_metric();
    if !profile.has_graph() || profile.metrics[metric].is_calls() {
        return None;
    }
    let mut sums = vec![Cost::default(); profile.functions.len()];
    for (_, frame, values) in profile.graph.own.iter() {
        sums[profile.frames[frame.index()].function.index()].own += values[metric];
    }
    for node in profile.graph.node_rows() {
        sums[node.function.index()].inclusive += node.inclusive()[metric];
    }
    let total: i64 = sums.iter().map(|sum| sum.own.abs()).sum();
    let most_inclusive = total.saturating_add(total / 20);
    let excess = |sum: &Cost| (sum.own - sum.inclusive).max(sum.inclusive - most_inclusive);
    let (id, worst) = profile.function_ids().zip(&sums).max_by_key(|(_, sum)| excess(sum))?;
    if excess(worst) <= total / 1000 + 1 {
        return None;
    }
    let what = if worst.own > worst.inclusive {
        "more self cost than inclusive cost".into()
    } else {
        format!("an inclusive cost of {} of the total", percent(worst.inclusive, total))
    };
    Some(format!(
        "the recorded figures contradict each other, and are kept as they are: {} has {what}; \
         profilers write that for threads, as cProfile does under CPython 3.12, and for coroutines",
        profile.name(id)
    ))
}

/// Which of the figures in tables are estimates, for some function or edge.
pub(crate) fn estimated_figures(profile: &Profile) -> Estimated {
    let groups = profile.groups.iter().filter(|group| !group.repeats_graph).map(|group| group.estimated);
    let mut estimated =
        groups.chain(profile.graph.estimates.values().copied()).fold(Estimated::NOTHING, |a, b| a | b);
    estimated.edges |= profile.graph.edges.keys.iter().any(|(_, edge)| edge.detail == Detail::Estimated);
    estimated
}

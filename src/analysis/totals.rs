//! Self cost, inclusive cost and calls per function or line.

use super::recorded::{RecordedCosts, edge_certainty, graph_shape, is_inclusive_estimated, recorded_costs};
use super::subtrees::{estimated_subtrees, outermost_stacks, stack_entries, subtree_sums, values_of_groups};
use super::{Costs, Places};
use crate::ir::{Calls, Certainty, Estimated, Figure, MetricId, Profile};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Totals {
    pub own: i64,
    /// With recursion counted once. For a call graph, what it recorded.
    pub inclusive: i64,
    pub calls: Calls,
    /// The parts of `own` and `inclusive` that come from inputs which recorded calls.
    pub counted_own: i64,
    pub counted_inclusive: i64,
    pub estimated: Estimated,
    pub has_estimated_calls: bool,
}

impl Totals {
    /// The figures, each as certain as it is.
    pub(crate) fn costs(&self) -> Costs {
        let own = Certainty::estimated_if(self.estimated.own);
        let inclusive = Certainty::estimated_if(self.estimated.inclusive);
        let calls = match self.calls.total {
            ..=0 => Certainty::Unknown,
            _ => Certainty::estimated_if(self.has_estimated_calls),
        };
        // A mean is known only if the calls are those of all the cost, and the metric has any.
        let has_means = self.own == self.counted_own
            && self.inclusive == self.counted_inclusive
            && (self.own, self.inclusive) != (0, 0);
        let per_call = |certainty: Certainty, cost: i64, count: i64| {
            if has_means && count > 0 {
                certainty.max(calls).of(cost as f64 / count as f64)
            } else {
                Figure::Unknown
            }
        };
        Costs {
            own: own.of(self.own),
            inclusive: inclusive.of(self.inclusive),
            calls: calls.of(self.calls.total),
            primitive_calls: calls.of(self.calls.primitive),
            own_per_call: per_call(own, self.own, self.calls.total),
            inclusive_per_call: per_call(inclusive, self.inclusive, self.calls.primitive),
        }
    }

    fn add_own(&mut self, cost: i64, counted: bool) {
        self.own += cost;
        self.counted_own += if counted { cost } else { 0 };
    }

    fn add_inclusive(&mut self, cost: i64, counted: bool) {
        self.inclusive += cost;
        self.counted_inclusive += if counted { cost } else { 0 };
    }
}

/// The totals of one metric for each place.
pub(crate) fn place_totals(profile: &Profile, places: &Places, metric: MetricId) -> Vec<Totals> {
    let mut totals = vec![Totals::default(); places.len()];
    add_sampled(profile, &mut totals, places, metric);
    mark_estimated_samples(profile, &mut totals, places, metric);
    // The edges matter only to lines, and to the calls below a function.
    let needs_edges = places.by_line || profile.metrics[metric].is_calls();
    let costs = needs_edges.then(|| recorded_costs(profile, metric, &graph_shape(profile)));
    add_recorded(profile, &mut totals, places, metric, costs.as_ref());
    if let Some(costs) = costs.filter(|_| places.by_line) {
        add_inclusive_of_lines(profile, &mut totals, places, metric, &costs);
    }
    totals
}

fn add_sampled(profile: &Profile, totals: &mut [Totals], places: &Places, metric: MetricId) {
    let place = |stack: usize| places.of(profile.stacks[stack].frame);
    let has_samples =
        |&counted: &bool| profile.groups.iter().any(|group| group.counted == counted && !group.repeats_graph);
    let values = |counted| values_of_groups(profile, metric, move |group| group.counted == counted);
    let with_sums = |counted| (counted, subtree_sums(profile, values(counted)));
    let (outermost, all_sums) = crate::parallel::join(
        profile.stacks.len() > 20_000,
        || outermost_stacks(profile, places.len(), place),
        || Vec::from_iter([false, true].into_iter().filter(has_samples).map(with_sums)),
    );
    for (counted, sums) in all_sums {
        for (stack, value) in values(counted) {
            totals[place(stack.index())].add_own(value, counted);
        }
        for stack in (1..sums.len()).filter(|&stack| outermost[stack]) {
            totals[place(stack)].add_inclusive(sums[stack], counted);
        }
    }
    for (stack, calls) in stack_entries(profile, |group| group.has_calls_for(&profile.metrics[metric])) {
        totals[place(stack.index())].calls += Calls::new(calls, outermost[stack.index()]);
    }
}

fn mark_estimated_samples(profile: &Profile, totals: &mut [Totals], places: &Places, metric: MetricId) {
    let place = |stack: usize| places.of(profile.stacks[stack].frame);
    for stack in estimated_subtrees(profile, metric) {
        totals[place(stack)].estimated.inclusive = true;
    }
    if profile.groups.iter().any(|group| group.estimated.own) {
        for (stack, value) in values_of_groups(profile, metric, |group| group.estimated.own) {
            if value != 0 {
                let totals = &mut totals[place(stack.index())];
                totals.estimated.own = true;
                totals.has_estimated_calls = true;
            }
        }
    }
}

fn add_recorded(
    profile: &Profile,
    totals: &mut [Totals],
    places: &Places,
    metric: MetricId,
    costs: Option<&RecordedCosts>,
) {
    for (id, frame, values) in profile.graph.own.iter() {
        let group = &profile.groups[id.index()];
        let function = profile.frames[frame.index()].function;
        let totals = &mut totals[places.of(frame)];
        totals.add_own(values[metric], group.counted);
        totals.estimated.own |= (group.estimated | profile.graph.estimated(id, function)).own;
    }
    for (row, node) in profile.graph.node_rows().enumerate() {
        // The calls and inclusive cost of a function belong to none of its lines, unless it has just one.
        if let [totals] = &mut totals[places.within(node.function)] {
            let inclusive = costs.map_or(node.inclusive()[metric], |costs| costs.inclusive[row]);
            let group = &profile.groups[node.group.index()];
            totals.add_inclusive(inclusive, group.counted);
            if group.has_calls_for(&profile.metrics[metric]) {
                totals.calls += node.calls();
            }
            totals.estimated.inclusive |= is_inclusive_estimated(profile, row, metric, costs);
        }
    }
}

/// No format records a line's inclusive cost: it is its self cost and the calls that it makes.
/// With recursion that can exceed the function's, and is then cut to it.
fn add_inclusive_of_lines(
    profile: &Profile,
    totals: &mut [Totals],
    places: &Places,
    metric: MetricId,
    costs: &RecordedCosts,
) {
    let shape = graph_shape(profile);
    let mut of_lines = vec![0; places.len()];
    let mut is_estimated = vec![false; places.len()];
    for (_, frame, values) in profile.graph.own.iter() {
        of_lines[places.of(frame)] += values[metric];
    }
    for (row, (_, edge)) in profile.graph.edges.keys.iter().enumerate() {
        if profile.frames[edge.site.index()].function != edge.callee {
            of_lines[places.of(edge.site)] += costs.edge_inclusive[row];
            let certainty = edge_certainty(profile, row, metric, &shape).inclusive;
            is_estimated[places.of(edge.site)] |= certainty != Certainty::Recorded;
        }
    }
    let mut of_functions = vec![0; profile.functions.len()];
    for (node, &inclusive) in profile.graph.node_rows().zip(&costs.inclusive) {
        of_functions[node.function.index()] += inclusive;
    }
    for (place, &(function, _)) in places.list.iter().enumerate() {
        if places.within(function).len() > 1 {
            let most = of_functions[function.index()];
            let totals = &mut totals[place];
            totals.inclusive += of_lines[place].min(most);
            totals.estimated.inclusive |=
                is_estimated[place] || totals.estimated.own || of_lines[place] > most;
        }
    }
}

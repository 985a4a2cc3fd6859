//! Self cost, inclusive cost and calls per function or line.

use super::recorded::RecordedCosts;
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
        if counted {
            self.counted_own += cost;
        }
    }

    fn add_inclusive(&mut self, cost: i64, counted: bool) {
        self.inclusive += cost;
        if counted {
            self.counted_inclusive += cost;
        }
    }
}

impl Profile {
    /// The totals of one metric for each place.
    pub(crate) fn totals(&self, places: &Places, metric: MetricId) -> Vec<Totals> {
        let mut totals = vec![Totals::default(); places.len()];
        self.add_sampled(&mut totals, places, metric);
        self.mark_estimated_samples(&mut totals, places, metric);
        // The edges matter only to lines, and to the calls below a function.
        let needs_edges = places.by_line || self.metrics[metric].is_calls();
        let costs = needs_edges.then(|| self.recorded_costs(metric, &self.graph_shape()));
        self.add_recorded(&mut totals, places, metric, costs.as_ref());
        if let Some(costs) = costs.filter(|_| places.by_line) {
            self.add_inclusive_of_lines(&mut totals, places, metric, &costs);
        }
        totals
    }

    fn add_sampled(&self, totals: &mut [Totals], places: &Places, metric: MetricId) {
        let place = |stack: usize| places.of(self.stacks[stack].frame);
        let has_samples = |&counted: &bool| {
            self.groups.iter().any(|group| group.counted == counted && !group.repeats_graph)
        };
        let values = |counted| self.values_of_groups(metric, move |group| group.counted == counted);
        let outermost = self.outermost(places.len(), place);
        for counted in [false, true].into_iter().filter(has_samples) {
            let sums = self.subtree_sums(values(counted));
            for (stack, value) in values(counted) {
                totals[place(stack.index())].add_own(value, counted);
            }
            for stack in (1..sums.len()).filter(|&stack| outermost[stack]) {
                totals[place(stack)].add_inclusive(sums[stack], counted);
            }
        }
        for (stack, calls) in self.entries() {
            totals[place(stack.index())].calls += Calls::new(calls, outermost[stack.index()]);
        }
    }

    fn mark_estimated_samples(&self, totals: &mut [Totals], places: &Places, metric: MetricId) {
        let place = |stack: usize| places.of(self.stacks[stack].frame);
        for stack in self.estimated_subtrees(metric) {
            totals[place(stack)].estimated.inclusive = true;
        }
        if self.groups.iter().any(|group| group.estimated.own) {
            for (stack, value) in self.values_of_groups(metric, |group| group.estimated.own) {
                if value != 0 {
                    let totals = &mut totals[place(stack.index())];
                    totals.estimated.own = true;
                    totals.has_estimated_calls = true;
                }
            }
        }
    }

    fn add_recorded(
        &self,
        totals: &mut [Totals],
        places: &Places,
        metric: MetricId,
        costs: Option<&RecordedCosts>,
    ) {
        for (id, frame, values) in self.graph.own.iter() {
            let group = &self.groups[id.index()];
            let function = self.frames[frame.index()].function;
            let totals = &mut totals[places.of(frame)];
            totals.add_own(values[metric], group.counted);
            totals.estimated.own |= (group.estimated | self.graph.estimated(id, function)).own;
        }
        for (row, node) in self.graph.node_rows().enumerate() {
            // The calls and inclusive cost of a function belong to none of its lines, unless it has just one.
            if let [totals] = &mut totals[places.within(node.function)] {
                let inclusive = costs.map_or(node.inclusive()[metric], |costs| costs.inclusive[row]);
                totals.add_inclusive(inclusive, self.groups[node.group.index()].counted);
                totals.calls += node.calls();
                totals.estimated.inclusive |= self.is_inclusive_estimated(row, metric, costs);
            }
        }
    }

    /// No format records a line's inclusive cost: it is its self cost and the calls that it makes.
    /// With recursion that can exceed the function's, and is then cut to it.
    fn add_inclusive_of_lines(
        &self,
        totals: &mut [Totals],
        places: &Places,
        metric: MetricId,
        costs: &RecordedCosts,
    ) {
        let shape = self.graph_shape();
        let mut of_lines = vec![0; places.len()];
        let mut is_estimated = vec![false; places.len()];
        for (_, frame, values) in self.graph.own.iter() {
            of_lines[places.of(frame)] += values[metric];
        }
        for (row, (_, edge)) in self.graph.edges.keys.iter().enumerate() {
            if self.frames[edge.site.index()].function != edge.callee {
                of_lines[places.of(edge.site)] += costs.edge_inclusive[row];
                let certainty = self.edge_certainty(row, metric, &shape).inclusive;
                is_estimated[places.of(edge.site)] |= certainty != Certainty::Recorded;
            }
        }
        let mut of_functions = vec![0; self.functions.len()];
        for (node, &inclusive) in self.graph.node_rows().zip(&costs.inclusive) {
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
}

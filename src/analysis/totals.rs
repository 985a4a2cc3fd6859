//! Self cost, inclusive cost and calls per function or line.

use super::Places;
use crate::ir::Profile;

/// How often something was called. All zero where no input recorded calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Calls {
    pub total: i64,
    /// The calls that were not made, directly or not, from within another.
    pub primitive: i64,
}

impl Calls {
    pub(super) fn add(&mut self, total: i64, primitive: i64) {
        self.total += total;
        self.primitive += primitive;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Totals {
    pub own: i64,
    /// With recursion counted once. For a call graph, what it recorded.
    pub inclusive: i64,
    pub calls: Calls,
    /// The parts of `own` and `inclusive` that come from inputs which recorded calls.
    pub counted_own: i64,
    pub counted_inclusive: i64,
}

impl Totals {
    pub(crate) fn own_per_call(&self) -> Option<f64> {
        (self.calls.total > 0).then(|| self.counted_own as f64 / self.calls.total as f64)
    }

    /// Per primitive call, as in Python's pstats.
    pub(crate) fn inclusive_per_call(&self) -> Option<f64> {
        (self.calls.primitive > 0).then(|| self.counted_inclusive as f64 / self.calls.primitive as f64)
    }

    fn add(&mut self, own: i64, inclusive: i64, counted: bool) {
        self.own += own;
        self.inclusive += inclusive;
        if counted {
            self.counted_own += own;
            self.counted_inclusive += inclusive;
        }
    }
}

impl Profile {
    /// The totals of one metric for each place.
    pub(crate) fn totals(&self, places: &Places, metric: usize) -> Vec<Totals> {
        let mut totals = vec![Totals::default(); places.len()];
        self.add_sampled(&mut totals, places, metric);
        self.add_recorded(&mut totals, places, metric);
        totals
    }

    fn add_sampled(&self, totals: &mut [Totals], places: &Places, metric: usize) {
        let place = |stack: usize| places.of(self.stacks[stack].frame);
        let outermost = self.outermost(places.len(), place);
        for counted in [false, true] {
            if !self.groups.iter().any(|group| group.counted == counted && !group.shadow) {
                continue;
            }
            let samples =
                self.recorded_samples().filter(|(group, ..)| self.groups[group.index()].counted == counted);
            let values = samples.map(|(_, stack, values)| (stack, values[metric]));
            let own = |&(stack, value): &(crate::ir::StackId, i64)| {
                totals[place(stack.index())].add(value, 0, counted)
            };
            let sums = self.subtree_sums(values.inspect(own));
            for stack in (1..sums.len()).filter(|&stack| outermost[stack]) {
                totals[place(stack)].add(0, sums[stack], counted);
            }
        }
        for (stack, calls) in self.entries() {
            totals[place(stack.index())].calls.add(calls, if outermost[stack.index()] { calls } else { 0 });
        }
    }

    fn add_recorded(&self, totals: &mut [Totals], places: &Places, metric: usize) {
        let (graph, costs) = (&self.graph, self.recorded_costs(metric, &self.graph_shape()));
        // No format records a line's inclusive cost: it is its self cost and the calls that it makes.
        let mut of_lines = vec![Totals::default(); if places.by_line { places.len() } else { 0 }];
        for (group, frame, values) in graph.own.iter() {
            let counted = self.groups[group.index()].counted;
            totals[places.of(frame)].add(values[metric], 0, counted);
            of_lines.get_mut(places.of(frame)).into_iter().for_each(|line| line.inclusive += values[metric]);
        }
        for (&(_, edge), inclusive) in graph.edges.keys.iter().zip(&costs.edge_inclusive) {
            if places.by_line && self.frames[edge.site.index()].function != edge.callee {
                of_lines[places.of(edge.site)].inclusive += inclusive;
            }
        }
        let mut caps = vec![0; self.functions.len()];
        for ((group, function, values), &inclusive) in graph.nodes.iter().zip(&costs.inclusive) {
            let within = places.within(function);
            caps[function.index()] += inclusive;
            if within.len() == 1 {
                totals[within.start].add(0, inclusive, self.groups[group.index()].counted);
                totals[within.start].calls.add(values[0], values[1]);
            }
        }
        for (place, line) in of_lines.iter().enumerate() {
            let function = places.list[place].0;
            if places.within(function).len() > 1 {
                totals[place].inclusive += line.inclusive.min(caps[function.index()]);
            }
        }
    }
}

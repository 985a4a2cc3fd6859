//! The statistics of samplers, which know no calls.
//!
//! pyinstrument writes -1 for every count. Python 3.15's sampler writes counts of samples, and has a key for
//! each running line, so that several keys make one function.
//!
//! Both can count a sample twice in a recursive function's inclusive time: once for each of its lines or
//! calls on the stack. But no function costs more than its cycle, which is the self cost of the cycle's
//! members and the calls that leave it. For a function that calls only itself, that is exact.

use super::Clock;
use super::stats::{Numbers, Stats};
use crate::analysis::strongly_connected;
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::{
    Builder, Calls, Cost, Detail, Edge, Estimated, FrameId, Function, FunctionId, Interner, Metric, Period,
    StagedGraph, TIME, Unit,
};

/// Nanoseconds and samples.
type Costs = [i64; 2];

/// An entry of the file.
struct Row {
    function: usize,
    frame: FrameId,
    own: Costs,
    inclusive: Costs,
}

/// One of an entry's callers.
struct Call {
    caller: usize,
    site: FrameId,
    callee: usize,
    own: Costs,
    inclusive: Costs,
}

struct Graph {
    functions: Interner<FunctionId>,
    rows: Vec<Row>,
    calls: Vec<Call>,
}

/// A function's inclusive cost.
#[derive(Clone, Copy, Default)]
struct Inclusive {
    costs: Costs,
    is_estimated: bool,
}

pub(super) fn stage(stats: &Stats, sink: &mut Sink) -> Result<(), Fault> {
    let time = Metric::new(TIME, Unit::Nanoseconds);
    let mut metrics = vec![sink.declare(&time)?];
    let mut interval_ns = 0;
    if stats.counts_samples {
        metrics.push(sink.metric("samples", Unit::Count)?);
        interval_ns = interval_of(stats)?;
        sink.findings.timing.period = Some(Period::new(time.clone(), interval_ns));
    }
    sink.findings.default_metric = Some(time);
    let graph = Graph::new(stats, interval_ns, sink.builder)?;
    let inclusive = graph.inclusive();

    let mut staged =
        StagedGraph::new(sink.group(Vec::new(), false), metrics, graph.rows.len(), graph.calls.len());
    for row in &graph.rows {
        staged.push_own(row.frame, row.own);
    }
    for (&function, inclusive) in graph.functions.iter().zip(&inclusive) {
        staged.push_node(function, Calls::default(), inclusive.costs);
        if inclusive.is_estimated {
            staged.mark(function, Estimated::STACKS);
        }
    }
    let detail = if stats.counts_samples { Detail::Inclusive } else { Detail::Full };
    for call in &graph.calls {
        let callee = graph.functions[call.callee];
        let most = inclusive[call.callee].costs;
        if call.inclusive[0] > most[0] {
            staged.mark(callee, Estimated { edges: true, ..Estimated::NOTHING });
        }
        let cost = |metric: usize| Cost {
            own: call.own[metric],
            inclusive: call.inclusive[metric].min(most[metric]),
        };
        staged.push_edge(Edge { site: call.site, callee, detail }, Calls::default(), [0, 1].map(cost));
    }
    sink.record(0)?;
    Ok(sink.builder.add_graph(staged)?)
}

fn nanoseconds(seconds: f64) -> Result<i64, Fault> {
    Clock { per_second: 1e9, negative: 0 }.nanoseconds(seconds)
}

/// The time that one sample stands for.
fn interval_of(stats: &Stats) -> Result<i64, Fault> {
    let busiest = stats.entries.iter().map(|(_, entry)| entry.numbers).max_by_key(|numbers| numbers.calls);
    nanoseconds(busiest.map_or(0.0, |numbers| numbers.inclusive / numbers.calls.max(1) as f64))
}

/// The self and inclusive costs of an entry or a caller. The smaller count is that of the samples at the leaf.
fn costs_of(numbers: Numbers) -> Result<(Costs, Costs), Fault> {
    let own = [nanoseconds(numbers.own)?, numbers.primitive];
    let inclusive = [nanoseconds(numbers.inclusive)?, numbers.calls.max(0)];
    Ok((own, inclusive))
}

fn add(sums: &mut Costs, costs: Costs) {
    for (sum, cost) in sums.iter_mut().zip(costs) {
        // The builder refuses a file whose sums come to this.
        *sum = sum.saturating_add(cost);
    }
}

impl Graph {
    fn new(stats: &Stats, interval_ns: i64, builder: &mut Builder) -> Result<Self, Fault> {
        let mut keys = stats.intern(builder);
        if stats.counts_samples {
            for (function, frame) in &mut keys {
                let at_line = builder.function_fields(*function);
                *function = builder.function(Function { line: 0, ..at_line });
                *frame = builder.running(*function, at_line.line);
            }
        }
        let mut graph = Self { functions: Interner::default(), rows: Vec::new(), calls: Vec::new() };
        for (key, entry) in &stats.entries {
            let (function, frame) = keys[*key];
            let callee = graph.functions.intern(function) as usize;
            let (own, inclusive) = costs_of(entry.numbers)?;
            graph.rows.push(Row { function: callee, frame, own, inclusive });
            for &(caller_key, numbers, _) in &stats.callers[entry.callers.clone()] {
                let (caller, site) = keys[caller_key];
                let caller = graph.functions.intern(caller) as usize;
                let (mut own, mut inclusive) = costs_of(numbers)?;
                if stats.counts_samples {
                    let time = numbers.calls.checked_mul(interval_ns);
                    inclusive[0] = time.ok_or_else(|| Fault::too_large(Position::Whole))?;
                    own = Costs::default();
                }
                graph.calls.push(Call { caller, site, callee, own, inclusive });
            }
        }
        Ok(graph)
    }

    fn inclusive(&self) -> Vec<Inclusive> {
        let count = self.functions.len();
        let ends = self.calls.iter().map(|call| (call.caller, call.callee));
        let (components, _) = strongly_connected(count, ends, 0..count);
        let cycle_of = |function: usize| components[function] as usize;

        let mut functions = vec![Inclusive::default(); count];
        let mut row_counts = vec![0; count];
        let mut cycle_costs = vec![Costs::default(); count];
        for row in &self.rows {
            add(&mut functions[row.function].costs, row.inclusive);
            add(&mut cycle_costs[cycle_of(row.function)], row.own);
            row_counts[row.function] += 1;
        }
        let mut is_recursive = vec![false; count];
        let mut is_mutual = vec![false; count];
        for call in &self.calls {
            if cycle_of(call.caller) == cycle_of(call.callee) {
                is_recursive[call.caller] = true;
                is_mutual[call.caller] |= call.caller != call.callee;
            } else {
                add(&mut cycle_costs[cycle_of(call.caller)], call.inclusive);
            }
        }
        for (index, function) in functions.iter_mut().enumerate().filter(|&(index, _)| is_recursive[index]) {
            let most = cycle_costs[cycle_of(index)];
            let may_count_twice = row_counts[index] > 1 || function.costs[0] > most[0];
            function.is_estimated = is_mutual[index] && may_count_twice;
            function.costs = [0, 1].map(|metric| function.costs[metric].min(most[metric]));
        }
        functions
    }
}

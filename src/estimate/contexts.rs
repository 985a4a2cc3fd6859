//! Splits each function into contexts: one for each path into it that costs enough to matter.
//!
//! Functions are taken callers first. The calls on an arc keep their contexts apart as they go down a chain
//! of shared functions, so a dispatcher at its end still knows which call site each part came from.
//! An arc that closes a cycle starts afresh, with a context for each of its lanes.

use std::ops::Range;

use super::flows::Flow;
use super::network::Network;
use super::pairing::{self, Callee, Caller, Part};
use super::weights::Weights;

/// The share of the total below which calls get no context of their own.
const SMALLEST_CONTEXT: f64 = 3e-4;
/// The most pairs of a context and a callee in a whole profile, apart from those allowed for each arc.
const PAIR_BUDGET: f64 = 200_000.0;
/// The part of each callee that ignores the pairing, so that the fit can undo a wrong one.
const HEDGE: f64 = 0.04;

/// The graph with its functions split. Context 0 calls the roots.
pub(super) struct Contexts {
    /// Per function, its contexts.
    pub of_function: Vec<Range<u32>>,
    /// Per arc, the context of the calls that have none to themselves: outermost, then nested.
    pub of_arc: Vec<[u32; 2]>,
    /// Per context, the part of its cost that is self cost.
    pub own_shares: Vec<f64>,
    /// Per context, where its branches start; then where the last one's end.
    starts: Vec<u32>,
    branches: Vec<Branch>,
}

/// The part of an arc that is called from one context. Arcs that are too cheap to grow have none.
pub(super) struct Branch {
    pub arc: u32,
    /// Its part of the calling context's cost.
    pub cost_share: f64,
    /// Its calls for each call of that context.
    pub calls_per_call: f64,
    /// The callee's context, if it has its own: outermost, then nested.
    contexts: [Option<u32>; 2],
}

impl Contexts {
    pub fn branches(&self, context: u32) -> &[Branch] {
        &self.branches[self.starts[context as usize] as usize..self.starts[context as usize + 1] as usize]
    }

    /// The callee's context, which depends on whether the arc is on the stack already.
    pub fn target(&self, branch: &Branch, nested: bool) -> u32 {
        let lane = usize::from(nested);
        branch.contexts[lane].unwrap_or(self.of_arc[branch.arc as usize][lane])
    }
}

/// A lane of a branch that is large enough to give its callee a context.
struct Strand {
    branch: usize,
    nested: bool,
    part: Part,
    /// The context that it comes from.
    from: Caller,
}

struct Splitter<'a> {
    network: &'a Network,
    weights: &'a Weights,
    flows: &'a [Flow],
    smallest_context: f64,
    smallest_branch: f64,
    pairs_left: usize,
    contexts: Contexts,
    /// Per arc whose caller is done, its strands.
    strands: Vec<Vec<Strand>>,
}

/// `smallest_stack` is the cost below which no arc needs a branch; `share` scales the work.
pub(super) fn split(
    network: &Network,
    weights: &Weights,
    flows: &[Flow],
    smallest_stack: f64,
    share: f64,
) -> Contexts {
    let arcs = network.arcs.len();
    let mut splitter = Splitter {
        network,
        weights,
        flows,
        smallest_context: SMALLEST_CONTEXT.max(3.0 * smallest_stack),
        smallest_branch: smallest_stack,
        pairs_left: (PAIR_BUDGET * share) as usize + 4 * arcs,
        contexts: Contexts {
            of_function: vec![0..0; network.order.len()],
            of_arc: vec![[0; 2]; arcs],
            own_shares: Vec::new(),
            starts: vec![0],
            branches: Vec::new(),
        },
        strands: (0..arcs).map(|_| Vec::new()).collect(),
    };
    let (mut callers, mut callees) = (Vec::new(), Vec::new());
    for &function in &network.order {
        splitter.list_callees(function, &mut callees);
        splitter.open_contexts(function, callees.len(), &mut callers);
        splitter.add_branches(function, &callers, &callees);
    }
    splitter.contexts
}

impl Splitter<'_> {
    /// The lanes of an arc that have calls, each with whether it is the nested one.
    fn lanes(&self, arc: u32) -> impl Iterator<Item = (bool, Part)> + use<> {
        let (flow, arc) = (self.flows[arc as usize], &self.network.arcs[arc as usize]);
        let calls = if arc.has_nested_calls() { arc.primitive_calls } else { arc.calls };
        let nested =
            arc.has_nested_calls().then_some((true, Part { cost: flow.nested, calls: arc.calls - calls }));
        std::iter::once((false, Part { cost: flow.outermost, calls })).chain(nested)
    }

    fn list_callees(&self, function: u32, callees: &mut Vec<Callee>) {
        callees.clear();
        let outgoing = self.network.outgoing.of(function).iter();
        for &index in outgoing.filter(|&&arc| self.flows[arc as usize].total() >= self.smallest_branch) {
            let arc = &self.network.arcs[index as usize];
            callees.extend(self.lanes(index).map(|(nested, Part { cost, calls })| Callee {
                arc: index,
                nested,
                function: arc.callee,
                recursive: self.network.recursive[arc.callee as usize],
                passes_on: arc.passes_on,
                cost,
                calls,
                arc_calls: arc.calls,
            }));
        }
    }

    /// Makes the contexts of `function` and describes them in `callers`.
    fn open_contexts(&mut self, function: u32, callee_count: usize, callers: &mut Vec<Caller>) {
        let incoming = self.network.incoming.of(function);
        let (flows, smallest) = (self.flows, self.smallest_context);
        let is_large = |arc: &&u32| flows[**arc as usize].total() >= smallest;
        let rows: usize =
            incoming.iter().filter(is_large).map(|&arc| 2 + self.strands[arc as usize].len()).sum();
        let pairs = rows * callee_count.max(1);
        let may_split = pairs <= self.pairs_left;
        self.pairs_left -= if may_split { pairs } else { 0 };

        let first = self.contexts.own_shares.len() as u32;
        callers.clear();
        for &arc in incoming.iter().filter(|arc| may_split && is_large(arc)) {
            self.open_arc(arc, first, callers);
        }
        let mut pool = Caller::POOL;
        for &arc in incoming.iter().filter(|arc| !(may_split && is_large(arc))) {
            pool.cost += flows[arc as usize].total();
            pool.room += self.room(arc);
            pool.calls += self.network.arcs[arc as usize].calls;
            self.contexts.of_arc[arc as usize] = [first + callers.len() as u32; 2];
        }
        if function == self.network.top {
            pool = Caller { cost: 1.0, room: 1.0, calls: 1.0, ..pool };
        }
        if pool.calls > 0.0 {
            callers.push(pool);
        }
        self.contexts.of_function[function as usize] = first..first + callers.len() as u32;
    }

    /// What an arc's calls leave for their callees.
    fn room(&self, arc: u32) -> f64 {
        let cost = self.flows[arc as usize].total();
        (cost - self.weights.own[arc as usize]).max(cost * 1e-6)
    }

    /// Adds a context for each strand of an arc, and for what they leave of each lane.
    fn open_arc(&mut self, index: u32, first: u32, callers: &mut Vec<Caller>) {
        let arc = &self.network.arcs[index as usize];
        let strands = std::mem::take(&mut self.strands[index as usize]);
        for (nested, mut whole) in self.lanes(index).filter(|&(nested, _)| !(nested && arc.passes_on)) {
            if arc.passes_on {
                whole = Part { cost: self.flows[index as usize].total(), calls: arc.calls };
            }
            let lanes = if nested { 1..2 } else { 0..1 + usize::from(arc.passes_on) };
            let mut rest = whole;
            for strand in strands.iter().filter(|strand| strand.nested == nested) {
                let context = first + callers.len() as u32;
                self.contexts.branches[strand.branch].contexts[lanes.clone()].fill(Some(context));
                callers.push(self.caller(index, nested, strand.part, &strand.from));
                rest = Part { cost: rest.cost - strand.part.cost, calls: rest.calls - strand.part.calls };
            }
            if rest.cost > whole.cost * 1e-6 {
                callers.push(self.caller(index, nested, rest, &Caller::POOL));
            }
            self.contexts.of_arc[index as usize][lanes.start..].fill(first + callers.len() as u32 - 1);
        }
    }

    /// Describes a `part` of an arc's lane that comes `from` one context.
    fn caller(&self, index: u32, nested: bool, part: Part, from: &Caller) -> Caller {
        let (arc, flow) = (&self.network.arcs[index as usize], self.flows[index as usize]);
        let (cost, room) = (flow.total(), self.room(index));
        // A self cost that is a small part of the whole is overhead, the same in every call.
        let (by_cost, by_calls) = (part.cost / cost, part.calls.max(0.0) / arc.calls);
        let own = (cost - room) * ((1.0 - room / cost) * by_cost + room / cost * by_calls);
        let limit = if nested || arc.passes_on || !self.weights.recorded[index as usize] {
            f64::INFINITY
        } else if arc.repeats {
            flow.outermost * (1.0 - 1e-5)
        } else {
            room
        };
        let is_origin = from.origin_calls == 0.0;
        Caller {
            arc: index,
            nested,
            function: arc.caller,
            enters_cycle: from.enters_cycle || !arc.cyclic,
            cost: part.cost,
            room: (part.cost - own).max(room * by_cost * 0.1),
            limit: limit.min(from.limit),
            calls: part.calls.max(1e-6),
            origin_calls: if is_origin { self.network.calls[arc.caller as usize] } else { from.origin_calls },
        }
    }

    /// Deals the outgoing arcs of `function` to its contexts.
    fn add_branches(&mut self, function: u32, callers: &[Caller], callees: &[Callee]) {
        let deal = pairing::deal(callers, callees);
        let outflow = self.network.outgoing.of(function).iter().map(|&arc| self.flows[arc as usize].total());
        let scale = callers.iter().map(|caller| caller.room).sum::<f64>() / outflow.sum::<f64>();
        let branches = &mut self.contexts.branches;
        for (row, caller) in callers.iter().enumerate() {
            let start = branches.len();
            for (cell, callee) in (row * callees.len()..).zip(callees) {
                let (arc, part) = (callee.arc, deal.parts[cell]);
                let hedge = HEDGE * deal.unpaired[cell];
                let cost = (1.0 - HEDGE) * part.cost + hedge;
                let calls = (1.0 - HEDGE) * part.calls + callee.calls * hedge / callee.cost;
                if cost < self.smallest_branch / 2.0 {
                    continue;
                }
                if branches[start..].last().is_none_or(|branch| branch.arc != arc) {
                    branches.push(Branch { arc, cost_share: 0.0, calls_per_call: 0.0, contexts: [None; 2] });
                }
                let branch = branches.len() - 1;
                let Branch { cost_share, calls_per_call, .. } = &mut branches[branch];
                *cost_share = (*cost_share + cost * scale / caller.cost).min(1.0);
                *calls_per_call += calls / caller.calls;
                if part.cost >= self.smallest_context {
                    self.strands[arc as usize].push(Strand {
                        branch,
                        nested: callee.nested,
                        part,
                        from: *caller,
                    });
                }
            }
            self.contexts.own_shares.push((1.0 - caller.room / caller.cost).max(1e-9));
            self.contexts.starts.push(branches.len() as u32);
        }
    }
}

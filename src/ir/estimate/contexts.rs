//! Splits each function into contexts: one for each path into it that costs enough to matter.
//!
//! Functions are taken callers first. The calls on an arc keep their contexts apart as they go down a chain
//! of shared functions, so a dispatcher at its end still knows which call site each part came from.
//! An arc that closes a cycle starts afresh, as one context.

use std::ops::Range;

use super::network::Network;
use super::pairing::{self, Callee, Caller};
use super::weights::Weights;

/// The graph with its functions split. Context 0 calls the roots.
pub(super) struct Contexts {
    /// Per function, its contexts.
    pub of_function: Vec<Range<u32>>,
    /// Per arc, the context of the calls that have none to themselves.
    pub of_arc: Vec<u32>,
    /// Per context, where its branches start; then where the last one's end.
    starts: Vec<u32>,
    branches: Vec<Branch>,
}

/// The part of an arc that is called from one context.
pub(super) struct Branch {
    pub arc: u32,
    /// Its part of the calling context's cost.
    pub cost_share: f64,
    /// Its calls for each call of that context.
    pub calls_per_call: f64,
    context: Option<u32>,
}

impl Contexts {
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn branches(&self, context: u32) -> &[Branch] {
        &self.branches[self.starts[context as usize] as usize..self.starts[context as usize + 1] as usize]
    }

    /// The callee's context.
    pub fn target(&self, branch: &Branch) -> u32 {
        branch.context.unwrap_or(self.of_arc[branch.arc as usize])
    }
}

/// A branch that is large enough to give its callee a context.
struct Strand {
    branch: u32,
    cost: f64,
    calls: f64,
    limit: f64,
}

struct Splitter<'a> {
    network: &'a Network,
    weights: &'a Weights,
    flows: &'a [f64],
    smallest: f64,
    /// How many more pairs of a context and an arc may be weighed.
    pairs_left: usize,
    contexts: Contexts,
    /// Per arc whose caller is done, its strands.
    strands: Vec<Vec<Strand>>,
}

pub(super) fn split(network: &Network, weights: &Weights, flows: &[f64], share: f64) -> Contexts {
    let arcs = network.arcs.len();
    let mut splitter = Splitter {
        network,
        weights,
        flows,
        smallest: (2e-4_f64 / share.sqrt()).min(5e-3),
        pairs_left: (300_000.0 * share) as usize + 4 * arcs,
        contexts: Contexts {
            of_function: vec![0..0; network.order.len()],
            of_arc: vec![0; arcs],
            starts: vec![0],
            branches: Vec::with_capacity(arcs),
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
    fn list_callees(&self, function: u32, callees: &mut Vec<Callee>) {
        callees.clear();
        callees.extend(self.network.outgoing.of(function).iter().map(|&arc| Callee {
            cost: self.flows[arc as usize],
            calls: self.network.arcs[arc as usize].calls,
        }));
    }

    /// Makes the contexts of `function` and describes them in `callers`.
    fn open_contexts(&mut self, function: u32, callee_count: usize, callers: &mut Vec<Caller>) {
        let incoming = self.network.incoming.of(function);
        let is_large = |arc: u32| self.flows[arc as usize] >= self.smallest;
        let large = incoming.iter().filter(|&&arc| is_large(arc));
        let pairs = callee_count * large.map(|&arc| 1 + self.strands[arc as usize].len()).sum::<usize>();
        let may_split = (1..=self.pairs_left).contains(&pairs);
        self.pairs_left -= if may_split { pairs } else { 0 };

        let first = self.contexts.len() as u32;
        callers.clear();
        for &arc in incoming {
            if may_split && self.flows[arc as usize] >= self.smallest {
                self.open_arc(arc, first, callers);
            }
        }
        let mut pool = Caller { arc: u32::MAX, cost: 0.0, room: 0.0, calls: 0.0, limit: 0.0 };
        for &arc in incoming.iter().filter(|&&arc| !may_split || self.flows[arc as usize] < self.smallest) {
            let whole = self.whole(arc);
            pool.cost += whole.cost;
            pool.room += whole.room;
            pool.calls += whole.calls;
            pool.limit += whole.limit;
            self.contexts.of_arc[arc as usize] = first + callers.len() as u32;
        }
        if function == self.network.top {
            pool = Caller { cost: 1.0, room: 1.0, calls: 1.0, limit: f64::INFINITY, ..pool };
        }
        if pool.calls > 0.0 {
            callers.push(pool);
        }
        self.contexts.of_function[function as usize] = first..first + callers.len() as u32;
    }

    /// All the calls on an arc, as one context.
    fn whole(&self, arc: u32) -> Caller {
        let (index, cost) = (arc as usize, self.flows[arc as usize]);
        let room = (cost - self.weights.own[index]).max(cost * 1e-6);
        let is_exact = self.weights.recorded[index] && !self.network.arcs[index].repeats;
        let limit = if is_exact { room } else { f64::INFINITY };
        Caller { arc, cost, room, calls: self.network.arcs[index].calls, limit }
    }

    /// Adds a context for each strand of an arc, and one for what they leave.
    fn open_arc(&mut self, arc: u32, first: u32, callers: &mut Vec<Caller>) {
        let whole = self.whole(arc);
        let start = callers.len();
        let mut rest = whole;
        for strand in std::mem::take(&mut self.strands[arc as usize]) {
            self.contexts.branches[strand.branch as usize].context = Some(first + callers.len() as u32);
            let limit = strand.limit.min(whole.limit);
            callers.push(Caller { cost: strand.cost, calls: strand.calls, limit, ..whole });
            rest.cost -= strand.cost;
            rest.calls -= strand.calls;
        }
        if rest.cost > whole.cost * 1e-6 {
            callers.push(Caller { calls: rest.calls.max(whole.calls * 1e-6), ..rest });
        }
        self.contexts.of_arc[arc as usize] = first + callers.len() as u32 - 1;

        // A self cost that is a small part of the whole is overhead, the same in every call.
        let own_part = 1.0 - whole.room / whole.cost;
        for part in &mut callers[start..] {
            let (by_cost, by_calls) = (part.cost / whole.cost, part.calls / whole.calls);
            let own = (whole.cost - whole.room) * (own_part * by_cost + (1.0 - own_part) * by_calls);
            part.room = (part.cost - own).max(whole.room * by_cost * 0.1);
        }
    }

    /// Deals the outgoing arcs of `function` to its contexts.
    fn add_branches(&mut self, function: u32, callers: &[Caller], callees: &[Callee]) {
        let arcs = self.network.outgoing.of(function);
        let shared = (callers.len() > 1).then(|| pairing::deal(callers, callees));
        let scale = callers.iter().map(|c| c.room).sum::<f64>() / callees.iter().map(|c| c.cost).sum::<f64>();
        for (row, caller) in callers.iter().enumerate() {
            let parts = shared.as_ref().map_or(callees, |parts| &parts[row * arcs.len()..][..arcs.len()]);
            for (&arc, part) in arcs.iter().zip(parts).filter(|(_, part)| part.cost > 0.0) {
                let branch = self.contexts.branches.len() as u32;
                self.contexts.branches.push(Branch {
                    arc,
                    cost_share: (part.cost * scale / caller.cost).min(1.0),
                    calls_per_call: part.calls / caller.calls,
                    context: None,
                });
                if shared.is_some() && part.cost >= self.smallest {
                    let strand = Strand { branch, cost: part.cost, calls: part.calls, limit: caller.limit };
                    self.strands[arc as usize].push(strand);
                }
            }
            self.contexts.starts.push(self.contexts.branches.len() as u32);
        }
    }
}

//! Splits each function into contexts: one for each path into it that costs enough to matter.
//!
//! Functions are taken callers first. The calls on an arc keep their contexts apart as they go down a chain
//! of shared functions, so a dispatcher at its end still knows which call site each of its calls came from.
//! An arc that closes a cycle starts afresh, with one context for its outermost calls and one for its nested ones.

use super::NEGLIGIBLE;
use super::flows::Flow;
use super::network::Network;
use super::pairing::{self, Callee, Caller, Calls};
use super::weights::Weights;
use crate::ir::Map;

/// The share of the total below which calls get no context of their own.
const SMALLEST_CONTEXT: f64 = 3e-4;
/// The most pairs of a context and a callee in a whole profile, apart from those allowed for each arc.
const PAIR_BUDGET: f64 = 30_000.0;
/// The part of each callee that ignores the pairing, so that the fit can undo a wrong one.
const SMOOTHING: f64 = 0.04;

/// The graph with its functions split. Context 0 calls the roots.
pub(super) struct Contexts {
    /// Per arc, the context of the calls that have none to themselves.
    pub of_arc: Vec<ByNesting<usize>>,
    /// Per context, the part of its cost that is self cost.
    pub own_shares: Vec<f64>,
    /// Per context, where its branches start; then where the last one's end.
    starts: Vec<usize>,
    branches: Vec<Branch>,
}

/// One value for an arc's outermost calls, and one for those that are made while it is on the stack already.
#[derive(Clone, Copy, Default)]
pub(super) struct ByNesting<T> {
    pub outermost: T,
    nested: T,
}

impl<T: Copy> ByNesting<T> {
    fn both(value: T) -> Self {
        Self { outermost: value, nested: value }
    }

    fn get(self, nested: bool) -> T {
        if nested { self.nested } else { self.outermost }
    }
}

/// The calls on an arc from one context. Arcs that are too cheap for a stack have none.
pub(super) struct Branch {
    pub arc: usize,
    /// Its part of the calling context's cost.
    pub cost_share: f64,
    /// Its calls for each call of that context.
    pub calls_per_call: f64,
    /// The callee's context, where these calls have their own.
    contexts: ByNesting<Option<u32>>,
}

impl Contexts {
    pub fn branches(&self, context: usize) -> &[Branch] {
        &self.branches[self.starts[context]..self.starts[context + 1]]
    }

    /// The callee's context, which depends on whether the arc is on the stack already.
    pub fn of_callee(&self, branch: &Branch, nested: bool) -> usize {
        match branch.contexts.get(nested) {
            Some(context) => context as usize,
            None => self.of_arc[branch.arc].get(nested),
        }
    }
}

/// The outermost or the nested calls of a branch, if they are large enough to give the callee a context.
struct LargeBranch {
    branch: usize,
    nested: bool,
    calls: Calls,
    /// The context that makes them.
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
    /// By arc, once its caller is done. Few arcs have any.
    large_branches: Map<usize, Vec<LargeBranch>>,
    /// The contexts of the function that is being split.
    callers: Vec<Caller>,
    /// What that function calls.
    callees: Vec<Callee>,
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
            of_arc: vec![ByNesting::default(); arcs],
            own_shares: Vec::new(),
            starts: vec![0],
            branches: Vec::new(),
        },
        large_branches: Map::default(),
        callers: Vec::new(),
        callees: Vec::new(),
    };
    for &function in &network.order {
        splitter.list_callees(function);
        splitter.open_contexts(function);
        splitter.add_branches(function);
    }
    splitter.contexts
}

impl Splitter<'_> {
    /// An arc's outermost calls and then its nested ones, if it has any. Each comes with whether it is nested.
    fn calls_by_nesting(&self, index: usize) -> impl Iterator<Item = (bool, Calls)> + use<> {
        let arc = &self.network.arcs[index];
        let flow = self.flows[index];
        let outermost_count = if arc.has_nested_calls() { arc.primitive_calls } else { arc.calls };
        let outermost = Calls { cost: flow.outermost, count: outermost_count };
        let nested = Calls { cost: flow.nested, count: arc.calls - outermost_count };
        std::iter::once((false, outermost)).chain(arc.has_nested_calls().then_some((true, nested)))
    }

    /// What an arc's calls spend in their callees.
    fn children_cost(&self, arc: usize) -> f64 {
        let cost = self.flows[arc].total();
        (cost - self.weights.own[arc]).max(cost * NEGLIGIBLE)
    }

    fn list_callees(&mut self, function: usize) {
        self.callees.clear();
        for &index in self.network.outgoing.of(function) {
            if self.flows[index].total() < self.smallest_branch {
                continue;
            }
            let arc = &self.network.arcs[index];
            for (nested, calls) in self.calls_by_nesting(index) {
                self.callees.push(Callee {
                    arc: index,
                    nested,
                    function: arc.callee,
                    recursive: self.network.recursive[arc.callee],
                    forwards: arc.forwards,
                    cost: calls.cost,
                    calls: calls.count,
                    arc_calls: arc.calls,
                });
            }
        }
    }

    /// The number of the context that is opened next.
    fn next_context(&self) -> usize {
        self.contexts.own_shares.len() + self.callers.len()
    }

    /// Makes the contexts of `function`: some for each large arc into it, and one that the other arcs share.
    fn open_contexts(&mut self, function: usize) {
        self.callers.clear();
        let incoming = self.network.incoming.of(function);
        let smallest = if self.spend_pairs(incoming) { self.smallest_context } else { f64::INFINITY };
        let flows = self.flows;
        let is_large = |arc: usize| flows[arc].total() >= smallest;
        for &arc in incoming.iter().filter(|&&arc| is_large(arc)) {
            self.open_arc(arc);
        }

        let mut shared = Caller::UNKNOWN;
        for &arc in incoming.iter().filter(|&&arc| !is_large(arc)) {
            shared.cost += flows[arc].total();
            shared.children_cost += self.children_cost(arc);
            shared.calls += self.network.arcs[arc].calls;
            self.contexts.of_arc[arc] = ByNesting::both(self.next_context());
        }
        if function == self.network.top {
            shared = Caller { cost: 1.0, children_cost: 1.0, calls: 1.0, ..shared };
        }
        if shared.calls > 0.0 {
            self.callers.push(shared);
        }
    }

    /// Takes from the budget what splitting a function with these arcs needs, and says whether there was enough.
    fn spend_pairs(&mut self, incoming: &[usize]) -> bool {
        let large = incoming.iter().filter(|&&arc| self.flows[arc].total() >= self.smallest_context);
        let most_contexts: usize =
            large.map(|arc| 2 + self.large_branches.get(arc).map_or(0, Vec::len)).sum();
        let pairs = most_contexts * self.callees.len().max(1);
        let Some(left) = self.pairs_left.checked_sub(pairs) else { return false };
        self.pairs_left = left;
        true
    }

    fn open_arc(&mut self, index: usize) {
        let arc = &self.network.arcs[index];
        let large_branches = self.large_branches.remove(&index).unwrap_or_default();
        if arc.forwards {
            let all = Calls { cost: self.flows[index].total(), count: arc.calls };
            self.open_calls(index, false, all, &large_branches);
        } else {
            for (nested, calls) in self.calls_by_nesting(index) {
                self.open_calls(index, nested, calls, &large_branches);
            }
        }
    }

    /// Adds a context for each large branch among `all` of these calls on an arc, and one for the rest.
    fn open_calls(&mut self, arc: usize, nested: bool, all: Calls, large_branches: &[LargeBranch]) {
        let mut rest = all;
        for large in large_branches.iter().filter(|large| large.nested == nested) {
            let context = Some(self.next_context() as u32);
            let contexts = &mut self.contexts.branches[large.branch].contexts;
            if !nested {
                contexts.outermost = context;
            }
            if nested || self.network.arcs[arc].forwards {
                contexts.nested = context;
            }
            self.callers.push(self.describe(arc, nested, large.calls, &large.from));
            rest.cost -= large.calls.cost;
            rest.count -= large.calls.count;
        }
        if rest.cost > all.cost * NEGLIGIBLE {
            self.callers.push(self.describe(arc, nested, rest, &Caller::UNKNOWN));
        }
        let last = self.next_context() - 1;
        if nested {
            self.contexts.of_arc[arc].nested = last;
        } else {
            self.contexts.of_arc[arc] = ByNesting::both(last);
        }
    }

    /// Describes the context of some `calls` on an arc, which come `from` one context of its caller.
    fn describe(&self, index: usize, nested: bool, calls: Calls, from: &Caller) -> Caller {
        let arc = &self.network.arcs[index];
        let arc_cost = self.flows[index].total();
        let arc_children = self.children_cost(index);
        let by_cost = calls.cost / arc_cost;
        let by_count = calls.count.max(0.0) / arc.calls;
        // A self cost that is a small part of the whole is overhead, the same in every call.
        let children_share = arc_children / arc_cost;
        let own = (arc_cost - arc_children) * ((1.0 - children_share) * by_cost + children_share * by_count);
        let least_children = arc_children * by_cost * 0.1;
        Caller {
            arc: Some(index),
            nested,
            function: Some(arc.caller),
            enters_cycle: from.enters_cycle || !arc.cyclic,
            cost: calls.cost,
            children_cost: (calls.cost - own).max(least_children),
            largest_callee: self.largest_callee(index, nested).min(from.largest_callee),
            calls: calls.count.max(NEGLIGIBLE),
            origin_calls: from.origin_calls.or(Some(self.network.calls[arc.caller])),
        }
    }

    /// The most that the record lets a callee cost below these calls on an arc.
    fn largest_callee(&self, index: usize, nested: bool) -> f64 {
        let arc = &self.network.arcs[index];
        if nested || arc.forwards || !arc.has_both_costs {
            f64::INFINITY
        } else if arc.repeats {
            // A callee costs less than the call that it is in.
            self.flows[index].outermost * (1.0 - 1e-5)
        } else {
            self.children_cost(index)
        }
    }

    /// Divides the outgoing arcs of `function` among its contexts.
    fn add_branches(&mut self, function: usize) {
        let pairing = pairing::pair(&self.callers, &self.callees);
        let outflow: f64 =
            self.network.outgoing.of(function).iter().map(|&arc| self.flows[arc].total()).sum();
        let children_cost: f64 = self.callers.iter().map(|caller| caller.children_cost).sum();
        let scale = children_cost / outflow;
        let branches = &mut self.contexts.branches;
        for (row, caller) in self.callers.iter().enumerate() {
            let first_branch = branches.len();
            for (column, callee) in self.callees.iter().enumerate() {
                let paired = pairing.paired[(row, column)];
                let calls = smooth(paired, pairing.unpaired_costs[(row, column)], callee);
                if calls.cost < self.smallest_branch / 2.0 {
                    continue;
                }
                // An arc's outermost and nested calls share a branch.
                if branches[first_branch..].last().is_none_or(|branch| branch.arc != callee.arc) {
                    let contexts = ByNesting::default();
                    branches.push(Branch { arc: callee.arc, cost_share: 0.0, calls_per_call: 0.0, contexts });
                }
                let last = branches.len() - 1;
                let branch = &mut branches[last];
                branch.cost_share = (branch.cost_share + calls.cost * scale / caller.cost).min(1.0);
                branch.calls_per_call += calls.count / caller.calls;
                if paired.cost >= self.smallest_context {
                    let large =
                        LargeBranch { branch: last, nested: callee.nested, calls: paired, from: *caller };
                    self.large_branches.entry(callee.arc).or_default().push(large);
                }
            }
            self.contexts.own_shares.push((1.0 - caller.children_cost / caller.cost).max(1e-9));
            self.contexts.starts.push(branches.len());
        }
    }
}

/// Mixes a little of what a context would get of a callee without pairing into what it got.
fn smooth(paired: Calls, unpaired_cost: f64, callee: &Callee) -> Calls {
    let added_cost = SMOOTHING * unpaired_cost;
    Calls {
        cost: (1.0 - SMOOTHING) * paired.cost + added_cost,
        count: (1.0 - SMOOTHING) * paired.count + callee.calls * added_cost / callee.cost,
    }
}

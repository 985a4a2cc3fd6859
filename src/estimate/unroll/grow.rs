//! Grows one tree from the roots down, the costliest child first.

use super::shortfall::Shortfalls;
use super::whole::WholeCalls;
use super::{Branch, Plan, Sprout, TOP};

/// No arc is repeated below this depth.
const RECURSION_DEPTH: usize = 250;
/// A shortfall is paid only by nodes that it would fill this far, so that it does not break up large ones.
const LEAST_FILL: f64 = 0.7;
/// The most that a shortfall takes from the other branches.
const MOST_DIVERTED: f64 = 0.98;
/// Nodes below this share of the total pay no shortfall.
const SMALLEST_PAYER: f64 = 1e-3;
/// How much larger than a node's estimate its first whole call may be: if it is the first under its anchor,
/// a later one, or one for which a trial tree had no place.
const SLACK: Slack = Slack { first: 16.0, later: 4.0, overdue: 1e3 };
/// How much larger than what its anchor has left such an overdue call may be. Merged runs nest differently.
const OVERDRAFT: f64 = 1.2;
/// How much larger any call may be, since recorded costs are rounded.
const ROUNDING: f64 = 1.0001;
/// The limits of the factor by which other branches make up for the whole calls beside them.
const MAKE_UP: (f64, f64) = (0.02, 4.0);

struct Slack {
    first: f64,
    later: f64,
    overdue: f64,
}

/// How finely a tree is grown.
#[derive(Clone, Copy)]
pub(super) struct Grain {
    /// The cost below which a stack is left out.
    pub smallest: f64,
    /// What is left out of an arc adds up, and is grown as one stack whenever it reaches this cost.
    /// Deep recursion consists of small stacks, and would otherwise be missing altogether.
    pub lump: f64,
    /// The most nodes.
    pub budget: usize,
}

pub(super) struct Grown {
    pub sprouts: Vec<Sprout>,
    /// For each of [`Weights::targets`](super::Weights::targets), the cost of its outermost nodes.
    pub held: Vec<f64>,
}

/// Every stack that is large enough for the `grain`, unless there are more than its budget.
pub(super) fn grow(plan: &Plan, whole: &WholeCalls, shortfalls: &Shortfalls, grain: Grain) -> Option<Grown> {
    let (arcs, functions) = (plan.network.arcs.len(), plan.network.order.len());
    let mut grower = Grower {
        plan,
        grain,
        whole: whole.clone(),
        shortfalls: shortfalls.clone(),
        stack: Stack { plan, arcs: vec![0; arcs], functions: vec![0; functions], path: Vec::new() },
        buds: Vec::new(),
        left_out: vec![0.0; arcs],
        steps: 0,
        grown: Grown { sprouts: Vec::new(), held: vec![0.0; arcs + functions] },
    };
    grower.start();
    while let Some(bud) = grower.next_bud() {
        if grower.grown.sprouts.len() >= grain.budget || grower.steps > 64 * grain.budget {
            return None;
        }
        grower.open(bud);
    }
    Some(grower.grown)
}

/// A child that is yet to be grown.
#[derive(Clone, Copy)]
struct Bud {
    sprout: Sprout,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Its part of its parent's cost.
    Share,
    /// All calls of its arc.
    Whole,
    /// A lump, or a node below one.
    Lump,
}

/// A node on the path that is being grown.
struct Open {
    index: Option<u32>,
    arc: u32,
    function: u32,
    /// Where its children start among the buds.
    first_bud: usize,
    /// Whether it holds all calls of its function, so that its children's costs are recorded ones.
    is_sole: bool,
    /// The depth of the nearest node, itself included, whose cost is recorded and not estimated.
    anchor: usize,
    /// For an anchor, the cost that no whole call below it has taken, and whether any has taken some.
    left: f64,
    has_whole_call: bool,
}

/// The path, and how often each arc and function is on it.
struct Stack<'a> {
    plan: &'a Plan<'a>,
    arcs: Vec<u32>,
    functions: Vec<u32>,
    path: Vec<Open>,
}

impl Stack<'_> {
    fn has_arc(&self, arc: u32) -> bool {
        self.arcs[arc as usize] > 0
    }

    fn has_function(&self, function: u32) -> bool {
        self.functions[function as usize] > 0
    }

    /// Whether the record allows a call on an arc from here.
    fn allows(&self, index: u32) -> bool {
        let network = self.plan.network;
        let arc = &network.arcs[index as usize];
        !self.has_function(arc.callee)
            || (network.recursive[arc.callee as usize]
                && (!self.has_arc(index) || (arc.repeats && self.path.len() < RECURSION_DEPTH)))
    }

    fn push(&mut self, open: Open) {
        self.arcs[open.arc as usize] += 1;
        self.functions[open.function as usize] += 1;
        self.path.push(open);
    }

    fn pop(&mut self) {
        if let Some(open) = self.path.pop().filter(|open| open.index.is_some()) {
            self.arcs[open.arc as usize] -= 1;
            self.functions[open.function as usize] -= 1;
        }
    }
}

/// Cost that a node takes from its nested and whole calls, to pay the shortfall of another branch.
struct Diversion {
    arc: Option<u32>,
    cost: f64,
    /// The part that those calls keep.
    kept: f64,
}

struct Grower<'a> {
    plan: &'a Plan<'a>,
    grain: Grain,
    whole: WholeCalls,
    shortfalls: Shortfalls,
    stack: Stack<'a>,
    /// The children of the nodes on the path, the next one last.
    buds: Vec<Bud>,
    /// Per arc, the cost that was left out and that no lump has made up for.
    left_out: Vec<f64>,
    steps: usize,
    grown: Grown,
}

impl Grower<'_> {
    fn start(&mut self) {
        self.stack.path.push(Open {
            index: None,
            arc: TOP.arc,
            function: self.plan.network.top,
            first_bud: 0,
            is_sole: true,
            anchor: 0,
            left: f64::INFINITY,
            has_whole_call: false,
        });
        self.add_buds(&Bud { sprout: TOP, kind: Kind::Share });
    }

    /// Leaves the nodes that are done.
    fn next_bud(&mut self) -> Option<Bud> {
        while self.stack.path.last()?.first_bud == self.buds.len() {
            self.stack.pop();
        }
        self.buds.pop()
    }

    fn open(&mut self, bud: Bud) {
        let (network, Sprout { arc, cost, parent, .. }) = (self.plan.network, bud.sprout);
        let function = network.arcs[arc as usize].callee;
        if !self.stack.has_arc(arc) {
            self.grown.held[arc as usize] += cost;
        }
        if !self.stack.has_function(function) {
            self.grown.held[network.arcs.len() + function as usize] += cost;
        }
        // A recursive root's cost is a guess, but its function's is a bound.
        let as_root =
            if parent.is_none() { self.plan.weights.function_inclusive[function as usize] } else { 0.0 };
        let depth = self.stack.path.len();
        let above = &self.stack.path[depth - 1];
        let is_recorded = bud.kind == Kind::Whole || above.is_sole;
        self.stack.push(Open {
            index: Some(self.grown.sprouts.len() as u32),
            arc,
            function,
            first_bud: self.buds.len(),
            is_sole: is_recorded && network.incoming.of(function).len() == 1,
            anchor: if is_recorded { depth } else { above.anchor },
            left: cost.max(as_root) * ROUNDING,
            has_whole_call: false,
        });
        self.grown.sprouts.push(bud.sprout);
        self.add_buds(&bud);
    }

    /// Adds the children of `node`, which is the last on the path.
    fn add_buds(&mut self, node: &Bud) {
        let contexts = self.plan.contexts;
        let branches = contexts.branches(node.sprout.context);
        let (first, index) = (self.buds.len(), self.stack.path[self.stack.path.len() - 1].index);
        self.steps += branches.len();
        let diversion = self.divert(node.sprout.cost, branches);
        let make_up = self.add_whole_calls(&node.sprout, branches, diversion.kept);
        for branch in branches {
            if !self.whole.contains(branch.arc) && self.stack.allows(branch.arc) {
                let nested = self.stack.has_arc(branch.arc);
                let mut child = node.sprout.child(index, branch, contexts, nested);
                child.cost *= make_up * if nested { diversion.kept } else { 1.0 };
                child.cost += if diversion.arc == Some(branch.arc) { diversion.cost } else { 0.0 };
                self.add_share(child, node.kind == Kind::Lump);
            }
        }
        self.buds[first..].sort_by(|a, b| a.sprout.cost.total_cmp(&b.sprout.cost));
    }

    /// Adds a child if it is large enough, or if it completes a lump.
    fn add_share(&mut self, sprout: Sprout, below_lump: bool) {
        let Grain { smallest, lump, .. } = self.grain;
        let (needed, kind) = if below_lump { (lump / 2.0, Kind::Lump) } else { (smallest, Kind::Share) };
        if sprout.cost >= needed {
            return self.buds.push(Bud { sprout, kind });
        }
        let left_out = &mut self.left_out[sprout.arc as usize];
        *left_out += sprout.cost;
        if *left_out >= lump / 2.0 {
            *left_out -= lump;
            let sprout = Sprout { cost: lump, calls: sprout.calls * lump / sprout.cost, ..sprout };
            self.buds.push(Bud { sprout, kind: Kind::Lump });
        }
    }

    /// Pays the largest shortfall among the `branches` of a node, from those whose cost here is only a guess.
    fn divert(&mut self, cost: f64, branches: &[Branch]) -> Diversion {
        let nothing = Diversion { arc: None, cost: 0.0, kept: 1.0 };
        if cost < SMALLEST_PAYER {
            return nothing;
        }
        let (mut guessed, mut largest) = (0.0, (0.0, None));
        for branch in branches {
            if self.whole.contains(branch.arc) || self.stack.has_arc(branch.arc) {
                guessed += cost * branch.cost_share;
            } else if let Some(target) = self.target(branch.arc)
                && self.shortfalls.due(target) > largest.0
            {
                largest = (self.shortfalls.due(target), Some((branch.arc, target)));
            }
        }
        let (due, Some((arc, target))) = largest else { return nothing };
        if guessed <= 0.0 || due < guessed * LEAST_FILL {
            return nothing;
        }
        let paid = due.min(guessed * MOST_DIVERTED);
        self.shortfalls.pay(target, paid);
        Diversion { arc: Some(arc), cost: paid, kept: 1.0 - paid / guessed }
    }

    /// The recorded cost that a call from here, on an arc that is not on the path, would count towards.
    fn target(&self, arc: u32) -> Option<usize> {
        let Plan { network, weights, .. } = self.plan;
        let callee = network.arcs[arc as usize].callee;
        if weights.recorded[arc as usize] {
            self.stack.allows(arc).then_some(arc as usize)
        } else {
            (!self.stack.has_function(callee)).then_some(network.arcs.len() + callee as usize)
        }
    }

    /// Adds the largest whole calls that fit in `node`, and gives the factor for its other branches.
    ///
    /// A node's cost is an estimate that has lost some at every step below its anchor, so the first call may
    /// exceed it. `kept` is the part of these calls' usual share that has not been diverted.
    fn add_whole_calls(&mut self, node: &Sprout, branches: &[Branch], kept: f64) -> f64 {
        let Self { plan, grain, whole, shortfalls, stack, buds, .. } = self;
        let wholes = branches.iter().filter(|branch| whole.contains(branch.arc));
        let usual = node.cost * wholes.map(|branch| branch.cost_share).sum::<f64>();
        if usual <= 0.0 {
            return 1.0;
        }
        let others = node.cost * (1.0 - plan.contexts.own_shares[node.context as usize]) - usual;
        let (expected, room) = (usual * kept, usual * kept + others);
        let Open { index, function, anchor, .. } = stack.path[stack.path.len() - 1];
        let Open { left, has_whole_call, .. } = stack.path[anchor];
        let mut taken = 0.0;
        self.steps += whole.offer(function, |arc| {
            let cost = plan.flows[arc as usize].outermost;
            let is_overdue = shortfalls.due(arc as usize) > 0.0;
            let left = (left - taken) * if is_overdue { OVERDRAFT } else { 1.0 };
            let limit = match (taken > 0.0, is_overdue, has_whole_call) {
                (true, ..) => room - taken,
                (_, true, _) => expected * SLACK.overdue,
                (.., true) => expected * SLACK.later,
                _ => expected * SLACK.first,
            };
            let fits = (grain.smallest..=limit.min(left)).contains(&cost) && stack.allows(arc);
            if fits {
                let (context, calls) =
                    (plan.contexts.of_arc[arc as usize][0], plan.network.arcs[arc as usize].calls);
                buds.push(Bud {
                    sprout: Sprout { parent: index, arc, context, cost, calls },
                    kind: Kind::Whole,
                });
                taken += cost;
            }
            fits
        });
        let anchor = &mut stack.path[anchor];
        anchor.left -= taken;
        anchor.has_whole_call |= taken > 0.0;
        ((room - taken).min(anchor.left) / others.max(room * 1e-3)).clamp(MAKE_UP.0, MAKE_UP.1)
    }
}

//! Divides one function's callees among the contexts that it is called in.
//!
//! [`assign`] gives callees to the contexts that their counts and costs point to, the clearest cases first.
//! [`distribute`] divides each callee among the contexts that it was given to, or else among all.

mod assign;
mod distribute;
mod table;

use assign::Assignment;
use table::Table;

/// Per round, the odds that an assignment needs over the next best. In the last, the best one wins.
const ROUNDS: [f64; 3] = [100.0, 10.0, 1.0];

/// The calls of the function in one context.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    /// The incoming arc, unless several small ones share the context.
    /// The contexts of one arc are adjacent, and so are its nested ones.
    pub arc: Option<usize>,
    pub nested: bool,
    /// The function that the arc comes from.
    pub function: Option<usize>,
    /// Whether these calls have not been round any cycle yet, so that no callee is nested.
    pub enters_cycle: bool,
    pub cost: f64,
    /// The cost less the function's own: what the callees have to add up to.
    pub children_cost: f64,
    /// The most that a callee can cost here, by the recorded costs alone.
    pub largest_callee: f64,
    pub calls: f64,
    /// How often the function ran at which the path to this context starts.
    pub origin_calls: Option<f64>,
}

impl Caller {
    /// A context without calls, of which nothing is known.
    pub const UNKNOWN: Self = Self {
        arc: None,
        nested: false,
        function: None,
        enters_cycle: false,
        cost: 0.0,
        children_cost: 0.0,
        largest_callee: f64::INFINITY,
        calls: 0.0,
        origin_calls: None,
    };

    /// Whether what the record says about recursion allows the call.
    fn can_call(&self, callee: &Callee) -> bool {
        if callee.nested {
            return !self.enters_cycle;
        }
        let repeats_arc = self.arc == Some(callee.arc);
        let repeats_function = self.function == Some(callee.function);
        !repeats_arc && (callee.recursive || !repeats_function)
    }
}

/// The outermost or the nested calls of an outgoing arc. The nested ones come second, and their cost is a guess.
#[derive(Clone, Copy)]
pub(super) struct Callee {
    pub arc: usize,
    pub nested: bool,
    pub function: usize,
    pub recursive: bool,
    /// See [`Arc::forwards`](super::network::Arc::forwards).
    pub forwards: bool,
    pub cost: f64,
    pub calls: f64,
    /// The arc's outermost and nested calls together.
    pub arc_calls: f64,
}

/// Some of the calls on an arc.
#[derive(Clone, Copy, Default)]
pub(super) struct Calls {
    pub cost: f64,
    pub count: f64,
}

/// What each context gets of each callee.
pub(super) struct Pairing {
    pub paired: Table<Calls>,
    /// The costs as they would be if every callee were divided among all contexts.
    pub unpaired_costs: Table<f64>,
}

pub(super) fn pair(callers: &[Caller], callees: &[Callee]) -> Pairing {
    let mut rows_of_callee = vec![0..callers.len(); callees.len()];
    let unpaired_costs = distribute::costs(callers, callees, &rows_of_callee);
    let mut costs = unpaired_costs.clone();
    if callers.len() > 1 && callees.len() > 1 {
        let mut assignment = Assignment::new(callers, callees);
        for needed_odds in ROUNDS {
            if assignment.run_round(&costs, needed_odds, &mut rows_of_callee) {
                costs = distribute::costs(callers, callees, &rows_of_callee);
            }
        }
    }
    Pairing { paired: distribute::with_counts(callers, callees, costs), unpaired_costs }
}

fn total_cost(callees: &[Callee]) -> f64 {
    callees.iter().map(|callee| callee.cost).sum()
}

/// What the contexts spend in callees, for each unit of the callees' cost: 1, if the record is consistent.
fn cost_ratio(callers: &[Caller], callees: &[Callee]) -> f64 {
    let children_cost: f64 = callers.iter().map(|caller| caller.children_cost).sum();
    children_cost / total_cost(callees)
}

/// How many times `unit` goes into `count`, if it does so exactly. Both are estimates of whole numbers.
fn multiple(count: f64, unit: f64) -> Option<f64> {
    let times = (count / unit + 0.5) as u64 as f64;
    let is_exact = (count - times * unit).abs() < 0.05;
    (times >= 1.0 && unit > 0.95 && is_exact).then_some(times)
}

//! Deals one function's callees to the contexts that it is called in.
//!
//! A callee that runs 40 times for 1.2 s most likely belongs to the one caller that makes 40 calls for just
//! over 1.2 s. So [`homes`] gives callees to the contexts that their counts and costs point to, the clearest
//! cases first, and [`spread`] divides the others over the room that is left.
//!
//! The results are tables with a row for each [`Caller`] and a column for each [`Callee`].

mod homes;
mod spread;

use homes::Dealer;

/// Per round, the odds that a home needs over its best rival. In the last, the best one wins.
const ROUNDS: [f64; 3] = [100.0, 10.0, 1.0];

/// The calls of the function in one context.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    /// The incoming arc. Contexts that share it, and then their lane, are adjacent.
    pub arc: u32,
    pub nested: bool,
    /// The calling function.
    pub function: u32,
    /// Whether these calls have not been round any cycle yet, so that no callee is nested.
    pub enters_cycle: bool,
    pub cost: f64,
    /// The cost less the function's own: what the callees have to fill.
    pub room: f64,
    /// A bound on `room` that follows from recorded costs alone.
    pub limit: f64,
    pub calls: f64,
    /// How often the function that started this context ran; 0 if there is no single one.
    pub origin_calls: f64,
}

impl Caller {
    /// The context of all arcs that are too small for one of their own, while it is empty.
    pub const POOL: Self = Self {
        arc: u32::MAX,
        nested: false,
        function: u32::MAX,
        enters_cycle: false,
        cost: 0.0,
        room: 0.0,
        limit: f64::INFINITY,
        calls: 0.0,
        origin_calls: 0.0,
    };

    fn can_call(&self, callee: &Callee) -> bool {
        if callee.nested {
            !self.enters_cycle
        } else {
            self.arc != callee.arc && (callee.recursive || callee.function != self.function)
        }
    }
}

/// One lane of an outgoing arc. A nested lane follows the outermost one, and its cost is only a guess.
#[derive(Clone, Copy)]
pub(super) struct Callee {
    pub arc: u32,
    pub nested: bool,
    pub function: u32,
    pub recursive: bool,
    /// Whether the arc has two lanes that are to be dealt as one; see `Arc::passes_on`.
    pub passes_on: bool,
    pub cost: f64,
    pub calls: f64,
    /// The calls of both lanes.
    pub arc_calls: f64,
}

/// Some of the calls of an arc.
#[derive(Clone, Copy, Default)]
pub(super) struct Part {
    pub cost: f64,
    pub calls: f64,
}

/// Each callee's part in each context.
pub(super) struct Deal {
    pub parts: Vec<Part>,
    /// The costs as they would be if no callee had a home.
    pub unpaired: Vec<f64>,
}

pub(super) fn deal(callers: &[Caller], callees: &[Callee]) -> Deal {
    let mut homes = vec![0..callers.len(); callees.len()];
    let unpaired = spread::costs(callers, callees, &homes);
    let mut costs = unpaired.clone();
    if callers.len() > 1 && callees.len() > 1 {
        let mut dealer = Dealer::new(callers, callees);
        for needed_odds in ROUNDS {
            if dealer.settle(&costs, needed_odds, &mut homes) {
                costs = spread::costs(callers, callees, &homes);
            }
        }
    }
    Deal { parts: spread::parts(callers, callees, costs), unpaired }
}

/// The callers' room for each unit of the callees' cost: 1, if the record is consistent.
fn room_per_cost(callers: &[Caller], callees: &[Callee]) -> f64 {
    let room: f64 = callers.iter().map(|caller| caller.room).sum();
    room / callees.iter().map(|callee| callee.cost).sum::<f64>()
}

/// How many times `unit` goes into `count`, if it does so exactly.
fn multiple(count: f64, unit: f64) -> Option<f64> {
    let times = (count / unit + 0.5) as u64 as f64;
    (times >= 1.0 && unit > 0.95 && (count - times * unit).abs() < 0.05).then_some(times)
}

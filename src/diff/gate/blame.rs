//! Which of the functions that grew is the cause.
//!
//! When `tax` gets slower, so do its callers `checkout` and `main`. They only *pass on* its growth, and are not
//! listed. A caller is itself the cause if it makes more calls that cost what they did, if the rest of its own
//! work grew as well, or if the callee is further from the user's code, as a built-in is.

use std::cmp::Reverse;

use super::{Basis, Finding, Judge, Verdict};
use crate::diff::measure::{BASE, Edge, NEW};

/// How many standard errors show that the rest of a caller's work grew too.
const ALSO_GREW: f64 = 2.0;
/// And how much it must have gained, as a part of what the callees did.
const LEAST_PART: f64 = 0.15;
/// Callees come first, so one pass is enough without recursion.
const PASSES: usize = 8;
/// A culprit is looked for this many callers above a built-in.
const LONGEST_CHAIN: usize = 200;

/// How near code is to the user, who can change only their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::diff) enum Owner {
    /// A built-in or a comprehension, which is only a place where its caller's time goes.
    Caller,
    StandardLibrary,
    ThirdParty,
    #[default]
    User,
}

/// The findings that are causes, worst first. `suspects` has one or none for each place.
pub(super) fn culprits(judge: &Judge, suspects: Vec<Option<Finding>>) -> Vec<Finding> {
    let strongest = suspects
        .iter()
        .flatten()
        .max_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
    let Some(strongest) = strongest.cloned() else { return Vec::new() };
    let blame = Blame { judge, callers: judge.data.measured.edges_by_callee(), suspects };
    let passes_on = blame.causes_below();

    let mut causes: Vec<Option<Finding>> = blame.suspects.clone();
    for (place, below) in passes_on.iter().enumerate() {
        if below.is_some() {
            causes[place] = blame.without_callees(place);
        }
    }
    // What proves that a caller grew proves it of the cause too.
    for (suspect, below) in blame.suspects.iter().zip(&passes_on) {
        if let (Some(suspect), Some(cause)) = (suspect, below.and_then(|below| causes[below].as_mut())) {
            cause.verdict = cause.verdict.max(suspect.verdict);
        }
    }
    for place in 0..causes.len() {
        blame.hand_to_caller(place, &mut causes);
    }

    let mut findings: Vec<Finding> = causes.into_iter().flatten().collect();
    // In a cycle of calls, each member can pass on the growth of the next.
    if findings.iter().all(|finding| finding.verdict < strongest.verdict) {
        findings.push(strongest);
    }
    let owner = |finding: &Finding| judge.data.roles[finding.blamed].owner;
    let order = |finding: &Finding| Reverse((finding.verdict, owner(finding)));
    findings.sort_by(|a, b| order(a).cmp(&order(b)).then(b.added.total_cmp(&a.added)));
    findings
}

fn rank(finding: &Finding) -> (Verdict, f64) {
    (finding.verdict, finding.evidence)
}

struct Blame<'a> {
    judge: &'a Judge<'a>,
    callers: Vec<Vec<Edge>>,
    suspects: Vec<Option<Finding>>,
}

impl Blame<'_> {
    fn gain(&self, edge: &Edge) -> f64 {
        edge.cost[NEW] - self.judge.speed * edge.cost[BASE]
    }

    fn owner(&self, place: usize) -> Owner {
        self.judge.data.roles[place].owner
    }

    /// For each place that only passes growth on, the suspect that most of it comes from.
    fn causes_below(&self) -> Vec<Option<usize>> {
        let inclusive = |place: usize| self.judge.change(place, Basis::Inclusive);
        let mut callees_first: Vec<usize> =
            (0..self.suspects.len()).filter(|&place| inclusive(place).gain() > 0.0).collect();
        callees_first.sort_by(|&a, &b| inclusive(a).after.total_cmp(&inclusive(b).after));
        let mut below = vec![None; self.suspects.len()];
        for _ in 0..PASSES {
            let before = below.clone();
            for &place in &callees_first {
                below[place] = self.cause_below(place, &below);
            }
            if below == before {
                break;
            }
        }
        below
    }

    fn cause_below(&self, caller: usize, below: &[Option<usize>]) -> Option<usize> {
        let measured = &self.judge.data.measured;
        let mut passed_on = [0.0; 2];
        let mut largest: Option<(f64, usize)> = None;
        for edge in measured.edges_from(caller) {
            let is_suspect = self.suspects[edge.callee].is_some();
            let Some(cause) = below[edge.callee].or(is_suspect.then_some(edge.callee)) else { continue };
            if cause == caller || self.owner(cause) < self.owner(caller) || self.is_only_called_more(edge) {
                continue;
            }
            passed_on = [BASE, NEW].map(|side| passed_on[side] + edge.cost[side]);
            if largest.is_none_or(|(gain, _)| self.gain(edge) > gain) {
                largest = Some((self.gain(edge), cause));
            }
        }
        let (_, cause) = largest?;

        let whole = measured.inclusive(caller);
        let callees = self.judge.at_one_speed(passed_on);
        let remainder =
            self.judge.at_one_speed([BASE, NEW].map(|side| (whole[side] - passed_on[side]).max(0.0)));
        // The remainder grew too if its factor is nearer to that of the callees than to 1.
        let also_grew = remainder.ratio() > callees.ratio().sqrt()
            && remainder.gain() > LEAST_PART * callees.gain()
            && self.judge.evidence(remainder) > ALSO_GREW;
        (callees.gain() >= remainder.gain() && !also_grew).then_some(cause)
    }

    /// Whether the caller makes more of these calls each time, and each costs what it did.
    fn is_only_called_more(&self, edge: &Edge) -> bool {
        let of_caller = self.judge.data.measured.calls[edge.caller];
        let more_often = (edge.calls[NEW] / edge.calls[BASE]) / (of_caller[NEW] / of_caller[BASE]);
        edge.calls[BASE] > 0.0 && more_often > self.judge.at_one_speed(edge.cost).ratio().max(1.0).sqrt()
    }

    /// A caller that passes growth on stays listed if its self cost is beyond the limit too.
    fn without_callees(&self, place: usize) -> Option<Finding> {
        self.suspects[place].as_ref().and_then(|_| self.judge.finding(place, Basis::Own))
    }

    /// The call through which at least half of a place's gain came.
    fn main_edge(&self, place: usize) -> Option<&Edge> {
        let largest = self.callers[place].iter().max_by(|a, b| self.gain(a).total_cmp(&self.gain(b)))?;
        let gain = self.judge.change(place, Basis::Inclusive).gain();
        (self.gain(largest) >= gain / 2.0).then_some(largest)
    }

    /// A built-in's growth, and that of a function which is only called more often, is its caller's.
    fn hand_to_caller(&self, place: usize, causes: &mut [Option<Finding>]) {
        let Some(mut finding) = causes[place].take() else { return };
        let calls = self.judge.data.measured.calls[place];
        let is_called_more = calls[BASE] > 0.0 && calls[NEW] / calls[BASE] > finding.ratio.sqrt();
        if self.owner(place) == Owner::Caller || is_called_more {
            let first = self.main_edge(place);
            let edges = std::iter::successors(first, |edge| self.main_edge(edge.caller)).take(LONGEST_CHAIN);
            let mut callers =
                edges.map(|edge| edge.caller).filter(|&caller| self.owner(caller) > Owner::Caller);
            let is_listed = |caller: &usize| causes[*caller].is_some();
            if let Some(listed) = callers.clone().find(is_listed).and_then(|caller| causes[caller].as_mut()) {
                listed.verdict = listed.verdict.max(finding.verdict);
                listed.time_goes_to = listed.time_goes_to.or(Some(place));
                return;
            }
            let is_function = |caller: &usize| self.judge.data.roles[*caller].is_function;
            if let Some(caller) =
                callers.next().filter(is_function).filter(|_| self.owner(place) == Owner::Caller)
            {
                finding.blamed = caller;
                finding.time_goes_to = Some(place);
            }
        }
        causes[place] = Some(finding);
    }
}

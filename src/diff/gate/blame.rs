//! Which of the functions that grew is the cause.
//!
//! When `tax` gets slower, so do its callers `checkout` and `main`. They only *pass on* its growth, and are not
//! listed. A caller is itself the cause if it makes more calls that cost what they did, if the rest of its own
//! work grew as well, or if the callee is further from the user's code, as a built-in is.
//!
//! Growth in a library is that of the user's function which [answers for it](super::owners). Only a dependency
//! that has itself become slower, under a caller that calls what it did, is blamed before that caller.

use std::cmp::Reverse;

use super::judge::Judge;
use super::subject::Owner;
use super::{Basis, Change, Finding, Verdict};
use crate::diff::measure::{BASE, Edge, Measured, NEW, largest};
use crate::ir::Set;

/// How many standard errors show that the rest of a caller's work grew too.
const ALSO_GREW: f64 = 2.0;
/// And how much it must have gained, as a part of what the callees did.
const LEAST_PART: f64 = 0.15;
/// Callees come first, so one pass is enough without recursion.
const PASSES: usize = 8;
/// A cause is looked for this many callers above a function.
const LONGEST_CHAIN: usize = 200;

/// The findings that are causes, worst first.
pub(super) fn culprits(judge: &Judge) -> Vec<Finding> {
    let suspects: Vec<_> = (0..judge.data.roles.len()).map(|place| judge.worst_finding(place)).collect();
    let worse =
        |a: &&Finding, b: &&Finding| a.verdict.cmp(&b.verdict).then(a.evidence.total_cmp(&b.evidence));
    let Some(strongest) = suspects.iter().flatten().max_by(worse).cloned() else { return Vec::new() };
    let blame = Blame { judge, measured: &judge.data.measured, suspects };
    // Calls are charged to one function each, so none are passed on.
    let passes_on = if judge.data.metric.is_calls() { Vec::new() } else { blame.causes_below() };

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
    // In a cycle of calls, each member can pass on the growth of the next.
    if causes.iter().flatten().all(|finding| finding.verdict < strongest.verdict) {
        let place = strongest.place;
        causes[place] = Some(strongest);
    }
    blame.hand_to_owners(&mut causes);
    blame.clear_those_above(&mut causes);

    let mut findings: Vec<Finding> = causes.into_iter().flatten().collect();
    findings.retain(|finding| !judge.is_cost_of_tracing(finding));
    for finding in &mut findings {
        blame.add_more_calls(finding);
    }
    let owner = |finding: &Finding| judge.data.roles[finding.blamed].owner;
    // No noise adds calls.
    let order =
        |finding: &Finding| Reverse((finding.verdict, owner(finding), !finding.more_calls.is_empty()));
    findings.sort_by(|a, b| order(a).cmp(&order(b)).then(b.added.total_cmp(&a.added)));
    findings
}

struct Blame<'a> {
    judge: &'a Judge<'a>,
    measured: &'a Measured,
    suspects: Vec<Option<Finding>>,
}

impl Blame<'_> {
    fn gain(&self, edge: &Edge) -> f64 {
        self.judge.at_one_speed(edge.cost).gain()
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
        let measured = self.measured;
        let cause_behind = |edge: &Edge| {
            let cause = below[edge.callee].or(self.suspects[edge.callee].as_ref().map(|_| edge.callee))?;
            let is_passed_on =
                cause != caller && self.owner(cause) >= self.owner(caller) && !self.is_only_called_more(edge);
            is_passed_on.then_some(cause)
        };
        let edges = || measured.edges_from(caller).iter().filter(|edge| cause_behind(edge).is_some());
        let cause = cause_behind(largest(edges(), |edge| self.gain(edge))?)?;

        // The change in the calls that lead to a cause, and in the remainder of the caller's work.
        let split = |is_meant: &dyn Fn(&&Edge) -> bool| {
            let of_callees =
                [BASE, NEW].map(|side| edges().filter(is_meant).map(|edge| edge.cost[side]).sum::<f64>());
            let remainder =
                [BASE, NEW].map(|side| (measured.inclusive(caller)[side] - of_callees[side]).max(0.0));
            [of_callees, remainder].map(|costs| self.judge.at_one_speed(costs))
        };
        // The remainder grew too if its factor is nearer to that of the callees than to 1.
        let also_grew = |[callees, remainder]: [Change; 2]| {
            remainder.ratio() > callees.ratio().sqrt()
                && remainder.gain() > LEAST_PART * callees.gain()
                && self.judge.evidence(remainder, false) > ALSO_GREW
        };
        let [callees, remainder] = split(&|_| true);
        // Without counts of calls, callees that grew alike are a sign that they are called more often.
        let grew_alike =
            measured.is_sampled(caller) && also_grew(split(&|edge| cause_behind(edge) == Some(cause)));
        (callees.gain() >= remainder.gain() && !also_grew([callees, remainder]) && !grew_alike)
            .then_some(cause)
    }

    /// Whether the caller makes more of these calls each time, and each costs what it did.
    fn is_only_called_more(&self, edge: &Edge) -> bool {
        let of_caller = self.measured.calls[edge.caller];
        let more_often = (edge.calls[NEW] / edge.calls[BASE]) / (of_caller[NEW] / of_caller[BASE]);
        edge.calls[BASE] > 0.0 && more_often > self.judge.at_one_speed(edge.cost).ratio().max(1.0).sqrt()
    }

    /// A caller that passes growth on stays listed if its self cost is beyond the limit too.
    fn without_callees(&self, place: usize) -> Option<Finding> {
        self.suspects[place].as_ref().and_then(|_| self.judge.finding(place, Basis::Own))
    }

    /// The caller whose calls of a place gained most.
    fn main_caller(&self, place: usize) -> Option<usize> {
        let edges = self.measured.edges_to(place).iter();
        largest(edges, |edge| self.gain(edge)).map(|edge| edge.caller)
    }

    /// A cause above a sampled function that has grown about as much, as a loop and its inlined helper do.
    fn grown_alike_above(&self, place: usize, causes: &[Option<Finding>]) -> Option<usize> {
        let ratio = causes[place].as_ref().filter(|_| self.measured.is_sampled(place))?.change.ratio();
        let callers = std::iter::successors(self.main_caller(place), |&caller| self.main_caller(caller));
        let suspects = callers
            .take(LONGEST_CHAIN)
            .take_while(|&caller| caller != place && self.suspects[caller].is_some());
        let is_alike =
            |cause: &Finding| cause.basis == Basis::Inclusive && ratio <= cause.change.ratio().powi(2);
        suspects
            .filter(|&caller| {
                self.owner(caller) >= self.owner(place) && causes[caller].as_ref().is_some_and(is_alike)
            })
            .last()
    }

    /// Whether a library's function has become slower by itself, and not by what the user's `caller` asks of it.
    fn is_slower_dependency(&self, place: usize, caller: usize) -> bool {
        let Judge { data, owners, .. } = self.judge;
        let gain = |place: usize, basis: Basis| self.judge.change(place, basis).gain();
        let calls_the_same =
            data.measured.edges_from(caller).iter().all(|edge| edge.calls[BASE] == edge.calls[NEW]);
        let is_caller_unchanged = calls_the_same && self.without_callees(caller).is_none();
        // A query for each row is spread over a whole library. A slower function has its gain near itself.
        let callees = data.measured.edges_from(place).iter();
        let in_callees: f64 = callees.map(|edge| self.gain(edge).min(gain(edge.callee, Basis::Own))).sum();
        let is_near = gain(place, Basis::Own) + in_callees >= gain(place, Basis::Inclusive) / 2.0;
        (self.owner(caller), self.owner(place)) == (Owner::User, Owner::ThirdParty)
            && !owners.is_called_more[place]
            && is_caller_unchanged
            && (is_near || data.roles[place].is_edited)
            && gain(place, Basis::Inclusive) >= gain(caller, Basis::Inclusive) / 2.0
    }

    /// Hands the growth of each function that does not answer for itself to the one that does.
    fn hand_to_owners(&self, causes: &mut [Option<Finding>]) {
        let owner_of = |place: usize| match self.judge.owners.of[place] {
            Some(owner) if owner != place => Some(owner),
            _ => self.grown_alike_above(place, causes),
        };
        let owners: Vec<Option<usize>> = (0..causes.len()).map(owner_of).collect();
        let mut handed = Vec::new();
        for (place, owner) in owners.into_iter().enumerate() {
            let Some(owner) = owner else { continue };
            // What the owner saves elsewhere has only moved, as when one large query replaces many small ones.
            let of_owner = self.judge.change(owner, Basis::Inclusive).gain();
            let finding = causes[place].take().filter(|finding| of_owner >= finding.change.gain() / 2.0);
            handed.extend(finding.map(|finding| (finding, owner)));
        }
        handed.sort_by(|(a, _), (b, _)| b.added.total_cmp(&a.added));

        // By place, the dependency that is blamed in its stead.
        let mut instead = vec![None; causes.len()];
        for (finding, owner) in &handed {
            if instead[*owner].is_none() && self.is_slower_dependency(finding.place, *owner) {
                let of_owner = causes[*owner].take().map_or(Verdict::Pass, |finding| finding.verdict);
                let verdict = finding.verdict.max(of_owner);
                causes[finding.place] = Some(Finding { called_by: Some(*owner), verdict, ..finding.clone() });
                instead[*owner] = Some(finding.place);
            }
        }
        for (finding, owner) in handed {
            let blamed = instead[owner].unwrap_or(owner);
            let (place, verdict) = (finding.place, finding.verdict);
            let cause = causes[blamed].get_or_insert(Finding { blamed, ..finding });
            cause.verdict = cause.verdict.max(verdict);
            cause.time_goes_to = cause.time_goes_to.or((place != blamed).then_some(place));
        }
    }

    /// Middleware and templates call in cycles, in which the edges of a call graph do not add up. So a function is
    /// also cleared if it answers for little of its gain, and calls, however indirectly, a cause that has nearly all of it.
    fn clear_those_above(&self, causes: &mut [Option<Finding>]) {
        let own_gain = |&place: &usize| self.judge.change(place, Basis::Own).gain();
        for place in 0..causes.len() {
            let Some(finding) = causes[place].as_ref().filter(|found| found.basis == Basis::Inclusive) else {
                continue;
            };
            let gain = finding.change.gain();
            let answered_for: f64 = self.judge.owners.below[place].iter().chain([&place]).map(own_gain).sum();
            if finding.place != place || finding.called_by.is_some() || answered_for >= gain / 2.0 {
                continue;
            }
            let gain_of = |&below: &usize| causes[below].as_ref().map_or(0.0, |cause| cause.change.gain());
            let below = self.reached_from(place);
            if let Some(largest) = largest(below.iter().copied(), gain_of)
                && below.iter().map(gain_of).sum::<f64>() >= (1.0 - LEAST_PART) * gain
            {
                let verdict = finding.verdict;
                causes[place] = self.without_callees(place);
                if let Some(cause) = &mut causes[largest] {
                    cause.verdict = cause.verdict.max(verdict);
                }
            }
        }
    }

    /// The other places that a place calls, directly or not, through calls that have gained.
    fn reached_from(&self, start: usize) -> Vec<usize> {
        let mut reached = vec![start];
        let mut is_reached = Set::from_iter([start]);
        let mut next = 0;
        while let Some(&place) = reached.get(next) {
            let edges = self.measured.edges_from(place).iter().filter(|edge| self.gain(edge) > 0.0);
            reached.extend(edges.map(|edge| edge.callee).filter(|&callee| is_reached.insert(callee)));
            next += 1;
        }
        reached.split_off(1)
    }

    /// Names the call that leads to the extra calls, and below it the built-in that costs most per call, such as a query.
    fn add_more_calls(&self, finding: &mut Finding) {
        let data = self.judge.data;
        let extra = |place: usize| data.measured.calls[place][NEW] - data.measured.calls[place][BASE];
        let gain = |place: usize, basis: Basis| self.judge.change(place, basis).gain();
        let called_more = self.judge.more_calls_below(finding.blamed);
        let gain_of_calls = |place: usize| match data.metric.is_calls() {
            // An estimate, which is good enough to choose a name.
            true => self.measured.edges_to(place).iter().map(|edge| self.gain(edge)).fold(0.0, f64::max),
            false => gain(place, Basis::Inclusive),
        };
        let matters = |&place: &usize| gain_of_calls(place) > LEAST_PART * finding.change.gain();
        let first = largest(called_more.iter().copied(), |&place| gain_of_calls(place));
        let Some(first) = first.filter(matters) else { return };

        let is_leaf = |place: usize| data.measured.edges_from(place).is_empty();
        let is_as_often = |&place: &usize| is_leaf(place) && extra(place) >= LEAST_PART * extra(first);
        let per_call = |&place: &usize| gain(place, Basis::Own) / extra(place);
        let costliest = largest(called_more.iter().copied().filter(is_as_often), per_call);
        let costliest = costliest.filter(|&place| place != first && !data.metric.is_calls());
        finding.time_goes_to = Some(first);
        finding.more_calls =
            [first].into_iter().chain(costliest).map(|place| (place, data.measured.calls[place])).collect();
    }
}

//! The gate: has a function that matters become slower, beyond what chance explains?
//! docs/diff.md describes the method, and `simulation` measures it.

mod rest;
#[cfg(test)]
mod simulation;
mod spread;

use schemars::JsonSchema;
use serde::Serialize;

use rest::{Rest, Shares};

/// How many standard errors beyond the limit make a failure. Chance gives that about 1% of the time for a cost right at the limit.
const SURE: f64 = 2.3;
/// A cost above the limit rules out a pass if it is this many standard errors from no change.
const SUSPECT: f64 = 1.7;
/// A pass also needs proof, by this many, against `GROSS` times the limit and `GROSS` times the floor.
const LIKELY: f64 = 1.64;
const GROSS: f64 = 2.0;
/// A cost within this factor of what it was has stood still.
const STILL: f64 = 1.1;

/// The limits beyond which the new side fails, as fractions: 0.25 is 25%. By default there are none.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Gate {
    /// How much a function may grow.
    pub fail_above: Option<f64>,
    /// How much the total may grow. A slower machine raises it too.
    pub fail_total_above: Option<f64>,
    /// The share of a run from which a function is judged; 0.05 by default.
    pub min_share: f64,
}

impl Default for Gate {
    fn default() -> Self {
        Self { fail_above: None, fail_total_above: None, min_share: 0.05 }
    }
}

impl Gate {
    /// Whether there is any limit.
    pub fn is_set(&self) -> bool {
        self.fail_above.is_some() || self.fail_total_above.is_some()
    }
}

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// No limit is exceeded, or none was set. Exit code 0.
    #[default]
    Pass,
    /// The data cannot tell. Exit code 4.
    Inconclusive,
    /// A limit is exceeded. Exit code 3.
    Fail,
}

/// One run's cost per function.
#[derive(Clone, Debug, Default)]
pub(super) struct Run {
    pub own: Vec<f64>,
    pub inclusive: Vec<f64>,
}

#[derive(Debug, Default)]
pub(super) struct Data {
    pub sides: [Vec<Run>; 2],
    /// The samples in all runs of each side; infinite for traced ones.
    pub samples: [f64; 2],
    /// Whether the values depend on the machine's speed. Others compare directly.
    pub is_speed: bool,
    pub has_inclusive: bool,
    /// Functions that only wait, which a faster machine does not shorten.
    pub is_waiting: Vec<bool>,
    /// Caller, callee and the mean inclusive cost on each side, sorted.
    pub edges: Vec<(usize, usize, [f64; 2])>,
}

/// A function that is, or may be, beyond the limit.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub place: usize,
    pub verdict: Verdict,
    /// Whether it is the inclusive cost that is judged, and not the self cost.
    pub is_inclusive: bool,
    /// Its cost over what it was, against the rest of the run; infinite for a new function.
    pub ratio: f64,
    /// The cost that it added, as a share of the new run.
    pub added: f64,
    /// Why the data cannot tell.
    pub doubt: &'static str,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    /// The verdict on the total alone.
    pub total: Verdict,
    /// The factor by which most of the run moved, if values depend on the machine's speed.
    pub speed: Option<f64>,
    /// Worst first.
    pub findings: Vec<Finding>,
}

impl Data {
    /// One value per run of each side.
    fn series(&self, of: impl Fn(&Run) -> f64) -> [Vec<f64>; 2] {
        self.sides.each_ref().map(|runs| runs.iter().map(&of).collect())
    }
}

fn means(series: &[Vec<f64>; 2]) -> [f64; 2] {
    series.each_ref().map(|values| spread::mean(values))
}

pub(super) fn judge(data: &Data, limits: &Gate) -> Judgement {
    let totals = data.series(|run| run.own.iter().sum());
    let shares =
        (data.is_speed && means(&totals).iter().all(|&total| total > 0.0)).then(|| Shares::new(data));
    let mut judgement =
        Judgement { speed: shares.as_ref().map(|shares| shares.speed(data)), ..Judgement::default() };
    if let Some(limit) = limits.fail_total_above {
        judgement.total = spread::verdict(&totals, 1.0 + limit, spread::Confidence::Usual);
    }
    if let Some(limit) = limits.fail_above {
        let totals = means(&totals);
        let speed = judgement.speed.unwrap_or(1.0);
        let own =
            (0..data.is_waiting.len()).map(|place| means(&data.series(|run| run.own[place] / totals[1])));
        let grown = own.clone().map(|[old, new]| (new - speed * old).max(0.0)).sum();
        let removed = own.filter(|own| own[1] == 0.0).map(|[old, _]| speed * old).sum();
        let judge =
            Judge { data, shares, totals, factor: 1.0 + limit, min_share: limits.min_share, grown, removed };
        let worst = |place| {
            let bases = [false, true].into_iter().filter(|&is_inclusive| data.has_inclusive || !is_inclusive);
            bases
                .filter_map(|is_inclusive| judge.finding(place, is_inclusive))
                .rev()
                .max_by_key(|finding| finding.verdict)
        };
        judgement.findings =
            without_echoes((0..data.is_waiting.len()).filter_map(worst).collect(), data, speed, totals[1]);
    }
    judgement.verdict =
        judgement.findings.iter().map(|finding| finding.verdict).fold(judgement.total, Verdict::max);
    judgement
}

struct Judge<'a> {
    data: &'a Data,
    shares: Option<Shares>,
    totals: [f64; 2],
    factor: f64,
    min_share: f64,
    /// As shares of the new run: the sum of all growth in self cost, and the self cost of removed functions.
    grown: f64,
    removed: f64,
}

impl Judge<'_> {
    /// `None` for a cost that passes, or does not matter.
    fn finding(&self, place: usize, is_inclusive: bool) -> Option<Finding> {
        let costs = self.data.series(|run| if is_inclusive { run.inclusive[place] } else { run.own[place] });
        let [before, after] = means(&costs);
        if after <= 0.0 || (before / self.totals[0]).max(after / self.totals[1]) < self.min_share {
            return None;
        }
        let (verdict, ratio, doubt) = match &self.shares {
            Some(shares) => self.against_the_rest(shares, place, is_inclusive, &costs),
            None => (
                spread::verdict(&costs, self.factor, spread::Confidence::High),
                after / before.max(0.0),
                "the runs differ too much",
            ),
        };
        let added = (after - after / ratio) / self.totals[1];
        // Cost that only moved is no regression: under a new wrapper, or to a function's new name.
        let (verdict, doubt) = match verdict {
            _ if is_inclusive && self.grown < 0.5 * added => (Verdict::Pass, ""),
            Verdict::Fail if before == 0.0 && self.removed * self.factor >= added => {
                (Verdict::Inconclusive, "it may be a removed function under a new name")
            }
            _ => (verdict, doubt),
        };
        (verdict != Verdict::Pass).then_some(Finding { place, verdict, is_inclusive, ratio, added, doubt })
    }

    fn against_the_rest(
        &self,
        shares: &Shares,
        place: usize,
        is_inclusive: bool,
        costs: &[Vec<f64>; 2],
    ) -> (Verdict, f64, &'static str) {
        let [before, after] = means(costs);
        let data = self.data;
        let plain = after / before;
        let noise = shares.noise(place);
        // Of several ways to read the rest of the run, only the most lenient can fail a function.
        let [strict, lenient] = match shares.rests(data, place, noise) {
            _ if data.is_waiting[place] => [Rest::clock(data), Rest::clock(data)],
            Some(rests) => rests,
            None if plain > self.factor => {
                return (Verdict::Inconclusive, plain, "there is no rest of the run to judge it against");
            }
            None => [Rest::clock(data), Rest::clock(data)],
        };
        let relative = lenient.divide(costs);
        let ratio = means(&relative)[1] / means(&relative)[0];
        // The cost beyond `factor` times the old one, in standard errors. Costs vary as counts do, so
        // this is the score test of how the two sides' counts divide.
        let excess = |factor: f64| {
            let [old, new] = [before / self.totals[0], after / self.totals[1]];
            let old_count = old / noise[0];
            let new_count = new / noise[1];
            let odds = if old > 0.0 {
                new_count / old_count * factor / ratio
            } else {
                factor.min(1e9) * noise[0] / noise[1]
            };
            let count = old_count + new_count;
            let expected = odds / (1.0 + odds);
            let variance = count * expected * (1.0 - expected);
            // What the function and the rest have in common varies in both alike.
            let least = old.min(new).max(1e-9);
            let common = if is_inclusive {
                (least + lenient.share - 1.0).max(0.0) / (least * lenient.share)
            } else {
                0.0
            };
            let of_rest = (noise[0] + noise[1]) * (1.0 / lenient.share - 2.0 * common) * variance * variance;
            (new_count - expected * count) / (variance + of_rest).max(1e-12).sqrt()
        };
        let gross = GROSS * self.factor.max(0.5 + self.min_share * self.totals[0] / before);
        let (verdict, doubt) = if ratio > self.factor && excess(1.0) > SUSPECT {
            let is_slower = plain > self.factor;
            if excess(self.factor) < SURE
                || spread::verdict(&relative, self.factor, spread::Confidence::High) != Verdict::Fail
            {
                (Verdict::Inconclusive, "noise could explain it")
            } else if !is_slower && is_inclusive && shares.has_waiting {
                (Verdict::Pass, "")
            } else if (1.0 / STILL..STILL).contains(&plain) && !is_slower && lenient.witnesses < 3 {
                (
                    Verdict::Inconclusive,
                    "its own cost stood still, and the rest of the run may just have become faster",
                )
            } else {
                (Verdict::Fail, "")
            }
        } else if plain > self.factor && {
            let [old, new] = means(&strict.divide(costs));
            new > self.factor * old && excess(ratio * old / new) > SUSPECT
        } {
            (Verdict::Inconclusive, "it is slower against one part of the run, but not against another")
        } else if excess(gross) > -LIKELY {
            (Verdict::Inconclusive, "there are too few samples")
        } else {
            (Verdict::Pass, "")
        };
        (verdict, ratio, doubt)
    }
}

/// Leaves out the callers that are slower only because of a callee that is listed, and sorts the rest.
fn without_echoes(mut findings: Vec<Finding>, data: &Data, speed: f64, new_total: f64) -> Vec<Finding> {
    let rank = |finding: &Finding| (std::cmp::Reverse(finding.verdict), finding.is_inclusive);
    findings.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.added.total_cmp(&a.added)));
    let mut verdicts = vec![Verdict::Pass; data.is_waiting.len()];
    for finding in findings.iter() {
        verdicts[finding.place] = finding.verdict;
    }
    // A caller between two others may be just under the limit, so it is enough that a listed function
    // lies further down a chain of calls which each carry most of the added cost.
    let is_echo = |finding: &Finding| {
        let mut caller = finding.place;
        let mut steps = 0..data.is_waiting.len().min(1000);
        while steps.next().is_some() {
            let first = data.edges.partition_point(|edge| edge.0 < caller);
            let added = data.edges[first..]
                .iter()
                .take_while(|edge| edge.0 == caller)
                .map(|&(_, callee, [old, new])| (callee, new - speed * old));
            match added
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .filter(|&(_, added)| added >= 0.5 * finding.added * new_total)
            {
                Some((callee, _)) if callee != finding.place && verdicts[callee] >= finding.verdict => {
                    return true;
                }
                Some((callee, _)) => caller = callee,
                None => break,
            }
        }
        false
    };
    let mut kept: Vec<Finding> =
        findings.iter().filter(|finding| !finding.is_inclusive || !is_echo(finding)).cloned().collect();
    // In a cycle, each member echoes the next.
    if let Some(worst) =
        findings.first().filter(|worst| kept.first().is_none_or(|first| first.verdict < worst.verdict))
    {
        kept.insert(0, worst.clone());
    }
    kept
}

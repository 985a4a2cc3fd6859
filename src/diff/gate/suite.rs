//! The verdict on two groups of runs: on each test that both have, on the whole, and on the budgets.

use super::judge::{Judge, SURE, TINY_REST, is_above, least_gain};
use super::rest::Pace;
use super::subject::{Data, Subject};
use super::{Basis, Change, Finding, Judgement, Verdict, blame, spread};
use crate::diff::budgets::Rules;
use crate::diff::measure::{BASE, NEW, RunCosts};
use crate::diff::parts::{MANY_PARTS, Sides};
use crate::diff::table::Runs;
use crate::parallel;

/// With fewer samples on a side, even a gross regression can go unseen.
const LEAST_SAMPLES: f64 = 200.0;
/// So many functions do not all become slower per call by themselves.
const MANY_FUNCTIONS: usize = 12;
/// So many tests that measure their own speed show how far it varies.
const SEVERAL_TESTS: usize = 5;
/// The median distance of a normal variable from its mean, in standard deviations.
const MEDIAN_DISTANCE: f64 = 0.674;

/// Judges the new runs against those of the base, and blames. `pace` is that of the whole runs, if it is better
/// known from other figures.
pub(in crate::diff) fn judge(
    subject: &Subject,
    sides: &Sides,
    pace: Option<Pace>,
    rules: &Rules,
) -> Judgement {
    let whole = subject.data(&sides.whole);
    let pace = pace.unwrap_or_else(|| Pace::find(&whole));
    let depends_on_speed = whole.depends_on_speed();
    let samples = whole.samples;
    // Equal sides have not changed, however little they hold.
    let is_judged = rules.limit_growth() && whole.measured.runs[BASE] != whole.measured.runs[NEW];
    let has_too_few_samples = is_judged && depends_on_speed && samples < LEAST_SAMPLES;
    let (total, for_total) = match rules.gate.fail_total_above {
        Some(limit) if whole.totals[NEW] - whole.totals[BASE] > least_gain(whole.metric, rules) => {
            spread::verdict(&whole.measured.series(RunCosts::total), 1.0 + limit)
        }
        _ => (Verdict::Pass, None),
    };

    let mut found = Vec::new();
    if rules.limit_growth() {
        let parts = in_parts(subject, sides, &pace, rules);
        let mut in_whole = culprits(whole, &pace, rules, None, 1);
        in_whole.retain(|finding| parts.is_empty() || says_more(finding, &parts));
        found.extend(parts.into_iter().flat_map(|part| part.findings));
        found.extend(in_whole);
    }
    found.retain(|finding| !is_within_own_limit(finding, rules));
    for finding in &mut found {
        finding.reason = rules.reason_to_accept(finding, part_of(finding)).map(String::from);
    }
    let (accepted, findings) = found.into_iter().partition(|finding| finding.reason.is_some());
    let [accepted, findings] = [accepted, findings].map(one_for_each_function);

    let mut breaches = Vec::new();
    for (part, runs) in &sides.parts {
        breaches.extend(rules.breaches(&runs[NEW], Some(part)));
    }
    if sides.parts.is_empty() {
        breaches = rules.breaches(&sides.whole[NEW], None);
    }

    let for_samples = has_too_few_samples.then_some(LEAST_SAMPLES / samples);
    let for_finding = findings.first().and_then(|worst| worst.more_data);
    Judgement {
        total,
        speed: depends_on_speed.then_some(pace.speed),
        most_moved_together: pace.members > 1 && pace.rest_share > 0.5,
        findings,
        accepted,
        breaches,
        unused_rules: rules.unused(),
        samples,
        has_too_few_samples,
        is_swayed_by_loss: false,
        more_data: [for_total, for_samples, for_finding].into_iter().flatten().reduce(f64::max),
    }
}

/// The causes of growth, by their rows in the table.
fn culprits(mut data: Data, pace: &Pace, rules: &Rules, part: Option<&str>, parts: usize) -> Vec<Finding> {
    let findings = blame::culprits(&Judge::new(&mut data, pace, rules, part, parts));
    findings.into_iter().map(|finding| finding.map(&|place| data.rows[place])).collect()
}

fn part_of(finding: &Finding) -> Option<&str> {
    finding.found_in.first().map(String::as_str)
}

/// One test, or another value of the label that pairs the sides.
struct JudgedPart<'a> {
    runs: &'a [Runs; 2],
    speed: f64,
    findings: Vec<Finding>,
}

/// A machine's speed changes during a suite, and shards run on different machines. A test that calls many
/// functions shows its own speed. Any other is given the speed nearest to its own that most tests had.
fn in_parts<'a>(subject: &Subject, sides: &'a Sides, of_whole: &Pace, rules: &Rules) -> Vec<JudgedPart<'a>> {
    let parts = sides.paired();
    let is_heavy = parts.len() >= MANY_PARTS || subject.table.profile.has_many_calls();
    let paces = parallel::map(&parts, is_heavy, |(_, runs)| {
        let data = subject.data(runs);
        let pace = Pace::find(&data);
        let is_counted = (0..data.roles.len()).any(|place| data.call_ratio(place).is_some());
        let shows_speed = is_counted && pace.members >= MANY_FUNCTIONS;
        (pace, shows_speed, data.samples.min(LEAST_SAMPLES))
    });
    let has_several = paces.iter().filter(|(_, shows_speed, _)| *shows_speed).count() >= SEVERAL_TESTS;
    let telling = paces.iter().filter(|(_, shows_speed, _)| *shows_speed || !has_several);
    let usual = UsualSpeeds::new(
        of_whole.speed,
        telling.filter_map(|(pace, _, weight)| Some((pace.vote?, *weight))).collect(),
        has_several,
    );

    parallel::map_owned(
        parts.iter().zip(paces).collect(),
        is_heavy,
        |(&(part, runs), (own, shows_speed, _))| {
            let data = subject.data(runs);
            let pace =
                if shows_speed || !data.depends_on_speed() { own } else { usual.pace(&own, of_whole, runs) };
            let pace = Pace { doubt_of_speed: usual.variance, ..pace };
            JudgedPart {
                runs,
                speed: pace.speed,
                findings: culprits(data, &pace, rules, Some(part), parts.len()),
            }
        },
    )
}

/// How the speeds of the tests scatter around that of the whole run.
struct UsualSpeeds {
    lowest: f64,
    highest: f64,
    /// Their variance, relative to that speed.
    variance: f64,
}

impl UsualSpeeds {
    /// Each vote has a weight, which is small for a test with few samples. Votes that are `sure` are of tests that
    /// show their own speed. Any other may be a regression.
    fn new(of_whole: f64, mut votes: Vec<(f64, f64)>, are_sure: bool) -> Self {
        let distance = |vote: f64| (vote / of_whole).max(of_whole / vote) - 1.0;
        let farthest = votes.iter().filter(|_| are_sure).map(|&(vote, _)| distance(vote)).fold(0.0, f64::max);
        // No test is to vouch for itself.
        votes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let inner = votes.get(1..votes.len().saturating_sub(1)).unwrap_or_default();
        let distances = inner.iter().map(|&(vote, weight)| (distance(vote), weight)).collect();
        let deviation = spread::quantile_by_weight(distances, 0.5).unwrap_or(0.0) / MEDIAN_DISTANCE;
        let speed_at = |fraction| spread::quantile_by_weight(inner.to_vec(), fraction).unwrap_or(of_whole);
        Self {
            lowest: speed_at(0.1).min(of_whole),
            // What made other tests faster need not have helped this one.
            highest: speed_at(0.9).max(of_whole).max(1.0),
            // A swing that one test has had is no proof in another.
            variance: deviation.max(farthest / SURE).powi(2),
        }
    }

    /// The pace of a test that does not show its own.
    fn pace(&self, own: &Pace, of_whole: &Pace, runs: &[Runs; 2]) -> Pace {
        // Beside one large function, the rest is the test runner's few microseconds.
        let vote = own.vote.filter(|_| TINY_REST * own.rest_share > 1.0);
        let speed = vote.unwrap_or(self.highest).max(self.lowest).min(self.highest);
        let mut pace = Pace { speed, noise: own.noise, ..of_whole.clone() };
        for (scales, runs) in pace.scales.iter_mut().zip(runs) {
            if scales.len() != runs.each.len() {
                // The test is missing from some runs.
                *scales = vec![spread::mean(scales); runs.each.len()];
            }
        }
        for scale in &mut pace.scales[BASE] {
            *scale *= speed / of_whole.speed;
        }
        pace
    }
}

/// Whether a finding on the whole run says more than those on the tests: most of its gain is spread over the other
/// tests, each taken at its own speed.
fn says_more(of_whole: &Finding, parts: &[JudgedPart]) -> bool {
    let cost_in = |runs: &Runs| {
        let costs = &runs.sum.costs;
        let cost = costs.binary_search_by_key(&of_whole.place, |cost| cost.place).map(|at| costs[at]);
        runs.mean(cost.map_or(0, |cost| if of_whole.basis == Basis::Own { cost.own } else { cost.inclusive }))
    };
    let others =
        parts.iter().filter(|part| part.findings.iter().all(|found| found.verdict < of_whole.verdict));
    let gain: f64 = others.map(|part| Change::at(part.speed, part.runs.each_ref().map(cost_in)).gain()).sum();
    gain > of_whole.change.gain() / 2.0
}

/// Whether the budgets have a looser limit for it, which it keeps.
fn is_within_own_limit(finding: &Finding, rules: &Rules) -> bool {
    let rule = [finding.place, finding.blamed]
        .into_iter()
        .find_map(|place| rules.growth_limit(place, part_of(finding)));
    rule.is_some_and(|(limit, _)| !is_above(finding.change.ratio(), limit))
}

/// Joins the findings on one function in several tests into the worst of them, and puts the worst first.
fn one_for_each_function(mut findings: Vec<Finding>) -> Vec<Finding> {
    // Without tests, the order of the blame stands.
    let gain = |finding: &Finding| part_of(finding).map_or(0.0, |_| finding.change.gain());
    findings.sort_by(|a, b| b.verdict.cmp(&a.verdict).then(gain(b).total_cmp(&gain(a))));
    let mut joined: Vec<Finding> = Vec::new();
    let mut position_of = crate::ir::Map::default();
    for finding in findings {
        let at = *position_of.entry(finding.blamed).or_insert(joined.len());
        let Some(worst) = joined.get_mut(at) else {
            joined.push(finding);
            continue;
        };
        worst.greatest_ratio = worst.greatest_ratio.max(finding.greatest_ratio);
        if !worst.found_in.is_empty() {
            worst.found_in.extend(finding.found_in);
        }
    }
    joined
}

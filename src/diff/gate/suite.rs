//! The verdict on two groups of runs: on each test that both have, on the whole, and on the budgets.

use itertools::Itertools;

use super::judge::{Judge, SURE, TINY_REST, among, is_above, least_gain};
use super::rest::Pace;
use super::subject::{Data, Subject};
use super::{Change, Finding, Judgement, Verdict, blame, loss, moved_cost, spread, stall};
use crate::diff::budgets::Rules;
use crate::diff::measure::{BASE, NEW, RunCosts};
use crate::diff::sides::{MeasuredPart, Sides};
use crate::parallel;

/// With fewer samples on a side, even a gross regression can go unseen.
const LEAST_SAMPLES: f64 = 200.0;
/// So many functions do not all become slower per call by themselves.
const MANY_FUNCTIONS: usize = 12;
/// So many tests that measure their own speed show how far it varies.
const SEVERAL_TESTS: usize = 5;
/// The median distance of a normal variable from its mean, in standard deviations.
const MEDIAN_DISTANCE: f64 = 0.674;

/// Judges the new runs against those of the base, and blames.
pub(in crate::diff) fn judge(subject: &Subject, sides: &Sides, rules: &Rules) -> Judgement {
    let whole = subject.data(sides.measured(&subject.table));
    let has_plain = sides.runs[NEW].iter().flat_map(|run| run.values()).any(|part| part.plain.is_some());
    let pace = if has_plain { subject.pace(&sides.whole(MeasuredPart::plain)) } else { Pace::find(&whole) };
    let Data { samples, totals, .. } = whole;
    // Equal sides have not changed, however little they hold.
    let is_judged = rules.limit_growth() && whole.measured.runs[BASE] != whole.measured.runs[NEW];
    let (total, for_total) = match rules.gate.fail_total_above {
        Some(limit) if totals[NEW] - totals[BASE] > least_gain(whole.metric, rules) => {
            spread::verdict(&whole.measured.series(RunCosts::total), 1.0 + limit)
        }
        _ => (Verdict::Pass, None),
    };
    let mut judgement = Judgement {
        total,
        speed: whole.depends_on_speed().then_some(pace.speed),
        most_moved_together: pace.members > 1 && pace.rest_share > 0.5,
        breaches: rules.breaches(sides, &whole.measured),
        samples,
        has_too_few_samples: is_judged && whole.depends_on_speed() && samples < LEAST_SAMPLES,
        ..Judgement::default()
    };

    let is_new = whole.measured.calls.iter().map(|calls| calls[BASE] == 0.0).collect();
    let suite = Suite { subject, sides, rules, pace, is_new };
    let mut found = if rules.limit_growth() { suite.findings(whole) } else { Vec::new() };
    found.retain(|finding| !is_within_own_limit(finding, rules));
    for finding in &mut found {
        finding.reason = rules.reason_to_accept(finding, part_of(finding)).map(String::from);
    }
    let (accepted, findings) = found.into_iter().partition(|finding| finding.reason.is_some());
    [judgement.accepted, judgement.findings] = [accepted, findings].map(one_for_each_function);
    judgement.unused_rules = rules.unused();

    let for_samples = judgement.has_too_few_samples.then_some(LEAST_SAMPLES / samples);
    let for_finding = judgement.findings.first().and_then(|worst| worst.more_data);
    judgement.more_data = [for_total, for_samples, for_finding].into_iter().flatten().reduce(f64::max);
    loss::allow_for_loss(&mut judgement, subject, totals, rules);
    judgement
}

fn part_of(finding: &Finding) -> Option<&str> {
    finding.found_in.first().map(String::as_str)
}

struct Suite<'a> {
    subject: &'a Subject<'a>,
    sides: &'a Sides<'a>,
    rules: &'a Rules<'a>,
    /// That of the whole runs.
    pace: Pace,
    /// By row, whether the base never calls it.
    is_new: Vec<bool>,
}

impl Suite<'_> {
    /// Those on each test, and those on the whole run that say more: most of their gain is spread over the other
    /// tests, each taken at its own speed, and is no stall in one of them.
    fn findings(&self, mut whole: Data) -> Vec<Finding> {
        let of_whole = self.culprits(&mut whole, &self.pace, None, 1);
        let (parts, usual) = self.paces();
        let in_parts = parallel::map(&parts, self.is_heavy(), |(part, own, shows_speed)| {
            let mut data = self.subject.data(self.sides.part(part));
            let is_own = *shows_speed || !data.depends_on_speed();
            let pace = if is_own { own.clone() } else { usual.pace(own, &self.pace) };
            let gain = |finding: &Finding| {
                let Ok(place) = data.measured.rows.binary_search(&finding.place) else { return 0.0 };
                Change::at(pace.speed, data.measured.mean(|run| finding.basis.of(run, place))).gain()
            };
            let gains = of_whole.iter().map(gain).collect_vec();
            let mut pace = Pace { doubt_of_speed: usual.variance, ..pace };
            // The least gain of a wall clock allows for a stall already.
            if data.measured.is_cpu_time && self.rules.min_gain.is_none() {
                pace.stall = stall::longest((&data.measured, pace.speed), (&whole.measured, self.pace.speed));
            }
            (self.culprits(&mut data, &pace, Some(part), parts.len()), gains, pace.stall)
        });
        let stall = in_parts.iter().map(|&(.., stall)| stall).fold(0.0, f64::max);
        let says_more = |&(index, finding): &(usize, &Finding)| {
            let others =
                in_parts.iter().filter(|(found, ..)| found.iter().all(|it| it.verdict < finding.verdict));
            let spread: f64 = others.map(|(_, gains, _)| gains[index]).sum();
            parts.is_empty() || spread - stall > finding.change.gain() / 2.0
        };
        let of_whole = of_whole.iter().enumerate().filter(says_more).map(|(_, finding)| finding);
        in_parts.iter().flat_map(|(found, ..)| found).chain(of_whole).cloned().collect()
    }

    fn is_heavy(&self) -> bool {
        self.sides.pairing.0.len() * self.subject.table.len() > 10_000
    }

    /// Each test that has cost on both sides, its own pace, and whether that shows its speed.
    ///
    /// A machine's speed changes during a suite, and shards run on different machines. A test that calls many
    /// functions shows its own speed. Any other is given the speed nearest to its own that most tests had.
    fn paces(&self) -> (Vec<(&str, Pace, bool)>, UsualSpeeds) {
        let paces = parallel::map(&self.sides.pairing.on([true; 2]), self.is_heavy(), |&part| {
            let data = self.subject.data(self.sides.part(part));
            let pace = data.totals.iter().all(|&total| total > 0.0).then(|| Pace::find(&data))?;
            let is_counted = (0..data.roles.len()).any(|place| data.call_ratio(place).is_some());
            let shows_speed = is_counted && pace.members >= MANY_FUNCTIONS;
            Some(((part, pace, shows_speed), data.samples.min(LEAST_SAMPLES)))
        });
        let (parts, weights): (Vec<_>, Vec<_>) = paces.into_iter().flatten().unzip();
        let has_several = parts.iter().filter(|(.., shows_speed)| *shows_speed).count() >= SEVERAL_TESTS;
        let telling = parts.iter().zip(weights).filter(|((.., shows_speed), _)| *shows_speed || !has_several);
        let votes = telling.filter_map(|((_, pace, _), weight)| Some((pace.vote?, weight))).collect();
        let usual = UsualSpeeds::new(self.pace.speed, votes, has_several, parts.len().max(1));
        (parts, usual)
    }

    /// The causes of growth, by their rows in the table.
    fn culprits(&self, data: &mut Data, pace: &Pace, part: Option<&str>, parts: usize) -> Vec<Finding> {
        if data.metric.is_calls() {
            moved_cost::leave_out_extracted_calls(data, &self.is_new);
        }
        let mut findings = blame::culprits(&Judge::new(data, pace, self.rules, part, parts));
        for place in findings.iter_mut().flat_map(Finding::places_mut) {
            *place = data.measured.rows[*place];
        }
        findings
    }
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
    fn new(of_whole: f64, mut votes: Vec<(f64, f64)>, are_sure: bool, tests: usize) -> Self {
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
            // A swing that one test has had is no proof in another. The farthest is already the best of so many tries.
            variance: deviation.max(farthest / among(tests as f64, SURE)).powi(2),
        }
    }

    /// The pace of a test that does not show its own.
    fn pace(&self, own: &Pace, of_whole: &Pace) -> Pace {
        // Beside one large function, the rest is the test runner's few microseconds.
        let vote = own.vote.filter(|_| TINY_REST * own.rest_share > 1.0);
        let speed = vote.unwrap_or(self.highest).max(self.lowest).min(self.highest);
        let mut pace = Pace { speed, noise: own.noise, ..of_whole.clone() };
        for (scales, own) in pace.scales.iter_mut().zip(&own.scales) {
            if scales.len() != own.len() {
                // The test is missing from some runs.
                *scales = vec![spread::mean(scales); own.len()];
            }
        }
        for scale in &mut pace.scales[BASE] {
            *scale *= speed / of_whole.speed;
        }
        pace
    }
}

/// Whether the budgets have a looser limit for it, which it keeps.
fn is_within_own_limit(finding: &Finding, rules: &Rules) -> bool {
    let rule_for = |place| rules.growth_limit(place, part_of(finding));
    let rule = rule_for(finding.place).or_else(|| rule_for(finding.blamed));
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
        // One stall does not hit two tests.
        if [worst.doubt, finding.doubt] == [stall::DOUBT; 2] {
            worst.verdict = Verdict::Fail;
        }
        if !worst.found_in.is_empty() {
            worst.found_in.extend(finding.found_in);
        }
    }
    joined.sort_by_key(|finding| std::cmp::Reverse(finding.verdict));
    joined
}

//! The gate's verdict and findings, in words.

use super::{change, limit, rounded};
use crate::analysis::{Places, place_totals};
use crate::diff::budgets::Breach;
use crate::diff::gate::Finding;
use crate::diff::sides::one_side;
use crate::diff::{BASE, Basis, Comparison, NEW, NamedFunction, Verdict};
use crate::formats::table::page::counted;
use crate::formats::writing::Homes;
use crate::formats::writing::grid::shortened;
use crate::ir::{Map, Unit};
use crate::transform::{Key, key};

/// Beyond this many samples, a profiler is taken to trace.
const MOST_SAMPLES: f64 = 1e6;

impl Comparison {
    /// The verdict in a few words; `None` without a gate.
    pub fn verdict_line(&self) -> Option<String> {
        let Self { judgement, options, .. } = self;
        let gate = options.gate;
        let count =
            judgement.findings.iter().filter(|finding| finding.verdict == judgement.verdict()).count();
        let functions = counted(count, "function");
        let of_total = limit(gate.fail_total_above);
        let of_functions =
            if options.budgets.has_limits() { "is allowed".into() } else { limit(gate.fail_above) };
        let total_fails = judgement.total == Verdict::Fail;
        let is_swayed = judgement.is_swayed_by_loss;
        let verdict = match judgement.verdict() {
            Verdict::Fail if count > 0 => format!("fail: {functions} grew by more than {of_functions}"),
            Verdict::Fail if total_fails => format!("fail: the total grew by more than {of_total}"),
            Verdict::Fail => format!("fail: {} over budget", counted(judgement.breaches.len(), "figure")),
            Verdict::Inconclusive if judgement.has_too_few_samples => "inconclusive: too few samples".into(),
            Verdict::Inconclusive if is_swayed => "inconclusive: the recordings lost too much".into(),
            Verdict::Inconclusive if count == 0 => "inconclusive: the data cannot tell for the total".into(),
            Verdict::Inconclusive => format!("inconclusive: the data cannot tell for {functions}"),
            Verdict::Pass if options.budgets.has_limits() || !judgement.accepted.is_empty() => {
                "pass: all is within the budgets".into()
            }
            Verdict::Pass if gate.fail_above.is_none() => {
                format!("pass: the total grew by no more than {of_total}")
            }
            Verdict::Pass => format!("pass: no function that matters grew by more than {of_functions}"),
        };
        let advice = self.needs().map_or(String::new(), |needs| format!("; {needs} would tell"));
        options.is_gate().then(|| verdict + &advice)
    }

    /// How many samples or runs would settle an inconclusive verdict, if the figures stayed as they are.
    pub(super) fn needs(&self) -> Option<String> {
        let can_tell = self.verdict() == Verdict::Inconclusive && !self.judgement.is_swayed_by_loss;
        let factor = self.judgement.more_data.filter(|_| can_tell)?;
        let runs = self.runs[BASE].min(self.runs[NEW]);
        let samples = self.judgement.samples;
        let needed_runs = ((runs as f64 * factor).ceil() as usize).max(runs + 1);
        if self.runs != [1, 1] {
            return Some(format!("about {needed_runs} runs a side (now {runs})"));
        }
        // Fewer than three runs show nothing of their spread.
        let with_runs = format!("{} repeated runs a side", needed_runs.max(3));
        if samples > MOST_SAMPLES {
            return Some(format!("about {with_runs}"));
        }
        let [now, needed] = [samples, (samples * factor / 50.0).ceil() * 50.0].map(count);
        Some(format!("about {needed} samples a side (now {now}) or {with_runs}"))
    }
}

/// Puts findings into sentences.
pub(super) struct Wording<'a> {
    comparison: &'a Comparison,
    homes: &'a Homes,
    name_width: usize,
    /// The line of a function that costs most on the new side. It stands in for a first line that is not recorded.
    costliest_lines: Map<Key, u32>,
}

impl<'a> Wording<'a> {
    /// A function's name is shortened to `name_width`.
    pub(super) fn new(comparison: &'a Comparison, homes: &'a Homes, name_width: usize) -> Self {
        let mut costliest_lines = Map::default();
        if comparison.blamed.values().any(|row| row.function.line == 0) {
            let new = one_side(&comparison.profile, NEW);
            let places = Places::new(&new, true);
            let totals = place_totals(&new, &places, new.default_metric());
            for id in new.function_ids().filter(|id| new.functions[id.index()].line == 0) {
                let costliest = places.within(id).max_by_key(|&place| totals[place].inclusive);
                costliest_lines.extend(costliest.map(|place| (key(new.identity(id)), places.list[place].1)));
            }
        }
        Self { comparison, homes, name_width, costliest_lines }
    }

    /// `pay (shop/cart.py:12)`, as far as that is known.
    fn at_line(&self, function: &NamedFunction, line: u32) -> String {
        let name = shortened(&self.homes.text(&function.name), self.name_width);
        match (self.homes.file(&function.file), line) {
            ("" | "~", _) => name,
            (file, 0) => format!("{name} ({file})"),
            (file, line) => format!("{name} ({file}:{line})"),
        }
    }

    fn function(&self, place: usize) -> String {
        let function = &self.comparison.named[&place];
        self.at_line(function, function.line)
    }

    pub(super) fn finding(&self, finding: &Finding) -> String {
        let comparison = self.comparison;
        let blamed = &comparison.named[&finding.blamed];
        let row = comparison.blamed.get(&finding.blamed);
        let costliest =
            row.and_then(|row| self.costliest_lines.get(&key(comparison.profile.identity(row.id))));
        let mut text = self.at_line(blamed, *costliest.filter(|_| blamed.line == 0).unwrap_or(&blamed.line));
        if finding.place != finding.blamed {
            text += &format!(", in its calls of {}", self.function(finding.place));
        }
        let basis = match finding.basis {
            Basis::Own => "self",
            _ if comparison.profile.metrics[comparison.metric].is_calls() => "with the library below it",
            _ => "inclusive",
        };
        let costs = [finding.change.before, finding.change.after, finding.measured_before];
        let [before, after, measured] = costs.map(|cost| comparison.amount(cost));
        text += &format!(": {basis} {before} → {after}, {}", change(finding.change.ratio()));
        if comparison.judgement.speed.is_some() && finding.change.growth().is_some() {
            text += " against the rest";
        }
        if measured != before {
            text += &format!(" (the base measured {measured}, at its own speed)");
        }
        text.extend(
            finding.found_in.first().map(|_| format!(",{}", self.homes.text(&in_tests(&finding.found_in)))),
        );

        let via = row.and_then(|row| row.via).filter(|_| finding.found_in.is_empty());
        let via = via.map(|caller| self.at_line(&NamedFunction::of(&comparison.profile, caller), 0));
        let via = finding.called_by.map(|caller| self.function(caller)).or(via);
        text.extend(via.map(|caller| format!(", via {caller}")));
        for &(callee, calls) in &finding.more_calls {
            text += &format!("; calls of {}: {}", self.function(callee), calls.map(count).join(" → "));
        }
        let callee =
            finding.time_goes_to.filter(|&callee| callee != finding.place && finding.more_calls.is_empty());
        text.extend(callee.map(|callee| format!("; the time goes to {}", self.function(callee))));
        let accepted = finding.reason.as_ref().map(|reason| format!("; accepted: {reason}"));
        text.extend(accepted.or(finding.doubt().map(|doubt| format!("; unsure, as {doubt}"))));
        text
    }

    pub(super) fn breach(&self, breach: &Breach) -> String {
        let what = breach.place.map_or("the total".into(), |place| self.function(place));
        let [value, limit] = [breach.value, breach.limit].map(|figure| match breach.is_calls {
            true => format!("{} calls", count(figure)),
            false => self.comparison.amount(figure),
        });
        let tests = in_tests(breach.part.as_slice());
        format!("{what}: {value}{}, above the budget of {limit}", self.homes.text(&tests))
    }
}

/// Such as ` in test_pay and 2 more`.
pub(in crate::diff) fn in_tests(tests: &[String]) -> String {
    match tests {
        [] => String::new(),
        [only] => format!(" in {only}"),
        [worst, others @ ..] => format!(" in {worst} and {} more", others.len()),
    }
}

pub(super) fn count(calls: f64) -> String {
    Unit::Count.format(rounded(calls))
}

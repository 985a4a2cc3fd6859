//! The gate's verdict and findings, in words.

use super::{change, limit};
use crate::diff::budgets::Breach;
use crate::diff::gate::Finding;
use crate::diff::{BASE, Basis, Comparison, NEW, NamedFunction, Verdict};
use crate::formats::writing::Homes;
use crate::formats::writing::grid::shortened;
use crate::ir::{FunctionId, Map, Unit};

/// Beyond this many samples, a profiler is taken to trace.
const MOST_SAMPLES: f64 = 1e6;

/// `1 test` or `2 tests`.
pub(in crate::diff) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The verdict in a few words; `None` without a gate.
pub(super) fn line(comparison: &Comparison) -> Option<String> {
    let Comparison { judgement, options, .. } = comparison;
    let gate = options.gate;
    let count = judgement.findings.iter().filter(|finding| finding.verdict == judgement.verdict()).count();
    let functions = counted(count, "function");
    let of_total = limit(gate.fail_total_above);
    let of_functions =
        if options.budgets.has_limits() { "is allowed".into() } else { limit(gate.fail_above) };
    let verdict = match judgement.verdict() {
        Verdict::Fail if count > 0 => format!("fail: {functions} grew by more than {of_functions}"),
        Verdict::Fail if judgement.total == Verdict::Fail => {
            format!("fail: the total grew by more than {of_total}")
        }
        Verdict::Fail => format!("fail: {} over budget", counted(judgement.breaches.len(), "figure")),
        Verdict::Inconclusive if judgement.has_too_few_samples => "inconclusive: too few samples".into(),
        Verdict::Inconclusive if judgement.is_swayed_by_loss => {
            "inconclusive: the recordings lost too much".into()
        }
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
    let advice = needs(comparison).map_or(String::new(), |needs| format!("; {needs} would tell"));
    options.is_gate().then(|| verdict + &advice)
}

/// How many samples or runs would settle an inconclusive verdict, if the figures stayed as they are.
pub(super) fn needs(comparison: &Comparison) -> Option<String> {
    let can_tell = comparison.verdict() == Verdict::Inconclusive && !comparison.judgement.is_swayed_by_loss;
    let factor = comparison.judgement.more_data.filter(|_| can_tell)?;
    let runs = comparison.runs[BASE].min(comparison.runs[NEW]);
    let samples = comparison.judgement.samples;
    let needed_runs = ((runs as f64 * factor).ceil() as usize).max(runs + 1);
    if comparison.runs != [1, 1] {
        return Some(format!("about {needed_runs} runs a side (now {runs})"));
    }
    // Fewer than three runs show nothing of their spread.
    let with_runs = format!("{} repeated runs a side", needed_runs.max(3));
    if samples > MOST_SAMPLES {
        return Some(format!("about {with_runs}"));
    }
    let [now, needed] =
        [samples.round(), (samples * factor / 50.0).ceil() * 50.0].map(|n| Unit::Count.format(n as i64));
    Some(format!("about {needed} samples a side (now {now}) or {with_runs}"))
}

/// Puts findings into sentences.
pub(super) struct Wording<'a> {
    comparison: &'a Comparison,
    homes: &'a Homes,
    name_width: usize,
    costliest_lines: Map<FunctionId, u32>,
}

impl<'a> Wording<'a> {
    /// A function's name is shortened to `name_width`.
    pub(super) fn new(comparison: &'a Comparison, homes: &'a Homes, name_width: usize) -> Self {
        Self { comparison, homes, name_width, costliest_lines: comparison.costliest_lines() }
    }

    /// `pay (shop/cart.py:12)`, as far as that is known.
    fn function(&self, function: &NamedFunction) -> String {
        let name = shortened(&self.homes.text(&function.name), self.name_width);
        match (self.homes.file(&function.file), function.line) {
            ("" | "~", _) => name,
            (file, 0) => format!("{name} ({file})"),
            (file, line) => format!("{name} ({file}:{line})"),
        }
    }

    pub(super) fn finding(&self, finding: &Finding<NamedFunction>) -> String {
        let comparison = self.comparison;
        let row = comparison.regression(finding).map(|found| found.blamed);
        let costliest = row.and_then(|row| self.costliest_lines.get(&row.function));
        let mut text = self.function(&finding.blamed.at_line(*costliest.unwrap_or(&finding.blamed.line)));
        let place = &finding.place;
        if !place.is(&finding.blamed) {
            text += &format!(", in its calls of {}", self.function(place));
        }
        let basis = match finding.basis {
            Basis::Own => "self",
            Basis::Inclusive if comparison.profile.metrics[comparison.metric].is_calls() => {
                "with the library below it"
            }
            Basis::Inclusive => "inclusive",
        };
        let [before, after, measured] =
            [finding.change.before, finding.change.after, finding.measured_before]
                .map(|cost| comparison.amount(cost));
        text += &format!(": {basis} {before} → {after}, {}", change(finding.change.ratio()));
        if comparison.judgement.speed.is_some() && finding.change.growth().is_some() {
            text += " against the rest";
        }
        if measured != before {
            text += &format!(" (the base measured {measured}, at its own speed)");
        }

        if let [first, others @ ..] = &finding.found_in[..] {
            text += &format!(", in {}", self.homes.text(first));
            if !others.is_empty() {
                text += &format!(" and {} more", others.len());
            }
        }
        let via = row.and_then(|row| row.via).filter(|_| finding.found_in.is_empty());
        let via = via.map(|caller| NamedFunction::of(&comparison.profile, caller).at_line(0));
        if let Some(caller) = finding.called_by.as_ref().or(via.as_ref()) {
            text += &format!(", via {}", self.function(caller));
        }
        for (callee, calls) in &finding.more_calls {
            let [before, after] = calls.map(count);
            text += &format!("; calls of {}: {before} → {after}", self.function(callee));
        }
        if let Some(callee) =
            finding.time_goes_to.as_ref().filter(|&callee| callee != place && finding.more_calls.is_empty())
        {
            text += &format!("; the time goes to {}", self.function(callee));
        }
        match &finding.reason {
            Some(reason) => text += &format!("; accepted: {reason}"),
            None if finding.verdict == Verdict::Inconclusive => {
                text += &format!("; unsure, as {}", finding.doubt)
            }
            None => {}
        }
        text
    }

    pub(super) fn breach(&self, breach: &Breach<NamedFunction>) -> String {
        let what = breach.place.as_ref().map_or("the total".into(), |function| self.function(function));
        let [value, limit] = [breach.value, breach.limit].map(|figure| match breach.is_calls {
            true => format!("{} calls", count(figure)),
            false => self.comparison.amount(figure),
        });
        let part =
            breach.part.as_ref().map_or(String::new(), |part| format!(" in {}", self.homes.text(part)));
        format!("{what}: {value}{part}, above the budget of {limit}")
    }
}

pub(super) fn count(calls: f64) -> String {
    Unit::Count.format(calls.round() as i64)
}

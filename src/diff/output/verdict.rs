//! The gate's verdict and findings, in words.

use super::{change, limit};
use crate::diff::{BASE, Basis, Comparison, Finding, NEW, Verdict};
use crate::ir::{FunctionId, Unit};

/// Beyond this many samples, a profiler is taken to trace.
const MOST_SAMPLES: f64 = 1e6;

/// The verdict in a few words; `None` without a gate.
pub(super) fn line(comparison: &Comparison) -> Option<String> {
    let Comparison { judgement, limits, .. } = comparison;
    let count = judgement.findings.iter().filter(|finding| finding.verdict == judgement.verdict).count();
    let functions = if count == 1 { "1 function".into() } else { format!("{count} functions") };
    let of_total = limit(limits.fail_total_above);
    let of_functions = limit(limits.fail_above);
    let verdict = match judgement.verdict {
        Verdict::Fail if count == 0 => format!("fail: the total grew by more than {of_total}"),
        Verdict::Fail => format!("fail: {functions} grew by more than {of_functions}"),
        Verdict::Inconclusive if judgement.has_too_few_samples => "inconclusive: too few samples".into(),
        Verdict::Inconclusive if count == 0 => "inconclusive: the data cannot tell for the total".into(),
        Verdict::Inconclusive => format!("inconclusive: the data cannot tell for {functions}"),
        Verdict::Pass if limits.fail_above.is_none() => {
            format!("pass: the total grew by no more than {of_total}")
        }
        Verdict::Pass => format!("pass: no function that matters grew by more than {of_functions}"),
    };
    let advice = needs(comparison).map_or(String::new(), |needs| format!("; {needs} would tell"));
    limits.is_set().then(|| verdict + &advice)
}

/// How many samples or runs would settle an inconclusive verdict, if the figures stayed as they are.
pub(super) fn needs(comparison: &Comparison) -> Option<String> {
    let factor = comparison.judgement.more_data.filter(|_| comparison.verdict() == Verdict::Inconclusive)?;
    let runs = comparison.runs[BASE].min(comparison.runs[NEW]);
    let samples = comparison.samples[BASE].min(comparison.samples[NEW]);
    let needed_runs = ((runs as f64 * factor).ceil() as usize).max(runs + 1);
    if comparison.runs != [1, 1] {
        return Some(format!("about {needed_runs} runs a side (now {runs})"));
    }
    // Fewer than three runs show nothing of their spread.
    let with_runs = format!("{} runs a side with --runs", needed_runs.max(3));
    if samples > MOST_SAMPLES {
        return Some(format!("about {with_runs}"));
    }
    let [now, needed] =
        [samples.round(), (samples * factor / 50.0).ceil() * 50.0].map(|n| Unit::Count.format(n as i64));
    Some(format!("about {needed} samples a side (now {now}) or {with_runs}"))
}

/// One finding. `of_place` and `of_function` give the names to show.
pub(super) fn finding(
    comparison: &Comparison,
    finding: &Finding,
    of_place: &dyn Fn(usize) -> String,
    of_function: &dyn Fn(FunctionId) -> String,
) -> String {
    let judged = &comparison.rows[finding.place];
    let (basis, costs) = match finding.basis {
        Basis::Own => ("self", judged.own),
        Basis::Inclusive => ("inclusive", judged.inclusive),
    };
    let [before, after] = costs.map(|cost| comparison.amount(cost));
    let mut text = of_place(finding.blamed);
    if finding.blamed != finding.place {
        text += &format!(", in its calls of {}", of_place(finding.place));
    }
    text += &format!(": {basis} {before} → {after}, {}", change(finding.ratio));
    if comparison.judgement.speed.is_some() && finding.ratio.is_finite() {
        text += " against the rest";
    }
    if let Some(via) = comparison.rows[finding.blamed].via {
        text += &format!(", via {}", of_function(via));
    }
    if let Some(callee) = finding.time_goes_to.filter(|&callee| callee != finding.place) {
        text += &format!("; the time goes to {}", of_place(callee));
    }
    if finding.verdict == Verdict::Inconclusive {
        text += &format!("; unsure, as {}", finding.doubt);
    }
    text
}

//! Cost that a profiler lost may have been that of any function, so it can sway a verdict either way.

use super::judge::{FLOOR, is_above, least_gain};
use super::subject::Subject;
use super::{Change, Judgement, Verdict};
use crate::diff::budgets::Rules;
use crate::diff::measure::{BASE, NEW};

/// The totals are those of a mean run. They may hold what is known of the loss already, so this errs on the side
/// of doubt.
pub(super) fn allow_for_loss(judgement: &mut Judgement, subject: &Subject, totals: [f64; 2], rules: &Rules) {
    let lost = subject.lost;
    if lost == [0.0; 2] {
        return;
    }
    let limit = rules.gate.fail_above.unwrap_or(0.0);
    let lost_before = lost[BASE] * judgement.speed.unwrap_or(1.0);
    for finding in &mut judgement.findings {
        let at_worst = Change { before: finding.change.before + lost_before, ..finding.change };
        if finding.verdict == Verdict::Fail && lost_before > 0.0 && !is_above(at_worst.ratio(), limit) {
            finding.verdict = Verdict::Inconclusive;
            finding.doubt = "the base may have lost as much";
            judgement.is_swayed_by_loss = true;
        }
    }
    judgement.findings.sort_by_key(|finding| std::cmp::Reverse(finding.verdict));

    let [before, after] = totals;
    if let Some(limit) = rules.gate.fail_total_above {
        let could_differ = match judgement.total {
            Verdict::Fail => !is_above(after / (before + lost[BASE]), limit),
            _ => lost[NEW] > 0.0 && is_above((after + lost[NEW]) / before, limit),
        };
        if could_differ {
            judgement.total = Verdict::Inconclusive;
            judgement.is_swayed_by_loss = true;
        }
    }
    let matters = least_gain(subject.table.metric, rules).max(FLOOR * rules.gate.min_share * after);
    judgement.is_swayed_by_loss |= rules.limit_functions() && lost[NEW] > matters;
}

//! Cost that a profiler lost may have been that of any function, so it can sway a verdict either way.

use super::judge::{FLOOR, is_above, least_gain};
use super::{Change, Judgement, Verdict};
use crate::diff::budgets::Rules;
use crate::diff::measure::{BASE, NEW};
use crate::diff::table::Runs;
use crate::ir::Metric;

/// `lost` is the most that a mean run of each side can have lost, which may be infinite.
pub(in crate::diff) fn allow_for_loss(
    judgement: &mut Judgement,
    lost: [f64; 2],
    sides: &[Runs; 2],
    metric: &Metric,
    rules: &Rules,
) {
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

    // The totals may hold what is known of the loss already, so this errs on the side of doubt.
    let [before, after] = sides.each_ref().map(Runs::total);
    if let Some(limit) = rules.gate.fail_total_above {
        let could_pass = judgement.total == Verdict::Fail && !is_above(after / (before + lost[BASE]), limit);
        let could_fail = judgement.total == Verdict::Pass
            && lost[NEW] > 0.0
            && is_above((after + lost[NEW]) / before, limit);
        if could_pass || could_fail {
            judgement.total = Verdict::Inconclusive;
            judgement.is_swayed_by_loss = true;
        }
    }
    let matters = least_gain(metric, rules).max(FLOOR * rules.gate.min_share * after);
    judgement.is_swayed_by_loss |= rules.limit_functions() && lost[NEW] > matters;
}

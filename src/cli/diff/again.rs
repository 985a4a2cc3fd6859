//! The command that shows a regression again.

use std::ffi::OsStr;

use super::Diff;
use crate::cli::args::Paths;
use crate::{Comparison, Verdict};

/// The arguments that decide the verdict, without those of outputs. The table gets the calls that grew most.
/// `None` for a pass.
pub(super) fn command(args: &Diff, comparison: &Comparison) -> Option<String> {
    if comparison.verdict() == Verdict::Pass {
        return None;
    }
    let common = &args.common;
    let mut words = vec![quoted(&args.base), quoted(&args.new)];
    let mut add = |flag: &str, values: Vec<String>| {
        words.extend(values.iter().map(|value| format!("--{flag}={}", quoted(value))));
    };
    let pairs = |pairs: &[(String, String)]| pairs.iter().map(|(a, b)| format!("{a}={b}")).collect();
    add("fail-above", texts(args.limits.fail_above));
    add("fail-total-above", texts(args.limits.fail_total_above));
    add("min-share", texts(args.limits.min_share));
    add("min-gain", texts(args.limits.min_gain));
    add("per", texts(&args.limits.per));
    add("budgets", texts(args.limits.budgets.iter().map(|path| path.display())));
    add("from", texts(&common.from));
    add("include", texts(&common.include));
    add("exclude", texts(&common.exclude));
    add("symbols", texts(common.symbols.iter().map(|path| path.display())));
    add("input-metric", texts(&common.input_metric));
    add("metric", texts(&common.metric));
    add("focus", texts(&common.focus));
    add("ignore", texts(&common.ignore));
    add("hide", texts(&common.hide));
    add("show", texts(&common.show));
    add("package", texts(&common.package));
    add("drop", texts(&common.drop));
    add("rename", pairs(&common.rename));
    add("map-path", pairs(&common.map_path));
    add("where", pairs(&common.select));
    if let Some(worst) = comparison.regressions().first() {
        let place = worst.time_goes_to.unwrap_or(worst.function);
        add("callers", vec![format!("^{}$", regex::escape(&place.name))]);
    }
    let switches = [
        ("--runs", args.runs),
        ("--no-budgets", args.limits.no_budgets),
        ("--lines", common.lines),
        ("--keep-all", common.keep_all),
        ("--no-limits", common.no_limits),
        ("--paths=full", common.paths == Paths::Full),
    ];
    words.extend(switches.iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| (*flag).into()));
    Some(format!("profconv diff {}", words.join(" ")))
}

fn texts(values: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    values.into_iter().map(|value| value.to_string()).collect()
}

/// As one word of a POSIX shell.
fn quoted(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:,".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

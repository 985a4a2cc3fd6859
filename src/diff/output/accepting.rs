//! The lines that would make the budgets accept a failure.

use crate::diff::{Comparison, Verdict};
use crate::formats::writing::Homes;
use crate::ir::Unit;

/// The next run may measure this much more, and is to be accepted too.
const HEADROOM: f64 = 1.25;
/// Of each kind. More would not fit a comment, and call for a wider rule.
const MOST_RULES: usize = 10;

/// TOML to add at the end of the budgets' file; empty if no function fails and no limit is exceeded.
pub(super) fn lines(comparison: &Comparison, homes: &Homes) -> String {
    let budgets = &comparison.options.budgets;
    let rule = |kind: &str, place: Option<usize>, test: Option<&String>| {
        let function = place.map(|place| &comparison.named[&place]);
        let name = function.map(|function| &*function.name);
        let file =
            function.map(|function| homes.file(&function.file)).filter(|file| !["", "~"].contains(file));
        let mut text = format!("\n{}\n", budgets.header(kind));
        for (key, value) in [("function", name), ("file", file), ("test", test.map(|test| &**test))] {
            text.extend(value.map(|value| format!("{key} = {}\n", quoted(&homes.text(value)))));
        }
        text
    };

    let mut text = String::new();
    let failures = comparison.judgement.findings.iter().filter(|finding| finding.verdict == Verdict::Fail);
    for finding in failures.take(MOST_RULES) {
        let only_test = finding.found_in.first().filter(|_| finding.found_in.len() == 1);
        text += &rule("accept", Some(finding.blamed), only_test);
        if finding.greatest_ratio.is_finite() {
            let tens_of_percent = (10.0 * (HEADROOM * finding.greatest_ratio - 1.0)).ceil();
            text += &format!("up-to = {}\n", 10.0 * tens_of_percent);
        }
        text += "reason = \"Say why this is worth its cost\"\n";
    }
    for breach in comparison.judgement.breaches.iter().take(MOST_RULES) {
        text += &rule("limit", breach.place, breach.part.as_ref());
        let most = HEADROOM * breach.value;
        text += &match comparison.profile.metrics[comparison.metric].unit {
            _ if breach.is_calls => format!("max-calls = {}\n", breach.value.ceil()),
            Unit::Nanoseconds => format!("max = \"{}ms\"\n", (most / 1e6).ceil()),
            Unit::Bytes => format!("max = \"{}KiB\"\n", (most / 1024.0).ceil()),
            _ => format!("max = {}\n", most.ceil()),
        };
    }
    text.trim_start().into()
}

/// A basic string of TOML, with nothing in it that a terminal would act on.
fn quoted(text: &str) -> String {
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_graphic() || c == ' ' || c.is_alphanumeric() => c.into(),
        _ => format!("\\U{:08X}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

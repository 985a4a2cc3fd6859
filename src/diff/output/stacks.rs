//! A comparison stack by stack: as a flame graph, and as pprof shows one.

use std::io::{self, Write};

use super::change;
use crate::analysis::{Places, Tree};
use crate::diff::{Comparison, RUN, SIDE, SIDE_NAMES};
use crate::formats::marks::ESTIMATED;
use crate::formats::writing::WriteOptions;
use crate::formats::writing::flame::{self, BoxStyle, Heading};
use crate::formats::writing::{names, negative_warning};
use crate::ir::Profile;
use crate::ir::{Copier, Group, Label};

/// The indexes of a comparison's two sides.
const BASE: usize = 0;
const NEW: usize = 1;

fn side_of(group: &Group) -> usize {
    if group.label(SIDE) == Some(SIDE_NAMES[NEW]) { NEW } else { BASE }
}

/// Both sides' stacks, with the sum of each side's runs.
fn by_side(comparison: &Comparison) -> Profile {
    comparison.profile.clone().keep_labels(|label| &*label.key != RUN).stacks().clone()
}

/// The new side less the base, per run, as `pprof -diff_base` gives it: the base's samples are negative
/// and labelled.
pub(super) fn signed(comparison: &Comparison) -> Profile {
    let profile = by_side(comparison);
    let mut copier = Copier::new(&profile);
    for id in profile.group_ids() {
        let mut group = profile.groups[id.index()].clone();
        let side = side_of(&group);
        group.labels.retain(|label| &*label.key != SIDE);
        if side == BASE {
            group.labels.push(Label { sticky: true, ..Label::text("pprof::base", "true") });
        }
        copier.set_group(id, Some(group));
    }
    // Each value's share of a run is the step in its side's running sum, divided by the number of runs.
    // Dividing the values one by one would lose their remainders from the total.
    let mut sums = [BASE, NEW].map(|_| vec![0i64; profile.metrics.len()]);
    for (group, stack, values) in profile.samples.iter() {
        let side = side_of(&profile.groups[group.index()]);
        let runs = comparison.runs[side] as i64;
        let Some(group) = copier.group(group) else { continue };
        let stack = copier.stack(stack);
        let cells = copier.to.sample_row(group, stack);
        for ((cell, value), sum) in cells.iter_mut().zip(values).zip(&mut sums[side]) {
            let share = (*sum + value) / runs - *sum / runs;
            *sum += value;
            *cell += if side == BASE { -share } else { share };
        }
    }
    copier.finish()
}

/// Each stack is as wide as on the side where it is wider, so removed ones are there too.
/// Red has grown against the rest of the run, and blue has shrunk.
pub(super) fn flame_graph(
    comparison: &Comparison,
    options: &WriteOptions,
    out: &mut dyn Write,
) -> io::Result<Vec<String>> {
    let profile = by_side(comparison);
    let metric = comparison.metric;
    let places = Places::new(&profile, options.lines);
    // These trees have the same nodes.
    let tree_of = |side| {
        let samples = profile.samples.iter();
        let of_side = samples.filter(|(group, ..)| side_of(&profile.groups[group.index()]) == side);
        Tree::of(&profile, &places, of_side.map(|(_, stack, values)| (stack, values[metric])))
    };
    let base = tree_of(BASE);
    let new = tree_of(NEW);
    let mut drawn = tree_of(BASE);
    drawn.set_own(wider_of_both(comparison, &base.own, &new.own));

    let labels = names::labels(&profile, &places);
    let style = |node: usize| {
        let label = if node == 0 { "all" } else { &labels[drawn.place(node)] };
        box_style(comparison, label, base.inclusive[node], new.inclusive[node])
    };
    let heading = Heading { title: &options.title, subtitle: &subtitle(comparison, &profile) };
    flame::draw(&drawn, &heading, |node| &labels[drawn.place(node)], style, out)?;
    Ok(negative_warning(&profile, metric, base.negative + new.negative).into_iter().collect())
}

fn per_run(comparison: &Comparison, side: usize, sum: i64) -> f64 {
    sum as f64 / comparison.runs[side] as f64
}

/// Each node's self cost on the side where it is larger, scaled so that all add up to about 10^12.
/// Such whole numbers are fine enough for a mean of few samples, and small enough to add up.
fn wider_of_both(comparison: &Comparison, base: &[i64], new: &[i64]) -> Vec<i64> {
    let wider = |(&base, &new): (&i64, &i64)| {
        let expected = comparison.at_new_speed(per_run(comparison, BASE, base));
        expected.max(per_run(comparison, NEW, new))
    };
    let widths: Vec<f64> = base.iter().zip(new).map(wider).collect();
    let scale = 1e12 / widths.iter().sum::<f64>().max(1e-9);
    widths.iter().map(|width| (width * scale).round() as i64).collect()
}

/// The box of a stack that has these inclusive costs. The larger its change, the deeper its colour.
fn box_style<'a>(comparison: &Comparison, label: &'a str, base: i64, new: i64) -> BoxStyle<'a> {
    let before = per_run(comparison, BASE, base);
    let after = per_run(comparison, NEW, new);
    let expected = comparison.at_new_speed(before);
    let verdict = if after == 0.0 { "removed".into() } else { change(after / expected) };
    let figures = format!("{} → {}, {verdict}", comparison.amount(before), comparison.amount(after));
    let relative_change = (after - expected).abs() / after.max(expected);
    let pale = (238.0 - 150.0 * relative_change.powf(0.7)) as u8;
    let colour = if after > expected { [245, pale, pale] } else { [pale, pale / 2 + 119, 245] };
    BoxStyle { label, figures, colour }
}

fn subtitle(comparison: &Comparison, profile: &Profile) -> String {
    let metric = profile.metric_name(comparison.metric);
    let mut text = format!("{metric}: red has grown, blue has shrunk or is gone");
    if let Some(speed) = comparison.judgement.speed {
        text += &format!(", against the rest of the run (×{speed:.2})");
    }
    if profile.is_estimated() {
        text += &format!("; {ESTIMATED}");
    }
    text
}

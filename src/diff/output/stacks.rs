//! A comparison stack by stack: as a flame graph, and as pprof shows one.

use std::io::Write;

use super::{change, rounded};
use crate::analysis::{Places, Tree};
use crate::diff::gate::Change;
use crate::diff::measure::largest;
use crate::diff::sides::side_of;
use crate::diff::{BASE, Comparison, NEW};
use crate::estimate::as_stacks;
use crate::formats::marks::ESTIMATED;
use crate::formats::writing::flame::{self, BoxStyle, Page};
use crate::formats::writing::{Homes, WriteOptions, Written, names, negative_warning};
use crate::ir::{Copier, Group, Label, Profile};

/// The weight of a change, as [`weight`] gives it, when a twentieth of the run doubles. Colours are relative to
/// the heaviest change, but not to one lighter than this: a graph of mere noise stays pale.
const LEAST_HEAVIEST: f64 = 0.05 * 0.05 / 0.15;

/// The new side less the base, per run, as `pprof -diff_base` gives it: the base's samples are negative
/// and labelled.
pub(super) fn signed(comparison: &Comparison) -> Profile {
    let profile = as_stacks(&comparison.profile);
    let mut copier = Copier::new(profile);
    let of_base = Label { sticky: true, ..Label::text("pprof::base", "true") };
    copier.regroup(|mut group| {
        group.labels.extend((side_of(&group) == BASE).then(|| of_base.clone()));
        Some(Group { side: None, ..group })
    });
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

/// The stacks of both sides in one tree, and each side's own tree, which has the same nodes and the sum of its
/// runs. In the first, each stack is as wide as on the side where it is wider, so removed ones are there too.
pub(super) fn trees(comparison: &Comparison, profile: &Profile, places: &Places) -> (Tree, [Tree; 2]) {
    let tree_of = |side| {
        let of_side =
            profile.samples.iter().filter(|(group, ..)| side_of(&profile.groups[group.index()]) == side);
        Tree::of(profile, places, of_side.map(|(_, stack, values)| (stack, values[comparison.metric])))
    };
    let sides = [BASE, NEW].map(tree_of);
    let mut drawn = tree_of(BASE);
    let own = (0..drawn.len()).map(|node| per_run(comparison, sides.each_ref().map(|side| side.own[node])));
    let widths: Vec<f64> = own.map(|change| change.before.max(change.after)).collect();
    // Whole numbers that add up to about 10^12 are fine enough for a mean of few samples, and small enough to add.
    let scale = 1e12 / widths.iter().sum::<f64>().max(1e-9);
    drawn.set_own(widths.iter().map(|width| rounded(width * scale)).collect());
    (drawn, sides)
}

/// Red has grown against the rest of the run, and blue has shrunk.
pub(super) fn flame_graph(comparison: &Comparison, options: &WriteOptions, out: &mut dyn Write) -> Written {
    let profile = as_stacks(&comparison.profile);
    let places = Places::new(profile, options.lines);
    let (mut drawn, sides) = trees(comparison, profile, &places);
    // Each node's inclusive cost, summed over each side's runs.
    let mut sums: Vec<[i64; 2]> = Vec::new();
    if options.inverted {
        drawn = drawn.inverted(drawn.inclusive[0] / flame::NARROWEST, |leaves| {
            let leaves: Vec<usize> = leaves.collect();
            sums.push(sides.each_ref().map(|side| leaves.iter().map(|&leaf| side.own[leaf]).sum()));
        });
    } else {
        sums.extend((0..drawn.len()).map(|node| sides.each_ref().map(|side| side.inclusive[node])));
    }
    let costs = |node: usize| per_run(comparison, sums[node]);
    let steadiness = |node: usize| match node {
        0 => comparison.steadiness[comparison.profile.functions.len()],
        _ => comparison.steadiness[places.list[drawn.place(node)].0.index()],
    };
    let weigh = |node: usize| weight(comparison, costs(node)) * steadiness(node).powi(2);
    let weights: Vec<f64> = (0..drawn.len()).map(weigh).collect();
    // Growth sets the scale, so that a large saving elsewhere does not make a regression pale.
    let reddest = largest(0..weights.len(), |&node| weights[node]).unwrap_or(0);
    let heaviest = weights[reddest].max(LEAST_HEAVIEST);

    let homes = Homes::hidden(&comparison.profile);
    let labels = names::labels(profile, &places, &homes);
    let style = |node: usize| BoxStyle {
        label: if node == 0 { "all" } else { &labels[drawn.place(node)] },
        figures: figures(comparison, costs(node)),
        colour: colour(weights[node] / heaviest),
    };
    let subtitle = subtitle(comparison, profile);
    let page = Page {
        title: &homes.text(&options.title),
        subtitle: &homes.text(&subtitle),
        is_icicle: options.icicle,
        opens_on: Some(reddest),
    };
    flame::draw(&drawn, &page, |node| &labels[drawn.place(node)], style, out)?;
    let negative = sides[BASE].negative + sides[NEW].negative;
    Ok(negative_warning(profile, comparison.metric, negative).into_iter().collect())
}

/// The change between the sums of each side's runs.
fn per_run(comparison: &Comparison, sums: [i64; 2]) -> Change {
    Change::at(comparison.speed(), [BASE, NEW].map(|side| sums[side] as f64 / comparison.runs[side] as f64))
}

/// How much a change matters: the share of the run that it adds, times its size relative to the stack. So a
/// sliver that tripled weighs little, and so does `main`, which holds the same gain as the culprit below it.
/// Negative for a saving.
fn weight(comparison: &Comparison, change: Change) -> f64 {
    let gain = change.gain();
    let total = comparison.totals[NEW].max(comparison.speed() * comparison.totals[BASE]);
    if gain == 0.0 || total <= 0.0 { 0.0 } else { gain / total * gain.abs() / (change.before + change.after) }
}

/// From -1 for the deepest blue, through a pale grey, to 1 for the deepest red.
fn colour(depth: f64) -> [u8; 3] {
    let pale = (226.0 - 156.0 * depth.abs().min(1.0).powf(0.8)) as u8;
    let strong = (226.0 + 24.0 * depth.abs().min(1.0).powf(0.3)) as u8;
    if depth > 0.0 { [strong, pale, pale] } else { [pale, pale / 2 + 113, strong] }
}

fn figures(comparison: &Comparison, Change { before, after }: Change) -> String {
    let verdict = if after == 0.0 { "removed".into() } else { change(after / before) };
    format!("{} → {}, {verdict}", comparison.amount(before), comparison.amount(after))
}

fn subtitle(comparison: &Comparison, profile: &Profile) -> String {
    let metric = profile.metric_name(comparison.metric);
    let mut text = format!("{metric}: red has grown, blue has shrunk or is gone");
    if let Some(speed) = comparison.judgement.speed {
        text += &format!(", against the rest of the run; costs before are ×{speed:.2}");
    }
    if profile.is_estimated() {
        text += &format!("; {ESTIMATED}");
    }
    text
}

//! A comparison stack by stack: as a flame graph, and as pprof shows one.

use std::io::{self, Write};

use super::change;
use crate::analysis::{Places, Tree};
use crate::diff::{Comparison, RUN, SIDE, SIDE_NAMES};
use crate::formats::marks::ESTIMATED;
use crate::formats::writing::WriteOptions;
use crate::formats::writing::flame::{self, Look};
use crate::formats::writing::{names, negative_warning};
use crate::ir::Profile;
use crate::ir::{Copier, Group, Label};

fn side_of(group: &Group) -> usize {
    usize::from(group.label(SIDE) == Some(SIDE_NAMES[1]))
}

/// Both sides' stacks, with the sum of each side's runs.
fn by_side(comparison: &Comparison) -> Profile {
    comparison.profile.clone().keep_labels(|label| &*label.key != RUN).stacks().clone()
}

/// The new side less the base, per run, as `pprof -diff_base` gives it: the base's samples are negative and labelled.
pub(super) fn signed(comparison: &Comparison) -> Profile {
    let profile = by_side(comparison);
    let mut copier = Copier::new(&profile);
    for id in profile.group_ids() {
        let mut group = profile.groups[id.index()].clone();
        let is_base = side_of(&group) == 0;
        group.labels.retain(|label| &*label.key != SIDE);
        group.labels.extend(is_base.then(|| Label { sticky: true, ..Label::text("pprof::base", "true") }));
        copier.set_group(id, Some(group));
    }
    // Dividing the running sums keeps the totals right.
    let mut sums = [(); 2].map(|()| vec![0i64; profile.metrics.len()]);
    for (group, stack, values) in profile.samples.iter() {
        let side = side_of(&profile.groups[group.index()]);
        let (Some(group), stack, runs) =
            (copier.group(group), copier.stack(stack), comparison.runs[side] as i64)
        else {
            continue;
        };
        for ((cell, value), sum) in
            copier.to.sample_row(group, stack).iter_mut().zip(values).zip(&mut sums[side])
        {
            let part = (*sum + value) / runs - *sum / runs;
            *sum += value;
            *cell += if side == 0 { -part } else { part };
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
    let (profile, metric) = (by_side(comparison), comparison.metric);
    let (places, groups) = (Places::new(&profile, options.lines), &profile.groups);
    let [mut widths, old, new] = [0, 0, 1].map(|side| {
        let samples = profile.samples.iter().filter(|(group, ..)| side_of(&groups[group.index()]) == side);
        Tree::of(&profile, &places, samples.map(|(_, stack, values)| (stack, values[metric])))
    });
    let per_run = |[old, new]: [i64; 2]| {
        [old as f64 / comparison.runs[0] as f64, new as f64 / comparison.runs[1] as f64]
    };
    let wider = |[old, new]: [f64; 2]| comparison.at_new_speed(old).max(new);
    let own: Vec<f64> = old.own.iter().zip(&new.own).map(|(&old, &new)| wider(per_run([old, new]))).collect();
    // Widths are whole numbers, fine enough for a mean of few samples and small enough to add up.
    let scale = 1e12 / own.iter().sum::<f64>().max(1e-9);
    widths.set_own(own.iter().map(|own| (own * scale).round() as i64).collect());

    let labels = names::labels(&profile, &places);
    let look = |node: usize| {
        let [before, after] = per_run([old.inclusive[node], new.inclusive[node]]);
        let expected = comparison.at_new_speed(before);
        let verdict = if after == 0.0 { "removed".into() } else { change(after / expected) };
        let figures = format!("{} → {}, {verdict}", comparison.amount(before), comparison.amount(after));
        let pale = (238.0 - 150.0 * ((after - expected).abs() / after.max(expected)).powf(0.7)) as u8;
        let colour = if after > expected { [245, pale, pale] } else { [pale, pale / 2 + 119, 245] };
        Look {
            label: if node == 0 { "all".into() } else { labels[widths.place(node)].to_string() },
            figures,
            colour,
        }
    };
    let mut subtitle = format!("{}: red has grown, blue has shrunk or is gone", profile.metric_name(metric));
    if let Some(speed) = comparison.judgement.speed {
        subtitle += &format!(", against the rest of the run (×{speed:.2})");
    }
    if profile.is_estimated() {
        subtitle += &format!("; {ESTIMATED}");
    }
    flame::draw(&widths, [&options.title, &subtitle], |node| &labels[widths.place(node)], look, out)?;
    Ok(negative_warning(&profile, metric, old.negative + new.negative).into_iter().collect())
}

//! callgrind, for KCachegrind and callgrind_annotate: the call graph with every metric, by line.
//!
//! Self cost, inclusive cost and calls are exact. The costs of edges into recursive functions are
//! adjusted to make them so: see `fit`.

mod body;
mod fit;
mod text;

use std::borrow::Cow;
use std::io::Write;

use crate::analysis::{Links, Places};
use crate::error::Error;
use crate::formats::callgrind::marks::CALLS_NOT_RECORDED;
use crate::formats::marks;
use crate::formats::writing::{WriteOptions, Writer};
use crate::formats::writing::{names, plain};
use crate::ir::Detail;
use crate::ir::Profile;
use crate::parallel;
use body::Body;
use fit::{Fitted, Fitter};
use text::Names;

/// The calls in a chunk of the body, unless that makes more chunks than [`MOST_CHUNKS`].
const CALLS_PER_CHUNK: usize = 4_000;
const MOST_CHUNKS: usize = 64;

pub(super) struct Callgrind;

impl Writer for Callgrind {
    fn write(&self, profile: &Profile, _: &WriteOptions, out: &mut dyn Write) -> Result<Vec<String>, Error> {
        write(profile, CALLS_PER_CHUNK, out)
    }
}

fn write(profile: &Profile, calls_per_chunk: usize, out: &mut dyn Write) -> Result<Vec<String>, Error> {
    // Viewers open on the first event.
    let mut metrics = profile.shown_metrics();
    metrics.sort_by_key(|&metric| metric != profile.default_metric());
    let (profile, mut warnings) = plain::without_negatives(Cow::Borrowed(profile), true, &metrics);
    let profile = &*profile;
    let side_by_side = profile.has_many_calls() && !profile.graph.is_huge();
    let places = Places::new(profile, true);
    let fit_graph = || {
        let fitter = Fitter::new(profile);
        let graphs = parallel::map(&metrics, side_by_side, |&metric| fitter.fit(metric));
        (graphs, fitter.root_calls())
    };
    let calls = || {
        let ((graphs, root_calls), links) =
            parallel::join(side_by_side, fit_graph, || Links::new(profile, &places));
        let is_first = profile.first_of_function();
        let fitted =
            parallel::map_owned(graphs, side_by_side, |graph| Fitted::new(profile, &links, &is_first, graph));
        (root_calls, fitted, links)
    };
    let others = || {
        let totals: Vec<String> = metrics.iter().map(|&metric| profile.total(metric).to_string()).collect();
        (Names::new(profile), own_costs(profile, &places, &metrics), totals)
    };
    let ((root_calls, fitted, links), (names, own, totals)) = parallel::join(side_by_side, calls, others);
    let body = Body { places: &places, links: &links, own, fitted, root_calls };

    header(profile, &metrics, out)?;
    writeln!(out, "summary: {}", totals.join(" "))?;
    body.write(&names, calls_per_chunk.max(links.list.len() / MOST_CHUNKS), out)?;
    writeln!(out, "\ntotals: {}", totals.join(" "))?;
    warnings.extend(marks::guessed_edges_warning(profile, Detail::Inclusive));
    Ok(warnings)
}

fn header(profile: &Profile, metrics: &[usize], out: &mut dyn Write) -> std::io::Result<()> {
    writeln!(out, "# callgrind format\nversion: 1\ncreator: profconv")?;
    if !profile.groups.iter().any(|group| group.counted) {
        writeln!(out, "desc: {CALLS_NOT_RECORDED}")?;
    }
    for mark in marks::of_graph(profile.estimated_as_graph(Detail::Inclusive)) {
        writeln!(out, "desc: Note: {mark}")?;
    }
    writeln!(out, "positions: line")?;
    let mut events: Vec<String> = Vec::new();
    for &metric in metrics {
        let mut event = names::printable(&profile.metric_name(metric))
            .replace(|c: char| c.is_whitespace() || c == ':', "_");
        while events.contains(&event) || event.is_empty() {
            event.push('_');
        }
        writeln!(out, "event: {event} : {event} ({})", profile.metrics[metric].unit_name())?;
        events.push(event);
    }
    writeln!(out, "events: {}", events.join(" "))?;
    // It can be long, and viewers look for the lines above in the first few thousand bytes.
    writeln!(out, "# {}", marks::holdings(profile))
}

/// A row of self costs for each place.
fn own_costs(profile: &Profile, places: &Places, metrics: &[usize]) -> Vec<i64> {
    let mut own = vec![0; places.len() * metrics.len()];
    let sampled = profile
        .recorded_samples()
        .map(|(group, stack, values)| (group, profile.stacks[stack.index()].frame, values));
    for (_, frame, values) in sampled.chain(profile.graph.own.iter()) {
        let row = &mut own[places.of(frame) * metrics.len()..];
        for (sum, &metric) in row.iter_mut().zip(metrics) {
            *sum += values[metric];
        }
    }
    own
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn chunks_of_any_size_give_the_bytes_of_one(
            stacks in "(([a-e] \\([a-c].py:[1-3]\\);){0,4}[a-e] [1-9]\n){1,12}",
            calls in 1..9usize,
        ) {
            let options = crate::ReadOptions { format: Some("collapsed".into()), ..Default::default() };
            let profile = crate::read_bytes("stacks", stacks.as_bytes(), &options).unwrap();
            prop_assert!(profile.total(0) > 0);
            let [chunked, whole] = [calls, usize::MAX].map(|calls| {
                let mut text = Vec::new();
                super::write(&profile, calls, &mut text).unwrap();
                String::from_utf8(text).unwrap()
            });
            prop_assert_eq!(chunked, whole);
        }
    }
}

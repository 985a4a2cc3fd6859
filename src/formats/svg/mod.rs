//! A flame graph, as one SVG file with search and zoom. It shows one metric.

use std::io::Write;

use super::format::Format;
use super::writing::{Feature, FileType};
use crate::analysis::{Places, Tree};
use crate::estimate::as_stacks;
use crate::formats::marks;
use crate::formats::writing::flame::{self, BoxStyle, Page};
use crate::formats::writing::{Homes, WriteOptions, Written};
use crate::formats::writing::{names, negative_warning};
use crate::ir::{Metric, MetricId, Profile};
use crate::parallel;
use crate::transform::packages_of;

pub(super) const FORMAT: Format = Format::only_written(FILE_TYPE, write);

pub(crate) const FILE_TYPE: FileType = FileType {
    aliases: &["flamegraph"],
    carries: "stacks, as a flame graph",
    loses: "labels, all metrics but one, negative values, the narrowest boxes",
    features: &[Feature::Stacks, Feature::OneMetric],
    ..FileType::new("svg", ".svg")
};

fn write(profile: &Profile, options: &WriteOptions, out: &mut dyn Write) -> Written {
    let metric = profile.default_metric();
    let places = Places::new(profile, options.lines);
    let homes = Homes::hidden(profile);
    // Estimated stacks have the same functions and frames, so those are named meanwhile.
    let (stacks, (labels, packages)) = parallel::join(
        profile.has_graph() && profile.has_many_calls(),
        || as_stacks(profile),
        || (names::labels(profile, &places, &homes), packages_of(profile)),
    );
    let profile = stacks;
    let mut tree = match options.inverted {
        true => Tree::new(profile, &places, metric),
        false => Tree::of_wide_nodes(profile, &places, metric, flame::NARROWEST),
    };
    let total = tree.inclusive[0];
    if options.inverted {
        tree = tree.inverted(total / flame::NARROWEST, |_| {});
    }
    // Where no function has a source file, none can be told to be a library's.
    let has_own_code = packages.iter().any(|package| package.is_own);
    let style = |node: usize| {
        let figures = figures(&profile.metrics[metric], tree.inclusive[node], total);
        if node == 0 {
            return BoxStyle { label: "all", figures, colour: [222, 222, 222] };
        }
        let place = tree.place(node);
        let (function, _) = places.list[place];
        let package = &packages[function.index()];
        let colour = colour(&package.name, package.is_own || !has_own_code, profile.name(function));
        BoxStyle { label: &labels[place], figures, colour }
    };
    let title = if options.title.is_empty() { "Flame graph" } else { &options.title };
    let mut subtitle = subtitle(profile, metric, total);
    if options.inverted {
        subtitle += "; inverted: each box is a caller of the one it rests on";
    }
    let [title, subtitle] = [title, &subtitle].map(|text| homes.text(text));
    let page = Page { title: &title, subtitle: &subtitle, is_icicle: options.icicle, opens_on: None };
    flame::draw(&tree, &page, |node| &labels[tree.place(node)], style, out)?;
    Ok(negative_warning(profile, metric, tree.negative).into_iter().collect())
}

fn subtitle(profile: &Profile, metric: MetricId, total: i64) -> String {
    let mut text = format!("{}: {}", profile.metric_name(metric), profile.metrics[metric].unit.format(total));
    for mark in marks::of_stacks(profile) {
        text += &format!("; {mark}");
    }
    text
}

/// A box's cost and its share of the total, such as `1.50 ms, 12.00%`. A metric's name is the user's text.
fn figures(metric: &Metric, value: i64, total: i64) -> String {
    let amount = metric.amount(value).replace('(', "[").replace(')', "]");
    let share = 100.0 * value as f64 / total as f64;
    format!("{}, {share:.2}%", names::printable(&amount))
}

/// The user's own code is warm and bright, and libraries are cool and pale. The hue follows the package and
/// the shade the name, the same in every graph.
fn colour(package: &str, is_own: bool, name: &str) -> [u8; 3] {
    let [hue, ..] = crc32fast::hash(package.as_bytes()).to_le_bytes();
    let [shade, ..] = crc32fast::hash(name.as_bytes()).to_le_bytes();
    if is_own {
        [235 + shade / 13, 115 + hue / 4 + shade / 6, 55 + shade / 6]
    } else {
        [160 + shade / 12, 190 + hue / 8 + shade / 12, 232 - hue / 5 + shade / 12]
    }
}

//! A flame graph, as one SVG file with search and zoom. It shows one metric.

use std::io::Write;

use super::format::Format;
use super::writing::{Feature, FileType};
use crate::analysis::{Places, Tree};
use crate::error::Error;
use crate::formats::marks::ESTIMATED;
use crate::formats::writing::flame::{self, Look};
use crate::formats::writing::{WriteOptions, Writer};
use crate::formats::writing::{names, negative_warning};
use crate::ir::Profile;

pub(super) const FORMAT: Format = Format { input: None, output: Some((FILE_TYPE, &Svg)) };

pub(crate) const FILE_TYPE: FileType = FileType {
    aliases: &["flamegraph"],
    carries: "stacks, as a flame graph",
    loses: "labels, all metrics but one, negative values, the narrowest boxes",
    features: &[Feature::Stacks, Feature::OneMetric],
    ..FileType::new("svg", ".svg")
};

struct Svg;

impl Writer for Svg {
    fn write(
        &self,
        profile: &Profile,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<Vec<String>, Error> {
        let (profile, metric) = (profile.stacks(), profile.default_metric());
        let (places, kind) = (Places::new(profile, options.lines), &profile.metrics[metric]);
        let is_large = profile.stacks.len() > 20_000;
        let (tree, labels) = crate::parallel::join(
            is_large,
            || Tree::new(profile, &places, metric),
            || names::labels(profile, &places),
        );
        let total = tree.inclusive[0];
        let mut subtitle = format!("{}: {}", profile.metric_name(metric), kind.unit.format(total));
        if profile.is_estimated() {
            subtitle += &format!("; {ESTIMATED}");
        }
        let look = |node: usize| {
            let value = tree.inclusive[node];
            let figures = format!(
                "{}, {:.2}%",
                kind.amount(value).replace('(', "[").replace(')', "]"),
                100.0 * value as f64 / total as f64
            );
            let figures = names::printable(&figures).into();
            if node == 0 {
                return Look { label: "all".into(), figures, colour: [222, 222, 222] };
            }
            let function = places.list[tree.place(node)].0;
            Look {
                label: labels[tree.place(node)].to_string(),
                figures,
                colour: colour(profile.short_file(function), profile.name(function)),
            }
        };
        let title = if options.title.is_empty() { "Flame graph" } else { &options.title };
        flame::draw(&tree, [title, &subtitle], |node| &labels[tree.place(node)], look, out)?;
        Ok(negative_warning(profile, metric, tree.negative).into_iter().collect())
    }
}

/// A warm colour: its hue follows the file and its shade the name, the same in every graph.
fn colour(file: &str, name: &str) -> [u8; 3] {
    let [hue, ..] =
        crc32fast::hash(if matches!(file, "" | "~") { name } else { file }.as_bytes()).to_le_bytes();
    let [shade, ..] = crc32fast::hash(name.as_bytes()).to_le_bytes();
    [235 + shade / 13, 115 + hue / 3 + shade / 10, 60 + shade / 6]
}

//! Graphviz's dot: the call graph as gprof2dot and pprof draw it, from the recorded edges, in one metric.

mod prune;

use std::cmp::Reverse;
use std::io::{self, Write};

use itertools::Itertools;

use super::format::Format;
use super::writing::grid::shortened;
use super::writing::names::printable;
use super::writing::{Feature, FileType, Homes, WriteOptions, Written};
use crate::analysis::{CallEdge, Costs, FunctionInfo, percent};
use crate::ir::{Figure, Profile, Unit};
use prune::{Drawn, magnitude};

pub(super) const FORMAT: Format = Format::only_written(FILE_TYPE, write);

const FILE_TYPE: FileType = FileType {
    aliases: &["graphviz"],
    other_names: &["*.gv"],
    carries: "the call graph of the costliest functions, for Graphviz",
    loses: "stacks, labels, all metrics but one, functions below 0.5%",
    features: &[Feature::OneMetric],
    ..FileType::new("dot", ".dot")
};

/// As in pprof.
const DEFAULT_FUNCTIONS: usize = 80;
/// A longer name or file is cut in the middle.
const NAME_WIDTH: usize = 60;

fn write(profile: &Profile, options: &WriteOptions, out: &mut dyn Write) -> Written {
    let metric = profile.default_metric();
    let (functions, costs): (Vec<FunctionInfo>, Vec<Costs>) = profile.functions(metric).into_iter().unzip();
    let edges = profile.edges(metric);
    let total = profile.total(metric);
    let drawn = match options.top.unwrap_or(DEFAULT_FUNCTIONS) {
        0 => Drawn { functions: vec![true; functions.len()], edges: vec![true; edges.len()] },
        most => prune::prune(&costs, &edges, total, most),
    };
    let mut graph = Graph { unit: profile.metrics()[metric].unit, total, homes: Homes::hidden(profile), out };
    let shown = drawn.functions.iter().positions(|&is_drawn| is_drawn).collect_vec();
    graph.start(&caption(profile, options, &costs, &shown))?;
    // Graphviz breaks cycles in the order of the nodes, so the roots must come first to be drawn on top.
    for index in shown.into_iter().sorted_by_key(|&index| Reverse(magnitude(costs[index].inclusive))) {
        graph.node(&functions[index], &costs[index])?;
    }
    for index in drawn.edges.iter().positions(|&is_drawn| is_drawn) {
        graph.edge(&edges[index])?;
    }
    writeln!(graph.out, "}}")?;
    Ok(Vec::new())
}

/// The title, the total, and how much of it is in the picture.
fn caption(profile: &Profile, options: &WriteOptions, costs: &[Costs], shown: &[usize]) -> Vec<String> {
    let metric = profile.default_metric();
    let total = profile.total(metric);
    let shown = shown.iter().map(|&function| costs[function]).collect_vec();
    let share = percent(shown.iter().filter_map(|costs| costs.own.value()).sum(), total);
    let mut lines = Vec::from_iter((!options.title.is_empty()).then(|| options.title.clone()));
    lines.push(format!("{}: {}", profile.metric_name(metric), profile.metrics()[metric].unit.format(total)));
    lines.extend(profile.mixed_clocks());
    let drawn = format!("{} of {} functions are drawn", shown.len(), costs.len());
    lines.push(format!("{drawn}, with {share} of the self cost"));
    if shown.iter().any(|costs| costs.own.is_estimated() || costs.inclusive.is_estimated()) {
        lines.push("≈ marks an estimate".into());
    }
    lines
}

struct Graph<'a> {
    unit: Unit,
    total: i64,
    homes: Homes,
    out: &'a mut dyn Write,
}

impl Graph<'_> {
    fn start(&mut self, caption: &[String]) -> io::Result<()> {
        let caption: Vec<String> = caption.iter().map(|line| self.homes.text(line).into()).collect();
        writeln!(self.out, "digraph profile {{")?;
        let layout = "labelloc=t, fontname=Helvetica, fontsize=18, nodesep=0.2, ranksep=0.3";
        writeln!(self.out, "  graph [label={}, {layout}];", label(&caption))?;
        writeln!(self.out, "  node [shape=box, style=filled, fontname=Helvetica, margin=0.08];")?;
        writeln!(self.out, "  edge [fontname=Helvetica, fontsize=10];")
    }

    /// A box is the redder the more inclusive cost it has, and its letters the larger the more self cost.
    fn node(&mut self, function: &FunctionInfo, costs: &Costs) -> io::Result<()> {
        let mut lines = vec![shortened(&self.homes.text(function.name), NAME_WIDTH)];
        match (self.homes.file(function.file), function.first_line) {
            ("" | "~", _) => {}
            (file, 0) => lines.push(shortened(file, NAME_WIDTH)),
            (file, line) => lines.push(shortened(&format!("{file}:{line}"), NAME_WIDTH)),
        }
        lines.extend(self.amount(costs.inclusive));
        lines.extend(self.amount(costs.own).map(|own| format!("self {own}")));
        lines.extend(calls(costs));
        let size = 10.0 + 14.0 * self.share(costs.own).sqrt();
        let fill = colour(self.share(costs.inclusive), [246, 244, 240], [244, 120, 90]);
        let id = function.id.index();
        writeln!(self.out, "  n{id} [label={}, fontsize={size:.0}, fillcolor=\"{fill}\"];", label(&lines))
    }

    /// An edge is dashed if its cost is an estimate or is unknown.
    fn edge(&mut self, edge: &CallEdge) -> io::Result<()> {
        let lines = self.amount(edge.costs.inclusive).into_iter().chain(calls(&edge.costs)).collect_vec();
        let share = self.share(edge.costs.inclusive);
        let style = if matches!(edge.costs.inclusive, Figure::Recorded(_)) { "solid" } else { "dashed" };
        writeln!(
            self.out,
            "  n{} -> n{} [label={}, penwidth={:.1}, weight={:.0}, color=\"{}\", style={style}];",
            edge.caller.index(),
            edge.callee.index(),
            label(&lines),
            1.0 + 4.0 * share,
            1.0 + 100.0 * share,
            colour(share, [150, 150, 150], [190, 40, 20]),
        )
    }

    /// From 0 to 1.
    fn share(&self, figure: Figure) -> f64 {
        (magnitude(figure) as f64 / self.total.abs().max(1) as f64).min(1.0)
    }

    /// `60.00 ms (60.0%)`.
    fn amount(&self, figure: Figure) -> Option<String> {
        marked(figure, |value| format!("{} ({})", self.unit.format(value), percent(value, self.total)))
    }
}

fn calls(costs: &Costs) -> Option<String> {
    marked(costs.calls, |count| format!("{}×", Unit::Count.format(count)))
}

fn marked(figure: Figure, text: impl Fn(i64) -> String) -> Option<String> {
    let mark = if figure.is_estimated() { "≈" } else { "" };
    figure.value().map(|value| format!("{mark}{}", text(value)))
}

/// Between a cold and a hot colour. The root spreads out the many small shares.
fn colour(share: f64, cold: [u8; 3], hot: [u8; 3]) -> String {
    let mix = |cold: u8, hot: u8| f64::from(cold) + share.sqrt() * (f64::from(hot) - f64::from(cold));
    let [red, green, blue] = [0, 1, 2].map(|channel| mix(cold[channel], hot[channel]).round() as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// Lines of text as one quoted string. In it, Graphviz gives meaning to `\`, and to entities such as `&lt;`.
fn label(lines: &[String]) -> String {
    let escaped =
        |line: &String| printable(line).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", lines.iter().map(escaped).join("\\n"))
}

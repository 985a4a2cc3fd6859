//! callgrind, for KCachegrind and callgrind_annotate: the call graph with every metric, by line.
//!
//! Self cost, inclusive cost and calls are exact. The costs of edges into recursive functions are
//! adjusted to make them so: see `fit`.
//!
//! If `main` spends 5 at its line 3, and there calls `load` twice for 40, [`body`] writes:
//!
//! ```text
//! fn=(1) main      the function that the next lines are of; later it is just `(1)`, which [`text`] keeps track of
//! 3 5              a line, and its self cost in each metric
//! cfn=(2) load     the callee of the next call
//! calls=2 10       how often, and the callee's first line
//! 3 40             the calling line, and the inclusive cost of those calls, which [`fit`] gives
//! ```

mod body;
mod fit;
mod text;

use std::io::Write;

use crate::analysis::{Links, Places, estimated_as_graph, first_of_function, graph_shape};
use crate::formats::callgrind::marks::CALLS_NOT_RECORDED;
use crate::formats::marks;
use crate::formats::writing::{WriteOptions, Written, names, plain};
use crate::ir::{Detail, MetricId, Profile};
use crate::parallel;
use body::Column;
use text::Text;

pub(super) fn write(profile: &Profile, _: &WriteOptions, out: &mut dyn Write) -> Written {
    // Viewers open on the first event.
    let mut metrics = profile.shown_metrics();
    metrics.sort_by_key(|&metric| metric != profile.default_metric());
    let (profile, mut warnings) = plain::without_negatives(profile, &metrics);
    let profile = &*profile;
    let fit = || {
        let shape = graph_shape(profile);
        (fit::fits(profile, &shape, &metrics), body::root_calls(profile, &shape))
    };
    let places = Places::new(profile, true);
    // What the fit needs is about as large as the links, so huge ones are not held together.
    let is_parallel = profile.has_many_calls() && !profile.graph.is_huge();
    let ((fits, root_calls), (links, mut text)) =
        parallel::join(is_parallel, fit, || (Links::new(profile, &places), Text::new(profile)));
    let is_first = first_of_function(profile);
    let column = |(&metric, fit)| Column::new(profile, metric, &places, &links, &is_first, fit);
    let columns: Vec<Column> = metrics.iter().zip(fits).map(column).collect();
    let totals: Vec<String> = metrics.iter().map(|&metric| profile.total(metric).to_string()).collect();

    header(profile, &metrics, out)?;
    writeln!(out, "summary: {}", totals.join(" "))?;
    body::write_functions(&places, &links, &columns, &mut text, out)?;
    body::add_root(&root_calls, &columns, &mut text);
    out.write_all(&text.bytes)?;
    writeln!(out, "\ntotals: {}", totals.join(" "))?;
    warnings.extend(marks::guessed_edges_warning(profile, Detail::Inclusive));
    Ok(warnings)
}

fn header(profile: &Profile, metrics: &[MetricId], out: &mut dyn Write) -> std::io::Result<()> {
    writeln!(out, "# callgrind format\nversion: 1\ncreator: profconv")?;
    if !profile.groups.iter().any(|group| group.counted) {
        writeln!(out, "desc: {CALLS_NOT_RECORDED}")?;
    }
    for mark in marks::of_graph(estimated_as_graph(profile, Detail::Inclusive)) {
        writeln!(out, "desc: Note: {mark}")?;
    }
    if let Some(clocks) = profile.mixed_clocks() {
        writeln!(out, "desc: Note: {clocks}")?;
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

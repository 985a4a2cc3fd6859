//! Austin 3's text, lane by lane, for austin-python and the tools built on it.
//!
//! It holds whole microseconds and bytes. What else it is given is declared in `# holds:`, which only
//! profconv reads.

use std::fmt;
use std::io::{self, Write};

use itertools::Itertools;

use super::read::METRICS;
use crate::formats::marks;
use crate::formats::writing::lanes::{Lane, lanes};
use crate::formats::writing::path::PathText;
use crate::formats::writing::{WriteOptions, Written, check_depth, names, plain};
use crate::ir::{Clock, Frame, Map, Metric, MetricId, NO_STACK, Profile, StackId, Unit};

/// Which metrics go into which of a line's numbers.
#[derive(Clone, Copy)]
enum Columns {
    /// No mode of Austin's counts things, so counts pass for microseconds.
    One(MetricId),
    /// `TIME,IDLE,MEMORY`, from wall time, CPU time, allocated and freed bytes. austin-python cannot read
    /// `mode: memory`, so bytes always take this form.
    Full([Option<MetricId>; 4]),
}

/// All four of Austin's metrics if the profile has them, and else its default one; and the lines that say so.
fn columns(profile: &Profile, lanes: &[Lane]) -> (Columns, String) {
    let chosen = profile.default_metric();
    let all = METRICS
        .map(|(name, unit, _)| profile.find_metric(|metric| metric.name == name && metric.unit == unit));
    let is_within = |cpu, wall| {
        lanes.iter().all(|lane| lane.weighted(cpu).all(|(step, busy)| busy <= lane.value(step, wall)))
    };
    let metric = &profile.metrics[chosen];
    let holds = format!("# holds: {}:{}\n", names::printable(&metric.name), metric.unit_name());
    let clock = Metric::clock_among(std::slice::from_ref(metric)).and(profile.clock());
    match (all, metric.unit) {
        ([Some(wall), Some(cpu), Some(_), Some(_)], _) if chosen == wall && is_within(cpu, wall) => {
            (Columns::Full(all), "# mode: full\n".into())
        }
        ([.., allocated, freed @ Some(_)], _) if allocated == Some(chosen) => {
            (Columns::Full([None, None, allocated, freed]), "# holds: memory\n# mode: full\n".into())
        }
        (_, Unit::Bytes) => (Columns::Full([None, None, Some(chosen), None]), holds + "# mode: full\n"),
        (_, Unit::Nanoseconds) if metric.name == "cpu" || clock == Some(Clock::Cpu) => {
            (Columns::One(chosen), "# mode: cpu\n".into())
        }
        (_, Unit::Nanoseconds) if clock == Some(Clock::Mixed) && metric.is_time() => {
            (Columns::One(chosen), holds + "# mode: wall\n")
        }
        (_, Unit::Nanoseconds) => (Columns::One(chosen), "# mode: wall\n".into()),
        (_, Unit::Count | Unit::Other) => (Columns::One(chosen), holds + "# mode: wall\n"),
    }
}

/// What the user should know about the values and metrics that do not fit.
fn warnings(profile: &Profile, columns: Columns) -> Vec<String> {
    let written = match columns {
        Columns::One(metric) => vec![metric],
        Columns::Full(metrics) => metrics.into_iter().flatten().collect(),
    };
    let mut warnings = plain::negative_warnings(profile, &written);
    let left_out = profile.shown_metrics().into_iter().filter(|metric| !written.contains(metric));
    let names = left_out.map(|metric| profile.metric_name(metric)).join(", ");
    if !names.is_empty() {
        warnings.push(format!(
            "Austin's format cannot also hold {names}; choose one metric with the option `metric`"
        ));
    }
    if matches!(profile.metrics[written[0]].unit, Unit::Count | Unit::Other) {
        let name = profile.metric_name(written[0]);
        warnings
            .push(format!("Austin's format has no counts, so its tools will show {name} as microseconds"));
    }
    warnings
}

/// Rounds the running sum, so that the total is right however small the parts are.
#[derive(Default)]
struct Microseconds(i64);

impl Microseconds {
    fn take(&mut self, nanoseconds: i64) -> i64 {
        let rounded = |sum: i64| sum / 1000 + i64::from(sum % 1000 >= 500);
        let before = rounded(self.0);
        self.0 += nanoseconds;
        rounded(self.0) - before
    }
}

pub(super) fn write(profile: &Profile, _: &WriteOptions, out: &mut dyn Write) -> Written {
    let profile =
        plain::coarse(profile, true, |label| matches!(&*label.key, "pid" | "interpreter" | "thread"));
    let lanes = lanes(&profile);
    let (columns, header) = columns(&profile, &lanes);
    check_depth(&profile)?;
    // The weights say how long each sample lasted, but readers need an interval.
    write!(out, "# austin: 3.7.0\n# generator: profconv\n# interval: 1\n{header}")?;
    for mark in marks::of_stack_estimates(&profile) {
        writeln!(out, "# estimates: {mark}")?;
    }
    if let Some(clocks) = profile.mixed_clocks() {
        writeln!(out, "# clocks: {clocks}")?;
    }
    writeln!(out, "# order: {}", marks::of_order(&profile))?;
    writeln!(out, "# made_from: {}\n", marks::holdings(&profile))?;
    write_samples(&profile, &lanes, columns, out)?;
    Ok(warnings(&profile, columns))
}

fn write_samples(profile: &Profile, lanes: &[Lane], columns: Columns, out: &mut dyn Write) -> io::Result<()> {
    let frames: Vec<String> = profile.frames.iter().map(|frame| frame_text(profile, frame)).collect();
    let mut path = PathText::default();
    let mut busy_clock = Microseconds::default();
    let mut idle_clock = Microseconds::default();
    for (lane, thread) in lanes.iter().zip(thread_texts(lanes)) {
        for step in &lane.steps {
            let stack = if is_no_stack(profile, step.stack) { StackId::ROOT } else { step.stack };
            let cost = |metric| lane.value(step, metric);
            let mut write_if = |has_cost: bool, numbers: fmt::Arguments| {
                if !has_cost {
                    return Ok(());
                }
                out.write_all(thread.as_bytes())?;
                out.write_all(path.of_stack(stack, &frames, profile))?;
                writeln!(out, " {numbers}")
            };
            match columns {
                Columns::One(metric) => {
                    let is_time = profile.metrics[metric].unit == Unit::Nanoseconds;
                    let value = if is_time { busy_clock.take(cost(metric)) } else { cost(metric) };
                    write_if(value != 0, format_args!("{value}"))?;
                }
                // A line is either busy or idle, and either allocates or frees, so a sample may need two.
                Columns::Full(metrics) => {
                    let [wall, cpu, allocated, freed] = metrics.map(|metric| metric.map_or(0, cost));
                    let busy = busy_clock.take(cpu);
                    let idle = idle_clock.take(wall - cpu);
                    write_if(busy != 0 || allocated != 0, format_args!("{busy},0,{allocated}"))?;
                    write_if(idle != 0 || freed != 0, format_args!("{idle},1,{}", -freed))?;
                }
            }
        }
    }
    Ok(())
}

/// Whether a stack is just the frame `[no stack]`. Austin writes such a sample without frames.
fn is_no_stack(profile: &Profile, stack: StackId) -> bool {
    profile.stacks[stack.index()].parent == StackId::ROOT
        && profile.name(profile.frame_of(stack).function) == NO_STACK
}

/// The start of each lane's lines, such as `P7;T0:8`. The threads of inputs that lie side by side must differ, so
/// the second `8` becomes `8_2`.
fn thread_texts(lanes: &[Lane]) -> Vec<String> {
    let mut counts: Map<String, usize> = Map::default();
    let mut texts = Vec::new();
    for lane in lanes {
        let number = |key| lane.label(key).filter(|value| value.parse::<u64>().is_ok()).unwrap_or("0");
        let thread = lane.label("thread").filter(|thread| !thread.is_empty()).unwrap_or("0");
        let thread = thread.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let text = format!("P{};T{}:{thread}", number("pid"), number("interpreter"));
        let count = counts.entry_ref(&text).or_default();
        *count += 1;
        texts.push(if *count == 1 { text } else { format!("{text}_{count}") });
    }
    texts
}

/// A `;` would end the frame, and a `:` in a name would move its front into the file.
fn frame_text(profile: &Profile, frame: &Frame) -> String {
    let name = names::printable(profile.name(frame.function)).replace("::", ".").replace([':', ';'], ".");
    let file = names::printable(profile.file(frame.function)).replace(';', "_");
    format!(";{file}:{name}:{}", frame.line)
}

//! Austin 3's text, lane by lane, for austin-python and the tools built on it.
//!
//! It holds whole microseconds and bytes. What else it is given is declared in `# holds:`, which only
//! profconv reads.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Write};

use itertools::Itertools;

use crate::formats::marks;
use crate::formats::writing::lanes::{Lane, StackTexts, lanes};
use crate::formats::writing::{WriteOptions, Written, check_depth, names, plain};
use crate::ir::{Frame, Map, MetricId, NO_STACK, Profile, StackId, Unit};

/// Which metrics go into which of a line's numbers.
enum Columns {
    Time(MetricId),
    /// No mode of Austin's counts things, so these pass for microseconds.
    Count(MetricId),
    /// `TIME,IDLE,MEMORY`. austin-python cannot read `mode: memory`, so bytes always take this form.
    Full {
        wall_and_cpu: Option<[MetricId; 2]>,
        allocated: MetricId,
        freed: Option<MetricId>,
    },
}

impl Columns {
    /// All four of Austin's metrics if the profile has them, and else its default one.
    fn of(profile: &Profile) -> Self {
        let find =
            |name: &str, unit| profile.find_metric(|metric| metric.name == name && metric.unit == unit);
        let chosen = profile.default_metric();
        if let Some(allocated) = find("alloc_space", Unit::Bytes)
            && let Some(freed) = find("dealloc_space", Unit::Bytes)
        {
            if let Some(wall) = find("wall", Unit::Nanoseconds)
                && let Some(cpu) = find("cpu", Unit::Nanoseconds)
                && chosen == wall
                && lanes(profile)
                    .iter()
                    .all(|lane| lane.weighted(cpu).all(|(step, busy)| busy <= lane.value(step, wall)))
            {
                return Self::Full { wall_and_cpu: Some([wall, cpu]), allocated, freed: Some(freed) };
            }
            if chosen == allocated {
                return Self::Full { wall_and_cpu: None, allocated, freed: Some(freed) };
            }
        }
        match profile.metrics[chosen].unit {
            Unit::Bytes => Self::Full { wall_and_cpu: None, allocated: chosen, freed: None },
            Unit::Nanoseconds => Self::Time(chosen),
            Unit::Count | Unit::Other => Self::Count(chosen),
        }
    }

    fn metrics(&self) -> Vec<MetricId> {
        match *self {
            Self::Time(metric) | Self::Count(metric) => vec![metric],
            Self::Full { wall_and_cpu, allocated, freed } => {
                wall_and_cpu.into_iter().flatten().chain([allocated]).chain(freed).collect()
            }
        }
    }

    fn header(&self, profile: &Profile) -> String {
        let holds = |metric: MetricId| {
            let metric = &profile.metrics[metric];
            format!("# holds: {}:{}\n", names::printable(&metric.name), metric.unit_name())
        };
        match *self {
            Self::Time(metric) if profile.metrics[metric].name == "cpu" => "# mode: cpu\n".into(),
            Self::Time(_) => "# mode: wall\n".into(),
            Self::Count(metric) => holds(metric) + "# mode: wall\n",
            Self::Full { wall_and_cpu: Some(_), .. } => "# mode: full\n".into(),
            Self::Full { freed: Some(_), .. } => "# holds: memory\n# mode: full\n".into(),
            Self::Full { allocated, .. } => holds(allocated) + "# mode: full\n",
        }
    }

    /// What the user should know about the metrics that do not fit.
    fn warnings(&self, profile: &Profile) -> Vec<String> {
        let mut warnings = Vec::new();
        let written = self.metrics();
        let left_out = profile.shown_metrics().into_iter().filter(|metric| !written.contains(metric));
        let names = left_out.map(|metric| profile.metric_name(metric)).join(", ");
        if !names.is_empty() {
            warnings.push(format!(
                "Austin's format cannot also hold {names}; choose one metric with the option `metric`"
            ));
        }
        if let Self::Count(metric) = *self {
            let name = profile.metric_name(metric);
            warnings.push(format!(
                "Austin's format has no counts, so its tools will show {name} as microseconds"
            ));
        }
        warnings
    }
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
    let columns = Columns::of(&profile);
    let (profile, mut warnings) = plain::without_negatives(Cow::Owned(profile), false, &columns.metrics());
    check_depth(&profile)?;
    // The weights say how long each sample lasted, but readers need an interval.
    write!(out, "# austin: 3.7.0\n# generator: profconv\n# interval: 1\n{}", columns.header(&profile))?;
    for mark in marks::of_stack_estimates(&profile) {
        writeln!(out, "# estimates: {mark}")?;
    }
    if let Some(clocks) = profile.mixed_clocks() {
        writeln!(out, "# clocks: {clocks}")?;
    }
    writeln!(out, "# order: {}", marks::of_order(&profile))?;
    writeln!(out, "# made_from: {}\n", marks::holdings(&profile))?;
    write_samples(&profile, &columns, out)?;
    warnings.extend(columns.warnings(&profile));
    Ok(warnings)
}

fn write_samples(profile: &Profile, columns: &Columns, out: &mut dyn Write) -> io::Result<()> {
    let lanes = lanes(profile);
    let threads = thread_texts(&lanes);
    let frames: Vec<String> = profile.frames.iter().map(|frame| frame_text(profile, frame)).collect();
    let mut stacks = StackTexts::default();
    let mut busy_clock = Microseconds::default();
    let mut idle_clock = Microseconds::default();
    let steps = lanes
        .iter()
        .zip(&threads)
        .flat_map(|(lane, thread)| lane.steps.iter().map(move |step| (lane, thread, step)));
    for (lane, thread, step) in steps {
        let stack = if is_no_stack(profile, step.stack) { StackId::ROOT } else { step.stack };
        let cost = |metric| lane.value(step, metric);
        let mut write_line = |numbers: fmt::Arguments| {
            out.write_all(thread.as_bytes())?;
            out.write_all(stacks.get(stack, &frames, profile))?;
            writeln!(out, " {numbers}")
        };
        let value = match *columns {
            Columns::Time(metric) => busy_clock.take(cost(metric)),
            Columns::Count(metric) => cost(metric),
            // A line is either busy or idle, and either allocates or frees, so a sample may need two.
            Columns::Full { wall_and_cpu, allocated, freed } => {
                let [wall, cpu] = wall_and_cpu.map_or([0, 0], |both| both.map(cost));
                let busy = busy_clock.take(cpu);
                let allocated = cost(allocated);
                if busy != 0 || allocated != 0 {
                    write_line(format_args!("{busy},0,{allocated}"))?;
                }
                let idle = idle_clock.take(wall - cpu);
                let freed = freed.map_or(0, cost);
                if idle != 0 || freed != 0 {
                    write_line(format_args!("{idle},1,{}", -freed))?;
                }
                continue;
            }
        };
        if value != 0 {
            write_line(format_args!("{value}"))?;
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

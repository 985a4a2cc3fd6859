//! Austin 3's text, with each stack once per thread, for austin-python and the tools built on it.
//!
//! It holds whole microseconds and bytes. What else it is given is declared in `# holds:`, which only profconv reads.

use std::borrow::Cow;
use std::io::Write;

use crate::error::Error;
use crate::formats::writing::path::PathText;
use crate::formats::writing::{WriteOptions, Writer};
use crate::formats::writing::{check_depth, names, plain};
use crate::ir::Profile;
use crate::ir::{Frame, Group, NO_STACK, Unit};

pub(super) struct Austin;

/// Which metrics go into which of a line's numbers.
enum Layout {
    Time(usize),
    /// No mode counts, so these pass for microseconds.
    Count(usize),
    /// austin-python cannot read `mode: memory`, so bytes always take this one.
    Full {
        clocks: Option<[usize; 2]>,
        gained: usize,
        lost: Option<usize>,
    },
}

impl Layout {
    fn of(profile: &Profile) -> Self {
        let find = |name: &str, unit| {
            profile.metrics.iter().position(|metric| metric.name == name && metric.unit == unit)
        };
        let chosen = profile.default_metric();
        let spaces = find("alloc_space", Unit::Bytes).zip(find("dealloc_space", Unit::Bytes));
        let clocks = find("wall", Unit::Nanoseconds).zip(find("cpu", Unit::Nanoseconds));
        let fits = |&(wall, cpu): &(usize, usize)| {
            wall == chosen && profile.samples.iter().all(|(_, _, values)| values[cpu] <= values[wall])
        };
        match (profile.metrics[chosen].unit, spaces, clocks.filter(fits)) {
            (_, Some((gained, lost)), Some(clocks)) => {
                Self::Full { clocks: Some(clocks.into()), gained, lost: Some(lost) }
            }
            (_, Some((gained, lost)), _) if chosen == gained => {
                Self::Full { clocks: None, gained, lost: Some(lost) }
            }
            (Unit::Bytes, ..) => Self::Full { clocks: None, gained: chosen, lost: None },
            (Unit::Nanoseconds, ..) => Self::Time(chosen),
            (Unit::Count | Unit::Other, ..) => Self::Count(chosen),
        }
    }

    fn metrics(&self) -> Vec<usize> {
        match *self {
            Self::Time(metric) | Self::Count(metric) => vec![metric],
            Self::Full { clocks, gained, lost } => {
                clocks.into_iter().flatten().chain([gained]).chain(lost).collect()
            }
        }
    }

    fn header(&self, profile: &Profile) -> String {
        let holds = |metric: usize| {
            format!(
                "# holds: {}:{}\n",
                names::printable(&profile.metrics[metric].name),
                profile.metrics[metric].unit_name()
            )
        };
        match *self {
            Self::Time(metric) if profile.metrics[metric].name == "cpu" => "# mode: cpu\n".into(),
            Self::Time(_) => "# mode: wall\n".into(),
            Self::Count(metric) => holds(metric) + "# mode: wall\n",
            Self::Full { clocks: Some(_), .. } => "# mode: full\n".into(),
            Self::Full { lost: Some(_), .. } => "# holds: memory\n# mode: full\n".into(),
            Self::Full { gained, .. } => holds(gained) + "# mode: full\n",
        }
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

impl Writer for Austin {
    fn write(&self, profile: &Profile, _: &WriteOptions, out: &mut dyn Write) -> Result<Vec<String>, Error> {
        let profile =
            plain::coarse(profile, true, |label| matches!(&*label.key, "pid" | "interpreter" | "thread"));
        let layout = Layout::of(&profile);
        let (profile, mut warnings) = plain::without_negatives(Cow::Owned(profile), false, &layout.metrics());
        check_depth(&profile)?;
        // The interval means nothing once samples are added up, but readers need one.
        writeln!(out, "# austin: 3.7.0\n# generator: profconv\n# interval: 1\n{}", layout.header(&profile))?;
        let heads: Vec<String> = profile.groups.iter().map(head).collect();
        let frames: Vec<String> = profile.frames.iter().map(|frame| frame_text(&profile, frame)).collect();
        let (mut path, mut clocks) = (PathText::default(), <[Microseconds; 2]>::default());
        for (group, stack, values) in profile.samples.iter() {
            let is_bare = profile.stacks[stack.index()].parent.0 == 0
                && profile.name(profile.frame_of(stack).function) == NO_STACK;
            let text = path.of(
                if is_bare { 0 } else { stack.0 },
                |stack| profile.stacks[stack as usize].parent.0,
                |stack, text| {
                    text.extend_from_slice(frames[profile.stacks[stack as usize].frame.index()].as_bytes());
                },
            );
            let mut line = |is_zero: bool, numbers: std::fmt::Arguments| match is_zero {
                true => Ok(()),
                false => out
                    .write_all(heads[group.index()].as_bytes())
                    .and(out.write_all(text))
                    .and(writeln!(out, " {numbers}")),
            };
            match layout {
                Layout::Time(metric) => {
                    let time = clocks[0].take(values[metric]);
                    line(time == 0, format_args!("{time}"))?;
                }
                Layout::Count(metric) => line(values[metric] == 0, format_args!("{}", values[metric]))?,
                // A line is either idle or not, and either allocates or frees.
                Layout::Full { clocks: both, gained, lost } => {
                    let [wall, cpu] = both.map_or([0, 0], |both| both.map(|metric| values[metric]));
                    let (busy, idle, lost) = (
                        clocks[0].take(cpu),
                        clocks[1].take(wall - cpu),
                        lost.map_or(0, |lost| values[lost]),
                    );
                    line(busy == 0 && values[gained] == 0, format_args!("{busy},0,{}", values[gained]))?;
                    line(idle == 0 && lost == 0, format_args!("{idle},1,{}", -lost))?;
                }
            }
        }
        let left: Vec<_> = profile
            .shown_metrics()
            .into_iter()
            .filter(|metric| !layout.metrics().contains(metric))
            .map(|metric| profile.metric_name(metric))
            .collect();
        warnings.extend((!left.is_empty()).then(|| {
            format!("Austin's format cannot also hold {}; choose one metric with --metric", left.join(", "))
        }));
        if let Layout::Count(metric) = layout {
            warnings.push(format!(
                "Austin's format has no counts, so its tools will show {} as microseconds",
                profile.metric_name(metric)
            ));
        }
        Ok(warnings)
    }
}

fn head(group: &Group) -> String {
    let number = |key| group.label(key).filter(|value| value.parse::<u64>().is_ok()).unwrap_or("0");
    let thread = group
        .label("thread")
        .filter(|thread| !thread.is_empty())
        .unwrap_or("0")
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("P{};T{}:{thread}", number("pid"), number("interpreter"))
}

/// A `;` would end the frame, and a `:` in a name would move its front into the file.
fn frame_text(profile: &Profile, frame: &Frame) -> String {
    let name = names::printable(profile.name(frame.function)).replace("::", ".").replace([':', ';'], ".");
    format!(";{}:{name}:{}", names::printable(profile.file(frame.function)).replace(';', "_"), frame.line)
}

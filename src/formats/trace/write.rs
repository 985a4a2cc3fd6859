//! Chrome's trace events, for Perfetto: each lane is a thread, and each frame a span that is as long as its cost.
//!
//! Spans never overlap, and add up to the profile's total. Steps that follow without a gap share the spans of the
//! frames that they have in common.

use std::fmt;
use std::io::{self, Write};

use serde_json::json;

use super::OWN_NAME;
use crate::formats::marks;
use crate::formats::writing::lanes::lanes;
use crate::formats::writing::{WriteOptions, Written, names, plain};
use crate::ir::{FrameId, Interner, Profile, StackId, Unit};

pub(super) fn write(profile: &Profile, options: &WriteOptions, out: &mut dyn Write) -> Written {
    let metric = profile.default_metric();
    let name = &profile.metrics[metric].name;
    let is_time = profile.metrics[metric].unit == Unit::Nanoseconds;
    let (profile, mut warnings) = plain::for_lanes(profile, options.lines, &[metric])?;
    if !is_time {
        warnings.push(format!("a trace has only time, so its viewers will show {name} as nanoseconds"));
    }

    write!(out, r#"{{"otherData":{{{}}},"traceEvents":["#, marks::json_members(&profile, metric))?;
    let mut events = Events { profile: &profile, frames: &frame_members(&profile), out, is_first: true };
    let mut processes = Interner::default();
    let lanes = lanes(&profile);
    for (tid, lane) in (1..).zip(lanes.iter().filter(|lane| lane.weighted(metric).next().is_some())) {
        let (process, thread) = lane.names();
        let pid = processes.intern(process.clone()) + 1;
        let ids = format!(r#""pid":{pid},"tid":{tid}"#);
        for (kind, name) in [("process_name", process), ("thread_name", thread)] {
            if !name.is_empty() {
                let args = json!({"name": name});
                events.write('M', &ids, format_args!(r#""name":"{kind}","args":{args}"#))?;
            }
        }
        let mut open = StackId::ROOT;
        for (time_ns, stack, _) in lane.spans(metric, is_time) {
            events.change(std::mem::replace(&mut open, stack), stack, time_ns, &ids)?;
        }
    }
    writeln!(out, "]}}")?;
    Ok(warnings)
}

/// For each frame, the members of the event that opens it.
fn frame_members(profile: &Profile) -> Vec<String> {
    let names = names::field_names(profile, |function| profile.short_file(function), |name| name.into());
    let members = profile.frames.iter().map(|frame| {
        let place = json!({"filename": profile.short_file(frame.function), "line": frame.line});
        format!(r#""name":{},"cat":"{OWN_NAME}","args":{place}"#, json!(names[frame.function.index()]))
    });
    members.collect()
}

struct Events<'a> {
    profile: &'a Profile,
    frames: &'a [String],
    out: &'a mut dyn Write,
    is_first: bool,
}

impl Events<'_> {
    fn write(&mut self, phase: char, ids: &str, members: fmt::Arguments) -> io::Result<()> {
        let comma = if std::mem::take(&mut self.is_first) { "" } else { "," };
        write!(self.out, "{comma}\n{{\"ph\":\"{phase}\",{ids},{members}}}")
    }

    /// Closes and opens what leads from one stack to another.
    fn change(&mut self, mut from: StackId, mut to: StackId, time_ns: i64, ids: &str) -> io::Result<()> {
        let time = format!(r#""ts":{}.{:03}"#, time_ns / 1000, time_ns % 1000);
        let mut leaf_first: Vec<FrameId> = Vec::new();
        // A stack's number is greater than those of its ancestors.
        while from != to {
            if from > to {
                self.write('E', ids, format_args!("{time}"))?;
                from = self.profile.stacks[from.index()].parent;
            } else {
                leaf_first.push(self.profile.stacks[to.index()].frame);
                to = self.profile.stacks[to.index()].parent;
            }
        }
        let frames = self.frames;
        for frame in leaf_first.into_iter().rev() {
            self.write('B', ids, format_args!("{time},{}", frames[frame.index()]))?;
        }
        Ok(())
    }
}

//! speedscope's JSON: one sampled profile per metric and lane.

use std::cmp::Reverse;
use std::io::{self, Write};

use itertools::Itertools;
use serde_json::json;

use crate::formats::marks;
use crate::formats::writing::lanes::{Lane, StackTexts, lanes};
use crate::formats::writing::{WriteOptions, Written, names, plain};
use crate::ir::{FunctionId, MetricId, Profile, Unit};

/// The largest of the integers that JavaScript, which reads numbers as doubles, holds exactly.
const EXACT: i64 = 1 << 53;

pub(super) fn write(profile: &Profile, options: &WriteOptions, out: &mut dyn Write) -> Written {
    let metrics = profile.shown_metrics();
    // speedscope tells frames apart by index, so a function must have just one.
    let (profile, mut warnings) = plain::for_lanes(profile, options.lines, &metrics)?;
    let lanes = lanes(&profile);
    let sampled = sampled_profiles(&metrics, &lanes);
    let active = sampled.iter().position(|one| one.metric == profile.default_metric()).unwrap_or(0);

    write_header(&profile, options, out)?;
    write!(out, r#""activeProfileIndex":{active},"shared":{{"frames":["#)?;
    write_frames(&profile, options.lines, out)?;
    write!(out, r#"]}},"profiles":["#)?;
    let frames: Vec<String> = (0..profile.frames.len()).map(|frame| format!(",{frame}")).collect();
    let mut stacks = StackTexts::default();
    for (index, one) in sampled.iter().enumerate() {
        writeln!(out, "{}", comma(index))?;
        one.write(&profile, &frames, &mut stacks, out)?;
    }
    writeln!(out, "]}}")?;
    for &metric in &metrics {
        if profile.total(metric) > EXACT {
            let name = profile.metric_name(metric);
            warnings.push(format!("speedscope will round {name}, whose total exceeds 2^53"));
        }
    }
    Ok(warnings)
}

/// What stands before an item of a list.
fn comma(index: usize) -> &'static str {
    if index == 0 { "" } else { "," }
}

fn write_header(profile: &Profile, options: &WriteOptions, out: &mut dyn Write) -> io::Result<()> {
    let title = if options.title.is_empty() { "profile" } else { &options.title };
    let notes = marks::of_stacks(profile).join("; ");
    let name = if notes.is_empty() { title.into() } else { format!("{title} ({notes})") };
    let exporter = if options.lines { "profconv --lines" } else { "profconv" };
    write!(out, r#"{{"$schema":"https://www.speedscope.app/file-format-schema.json","#)?;
    write!(out, r#""order":"{}","#, marks::of_order(profile))?;
    let holdings = marks::holdings(profile);
    write!(out, r#""exporter":"{exporter}","madeFrom":"{holdings}","name":{},"#, json!(name))
}

fn write_frames(profile: &Profile, has_running_lines: bool, out: &mut dyn Write) -> io::Result<()> {
    let place = |function: FunctionId| {
        let first_line = if has_running_lines { 0 } else { profile.functions[function.index()].line };
        (profile.short_file(function), first_line)
    };
    let names = names::field_names(profile, place, |name| name.into());
    for (index, frame) in profile.frames.iter().enumerate() {
        writeln!(out, "{}", comma(index))?;
        let name = &names[frame.function.index()];
        write!(out, r#"{{"name":{}"#, json!(name))?;
        let function = profile.function(frame.function);
        if name != function.name && !function.system_name.is_empty() {
            write!(out, r#","systemName":{}"#, json!(function.system_name))?;
        }
        let file = profile.short_file(frame.function);
        if !file.is_empty() {
            write!(out, r#","file":{}"#, json!(file))?;
        }
        if frame.line > 0 {
            write!(out, r#","line":{}"#, frame.line)?;
        }
        write!(out, "}}")?;
    }
    Ok(())
}

/// An entry of the file's `profiles`: one metric of one lane.
struct SampledProfile<'a> {
    metric: MetricId,
    lane: Option<&'a Lane<'a>>,
    total: i64,
}

/// For each metric, the lanes that have any of it, largest first; or else one empty profile.
fn sampled_profiles<'a>(metrics: &[MetricId], lanes: &'a [Lane]) -> Vec<SampledProfile<'a>> {
    let of_metric = |&metric: &MetricId| {
        let total = |lane: &Lane| lane.weighted(metric).map(|(_, weight)| weight).sum();
        let all = lanes.iter().map(|lane| SampledProfile { metric, lane: Some(lane), total: total(lane) });
        let sorted = all.filter(|sampled| sampled.total > 0).sorted_by_key(|sampled| Reverse(sampled.total));
        sorted.pad_using(1, move |_| SampledProfile { metric, lane: None, total: 0 })
    };
    metrics.iter().flat_map(of_metric).collect()
}

impl SampledProfile<'_> {
    /// `frames` has each frame's index, after a comma.
    fn write(
        &self,
        profile: &Profile,
        frames: &[String],
        stacks: &mut StackTexts,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let steps = || self.lane.into_iter().flat_map(|lane| lane.weighted(self.metric));
        let mut name = profile.metric_name(self.metric);
        for label in self.lane.iter().flat_map(|lane| &lane.labels) {
            name += &format!(" | {}={}", label.key, label.value);
        }
        let unit = match profile.metrics[self.metric].unit {
            Unit::Count | Unit::Other => "none",
            unit => unit.name(),
        };
        write!(out, r#"{{"type":"sampled","name":{},"unit":"{unit}","#, json!(name))?;
        write!(out, r#""startValue":0,"endValue":{},"samples":["#, self.total)?;
        for (index, (step, _)) in steps().enumerate() {
            out.write_all(if index == 0 { b"[" } else { b",[" })?;
            out.write_all(stacks.get(step.stack, frames, profile).strip_prefix(b",").unwrap_or_default())?;
            out.write_all(b"]")?;
        }
        write!(out, r#"],"weights":[{}]}}"#, steps().map(|(_, weight)| weight).format(","))
    }
}

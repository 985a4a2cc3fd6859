//! speedscope's JSON: one sampled profile per metric and lane.

use std::cmp::Reverse;
use std::io::{self, Write};

use itertools::Itertools;
use serde_json::json;

use crate::formats::marks;
use crate::formats::writing::lanes::{Lane, lanes};
use crate::formats::writing::path::PathText;
use crate::formats::writing::{WriteOptions, Written, names, plain};
use crate::ir::{FunctionId, MetricId, Profile, Unit};

/// The largest of the integers that JavaScript, which reads numbers as doubles, holds exactly.
const EXACT: i64 = 1 << 53;

pub(super) fn write(profile: &Profile, options: &WriteOptions, out: &mut dyn Write) -> Written {
    let metrics = profile.shown_metrics();
    // speedscope tells frames apart by index, so a function must have just one.
    let (profile, mut warnings) = plain::for_lanes(profile, options.lines, &metrics)?;
    let lanes = lanes(&profile);
    // For each metric, the lanes that have any of it, largest first; or else one empty profile.
    let of_metric = |&metric: &MetricId| {
        let totals =
            lanes.iter().map(|lane| (metric, Some(lane), lane.weighted(metric).map(|step| step.1).sum()));
        let sorted =
            totals.filter(|&(.., total)| total > 0).sorted_by_key(|&(.., total)| Reverse::<i64>(total));
        sorted.pad_using(1, move |_| (metric, None, 0))
    };
    let sampled = metrics.iter().flat_map(of_metric).collect_vec();
    let active = sampled.iter().position(|&(metric, ..)| metric == profile.default_metric()).unwrap_or(0);

    write_header(&profile, options, out)?;
    write!(out, r#""activeProfileIndex":{active},"shared":{{"frames":["#)?;
    write_frames(&profile, options.lines, out)?;
    write!(out, r#"]}},"profiles":["#)?;
    let frames: Vec<String> = (0..profile.frames.len()).map(|frame| format!(",{frame}")).collect();
    let mut path = PathText::default();
    for (index, (metric, lane, total)) in sampled.into_iter().enumerate() {
        let steps = || lane.into_iter().flat_map(|lane| lane.weighted(metric));
        writeln!(out, "{}", comma(index))?;
        write!(out, r#"{{"type":"sampled",{},"#, name_and_unit(&profile, metric, lane))?;
        write!(out, r#""startValue":0,"endValue":{total},"samples":["#)?;
        for (index, (step, _)) in steps().enumerate() {
            out.write_all(if index == 0 { b"[" } else { b",[" })?;
            out.write_all(
                path.of_stack(step.stack, &frames, &profile).strip_prefix(b",").unwrap_or_default(),
            )?;
            out.write_all(b"]")?;
        }
        write!(out, r#"],"weights":[{}]}}"#, steps().map(|(_, weight)| weight).format(","))?;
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

/// Those members of the profile for one metric of one lane.
fn name_and_unit(profile: &Profile, metric: MetricId, lane: Option<&Lane>) -> String {
    let mut name = profile.metric_name(metric);
    for label in lane.iter().flat_map(|lane| &lane.labels) {
        name += &format!(" | {}={}", label.key, label.value);
    }
    let unit = match profile.metrics[metric].unit {
        Unit::Count | Unit::Other => "none",
        unit => unit.name(),
    };
    format!(r#""name":{},"unit":"{unit}""#, json!(name))
}

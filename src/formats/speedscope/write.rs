//! speedscope's JSON: one sampled profile per metric and set of labels, with each stack once.

use std::borrow::Cow;
use std::io::{self, Write};

use serde_json::json;

use crate::error::Error;
use crate::formats::marks::ESTIMATED;
use crate::formats::writing::digits::push_decimal;
use crate::formats::writing::path::PathText;
use crate::formats::writing::{WriteOptions, Writer};
use crate::formats::writing::{check_depth, plain};
use crate::ir::Profile;
use crate::ir::Unit;

/// JavaScript reads numbers as doubles.
const EXACT: i64 = 1 << 53;

pub(super) struct Speedscope;

impl Writer for Speedscope {
    fn write(
        &self,
        profile: &Profile,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<Vec<String>, Error> {
        let metrics = profile.shown_metrics();
        // A pprof file's own labels, such as each allocation's size, would scatter it over dozens of profiles.
        // speedscope tells frames apart by index, so a function must have just one.
        let (profile, mut warnings) = plain::without_negatives(
            Cow::Owned(plain::coarse(profile, options.lines, |label| !label.sticky)),
            false,
            &metrics,
        );
        check_depth(&profile)?;
        let groups = profile.samples.by_group(profile.groups.len());
        // Per metric, the groups that have any of it, largest first; or else one empty profile.
        let mut parts: Vec<(usize, Option<usize>)> = Vec::new();
        for &metric in &metrics {
            let total = |group: usize| {
                groups[group].iter().map(|&row| profile.samples.values(row)[metric]).sum::<i64>()
            };
            let mut used: Vec<usize> = (0..groups.len()).filter(|&group| total(group) > 0).collect();
            used.sort_by_cached_key(|&group| std::cmp::Reverse(total(group)));
            parts.extend(
                used.iter()
                    .map(|&group| (metric, Some(group)))
                    .chain(used.is_empty().then_some((metric, None))),
            );
        }
        let active = parts.iter().position(|&(metric, _)| metric == profile.default_metric()).unwrap_or(0);
        let title = if options.title.is_empty() { "profile" } else { &options.title };
        let name = if profile.is_estimated() { format!("{title} ({ESTIMATED})") } else { title.into() };
        let exporter = if options.lines { "profconv --lines" } else { "profconv" };
        write!(
            out,
            r#"{{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"{exporter}","name":{},"#,
            json!(name)
        )?;
        write!(out, r#""activeProfileIndex":{active},"shared":{{"frames":["#)?;
        for (index, frame) in profile.frames.iter().enumerate() {
            write!(out, "{}\n{{\"name\":{}", comma(index), json!(profile.name(frame.function)))?;
            Some(profile.short_file(frame.function))
                .filter(|file| !file.is_empty())
                .map(|file| write!(out, ",\"file\":{}", json!(file)))
                .transpose()?;
            (frame.line > 0).then(|| write!(out, ",\"line\":{}", frame.line)).transpose()?;
            out.write_all(b"}")?;
        }
        write!(out, r#"]}},"profiles":["#)?;
        for (index, &(metric, group)) in parts.iter().enumerate() {
            let (labels, rows) = (
                group.into_iter().flat_map(|group| &profile.groups[group].labels),
                group.map_or(&[][..], |group| &groups[group]),
            );
            let name = labels.fold(profile.metric_name(metric), |name, label| {
                format!("{name} | {}={}", label.key, label.value)
            });
            write!(out, "{}\n{{\"type\":\"sampled\",\"name\":{},", comma(index), json!(name))?;
            samples(&profile, metric, rows, out)?;
        }
        writeln!(out, "]}}")?;
        let inexact = metrics.iter().filter(|&&metric| profile.total(metric) > EXACT);
        warnings.extend(inexact.map(|&metric| {
            format!("speedscope will round {}, whose total exceeds 2^53", profile.metric_name(metric))
        }));
        Ok(warnings)
    }
}

fn comma(index: usize) -> &'static str {
    if index == 0 { "" } else { "," }
}

fn samples(profile: &Profile, metric: usize, rows: &[usize], out: &mut dyn Write) -> io::Result<()> {
    let samples = rows
        .iter()
        .map(|&row| profile.samples.get(row))
        .map(|(_, stack, values)| (stack, values[metric]))
        .filter(|&(_, value)| value > 0);
    let unit = match profile.metrics[metric].unit {
        Unit::Count | Unit::Other => "none",
        unit => unit.name(),
    };
    write!(
        out,
        r#""unit":"{unit}","startValue":0,"endValue":{},"samples":["#,
        samples.clone().map(|(_, value)| value).sum::<i64>()
    )?;
    let mut path = PathText::default();
    for (index, (stack, _)) in samples.clone().enumerate() {
        let text = path.of(
            stack.0,
            |stack| profile.stacks[stack as usize].parent.0,
            |stack, text| {
                text.push(b',');
                push_decimal(text, profile.stacks[stack as usize].frame.0.into());
            },
        );
        [comma(index).as_bytes(), b"[", &text[1..], b"]"].iter().try_for_each(|part| out.write_all(part))?;
    }
    write!(out, r#"],"weights":["#)?;
    samples.enumerate().try_for_each(|(index, (_, value))| write!(out, "{}{value}", comma(index)))?;
    write!(out, "]}}")
}

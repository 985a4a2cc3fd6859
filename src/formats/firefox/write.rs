//! The processed format, with a thread for each lane and a weighted sample for each step.
//!
//! It is version 49, as samply writes it; the Firefox Profiler upgrades what it opens. Its stack chart draws a
//! sample up to the next one, so a sample without a stack or a weight marks where a gap starts.

use std::borrow::Cow;
use std::io::Write;

use serde::Serialize;
use serde_json::{Value, json};

use crate::formats::marks;
use crate::formats::writing::lanes::{Lane, lanes};
use crate::formats::writing::{WriteOptions, Written, names, plain};
use crate::ir::{FrameId, FunctionId, Interner, Map, MetricId, Profile, StackId, Unit};

const NS_PER_MS: i64 = 1_000_000;

pub(super) fn write(profile: &Profile, options: &WriteOptions, out: &mut dyn Write) -> Written {
    let metric = profile.default_metric();
    let (profile, warnings) = plain::for_lanes(profile, options.lines, &[metric])?;

    write!(out, r#"{{"meta":{{"preprocessedProfileVersion":49,"version":24,"#)?;
    write!(out, "{},", marks::json_members(&profile, metric))?;
    write!(out, r#""product":"profconv","interval":1,"startTime":0,"processType":0,"stackwalk":0,"#)?;
    write!(out, r#""symbolicated":true,"usesOnlyOneStackType":true,"markerSchema":[],"#)?;
    write!(out, r#""categories":[{{"name":"Other","color":"grey","subcategories":["Other"]}}]}},"#)?;
    write!(out, r#""libs":[],"threads":["#)?;
    let names = names::field_names(&profile, |function| profile.short_file(function), |name| name.into());
    let mut processes = Interner::default();
    let lanes = lanes(&profile);
    for (tid, lane) in (1..).zip(lanes.iter().filter(|lane| lane.weighted(metric).next().is_some())) {
        let (process, name) = lane.names();
        let mut stacks = Stacks::default();
        let samples = Samples::new(lane, metric, &profile, &mut stacks);
        let mut rest = stacks.tables(&profile, &names);
        rest["pid"] = json!((processes.intern(process.clone()) + 1).to_string());
        rest["tid"] = json!(tid);
        rest["processName"] = json!(process);
        rest["name"] = json!(if name.is_empty() { "all" } else { &name });
        writeln!(out, "{}", if tid == 1 { "" } else { "," })?;
        serde_json::to_writer(&mut *out, &Thread { samples, rest }).map_err(std::io::Error::from)?;
    }
    writeln!(out, "]}}")?;
    Ok(warnings)
}

#[derive(Serialize)]
struct Thread {
    #[serde(flatten)]
    rest: Value,
    samples: Samples,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Samples {
    length: usize,
    weight_type: &'static str,
    stack: Vec<Option<usize>>,
    /// In milliseconds.
    time: Vec<f64>,
    weight: Vec<f64>,
}

impl Samples {
    fn new(lane: &Lane, metric: MetricId, profile: &Profile, stacks: &mut Stacks) -> Self {
        let unit = profile.metrics[metric].unit;
        let (weight_type, per_weight) = match unit {
            Unit::Nanoseconds => ("tracing-ms", NS_PER_MS),
            Unit::Bytes => ("bytes", 1),
            _ => ("samples", 1),
        };
        let (samples, per_ms) = match (unit == Unit::Nanoseconds, lane.has_clock()) {
            (true, _) => (lane.spans(metric, true), NS_PER_MS),
            (false, true) => {
                (lane.weighted(metric).map(|(at, value)| (at.start_ns, at.stack, value)).collect(), NS_PER_MS)
            }
            // Without a clock, a count lasts a millisecond, so that the chart has widths.
            (false, false) => (lane.spans(metric, false), 1),
        };
        Self {
            length: samples.len(),
            weight_type,
            stack: samples.iter().map(|&(_, stack, _)| stacks.row(stack, profile)).collect(),
            time: samples.iter().map(|&(time, ..)| time as f64 / per_ms as f64).collect(),
            weight: samples.iter().map(|&(.., value)| value as f64 / per_weight as f64).collect(),
        }
    }
}

/// The stacks that one thread uses.
#[derive(Default)]
struct Stacks {
    rows: Map<StackId, usize>,
    prefix: Vec<Option<usize>>,
    frame: Vec<u32>,
    frames: Interner<FrameId>,
}

impl Stacks {
    /// The root has no row.
    fn row(&mut self, stack: StackId, profile: &Profile) -> Option<usize> {
        let new = Vec::from_iter(profile.ancestry(stack).take_while(|id| !self.rows.contains_key(id)));
        for id in new.into_iter().rev() {
            let link = profile.stacks[id.index()];
            self.prefix.push(self.rows.get(&link.parent).copied());
            self.frame.push(self.frames.intern(link.frame));
            self.rows.insert(id, self.rows.len());
        }
        self.rows.get(&stack).copied()
    }

    /// The members of a thread, but for its names and samples.
    fn tables(&self, profile: &Profile, names: &[Cow<str>]) -> Value {
        let known = |line: u32| (line > 0).then_some(line);
        let mut functions: Interner<FunctionId> = Interner::default();
        let frames = self.frames.iter().map(|id| &profile.frames[id.index()]);
        let (func, line): (Vec<_>, Vec<_>) =
            frames.map(|frame| (functions.intern(frame.function), known(frame.line))).unzip();
        let mut strings: Interner<&str> = Interner::default();
        let name: Vec<_> = functions.iter().map(|id| strings.intern(&names[id.index()])).collect();
        let files = functions.iter().map(|&id| profile.short_file(id));
        let file: Vec<_> = files.map(|file| (!file.is_empty()).then(|| strings.intern(file))).collect();
        let first_line: Vec<_> =
            functions.iter().map(|id| known(profile.functions[id.index()].line)).collect();

        let of_stacks = |value: Value| vec![value; self.frame.len()];
        let of_frames = |value: Value| vec![value; func.len()];
        let of_functions = |value: Value| vec![value; name.len()];
        json!({
            "processType": "default", "isMainThread": false, "pausedRanges": [],
            "processStartupTime": 0, "processShutdownTime": null, "registerTime": 0, "unregisterTime": null,
            "stringArray": strings.iter().collect::<Vec<_>>(),
            "stackTable": {
                "length": self.frame.len(), "prefix": self.prefix, "frame": self.frame,
                "category": of_stacks(json!(0)), "subcategory": of_stacks(json!(0)),
            },
            "frameTable": {
                "length": func.len(), "func": func, "line": line, "column": of_frames(Value::Null),
                "address": of_frames(json!(-1)), "inlineDepth": of_frames(json!(0)),
                "category": of_frames(json!(0)), "subcategory": of_frames(json!(0)),
                "nativeSymbol": of_frames(Value::Null), "innerWindowID": of_frames(Value::Null),
                "implementation": of_frames(Value::Null),
            },
            "funcTable": {
                "length": name.len(), "name": name, "fileName": file, "lineNumber": first_line,
                "columnNumber": of_functions(Value::Null), "resource": of_functions(json!(-1)),
                "isJS": of_functions(json!(false)), "relevantForJS": of_functions(json!(false)),
            },
            "resourceTable": {"length": 0, "lib": [], "name": [], "host": [], "type": []},
            "nativeSymbols": {"length": 0, "address": [], "functionSize": [], "libIndex": [], "name": []},
            "markers": {
                "length": 0, "category": [], "data": [], "name": [], "phase": [], "startTime": [], "endTime": [],
            },
        })
    }
}

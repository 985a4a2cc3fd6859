//! speedscope's JSON, from py-spy, pyinstrument, rbspy, austin2speedscope, dotnet-trace and small tracers.
//!
//! All profiles of a file add up. Keys come in any order, and py-spy writes the frames last, so stacks
//! are gathered by the frames' indexes and named at the end.

mod evented;
mod exporters;
mod sampled;

use serde::Deserialize;

use crate::formats::reading::json::{self, Number, Text, Walker};
use crate::formats::reading::text::line_number;
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Reader, Repeats, Sink};
use crate::ir::{CALLS, Function, GroupId, Interner, Label, Map, Metric, StackId, StrId, Trie, Unit};
use exporters::Exporter;

pub(super) struct Speedscope;

impl Reader for Speedscope {
    fn recognizes(&self, head: Head) -> Option<Confidence> {
        let starts = |key, values: &[&str]| {
            json::values_of(head.bytes, key)
                .any(|value| values.iter().any(|start| value.starts_with(start.as_bytes())))
        };
        json::start(head.bytes)?;
        if starts("\"$schema\"", &["\"https://www.speedscope.app/", "\"https:\\/\\/www.speedscope.app\\/"]) {
            return Some(Confidence::Certain);
        }
        let has_frames = || starts("\"shared\"", &["{"]) && starts("\"frames\"", &["["]);
        let has_type = || starts("\"type\"", &["\"sampled\"", "\"evented\"", "\"O\""]);
        let has_samples = || starts("\"samples\"", &["["]) && starts("\"endValue\"", &[""]);
        let has_profiles = || starts("\"profiles\"", &["["]) && (has_type() || has_samples());
        (has_frames() || has_profiles()).then_some(Confidence::Likely)
    }

    fn repeats(&self, head: Head) -> Option<Repeats> {
        json::values_of(head.bytes, "\"exporter\"")
            .any(|value| value.starts_with(b"\"profconv"))
            .then_some(Repeats::Converted)
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        sink.with_cache(|sink, stacks: &mut Stacks| {
            stacks.clear();
            let mut walker = Walker::new(input);
            let document = Document::read(&mut walker, sink, stacks)?;
            walker.finish(sink)?;
            document.stage(sink, &stacks.trie)
        })
    }
}

/// The file's stacks, over frame indexes.
#[derive(Default)]
struct Stacks {
    trie: Trie,
    /// Once the frames are known, the first index with the same content as each, since some tracers
    /// list a frame for every call.
    first_equal: Vec<u32>,
    tally: evented::Tally,
}

impl Stacks {
    fn clear(&mut self) {
        self.trie.clear();
        self.first_equal.clear();
    }

    #[inline]
    fn child(&mut self, parent: u32, frame: u32) -> u32 {
        self.trie.child(parent, self.first_equal.get(frame as usize).copied().unwrap_or(frame))
    }

    fn footprint(&self) -> usize {
        96 * self.trie.len()
    }
}

/// A stack's node, its cost in the base unit, and how often it was opened.
type Cost = (u32, i64, i64);

struct Profile {
    name: String,
    unit: Unit,
    is_evented: bool,
    costs: Vec<Cost>,
}

#[derive(Default)]
struct Document {
    /// Name, file and line.
    frames: Vec<(StrId, StrId, u32)>,
    profiles: Vec<Profile>,
    exporter: String,
    name: String,
    active: usize,
}

#[derive(Deserialize)]
struct FrameEntry<'a> {
    #[serde(borrow)]
    name: Option<Text<'a>>,
    #[serde(borrow)]
    file: Option<Text<'a>>,
    line: Option<Number>,
}

fn unit(walker: &mut Walker) -> Result<(Unit, i64), Fault> {
    let name = walker.string()?;
    let known =
        matches!(&*name, "nanoseconds" | "microseconds" | "milliseconds" | "seconds" | "bytes" | "none");
    Unit::parse(&name)
        .filter(|_| known)
        .ok_or_else(|| walker.fault(format!("the unit `{name:.40}` is not one of speedscope's")))
}

impl Document {
    fn read(walker: &mut Walker, sink: &mut Sink, stacks: &mut Stacks) -> Result<Self, Fault> {
        let (mut document, mut has_profiles, mut held) = (Self::default(), false, 0);
        walker.object(|walker, key| match key {
            "shared" => walker.object(|walker, key| match key {
                "frames" => document.read_frames(walker, sink, stacks),
                _ => walker.skip(),
            }),
            "profiles" => {
                has_profiles = true;
                walker.array(|walker| {
                    let profile = Profile::read(walker, sink, stacks)?;
                    held += 100 + profile.name.len() + size_of_val(&*profile.costs);
                    document.profiles.push(profile);
                    sink.record(held)
                })
            }
            "exporter" => walker.string().map(|text| document.exporter = text),
            "name" => walker.string().map(|text| document.name = text),
            "activeProfileIndex" => walker.number().map(|index| document.active = index.as_f64() as usize),
            _ => walker.skip(),
        })?;
        if has_profiles { Ok(document) } else { Err(Fault::whole("it has no `profiles`")) }
    }

    fn read_frames(
        &mut self,
        walker: &mut Walker,
        sink: &mut Sink,
        stacks: &mut Stacks,
    ) -> Result<(), Fault> {
        let (mut distinct, mut first_indexes) = (Interner::default(), Vec::new());
        walker.array(|walker| {
            let frame = walker.parse(|bytes| {
                let (FrameEntry { name, file, line }, length) = json::first(bytes)?;
                let [name, file] =
                    [name, file].map(|text| sink.builder.strings.intern_bytes(json::bytes(&text)));
                Ok(((name, file, line.and_then(|line| line.times(1)).map_or(0, line_number)), length))
            })?;
            let number = distinct.intern(frame) as usize;
            if number == first_indexes.len() {
                first_indexes.push(self.frames.len() as u32);
            }
            stacks.first_equal.push(first_indexes[number]);
            self.frames.push(frame);
            sink.check_memory(32 * self.frames.len())
        })
    }

    fn stage(self, sink: &mut Sink, trie: &Trie) -> Result<(), Fault> {
        let exporter = Exporter::of(&self.exporter);
        sink.findings.estimated =
            exporter.is_profconv() && self.name.contains(crate::formats::marks::ESTIMATED);
        let mut frames = vec![None; self.frames.len()];
        // The labels that pseudo-frames give; each node's stack, and its place among these.
        let mut label_sets: Vec<Vec<Label>> = vec![Vec::new()];
        let mut nodes = Vec::with_capacity(trie.len());
        nodes.push((StackId::ROOT, 0));
        for node in 1..trie.len() as u32 {
            let ((parent, labels), index) = (nodes[trie.parent(node) as usize], trie.key(node) as usize);
            let &(name, file, line) = self.frames.get(index).ok_or_else(|| {
                Fault::whole(format!(
                    "a stack names frame {index}, but `shared.frames` has {}",
                    self.frames.len()
                ))
            })?;
            if parent == StackId::ROOT && file == StrId::default() {
                let mut more = label_sets[labels as usize].clone();
                if exporter.is_pseudo_frame(sink.builder.strings.get(name), &mut more) {
                    nodes.push((parent, label_sets.len() as u32));
                    label_sets.push(more);
                    continue;
                }
            }
            let frame = *frames[index].get_or_insert_with(|| {
                let first_line = if exporter == Exporter::Profconv { line } else { 0 };
                let function =
                    sink.builder.function(Function { name, file, line: first_line, ..Function::default() });
                sink.builder.running(function, line)
            });
            nodes.push((sink.builder.push(parent, frame), labels));
        }

        let metrics: Vec<Metric> =
            self.profiles.iter().map(|profile| exporter.metric(&profile.name, profile.unit)).collect();
        let has_calls = metrics.iter().any(Metric::is_calls);
        sink.findings.default_metric = metrics.get(self.active).or(metrics.first()).cloned();
        for (profile, metric) in self.profiles.iter().zip(&metrics) {
            let metric = sink.metric(&metric.name, metric.unit)?;
            let calls = profile.is_evented.then(|| sink.metric(CALLS, Unit::Count)).transpose()?;
            let mut groups: Map<u32, GroupId> = Map::default();
            for &(node, value, opened) in &profile.costs {
                let (stack, set) = nodes[node as usize];
                let id = *groups.entry(set).or_insert_with(|| {
                    let mut labels = exporter.labels(&profile.name);
                    labels
                        .retain(|label| label_sets[set as usize].iter().all(|other| other.key != label.key));
                    labels.extend_from_slice(&label_sets[set as usize]);
                    sink.group(labels, profile.is_evented || has_calls)
                });
                sink.builder.add(id, stack, metric, value);
                if let Some(calls) = calls.filter(|_| stack != StackId::ROOT) {
                    sink.builder.add(id, stack, calls, opened);
                }
            }
        }
        Ok(())
    }
}

impl Profile {
    fn read(walker: &mut Walker, sink: &mut Sink, stacks: &mut Stacks) -> Result<Self, Fault> {
        let start = Position::Byte(walker.input.offset());
        let (mut name, mut kind, mut known_unit) = (String::new(), String::new(), None);
        let (mut samples, mut timeline) = (sampled::Samples::default(), None);
        walker.object(|walker, key| match key {
            "name" => walker.string().map(|text| name = text),
            "type" => walker.string().map(|text| kind = text),
            "unit" if known_unit.is_none() => unit(walker).map(|unit| known_unit = Some(unit)),
            "samples" => samples.read_stacks(walker, sink, stacks),
            "weights" => samples.read_weights(walker, sink),
            "events" => evented::read(walker, sink, stacks, known_unit.map(|unit| unit.1))
                .map(|read| timeline = Some(read)),
            _ => walker.skip(),
        })?;
        let (unit, factor) = known_unit.ok_or_else(|| Fault::new(start, "a profile has no `unit`"))?;
        let costs = match (&*kind, timeline) {
            ("sampled", _) => {
                sink.findings.samples += samples.len() as u64;
                samples.costs(factor, start)?
            }
            ("evented", Some(timeline)) => {
                timeline.costs(&stacks.tally, factor).ok_or_else(|| Fault::too_large(start))?
            }
            ("evented", None) => return Err(Fault::new(start, "an evented profile has no `events`")),
            _ => {
                return Err(Fault::new(
                    start,
                    format!("a profile's `type` is `{kind:.40}`, not `sampled` or `evented`"),
                ));
            }
        };
        Ok(Self { name, unit, is_evented: kind == "evented", costs })
    }
}

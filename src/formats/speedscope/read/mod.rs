//! speedscope's JSON, from py-spy, pyinstrument, rbspy, austin2speedscope, dotnet-trace and small tracers.
//!
//! All profiles of a file add up. Keys come in any order, and py-spy writes the frames last, so stacks
//! are gathered by the frames' indexes and named at the end.

mod evented;
mod exporters;
mod layout;
mod sampled;
mod stage;

use serde::Deserialize;

use crate::formats::reading::fractions::Amount;
use crate::formats::reading::json::{self, Number, Text, Walker};
use crate::formats::reading::text::line_number;
use crate::formats::reading::{Confidence, Fault, Head, Input, Sink};
use crate::ir::{Function, Map, Trie, Unit};
use evented::{Sums, Timeline};

pub(super) fn recognizes(head: Head) -> Option<Confidence> {
    let has_any = |key, starts: &[&str]| starts.iter().any(|start| head.has(key, start));
    json::object_start(head.bytes)?;
    if has_any("$schema", &["\"https://www.speedscope.app/", "\"https:\\/\\/www.speedscope.app\\/"]) {
        return Some(Confidence::Certain);
    }
    let has_frames = head.has("shared", "{") && head.has("frames", "[");
    let has_type = || has_any("type", &["\"sampled\"", "\"evented\"", "\"O\""]);
    let has_samples = || head.has("samples", "[") && head.has_key("endValue");
    (has_frames || head.has("profiles", "[") && (has_type() || has_samples())).then_some(Confidence::Likely)
}

pub(super) fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    sink.with_cache(|sink, stacks: &mut Stacks| {
        stacks.trie.clear();
        stacks.first_equal.clear();
        stacks.sums.clear();
        stacks.sums.push(Sums::default());
        let mut walker = Walker::new(input);
        let document = Document::read(&mut walker, sink, stacks)?;
        walker.finish(sink)?;
        stage::stage(&document, &stacks.trie, sink)
    })
}

/// The file's stacks, made of the indexes of its frames. They keep their memory from file to file.
#[derive(Default)]
struct Stacks {
    trie: Trie,
    /// Once the frames are known, the first index with the same content as each, since some tracers
    /// list a frame for every call.
    first_equal: Vec<u32>,
    /// By stack, what it has cost in the evented profile that is being read.
    sums: Vec<Sums>,
}

impl Stacks {
    #[inline]
    fn child(&mut self, parent: u32, frame: u32) -> u32 {
        self.trie.child(parent, self.first_equal.get(frame as usize).copied().unwrap_or(frame))
    }

    fn footprint(&self) -> usize {
        96 * self.trie.len()
    }
}

const NOT_AN_INDEX: &str = "a frame's index is not one";

/// A whole number as an index, however it is spelled: `3` or `3.0`.
#[inline]
fn frame_index(number: Number) -> Option<u32> {
    let index = match number {
        Number::Integer(index) => index,
        Number::Float(index) if index.fract() == 0.0 => index as i64,
        Number::Float(_) => return None,
    };
    index.try_into().ok()
}

#[derive(Default)]
struct Document {
    /// Each as if its line were its function's first, and its column.
    frames: Vec<(Function, u32)>,
    profiles: Vec<Profile>,
    exporter: String,
    name: String,
    /// The index of the profile that speedscope opens first.
    active: usize,
}

/// An entry of `shared.frames`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Frame<'a> {
    name: Option<Text<'a>>,
    /// profconv's own.
    system_name: Option<Text<'a>>,
    file: Option<Text<'a>>,
    line: Option<Number>,
    col: Option<Number>,
}

/// An entry of `profiles`.
struct Profile {
    name: String,
    unit: Unit,
    is_evented: bool,
    costs: Vec<Cost>,
}

/// What a stack cost in one profile; or, for a log, in one sample or between two events.
struct Cost {
    stack: u32,
    amount: Amount,
    calls: i64,
    /// For a log, when it began, in the base unit.
    start: i64,
}

impl Document {
    fn read(walker: &mut Walker, sink: &mut Sink, stacks: &mut Stacks) -> Result<Self, Fault> {
        let mut document = Self::default();
        let mut has_profiles = false;
        walker.object(|walker, key| {
            match key {
                "shared" => walker.object(|walker, key| match key {
                    "frames" => document.read_frames(walker, sink, stacks),
                    _ => walker.skip(),
                })?,
                "profiles" => {
                    has_profiles = true;
                    walker.array(|walker| {
                        let profile = Profile::read(walker, sink, stacks)?;
                        let costs = if sink.log.is_some() { 0 } else { size_of_val(&*profile.costs) };
                        sink.held += 100 + profile.name.len() + costs;
                        document.profiles.push(profile);
                        sink.record(0)
                    })?;
                }
                "exporter" => document.exporter = walker.string()?,
                "name" => document.name = walker.string()?,
                "activeProfileIndex" => document.active = walker.number()?.as_f64() as usize,
                _ => walker.skip()?,
            }
            Ok(())
        })?;
        if has_profiles { Ok(document) } else { Err(Fault::whole("it has no `profiles`")) }
    }

    fn read_frames(
        &mut self,
        walker: &mut Walker,
        sink: &mut Sink,
        stacks: &mut Stacks,
    ) -> Result<(), Fault> {
        let mut first_indexes = Map::default();
        walker.array(|walker| {
            let frame = walker.parse(|bytes| {
                let (frame, length) = json::first::<Frame>(bytes)?;
                let texts = [frame.name, frame.system_name, frame.file];
                let [name, system_name, file] =
                    texts.map(|text| sink.builder.strings.intern_bytes(json::bytes(&text)));
                let [line, column] =
                    [frame.line, frame.col].map(|it| it.and_then(|it| it.times(1)).map_or(0, line_number));
                Ok(((Function { name, system_name, file, line }, column), length))
            })?;
            let first_index = *first_indexes.entry(frame).or_insert(self.frames.len() as u32);
            stacks.first_equal.push(first_index);
            self.frames.push(frame);
            sink.check_memory(32 * self.frames.len())
        })
    }
}

impl Profile {
    fn read(walker: &mut Walker, sink: &mut Sink, stacks: &mut Stacks) -> Result<Self, Fault> {
        let start = walker.position();
        let mut name = String::new();
        let mut kind = String::new();
        let mut unit = None;
        let mut samples = sampled::Samples::default();
        let mut timeline = None;
        walker.object(|walker, key| {
            match key {
                "name" => name = walker.string()?,
                "type" => kind = walker.string()?,
                "unit" if unit.is_none() => unit = Some(read_unit(walker)?),
                "samples" => samples.read_stacks(walker, sink, stacks)?,
                "weights" => samples.read_weights(walker, sink)?,
                "events" => timeline = Some(Timeline::read(walker, sink, stacks, unit.unzip().1)?),
                _ => walker.skip()?,
            }
            Ok(())
        })?;
        let (unit, factor) = unit.ok_or_else(|| Fault::new(start, "a profile has no `unit`"))?;
        let costs = match &*kind {
            "sampled" => samples.costs(factor, sink, start)?,
            "evented" => {
                let timeline =
                    timeline.ok_or_else(|| Fault::new(start, "an evented profile has no `events`"))?;
                timeline.costs(factor).ok_or_else(|| Fault::too_large(start))?
            }
            _ => {
                let cause = format!("a profile's `type` is `{kind:.40}`, not `sampled` or `evented`");
                return Err(Fault::new(start, cause));
            }
        };
        Ok(Self { name, unit, is_evented: kind == "evented", costs })
    }
}

/// A profile's base unit, and the factor that leads to it.
fn read_unit(walker: &mut Walker) -> Result<(Unit, i64), Fault> {
    let name = walker.string()?;
    let known =
        matches!(&*name, "nanoseconds" | "microseconds" | "milliseconds" | "seconds" | "bytes" | "none");
    Unit::parse(&name)
        .filter(|_| known)
        .ok_or_else(|| walker.fault(format!("the unit `{name:.40}` is not one of speedscope's")))
}

//! The members of a profile. They come in any order, so all is kept until the end, but for the samples,
//! which are added up by stack as each thread is read.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::frames::Library;
use super::table::Table;
use crate::formats::reading::fractions::Amount;
use crate::formats::reading::json::{self, Walker};
use crate::formats::reading::{Fault, Sink};
use crate::ir::{Map, Metric};
use crate::limits::NESTING;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Meta {
    /// Only the processed format has one.
    pub preprocessed_profile_version: Option<i64>,
    /// Both are in milliseconds.
    pub interval: Option<f64>,
    pub start_time: Option<f64>,
    #[serde(deserialize_with = "json::lossy")]
    pub product: String,
    pub sample_units: Value,
    pub presymbolicated: Option<bool>,
    /// What profconv says that the weights measure.
    #[serde(skip)]
    pub holds: Option<Metric>,
}

const TABLES: [&str; 5] = ["stackTable", "frameTable", "funcTable", "resourceTable", "sources"];

/// A thread's own tables, or those that all threads share.
#[derive(Default)]
pub(super) struct Tables {
    pub by_name: Map<String, Table>,
    pub strings: Option<Vec<String>>,
}

/// What the samples of one stack add up to, in the file's units; but `tracing-ms` are in nanoseconds.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    pub weight: f64,
    pub cpu: f64,
}

#[derive(Default)]
pub(super) struct Thread {
    pub name: String,
    pub pid: String,
    pub tid: String,
    pub tables: Tables,
    /// By row of the table of stacks.
    pub sums: BTreeMap<Option<usize>, Sums>,
    /// If a log needs them, each sample's time in milliseconds, its row and its costs.
    pub timed: Vec<(Option<f64>, Option<usize>, Sums)>,
    pub weight_type: Option<String>,
    pub has_cpu: bool,
    /// Whether a row stands for many samples.
    pub has_runs: bool,
    /// From its first sample to its last.
    pub length_ms: f64,
}

#[derive(Default)]
pub(super) struct Document {
    pub meta: Meta,
    pub libraries: Vec<Library>,
    pub shared: Tables,
    pub threads: Vec<Thread>,
    /// Gecko's other processes.
    pub processes: Vec<Self>,
}

impl Document {
    pub(super) fn read(walker: &mut Walker, sink: &mut Sink, depth: usize) -> Result<Self, Fault> {
        if depth == NESTING {
            return Err(walker.fault(format!("processes are nested beyond the limit of {NESTING} levels")));
        }
        let mut document = Self::default();
        let mut has_meta = false;
        let mut has_threads = false;
        let mut wrapped = None;
        walker.object(|walker, key| {
            has_meta |= key == "meta";
            has_threads |= key == "threads";
            match key {
                "meta" => walker.value().map(|meta| document.meta = meta),
                "shared" => walker.object(|walker, key| document.shared.read_member(walker, key, sink)),
                "libs" => read_all(walker, &mut document.libraries, sink, |walker, sink| {
                    let library = Library::of(&walker.value()?);
                    sink.hold(library.region.path.len() + library.region.build_id.len()).map(|()| library)
                }),
                "threads" => read_all(walker, &mut document.threads, sink, Thread::read),
                "processes" => read_all(walker, &mut document.processes, sink, |walker, sink| {
                    Self::read(walker, sink, depth + 1)
                }),
                // As Firefox's old developer tools saved it.
                "profile" if depth == 0 => Self::read(walker, sink, 1).map(|inner| wrapped = Some(inner)),
                _ => walker.skip(),
            }
        })?;
        if !has_meta || !has_threads {
            return wrapped.ok_or_else(|| Fault::whole("a Firefox profile needs both `meta` and `threads`"));
        }
        Ok(document)
    }
}

fn read_all<T>(
    walker: &mut Walker,
    items: &mut Vec<T>,
    sink: &mut Sink,
    read: impl Fn(&mut Walker, &mut Sink) -> Result<T, Fault>,
) -> Result<(), Fault> {
    walker.array(|walker| {
        items.push(read(walker, sink)?);
        sink.hold(size_of::<T>())
    })
}

fn read_string(walker: &mut Walker, sink: &mut Sink) -> Result<String, Fault> {
    let text = if walker.peek()? == b'"' { walker.string()? } else { walker.value::<Value>()?.to_string() };
    sink.hold(text.len())?;
    Ok(text)
}

impl Tables {
    fn read_member(&mut self, walker: &mut Walker, key: &str, sink: &mut Sink) -> Result<(), Fault> {
        match key {
            "stringArray" | "stringTable" => {
                read_all(walker, self.strings.insert(Vec::new()), sink, read_string)
            }
            _ if TABLES.contains(&key) => {
                Table::read(walker, sink).map(|table| _ = self.by_name.insert(key.into(), table))
            }
            _ => walker.skip(),
        }
    }
}

impl Thread {
    fn read(walker: &mut Walker, sink: &mut Sink) -> Result<Self, Fault> {
        let mut thread = Self::default();
        walker.object(|walker, key| {
            match key {
                "name" => thread.name = read_string(walker, sink)?,
                "pid" => thread.pid = read_string(walker, sink)?,
                "tid" => thread.tid = read_string(walker, sink)?,
                "samples" => {
                    let held = sink.held;
                    let samples = Table::read(walker, sink)?;
                    thread.add_samples(&samples, sink.log.is_some())?;
                    sink.held = held + 48 * thread.sums.len();
                }
                _ => thread.tables.read_member(walker, key, sink)?,
            }
            Ok(())
        })?;
        Ok(thread)
    }

    fn add_samples(&mut self, samples: &Table, is_logged: bool) -> Result<(), Fault> {
        let stacks = samples.column("stack");
        let weights = samples.column("weight");
        let cpu = samples.column("threadCPUDelta");
        if !stacks.exists() {
            return Err(Fault::whole("a thread's samples have no column `stack`"));
        }
        self.weight_type.clone_from(&samples.weight_type);
        self.has_cpu = cpu.len() > 0;
        let times = samples.column("time");
        let deltas = samples.column("timeDeltas");
        let is_time = self.weight_type.as_deref() == Some("tracing-ms");
        let mut time_ms = None;
        let mut first_ms = None;
        for row in 0..stacks.len() {
            let weight = weights.number(row)?.unwrap_or(1.0);
            let weight = if is_time { nanoseconds(weight) } else { weight };
            // The first value is what the thread used before it was sampled.
            let cpu = if row > 0 && self.has_cpu { cpu.number(row)?.unwrap_or(0.0) } else { 0.0 };
            let sums = self.sums.entry(stacks.index(row)?).or_default();
            sums.weight += weight;
            sums.cpu += cpu;
            self.has_runs |= weight > 1.0;
            let delta_ms = deltas.number(row)?;
            time_ms = times.number(row)?.or(delta_ms.map(|delta| time_ms.unwrap_or(0.0) + delta)).or(time_ms);
            self.length_ms = time_ms.map_or(0.0, |time_ms| time_ms - *first_ms.get_or_insert(time_ms));
            if is_logged {
                self.timed.push((time_ms, stacks.index(row)?, Sums { weight, cpu }));
            }
        }
        Ok(())
    }
}

/// Whole nanoseconds add up exactly, which fractions of milliseconds do not.
fn nanoseconds(milliseconds: f64) -> f64 {
    let product = milliseconds * 1e6;
    Amount::of(product).filter(|amount| amount.fraction == 0).map_or(product, |amount| amount.whole as f64)
}

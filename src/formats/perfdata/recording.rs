//! What the records of one recording add up to.

use std::time::SystemTime;

use super::VIA_TEXT;
use super::attr::Attrs;
use super::features::{Features, padded_text};
use super::kernel;
use super::losses::{Losses, Sums};
use super::path::{KERNEL, Path, USER};
use super::processes::Processes;
use super::records::{Record, Sample, kind};
use super::stacks::StackNamer;
use super::unwind::{Space, Unwinder};
use crate::formats::reading::binary::Bytes;
use crate::formats::reading::native::Region;
use crate::formats::reading::perf::{Event, thread_labels, when};
use crate::formats::reading::stack_sums::StackSums;
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::{Interner, Label, Map, Set};
use crate::parallel;

/// After each so many samples, other threads start to load the names of the binaries that were met.
const SAMPLES_PER_LOAD: u64 = 10_000;

/// A machine has some hundreds. Any beyond these stay without names.
const MOST_MODULES: usize = 2048;

/// What keeps the samples of one stack apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    attr: u32,
    thread: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Thread {
    pid: u32,
    tid: u32,
    /// A place in [`Processes::names`].
    name: Option<u32>,
    /// The same of the process's first thread.
    process_name: Option<u32>,
}

#[derive(Default)]
pub(super) struct Recording {
    pub is_big_endian: bool,
    pub attrs: Attrs,
    pub features: Features,
    processes: Processes,
    /// The mappings of the kernel and its modules.
    kernel_regions: Vec<Region>,
    unwinder: Unwinder,
    path: Path,
    keeps_threads: bool,
    threads: Interner<Thread>,
    /// The samples and periods of each stack of locations, root first.
    sums: StackSums<Key, 2>,
    /// If a log needs them, each sample's time, row of the sums and period.
    timed: Option<Vec<(Option<i64>, usize, i64)>>,
    has_overflowed: bool,
    /// The events in the order of their first samples, and the periods of those.
    first_samples: Vec<(usize, Option<u64>)>,
    is_sampled: Vec<bool>,
    /// The last total of each id whose counts samples read, and of each thread if threads count apart.
    totals: Map<(u64, Option<u32>), u64>,
    pub losses: Losses,
    ended: Option<SystemTime>,
    /// The processes that began to run a program during the recording.
    started: Set<u32>,
}

impl Recording {
    pub(super) fn new(is_big_endian: bool, sink: &Sink) -> Self {
        let keeps_threads = ["thread", "pid", "process"].iter().any(|key| sink.keeps(key));
        let timed = sink.log.is_some().then(Vec::new);
        let ended = sink.last_written();
        Self { is_big_endian, keeps_threads, timed, ended, path: Path::new(), ..Self::default() }
    }

    /// Takes a record of the event `attr` into account.
    #[inline]
    pub(super) fn apply(&mut self, record: Record, attr: usize, sink: &mut Sink) -> Result<(), Fault> {
        let applied = match record.kind {
            kind::SAMPLE => self.count_sample(record, attr, sink),
            _ => self.change_process(record),
        };
        if applied.is_none() {
            record.damaged("a record is shorter than its fields, and is left out", sink)?;
        }
        let threads = 48 * (self.threads.len() + self.totals.len()) + self.processes.footprint();
        sink.check_memory(threads + self.sums.footprint() + self.path.footprint())
    }

    fn change_process(&mut self, record: Record) -> Option<()> {
        let mut body = record.body;
        match record.kind {
            kind::COMM => {
                let pid = body.u32()?;
                let tid = body.u32()?;
                if record.is_flagged() {
                    self.processes.forget_mappings(pid);
                    self.started.insert(pid);
                }
                self.processes.rename(tid, padded_text(body.rest));
            }
            kind::FORK => {
                let [pid, parent_pid, tid, parent_tid] = [body.u32()?, body.u32()?, body.u32()?, body.u32()?];
                self.processes.inherit_name(tid, parent_tid);
                if pid != parent_pid && !record.is_flagged() {
                    self.processes.inherit_mappings(pid, parent_pid);
                }
            }
            _ if record.owner() == KERNEL && self.kernel_regions.len() < MOST_MODULES => {
                self.kernel_regions.push(record.mapping()?.1)
            }
            _ if record.is_flagged() || record.owner() != USER => {}
            _ => {
                let (pid, mut region) = record.mapping()?;
                region.clues.ended = self.ended;
                self.processes.map(pid, region);
            }
        }
        Some(())
    }

    #[inline]
    fn count_sample(&mut self, record: Record, attr: usize, sink: &mut Sink) -> Option<()> {
        let sample = Sample::parse(record.body, &self.attrs.all[attr])?;
        self.set_path(&sample, record.owner(), sink);
        let mut thread = 0;
        if self.keeps_threads {
            let name = self.processes.name_of(sample.tid);
            let process_name = self.processes.name_of(sample.pid);
            thread = self.threads.intern(Thread { pid: sample.pid, tid: sample.tid, name, process_name });
        }
        if let Some(time) = sample.time {
            sink.findings.saw_time(time as i64);
        }
        sink.findings.records += 1;
        if sink.findings.records.is_multiple_of(SAMPLES_PER_LOAD) {
            self.load_names_ahead(sink);
        }
        let Some(counts) = sample.counts else {
            self.add(Key { attr: attr as u32, thread }, sample.period, sample.time);
            return Some(());
        };
        // As in perf, each event that has counted since the last sample gets a sample of its own.
        for (id, total) in counts {
            let Some(&attr) = self.attrs.by_id.get(&id) else { continue };
            let counter = (id, self.attrs.all[attr].is_inherited.then_some(sample.tid));
            let period = total.saturating_sub(self.totals.insert(counter, total).unwrap_or(0));
            if period > 0 {
                self.add(Key { attr: attr as u32, thread }, Some(period), sample.time);
            }
        }
        Some(())
    }

    fn load_names_ahead(&mut self, sink: &Sink) {
        for region in self.path.take_new_regions() {
            let region = self.features.with_build_id(&self.processes.regions[region as usize]);
            sink.context.symbolizer.load_ahead(&region);
        }
    }

    /// Adds a sample of the current path.
    #[inline]
    fn add(&mut self, key: Key, period: Option<u64>, time: Option<u64>) {
        let attr = key.attr as usize;
        if self.attrs.all[attr].is_dummy() {
            return;
        }
        self.is_sampled.resize(self.attrs.all.len(), false);
        if !std::mem::replace(&mut self.is_sampled[attr], true) {
            self.first_samples.push((attr, period));
        }
        let root_first = self.path.leaf_first.iter().rev().copied();
        let period = i64::try_from(period.unwrap_or(1)).ok();
        let added = period.and_then(|period| self.sums.add(key, root_first, [1, period]));
        self.has_overflowed |= added.is_none();
        if let Some(timed) = &mut self.timed {
            timed.extend(added.zip(period).map(|(row, period)| (time.map(|time| time as i64), row, period)));
        }
    }

    #[inline]
    fn set_path(&mut self, sample: &Sample, owner: u64, sink: &Sink) {
        let Self { path, processes, .. } = self;
        let process = processes.get(sample.pid);
        path.set_chain(Bytes::new(sample.chain, self.is_big_endian), owner, sample.pid, process);
        if owner != USER && path.leaf_first.is_empty() {
            path.push_kernel(sample.ip.unwrap_or(0), owner);
        }
        if !sample.branch_calls.is_empty() {
            path.set_callers(Bytes::new(sample.branch_calls, self.is_big_endian), sample.pid, process);
        }
        if let Some(state) = sample.user.filter(|_| !path.has_user_part()) {
            let symbolizer = &sink.context.symbolizer;
            let space = Space { process, regions: &processes.regions, features: &self.features, symbolizer };
            self.unwinder.unwind(state, &space, |address| path.push_user(address, sample.pid, process));
        }
        if let Some(ip) = sample.ip.filter(|_| path.leaf_first.is_empty()) {
            path.push_user(ip, sample.pid, process);
        }
    }

    pub(super) fn stage(self, sink: &mut Sink) -> Result<(), Fault> {
        if self.has_overflowed {
            return Err(Fault::too_large(Position::Whole));
        }
        let mut rows: Vec<_> =
            self.sums.iter().enumerate().map(|(row, (key, stack, sums))| (stack, key, sums, row)).collect();
        parallel::sort(&mut rows);
        let mut regions: Vec<_> =
            self.processes.regions.iter().map(|region| self.features.with_build_id(region)).collect();
        // A binary of another name can stand for only one of the programs.
        let main = self.path.most_met(&regions, |region| region.is_main).map(|region| region.path.clone());
        for region in &mut regions {
            region.is_main = Some(&region.path) == main.as_ref();
        }
        let frames = self.path.frames(&regions, &self.kernel_regions, &self.features, &self.started, sink);
        let mut namer = StackNamer::new(frames, kernel::unnamed(sink.builder));
        let too_large = |_| Fault::too_large(Position::Whole);
        let names = self.event_names();
        let mut events = Map::default();
        for &(attr, period) in &self.first_samples {
            let period = period.map(i64::try_from).transpose().map_err(too_large)?;
            events.insert(attr as u32, Event::declare(&names[attr], period, sink)?);
        }
        let mut groups: Vec<_> =
            self.threads.iter().map(|&thread| sink.group(self.labels(thread), false)).collect();
        groups.push(sink.group(Vec::new(), false));
        let mut kept = vec![Sums::default(); self.attrs.all.len()];
        let mut named = vec![Default::default(); rows.len()];
        for (locations, key, [samples, periods], row) in rows {
            let sums = &mut kept[key.attr as usize];
            sums.samples += samples;
            sums.periods = sums.periods.saturating_add(periods);
            let stack = namer.stack_of(locations, sink.builder);
            let group = groups[key.thread as usize];
            for (metric, value) in events[&key.attr].sums(samples, periods) {
                sink.builder.add(group, stack, metric, value);
            }
            named[row] = (key.attr, group, stack);
            sink.check_memory(0)?;
        }
        if let Some(log) = &mut sink.log {
            for &(time_ns, row, period) in self.timed.iter().flatten() {
                let (attr, group, stack) = named[row];
                log.add(when(time_ns), group, stack, events[&attr].sums(1, period));
            }
        }

        let losses =
            self.losses.by_event(&kept, &self.attrs).ok_or_else(|| Fault::too_large(Position::Whole))?;
        let group = sink.group(Vec::new(), false);
        let stack = sink.lost();
        let mut lost_samples: i64 = 0;
        for (&attr, event) in &events {
            let Sums { samples, periods } = losses[attr as usize];
            lost_samples = lost_samples.saturating_add(samples);
            for (metric, value) in event.sums(samples, periods) {
                sink.builder.add(group, stack, metric, value);
            }
        }

        let warnings = &mut sink.findings.warnings;
        if lost_samples > 0 {
            warnings
                .push(format!("perf lost {lost_samples} samples; give it more room with -m, or lower -F"));
        }
        if self.path.has_met_deferral {
            warnings.push(format!("deferred call chains are not joined, so callers are missing; {VIA_TEXT}"));
        }
        warnings.extend(self.unwinder.warnings());
        Ok(())
    }

    fn event_names(&self) -> Vec<String> {
        let stored = |attr: usize| self.features.names.get(attr).cloned();
        let attrs = self.attrs.all.iter().enumerate();
        let mut names: Vec<String> =
            attrs.map(|(number, attr)| stored(number).unwrap_or_else(|| attr.usual_name())).collect();
        for (id, name) in &self.features.names_by_id {
            if let Some(&attr) = self.attrs.by_id.get(id) {
                names[attr].clone_from(name);
            }
        }
        names
    }

    /// A thread without a name is called as perf calls it. One that has ended has the id -1.
    fn labels(&self, thread: Thread) -> Vec<Label> {
        let tid = (thread.tid as i32).to_string();
        let name = match thread.name {
            Some(name) => self.processes.names[name as usize].clone(),
            None if thread.tid == 0 => "swapper".into(),
            None => format!(":{tid}"),
        };
        let mut labels = thread_labels(&name, &(thread.pid as i32).to_string(), &tid);
        labels.extend(
            thread.process_name.map(|name| Label::text("process", &self.processes.names[name as usize])),
        );
        labels
    }
}

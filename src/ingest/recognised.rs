//! A file whose format is known: what tells it from others, and what is made of it once it has been read.

use std::collections::BTreeMap;
use std::io;

use super::name::Name;
use super::outcome::Outcome;
use super::sidecar;
use super::worker::{Shared, Tables};
use crate::formats::reading::{Cumulative, Digest, Fault, Findings, Input, Position, Repeats, Sink, Stamps};
use crate::formats::{InputFormat, marks};
use crate::ir::{
    Arrival, Builder, Clock, Committed, Condition, Excerpt, Extent, FORMAT, Identity, InputId, Label, Loss,
    Metric, MetricKind, Outline, Recording, SOURCE, Status,
};
use crate::limits::{self, Budget};
use crate::platform;

pub(super) struct Recognised {
    pub name: Name,
    pub format: &'static InputFormat,
    /// How it says that it may repeat other inputs.
    pub repeats: Option<Repeats>,
    /// If profconv wrote it, the recordings that its mark lists.
    made_from: Vec<Excerpt>,
    /// Whether profconv wrote it without time order.
    is_by_weight: bool,
    stated_clock: Option<Clock>,
    is_binary: bool,
    stamps: Stamps,
    /// What its sidecar says, as far as that is wanted.
    sidecar: Vec<Label>,
    /// The labels of the file as a whole.
    labels: Vec<Label>,
}

impl Recognised {
    /// Looks at the start of a file, and reads nothing.
    pub(super) fn new(name: &Name, input: &mut Input, shared: &Shared) -> Option<Self> {
        let head = input.head();
        if head.bytes.trim_ascii().is_empty() {
            return None;
        }
        let detected = shared.format.or_else(|| InputFormat::detect(head));
        // Collapsed stacks are the one output that is read back and may bear no mark. If they are all of one frame,
        // only the file system's note tells what they are.
        let collapsed = InputFormat::named("collapsed").ok()?;
        let may_be_noted = detected.is_none_or(|format| format.name == collapsed.name) && name.is_on_disk();
        let remark = may_be_noted.then(|| platform::output_remark(&name.file)).flatten();
        let noted_list = remark.as_deref().and_then(|remark| marked_holdings(&mut Input::new(remark)));
        let format = detected.or(noted_list.is_some().then_some(collapsed))?;

        let repeats = (format.repeats)(head).or(remark.map(|_| Repeats::Converted));
        let is_binary = memchr::memchr(0, head.bytes).is_some();
        let stamps = (format.stamps)(head);
        let is_by_weight = repeats == Some(Repeats::Converted) && !head.contains(marks::IN_TIME_ORDER);
        let stated_clock = repeats.and_then(|_| marks::clock_in(head.bytes));
        let made_from = if repeats == Some(Repeats::Converted) { marked_holdings(input) } else { None };
        let sidecar = if !sidecar::is_wanted_for(name, &shared.context) {
            Vec::new()
        } else if name.is_member() || name.is_remote {
            shared.sidecars.get(sidecar::stem(name)).cloned().unwrap_or_default()
        } else {
            sidecar::beside(name)
        };
        let labels =
            [&[Label::text(SOURCE, &name.text), Label::text(FORMAT, format.name)], &sidecar[..]].concat();
        let made_from = made_from.or(noted_list).unwrap_or_default();
        Some(Self {
            name: name.clone(),
            format,
            repeats,
            made_from,
            is_by_weight,
            stated_clock,
            is_binary,
            stamps,
            sidecar,
            labels,
        })
    }

    /// Where its cost goes.
    pub(super) fn sink<'a>(
        &'a self,
        tables: &'a mut Tables,
        shared: &'a Shared,
        budget: &'a Budget,
    ) -> Sink<'a> {
        let mut sink =
            Sink::new(&mut tables.builder, &mut tables.caches, &shared.context, budget, &self.labels);
        sink.path = Some(&*self.name.file).filter(|path| !path.as_os_str().is_empty());
        sink.file_name = self.name.base();
        sink.input = shared.context.keeps(SOURCE).then(|| InputId(self.name.text.clone()));
        if self.is_by_weight {
            sink.findings.lacks_clock = shared.context.window.is_some();
        } else {
            sink.log = shared.log_for(&self.name);
        }
        sink
    }

    /// Commits what these builders have staged of the file, or rolls it back, and says how it ended.
    pub(super) fn conclude(
        &self,
        builders: &mut [&mut Builder],
        read: Result<(Findings, Digest), Fault>,
        shared: &Shared,
    ) -> Outcome {
        let lacks_clock = read.as_ref().is_ok_and(|(findings, _)| findings.lacks_clock);
        let usable = read.and_then(|(findings, digest)| match findings.damage {
            Some(damage) if findings.records == 0 => Err(damage),
            _ if lacks_clock => Err(Fault::whole("it does not say when its costs arose")),
            _ if builders.iter().all(|builder| builder.staged_metric_names().is_empty()) => {
                Err(Fault::whole(
                    "it has no sample or event of a kind that is read; did the program run long enough?",
                ))
            }
            _ => {
                let costliest = costliest_to_store(builders, &findings, shared);
                Ok((Builder::commit(builders)?, costliest, findings, digest))
            }
        });
        let mut outcome = Outcome::new(self.name.clone(), Status::Failed);
        outcome.format = Some(self.format.name.into());
        outcome.lacks_clock = lacks_clock;
        let (committed, costliest, mut findings, digest) = match usable {
            Ok(usable) => usable,
            Err(fault) => {
                for builder in builders {
                    builder.rollback();
                }
                outcome.messages.push(fault.to_string());
                return outcome;
            }
        };
        outcome.status = if findings.damage.is_some() { Status::Partial } else { Status::Read };
        if let Some(damage) = &findings.damage {
            outcome.messages.push(match findings.damage_count - 1 {
                0 => damage.to_string(),
                more => format!("{damage} (and {more} more)"),
            });
        }
        outcome.messages.append(&mut findings.warnings);
        if committed.is_empty {
            let place = if shared.context.window.is_some() { " in the window" } else { "" };
            outcome.messages.push(format!("it holds no cost{place}; did the program run long enough?"));
        }

        (outcome.recordings, outcome.notes) = match findings.stored.take() {
            Some(stored) => stored,
            None => (vec![self.recording(&mut findings, &committed, costliest, digest.finish())], Vec::new()),
        };
        for recording in &mut outcome.recordings {
            let tags = self.sidecar.iter().chain(&shared.context.tags);
            recording.tags.extend(tags.map(|tag| (tag.key.to_string(), tag.value.to_string())));
            let in_window = if self.made_from.is_empty() { Condition::Time } else { Condition::TimeOfOutput };
            recording.restrict(shared.context.window.map(in_window).as_slice());
            recording.arrival = Some(self.arrival(recording, &findings));
        }
        outcome.repeats = self.repeats;
        outcome.total = committed.main_total(findings.default_metric.as_ref());
        outcome.has_negative_costs = committed.has_negative_costs;
        outcome.cumulative = findings.cumulative;
        outcome
    }

    fn recording(
        &self,
        findings: &mut Findings,
        committed: &Committed,
        costliest: BTreeMap<u32, i64>,
        identity: Identity,
    ) -> Recording {
        let metrics: Vec<Metric> = committed.totals.keys().cloned().collect();
        let is_timed = metrics.iter().any(|metric| metric.kind == MetricKind::Clock)
            || findings.timing.start_ns.is_some()
            || findings.times_ns.is_some();
        let is_stamped = self.stamps == Stamps::Always || self.stamps == Stamps::IfTimed && is_timed;
        let mut extents = std::mem::take(&mut findings.extents);
        extents.extend((self.format.extent)(findings));
        if let Some(Cumulative { layout: Some(layout), counter }) = &findings.cumulative {
            let subject = format!("{} of process {layout:016x}", counter.name);
            let so_far = committed.totals.get(counter).copied().unwrap_or(0);
            extents.push(Extent { subject, from: 0, to: so_far });
        }
        // In what profconv wrote, a record is the sum of many samples.
        let counts_samples = findings.samples > 0 && self.repeats != Some(Repeats::Converted);
        let default_metric = findings.default_metric.clone().or_else(|| metrics.first().cloned());
        // Other counts, such as calls or bytes, can be the same in every run of a program.
        let varies = committed.time_ns().is_some()
            || default_metric.as_ref().is_some_and(|metric| metric.kind.depends_on_speed());
        let total = committed.main_total(default_metric.as_ref()) - committed.marked_ns;
        Recording {
            path: self.name.text.to_string(),
            format: self.format.name.into(),
            identity: Identity { may_recur: !is_stamped, ..identity },
            made_from: self.made_from.clone(),
            extents,
            ticks: findings.ticks.take().map(Into::into),
            outline: varies.then_some(Outline { is_binary: self.is_binary, total, costliest }),
            partial: findings.damage.is_some(),
            losses: losses(&metrics, committed, findings),
            samples: counts_samples.then_some(findings.samples),
            default_metric,
            time_ns: committed.time_ns(),
            stated_clock: self.stated_clock,
            timing: findings.full_timing(),
            metrics,
            order: findings.order.take(),
            ..Recording::default()
        }
    }

    /// A stored profile that has the label `source` or `format` has it from its recordings.
    fn arrival(&self, recording: &Recording, findings: &Findings) -> Arrival {
        let mut labels = Vec::new();
        for (key, of_input, of_recording) in
            [(SOURCE, &*self.name.text, &recording.path), (FORMAT, self.format.name, &recording.format)]
        {
            if !findings.own_labels.iter().any(|own| **own == *key) {
                labels.push(Label::text(key, of_input));
            } else if self.repeats == Some(Repeats::Shard) && recording.made_from.is_empty() {
                labels.push(Label::text(key, of_recording));
            }
        }
        Arrival { input: InputId(self.name.text.clone()), labels }
    }
}

/// Few files are ever asked for their costliest functions. So those are found by inspection, unless the file is to be
/// stored, and may be gone by then.
fn costliest_to_store(builders: &[&mut Builder], findings: &Findings, shared: &Shared) -> BTreeMap<u32, i64> {
    if !shared.options.may_be_stored() || findings.stored.is_some() {
        return BTreeMap::new();
    }
    let parts: Vec<&Builder> = builders.iter().map(|builder| &**builder).collect();
    Builder::staged_costliest(&parts, findings.default_metric.as_ref())
}

/// One entry for each metric that lost anything, of known size or not.
fn losses(metrics: &[Metric], committed: &Committed, findings: &Findings) -> Vec<Loss> {
    let all = committed.losses.iter().chain(&findings.unknown_losses);
    let sum_of = |metric| Loss::sum(metric, all.clone().filter(|loss| loss.metric == *metric));
    metrics.iter().map(sum_of).filter(|loss| !loss.is_nothing()).collect()
}

/// The recordings that an output lists. Those of the first release list none.
fn marked_holdings(input: &mut Input) -> Option<Vec<Excerpt>> {
    let start = memchr::memmem::find(input.head().bytes, marks::HOLDINGS_START.as_bytes())?
        + marks::HOLDINGS_START.len();
    loop {
        let text = &input.window()[start..];
        if let Some(length) = memchr::memchr(marks::HOLDINGS_END, text) {
            return marks::parse_holdings(&text[..length]);
        }
        let at_hand = input.window().len();
        if at_hand > limits::LINE_BYTES || input.fill(2 * at_hand).len() == at_hand {
            return None;
        }
    }
}

/// Reads with a sink, and adds what the stream has to say: one that was cut explains the reader's own
/// fault, and leaves a streamed format partial; any other failure means that its bytes cannot be trusted.
pub(super) fn findings(
    input: &mut Input,
    mut sink: Sink,
    read: impl FnOnce(&mut Input, &mut Sink) -> Result<(), Fault>,
) -> Result<Findings, Fault> {
    let result = read(input, &mut sink);
    if let Some(log) = sink.log.take().filter(|_| result.is_ok()) {
        log.settle(&mut sink);
    }
    let end = Position::Byte(input.offset() + input.window().len() as u64);
    match &input.error {
        Some(error) if result.is_ok() && error.kind() == io::ErrorKind::UnexpectedEof => {
            sink.damage(end, &stream_failure(error))?
        }
        Some(error) => return Err(Fault::new(end, stream_failure(error))),
        None => {}
    }
    result.map(|()| sink.findings)
}

pub(super) fn stream_failure(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            "the packed data is cut short; was the process killed, or the download interrupted?".into()
        }
        _ => format!("cannot be read: {error}"),
    }
}

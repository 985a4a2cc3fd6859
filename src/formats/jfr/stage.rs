//! From a chunk's sums to metrics and stacks.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::chunk::Chunk;
use super::columns::{self, Column};
use super::events::Kind;
use super::periods::Periods;
use super::stacks::Resolver;
use super::traces::Known;
use crate::formats::reading::{Fault, Position, Sink, When};
use crate::ir::{Extent, Metric, MetricId, Period, Set, StackId};
use crate::parallel::lock;

/// What one file's chunks pass on to the next.
#[derive(Default)]
pub(super) struct Stage {
    /// Those of the latest chunk that had settings.
    periods: Periods,
    /// The metrics that an event has added to, by column and by whether Datadog's profiler wrote it.
    metrics: BTreeMap<(Column, bool), (Metric, MetricId)>,
    /// When the latest chunk with allocation samples ended, and the threads of its recording that have had one.
    end_ns: i64,
    sampled_threads: Set<u64>,
    /// The weights that are left out because they may be older than the recording.
    doubtful_bytes: i128,
    has_lost_events: bool,
    lost_samples: i128,
    resolver: Resolver,
}

impl Stage {
    /// Takes the chunk at this place in the file, or what is wrong with it.
    pub(super) fn add(
        &mut self,
        offset: u64,
        chunk: Result<Chunk, &str>,
        known: &Mutex<Known>,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        let mut chunk = match chunk {
            Ok(chunk) => chunk,
            Err(cause) => return sink.damage(Position::Byte(offset), cause),
        };
        self.periods = chunk.periods.unwrap_or(self.periods);
        self.leave_out_earlier_allocations(&mut chunk);
        let stacks = self.resolver.stacks(&mut chunk, Position::Byte(offset), &mut lock(known), sink)?;
        self.add_samples(&chunk, &stacks, sink)?;
        note_timing(&chunk, self.periods, sink);
        sink.record(16 * self.sampled_threads.len())?;
        chunk.damage.map_or(Ok(()), |cause| sink.damage(Position::Byte(offset), cause))
    }

    /// The chunks of one recording follow each other without a gap.
    fn leave_out_earlier_allocations(&mut self, chunk: &mut Chunk) {
        if chunk.is_datadogs {
            return;
        }
        if chunk.header.start_ns != self.end_ns {
            self.sampled_threads.clear();
        }
        self.end_ns = chunk.header.start_ns.saturating_add(chunk.header.duration_ns);
        for (place, earlier) in &chunk.earlier {
            if self.sampled_threads.insert(earlier.thread) {
                chunk.samples[*place].tally.amount -= earlier.bytes;
                self.doubtful_bytes += if earlier.is_known { 0 } else { earlier.bytes };
            }
        }
    }

    fn add_samples(&mut self, chunk: &Chunk, stacks: &[StackId], sink: &mut Sink) -> Result<(), Fault> {
        let groups: Vec<_> =
            chunk.label_sets.iter().map(|set| sink.group(set.labels.clone(), false)).collect();
        let cpu_time_period = columns::mean_cpu_time_period(&chunk.samples);
        let mut costs = Vec::new();
        for sample in &chunk.samples {
            let mut stack = stacks[sample.stack];
            let mut periods = self.periods;
            if sample.kind == Kind::CpuTimeLost {
                stack = sink.lost();
                periods.cpu_ns = cpu_time_period;
                self.lost_samples += sample.tally.amount;
            }
            self.has_lost_events |= sample.kind == Kind::DataLoss;
            let has_default_state = chunk.label_sets[sample.labels].has_default_state;
            for (column, value) in columns::values(sample, has_default_state, periods).into_iter().flatten() {
                let metric = self.metric(column, chunk.is_datadogs, sink)?;
                let value = i64::try_from(value).map_err(|_| Fault::too_large(Position::Whole))?;
                costs.push((metric, value));
            }
            sink.add(When::At(sample.time_ns), groups[sample.labels], stack, &costs);
            costs.clear();
        }
        Ok(())
    }

    /// Datadog's profiler runs beside the JDK's, and its chunk follows theirs. What both measured must not add up, so
    /// the later one's metric bears its name.
    fn metric(&mut self, column: Column, is_datadogs: bool, sink: &mut Sink) -> Result<MetricId, Fault> {
        if let Some(&(_, id)) = self.metrics.get(&(column, is_datadogs)) {
            return Ok(id);
        }
        let mut metric = column.metric();
        if self.metrics.contains_key(&(column, !is_datadogs)) {
            metric.name.insert_str(0, if is_datadogs { "datadog_" } else { "jdk_" });
        }
        let id = sink.declare(&metric)?;
        self.metrics.insert((column, is_datadogs), (metric, id));
        Ok(id)
    }

    pub(super) fn finish(self, sink: &mut Sink) {
        let findings = &mut sink.findings;
        findings.prefer(self.metrics.keys().next().map(|(column, _)| column.metric()));
        if self.lost_samples > 0 {
            findings.warnings.push(format!("the CPU-time sampler lost {} samples", self.lost_samples));
        }
        if self.doubtful_bytes > 0 {
            findings.may_have_lost(Column::AllocSpace.metric(), self.doubtful_bytes.try_into().ok());
            let warning = "each thread's first allocation sample is left out, as it may be older than the recording; \
                           enable jdk.ThreadAllocationStatistics, which tells";
            findings.warnings.push(warning.into());
        }
        if self.has_lost_events {
            findings.warnings.push("the recorder lost events; give it a larger `memorysize`".into());
            for (metric, _) in self.metrics.into_values() {
                findings.may_have_lost(metric, None);
            }
        }
    }
}

fn note_timing(chunk: &Chunk, periods: Periods, sink: &mut Sink) {
    sink.findings.add_duration(chunk.header.duration_ns.max(0));
    // Every dump of a running recording holds the chunks of the dumps before it.
    let subject = format!("jfr chunk {}", chunk.header.start_ns);
    sink.findings.extents.push(Extent { subject, from: 0, to: chunk.header.duration_ns.max(1) });
    if let Some(log) = &mut sink.log {
        log.start_ns.get_or_insert(chunk.header.start_ns);
    }
    let timing = &mut sink.findings.timing;
    timing.start_ns.get_or_insert(chunk.header.start_ns);
    let has_cpu_time = chunk.samples.iter().any(|sample| sample.kind == Kind::CpuTime);
    for (clock, period) in
        [(Column::Wall, periods.wall_ns), (Column::Cpu, periods.cpu_ns.filter(|_| !has_cpu_time))]
    {
        if let Some(period) = period {
            timing.period.get_or_insert_with(|| Period::new(clock.metric(), period));
        }
    }
}

//! What Linux perf's text and its binary recordings share: the names of events, threads and symbols.

use super::text::{hex, split_last};
use super::{Fault, Findings, Sink, When};
use crate::ir::{Extent, Label, Metric, MetricId, Period, Unit};

/// The letters that may follow an event's name, such as `u` for user space.
const MODIFIERS: &str = "ukhpPGHISDWebR";
/// The kinds of core in Intel's hybrid processors. Each counts an event under a name of its own.
const CORE_KINDS: [&str; 3] = ["cpu_core", "cpu_atom", "cpu_lowpower"];

/// The metrics that the samples of one event add to.
#[derive(Clone, Copy)]
pub(crate) struct Event {
    samples: MetricId,
    own: Option<MetricId>,
    /// On a hybrid processor, the share of one kind of core, such as `cpu_atom/cycles/`.
    share: Option<MetricId>,
}

/// One for each metric of an event. In the place of one that it lacks, 0 is added to `samples`.
pub(crate) type Costs = [(MetricId, i64); 3];

impl Event {
    /// Declares the metrics of an event, as perf spells it. `period` is that of its first sample.
    ///
    /// Without periods an event counts its samples, which a clock leaves to `samples`. Periods of an event
    /// without a name are the metric `period`.
    pub(crate) fn declare(spelled: &str, period: Option<i64>, sink: &mut Sink) -> Result<Self, Fault> {
        let samples = Metric::new("samples", Unit::Count);
        let mut event = Self { samples: sink.declare(&samples)?, own: None, share: None };
        sink.findings.prefer(Some(samples));

        let (core_kind, name) = split_event(spelled);
        let is_clock = matches!(name, "cpu-clock" | "task-clock");
        if period.is_none() && (is_clock || name.is_empty()) {
            return Ok(event);
        }
        if name.is_empty() {
            event.own = Some(sink.metric("period", Unit::Count)?);
            return Ok(event);
        }
        let metric = Metric::new(name, if is_clock { Unit::Nanoseconds } else { Unit::Count });
        event.own = Some(sink.declare(&metric)?);
        if let Some(kind) = core_kind {
            event.share = Some(sink.metric(&format!("{kind}/{name}/"), Unit::Count)?);
        }
        // Only a clock's period is steady. perf keeps adjusting the others to reach its frequency.
        if is_clock && let Some(period) = period {
            sink.findings.timing.period.get_or_insert_with(|| Period::new(metric.clone(), period));
        }
        if period.is_some() || name == "cycles" {
            sink.findings.prefer(Some(metric));
        }
        Ok(event)
    }

    /// What one sample adds to each metric.
    #[inline]
    pub(crate) fn values(self, period: Option<i64>) -> Costs {
        self.sums(1, period.unwrap_or(1))
    }

    /// The same for so many samples, whose periods add up to `periods`.
    #[inline]
    pub(crate) fn sums(self, samples: i64, periods: i64) -> Costs {
        let weighted =
            |metric: Option<MetricId>| metric.map_or((self.samples, 0), |metric| (metric, periods));
        [(self.samples, samples), weighted(self.own), weighted(self.share)]
    }
}

/// When a sample was taken, if the recording says so.
pub(crate) fn when(time_ns: Option<i64>) -> When {
    time_ns.map_or(When::Next, When::At)
}

/// The kind of core that counted an event, if it names one, and the event without modifiers and settings.
fn split_event(spelled: &str) -> (Option<&str>, &str) {
    let event = without_modifiers(spelled);
    let Some((front, inside)) = split_slashes(event) else { return (None, event) };
    let first_term = inside.split(',').next().unwrap_or_default();
    if CORE_KINDS.contains(&front) && !first_term.contains('=') {
        return (Some(front), without_modifiers(first_term));
    }
    (None, if inside.contains('=') { front } else { event })
}

fn is_modifiers(text: &str) -> bool {
    text.chars().all(|letter| MODIFIERS.contains(letter))
}

fn without_modifiers(event: &str) -> &str {
    match event.rsplit_once(':') {
        Some((name, modifiers)) if is_modifiers(modifiers) => name,
        _ => event,
    }
}

/// The two parts of `FRONT/INSIDE/`, which modifiers may follow.
fn split_slashes(event: &str) -> Option<(&str, &str)> {
    let (rest, modifiers) = event.rsplit_once('/')?;
    rest.rsplit_once('/').filter(|_| is_modifiers(modifiers))
}

/// What a perf.data has in common with its text: the times of its first and last sample, in the text's
/// microseconds. Any two recordings could share one of these, and made-up ones of a few samples both.
pub(crate) fn extent(findings: &Findings) -> Option<Extent> {
    const LEAST_SAMPLES: u64 = 8;
    let [from, to] = findings.times_ns?.map(|time_ns| time_ns / 1000);
    let subject = format!("perf samples {from} to {to}");
    (from < to && findings.records >= LEAST_SAMPLES).then_some(Extent { subject, from, to })
}

/// The labels of a sample's thread. Any of its parts may be empty.
pub(crate) fn thread_labels(command: &str, pid: &str, tid: &str) -> Vec<Label> {
    let mut labels = Vec::new();
    if !pid.is_empty() {
        labels.push(Label::text("pid", pid));
    }
    match (command, tid) {
        ("", "") => {}
        (only, "") | ("", only) => labels.push(Label::text("thread", only)),
        _ => labels.push(Label::text("thread", &format!("{command} ({tid})"))),
    }
    labels
}

/// A symbol without the `+0x1a` that says where in the function an address is.
pub(crate) fn without_offset(symbol: &[u8]) -> &[u8] {
    match split_last(symbol, b'+') {
        Some((name, [b'0', b'x', offset @ ..])) if hex(offset).is_some() => name,
        _ => symbol,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_loses_its_modifiers_its_settings_and_its_kind_of_core() {
        for (spelled, core_kind, name) in [
            ("cycles:ppp", None, "cycles"),
            ("cpu-clock/freq=299/u", None, "cpu-clock"),
            ("sched:sched_switch", None, "sched:sched_switch"),
            ("msr/tsc/", None, "msr/tsc/"),
            ("cpu_core/cycles/", Some("cpu_core"), "cycles"),
            ("cpu_atom/cycles/Pu", Some("cpu_atom"), "cycles"),
            ("cpu_atom/cycles:P/", Some("cpu_atom"), "cycles"),
            ("cpu_core/instructions,period=9/:u", Some("cpu_core"), "instructions"),
        ] {
            assert_eq!(split_event(spelled), (core_kind, name), "{spelled}");
        }
    }
}

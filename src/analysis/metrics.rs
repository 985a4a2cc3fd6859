//! A profile's metrics: which to show, what they come to, and what to know about them.

use std::collections::BTreeMap;

use super::peaks::groups_at_peak;
use super::subtrees::recorded_values;
use crate::error::Error;
use crate::ir::{Clock, Metric, MetricId, Period, Profile, Recording, Timing, Unit};

/// The most inputs that the warning about a lacking metric names.
const INPUTS_NAMED: usize = 5;

impl Profile {
    /// The metric to show: the chosen one, else the inputs' time,
    /// else the one that most inputs have as their default.
    pub fn default_metric(&self) -> MetricId {
        let chosen = self.about.chosen.as_ref().and_then(|chosen| position_of(self, chosen));
        let time = || self.find_metric(Metric::is_time);
        let metric = chosen.or_else(time).unwrap_or_else(|| most_usual_default(self));
        match repeated_time(self) {
            Some((time, clock)) if time == metric => clock,
            _ => metric,
        }
    }

    /// The metrics that a writer of several should show: all but a `time` that only repeats another.
    pub fn shown_metrics(&self) -> Vec<MetricId> {
        let time = repeated_time(self).map(|(time, _)| time);
        self.metric_ids().filter(|&metric| Some(metric) != time).collect()
    }

    /// The name by which a metric is chosen: its own, with its unit added if an earlier one has the same.
    pub fn metric_name(&self, metric: MetricId) -> String {
        let named = &self.metrics[metric];
        let is_taken = self.metrics[..metric.index()].iter().any(|other| other.name == named.name);
        if is_taken { format!("{}_{}", named.name, named.unit_name()) } else { named.name.clone() }
    }

    /// The metric that has this [name](Self::metric_name).
    ///
    /// # Errors
    /// If there is none; the message lists those that there are.
    pub fn metric_named(&self, name: &str) -> Result<MetricId, Error> {
        let names: Vec<String> = self.metric_ids().map(|metric| self.metric_name(metric)).collect();
        let position = |name: &str| self.metric_ids().find(|&metric| names[metric] == name);
        let found = position(name).or_else(|| position(&Metric::usual_name(name)));
        found.ok_or_else(|| {
            Error::Missing(format!("no input has the metric `{name}`; they have {}", names.join(", ")))
        })
    }

    /// The sum of a metric's self costs. Peaks of memory add up only if their recordings ran at the same time.
    pub fn total(&self, metric: MetricId) -> i64 {
        let sampled: i64 = if self.metrics[metric].is_peak() {
            let at_peak = groups_at_peak(self, |_| ());
            self.recorded_samples()
                .filter(|(group, ..)| at_peak[group.index()])
                .map(|(.., values)| values[metric])
                .sum()
        } else if self.groups.iter().any(|group| group.repeats_graph) {
            recorded_values(self, metric).map(|(_, value)| value).sum()
        } else {
            self.samples.column(metric).sum()
        };
        sampled + self.graph.own.column(metric).sum::<i64>()
    }

    /// When and how often the recordings were taken, merged as pprof does it: the earliest start, the sum
    /// of the durations, and the longest period. There is no period if the recordings count unlike things.
    pub fn timing(&self) -> Timing {
        let timings = self.about.recordings.iter().map(|recording| &recording.timing);
        let periods = timings.clone().filter_map(|timing| timing.period.as_ref());
        let longest: Option<&Period> = periods.clone().max_by_key(|period| period.value);
        Timing {
            period: longest
                .filter(|longest| periods.clone().all(|period| period.metric == longest.metric))
                .cloned(),
            start_ns: timings.clone().filter_map(|timing| timing.start_ns).min(),
            duration_ns: timings.filter_map(|timing| timing.duration_ns).reduce(i64::saturating_add),
        }
    }

    /// A warning that names the inputs which lack the metric to show, if any do.
    pub fn lacking_inputs(&self) -> Option<String> {
        let metric = self.default_metric();
        let lacks =
            |recording: &&Recording| !recording.has(&self.metrics[metric]) && !recording.metrics.is_empty();
        let lacking: Vec<&str> =
            self.about.recordings.iter().filter(lacks).map(|recording| &*recording.path).collect();
        if lacking.is_empty() {
            return None;
        }
        let (named, others) = lacking.split_at(lacking.len().min(INPUTS_NAMED));
        let mut paths = named.join(", ");
        if !others.is_empty() {
            paths += &format!(" and {} more", others.len());
        }
        let name = self.metric_name(metric);
        Some(format!(
            "{name} is not recorded in {paths}; choose another metric with the option `metric` to see them"
        ))
    }

    /// A note on how much is of which clock, if the metric to show is a `time` that adds CPU time to wall time.
    pub fn mixed_clocks(&self) -> Option<String> {
        if self.clock() != Some(Clock::Mixed) || !self.metrics[self.default_metric()].is_time() {
            return None;
        }
        let mut by_clock = BTreeMap::<Clock, Vec<Option<i64>>>::new();
        for recording in self.about.recordings.iter() {
            if let Some(clock) = recording.clock() {
                by_clock.entry(clock).or_default().push(recording.time_ns);
            }
        }
        let describe = |(clock, times): (Clock, Vec<Option<i64>>)| {
            // What profconv 0.1 stored does not say how much time each recording has.
            let time = times.iter().try_fold(0i64, |sum, &time| sum.checked_add(time?));
            let amount = time.map_or(String::new(), |time| format!("{} of ", Unit::Nanoseconds.format(time)));
            let files = if times.len() == 1 { "file" } else { "files" };
            format!("{amount}{clock} from {} {files}", times.len())
        };
        let parts: Vec<String> = by_clock.into_iter().map(describe).collect();
        let is_filtered = self.about.recordings.iter().any(|recording| !recording.conditions.is_empty());
        let when = if is_filtered { ", before filters" } else { "" };
        Some(format!("time adds unlike clocks: {}{when}", parts.join(" and ")))
    }
}

fn most_usual_default(profile: &Profile) -> MetricId {
    let mut votes = vec![0usize; profile.metrics.len()];
    let defaults = profile.about.recordings.iter().flat_map(|recording| &recording.default_metric);
    for metric in defaults.filter_map(|metric| position_of(profile, metric)) {
        votes[metric] += 1;
    }
    // Of equals, the first.
    profile.metric_ids().rev().max_by_key(|&metric| votes[metric]).unwrap_or_default()
}

fn position_of(profile: &Profile, metric: &Metric) -> Option<MetricId> {
    profile.find_metric(|known| known == metric)
}

/// `time` and a clock, if every input took its time from that clock.
fn repeated_time(profile: &Profile) -> Option<(MetricId, MetricId)> {
    let mut clocks = profile.about.recordings.iter().filter_map(Recording::time_metric);
    let clock = clocks.next().filter(|first| !first.is_time() && clocks.all(|clock| clock == *first))?;
    Some((profile.find_metric(Metric::is_time)?, position_of(profile, clock)?))
}

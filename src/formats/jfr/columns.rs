//! What each kind of event adds to which metric.

use super::chunk::Sample;
use super::events::{Kind, Tally};
use super::periods::{Clock, Periods};
use crate::ir::{Metric, Unit};

/// In the order in which they are preferred as the default.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Column {
    Cpu,
    Wall,
    Samples,
    NativeSamples,
    AllocSpace,
    InuseSpace,
    MallocSpace,
    Mallocs,
    Contentions,
    Delay,
    Parks,
    ParkDelay,
    NativeContentions,
    NativeDelay,
}

impl Column {
    pub(super) fn metric(self) -> Metric {
        let (name, unit) = match self {
            Self::Cpu => ("cpu", Unit::Nanoseconds),
            Self::Wall => ("wall", Unit::Nanoseconds),
            Self::Samples => ("samples", Unit::Count),
            Self::NativeSamples => ("native_samples", Unit::Count),
            Self::AllocSpace => ("alloc_space", Unit::Bytes),
            Self::InuseSpace => ("inuse_space", Unit::Bytes),
            Self::MallocSpace => ("malloc_space", Unit::Bytes),
            Self::Mallocs => ("malloc_objects", Unit::Count),
            Self::Contentions => ("contentions", Unit::Count),
            Self::Delay => ("delay", Unit::Nanoseconds),
            Self::Parks => ("parks", Unit::Count),
            Self::ParkDelay => ("park_delay", Unit::Nanoseconds),
            Self::NativeContentions => ("native_contentions", Unit::Count),
            Self::NativeDelay => ("native_delay", Unit::Nanoseconds),
        };
        Metric::new(name, unit)
    }
}

pub(super) fn values(
    sample: &Sample,
    has_default_state: bool,
    periods: Periods,
) -> [Option<(Column, i128)>; 2] {
    let Tally { events, amount } = sample.tally;
    let events = i128::from(events);
    let samples_of = |clock, period: Option<i64>, samples: i128| {
        [
            Some((Column::Samples, samples)),
            period.map(|period| (clock, samples.saturating_mul(period.into()))),
        ]
    };
    let count_and_sum = |count, sum| [Some((count, events)), Some((sum, amount))];
    let is_wall = match periods.execution_samples {
        Clock::Cpu => false,
        Clock::Wall => true,
        Clock::ByState => !has_default_state,
    };
    match sample.kind {
        Kind::Execution if is_wall => samples_of(Column::Wall, periods.wall_ns, events),
        Kind::Execution => samples_of(Column::Cpu, periods.cpu_ns, events),
        Kind::WeightedExecution | Kind::CpuTimeLost => samples_of(Column::Cpu, periods.cpu_ns, amount),
        Kind::WallClock => samples_of(Column::Wall, periods.wall_ns, amount),
        Kind::CpuTime => count_and_sum(Column::Samples, Column::Cpu),
        Kind::NativeMethod => [Some((Column::NativeSamples, events)), None],
        Kind::Tlab | Kind::AllocationSample => [Some((Column::AllocSpace, amount)), None],
        Kind::LiveObject => [Some((Column::InuseSpace, amount)), None],
        Kind::Malloc => count_and_sum(Column::Mallocs, Column::MallocSpace),
        Kind::MonitorEnter => count_and_sum(Column::Contentions, Column::Delay),
        Kind::Park => count_and_sum(Column::Parks, Column::ParkDelay),
        Kind::NativeLock => count_and_sum(Column::NativeContentions, Column::NativeDelay),
        Kind::AllocationTotal | Kind::DataLoss => [None, None],
    }
}

/// Each CPU-time sample states its own period, so a lost one is given their mean.
pub(super) fn mean_cpu_time_period(samples: &[Sample]) -> Option<i64> {
    let tallies = samples.iter().filter(|sample| sample.kind == Kind::CpuTime).map(|sample| sample.tally);
    let time_ns: i128 = tallies.clone().map(|tally| tally.amount).sum();
    let count: i64 = tallies.map(|tally| tally.events).sum();
    time_ns.checked_div(count.into())?.try_into().ok()
}

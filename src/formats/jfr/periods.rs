//! How long a sample stands for, which only the recording's settings tell.

use super::events::Setting;
use super::metadata::Metadata;
use crate::ir::Unit;

/// What async-profiler takes where its interval is 0.
const DEFAULT_CPU_NS: i64 = 10_000_000;
const DEFAULT_WALL_NS: i64 = 50_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Periods {
    pub cpu_ns: Option<i64>,
    pub wall_ns: Option<i64>,
    pub execution_samples: Clock,
}

/// Which clock drives `jdk.ExecutionSample`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Clock {
    #[default]
    Cpu,
    Wall,
    /// async-profiler ran both. Only its wall samples have a state.
    ByState,
}

impl Periods {
    /// `None` without any settings. The last value of each holds for the whole chunk.
    pub(super) fn of(settings: &[Setting], metadata: &Metadata) -> Option<Self> {
        settings.first()?;
        let last = |name: &str| {
            let named = settings.iter().filter(|setting| setting.name == name);
            named.max_by_key(|setting| setting.time).map(|setting| &*setting.value)
        };
        if let Some(event) = last("event") {
            let number = |name| last(name)?.parse::<i64>().ok().filter(|&number| number >= 0);
            return Some(Self::of_async_profiler(event, number("interval").unwrap_or(0), number("wall")));
        }
        let period_of = |event: &str, name: &str| {
            let class_id = metadata.classes[*metadata.by_name.get(event)?].id;
            let periods =
                settings.iter().filter(|setting| setting.name == name && setting.class_id == class_id);
            let periods = periods.filter_map(|setting| Some((setting.time, duration_ns(&setting.value)?)));
            periods.max_by_key(|&(time, _)| time).map(|(_, period)| period)
        };
        Some(Self {
            cpu_ns: period_of("jdk.ExecutionSample", "period")
                .or_else(|| period_of("datadog.ExecutionSample", "interval")),
            wall_ns: period_of("datadog.MethodSample", "interval"),
            execution_samples: Clock::Cpu,
        })
    }

    fn of_async_profiler(event: &str, interval_ns: i64, wall_ns: Option<i64>) -> Self {
        let or_default = |period, default| if period == 0 { default } else { period };
        let is_cpu = matches!(event, "cpu" | "itimer" | "ctimer" | "cpu-clock");
        let execution_samples = match wall_ns {
            _ if event == "wall" => Clock::Wall,
            Some(_) => Clock::ByState,
            None => Clock::Cpu,
        };
        let wall_ns = wall_ns.or((event == "wall").then_some(interval_ns));
        Self {
            cpu_ns: is_cpu.then(|| or_default(interval_ns, DEFAULT_CPU_NS)),
            wall_ns: wall_ns.map(|period| or_default(period, DEFAULT_WALL_NS)),
            execution_samples,
        }
    }
}

/// `20 ms`, `4000000ns` or `4000000`.
fn duration_ns(text: &str) -> Option<i64> {
    let digits = text.find(|letter: char| !letter.is_ascii_digit());
    let (number, unit) = digits.map_or((text, "ns"), |digits| text.split_at(digits));
    let (Unit::Nanoseconds, factor) = Unit::parse(unit.trim())? else { return None };
    number.parse::<i64>().ok()?.checked_mul(factor).filter(|&period| period > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn async_profilers_event_decides_the_clock() {
        for (event, interval, wall, cpu_ns, wall_ns, execution_samples) in [
            ("itimer", 0, None, Some(10_000_000), None, Clock::Cpu),
            ("wall", 0, None, None, Some(50_000_000), Clock::Wall),
            ("cpu", 7, Some(9), Some(7), Some(9), Clock::ByState),
            ("cache-misses", 1000, None, None, None, Clock::Cpu),
        ] {
            let expected = Periods { cpu_ns, wall_ns, execution_samples };
            assert_eq!(Periods::of_async_profiler(event, interval, wall), expected, "{event}");
        }
    }
}

//! Metrics, their units and their kinds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The metric that every input with a clock has.
pub(crate) const TIME: &str = "time";
/// The metric that counts calls.
pub(crate) const CALLS: &str = "calls";

/// What austin-python's converters call Austin's metrics, and what profconv does.
pub(crate) const AUSTIN_NAMES: [(&str, &str); 4] = [
    ("CPU time", "cpu"),
    ("Wall time", "wall"),
    ("Memory allocation", "alloc_space"),
    ("Memory deallocation", "dealloc_space"),
];

/// The base unit of a metric's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Unit {
    /// Time.
    Nanoseconds,
    /// Memory.
    Bytes,
    /// A number of things or events.
    Count,
    /// A file's own unit, such as joules, which [`Metric::unit_name`] gives.
    Other,
}

impl Unit {
    /// The unit's name, as pprof spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nanoseconds => "nanoseconds",
            Self::Bytes => "bytes",
            Self::Count => "count",
            Self::Other => "other",
        }
    }

    /// The base unit of a unit as profilers spell it, and the factor that converts to it.
    pub(crate) fn parse(text: &str) -> Option<(Self, i64)> {
        let text = text.to_ascii_lowercase();
        let singular = if text.len() > 2 { text.strip_suffix('s').unwrap_or(&text) } else { &text };
        Some(match singular {
            "nanosecond" | "ns" => (Self::Nanoseconds, 1),
            "microsecond" | "us" | "µ" | "μ" => (Self::Nanoseconds, 1_000),
            "millisecond" | "ms" => (Self::Nanoseconds, 1_000_000),
            "second" | "sec" | "s" => (Self::Nanoseconds, 1_000_000_000),
            "minute" | "min" => (Self::Nanoseconds, 60_000_000_000),
            "hour" | "hr" => (Self::Nanoseconds, 3_600_000_000_000),
            "byte" | "b" => (Self::Bytes, 1),
            "kilobyte" | "kb" | "kib" => (Self::Bytes, 1 << 10),
            "megabyte" | "mb" | "mib" => (Self::Bytes, 1 << 20),
            "gigabyte" | "gb" | "gib" => (Self::Bytes, 1 << 30),
            "terabyte" | "tb" | "tib" => (Self::Bytes, 1 << 40),
            "petabyte" | "pb" | "pib" => (Self::Bytes, 1 << 50),
            "count" | "none" => (Self::Count, 1),
            _ => return None,
        })
    }
}

/// What a metric's values are, which decides how two runs compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MetricKind {
    /// Readings of a clock, in seconds, ticks or cycles.
    Clock,
    /// Samples that were taken at the beat of a clock.
    Samples,
    /// Events, such as calls, instructions or allocations.
    Count,
    /// An amount of memory or data.
    Size,
}

/// What profilers call the clocks that they give no unit: yappi's and pyprof2calltree's ticks, Xdebug's and
/// Valgrind's times, perf's cycles.
const CLOCKS_WITHOUT_UNIT: [&str; 12] = [
    "ticks",
    "ns",
    "time",
    "cpu",
    "wall",
    "systime",
    "syscputime",
    "cycles",
    "cpu-cycles",
    "ref-cycles",
    "bus-cycles",
    "nanoseconds",
];

impl MetricKind {
    /// Whether the same work gives larger values on a slower machine.
    pub fn depends_on_speed(self) -> bool {
        matches!(self, Self::Clock | Self::Samples)
    }

    /// The kind that follows from a unit. Formats that give no unit have a few fixed names instead, perhaps
    /// with a unit after them or a processor before: `Time_(10ns)`, `cpu_core/cycles`. Any other is a count.
    fn of(name: &str, unit: Unit) -> Self {
        match unit {
            Unit::Nanoseconds => return Self::Clock,
            Unit::Bytes => return Self::Size,
            Unit::Count | Unit::Other => {}
        }
        let name = name.to_ascii_lowercase();
        let name = name.split('(').next().unwrap_or_default().trim_end_matches(['_', '/']);
        match name.rsplit('/').next().unwrap_or_default() {
            "samples" | "sample" => Self::Samples,
            "memory" => Self::Size,
            name if CLOCKS_WITHOUT_UNIT.contains(&name) => Self::Clock,
            _ => Self::Count,
        }
    }
}

/// Something that was measured.
///
/// Two metrics are equal, and add up, when their names and units are. Unlike units never add.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, educe::Educe)]
#[serde(from = "StoredMetric", into = "StoredMetric")]
#[non_exhaustive]
#[educe(PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Metric {
    /// Such as `time`, `cpu` or `alloc_space`.
    pub name: String,
    /// The unit of its values.
    pub unit: Unit,
    /// What its values are.
    #[educe(Eq(ignore), Hash(ignore), Ord(ignore))]
    pub kind: MetricKind,
    /// With [`Unit::Other`], the unit's name.
    other_unit: String,
}

/// Something that was measured. Metrics of one name but unlike units never add up.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
struct StoredMetric {
    /// Such as `time`, `cpu` or `alloc_space`.
    name: String,
    /// The unit of its values: `nanoseconds`, `bytes`, `count`, or a file's own.
    unit: String,
    /// What its values are. Where it is absent, it follows from the name and the unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    kind: Option<MetricKind>,
}

impl From<Metric> for StoredMetric {
    fn from(metric: Metric) -> Self {
        Self { unit: metric.unit_name().into(), kind: Some(metric.kind), name: metric.name }
    }
}

impl From<StoredMetric> for Metric {
    fn from(stored: StoredMetric) -> Self {
        let metric = Self::with_unit_named(&stored.name, &stored.unit);
        Self { kind: stored.kind.unwrap_or(metric.kind), ..metric }
    }
}

impl Metric {
    /// A metric in a base unit, of the kind that is usual for its name and unit.
    pub fn new(name: &str, unit: Unit) -> Self {
        Self { name: name.into(), unit, kind: MetricKind::of(name, unit), other_unit: String::new() }
    }

    /// A metric in a unit that converts to none of the base units, such as joules.
    pub fn in_own_unit(name: &str, unit: &str) -> Self {
        Self { other_unit: unit.into(), ..Self::new(name, Unit::Other) }
    }

    /// The name of its unit: that of a base unit, or a file's own.
    pub fn unit_name(&self) -> &str {
        if self.other_unit.is_empty() { self.unit.name() } else { &self.other_unit }
    }

    /// The metric whose [`Self::unit_name`] this is.
    pub(crate) fn with_unit_named(name: &str, unit_name: &str) -> Self {
        let base_units = [Unit::Nanoseconds, Unit::Bytes, Unit::Count];
        match base_units.into_iter().find(|unit| unit.name() == unit_name) {
            Some(unit) => Self::new(name, unit),
            None => Self::in_own_unit(name, unit_name),
        }
    }

    /// The `NAME:UNIT` that profconv leaves in a format without metrics.
    pub(crate) fn from_mark(text: &str) -> Option<Self> {
        text.rsplit_once(':').map(|(name, unit)| Self::with_unit_named(name, unit))
    }

    /// A metric in a unit as a profiler spells it, and the factor to its base unit. No unit means a count.
    pub(crate) fn spelled(name: &str, unit: &str) -> (Self, i64) {
        match Unit::parse(if unit.is_empty() { "count" } else { unit }) {
            Some((unit, factor)) => (Self::new(name, unit), factor),
            None => (Self::in_own_unit(name, unit), 1),
        }
    }

    /// `NAME:UNIT`, and the factor to the base unit.
    pub(crate) fn parse(text: &str) -> Option<(Self, i64)> {
        let (name, unit) = text.rsplit_once(':').filter(|(name, _)| !name.is_empty())?;
        Unit::parse(unit).map(|(unit, factor)| (Self::new(name, unit), factor))
    }

    /// What profconv calls a metric that a producer spells otherwise: `cpu` for austin2pprof's `CPU time`,
    /// and `cpu_atom/cycles/` for perf's `cpu_atom/cycles:P/`. Any other name stays as it is.
    pub(crate) fn usual_name(spelled: &str) -> String {
        if let Some((_, usual)) = AUSTIN_NAMES.iter().find(|(name, _)| *name == spelled) {
            return (*usual).into();
        }
        match spelled.split_once('/') {
            Some((core_kind, event)) if core_kind.starts_with("cpu_") => {
                format!("{core_kind}/{}/", event.split(['/', ':']).next().unwrap_or_default())
            }
            _ => spelled.into(),
        }
    }

    pub(crate) fn is_time(&self) -> bool {
        self.name == TIME && self.unit == Unit::Nanoseconds
    }

    pub(crate) fn is_calls(&self) -> bool {
        self.name == CALLS && self.unit == Unit::Count
    }

    /// Whether it is a high-water mark, as memray's `peak_space` is.
    pub(crate) fn is_peak(&self) -> bool {
        self.name.starts_with("peak_")
    }

    /// Which of an input's metrics stands for its `time`: that itself, else the best clock it has.
    pub(crate) fn clock_among(metrics: &[Self]) -> Option<&Self> {
        [TIME, "wall", "cpu", "cpu-clock", "task-clock"]
            .iter()
            .find_map(|name| metrics.iter().find(|m| m.name == *name && m.unit == Unit::Nanoseconds))
    }

    /// The order of metrics in every output, which must not depend on the order of the inputs.
    pub(crate) fn rank(&self) -> impl Ord + '_ {
        (!self.is_time(), self.is_calls(), self.unit, self.name != "wall", self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_follows_from_the_unit_or_a_whole_name_and_not_from_a_part_of_one() {
        for (name, unit, kind) in [
            ("delay", Unit::Nanoseconds, MetricKind::Clock),
            ("timeouts", Unit::Count, MetricKind::Count),
            ("cpu-migrations", Unit::Count, MetricKind::Count),
            ("Time_(10ns)", Unit::Count, MetricKind::Clock),
            ("cpu_core/cycles/", Unit::Count, MetricKind::Clock),
            ("Samples", Unit::Count, MetricKind::Samples),
            ("time_buffers", Unit::Bytes, MetricKind::Size),
        ] {
            assert_eq!(Metric::new(name, unit).kind, kind, "{name}");
        }
    }
}

//! The intermediate representation: one [`Profile`] that every reader fills and every writer reads.
//!
//! Stack samples and recorded call graphs are different evidence, and each is kept as it came.
//! Tables and trees of a profile are made in `analysis`, and stacks of a call graph in `estimate`.

mod account;
mod builder;
mod canonical;
mod cohorts;
mod copy;
mod excerpt;
mod figure;
mod forest;
mod graph;
mod history;
mod intern;
mod merge;
mod metric;
pub(crate) mod order;
mod outline;
mod packed;
mod profile;
mod recording;
mod restack;
mod rows;
mod run;
mod sums;
mod trie;
mod window;

use serde::{Deserialize, Serialize};

pub use account::{Account, Entry, Status};
pub(crate) use builder::{Builder, Committed, SelfCosts, Tallies, TallyRows};
pub(crate) use cohorts::Cohorts;
pub(crate) use copy::Copier;
pub(crate) use excerpt::{Condition, ContentHash, Excerpt, Identity};
pub use figure::Figure;
pub(crate) use figure::{Certainty, Estimated};
pub(crate) use graph::{Calls, Cost, EdgeRow, EdgeSums, Graph, NodeRow, NodeSums, StagedGraph};
pub use history::History;
pub(crate) use intern::{Interner, Strings};
pub(crate) use merge::Merger;
pub(crate) use metric::{AUSTIN_NAMES, CALLS, TIME};
pub use metric::{Metric, MetricKind, Unit};
pub(crate) use outline::Outline;
pub(crate) use packed::Packed;
pub(crate) use profile::About;
pub use profile::Profile;
pub(crate) use recording::{Arrival, Clock, Extent, InputId, Loss, Recording, Ticks};
pub use recording::{Period, Timing};
pub(crate) use restack::NewSamples;
pub(crate) use rows::Rows;
pub use run::Side;
pub(crate) use run::{Lot, Run};
pub(crate) use trie::Trie;
pub(crate) use window::Window;

pub(crate) use crate::error::TooLarge;

/// A hash map with the hasher that all hot paths use.
pub(crate) type Map<K, V> = hashbrown::HashMap<K, V, foldhash::fast::RandomState>;
/// The set that goes with [`Map`].
pub(crate) type Set<K> = hashbrown::HashSet<K, foldhash::fast::RandomState>;

/// The frame given to a sample that has none.
pub(crate) const NO_STACK: &str = "[no stack]";
/// The frame of cost that the profiler lost, and whose size it tells.
pub(crate) const LOST: &str = "[lost]";
/// The innermost frame of a sample that Austin took during a garbage collection.
pub(crate) const GC: &str = "GC";
/// The outermost frame of a stack that Austin could read only in part.
pub(crate) const INVALID: &str = "INVALID";

/// The labels that every input has: its path and its format.
pub(crate) const SOURCE: &str = "source";
pub(crate) const FORMAT: &str = "format";

/// How the system name of a script's function starts. Minified code has many functions on one line.
pub(crate) const COLUMN_MARK: &str = "column ";

macro_rules! handles {
    ($($(#[$doc:meta])* $visibility:vis $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        $visibility struct $name(pub(crate) u32);

        impl $name {
            /// Its place in its table, counted from 0.
            $visibility fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

handles! {
    /// A string. The default is the empty one.
    pub(crate) StrId,
    /// A function of one profile. Shaping or merging gives a new profile, with new ids.
    pub FunctionId,
    /// A [`Mapping`].
    pub(crate) MappingId,
    /// A [`Frame`].
    pub(crate) FrameId,
    /// A node of the prefix tree of stacks. The default is [`StackId::ROOT`].
    pub(crate) StackId,
    /// A [`Group`].
    pub(crate) GroupId,
    /// A metric of one profile. It indexes [`Profile::metrics`] and the values of a sample.
    pub MetricId,
    /// One of the sides of a comparison, when they are held as one profile.
    pub(crate) SideId,
}

/// Lets a metric index whatever has one entry per metric: `values[metric]`.
macro_rules! indexed_by_metric {
    ($($list:ty),*) => {$(
        impl<T> std::ops::Index<MetricId> for $list {
            type Output = T;

            #[inline]
            fn index(&self, metric: MetricId) -> &T {
                &self[metric.index()]
            }
        }

        impl<T> std::ops::IndexMut<MetricId> for $list {
            #[inline]
            fn index_mut(&mut self, metric: MetricId) -> &mut T {
                &mut self[metric.index()]
            }
        }
    )*};
}

indexed_by_metric!([T], Vec<T>);

impl StackId {
    /// The empty stack, parent of every outermost frame.
    pub(crate) const ROOT: Self = Self(0);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Function {
    pub name: StrId,
    /// What tells it from a namesake at the same line: the mangled name, or a [column](COLUMN_MARK). Or empty.
    pub system_name: StrId,
    pub file: StrId,
    /// The first line, or 0 where the format records only running lines.
    pub line: u32,
}

/// An executable part of a binary. Its load address is no part of it, so runs under ASLR merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Mapping {
    pub path: StrId,
    pub build_id: StrId,
    pub file_offset: u64,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub function: FunctionId,
    /// The running line, or 0.
    pub line: u32,
    pub mapping: Option<MappingId>,
    /// The offset in the mapping's file; without a mapping, the address as recorded, or 0.
    pub address: u64,
    /// Whether this frame was inlined into its parent.
    pub inlined: bool,
}

/// A node of the prefix tree: the stack `parent` with one more frame at its leaf end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stack {
    pub parent: StackId,
    pub frame: FrameId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Label {
    pub key: Box<str>,
    pub value: Box<str>,
    /// For pprof's numeric labels, their unit, perhaps empty; `value` is then a decimal number.
    pub unit: Option<Box<str>>,
    /// A pprof file's own label, which is kept although no option names it.
    pub sticky: bool,
}

impl Label {
    pub(crate) fn text(key: &str, value: &str) -> Self {
        Self { key: key.into(), value: value.into(), unit: None, sticky: false }
    }
}

/// What keeps equal stacks, or equal functions of a call graph, from being added up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Group {
    /// Sorted.
    pub labels: Vec<Label>,
    /// The input that it came from, if inputs are held apart.
    pub input: Option<InputId>,
    pub side: Option<SideId>,
    /// For cost with a peak of memory, when its recording began and ended, in nanoseconds since 1970.
    /// Only peaks of the same time add up.
    pub peak_between: Option<[i64; 2]>,
    /// The input recorded calls, so its cost belongs in per-call figures.
    pub counted: bool,
    /// If so, the names of its metrics, sorted; none if they are not known. Its calls share no other metric's cost.
    pub counted_for: Vec<String>,
    /// A hidden frame's cost, charged to its caller: the `calls` here are not the leaf's own.
    pub folded: bool,
    /// Stacks estimated from the profile's call graph. They repeat its cost, so a view uses one or the other.
    pub repeats_graph: bool,
    pub estimated: Estimated,
    /// While time order is kept, what the moments know its one sample by.
    pub place: Option<order::Place>,
}

impl Group {
    pub(crate) fn label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|label| &*label.key == key).map(|label| &*label.value)
    }

    /// Whether its calls belong beside a metric. Those of a callgrind file do not beside the `time` of a pstats file.
    pub(crate) fn has_calls_for(&self, metric: &Metric) -> bool {
        self.counted_for.is_empty() || self.counted_for.contains(&metric.name)
    }

    /// Inputs are held apart for as long as the label `source` is kept.
    pub(crate) fn with_labels(mut self, keep: impl Fn(&Label) -> bool) -> Self {
        self.labels.retain(keep);
        let has_source = self.label(SOURCE).is_some();
        Self { input: self.input.filter(|_| has_source), ..self }
    }
}

/// What a call graph recorded about an edge, besides its calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Detail {
    /// No cost (Python's `profile`).
    Calls,
    /// Inclusive cost (callgrind).
    Inclusive,
    /// Self and inclusive cost (cProfile).
    Full,
    /// Nothing: the edge and its figures come from estimated stacks, as across a hidden function.
    Estimated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Edge {
    /// The caller, at the line of the call.
    pub site: FrameId,
    pub callee: FunctionId,
    pub detail: Detail,
}

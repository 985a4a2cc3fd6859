//! The JSON form of a profile. What users have stored must open in every later release, so a change to
//! these types that an older document would not survive needs a new version and a migration.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ir::{Estimated, Metric, Recording};

/// The version that this release writes, and the newest that it reads.
pub(crate) const VERSION: u64 = 1;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Merged profiles, before functions are matched and stacks are estimated. Entries refer to each other
/// by their place in a list, counted from 0. Every list of costs has one integer per metric, in its unit.
// The long lists are type parameters, so that the writer need not hold them.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "profconv profile")]
pub(crate) struct Document<Functions = Vec<Function>, Samples = Vec<Row>, Graphs = Graph> {
    /// The version of the format. It is the first key that profconv writes.
    pub profconv: u64,
    /// The recordings that were merged.
    pub sources: Vec<Recording>,
    /// What a reader of the numbers should know, such as what a filter removed.
    pub notes: Vec<String>,
    /// Whether some samples are estimates that were made from a call graph. If no group says which, all may be.
    pub estimated: bool,
    /// What was measured.
    pub metrics: Vec<Metric>,
    /// Every function.
    pub functions: Functions,
    /// The parts of binaries that native frames are in.
    pub mappings: Vec<Mapping>,
    /// Every frame.
    pub frames: Vec<Frame>,
    /// A prefix tree: each stack is an earlier stack, or null, and one more frame at its leaf end.
    pub stacks: Vec<(Option<u32>, u32)>,
    /// The sets of labels.
    pub groups: Vec<Group>,
    /// Each sample's group, stack and costs.
    pub samples: Samples,
    /// The call graphs of pstats and callgrind inputs, as recorded. Their cost is not in the samples.
    pub graph: Graphs,
    /// What was seen together in one input, which matching must keep apart.
    pub cohorts: Cohorts,
}

/// A group, a stack or a frame, and costs.
type Row = (u32, u32, Vec<i64>);

/// A function.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Function {
    /// Its name, with nothing added.
    pub name: String,
    /// Its mangled name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub system_name: String,
    /// Its source file, as recorded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: String,
    /// Its first line.
    #[serde(default, skip_serializing_if = "is_default")]
    pub line: u32,
}

/// An executable part of a binary.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Mapping {
    /// The binary's recorded path.
    pub path: String,
    /// Its build id in hexadecimal, or the empty string.
    pub build_id: String,
    /// Where the part starts in the file.
    pub file_offset: u64,
    /// Its length in bytes.
    pub size: u64,
    /// The lowest address that any input loaded it at.
    pub start: u64,
}

/// A place in a function.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Frame {
    /// The function.
    pub function: u32,
    /// The running line.
    #[serde(default, skip_serializing_if = "is_default")]
    pub line: u32,
    /// For native code, the mapping.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mapping: Option<u32>,
    /// The offset in the mapping's file; without a mapping, the address.
    #[serde(default, skip_serializing_if = "is_default")]
    pub address: u64,
    /// Whether it was inlined into its caller.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inlined: bool,
}

/// What keeps equal stacks from being added up.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Group {
    /// The labels. A key can repeat.
    pub labels: Vec<Label>,
    /// Whether the inputs recorded calls, so that this cost belongs in per-call figures.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counted: bool,
    /// The names of those inputs' metrics. The calls belong beside no other metric. Absent, they belong beside all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counted_for: Vec<String>,
    /// Whether this is the cost of hidden frames, so that its `calls` are not the leaf's own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub folded: bool,
    /// Which figures of its samples or call graph are estimates. `inclusive` stands for the stacks too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub estimated: Estimated,
    /// For cost with a peak of memory, when its recording began and ended, in nanoseconds since 1970.
    /// Only peaks of the same time add up.
    #[serde(default, skip_serializing_if = "is_default")]
    pub peak_between: Option<[i64; 2]>,
}

/// A label.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Label {
    /// Such as `pid`, `thread` or `host`.
    pub key: String,
    /// Its value.
    pub value: String,
    /// For a numeric label, its unit, which may be empty.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unit: Option<String>,
    /// Whether it is a pprof file's own, which is kept although no option names it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sticky: bool,
}

/// Recorded call graphs, one per group.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Graph<Lines = Vec<Row>, Nodes = Vec<Node>, Edges = Vec<Edge>> {
    /// Self cost per line: a group, a frame and costs.
    pub lines: Lines,
    /// Every function that a line or an edge of the group names.
    pub nodes: Nodes,
    /// Who called whom.
    pub edges: Edges,
}

/// A function in a call graph.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Node {
    /// The group.
    pub group: u32,
    /// The function.
    pub function: u32,
    /// All calls.
    pub calls: u64,
    /// The calls that were not recursive.
    pub primitive_calls: u64,
    /// Its inclusive costs. That of `calls` is not recorded, and means nothing.
    pub inclusive: Vec<i64>,
    /// Which of its figures are estimates, besides those that its group names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub estimated: Estimated,
}

/// Calls from one line to one function.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Edge {
    /// The group.
    pub group: u32,
    /// The caller's frame.
    pub site: u32,
    /// The function called.
    pub callee: u32,
    /// All calls.
    pub calls: u64,
    /// The calls that were not recursive.
    pub primitive_calls: u64,
    /// The callee's self costs under this edge; null if they were not recorded.
    #[serde(rename = "self")]
    pub own: Option<Vec<i64>>,
    /// Its inclusive costs under this edge; null if they were not recorded.
    pub inclusive: Option<Vec<i64>>,
    /// Whether the edge and its figures come from estimated stacks, as across a hidden function.
    #[serde(default, skip_serializing_if = "is_default")]
    pub estimated: bool,
}

/// Distinct sets, as lists of functions.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Cohorts {
    /// Per input, its source files, each given by the first function that is in it.
    pub files: Vec<Vec<u32>>,
    /// Per input and source file, its functions.
    pub functions: Vec<Vec<u32>>,
}

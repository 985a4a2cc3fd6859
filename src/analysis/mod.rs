//! Read-only views of a profile, derived from its samples and its recorded call graph.

mod account;
mod amounts;
mod cycles;
mod functions;
mod links;
mod lists;
mod metrics;
mod peaks;
mod picking;
mod places;
mod recorded;
mod subtrees;
mod totals;
mod tree;

pub use amounts::percent;
pub(crate) use cycles::strongly_connected;
pub use functions::{CallEdge, Costs, FunctionInfo};
pub(crate) use functions::{
    contradiction, encoding_warning, estimated_as_graph, estimated_figures, has_edges_with_less_than,
};
pub(crate) use links::Links;
pub(crate) use lists::Lists;
pub(crate) use peaks::groups_at_peak;
pub(crate) use places::Places;
pub(crate) use recorded::{Shape, graph_shape, recorded_costs, share};
pub(crate) use subtrees::{
    first_of_function, outermost_stacks, recorded_values, stack_entries, subtree_sums,
};
pub(crate) use totals::{Totals, place_totals};
pub(crate) use tree::Tree;

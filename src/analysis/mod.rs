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
pub(crate) use functions::encoding_warning;
pub use functions::{CallEdge, Costs, FunctionInfo};
pub(crate) use links::Links;
pub(crate) use lists::Lists;
pub(crate) use places::Places;
pub(crate) use recorded::{RecordedCosts, Shape, share};
pub(crate) use totals::Totals;
pub(crate) use tree::Tree;

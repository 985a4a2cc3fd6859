//! Profile to profile: selecting, joining functions, filtering, grouping and splitting.

mod estimated;
mod filter;
mod hide;
mod join;
mod labels;
mod nesting;
mod options;
mod presets;
mod split;

pub(crate) use filter::Filters;
pub(crate) use join::{matched, renamed};
pub(crate) use labels::{group_by, select, unknown_labels};
pub use options::ShapeOptions;
pub use presets::Preset;
pub(crate) use split::Provenance;
pub use split::{Part, Split};

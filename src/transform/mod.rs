//! Profile to profile: selecting, joining functions, filtering, grouping and splitting.

mod closures;
mod estimated;
mod filter;
mod hide;
mod join;
mod labels;
mod nesting;
mod options;
mod packages;
mod peaks;
mod presets;
mod roll_up;
mod split;

pub(crate) use closures::renumbered;
pub(crate) use filter::Filters;
pub(crate) use hide::{hide, without_inlined};
pub(crate) use join::{JoinLog, Key, join, key, matched, renamed};
pub(crate) use labels::{
    MISSING, group_by, keep_labels, select, selects_any, unknown_labels, unmatched, without_order,
};
pub use options::ShapeOptions;
pub(crate) use packages::{Package, packages_of};
pub(crate) use peaks::highest_peaks;
pub use presets::Preset;
pub use roll_up::{RollUpKey, RollUpRow};
pub(crate) use split::Provenance;
pub use split::{Part, Split};

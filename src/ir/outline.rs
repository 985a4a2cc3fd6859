//! The few figures of a recording that another tool's conversion of it keeps.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What tells a recording in another tool's form. The figures are its `time`, or else its samples, before any filter.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Outline {
    /// Whether the file is binary. Austin's text and MOJO are two forms of one format.
    pub is_binary: bool,
    /// The cost without the samples that other tools drop, such as those that have no stack.
    pub total: i64,
    /// The largest self costs in that, by a hash of the function's name, which filters may have taken out of the profile.
    pub costliest: BTreeMap<u32, i64>,
}

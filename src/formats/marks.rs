//! What outputs say of themselves in several formats. Readers look for these very words.

/// The stacks are estimates.
pub(crate) const ESTIMATED: &str = "stacks are estimated from a call graph";

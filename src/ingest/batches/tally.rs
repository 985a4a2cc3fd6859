//! What came of some batches.

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::ingest::packing::{bundle, unbundle};
use crate::ir::Packed;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tally {
    /// The sum of the files that count, if any does.
    pub costs: Option<Packed>,
    /// One per batch, packed. They grow with the number of files, so a merge passes them on unopened.
    pub ledgers: Vec<Vec<u8>>,
}

/// Adds tallies up into one. Neither their order nor their grouping matters.
///
/// # Errors
/// If some bytes are no tally, or if a sum overflows.
pub fn merge(tallies: &[impl AsRef<[u8]>]) -> Result<Vec<u8>, Error> {
    let mut costs = Vec::new();
    let mut ledgers = Vec::new();
    for bytes in tallies {
        let tally: Tally = unbundle(bytes.as_ref())?;
        costs.extend(tally.costs);
        ledgers.extend(tally.ledgers);
    }
    let costs = if costs.is_empty() { None } else { Some(Packed::of(&Packed::sum(&costs)?)) };
    bundle(&Tally { costs, ledgers })
}

//! What came of some batches.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::ingest::outcome::Outcome;
use crate::ingest::packing::{misfit, pack};
use crate::ingest::repeats::Waiting;
use crate::ir::{Label, Profile, Source};
use crate::symbolize::Finding;

/// All that one batch tells of its files, besides their cost.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub outcomes: Vec<Outcome>,
    pub waiting: Vec<Waiting>,
    /// The labels from sidecars in archives, by the name of their profile.
    pub sidecars: Vec<(String, Vec<Label>)>,
    pub findings: Vec<Finding>,
}

/// Its bytes are the profile and then the ledgers, each packed and behind its length. The ledgers grow with
/// the number of files, so a merge passes them on unopened.
pub(super) struct Tally<'a> {
    /// `None` if no file counts.
    pub profile: Option<Profile>,
    pub ledgers: Vec<&'a [u8]>,
}

impl<'a> Tally<'a> {
    pub(super) fn pack_one(profile: Profile, ledger: &Ledger) -> Result<Vec<u8>, Error> {
        let profile = ledger.outcomes.iter().any(Outcome::counts).then_some(profile);
        Tally { profile, ledgers: vec![&pack(ledger)?] }.pack()
    }

    fn pack(self) -> Result<Vec<u8>, Error> {
        let mut packed_profile = Vec::new();
        if let Some(mut profile) = self.profile {
            // The ledgers list the recordings. This one only tells a merge that the metrics are real ones.
            profile.about.sources = Arc::new(vec![Source::default()]);
            packed_profile = profile.to_bytes()?;
        }
        let mut bytes = Vec::new();
        for part in [&packed_profile[..]].into_iter().chain(self.ledgers) {
            bytes.extend((part.len() as u64).to_le_bytes());
            bytes.extend_from_slice(part);
        }
        Ok(bytes)
    }

    pub(super) fn unpack(mut bytes: &'a [u8]) -> Result<Self, Error> {
        let profile = match take_part(&mut bytes)? {
            [] => None,
            packed => Some(Profile::from_bytes(packed)?),
        };
        let mut ledgers = Vec::new();
        while !bytes.is_empty() {
            ledgers.push(take_part(&mut bytes)?);
        }
        Ok(Self { profile, ledgers })
    }
}

fn take_part<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], Error> {
    let cut_short = || misfit("a tally is cut short");
    let (length, rest) = bytes.split_first_chunk().ok_or_else(cut_short)?;
    let length = usize::try_from(u64::from_le_bytes(*length)).map_err(misfit)?;
    let (part, rest) = rest.split_at_checked(length).ok_or_else(cut_short)?;
    *bytes = rest;
    Ok(part)
}

/// Adds tallies up into one. Neither their order nor their grouping matters.
///
/// # Errors
/// If some bytes are no tally, or if a sum overflows.
pub fn merge(tallies: &[impl AsRef<[u8]>]) -> Result<Vec<u8>, Error> {
    let mut profiles = Vec::new();
    let mut ledgers = Vec::new();
    for bytes in tallies {
        let tally = Tally::unpack(bytes.as_ref())?;
        profiles.extend(tally.profile);
        ledgers.extend(tally.ledgers);
    }
    let profile = if profiles.is_empty() { None } else { Some(Profile::merge(&profiles)?) };
    Tally { profile, ledgers }.pack()
}

//! A profile's tables as compressed bytes: to hold many runs at once, or to send one to another process.

use std::collections::BTreeSet;
use std::io;

use serde::{Deserialize, Serialize};

use super::*;
use crate::error::Error;

/// It is of private types and is not checked beyond a checksum, so it is not for storing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Packed {
    bytes: Vec<u8>,
    /// The keys of its labels.
    pub labels: BTreeSet<String>,
}

impl Packed {
    /// All of a profile but what it says [about](About) itself.
    pub(crate) fn of(profile: &Profile) -> Self {
        Self::try_of(profile).expect("only a lack of memory keeps tables from being packed")
    }

    fn try_of(profile: &Profile) -> io::Result<Self> {
        let Profile { functions, mappings, starts, frames, groups, metrics, stacks, samples, .. } = profile;
        let strings: Vec<&str> = profile.strings.iter().collect();
        let names = (strings, functions, mappings, starts, frames);
        let costs = (groups, metrics, stacks, samples, &profile.graph, &profile.cohorts);
        let plain = postcard::to_stdvec(&(names, costs)).map_err(io::Error::other)?;

        let mut compressor = zstd::bulk::Compressor::new(1)?;
        compressor.include_checksum(true)?;
        let mut bytes = compressor.compress(&plain)?;
        bytes.shrink_to_fit();
        let labels = groups.iter().flat_map(|group| &group.labels).map(|label| label.key.to_string());
        Ok(Self { bytes, labels: labels.collect() })
    }

    /// The sum of several. Only one at a time is unpacked beside it.
    pub(crate) fn sum<'a>(all: impl IntoIterator<Item = &'a Self>) -> Result<Profile, Error> {
        let all: Vec<&Self> = all.into_iter().collect();
        if let [only] = all[..] {
            return Ok(only.unpack()?);
        }
        let mut merger = Merger::default();
        for packed in all {
            merger.add(&packed.unpack()?, |group| group)?;
        }
        Ok(merger.finish()?)
    }

    pub(crate) fn unpack(&self) -> io::Result<Profile> {
        let plain = zstd::decode_all(&*self.bytes)?;
        let (names, costs) = postcard::from_bytes(&plain).map_err(io::Error::other)?;
        let (texts, functions, mappings, starts, frames): (Vec<&str>, _, _, _, _) = names;
        let (groups, metrics, stacks, samples, graph, cohorts) = costs;
        // They are distinct, so each gets the number that it had.
        let mut strings = Strings::default();
        strings.intern_all(texts.iter().map(|text| text.as_bytes()));
        Ok(Profile {
            strings,
            functions,
            mappings,
            starts,
            frames,
            groups,
            metrics,
            stacks,
            samples,
            graph,
            cohorts,
            ..Profile::default()
        })
    }
}

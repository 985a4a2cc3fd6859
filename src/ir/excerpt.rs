//! Which recordings a profile holds, and how much of each: what keeps an output from counting beside its inputs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Recording, Window};

/// What tells a recording from all others, wherever it lies and however it is packed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Identity {
    /// The CRC-32 of its first 64 KiB, unpacked.
    pub fingerprint: u32,
    /// If it is longer than that, the CRC-32 of its length and its last KiB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<u32>,
    /// The 128-bit hash of all its content, unpacked, in hexadecimal. Files of profconv 0.1 have only the CRCs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub hash: Option<ContentHash>,
    /// Whether another recording can have the same content by chance, as this holds nothing but counts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_recur: bool,
}

impl Identity {
    /// Whether the content is equal, by all that both know of it.
    pub(crate) fn has_content_of(&self, other: &Self) -> bool {
        let endings = self.ending.zip(other.ending);
        let hashes = self.hash.zip(other.hash);
        self.fingerprint == other.fingerprint
            && endings.is_none_or(|(a, b)| a == b)
            && hashes.is_none_or(|(a, b)| a == b)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct ContentHash(pub u128);

impl TryFrom<String> for ContentHash {
    type Error = std::num::ParseIntError;

    fn try_from(digits: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&digits, 16).map(Self)
    }
}

impl From<ContentHash> for String {
    fn from(hash: ContentHash) -> Self {
        format!("{:032x}", hash.0)
    }
}

/// A filter that kept only some of a recording's samples.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Condition {
    /// Those with one of these values of a label.
    Label { key: String, values: Vec<String> },
    /// Those with a function that matches one of these patterns.
    Focus(Vec<String>),
    /// Those without such a function.
    Ignore(Vec<String>),
    /// Those in a stretch of its time.
    Time(Window),
    /// The same in an output that was made from it, whose time starts elsewhere.
    #[serde(rename = "time_of_output")]
    TimeOfOutput(Window),
}

impl Condition {
    /// Whether no sample can meet both.
    fn excludes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Label { key, values }, Self::Label { key: other_key, values: others }) => {
                key == other_key && values.iter().all(|value| !others.contains(value))
            }
            (Self::Focus(kept), Self::Ignore(dropped)) | (Self::Ignore(dropped), Self::Focus(kept)) => {
                kept.iter().all(|pattern| dropped.contains(pattern))
            }
            (Self::Time(window), Self::Time(other)) => !window.overlaps(*other),
            _ => false,
        }
    }
}

/// The samples of one recording that meet some conditions. Without conditions, it is the whole recording.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Excerpt {
    /// What filters asked of the samples.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    #[serde(flatten)]
    pub identity: Identity,
}

impl Excerpt {
    /// Whether all of another excerpt of the same recording is in this one.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        self.conditions.iter().all(|condition| other.conditions.contains(condition))
    }

    /// Whether another excerpt of the same recording may have samples in common with this one.
    pub(crate) fn may_overlap(&self, other: &Self) -> bool {
        !self.conditions.iter().any(|own| other.conditions.iter().any(|condition| own.excludes(condition)))
    }
}

impl Recording {
    /// What it stands for: itself, unless it is an output that was made from others.
    pub(crate) fn excerpts(&self) -> Vec<Excerpt> {
        let mut excerpts = self.made_from.clone();
        if excerpts.is_empty() {
            excerpts.push(Excerpt { conditions: Vec::new(), identity: self.identity });
        }
        for excerpt in &mut excerpts {
            add_conditions(&mut excerpt.conditions, &self.conditions);
        }
        excerpts
    }

    /// Says that only the samples which meet these conditions are left.
    pub(crate) fn restrict(&mut self, conditions: &[Condition]) {
        add_conditions(&mut self.conditions, conditions);
    }
}

fn add_conditions(conditions: &mut Vec<Condition>, more: &[Condition]) {
    conditions.extend_from_slice(more);
    conditions.sort();
    conditions.dedup();
}

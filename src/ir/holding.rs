//! Which recordings a profile holds, and how much of each: what keeps an output from counting beside its inputs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Profile, Source};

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
            _ => false,
        }
    }
}

/// A recording, told by its content, or the part of one that meets some conditions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Holding {
    /// As for a source.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// As for a source.
    pub fingerprint: u32,
    /// As for a source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<u32>,
}

impl Holding {
    /// Whether all of another holding of the same recording is in this one.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        self.conditions.iter().all(|condition| other.conditions.contains(condition))
    }

    /// Whether another holding of the same recording may have samples in common with this one.
    pub(crate) fn may_overlap(&self, other: &Self) -> bool {
        !self.conditions.iter().any(|own| other.conditions.iter().any(|condition| own.excludes(condition)))
    }
}

impl Source {
    /// The recordings that it stands for: itself, unless it is an output that was made from others.
    pub(crate) fn holdings(&self) -> Vec<Holding> {
        let mut holdings = self.made_from.clone();
        if holdings.is_empty() {
            holdings.push(Holding {
                conditions: Vec::new(),
                fingerprint: self.fingerprint,
                ending: self.ending,
            });
        }
        for holding in &mut holdings {
            add_conditions(&mut holding.conditions, &self.conditions);
        }
        holdings
    }
}

impl Profile {
    /// Says that only the samples which meet these conditions are left.
    pub(crate) fn restrict_sources(&mut self, conditions: &[Condition]) {
        if !conditions.is_empty() {
            for source in std::sync::Arc::make_mut(&mut self.about.sources) {
                add_conditions(&mut source.conditions, conditions);
            }
        }
    }
}

fn add_conditions(conditions: &mut Vec<Condition>, more: &[Condition]) {
    conditions.extend_from_slice(more);
    conditions.sort();
    conditions.dedup();
}

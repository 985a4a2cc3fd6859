//! A chunk's stack traces and methods as hashes, which tell whether an earlier chunk has had them.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use twox_hash::XxHash3_128;

use super::constants::{Constants, Value};
use crate::ir::Map;

pub(super) const METHOD: &str = "jdk.types.Method";

pub(super) struct Traces {
    /// The key of each trace that an event refers to, and the hash of its bytes. An undefined one has no frames.
    pub used: Vec<(Option<u64>, u128)>,
    /// By key, the places in `used`.
    numbers: Map<Option<u64>, usize>,
    /// By key, the hash of each method's names.
    pub methods: Map<u64, u64>,
    /// The key of the type of frame that says that a method was inlined.
    pub inlined_type: Option<u64>,
}

impl Traces {
    pub(super) const CLASS: &str = "jdk.types.StackTrace";

    pub(super) fn new(constants: &Constants) -> Self {
        let hash =
            |method| FixedState::default().hash_one(Self::names_of(Some(method)).map(|name| name?.stored()));
        let mut frame_types = constants.entries_of("jdk.types.FrameType");
        let inlined_type = frame_types.find(|(_, name)| name.text().is_some_and(|name| name == "Inlined"));
        Self {
            used: Vec::new(),
            numbers: Map::default(),
            methods: constants.entries_of(METHOD).map(|(key, method)| (key, hash(method))).collect(),
            inlined_type: inlined_type.map(|(key, _)| key),
        }
    }

    /// The place in [`Self::used`] of the trace with this key.
    pub(super) fn number_of(&mut self, key: Option<u64>, constants: &Constants) -> usize {
        *self.numbers.entry(key).or_insert_with(|| {
            let trace = key.and_then(|key| constants.entry_of(Self::CLASS, key));
            self.used.push((key, trace.map_or(0, |trace| XxHash3_128::oneshot(trace.bytes.rest))));
            self.used.len() - 1
        })
    }

    /// A method's class, name and descriptor.
    pub(super) fn names_of(method: Option<Value>) -> [Option<Value>; 3] {
        let field = |name| method?.field(name);
        [field("type").and_then(|class| class.field("name")), field("name"), field("descriptor")]
    }
}

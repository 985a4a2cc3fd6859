//! A chunk's pools of constants. They are only indexed at first; an entry is decoded when it is asked for.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use super::metadata::{DEPTH, Encoding, Metadata, Stored, event, integer};
use crate::formats::reading::binary::Bytes;
use crate::ir::Map;

pub(super) const DAMAGED: &str = "a chunk's constants are damaged";
/// A sound chunk's constants are gone through a few times. Many references to a long one would take for ever.
const WORK_PER_BYTE: u64 = 32;
const FREE_WORK: u64 = 16 << 20;

pub(super) struct Constants {
    pub chunk: Vec<u8>,
    pub metadata: Arc<Metadata>,
    /// For each class, where in the chunk its entries are, by key.
    pools: Vec<Map<u64, Range<usize>>>,
    /// The bytes that may still be gone through.
    pub work_left: Cell<u64>,
}

/// A value that has not been decoded.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub constants: &'a Constants,
    pub encoding: Encoding,
    pub bytes: Bytes<'a>,
}

impl Constants {
    /// Goes through the checkpoints, from the last to the first.
    pub(super) fn index(chunk: Vec<u8>, last_checkpoint: usize, metadata: Arc<Metadata>) -> Option<Self> {
        let mut pools = vec![Map::default(); metadata.classes.len()];
        let mut work_left = FREE_WORK + WORK_PER_BYTE * chunk.len() as u64;
        let mut offset = last_checkpoint;
        loop {
            let mut from_event = Bytes::new(chunk.get(offset..)?, true);
            let (1, mut bytes) = event(&mut from_event)? else { return None };
            let end = chunk.len() - from_event.rest.len();
            work_left = work_left.checked_sub(bytes.rest.len() as u64)?;
            let _start_and_duration = [integer(&mut bytes)?, integer(&mut bytes)?];
            let to_previous = integer(&mut bytes)? as i64;
            let _purpose = bytes.u8()?;
            for _pool in 0..integer(&mut bytes)? {
                let id = integer(&mut bytes)?;
                for _entry in 0..integer(&mut bytes)? {
                    let &class = metadata.by_id.get(&id)?;
                    let key = integer(&mut bytes)?;
                    let start = end - bytes.rest.len();
                    metadata.skip(metadata.classes[class].encoding, &mut bytes, 0)?;
                    pools[class].entry(key).or_insert(start..end - bytes.rest.len());
                }
            }
            match to_previous {
                0 => return Some(Self { chunk, metadata, pools, work_left: Cell::new(work_left) }),
                1.. => return None,
                _ => offset = offset.checked_add_signed(to_previous as isize)?,
            }
        }
    }

    fn spend(&self, bytes: usize) -> Option<()> {
        self.work_left.set(self.work_left.get().saturating_sub(bytes as u64));
        (self.work_left.get() > 0).then_some(())
    }

    fn value_at(&self, class: usize, range: &Range<usize>) -> Value<'_> {
        let bytes = Bytes::new(&self.chunk[range.clone()], true);
        Value { constants: self, encoding: self.metadata.classes[class].encoding, bytes }
    }

    /// An entry of the pool of the class at this place. A key that is not defined means null.
    #[inline(always)]
    fn entry(&self, class: usize, key: u64) -> Option<Value<'_>> {
        Some(self.value_at(class, self.pools[class].get(&key)?))
    }

    pub(super) fn entry_of(&self, class_name: &str, key: u64) -> Option<Value<'_>> {
        self.entry(*self.metadata.by_name.get(class_name)?, key)
    }

    /// A whole pool, with its keys.
    pub(super) fn entries_of(&self, class_name: &str) -> impl Iterator<Item = (u64, Value<'_>)> {
        let class = self.metadata.by_name.get(class_name).copied();
        class.into_iter().flat_map(move |class| {
            self.pools[class].iter().map(move |(&key, range)| (key, self.value_at(class, range)))
        })
    }
}

impl<'a> Value<'a> {
    /// What a key stands for; any other value is itself.
    #[inline(always)]
    fn followed(mut self) -> Option<Self> {
        let Encoding::Key(class) = self.encoding else { return Some(self) };
        self.constants.entry(class, integer(&mut self.bytes)?)
    }

    /// A field's value. That of an array starts with its count.
    pub(super) fn field(self, name: &str) -> Option<Self> {
        let Self { constants, encoding: Encoding::Fields(class), mut bytes } = self.followed()? else {
            return None;
        };
        for field in &constants.metadata.classes[class].fields {
            if field.name == name {
                return Some(Self { constants, encoding: field.encoding, bytes });
            }
            let before = bytes.rest.len();
            constants.metadata.skip_field(field, &mut bytes, 1)?;
            constants.spend(before - bytes.rest.len())?;
        }
        None
    }

    pub(super) fn text(self) -> Option<Cow<'a, str>> {
        self.stored()?.decode()
    }

    /// A string, or the string in a type that only wraps one, such as a symbol.
    pub(super) fn stored(mut self) -> Option<Stored<'a>> {
        let constants = self.constants;
        for _ in 0..DEPTH {
            self = match self.encoding {
                Encoding::Key(_) => self.followed()?,
                Encoding::Fields(class) => {
                    Self { encoding: constants.metadata.classes[class].fields.first()?.encoding, ..self }
                }
                Encoding::String => {
                    let before = self.bytes.rest.len();
                    constants.spend(1)?;
                    let stored = Stored::parse(&mut self.bytes);
                    constants.spend(before - self.bytes.rest.len())?;
                    match stored? {
                        Stored::Pooled(key) => constants.entry_of("java.lang.String", key)?,
                        stored => return Some(stored),
                    }
                }
                Encoding::Raw(_) | Encoding::Integer => return None,
            };
        }
        None
    }
}

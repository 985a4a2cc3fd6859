//! A chunk's pools of constants. They are only indexed at first; an entry is decoded when it is asked for.

use std::borrow::Cow;
use std::cell::Cell;

use super::metadata::{Encoding, Field, Metadata, Stored, event, integer};
use super::traces::Traces;
use crate::formats::reading::binary::Bytes;
use crate::ir::Map;

/// The deepest nesting of types, and the longest way from a value to its text.
const DEPTH: usize = 16;
/// A sound chunk's constants are gone through a few times. Many references to a long one would take for ever.
const WORK_PER_BYTE: u64 = 32;
const FREE_WORK: u64 = 16 << 20;

pub(super) struct Constants<'a> {
    pub metadata: &'a Metadata,
    /// For each class, the bytes at which its entries start, by key.
    pools: Vec<Map<u64, &'a [u8]>>,
    /// The bytes that may still be gone through.
    work_left: Cell<u64>,
}

/// A value that has not been decoded.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    constants: &'a Constants<'a>,
    pub encoding: Encoding,
    pub bytes: Bytes<'a>,
}

impl<'a> Constants<'a> {
    /// Goes through the checkpoints, from the last to the first. Stack traces go into `traces`.
    pub(super) fn index(
        chunk: &'a [u8],
        last_checkpoint: usize,
        metadata: &'a Metadata,
        traces: &mut Traces,
    ) -> Option<Self> {
        let mut constants = Self {
            metadata,
            pools: vec![Map::default(); metadata.classes.len()],
            work_left: Cell::new(FREE_WORK + WORK_PER_BYTE * chunk.len() as u64),
        };
        let mut offset = last_checkpoint;
        loop {
            let (1, mut bytes) = event(&mut Bytes::new(chunk.get(offset..)?, true))? else { return None };
            constants.spend(bytes.rest.len())?;
            let _start_and_duration = [integer(&mut bytes)?, integer(&mut bytes)?];
            let to_previous = integer(&mut bytes)? as i64;
            let _purpose = bytes.u8()?;
            for _ in 0..integer(&mut bytes)? {
                constants.index_pool(&mut bytes, traces)?;
            }
            match to_previous {
                0 => return Some(constants),
                1.. => return None,
                _ => offset = offset.checked_add_signed(to_previous as isize)?,
            }
        }
    }

    fn index_pool(&mut self, bytes: &mut Bytes<'a>, traces: &mut Traces) -> Option<()> {
        let id = integer(bytes)?;
        for _ in 0..integer(bytes)? {
            let &class = self.metadata.by_id.get(&id)?;
            let key = integer(bytes)?;
            if traces.class == Some(class) {
                traces.read(key, bytes, self)?;
            } else {
                self.pools[class].entry(key).or_insert(bytes.rest);
                self.skip(self.metadata.classes[class].encoding, bytes, 0)?;
            }
        }
        Some(())
    }

    pub(super) fn spend(&self, bytes: usize) -> Option<()> {
        self.work_left.set(self.work_left.get().saturating_sub(bytes as u64));
        (!self.is_exhausted()).then_some(())
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.work_left.get() == 0
    }

    #[inline]
    pub(super) fn skip_field(&self, field: &Field, bytes: &mut Bytes, depth: usize) -> Option<()> {
        let count = if field.is_array { integer(bytes)? } else { 1 };
        (0..count).try_for_each(|_| match field.encoding {
            Encoding::Integer | Encoding::Key(_) => integer(bytes).map(drop),
            encoding => self.skip(encoding, bytes, depth),
        })
    }

    fn skip(&self, encoding: Encoding, bytes: &mut Bytes, depth: usize) -> Option<()> {
        match encoding {
            Encoding::Raw(length) => _ = bytes.take(length.into())?,
            Encoding::Integer | Encoding::Key(_) => _ = integer(bytes)?,
            Encoding::String => _ = Stored::parse(bytes)?,
            Encoding::Fields(class) => {
                let fields = &self.metadata.classes[class].fields;
                // Values that take no room could be repeated without end.
                if depth == DEPTH || depth > 0 && fields.is_empty() {
                    return None;
                }
                for field in fields {
                    self.skip_field(field, bytes, depth + 1)?;
                }
            }
        }
        Some(())
    }

    pub(super) fn value(&'a self, encoding: Encoding, bytes: Bytes<'a>) -> Value<'a> {
        Value { constants: self, encoding, bytes }
    }

    /// An entry of the pool of the class at this place. A key that is not defined means null.
    pub(super) fn entry(&'a self, class: usize, key: u64) -> Option<Value<'a>> {
        let bytes = Bytes::new(self.pools[class].get(&key)?, true);
        Some(self.value(self.metadata.classes[class].encoding, bytes))
    }

    pub(super) fn entry_of(&'a self, class_name: &str, key: u64) -> Option<Value<'a>> {
        self.entry(*self.metadata.by_name.get(class_name)?, key)
    }
}

impl<'a> Value<'a> {
    /// If it is a key, the place of its pool's class and the key.
    pub(super) fn key(mut self) -> Option<(usize, u64)> {
        let Encoding::Key(class) = self.encoding else { return None };
        Some((class, integer(&mut self.bytes)?))
    }

    /// What a key stands for; any other value is itself.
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
                return Some(constants.value(field.encoding, bytes));
            }
            let before = bytes.rest.len();
            constants.skip_field(field, &mut bytes, 1)?;
            constants.spend(before - bytes.rest.len())?;
        }
        None
    }

    /// A string, or the string in a type that only wraps one, such as a symbol.
    pub(super) fn text(mut self) -> Option<Cow<'a, str>> {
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
                        stored => return stored.decode(),
                    }
                }
                Encoding::Raw(_) | Encoding::Integer => return None,
            };
        }
        None
    }
}

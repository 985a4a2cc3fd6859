//! A chunk's description of its own types, and the encodings of integers, strings and events.

use std::borrow::Cow;

use crate::formats::reading::binary::Bytes;
use crate::ir::Map;
use crate::limits::NESTING;

/// The deepest nesting of types, and the longest way from a value to its text.
pub(super) const DEPTH: usize = 16;

/// LEB128, except that a ninth byte gives all of its 8 bits.
#[inline(always)]
pub(super) fn integer(bytes: &mut Bytes) -> Option<u64> {
    let mut value = 0;
    for index in 0..8 {
        let byte = bytes.u8()?;
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Some(value);
        }
    }
    Some(value | u64::from(bytes.u8()?) << 56)
}

/// Passes over so many integers, eight bytes at a time. They are most of a chunk, as the frames of its stack traces.
fn skip_integers(bytes: &mut Bytes, mut count: u64) -> Option<()> {
    // The bytes that have been passed, and how many of them are of an integer that has not ended.
    let mut passed = 0;
    let mut unended = 0;
    for &word in bytes.rest.as_chunks().0 {
        // An integer ends at a byte whose top bit is clear, unless it has nine bytes.
        let ends = !u64::from_le_bytes(word) & 0x8080_8080_8080_8080;
        if count < 8 || unended + ends.trailing_zeros() / 8 >= 8 {
            break;
        }
        count -= u64::from(ends.count_ones());
        passed += 8;
        unended = ends.leading_zeros() / 8;
    }
    bytes.take(passed - u64::from(unended))?;
    (0..count).try_for_each(|_| integer(bytes).map(drop))
}

/// A string as it is stored.
#[derive(Hash)]
pub(super) enum Stored<'a> {
    Null,
    /// A key into the pool of strings.
    Pooled(u64),
    Utf8(&'a [u8]),
    Latin1(&'a [u8]),
    /// Code units, each an [`integer`].
    Utf16(&'a [u8]),
}

impl<'a> Stored<'a> {
    pub(super) fn parse(bytes: &mut Bytes<'a>) -> Option<Self> {
        Some(match bytes.u8()? {
            0 => Self::Null,
            1 => Self::Utf8(b""),
            2 => Self::Pooled(integer(bytes)?),
            3 => Self::Utf8(integer(bytes).and_then(|length| bytes.take(length))?),
            5 => Self::Latin1(integer(bytes).and_then(|length| bytes.take(length))?),
            4 => {
                let count = integer(bytes)?;
                let units = bytes.rest;
                for _ in 0..count {
                    integer(bytes)?;
                }
                Self::Utf16(&units[..units.len() - bytes.rest.len()])
            }
            _ => return None,
        })
    }

    /// The text, if it is stored here.
    pub(super) fn decode(&self) -> Option<Cow<'a, str>> {
        match *self {
            Self::Null | Self::Pooled(_) => None,
            Self::Utf8(bytes) => Some(crate::text::decode(bytes)),
            Self::Latin1(bytes) => Some(encoding_rs::mem::decode_latin1(bytes)),
            Self::Utf16(units) => {
                let mut units = Bytes::new(units, true);
                let units: Vec<u16> =
                    std::iter::from_fn(|| integer(&mut units)).map(|unit| unit as u16).collect();
                Some(String::from_utf16_lossy(&units).into())
            }
        }
    }
}

/// The next event's type, and its fields. Its size counts itself.
#[inline]
pub(super) fn event<'a>(bytes: &mut Bytes<'a>) -> Option<(u64, Bytes<'a>)> {
    let size = integer(&mut bytes.clone())?;
    let mut fields = bytes.part(size)?;
    integer(&mut fields)?;
    Some((integer(&mut fields)?, fields))
}

/// How one value is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    /// So many raw bytes.
    Raw(u8),
    Integer,
    String,
    /// A key into the pool of the class at this place.
    Key(usize),
    /// The fields of the class at this place.
    Fields(usize),
}

pub(super) struct Field {
    pub name: String,
    pub encoding: Encoding,
    /// A count comes first, and then so many values.
    pub is_array: bool,
}

impl Field {
    pub(super) fn is_one_integer(&self) -> bool {
        matches!(self.encoding, Encoding::Integer | Encoding::Key(_)) && !self.is_array
    }
}

pub(super) struct Class {
    pub id: u64,
    pub name: String,
    /// That of its values, in a pool or in place.
    pub encoding: Encoding,
    pub fields: Vec<Field>,
}

#[derive(Default)]
pub(super) struct Metadata {
    pub classes: Vec<Class>,
    /// Places in `classes`.
    pub by_id: Map<u64, usize>,
    pub by_name: Map<String, usize>,
}

/// A node of the stored tree, as far as it matters.
#[derive(Default)]
struct Element<'a> {
    tag: &'a str,
    name: &'a str,
    id: Option<u64>,
    class: Option<u64>,
    is_key: bool,
    is_array: bool,
    fields: Vec<Self>,
}

/// No name of a type or field comes near this. It keeps many uses of one long string from filling memory.
const NAME_BYTES: usize = 256;

impl<'a> Element<'a> {
    /// Reads a node and all below it, and gathers the classes among them.
    fn parse(
        bytes: &mut Bytes,
        strings: &'a [Cow<str>],
        classes: &mut Vec<Self>,
        depth: usize,
    ) -> Option<Self> {
        let string = |bytes: &mut Bytes| {
            let text = strings.get(integer(bytes)? as usize)?;
            Some(&text[..text.floor_char_boundary(NAME_BYTES)])
        };
        let mut element = Self { tag: string(bytes)?, ..Self::default() };
        for _ in 0..integer(bytes)? {
            let key = string(bytes)?;
            let value = string(bytes)?;
            match key {
                "name" => element.name = value,
                "id" => element.id = value.parse().ok(),
                "class" => element.class = value.parse().ok(),
                "constantPool" => element.is_key = value == "true",
                "dimension" => element.is_array = value != "0",
                _ => {}
            }
        }
        for _ in 0..integer(bytes).filter(|_| depth < NESTING)? {
            let child = Self::parse(bytes, strings, classes, depth + 1)?;
            match child.tag {
                "class" => classes.push(child),
                "field" => element.fields.push(child),
                _ => {}
            }
        }
        Some(element)
    }
}

impl Metadata {
    #[inline]
    pub(super) fn skip_field(&self, field: &Field, bytes: &mut Bytes, depth: usize) -> Option<()> {
        if field.is_one_integer() {
            return integer(bytes).map(drop);
        }
        let count = if field.is_array { integer(bytes)? } else { 1 };
        if let Encoding::Fields(class) = field.encoding
            && let fields @ [_, ..] = &self.classes[class].fields[..]
            && fields.iter().all(Field::is_one_integer)
        {
            return skip_integers(bytes, count.checked_mul(fields.len() as u64)?);
        }
        (0..count).try_for_each(|_| self.skip(field.encoding, bytes, depth))
    }

    pub(super) fn skip(&self, encoding: Encoding, bytes: &mut Bytes, depth: usize) -> Option<()> {
        match encoding {
            Encoding::Raw(length) => _ = bytes.take(length.into())?,
            Encoding::Integer | Encoding::Key(_) => _ = integer(bytes)?,
            Encoding::String => _ = Stored::parse(bytes)?,
            Encoding::Fields(class) => {
                let fields = &self.classes[class].fields;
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

    /// The description in the event at `offset` in the chunk.
    pub(super) fn find(chunk: &[u8], offset: usize) -> Option<&[u8]> {
        let (0, mut bytes) = event(&mut Bytes::new(chunk.get(offset..)?, true))? else { return None };
        let _start_duration_and_id = [integer(&mut bytes)?, integer(&mut bytes)?, integer(&mut bytes)?];
        Some(bytes.rest)
    }

    pub(super) fn parse(description: &[u8]) -> Option<Self> {
        let mut bytes = Bytes::new(description, true);
        let mut strings = Vec::new();
        for _ in 0..integer(&mut bytes)? {
            strings.push(Stored::parse(&mut bytes)?.decode().unwrap_or_default());
        }
        let mut elements = Vec::new();
        Element::parse(&mut bytes, &strings, &mut elements, 0)?;

        let mut metadata = Self::default();
        for (place, element) in elements.iter().enumerate() {
            let encoding = match element.name {
                "byte" | "boolean" => Encoding::Raw(1),
                "float" => Encoding::Raw(4),
                "double" => Encoding::Raw(8),
                "char" | "short" | "int" | "long" => Encoding::Integer,
                "java.lang.String" => Encoding::String,
                _ => Encoding::Fields(place),
            };
            let id = element.id?;
            metadata.by_id.insert(id, place);
            metadata.by_name.insert(element.name.into(), place);
            metadata.classes.push(Class { id, name: element.name.into(), encoding, fields: Vec::new() });
        }
        for (place, element) in elements.iter().enumerate() {
            for field in &element.fields {
                let &class = metadata.by_id.get(&field.class?)?;
                let encoding =
                    if field.is_key { Encoding::Key(class) } else { metadata.classes[class].encoding };
                let field = Field { name: field.name.into(), encoding, is_array: field.is_array };
                metadata.classes[place].fields.push(field);
            }
        }
        Some(metadata)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn skipping_integers_ends_where_reading_them_does(
            data in prop::collection::vec(prop_oneof![1 => 0..0x80u8, 3 => 0x80..=0xffu8], 0..200),
            count in 0..40u64,
        ) {
            let [mut skipped, mut read] = [Bytes::new(&data, true); 2];
            let end = (0..count).try_for_each(|_| integer(&mut read).map(drop)).map(|()| read.rest.len());
            prop_assert_eq!(skip_integers(&mut skipped, count).map(|()| skipped.rest.len()), end);
        }
    }
}

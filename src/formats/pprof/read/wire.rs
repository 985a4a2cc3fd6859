//! Protocol buffers' wire format, read in place. Generated messages would refuse a string that is not
//! UTF-8, and would hold every sample's stack in memory at eight bytes a frame before any limit is checked.

use crate::formats::reading::binary::Bytes;

/// The bytes are cut short, or are not a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Malformed {
    Cut,
    WireType,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
    /// No field of a profile has a fixed width.
    Fixed,
}

#[inline(always)]
fn varint(bytes: &mut &[u8]) -> Result<u64, Malformed> {
    let mut reader = Bytes::new(bytes, false);
    let value = reader.varint().ok_or(Malformed::Cut)?;
    // A tenth byte has room for only the last of 64 bits.
    if bytes.len() - reader.rest.len() == 10 && bytes[9] > 1 {
        return Err(Malformed::WireType);
    }
    *bytes = reader.rest;
    Ok(value)
}

/// The next field's number and value.
#[inline(always)]
pub(super) fn field<'a>(bytes: &mut &'a [u8]) -> Result<(u64, Value<'a>), Malformed> {
    let tag = varint(bytes)?;
    let value = match tag & 7 {
        _ if tag >> 3 == 0 => return Err(Malformed::WireType),
        0 => Value::Number(varint(bytes)?),
        2 => {
            let length = usize::try_from(varint(bytes)?).map_err(|_| Malformed::Cut)?;
            Value::Bytes(bytes.split_off(..length).ok_or(Malformed::Cut)?)
        }
        1 => bytes.split_off(..8).map(|_| Value::Fixed).ok_or(Malformed::Cut)?,
        5 => bytes.split_off(..4).map(|_| Value::Fixed).ok_or(Malformed::Cut)?,
        _ => return Err(Malformed::WireType),
    };
    Ok((tag >> 3, value))
}

/// The numbers in a message's first `N` fields, counted from 1; 0 for one that is absent.
#[inline]
pub(super) fn scalars<const N: usize>(mut message: &[u8]) -> Result<[u64; N], Malformed> {
    let mut numbers = [0; N];
    while !message.is_empty() {
        if let (number, Value::Number(value)) = field(&mut message)?
            && let Some(slot) = numbers.get_mut(number as usize - 1)
        {
            *slot = value;
        }
    }
    Ok(numbers)
}

/// Appends the numbers of a repeated field, packed or not.
#[inline]
pub(super) fn append(value: Value, numbers: &mut Vec<u64>) -> Result<(), Malformed> {
    match value {
        Value::Number(number) => numbers.push(number),
        Value::Bytes(mut packed) => {
            while !packed.is_empty() && numbers.len() <= crate::limits::STACK_DEPTH {
                numbers.push(varint(&mut packed)?);
            }
        }
        Value::Fixed => return Err(Malformed::WireType),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_number_of_more_than_64_bits_is_malformed() {
        let with_tenth = |last: u8| varint(&mut &[&[0xff; 9][..], &[last, 0]].concat()[..]);
        assert_eq!(
            [1, 2, 0x81].map(with_tenth),
            [Ok(u64::MAX), Err(Malformed::WireType), Err(Malformed::WireType)]
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn repeated_numbers_are_what_prost_encoded(
            numbers in prop::collection::vec((any::<u64>(), 0..64u32).prop_map(|(n, shift)| n >> shift), 0..20),
            packed: bool,
        ) {
            let mut encoded = Vec::new();
            let mut decoded = Vec::new();
            if packed {
                prost::encoding::uint64::encode_packed(1, &numbers, &mut encoded);
            } else {
                prost::encoding::uint64::encode_repeated(1, &numbers, &mut encoded);
            }
            let mut rest = &encoded[..];
            while !rest.is_empty() {
                append(field(&mut rest).unwrap().1, &mut decoded).unwrap();
            }
            prop_assert_eq!(decoded, numbers);
        }
    }
}

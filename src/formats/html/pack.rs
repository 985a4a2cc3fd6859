//! Columns of numbers as compact text: zigzag varints, deflated, in base64. `page/data.js` unpacks them.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde::ser::{Error, Serialize, Serializer};

/// Numbers that serialize as one packed string.
#[derive(Default)]
pub(super) struct Column(Vec<u8>);

impl Column {
    pub(super) fn push(&mut self, value: i64) {
        let zigzag = (value << 1) ^ (value >> 63);
        prost::encoding::encode_varint(zigzag as u64, &mut self.0);
    }
}

impl FromIterator<i64> for Column {
    fn from_iter<I: IntoIterator<Item = i64>>(values: I) -> Self {
        let mut column = Self::default();
        for value in values {
            column.push(value);
        }
        column
    }
}

impl Serialize for Column {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&deflate(&self.0).map_err(S::Error::custom)?)
    }
}

/// A zlib stream of `bytes`, in base64.
pub(crate) fn deflate(bytes: &[u8]) -> io::Result<String> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(4));
    encoder.write_all(bytes)?;
    Ok(BASE64_STANDARD.encode(encoder.finish()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_encoded_like_protobuf_sint64() {
        assert_eq!(Column::from_iter([0, -1, 1, 75]).0, [0, 1, 2, 0x96, 0x01]);
        assert_eq!(
            Column::from_iter([i64::MIN]).0,
            [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x01]
        );
    }
}

//! Columns of numbers as compact text: zigzag varints, deflated, in base64. `page/data.js` unpacks them.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::bufread::ZlibEncoder;

pub(crate) fn column(values: impl IntoIterator<Item = i64>) -> String {
    deflate(&varints(values))
}

fn varints(values: impl IntoIterator<Item = i64>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for value in values {
        let zigzag = (value << 1) ^ (value >> 63);
        prost::encoding::encode_varint(zigzag as u64, &mut bytes);
    }
    bytes
}

/// A zlib stream of `bytes`, in base64.
pub(crate) fn deflate(bytes: &[u8]) -> String {
    let mut stream = Vec::new();
    ZlibEncoder::new(bytes, Compression::new(4)).read_to_end(&mut stream).expect("memory can be read");
    BASE64_STANDARD.encode(stream)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_encoded_like_protobuf_sint64() {
        assert_eq!(varints([0, -1, 1, 75]), [0, 1, 2, 0x96, 0x01]);
        assert_eq!(varints([i64::MIN]), [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x01]);
    }
}

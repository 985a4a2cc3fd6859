//! Decimal numbers, for the writers whose output is mostly that.

#[inline]
pub(crate) fn push_decimal(text: &mut Vec<u8>, number: i64) {
    text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

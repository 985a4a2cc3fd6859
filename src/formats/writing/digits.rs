//! Decimal numbers, for the writers whose output is mostly that.

const EIGHT_DIGITS: u64 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// Appends a number. Nothing of varying length is copied, which makes it quicker than `itoa`.
#[inline]
pub(crate) fn push_decimal(text: &mut Vec<u8>, number: i64) {
    let magnitude = number as u64;
    if magnitude < EIGHT_DIGITS {
        push_short(text, magnitude);
    } else if magnitude < EIGHT_DIGITS * EIGHT_DIGITS {
        push_short(text, magnitude / EIGHT_DIGITS);
        text.extend_from_slice(&(digits(magnitude % EIGHT_DIGITS) | ZEROS).to_le_bytes());
    } else {
        text.extend_from_slice(number.to_string().as_bytes());
    }
}

#[inline]
fn push_short(text: &mut Vec<u8>, number: u64) {
    let digits = digits(number);
    let leading_zeros = (digits | 1 << 56).trailing_zeros() / 8;
    text.extend_from_slice(&((digits | ZEROS) >> (8 * leading_zeros)).to_le_bytes());
    text.truncate(text.len() - leading_zeros as usize);
}

/// Eight digits, one to a byte with the first lowest: halves, quarters and eighths are each divided at once.
#[inline]
fn digits(number: u64) -> u64 {
    let halves = (number / 10_000) | ((number % 10_000) << 32);
    let hundreds = ((halves * 10_486) >> 20) & 0x7f_0000_007f;
    let quarters = hundreds | ((halves - 100 * hundreds) << 16);
    let tens = ((quarters * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | ((quarters - 10 * tens) << 8)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pushed(number: i64) -> String {
        let mut text = b"x".to_vec();
        push_decimal(&mut text, number);
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn every_half_and_every_power_of_ten_is_right() {
        let powers = (0..19).flat_map(|power| [10i64.pow(power) - 1, 10i64.pow(power)]);
        for number in (0..10_000).map(|half| half * 10_001).chain(powers) {
            assert_eq!(pushed(number), format!("x{number}"));
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn any_number_is_what_format_gives(number: i64, shift in 0..64u32) {
            prop_assert_eq!(pushed(number >> shift), format!("x{}", number >> shift));
        }
    }
}

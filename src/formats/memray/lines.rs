//! CPython's tables from instruction offsets to lines, which memray stores as they are.

use crate::formats::reading::binary::Bytes;
use crate::formats::reading::text::line_number;

const PYTHON_3_10: u32 = 0x030a_0000;
const PYTHON_3_11: u32 = 0x030b_0000;

/// Runs of instructions: where each ends, in the unit of memray's offsets, and its line or 0.
pub(super) struct Lines(Vec<(i64, u32)>);

impl Lines {
    pub(super) fn decode(table: &[u8], first_line: i64, python: u32) -> Self {
        let mut lines = Self(Vec::new());
        let first_line = line_number(first_line).into();
        match python {
            ..PYTHON_3_10 => lines.decode_lnotab(table, first_line),
            PYTHON_3_10..PYTHON_3_11 => lines.decode_linetable(table, first_line),
            // What precedes damage in the table still holds.
            _ => _ = lines.decode_locations(table, first_line),
        }
        lines
    }

    /// The line of the instruction at `offset`, or 0.
    pub(super) fn at(&self, offset: i64) -> u32 {
        let run = self.0.partition_point(|&(end, _)| end <= offset);
        self.0.get(run).filter(|_| offset >= 0).map_or(0, |&(_, line)| line)
    }

    /// To 3.9: pairs of the bytes that stay on the line, and the step to the next line.
    fn decode_lnotab(&mut self, table: &[u8], mut line: i64) {
        let mut end = 0;
        for &[length, step] in table.as_chunks().0 {
            end += i64::from(length);
            self.0.push((end, line_number(line)));
            line += i64::from(step as i8);
        }
        self.0.push((i64::MAX, line_number(line)));
    }

    /// 3.10: pairs of a length in bytes, and the step to its line. Offsets count instructions of two bytes.
    fn decode_linetable(&mut self, table: &[u8], mut line: i64) {
        let mut end = 0;
        for &[length, step] in table.as_chunks().0 {
            end += i64::from(length);
            if step as i8 == i8::MIN {
                self.0.push((end / 2, 0));
            } else {
                line += i64::from(step as i8);
                self.0.push((end / 2, line_number(line)));
            }
        }
    }

    /// From 3.11: an entry starts with the only byte that has its top bit set, `1 FORM(4) LENGTH-1(3)`.
    fn decode_locations(&mut self, table: &[u8], mut line: i64) -> Option<()> {
        let mut end = 0;
        for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
            let mut bytes = Bytes::new(entry, false);
            let first = bytes.u8()?;
            end += 2 * (i64::from(first & 7) + 1);
            let form = first >> 3 & 15;
            line += match form {
                10..=12 => i64::from(form - 10),
                13 | 14 => signed_step(&mut bytes)?,
                _ => 0,
            };
            self.0.push((end, if form == 15 { 0 } else { line_number(line) }));
        }
        Some(())
    }
}

/// Six bits to a byte, the lowest first; the lowest bit of all is the sign.
fn signed_step(bytes: &mut Bytes) -> Option<i64> {
    let mut value = 0;
    for index in 0..6 {
        let byte = bytes.u8()?;
        value |= i64::from(byte & 63) << (6 * index);
        if byte & 64 == 0 {
            break;
        }
    }
    Some(if value & 1 == 1 { -(value >> 1) } else { value >> 1 })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each table has 4 bytes on line 11, 2 on line 51, and 2 on line 12, in a function that starts at 10.
    #[test]
    fn each_version_of_the_table_gives_the_same_lines() {
        let locations = [0x80 | 11 << 3 | 1, 0, 0, 0x80 | 13 << 3, 64 | 16, 1, 0x80 | 13 << 3, 64 | 15, 1];
        for (python, table, offsets) in [
            (0x0309_00f0, &[0, 1, 4, 40, 2, -39i8 as u8][..], [0, 2, 4, 6]),
            (0x030a_00f0, &[4, 1, 2, 40, 2, -39i8 as u8], [0, 1, 2, 3]),
            (0x030d_00f0, &locations, [0, 2, 4, 6]),
        ] {
            let lines = Lines::decode(table, 10, python);
            assert_eq!(offsets.map(|offset| lines.at(offset)), [11, 11, 51, 12], "{python:x}");
            assert_eq!(lines.at(-1), 0);
        }
    }
}

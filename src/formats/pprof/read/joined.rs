//! Profiles that were joined with `cat`. Nothing marks where one ends, and producers order the fields as they like.

use super::wire::{self, Value};

const SAMPLE_TYPE: u64 = 1;
const STRING: u64 = 6;

/// A profile has one run of sample types and one table of strings. Once it has both, the next profile begins at the
/// first field that it cannot have: a second run of types, an empty string, or a single field that it already has.
pub(super) fn profiles(bytes: &[u8]) -> Vec<&[u8]> {
    let mut starts = vec![0];
    let mut seen = [false; 16];
    let mut previous = 0;
    let mut rest = bytes;
    loop {
        let at = bytes.len() - rest.len();
        let Ok((number, value)) = wire::field(&mut rest) else { break };
        let is_foreign = match (number, value) {
            (SAMPLE_TYPE, _) => previous != SAMPLE_TYPE,
            (STRING, Value::Bytes(text)) => text.is_empty(),
            (7..=12 | 14, _) => seen[number as usize],
            _ => false,
        };
        if is_foreign && seen[SAMPLE_TYPE as usize] && seen[STRING as usize] {
            starts.push(at);
            seen = [false; 16];
        }
        seen[number.min(15) as usize] = true;
        previous = number;
    }
    // What follows the last whole profile is a part of it.
    if starts.len() > 1 && !(seen[SAMPLE_TYPE as usize] && seen[STRING as usize]) {
        starts.pop();
    }
    starts.push(bytes.len());
    starts.windows(2).map(|bounds| &bytes[bounds[0]..bounds[1]]).collect()
}

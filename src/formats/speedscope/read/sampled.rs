//! A sampled profile: a list of stacks, and a list of their weights.

use itertools::Itertools;

use super::{Cost, NOT_AN_INDEX, Stacks, frame_index};
use crate::formats::reading::fractions::Amount;
use crate::formats::reading::json::{Number, Walker, plain_integer};
use crate::formats::reading::prefix::{Prefix, common_length};
use crate::formats::reading::{Fault, Position, Sink, check_depth};
use crate::ir::{Map, StackId};
use crate::limits;

/// The two lists come one after the other, so the first has to be kept.
#[derive(Default)]
pub(super) struct Samples {
    /// Each sample's stack.
    stacks: Vec<u32>,
    /// Runs of equal weights: the weight, and how many samples in a row have it.
    weights: Vec<(Number, usize)>,
}

impl Samples {
    pub(super) fn read_stacks(
        &mut self,
        walker: &mut Walker,
        sink: &Sink,
        stacks: &mut Stacks,
    ) -> Result<(), Fault> {
        let mut previous = Prefix::default();
        walker.array(|walker| {
            let child = |parent, frame| stacks.child(parent, frame);
            let (stack, length) = match plain_stack(&mut previous, walker.input.fill(4096), child) {
                Some(plain) => plain,
                None => (any_stack(walker, stacks)?, 0),
            };
            walker.input.advance(length);
            self.stacks.push(stack);
            sink.check_memory(stacks.footprint() + 8 * self.stacks.len())
        })
    }

    pub(super) fn read_weights(&mut self, walker: &mut Walker, sink: &Sink) -> Result<(), Fault> {
        walker.array(|walker| {
            let (repeats, length) = repeated_items(walker.input.window());
            walker.input.advance(length);
            let weight = walker.number()?;
            if weight.as_f64() < 0.0 {
                return Err(walker.fault("a weight is negative"));
            }
            match self.weights.last_mut() {
                Some((last, count)) if *last == weight => *count += repeats + 1,
                _ => self.weights.push((weight, repeats + 1)),
            }
            sink.check_memory(48 * self.weights.len())
        })
    }

    /// Each stack's weights, added up in the base unit. For a log, each sample's.
    pub(super) fn costs(self, factor: i64, sink: &mut Sink, at: Position) -> Result<Vec<Cost>, Fault> {
        let samples = self.stacks.len();
        let weights: usize = self.weights.iter().map(|&(_, count)| count).sum();
        if samples != weights {
            let advice = "if `rbspy --subprocesses` wrote this, record in its collapsed format";
            let cause = format!("a profile has {samples} samples but {weights} weights; {advice}");
            return Err(Fault::new(at, cause));
        }
        sink.findings.samples += samples as u64;
        let mut sums = Map::<u32, Amount>::default();
        let mut stacks = self.stacks.into_iter();
        let mut each = Vec::new();
        let mut passed = Amount::default();
        for (weight, count) in self.weights {
            let amount = match weight {
                Number::Integer(weight) => weight.checked_mul(factor).map(Amount::whole),
                Number::Float(weight) => Amount::of(weight * factor as f64),
            };
            let weight = amount.ok_or_else(|| Fault::too_large(at))?;
            for stack in stacks.by_ref().take(count) {
                if sink.log.is_some() {
                    each.push(Cost { stack, amount: weight, calls: 0, start: passed.whole });
                    passed = passed.checked_add(weight).ok_or_else(|| Fault::too_large(at))?;
                    continue;
                }
                let sum = sums.entry(stack).or_default();
                *sum = sum.checked_add(weight).ok_or_else(|| Fault::too_large(at))?;
            }
        }
        let sums = sums.into_iter().sorted_unstable_by_key(|&(stack, _)| stack);
        each.extend(sums.map(|(stack, amount)| Cost { stack, amount, calls: 0, start: 0 }));
        Ok(each)
    }
}

/// How often the number at the start of a list's text is repeated straight after it, and the bytes before
/// the last repeat. Text that equals itself moved by one item consists of that item: `5,5,5,7` gives 2 and 4.
fn repeated_items(text: &[u8]) -> (usize, usize) {
    let is_in_number = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'e');
    let digits = text.iter().take_while(is_in_number).count();
    let Some(after_comma) = text[digits..].strip_prefix(b",") else { return (0, 0) };
    let item_bytes = text.len() - after_comma.trim_ascii_start().len();
    let repeats = common_length(text, &text[item_bytes..]) / item_bytes;
    (repeats, repeats * item_bytes)
}

/// Reads `[1,2,3]` or `[1, 2, 3]` if all of it is at hand, and returns its stack and its length. What it shares with
/// the `previous` one is not parsed again. With serde_json, converting a file of 120 MB takes over twice as long.
#[inline]
fn plain_stack(
    previous: &mut Prefix,
    bytes: &[u8],
    mut child: impl FnMut(u32, u32) -> u32,
) -> Option<(u32, usize)> {
    let inside = bytes.strip_prefix(b"[")?;
    let length = memchr::memchr(b']', inside)?;
    previous.replace(&inside[..length], b',');
    let (mut start, StackId(mut stack)) = previous.resume();
    while start <= length {
        let (index, end) = plain_integer(inside, start + usize::from(inside[start] == b' '))?;
        if end < length && inside[end] != b',' || previous.depth() == limits::STACK_DEPTH {
            return None;
        }
        stack = child(stack, index.try_into().ok()?);
        previous.mark(end, StackId(stack));
        start = end + 1;
    }
    Some((stack, length + 2))
}

/// Reads a stack in any layout and of any length.
fn any_stack(walker: &mut Walker, stacks: &mut Stacks) -> Result<u32, Fault> {
    let mut stack = 0;
    let mut depth = 0;
    walker.array(|walker| {
        stack = stacks.child(stack, frame_index(walker.number()?).ok_or_else(|| walker.fault(NOT_AN_INDEX))?);
        depth += 1;
        check_depth(depth, walker.position())
    })?;
    Ok(stack)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn the_items_that_are_passed_over_equal_the_next(text in "(1{1,2}(\\.5)?, ?){0,8}1{1,2}\\]") {
            let all: Vec<f64> = serde_json::from_str(&format!("[{text}")).unwrap();
            let (repeats, length) = repeated_items(text.as_bytes());
            let rest: Vec<f64> = serde_json::from_str(&format!("[{}", &text[length..])).unwrap();
            prop_assert_eq!([vec![rest[0]; repeats], rest].concat(), all);
        }

        #[test]
        fn the_fast_path_agrees_with_serde_json(
            texts in prop::collection::vec("\\[([0-2]{1,2}, ?){0,4}[-0-2.]{0,2},?\\]?", 1..20),
        ) {
            let mut previous = Prefix::default();
            let mut trie = crate::ir::Trie::default();
            for text in texts {
                if let Some((stack, length)) = plain_stack(&mut previous, text.as_bytes(), |a, b| trie.child(a, b)) {
                    let frames: Vec<u32> = serde_json::from_str(&text[..length]).unwrap();
                    prop_assert_eq!(stack, frames.into_iter().fold(0, |parent, frame| trie.child(parent, frame)));
                } else {
                    let frames = serde_json::from_str::<Vec<u32>>(&text).unwrap_or_default();
                    prop_assert!(frames.is_empty() || text.contains('-'), "{text}");
                }
            }
        }
    }
}

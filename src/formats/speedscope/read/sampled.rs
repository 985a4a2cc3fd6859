//! A sampled profile: a list of stacks, and a list of their weights.

use itertools::Itertools;

use super::{Cost, NOT_AN_INDEX, Stacks, frame_index};
use crate::formats::reading::fractions::Amount;
use crate::formats::reading::json::{Number, Walker, plain_integer};
use crate::formats::reading::prefix::common_length;
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::Map;
use crate::limits;

/// The two lists come one after the other, so the first has to be kept.
#[derive(Default)]
pub(super) struct Samples {
    /// Each sample's stack.
    pub stacks: Vec<u32>,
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
        let mut previous = Previous::default();
        walker.array(|walker| {
            let child = |parent, frame| stacks.child(parent, frame);
            let (stack, length) = match previous.plain_stack(walker.input.fill(4096), child) {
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
    pub(super) fn costs(self, factor: i64, is_logged: bool, at: Position) -> Result<Vec<Cost>, Fault> {
        let samples = self.stacks.len();
        let weights: usize = self.weights.iter().map(|&(_, count)| count).sum();
        if samples != weights {
            let advice = "if `rbspy --subprocesses` wrote this, record in its collapsed format";
            let cause = format!("a profile has {samples} samples but {weights} weights; {advice}");
            return Err(Fault::new(at, cause));
        }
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
                if is_logged {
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

/// The previous sample. The next one usually starts with most of its text, which is then not parsed again.
#[derive(Default)]
struct Previous {
    text: Vec<u8>,
    /// Where each index ends in the text, and the stack up to there.
    marks: Vec<(usize, u32)>,
    /// The indexes that follow the common start, and where each ends.
    further: Vec<(usize, u32)>,
}

impl Previous {
    /// Reads `[1,2,3]` or `[1, 2, 3]` if all of it is at hand, and returns its stack and its length.
    /// With serde_json in its place, converting a file of 120 MB takes over twice as long.
    #[inline]
    fn plain_stack(&mut self, bytes: &[u8], mut child: impl FnMut(u32, u32) -> u32) -> Option<(u32, usize)> {
        if !bytes.starts_with(b"[") {
            return None;
        }
        // An index is the same only if the comma or bracket after it is too.
        let common = common_length(&self.text, bytes);
        while self.marks.pop_if(|&mut (end, _)| end >= common).is_some() {}
        let (mut end, mut stack) = self.marks.last().copied().unwrap_or_default();
        self.further.clear();
        while bytes[end] != b']' {
            if end > 0 && bytes[end] != b',' || self.marks.len() + self.further.len() == limits::STACK_DEPTH {
                return None;
            }
            let start = end + 1 + usize::from(bytes.get(end + 1) == Some(&b' '));
            let (index, index_end) = plain_integer(bytes, start)?;
            end = index_end;
            self.further.push((end, index.try_into().ok()?));
        }
        for &(end, frame) in &self.further {
            stack = child(stack, frame);
            self.marks.push((end, stack));
        }
        self.text.truncate(common.min(end + 1));
        self.text.extend_from_slice(&bytes[self.text.len()..=end]);
        Some((stack, end + 1))
    }
}

/// Reads a stack in any layout and of any length.
fn any_stack(walker: &mut Walker, stacks: &mut Stacks) -> Result<u32, Fault> {
    let mut stack = 0;
    let mut depth = 0;
    walker.array(|walker| {
        stack = stacks.child(stack, frame_index(walker.number()?).ok_or_else(|| walker.fault(NOT_AN_INDEX))?);
        depth += 1;
        if depth > limits::STACK_DEPTH { Err(Fault::too_deep(walker.position())) } else { Ok(()) }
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
            let mut previous = Previous::default();
            let mut trie = crate::ir::Trie::default();
            for text in texts {
                if let Some((stack, length)) = previous.plain_stack(text.as_bytes(), |a, b| trie.child(a, b)) {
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

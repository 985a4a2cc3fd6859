//! A sampled profile: a list of stacks, and a list of their weights.

use super::{Cost, NOT_AN_INDEX, Stacks, frame_index};
use crate::formats::reading::fractions::Amount;
use crate::formats::reading::json::{Number, Walker, plain_integer};
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::Map;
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
    pub(super) fn len(&self) -> usize {
        self.stacks.len()
    }

    pub(super) fn read_stacks(
        &mut self,
        walker: &mut Walker,
        sink: &Sink,
        stacks: &mut Stacks,
    ) -> Result<(), Fault> {
        let mut frames = Vec::new();
        // The previous sample's frames, each with the stack up to it. The next sample usually shares most.
        let mut previous: Vec<(u32, u32)> = Vec::new();
        walker.array(|walker| {
            frames.clear();
            match plain_stack(walker.input.fill(4096), &mut frames) {
                Some(length) => walker.input.advance(length),
                None => any_stack(walker, &mut frames)?,
            }
            let shared =
                previous.iter().zip(&frames).take_while(|((known, _), frame)| known == *frame).count();
            previous.truncate(shared);
            let mut stack = previous.last().map_or(0, |&(_, stack)| stack);
            for &frame in &frames[shared..] {
                stack = stacks.child(stack, frame);
                previous.push((frame, stack));
            }
            self.stacks.push(stack);
            sink.check_memory(stacks.footprint() + 8 * self.stacks.len())
        })
    }

    pub(super) fn read_weights(&mut self, walker: &mut Walker, sink: &Sink) -> Result<(), Fault> {
        walker.array(|walker| {
            let weight = walker.number()?;
            if weight.as_f64() < 0.0 {
                return Err(walker.fault("a weight is negative"));
            }
            match self.weights.last_mut() {
                Some((last, count)) if *last == weight => *count += 1,
                _ => self.weights.push((weight, 1)),
            }
            sink.check_memory(48 * self.weights.len())
        })
    }

    /// Each stack's weights, added up in the base unit.
    pub(super) fn costs(self, factor: i64, at: Position) -> Result<Vec<Cost>, Fault> {
        let samples = self.len();
        let weights: usize = self.weights.iter().map(|&(_, count)| count).sum();
        if samples != weights {
            let advice = "if `rbspy --subprocesses` wrote this, record in its collapsed format";
            let cause = format!("a profile has {samples} samples but {weights} weights; {advice}");
            return Err(Fault::new(at, cause));
        }
        let mut sums = Map::<u32, Amount>::default();
        let mut stacks = self.stacks.into_iter();
        for (weight, count) in self.weights {
            let amount = match weight {
                Number::Integer(weight) => weight.checked_mul(factor).map(Amount::whole),
                Number::Float(weight) => Amount::of(weight * factor as f64),
            };
            let weight = amount.ok_or_else(|| Fault::too_large(at))?;
            for stack in stacks.by_ref().take(count) {
                let sum = sums.entry(stack).or_default();
                *sum = sum.checked_add(weight).ok_or_else(|| Fault::too_large(at))?;
            }
        }
        let mut costs: Vec<_> =
            sums.into_iter().map(|(stack, amount)| Cost { stack, amount, calls: 0 }).collect();
        costs.sort_unstable_by_key(|cost| cost.stack);
        Ok(costs)
    }
}

/// Reads `[1,2,3]` or `[1, 2, 3]` if all of it is at hand, and returns its length.
/// With serde_json in its place, converting a file of 120 MB takes twice as long.
#[inline]
fn plain_stack(bytes: &[u8], frames: &mut Vec<u32>) -> Option<usize> {
    if !bytes.starts_with(b"[") {
        return None;
    }
    let mut at = 1;
    while frames.len() < limits::STACK_DEPTH {
        let (index, end) = plain_integer(bytes, at)?;
        frames.push(index.try_into().ok()?);
        match bytes[end] {
            b',' => at = end + 1 + usize::from(bytes.get(end + 1) == Some(&b' ')),
            b']' => return Some(end + 1),
            _ => break,
        }
    }
    None
}

/// Reads a stack in any layout and of any length.
fn any_stack(walker: &mut Walker, frames: &mut Vec<u32>) -> Result<(), Fault> {
    frames.clear();
    walker.array(|walker| {
        let index = walker.number()?;
        frames.push(frame_index(index).ok_or_else(|| walker.fault(NOT_AN_INDEX))?);
        if frames.len() > limits::STACK_DEPTH {
            return Err(Fault::too_deep(walker.position()));
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn the_fast_path_agrees_with_serde_json(text in "\\[([0-9]{1,3}, ?){0,4}[-0-9.]{0,3},?\\]?") {
            let mut frames = Vec::new();
            if let Some(length) = plain_stack(text.as_bytes(), &mut frames) {
                prop_assert_eq!(serde_json::from_str::<Vec<u32>>(&text[..length]).ok(), Some(frames));
            }
        }
    }
}

//! A sampled profile: a list of stacks, and a list of their weights.

use super::{Cost, Stacks};
use crate::formats::reading::json::{Number, Walker, plain_integer};
use crate::formats::reading::{Fault, Position, Sink};
use crate::limits;

/// The two lists come one after the other, so the first has to be kept.
#[derive(Default)]
pub(super) struct Samples {
    nodes: Vec<u32>,
    /// Runs of equal weights.
    weights: Vec<(Number, usize)>,
}

impl Samples {
    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn read_stacks(
        &mut self,
        walker: &mut Walker,
        sink: &Sink,
        stacks: &mut Stacks,
    ) -> Result<(), Fault> {
        // The previous stack's frames and nodes, of which the next usually shares most.
        let (mut path, mut frames) = (Vec::<(u32, u32)>::new(), Vec::new());
        walker.array(|walker| {
            frames.clear();
            match plain_stack(walker.input.fill(4096), &mut frames) {
                Some(length) => walker.input.advance(length),
                None => any_stack(walker, &mut frames)?,
            }
            path.truncate(path.iter().zip(&frames).take_while(|(known, frame)| known.0 == **frame).count());
            let mut node = path.last().map_or(0, |last| last.1);
            for &frame in &frames[path.len()..] {
                node = stacks.child(node, frame);
                path.push((frame, node));
            }
            self.nodes.push(node);
            sink.check_memory(stacks.footprint() + 8 * self.nodes.len())
        })
    }

    pub(super) fn read_weights(&mut self, walker: &mut Walker, sink: &Sink) -> Result<(), Fault> {
        walker.array(|walker| {
            let weight = walker.number()?;
            match self.weights.last_mut() {
                _ if weight.as_f64() < 0.0 => return Err(walker.fault("a weight is negative")),
                Some((last, count)) if *last == weight => *count += 1,
                _ => self.weights.push((weight, 1)),
            }
            sink.check_memory(48 * self.weights.len())
        })
    }

    pub(super) fn costs(self, factor: i64, at: Position) -> Result<Vec<Cost>, Fault> {
        let (stacks, weights) = (self.nodes.len(), self.weights.iter().map(|run| run.1).sum::<usize>());
        if stacks != weights {
            let advice = "if `rbspy --subprocesses` wrote this, record in its collapsed format";
            return Err(Fault::new(
                at,
                format!("a profile has {stacks} samples but {weights} weights; {advice}"),
            ));
        }
        let mut sums = crate::ir::Map::<u32, i64>::default();
        let mut nodes = self.nodes.into_iter();
        for (weight, count) in self.weights {
            let weight = weight.times(factor).ok_or_else(|| Fault::too_large(at))?;
            for node in nodes.by_ref().take(count) {
                let sum = sums.entry(node).or_default();
                *sum = sum.checked_add(weight).ok_or_else(|| Fault::too_large(at))?;
            }
        }
        let mut costs: Vec<Cost> = sums.into_iter().map(|(node, sum)| (node, sum, 0)).collect();
        costs.sort_unstable();
        Ok(costs)
    }
}

/// Reads `[1,2,3]` or `[1, 2, 3]` if all of it is at hand, and returns its length.
#[inline]
fn plain_stack(bytes: &[u8], frames: &mut Vec<u32>) -> Option<usize> {
    let mut at = bytes.starts_with(b"[").then_some(1)?;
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

fn any_stack(walker: &mut Walker, frames: &mut Vec<u32>) -> Result<(), Fault> {
    frames.clear();
    walker.array(|walker| {
        let index = walker.number()?;
        frames.push(frame_index(index).ok_or_else(|| walker.fault("a frame's index is not one"))?);
        if frames.len() > limits::STACK_DEPTH { Err(Fault::too_deep(walker.position())) } else { Ok(()) }
    })
}

pub(super) fn frame_index(number: Number) -> Option<u32> {
    number.times(1).filter(|&index| index as f64 == number.as_f64())?.try_into().ok()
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

//! Costs that are not whole numbers of their base unit. They are summed before they are rounded.
//!
//! Rounding the running sum keeps the total: five stacks of 0.4 become 0, 1, 0, 1, 0. Stacks that end in the
//! same function come in a row, so each function's self cost is off by less than 1 too.

use super::text::rounded;
use super::{Sink, When};
use crate::ir::{GroupId, Interner, MetricId, StackId};

/// A fraction is kept in so many parts of one.
const PARTS: i64 = 1_000_000_000;

/// A cost in its base unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Amount {
    pub whole: i64,
    /// The rest, in billionths.
    pub fraction: i64,
}

impl Amount {
    pub(crate) fn whole(whole: i64) -> Self {
        Self { whole, fraction: 0 }
    }

    /// `None` means that it is too large.
    pub(crate) fn of(value: f64) -> Option<Self> {
        // 1.1 s times 10^9 is not quite a whole number in floating point.
        let is_whole = (value - value.round()).abs() <= value.abs() * 4.0 * f64::EPSILON;
        if is_whole {
            return rounded(value).map(Self::whole);
        }
        let fraction = rounded((value - value.floor()) * PARTS as f64)?;
        Some(Self { whole: rounded(value.floor())?, fraction })
    }

    #[inline]
    pub(crate) fn checked_add(self, other: Self) -> Option<Self> {
        Some(Self {
            whole: self.whole.checked_add(other.whole)?,
            fraction: self.fraction.checked_add(other.fraction)?,
        })
    }
}

/// What a cost is added to.
type Sample = (MetricId, GroupId, StackId);

/// The fractions of one file's samples.
#[derive(Default)]
pub(crate) struct Fractions {
    /// In the order of the file, which unlike the builder's ids does not depend on other files.
    samples: Interner<Sample>,
    /// What each has left over, and when it last had a fraction.
    rests: Vec<(i64, Option<When>)>,
}

impl Fractions {
    /// Stages the whole part of a cost, and keeps the rest until it adds up to 1. A format without an order has no `when`.
    #[inline]
    pub(crate) fn add(&mut self, sink: &mut Sink, when: Option<When>, sample: Sample, mut amount: Amount) {
        if amount.fraction != 0 {
            let index = self.samples.intern(sample) as usize;
            self.rests.resize(self.samples.len(), (0, None));
            let sum = self.rests[index].0.saturating_add(amount.fraction);
            amount.whole = amount.whole.saturating_add(sum / PARTS);
            self.rests[index] = (sum % PARTS, when);
        }
        stage(sink, when, sample, amount.whole);
    }

    /// Stages what the rests add up to.
    pub(crate) fn finish(self, sink: &mut Sink) {
        let mut leaves = Interner::default();
        let mut order = Vec::with_capacity(self.rests.len());
        for (index, &(metric, _, stack)) in self.samples.iter().enumerate() {
            let leaf = sink.builder.pop(stack).map(|(_, frame)| sink.builder.function_of(frame));
            order.push((metric, leaves.intern(leaf), index));
        }
        order.sort_unstable();
        for of_metric in order.chunk_by(|a, b| a.0 == b.0) {
            let mut carried = PARTS / 2;
            for &(_, _, index) in of_metric {
                let (rest, when) = self.rests[index];
                stage(sink, when, self.samples[index], (carried + rest) / PARTS);
                carried = (carried + rest) % PARTS;
            }
        }
    }
}

#[inline]
fn stage(sink: &mut Sink, when: Option<When>, (metric, group, stack): Sample, value: i64) {
    match when {
        Some(when) => sink.add(when, group, stack, &[(metric, value)]),
        None => sink.builder.add(group, stack, metric, value),
    }
}

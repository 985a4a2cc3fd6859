//! Costs that are not whole numbers of their base unit. They are summed before they are rounded.
//!
//! Rounding the running sum keeps the total: five stacks of 0.4 become 0, 1, 0, 1, 0. Stacks that end in the
//! same function come in a row, so each function's self cost is off by less than 1 too.

use super::text::rounded;
use super::{Sink, When};
use crate::ir::{Builder, GroupId, Interner, MetricId, StackId};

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

/// The fractions of one file's samples.
#[derive(Default)]
pub(crate) struct Fractions {
    /// In the order of the file, which unlike the builder's ids does not depend on other files.
    samples: Interner<(MetricId, GroupId, StackId)>,
    sums: Vec<i128>,
    /// For each sample of a log, when it last had a fraction.
    latest: Vec<When>,
}

impl Fractions {
    /// Stages the whole part of a cost, and keeps the rest.
    #[inline]
    pub(crate) fn add(
        &mut self,
        builder: &mut Builder,
        group: GroupId,
        stack: StackId,
        metric: MetricId,
        amount: Amount,
    ) {
        builder.add(group, stack, metric, amount.whole);
        if amount.fraction != 0 {
            let index = self.samples.intern((metric, group, stack)) as usize;
            self.sums.resize(self.samples.len(), 0);
            self.sums[index] += i128::from(amount.fraction);
        }
    }

    /// The same through a log. A stack's fractions count as soon as they add up to 1.
    pub(crate) fn log(
        &mut self,
        sink: &mut Sink,
        when: When,
        sample: (MetricId, GroupId, StackId),
        amount: Amount,
    ) {
        let mut whole = amount.whole;
        if amount.fraction != 0 {
            let index = self.samples.intern(sample) as usize;
            self.sums.resize(self.samples.len(), 0);
            self.latest.resize(self.samples.len(), when);
            let sum = self.sums[index] as i64 + amount.fraction;
            whole = whole.saturating_add(sum / PARTS);
            self.sums[index] = (sum % PARTS).into();
            self.latest[index] = when;
        }
        let (metric, group, stack) = sample;
        sink.add(when, group, stack, &[(metric, whole)]);
    }

    /// Stages what the fractions add up to.
    pub(crate) fn finish(self, sink: &mut Sink) {
        let mut leaves = Interner::default();
        let mut order = Vec::with_capacity(self.sums.len());
        for (index, &(metric, _, stack)) in self.samples.iter().enumerate() {
            let leaf = sink.builder.pop(stack).map(|(_, frame)| sink.builder.function_of(frame));
            order.push((metric, leaves.intern(leaf), index));
        }
        order.sort_unstable();
        let parts = i128::from(PARTS);
        for of_metric in order.chunk_by(|a, b| a.0 == b.0) {
            let mut carried = parts / 2;
            for &(_, _, index) in of_metric {
                let (metric, group, stack) = self.samples[index];
                carried += self.sums[index];
                let whole = (carried / parts) as i64;
                match self.latest.get(index) {
                    Some(&when) => sink.add(when, group, stack, &[(metric, whole)]),
                    None => sink.builder.add(group, stack, metric, whole),
                }
                carried %= parts;
            }
        }
    }
}

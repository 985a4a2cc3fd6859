//! Costs that are not whole numbers of their base unit. They are summed before they are rounded.
//!
//! Rounding the running sum keeps the total: five stacks of 0.4 become 0, 1, 0, 1, 0. Stacks that end in the
//! same function come in a row, so each function's self cost is off by less than 1 too.

use super::text::rounded;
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
        Some(Self {
            whole: rounded(value.floor())?,
            fraction: rounded((value - value.floor()) * PARTS as f64)?,
        })
    }

    pub(crate) fn rounded(self) -> i64 {
        self.whole.saturating_add(self.fraction.saturating_add(PARTS / 2) / PARTS)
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

    /// Stages what the fractions add up to.
    pub(crate) fn finish(self, builder: &mut Builder) {
        let mut leaves = Interner::default();
        let mut order = Vec::with_capacity(self.sums.len());
        for (index, &(metric, _, stack)) in self.samples.iter().enumerate() {
            let leaf = builder.pop(stack).map(|(_, frame)| builder.function_of(frame));
            order.push((metric, leaves.intern(leaf), index));
        }
        order.sort_unstable();
        let parts = i128::from(PARTS);
        for of_metric in order.chunk_by(|a, b| a.0 == b.0) {
            let mut carried = parts / 2;
            for &(_, _, index) in of_metric {
                let (metric, group, stack) = self.samples[index];
                carried += self.sums[index];
                builder.add(group, stack, metric, (carried / parts) as i64);
                carried %= parts;
            }
        }
    }
}

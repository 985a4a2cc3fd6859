//! The samples that the kernel dropped. It reports them twice: a full buffer counts the records of all its events
//! together, and since Linux 6.0 each event counts its own samples, which perf writes down at the end.

use super::attr::Attrs;
use super::records::{READ_LOST, Record, kind};
use crate::ir::Map;

/// In `misc`: the user's own filter dropped the samples.
const FILTERED: u16 = 1 << 15;

#[derive(Default)]
pub(super) struct Losses {
    of_buffers: u64,
    of_events: Map<usize, u64>,
}

/// What the samples of one event add up to.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    pub samples: i64,
    pub periods: i64,
}

impl Losses {
    pub(super) fn note(&mut self, record: Record, attrs: &Attrs) {
        let mut body = record.body;
        let count = if record.kind == kind::LOST {
            let _id = body.u64();
            &mut self.of_buffers
        } else if record.misc & FILTERED == 0 {
            self.of_events.entry(attrs.number_of(body, false).unwrap_or(0)).or_default()
        } else {
            return;
        };
        *count = count.saturating_add(body.u64().unwrap_or(0));
    }

    /// What each event lost, from what each `kept`. A lost sample is given the mean period of the others. Where only
    /// the buffers have counted, events share the loss as they share the samples.
    pub(super) fn by_event(&self, kept: &[Sums], attrs: &Attrs) -> Option<Vec<Sums>> {
        let have_counted = self
            .of_events
            .keys()
            .any(|&attr| attrs.all.get(attr).is_some_and(|attr| attr.read_format & READ_LOST != 0));
        let shared = if have_counted { 0 } else { self.of_buffers };
        let all_kept = kept.iter().map(|sums| sums.samples).sum();
        let mut losses = Vec::new();
        for (attr, kept) in kept.iter().enumerate() {
            let own = i64::try_from(self.of_events.get(&attr).copied().unwrap_or(0)).ok()?;
            let samples = own.checked_add(scaled(shared.try_into().ok()?, kept.samples, all_kept)?)?;
            // Where samples read the counters, the next one has what a lost one would have had.
            let periods = if attrs.all[attr].has(super::attr::READ) { 0 } else { kept.periods };
            losses.push(Sums { samples, periods: scaled(periods, samples, kept.samples)? });
        }
        Some(losses)
    }
}

fn scaled(value: i64, numerator: i64, denominator: i64) -> Option<i64> {
    (i128::from(value) * i128::from(numerator) / i128::from(denominator.max(1))).try_into().ok()
}

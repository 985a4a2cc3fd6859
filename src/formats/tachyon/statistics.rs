//! What the sampler says of its own work. At a *tick* it takes a sample of each thread. It misses ticks when it
//! falls behind, and a tick fails when a stack changes while it is read.

use super::Header;
use crate::formats::reading::binary::Bytes;
use crate::formats::reading::text::rounded;

#[derive(Default)]
pub(super) struct Statistics {
    pub duration_ns: Option<i64>,
    /// The ticks that failed or were missed.
    pub lost_ticks: i64,
    good_ticks: i64,
}

impl Statistics {
    /// They stand before the footer, and end in a signature, a version and their size.
    pub(super) fn parse(before_footer: &[u8], header: &Header) -> Option<Self> {
        let trailer = before_footer.last_chunk::<16>()?.strip_prefix(b"TACHSTAT")?;
        let size = Bytes::new(&trailer[4..], header.is_big_endian).u32()?;
        let start = before_footer.len().checked_sub(size as usize)?;
        let mut fields =
            Bytes::new(before_footer.get(start..before_footer.len() - 16)?, header.is_big_endian);
        let mut number = || fields.u64().map(f64::from_bits);
        let seconds = number()?;
        let tried = (seconds * number()?).round();
        let failed = tried * number().unwrap_or(0.0) / 100.0;
        let due = (seconds * 1e6 / header.interval_us as f64).floor().max(tried);
        let good_ticks = rounded(tried - failed)?.max(0);
        Some(Self {
            duration_ns: rounded(seconds * 1e9).filter(|&duration| duration > 0),
            lost_ticks: rounded(due)?.saturating_sub(good_ticks).max(0),
            good_ticks,
        })
    }

    /// The samples that a thread lost, which has so many. One that lived through half of the good ticks is taken to
    /// have lived through half of the lost ones.
    pub(super) fn lost_beside(&self, samples: i64) -> i64 {
        let share = (samples as f64 / self.good_ticks as f64).min(1.0);
        rounded(share * self.lost_ticks as f64).unwrap_or(0)
    }

    pub(super) fn warning(&self) -> Option<String> {
        let lost = self.lost_ticks;
        let all = lost.saturating_add(self.good_ticks);
        (lost > 0).then(|| {
            format!("the sampler lost {lost} of {all} samples; record with --blocking, or a lower -r")
        })
    }
}

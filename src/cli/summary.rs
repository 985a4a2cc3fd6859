//! The line that ends a conversion.

use crate::frontend::percent;
use crate::{Metric, Profile};

/// Each metric's total as it was read.
pub(super) struct TotalsRead(Vec<(Metric, i64)>);

impl TotalsRead {
    pub(super) fn of(profile: &Profile) -> Self {
        let metrics = profile.metrics().iter().cloned();
        Self(metrics.zip(profile.metric_ids().map(|metric| profile.total(metric))).collect())
    }

    /// The counts of files, the total of the `shaped` profile, and how much of what was read is gone.
    pub(super) fn summary(&self, shaped: &Profile) -> String {
        let index = shaped.default_metric();
        let metric = &shaped.metrics()[index];
        let total = shaped.total(index);
        let mut text = format!(
            "{}; {} {}",
            shaped.account().summary(),
            shaped.metric_name(index),
            metric.unit.format(total)
        );
        if let Some(&(_, read)) =
            self.0.iter().find(|(known, read)| known == metric && read.abs() > total.abs())
        {
            let removed = read - total;
            text += &format!(
                ", after filters removed {} ({})",
                metric.unit.format(removed),
                percent(removed, read)
            );
        }
        text
    }
}

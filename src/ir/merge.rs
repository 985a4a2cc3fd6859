//! Several finished profiles as one.

use std::sync::Arc;

use super::*;
use crate::error::Error;

impl Profile {
    /// Adds profiles up, as reading all their inputs at once would have.
    ///
    /// Only identical functions are joined, so merge first and [`shape`](Self::shape) afterwards. Nothing is
    /// left out as a repeat: a profile that is given twice counts twice. The order does not matter.
    ///
    /// # Errors
    /// If a sum overflows, or there are more metrics than the limit.
    pub fn merge<'a>(profiles: impl IntoIterator<Item = &'a Self>) -> Result<Self, Error> {
        let profiles: Vec<&Self> = profiles.into_iter().collect();
        let mut merger = Merger::default();
        // A profile of no usable input has a metric only because every profile needs one.
        for profile in profiles.iter().filter(|profile| !profile.about.recordings.is_empty()) {
            merger.add(profile, |group| group)?;
        }
        Ok(Self { about: About::merged(&profiles), ..merger.finish()? })
    }
}

/// The sum of the magnitudes of one metric's values and of the call counts.
fn magnitude(profile: &Profile, metric: MetricId) -> u64 {
    let own = profile.samples.column(metric).chain(profile.graph.own.column(metric));
    let nodes = profile.graph.node_rows().flat_map(|node| [node.calls().total, node.inclusive()[metric]]);
    let edges = profile.graph.edge_rows().flat_map(|edge| {
        let cost = edge.cost(metric);
        [edge.calls().total, cost.own, cost.inclusive]
    });
    own.chain(nodes).chain(edges).fold(0, |sum, value| sum.saturating_add(value.unsigned_abs()))
}

/// Adds up the costs of profiles one at a time, so that they need not all be held.
#[derive(Default)]
pub(crate) struct Merger(Builder);

impl Merger {
    /// `regroup` can change each of the profile's groups.
    pub(crate) fn add(
        &mut self,
        profile: &Profile,
        regroup: impl Fn(Group) -> Group,
    ) -> Result<(), TooLarge> {
        let mut columns = Vec::new();
        for (from, metric) in profile.metric_ids().zip(&profile.metrics) {
            let id = self.0.intern_metric(metric)?.index();
            self.0.establish(id, metric.kind, magnitude(profile, from));
            columns.push((from.index(), id));
        }
        let mut copier = Copier::with_columns(profile, std::mem::take(&mut self.0), columns);
        copier.regroup(|group| Some(regroup(group)));
        copier.everything();
        self.0 = copier.into_builder();
        Ok(())
    }

    /// The sum, which says nothing of its inputs yet.
    pub(crate) fn finish(self) -> Result<Profile, TooLarge> {
        self.0.finish()
    }
}

impl About {
    pub(crate) fn merged(profiles: &[&Profile]) -> Self {
        let mut recordings = Vec::new();
        let mut notes = Vec::new();
        let mut account = Account::default();
        for Profile { about, .. } in profiles {
            recordings.extend_from_slice(&about.recordings);
            notes.extend_from_slice(&about.notes);
            account.entries.extend_from_slice(&about.account.entries);
            account.warnings.extend_from_slice(&about.account.warnings);
            account.notes.extend_from_slice(&about.account.notes);
            account.details.extend_from_slice(&about.account.details);
            account.directories.extend_from_slice(&about.account.directories);
        }
        recordings.sort();
        account
            .entries
            .sort_by(|a, b| (&a.path, a.status, &a.messages).cmp(&(&b.path, b.status, &b.messages)));
        account.directories.sort();
        for texts in [&mut notes, &mut account.warnings, &mut account.notes, &mut account.details] {
            texts.sort();
            texts.dedup();
        }
        Self { recordings: Arc::new(recordings), account: Arc::new(account), notes, ..Self::default() }
    }
}

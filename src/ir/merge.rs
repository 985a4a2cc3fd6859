//! Several finished profiles as one.

use std::sync::Arc;

use super::profile::About;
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
        Ok(Self::merge_regrouped(&profiles, |_, _| {})?)
    }

    /// The same, where `regroup` can change each group, and is told which of the profiles it is of.
    pub(crate) fn merge_regrouped(
        profiles: &[&Self],
        regroup: impl Fn(usize, &mut Group),
    ) -> Result<Self, TooLarge> {
        let mut to = Builder::default();
        for (index, profile) in profiles.iter().enumerate() {
            let mut columns = Vec::new();
            for (from, metric) in profile.metrics.iter().enumerate() {
                // A profile of no usable input has a metric only because every profile needs one.
                if profile.about.sources.is_empty() && profile.groups.is_empty() {
                    continue;
                }
                let id = to.intern_metric(metric)?.index();
                to.establish(id, metric.kind, profile.magnitude(from));
                columns.push((from, id));
            }
            let mut copier = Copier::with_columns(profile, to, columns);
            for id in profile.group_ids() {
                let mut group = profile.groups[id.index()].clone();
                regroup(index, &mut group);
                copier.set_group(id, Some(group));
            }
            copier.everything();
            to = copier.into_builder();
        }
        Ok(Self { about: merged_about(profiles), ..to.finish()? })
    }

    /// The sum of the magnitudes of one metric's values and of the call counts.
    fn magnitude(&self, metric: usize) -> u64 {
        let own = self.samples.column(metric).chain(self.graph.own.column(metric));
        let nodes = self.graph.node_rows().flat_map(|node| [node.calls().total, node.inclusive()[metric]]);
        let edges = self.graph.edge_rows().flat_map(|edge| {
            let cost = edge.cost(metric);
            [edge.calls().total, cost.own, cost.inclusive]
        });
        own.chain(nodes).chain(edges).fold(0, |sum, value| sum.saturating_add(value.unsigned_abs()))
    }
}

fn merged_about(profiles: &[&Profile]) -> About {
    let mut sources = Vec::new();
    let mut notes = Vec::new();
    let mut account = Account::default();
    for Profile { about, .. } in profiles {
        sources.extend_from_slice(&about.sources);
        notes.extend_from_slice(&about.notes);
        account.entries.extend_from_slice(&about.account.entries);
        account.warnings.extend_from_slice(&about.account.warnings);
        account.details.extend_from_slice(&about.account.details);
        account.directories.extend_from_slice(&about.account.directories);
    }
    sources.sort();
    account.entries.sort_by(|a, b| (&a.path, a.status, &a.messages).cmp(&(&b.path, b.status, &b.messages)));
    account.directories.sort();
    for texts in [&mut notes, &mut account.warnings, &mut account.details] {
        texts.sort();
        texts.dedup();
    }
    About { sources: Arc::new(sources), account: Arc::new(account), notes, ..About::default() }
}

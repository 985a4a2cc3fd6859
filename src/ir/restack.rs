//! A finished profile with other samples, in which functions and frames keep their ids.

use super::canonical::Order;
use super::forest::{self, Forest, Ranks};
use super::sums::Sums;
use super::*;

/// Samples under construction, over the frames of a finished profile.
pub(crate) struct NewSamples<'a> {
    over: &'a Profile,
    stacks: Trie,
    groups: Interner<Group>,
    samples: Sums<StackId>,
}

impl<'a> NewSamples<'a> {
    /// Starts without samples. The profile's stacks are there under their own ids.
    pub(crate) fn new(over: &'a Profile) -> Self {
        let mut samples = Sums::default();
        samples.set_width(over.metrics.len());
        Self { over, stacks: Trie::of(&over.stacks), groups: Interner::default(), samples }
    }

    pub(crate) fn group(&mut self, group: Group) -> GroupId {
        GroupId(self.groups.intern(group))
    }

    /// The stack `parent` with `frame` at its leaf end.
    pub(crate) fn push(&mut self, parent: StackId, frame: FrameId) -> StackId {
        StackId(self.stacks.child(parent.0, frame.0))
    }

    /// A sample's sums, one per metric.
    pub(crate) fn row(&mut self, group: GroupId, stack: StackId) -> &mut [i64] {
        self.samples.row(group, stack)
    }

    /// The profile with these samples in the place of its own, and with or without its call graph.
    ///
    /// Every function stays, also one that no sample has, so that an id means the same in both profiles.
    pub(crate) fn finish(mut self, keeps_graph: bool) -> Profile {
        let old = self.over;
        let mut graph = if keeps_graph { old.graph.clone() } else { Graph::default() };
        let of_old_group: Vec<GroupId> = old.groups.iter().map(|group| self.group(group.clone())).collect();
        let mut profile = Profile {
            strings: old.strings.clone(),
            functions: old.functions.clone(),
            mappings: old.mappings.clone(),
            starts: old.starts.clone(),
            frames: old.frames.clone(),
            groups: self.groups.into_vec(),
            metrics: old.metrics.clone(),
            cohorts: if keeps_graph { old.cohorts.clone() } else { Cohorts::default() },
            about: old.about.clone(),
            ..Profile::default()
        };
        let forests = forest::prune(vec![Forest::new(self.stacks, self.samples.rows, &profile)], &profile);

        let mut is_used = forests[0].has_group.clone();
        for (group, _) in &graph.nodes.keys {
            is_used[of_old_group[group.index()].index()] = true;
        }
        let order = Order::by_key(&is_used, |group| &profile.groups[group]);
        profile.groups = order.collect(|group| profile.groups[group].clone());
        // The graph's groups keep their order among themselves, so its rows stay sorted.
        graph.renumber_groups(|group| GroupId(order.new[of_old_group[group.index()].index()]));

        let frames: Vec<u32> = (0..old.frames.len() as u32).collect();
        let metrics: Vec<usize> = (0..old.metrics.len()).collect();
        let sorted = forest::sort(forests, &Ranks { frames: &frames, groups: &order.new, metrics: &metrics });
        Profile { stacks: sorted.stacks, samples: sorted.samples, graph, ..profile }
    }
}

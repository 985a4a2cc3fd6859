//! What Markdown adds to the table, so that its reader can go to the code: lines, and the hottest paths.

use crate::analysis::{Places, Tree, place_totals};
use crate::estimate::as_stacks;
use crate::ir::{Certainty, Figure, FunctionId, MetricId, Profile};
use crate::transform::packages_of;

/// A path shows so many frames at its end, and the user's own frame that is nearest to them.
const LAST_FRAMES: usize = 7;

/// The stack on which a function has most of its self cost.
pub(super) struct HotPath {
    pub cost: Figure,
    /// From the root on, and each function once. `None` stands for frames that are left out.
    pub functions: Vec<Option<FunctionId>>,
}

/// One for each of the `functions` that has self cost.
pub(super) fn hot_paths(profile: &Profile, metric: MetricId, functions: &[FunctionId]) -> Vec<HotPath> {
    let stacks = as_stacks(profile);
    let tree = Tree::new(stacks, &Places::new(stacks, false), metric);
    let packages = packages_of(profile);
    let mut paths = Vec::new();
    for function in functions {
        let nodes =
            (1..tree.len()).filter(|&node| tree.place(node) == function.index() && tree.own[node] > 0);
        let Some(leaf) = nodes.max_by_key(|&node| tree.own[node]) else { continue };
        let mut leaf_first = Vec::new();
        let mut is_cut = false;
        let mut has_own_code = false;
        let mut node = leaf;
        while node != 0 {
            let id = FunctionId(tree.place(node) as u32);
            let is_own = packages[id.index()].is_own;
            let is_wanted = leaf_first.len() < LAST_FRAMES || is_own && !has_own_code;
            if is_wanted && !leaf_first.contains(&Some(id)) {
                leaf_first.push(Some(id));
                has_own_code |= is_own;
                is_cut = false;
            } else if !is_wanted && !is_cut {
                leaf_first.push(None);
                is_cut = true;
            }
            node = tree.parent(node);
        }
        leaf_first.reverse();
        let cost = Certainty::estimated_if(profile.is_estimated()).of(tree.own[leaf]);
        paths.push(HotPath { cost, functions: leaf_first });
    }
    paths
}

/// Per function, its first line. Where the inputs record only running lines, that with the most cost; or else 0.
pub(super) fn lines(profile: &Profile, metric: MetricId) -> Vec<u32> {
    let places = Places::new(profile, true);
    let totals = place_totals(profile, &places, metric);
    let line_of = |id: FunctionId| match profile.functions[id.index()].line {
        0 => {
            let costliest =
                places.within(id).max_by_key(|&place| (totals[place].own, totals[place].inclusive));
            costliest.map_or(0, |place| places.list[place].1)
        }
        first => first,
    };
    profile.function_ids().map(line_of).collect()
}

//! What Markdown adds to the table, so that its reader can go to the code: lines, and the hottest paths.

use crate::analysis::{Places, Tree, place_totals};
use crate::ir::{FunctionId, Profile};
use crate::transform::Package;

/// A path shows so many frames at its end, and the user's own frame that is nearest to them.
const LAST_FRAMES: usize = 7;

/// The stack on which a function has most of its self cost, if it has any: that cost, and the functions from the
/// root on, each once. `None` stands for frames that are left out.
pub(super) fn hot_path(
    tree: &Tree,
    packages: &[Package],
    function: usize,
) -> Option<(i64, Vec<Option<usize>>)> {
    let nodes = (1..tree.len()).filter(|&node| tree.place(node) == function && tree.own[node] > 0);
    let leaf = nodes.max_by_key(|&node| tree.own[node])?;
    let mut path = Vec::new();
    let mut has_own_code = false;
    let mut node = leaf;
    while node != 0 {
        let function = tree.place(node);
        let is_own = packages[function].is_own;
        let is_wanted = path.len() < LAST_FRAMES || is_own && !has_own_code;
        if is_wanted && !path.contains(&Some(function)) {
            path.push(Some(function));
            has_own_code |= is_own;
        } else if !is_wanted && path.last() != Some(&None) {
            path.push(None);
        }
        node = tree.parent(node);
    }
    path.reverse();
    Some((tree.own[leaf], path))
}

/// Per function, its first line. Where the inputs record only running lines, that with the most cost; or else 0.
pub(super) fn lines(profile: &Profile) -> Vec<u32> {
    let places = Places::new(profile, true);
    let totals = place_totals(profile, &places, profile.default_metric());
    let line_of = |id: FunctionId| {
        let costliest = places.within(id).max_by_key(|&place| (totals[place].own, totals[place].inclusive));
        match profile.functions[id.index()].line {
            0 => costliest.map_or(0, |place| places.list[place].1),
            first => first,
        }
    };
    profile.function_ids().map(line_of).collect()
}

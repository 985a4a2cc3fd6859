//! Follows functions from one version of a file to another.
//!
//! The names that each version has once are anchors, and the other functions move with them:
//!
//! ```text
//! old   __init__@4  __init__@9   pay@20
//! new               __init__@14  pay@25
//! ```
//!
//! The anchor `pay` has moved down by five lines, so `__init__@14` is the one that was at line 9.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::members::MemberClasses;
use super::name::has_column;
use super::versions::{Definition, EditHints, MANY_MOVES, Version, share_enough};

/// A function's first line in the old and in the new version.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Move {
    old: u32,
    new: u32,
}

/// The functions of a name that both versions have, from the top of the file.
struct Namesakes {
    old: Vec<Definition>,
    new: Vec<Definition>,
    is_generic: bool,
}

impl Namesakes {
    fn is_anchor(&self) -> bool {
        !self.is_generic && self.old.len() == 1 && self.new.len() == 1
    }

    /// How the functions have moved if the first is still the first, and so on.
    fn moves_in_order(&self) -> impl Iterator<Item = Move> {
        self.old.iter().zip(&self.new).map(|(old, new)| Move { old: old.line, new: new.line })
    }

    /// Whether there are several, and all have moved by the same distance.
    fn move_together(&self) -> bool {
        self.old.len() > 1 && self.moves_in_order().map(|moved| moved.new.wrapping_sub(moved.old)).all_equal()
    }

    /// How many both versions have further down than `line`.
    fn shared_below(&self, line: u32) -> usize {
        let count =
            |functions: &[Definition]| functions.iter().filter(|function| function.line > line).count();
        count(&self.old).min(count(&self.new))
    }
}

struct Anchors {
    by_old_line: Vec<Move>,
    /// Sorted.
    new_lines: Vec<u32>,
    /// The line of the last one that has not moved, unless many above it have.
    last_unmoved: u32,
}

impl Anchors {
    fn new(groups: &[Namesakes]) -> Self {
        let anchors = groups.iter().filter(|group| group.is_anchor());
        let by_old_line = anchors.flat_map(Namesakes::moves_in_order).sorted_unstable().collect_vec();
        let new_lines = by_old_line.iter().map(|anchor| anchor.new).sorted_unstable().collect();
        let mut moves = 0;
        let mut last_unmoved = 0;
        for anchor in &by_old_line {
            if anchor.old != anchor.new {
                moves += 1;
            } else if moves < MANY_MOVES {
                last_unmoved = anchor.old;
            }
        }
        Self { by_old_line, new_lines, last_unmoved }
    }

    /// How many anchors start at this line of the old version or above it.
    fn count_above(&self, old_line: u32) -> usize {
        self.by_old_line.partition_point(|anchor| anchor.old <= old_line)
    }

    fn passes_none(&self, moved: Move) -> bool {
        self.count_above(moved.old) == self.new_lines.partition_point(|&line| line <= moved.new)
    }

    /// A function is unlikely to move above an anchor that stayed.
    fn is_plausible(&self, moved: Move) -> bool {
        moved.old == moved.new || moved.old.min(moved.new) > self.last_unmoved
    }

    /// Where a line would be if it had moved with the anchor above it, or with the one below.
    fn predict(&self, line: u32) -> impl Iterator<Item = u32> {
        let above = self.count_above(line);
        let end = self.by_old_line.len().min(above + 1);
        let nearest = &self.by_old_line[above.saturating_sub(1)..end];
        let shifted =
            nearest.iter().filter_map(move |anchor| line.saturating_add(anchor.new).checked_sub(anchor.old));
        let without_anchors = nearest.is_empty().then_some(line);
        shifted.chain(without_anchors)
    }
}

/// Joins the functions of `old` with what they have become in `new`.
pub(super) fn join(classes: &mut MemberClasses, old: &Version, new: &Version, hints: EditHints) {
    let groups = namesakes(classes, old, new);
    let anchors = Anchors::new(&groups);
    let shared = groups.iter().map(|group| group.shared_below(anchors.last_unmoved)).sum();
    let possible = old.count_below(anchors.last_unmoved).min(new.count_below(anchors.last_unmoved));
    if !share_enough(shared, possible) {
        // Only those that are still in their places.
        for (name_and_line, &new_member) in &new.definitions {
            if let Some(&old_member) = old.definitions.get(name_and_line) {
                classes.unite(old_member, new_member);
            }
        }
        return;
    }
    let expects_edits = hints.has_edits || (old.has_module && new.has_module);
    for group in &groups {
        if pair_in_order(group, &anchors, expects_edits) {
            for (old, new) in group.old.iter().zip(&group.new) {
                classes.unite(old.member, new.member);
            }
        } else {
            join_by_column(classes, group, &anchors);
            join_where_predicted(classes, group, &anchors);
        }
    }
}

fn namesakes(classes: &MemberClasses, old: &Version, new: &Version) -> Vec<Namesakes> {
    let names = new.definitions.keys().map(|&(name, _)| name).dedup();
    let groups = names.filter_map(|name| {
        let is_generic = classes.file.members[old.named(name).next()?.member].is_generic;
        Some(Namesakes { old: old.named(name).collect(), new: new.named(name).collect(), is_generic })
    });
    groups.collect()
}

/// Whether the first of the name is still the first, the second the second, and so on.
fn pair_in_order(group: &Namesakes, anchors: &Anchors, expects_edits: bool) -> bool {
    let mut moves = group.moves_in_order();
    if group.is_anchor() {
        return moves.all(|moved| anchors.is_plausible(moved));
    }
    group.old.len() == group.new.len()
        && (expects_edits || group.move_together())
        && moves.all(|moved| anchors.passes_none(moved) && anchors.is_plausible(moved))
}

/// Joins the namesakes that are, in each version, the only one to start in their column between two anchors.
/// Unlike its line, a closure keeps its column when another is added above it.
fn join_by_column(classes: &mut MemberClasses, group: &Namesakes, anchors: &Anchors) {
    let members = &classes.file.members;
    let mut by_place: BTreeMap<(usize, &str), [Vec<Definition>; 2]> = BTreeMap::new();
    for (version, functions) in [&group.old, &group.new].into_iter().enumerate() {
        for &function in functions.iter().filter(|function| has_column(members[function.member].recorded)) {
            let above = match version {
                0 => anchors.count_above(function.line),
                _ => anchors.new_lines.partition_point(|&line| line <= function.line),
            };
            by_place.entry((above, members[function.member].recorded.system_name)).or_default()[version]
                .push(function);
        }
    }
    for [old, new] in by_place.values() {
        if let ([old], [new]) = (&old[..], &new[..])
            && anchors.is_plausible(Move { old: old.line, new: new.line })
        {
            classes.unite(old.member, new.member);
        }
    }
}

/// Joins each function with the namesake that is where the anchors next to it predict, if that is only one.
fn join_where_predicted(classes: &mut MemberClasses, group: &Namesakes, anchors: &Anchors) {
    let at_line = |line: u32| group.new.binary_search_by_key(&line, |new| new.line).ok();
    for old in &group.old {
        if let Ok(hit) = anchors.predict(old.line).filter_map(at_line).all_equal_value() {
            classes.unite(old.member, group.new[hit].member);
        }
    }
}

//! A union-find with constraints, which keeps apart what an input holds side by side.

use std::hash::Hash;

use foldhash::HashSet;
use index_vec::{Idx, IndexVec, index_vec};
use itertools::Itertools;

/// Classes of items of the kind `I`. A class goes by the id of one of its items.
///
/// Each item has constraints of the kind `C`, and two items that share one may not be in one class. A file's
/// constraints, for example, are the inputs that hold it.
pub(super) struct Classes<I: Idx, C> {
    parents: IndexVec<I, I>,
    /// Per class, the constraints of all its items.
    constraints: IndexVec<I, HashSet<C>>,
}

impl<I: Idx, C: Copy + Eq + Hash> Classes<I, C> {
    /// Takes each item's constraints, and puts it in a class of its own.
    pub fn new(constraints: IndexVec<I, Vec<C>>) -> Self {
        let parents = constraints.indices().collect();
        Self { parents, constraints: constraints.into_iter().map(HashSet::from_iter).collect() }
    }

    /// The class of `item`.
    pub fn find(&mut self, mut item: I) -> I {
        while self.parents[item] != item {
            let grandparent = self.parents[self.parents[item]];
            self.parents[item] = grandparent;
            item = grandparent;
        }
        item
    }

    /// Whether the items are in two classes that share a constraint.
    pub fn are_apart(&mut self, a: I, b: I) -> bool {
        let (small, large) = self.by_size(a, b);
        small != large && !self.constraints[small].is_disjoint(&self.constraints[large])
    }

    /// Whether any two of these distinct classes share a constraint.
    pub fn any_apart(&self, classes: &[I]) -> bool {
        classes.len() > 1 && !classes.iter().flat_map(|&class| &self.constraints[class]).all_unique()
    }

    /// Unites two items' classes unless they are apart, and says whether they are one now.
    pub fn unite(&mut self, a: I, b: I) -> bool {
        if self.are_apart(a, b) {
            return false;
        }
        self.force(a, b);
        true
    }

    /// Unites two items' classes whatever their constraints say.
    pub fn force(&mut self, a: I, b: I) {
        let (small, large) = self.by_size(a, b);
        if small == large {
            return;
        }
        self.parents[small] = large;
        let moved = std::mem::take(&mut self.constraints[small]);
        self.constraints[large].extend(moved);
    }

    /// Per item, the first item of its class that has the greatest `rank`.
    pub fn representatives<R: Ord>(&mut self, rank: impl Fn(I) -> R) -> IndexVec<I, I> {
        let mut best: IndexVec<I, Option<I>> = index_vec![None; self.parents.len()];
        for item in self.parents.indices() {
            let best = &mut best[self.find(item)];
            if best.is_none_or(|best| rank(item) > rank(best)) {
                *best = Some(item);
            }
        }
        self.parents.indices().map(|item| best[self.find(item)].unwrap_or(item)).collect()
    }

    /// The classes of two items, that with fewer constraints first.
    fn by_size(&mut self, a: I, b: I) -> (I, I) {
        let a = self.find(a);
        let b = self.find(b);
        if self.constraints[a].len() < self.constraints[b].len() { (a, b) } else { (b, a) }
    }
}

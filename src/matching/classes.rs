//! A union-find that keeps apart what was seen side by side.

use foldhash::HashSet;

/// Classes of the items `0..n`. A witness is a set of items of which no two may be in one class.
pub(super) struct Classes {
    parents: Vec<u32>,
    /// Per class, the witnesses of its items.
    witnesses: Vec<Vec<u32>>,
    /// Pairs of a class and one of its witnesses, for the classes that are `indexed`.
    index: HashSet<(u32, u32)>,
    indexed: Vec<bool>,
}

impl Classes {
    /// Takes each item's witnesses.
    pub fn new(witnesses: Vec<Vec<u32>>) -> Self {
        let count = witnesses.len();
        Self {
            parents: (0..count as u32).collect(),
            witnesses,
            index: HashSet::default(),
            indexed: vec![false; count],
        }
    }

    /// The item that stands for the class of `item`.
    pub fn find(&mut self, mut item: u32) -> u32 {
        while self.parents[item as usize] != item {
            let grandparent = self.parents[self.parents[item as usize] as usize];
            self.parents[item as usize] = grandparent;
            item = grandparent;
        }
        item
    }

    /// Whether the items are in two classes that have a witness in common.
    pub fn are_apart(&mut self, a: u32, b: u32) -> bool {
        let (small, large) = self.by_size(a, b);
        if small == large {
            return false;
        }
        if !std::mem::replace(&mut self.indexed[large as usize], true) {
            self.index.extend(self.witnesses[large as usize].iter().map(|&witness| (large, witness)));
        }
        self.witnesses[small as usize].iter().any(|&witness| self.index.contains(&(large, witness)))
    }

    /// Whether any two of these distinct classes have a witness in common.
    pub fn any_apart(&self, classes: &[u32]) -> bool {
        let mut seen = HashSet::default();
        classes.len() > 1
            && classes
                .iter()
                .flat_map(|&class| &self.witnesses[class as usize])
                .any(|witness| !seen.insert(witness))
    }

    /// Unites two classes unless they are apart, and says whether they are one now.
    pub fn unite(&mut self, a: u32, b: u32) -> bool {
        let are_apart = self.are_apart(a, b);
        if !are_apart {
            self.force(a, b);
        }
        !are_apart
    }

    /// Unites two classes whatever their witnesses say.
    pub fn force(&mut self, a: u32, b: u32) {
        let (small, large) = self.by_size(a, b);
        if small != large {
            self.parents[small as usize] = large;
            let moved = std::mem::take(&mut self.witnesses[small as usize]);
            if self.indexed[large as usize] {
                self.index.extend(moved.iter().map(|&witness| (large, witness)));
            }
            self.witnesses[large as usize].extend(moved);
        }
    }

    fn by_size(&mut self, a: u32, b: u32) -> (u32, u32) {
        let (a, b) = (self.find(a), self.find(b));
        if self.witnesses[a as usize].len() < self.witnesses[b as usize].len() { (a, b) } else { (b, a) }
    }
}

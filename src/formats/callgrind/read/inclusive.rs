//! Each function's inclusive cost, which callgrind does not state.
//!
//! It is the cost of the edges from other functions, or for a root its self cost and the edges to others.
//! In a cycle those count nested calls again. With `main -> a -> b -> a`, the cycle `a, b` costs exactly its
//! self costs and the edges that leave it. So does `a`, the only way into it. For `b` there is only a bound.

use crate::analysis::strongly_connected;

#[derive(Clone, Copy)]
pub(super) struct Inclusive {
    pub cost: i128,
    pub is_estimated: bool,
}

pub(super) struct Cycles<'a> {
    /// Each edge's caller and callee.
    ends: &'a [(usize, usize)],
    /// Per function, its strongly connected component.
    components: Vec<usize>,
    /// Per component, its functions.
    sizes: Vec<usize>,
    /// Per function, whether one outside its component calls it.
    is_entry: Vec<bool>,
}

impl<'a> Cycles<'a> {
    pub(super) fn new(functions: usize, ends: &'a [(usize, usize)]) -> Self {
        let (components, _) = strongly_connected(functions, ends.iter().copied(), 0..functions);
        let components: Vec<usize> = components.into_iter().map(|component| component as usize).collect();
        let mut sizes = vec![0; functions];
        for &component in &components {
            sizes[component] += 1;
        }
        let mut is_entry = vec![false; functions];
        for &(caller, callee) in ends {
            is_entry[callee] |= components[caller] != components[callee];
        }
        Self { ends, components, sizes, is_entry }
    }

    /// In one metric. Edges that profconv wrote are `fitted`: those into a function add up to its inclusive cost.
    pub(super) fn inclusive(
        &self,
        own: &[i128],
        edge_cost: impl Fn(usize) -> i128,
        fitted: bool,
    ) -> Vec<Inclusive> {
        let mut incoming = vec![None; own.len()];
        let mut spent = own.to_vec();
        let mut of_components = vec![0; own.len()];
        for (&component, own) in self.components.iter().zip(own) {
            of_components[component] += own;
        }
        for (row, &(caller, callee)) in
            self.ends.iter().enumerate().filter(|(_, (caller, callee))| caller != callee)
        {
            *incoming[callee].get_or_insert(0) += edge_cost(row);
            spent[caller] += edge_cost(row);
            if self.components[caller] != self.components[callee] {
                of_components[self.components[caller]] += edge_cost(row);
            }
        }
        let sums: Vec<i128> =
            incoming.iter().zip(&spent).map(|(incoming, &spent)| incoming.unwrap_or(spent)).collect();
        let ways_in = self.only_ways_in(|function| spent[function] - sums[function]);
        let of_function = |function: usize| {
            let component = self.components[function];
            let most = of_components[component];
            if self.sizes[component] == 1 {
                Inclusive { cost: sums[function], is_estimated: false }
            } else if !fitted && ways_in[component] == Some(function) {
                Inclusive { cost: most, is_estimated: false }
            } else {
                Inclusive { cost: sums[function].max(own[function]).min(most), is_estimated: !fitted }
            }
        };
        (0..own.len()).map(of_function).collect()
    }

    /// Per component, the one function that all its cost goes through, if there is one. A cycle that nothing
    /// calls holds the root, which is the function that spends the most beyond what its callers give it.
    fn only_ways_in(&self, unexplained: impl Fn(usize) -> i128) -> Vec<Option<usize>> {
        let mut entries = vec![0; self.components.len()];
        let mut best: Vec<Option<usize>> = vec![None; self.components.len()];
        let rank = |function: usize| (self.is_entry[function], unexplained(function));
        for (function, &component) in self.components.iter().enumerate() {
            entries[component] += usize::from(self.is_entry[function]);
            if best[component].is_none_or(|best| rank(function) > rank(best)) {
                best[component] = Some(function);
            }
        }
        best.into_iter().zip(entries).map(|(best, entries)| best.filter(|_| entries <= 1)).collect()
    }
}

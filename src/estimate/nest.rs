//! Meets all the inclusive costs that belong to one subtree each, in one step.
//!
//! Two subtrees are either apart or one inside the other. So each has a region to itself, which has to cost
//! what the subtrees inside it leave over. Scaling whole subtrees in turn would take many sweeps to get there.

use std::cmp::Reverse;
use std::ops::Range;

/// What a region keeps of its subtree's cost if the subtrees inside claim it all.
const LEAST_LEFT: f64 = 1e-4;

pub(super) struct Nest {
    /// Per cell, its region. Region 0 is outside all subtrees.
    regions: Vec<u32>,
    /// Per region, its share of the total.
    wanted: Vec<f64>,
}

impl Nest {
    /// Each of `subtrees` is a range of cells and its share of the total.
    pub fn new(cells: usize, mut subtrees: Vec<(Range<usize>, f64)>) -> Self {
        subtrees.sort_by_key(|(cells, _)| (cells.start, Reverse(cells.end)));
        let mut subtrees = subtrees.into_iter().peekable();
        let mut nest = Self { regions: Vec::with_capacity(cells), wanted: vec![1.0] };
        let mut open: Vec<(usize, usize)> = Vec::new();
        for cell in 0..cells {
            while open.pop_if(|(_, end)| *end <= cell).is_some() {}
            let mut region = open.last().map_or(0, |&(region, _)| region);
            while let Some((cells, wanted)) = subtrees.next_if(|(cells, _)| cells.start == cell) {
                let (outer, wanted) = (&mut nest.wanted[region], wanted.min(1.0));
                *outer = (*outer - wanted).max(*outer * LEAST_LEFT);
                region = nest.wanted.len();
                nest.wanted.push(wanted);
                open.push((region, cells.end));
            }
            nest.regions.push(region as u32);
        }
        nest
    }

    /// Gives each region its share of the cells' `costs`, as far as one step may.
    pub fn scale(&self, costs: &mut [f64]) {
        let total: f64 = costs.iter().sum();
        let mut factors = vec![0.0; self.wanted.len()];
        self.regions.iter().zip(&*costs).for_each(|(&region, cost)| factors[region as usize] += cost);
        for (held, wanted) in factors.iter_mut().zip(&self.wanted) {
            *held = (wanted * total / *held).clamp(0.25, 4.0);
        }
        self.regions.iter().zip(costs).for_each(|(&region, cost)| *cost *= factors[region as usize]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_step_meets_subtrees_inside_each_other() {
        let mut costs = [2.0; 4];
        Nest::new(4, vec![(2..3, 0.5), (1..3, 0.75)]).scale(&mut costs);
        assert_eq!(costs, [1.0, 2.0, 4.0, 1.0]);
    }
}

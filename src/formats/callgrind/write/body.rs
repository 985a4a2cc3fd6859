//! The body: a block for each function with its costs and calls, and one for the root.

use std::io::{self, Write};

use super::fit::Fit;
use super::text::Text;
use crate::analysis::{Links, Places, Shape, recorded_values, stack_entries, subtree_sums};
use crate::ir::{FunctionId, MetricId, Profile, StackId};

/// One metric's costs: of each place itself, of each link, and of the call from the root to each function.
pub(super) struct Column {
    own: Vec<i64>,
    links: Vec<i64>,
    roots: Vec<i64>,
}

impl Column {
    /// The samples' costs, and those of a fitted graph. `is_first` says of each stack whether its function is new in it.
    pub(super) fn new(
        profile: &Profile,
        metric: MetricId,
        places: &Places,
        links: &Links,
        is_first: &[bool],
        fit: Fit,
    ) -> Self {
        let mut own = vec![0; places.len()];
        let mut of_links = vec![0; links.list.len()];
        let mut roots = vec![0; profile.functions.len()];
        for (stack, value) in recorded_values(profile, metric) {
            own[places.of(profile.stacks[stack.index()].frame)] += value;
        }
        // From stacks, an edge has cost only where its callee appears for the first time.
        let sums = subtree_sums(profile, recorded_values(profile, metric));
        for (id, stack) in profile.stacks.iter().enumerate().skip(1).filter(|&(id, _)| is_first[id]) {
            match links.of_stack(id) {
                Some(link) => of_links[link] += sums[id],
                None => roots[profile.frames[stack.frame.index()].function.index()] += sums[id],
            }
        }
        for (_, frame, values) in profile.graph.own.iter() {
            own[places.of(frame)] += values[metric];
        }
        for (cost, &link) in fit.edges.into_iter().zip(&links.of_edge) {
            of_links[link as usize] += cost;
        }
        for (cost, (_, function)) in fit.roots.into_iter().zip(&profile.graph.nodes.keys) {
            roots[function.index()] += cost;
        }
        Self { own, links: of_links, roots }
    }
}

/// How often the root called each function.
pub(super) fn root_calls(profile: &Profile, shape: &Shape) -> Vec<i64> {
    let mut calls = vec![0; profile.functions.len()];
    for ((_, function), &count) in profile.graph.nodes.keys.iter().zip(&shape.uncalled) {
        calls[function.index()] += count.max(0);
    }
    for (stack, count) in stack_entries(profile, |_| true) {
        if count > 0 && profile.stacks[stack.index()].parent == StackId::ROOT {
            calls[profile.frame_of(stack).function.index()] += count;
        }
    }
    calls
}

pub(super) fn write_functions(
    places: &Places,
    links: &Links,
    columns: &[Column],
    text: &mut Text,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut links = links.list.iter().enumerate().peekable();
    for (place, &(function, line)) in places.list.iter().enumerate() {
        let costs = columns.iter().map(|column| column.own[place]);
        let is_first = place == 0 || places.list[place - 1].0 != function;
        if is_first {
            text.function(function.index());
        }
        if is_first || costs.clone().any(|cost| cost != 0) {
            text.numbers(line, costs);
        }
        while let Some((number, link)) = links.next_if(|(_, link)| link.site == place) {
            text.call(link.callee, link.calls.total);
            text.numbers(line, columns.iter().map(|column| column.links[number]));
        }
        out.write_all(&text.bytes)?;
        text.bytes.clear();
    }
    Ok(())
}

/// Without a root, a function that is both outermost and called would lose its outermost cost.
pub(super) fn add_root(calls: &[i64], columns: &[Column], text: &mut Text) {
    let costs = |function: usize| columns.iter().map(move |column| column.roots[function]);
    let is_called = |&function: &usize| calls[function] > 0 || costs(function).any(|cost| cost != 0);
    for (number, function) in (0..calls.len()).filter(is_called).enumerate() {
        if number == 0 {
            text.function(calls.len());
            text.numbers(0, columns.iter().map(|_| 0));
        }
        text.call(FunctionId(function as u32), calls[function]);
        text.numbers(0, costs(function));
    }
}

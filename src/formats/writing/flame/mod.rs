//! Drawing a flame graph: which boxes there are and where. `layout` writes them.

mod layout;

use std::io::{self, Write};

use crate::analysis::Tree;
use layout::Placed;

/// A box narrower than this share of the whole is a tenth of a pixel wide.
const NARROWEST: i64 = 10_000;
/// Browsers crawl beyond this many boxes, or rows of them.
const MOST_BOXES: usize = 10_000;
const MOST_ROWS: u32 = 1_000;

/// What a box shows.
pub(crate) struct Look {
    /// Must be [`printable`](super::names::printable).
    pub label: String,
    /// What follows the label in the tooltip, in parentheses.
    pub figures: String,
    pub colour: [u8; 3],
}

/// The nodes that are wide enough to draw, depth first, each with its parent's place in the list.
/// The root comes first. The cost of the others stays in their parents.
fn visible<K: Ord>(tree: &Tree, order: impl Fn(usize) -> K) -> Vec<(usize, u32)> {
    let mut least = (tree.inclusive[0] / NARROWEST).max(1);
    let mut wide: Vec<i64> = tree.inclusive.iter().copied().filter(|&width| width >= least).collect();
    if wide.len() > MOST_BOXES {
        // A chain of equally wide boxes is cut by the bound on rows instead.
        let width = *wide.select_nth_unstable_by_key(MOST_BOXES, |&width| -width).1;
        least = if width > tree.inclusive[0] / 16 { tree.inclusive[0] / 16 } else { width + 1 };
    }
    let (mut boxes, mut pending) = (Vec::new(), vec![(0, 0, 0)]);
    while let Some((node, parent, row)) = pending.pop() {
        let (first, place) = (pending.len(), boxes.len() as u32);
        boxes.push((node, parent));
        pending.extend(
            tree.children(node)
                .filter(|&child| tree.inclusive[child] >= least && row < MOST_ROWS)
                .map(|child| (child, place, row + 1)),
        );
        pending[first..].sort_by_key(|&(child, ..)| std::cmp::Reverse(order(child)));
    }
    boxes
}

/// Draws a tree, with siblings by `order`. `look` is also asked for the root, node 0.
pub(crate) fn draw<K: Ord>(
    tree: &Tree,
    titles: [&str; 2],
    order: impl Fn(usize) -> K,
    look: impl Fn(usize) -> Look + Sync,
    out: &mut dyn Write,
) -> io::Result<()> {
    const NARROW: usize = usize::MAX;
    let (boxes, total) = (visible(tree, order), tree.inclusive[0]);
    if total == 0 {
        return layout::empty(titles[0], out);
    }
    let mut own: Vec<i64> = boxes.iter().map(|&(node, _)| tree.inclusive[node]).collect();
    boxes.iter().skip(1).for_each(|&(node, parent)| own[parent as usize] -= tree.inclusive[node]);
    // A box's own cost lies to the left of its children.
    let (mut placed, mut start) = (vec![Placed { node: 0, row: 0, start: 0, width: total }], 0);
    for (&(node, parent), own) in boxes.iter().zip(&own).skip(1) {
        placed.push(Placed {
            node,
            row: placed[parent as usize].row + 1,
            start,
            width: tree.inclusive[node],
        });
        start += own;
    }
    // What is too narrow at the first level needs a box to keep the total.
    placed.extend((own[0] > 0).then_some(Placed { node: NARROW, row: 1, start, width: own[0] }));
    layout::write(
        &placed,
        titles,
        |node| if node == NARROW { narrow(own[0], total) } else { look(node) },
        out,
    )
}

fn narrow(cost: i64, total: i64) -> Look {
    Look {
        label: "[too narrow to draw]".into(),
        figures: crate::analysis::percent(cost, total),
        colour: [200, 200, 200],
    }
}

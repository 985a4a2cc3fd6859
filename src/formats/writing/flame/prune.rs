//! Choosing the nodes of a tree that are wide enough to draw.

use std::cmp::Reverse;

use crate::analysis::Tree;

/// A box narrower than one part in this many is a tenth of a pixel wide.
pub(crate) const NARROWEST: i64 = 10_000;
/// Each box costs time, in inferno and in the browser. Beyond this many, the narrowest are left out.
const MOST_BOXES: usize = 7_000;
/// Browsers crawl beyond this many rows.
const MOST_ROWS: usize = 1_000;

pub(super) struct VisibleBox {
    /// The tree's node; `None` for the box that gathers the root's narrow children.
    pub node: Option<usize>,
    /// The number of boxes below it.
    pub row: usize,
    pub width: i64,
    /// The part of its width that no box above it covers.
    pub own: i64,
}

/// The boxes, depth first from the root. The cost of a node that is left out stays in its parent.
pub(super) fn visible_boxes<K: Ord>(tree: &Tree, order: impl Fn(usize) -> K) -> Vec<VisibleBox> {
    let least_width = least_width(tree);
    let mut boxes = Vec::new();
    let mut pending = vec![(0, 0)];
    while let Some((node, row)) = pending.pop() {
        let first_child = pending.len();
        let width = tree.inclusive[node];
        let mut own = width;
        for child in tree.children(node) {
            if tree.inclusive[child] >= least_width && row < MOST_ROWS {
                own -= tree.inclusive[child];
                pending.push((child, row + 1));
            }
        }
        pending[first_child..].sort_by_key(|&(child, _)| Reverse(order(child)));
        boxes.push(VisibleBox { node: Some(node), row, width, own });
    }
    // inferno's root is as wide as the boxes on it, so what the root would keep needs a box of its own.
    let uncovered = std::mem::take(&mut boxes[0].own);
    if uncovered > 0 {
        boxes.push(VisibleBox { node: None, row: 1, width: uncovered, own: uncovered });
    }
    boxes
}

/// The least cost of a node that is drawn.
fn least_width(tree: &Tree) -> i64 {
    let total = tree.inclusive[0];
    let visible = (total / NARROWEST).max(1);
    let mut widths: Vec<i64> = tree.inclusive.iter().copied().filter(|&width| width >= visible).collect();
    if widths.len() <= MOST_BOXES {
        return visible;
    }
    let (_, &mut first_too_many, _) = widths.select_nth_unstable_by_key(MOST_BOXES, |&width| Reverse(width));
    // Wide boxes are always drawn. Only very deep stacks have this many, and `MOST_ROWS` cuts those.
    let wide = total / 16;
    if first_too_many > wide { wide } else { first_too_many + 1 }
}

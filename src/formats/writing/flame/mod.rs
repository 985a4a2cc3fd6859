//! Flame graphs. inferno holds all of its input, so [`prune`] first chooses the boxes that can be seen,
//! and [`render`] then has inferno draw those.

mod prune;
mod render;

use std::io::{self, Write};

use crate::analysis::{Tree, percent};

pub(crate) use prune::NARROWEST;

/// What a graph has besides its boxes.
#[derive(Default)]
pub(crate) struct Page<'a> {
    pub title: &'a str,
    pub subtitle: &'a str,
    /// Whether the root is at the top.
    pub is_icicle: bool,
    /// The node that a graph too deep for a window opens on; by default, one where most stacks end.
    pub opens_on: Option<usize>,
}

/// What one box says, and its colour.
pub(crate) struct BoxStyle<'a> {
    /// Must be [`printable`](super::names::printable).
    pub label: &'a str,
    /// What follows the label in the tooltip, in parentheses. It must be printable, and hold no `(` itself:
    /// the page's script takes the label to end at the last one.
    pub figures: String,
    pub colour: [u8; 3],
}

/// Draws a tree, with siblings sorted by `order`. `style` is also asked for the root, which is node 0.
pub(crate) fn draw<'a, K: Ord>(
    tree: &Tree,
    page: &Page,
    order: impl Fn(usize) -> K,
    style: impl Fn(usize) -> BoxStyle<'a>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let total = tree.inclusive[0];
    if total == 0 {
        return render::empty_page(page, out);
    }
    let boxes = prune::visible_boxes(tree, order);
    let styles = boxes.iter().map(|visible| match visible.node {
        Some(node) => style(node),
        None => BoxStyle {
            label: "[too narrow to draw]",
            figures: percent(visible.width, total),
            colour: [200, 200, 200],
        },
    });
    render::write(&boxes, &styles.collect::<Vec<_>>(), page, out)
}

//! Flame graphs. inferno holds all of its input, so [`prune`] first chooses the boxes that can be seen,
//! and [`render`] then has inferno draw those.

mod prune;
mod render;

use std::io::{self, Write};

use crate::analysis::{Tree, percent};

/// The two lines above a graph.
pub(crate) struct Heading<'a> {
    pub title: &'a str,
    pub subtitle: &'a str,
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
    heading: &Heading,
    order: impl Fn(usize) -> K,
    style: impl Fn(usize) -> BoxStyle<'a> + Sync,
    out: &mut dyn Write,
) -> io::Result<()> {
    let total = tree.inclusive[0];
    if total == 0 {
        return render::empty_page(heading, out);
    }
    let boxes = prune::visible_boxes(tree, order);
    let styles = crate::parallel::map(&boxes, boxes.len() > 2_000, |visible| match visible.node {
        Some(node) => style(node),
        None => BoxStyle {
            label: "[too narrow to draw]",
            figures: percent(visible.width, total),
            colour: [200, 200, 200],
        },
    });
    render::page(&boxes, &styles, heading, out)
}

//! Drawing a flame graph with inferno.
//!
//! inferno takes text, in which a `;` or a final number changes the meaning, and calls every value a sample.
//! So it lays out numbered boxes, and their names, tooltips and colours are put in afterwards.

use std::io::{self, Write};

use inferno::flamegraph::{self, Options, TextTruncateDirection};

use super::names::printable;
use super::path::PathText;
use crate::ir::Tree;

/// A box narrower than this share of the whole is a tenth of a pixel wide.
const NARROWEST: i64 = 10_000;
/// Browsers crawl beyond this many boxes, or rows of them.
const MOST_BOXES: usize = 10_000;
const MOST_ROWS: u32 = 1_000;
/// The characters that fit across the whole graph, before its script fits them to the window.
const COLUMNS: f64 = 1180.0 / (12.0 * 0.59);

/// What a box shows.
pub(crate) struct Look {
    /// Must be [`printable`].
    pub label: String,
    /// What follows the label in the tooltip, in parentheses; it must have none itself.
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
    [title, subtitle]: [&str; 2],
    order: impl Fn(usize) -> K,
    look: impl Fn(usize) -> Look + Sync,
    out: &mut dyn Write,
) -> io::Result<()> {
    let boxes = visible(tree, order);
    if tree.inclusive[0] == 0 {
        return empty(title, out);
    }
    let mut own: Vec<i64> = boxes.iter().map(|&(node, _)| tree.inclusive[node]).collect();
    boxes.iter().skip(1).for_each(|&(node, parent)| own[parent as usize] -= tree.inclusive[node]);
    let (mut lines, mut path) = (Vec::new(), PathText::default());
    for (number, &own) in own.iter().enumerate().skip(1).filter(|(_, own)| **own > 0) {
        let stack =
            path.of(number as u32, |number| boxes[number as usize].1, |number, text| text.extend(id(number)));
        lines.extend_from_slice(&stack[1..]);
        writeln!(lines, " {own}")?;
    }
    // What is too narrow at the first level needs a box to keep the total.
    if own[0] > 0 {
        writeln!(lines, "~~~ {}", own[0])?;
    }

    let mut options = Options::default();
    (options.title, options.subtitle) = (printable(title).into(), Some(printable(subtitle).into()));
    (options.notes, options.min_width, options.deterministic) = ("made by profconv".into(), 0.0, true);
    options.text_truncate_direction = TextTruncateDirection::Right;
    let mut drawn = Vec::with_capacity(200 * boxes.len());
    let lines = std::str::from_utf8(&lines).map_err(io::Error::other)?.lines();
    let face = |look: Look, cost: i64| Face::new(&look, cost as f64 / tree.inclusive[0] as f64);
    let (laid_out, faces) = crate::parallel::join(
        boxes.len() > 1_000,
        || flamegraph::from_lines(&mut options, lines, &mut drawn),
        || boxes.iter().map(|&(node, _)| face(look(node), tree.inclusive[node])).collect::<Vec<_>>(),
    );
    laid_out?;
    let narrow = face(narrow(own[0], tree.inclusive[0]), own[0]);

    let drawn = std::str::from_utf8(&drawn).map_err(io::Error::other)?;
    let unexpected = || io::Error::other("inferno's output has an unexpected form");
    let mut rest = &drawn[drawn.find("<svg id=\"frames\"").ok_or_else(unexpected)?..];
    out.write_all(&drawn.as_bytes()[..drawn.len() - rest.len()])?;
    let titles = memchr::memmem::Finder::new("<title>");
    while let Some(at) = titles.find(rest.as_bytes()) {
        let (before, group) = rest.split_at(at + titles.needle().len());
        let face = match group.as_bytes().first_chunk().ok_or_else(unexpected)? {
            b"all " => &faces[0],
            b"~~~ " => &narrow,
            [id @ .., _] => {
                &faces[id.iter().fold(0, |number, letter| number * 32 + usize::from(letter - b'A'))]
            }
        };
        let [rect, middle, after] = split_group(group).ok_or_else(unexpected)?;
        [before, &face.tooltip, rect, &face.colour, middle, &face.caption]
            .iter()
            .try_for_each(|part| out.write_all(part.as_bytes()))?;
        rest = after;
    }
    writeln!(out, "{rest}")
}

/// A `;` and a box's number in three characters, which sort as the numbers do.
fn id(number: u32) -> [u8; 4] {
    [b';', b'A' + (number / 1024) as u8, b'A' + (number / 32 % 32) as u8, b'A' + (number % 32) as u8]
}

fn narrow(cost: i64, total: i64) -> Look {
    Look {
        label: "[too narrow to draw]".into(),
        figures: crate::ir::percent(cost, total),
        colour: [200, 200, 200],
    }
}

/// Of `ID (…)</title><rect … fill="rgb(…)" …/><text …>ID</text>…`, what lies between the tooltip and the
/// colour, between that and the caption, and after the caption.
fn split_group(group: &str) -> Option<[&str; 3]> {
    fn split(text: &str, byte: u8) -> Option<(&str, &str)> {
        memchr::memchr(byte, text.as_bytes()).map(|at| text.split_at(at))
    }
    let (rect, group) = split(split(group, b'<')?.1, b'(')?;
    let group = split(group, b')')?.1;
    let (middle, group) = group.split_at(memchr::memchr_iter(b'>', group.as_bytes()).nth(1)? + 1);
    Some([rect, middle, split(group, b'<')?.1])
}

/// A [`Look`] as XML.
struct Face {
    tooltip: String,
    colour: String,
    caption: String,
}

impl Face {
    /// `width` is the box's share of the graph.
    fn new(Look { label, figures, colour: [red, green, blue] }: &Look, width: f64) -> Self {
        let caption = match (width * COLUMNS) as usize {
            ..3 => String::new(),
            room if label.chars().count() <= room => escaped(label),
            room => escaped(&label.chars().take(room - 2).collect::<String>()) + "..",
        };
        Self {
            tooltip: escaped(&format!("{label} ({figures})")),
            colour: format!("({red},{green},{blue}"),
            caption,
        }
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn empty(title: &str, out: &mut dyn Write) -> io::Result<()> {
    let text = escaped(&printable(title));
    writeln!(
        out,
        r#"<?xml version="1.0" standalone="no"?><svg xmlns="http://www.w3.org/2000/svg" width="1200" height="80" font-family="monospace" text-anchor="middle"><!--NOTES: made by profconv--><text x="50%" y="24" font-size="17">{text}</text><text x="50%" y="56">There is nothing to draw.</text></svg>"#
    )
}

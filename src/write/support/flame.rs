//! Drawing a flame graph with inferno.
//!
//! inferno takes text, in which a `;` or a final number changes the meaning, and calls every value a sample.
//! So it lays out numbered boxes, and their names, tooltips and colours are put in afterwards.

use std::fmt::Write as _;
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
    look: impl Fn(usize) -> Look,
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
    flamegraph::from_lines(
        &mut options,
        std::str::from_utf8(&lines).map_err(io::Error::other)?.lines(),
        &mut drawn,
    )?;

    let drawn = std::str::from_utf8(&drawn).map_err(io::Error::other)?;
    let unexpected = || io::Error::other("inferno's output has an unexpected form");
    let mut rest = &drawn[drawn.find("<svg id=\"frames\"").ok_or_else(unexpected)?..];
    out.write_all(&drawn.as_bytes()[..drawn.len() - rest.len()])?;
    let mut text = String::new();
    while let Some((before, group)) = rest.split_once("<title>") {
        let (look, width) = match group.as_bytes().first_chunk().ok_or_else(unexpected)? {
            b"all " => (look(0), 1.0),
            b"~~~ " => (narrow(own[0], tree.inclusive[0]), own[0] as f64 / tree.inclusive[0] as f64),
            [id @ .., _] => {
                let (node, _) =
                    boxes[id.iter().fold(0, |number, letter| number * 32 + usize::from(letter - b'A'))];
                (look(node), tree.inclusive[node] as f64 / tree.inclusive[0] as f64)
            }
        };
        text.clear();
        text += before;
        rest = fill_in(group, &look, width, &mut text).ok_or_else(unexpected)?;
        out.write_all(text.as_bytes())?;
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

/// Rewrites `ID (…)</title><rect … fill="…" …/><text …>ID</text>`, and returns what follows.
fn fill_in<'a>(group: &'a str, look: &Look, width: f64, text: &mut String) -> Option<&'a str> {
    let after = |text: &'a str, byte: u8| memchr::memchr(byte, text.as_bytes()).map(|at| text.split_at(at));
    let (_, group) = after(group, b'<')?;
    let (rect, group) = after(group, b'(')?;
    let (_, group) = after(group, b')')?;
    let (middle, group) = group.split_at(memchr::memchr_iter(b'>', group.as_bytes()).nth(1)? + 1);
    let [red, green, blue] = look.colour;
    *text += "<title>";
    escape(&look.label, text);
    *text += " (";
    escape(&look.figures, text);
    write!(text, "){rect}({red},{green},{blue}{middle}").ok()?;
    match (width * COLUMNS) as usize {
        ..3 => {}
        room if look.label.chars().count() <= room => escape(&look.label, text),
        room => escape(&(look.label.chars().take(room - 2).collect::<String>() + ".."), text),
    }
    Some(after(group, b'<')?.1)
}

fn escape(plain: &str, text: &mut String) {
    for c in plain.chars() {
        match c {
            '<' => *text += "&lt;",
            '>' => *text += "&gt;",
            '&' => *text += "&amp;",
            _ => text.push(c),
        }
    }
}

fn empty(title: &str, out: &mut dyn Write) -> io::Result<()> {
    let mut text = String::new();
    escape(&printable(title), &mut text);
    writeln!(
        out,
        r#"<?xml version="1.0" standalone="no"?><svg xmlns="http://www.w3.org/2000/svg" width="1200" height="80" font-family="monospace" text-anchor="middle"><!--NOTES: made by profconv--><text x="50%" y="24" font-size="17">{text}</text><text x="50%" y="56">There is nothing to draw.</text></svg>"#
    )
}

//! The SVG text of a flame graph.
//!
//! inferno makes the page, with its script for zoom and search. The boxes are written here, in inferno's
//! form: its input is text, in which a `;` or a final number changes the meaning, it calls every value a
//! sample, and it takes ten times as long over them. A test holds them to what inferno would lay out.

use std::io::{self, Write};

use inferno::flamegraph::{self, Options, TextTruncateDirection};

use super::Look;
use crate::formats::writing::digits::push_decimal;
use crate::formats::writing::names::printable;

/// inferno's defaults, in pixels.
const ROW_HEIGHT: u32 = 16;
const PAGE_WIDTH: f64 = 1200.0;
/// The characters that fit across the whole graph, before its script fits them to the window.
const COLUMNS: f64 = (PAGE_WIDTH - 20.0) / (12.0 * 0.59);
const BOXES_PER_PART: usize = 1_000;

/// A box, measured in units of cost and in rows above the root.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placed {
    /// What to ask the look of.
    pub node: usize,
    pub row: u32,
    pub start: i64,
    pub width: i64,
}

/// Writes a page of boxes, which come depth first from the root.
pub(super) fn write(
    boxes: &[Placed],
    titles: [&str; 2],
    look: impl Fn(usize) -> Look + Sync,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (total, rows) = (boxes[0].width, boxes.iter().map(|placed| placed.row).max().unwrap_or(0));
    let tower = inferno_page(titles, &format!("{}a {total}", "a;".repeat(rows.saturating_sub(1) as usize)))?;
    let unexpected = || io::Error::other("inferno's output has an unexpected form");
    let frames = tower.find("<svg id=\"frames\"").ok_or_else(unexpected)?;
    let (page, root) = tower.split_at(frames + tower[frames..].find("<g>").ok_or_else(unexpected)?);
    let root_y = root.split_once(" y=\"").and_then(|(_, rest)| rest.split_once('"')?.0.parse().ok());
    let root_y: u32 = root_y.ok_or_else(unexpected)?;

    let order = closing_order(boxes);
    let parts: Vec<_> = order.chunks(BOXES_PER_PART).collect();
    let texts = crate::parallel::map(&parts, parts.len() > 2, |part| {
        let mut text = Vec::with_capacity(256 * part.len());
        for placed in *part {
            group(placed, total, root_y - placed.row * ROW_HEIGHT, &look(placed.node), &mut text);
        }
        text
    });
    out.write_all(page.as_bytes())?;
    texts.iter().try_for_each(|text| out.write_all(text))?;
    writeln!(out, "</svg></svg>")
}

fn inferno_page([title, subtitle]: [&str; 2], collapsed: &str) -> io::Result<String> {
    let mut options = Options::default();
    (options.title, options.subtitle) = (printable(title).into(), Some(printable(subtitle).into()));
    (options.notes, options.min_width, options.deterministic) = ("made by profconv".into(), 0.0, true);
    options.text_truncate_direction = TextTruncateDirection::Right;
    let mut page = Vec::new();
    flamegraph::from_lines(&mut options, collapsed.lines(), &mut page)?;
    String::from_utf8(page).map_err(io::Error::other)
}

/// The boxes by their right edges, and those that end together from the bottom up.
fn closing_order(boxes: &[Placed]) -> Vec<Placed> {
    let (mut order, mut open) = (Vec::with_capacity(boxes.len()), Vec::new());
    for &placed in boxes {
        order.extend(open.drain(placed.row as usize..));
        open.push(placed);
    }
    order.append(&mut open);
    order
}

fn group(placed: &Placed, total: i64, y: u32, look: &Look, text: &mut Vec<u8>) {
    let [left, right] =
        [placed.start, placed.start + placed.width].map(|at| at as f64 * (100.0 / total as f64));
    let [red, green, blue] = look.colour.map(i64::from);
    let mut svg = Svg(text);
    svg.raw("<g><title>").escaped(&look.label).raw(" (").escaped(&look.figures).raw(")</title>");
    svg.raw("<rect x=\"")
        .percent(left)
        .raw("\" y=\"")
        .number(y.into())
        .raw("\" width=\"")
        .percent(right - left);
    svg.raw("\" height=\"").number((ROW_HEIGHT - 1).into());
    svg.raw("\" fill=\"rgb(").number(red).raw(",").number(green).raw(",").number(blue);
    svg.raw(")\" fg:x=\"").number(placed.start).raw("\" fg:w=\"").number(placed.width).raw("\"/>");
    svg.raw("<text x=\"")
        .percent(left + 300.0 / PAGE_WIDTH)
        .raw("\" y=\"")
        .number((y + 10).into())
        .raw(".50\">");
    match (placed.width as f64 / total as f64 * COLUMNS) as usize {
        ..3 => &mut svg,
        room if look.label.chars().count() <= room => svg.escaped(&look.label),
        room => svg.escaped(&look.label.chars().take(room - 2).collect::<String>()).raw(".."),
    }
    .raw("</text></g>");
}

/// The page of a profile without cost.
pub(super) fn empty(title: &str, out: &mut dyn Write) -> io::Result<()> {
    let mut text = Vec::new();
    Svg(&mut text)
        .raw(r#"<?xml version="1.0" standalone="no"?><svg xmlns="http://www.w3.org/2000/svg" width="1200" height="80" "#)
        .raw(r#"font-family="monospace" text-anchor="middle"><!--NOTES: made by profconv-->"#)
        .raw(r#"<text x="50%" y="24" font-size="17">"#)
        .escaped(&printable(title))
        .raw("</text><text x=\"50%\" y=\"56\">There is nothing to draw.</text></svg>\n");
    out.write_all(&text)
}

struct Svg<'a>(&'a mut Vec<u8>);

impl Svg<'_> {
    #[inline]
    fn raw(&mut self, markup: &str) -> &mut Self {
        self.0.extend_from_slice(markup.as_bytes());
        self
    }

    fn escaped(&mut self, text: &str) -> &mut Self {
        let mut done = 0;
        for at in memchr::memchr3_iter(b'&', b'<', b'>', text.as_bytes()) {
            self.raw(&text[done..at]).raw(match text.as_bytes()[at] {
                b'&' => "&amp;",
                b'<' => "&lt;",
                _ => "&gt;",
            });
            done = at + 1;
        }
        self.raw(&text[done..])
    }

    fn number(&mut self, number: i64) -> &mut Self {
        push_decimal(self.0, number);
        self
    }

    /// As `{:.4}%` gives it.
    fn percent(&mut self, percent: f64) -> &mut Self {
        let steps = percent * 1e4;
        let nearest = (steps + 0.5) as i64;
        // Only a near tie needs the exact digits, which are slow to find.
        if (steps - nearest as f64).abs() > 0.499 {
            return self.raw(&format!("{percent:.4}%"));
        }
        // A leading 1 keeps the fraction's zeros, and the point takes its place.
        let point = self.number(nearest / 10_000).0.len();
        self.number(10_000 + nearest % 10_000).0[point] = b'.';
        self.raw("%")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A page without its tooltips, colours and captions.
    fn geometry(page: &str) -> String {
        let (front, boxes) = page.split_once("<svg id=\"frames\"").unwrap();
        let own = regex::Regex::new(r"<title>[^<]*|rgb\([0-9,]*|[^>]*</text>").unwrap();
        format!("{front}{}", own.replace_all(boxes.trim_end(), ""))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::testing::seeded() })]
        #[test]
        fn boxes_are_where_inferno_puts_them(
            stacks in prop::collection::btree_map("[a-c]{1,5}", prop_oneof![1..9i64, 1..1i64 << 50], 1..20),
        ) {
            let prefixes: std::collections::BTreeSet<&str> = stacks.keys().flat_map(|stack| (0..=stack.len()).map(|length| &stack[..length])).collect();
            let cost = |counts: &dyn Fn(&str) -> bool| stacks.iter().filter(|(stack, _)| counts(stack)).map(|(_, cost)| cost).sum();
            let placed = |prefix: &str| Placed {
                node: 0,
                row: prefix.len() as u32,
                start: cost(&|stack| stack < prefix),
                width: cost(&|stack| stack.starts_with(prefix)),
            };
            let (boxes, mut ours): (Vec<_>, _) = (prefixes.into_iter().map(placed).collect(), Vec::new());
            let look = |_| Look { label: "<a>".into(), figures: "&".into(), colour: [0; 3] };
            write(&boxes, ["t", "s"], look, &mut ours).unwrap();

            let line = |(stack, cost): (&String, &i64)| format!("{} {cost}\n", stack.chars().map(String::from).collect::<Vec<_>>().join(";"));
            let theirs = inferno_page(["t", "s"], &stacks.iter().map(line).collect::<String>()).unwrap();
            prop_assert_eq!(geometry(std::str::from_utf8(&ours).unwrap()), geometry(&theirs));
        }
    }
}

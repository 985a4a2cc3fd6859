//! Having inferno draw the boxes.
//!
//! inferno reads collapsed stacks, in which a `;` or a final number changes the meaning of a name. It also
//! picks colours by name, and writes every value as a plain count. So it is given each box's number for
//! a name, and the real texts replace those numbers in its SVG. The stack `main;parse` of 3 ms goes in as
//! `1;2 3000000`, and the tooltip `2 (3,000,000 samples, 100.00%)` comes out as `parse (3.00 ms, 100.00%)`.

use std::borrow::Cow;
use std::io::{self, Write};

use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{self, Direction, Options, TextTruncateDirection, defaults};
use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesText, Event};

use super::prune::VisibleBox;
use super::{BoxStyle, Page};
use crate::formats::writing::names::printable;

/// A comment at the top of the page.
const NOTES: &str = "made by profconv";
/// The characters that fit across inferno's 1,180 pixels, until the page's script fits them to the window.
const COLUMNS: f64 = 1180.0 / (defaults::FONT_SIZE as f64 * defaults::FONT_WIDTH);

/// So many rows fit any window.
const ROWS_IN_A_WINDOW: usize = 30;

/// Writes the page. The boxes come depth first from the root, and each has its style at the same index.
pub(super) fn write(
    boxes: &[VisibleBox],
    styles: &[BoxStyle],
    page: &Page,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut palette = palette(styles);
    let mut options = Options::default();
    options.title = printable(page.title).into();
    options.subtitle = Some(printable(page.subtitle).into());
    options.notes = NOTES.into();
    options.min_width = 0.0;
    // Pale boxes would be lost on inferno's yellow.
    options.bgcolors = Some(BackgroundColor::Flat(Color::from([255, 255, 255])));
    options.direction = if page.is_icicle { Direction::Inverted } else { Direction::Straight };
    options.text_truncate_direction = TextTruncateDirection::Right;
    options.palette_map = Some(&mut palette);
    // A flame chart's lines are not sorted. They are drawn from the last to the first.
    options.flame_chart = true;

    let mut numbered = Vec::with_capacity(256 * boxes.len());
    flamegraph::from_lines(&mut options, collapsed(boxes).lines().rev(), &mut numbered)?;
    let numbered = String::from_utf8(numbered).map_err(io::Error::other)?;
    let script = opening_box(boxes, page).map_or(String::new(), |number| scroll_script(&numbered, number));
    replace_numbers(&numbered, boxes, styles, &script, out).map_err(|error| match error {
        quick_xml::Error::Io(error) => io::Error::new(error.kind(), error),
        other => io::Error::other(other),
    })
}

/// The box that a deep graph opens on. A window would otherwise show only the tips of a few towers.
fn opening_box(boxes: &[VisibleBox], page: &Page) -> Option<usize> {
    if boxes.iter().all(|visible| visible.row <= ROWS_IN_A_WINDOW) {
        return None;
    }
    if let Some(asked) =
        boxes.iter().position(|visible| visible.node.is_some() && visible.node == page.opens_on)
    {
        return Some(asked);
    }
    // The row up to which half of the cost has ended.
    let mut by_row: Vec<usize> = (0..boxes.len()).collect();
    by_row.sort_by_key(|&number| boxes[number].row);
    let mut ended = 0;
    by_row.into_iter().find(|&number| {
        ended += boxes[number].own;
        ended > boxes[0].width / 2
    })
}

/// A script that scrolls to the box with this number in inferno's SVG, unless it is in view.
fn scroll_script(svg: &str, number: usize) -> String {
    let before = svg.split(&format!("<title>{number} (")).next().unwrap_or_default();
    let position = before.matches("<title>").count();
    format!(
        r#"addEventListener("load", () => {{
    const top = document.getElementById("frames").children[{position}]?.getBoundingClientRect().top;
    if (top > 0.8 * innerHeight) scrollBy(0, top - innerHeight / 2);
}});"#
    )
}

/// Each box's colour by its number. inferno's name for the root is the empty one.
fn palette(styles: &[BoxStyle]) -> PaletteMap {
    let mut palette = PaletteMap::default();
    let mut digits = itoa::Buffer::new();
    for (number, style) in styles.iter().enumerate() {
        let name = if number == 0 { "" } else { digits.format(number) };
        palette.insert(name, Color::from(style.colour));
    }
    palette
}

/// Collapsed stacks of the boxes' numbers, from left to right.
fn collapsed(boxes: &[VisibleBox]) -> String {
    let mut lines = String::new();
    let mut digits = itoa::Buffer::new();
    // The current stack, such as `;1;2`, and its length up to each row.
    let mut stack = String::new();
    let mut lengths = vec![0];
    for (number, visible) in boxes.iter().enumerate().skip(1) {
        lengths.truncate(visible.row);
        stack.truncate(lengths[visible.row - 1]);
        stack.push(';');
        stack.push_str(digits.format(number));
        lengths.push(stack.len());
        if visible.own > 0 {
            lines.extend([&stack[1..], " ", digits.format(visible.own), "\n"]);
        }
    }
    lines
}

/// Copies inferno's SVG, with each box's own words in its `<title>` and in the `<text>` that follows that.
/// `script` is added to the page's own.
fn replace_numbers(
    svg: &str,
    boxes: &[VisibleBox],
    styles: &[BoxStyle],
    script: &str,
    out: &mut dyn Write,
) -> quick_xml::Result<()> {
    let total = boxes[0].width;
    let mut reader = quick_xml::Reader::from_str(svg);
    let mut writer = quick_xml::Writer::new(io::BufWriter::with_capacity(1 << 16, out));
    let mut current_box = None;
    loop {
        let (tag, text) = match reader.read_event()? {
            Event::Start(tag) if tag.name().0 == b"title" => {
                let number = box_number(&reader.read_text(tag.name())?);
                current_box = Some(number);
                (tag, [styles[number].label, " (", &styles[number].figures, ")"].concat().into())
            }
            Event::Start(tag)
                if tag.name().0 == b"text"
                    && let Some(number) = current_box =>
            {
                reader.read_to_end(tag.name())?;
                (tag, caption(styles[number].label, boxes[number].width as f64 / total as f64))
            }
            Event::End(tag) if tag.name().0 == b"script" && !script.is_empty() => {
                writer.write_event(Event::Text(BytesText::from_escaped(partial_escape(script))))?;
                writer.write_event(Event::End(tag))?;
                continue;
            }
            Event::Eof => break,
            other => {
                writer.write_event(other)?;
                continue;
            }
        };
        writer.write_event(Event::Start(tag.borrow()))?;
        writer.write_event(Event::Text(BytesText::from_escaped(partial_escape(text))))?;
        writer.write_event(Event::End(tag.to_end()))?;
    }
    writeln!(writer.get_mut())?;
    Ok(writer.get_mut().flush()?)
}

/// The number at the start of inferno's tooltip. The root's starts with `all`.
fn box_number(tooltip: &[u8]) -> usize {
    let name = tooltip.split(|&byte| byte == b' ').next().unwrap_or_default();
    String::from_utf8_lossy(name).parse().unwrap_or(0)
}

/// As much of a label as fits in a box that has this share of the whole width.
fn caption(label: &str, share: f64) -> Cow<'_, str> {
    let room = (share * COLUMNS) as usize;
    if room < 3 {
        Cow::Borrowed("")
    } else if label.chars().count() <= room {
        Cow::Borrowed(label)
    } else {
        label.chars().take(room - 2).chain(['.', '.']).collect()
    }
}

/// The page of a profile without cost, which inferno takes for an error.
pub(super) fn empty_page(page: &Page, out: &mut dyn Write) -> io::Result<()> {
    let title = partial_escape(printable(page.title));
    writeln!(
        out,
        "<?xml version=\"1.0\" standalone=\"no\"?>\
         <svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1200\" height=\"80\" \
         font-family=\"monospace\" text-anchor=\"middle\"><!--NOTES: {NOTES}-->\
         <text x=\"50%\" y=\"24\" font-size=\"17\">{title}</text>\
         <text x=\"50%\" y=\"56\">There is nothing to draw.</text></svg>"
    )
}

#[cfg(test)]
mod tests {
    use regex::Regex;

    use super::*;

    /// Draws boxes of a label, a row, a width and an uncovered part. Each gets its index for a colour.
    fn drawn(rows: &[(&str, usize, i64, i64)]) -> String {
        let mut boxes = Vec::new();
        let mut styles = Vec::new();
        for (index, &(label, row, width, own)) in rows.iter().enumerate() {
            boxes.push(VisibleBox { node: Some(index), row, width, own });
            styles.push(BoxStyle { label, figures: format!("{width} ms"), colour: [index as u8, 0, 0] });
        }
        let mut svg = Vec::new();
        write(&boxes, &styles, &Page { title: "<t>", subtitle: "\u{1}", ..Page::default() }, &mut svg)
            .unwrap();
        String::from_utf8(svg).unwrap()
    }

    /// Each box's colour, start, width, tooltip and caption, sorted.
    fn boxes_of(svg: &str) -> Vec<[String; 5]> {
        let pattern = r#"<title>([^<]*).*?rgb\((\d+),0,0\)" fg:x="(\d+)" fg:w="(\d+)"/><text.*?>([^<]*)"#;
        let mut boxes = Vec::new();
        for found in Regex::new(pattern).unwrap().captures_iter(svg) {
            boxes.push(
                [2, 3, 4, 1, 5].map(|group| quick_xml::escape::unescape(&found[group]).unwrap().into()),
            );
        }
        boxes.sort();
        boxes
    }

    #[test]
    fn names_that_inferno_would_misread_come_out_as_they_are() {
        for name in
            ["[u8; 8]", "lambda 2", "# note", "read_[k]", "--", " a ", "all", "7", "</svg>&amp;\"'", "größe"]
        {
            let svg = drawn(&[("all", 0, 9, 0), (name, 1, 9, 9)]);
            assert_eq!(boxes_of(&svg)[1], ["1", "0", "9", &format!("{name} (9 ms)"), name]);
        }
    }

    #[test]
    fn boxes_keep_their_order_and_their_own_styles_under_one_name() {
        let svg = drawn(&[
            ("all", 0, 1000, 0),
            ("z", 1, 600, 100),
            ("f", 2, 500, 500),
            ("f", 1, 370, 370),
            ("shortened", 1, 29, 29),
            ("narrow", 1, 1, 1),
        ]);
        let expected = [
            ["0", "0", "1000", "all (1000 ms)", "all"],
            ["1", "0", "600", "z (600 ms)", "z"],
            ["2", "100", "500", "f (500 ms)", "f"],
            ["3", "600", "370", "f (370 ms)", "f"],
            ["4", "970", "29", "shortened (29 ms)", "sh.."],
            ["5", "999", "1", "narrow (1 ms)", ""],
        ];
        assert_eq!(boxes_of(&svg), expected);
        assert!(svg.contains(r#"total_samples="1000""#));
        assert!(svg.contains(">&lt;t&gt;<") && svg.contains(r">\u{1}<"));
    }
}

//! The frames of the Gecko format, each of which is one line of text.

use std::collections::BTreeMap;

use super::document::{Library, Tables};
use super::frames::{Row, string};
use crate::formats::reading::Fault;
use crate::formats::reading::native::unresolved;
use crate::formats::reading::places::Place;
use crate::formats::reading::symbols::binary_named;
use crate::formats::reading::text::{hex, is_digits};
use crate::ir::{Builder, Frame, Map};
use crate::languages::javascript::{ANONYMOUS, split_number};

/// A process's libraries, and their places by their first address.
pub(super) struct Libraries<'a> {
    all: &'a [Library],
    by_start: BTreeMap<u64, usize>,
}

impl<'a> Libraries<'a> {
    pub(super) fn new(all: &'a [Library]) -> Self {
        Self {
            all,
            by_start: all.iter().enumerate().map(|(place, library)| (library.start, place)).collect(),
        }
    }

    fn place(&self, address: u64) -> Option<Place> {
        let (_, &region) = self.by_start.range(..=address).next_back()?;
        let library = Some(&self.all[region]).filter(|library| address < library.end)?;
        Some(Place { region: region as u32, offset: (address - library.start).wrapping_add(library.offset) })
    }
}

pub(super) fn rows(tables: &Tables, libraries: &Libraries, builder: &mut Builder) -> Result<Vec<Row>, Fault> {
    let Some(frames) = &tables.frames else { return Ok(Vec::new()) };
    let strings = tables.strings.as_deref().unwrap_or_default();
    let locations = frames.column("location");
    let mut known: Map<usize, Parsed> = Map::default();
    let mut rows = Vec::new();
    for row in 0..locations.len() {
        let index = locations.required(row)?;
        let text = string(strings, index)?;
        rows.push(match *known.entry(index).or_insert_with(|| parse(text, libraries, builder)) {
            Parsed::Row(row) => row,
            Parsed::Function(mut frame) => {
                let line = frames.column("line").line(row)?;
                if line != 0 && !builder.drops_lines {
                    frame.line = line;
                }
                Row::Named(builder.frame(frame))
            }
        });
    }
    Ok(rows)
}

#[derive(Clone, Copy)]
enum Parsed {
    Row(Row),
    /// It may yet get a running line.
    Function(Frame),
}

fn parse(text: &str, libraries: &Libraries, builder: &mut Builder) -> Parsed {
    if let Some(address) = text.strip_prefix("0x").and_then(|digits| hex(digits.as_bytes())) {
        return Parsed::Row(match libraries.place(address) {
            Some(place) => Row::RawAddress(place),
            None => Row::Named(unresolved(builder, None, address)),
        });
    }
    if let Some((name, object)) = native_function(text) {
        let function = builder.named(name.as_bytes(), b"", 0);
        return Parsed::Function(Frame {
            function,
            mapping: binary_named(builder, object),
            ..Frame::default()
        });
    }
    let (name, file, line) = script_function(text).unwrap_or((text, "", 0));
    let function = builder.named(name.as_bytes(), file.as_bytes(), line);
    Parsed::Function(Frame { function, line, ..Frame::default() })
}

/// `NAME (in OBJECT)`, and perhaps ` + 52` or ` (FILE:LINE)`.
fn native_function(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.rsplit_once(" (in ")?;
    let (object, after) = rest.split_once(')')?;
    (after.is_empty() || after.starts_with([' ', ')'])).then_some((name, object))
}

/// `NAME (URL:LINE[:COLUMN])` or the bare `URL:LINE[:COLUMN]`, and perhaps `[7]`.
fn script_function(text: &str) -> Option<(&str, &str, u32)> {
    let source_index = text.strip_suffix(']').and_then(|front| front.rsplit_once('['));
    let text = source_index.filter(|(_, index)| is_digits(index.as_bytes())).map_or(text, |(front, _)| front);
    let (name, position) = match text.strip_suffix(')') {
        Some(front) => front.split_once(" (")?,
        None => (ANONYMOUS, text),
    };
    let (url, line) = split_number(position)?;
    let (url, line) = split_number(url).unwrap_or((url, line));
    Some((name, url, line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locations_are_taken_apart() {
        assert_eq!(native_function("Cart::add(int) (in shop) + 52"), Some(("Cart::add(int)", "shop")));
        assert_eq!(native_function("main (in shop) (shop.c:3)"), Some(("main", "shop")));
        assert_eq!(script_function("f (http://x:80/a.js:10:3)[7]"), Some(("f", "http://x:80/a.js", 10)));
        assert_eq!(script_function("self-hosted:12"), Some(("(anonymous)", "self-hosted", 12)));
        assert_eq!(script_function("nsThread::ProcessNextEvent(bool)"), None);
    }
}

//! The frames of the Gecko format, each of which is one line of text.

use std::collections::BTreeMap;

use super::document::Tables;
use super::frames::{Library, Row, string};
use crate::formats::reading::Fault;
use crate::formats::reading::native::unresolved;
use crate::formats::reading::places::Place;
use crate::formats::reading::symbols::{binary_named, without_marks};
use crate::formats::reading::text::{hex, is_digits, line_number};
use crate::ir::{Builder, Frame, Function, Map};
use crate::languages::javascript::{ANONYMOUS, Compiled, split_number};

pub(super) fn rows(tables: &Tables, libraries: &[Library], builder: &mut Builder) -> Result<Vec<Row>, Fault> {
    let Some(frames) = tables.by_name.get("frameTable") else { return Ok(Vec::new()) };
    let by_start: BTreeMap<u64, u32> = libraries.iter().map(|library| library.start).zip(0..).collect();
    let place = |address: u64| {
        let (_, &region) = by_start.range(..=address).next_back()?;
        let Library { start, end, offset, .. } = libraries[region as usize];
        (address < end).then(|| Place { region, offset: (address - start).wrapping_add(offset) })
    };
    let locations = frames.column("location");
    let mut known: Map<usize, Frame> = Map::default();
    let mut rows = Vec::new();
    for row in 0..locations.len() {
        let index = locations.required(row)?;
        let text = string(tables.strings.as_deref().unwrap_or_default(), index)?;
        let digits = text.strip_prefix("0x").filter(|digits| digits.len() <= 16);
        if let Some(address) = digits.and_then(|digits| hex(digits.as_bytes())) {
            let in_library = place(address).map(Row::RawAddress);
            rows.push(in_library.unwrap_or_else(|| Row::Named(unresolved(builder, None, address))));
            continue;
        }
        let frame = *known.entry(index).or_insert_with(|| parse(text, builder));
        let line = frames.column("line").index(row)?.filter(|&line| line > 0 && !builder.drops_lines);
        let line = line.map_or(frame.line, |line| line_number(line as i64));
        rows.push(Row::Named(builder.frame(Frame { line, ..frame })));
    }
    Ok(rows)
}

fn parse(text: &str, builder: &mut Builder) -> Frame {
    let native = native_function(text);
    // V8's symbols end like a bare URL.
    let of_script = || script_function(text).filter(|_| Compiled::parse(text).is_none());
    let (name, file, line) =
        native.map(|(name, _)| (name, "", 0)).or_else(of_script).unwrap_or((text, "", 0));
    let [name, file] = [name, file].map(|text| builder.strings.intern(text));
    let function = without_marks(builder, Function { name, file, line, ..Function::default() });
    let mapping = native.and_then(|(_, object)| binary_named(builder, object));
    Frame { function: builder.function(function), line: function.line, mapping, ..Frame::default() }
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

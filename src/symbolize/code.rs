//! Where the code of one unit of DWARF lies: its functions, what was inlined into them, and its lines.

use std::cmp::Reverse;

use foldhash::HashMap;
use gimli::{AttributeValue, DwTag, UnitOffset};

use super::entries::Entry;

/// A line of source: the number of its file in the unit's list, and its own number or 0.
pub(super) type Line = (u64, u32);

/// Values by ranges of addresses, which may overlap.
pub(super) struct Spans<T> {
    /// In the order of their starts, each with the highest end so far.
    sorted: Vec<(gimli::Range, u64, T)>,
}

impl<T: Copy> Spans<T> {
    pub(super) fn new(mut spans: Vec<(gimli::Range, T)>) -> Self {
        // Linkers move the code that they discard to 0.
        spans.retain(|(range, _)| 0 < range.begin && range.begin < range.end);
        spans.sort_by_key(|(range, _)| range.begin);
        let mut reach = 0;
        let with_reach = |(range, value): (gimli::Range, T)| {
            reach = range.end.max(reach);
            (range, reach, value)
        };
        Self { sorted: spans.into_iter().map(with_reach).collect() }
    }

    /// Those that hold an address, the one with the latest start first.
    pub(super) fn at(&self, address: u64) -> impl Iterator<Item = T> {
        let begun = &self.sorted[..self.sorted.partition_point(|(range, ..)| range.begin <= address)];
        let near = begun.iter().rev().take_while(move |&&(_, reach, _)| address < reach);
        near.filter(move |(range, ..)| address < range.end).map(|&(.., value)| value)
    }
}

pub(super) struct Code {
    /// By address, the line that holds from there on. There is none after the end of a run of code.
    lines: Vec<(u64, Option<Line>)>,
    functions: Spans<UnitOffset>,
    /// For each function that has been asked for, the calls that were inlined into it.
    inlined: HashMap<UnitOffset, Spans<UnitOffset>>,
}

impl Code {
    /// `root` has the functions, and `skeleton` the lines. They are the same entry unless the unit is split.
    pub(super) fn new(root: &Entry, skeleton: &Entry) -> Self {
        let functions = entries_below(root, gimli::DW_TAG_subprogram);
        Self { lines: lines(skeleton).unwrap_or_default(), functions, inlined: HashMap::default() }
    }

    pub(super) fn line_at(&self, address: u64) -> Option<Line> {
        self.lines[..self.lines.partition_point(|&(start, _)| start <= address)].last()?.1
    }

    /// The inlined calls at an address, innermost first, and then its function. Each has the line that it is at.
    pub(super) fn frames<'u, 'a>(
        &mut self,
        root: &Entry<'u, 'a>,
        address: u64,
    ) -> Option<Vec<(Entry<'u, 'a>, Option<Line>)>> {
        let offset = self.functions.at(address).next()?;
        let function = root.at(offset)?;
        let calls = || entries_below(&function, gimli::DW_TAG_inlined_subroutine);
        let mut offsets = Vec::from_iter(self.inlined.entry(offset).or_insert_with(calls).at(address));
        // An entry comes after those that it is nested in.
        offsets.sort_by_key(|&offset| Reverse(offset));
        offsets.dedup();

        let mut frames = Vec::new();
        let mut line = self.line_at(address);
        for offset in offsets {
            let call = root.at(offset)?;
            let line_of_call = line_of_call(&call);
            frames.push((call, std::mem::replace(&mut line, line_of_call)));
        }
        frames.push((function, line));
        Some(frames)
    }
}

fn line_of_call(call: &Entry) -> Option<Line> {
    let AttributeValue::FileIndex(file) = call.parsed.attr_value(gimli::DW_AT_call_file)? else {
        return None;
    };
    let number = call.parsed.attr_value(gimli::DW_AT_call_line).and_then(|line| line.udata_value());
    Some((file, number.unwrap_or(0) as u32))
}

/// The entries with this tag below another, up to any damage.
fn entries_below(top: &Entry, tag: DwTag) -> Spans<UnitOffset> {
    let has_code = |spec: &gimli::AttributeSpecification| {
        matches!(spec.name(), gimli::DW_AT_low_pc | gimli::DW_AT_ranges)
    };
    let mut spans = Vec::new();
    top.walk(|offset, _, abbreviation| {
        if abbreviation.tag() == tag
            && abbreviation.attributes().iter().any(has_code)
            && let Some(entry) = top.at(offset)
        {
            spans.extend(entry.ranges().map(|range| (range, offset)));
        }
    });
    Spans::new(spans)
}

/// A unit's line table, up to any damage.
fn lines(root: &Entry) -> Option<Vec<(u64, Option<Line>)>> {
    let mut rows = root.unit().line_program.clone()?.rows();
    let mut lines = Vec::new();
    let mut sequence = Vec::new();
    while let Ok(Some((_, row))) = rows.next_row() {
        // Of several rows for one address, the last holds.
        sequence.pop_if(|(address, _)| *address == row.address());
        let line = (row.file_index(), row.line().map_or(0, |number| number.get() as u32));
        sequence.push((row.address(), Some(line).filter(|_| !row.end_sequence())));
        if row.end_sequence() {
            let is_discarded = sequence[0].0 == 0 || sequence.len() == 1;
            lines.extend(sequence.drain(..).filter(|_| !is_discarded));
        }
    }
    // One sequence may start where another ends.
    lines.sort_by_key(|&(address, line)| (address, line.is_some()));
    Some(lines)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn spans_find_what_a_plain_search_does(ends in prop::collection::vec((0..20u64, 0..20u64), 0..12), at in 0..20u64) {
            let spans = Spans::new(ends.iter().map(|&(begin, end)| gimli::Range { begin, end }).zip(0..).collect());
            let mut found: Vec<usize> = spans.at(at).collect();
            found.sort_unstable();
            let holds = |&index: &usize| ends[index].0 != 0 && (ends[index].0..ends[index].1).contains(&at);
            prop_assert_eq!(found, Vec::from_iter((0..ends.len()).filter(holds)));
        }
    }
}

//! The body: a block for each function with its costs and calls, and one for the root.

use std::io::{self, Write};
use std::ops::Range;

use super::fit::Fitted;
use super::text::{Names, Text};
use crate::analysis::{Links, Places};
use crate::ir::FunctionId;

/// The text of so many chunks is held at a time.
const CHUNKS_AT_ONCE: usize = 8;

pub(super) struct Body<'a> {
    pub places: &'a Places,
    pub links: &'a Links<'a>,
    /// For each place in turn, its self cost in each metric.
    pub own: Vec<i64>,
    /// One for each metric.
    pub fitted: Vec<Fitted>,
    /// How often the root calls each function.
    pub root_calls: Vec<i64>,
}

impl Body<'_> {
    /// Writes the text in chunks of whole functions, side by side. Their size changes no byte.
    pub(super) fn write(&self, names: &Names, calls_per_chunk: usize, out: &mut dyn Write) -> io::Result<()> {
        let mut text = Text::new(names);
        for batch in self.chunks(calls_per_chunk).chunks(CHUNKS_AT_ONCE) {
            // Each chunk's text starts out knowing which names the chunks before it spell out.
            let mut chunks = Vec::new();
            for places in batch {
                chunks.push((places.clone(), text.clone()));
                self.skip(places, &mut text);
            }
            crate::parallel::map_mut(&mut chunks, |_, (places, text)| {
                text.bytes.reserve(64 * (places.len() + self.links_of(places).len()));
                self.functions(places.clone(), text);
            });
            for (_, text) in chunks {
                out.write_all(&text.bytes)?;
            }
        }
        self.root(&mut text);
        out.write_all(&text.bytes)
    }

    /// Each chunk's places.
    fn chunks(&self, calls_per_chunk: usize) -> Vec<Range<usize>> {
        let mut chunks = Vec::new();
        let mut start = 0;
        for link in self.links.list.iter().step_by(calls_per_chunk).skip(1) {
            let end = self.places.within(link.caller).start;
            chunks.push(start..end);
            start = end;
        }
        chunks.push(start..self.places.len());
        chunks
    }

    /// Notes the names that the text of these places has.
    fn skip(&self, places: &Range<usize>, text: &mut Text) {
        for &(function, _) in &self.places.list[places.clone()] {
            text.skip(function);
        }
        for link in &self.links.list[self.links_of(places)] {
            text.skip(link.callee);
        }
    }

    /// The links whose calls are made at these places.
    fn links_of(&self, places: &Range<usize>) -> Range<usize> {
        let before = |place| self.links.list.partition_point(|link| link.site < place);
        before(places.start)..before(places.end)
    }

    fn functions(&self, places: Range<usize>, text: &mut Text) {
        let width = self.fitted.len();
        let mut numbers = self.links_of(&places).peekable();
        for place in places {
            let (function, line) = self.places.list[place];
            let costs = &self.own[place * width..][..width];
            let is_first = place == 0 || self.places.list[place - 1].0 != function;
            if is_first {
                text.function(Some(function));
            }
            if is_first || costs.iter().any(|&cost| cost != 0) {
                text.costs(line, costs.iter().copied());
            }
            while let Some(number) = numbers.next_if(|&number| self.links.list[number].site == place) {
                let link = &self.links.list[number];
                text.call(link.callee, link.calls.total);
                text.costs(line, self.fitted.iter().map(|fitted| fitted.links[number]));
            }
        }
    }

    /// Without a root, a function that is both outermost and called would lose its outermost cost.
    fn root(&self, text: &mut Text) {
        let mut has_root = false;
        for (function, &calls) in (0..).map(FunctionId).zip(&self.root_calls) {
            let costs = self.fitted.iter().map(|fitted| fitted.roots[function.index()]);
            if calls > 0 || costs.clone().any(|cost| cost != 0) {
                if !has_root {
                    has_root = true;
                    text.function(None);
                    text.costs(0, self.fitted.iter().map(|_| 0));
                }
                text.call(function, calls);
                text.costs(0, costs);
            }
        }
    }
}

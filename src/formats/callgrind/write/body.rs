//! The body: a block for each function with its costs and calls, and one for the root.

use std::io::Write;
use std::ops::Range;

use super::fit::Fitted;
use super::text::{Names, Text};
use crate::analysis::{Links, Places};
use crate::ir::FunctionId;

pub(super) struct Body<'a> {
    pub places: &'a Places,
    pub links: &'a Links<'a>,
    pub own: Vec<i64>,
    /// One for each metric.
    pub fitted: Vec<Fitted>,
    pub root_calls: Vec<Option<i64>>,
}

impl Body<'_> {
    /// Parts are written side by side, each knowing which names come before it. Their size changes no byte.
    pub(super) fn write(
        &self,
        names: &Names,
        calls_per_part: usize,
        out: &mut dyn Write,
    ) -> std::io::Result<()> {
        let (mut text, mut parts, mut start) = (Text::new(names), Vec::new(), 0);
        for link in self.links.list.iter().step_by(calls_per_part).skip(1) {
            let places = start..self.places.within(link.caller).start;
            parts.push((places.clone(), text.clone()));
            self.places.list[places.clone()].iter().for_each(|&(function, _)| text.skip(function));
            self.links.list[self.links_of(&places)].iter().for_each(|link| text.skip(link.callee));
            start = places.end;
        }
        parts.push((start..self.places.len(), text));
        let last = parts.len() - 1;
        crate::parallel::map_mut(&mut parts, |number, (places, text)| {
            text.bytes.reserve(64 * (places.len() + self.links_of(places).len()));
            self.functions(places.clone(), text);
            if number == last {
                self.root(text);
            }
        });
        parts.iter().try_for_each(|(_, text)| out.write_all(&text.bytes))
    }

    fn links_of(&self, places: &Range<usize>) -> Range<usize> {
        let before = |place| self.links.list.partition_point(|link| link.site < place);
        before(places.start)..before(places.end)
    }

    fn functions(&self, places: Range<usize>, text: &mut Text) {
        let (mut numbers, width) = (self.links_of(&places).peekable(), self.fitted.len());
        for place in places {
            let ((function, line), costs) = (self.places.list[place], &self.own[place * width..][..width]);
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
        for (function, calls) in (0..).map(FunctionId).zip(&self.root_calls) {
            let costs = self.fitted.iter().map(|fitted| fitted.roots[function.index()]);
            if calls.is_some() || costs.clone().any(|cost| cost != 0) {
                if !std::mem::replace(&mut has_root, true) {
                    text.function(None);
                    text.costs(0, self.fitted.iter().map(|_| 0));
                }
                text.call(function, calls.unwrap_or(0));
                text.costs(0, costs);
            }
        }
    }
}

//! The body: a block for each function with its costs and calls, and one for the root.

use std::io::{self, Write};

use super::fit::Fitted;
use super::text::{Names, Text};
use crate::analysis::{Links, Places};
use crate::ir::FunctionId;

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
    pub(super) fn write(&self, names: &Names, out: &mut dyn Write) -> io::Result<()> {
        let mut text = Text::new(names);
        let width = self.fitted.len();
        let mut numbers = (0..self.links.list.len()).peekable();
        for place in 0..self.places.len() {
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
            out.write_all(&text.bytes)?;
            text.bytes.clear();
        }
        self.root(&mut text);
        out.write_all(&text.bytes)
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

//! Lines and tables for people, as text or as Markdown, in which users' text stays text.

use std::io::{self, Write};

use crate::formats::writing::grid::{Grid, markdown};
use crate::formats::writing::{Homes, WriteOptions, names};
use crate::ir::Unit;

pub(crate) const SHOW_ALL: &str = "the option `top` 0 shows all";

pub(crate) struct Page<'a> {
    pub options: &'a WriteOptions,
    pub is_markdown: bool,
    pub homes: Homes,
    pub out: &'a mut dyn Write,
}

/// `1 test` or `2 tests`.
pub(crate) fn counted(count: usize, thing: &str) -> String {
    format!("{} {thing}{}", Unit::Count.format(count as i64), if count == 1 { "" } else { "s" })
}

impl<'a> Page<'a> {
    /// Markdown is passed around, so it hides the home directories.
    pub(crate) fn new(
        is_markdown: bool,
        hidden: impl FnOnce() -> Homes,
        options: &'a WriteOptions,
        out: &'a mut dyn Write,
    ) -> Self {
        let homes = if is_markdown { hidden() } else { Homes::default() };
        Self { options, is_markdown, homes, out }
    }

    /// For the last column of a grid, or a block of code.
    pub(crate) fn printable(&self, text: &str) -> String {
        names::printable(&self.homes.text(text)).into()
    }

    /// For any other place.
    pub(crate) fn safe(&self, text: &str) -> String {
        if self.is_markdown { markdown(&self.printable(text)) } else { self.printable(text) }
    }

    pub(crate) fn line(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out, "{}", self.safe(text))
    }

    /// A line after an empty one.
    pub(crate) fn paragraph(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out, "\n{}", self.safe(text))
    }

    /// A line, which in Markdown must be a paragraph so as not to run on from the last.
    pub(crate) fn remark(&mut self, text: &str) -> io::Result<()> {
        if self.is_markdown { self.paragraph(text) } else { self.line(text) }
    }

    /// Takes out as many of these columns as it takes to fit the terminal.
    pub(crate) fn fit(&self, grid: &mut Grid, columns: &[&str]) {
        for column in columns {
            if !self.is_markdown && self.options.width.is_some_and(|width| grid.least_width() > width) {
                grid.remove_column(column);
            }
        }
    }

    pub(crate) fn grid(&mut self, grid: &Grid) -> io::Result<()> {
        match self.is_markdown {
            true => grid.write_markdown(self.out),
            false => grid.write_text(self.options.width, self.out),
        }
    }
}

//! Tables for people, as aligned text or as Markdown.

use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The least room for the last column, however narrow the terminal.
const LEAST_NAME_WIDTH: usize = 24;
/// What follows each column of figures.
const GAP: &str = "  ";

/// Columns of figures, and a last one of users' text, which must be [printable](super::names::printable).
pub(crate) struct Grid<'a> {
    pub header: Vec<&'a str>,
    pub rows: Vec<Vec<String>>,
}

impl Grid<'_> {
    /// With a `width`, names are shortened in the middle to fit it.
    pub(crate) fn write_text(&self, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        let widths = self.figure_widths();
        let room = width.unwrap_or(usize::MAX).saturating_sub(total_width(&widths)).max(LEAST_NAME_WIDTH);
        let header: Vec<String> = self.header.iter().map(|&title| title.into()).collect();
        for row in std::iter::once(&header).chain(&self.rows) {
            for (cell, width) in row.iter().zip(&widths) {
                write!(out, "{cell:>width$}{GAP}")?;
            }
            writeln!(out, "{}", shortened(&row[widths.len()], room))?;
        }
        Ok(())
    }

    /// The width of the figures, and the least of the names.
    pub(crate) fn least_width(&self) -> usize {
        total_width(&self.figure_widths()) + LEAST_NAME_WIDTH
    }

    /// The width of each column but the last.
    fn figure_widths(&self) -> Vec<usize> {
        let width = |column: usize| {
            self.rows.iter().map(|row| row[column].width()).fold(self.header[column].width(), usize::max)
        };
        (0..self.header.len() - 1).map(width).collect()
    }

    pub(crate) fn remove_column(&mut self, title: &str) {
        let Some(column) = self.header.iter().position(|&known| known == title) else { return };
        self.header.remove(column);
        for row in &mut self.rows {
            row.remove(column);
        }
    }

    /// The names come first here, where they cannot push the figures out of sight.
    pub(crate) fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some((name, figures)) = self.header.split_last() else { return Ok(()) };
        writeln!(out, "| {name} | {} |", figures.join(" | "))?;
        writeln!(out, "|---|{}", "--:|".repeat(figures.len()))?;
        for row in &self.rows {
            writeln!(out, "| {} | {} |", markdown(&row[figures.len()]), row[..figures.len()].join(" | "))?;
        }
        Ok(())
    }
}

fn total_width(widths: &[usize]) -> usize {
    widths.iter().map(|width| width + GAP.len()).sum()
}

/// Text that Markdown shows as it is: no emphasis, link, markup, mention or end of a cell.
pub(crate) fn markdown(text: &str) -> String {
    let mut safe = String::new();
    let mut previous = ' ';
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '&' => safe += "&amp;",
            // A space of no width keeps it from notifying a user.
            '@' => safe += "@&#8203;",
            // Inside a word, it starts no emphasis.
            '_' if previous.is_alphanumeric() && chars.peek().is_some_and(|next| next.is_alphanumeric()) => {
                safe.push(c)
            }
            // `://` would start a link.
            ':' if chars.peek() == Some(&'/') => safe.extend(['\\', c]),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => safe.extend(['\\', c]),
            _ => safe.push(c),
        }
        previous = c;
    }
    safe
}

/// Fits `name (file)` into `room` columns. It keeps the start of the name and the end of the file.
pub(crate) fn shortened(text: &str, room: usize) -> String {
    if text.width() <= room {
        return text.into();
    }
    let name_width = text.split(" (").next().map_or(0, |name| name.width() + 2);
    let front = &text[..fitting_bytes(text.chars(), name_width.min(room * 3 / 4))];
    let back_room = room.saturating_sub(front.width() + 1);
    let back = &text[text.len() - fitting_bytes(text.chars().rev(), back_room)..];
    format!("{front}…{back}")
}

/// The length in bytes of the first characters that fit into `room` columns.
fn fitting_bytes(chars: impl Iterator<Item = char>, room: usize) -> usize {
    let fitting = chars.scan(room, |left, c| {
        *left = left.checked_sub(c.width().unwrap_or(0))?;
        Some(c.len_utf8())
    });
    fitting.sum()
}

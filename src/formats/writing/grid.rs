//! Tables for people, as aligned text or as Markdown.

use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The least room for the last column, however narrow the terminal.
const LEAST_NAME_WIDTH: usize = 24;

/// Columns of figures, and a last one of users' text, which must be [printable](super::names::printable).
pub(crate) struct Grid {
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

impl Grid {
    /// With a `width`, names are shortened in the middle to fit it.
    pub(crate) fn write_text(&self, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        let header: Vec<String> = self.header.iter().map(|&title| title.into()).collect();
        let all = || std::iter::once(&header).chain(&self.rows);
        let widths: Vec<usize> = (0..header.len() - 1)
            .map(|column| all().map(|row| row[column].width()).max().unwrap_or(0))
            .collect();
        let used: usize = widths.iter().map(|width| width + 2).sum();
        let room = width.map_or(usize::MAX, |width| width.saturating_sub(used).max(LEAST_NAME_WIDTH));
        for row in all() {
            for (cell, width) in row.iter().zip(&widths) {
                write!(out, "{cell:>width$}  ")?;
            }
            writeln!(out, "{}", shortened(&row[widths.len()], room))?;
        }
        Ok(())
    }

    /// The width of the figures, and the least of the names.
    pub(crate) fn least_width(&self) -> usize {
        let width = |column: usize| {
            self.rows.iter().map(|row| row[column].width()).chain([self.header[column].len()]).max()
        };
        (0..self.header.len() - 1).filter_map(width).map(|width| width + 2).sum::<usize>() + LEAST_NAME_WIDTH
    }

    pub(crate) fn remove_column(&mut self, title: &str) {
        if let Some(column) = self.header.iter().position(|&known| known == title) {
            self.header.remove(column);
            self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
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

/// Text that Markdown shows as it is: no emphasis, link, markup, mention or end of a cell.
pub(crate) fn markdown(text: &str) -> String {
    let (mut safe, mut previous) = (String::new(), ' ');
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '&' => safe += "&amp;",
            '@' => safe += "@&#8203;",
            '_' if previous.is_alphanumeric() && chars.peek().is_some_and(|next| next.is_alphanumeric()) => {
                safe.push(c)
            }
            ':' if chars.peek() == Some(&'/') => safe.extend(['\\', c]),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => safe.extend(['\\', c]),
            _ => safe.push(c),
        }
        previous = c;
    }
    safe
}

/// Keeps the start of the name and the end of the file.
pub(crate) fn shortened(text: &str, room: usize) -> String {
    if text.width() <= room {
        return text.into();
    }
    let fitting = |chars: &mut dyn Iterator<Item = char>, mut room: usize| -> usize {
        chars
            .take_while(|c| room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some())
            .map(char::len_utf8)
            .sum()
    };
    let name = text.split(" (").next().map_or(0, |name| name.width() + 2);
    let front = fitting(&mut text.chars(), name.min(room * 3 / 4));
    let back = fitting(&mut text.chars().rev(), room - 1 - text[..front].width().min(room - 1));
    format!("{}…{}", &text[..front], &text[text.len() - back..])
}

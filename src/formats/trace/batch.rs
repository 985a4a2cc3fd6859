//! Parsing a stretch of a large trace on several threads.
//!
//! Where an event starts is only known from the one before it. So each thread starts at a guess, the first
//! `{` after a `},` in its piece, and its events count only if the piece before it ends just there. A guess
//! that lies inside a string or a nested object merely ends the batch early.

use std::ops::Range;

use super::event::Event;
use crate::formats::reading::json;
use crate::parallel;

pub(super) const BATCH_BYTES: usize = 1 << 20;
const PIECES: usize = 8;

/// Events in a row, each with the place of its text.
type PlacedEvents<'a> = Vec<(Event<'a>, Range<usize>)>;

/// The events that follow in a list, as far as they are complete and valid. `text` starts after an event.
pub(super) fn following_events(text: &[u8]) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    let mut bounds = vec![0];
    bounds.extend((1..PIECES).filter_map(|piece| likely_end_of_event(text, piece * text.len() / PIECES)));
    bounds.push(text.len());
    let pieces: Vec<Range<usize>> = bounds.windows(2).map(|pair| pair[0]..pair[1]).collect();
    let parsed = parallel::map(&pieces, true, |piece| events_in(text, piece.clone()));

    let is_whole = |(events, piece): &(&PlacedEvents, &Range<usize>)| {
        events.last().map_or(piece.start, |(_, place)| place.end) == piece.end
    };
    let whole = parsed.iter().zip(&pieces).take_while(is_whole).count();
    parsed.into_iter().take(whole + 1).flatten()
}

fn likely_end_of_event(text: &[u8], from: usize) -> Option<usize> {
    let ends = memchr::memmem::find_iter(&text[from..], b"},").map(|at| from + at + 1);
    ends.into_iter().find(|&end| start_of_next(text, end).is_some())
}

/// Where the next object starts, if a comma and one follow.
#[inline]
fn start_of_next(text: &[u8], end: usize) -> Option<usize> {
    let next = text[end..].strip_prefix(b",")?.trim_ascii_start();
    next.starts_with(b"{").then_some(text.len() - next.len())
}

fn events_in(text: &[u8], piece: Range<usize>) -> PlacedEvents<'_> {
    let text = &text[..piece.end];
    let mut events = Vec::with_capacity(piece.len() / 64);
    let mut end = piece.start;
    while let Some(start) = start_of_next(text, end)
        && let Ok((event, length)) = json::first(&text[start..])
    {
        end = start + length;
        events.push((event, start..end));
    }
    events
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PLAIN: &str = r#",{"ph":"X"}"#;
    const EVENTS: [&str; 4] =
        [PLAIN, ",\n {}", r#",{"name":"a},{},{}"}"#, r#",{"args":[{"ph":"B"},{"ph":"E"},{"ph":"B"}]}"#];

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn no_guess_invents_or_skips_an_event(events in prop::collection::vec(prop::sample::select(&EVENTS), 0..40)) {
            let text = format!("{}],\"other\":[{{}}{}]", events.concat(), PLAIN.repeat(3));
            let found: Vec<&str> = following_events(text.as_bytes()).map(|(_, place)| &text[place]).collect();
            let written: Vec<&str> = events.iter().map(|event| event[1..].trim_start()).collect();
            prop_assert_eq!(&found, &written[..found.len()]);
        }
    }

    #[test]
    fn right_guesses_give_every_event() {
        assert_eq!(following_events(PLAIN.repeat(100).as_bytes()).count(), 100);
    }
}

//! V8 profiles that cover the same time of one thread. A profile does not name its thread, so those that share some
//! time are held against each other.

use std::cmp::Reverse;

use super::Files;
use crate::ir::{Map, Recording, Ticks};

#[derive(Clone, Copy)]
struct Profile<'a> {
    file: usize,
    recording: &'a Recording,
    ticks: &'a Ticks,
}

/// Leaves out each file that is a profile within another.
pub(super) fn leave_out(files: &mut Files) {
    for [earlier, later] in of_one_thread(files.plain()) {
        if later.ticks.end_ns <= earlier.ticks.end_ns {
            let reason = format!("{} covers the same time of the same thread", files.name(earlier.file));
            files.leave_out(later.file, reason);
        }
    }
}

/// Finds the overlaps that remain, also of recordings inside stored profiles.
pub(super) fn find_conflicts(files: &mut Files) {
    for [earlier, later] in of_one_thread(files.recordings()) {
        // Excerpts of one recording have been judged by their conditions.
        if earlier.file != later.file && !earlier.recording.identity.has_content_of(&later.recording.identity)
        {
            files.overlap(earlier.file, later.file, "hold profiles of the same time of the same thread");
        }
    }
}

/// Each profile that began while an earlier one of its thread ran, with that one.
fn of_one_thread<'a>(recordings: Vec<(usize, &'a Recording)>) -> Vec<[Profile<'a>; 2]> {
    let with_ticks = |(file, recording): (usize, &'a Recording)| {
        Some(Profile { file, recording, ticks: recording.ticks.as_ref()? })
    };
    let mut profiles: Vec<Profile> = recordings.into_iter().filter_map(with_ticks).collect();
    profiles.sort_by_key(|profile| (profile.ticks.start_ns, Reverse(profile.ticks.end_ns)));
    // Of the profiles that are the first of their thread: those that saw another begin or end, and one with each mark.
    let mut watchers: Vec<Profile> = Vec::new();
    let mut by_mark = Map::default();
    let mut pairs = Vec::new();
    for profile in profiles {
        let with_same_samples = profile.ticks.marks.iter().find_map(|mark| by_mark.get(mark).copied());
        let watcher = || watchers.iter().copied().find(|earlier| has_started(earlier.ticks, profile.ticks));
        if let Some(earlier) = with_same_samples.or_else(watcher) {
            pairs.push([earlier, profile]);
            continue;
        }
        by_mark.extend(profile.ticks.marks.iter().map(|&mark| (mark, profile)));
        if !profile.ticks.in_inspector.is_empty() {
            watchers.push(profile);
        }
    }
    pairs
}

/// Whether the thread of an earlier profile started a later one. Starting takes some milliseconds in the inspector,
/// which both profiles then show (`i`):
///
/// ```text
/// earlier  i . . . . i i i . . . . . . . i . .
/// later              |   i . . . . . . . |
///                start   ready           end
/// ```
///
/// Workers that start their own profiles at one moment look alike, so the call that started the earlier profile proves
/// nothing alone. Then the stop must show too. It is often too quick to be sampled.
fn has_started(earlier: &Ticks, later: &Ticks) -> bool {
    let Some(ready_ns) = later.ready_ns else { return false };
    let was_in_inspector = |ticks: &Ticks, after_ns: Option<i64>, time_ns| {
        ticks.in_inspector.iter().any(|&[from, to]| Some(from) > after_ns && (from..=to).contains(&time_ns))
    };
    let shows_start = |after_ns| {
        was_in_inspector(earlier, after_ns, later.start_ns) && was_in_inspector(earlier, after_ns, ready_ns)
    };
    let shows_stop =
        was_in_inspector(earlier, None, later.end_ns) || was_in_inspector(later, None, earlier.end_ns);
    shows_start(earlier.ready_ns) || shows_start(None) && shows_stop
}

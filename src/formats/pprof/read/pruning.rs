//! A profile's `drop_frames` and `keep_frames`, which cut stacks short as they do in Go's pprof.

use regex::Regex;

use super::File;
use super::locations::Locations;
use crate::formats::reading::{Fault, Sink};
use crate::ir::{FrameId, Map, Set};
use crate::text::decode;

/// The frames that the file's `drop_frames` names and its `keep_frames` does not.
pub(super) struct Pruning(Set<FrameId>);

/// The expression that matches a whole name against `text`, if that is usable.
fn compiled(text: &[u8]) -> Option<Regex> {
    let pattern = format!("^(?:{})$", decode(text));
    if pattern.len() >= 1 << 16 { None } else { Regex::new(&pattern).ok() }
}

impl Pruning {
    pub(super) fn of(file: &File, locations: &Locations, sink: &mut Sink) -> Result<Option<Self>, Fault> {
        let drop = file.string(file.drop_frames)?;
        let keep = file.string(file.keep_frames)?;
        if drop.is_empty() {
            return Ok(None);
        }
        let Some((drop, keep)) = compiled(drop).zip(compiled(keep)) else {
            let warning =
                "its `drop_frames` or `keep_frames` is not a usable pattern, so all frames are kept";
            sink.findings.warnings.push(warning.into());
            return Ok(None);
        };
        let mut verdicts = Map::default();
        let mut dropped = Set::default();
        for &frame in locations.all_frames() {
            let is_dropped = *verdicts.entry(sink.builder.function_of(frame)).or_insert_with(|| {
                let name = without_arguments(sink.builder.name_of(frame));
                drop.is_match(name) && !keep.is_match(name)
            });
            if is_dropped {
                dropped.insert(frame);
            }
        }
        Ok(Some(Self(dropped)))
    }

    /// Takes one stack's frames from the root, and says at which it ends: the first to drop after one to keep.
    pub(super) fn walk(&self) -> impl FnMut(FrameId) -> bool + '_ {
        let mut has_kept = false;
        move |frame| {
            let is_dropped = self.0.contains(&frame);
            has_kept |= !is_dropped;
            is_dropped && has_kept
        }
    }
}

/// The name up to its first `(` that is not part of a C++ name.
fn without_arguments(name: &str) -> &str {
    let name = name.strip_prefix('.').unwrap_or(name);
    let is_part = |at: usize| {
        name[at..].starts_with("(anonymous namespace)")
            || name[..at].ends_with("operator") && name[at..].starts_with("()")
    };
    name.match_indices('(').find(|&(at, _)| !is_part(at)).map_or(name, |(at, _)| &name[..at])
}

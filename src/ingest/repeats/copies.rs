//! Files of equal content: a zip beside its unpacked folder, `shop (1).prof`, `shop.prof.gz`.
//!
//! They are one recording if they hold measured times, a process id or a date. Mere counts can be equal by
//! chance, as those of two shards that ran the same small job, and so both count.

use super::Files;
use crate::ir::Map;

pub(super) fn leave_out(files: &mut Files) {
    let mut firsts = Map::default();
    let mut equal_counts = Vec::new();
    for (file, recording) in files.plain() {
        let first = *firsts.entry(recording.identity.hash).or_insert(file);
        if first == file {
            continue;
        }
        if recording.identity.may_recur {
            equal_counts.push((file, first));
        } else {
            files.leave_out(file, format!("it is a copy of {}", files.name(first)));
        }
    }
    if let Some(&(file, first)) = equal_counts.first() {
        let more = match equal_counts.len() - 1 {
            0 => String::new(),
            more => format!(", as do {more} more such files"),
        };
        files.notes.push(format!(
            "{} has the content of {}; it holds only counts, which chance can make equal, so it counts too{more}",
            files.name(file),
            files.name(first)
        ));
    }
}

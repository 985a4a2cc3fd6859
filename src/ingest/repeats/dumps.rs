//! Cumulative dumps, each of which holds all earlier ones of its process: tcmalloc's heap dumps, and Go's heap,
//! allocs, mutex and block profiles.
//!
//! Dumps are of one process if its code lies at the same addresses. Forked processes share those, so a dump is
//! left out only if the later one also has at least as much in each of its stacks.
//!
//! Without `prof_accum`, jemalloc's dumps count only what is in use. Nothing in them tells a fork from its parent, or
//! which is later, so there the process id and the number in the file's name decide.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Files;
use crate::formats::reading::Cumulative;
use crate::ir::TallyRows;

/// Where addresses do not tell processes apart, one of fewer stacks may exceed another in each by chance.
const TELLING_STACKS: usize = 10;

/// The dumps that seem to be of one process, wherever there are several.
fn by_process<'a>(files: &Files<'a>) -> Vec<(&'a Cumulative, Vec<usize>)> {
    let mut dumps = BTreeMap::<&Cumulative, Vec<usize>>::new();
    for (file, _) in files.plain() {
        if let Some(cumulative) = &files.all[file].cumulative {
            dumps.entry(cumulative).or_default().push(file);
        }
    }
    dumps.into_iter().filter(|(_, dumps)| dumps.len() > 1).collect()
}

pub(super) fn to_inspect(files: &Files) -> Vec<usize> {
    let cumulative = by_process(files).into_iter().filter(|(cumulative, _)| !is_snapshot(cumulative));
    cumulative.flat_map(|(_, dumps)| dumps).collect()
}

fn is_snapshot(cumulative: &Cumulative) -> bool {
    cumulative.counter.name == "inuse_objects"
}

/// Keeps the last of each process. jemalloc calls them `PREFIX.PID.NUMBER.KIND.heap`, unless the program names them.
fn leave_out_snapshots(files: &mut Files, mut dumps: Vec<usize>, has_layout: bool) {
    dumps.sort_by(|&a, &b| natord::compare(files.name(b), files.name(a)));
    let mut last_ones = BTreeMap::new();
    for file in dumps {
        let is_kind = |part: &str| part.starts_with(['f', 'i', 'm', 'u']);
        let process = match files.name(file).rsplitn(4, '.').collect::<Vec<_>>()[..] {
            ["heap", kind, number, process] if is_kind(kind) && number.parse::<u64>().is_ok() => {
                Some(process)
            }
            _ => None,
        };
        let last = *last_ones.entry(process).or_insert(file);
        if last != file && (has_layout || process.is_some()) {
            files.leave_out(file, format!("{} is a later dump of the same process", files.name(last)));
        }
    }
}

pub(super) fn leave_out(files: &mut Files) {
    for (cumulative, dumps) in by_process(files) {
        if is_snapshot(cumulative) {
            leave_out_snapshots(files, dumps, cumulative.layout.is_some());
            continue;
        }
        let inspected = dumps.into_iter().filter_map(|file| Some((file, files.rows(file)?)));
        let mut dumps: Vec<(usize, &TallyRows)> = inspected.collect();
        dumps.sort_by_cached_key(|&(file, tallies)| {
            let sums = [0, 1].map(|column| tallies.values().map(|row| row[column]).sum::<i64>());
            Reverse((sums, files.all[file].recordings[0].timing.start_ns))
        });
        let mut last_ones: Vec<(usize, &TallyRows)> = Vec::new();
        for (file, tallies) in dumps {
            let is_telling = cumulative.layout.is_some() || tallies.len() >= TELLING_STACKS;
            let is_of_its_series =
                |later: usize| series(files, file).is_some_and(|own| series(files, later) == Some(own));
            let includes_it = |&&(later, of_later): &&(usize, &TallyRows)| {
                of_later == tallies || (is_telling || is_of_its_series(later)) && includes(of_later, tallies)
            };
            match last_ones.iter().find(includes_it) {
                Some(&(later, _)) => {
                    let reason = format!("{}, a dump of the same process, includes it", files.name(later));
                    files.leave_out(file, reason);
                }
                None => last_ones.push((file, tallies)),
            }
        }
    }
}

/// The prefix of tcmalloc's `PREFIX.0001.heap`.
fn series<'a>(files: &Files<'a>, file: usize) -> Option<&'a str> {
    let (front, _) = files.name(file).rsplit_once(".heap")?;
    front.trim_end_matches(|letter: char| letter.is_ascii_digit()).strip_suffix('.')
}

fn includes(later: &TallyRows, earlier: &TallyRows) -> bool {
    earlier.iter().all(|(stack, [count, bytes])| {
        later.get(stack).is_some_and(|all| all[0] >= *count && all[1] >= *bytes)
    })
}

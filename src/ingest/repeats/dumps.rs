//! Cumulative dumps, each of which holds all earlier ones of its process: tcmalloc's heap dumps, and Go's heap,
//! allocs, mutex and block profiles.
//!
//! Dumps are of one process if its code lies at the same addresses. Forked processes share those, so a dump is
//! left out only if the later one also has at least as much in each of its stacks. Go's text has no such
//! addresses, and so may be of any process.
//!
//! Without `prof_accum`, jemalloc's dumps count only what is in use. Nothing in them tells a fork from its parent, or
//! which is later, so there the process id and the number in the file's name decide.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Files;
use super::figures::fits;
use crate::formats::reading::Cumulative;
use crate::ir::TallyRows;

/// Where addresses do not tell processes apart, one of fewer stacks may exceed another in each by chance.
const TELLING_STACKS: usize = 10;

/// The dumps that may be of one process, wherever there are several.
fn by_process<'a>(files: &Files<'a>) -> Vec<Vec<(usize, &'a Cumulative)>> {
    let dump = |(file, _): (usize, _)| Some((file, files.all[file].cumulative.as_ref()?));
    let dumps: Vec<(usize, &Cumulative)> = files.plain().into_iter().filter_map(dump).collect();
    let unplaced = dumps.iter().filter(|(_, dump)| dump.layout.is_none() && !is_snapshot(dump));
    let counters_of_unplaced: BTreeSet<_> = unplaced.map(|(_, dump)| &dump.counter).collect();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for &(file, dump) in &dumps {
        let layout = dump.layout.filter(|_| !counters_of_unplaced.contains(&dump.counter));
        groups.entry((&dump.counter, layout)).or_default().push((file, dump));
    }
    groups.into_values().filter(|dumps| dumps.len() > 1).collect()
}

pub(super) fn to_inspect(files: &Files) -> Vec<usize> {
    let dumps = by_process(files).into_iter().flatten();
    dumps.filter(|(_, dump)| !is_snapshot(dump)).map(|(file, _)| file).collect()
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
    for dumps in by_process(files) {
        let (_, first) = dumps[0];
        if is_snapshot(first) {
            leave_out_snapshots(files, dumps.iter().map(|&(file, _)| file).collect(), first.layout.is_some());
            continue;
        }
        let inspected = |(file, dump): (usize, &Cumulative)| {
            Some(Inspected { file, layout: dump.layout, rows: files.rows(file)? })
        };
        let mut dumps: Vec<Inspected> = dumps.into_iter().filter_map(inspected).collect();
        dumps.sort_by_cached_key(|dump| {
            let counted: i64 = dump.rows.values().map(|[count, _]| count).sum();
            let amount: i64 = dump.rows.values().map(|[_, amount]| amount).sum();
            Reverse((counted, amount, files.all[dump.file].recordings[0].timing.start_ns))
        });
        let mut last_ones: Vec<Inspected> = Vec::new();
        for dump in dumps {
            match last_ones.iter().find(|later| later.includes(&dump, files)) {
                Some(later) => {
                    let later = files.name(later.file);
                    files.leave_out(dump.file, format!("{later}, a dump of the same process, includes it"));
                }
                None => last_ones.push(dump),
            }
        }
    }
}

struct Inspected<'a> {
    file: usize,
    layout: Option<u64>,
    rows: &'a TallyRows,
}

impl Inspected<'_> {
    fn includes(&self, earlier: &Self, files: &Files) -> bool {
        let is_of_one_process = match self.layout.zip(earlier.layout) {
            Some((own, other)) => own == other,
            None => {
                earlier.rows.len() >= TELLING_STACKS
                    || series(files, earlier.file).is_some_and(|own| series(files, self.file) == Some(own))
                    || fits(self.rows, earlier.rows)
            }
        };
        is_of_one_process && fits(earlier.rows, self.rows)
    }
}

/// The prefix of tcmalloc's `PREFIX.0001.heap`.
fn series<'a>(files: &Files<'a>, file: usize) -> Option<&'a str> {
    let (front, _) = files.name(file).rsplit_once(".heap")?;
    front.trim_end_matches(|letter: char| letter.is_ascii_digit()).strip_suffix('.')
}

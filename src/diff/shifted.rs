//! Lines shift from commit to commit, until one `<listcomp>` stands where another one stood. Adding up the runs
//! would take those two for one function, which matching could not undo. So functions first get the lines that
//! they have in the newest run.
//!
//! ```text
//! newest   load@10   <listcomp>@14   <listcomp>@17
//! older    load@7    <listcomp>@11   <listcomp>@14
//! ```
//!
//! `load` is the only one of its name, and has moved by three lines. Its neighbours are taken to have moved as far,
//! since the newest run has their names there. Namesakes need no such landmark if both runs have as many, and from
//! some line on all are further by one distance.

use itertools::Itertools;

use crate::ir::{FunctionId, Map, Profile};
use crate::transform::{JoinLog, join};

/// By file and then by name, where the functions start in the newest run that has the file.
#[derive(Default)]
pub(crate) struct NewestLines(Map<String, Map<String, Vec<u32>>>);

/// A profile's functions that have a first line, file by file, in the order of their names and lines.
fn by_file(profile: &Profile) -> Vec<Vec<FunctionId>> {
    let function = |id: FunctionId| profile.functions[id.index()];
    let with_lines = profile.function_ids().filter(|&id| function(id).line > 0);
    let order = |&id: &FunctionId| (function(id).file, function(id).name, function(id).line);
    let sorted = with_lines.sorted_by_key(order).collect_vec();
    sorted.chunk_by(|&a, &b| function(a).file == function(b).file).map(Vec::from).collect()
}

impl NewestLines {
    /// Notes the files that no newer run had.
    pub(crate) fn note(&mut self, run: &Profile) {
        for functions in by_file(run) {
            let names = self.0.entry_ref(run.file(functions[0])).or_default();
            if names.is_empty() {
                for id in functions {
                    names.entry_ref(run.name(id)).or_default().push(run.functions[id.index()].line);
                }
            }
        }
    }

    /// Moves an older run's functions there: `all` of them, or only those of a name that would be mixed up.
    pub(crate) fn shifted(&self, run: Profile, all: bool, log: &mut JoinLog) -> Profile {
        let line = |id: &FunctionId| run.functions[id.index()].line;
        let mut shifts = Map::default();
        for functions in by_file(&run) {
            let Some(newest) = self.0.get(run.file(functions[0])) else { continue };
            let of_name = functions.chunk_by(|&a, &b| run.name(a) == run.name(b));
            let of_name = of_name.filter_map(|ids| Some((ids, newest.get(run.name(ids[0]))?)));
            let landmarks = of_name.clone().filter_map(|(ids, starts)| match (ids, &starts[..]) {
                ([only], [now]) if !run.name(*only).contains(['<', '(', '{']) => {
                    Some((line(only), now.wrapping_sub(line(only))))
                }
                _ => None,
            });
            let landmarks = landmarks.sorted().collect_vec();
            for (ids, starts) in of_name {
                let lines = new_lines(ids.iter().map(line).collect(), starts, &landmarks);
                let moved = || ids.iter().zip(&lines).filter(|&(id, &to)| to != line(id));
                if all || moved().any(|(id, _)| starts.binary_search(&line(id)).is_ok()) {
                    shifts.extend(moved().map(|(&id, &to)| (id, to)));
                }
            }
        }
        let target = |id| {
            let (name, system_name, file, line) = run.identity(id);
            (name, system_name, file, *shifts.get(&id).unwrap_or(&line))
        };
        if shifts.is_empty() { run } else { join(&run, target, false, log) }
    }
}

/// Where the namesakes at the `old` lines are now. Each landmark is a line, and how far it has moved.
fn new_lines(old: Vec<u32>, starts: &[u32], landmarks: &[(u32, u32)]) -> Vec<u32> {
    let distances = old.iter().zip(starts).map(|(old, new)| new.wrapping_sub(*old));
    if old.len() > 1 && old.len() == starts.len() && distances.skip_while(|&far| far == 0).all_equal() {
        return starts.to_vec();
    }
    let moved = |&from: &u32| {
        let next = landmarks.partition_point(|&(at, _)| at <= from);
        let neighbours = landmarks.iter().skip(next.saturating_sub(1)).take(2);
        let mut lines = neighbours.map(|&(_, distance)| from.wrapping_add(distance));
        lines.find(|line| starts.binary_search(line).is_ok()).unwrap_or(from)
    };
    let new = old.iter().map(moved).collect_vec();
    // Two functions of one run stay two.
    let keeps_order =
        old.windows(2).zip(new.windows(2)).all(|(old, new)| old[0] == old[1] || new[0] < new[1]);
    if keeps_order { new } else { old }
}

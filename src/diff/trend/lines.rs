//! Lines shift from commit to commit, until one `<listcomp>` stands where another one stood. Adding up the runs
//! would take those two for one function. So each run's functions first get the lines that they have in the newest.
//!
//! ```text
//! newest   load@10   <listcomp>@14   <listcomp>@17
//! older    load@7    <listcomp>@11   <listcomp>@14
//! ```
//!
//! `load` is the only one of its name, and has moved by three lines. Its neighbours are taken to have moved as far,
//! since the newest run has their names there.

use crate::ir::{FunctionId, Map, Profile};
use crate::transform;

/// By file and then by name, where the functions start in the newest run that has the file.
#[derive(Default)]
pub(crate) struct NewestLines(Map<String, Map<String, Vec<u32>>>);

/// A profile's functions that have a first line, file by file.
fn by_file(profile: &Profile) -> Vec<Vec<FunctionId>> {
    let with_lines: Vec<FunctionId> = profile.function_ids().filter(|&id| line(profile, id) > 0).collect();
    let file = |id: &FunctionId| profile.functions[id.index()].file;
    with_lines.chunk_by(|a, b| file(a) == file(b)).map(Vec::from).collect()
}

fn line(profile: &Profile, id: FunctionId) -> u32 {
    profile.functions[id.index()].line
}

impl NewestLines {
    /// Notes the files that no newer run had.
    pub(crate) fn note(&mut self, run: &Profile) {
        for functions in by_file(run) {
            let names = self.0.entry_ref(run.file(functions[0])).or_default();
            if names.is_empty() {
                for id in functions {
                    names.entry_ref(run.name(id)).or_default().push(line(run, id));
                }
            }
        }
    }

    /// A run that has been noted, with its functions moved; `None` if none has.
    pub(crate) fn moved(&self, run: &Profile) -> Option<Profile> {
        let mut new_lines = Map::default();
        for functions in by_file(run) {
            let newest = &self.0[run.file(functions[0])];
            let of_name = || functions.chunk_by(|&a, &b| run.name(a) == run.name(b));
            // Each function that is alone of its name: its line, and how far it has moved.
            let mut landmarks = Vec::new();
            for namesakes in of_name() {
                let name = run.name(namesakes[0]);
                if let (&[only], Some(&[now])) = (namesakes, newest.get(name).map(Vec::as_slice))
                    && !name.contains(['<', '(', '{'])
                {
                    landmarks.push((line(run, only), now.wrapping_sub(line(run, only))));
                }
            }
            landmarks.sort_unstable();
            for namesakes in of_name() {
                let Some(starts) = newest.get(run.name(namesakes[0])) else { continue };
                let moved = |&id: &FunctionId| {
                    let from = line(run, id);
                    let next = landmarks.partition_point(|&(at, _)| at <= from);
                    let neighbours = landmarks.iter().skip(next.saturating_sub(1)).take(2);
                    let mut lines = neighbours.map(|&(_, distance)| from.wrapping_add(distance));
                    lines.find(|line| starts.binary_search(line).is_ok()).unwrap_or(from)
                };
                let lines: Vec<u32> = namesakes.iter().map(moved).collect();
                // Two functions of one run stay two.
                if lines.is_sorted_by(|a, b| a < b) {
                    new_lines
                        .extend(namesakes.iter().copied().zip(lines).filter(|&(id, to)| to != line(run, id)));
                }
            }
        }
        (!new_lines.is_empty()).then(|| transform::at_lines(run, |id| new_lines.get(&id).copied()))
    }
}

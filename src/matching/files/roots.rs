//! Infers which directories are checkouts of one project.
//!
//! Two files that end in the same components suggest that the rest of their paths are a pair of roots:
//! `/ci/1/shop/cart.py` and `/srv/shop/cart.py` suggest `/ci/1/` and `/srv/`. The pair earns a point for every
//! distinctive name that its files share (here `shop`, `cart.py` and the functions of both), and needs a few.
//! It is vetoed where the inputs show that both directories belong to one checkout.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use super::likeness::{FunctionNames, Overlap, is_distinctive};
use super::{Files, ci};
use crate::matching::classes::Classes;
use crate::matching::ids::{FileId, InputId, RootId};
use crate::matching::{Evidence, path};

/// How many of its neighbours a file is compared with, when namesakes are sorted by how their paths end.
const NEIGHBOURS: usize = 2;
const POINTS_NEEDED: usize = 2;
/// For two directories side by side, such as `shop/a` and `shop/b`, with files directly in them.
const POINTS_NEEDED_BY_SIBLINGS: usize = 4;
/// This many points, from this many pairs of files, show a copy of the project wherever it lies.
const CONCLUSIVE_POINTS: usize = 12;
const CONCLUSIVE_FILES: usize = 3;
/// How many inputs of each file are asked for a veto. Files that any input holds apart stay apart regardless.
const INPUTS_ASKED: usize = 16;

/// Two directories, each with its last separator.
type RootPair<'a> = [&'a str; 2];

/// What speaks for and against a pair of roots.
#[derive(Default)]
struct Score {
    points: usize,
    /// The pairs of files whose function names agree.
    agreeing: Vec<[FileId; 2]>,
    /// How many pairs of files have different functions.
    disagreeing: usize,
    has_subdirectories: bool,
}

impl Score {
    /// Counts two files whose paths end in `suffix`.
    fn add(&mut self, files: [FileId; 2], suffix: &str, overlap: &Overlap, ci_points: usize) {
        if overlap.agrees() || ci_points > 0 {
            let mut path_points = suffix.split('/').filter(|name| is_distinctive(name)).count();
            if overlap.shared == 0 {
                // Without a function in common, a path's names alone are not enough.
                path_points = path_points.min(1);
            }
            self.points += ci_points + overlap.shared + path_points;
            self.agreeing.push(files);
            self.has_subdirectories |= suffix.contains('/');
        } else if overlap.possible > 1 {
            self.disagreeing += 1;
        }
    }

    fn is_conclusive(&self) -> bool {
        self.points >= CONCLUSIVE_POINTS && self.agreeing.len() >= CONCLUSIVE_FILES
    }

    fn is_enough_for(&self, [a, b]: RootPair) -> bool {
        let parent = |root| path::directory(str::trim_end_matches(root, '/'));
        let without_digits = |root| str::bytes(root).filter(|byte| !byte.is_ascii_digit());
        let are_siblings = parent(a) == parent(b) || a.starts_with(b) || b.starts_with(a);
        let are_numbered = without_digits(a).eq(without_digits(b));
        if are_siblings && !are_numbered && !self.has_subdirectories {
            self.points >= POINTS_NEEDED_BY_SIBLINGS
        } else {
            self.points >= POINTS_NEEDED
        }
    }
}

/// The project of each root that has a counterpart.
pub(super) fn infer<'a>(
    evidence: &Evidence,
    files: &'a Files,
    names: &FunctionNames,
) -> HashMap<&'a str, RootId> {
    let mut scores = score_pairs(files, names);
    scores.retain(|_, score| score.points > 0 && score.agreeing.len() >= score.disagreeing);

    let input_paths =
        InputPaths { evidence, files, sorted: index_vec![OnceCell::new(); evidence.file_sets.len()] };
    let mut ids: HashMap<&str, RootId> = HashMap::default();
    // Per root, the vetoed pairs that it is in. They also keep it from joining the other root by way of a third.
    let mut vetoes: IndexVec<RootId, Vec<[RootId; 2]>> = IndexVec::new();
    let mut accepted = Vec::new();
    for (&roots, score) in &scores {
        let pair = roots.map(|root| *ids.entry(root).or_insert_with(|| vetoes.push(Vec::new())));
        if input_paths.are_one_checkout(roots, score) {
            for root in pair {
                vetoes[root].push(pair);
            }
        } else if score.is_enough_for(roots) {
            accepted.push((Reverse(score.points), pair, roots));
        }
    }

    accepted.sort_unstable();
    let mut classes = Classes::new(vetoes);
    let mut joined = Vec::new();
    for (_, [a, b], roots) in accepted {
        if classes.unite(a, b) {
            joined.extend(roots);
        }
    }
    joined.into_iter().map(|root| (root, classes.find(ids[root]))).collect()
}

fn score_pairs<'a>(files: &Files<'a>, names: &FunctionNames) -> BTreeMap<RootPair<'a>, Score> {
    let is_namesake = |&id: &FileId| files[id].is_in_checkout() && !files[id].inputs.is_empty();
    // Read backwards, paths that end alike sort next to each other.
    let backwards = |&id: &FileId| files[id].path.bytes().rev().collect_vec();
    let namesakes = files.indices().filter(is_namesake).sorted_by_cached_key(backwards).collect_vec();

    let mut scores: BTreeMap<RootPair, Score> = BTreeMap::new();
    for (position, &a) in namesakes.iter().enumerate() {
        for &b in namesakes[position + 1..].iter().take(NEIGHBOURS) {
            let mut pair = [a, b];
            pair.sort_by_key(|&id| files[id].path);
            let paths = pair.map(|id| files[id].path);
            let suffix = path::common_suffix(paths[0], paths[1]);
            if suffix.is_empty() || paths[0] == paths[1] {
                continue;
            }
            let roots = paths.map(|path| &path[..path.len() - suffix.len()]);
            scores.entry(roots).or_default().add(pair, suffix, &names.overlap(a, b), ci_points(paths));
        }
    }
    scores
}

/// Points for the same file in two checkouts of a CI service, unless those are of different repositories.
fn ci_points(paths: [&str; 2]) -> usize {
    let [Some(a), Some(b)] = paths.map(ci::checkout) else { return 0 };
    if a.rest != b.rest {
        return 0;
    }
    match (a.repository, b.repository) {
        (Some(a), Some(b)) if a == b => POINTS_NEEDED,
        (Some(_), Some(_)) => 0,
        _ => 1,
    }
}

/// Per input, the sorted paths of its project files, found when first needed.
struct InputPaths<'a> {
    evidence: &'a Evidence<'a>,
    files: &'a Files<'a>,
    sorted: IndexVec<InputId, OnceCell<Vec<&'a str>>>,
}

impl<'a> InputPaths<'a> {
    /// How many files an input holds below a directory.
    fn count_below(&self, input: InputId, directory: &str) -> usize {
        let paths = self.sorted[input].get_or_init(|| {
            let held = self.evidence.file_sets[input].iter().map(|&id| &self.files[id]);
            held.filter(|file| file.is_in_checkout()).map(|file| file.path).sorted_unstable().collect()
        });
        let first = paths.partition_point(|&path| path < directory);
        paths[first..].partition_point(|path| path.starts_with(directory))
    }

    /// Whether an input holds files below both roots, or its project reaches up to a directory above both.
    fn are_one_checkout(&self, [a, b]: RootPair, score: &Score) -> bool {
        let above = path::common_directory(a, b);
        if !score.is_conclusive() && ci::checkout(above).is_some() {
            return true;
        }
        let is_top_directory = above.matches('/').count() < 2;
        let above_counts = !score.is_conclusive() && !is_top_directory;
        let files = score.agreeing.iter().flatten();
        let asked = files.flat_map(|&file| self.files[file].inputs.iter().take(INPUTS_ASKED));
        asked.take(INPUTS_ASKED * INPUTS_ASKED).any(|&input| {
            let mut in_a = self.count_below(input, a);
            let mut in_b = self.count_below(input, b);
            if b.starts_with(a) {
                in_a -= in_b;
            } else if a.starts_with(b) {
                in_b -= in_a;
            }
            let holds_both = in_a > 0 && in_b > 0;
            holds_both || (above_counts && self.count_below(input, above) > in_a + in_b)
        })
    }
}

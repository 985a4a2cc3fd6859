//! Infers which directories are checkouts of one project.
//!
//! Two files that end in the same components nominate what is left of their paths as a pair of roots.
//! A pair earns points for every telling name that its files share, and needs a few. It is vetoed where the
//! inputs show that both directories belong to one checkout.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::likeness::{Names, is_telling};
use super::{File, ci};
use crate::matching::classes::Classes;
use crate::matching::{Evidence, path};

/// How many of its neighbours a file is compared with, when namesakes are sorted by their endings.
const NEIGHBOURS: usize = 2;
const POINTS_NEEDED: usize = 2;
/// For two directories side by side, such as `shop/a` and `shop/b`, with files directly in them.
const POINTS_NEEDED_BY_SIBLINGS: usize = 4;
/// This many points from this many files show a copy of the project, wherever it lies.
const OVERWHELMING: (usize, usize) = (12, 3);
/// How many inputs of each file are asked for a veto. Files that any input holds apart stay apart regardless.
const INPUTS_ASKED: usize = 16;

/// What speaks for a pair of roots.
#[derive(Default)]
struct Case {
    points: usize,
    /// The pairs of files whose names agree.
    files: Vec<[u32; 2]>,
    disagreeing: usize,
    has_subdirectories: bool,
}

/// Gives the roots of each project, with their last separator, a number of their own.
pub(super) fn infer<'a>(
    evidence: &Evidence,
    files: &[File<'a>],
    inputs: &[Vec<u32>],
    names: &Names,
) -> HashMap<&'a str, u32> {
    let mut cases = nominate(files, inputs, names);
    cases.retain(|_, case| case.points > 0 && case.files.len() >= case.disagreeing);
    if cases.is_empty() {
        return HashMap::default();
    }
    let holdings = Holdings::new(evidence, files);
    let mut numbers: HashMap<&str, u32> = HashMap::default();
    let (mut vetoes, mut accepted): (Vec<Vec<u32>>, Vec<_>) = Default::default();
    for (index, (roots, case)) in (0..).zip(&cases) {
        let pair = roots.map(|root| {
            *numbers.entry(root).or_insert_with(|| {
                vetoes.push(Vec::new());
                vetoes.len() as u32 - 1
            })
        });
        if holdings.are_one_checkout(*roots, case, inputs) {
            pair.iter().for_each(|&root| vetoes[root as usize].push(index));
        } else if case.points >= points_needed(*roots, case) {
            accepted.push((Reverse(case.points), pair, *roots));
        }
    }
    accepted.sort_unstable();
    let mut projects = Classes::new(vetoes);
    accepted.retain(|&(_, [a, b], _)| projects.unite(a, b));
    let roots = accepted.iter().flat_map(|&(_, pair, roots)| roots.into_iter().zip(pair));
    roots.map(|(root, number)| (root, projects.find(number))).collect()
}

fn nominate<'a>(files: &[File<'a>], inputs: &[Vec<u32>], names: &Names) -> BTreeMap<[&'a str; 2], Case> {
    let mut namesakes: Vec<(Vec<u8>, u32)> = (0..)
        .zip(files)
        .filter(|&(index, file)| file.is_in_checkout() && !inputs[index as usize].is_empty())
        .map(|(index, file)| (file.path.bytes().rev().collect(), index))
        .collect();
    namesakes.sort_unstable();
    let mut cases: BTreeMap<[&str; 2], Case> = BTreeMap::new();
    for (position, &(_, a)) in namesakes.iter().enumerate() {
        for &(_, b) in namesakes[position + 1..].iter().take(NEIGHBOURS) {
            let mut pair = [a, b];
            pair.sort_by_key(|&file| files[file as usize].path);
            let paths = pair.map(|file| files[file as usize].path);
            let suffix = path::common_suffix(paths[0], paths[1]);
            if suffix.is_empty() || paths[0] == paths[1] {
                continue;
            }
            let case = cases.entry(paths.map(|path| &path[..path.len() - suffix.len()])).or_default();
            let (overlap, known) = (names.overlap(a, b), known_layout_points(paths));
            if overlap.agrees() || known > 0 {
                let telling = suffix.split('/').filter(|name| is_telling(name)).count();
                // Without a function in common, a path's names alone are not enough.
                case.points +=
                    known + overlap.shared + if overlap.shared > 0 { telling } else { telling.min(1) };
                case.files.push(pair);
                case.has_subdirectories |= suffix.contains('/');
            } else if overlap.possible > 1 {
                case.disagreeing += 1;
            }
        }
    }
    cases
}

/// Points for the same file in two checkouts of a CI service, unless those are of different repositories.
fn known_layout_points(paths: [&str; 2]) -> usize {
    let Some((a, b)) = ci::checkout(paths[0]).zip(ci::checkout(paths[1])) else { return 0 };
    match a.repository.zip(b.repository) {
        _ if a.rest != b.rest => 0,
        Some((a, b)) => POINTS_NEEDED * usize::from(a == b),
        None => 1,
    }
}

fn points_needed([a, b]: [&str; 2], case: &Case) -> usize {
    let parent = |root| path::directory(str::trim_end_matches(root, '/'));
    let letters = |root| str::bytes(root).filter(|byte| !byte.is_ascii_digit());
    let are_siblings = parent(a) == parent(b) || a.starts_with(b) || b.starts_with(a);
    let are_numbered = letters(a).eq(letters(b));
    if are_siblings && !are_numbered && !case.has_subdirectories {
        POINTS_NEEDED_BY_SIBLINGS
    } else {
        POINTS_NEEDED
    }
}

/// Per input, the sorted paths of its project files.
struct Holdings<'a> {
    evidence: &'a Evidence<'a>,
    files: &'a [File<'a>],
    paths: Vec<OnceCell<Vec<&'a str>>>,
}

impl<'a> Holdings<'a> {
    fn new(evidence: &'a Evidence<'a>, files: &'a [File<'a>]) -> Self {
        Self { evidence, files, paths: vec![OnceCell::new(); evidence.file_sets.len()] }
    }

    /// How many files an input holds below a directory.
    fn count(&self, input: u32, directory: &str) -> usize {
        let paths = self.paths[input as usize].get_or_init(|| {
            let held = self.evidence.file_sets[input as usize].iter().map(|&file| &self.files[file as usize]);
            let mut paths: Vec<&str> =
                held.filter(|file| file.is_in_checkout()).map(|file| file.path).collect();
            paths.sort_unstable();
            paths
        });
        paths[paths.partition_point(|&path| path < directory)..]
            .partition_point(|path| path.starts_with(directory))
    }

    /// Whether an input holds files below both roots, or its project reaches up to a directory above both.
    fn are_one_checkout(&self, [a, b]: [&str; 2], case: &Case, inputs: &[Vec<u32>]) -> bool {
        let is_overwhelming = case.points >= OVERWHELMING.0 && case.files.len() >= OVERWHELMING.1;
        let above = path::common_directory(a, b);
        if !is_overwhelming && ci::checkout(above).is_some() {
            return true;
        }
        let is_top = above.matches('/').count() < 2;
        let sample =
            case.files.iter().flatten().flat_map(|&file| inputs[file as usize].iter().take(INPUTS_ASKED));
        sample.take(INPUTS_ASKED * INPUTS_ASKED).any(|&input| {
            let (mut in_a, mut in_b) = (self.count(input, a), self.count(input, b));
            if b.starts_with(a) {
                in_a -= in_b;
            } else if a.starts_with(b) {
                in_b -= in_a;
            }
            (in_a > 0 && in_b > 0) || (!is_overwhelming && !is_top && self.count(input, above) > in_a + in_b)
        })
    }
}

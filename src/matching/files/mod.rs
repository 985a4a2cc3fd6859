//! Joins files: by override, by their place in a library, by checkout, and by a path that ends in another.

mod ci;
mod likeness;
mod roots;
mod short;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use foldhash::HashMap;

use super::classes::Classes;
use super::library::{self, Place};
use super::{Evidence, FileMatch, Origin, path};
use likeness::{Names, is_telling};

/// How many classes with one key a file is tried against. There are several only where inputs hold them apart.
const RIVALS: usize = 4;

/// The joined files.
pub(super) struct Joined {
    pub matches: Vec<FileMatch>,
    /// Per file, the member of its class whose full path is shown.
    pub primary: Vec<u32>,
    pub joined_roots: Vec<Vec<String>>,
}

/// A recorded file.
struct File<'a> {
    recorded: &'a str,
    /// The path after the overrides, if one applies.
    mapped: Option<&'a str>,
    /// That or the recorded path, normalized.
    path: &'a str,
    place: Option<Place<'a>>,
}

impl File<'_> {
    fn origin(&self) -> Origin {
        match &self.place {
            Some(place) => place.library.origin(),
            None if path::is_pseudo(self.path) => Origin::None,
            None => Origin::Project,
        }
    }

    fn is_in_checkout(&self) -> bool {
        self.place.is_none() && path::is_absolute(self.path)
    }

    fn full(&self) -> &str {
        self.mapped.unwrap_or(self.recorded)
    }
}

pub(super) fn join(evidence: &Evidence) -> Joined {
    let overrides: Vec<_> =
        evidence.overrides.iter().map(|(old, new)| (path::normalize(old), new.as_str())).collect();
    let mapped: Vec<Option<String>> =
        evidence.files.iter().map(|file| path::remap(file, &overrides)).collect();
    let given =
        || evidence.files.iter().zip(&mapped).map(|(&recorded, mapped)| (recorded, mapped.as_deref()));
    let paths: Vec<Cow<str>> =
        given().map(|(recorded, mapped)| path::normalize(mapped.unwrap_or(recorded))).collect();
    let files: Vec<File> = given()
        .zip(&paths)
        .map(|((recorded, mapped), path)| File { recorded, mapped, path, place: library::locate(path) })
        .collect();

    let inputs = inputs_of_namesakes(evidence, &files);
    let mut joiner =
        Joiner { files: &files, classes: Classes::new(inputs.clone()), root_pairs: BTreeSet::new() };
    joiner.join_overridden();
    let mut checkouts = vec![None; files.len()];
    if evidence.infer && inputs.iter().any(|inputs| !inputs.is_empty()) {
        let names = Names::new(evidence);
        joiner.join_libraries();
        checkouts = joiner.join_checkouts(&roots::infer(evidence, &files, &inputs, &names));
        joiner.join_endings(&inputs, &names);
    }
    let primary = joiner.primaries();
    let shorts = evidence.infer.then(|| short::paths(&files, &primary, &checkouts));
    let describe = |&primary: &u32| {
        let file = &files[primary as usize];
        let short = shorts.as_ref().map_or(file.full(), |shorts| shorts[primary as usize]);
        FileMatch { short: short.to_owned(), full: file.full().to_owned(), origin: file.origin() }
    };
    Joined {
        matches: primary.iter().map(describe).collect(),
        primary,
        joined_roots: groups(&joiner.root_pairs),
    }
}

/// Per file, the inputs that hold it. Left empty where no other file has its base name, or there is one input.
fn inputs_of_namesakes(evidence: &Evidence, files: &[File]) -> Vec<Vec<u32>> {
    let mut inputs = vec![Vec::new(); files.len()];
    if evidence.file_sets.len() < 2 {
        return inputs;
    }
    let names: Vec<&str> = files
        .iter()
        .map(|file| path::base_name(file.place.as_ref().map_or(file.path, |place| &place.rest)))
        .collect();
    let mut counts: HashMap<&str, u32> = HashMap::default();
    counts.reserve(names.len());
    names.iter().for_each(|&name| *counts.entry(name).or_default() += 1);
    let has_namesake: Vec<bool> = names.iter().map(|name| counts[name] > 1).collect();
    for (input, held) in (0..).zip(evidence.file_sets) {
        held.iter()
            .filter(|&&file| has_namesake[file as usize])
            .for_each(|&file| inputs[file as usize].push(input));
    }
    inputs
}

/// A file's place in a checkout that was inferred.
#[derive(Clone, Copy)]
struct InCheckout<'a> {
    /// The same for all checkouts of one project.
    project: u32,
    rest: &'a str,
}

struct Joiner<'a> {
    files: &'a [File<'a>],
    classes: Classes,
    /// The directories between which files were joined.
    root_pairs: BTreeSet<(&'a str, &'a str)>,
}

impl<'a> Joiner<'a> {
    fn all(&self) -> impl Iterator<Item = (u32, &'a File<'a>)> + use<'a> {
        (0..).zip(self.files)
    }

    /// Joins all files that have the path to which an override leads.
    fn join_overridden(&mut self) {
        let mut targets: HashMap<&str, u32> = HashMap::default();
        targets.extend(
            self.all().filter(|(_, file)| file.mapped.is_some()).map(|(index, file)| (file.path, index)),
        );
        for (index, file) in self.all() {
            if let Some(&target) = targets.get(file.path) {
                self.classes.force(target, index);
            }
        }
    }

    /// Joins the files that have equal keys, as far as no input holds them apart. Each comes with its root.
    fn join_by<K: Eq + Hash>(&mut self, keyed: impl Iterator<Item = (K, u32, &'a str)>) {
        let mut firsts: HashMap<K, [Option<(u32, &str)>; RIVALS]> = HashMap::default();
        for (key, file, root) in keyed {
            for rival in firsts.entry(key).or_default() {
                let (first, first_root) = *rival.get_or_insert((file, root));
                if self.classes.find(first) == self.classes.find(file) {
                    break;
                }
                if self.classes.unite(first, file) {
                    self.note(first_root, root);
                    break;
                }
            }
        }
    }

    fn note(&mut self, root: &'a str, other: &'a str) {
        if root != other {
            self.root_pairs.insert((root, other));
        }
    }

    /// Joins the spellings of one path, and a library's file with itself in other installations.
    fn join_libraries(&mut self) {
        self.join_by(self.all().filter(|(_, file)| file.origin() != Origin::None).map(|(index, file)| {
            match &file.place {
                Some(place) if place.root_len == 0 => {
                    ((Some(place.library), &*place.rest), index, "<frozen>")
                }
                Some(place) => ((Some(place.library), &*place.rest), index, &file.path[..place.root_len]),
                None => ((None, file.path), index, ""),
            }
        }));
    }

    /// Joins the files that have the same path below the roots of one project, and says where each file is.
    fn join_checkouts(&mut self, projects: &HashMap<&str, u32>) -> Vec<Option<InCheckout<'a>>> {
        let mut deepest = vec![None; self.files.len()];
        let mut keyed = Vec::new();
        let longest = projects.keys().map(|root| root.len()).max().unwrap_or(0);
        for (index, file) in self.all().filter(|(_, file)| file.is_in_checkout()) {
            for (slash, _) in file.path.match_indices('/').take_while(|&(slash, _)| slash < longest) {
                let (root, rest) = file.path.split_at(slash + 1);
                if let Some(&project) = projects.get(root) {
                    keyed.push(((project, rest), index, root));
                    deepest[index as usize] = Some(InCheckout { project, rest });
                }
            }
        }
        // The deepest roots go first, and so are the ones that get reported.
        keyed.sort_by_key(|&((_, rest), ..)| rest.len());
        self.join_by(keyed.into_iter());
        deepest
    }

    /// Joins a relative path, or a package's file, with the only file of a checkout that ends in it and is alike.
    fn join_endings(&mut self, inputs: &[Vec<u32>], names: &Names) {
        let namesakes = || (0..).zip(self.files).filter(|&(index, _)| !inputs[index as usize].is_empty());
        let mut endings: HashMap<&str, (u32, Vec<u32>)> = HashMap::default();
        let mut order = Vec::new();
        for (index, file) in namesakes() {
            let ending = match &file.place {
                Some(place) if file.origin() == Origin::ThirdParty && place.rest.contains('/') => &place.rest,
                None if file.origin() == Origin::Project && !path::is_absolute(file.path) => file.path,
                _ => continue,
            };
            endings.entry(ending).or_insert_with(|| {
                order.push(ending);
                (index, Vec::new())
            });
        }
        let longest = order.iter().map(|ending| ending.len()).max().unwrap_or(0);
        for (index, file) in namesakes().filter(|(_, file)| file.is_in_checkout()) {
            let suffixes = file.path.rmatch_indices('/').map(|(slash, _)| &file.path[slash + 1..]);
            for suffix in suffixes.take_while(|suffix| suffix.len() <= longest) {
                endings.entry(suffix).and_modify(|(_, longer)| longer.push(index));
            }
        }
        // An ending such as `main.py` says little, unless other files have tied the same two roots together.
        order.sort_by_key(|ending| !ending.split('/').any(is_telling));
        for ending in order {
            let (short, longer) = &endings[ending];
            let root = |file: u32| self.files[file as usize].path.strip_suffix(ending).unwrap_or_default();
            let is_alike = |&long: &u32| {
                let overlap = names.overlap(*short, long);
                let is_tied = self.root_pairs.contains(&(root(*short), root(long)));
                overlap.agrees() && (overlap.shared > 0 || is_tied || ending.split('/').any(is_telling))
            };
            let alike: Vec<u32> = longer.iter().copied().filter(is_alike).collect();
            if let Some(&long) = alike.first()
                && alike.iter().all(|&other| self.classes.find(other) == self.classes.find(long))
                && self.classes.unite(*short, long)
            {
                self.note(root(*short), root(long));
            }
        }
    }

    /// Per file, the member of its class that is the most likely to open: mapped, a project's, absolute.
    fn primaries(&mut self) -> Vec<u32> {
        let rank =
            |file: &File| (file.mapped.is_none(), !file.is_in_checkout(), !path::is_absolute(file.path));
        let mut best: Vec<Option<u32>> = vec![None; self.files.len()];
        for (index, file) in self.all() {
            let best = &mut best[self.classes.find(index) as usize];
            if best.is_none_or(|best| rank(file) < rank(&self.files[best as usize])) {
                *best = Some(index);
            }
        }
        self.all().map(|(index, _)| best[self.classes.find(index) as usize].unwrap_or(index)).collect()
    }
}

/// The connected groups of roots, for people to read.
fn groups(pairs: &BTreeSet<(&str, &str)>) -> Vec<Vec<String>> {
    let roots: BTreeSet<&str> = pairs.iter().flat_map(|&(a, b)| [a, b]).collect();
    let numbers: BTreeMap<&str, u32> = roots.into_iter().zip(0..).collect();
    let mut classes = Classes::new(vec![Vec::new(); numbers.len()]);
    pairs.iter().for_each(|(a, b)| classes.force(numbers[a], numbers[b]));
    let mut groups = vec![Vec::new(); numbers.len()];
    for (root, number) in numbers {
        let shown = match root {
            "" => ".",
            "/" => root,
            _ => root.trim_end_matches('/'),
        };
        groups[classes.find(number) as usize].push(shown.to_owned());
    }
    groups.retain(|group| !group.is_empty());
    groups.sort();
    groups
}

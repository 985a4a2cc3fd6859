//! The rules by which two files become one, each a method, in the order in which they apply.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use foldhash::HashMap;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use super::Files;
use super::likeness::{FunctionNames, is_distinctive};
use crate::matching::classes::Classes;
use crate::matching::ids::{FileId, InputId, RootId};
use crate::matching::{Origin, path};

/// How many classes with one key a file is tried against. There are several only where inputs hold them apart.
const CLASSES_PER_KEY: usize = 4;

pub(super) struct Joiner<'a> {
    files: &'a Files<'a>,
    classes: Classes<FileId, InputId>,
    /// The directories between which files were joined.
    root_pairs: BTreeSet<(&'a str, &'a str)>,
}

/// A file, and the directory that a rule takes for its root.
#[derive(Clone, Copy)]
struct Rooted<'a> {
    file: FileId,
    root: &'a str,
}

/// A path that does not say where it starts, such as `shop/cart.py`.
struct Suffix<'a> {
    text: &'a str,
    is_distinctive: bool,
    /// The first file that is known by this path alone.
    file: FileId,
    /// The files of checkouts that end in it.
    longer: Vec<FileId>,
}

impl<'a> Joiner<'a> {
    pub fn new(files: &'a Files<'a>) -> Self {
        let classes = Classes::new(files.iter().map(|file| file.inputs.clone()).collect());
        Self { files, classes, root_pairs: BTreeSet::new() }
    }

    /// Joins all files that have the path to which an override leads.
    pub fn join_overridden(&mut self) {
        let mapped = self.files.iter_enumerated().filter(|(_, file)| file.mapped.is_some());
        let mapped: HashMap<&str, FileId> = mapped.map(|(id, file)| (file.path, id)).collect();
        for (id, file) in self.files.iter_enumerated() {
            if let Some(&other) = mapped.get(file.path) {
                self.classes.force(other, id);
            }
        }
    }

    /// Joins the spellings of one path, and a library's file with itself in other installations.
    pub fn join_libraries(&mut self) {
        let real_files = self.files.iter_enumerated().filter(|(_, file)| file.origin() != Origin::None);
        self.join_equal_keys(real_files.map(|(id, file)| {
            let Some(in_library) = &file.in_library else {
                return ((None, file.path), Rooted { file: id, root: "" });
            };
            let root = if in_library.root_len == 0 { "<frozen>" } else { &file.path[..in_library.root_len] };
            ((Some(in_library.origin), &*in_library.rest), Rooted { file: id, root })
        }));
    }

    /// Joins the files that have the same path below the roots of one project.
    pub fn join_checkouts(&mut self, projects: &HashMap<&str, RootId>) {
        let mut keyed = Vec::new();
        let longest_root = projects.keys().map(|root| root.len()).max().unwrap_or(0);
        for (id, file) in self.files.iter_enumerated().filter(|(_, file)| file.is_in_checkout()) {
            for (slash, _) in file.path.match_indices('/').take_while(|&(slash, _)| slash < longest_root) {
                let (root, rest) = file.path.split_at(slash + 1);
                if let Some(&project) = projects.get(root) {
                    keyed.push(((project, rest), Rooted { file: id, root }));
                    file.in_project.set(Some((project, root.len())));
                }
            }
        }
        // The deepest roots go first, and so are the ones that get reported.
        keyed.sort_by_key(|((_, rest), _)| rest.len());
        self.join_equal_keys(keyed);
    }

    /// Joins a relative path, or a package's file, with the only file of a checkout that ends in it and is alike.
    pub fn join_suffixes(&mut self, names: &FunctionNames) {
        let namesakes = || self.files.iter_enumerated().filter(|(_, file)| !file.inputs.is_empty());
        let mut suffixes: HashMap<&str, Suffix> = HashMap::default();
        for (id, file) in namesakes() {
            let text = match (file.origin(), &file.in_library) {
                (Origin::ThirdParty, Some(in_library)) if in_library.rest.contains('/') => &in_library.rest,
                (Origin::Project, _) if !path::is_absolute(file.path) => file.path,
                _ => continue,
            };
            let is_distinctive = text.split('/').any(is_distinctive);
            suffixes.entry(text).or_insert(Suffix { text, is_distinctive, file: id, longer: Vec::new() });
        }
        let longest = suffixes.keys().map(|text| text.len()).max().unwrap_or(0);
        for (id, file) in namesakes().filter(|(_, file)| file.is_in_checkout()) {
            let texts = file.path.rmatch_indices('/').map(|(slash, _)| &file.path[slash + 1..]);
            for text in texts.take_while(|text| text.len() <= longest) {
                suffixes.entry(text).and_modify(|suffix| suffix.longer.push(id));
            }
        }
        // A suffix such as `main.py` says little, unless other files have tied the same two roots together.
        // So those go last.
        for suffix in suffixes.values().sorted_by_key(|suffix| (!suffix.is_distinctive, suffix.file)) {
            self.join_suffix(suffix, names);
        }
    }

    fn join_suffix(&mut self, suffix: &Suffix, names: &FunctionNames) {
        let root = |file: FileId| self.files[file].path.strip_suffix(suffix.text).unwrap_or_default();
        let is_alike = |&long: &FileId| {
            let overlap = names.overlap(suffix.file, long);
            let roots_are_tied = self.root_pairs.contains(&(root(suffix.file), root(long)));
            overlap.agrees() && (overlap.shared > 0 || roots_are_tied || suffix.is_distinctive)
        };
        let alike: Vec<FileId> = suffix.longer.iter().copied().filter(is_alike).collect();
        let Some(&long) = alike.first() else { return };
        let is_only_fit = alike.iter().all(|&other| self.classes.find(other) == self.classes.find(long));
        if is_only_fit && self.classes.unite(suffix.file, long) {
            self.note_roots(root(suffix.file), root(long));
        }
    }

    /// Joins the files that have equal keys, as far as no input holds them apart.
    fn join_equal_keys<K: Eq + Hash>(&mut self, keyed: impl IntoIterator<Item = (K, Rooted<'a>)>) {
        let mut firsts: HashMap<K, [Option<Rooted>; CLASSES_PER_KEY]> = HashMap::default();
        for (key, next) in keyed {
            for slot in firsts.entry(key).or_default() {
                let first = *slot.get_or_insert(next);
                if self.classes.find(first.file) == self.classes.find(next.file) {
                    break;
                }
                if self.classes.unite(first.file, next.file) {
                    self.note_roots(first.root, next.root);
                    break;
                }
            }
        }
    }

    fn note_roots(&mut self, root: &'a str, other: &'a str) {
        if root != other {
            self.root_pairs.insert((root, other));
        }
    }

    /// Per file, the file of its class that is the most likely to open: mapped, a project's, absolute.
    pub fn primaries(&mut self) -> IndexVec<FileId, FileId> {
        self.classes.representatives(|id| {
            let file = &self.files[id];
            (file.mapped.is_some(), file.is_in_checkout(), path::is_absolute(file.path))
        })
    }

    /// The groups of roots that joins have connected, sorted and spelled for people to read.
    pub fn joined_roots(&self) -> Vec<Vec<String>> {
        let roots: BTreeSet<&str> = self.root_pairs.iter().flat_map(|&(a, b)| [a, b]).collect();
        let ids: BTreeMap<&str, RootId> = roots.into_iter().zip((0..).map(RootId::from_usize)).collect();
        let mut classes: Classes<RootId, ()> = Classes::new(index_vec![Vec::new(); ids.len()]);
        for (a, b) in &self.root_pairs {
            classes.force(ids[a], ids[b]);
        }
        let shown = |root: &str| match root {
            "" => ".".into(),
            "/" => root.into(),
            _ => root.trim_end_matches('/').into(),
        };
        let groups = ids.into_iter().map(|(root, id)| (classes.find(id), shown(root))).into_group_map();
        groups.into_values().sorted().collect()
    }
}

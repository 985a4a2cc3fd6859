//! The path that outputs show for a file.

use foldhash::{HashMap, HashMapExt};
use index_vec::{IndexVec, index_vec};

use super::{File, Files, ci};
use crate::matching::ids::{FileId, RootId};
use crate::matching::path;

/// How many directories a short path grows by on collisions, before the recorded path is shown.
const MOST_EXTENSIONS: usize = 8;

type Shorts<'a> = IndexVec<FileId, &'a str>;

/// Per file that is its class's `primary`, a path that no other class has.
pub(super) fn paths<'a>(files: &'a Files, primary: &IndexVec<FileId, FileId>) -> Shorts<'a> {
    let mut shorts = below_roots(files);
    for (id, file) in files.iter_enumerated().filter(|(_, file)| file.is_in_checkout()) {
        if let Some(checkout) = ci::checkout(file.path) {
            shorts[primary[id]] = checkout.rest;
        }
    }
    let primaries = files.indices().filter(|&id| primary[id] == id).collect();
    lengthen_collisions(files, primaries, &mut shorts);
    shorts
}

/// The files that are shown below one directory.
#[derive(PartialEq, Eq, Hash)]
enum Project<'a> {
    Inferred(RootId),
    /// Files that are in no inferred checkout count as one project for each top-level directory.
    TopDirectory(Option<&'a str>),
}

/// A file's project, and its path as far as that project's files can be compared.
fn project_of<'a>(file: &'a File) -> Option<(Project<'a>, &'a str)> {
    if !file.is_in_checkout() {
        return None;
    }
    if let Some((project, root_len)) = file.in_project.get() {
        return Some((Project::Inferred(project), &file.path[root_len..]));
    }
    let mut directories = path::directory(file.path).split('/');
    let top = directories.find(|name| !name.is_empty() && !name.ends_with(':'));
    Some((Project::TopDirectory(top), file.path))
}

/// A library's file is shown below the library's root, and a project's below the directory that holds them all.
fn below_roots<'a>(files: &'a Files) -> Shorts<'a> {
    let mut common_directories = HashMap::default();
    for (project, path) in files.iter().filter_map(project_of) {
        let directory = common_directories.entry(project).or_insert(path);
        *directory = path::common_directory(directory, path);
    }
    let short = |file: &'a File| {
        if let Some((project, path)) = project_of(file) {
            return &path[common_directories[&project].len()..];
        }
        match &file.in_library {
            Some(in_library) if !path::is_pseudo(file.path) => &in_library.rest,
            _ => file.path,
        }
    };
    files.iter().map(short).collect()
}

/// Adds a directory to every short path that two of the `pending` files have, until there is none.
fn lengthen_collisions<'a>(files: &'a Files, mut pending: Vec<FileId>, shorts: &mut Shorts<'a>) {
    // A path that had a collision stays taken, with no owner.
    let mut owners: HashMap<&str, Option<FileId>> = HashMap::with_capacity(pending.len());
    let mut extensions = index_vec![0; files.len()];
    while let Some(id) = pending.pop() {
        let owner = owners.entry(shorts[id]).or_insert(Some(id));
        if *owner == Some(id) {
            continue;
        }
        let mut colliding: Vec<FileId> = owner.take().into_iter().chain([id]).collect();
        // A file that already shows its recorded path has nothing to add, so it keeps it.
        if let Some(position) = colliding.iter().position(|&id| shorts[id] == files[id].recorded) {
            *owner = Some(colliding.remove(position));
        }
        for id in colliding {
            extensions[id] += 1;
            let longer = with_one_more_directory(files[id].path, shorts[id]);
            let can_grow = longer != shorts[id] && extensions[id] <= MOST_EXTENSIONS;
            shorts[id] = if can_grow { longer } else { files[id].recorded };
            pending.push(id);
        }
    }
}

/// The end of `path` that is one step longer than `short`.
fn with_one_more_directory<'a>(path: &'a str, short: &str) -> &'a str {
    let components = short.split('/').count();
    // A library's path first gets back the version that was taken out of it.
    let longer = path::tail(path, if path.ends_with(short) { components + 1 } else { components });
    let lacks_only_first_slash = longer.len() + 1 == path.len();
    if lacks_only_first_slash { path } else { longer }
}

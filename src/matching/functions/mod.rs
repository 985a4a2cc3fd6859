//! Joins the functions of each joined file.
//!
//! Functions with first lines are joined within the [`versions`] of the file, and then between them by how they
//! [`moved`]. Those without a first line come last, and join a function if it is the only one that fits.

mod members;
mod moved;
pub(super) mod name;
mod namesakes;
mod versions;

use foldhash::{HashMap, HashMapExt};
use index_vec::{IndexVec, index_vec};

use super::ids::FileId;
use super::{Evidence, FileMatch, Origin};
use crate::ir::FunctionId;
use members::{JoinedFile, MemberClasses};
use versions::EditHints;

/// Per file, the distinct sets of its functions that inputs hold.
type SetsByFile<'a> = IndexVec<FileId, &'a [Vec<FunctionId>]>;

/// Per function, the one that stands for its class.
pub(super) fn join(
    evidence: &Evidence,
    files: &IndexVec<FileId, FileMatch>,
) -> IndexVec<FunctionId, FunctionId> {
    let sets = sets_by_file(evidence);
    // The files of a class side by side, with its primary first.
    let mut by_class: Vec<FileId> = evidence.files.indices().collect();
    by_class.sort_by_key(|&file| (files[file].primary, files[file].primary != file));
    let mut joined_files = Vec::new();
    for class in by_class.chunk_by(|&a, &b| files[a].primary == files[b].primary) {
        let primary = class[0];
        let infers = evidence.infer && files[primary].origin != Origin::None;
        if class.len() > 1 || (infers && has_joinable_namesakes(evidence, primary, sets[primary])) {
            let is_compiled = is_compiled(&files[primary].full);
            joined_files.push(JoinedFile { infers, is_compiled, ..JoinedFile::new(evidence, class, &sets) });
        }
    }

    let mut hints = EditHints { same_workload: is_same_workload(evidence, &sets), has_edits: false };
    hints.has_edits = joined_files.iter().any(|file| file.infers && versions::find(file, hints).shows_edits);

    let mut representatives = evidence.functions.indices().collect();
    for file in &joined_files {
        join_members(file, hints).write_representatives(&mut representatives);
    }
    representatives
}

fn join_members<'a>(file: &'a JoinedFile, hints: EditHints) -> MemberClasses<'a> {
    let mut classes = MemberClasses::new(file);
    if !file.infers {
        namesakes::join_equal(&mut classes, |member| Some(member.recorded.line));
        return classes;
    }
    namesakes::join_equal_symbols(&mut classes);
    let found = versions::find(file, hints);
    for (a, b) in found.same_members {
        classes.unite(a, b);
    }
    for (id, version) in found.versions.iter_enumerated() {
        for earlier in versions::worth_comparing(id) {
            moved::join(&mut classes, &found.versions[earlier], version, hints);
        }
    }
    // Within one commit, a qualified name at two lines is a property's getter and its setter.
    if file.is_compiled || hints.has_edits {
        namesakes::join_qualified(&mut classes);
    }
    namesakes::join_without_lines(&mut classes);
    classes
}

fn sets_by_file<'a>(evidence: &'a Evidence) -> SetsByFile<'a> {
    let mut by_file: SetsByFile = index_vec![&[]; evidence.files.len()];
    let file_of = |set: &[FunctionId]| set.first().map(|&function| evidence.functions[function].file);
    for sets in evidence.function_sets.chunk_by(|a, b| file_of(a) == file_of(b)) {
        if let Some(file) = file_of(&sets[0]) {
            by_file[file] = sets;
        }
    }
    by_file
}

/// Whether a file has two functions of one name that its largest set does not hold apart.
fn has_joinable_namesakes(evidence: &Evidence, file: FileId, sets: &[Vec<FunctionId>]) -> bool {
    let count = evidence.function_range(file).len();
    let largest = sets.iter().max_by_key(|set| set.len());
    let Some(largest) = largest.filter(|largest| sets.len() > 1 && largest.len() < count) else {
        return false;
    };
    let mut is_held_by_name: HashMap<&str, bool> = HashMap::with_capacity(count);
    evidence.functions_of(file).any(|(id, function)| {
        let is_held = largest.binary_search(&id).is_ok();
        let namesake = is_held_by_name.insert(name::bare(function.name), is_held);
        namesake.is_some_and(|namesake_is_held| !(is_held && namesake_is_held))
    })
}

/// Whether the inputs are runs of one workload: where a file has several sets of functions, they mostly have the
/// same names. Each further set of files counts against that.
fn is_same_workload(evidence: &Evidence, sets: &SetsByFile) -> bool {
    let name = |&function: &FunctionId| evidence.functions[function].name;
    let have_same_names =
        |a: &[FunctionId], b: &[FunctionId]| a.len() == b.len() && a.iter().map(name).eq(b.iter().map(name));
    let of_several = || sets.iter().filter(|sets| sets.len() > 1);
    let with_same_names =
        of_several().filter(|sets| sets[1..].iter().all(|other| have_same_names(&sets[0], other)));
    2 * with_same_names.count() >= of_several().count() + evidence.file_sets.len()
}

fn is_compiled(file: &str) -> bool {
    let extension = file.rsplit_once('.').map_or("", |(_, extension)| extension);
    matches!(extension, "c" | "h" | "cc" | "cpp" | "cxx" | "hpp" | "go" | "rs" | "s" | "S" | "zig")
}

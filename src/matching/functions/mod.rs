//! Joins the functions of each joined file.
//!
//! Functions with first lines are joined within and between the [`versions`] of the file. Those without
//! one come last, and join what is the only fit.

pub(super) mod name;
mod source;
mod versions;

use foldhash::HashMap;

use super::files::Joined;
use super::{Evidence, Origin, path};
use source::Source;
use versions::Habits;

/// Per function, the one that stands for its class.
pub(super) fn join(evidence: &Evidence, files: &Joined) -> Vec<u32> {
    let mut representative: Vec<u32> = (0..evidence.functions.len() as u32).collect();
    let mut layouts: Vec<&[Vec<u32>]> = vec![&[]; evidence.files.len()];
    let file_of =
        |layout: &Vec<u32>| layout.first().map(|&function| evidence.functions[function as usize].file);
    for run in evidence.layouts.chunk_by(|a, b| file_of(a) == file_of(b)) {
        if let Some(file) = file_of(&run[0]) {
            layouts[file as usize] = run;
        }
    }
    let mut by_class: Vec<u32> = (0..evidence.files.len() as u32).collect();
    by_class.sort_by_key(|&file| (files.primary[file as usize], files.primary[file as usize] != file));

    let mut sources = Vec::new();
    for members in by_class.chunk_by(|&a, &b| files.primary[a as usize] == files.primary[b as usize]) {
        let first = members[0] as usize;
        let has_lines = evidence.infer && files.matches[first].origin != Origin::None;
        if members.len() > 1 || (has_lines && may_have_joins(evidence, members[0], layouts[first])) {
            let is_compiled = is_compiled(&files.matches[first].full);
            sources.push((Source::new(evidence, members, &layouts, is_compiled), has_lines));
        }
    }
    let mut habits = Habits { repeats_workload: repeats_workload(evidence, &layouts), has_edits: false };
    habits.has_edits =
        sources.iter().any(|(source, has_lines)| *has_lines && versions::shows_edits(source, habits));
    for (mut source, has_lines) in sources {
        if has_lines {
            source.join_equal_symbols();
            versions::join(&mut source, habits);
            // Within one commit, a qualified name at two lines is a property's getter and its setter.
            if source.is_compiled || habits.has_edits {
                source.join_qualified();
            }
            source.join_without_lines();
        } else {
            source.join_identical();
        }
        source.report(&mut representative);
    }
    representative
}

/// Whether a file that joined no other has namesakes that its largest layout does not hold apart.
fn may_have_joins(evidence: &Evidence, file: u32, layouts: &[Vec<u32>]) -> bool {
    let Some(largest) = layouts.iter().max_by_key(|layout| layout.len()).filter(|_| layouts.len() > 1) else {
        return false;
    };
    let functions = evidence.functions_of(file);
    if largest.len() == functions.len() {
        return false;
    }
    let mut all_held: HashMap<&str, bool> = HashMap::default();
    all_held.reserve(functions.len());
    functions.into_iter().any(|function| {
        let is_held = largest.binary_search(&(function as u32)).is_ok();
        all_held
            .insert(name::bare(evidence.functions[function].name), is_held)
            .is_some_and(|was| !(was && is_held))
    })
}

/// Whether the inputs are runs of one workload: where a file has several layouts, they mostly name the same
/// functions. Each further set of files counts against that.
fn repeats_workload(evidence: &Evidence, layouts: &[&[Vec<u32>]]) -> bool {
    let name = |&function: &u32| evidence.functions[function as usize].name;
    let are_twins =
        |a: &Vec<u32>, b: &Vec<u32>| a.len() == b.len() && a.iter().map(name).eq(b.iter().map(name));
    let varied = layouts.iter().filter(|layouts| layouts.len() > 1);
    let twins =
        varied.clone().filter(|layouts| layouts[1..].iter().all(|other| are_twins(&layouts[0], other)));
    2 * twins.count() >= varied.count() + evidence.file_sets.len()
}

/// Whether the file's language gives no two functions of a file the same name, but for overloads.
fn is_compiled(file: &str) -> bool {
    let extension = path::base_name(file).rsplit_once('.').map_or("", |(_, extension)| extension);
    matches!(extension, "c" | "h" | "cc" | "cpp" | "cxx" | "hpp" | "go" | "rs" | "s" | "S" | "zig")
}

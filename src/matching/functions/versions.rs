//! Tells a function that moved from a namesake that another input happened to call.
//!
//! The sets of functions that inputs hold of a file are sorted into versions of its text. Within a version, a name
//! and a line are one function. Take three inputs, with each function written as `name@line`:
//!
//! ```text
//! add@1 pay@10          starts the first version
//! add@1 pay@10 tax@20   agrees with it, and adds `tax` to it
//! add@1 pay@14          starts a second version, since `pay` has moved below the last function that stayed
//! ```

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use index_vec::{IndexVec, index_vec};

use super::members::{JoinedFile, Member, MemberSet};
use super::name;
use crate::matching::ids::{FileId, MemberId, NameId, VersionId};

/// How many of the first and of the last versions a set or a version is compared with.
const VERSIONS_COMPARED: usize = 3;
/// How many of a version's functions of one name are tried as the former self of one that moved.
const NAMESAKES_COMPARED: usize = 16;
/// How many bare names must have moved to show an edit, where nothing else suggests one.
/// Fewer are just as likely to be the methods of two classes, each called by another test.
const MOVES_NEEDED: usize = 3;
/// This many show an edit even above a function that stayed: lines were added and removed in equal number.
pub(super) const MANY_MOVES: usize = 5;

/// What the inputs as a whole suggest about edits between them.
#[derive(Clone, Copy)]
pub(super) struct EditHints {
    /// They run the same code, so a name at another line is unlikely to be another function.
    pub same_workload: bool,
    /// Some file was edited between them.
    pub has_edits: bool,
}

/// A function at its first line in one version.
#[derive(Clone, Copy)]
pub(super) struct Definition {
    pub line: u32,
    pub member: MemberId,
}

/// One text of the file, as far as the inputs show it.
#[derive(Default)]
pub(super) struct Version {
    /// Per name and line, the first member seen there.
    pub definitions: BTreeMap<(NameId, u32), MemberId>,
    /// The recorded files in which it was seen.
    files: BTreeSet<FileId>,
    pub has_module: bool,
}

impl Version {
    /// How many functions start further down than `line`.
    pub fn count_below(&self, line: u32) -> usize {
        self.definitions.keys().filter(|&&(_, start)| start > line).count()
    }

    /// The functions of one name, from the top of the file.
    pub fn named(&self, name: NameId) -> impl DoubleEndedIterator<Item = Definition> {
        let range = self.definitions.range((name, 0)..=(name, u32::MAX));
        range.map(|(&(_, line), &member)| Definition { line, member })
    }

    fn has_unmoved(&self, member: &Member) -> bool {
        self.definitions.contains_key(&(member.name, member.line))
    }
}

/// The versions of a file.
#[derive(Default)]
pub(super) struct History {
    pub versions: IndexVec<VersionId, Version>,
    /// Members that have the same name and line in one version.
    pub same_members: Vec<(MemberId, MemberId)>,
    /// Whether a function has moved.
    pub shows_edits: bool,
}

/// The versions before `end` that are worth a comparison: the first and the last few.
pub(super) fn worth_comparing(end: VersionId) -> impl Iterator<Item = VersionId> {
    let count = end.index();
    let first_end = count.min(VERSIONS_COMPARED);
    let last_start = count.saturating_sub(VERSIONS_COMPARED).max(first_end);
    (0..first_end).chain(last_start..count).map(VersionId::from_usize)
}

/// Finds the versions of each recorded file first, so that checkouts are compared with all that is known of them.
pub(super) fn find(file: &JoinedFile, hints: EditHints) -> History {
    let new_sorter = || Sorter { file, hints, last_version: index_vec![None; file.members.len()] };
    let mut sorter = new_sorter();
    let mut same_members = Vec::new();
    let mut shows_edits = false;
    let mut combined = Vec::new();
    for sets in file.sets.chunk_by(|a, b| a.file == b.file) {
        if let [only] = sets {
            combined.push(only.clone());
            continue;
        }
        let history = sorter.sort(sets);
        if sets.len() == file.sets.len() {
            return history;
        }
        shows_edits |= history.shows_edits;
        same_members.extend(history.same_members);
        for version in history.versions.iter() {
            let members = version.definitions.values().copied().collect();
            combined.push(MemberSet { file: sets[0].file, members, has_module: version.has_module });
        }
    }
    combined.sort_by_key(|set| Reverse(set.members.len()));
    let history = new_sorter().sort(&combined);
    same_members.extend(history.same_members);
    History { versions: history.versions, same_members, shows_edits: shows_edits || history.shows_edits }
}

/// Sorts sets into versions.
struct Sorter<'a> {
    file: &'a JoinedFile<'a>,
    hints: EditHints,
    /// Per member, the version that it was last put into.
    last_version: IndexVec<MemberId, Option<VersionId>>,
}

impl Sorter<'_> {
    fn sort(&mut self, sets: &[MemberSet]) -> History {
        let mut history = History::default();
        for set in sets {
            if !self.adds_nothing(set) {
                let version = self.choose_version(set, &mut history);
                self.add(set, version, &mut history);
            }
        }
        history
    }

    /// Whether all of the set's members with lines are in one version already.
    fn adds_nothing(&self, set: &MemberSet) -> bool {
        let mut versions = self.file.with_lines(set).map(|(id, _)| self.last_version[id]);
        let Some(first) = versions.next() else { return true };
        first.is_some() && versions.all(|version| version == first)
    }

    /// The version that the set agrees with most, or else a new one.
    fn choose_version(&self, set: &MemberSet, history: &mut History) -> VersionId {
        let mut best = None;
        let mut best_agreement = (0, false);
        for id in worth_comparing(history.versions.next_idx()) {
            let version = &history.versions[id];
            let (unmoved, is_edited) = self.compare(set, version);
            history.shows_edits |= is_edited;
            let agreement = (unmoved, version.files.contains(&set.file));
            if !is_edited && agreement > best_agreement {
                best = Some(id);
                best_agreement = agreement;
            }
        }
        best.unwrap_or_else(|| history.versions.push(Version::default()))
    }

    fn add(&mut self, set: &MemberSet, version_id: VersionId, history: &mut History) {
        let version = &mut history.versions[version_id];
        version.has_module |= set.has_module;
        version.files.insert(set.file);
        for (id, member) in self.file.with_lines(set) {
            let first = *version.definitions.entry((member.name, member.line)).or_insert(id);
            if first != id && self.last_version[id] != Some(version_id) {
                history.same_members.push((first, id));
            }
            self.last_version[id] = Some(version_id);
        }
    }

    /// How many of the set's members are at their lines in the version, and whether the file was edited between them.
    fn compare(&self, set: &MemberSet, version: &Version) -> (usize, bool) {
        let members = || self.file.with_lines(set).map(|(_, member)| member);
        let mut unmoved = 0;
        let mut last_unmoved = 0;
        for member in members().filter(|member| !member.is_generic && version.has_unmoved(member)) {
            unmoved += 1;
            last_unmoved = member.line.max(last_unmoved);
        }

        // Where both saw the same definitions, a name at another line is hardly another function.
        let saw_the_same = (set.has_module && version.has_module) || self.hints.same_workload;
        let generic_names_count = self.hints.has_edits && saw_the_same;
        let mut moves = 0;
        // Nothing is likely to have moved above a function that is still in its place.
        let mut moves_below = 0;
        for member in members().filter(|member| generic_names_count || !member.is_generic) {
            if let Some(old_line) = self.moved_from(member, version) {
                moves += 1;
                moves_below += usize::from(old_line.min(member.line) > last_unmoved);
            }
        }

        let expects_edits = saw_the_same || self.file.is_compiled || !version.files.contains(&set.file);
        let has_enough_moves =
            if expects_edits { moves_below > 0 || moves >= MANY_MOVES } else { moves_below >= MOVES_NEEDED };
        let possible = || {
            let below = members().filter(|member| !member.is_generic && member.line > last_unmoved).count();
            below.min(version.count_below(last_unmoved))
        };
        (unmoved, has_enough_moves && share_enough(moves, possible()))
    }

    /// The line in `version` that a member may have moved from.
    fn moved_from(&self, member: &Member, version: &Version) -> Option<u32> {
        if version.has_unmoved(member) {
            return None;
        }
        let mut namesakes = version.named(member.name).rev().take(NAMESAKES_COMPARED);
        let old_name = |old: &Definition| self.file.members[old.member].recorded.name;
        let old = namesakes.find(|old| name::are_compatible(old_name(old), member.recorded.name))?;
        Some(old.line)
    }
}

/// Whether the functions below the last unmoved one overlap enough for a name at two lines to be one function.
/// Runners that each take a part of the tests share few names, and those belong to different classes.
pub(super) fn share_enough(shared: usize, possible: usize) -> bool {
    3 * shared >= possible
}

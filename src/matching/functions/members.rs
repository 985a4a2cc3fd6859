//! The functions of one joined file, its members, and classes of them that only ever hold compatible ones.

use std::cmp::Reverse;

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use super::{SetsByFile, name};
use crate::ir::{FunctionId, Interner};
use crate::matching::classes::Classes;
use crate::matching::ids::{FileId, MemberId, NameId};
use crate::matching::{Evidence, RecordedFunction};

/// The name of a Python module's body.
const MODULE: &str = "<module>";

/// A function of a joined file.
pub(super) struct Member<'a> {
    function: FunctionId,
    pub recorded: &'a RecordedFunction<'a>,
    pub name: NameId,
    /// 0 when unknown, and for a module's body, of which a file has one wherever it starts.
    pub line: u32,
    /// Whether the name is one that files commonly repeat, or one that an input shows this file to repeat.
    pub is_generic: bool,
}

/// The members that one input holds in one recorded file.
#[derive(Clone)]
pub(super) struct MemberSet {
    pub file: FileId,
    pub members: Vec<MemberId>,
    /// Whether it has the module's body. An input that saw the import also saw every class definition.
    pub has_module: bool,
}

/// Recorded files that are one source file.
#[derive(Default)]
pub(super) struct JoinedFile<'a> {
    /// Those of the primary file come first.
    pub members: IndexVec<MemberId, Member<'a>>,
    /// By recorded file, and then the largest first.
    pub sets: Vec<MemberSet>,
    /// Whether functions that differ may be joined. They may not under `--paths full`, or in `<string>`.
    pub infers: bool,
    /// Whether the language gives no two functions of a file the same name, but for overloads.
    pub is_compiled: bool,
    pub path: &'a str,
}

impl<'a> JoinedFile<'a> {
    /// Collects the members and the sets of `files`.
    pub fn new(evidence: &'a Evidence, files: &[FileId], sets: &SetsByFile) -> Self {
        let mut joined = Self { path: evidence.files[files[0]], ..Self::default() };
        let mut names = Interner::default();
        for &file in files {
            let first_member = joined.members.len();
            for (function, recorded) in evidence.functions_of(file) {
                let bare = name::bare(recorded.name);
                joined.members.push(Member {
                    function,
                    recorded,
                    name: NameId::from_raw(names.intern(bare)),
                    line: if recorded.name == MODULE { 0 } else { recorded.line },
                    is_generic: name::is_generic(bare),
                });
            }
            // A file's functions have consecutive ids, and so have its members.
            let functions = evidence.function_range(file);
            let member = |index: usize| MemberId::from_usize(index - functions.start + first_member);
            for set in sets[file] {
                let held =
                    set.iter().map(|function| function.index()).filter(|index| functions.contains(index));
                let members: Vec<MemberId> = held.map(member).collect();
                let has_module = members.iter().any(|&id| joined.members[id].recorded.name == MODULE);
                joined.sets.push(MemberSet { file, members, has_module });
            }
        }
        joined.mark_repeated_names(names.len());
        joined.sets.sort_by_key(|set| (set.file, Reverse(set.members.len())));
        joined
    }

    /// Takes a name for generic once a set holds it twice.
    fn mark_repeated_names(&mut self, name_count: usize) {
        let mut last_set: IndexVec<NameId, Option<usize>> = index_vec![None; name_count];
        let mut is_repeated: IndexVec<NameId, bool> = index_vec![false; name_count];
        for (position, set) in self.sets.iter().enumerate() {
            for &member in &set.members {
                let name = self.members[member].name;
                is_repeated[name] |= last_set[name] == Some(position);
                last_set[name] = Some(position);
            }
        }
        for member in &mut self.members {
            member.is_generic |= is_repeated[member.name];
        }
    }

    /// The members of a set that have a first line.
    pub fn with_lines(&self, set: &MemberSet) -> impl Iterator<Item = (MemberId, &Member<'a>)> {
        set.members.iter().map(|&id| (id, &self.members[id])).filter(|(_, member)| member.line > 0)
    }
}

/// What the members of a class say about it between them.
#[derive(Clone, Copy)]
pub(super) struct ClassSummary<'a> {
    longest_name: &'a str,
    signature: Option<&'a str>,
    pub has_line: bool,
}

/// Which members of a file are one function so far.
pub(super) struct MemberClasses<'a> {
    pub file: &'a JoinedFile<'a>,
    /// The constraints are the positions of the sets, since no two members of one may be joined.
    pub classes: Classes<MemberId, u32>,
    summaries: IndexVec<MemberId, ClassSummary<'a>>,
}

impl<'a> MemberClasses<'a> {
    pub fn new(file: &'a JoinedFile<'a>) -> Self {
        let mut sets = index_vec![Vec::new(); file.members.len()];
        for (position, set) in (0..).zip(&file.sets) {
            for &member in &set.members {
                sets[member].push(position);
            }
        }
        let summary = |member: &Member<'a>| ClassSummary {
            longest_name: member.recorded.name,
            signature: name::signature(member.recorded),
            has_line: member.line > 0,
        };
        Self { file, classes: Classes::new(sets), summaries: file.members.iter().map(summary).collect() }
    }

    pub fn summary(&mut self, member: MemberId) -> ClassSummary<'a> {
        self.summaries[self.classes.find(member)]
    }

    /// The distinct classes of some members, sorted.
    pub fn classes_of(&mut self, members: impl Iterator<Item = MemberId>) -> Vec<MemberId> {
        members.map(|member| self.classes.find(member)).sorted_unstable().dedup().collect()
    }

    /// Whether two members' classes can be one function.
    pub fn fit(&mut self, a: MemberId, b: MemberId) -> bool {
        let first = self.summary(a);
        let second = self.summary(b);
        let recorded = |member: MemberId| self.file.members[member].recorded;
        name::are_compatible(first.longest_name, second.longest_name)
            && first.signature.zip(second.signature).is_none_or(|(a, b)| a == b)
            && !name::are_side_by_side(recorded(a), recorded(b))
            && !name::may_be_renumbered(recorded(a), recorded(b), self.file.path)
            && !self.classes.are_apart(a, b)
    }

    /// Joins two members' classes if they fit.
    pub fn unite(&mut self, a: MemberId, b: MemberId) {
        if self.classes.find(a) == self.classes.find(b) || !self.fit(a, b) {
            return;
        }
        let first = self.summary(a);
        let second = self.summary(b);
        self.classes.force(a, b);
        self.summaries[self.classes.find(a)] = ClassSummary {
            longest_name: std::cmp::max_by_key(first.longest_name, second.longest_name, |name| name.len()),
            signature: first.signature.or(second.signature),
            has_line: first.has_line || second.has_line,
        };
    }

    /// Chooses for each class the member with the most qualified name, then one with a line, then the first.
    pub fn write_representatives(mut self, representatives: &mut IndexVec<FunctionId, FunctionId>) {
        let members = &self.file.members;
        let rank = |recorded: &RecordedFunction| (name::without_hash(recorded.name).len(), recorded.line > 0);
        for (member, chosen) in
            members.iter().zip(self.classes.representatives(|id| rank(members[id].recorded)))
        {
            representatives[member.function] = members[chosen].function;
        }
    }
}

//! The rules that join a file's functions by their names, without looking at how lines have moved.

use foldhash::{HashMap, HashSet};

use super::members::{Member, MemberClasses};
use super::name;
use crate::matching::ids::{MemberId, NameId};

/// Among more namesakes than this, none is taken for the only fit. A set of them is the bits of a `u64`.
const MOST_NAMESAKES: usize = 64;

/// Joins the identical members that have a mangled name, which tells the instances of a generic apart.
pub(super) fn join_equal_symbols(classes: &mut MemberClasses) {
    join_equal(classes, |member| {
        let symbol = member.recorded.system_name;
        let is_mangled = !symbol.is_empty() && symbol != member.recorded.name;
        is_mangled.then_some(member.line)
    });
}

/// Joins the members with equal names and an equal `line`. Those for which it is `None` take no part.
pub(super) fn join_equal(classes: &mut MemberClasses, line: impl Fn(&Member) -> Option<u32>) {
    let mut firsts = HashMap::default();
    for (id, member) in classes.file.members.iter_enumerated() {
        if let Some(line) = line(member) {
            let key = (member.recorded.name, member.recorded.system_name, line);
            let first = *firsts.entry(key).or_insert(id);
            classes.unite(first, id);
        }
    }
}

/// Joins the members that have the same qualified name or symbol, unless an input holds two that have it.
pub(super) fn join_qualified(classes: &mut MemberClasses) {
    let file = classes.file;
    let mut keyed = Vec::new();
    for (id, member) in file.members.iter_enumerated() {
        let function = member.recorded;
        let is_qualified = file.is_compiled || name::is_qualified(function);
        if member.line > 0 && is_qualified && !name::is_anonymous(function.name) {
            let key = (name::without_hash(function.name), name::signature(function));
            keyed.push((key, id));
        }
    }
    keyed.sort_unstable();
    for equal in keyed.chunk_by(|(a, _), (b, _)| a == b).filter(|equal| equal.len() > 1) {
        let distinct = classes.classes_of(equal.iter().map(|&(_, id)| id));
        if !classes.classes.any_apart(&distinct) {
            for &class in &distinct {
                classes.unite(distinct[0], class);
            }
        }
    }
}

/// Joins each member without a line to the only function that it can be: by its whole name, else by its last part.
pub(super) fn join_without_lines(classes: &mut MemberClasses) {
    join_equal(classes, |member| (member.line == 0).then_some(0));

    let members = &classes.file.members;
    let lack_lines: HashSet<NameId> = members.iter().filter(|it| it.line == 0).map(|it| it.name).collect();
    let whole_name = |id: MemberId| name::without_hash(members[id].recorded.name);
    let mut sorted: Vec<MemberId> =
        members.indices().filter(|&id| lack_lines.contains(&members[id].name)).collect();
    sorted.sort_by_cached_key(|&id| (members[id].name, whole_name(id)));

    let by_bare_name = sorted.chunk_by(|&a, &b| members[a].name == members[b].name);
    for namesakes in by_bare_name.filter(|namesakes| namesakes.len() > 1) {
        for equal in namesakes.chunk_by(|&a, &b| whole_name(a) == whole_name(b)) {
            if name::is_qualified(members[equal[0]].recorded) {
                join_unambiguous(classes, equal);
            }
        }
        // Samplers alone cannot show that only one fits: they see just some of a file's functions.
        if namesakes.iter().any(|&id| members[id].line > 0) {
            join_unambiguous(classes, namesakes);
        }
    }
}

/// Joins each group of classes in which all fit each other and none fits an outsider.
/// Two classes that both have a line do not fit here: comparing the file's versions has left them apart.
fn join_unambiguous(classes: &mut MemberClasses, members: &[MemberId]) {
    let distinct = classes.classes_of(members.iter().copied());
    if distinct.len() > MOST_NAMESAKES {
        return;
    }
    // Per class, a bit for itself and for each class that it fits.
    let mut fits: Vec<u64> = (0..distinct.len()).map(|i| 1 << i).collect();
    for (i, &a) in distinct.iter().enumerate() {
        for (j, &b) in distinct[..i].iter().enumerate() {
            let both_have_lines = classes.summary(a).has_line && classes.summary(b).has_line;
            if !both_have_lines && classes.fit(a, b) {
                fits[i] |= 1 << j;
                fits[j] |= 1 << i;
            }
        }
    }
    for (&class, &group) in distinct.iter().zip(&fits) {
        let mut in_group = (0..distinct.len()).filter(|i| group & (1 << i) != 0);
        if in_group.all(|i| fits[i] == group) {
            let first = distinct[group.trailing_zeros() as usize];
            classes.unite(first, class);
        }
    }
}

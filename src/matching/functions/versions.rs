//! Tells a function that moved from a namesake that another input happened to call.
//!
//! A file's layouts are sorted into versions of its text. Within a version, a line and a name are one function.
//! Between versions, the names that each has once are anchors, and the other functions follow them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::name;
use super::source::{Layout, Member, Source};

/// How many of the first and of the last versions a layout or a version is compared with.
const VERSIONS_COMPARED: usize = 3;
/// How many bare names must have moved to show an edit, where nothing else suggests one.
/// Fewer are just as likely to be the methods of two classes, each called by another test.
const MOVES_NEEDED: usize = 3;
/// This many show an edit even above a function that stayed: lines were added and removed in equal number.
const MANY_MOVES: usize = 5;

/// What the inputs as a whole suggest.
#[derive(Clone, Copy)]
pub(super) struct Habits {
    /// They run the same code, so a name at another line is unlikely to be another function.
    pub repeats_workload: bool,
    /// Some file was edited between them.
    pub has_edits: bool,
}

/// One text of the file, as far as its layouts show it.
#[derive(Default)]
struct Version {
    /// Per name and line, the first member seen there.
    places: BTreeMap<(u32, u32), u32>,
    files: Vec<u32>,
    has_module: bool,
}

impl Version {
    fn count_below(&self, line: u32) -> usize {
        self.places.keys().filter(|place| place.1 > line).count()
    }

    /// The lines and members of a name, by rising line.
    fn of(&self, name: u32) -> impl DoubleEndedIterator<Item = (u32, u32)> {
        self.places.range((name, 0)..=(name, u32::MAX)).map(|(&(_, line), &member)| (line, member))
    }
}

/// How a layout relates to a version.
struct Comparison {
    /// The members at their old lines.
    unmoved: usize,
    is_edited: bool,
}

/// Whether a function with a telling name has moved.
pub(super) fn shows_edits(source: &Source, habits: Habits) -> bool {
    sort(source, habits).shows_edits
}

pub(super) fn join(source: &mut Source, habits: Habits) {
    let Sorted { versions, same, .. } = sort(source, habits);
    for (a, b) in same {
        source.unite(a, b);
    }
    for (index, version) in versions.iter().enumerate() {
        for earlier in compared(index) {
            join_versions(source, &versions[earlier], version, habits);
        }
    }
}

/// The indexes below `count` that are worth a comparison.
fn compared(count: usize) -> impl Iterator<Item = usize> {
    let first = count.min(VERSIONS_COMPARED);
    (0..first).chain(count.saturating_sub(VERSIONS_COMPARED).max(first)..count)
}

#[derive(Default)]
struct Sorted {
    versions: Vec<Version>,
    /// Members at the same place of one version.
    same: Vec<(u32, u32)>,
    shows_edits: bool,
}

/// Sorts the layouts of each recorded file first, so that checkouts are compared with all that is known of them.
fn sort(source: &Source, habits: Habits) -> Sorted {
    let (mut all, mut combined) = (Sorted::default(), Vec::new());
    let mut last_version = vec![usize::MAX; source.members.len()];
    for layouts in source.layouts.chunk_by(|a, b| a.file == b.file) {
        if let [only] = layouts {
            combined.push(only.clone());
            continue;
        }
        let sorted = sort_layouts(source, layouts, habits, &mut last_version);
        if layouts.len() == source.layouts.len() {
            return sorted;
        }
        all.shows_edits |= sorted.shows_edits;
        all.same.extend(sorted.same);
        combined.extend(sorted.versions.into_iter().map(|version| Layout {
            file: layouts[0].file,
            members: version.places.into_values().collect(),
            has_module: version.has_module,
        }));
    }
    combined.sort_by_key(|layout| Reverse(layout.members.len()));
    last_version.fill(usize::MAX);
    let sorted = sort_layouts(source, &combined, habits, &mut last_version);
    all.same.extend(sorted.same);
    Sorted { versions: sorted.versions, same: all.same, shows_edits: all.shows_edits || sorted.shows_edits }
}

/// Puts each layout into the version that it agrees with most. `last_version` is scratch space, per member.
fn sort_layouts(source: &Source, layouts: &[Layout], habits: Habits, last_version: &mut [usize]) -> Sorted {
    let mut sorted = Sorted::default();
    for layout in layouts {
        let members = || with_lines(source, layout);
        let Some((first, _)) = members().next() else { continue };
        let known = last_version[first as usize];
        if known != usize::MAX && members().all(|(index, _)| last_version[index as usize] == known) {
            continue;
        }
        let mut best = None;
        for index in compared(sorted.versions.len()) {
            let version = &sorted.versions[index];
            let comparison = compare(source, layout, version, habits);
            sorted.shows_edits |= comparison.is_edited;
            let score = (comparison.unmoved, version.files.binary_search(&layout.file).is_ok());
            if !comparison.is_edited && score > best.map_or((0, false), |(score, _)| score) {
                best = Some((score, index));
            }
        }
        let chosen = best.map_or(sorted.versions.len(), |(_, index)| index);
        sorted.versions.resize_with(sorted.versions.len().max(chosen + 1), Version::default);
        let version = &mut sorted.versions[chosen];
        version.has_module |= layout.has_module;
        if let Err(at) = version.files.binary_search(&layout.file) {
            version.files.insert(at, layout.file);
        }
        for (index, member) in members() {
            let first = *version.places.entry((member.name, member.line)).or_insert(index);
            if std::mem::replace(&mut last_version[index as usize], chosen) != chosen && first != index {
                sorted.same.push((first, index));
            }
        }
    }
    sorted
}

fn with_lines<'a>(source: &'a Source, layout: &'a Layout) -> impl Iterator<Item = (u32, &'a Member<'a>)> {
    layout
        .members
        .iter()
        .map(|&index| (index, &source.members[index as usize]))
        .filter(|(_, member)| member.line > 0)
}

fn compare(source: &Source, layout: &Layout, version: &Version, habits: Habits) -> Comparison {
    let members = || with_lines(source, layout).map(|(_, member)| member);
    let is_unmoved = |member: &Member| version.places.contains_key(&(member.name, member.line));
    let unmoved = members().filter(|member| !member.is_generic && is_unmoved(member));
    let (unmoved, last_unmoved) =
        unmoved.fold((0, 0), |(count, last), member| (count + 1, member.line.max(last)));

    let is_elsewhere = version.files.binary_search(&layout.file).is_err();
    let saw_imports = layout.has_module && version.has_module;
    let expects_edits = is_elsewhere || saw_imports || habits.repeats_workload || source.is_compiled;
    let counts_generic = habits.has_edits && (saw_imports || habits.repeats_workload);
    // Per member that may have moved, the first line that the move involves.
    let moves = members().filter(|member| (counts_generic || !member.is_generic) && !is_unmoved(member));
    let moves = moves.filter_map(|member| {
        let can_be_it = |&(_, old): &(u32, u32)| {
            name::are_compatible(source.members[old as usize].recorded.name, member.recorded.name)
        };
        version.of(member.name).rev().take(16).find(can_be_it).map(|(line, _)| line.min(member.line))
    });
    // Nothing is likely to have moved above a function that is still in its place.
    let (all, below) =
        moves.fold((0, 0), |(all, below), line| (all + 1, below + usize::from(line > last_unmoved)));
    let is_edited =
        below >= if expects_edits { 1 } else { MOVES_NEEDED } || (expects_edits && all >= MANY_MOVES);
    let possible = || {
        members()
            .filter(|member| !member.is_generic && member.line > last_unmoved)
            .count()
            .min(version.count_below(last_unmoved))
    };
    Comparison { unmoved, is_edited: is_edited && share_enough(all, possible()) }
}

/// Whether the functions below the last unmoved one overlap enough for a name at two lines to be one function.
/// Runners that each take a part of the tests share few names, and those belong to different classes.
fn share_enough(shared: usize, possible: usize) -> bool {
    3 * shared >= possible
}

/// The lines and members of one name in two versions.
struct Namesakes {
    old: Vec<(u32, u32)>,
    new: Vec<(u32, u32)>,
    is_generic: bool,
}

/// The functions that two versions both have once, as pairs of their old and new lines.
struct Anchors {
    by_old_line: Vec<(u32, u32)>,
    new_lines: Vec<u32>,
    /// The last one that has not moved, unless many above it have.
    last_unmoved: u32,
}

impl Anchors {
    fn new(groups: &[Namesakes]) -> Self {
        let unique =
            groups.iter().filter(|group| !group.is_generic && group.old.len() == 1 && group.new.len() == 1);
        let mut by_old_line: Vec<(u32, u32)> = unique.map(|group| (group.old[0].0, group.new[0].0)).collect();
        by_old_line.sort_unstable();
        let mut new_lines: Vec<u32> = by_old_line.iter().map(|lines| lines.1).collect();
        new_lines.sort_unstable();
        let mut moves = 0;
        let before_many_moves = by_old_line.iter().take_while(|(old, new)| {
            moves += usize::from(old != new);
            moves < MANY_MOVES
        });
        let last_unmoved =
            before_many_moves.filter(|(old, new)| old == new).last().map_or(0, |lines| lines.0);
        Self { by_old_line, new_lines, last_unmoved }
    }

    /// Whether a function can have moved like this: past no anchor, and not above one that stayed.
    fn allow(&self, old: u32, new: u32) -> bool {
        let anchors_above = self.by_old_line.partition_point(|lines| lines.0 <= old);
        anchors_above == self.new_lines.partition_point(|&line| line <= new) && self.allow_any_move(old, new)
    }

    fn allow_any_move(&self, old: u32, new: u32) -> bool {
        old == new || old.min(new) > self.last_unmoved
    }

    /// Where a line would be if it had moved with the anchor above it, or with the one below.
    fn predict(&self, line: u32) -> impl Iterator<Item = u32> {
        let above = self.by_old_line.partition_point(|lines| lines.0 <= line);
        let near = &self.by_old_line[above.saturating_sub(1)..self.by_old_line.len().min(above + 1)];
        let shifted = near.iter().filter_map(move |&(old, new)| line.saturating_add(new).checked_sub(old));
        shifted.chain(near.is_empty().then_some(line))
    }
}

fn join_versions(source: &mut Source, old: &Version, new: &Version, habits: Habits) {
    let mut names: Vec<u32> = new.places.keys().map(|place| place.0).collect();
    names.dedup();
    let namesakes = |name| {
        let (old, new): (Vec<_>, Vec<_>) = (old.of(name).collect(), new.of(name).collect());
        let is_generic = source.members[old.first()?.1 as usize].is_generic;
        Some(Namesakes { old, new, is_generic })
    };
    let groups: Vec<Namesakes> = names.into_iter().filter_map(namesakes).collect();
    let anchors = Anchors::new(&groups);
    let below = |places: &[(u32, u32)]| places.iter().filter(|place| place.0 > anchors.last_unmoved).count();
    let shared = groups.iter().map(|group| below(&group.old).min(below(&group.new))).sum();
    if !share_enough(shared, old.count_below(anchors.last_unmoved).min(new.count_below(anchors.last_unmoved)))
    {
        let unmoved = new.places.iter().filter_map(|(place, &new)| Some((*old.places.get(place)?, new)));
        unmoved.for_each(|(old, new)| _ = source.unite(old, new));
        return;
    }
    let is_edited = habits.has_edits || (old.has_module && new.has_module);

    for Namesakes { old, new, is_generic } in &groups {
        let pairs = || old.iter().zip(new);
        let shift = |(old, new): (&(u32, u32), &(u32, u32))| new.0.wrapping_sub(old.0);
        let move_as_one = old.len() > 1 && pairs().all(|pair| shift(pair) == shift((&old[0], &new[0])));
        let in_order = match (old.len(), new.len()) {
            (1, 1) if !is_generic => anchors.allow_any_move(old[0].0, new[0].0),
            (a, b) => {
                a == b && (is_edited || move_as_one) && pairs().all(|(old, new)| anchors.allow(old.0, new.0))
            }
        };
        if in_order {
            pairs().for_each(|(old, new)| _ = source.unite(old.1, new.1));
            continue;
        }
        for &(line, member) in old {
            let mut hits =
                anchors.predict(line).filter_map(|line| new.binary_search_by_key(&line, |new| new.0).ok());
            if let Some(hit) = hits.next().filter(|&hit| hits.all(|other| other == hit)) {
                source.unite(member, new[hit].1);
            }
        }
    }
}

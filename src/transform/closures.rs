//! Following closures that a compiler has numbered from one build to another.
//!
//! ```text
//! old   run.func1 (parse)                      run.func2 (price)
//! new   run.func1 (log)     run.func2 (parse)  run.func3 (price)
//! ```
//!
//! A closure was added above the others, so their names now mean other code. The closures of one function, a
//! *family*, keep their order. Of all ways to pair them in order, the right one is taken to be that under which
//! most of the family's cost is spent in the same callees, or in the closure itself, in both builds.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::join::{JoinLog, join};
use crate::estimate::as_stacks;
use crate::ir::{FunctionId, Map, Profile, StackId};
use crate::languages::{self, Numbered};
use crate::matching::{Origin, classify};
use crate::text::base_name;

/// A larger family is paired by its numbers, and so are the builds of a family beyond the first so many.
const MOST_CLOSURES: usize = 256;
const MOST_BUILDS: usize = 16;
/// Where no first lines prove an edit, new numbers must explain this share of all cost. A closure with less may be
/// missing from a recording only because no sample fell on it.
const LEAST_SHARE: f64 = 0.005;

/// A closure as one build has it.
#[derive(Clone)]
struct Closure<'a> {
    id: FunctionId,
    name: &'a str,
    system_name: &'a str,
    /// Its first line. Without a file that is only the first that was sampled, and so is not exact.
    line: u32,
    is_exact: bool,
    numbers: Vec<u32>,
    /// Its share of all cost, by the callee that it is spent in. Its own has the empty name.
    shares: BTreeMap<String, f64>,
}

impl Closure<'_> {
    fn share(&self) -> f64 {
        self.shares.values().sum()
    }
}

/// The closures of each family's name and file, in the order of their numbers.
type Families<'a> = BTreeMap<(String, &'a str), Vec<Closure<'a>>>;

fn families<'a>(profile: &'a Profile, file_key: fn(&'a str) -> &'a str) -> Families<'a> {
    let mut families = Families::new();
    for id in profile.function_ids() {
        let (name, system_name, file, line) = profile.identity(id);
        if let Some(Numbered { family, numbers }) = Numbered::of(name, file) {
            let is_exact = line > 0 && !file.is_empty();
            let closure = Closure { id, name, system_name, line, is_exact, numbers, shares: BTreeMap::new() };
            // This keeps the overloads of a Java method apart.
            let descriptor = system_name.strip_prefix(name).unwrap_or_default();
            families.entry((family + descriptor, file_key(file))).or_default().push(closure);
        }
    }
    for closures in families.values_mut() {
        closures.sort_by(|a, b| a.numbers.cmp(&b.numbers));
    }
    families
}

/// Fills in the closures' shares.
fn measure(profile: &Profile, families: &mut Families) {
    let stacks = as_stacks(profile);
    let metric = stacks.default_metric();
    let total = stacks.total(metric).max(1) as f64;
    let mut closures: Map<_, _> =
        families.values_mut().flatten().map(|closure| (closure.id, closure)).collect();
    let mut add = |stack: StackId, callee: &str, cost: i64| {
        if stack != StackId::ROOT
            && let Some(closure) = closures.get_mut(&stacks.frame_of(stack).function)
        {
            let callee = Numbered::of(callee, "").map_or_else(|| callee.into(), |numbered| numbered.family);
            *closure.shares.entry(callee).or_default() += cost.max(0) as f64 / total;
        }
    };
    let mut inclusive = vec![0; stacks.stacks.len()];
    for (_, stack, values) in stacks.samples.iter() {
        inclusive[stack.index()] += values[metric];
        add(stack, "", values[metric]);
    }
    for (index, stack) in stacks.stacks.iter().enumerate().skip(1).rev() {
        inclusive[stack.parent.index()] += inclusive[index];
        add(stack.parent, stacks.name(stacks.frames[stack.frame.index()].function), inclusive[index]);
    }
}

/// For each old closure its name among the new ones, if that explains more than `least_gain` of all cost beyond
/// what their numbers do. If they `share_ids`, a closure that both have is paired with itself in any case.
fn renumber(old: &[Closure], new: &[Closure], least_gain: f64, share_ids: bool) -> Option<Vec<NewName>> {
    if old.len().max(new.len()) > MOST_CLOSURES {
        return None;
    }
    let [old_share, new_share] =
        [old, new].map(|build| build.iter().map(Closure::share).sum::<f64>().max(1e-12));
    // How much of the family's cost a pair explains, from 0 to 1.
    let explained = |a: &Closure, b: &Closure| {
        let common =
            |(callee, share): (_, &f64)| Some((share / old_share).min(b.shares.get(callee)? / new_share));
        if share_ids && a.id == b.id { 2.0 } else { a.shares.iter().filter_map(common).sum() }
    };
    // The most that the first `i` old and the first `j` new closures can explain.
    let mut best = vec![vec![0.0f64; new.len() + 1]; old.len() + 1];
    let mut by_number = 0.0;
    let mut weighty_namesakes = 0;
    for (i, a) in old.iter().enumerate() {
        for (j, b) in new.iter().enumerate() {
            let pair = explained(a, b);
            if a.name == b.name {
                by_number += pair;
                weighty_namesakes += usize::from(a.share().min(b.share()) >= LEAST_SHARE);
            }
            best[i + 1][j + 1] = (best[i][j] + pair).max(best[i][j + 1]).max(best[i + 1][j]);
        }
    }
    let mut i = old.len();
    let mut j = new.len();
    if (best[i][j] - by_number) * old_share.max(new_share) <= least_gain + 1e-9 {
        return None;
    }
    let mut places = vec![None; old.len()];
    while i > 0 && j > 0 {
        if best[i][j] == best[i][j - 1] {
            j -= 1;
            continue;
        }
        if best[i][j] > best[i - 1][j] {
            j -= 1;
            places[i - 1] = Some(j);
        }
        i -= 1;
    }
    // With fewer pairs than the numbers give, one closure has merely become slower than its neighbour.
    (places.iter().flatten().count() >= weighty_namesakes).then(|| NewName::all(old, new, &places))
}

/// What an old closure is called now, and where it starts.
#[derive(Clone, PartialEq, Eq, Hash)]
struct NewName {
    name: String,
    system_name: String,
    line: u32,
}

impl NewName {
    /// One for each old closure. One that is gone gets a `'` if its name now means another.
    fn all(old: &[Closure], new: &[Closure], places: &[Option<usize>]) -> Vec<Self> {
        let new_name = |(closure, place): (&Closure, &Option<usize>)| {
            let mut named = Self::of(place.map_or(closure, |place| &new[place]));
            if place.is_none() && places.iter().flatten().any(|&place| new[place].name == closure.name) {
                named.name.push('\'');
            }
            named
        };
        old.iter().zip(places).map(new_name).collect()
    }

    fn of(closure: &Closure) -> Self {
        Self { name: closure.name.into(), system_name: closure.system_name.into(), line: closure.line }
    }
}

fn with_names(profile: Profile, new_names: &Map<FunctionId, NewName>, log: &mut JoinLog) -> Profile {
    if new_names.is_empty() {
        return profile;
    }
    let target = |id| match new_names.get(&id) {
        Some(new) => (&*new.name, &*new.system_name, profile.file(id), new.line),
        None => profile.identity(id),
    };
    join(&profile, target, false, log)
}

/// Gives the closures of one side of a comparison the names that they have on the other. Files go by their base names.
/// The sides are not merged yet, so this needs no lines, and works for every format.
pub(crate) fn renumbered(base: Profile, new: &Profile, log: &mut JoinLog) -> Profile {
    let mut before = families(&base, base_name);
    let mut after = if before.is_empty() { Families::new() } else { families(new, base_name) };
    let start = |closure: &Closure| (closure.numbers.clone(), closure.is_exact.then_some(closure.line));
    let starts = |closures: &[Closure]| -> BTreeSet<_> { closures.iter().map(start).collect() };
    before.retain(|key, old| after.get(key).is_some_and(|now| starts(old) != starts(now)));
    if before.is_empty() {
        return base;
    }
    measure(&base, &mut before);
    measure(new, &mut after);
    let mut new_names = Map::default();
    for (key, closures) in &before {
        let [old, now] = [closures, &after[key]].map(|closures| one_per_name(closures));
        let Some(renumbered) = renumber(&old, &now, LEAST_SHARE, false) else { continue };
        let by_name: Map<_, _> = old.iter().map(|closure| closure.name).zip(renumbered).collect();
        new_names.extend(closures.iter().map(|closure| (closure.id, by_name[closure.name].clone())));
    }
    with_names(base, &new_names, log)
}

/// The runs of one side may have been in several checkouts.
fn one_per_name<'a>(closures: &[Closure<'a>]) -> Vec<Closure<'a>> {
    let mut distinct = closures.to_vec();
    distinct.dedup_by(|other, first| {
        let is_namesake = other.name == first.name;
        for (callee, share) in other.shares.iter().filter(|_| is_namesake) {
            *first.shares.entry(callee.clone()).or_default() += share;
        }
        is_namesake
    });
    distinct
}

/// Joins the closures of merged inputs, whose files have been matched. They are told apart by their first lines.
/// `has_moves` says whether matching found any function at two lines.
pub(super) fn joined(mut profile: Profile, has_moves: bool, log: &mut JoinLog) -> Profile {
    if profile.about.recordings.len() < 2 {
        return profile;
    }
    let mut families = families(&profile, |file| file);
    let lacks_lines = |closures: &[Closure]| closures.iter().all(|closure| closure.line == 0);
    // Where no function has moved and no number comes twice, all inputs are of one build, as far as first lines tell.
    let has_number_twice =
        |closures: &[Closure]| closures.windows(2).any(|pair| pair[0].numbers == pair[1].numbers);
    families.retain(|(_, file), closures| {
        let may_be_mixed = || lacks_lines(closures) && classify(file).0 == Origin::Project;
        closures.len() > 1 && (has_moves || has_number_twice(closures) || may_be_mixed())
    });
    let sets = sets_by_family(&profile, &families);
    if sets.iter().all(|sets| sets.len() < 2) {
        return profile;
    }
    measure(&profile, &mut families);
    let mut new_names = Map::default();
    let mut mixed = Vec::new();
    for (((name, _), family), sets) in families.iter().zip(&sets).filter(|(_, sets)| sets.len() > 1) {
        if lacks_lines(family) {
            // A closure that is added anywhere raises the last number.
            let last = family.len() - 1;
            let has_grown =
                family[last].share() >= LEAST_SHARE && sets.iter().any(|set| !set.contains(&last));
            mixed.extend(has_grown.then_some(name));
        } else if sets[0].len() < family.len() {
            new_names.extend(join_family(family, sets, has_moves).into_iter().flatten());
        }
    }
    let mixed = mixed.iter().take(3).join(", ");
    profile = with_names(profile, &new_names, log);
    if !mixed.is_empty() {
        profile.about.warnings.push(format!(
            "the inputs have different closures of {mixed}, and no first lines; if they are of two builds, one row may \
             hold two closures, which `diff` would tell apart"
        ));
    }
    profile
}

/// Per family, the distinct sets of its closures that inputs hold, as places in it, the largest first.
fn sets_by_family(profile: &Profile, families: &Families) -> Vec<Vec<Vec<usize>>> {
    let mut places = Map::default();
    for (family, closures) in families.values().enumerate() {
        places.extend(closures.iter().enumerate().map(|(place, closure)| (closure.id, (family, place))));
    }
    let mut sets = vec![BTreeSet::new(); families.len()];
    for layout in profile.cohorts.layouts.iter().filter(|_| !places.is_empty()) {
        for (family, set) in layout.iter().filter_map(|id| places.get(id).copied()).sorted().into_group_map()
        {
            sets[family].insert(set);
        }
    }
    sets.into_iter().map(|sets| sets.into_iter().sorted_by_key(|set| Reverse(set.len())).collect()).collect()
}

/// Sorts sets into builds. A set is of the first build with which it shares a closure, and no name at another line.
fn builds<'a>(family: &[Closure<'a>], sets: &[Vec<usize>]) -> Vec<Vec<Closure<'a>>> {
    let mut builds: Vec<BTreeMap<&[u32], usize>> = Vec::new();
    for set in sets {
        let members = || set.iter().map(|&place| (&family[place].numbers[..], place));
        let agrees = |build: &BTreeMap<&[u32], usize>| {
            members().filter_map(|(numbers, place)| Some(*build.get(numbers)? == place)).all_equal_value()
                == Ok(true)
        };
        match builds.iter().position(agrees) {
            Some(build) => builds[build].extend(members()),
            None if builds.len() < MOST_BUILDS => builds.push(members().collect()),
            None => {}
        }
    }
    builds.iter().map(|build| build.values().map(|&place| family[place].clone()).collect()).collect()
}

/// What each closure of a family becomes. `None` if that would join two that an input holds apart.
fn join_family(family: &[Closure], sets: &[Vec<usize>], has_moves: bool) -> Option<Map<FunctionId, NewName>> {
    let has_exact_lines = family[0].is_exact;
    let least_share = if has_exact_lines { 0.0 } else { LEAST_SHARE };
    let weighty: Vec<_> = family.iter().filter(|closure| closure.share() >= least_share).collect();
    let is_edited =
        has_moves && has_exact_lines || weighty.windows(2).any(|pair| pair[0].name == pair[1].name);

    let builds = builds(family, sets);
    let mut new_names = Map::default();
    for old in builds[1..].iter().filter(|_| is_edited) {
        let renumbered = renumber(old, &builds[0], least_share, true).unwrap_or_default();
        new_names.extend(old.iter().map(|closure| closure.id).zip(renumbered));
    }
    // All others go by their names, and the first of each stands for it.
    let mut firsts = Map::default();
    for closure in builds[0].iter().chain(family) {
        let new_name = new_names.entry(closure.id).or_insert_with(|| NewName::of(closure));
        let signature =
            Some(new_name.system_name.clone()).filter(|symbol| !languages::rust::is_symbol(symbol));
        let key = (new_name.name.clone(), signature.unwrap_or_default());
        *new_name = firsts.entry(key).or_insert(new_name.clone()).clone();
    }
    let stays_apart = |set: &Vec<usize>| set.iter().map(|&place| &new_names[&family[place].id]).all_unique();
    sets.iter().all(stays_apart).then_some(new_names)
}

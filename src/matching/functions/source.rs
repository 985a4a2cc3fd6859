//! The functions of one joined file, in classes that only ever hold compatible ones.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::name;
use crate::matching::classes::Classes;
use crate::matching::{Candidate, Evidence};

/// Among more namesakes than this, none is taken for the only fit.
const MOST_NAMESAKES: usize = 64;

/// A function of the file.
pub(super) struct Member<'a> {
    /// Its index in the evidence.
    index: u32,
    pub recorded: &'a Candidate<'a>,
    /// The same for members with the same bare name.
    pub name: u32,
    /// 0 when unknown, and for a module's body, of which a file has one wherever it starts.
    pub line: u32,
    /// Whether the name is one that files commonly repeat, or one that an input shows this file to repeat.
    pub is_generic: bool,
}

/// The members that one input holds.
#[derive(Clone)]
pub(super) struct Layout {
    pub file: u32,
    pub members: Vec<u32>,
    /// Whether it has the module's body. An input that saw the import also saw every class definition.
    pub has_module: bool,
}

/// What the members of a class say about it between them.
#[derive(Clone, Copy)]
struct Traits<'a> {
    longest_name: &'a str,
    signature: Option<&'a str>,
    has_line: bool,
}

pub(super) struct Source<'a> {
    /// Those of the primary file come first.
    pub members: Vec<Member<'a>>,
    /// By file, and then the largest first.
    pub layouts: Vec<Layout>,
    pub is_compiled: bool,
    classes: Classes,
    traits: Vec<Traits<'a>>,
}

impl<'a> Source<'a> {
    /// `files` are the recorded files that were joined; `layouts` has those of every file.
    pub fn new(evidence: &'a Evidence, files: &[u32], layouts: &[&[Vec<u32>]], is_compiled: bool) -> Self {
        let (mut members, mut own_layouts) = (Vec::new(), Vec::new());
        let mut names: HashMap<&str, u32> = HashMap::default();
        for &file in files {
            let (functions, first) = (evidence.functions_of(file), members.len() as u32);
            for (index, recorded) in (functions.start as u32..).zip(&evidence.functions[functions.clone()]) {
                let (bare, next) = (name::bare(recorded.name), names.len() as u32);
                let line = if recorded.name == "<module>" { 0 } else { recorded.line };
                let name = *names.entry(bare).or_insert(next);
                members.push(Member { index, recorded, name, line, is_generic: name::is_generic(bare) });
            }
            for layout in layouts[file as usize] {
                let held = layout.iter().filter(|&&function| functions.contains(&(function as usize)));
                let held: Vec<u32> = held.map(|function| function - functions.start as u32 + first).collect();
                let has_module =
                    held.iter().any(|&member| members[member as usize].recorded.name == "<module>");
                own_layouts.push(Layout { file, members: held, has_module });
            }
        }
        mark_repeated(&mut members, &own_layouts);
        own_layouts.sort_by_key(|layout| (layout.file, Reverse(layout.members.len())));
        Self {
            members,
            layouts: own_layouts,
            is_compiled,
            classes: Classes::new(Vec::new()),
            traits: Vec::new(),
        }
    }

    /// Sets up the classes. Most files never get this far, having nothing to join.
    fn prepare(&mut self) {
        if !self.traits.is_empty() {
            return;
        }
        let mut witnesses = vec![Vec::new(); self.members.len()];
        for (index, layout) in (0..).zip(&self.layouts) {
            layout.members.iter().for_each(|&member| witnesses[member as usize].push(index));
        }
        self.classes = Classes::new(witnesses);
        self.traits.extend(self.members.iter().map(|member| Traits {
            longest_name: member.recorded.name,
            signature: name::signature(member.recorded),
            has_line: member.line > 0,
        }));
    }

    fn class(&mut self, member: u32) -> u32 {
        self.prepare();
        self.classes.find(member)
    }

    /// Whether two members' classes can be one function.
    fn fit(&mut self, a: u32, b: u32) -> bool {
        let (a, b) = (self.class(a), self.class(b));
        let (first, second) = (self.traits[a as usize], self.traits[b as usize]);
        name::are_compatible(first.longest_name, second.longest_name)
            && first.signature.zip(second.signature).is_none_or(|(a, b)| a == b)
            && !self.classes.are_apart(a, b)
    }

    /// Joins two members if they fit, and says whether they are joined.
    pub fn unite(&mut self, a: u32, b: u32) -> bool {
        if a == b || self.class(a) == self.class(b) {
            return true;
        }
        if !self.fit(a, b) {
            return false;
        }
        let [first, second] = [a, b].map(|member| self.traits[self.classes.find(member) as usize]);
        self.classes.force(a, b);
        self.traits[self.classes.find(a) as usize] = Traits {
            longest_name: std::cmp::max_by_key(first.longest_name, second.longest_name, |name| name.len()),
            signature: first.signature.or(second.signature),
            has_line: first.has_line || second.has_line,
        };
        true
    }

    /// Joins the members that differ in nothing but their file.
    pub fn join_identical(&mut self) {
        self.join_equal(|member| Some(member.recorded.line));
    }

    /// Joins the identical members that have a mangled name, which tells the instances of a generic apart.
    pub fn join_equal_symbols(&mut self) {
        let is_mangled = |function: &Candidate| ![function.name, ""].contains(&function.system_name);
        self.join_equal(|member| is_mangled(member.recorded).then_some(member.line));
    }

    /// Joins the members with equal names and an equal `line`.
    fn join_equal(&mut self, line: impl Fn(&Member) -> Option<u32>) {
        let mut firsts = HashMap::default();
        for index in 0..self.members.len() as u32 {
            let member = &self.members[index as usize];
            if let Some(line) = line(member) {
                let first =
                    *firsts.entry((member.recorded.name, member.recorded.system_name, line)).or_insert(index);
                self.unite(first, index);
            }
        }
    }

    /// Joins the members that have the same qualified name or symbol, unless an input holds two that have it.
    pub fn join_qualified(&mut self) {
        let is_unique =
            |m: &Member| !name::is_generic(name::bare(m.recorded.name)) || m.recorded.name.ends_with("__");
        let is_qualified = |m: &Member| self.is_compiled || name::is_qualified(m.recorded);
        let members = (0..).zip(&self.members).filter(|(_, m)| m.line > 0 && is_qualified(m) && is_unique(m));
        let mut keys: Vec<_> = members
            .map(|(index, m)| ((name::without_hash(m.recorded.name), name::signature(m.recorded)), index))
            .collect();
        keys.sort_unstable();
        for equal in keys.chunk_by(|a, b| a.0 == b.0).filter(|equal| equal.len() > 1) {
            let mut classes: Vec<u32> = equal.iter().map(|key| self.class(key.1)).collect();
            classes.sort_unstable();
            classes.dedup();
            if !self.classes.any_apart(&classes) {
                classes.iter().for_each(|&class| _ = self.unite(classes[0], class));
            }
        }
    }

    /// Joins each member without a line to the only function that it can be: by its whole name, else by its last part.
    pub fn join_without_lines(&mut self) {
        let mut lacks_line = vec![false; self.members.len()];
        for member in self.members.iter().filter(|member| member.line == 0) {
            lacks_line[member.name as usize] = true;
        }
        self.join_equal(|member| (member.line == 0).then_some(0));
        let keys = (0..).zip(&self.members).filter(|(_, member)| lacks_line[member.name as usize]);
        let mut keys: Vec<_> =
            keys.map(|(index, m)| (m.name, name::without_hash(m.recorded.name), index)).collect();
        keys.sort_unstable();
        for namesakes in keys.chunk_by(|a, b| a.0 == b.0).filter(|namesakes| namesakes.len() > 1) {
            for equal in namesakes.chunk_by(|a, b| a.1 == b.1) {
                if name::is_qualified(self.members[equal[0].2 as usize].recorded) {
                    self.join_unambiguous(equal.iter().map(|key| key.2));
                }
            }
            // Samplers alone cannot show that only one fits: they see just some of a file's functions.
            if namesakes.iter().any(|key| self.members[key.2 as usize].line > 0) {
                self.join_unambiguous(namesakes.iter().map(|key| key.2));
            }
        }
    }

    /// Joins each group of classes in which all fit each other and none fits an outsider.
    /// Two classes that both have a line do not fit here: their versions have had their say.
    fn join_unambiguous(&mut self, members: impl Iterator<Item = u32>) {
        let mut classes: Vec<u32> = members.map(|member| self.class(member)).collect();
        classes.sort_unstable();
        classes.dedup();
        if classes.len() > MOST_NAMESAKES {
            return;
        }
        let mut fits: Vec<u64> = (0..classes.len()).map(|index| 1 << index).collect();
        for (i, &a) in classes.iter().enumerate() {
            for (j, &b) in classes.iter().enumerate().take(i) {
                if !(self.traits[a as usize].has_line && self.traits[b as usize].has_line) && self.fit(a, b) {
                    fits[i] |= 1 << j;
                    fits[j] |= 1 << i;
                }
            }
        }
        for (&class, &group) in classes.iter().zip(&fits) {
            if (0..classes.len()).all(|other| group >> other & 1 == 0 || fits[other] == group) {
                self.unite(classes[group.trailing_zeros() as usize], class);
            }
        }
    }

    /// Writes each member's representative: the most qualified of its class, then one with a line, then the first.
    pub fn report(mut self, representative: &mut [u32]) {
        if self.traits.is_empty() {
            return;
        }
        let rank =
            |member: &Member| (name::without_hash(member.recorded.name).len(), member.recorded.line > 0);
        let mut best: Vec<Option<&Member>> = vec![None; self.members.len()];
        for (index, member) in (0..).zip(&self.members) {
            let best = &mut best[self.classes.find(index) as usize];
            if best.is_none_or(|best| rank(member) > rank(best)) {
                *best = Some(member);
            }
        }
        for (index, member) in (0..).zip(&self.members) {
            representative[member.index as usize] =
                best[self.classes.find(index) as usize].unwrap_or(member).index;
        }
    }
}

/// Takes a name for generic once a layout holds it twice.
fn mark_repeated(members: &mut [Member], layouts: &[Layout]) {
    let mut last_layout = vec![usize::MAX; members.len()];
    let mut is_repeated = vec![false; members.len()];
    for (index, layout) in layouts.iter().enumerate() {
        for name in layout.members.iter().map(|&member| members[member as usize].name as usize) {
            is_repeated[name] |= std::mem::replace(&mut last_layout[name], index) == index;
        }
    }
    members.iter_mut().for_each(|member| member.is_generic |= is_repeated[member.name as usize]);
}

//! Filters with pprof's meanings. Those on stacks remove cost; those on frames move it to a caller.

use regex::Regex;

use super::presets::{self, Preset};
use super::{ShapeOptions, estimated, regex};
use crate::analysis::percent;
use crate::error::Error;
use crate::ir::Profile;
use crate::ir::{CALL_COUNTS, Copier, Group, StackId};

pub(super) struct Filters<'a> {
    focus: Vec<Regex>,
    ignore: Vec<Regex>,
    hide: Vec<Regex>,
    show: Vec<Regex>,
    packages: &'a [String],
    presets: Vec<(&'a str, Preset)>,
}

/// The functions that any of some options match.
struct Matches<'a> {
    profile: &'a Profile,
    warnings: &'a mut Vec<String>,
    /// `None` while no option is given.
    found: Option<Vec<bool>>,
}

impl<'a> Matches<'a> {
    fn new(profile: &'a Profile, warnings: &'a mut Vec<String>) -> Self {
        Self { profile, warnings, found: None }
    }

    fn add(&mut self, option: String, found: Vec<bool>) {
        if !found.contains(&true) {
            self.warnings.push(format!("{option} matches no function"));
        }
        let all = self.found.get_or_insert_with(|| vec![false; found.len()]);
        all.iter_mut().zip(found).for_each(|(all, found)| *all |= found);
    }

    /// As in pprof, a pattern is tried on the function's name, its file and its binary.
    fn patterns(mut self, option: &str, patterns: &[Regex]) -> Self {
        let profile = self.profile;
        for pattern in patterns {
            let texts = |id| [profile.name(id), profile.file(id), profile.short_file(id)];
            let mut found: Vec<bool> = profile
                .function_ids()
                .map(|id| texts(id).iter().any(|text| !text.is_empty() && pattern.is_match(text)))
                .collect();
            let binaries: Vec<bool> = profile
                .mappings
                .iter()
                .map(|mapping| pattern.is_match(profile.strings.get(mapping.path)))
                .collect();
            profile.frames.iter().for_each(|frame| {
                found[frame.function.index()] |= frame.mapping.is_some_and(|id| binaries[id.index()])
            });
            self.add(format!("{option} {pattern}"), found);
        }
        self
    }

    fn presets(mut self, presets: &[(&str, Preset)], idle: bool) -> Self {
        for (name, preset) in presets.iter().filter(|(_, preset)| (*preset == Preset::Idle) == idle) {
            self.add(
                format!("--drop {name}"),
                self.profile.function_ids().map(|id| preset.matches(self.profile, id)).collect(),
            );
        }
        self
    }

    fn packages(mut self, packages: &[String]) -> Self {
        packages.iter().for_each(|package| {
            self.add(format!("--package {package}"), presets::in_package(self.profile, package))
        });
        self
    }
}

fn has(set: &Option<Vec<bool>>, function: usize) -> Option<bool> {
    set.as_ref().map(|set| set[function])
}

impl<'a> Filters<'a> {
    pub(super) fn new(options: &'a ShapeOptions) -> Result<Self, Error> {
        let compile = |option, patterns: &[String]| {
            patterns.iter().map(|pattern| regex(option, pattern)).collect::<Result<_, _>>()
        };
        Ok(Self {
            focus: compile("--focus", &options.focus)?,
            ignore: compile("--ignore", &options.ignore)?,
            hide: compile("--hide", &options.hide)?,
            show: compile("--show", &options.show)?,
            packages: &options.packages,
            presets: options
                .drop
                .iter()
                .map(|name| Ok((&**name, Preset::parse(name)?)))
                .collect::<Result<_, Error>>()?,
        })
    }

    /// Whether each function is hidden, if any is.
    fn hidden(&self, profile: &Profile, warnings: &mut Vec<String>) -> Option<Vec<bool>> {
        let hide = Matches::new(profile, warnings)
            .patterns("--hide", &self.hide)
            .presets(&self.presets, false)
            .found;
        let show = Matches::new(profile, warnings).patterns("--show", &self.show).found;
        let package = Matches::new(profile, warnings).packages(self.packages).found;
        let is_hidden = |id| {
            has(&hide, id) == Some(true) || has(&show, id) == Some(false) || has(&package, id) == Some(false)
        };
        Some((0..profile.functions.len()).map(is_hidden).collect::<Vec<_>>())
            .filter(|hidden| hidden.contains(&true))
    }

    pub(super) fn apply(&self, mut profile: Profile) -> Profile {
        let mut warnings = Vec::new();
        let focus = Matches::new(&profile, &mut warnings).patterns("--focus", &self.focus).found;
        let ignore = Matches::new(&profile, &mut warnings)
            .patterns("--ignore", &self.ignore)
            .presets(&self.presets, true)
            .found;
        let ignore = ignore.filter(|ignore| ignore.contains(&true));
        let mut hidden = self.hidden(&profile, &mut warnings);
        if focus.is_some() || ignore.is_some() {
            profile = keep_stacks(profile.with_shadow(), &focus, &ignore);
            hidden = self.hidden(&profile, &mut Vec::new());
        }
        if let Some(hidden) = hidden {
            profile = hide(profile.with_shadow(), &hidden);
        }
        profile.about.warnings.append(&mut warnings);
        profile
    }
}

/// Keeps the stacks that have a function in `focus` and none in `ignore`. Of a call graph only estimates are left.
fn keep_stacks(profile: Profile, focus: &Option<Vec<bool>>, ignore: &Option<Vec<bool>>) -> Profile {
    let mut verdicts = vec![(focus.is_none(), false); profile.stacks.len()];
    for (id, stack) in profile.stacks.iter().enumerate().skip(1) {
        let (function, (is_focused, is_ignored)) =
            (profile.frames[stack.frame.index()].function.index(), verdicts[stack.parent.index()]);
        verdicts[id] = (
            is_focused || has(focus, function) == Some(true),
            is_ignored || has(ignore, function) == Some(true),
        );
    }
    let mut copier = Copier::new(&profile);
    for id in profile.group_ids() {
        copier.set_group(id, Some(Group { shadow: false, ..profile.groups[id.index()].clone() }));
    }
    copier.samples(
        (0..profile.samples.len())
            .filter(|&row| verdicts[profile.samples.keys[row].1.index()] == (true, false)),
    );
    let (mut kept, metric) = (copier.finish(), profile.default_metric());
    let (total, removed) = (profile.total(metric), profile.total(metric) - kept.total(metric));
    let amount = profile.metrics[metric].unit.format(removed);
    kept.about.notes.push(format!(
        "filters removed {amount} of {} ({})",
        profile.metric_name(metric),
        percent(removed, total)
    ));
    if profile.has_graph() {
        kept.about.estimated = true;
        kept.about.notes.push(
            "a filter on stacks was applied to a call graph's estimated stacks, so its figures are estimates"
                .into(),
        );
    }
    kept
}

/// Takes functions out of all stacks. In a call graph the others keep their recorded calls and inclusive
/// cost; the estimated stacks say who gets the hidden self cost, and who called whom across the gaps.
fn hide(profile: Profile, hidden: &[bool]) -> Profile {
    let is_hidden =
        |stack: StackId| stack != StackId::ROOT && hidden[profile.frame_of(stack).function.index()];
    let mut copier = Copier::new(&profile);
    profile.function_ids().filter(|id| hidden[id.index()]).for_each(|id| copier.set_function(id, None));
    let folded: Vec<_> = profile
        .groups
        .iter()
        .map(|group| copier.to.group(Group { folded: group.counted, ..group.clone() }))
        .collect();
    for (row, (group, old, values)) in profile.samples.iter().enumerate() {
        if is_hidden(old) {
            let stack = Some(copier.stack(old))
                .filter(|&stack| stack != StackId::ROOT)
                .unwrap_or_else(|| copier.to.no_stack(StackId::ROOT));
            estimated::add(copier.to.sample_row(folded[group.index()], stack), values);
        } else {
            copier.samples([row]);
        }
    }
    copier.graph();
    let is_first = estimated::first_of_function(&profile);
    estimated::subtrees(&profile, |subtree| {
        let parent = profile.stacks[subtree.stack.index()].parent;
        if !is_hidden(subtree.stack) && !is_hidden(parent) {
            return;
        }
        let (group, stack) = (copier.to.group(subtree.group.clone()), copier.stack(subtree.stack));
        match copier.to.pop(stack) {
            Some((_, frame)) if is_hidden(subtree.stack) => {
                estimated::add(copier.to.own_row(group, frame), subtree.own)
            }
            Some((above, frame)) => {
                if let Some((_, site)) = copier.to.pop(above) {
                    let callee = copier.to.function_of(frame);
                    estimated::add_edge(
                        &mut copier,
                        group,
                        (site, callee),
                        &subtree,
                        is_first[subtree.stack.index()],
                    );
                }
            }
            None if subtree.own.iter().any(|&value| value != 0) => {
                let frame = copier.to.frame_at(crate::ir::NO_STACK.as_bytes(), b"", 0);
                estimated::add(copier.to.own_row(group, frame), subtree.own);
                estimated::add(
                    &mut copier.to.node_row(group, copier.to.function_of(frame))[CALL_COUNTS..],
                    subtree.own,
                );
            }
            None => {}
        }
    });
    let mut kept = copier.finish();
    if profile.has_graph() {
        kept.about.notes.push("hidden functions' cost went to their callers by estimated stacks; calls and inclusive cost are as recorded".into());
    }
    kept
}

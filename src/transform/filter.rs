//! Filters with pprof's meanings. Those on stacks remove cost; those on frames move it to a caller.

use itertools::{Itertools, izip};

use super::presets::{self, Preset};
use super::{ShapeOptions, hide};
use crate::analysis::{encoding_warning, percent};
use crate::error::Error;
use crate::estimate::with_stacks_of_graph;
use crate::ir::{Condition, Copier, Estimated, Group, Profile};
use crate::pattern::Pattern;

/// One option that picks functions.
#[derive(Clone, Debug)]
enum Picker {
    /// The option's name, and its value.
    Pattern(&'static str, Pattern),
    Preset(Preset),
    /// [`Preset::Idle`] without the functions that sleep.
    IdleButAwake,
    Package(String),
}

impl Picker {
    /// Per function, whether it is picked.
    fn pick(&self, profile: &Profile) -> Vec<bool> {
        match self {
            Self::Pattern(_, pattern) => pattern.picks(profile),
            Self::Preset(preset) => preset.picks(profile),
            Self::IdleButAwake => presets::waiting_for_others(profile),
            Self::Package(package) => presets::in_package(profile, package),
        }
    }

    /// What it picks, as stored profiles spell it: the same for `focus` and `ignore` with one pattern.
    fn text(&self) -> String {
        match self {
            Self::Pattern(_, pattern) => pattern.to_string(),
            Self::Preset(preset) => format!("--drop {preset}"),
            Self::IdleButAwake => "--drop idle, in a gate".into(),
            Self::Package(package) => package.clone(),
        }
    }

    /// As it was given.
    fn option(&self) -> String {
        match self {
            Self::Pattern(option, pattern) => format!("the option `{option}` {pattern}"),
            Self::Preset(preset) => format!("the option `drop` {preset}"),
            Self::IdleButAwake => "the option `drop` idle, which in a gate keeps sleeps,".into(),
            Self::Package(package) => format!("the option `package` {package}"),
        }
    }
}

/// Per function, whether any of some options picks it; or else `without_any`, if none is given.
fn picked(pickers: &[Picker], without_any: bool, profile: &Profile, warnings: &mut Vec<String>) -> Vec<bool> {
    let mut all = vec![without_any && pickers.is_empty(); profile.functions.len()];
    for picker in pickers {
        let picked = picker.pick(profile);
        if !picked.contains(&true) {
            warnings.push(format!("{} matches no function", picker.option()));
        }
        for (all, picked) in all.iter_mut().zip(picked) {
            *all |= picked;
        }
    }
    all
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Filters {
    focus: Vec<Picker>,
    ignore: Vec<Picker>,
    hide: Vec<Picker>,
    show: Vec<Picker>,
    packages: Vec<Picker>,
}

impl Filters {
    pub(crate) fn new(options: &ShapeOptions) -> Result<Self, Error> {
        let picker =
            |option, text: &str| Pattern::of_option(option, text).map(|it| Picker::Pattern(option, it));
        let patterns = |option, texts: &[String]| texts.iter().map(|text| picker(option, text)).try_collect();
        let mut filters = Self {
            focus: patterns("focus", &options.focus)?,
            ignore: patterns("ignore", &options.ignore)?,
            hide: patterns("hide", &options.hide)?,
            show: patterns("show", &options.show)?,
            packages: options.packages.iter().cloned().map(Picker::Package).collect(),
        };
        for name in &options.drop {
            match name.parse()? {
                preset @ (Preset::Idle | Preset::Imports) => filters.ignore.push(Picker::Preset(preset)),
                preset => filters.hide.push(Picker::Preset(preset)),
            }
        }
        Ok(filters)
    }

    /// Only the filters that remove stacks, if there are any. A sleep holds up its caller, so a gate keeps it.
    pub(crate) fn of_stacks(&self, is_for_gate: bool) -> Option<Self> {
        let awake = |picker: &Picker| match picker {
            Picker::Preset(Preset::Idle) if is_for_gate => Picker::IdleButAwake,
            other => other.clone(),
        };
        let ignore: Vec<Picker> = self.ignore.iter().map(awake).collect();
        let has_any = !self.focus.is_empty() || !ignore.is_empty();
        has_any.then(|| Self { focus: self.focus.clone(), ignore, ..Self::default() })
    }

    /// Whether they name the code that is to be shown, and hide all other.
    pub(crate) fn name_what_is_shown(&self) -> bool {
        !self.show.is_empty() || !self.packages.is_empty()
    }

    pub(crate) fn apply(&self, mut profile: Profile) -> Profile {
        // No pattern for such a name would match it.
        let mut warnings = Vec::from_iter(encoding_warning(&profile));
        let focus = picked(&self.focus, true, &profile, &mut warnings);
        let ignore = picked(&self.ignore, false, &profile, &mut warnings);
        let mut hidden = self.hidden(&profile, &mut warnings);
        if !self.focus.is_empty() || ignore.contains(&true) {
            profile = keep_stacks(with_stacks_of_graph(profile), &focus, &ignore);
            for recording in std::sync::Arc::make_mut(&mut profile.about.recordings) {
                recording.restrict(&self.conditions());
            }
            // The functions that are left have new ids.
            hidden = self.hidden(&profile, &mut Vec::new());
        }
        if hidden.contains(&true) {
            profile = hide::hide(&with_stacks_of_graph(profile), &hidden);
        }
        profile.about.warnings.append(&mut warnings);
        profile
    }

    /// What the stacks that are kept meet.
    fn conditions(&self) -> Vec<Condition> {
        let texts = |pickers: &[Picker]| pickers.iter().map(Picker::text).collect();
        let focus = (!self.focus.is_empty()).then(|| Condition::Focus(texts(&self.focus)));
        let ignore = (!self.ignore.is_empty()).then(|| Condition::Ignore(texts(&self.ignore)));
        focus.into_iter().chain(ignore).collect()
    }

    /// Per function, whether it is hidden.
    pub(crate) fn hidden(&self, profile: &Profile, warnings: &mut Vec<String>) -> Vec<bool> {
        let hide = picked(&self.hide, false, profile, warnings);
        let show = picked(&self.show, true, profile, warnings);
        let packages = picked(&self.packages, true, profile, warnings);
        izip!(hide, show, packages).map(|(hides, shows, in_package)| hides || !shows || !in_package).collect()
    }
}

/// Keeps the stacks that have a function in `focus` and none in `ignore`. Of a call graph only estimates are left.
fn keep_stacks(profile: Profile, focus: &[bool], ignore: &[bool]) -> Profile {
    let mut is_focused = vec![false; profile.stacks.len()];
    let mut is_ignored = vec![false; profile.stacks.len()];
    for (id, stack) in profile.stacks.iter().enumerate().skip(1) {
        let function = profile.frames[stack.frame.index()].function.index();
        is_focused[id] = is_focused[stack.parent.index()] || focus[function];
        is_ignored[id] = is_ignored[stack.parent.index()] || ignore[function];
    }
    let mut copier = Copier::new(&profile);
    // What is kept goes by the stacks, so where those are estimates, self cost becomes one too.
    let is_estimated = |group: &Group| group.repeats_graph || group.estimated.inclusive;
    copier.regroup(|group| match is_estimated(&group) {
        true => Some(Group { repeats_graph: false, estimated: Estimated::ALL, ..group }),
        false => Some(group),
    });
    copier.samples((0..profile.samples.len()).filter(|&row| {
        let (_, stack) = profile.samples.keys[row];
        is_focused[stack.index()] && !is_ignored[stack.index()]
    }));
    let mut kept = copier.finish();

    let metric = profile.default_metric();
    let total = profile.total(metric);
    let removed = total - kept.total(metric);
    let amount = profile.metrics[metric].unit.format(removed);
    let note =
        format!("filters removed {amount} of {} ({})", profile.metric_name(metric), percent(removed, total));
    kept.about.notes.push(note);
    if profile.groups.iter().any(is_estimated) {
        let note =
            "a filter on stacks was applied to a call graph's estimated stacks, so its figures are estimates";
        kept.about.notes.push(note.into());
    }
    kept
}

//! Filters with pprof's meanings. Those on stacks remove cost; those on frames move it to a caller.

use super::presets::{self, Preset};
use super::{ShapeOptions, hide};
use crate::analysis::{encoding_warning, percent};
use crate::error::Error;
use crate::estimate::with_stacks_of_graph;
use crate::ir::{Condition, Copier, Estimated, FunctionId, Profile};
use crate::pattern::Pattern;

/// One option that picks functions.
#[derive(Clone, Debug)]
enum Picker {
    Pattern {
        option: &'static str,
        pattern: Pattern,
    },
    Preset(Preset),
    /// [`Preset::Idle`] without the functions that sleep.
    IdleButAwake,
    Package(String),
}

impl Picker {
    /// Per function, whether it is picked.
    fn pick(&self, profile: &Profile) -> Vec<bool> {
        match self {
            Self::Pattern { pattern, .. } => pattern.picks(profile),
            Self::Preset(preset) => preset.picks(profile),
            Self::IdleButAwake => {
                profile.function_ids().map(|id| presets::waits_for_others(profile, id)).collect()
            }
            Self::Package(package) => presets::in_package(profile, package),
        }
    }

    /// What it picks, as stored profiles spell it: the same for `focus` and `ignore` with one pattern.
    fn text(&self) -> String {
        match self {
            Self::Pattern { pattern, .. } => pattern.to_string(),
            Self::Preset(preset) => format!("--drop {}", preset.name()),
            Self::IdleButAwake => "--drop idle, in a gate".into(),
            Self::Package(package) => package.clone(),
        }
    }

    /// As it was given.
    fn option(&self) -> String {
        match self {
            Self::Pattern { option, pattern } => format!("the option `{option}` {pattern}"),
            Self::Preset(preset) => format!("the option `drop` {}", preset.name()),
            Self::IdleButAwake => "the option `drop` idle, which in a gate keeps sleeps,".into(),
            Self::Package(package) => format!("the option `package` {package}"),
        }
    }
}

/// The functions that any of some options pick; `None` if no such option is given.
struct Picked(Option<Vec<bool>>);

impl Picked {
    fn new(pickers: &[Picker], profile: &Profile, warnings: &mut Vec<String>) -> Self {
        if pickers.is_empty() {
            return Self(None);
        }
        let mut all = vec![false; profile.functions.len()];
        for picker in pickers {
            let picked = picker.pick(profile);
            if !picked.contains(&true) {
                warnings.push(format!("{} matches no function", picker.option()));
            }
            for (all, picked) in all.iter_mut().zip(picked) {
                *all |= picked;
            }
        }
        Self(Some(all))
    }

    fn includes(&self, function: FunctionId) -> bool {
        self.0.as_ref().is_some_and(|picked| picked[function.index()])
    }

    /// Whether an option is given, and does not pick the function.
    fn leaves_out(&self, function: FunctionId) -> bool {
        self.0.is_some() && !self.includes(function)
    }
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
        let patterns = |option, patterns: &[String]| -> Result<Vec<Picker>, Error> {
            let picker =
                |text: &String| Ok(Picker::Pattern { option, pattern: Pattern::of_option(option, text)? });
            patterns.iter().map(picker).collect()
        };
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
        let mut ignore = self.ignore.clone();
        for picker in &mut ignore {
            if is_for_gate && matches!(picker, Picker::Preset(Preset::Idle)) {
                *picker = Picker::IdleButAwake;
            }
        }
        let has_any = !self.focus.is_empty() || !ignore.is_empty();
        has_any.then(|| Self { focus: self.focus.clone(), ignore, ..Self::default() })
    }

    /// Only the filters that hide frames.
    pub(crate) fn of_frames(&self) -> Self {
        Self { focus: Vec::new(), ignore: Vec::new(), ..self.clone() }
    }

    /// Whether they name the code that is to be shown, and hide all other.
    pub(crate) fn name_what_is_shown(&self) -> bool {
        !self.show.is_empty() || !self.packages.is_empty()
    }

    pub(crate) fn apply(&self, mut profile: Profile) -> Profile {
        // No pattern for such a name would match it.
        let mut warnings = Vec::from_iter(encoding_warning(&profile));
        let focus = Picked::new(&self.focus, &profile, &mut warnings);
        let ignore = Picked::new(&self.ignore, &profile, &mut warnings);
        let mut hidden = self.hidden(&profile, &mut warnings);
        if !self.focus.is_empty() || profile.function_ids().any(|id| ignore.includes(id)) {
            profile = keep_stacks(with_stacks_of_graph(profile), &focus, &ignore);
            profile.restrict_recordings(&self.conditions());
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
        let mut conditions = Vec::new();
        if !self.focus.is_empty() {
            conditions.push(Condition::Focus(texts(&self.focus)));
        }
        if !self.ignore.is_empty() {
            conditions.push(Condition::Ignore(texts(&self.ignore)));
        }
        conditions
    }

    /// Per function, whether it is hidden.
    pub(crate) fn hidden(&self, profile: &Profile, warnings: &mut Vec<String>) -> Vec<bool> {
        let hide = Picked::new(&self.hide, profile, warnings);
        let show = Picked::new(&self.show, profile, warnings);
        let packages = Picked::new(&self.packages, profile, warnings);
        profile
            .function_ids()
            .map(|id| hide.includes(id) || show.leaves_out(id) || packages.leaves_out(id))
            .collect()
    }
}

/// Keeps the stacks that have a function in `focus` and none in `ignore`. Of a call graph only estimates are left.
fn keep_stacks(profile: Profile, focus: &Picked, ignore: &Picked) -> Profile {
    let mut is_focused = vec![focus.0.is_none(); profile.stacks.len()];
    let mut is_ignored = vec![false; profile.stacks.len()];
    for (id, stack) in profile.stacks.iter().enumerate().skip(1) {
        let function = profile.frames[stack.frame.index()].function;
        is_focused[id] = is_focused[stack.parent.index()] || focus.includes(function);
        is_ignored[id] = is_ignored[stack.parent.index()] || ignore.includes(function);
    }
    let mut copier = Copier::new(&profile);
    let mut has_estimates = false;
    for (id, group) in profile.group_ids().zip(&profile.groups) {
        // What is kept goes by the stacks, so where those are estimates, self cost becomes one too.
        if group.repeats_graph || group.estimated.inclusive {
            let mut group = group.clone();
            group.repeats_graph = false;
            group.estimated = Estimated::ALL;
            copier.set_group(id, Some(group));
            has_estimates = true;
        }
    }
    copier.samples((0..profile.samples.len()).filter(|&row| {
        let (_, stack) = profile.samples.keys[row];
        is_focused[stack.index()] && !is_ignored[stack.index()]
    }));
    let mut kept = copier.finish();

    let metric = profile.default_metric();
    let total = profile.total(metric);
    let removed = total - kept.total(metric);
    let amount = profile.metrics[metric].unit.format(removed);
    let notes = &mut kept.about.notes;
    notes.push(format!(
        "filters removed {amount} of {} ({})",
        profile.metric_name(metric),
        percent(removed, total)
    ));
    if has_estimates {
        notes.push(
            "a filter on stacks was applied to a call graph's estimated stacks, so its figures are estimates"
                .into(),
        );
    }
    kept
}

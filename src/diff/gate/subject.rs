//! What the gate has to know of the functions, apart from their figures.

use super::rest::Pace;
use crate::diff::follow::is_pseudo_frame;
use crate::diff::measure::{BASE, Columns, Measured, NEW};
use crate::diff::table::Table;
use crate::ir::{FunctionId, Metric, Profile, Set};
use crate::matching::Origin;
use crate::transform::{Filters, Preset, packages_of};

/// How near code is to the user, who can change only their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    /// A built-in, a comprehension or a function that a filter hides: only a place where its caller's time goes.
    Caller,
    StandardLibrary,
    ThirdParty,
    #[default]
    User,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Role {
    /// Only functions are judged, and no frame such as `[no stack]`.
    pub is_function: bool,
    /// Whether it only waits, which a faster machine does not shorten.
    pub is_waiting: bool,
    /// Whether its file is known to differ between the sides.
    pub is_edited: bool,
    pub owner: Owner,
}

/// The rows of a table, as the gate sees them.
pub(in crate::diff) struct Subject<'a> {
    pub table: Table<'a>,
    roles: Vec<Role>,
    samples_per_cost: [f64; 2],
    /// The most that a mean run of each side can have lost, which may be infinite.
    pub(super) lost: [f64; 2],
}

/// Two groups of runs, with all that is known of their places.
pub(super) struct Data<'a> {
    pub measured: Measured,
    pub roles: Vec<Role>,
    pub metric: &'a Metric,
    /// Each side's mean total.
    pub totals: [f64; 2],
    /// The samples in all runs of the side that has fewer; infinite for traced ones.
    pub samples: f64,
}

impl<'a> Subject<'a> {
    /// Of `filters`, those that hide frames say who may be blamed. `edited` are the files that differ between the
    /// sides, and `samples_per_cost` is [that](crate::diff::samples::per_cost) of each side.
    pub(in crate::diff) fn new(
        table: Table<'a>,
        filters: &Filters,
        edited: &Set<&str>,
        samples_per_cost: [f64; 2],
        lost: [f64; 2],
    ) -> Self {
        let profile = table.profile;
        let packages = packages_of(profile);
        let hidden = filters.hidden(profile, &mut Vec::new());
        let role = |id: FunctionId| Role {
            is_function: !is_pseudo_frame(profile.name(id)),
            is_waiting: Preset::Idle.matches(profile, id),
            is_edited: edited.contains(profile.file(id)),
            owner: match owner(profile, id, packages[id.index()].origin) {
                _ if hidden[id.index()] => Owner::Caller,
                Owner::StandardLibrary | Owner::ThirdParty if filters.name_what_is_shown() => Owner::User,
                owner => owner,
            },
        };
        let of_functions: Vec<Role> = profile.function_ids().map(role).collect();
        let roles = (0..table.len()).map(|row| of_functions[table.function(row).index()]).collect();
        Self { table, roles, samples_per_cost, lost }
    }

    /// How fast the machine was in each of these runs.
    pub(in crate::diff) fn pace(&self, sides: &Columns) -> Pace {
        Pace::find(&self.data(Measured::of_own_rows(sides)))
    }

    pub(super) fn data(&self, mut measured: Measured) -> Data<'a> {
        // What a line calls is judged with its function.
        let lines = measured.rows.partition_point(|&row| row < self.table.first_function());
        for run in measured.runs.iter_mut().flatten() {
            run.inclusive[..lines].copy_from_slice(&run.own[..lines]);
        }
        let totals = measured.totals();
        let samples =
            |side: usize| self.samples_per_cost[side] * totals[side] * measured.runs[side].len() as f64;
        let samples = samples(BASE).min(samples(NEW));
        let roles = measured.rows.iter().map(|&row| self.roles[row]).collect();
        Data { measured, roles, metric: self.table.metric, totals, samples }
    }
}

impl Data<'_> {
    /// Whether the same work gives larger values on a slower machine. Other values compare directly.
    pub(super) fn depends_on_speed(&self) -> bool {
        self.metric.kind.depends_on_speed()
    }

    /// How many times as often a place is called as it was; `None` unless both sides counted calls of it.
    pub(super) fn call_ratio(&self, place: usize) -> Option<f64> {
        let [before, after] = self.measured.calls[place];
        (before > 0.0 && after > 0.0).then(|| after / before)
    }
}

fn owner(profile: &Profile, function: FunctionId, origin: Origin) -> Owner {
    let name = profile.name(function);
    let file = profile.file(function);
    let is_comprehension =
        ["<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>"].iter().any(|end| name.ends_with(end));
    match origin {
        _ if is_comprehension || matches!(file, "~" | "<built-in>" | "php:internal") => Owner::Caller,
        Origin::StandardLibrary => Owner::StandardLibrary,
        // Code without a source file is most often in a system's library.
        Origin::ThirdParty | Origin::None => Owner::ThirdParty,
        Origin::Project => Owner::User,
    }
}

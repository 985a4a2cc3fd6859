//! Budgets applied to the places of one table. Where several limits of one kind apply, the last one holds.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use itertools::Itertools;

use super::{Acceptance, Limit};
use crate::diff::DiffOptions;
use crate::diff::gate::{Finding, Gate};
use crate::diff::measure::{Measured, NEW};
use crate::diff::sides::Sides;
use crate::diff::table::Table;
use crate::error::Error;
use crate::pattern::Glob;

pub(in crate::diff) struct Rules<'a> {
    pub gate: Gate,
    /// [`Gate::min_gain`] in the metric's unit.
    pub min_gain: Option<f64>,
    /// Each with its `max` in the metric's unit.
    limits: Vec<(Scope<'a>, &'a Limit, Option<f64>)>,
    acceptances: Vec<(Scope<'a>, &'a Acceptance)>,
    /// The rows of the table before this one are lines.
    first_function: usize,
}

/// What a rule is about.
struct Scope<'a> {
    /// By place, whether the rule names it; `None` if it names no function and no file.
    places: Option<Vec<bool>>,
    test: Option<&'a Glob>,
    /// What is said if it is never used.
    if_unused: String,
    is_used: AtomicBool,
}

/// A figure of the new side that is above an absolute limit.
#[derive(Clone, Debug)]
pub(crate) struct Breach {
    /// `None` for a total.
    pub place: Option<usize>,
    /// The test; `None` for the whole run.
    pub part: Option<String>,
    /// Whether the figures are calls, and not the inclusive cost.
    pub is_calls: bool,
    pub value: f64,
    pub limit: f64,
}

impl<'a> Scope<'a> {
    fn new(
        table: &Table,
        [function, file, test]: [&'a Option<Glob>; 3],
        say: impl Fn(&str) -> String,
    ) -> Self {
        let any_ending = file.as_ref().map(|file| Glob(format!("*/{}", file.0)));
        let is_named = |place: usize| {
            let id = table.function(place);
            let name = table.profile.name(id);
            // A sampler gives a method with its class, and cProfile without.
            let bare = name.rsplit(['.', ':']).next().unwrap_or(name);
            let paths =
                || [table.profile.file(id), table.profile.short_file(id)].map(|path| path.replace('\\', "/"));
            let is_in = |file: &Glob| paths().iter().any(|path| file.is_match(&format!("/{path}")));
            function.as_ref().is_none_or(|glob| glob.is_match(name) || glob.is_match(bare))
                && any_ending.as_ref().is_none_or(is_in)
        };
        let keys = ["function", "file", "test"].into_iter().zip([function, file, test]);
        let text = keys.filter_map(|(key, glob)| Some(format!("{key} {}", glob.as_ref()?.0))).join(", ");
        Self {
            places: (function.is_some() || file.is_some()).then(|| (0..table.len()).map(is_named).collect()),
            test: test.as_ref(),
            if_unused: say(if text.is_empty() { "the total" } else { &text }),
            is_used: AtomicBool::new(false),
        }
    }

    fn has_part(&self, part: Option<&str>) -> bool {
        self.test.is_none_or(|test| part.is_some_and(|part| test.is_match(part)))
    }

    /// Whether the rule applies to a place, or with `None` to a total. If so, it is then used.
    fn take(&self, place: Option<usize>, part: Option<&str>) -> bool {
        let has_place = self.places.as_ref().is_none_or(|places| place.is_some_and(|place| places[place]));
        let applies = has_place && self.has_part(part);
        self.is_used.fetch_or(applies, Relaxed);
        applies
    }
}

impl<'a> Rules<'a> {
    /// # Errors
    /// If an amount is not in the unit of the table's metric.
    pub(in crate::diff) fn new(options: &'a DiffOptions, table: &Table) -> Result<Self, Error> {
        let budgets = &options.budgets;
        let file = budgets.file();
        let mut limits = Vec::new();
        for limit in &budgets.limit {
            let max = limit.max.filter(|max| !max.is_for_other_than(table.metric));
            let max = max.map(|max| max.of(table.metric).map_err(|error| format!("{file}: {error}")));
            let say = |scope: &str| format!("{file}: the [[limit]] for {scope} matches nothing");
            let scope = Scope::new(table, [&limit.function, &limit.file, &limit.test], say);
            limits.push((scope, limit, max.transpose().map_err(Error::Option)?));
        }
        let say = |scope: &str| format!("{file}: the [[accept]] for {scope} matches no regression");
        let scoped =
            |rule: &'a Acceptance| (Scope::new(table, [&rule.function, &rule.file, &rule.test], say), rule);
        Ok(Self {
            gate: options.gate,
            min_gain: options.gate.min_gain.map(|amount| amount.of(table.metric)).transpose()?,
            limits,
            acceptances: budgets.accept.iter().filter(|_| options.is_gate()).map(scoped).collect(),
            first_function: table.first_function(),
        })
    }

    /// Whether the growth of any function is limited.
    pub(in crate::diff) fn limit_growth(&self) -> bool {
        self.gate.fail_above.is_some() || self.limits.iter().any(|(_, limit, _)| limit.fail_above.is_some())
    }

    /// Whether any function has a limit of any kind.
    pub(in crate::diff) fn limit_functions(&self) -> bool {
        self.gate.fail_above.is_some() || !self.limits.is_empty()
    }

    /// How much a rule lets a place grow, and whether that rule names it.
    pub(in crate::diff) fn growth_limit(&self, place: usize, part: Option<&str>) -> Option<(f64, bool)> {
        let of_growth = self.limits.iter().filter(|(_, limit, _)| limit.fail_above.is_some());
        let (_, limit, _) =
            of_growth.filter(|(scope, ..)| scope.take(Some(place), part)).collect_vec().pop()?;
        Some((limit.fail_above?.0, limit.function.is_some()))
    }

    /// Why a finding in this part is accepted, if it is.
    pub(in crate::diff) fn reason_to_accept(&self, finding: &Finding, part: Option<&str>) -> Option<&'a str> {
        let is_within =
            |rule: &Acceptance| rule.up_to.is_none_or(|most| finding.change.ratio() <= 1.0 + most.0);
        let mut rules = self.acceptances.iter().filter(|(_, rule)| is_within(rule));
        rules.find(|(scope, _)| scope.take(Some(finding.blamed), part)).map(|(_, rule)| &*rule.reason)
    }

    /// The absolute limits that the tests exceed; or without tests, that the `whole` run does.
    pub(in crate::diff) fn breaches(&self, sides: &Sides, whole: &Measured) -> Vec<Breach> {
        if sides.pairing.0.is_empty() {
            return self.breaches_in(whole, None);
        }
        let limited =
            sides.pairing.0.keys().filter(|part| self.limits.iter().any(|rule| rule.0.has_part(Some(part))));
        limited.flat_map(|part| self.breaches_in(&sides.part(part), Some(part))).collect()
    }

    fn breaches_in(&self, measured: &Measured, part: Option<&str>) -> Vec<Breach> {
        let functions = (0..measured.len()).filter(|&place| measured.rows[place] >= self.first_function);
        let calls = |place: usize| measured.calls[place][NEW];
        let total = (None, measured.totals()[NEW], functions.clone().map(calls).sum());
        let of_functions =
            functions.map(|at| (Some(measured.rows[at]), measured.inclusive(at)[NEW], calls(at)));

        let mut breaches = Vec::new();
        for (place, cost, calls) in of_functions.chain([total]) {
            // A limit that names no function is one on the total.
            let limits = self.limits.iter().filter(|(scope, ..)| scope.places.is_some() == place.is_some());
            // A sampler counts no calls, so a limit on them matches nothing.
            for (is_calls, value) in
                [(false, cost), (true, calls)].into_iter().filter(|&(_, value)| value > 0.0)
            {
                let applying = limits.clone().filter_map(|(scope, limit, max)| {
                    let max = if is_calls { limit.max_calls.map(|calls| calls as f64) } else { *max };
                    max.filter(|_| scope.take(place, part))
                });
                let last = applying.collect_vec().pop();
                if let Some(limit) = last.filter(|&limit| value > limit) {
                    breaches.push(Breach { place, part: part.map(String::from), is_calls, value, limit });
                }
            }
        }
        breaches
    }

    /// A sentence on each rule that nothing has matched so far.
    pub(in crate::diff) fn unused(&self) -> Vec<String> {
        let scopes =
            self.limits.iter().map(|rule| &rule.0).chain(self.acceptances.iter().map(|rule| &rule.0));
        scopes.filter(|scope| !scope.is_used.load(Relaxed)).map(|scope| scope.if_unused.clone()).collect()
    }
}

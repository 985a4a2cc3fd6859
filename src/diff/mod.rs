//! Comparing two sides, each of one or more runs, and deciding whether the second is slower.

mod amount;
mod budgets;
mod compare;
mod follow;
mod gate;
mod measure;
mod names;
pub(crate) mod output;
pub(crate) mod parts;
mod rows;
mod samples;
mod shifted;
mod sides;
mod table;
pub(crate) mod trend;

use std::path::{Path, PathBuf};

use crate::analysis::Places;
use crate::ir::{Map, MetricId, Profile};
use crate::matching::{Origin, classify};

pub use amount::Amount;
pub use budgets::Budgets;
pub(crate) use compare::{CutSide, compare};
use gate::{Basis, Judgement};
pub use gate::{Gate, Verdict};
pub(crate) use measure::BASE;
use measure::{Edge, NEW};
use names::{NamedFunction, Origins};
pub use output::ComparisonFormat;
use parts::Pairing;
use rows::Row;
pub(crate) use shifted::NewestLines;
pub(crate) use sides::{Matched, Unpack};

/// How to compare two sides.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// Compare lines, and not functions.
    pub lines: bool,
    /// Each child of the directory or archive of a side is one repeat of the same job.
    pub runs: bool,
    /// Judge each value of this label that both sides have, and leave out the others. `source` pairs files by
    /// their path within a run, and `none` pairs nothing. By default it is `test`, if both sides have that.
    /// [`Pipeline::for_comparing`](crate::Pipeline::for_comparing) has it read.
    pub per: Option<String>,
    /// When the new side is too slow.
    pub gate: Gate,
    /// Limits for single functions or tests, and the regressions that are accepted.
    pub budgets: Budgets,
}

impl DiffOptions {
    /// Whether there is any limit.
    pub fn is_gate(&self) -> bool {
        self.gate.fail_above.is_some() || self.gate.fail_total_above.is_some() || self.budgets.has_limits()
    }
}

/// Two sides, compared. [`Pipeline::compare`](crate::Pipeline::compare) makes one, and its
/// [JSON](ComparisonFormat::Json) has every figure and finding.
#[derive(Debug)]
pub struct Comparison {
    /// Both sides, matched and shaped as one, told apart by their groups.
    profile: Profile,
    metric: MetricId,
    places: Places,
    /// By place.
    rows: Vec<Row>,
    /// Where the places are lines, the rows of the functions.
    by_function: Option<Vec<Row>>,
    /// Between functions.
    edges: Vec<Edge>,
    /// That of each function, and then that of the whole: see [`gate::steadiness`].
    steadiness: Vec<f64>,
    runs: [usize; 2],
    /// Means per run.
    totals: [f64; 2],
    pairing: Pairing,
    origins: Origins,
    options: DiffOptions,
    judgement: Judgement,
    /// The places that the judgement speaks of, which a filter may hide, and the rows of those that it blames.
    named: Map<usize, NamedFunction>,
    blamed: Map<usize, Row>,
    /// The command that shows the worst regression again.
    command: Option<String>,
}

impl Comparison {
    /// The gate's verdict, which is a pass if no limit was set.
    pub fn verdict(&self) -> Verdict {
        self.judgement.verdict()
    }

    /// Both sides as one profile, with the notes and warnings of shaping. Its default metric was compared.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// That metric's total per run, on the base side and on the new one.
    pub fn totals(&self) -> [f64; 2] {
        self.totals
    }

    /// Gives the functions that are blamed their paths in a checkout, where the profiles alone show less of them.
    pub fn find_sources(&mut self, roots: &[PathBuf]) {
        for (place, row) in &self.blamed {
            let (Origin::Project, path) = classify(self.profile.file(row.id)) else { continue };
            let Some(named) = self.named.get_mut(place) else { continue };
            let endings = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
            let mut longer =
                endings.filter(|ending| ending.ends_with(&named.file) && Path::new(ending).is_relative());
            if let Some(ending) = longer.find(|ending| roots.iter().any(|root| root.join(ending).is_file())) {
                named.file = ending.into();
            }
        }
    }

    /// Sets the command that shows a verdict other than a pass again, for the Markdown output to quote.
    /// `command` is told the name of the function in which the worst regression spends its time.
    pub fn set_command(&mut self, command: impl FnOnce(Option<&str>) -> String) {
        let worst = self.judgement.findings.first();
        let place = worst.map(|worst| &*self.named[&worst.time_goes_to.unwrap_or(worst.blamed)].name);
        self.command = (self.verdict() != Verdict::Pass).then(|| command(place));
    }

    /// The rows of the functions, also where the places are lines.
    fn functions(&self) -> &[Row] {
        self.by_function.as_ref().unwrap_or(&self.rows)
    }

    /// The factor that brings a cost of the base to the new side's speed.
    fn speed(&self) -> f64 {
        self.judgement.speed.unwrap_or(1.0)
    }
}

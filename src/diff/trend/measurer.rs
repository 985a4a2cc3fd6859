//! Measuring runs when they are needed. A history's figures are too many to hold them all.

use std::ops::Range;

use itertools::Itertools;

use crate::diff::gate::Subject;
use crate::diff::parts::{Cutter, Pairing, few_at_once};
use crate::diff::sides::{Matched, MeasuredRun, Sides};
use crate::error::Error;
use crate::ir::{Map, Run};

/// So many runs are kept for the next question.
const RUNS_KEPT: usize = 64;

pub(super) struct Measurer<'a> {
    pub subject: Subject<'a>,
    pub runs: &'a [Run],
    pub matched: &'a Matched<'a>,
    pub cutter: Cutter<'a>,
    pub kept: Map<usize, MeasuredRun>,
}

impl Measurer<'_> {
    pub(super) fn measure(&self, run: usize) -> Result<MeasuredRun, Error> {
        self.matched.measure(&self.subject.table, 0, self.cutter.cut(self.runs[run].clone())?)
    }

    /// Two groups of runs as the gate takes them.
    pub(super) fn sides(&mut self, groups: [&Range<usize>; 2]) -> Result<(&Subject<'_>, Sides<'_>), Error> {
        if self.kept.len() > RUNS_KEPT {
            self.kept.retain(|run, _| groups.iter().any(|group| group.contains(run)));
        }
        let missing = groups.into_iter().cloned().flatten().filter(|run| !self.kept.contains_key(run));
        let measured: Vec<_> =
            few_at_once(missing, |run| self.measure(run).map(|it| (run, it))).try_collect()?;
        self.kept.extend(measured);
        let runs = groups.map(|runs| runs.clone().map(|run| &self.kept[&run]).collect_vec());
        let pairing = Pairing::new(runs.each_ref().map(|runs| runs.iter().flat_map(|run| run.keys())));
        Ok((&self.subject, Sides { runs, pairing }))
    }
}

//! Who imported whom. A module imported those rows before it that are one level deeper and have no importer yet.
//!
//! Child processes and threads write into the same log, so not all of those need be its own. The times tell: with 10 µs
//! of its own and 60 in all, it imported the rows of 20 and 30 µs, and not the one of 7 between them.

use std::collections::BTreeMap;

use crate::formats::reading::{Fault, Sink};
use crate::ir::{FrameId, StackId, TIME, Unit};

/// The most steps of the search for one module's imports, beyond one for each.
const SEARCH_STEPS: usize = 2000;

pub(super) struct Module {
    frame: FrameId,
    pub is_root: bool,
    self_ns: i64,
    cumulative_us: i64,
    /// A place among the modules, always a later one.
    importer: Option<usize>,
}

#[derive(Default)]
pub(super) struct Imports {
    pub modules: Vec<Module>,
    /// The places of the modules that have no importer yet, by their indentation.
    pub waiting: BTreeMap<usize, Vec<usize>>,
}

impl Imports {
    pub(super) fn add(&mut self, frame: FrameId, indentation: usize, self_ns: i64, cumulative_us: i64) {
        let place = self.modules.len();
        let imported_us = cumulative_us.saturating_sub(self_ns / 1000);
        let candidates = self.waiting.entry(indentation + 2).or_default();
        let imported: Vec<usize> = match adding_up_to(imported_us, candidates, &self.modules) {
            Some(chosen) => chosen.into_iter().map(|at| candidates.remove(at)).collect(),
            None => self.waiting.split_off(&(indentation + 1)).into_values().flatten().collect(),
        };
        for module in imported {
            self.modules[module].importer = Some(place);
        }
        let is_root = indentation <= 1;
        self.modules.push(Module { frame, is_root, self_ns, cumulative_us, importer: None });
        if !is_root {
            self.waiting.entry(indentation).or_default().push(place);
        }
    }

    pub(super) fn stage(self, sink: &mut Sink) -> Result<(), Fault> {
        let time = sink.metric(TIME, Unit::Nanoseconds)?;
        let group = sink.group(Vec::new(), false);
        let mut stacks = vec![StackId::ROOT; self.modules.len()];
        for (place, module) in self.modules.iter().enumerate().rev() {
            let parent = module.importer.map_or(StackId::ROOT, |importer| stacks[importer]);
            stacks[place] = sink.builder.push(parent, module.frame);
            sink.builder.add(group, stacks[place], time, module.self_ns);
        }
        Ok(())
    }
}

/// The places in `candidates`, from the last on, of some whose times add up to `wanted_us`. Later ones are tried first.
/// Python rounds each time up, so the sum may be larger by one for each.
fn adding_up_to(wanted_us: i64, candidates: &[usize], modules: &[Module]) -> Option<Vec<usize>> {
    let time_of = |at: usize| i128::from(modules[candidates[at]].cumulative_us);
    let mut chosen = Vec::new();
    let mut missing = i128::from(wanted_us);
    let mut untried = candidates.len();
    let mut steps = 0;
    while steps < SEARCH_STEPS + chosen.len() {
        steps += 1;
        if untried > 0 && time_of(untried - 1) <= missing + chosen.len() as i128 + 1 {
            untried -= 1;
            missing -= time_of(untried);
            chosen.push(untried);
        } else if missing <= 0 {
            return Some(chosen);
        } else if untried > 0 {
            untried -= 1;
        } else {
            untried = chosen.pop()?;
            missing += time_of(untried);
        }
    }
    None
}

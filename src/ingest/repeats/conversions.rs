//! A recording beside what another tool made of it: `pprof -proto` of a gperftools profile, `mojo2austin` of a MOJO
//! file, speedscope's export. Such a file does not say where it is from, so only the figures tell.
//!
//! Two files of different forms are one recording if they have the same time, or the same number of samples, in
//! nearly every function. Only files whose totals agree are inspected for that.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::Files;
use super::figures::{TELLING_FUNCTIONS, agreeing_functions, is_about};
use crate::ir::{Metric, TIME};

/// Groups of files in the order of their totals. Each has files of more than one form.
fn with_like_totals(files: &Files) -> Vec<Vec<usize>> {
    let mut by_metric = BTreeMap::<&str, Vec<usize>>::new();
    for (file, recording) in files.plain() {
        // Other counts, such as calls or bytes, can be the same in every run of a program.
        let varies = |metric: &&Metric| metric.kind.depends_on_speed();
        let default = recording.default_metric.as_ref().filter(varies).map(|metric| &*metric.name);
        if let Some(name) = recording.time_ns.map(|_| TIME).or(default) {
            by_metric.entry(name).or_default().push(file);
        }
    }
    let mut groups = Vec::new();
    for mut alike in by_metric.into_values() {
        alike.retain(|&file| total(files, file) != 0);
        alike.sort_by_key(|&file| total(files, file));
        let chains = alike.chunk_by(|&a, &b| is_about(total(files, a), total(files, b)));
        let is_mixed = |chain: &&[usize]| !chain.iter().map(|&file| form(files, file)).all_equal();
        groups.extend(chains.filter(is_mixed).map(Vec::from));
    }
    groups
}

/// austin2speedscope drops the samples that have no stack.
fn total(files: &Files, file: usize) -> i128 {
    files.total(file) - i128::from(files.all[file].stackless)
}

/// Austin's text and MOJO are two forms of one format.
fn form<'a>(files: &Files<'a>, file: usize) -> (&'a Option<String>, bool) {
    (&files.all[file].format, files.all[file].is_binary)
}

pub(super) fn to_inspect(files: &Files) -> Vec<usize> {
    with_like_totals(files).concat()
}

pub(super) fn leave_out(files: &mut Files) {
    for group in with_like_totals(files) {
        let inspected = |file: usize| Some((file, &files.all[file].tallies.as_ref()?.self_costs));
        let mut group: Vec<_> = group.into_iter().filter_map(inspected).collect();
        group.retain(|(_, costs)| costs.len() >= TELLING_FUNCTIONS);
        for (place, &(a, of_a)) in group.iter().enumerate() {
            let needed = TELLING_FUNCTIONS.max(of_a.len() * 4 / 5);
            for &(b, of_b) in &group[place + 1..] {
                if !files.counts(a) || !is_about(total(files, a), total(files, b)) {
                    break;
                }
                let may_be_twin = files.counts(b) && form(files, a) != form(files, b);
                if may_be_twin && agreeing_functions(of_a, of_b, total(files, a)) >= Some(needed) {
                    keep_the_fuller(files, [a, b]);
                }
            }
        }
    }
}

fn keep_the_fuller(files: &mut Files, mut twins: [usize; 2]) {
    twins.sort_by_key(|&file| {
        let outcome = files.all[file];
        (Reverse((outcome.stackless != 0, outcome.recordings[0].metrics.len())), file)
    });
    let [kept, other] = twins;
    files.leave_out(other, format!("{} is the same recording in another form", files.name(kept)));
}

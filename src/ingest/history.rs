//! Reading a history: which files are of which run, which runs are damaged, and in what order they come.

use std::collections::BTreeMap;
use std::path::Path;

use chrono::DateTime;

use super::discover::{self, Found};
use super::{Progress, ReadOptions, Reading};
use crate::error::Error;
use crate::ir::{History, Map, Run, Set, Side, Status};

/// One input is a directory or an archive with a run in each child. Of several inputs, each is a run.
pub(crate) fn read_history(
    inputs: &[impl AsRef<Path>],
    options: &ReadOptions,
    progress: Option<Progress>,
) -> Result<Reading<History>, Error> {
    let is_listed = inputs.len() > 1;
    let found = if is_listed { numbered(inputs, options)? } else { discover::discover(inputs, options)? };
    let Reading { account, result } = super::read_side(found, options, progress)?;
    let given: Vec<_> =
        inputs.iter().filter(|_| is_listed).map(|input| input.as_ref().display().to_string()).collect();
    Ok(Reading { account, result: result.map(|side| history(side, &given)) })
}

/// Finds the files as if each input lay in a directory that is named by its number.
fn numbered(inputs: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Found, Error> {
    let mut all = Found::default();
    for (number, input) in inputs.iter().enumerate() {
        let mut found = discover::discover(&[input], options)?;
        let of_jobs = found.jobs.iter_mut().map(|job| &mut job.name);
        for name in of_jobs.chain(found.outcomes.iter_mut().map(|outcome| &mut outcome.name)) {
            name.inner = Path::new(&number.to_string()).join(&name.inner);
            name.is_named = false;
        }
        all.jobs.append(&mut found.jobs);
        all.outcomes.append(&mut found.outcomes);
        all.directories.append(&mut found.directories);
    }
    Ok(all)
}

/// `given` are the inputs, if the runs are named by their numbers.
fn history(side: Side, given: &[String]) -> History {
    let mut gaps = BTreeMap::new();
    for (run, entry) in side.entries_by_run() {
        if matches!(entry.status, Status::Failed | Status::Partial) {
            gaps.entry(run).or_insert_with(|| entry.to_string());
        }
    }
    let Side { about, mut runs } = side;
    let names: Set<&str> = runs.iter().map(|run| &*run.name).collect();
    for name in (0..given.len()).map(|number| number.to_string()).filter(|name| !names.contains(&**name)) {
        gaps.entry(name).or_insert_with(|| "it holds no profile".into());
    }
    drop(names);
    runs.retain(|run| !gaps.contains_key(&run.name));
    runs.sort_by(|a, b| natord::compare(&a.name, &b.name));
    let mut gaps = Vec::from_iter(gaps);
    gaps.sort_by(|a, b| natord::compare(&a.0, &b.0));
    // A damaged run has no date, so only its name can tell.
    let ends_in_gap =
        gaps.last().zip(runs.last()).is_some_and(|(gap, run)| natord::compare(&gap.0, &run.name).is_gt());

    for name in runs.iter_mut().map(|run| &mut run.name).chain(gaps.iter_mut().map(|(name, _)| name)) {
        if let Some(input) = name.parse().ok().and_then(|number: usize| given.get(number)) {
            name.clone_from(input);
        }
    }
    if given.is_empty() {
        sort_by_date(&mut runs);
    }
    bring_repeats_together(&mut runs);
    History { about, runs, gaps, ends_in_gap }
}

/// Dates with a time zone are compared as moments. Others, such as `2026-03-01` or seconds since 1970, as text.
fn sort_by_date(runs: &mut [Run]) {
    // RFC 3339, and what `git log` prints for `%ci`, `%cD` and `%cd`.
    let moment = |run: &Run| {
        let date = run.tag("date")?;
        let by_git = |layout| DateTime::parse_from_str(date, layout).ok();
        let by_standard = DateTime::parse_from_rfc3339(date).or(DateTime::parse_from_rfc2822(date)).ok();
        by_standard.or(by_git("%F %T %z")).or(by_git("%a %b %e %T %Y %z"))
    };
    if runs.iter().all(|run| moment(run).is_some()) {
        runs.sort_by_cached_key(moment);
    } else if runs.iter().all(|run| run.tag("date").is_some()) {
        runs.sort_by(|a, b| natord::compare(a.tag("date").unwrap_or(""), b.tag("date").unwrap_or("")));
    }
}

/// A commit that was built again later keeps its place.
fn bring_repeats_together(runs: &mut Vec<Run>) {
    let mut first_places = Map::<String, usize>::default();
    let mut placed = Vec::new();
    for (place, run) in runs.drain(..).enumerate() {
        let first =
            run.tag("commit").map_or(place, |commit| *first_places.entry(commit.into()).or_insert(place));
        placed.push((first, run));
    }
    placed.sort_by_key(|(place, _)| *place);
    runs.extend(placed.into_iter().map(|(_, run)| run));
}

//! The passes over the inputs. Most runs need one.
//!
//! Whether a file repeats others is known only when all have been read, and by then its cost is in the sums. So
//! if any is left out, the sums are dropped and the rest is read again:
//!
//! ```text
//! read all -> inspect the suspects, if any -> decide -> read all but the repeats, if any
//! ```
//!
//! A local run and one in batches both take their jobs from here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::discover::{Found, Job, Task};
use super::name::Position;
use super::outcome::Outcome;
use super::{Grouping, ReadOptions, repeats, unnamed};
use crate::error::Error;
use crate::ir::{About, Account, Label, Map, Profile, Set, Status};
use crate::symbolize::Finding;

/// Beyond this many conflicts, the rest are counted.
const CONFLICTS_NAMED: usize = 10;

/// All that reading some files tells of them, besides their cost.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub outcomes: Vec<Outcome>,
    /// The labels from sidecars in archives, by the name of their profile.
    pub sidecars: Vec<(String, Vec<Label>)>,
    pub findings: Vec<Finding>,
}

impl Ledger {
    pub(super) fn append(&mut self, mut other: Self) {
        self.outcomes.append(&mut other.outcomes);
        self.sidecars.append(&mut other.sidecars);
        self.findings.append(&mut other.findings);
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Pass {
    #[default]
    First,
    Inspection,
    Last,
}

/// What follows a pass.
pub(super) enum Next {
    /// Jobs whose cost is not wanted.
    Inspect(Vec<Job>),
    /// Jobs whose cost takes the place of that so far.
    ReadAgain(Vec<Job>),
    Done,
}

#[derive(Default)]
pub(super) struct Passes {
    pass: Pass,
    jobs: Vec<Job>,
    options: ReadOptions,
    /// Of the files that no further pass opens.
    settled: Vec<Outcome>,
    /// Of the last pass whose cost counts.
    outcomes: Vec<Outcome>,
    pub sidecars: BTreeMap<String, Vec<Label>>,
    pub findings: Vec<Finding>,
    conflicts: BTreeSet<String>,
    account: Account,
}

impl Passes {
    /// The passes, and the jobs of the first.
    pub(super) fn new(found: Found, options: &ReadOptions) -> (Self, Vec<Job>) {
        let Found { mut jobs, outcomes, directories } = found;
        for (index, job) in jobs.iter_mut().enumerate() {
            job.name.position = vec![index];
        }
        let passes = Self {
            jobs: jobs.clone(),
            options: options.clone(),
            settled: outcomes,
            account: Account { directories, ..Account::default() },
            ..Self::default()
        };
        (passes, jobs)
    }

    /// Takes the ledger of a whole pass.
    pub(super) fn after(&mut self, ledger: Ledger) -> Next {
        if self.pass == Pass::Inspection {
            let inspected =
                ledger.outcomes.into_iter().map(|outcome| (outcome.name.position, outcome.tallies));
            let mut tallies: Map<_, _> = inspected.collect();
            for outcome in &mut self.outcomes {
                outcome.tallies = tallies.remove(&outcome.name.position).flatten();
            }
            return self.decide();
        }
        self.outcomes = ledger.outcomes;
        self.sidecars.extend(ledger.sidecars);
        self.findings = ledger.findings;
        if self.pass == Pass::Last {
            return Next::Done;
        }
        if self.options.grouping == Grouping::History {
            self.outcomes.sort_by_cached_key(|outcome| outcome.name.run_of_history());
        }
        let sets = sets(&self.outcomes, &self.options);
        let suspects: Set<Position> = sets.flat_map(|set| repeats::to_inspect(set, &self.options)).collect();
        if suspects.is_empty() {
            return self.decide();
        }
        self.pass = Pass::Inspection;
        let mut jobs = self.jobs_with(suspects, Task::Inspect);
        jobs.retain(|job| matches!(job.task, Task::Inspect(_)));
        Next::Inspect(jobs)
    }

    fn decide(&mut self) -> Next {
        self.pass = Pass::Last;
        let mut left_out = Set::default();
        for set in sets(&self.outcomes, &self.options) {
            let mut files = repeats::decide(set, &self.options);
            self.account.notes.append(&mut files.notes);
            if !files.conflicts.is_empty() {
                self.conflicts = files.conflicts;
                return Next::Done;
            }
            for (Outcome { name, format, .. }, reason) in files.left_out() {
                left_out.insert(name.position.clone());
                let outcome = Outcome::ended(name.clone(), Status::LeftOut, reason);
                self.settled.push(Outcome { format: format.clone(), ..outcome });
            }
        }
        // In an archive, a profile may have come before its labels.
        if left_out.is_empty() && self.sidecars.is_empty() {
            return Next::Done;
        }
        let mut jobs = self.jobs_with(left_out, Task::ReadAllBut);
        jobs.retain(|job| job.wants(&job.name));
        Next::ReadAgain(jobs)
    }

    /// All jobs. Those that reach any of these files get the `task` for them.
    fn jobs_with(&self, files: Set<Position>, task: fn(Arc<Set<Position>>) -> Task) -> Vec<Job> {
        let mut by_job = Map::<usize, Set<Position>>::default();
        for position in files {
            by_job.entry(position[0]).or_default().insert(position);
        }
        let mut jobs = self.jobs.clone();
        for (index, files) in by_job {
            jobs[index].task = task(Arc::new(files));
        }
        jobs
    }

    /// The recordings and the account of the whole run, and the error that makes it unusable, if one does.
    /// `profile` is all its cost, if that is at hand.
    pub(super) fn conclude(self, profile: Option<&mut Profile>) -> (About, Option<Error>) {
        let Self { mut outcomes, settled, mut account, mut findings, conflicts, .. } = self;
        outcomes.extend(settled);
        outcomes.sort_by(|a, b| {
            (&a.name.text, a.status, &a.messages).cmp(&(&b.name.text, b.status, &b.messages))
        });
        let without_clock = outcomes.iter().find(|outcome| outcome.lacks_clock);
        let no_clock = without_clock.map(|Outcome { name, .. }| {
            Error::Unusable(format!("the option `time` needs a clock, and {} has none", name.text))
        });
        let error =
            outcomes.iter().find_map(Outcome::out_of_files).or(no_clock).or_else(|| conflict(conflicts));

        let mut recordings = Vec::new();
        let mut notes = Vec::new();
        for mut outcome in outcomes {
            recordings.append(&mut outcome.recordings);
            notes.append(&mut outcome.notes);
            outcome.enter_in(&mut account);
        }
        recordings.sort();
        notes.sort();
        notes.dedup();
        let mut about = About { recordings: Arc::new(recordings), notes, ..About::default() };
        if let Some(profile) = profile {
            // Its recordings choose the metric that the warning is in.
            profile.about = about.clone();
            findings.sort();
            findings.dedup();
            unnamed::report(profile, findings, &mut account);
        }
        about.account = Arc::new(account);
        (about, error)
    }
}

/// The sets of files within which repeats are looked for.
fn sets<'a>(outcomes: &'a [Outcome], options: &ReadOptions) -> impl Iterator<Item = &'a [Outcome]> {
    let is_one_set = |a: &Outcome, b: &Outcome| {
        options.grouping != Grouping::History || a.name.run_of_history() == b.name.run_of_history()
    };
    outcomes.chunk_by(is_one_set).filter(|_| !options.keep_all)
}

fn conflict(conflicts: BTreeSet<String>) -> Option<Error> {
    let mut reason =
        format!("the right total cannot be had: {}", conflicts.iter().take(CONFLICTS_NAMED).join("; "));
    if conflicts.len() > CONFLICTS_NAMED {
        reason += &format!("; and {} more", conflicts.len() - CONFLICTS_NAMED);
    }
    (!conflicts.is_empty()).then_some(Error::Unusable(reason))
}

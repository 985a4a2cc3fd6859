//! Finding the files that the inputs stand for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use walkdir::WalkDir;

use super::ReadOptions;
use super::archive::ZipMember;
use super::name::{Name, Position};
use super::outcome::Outcome;
use super::pipe::Pipe;
use crate::error::Error;
use crate::ir::{Map, Set, Status};
use crate::platform::{FileId, identify};

/// Where a job's bytes are.
#[derive(Clone, Default)]
pub(super) enum Origin {
    File(Arc<Path>),
    Pipe(Arc<Pipe>),
    Memory(Arc<[u8]>),
    Zip(ZipMember),
    /// Not here yet: the job's name is a URL, or the job has come from another process.
    #[default]
    Remote,
}

/// A file for one worker to look at.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(super) struct Job {
    pub name: Name,
    /// In another process, its name says where it is.
    #[serde(skip)]
    pub origin: Origin,
    pub bytes: u64,
    pub task: Task,
}

/// What to do with a job's file, or with the files in it.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(super) enum Task {
    #[default]
    ReadAll,
    ReadAllBut(Arc<Set<Position>>),
    /// Take the tallies of these, and count nothing.
    Inspect(Arc<Set<Position>>),
}

impl Job {
    pub(super) fn new(name: Name, origin: Origin, bytes: u64) -> Self {
        Self { name, origin, bytes, task: Task::ReadAll }
    }

    /// Whether its task is to open a file.
    pub(super) fn wants(&self, name: &Name) -> bool {
        match &self.task {
            Task::ReadAll => true,
            Task::ReadAllBut(left_out) => !left_out.contains(&name.position),
            Task::Inspect(suspects) => suspects.contains(&name.position),
        }
    }
}

/// `--include` and `--exclude`. A glob can match a file's name, or any tail of its path.
pub(super) struct Filter {
    include: GlobSet,
    exclude: GlobSet,
}

impl Filter {
    pub(super) fn new(options: &ReadOptions) -> Result<Self, Error> {
        let parse = |globs: &[String]| {
            let wrong = |error: globset::Error| format!("a glob among {globs:?} is wrong: {}", error.kind());
            glob_set(globs).map_err(wrong).map_err(Error::Option)
        };
        Ok(Self { include: parse(&options.include)?, exclude: parse(&options.exclude)? })
    }

    /// `inner` is the path below the directory or archive, and `whole` has that in front.
    pub(super) fn excludes(&self, inner: &Path, whole: &Path) -> bool {
        !self.exclude.is_empty() && matches(&self.exclude, inner, whole)
    }

    /// `--include '*.prof'` looks inside archives, too.
    pub(super) fn includes(&self, inner: &Path, whole: &Path) -> bool {
        let ends_in = |ending: &str| whole.as_os_str().as_encoded_bytes().ends_with(ending.as_bytes());
        let is_archive = [".zip", ".tar", ".tar.gz", ".tgz", ".tar.zst"].into_iter().any(ends_in);
        self.include.is_empty() || is_archive || matches(&self.include, inner, whole)
    }
}

fn glob_set(globs: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for glob in globs.iter().map(|glob| glob.trim_start_matches("./").trim_end_matches('/')) {
        let anchored = if glob.starts_with('/') { glob.into() } else { format!("**/{glob}") };
        for pattern in [format!("{anchored}/**"), anchored] {
            set.add(GlobBuilder::new(&pattern).literal_separator(glob.contains('/')).build()?);
        }
    }
    set.build()
}

/// The directory that was named must not by itself make every file in it match.
fn matches(set: &GlobSet, inner: &Path, whole: &Path) -> bool {
    set.is_match(inner)
        || set.is_match(whole) && {
            let root = whole.ancestors().nth(inner.components().count()).unwrap_or(whole);
            !root.ancestors().any(|above| set.is_match(above))
        }
}

#[derive(Default)]
pub(crate) struct Found {
    pub(super) jobs: Vec<Job>,
    /// The paths that came to an end here.
    pub(super) outcomes: Vec<Outcome>,
    pub directories: Vec<PathBuf>,
}

pub(crate) fn discover(inputs: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Found, Error> {
    let filter = &Filter::new(options)?;
    let replaced: Set<FileId> = options.replaced.iter().filter_map(|path| FileId::at(path)).collect();
    let mut found = Found::default();
    let mut candidates = Vec::new();
    let mut inputs: Vec<&Path> = inputs.iter().map(AsRef::as_ref).collect();
    inputs.sort();
    for input in inputs {
        if input == Path::new("-") {
            let job = Job::new(Name::given("<stdin>"), Origin::Pipe(Pipe::new(None).into()), 0);
            // Standard input can be read once only, however often it is named.
            if found.jobs.is_empty() {
                found.jobs.push(job);
            }
        } else if input.is_dir() {
            walk(input, filter, &mut candidates, &mut found);
        } else {
            candidates.push(Name::on_disk(input, input.file_name().map_or(input, Path::new), true));
        }
    }
    // Of several paths to one file, a named one is kept, or else the first.
    candidates.sort_by(|a, b| (!a.is_named, &a.text).cmp(&(!b.is_named, &b.text)));
    let are_many = candidates.len() > 500;
    let mut first_paths: Map<FileId, Arc<str>> = Map::default();
    for (metadata, mut name) in
        crate::parallel::map(candidates, are_many, |name| (identify(&name.file), name))
    {
        let (id, metadata) = match metadata {
            Ok(identified) => identified,
            Err(error) => {
                found.outcomes.push(unreadable(name, &error));
                continue;
            }
        };
        name.id = metadata.is_file().then_some(id);
        let first = first_paths.get(&id).filter(|_| !options.keep_all);
        let (status, reason) = if replaced.contains(&id) {
            (Status::LeftOut, "an output replaces it".into())
        } else if let Some(first) = first {
            (Status::LeftOut, format!("it is the same file as {first}"))
        } else if !metadata.is_file() && !name.is_named {
            (Status::Skipped, "not a regular file; name a pipe on the command line to read it".into())
        } else {
            first_paths.insert(id, name.text.clone());
            let origin = match metadata.is_file() {
                true => Origin::File(name.file.clone().into()),
                false => Origin::Pipe(Pipe::new(Some(name.file.clone())).into()),
            };
            found.jobs.push(Job::new(name, origin, metadata.len()));
            continue;
        };
        found.outcomes.push(Outcome::ended(name, status, reason).loud(status == Status::Skipped));
    }
    Ok(found)
}

/// A path that cannot be looked at. A dangling link is harmless unless it is named like a profile.
fn unreadable(name: Name, error: &std::io::Error) -> Outcome {
    if !name.is_named && name.file.is_symlink() {
        Outcome::unrecognised(name, &format!("a link that cannot be followed: {error}")).loud(true)
    } else {
        Outcome::failed_with(name, error, format!("cannot be opened: {error}"))
    }
}

/// Follows links, but enters no directory twice, which also ends loops.
fn walk(root: &Path, filter: &Filter, candidates: &mut Vec<Name>, found: &mut Found) {
    let inner = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
    let mut entered = Set::default();
    // Linked directories come last, so that a file keeps its plain path.
    let mut starts = BTreeSet::from([root.to_owned()]);
    while let Some(start) = starts.pop_first() {
        let mut entries = WalkDir::new(&start).max_open(1).into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let path = error.path().unwrap_or(&start);
                    let name = Name::on_disk(path, &inner(path), path == root);
                    let cause = error.into_io_error().unwrap_or(std::io::ErrorKind::Other.into());
                    let reason = format!("cannot be listed: {cause}");
                    found.outcomes.push(Outcome::failed_with(name, &cause, reason));
                    continue;
                }
            };
            let path = entry.path();
            let below = inner(path);
            let is_excluded =
                entry.depth() > 0 && (is_never_input(entry.file_name()) || filter.excludes(&below, path));
            if entry.file_type().is_dir() || entry.depth() == 0 {
                if is_excluded || !FileId::at(path).is_some_and(|id| entered.insert(id)) {
                    entries.skip_current_dir();
                } else {
                    found.directories.push(path.to_owned());
                }
            } else if is_excluded {
                continue;
            } else if entry.path_is_symlink() && path.is_dir() {
                starts.insert(path.to_owned());
            } else if filter.includes(&below, path) {
                candidates.push(Name::on_disk(path, &below, false));
            }
        }
    }
}

pub(super) fn is_never_input(name: &std::ffi::OsStr) -> bool {
    name == ".git" || name.as_encoded_bytes().starts_with(super::TEMPORARY_PREFIX.as_bytes())
}

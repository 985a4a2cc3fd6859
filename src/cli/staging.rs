//! Outputs appear whole or not at all: each is written beside its place, and all are renamed at the end.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use super::Failure;
use crate::Error;

const BUFFER_BYTES: usize = 64 << 10;

/// The temporary files that exist, each with its final path. A signal's clean-up waits for this lock,
/// so it never comes between two renames.
static TEMPORARY: Mutex<Vec<(PathBuf, PathBuf)>> = Mutex::new(Vec::new());

fn temporary() -> MutexGuard<'static, Vec<(PathBuf, PathBuf)>> {
    TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove_all(files: &mut Vec<(PathBuf, PathBuf)>) {
    files.drain(..).for_each(|(path, _)| drop(fs::remove_file(path)));
}

/// From now on, a signal or an aborting panic that ends the process removes the temporary files first.
fn watch_signals() {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        if cfg!(panic = "abort") {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                TEMPORARY.try_lock().into_iter().for_each(|mut files| remove_all(&mut files));
                report(panic);
            }));
        }
        // Once SIGXFSZ has a handler, a file that outgrows its limit is an error like any other.
        let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP, SIGXFSZ]) else {
            return;
        };
        let _ = std::thread::Builder::new().spawn(move || {
            for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
                let mut files = temporary();
                remove_all(&mut files);
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
    });
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Destination {
    Stdout,
    /// A device or a pipe, which cannot be replaced.
    Stream(PathBuf),
    File(PathBuf),
}

impl Destination {
    pub(super) fn of(path: &Path) -> Self {
        if ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name)) {
            Self::Stdout
        } else if ["/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start))
            || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
        {
            Self::Stream(path.into())
        } else {
            Self::File(path.into())
        }
    }
}

fn cannot_write(name: &str, error: impl std::fmt::Display) -> Failure {
    Failure::Run(format!("cannot write {name}: {error}"))
}

/// Writes through a buffer. A reader that has gone away is no error.
pub(super) fn to_stream(
    name: &str,
    stream: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> Result<(), Error>,
) -> Result<(), Failure> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, stream);
    match write(&mut out).and_then(|()| Ok(out.flush()?)) {
        Err(Error::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Err(error @ (Error::Io(_) | Error::TooLarge(_))) => Err(cannot_write(name, error)),
        result => Ok(result?),
    }
}

/// Files that are being written. Dropping it before [`Staging::commit`] leaves everything as it was.
#[derive(Default)]
pub(super) struct Staging {
    /// Each file's path as it was given.
    names: Vec<String>,
    made_directories: Vec<PathBuf>,
    /// Kept open, since a pipe's reader stops when it is closed.
    streams: Vec<(PathBuf, File)>,
    /// The file that was written last, which tables can be added to.
    last: Option<(PathBuf, File)>,
}

impl Staging {
    /// Makes a directory and those above it.
    pub(super) fn make_directory(&mut self, path: &Path) -> Result<(), Failure> {
        let missing = path
            .ancestors()
            .take_while(|path| !path.as_os_str().is_empty() && !path.exists())
            .map(PathBuf::from);
        self.made_directories.splice(..0, missing);
        fs::create_dir_all(path).map_err(|error| cannot_write(&path.display().to_string(), error))
    }

    /// Writes to a destination, after whatever the previous call wrote to the same one.
    pub(super) fn write(
        &mut self,
        to: &Destination,
        write: impl FnOnce(&mut dyn Write) -> Result<(), Error>,
    ) -> Result<(), Failure> {
        let (Destination::Stream(path) | Destination::File(path)) = to else {
            return to_stream("standard output", &mut io::stdout().lock(), write);
        };
        let name = path.display().to_string();
        let is_open = |open: &&mut (PathBuf, File)| open.0 == *path;
        if let Some((_, file)) = self.streams.iter_mut().chain(&mut self.last).find(is_open) {
            return to_stream(&name, file, write);
        } else if matches!(to, Destination::Stream(_)) {
            self.streams.push((
                path.clone(),
                OpenOptions::new().append(true).open(path).map_err(|error| cannot_write(&name, error))?,
            ));
        } else {
            self.last =
                Some((path.clone(), create_beside(path).map_err(|error| cannot_write(&name, error))?));
            self.names.push(name);
        }
        self.write(to, write)
    }

    /// Puts every file in its place, and returns their paths.
    pub(super) fn commit(mut self) -> Result<Vec<String>, Failure> {
        let mut files = temporary();
        for ((from, to), name) in files.iter().zip(&self.names) {
            fs::rename(from, to).map_err(|error| cannot_write(name, error))?;
        }
        files.clear();
        self.made_directories.clear();
        Ok(std::mem::take(&mut self.names))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        remove_all(&mut temporary());
        self.made_directories.iter().for_each(|path| drop(fs::remove_dir(path)));
    }
}

/// A new file in the directory of the one that `path` names, through any links, with that one's permissions.
fn create_beside(path: &Path) -> io::Result<File> {
    let mut target = path.to_owned();
    for _ in 0..40 {
        let Ok(link) = target.read_link() else { break };
        target = target.parent().unwrap_or(Path::new("")).join(link);
    }
    if target.is_dir() || target.is_symlink() {
        return Err(io::Error::other("it is a directory or a loop of links"));
    }
    watch_signals();
    let mut files = temporary();
    let mut number = files.len();
    loop {
        let staged = target.with_file_name(format!(
            "{}{}-{number}.tmp",
            crate::ingest::TEMPORARY_PREFIX,
            std::process::id()
        ));
        match File::create_new(&staged) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(error),
            Ok(file) => {
                let _ = target.metadata().and_then(|old| file.set_permissions(old.permissions()));
                files.push((staged, target));
                return Ok(file);
            }
        }
    }
}

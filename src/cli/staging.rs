//! Outputs appear whole or not at all: each is written beside its place, and all are renamed at the end.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::{obstructed, temporary};
use crate::Error;
use crate::frontend::compressed;

const BUFFER_BYTES: usize = 64 << 10;
/// As many links in a row as Linux follows.
const MOST_LINKS: usize = 40;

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

    /// The columns that a table has to fit, if this is a terminal.
    pub(super) fn terminal_width(&self) -> Option<usize> {
        if *self != Self::Stdout || !io::stdout().is_terminal() {
            return None;
        }
        terminal_size::terminal_size().map(|(width, _)| width.0.into())
    }
}

fn cannot_write(name: impl Display, error: impl Display) -> Error {
    obstructed(format!("cannot write {name}: {error}"))
}

/// Writes through a buffer. A reader that has gone away is no error.
pub(super) fn to_stream<T: Default>(
    name: impl Display,
    stream: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, stream);
    match write(&mut out).and_then(|result| Ok(out.flush().map(|()| result)?)) {
        Err(Error::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(T::default()),
        Err(error @ (Error::Io(_) | Error::TooLarge(_))) => Err(cannot_write(name, error)),
        result => result,
    }
}

/// Files that are being written. Without [`Staging::commit`], everything stays as it was.
#[derive(Default)]
pub(super) struct Staging {
    /// Each file's path as it was given.
    paths: Vec<PathBuf>,
    /// The same, made absolute and with links followed.
    targets: HashSet<PathBuf>,
    /// Each after the one that it is in.
    made_directories: Vec<PathBuf>,
    /// Kept open, since a pipe's reader stops when it is closed.
    streams: Vec<(PathBuf, File)>,
    /// The file that was written last, which tables can be added to.
    last: Option<(PathBuf, File)>,
}

impl Staging {
    /// Makes a directory and those above it.
    pub(super) fn make_directory(&mut self, path: &Path) -> Result<(), Error> {
        if path.is_dir() {
            return Ok(());
        }
        let missing = path.ancestors().take_while(|path| !path.as_os_str().is_empty() && !path.exists());
        self.made_directories.extend(missing.map(PathBuf::from).collect::<Vec<_>>().into_iter().rev());
        fs::create_dir_all(path).map_err(|error| cannot_write(path.display(), error))
    }

    /// Writes to a destination, after whatever the previous call wrote to the same one.
    /// Unless the writer's own output `is_gzip`, it is compressed if the file's name asks for it.
    pub(super) fn write<T: Default>(
        &mut self,
        to: &Destination,
        is_gzip: bool,
        write: impl FnOnce(&mut dyn Write) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (path, file) = match to {
            Destination::Stdout => return to_stream("standard output", &mut io::stdout().lock(), write),
            Destination::Stream(path) => (path, self.stream(path)),
            Destination::File(path) => (path, self.file(path)),
        };
        let file = file.map_err(|error| cannot_write(path.display(), error))?;
        to_stream(path.display(), file, |out| compressed(path, is_gzip, out, write))
    }

    /// Makes the next write start a file of its own, and not add to the last one.
    pub(super) fn close(&mut self) {
        self.last = None;
    }

    fn stream(&mut self, path: &Path) -> io::Result<&mut File> {
        let index = self.streams.iter().position(|(open, _)| open == path).unwrap_or(self.streams.len());
        if index == self.streams.len() {
            self.streams.push((path.into(), OpenOptions::new().append(true).open(path)?));
        }
        Ok(&mut self.streams[index].1)
    }

    fn file(&mut self, path: &Path) -> io::Result<&mut File> {
        let open = match self.last.take() {
            Some(last) if last.0 == path => last,
            _ => {
                let target = link_target(path)?;
                if !self.targets.insert(std::path::absolute(&target)?) {
                    return Err(io::Error::other("another output of this run goes there"));
                }
                self.paths.push(path.into());
                (path.into(), temporary::create(target)?)
            }
        };
        Ok(&mut self.last.insert(open).1)
    }

    /// The paths of the files so far.
    pub(super) fn names(&self) -> Vec<String> {
        self.paths.iter().map(|path| path.display().to_string()).collect()
    }

    /// Puts every file in its place.
    pub(super) fn commit(&mut self) -> Result<(), Error> {
        self.close();
        temporary::rename_all().map_err(|(path, error)| cannot_write(path.display(), error))?;
        self.made_directories.clear();
        Ok(())
    }

    /// Removes the files so far, and the directories that were made for them.
    pub(super) fn discard(&mut self) {
        self.close();
        self.paths.clear();
        self.targets.clear();
        temporary::remove_all();
        for directory in self.made_directories.drain(..).rev() {
            // One that has got other files meanwhile stays.
            let _ = fs::remove_dir(directory);
        }
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.discard();
    }
}

/// The file that a path names through any links, which need not exist yet.
fn link_target(path: &Path) -> io::Result<PathBuf> {
    let mut target = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(link) = target.read_link() else { break };
        target = target.parent().unwrap_or(Path::new("")).join(link);
    }
    if target.is_dir() || target.is_symlink() {
        return Err(io::Error::other("it is a directory or a loop of links"));
    }
    Ok(target)
}

/// Whether writing to two paths would put both files in one place.
pub(super) fn is_same_place(a: &Path, b: &Path) -> bool {
    let absolute = |path| link_target(path).and_then(std::path::absolute);
    let (Ok(a), Ok(b)) = (absolute(a), absolute(b)) else { return false };
    let is_same_directory = |(a, b)| same_file::is_same_file(a, b).unwrap_or(a == b);
    a.file_name() == b.file_name() && a.parent().zip(b.parent()).is_some_and(is_same_directory)
}

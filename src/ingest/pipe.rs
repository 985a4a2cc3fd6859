//! A pipe, which gives its bytes once, and the copy of them that a later pass reads.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::SpooledTempFile;

/// More than this goes to a temporary file that has no name.
const BYTES_IN_MEMORY: usize = 4 << 20;

pub(super) struct Pipe {
    /// `None` for standard input.
    path: Option<PathBuf>,
    state: Mutex<State>,
}

enum State {
    Unread,
    Copied(SpooledTempFile),
    /// There is no copy, for this reason.
    Gone(String),
}

impl Pipe {
    pub(super) fn new(path: Option<&Path>) -> Self {
        Self { path: path.map(Path::to_owned), state: Mutex::new(State::Unread) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Its bytes from the start.
    pub(super) fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        let mut state = self.state();
        match &mut *state {
            State::Unread => {
                let source: Box<dyn Read> = match &self.path {
                    Some(path) => Box::new(File::open(path)?),
                    None => Box::new(io::stdin()),
                };
                *state = State::Copied(SpooledTempFile::new(BYTES_IN_MEMORY));
                Ok(Box::new(Copying { source, pipe: self }))
            }
            State::Copied(copy) => copy.rewind().map(|()| Box::new(Replay(self)) as _),
            State::Gone(reason) => {
                Err(io::Error::other(format!("a second pass needs a copy of it: {reason}")))
            }
        }
    }

    /// Says that no later pass will come.
    pub(super) fn stop_copying(&self) {
        *self.state() = State::Gone("none was kept".into());
    }
}

struct Copying<'a> {
    source: Box<dyn Read>,
    pipe: &'a Pipe,
}

impl Read for Copying<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(into)?;
        let mut state = self.pipe.state();
        // Most runs need no second pass, so a full disk is no error yet.
        if let State::Copied(copy) = &mut *state
            && let Err(error) = copy.write_all(&into[..length])
        {
            *state = State::Gone(error.to_string());
        }
        Ok(length)
    }
}

struct Replay<'a>(&'a Pipe);

impl Read for Replay<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        match &mut *self.0.state() {
            State::Copied(copy) => copy.read(into),
            _ => Ok(0),
        }
    }
}

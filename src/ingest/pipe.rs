//! A pipe, which gives its bytes once, and the copy of them that a later pass reads.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use tempfile::SpooledTempFile;

use crate::parallel::lock;

/// More than this goes to a temporary file that has no name.
const BYTES_IN_MEMORY: usize = 4 << 20;

pub(super) struct Pipe {
    /// `None` for standard input.
    path: Option<PathBuf>,
    state: Mutex<State>,
}

struct State {
    /// `None` until it is opened.
    source: Option<Box<dyn Read + Send>>,
    /// What it has given so far, or why there is no copy of that.
    copy: Result<SpooledTempFile, String>,
}

impl Pipe {
    pub(super) fn new(path: Option<PathBuf>) -> Self {
        let state = State { source: None, copy: Ok(SpooledTempFile::new(BYTES_IN_MEMORY)) };
        Self { path, state: Mutex::new(state) }
    }

    /// Its bytes from the start.
    pub(super) fn open(&self) -> io::Result<&Self> {
        let State { source, copy } = &mut *lock(&self.state);
        let gone = |reason| io::Error::other(format!("a second pass needs a copy of it: {reason}"));
        copy.as_mut().map_err(gone)?.rewind()?;
        *source = match &self.path {
            // This pass reads only the copy.
            _ if source.is_some() => Some(Box::new(io::empty())),
            Some(path) => Some(Box::new(File::open(path)?)),
            None => Some(Box::new(io::stdin())),
        };
        Ok(self)
    }

    /// Says that no later pass will come.
    pub(super) fn stop_copying(&self) {
        lock(&self.state).copy = Err("none was kept".into());
    }
}

impl Read for &Pipe {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let State { source, copy } = &mut *lock(&self.state);
        if let length @ 1.. = copy.as_mut().map_or(Ok(0), |copy| copy.read(into))? {
            return Ok(length);
        }
        let length = source.as_mut().map_or(Ok(0), |source| source.read(into))?;
        // Most runs need no second pass, so a full disk is no error yet.
        if let Ok(Err(error)) = copy.as_mut().map(|copy| copy.write_all(&into[..length])) {
            *copy = Err(error.to_string());
        }
        Ok(length)
    }
}

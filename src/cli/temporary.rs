//! The files that outputs are written to before they are renamed. However the process ends, short of
//! SIGKILL, none is left behind.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use tempfile::TempPath;

use crate::frontend::TEMPORARY_PREFIX;
use crate::platform;

/// A file that is removed when this is dropped.
struct Temporary {
    path: TempPath,
    /// Where it is to go.
    target: PathBuf,
    replaces: bool,
    /// For its [note](platform::note_as_output).
    remark: String,
}

/// A signal's clean-up waits for this lock, so it never comes between two renames.
static FILES: Mutex<Vec<Temporary>> = Mutex::new(Vec::new());

fn files() -> MutexGuard<'static, Vec<Temporary>> {
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, a signal that ends the process removes the files first.
fn remove_on_signals() {
    static WATCHING: Once = Once::new();
    let remove = || {
        let mut files = files();
        files.clear();
        files
    };
    WATCHING.call_once(|| platform::before_fatal_signals(remove));
}

/// A new file beside `target`, with the permissions of the file that it is to replace, if there is one.
pub(super) fn create(target: PathBuf) -> io::Result<File> {
    // A name that is too long would otherwise show only at the rename, after those of other files.
    let old = match target.metadata() {
        Ok(old) => Some(old),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    remove_on_signals();
    let mut files = files();
    let directory = target.parent().unwrap_or(Path::new(""));
    let created = tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .suffix(".tmp")
        .make_in(directory, |path| File::create_new(path))?;
    let (file, path) = created.into_parts();
    if let Some(old) = &old {
        // Some file systems have no permissions to set.
        let _ = file.set_permissions(old.permissions());
    }
    files.push(Temporary { path, target, replaces: old.is_some(), remark: String::new() });
    Ok(file)
}

pub(super) fn set_remark_of_last(remark: String) {
    if let Some(last) = files().last_mut() {
        last.remark = remark;
    }
}

pub(super) fn remove_all() {
    files().clear();
}

/// Puts every file in its place. If one cannot be renamed, this returns its place and takes back the new
/// files. Those that replace another go last, since that cannot be taken back.
pub(super) fn rename_all() -> Result<(), (PathBuf, io::Error)> {
    let mut files = files();
    files.sort_by_key(|file| file.replaces);
    let mut added = Vec::new();
    for Temporary { path, target, replaces, remark } in files.drain(..) {
        if let Err(failure) = path.persist(&target) {
            for path in added {
                let _ = std::fs::remove_file(path);
            }
            return Err((target, failure.error));
        }
        platform::note_as_output(&target, &remark);
        if !replaces {
            added.push(target);
        }
    }
    Ok(())
}

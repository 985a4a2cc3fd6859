//! What differs between operating systems. No other module makes a call that only one of them has.

use std::path::Path;

use serde::{Deserialize, Serialize};
pub(crate) use system::*;

/// A device and the number of a file on it, which all paths to one file share.
///
/// A `same_file::Handle` would keep every input open, and a run may have more than a process can.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct FileId(u64, u64);

impl FileId {
    /// That of the file or directory that a path leads to, if there is one.
    pub(crate) fn at(path: &Path) -> Option<Self> {
        identify(path).ok().map(|(id, _)| id)
    }

    /// That of a file as Linux's memory maps give it. The device's numbers are joined as by `makedev`.
    pub(crate) fn of_mapped(major: u64, minor: u64, inode: u64) -> Self {
        Self((major & 0xfff) << 8 | minor & 0xff | (minor & !0xff) << 12, inode)
    }

    /// Whether a mapped file has given way to another. gperftools writes 0 for every device, and 0 is no inode.
    pub(crate) fn is_replaced_by(self, other: Self) -> bool {
        (self.0 == 0 || self.0 == other.0) && self.1 != 0 && self.1 != other.1
    }
}

/// Leaves a note on a finished file that profconv wrote it, since some formats have no room to say so.
/// A file system that keeps no such notes is no error, and one that has no room for the `remark` goes without it.
pub(crate) fn note_as_output(path: &Path, remark: &str) {
    if let Some(state) = state_of(path) {
        let write = |remark| write_note(path, format!("{state}{remark}").as_bytes());
        let _ = write(remark).or_else(|_| write(""));
    }
}

/// The remark in a file's note, if it has that note and has not been written to since.
pub(crate) fn output_remark(path: &Path) -> Option<Vec<u8>> {
    read_note(path)?.strip_prefix(state_of(path)?.as_bytes()).map(Vec::from)
}

fn state_of(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    let modified = metadata.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
    Some(format!("{} {}", metadata.len(), modified.as_nanos()))
}

#[cfg(unix)]
mod system {
    use std::fs::{File, Metadata};
    use std::io;
    use std::os::unix::ffi::OsStringExt;
    use std::os::unix::fs::{FileExt, MetadataExt};
    use std::path::{Path, PathBuf};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

    use super::FileId;

    /// The program that shows a URL in the user's browser.
    pub(crate) const URL_OPENER: &[&str] = if cfg!(target_os = "macos") { &["open"] } else { &["xdg-open"] };

    /// Looks at what a path leads to.
    pub(crate) fn identify(path: &Path) -> io::Result<(FileId, Metadata)> {
        let metadata = path.metadata()?;
        Ok((FileId(metadata.dev(), metadata.ino()), metadata))
    }

    const NOTE: &str = "user.profconv.output";

    pub(super) fn write_note(path: &Path, note: &[u8]) -> io::Result<()> {
        xattr::set(path, NOTE, note)
    }

    pub(super) fn read_note(path: &Path) -> Option<Vec<u8>> {
        xattr::get_deref(path, NOTE).ok()?
    }

    /// Reads at an offset, whatever other threads do with the file.
    pub(crate) fn read_at(file: &File, into: &mut [u8], offset: u64) -> io::Result<usize> {
        file.read_at(into, offset)
    }

    /// Runs `clean_up` when a signal is about to end the process, and holds its result until it has.
    ///
    /// A signal that the process was told to ignore, as by `nohup`, stays ignored.
    pub(crate) fn before_fatal_signals<T: 'static>(clean_up: fn() -> T) {
        let ignored = ignored_signals();
        let fatal = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|signal| ignored & (1 << (signal - 1)) == 0);
        // Once SIGXFSZ has a handler, a file that outgrows its limit is an error like any other.
        let Ok(mut signals) = signal_hook::iterator::Signals::new(fatal.chain([SIGXFSZ])) else { return };
        let _ = std::thread::Builder::new().spawn(move || {
            for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
                let _held = clean_up();
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
    }

    /// One bit per signal, the lowest for signal 1. Only Linux tells this to safe code; elsewhere SIGHUP is
    /// taken to be ignored, and so keeps whatever effect it has.
    fn ignored_signals() -> u64 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(1 << (SIGHUP - 1))
    }

    /// Whether an error says that the process or the system has too many files open.
    pub(crate) fn is_out_of_files(error: &io::Error) -> bool {
        const ENFILE: i32 = 23;
        const EMFILE: i32 = 24;
        matches!(error.raw_os_error(), Some(ENFILE | EMFILE))
    }

    /// The path that an archive names with these bytes.
    pub(crate) fn path_of_bytes(bytes: Vec<u8>) -> PathBuf {
        std::ffi::OsString::from_vec(bytes).into()
    }
}

#[cfg(windows)]
mod system {
    use std::fs::{File, Metadata};
    use std::io;
    use std::os::windows::fs::FileExt;
    use std::path::{Path, PathBuf};

    use super::FileId;

    pub(crate) const URL_OPENER: &[&str] = &["rundll32", "url.dll,FileProtocolHandler"];

    pub(crate) fn identify(path: &Path) -> io::Result<(FileId, Metadata)> {
        let handle = winapi_util::Handle::from_path_any(path)?;
        let information = winapi_util::file::information(&handle)?;
        let id = FileId(information.volume_serial_number(), information.file_index());
        Ok((id, handle.as_file().metadata()?))
    }

    /// An alternate data stream of NTFS.
    fn note_of(path: &Path) -> std::ffi::OsString {
        [path.as_os_str(), ":profconv.output".as_ref()].into_iter().collect()
    }

    /// Writing to any stream changes the file's time, so that is put back.
    pub(super) fn write_note(path: &Path, note: &[u8]) -> io::Result<()> {
        let modified = path.metadata()?.modified()?;
        std::fs::write(note_of(path), note)?;
        File::options().write(true).open(path)?.set_modified(modified)
    }

    pub(super) fn read_note(path: &Path) -> Option<Vec<u8>> {
        std::fs::read(note_of(path)).ok()
    }

    pub(crate) fn read_at(file: &File, into: &mut [u8], offset: u64) -> io::Result<usize> {
        file.seek_read(into, offset)
    }

    /// Windows has only Ctrl-C and Ctrl-Break, which end a process with `STATUS_CONTROL_C_EXIT`.
    pub(crate) fn before_fatal_signals<T: 'static>(clean_up: fn() -> T) {
        const STATUS_CONTROL_C_EXIT: u32 = 0xC000_013A;
        let _ = ctrlc::set_handler(move || {
            let _held = clean_up();
            std::process::exit(STATUS_CONTROL_C_EXIT.cast_signed());
        });
    }

    pub(crate) fn is_out_of_files(error: &io::Error) -> bool {
        const ERROR_TOO_MANY_OPEN_FILES: i32 = 4;
        error.raw_os_error() == Some(ERROR_TOO_MANY_OPEN_FILES)
    }

    pub(crate) fn path_of_bytes(bytes: Vec<u8>) -> PathBuf {
        String::from_utf8_lossy(&bytes).into_owned().into()
    }
}

//! What differs between operating systems.

use std::fs::Metadata;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

/// A device and an inode, which all paths to one file share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileId(u64, u64);

impl FileId {
    /// A `same_file::Handle` would keep every input open, and a run may have more than a process can.
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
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

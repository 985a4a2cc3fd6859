//! The files that may hold symbols, indexed by name and, on demand, by build id.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use walkdir::WalkDir;

use super::fit::same_build_id;
use super::object_file::ObjectFile;
use crate::text::base_name;

/// Where distributions install debug files.
const SYSTEM_DEBUG_DIRECTORY: &str = "/usr/lib/debug";

/// A file, or bytes in memory.
pub(super) trait ReadSeek: Read + Seek + Send + std::fmt::Debug {}
impl<T: Read + Seek + Send + std::fmt::Debug> ReadSeek for T {}

/// A file that may be a binary or a debug file. It is identified by its path.
#[derive(Clone, Default)]
pub(crate) struct CandidateFile {
    pub path: PathBuf,
    /// The contents of an archive member, which is named like `run.zip:bin/app`; other files are read from `path`.
    pub bytes: Option<Arc<[u8]>>,
}

impl CandidateFile {
    /// The file at `path`, if it is a regular one with contents. Paths come from profiles and binaries,
    /// and opening a FIFO, a device or one of the sizeless files in `/proc` can block or have effects.
    pub(super) fn on_disk(path: &Path) -> Option<Self> {
        let is_plain = fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0);
        is_plain.then(|| Self { path: path.into(), bytes: None })
    }

    /// The name for messages.
    pub(super) fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    /// The parts of the path from the last to the first. In `run.zip:app` the colon separates too.
    pub(super) fn parts_reversed(&self) -> Vec<String> {
        let separates = |c| std::path::is_separator(c) || (c == ':' && self.bytes.is_some());
        self.name().rsplit(separates).map(str::to_owned).collect()
    }

    pub(super) fn base_name(&self) -> String {
        self.parts_reversed().swap_remove(0)
    }

    /// The same file under the one name that all paths to it share.
    pub(super) fn canonical(&self) -> Self {
        Self { path: fs::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone()), ..self.clone() }
    }

    pub(super) fn reader(&self) -> io::Result<Box<dyn ReadSeek>> {
        Ok(match &self.bytes {
            Some(bytes) => Box::new(Cursor::new(Arc::clone(bytes))),
            None => Box::new(File::open(&self.path)?),
        })
    }

    /// The bytes from an offset on, if there are so many.
    pub(super) fn read(&self, offset: u64, size: u64) -> Option<Vec<u8>> {
        let mut reader = self.reader().ok()?;
        reader.seek(SeekFrom::End(0)).ok()?.checked_sub(offset)?.checked_sub(size)?;
        reader.seek(SeekFrom::Start(offset)).ok()?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size.try_into().ok()?).ok()?;
        reader.take(size).read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    /// The CRC-32 of the whole file, as `.gnu_debuglink` records it.
    pub(super) fn crc32(&self) -> Option<u32> {
        let mut reader = flate2::CrcReader::new(self.reader().ok()?);
        io::copy(&mut reader, &mut io::sink()).ok().map(|_| reader.crc().sum())
    }
}

/// The file at `path`, or all files below it.
pub(super) fn files_below(path: &Path) -> impl Iterator<Item = (CandidateFile, walkdir::DirEntry)> + use<> {
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().flatten();
    entries.filter_map(|entry| Some((CandidateFile::on_disk(entry.path())?, entry)))
}

/// Where a tree of files by build id has this one, if it is well formed: `.build-id/90/70c9df`.
fn in_tree(build_id: &str) -> Option<String> {
    let is_id = build_id.len() > 2 && build_id.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_id.then(|| format!(".build-id/{}/{}", &build_id[..2], &build_id[2..]))
}

/// The directory that a variable names, or else this one in the user's home.
fn user_directory(variable: &str, in_home: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(in_home)))
}

/// The directory in which perf keeps the files of a build.
pub(super) fn perf_cache(build_id: &str) -> Option<PathBuf> {
    Some(user_directory("PERF_BUILDID_DIR", ".debug")?.join(in_tree(build_id)?))
}

/// The binaries and debug files that perf, debuginfod's clients and the system keep for a build.
fn in_caches(build_id: &str) -> Vec<CandidateFile> {
    let Some(in_tree) = in_tree(build_id) else { return Vec::new() };
    let mut paths = Vec::new();
    if let Some(perf) = perf_cache(build_id) {
        paths.extend(["elf", "vdso", "debug"].map(|name| perf.join(name)));
    }
    let of_user = || Some(user_directory("XDG_CACHE_HOME", ".cache")?.join("debuginfod_client"));
    if let Some(debuginfod) = std::env::var_os("DEBUGINFOD_CACHE_PATH").map(PathBuf::from).or_else(of_user) {
        paths.extend(["executable", "debuginfo"].map(|name| debuginfod.join(build_id).join(name)));
    }
    paths.push(Path::new(SYSTEM_DEBUG_DIRECTORY).join(in_tree + ".debug"));
    paths.iter().filter_map(|path| CandidateFile::on_disk(path)).collect()
}

struct Listed {
    file: CandidateFile,
    /// Whether it was given by itself rather than found in a directory.
    is_named_directly: bool,
    /// Read when first needed.
    build_id: OnceLock<String>,
}

impl Listed {
    fn if_of_build(&self, build_id: &str) -> Option<CandidateFile> {
        let read = || ObjectFile::open(&self.file).map(|file| file.build_id).unwrap_or_default();
        let fits = !build_id.is_empty() && same_build_id(self.build_id.get_or_init(read), build_id);
        fits.then(|| self.file.clone())
    }
}

/// Every file in the locations to search, in the order of the locations and then of their paths.
#[derive(Default)]
pub(super) struct Catalog {
    files: Vec<Listed>,
    by_base_name: HashMap<String, Vec<CandidateFile>>,
}

impl Catalog {
    /// Lists the files in `locations` without opening any.
    pub(super) fn new(locations: &[CandidateFile]) -> Self {
        let mut catalog = Self::default();
        let mut add = |file: CandidateFile, is_named_directly, is_symlink: bool| {
            // The kernel records a link's target: `python3.11` for `python3`.
            let target = is_symlink.then(|| file.canonical().base_name());
            for name in target.into_iter().chain([file.base_name()]).dedup() {
                catalog.by_base_name.entry(name).or_default().push(file.clone());
            }
            catalog.files.push(Listed { file, is_named_directly, build_id: OnceLock::new() });
        };
        for location in locations {
            if location.bytes.is_some() {
                add(location.clone(), false, false);
            }
            for (file, entry) in files_below(&location.path) {
                add(file, entry.depth() == 0, entry.path_is_symlink());
            }
        }
        catalog
    }

    pub(super) fn named_directly(&self) -> impl Iterator<Item = CandidateFile> {
        self.files.iter().filter(|listed| listed.is_named_directly).map(|listed| listed.file.clone())
    }

    /// The files with the base name of `path`, those that share more of its directories first.
    pub(super) fn named_like(&self, path: &str) -> impl Iterator<Item = CandidateFile> + use<> {
        let parts = || path.rsplit(['/', '\\']);
        let files = self.by_base_name.get(base_name(path));
        files.into_iter().flatten().cloned().sorted_by_cached_key(|file| {
            Reverse(file.parts_reversed().iter().zip(parts()).skip(1).take_while(|(a, b)| a == b).count())
        })
    }

    /// The files with this build id, whatever they are called, and then those in caches. Reads the headers of all
    /// files, once.
    pub(super) fn with_build_id(&self, build_id: &str) -> impl Iterator<Item = CandidateFile> {
        self.files.iter().filter_map(move |listed| listed.if_of_build(build_id)).chain(in_caches(build_id))
    }

    /// Files that may hold the debug information of the build with this id, most likely first.
    pub(super) fn debug_files(&self, build_id: &str) -> impl Iterator<Item = CandidateFile> {
        let by_path = in_tree(build_id).into_iter().flat_map(|path| self.named_like(&(path + ".debug")));
        // Stripped libraries are the rule, so only likely files are opened on their behalf.
        let likely = self.files.iter().filter(|Listed { file, is_named_directly, .. }| {
            let has_extension =
                file.path.extension().is_some_and(|end| end == "debug" || end == "dbg" || end == "pdb");
            *is_named_directly
                || has_extension
                || file.path.parent().is_some_and(|parent| parent.ends_with("DWARF"))
        });
        let by_contents = likely.filter_map(move |listed| listed.if_of_build(build_id));
        by_path.chain(in_caches(build_id)).chain(by_contents)
    }

    /// The files that `binary` may mean where it names one that belongs to it: a debug file, a PDB or a split unit.
    pub(super) fn linked_files(
        &self,
        binary: &CandidateFile,
        path: &str,
    ) -> impl Iterator<Item = ObjectFile> + use<> {
        let name = base_name(path);
        let mut files = Vec::from_iter(CandidateFile::on_disk(path.as_ref()).filter(|_| path != name));
        if let Some(directory) = binary.path.parent().filter(|_| binary.bytes.is_none()) {
            let in_system =
                Path::new(SYSTEM_DEBUG_DIRECTORY).join(directory.strip_prefix("/").unwrap_or(directory));
            for directory in [directory, &directory.join(".debug"), &in_system] {
                files.extend(CandidateFile::on_disk(&directory.join(name)));
            }
        }
        files.into_iter().chain(self.named_like(path)).filter_map(|file| ObjectFile::open(&file).ok())
    }
}

//! The files that may hold symbols, indexed by name and, on demand, by build id.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use walkdir::WalkDir;

use super::SearchLocation;
use super::elf::Elf;
use super::fit::same_build_id;

/// Where distributions install debug files.
const SYSTEM_DEBUG_DIRECTORY: &str = "/usr/lib/debug";

/// A file that may be a binary or a debug file. It is identified by its path.
#[derive(Clone)]
pub(super) struct CandidateFile {
    path: PathBuf,
    /// The contents of an archive member; other files are read from `path`.
    bytes: Option<Arc<[u8]>>,
}

impl PartialEq for CandidateFile {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path && self.bytes.is_some() == other.bytes.is_some()
    }
}

impl Eq for CandidateFile {}

impl Hash for CandidateFile {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.path.hash(state);
    }
}

impl CandidateFile {
    /// The file at `path`, if it is a regular one with contents. Paths come from profiles and binaries,
    /// and opening a FIFO, a device or one of the sizeless files in `/proc` can block or have effects.
    pub(super) fn on_disk(path: &Path) -> Option<Self> {
        let is_plain = fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0);
        is_plain.then(|| Self::at(path))
    }

    pub(super) fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), bytes: None }
    }

    /// All its bytes, unless there are more than `limit`.
    pub(super) fn read(&self, limit: u64) -> Option<Vec<u8>> {
        match &self.bytes {
            Some(bytes) => (bytes.len() as u64 <= limit).then(|| bytes.to_vec()),
            None => (self.path.metadata().ok()?.len() <= limit).then(|| fs::read(&self.path).ok())?,
        }
    }

    /// The name for messages.
    pub(super) fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    /// The last part of the path.
    pub(super) fn base_name(&self) -> String {
        self.parts_reversed().into_iter().next().unwrap_or_default()
    }

    /// The same file under the one name that all paths to it share.
    pub(super) fn canonical(&self) -> Self {
        if self.bytes.is_none()
            && let Ok(path) = fs::canonicalize(&self.path)
        {
            return Self { path, bytes: None };
        }
        self.clone()
    }

    /// The directory that holds the file, unless it is in an archive.
    pub(super) fn directory(&self) -> Option<&Path> {
        self.path.parent().filter(|_| self.bytes.is_none())
    }

    /// Reads the ELF headers, or says why that fails.
    pub(super) fn open(&self) -> Result<Elf, String> {
        match &self.bytes {
            Some(bytes) => Elf::parse(Box::new(Cursor::new(Arc::clone(bytes)))),
            None => match File::open(&self.path) {
                Ok(file) => Elf::parse(Box::new(file)),
                Err(error) => Err(format!("it cannot be opened: {error}")),
            },
        }
    }

    /// The 16 bytes from an offset on.
    pub(super) fn bytes_at(&self, offset: u64) -> Option<[u8; 16]> {
        if let Some(bytes) = &self.bytes {
            return bytes.get(usize::try_from(offset).ok()?..)?.first_chunk().copied();
        }
        let mut bytes = [0; 16];
        let length = crate::platform::read_at(&File::open(&self.path).ok()?, &mut bytes, offset).ok()?;
        (length == bytes.len()).then_some(bytes)
    }

    /// The parts of the path from the last to the first. In `run.zip:app` the colon separates too.
    pub(super) fn parts_reversed(&self) -> Vec<String> {
        let separates = |c| std::path::is_separator(c) || (c == ':' && self.bytes.is_some());
        self.name().rsplit(separates).map(str::to_owned).collect()
    }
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
pub(super) fn in_caches(build_id: &str) -> Vec<CandidateFile> {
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

/// Every file in the locations to search, in the order of the locations and then of their paths.
#[derive(Default)]
pub(super) struct Catalog {
    files: Vec<CandidateFile>,
    by_base_name: HashMap<String, Vec<usize>>,
    named_directly: Vec<usize>,
    /// Each file's build id, read when first needed.
    build_ids: Vec<OnceLock<String>>,
}

impl Catalog {
    /// Lists the files in `locations` without opening any.
    pub(super) fn new(locations: &[SearchLocation]) -> Self {
        let mut catalog = Self::default();
        for location in locations {
            match location {
                SearchLocation::Memory { name, bytes } => {
                    catalog.add(CandidateFile { path: name.into(), bytes: Some(Arc::clone(bytes)) }, false);
                }
                SearchLocation::Path(path) => catalog.add_below(path),
            }
        }
        catalog
    }

    /// Adds the file at `path`, or all files below it.
    fn add_below(&mut self, path: &Path) {
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().flatten() {
            let Some(file) = CandidateFile::on_disk(entry.path()) else { continue };
            if entry.depth() == 0 {
                self.named_directly.push(self.files.len());
            }
            self.add(file, entry.path_is_symlink());
        }
    }

    fn add(&mut self, candidate: CandidateFile, is_symlink: bool) {
        // The kernel records a link's target: `python3.11` for `python3`.
        let target = is_symlink.then(|| candidate.canonical());
        let mut names: Vec<_> = target.iter().chain([&candidate]).map(CandidateFile::base_name).collect();
        names.dedup();
        for name in names {
            self.by_base_name.entry(name).or_default().push(self.files.len());
        }
        self.files.push(candidate);
        self.build_ids.push(OnceLock::new());
    }

    /// The files that were given one by one rather than found in a directory.
    pub(super) fn named_directly(&self) -> impl Iterator<Item = &CandidateFile> {
        self.named_directly.iter().map(|&index| &self.files[index])
    }

    /// The files with the base name of `path`, those that share more of its directories first.
    pub(super) fn named_like(&self, path: &str) -> Vec<CandidateFile> {
        let indices = path.rsplit('/').next().and_then(|name| self.by_base_name.get(name));
        let mut files: Vec<_> =
            indices.into_iter().flatten().map(|&index| self.files[index].clone()).collect();
        files.sort_by_cached_key(|file| {
            let parts = file.parts_reversed();
            let directories = parts.iter().zip(path.rsplit('/')).skip(1);
            Reverse(directories.take_while(|(a, b)| a == b).count())
        });
        files
    }

    /// The files with this build id, whatever they are called. Reads the headers of all files, once.
    pub(super) fn with_build_id(&self, build_id: &str) -> Vec<CandidateFile> {
        let indices = (0..self.files.len()).filter(|&index| self.has_build_id(index, build_id));
        indices.map(|index| self.files[index].clone()).collect()
    }

    /// Files that may hold the debug information of the build with this id, most likely first.
    pub(super) fn debug_files(&self, build_id: &str) -> impl Iterator<Item = CandidateFile> {
        let mut by_path =
            in_tree(build_id).map(|path| self.named_like(&(path + ".debug"))).unwrap_or_default();
        by_path.extend(in_caches(build_id));
        // Stripped libraries are the rule, so only likely files are opened on their behalf.
        let likely = (0..self.files.len()).filter(|&index| self.may_be_debug_file(index));
        let by_contents = likely.filter(move |&index| self.has_build_id(index, build_id));
        by_path.into_iter().chain(by_contents.map(|index| self.files[index].clone()))
    }

    fn may_be_debug_file(&self, index: usize) -> bool {
        let extension = self.files[index].path.extension().unwrap_or_default();
        extension == "debug" || extension == "dbg" || self.named_directly.binary_search(&index).is_ok()
    }

    /// The files that a `.gnu_debuglink` of `binary` to `name` may mean.
    pub(super) fn linked_files(&self, binary: &CandidateFile, name: &str) -> Vec<CandidateFile> {
        let name = name.rsplit('/').next().unwrap_or(name);
        let mut files = Vec::new();
        if let Some(directory) = binary.directory() {
            let in_system =
                Path::new(SYSTEM_DEBUG_DIRECTORY).join(directory.strip_prefix("/").unwrap_or(directory));
            for directory in [directory, &directory.join(".debug"), &in_system] {
                files.extend(CandidateFile::on_disk(&directory.join(name)));
            }
        }
        files.extend(self.named_like(name));
        files.retain(|file| file != binary);
        files
    }

    fn has_build_id(&self, index: usize, build_id: &str) -> bool {
        let read = || self.files[index].open().map(|elf| elf.headers.build_id).unwrap_or_default();
        !build_id.is_empty() && same_build_id(self.build_ids[index].get_or_init(read), build_id)
    }
}

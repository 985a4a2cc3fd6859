//! Finding a recorded source file below the roots that the user names. Nothing outside them is opened.
//!
//! `/ci/job/7/shop/cart.py` is looked for as `ROOT/ci/job/7/shop/cart.py`, and so on down to `ROOT/cart.py`.
//! Then any `cart.py` below a root is tried, those first whose path ends most like the recorded one.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use itertools::{Itertools, iproduct};
use walkdir::WalkDir;

use crate::error::Error;
use crate::matching::{Origin, classify};
use crate::text::decode_file;

/// A larger file is no source that anyone would read.
const MOST_BYTES: u64 = 16 << 20;
/// A search below the roots ends after this many entries, since a root may be a whole home directory.
const MOST_ENTRIES: usize = 200_000;
/// The most files that are tried for one recorded path.
const MOST_CANDIDATES: usize = 16;

pub(super) struct SourceRoots {
    /// Each as it was given, and without links.
    roots: Vec<(PathBuf, PathBuf)>,
    by_file_name: OnceCell<HashMap<OsString, Vec<PathBuf>>>,
}

impl SourceRoots {
    pub(super) fn new(roots: &[PathBuf]) -> Result<Self, Error> {
        let mut checked = Vec::new();
        for root in roots {
            let real = root.canonicalize().and_then(|real| real.read_dir().map(|_| real));
            let real = real.map_err(|error| {
                Error::Missing(format!("the option `source_root` {}: {error}", root.display()))
            })?;
            checked.push((root.clone(), real));
        }
        Ok(Self { roots: checked, by_file_name: OnceCell::new() })
    }

    /// The files that may be the recorded one, the likeliest first, each with its text.
    pub(super) fn candidates(&self, recorded: &str) -> impl Iterator<Item = (PathBuf, String)> {
        let (origin, known_part) = classify(recorded);
        // A library's file is one with all of its path inside the library: not any `utils.py` will do.
        let is_library = matches!(origin, Origin::StandardLibrary | Origin::ThirdParty);
        let least = if is_library { names(&known_part).len().max(1) } else { 1 };
        let path = match origin {
            Origin::None => String::new(),
            _ if is_library && !recorded.starts_with('<') => recorded.replace('\\', "/"),
            _ => known_part,
        };
        let names: Vec<OsString> = names(&path).into_iter().map(OsString::from).collect();
        let endings =
            (least..=names.len()).rev().map(|length| PathBuf::from_iter(&names[names.len() - length..]));
        let at_endings =
            iproduct!(endings, &self.roots).map(|(ending, (root, _))| root.join(ending)).collect_vec();
        // The roots are walked only if none of those will do.
        let found = std::iter::once(names).flat_map(move |names| self.search(&names, least));
        let candidates = at_endings.into_iter().chain(found);
        candidates.filter_map(|path| self.read(&path).map(|text| (path, text))).take(MOST_CANDIDATES)
    }

    /// The files below the roots that end in at least `least` of these names, those with the most first.
    fn search(&self, names: &[OsString], least: usize) -> Vec<PathBuf> {
        let Some(file_name) = names.last() else { return Vec::new() };
        let shared =
            |path: &PathBuf| path.iter().rev().zip(names.iter().rev()).take_while(|(a, b)| a == b).count();
        let namesakes = self.by_file_name.get_or_init(|| self.walk()).get(file_name);
        let found = namesakes.into_iter().flatten().filter(|path| shared(path) >= least);
        found.cloned().sorted_by_key(|path| Reverse(shared(path))).collect()
    }

    fn walk(&self) -> HashMap<OsString, Vec<PathBuf>> {
        let entries = self.roots.iter().flat_map(|(root, _)| {
            let walk = WalkDir::new(root).sort_by_file_name().into_iter();
            walk.filter_entry(|entry| entry.file_name() != ".git").take(MOST_ENTRIES).flatten()
        });
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.map(|file| (file.file_name().to_owned(), file.into_path())).into_group_map()
    }

    /// The text of a regular file that is below a root, also once links are followed.
    fn read(&self, path: &Path) -> Option<String> {
        let real = path.canonicalize().ok()?;
        let metadata = real.metadata().ok()?;
        let is_inside = self.roots.iter().any(|(_, root)| real.starts_with(root));
        if !is_inside || !metadata.is_file() || metadata.len() > MOST_BYTES {
            return None;
        }
        Some(decode_file(&std::fs::read(real).ok()?).into_owned())
    }
}

/// A path's directories and file name, without a root, `.` or `..`.
fn names(path: &str) -> Vec<&OsStr> {
    let name = |component| match component {
        Component::Normal(name) => Some(name),
        _ => None,
    };
    Path::new(path).components().filter_map(name).collect()
}

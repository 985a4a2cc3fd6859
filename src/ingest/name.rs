//! What an input is called, and where it is.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::packing;
use crate::formats::InputFormat;
use crate::platform::FileId;

/// The number of a file's job, and then its number in each archive that holds it. Names need not be distinct.
pub(super) type Position = Vec<usize>;

/// A file, or a member of an archive.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Name {
    /// As messages show it: `runs/a.prof`, `run.zip:prof/a.prof`.
    pub text: Arc<str>,
    /// The file that is or holds it, or the empty path. A URL stands as a path: `/s3/bucket/a.prof`.
    #[serde(with = "packing::path")]
    pub file: PathBuf,
    /// Whether that file is on no disk, and has to be fetched.
    pub is_remote: bool,
    pub id: Option<FileId>,
    /// Its path below the directory that was named, with archives as directories.
    #[serde(with = "packing::path")]
    pub inner: PathBuf,
    /// For a member, its path below the file on disk.
    #[serde(with = "packing::path")]
    member: PathBuf,
    pub is_named: bool,
    pub position: Position,
}

/// A path as text. Bytes that are not UTF-8 are spelled out, so that two paths stay two.
fn shown(path: &Path) -> String {
    let chunks = path.as_os_str().as_encoded_bytes().utf8_chunks();
    chunks
        .fold(String::new(), |text, chunk| text + chunk.valid() + &chunk.invalid().escape_ascii().to_string())
}

impl Name {
    pub(super) fn given(text: &str) -> Self {
        Self {
            text: text.into(),
            inner: text.trim_matches(['<', '>']).into(),
            is_named: true,
            ..Self::default()
        }
    }

    pub(super) fn on_disk(path: &Path, inner: &Path, is_named: bool) -> Self {
        Self { text: shown(path).into(), file: path.into(), inner: inner.into(), is_named, ..Self::default() }
    }

    pub(super) fn remote(url: &str, inner: &Path, is_named: bool) -> Self {
        let file = Path::new("/").join(url.replace(':', "/"));
        Self { text: url.into(), is_remote: true, ..Self::on_disk(&file, inner, is_named) }
    }

    pub(super) fn member(&self, number: usize, path: &Path) -> Self {
        let text = format!("{}:{}", self.text, shown(path.strip_prefix(".").unwrap_or(path))).into();
        let path: PathBuf =
            path.components().filter(|part| matches!(part, std::path::Component::Normal(_))).collect();
        let inner = if self.is_named { path.clone() } else { self.inner.join(&path) };
        let position = [&self.position[..], &[number]].concat();
        Self { text, inner, member: self.member.join(path), is_named: false, position, ..self.clone() }
    }

    pub(super) fn is_member(&self) -> bool {
        !self.member.as_os_str().is_empty()
    }

    /// Whether it is a regular file of its own, and no member, pipe or URL.
    pub(super) fn is_on_disk(&self) -> bool {
        self.id.is_some() && !self.is_member()
    }

    /// Its path as it was found, with archives as directories.
    pub(super) fn place(&self) -> PathBuf {
        if self.is_member() { self.file.join(&self.member) } else { self.file.clone() }
    }

    /// The directory or archive that was named.
    pub(super) fn root(&self) -> PathBuf {
        self.place().ancestors().nth(self.inner.iter().count()).unwrap_or(Path::new("")).to_owned()
    }

    /// Its text without its last component.
    pub(super) fn directory(&self) -> &str {
        self.text.rsplit_once(std::path::is_separator).map_or("", |(directory, _)| directory)
    }

    /// The [place of its lot](crate::ir::Lot::place): the child of the directory that was named. The runs of a
    /// named archive may lie deeper, so each member of that is a lot of its own.
    pub(super) fn lot(&self, has_runs: bool) -> PathBuf {
        match self.inner.iter().next() {
            Some(_) if has_runs && self.inner == self.member => self.inner.clone(),
            Some(child) if has_runs => child.into(),
            _ => PathBuf::new(),
        }
    }

    /// What it shares with the other files of its run. In a named archive, that is taken to be its directory.
    pub(super) fn run_of_history(&self) -> PathBuf {
        let lot = self.lot(true);
        if lot.iter().count() > 1 { lot.parent().map(Path::to_owned).unwrap_or_default() } else { lot }
    }

    /// Its absolute path, with archives as directories.
    pub(super) fn absolute(&self) -> PathBuf {
        let path = &*self.file;
        let directory =
            path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let file = match self.is_remote {
            true => path.to_owned(),
            false => {
                directory.canonicalize().unwrap_or_default().join(path.file_name().unwrap_or("-".as_ref()))
            }
        };
        if self.is_member() { file.join(&self.member) } else { file }
    }

    /// Its last component, without the extension of a compressed file.
    pub(super) fn base(&self) -> &str {
        let separates = |letter| std::path::is_separator(letter) || letter == ':' && self.is_member();
        let base = self.text.rsplit(separates).next().unwrap_or_default();
        base.strip_suffix(".gz").or(base.strip_suffix(".zst")).unwrap_or(base)
    }

    /// Whether it was named as an input, or is named like a profile.
    pub(super) fn is_expected(&self) -> bool {
        self.is_named || InputFormat::is_usual_name(self.base()) || InputFormat::is_usual_name(&self.text)
    }
}

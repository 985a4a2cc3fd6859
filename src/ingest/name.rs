//! What an input is called, and where it is.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::formats::InputFormat;
use crate::platform::FileId;

/// A file, or a member of an archive.
#[derive(Clone, Debug)]
pub(super) struct Name {
    /// As messages show it: `runs/a.prof`, `run.zip:prof/a.prof`.
    pub text: Arc<str>,
    /// The file on disk that is or holds it.
    disk: Option<Arc<Path>>,
    pub id: Option<FileId>,
    /// Its path below the directory that was named, with archives as directories.
    pub inner: PathBuf,
    /// For a member, its path below the file on disk.
    member: PathBuf,
    pub is_named: bool,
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
            disk: None,
            id: None,
            inner: text.trim_matches(['<', '>']).into(),
            member: PathBuf::new(),
            is_named: true,
        }
    }

    pub(super) fn on_disk(path: &Path, inner: &Path, is_named: bool) -> Self {
        Self {
            text: shown(path).into(),
            disk: Some(path.into()),
            id: None,
            inner: inner.into(),
            member: PathBuf::new(),
            is_named,
        }
    }

    pub(super) fn member(&self, path: &Path) -> Self {
        let text = format!("{}:{}", self.text, shown(path.strip_prefix(".").unwrap_or(path))).into();
        let path: PathBuf =
            path.components().filter(|part| matches!(part, std::path::Component::Normal(_))).collect();
        let inner = if self.is_named { path.clone() } else { self.inner.join(&path) };
        Self {
            text,
            disk: self.disk.clone(),
            id: self.id,
            inner,
            member: self.member.join(path),
            is_named: false,
        }
    }

    /// The file on disk that is or holds it, or the empty path.
    pub(super) fn path(&self) -> &Path {
        self.disk.as_deref().unwrap_or(Path::new(""))
    }

    pub(super) fn is_member(&self) -> bool {
        !self.member.as_os_str().is_empty()
    }

    /// Its absolute path, with archives as directories.
    pub(super) fn absolute(&self) -> PathBuf {
        let path = self.path();
        let directory =
            path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let file =
            directory.canonicalize().unwrap_or_default().join(path.file_name().unwrap_or("-".as_ref()));
        if self.is_member() { file.join(&self.member) } else { file }
    }

    /// Its last component, without the extension of a compressed file.
    pub(super) fn base(&self) -> &str {
        let base =
            if self.is_member() { self.text.rsplit(['/', ':']).next() } else { self.text.rsplit('/').next() };
        let base = base.unwrap_or_default();
        base.strip_suffix(".gz").or(base.strip_suffix(".zst")).unwrap_or(base)
    }

    /// Whether it was named as an input, or is named like a profile.
    pub(super) fn is_expected(&self) -> bool {
        self.is_named || InputFormat::is_usual_name(self.base()) || InputFormat::is_usual_name(&self.text)
    }
}

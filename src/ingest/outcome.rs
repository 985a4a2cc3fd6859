//! How each file ended, and the account that is made of that.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Reading, symbols};
use crate::error::Error;
use crate::formats::InputFormat;
use crate::ir::{Account, Entry, Profile, Source, Status};
use crate::platform::FileId;
use crate::symbolize::Finding;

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
    let chunks = path.as_os_str().as_bytes().utf8_chunks();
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

pub(super) struct Outcome {
    pub name: Name,
    pub status: Status,
    pub format: Option<&'static str>,
    pub messages: Vec<String>,
    /// A skipped file that the user should hear of all the same.
    pub is_loud: bool,
    pub is_remark: bool,
    /// The recordings that it brought.
    pub sources: Vec<Source>,
    pub notes: Vec<String>,
}

impl Outcome {
    pub(super) fn new(name: Name, status: Status) -> Self {
        Self {
            name,
            status,
            format: None,
            messages: Vec::new(),
            is_loud: false,
            is_remark: false,
            sources: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub(super) fn ended(name: Name, status: Status, reason: String) -> Self {
        Self { messages: vec![reason], ..Self::new(name, status) }
    }

    /// A file that is no profile has failed if it was expected to be one.
    pub(super) fn unrecognised(name: Name, reason: &str) -> Self {
        let status = if name.is_expected() { Status::Failed } else { Status::Skipped };
        Self::ended(name, status, reason.into())
    }

    /// A warning about a file, which has an outcome of its own besides.
    pub(super) fn remark(name: Name, warning: String) -> Self {
        Self { is_remark: true, ..Self::ended(name, Status::Skipped, warning) }
    }

    pub(super) fn loud(self, is_loud: bool) -> Self {
        Self { is_loud, ..self }
    }

    pub(super) fn counts(&self) -> bool {
        matches!(self.status, Status::Read | Status::Partial)
    }
}

pub(super) fn conclude(
    mut profile: Result<Profile, Error>,
    mut outcomes: Vec<Outcome>,
    directories: Vec<PathBuf>,
    findings: Vec<Finding>,
) -> Reading {
    outcomes
        .sort_by(|a, b| (&a.name.text, a.status, &a.messages).cmp(&(&b.name.text, b.status, &b.messages)));
    let mut account = Account { directories, ..Account::default() };
    let mut sources = Vec::new();
    let mut notes = Vec::new();
    for mut outcome in outcomes {
        let name = outcome.name;
        if outcome.is_remark {
            account.warnings.push(format!("{}: {}", name.text, outcome.messages.join("; ")));
            continue;
        }
        if outcome.is_loud && outcome.status == Status::Skipped {
            account.warnings.push(format!("{}: skipped: {}", name.text, outcome.messages.join("; ")));
        }
        sources.append(&mut outcome.sources);
        notes.append(&mut outcome.notes);
        account.entries.push(Entry {
            path: name.text.to_string(),
            status: outcome.status,
            format: outcome.format.map(String::from),
            named: name.is_named,
            messages: outcome.messages,
            file: name.id.map(|_| name.path().to_owned()),
            file_id: name.id,
            inner_path: name.inner,
        });
    }
    sources.sort();
    notes.sort();
    notes.dedup();
    if let Ok(profile) = &mut profile {
        profile.about.sources = Arc::new(sources);
        profile.about.notes = notes;
        symbols::report(profile, findings, &mut account);
    }
    let account = Arc::new(account);
    if let Ok(profile) = &mut profile {
        profile.about.account = account.clone();
    }
    Reading { account, profile }
}

//! Profiles and the state of a run as bytes, for another process of the same release. It is compressed JSON
//! of private types, so it is not for storing.

use std::ffi::OsString;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::ReadOptions;
use super::discover::{Job, Origin};
use super::name::Name;
use crate::error::Error;
use crate::formats::json::document::Document;
use crate::formats::reading::{Caches, Sink};
use crate::formats::{InputFormat, json};
use crate::ir::{Account, Builder, Entry, Profile, Status};
use crate::limits::Budget;
use crate::platform::FileId;

const RELEASE: &str = concat!("profconv ", env!("CARGO_PKG_VERSION"), "\n");

pub(super) fn pack(value: &impl Serialize) -> Result<Vec<u8>, Error> {
    let mut encoder = zstd::Encoder::new(Vec::from(RELEASE), 1)?;
    encoder.include_checksum(true)?;
    let mut out = BufWriter::new(encoder);
    serde_json::to_writer(&mut out, value).map_err(io::Error::from)?;
    Ok(out.into_inner().map_err(|error| error.into_error())?.finish()?)
}

pub(super) fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    let compressed =
        bytes.strip_prefix(RELEASE.as_bytes()).ok_or_else(|| misfit("they begin differently"))?;
    let text = zstd::decode_all(compressed).map_err(misfit)?;
    serde_json::from_slice(&text).map_err(misfit)
}

pub(super) fn misfit(cause: impl std::fmt::Display) -> Error {
    let message = format!("these bytes are damaged, or were not packed by {}: {cause}", RELEASE.trim_end());
    io::Error::new(io::ErrorKind::InvalidData, message).into()
}

#[derive(Serialize, Deserialize)]
struct PackedProfile<D> {
    document: D,
    entries: Vec<PackedEntry>,
    warnings: Vec<String>,
    details: Vec<String>,
    directories: Vec<PackedPath>,
}

impl Profile {
    /// The profile and its account, for [`from_bytes`](Self::from_bytes) in another process of the same
    /// release. To store a profile, write it as `json`. As there, it should not be shaped yet.
    ///
    /// # Errors
    /// If the compressor gets no memory.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let account = self.account();
        pack(&PackedProfile {
            document: json::AsDocument(self),
            entries: account.entries.iter().cloned().map(PackedEntry).collect(),
            warnings: account.warnings.clone(),
            details: account.details.clone(),
            directories: account.directories.iter().map(|path| PackedPath::of(path)).collect(),
        })
    }

    /// The profile that [`to_bytes`](Self::to_bytes) packed. The limits on input files do not apply, so the
    /// bytes must come from a process that you trust.
    ///
    /// # Errors
    /// If they are damaged, or of another release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let PackedProfile { document, entries, warnings, details, directories } =
            unpack::<PackedProfile<Document>>(bytes)?;
        let labels = vec!["source".into(), "format".into()];
        let context = ReadOptions { labels, all_labels: true, ..ReadOptions::default() }.context()?;
        let mut builder = Builder::default();
        let mut caches = Caches::default();
        let budget = Budget::new(1 << 50);
        let mut sink = Sink::new(&mut builder, &mut caches, &context, &budget, &[]);
        json::stage(document, &mut sink).map_err(misfit)?;
        let (sources, notes) = sink.findings.stored.unwrap_or_default();
        Builder::commit(&mut [&mut builder])?;

        let mut profile = builder.finish()?;
        profile.about.sources = Arc::new(sources);
        profile.about.notes = notes;
        profile.about.account = Arc::new(Account {
            entries: entries.into_iter().map(|PackedEntry(entry)| entry).collect(),
            warnings,
            details,
            directories: directories.into_iter().map(PathBuf::from).collect(),
        });
        Ok(profile)
    }
}

#[derive(Serialize, Deserialize)]
struct PackedEntry(#[serde(with = "WholeEntry")] Entry);

/// An [`Entry`] with the fields that a report leaves out.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Entry")]
struct WholeEntry {
    path: String,
    status: Status,
    format: Option<String>,
    messages: Vec<String>,
    named: bool,
    #[serde(with = "path")]
    inner_path: PathBuf,
    #[serde(with = "optional_path")]
    file: Option<PathBuf>,
    is_stale_output: bool,
    file_id: Option<FileId>,
}

/// The job of a whole file, whose name says where it is.
#[derive(Serialize, Deserialize)]
pub(super) struct PackedJob {
    name: Name,
    bytes: u64,
    only: Option<Vec<String>>,
}

impl From<Job> for PackedJob {
    fn from(Job { name, bytes, only, .. }: Job) -> Self {
        let only = only.map(|names| names.iter().map(|name| name.to_string()).collect());
        Self { name, bytes, only }
    }
}

impl From<PackedJob> for Job {
    fn from(PackedJob { name, bytes, only }: PackedJob) -> Self {
        let origin = if name.is_remote { Origin::Remote } else { Origin::File(name.path().into()) };
        let only = only.map(|names| Arc::new(names.into_iter().map(Arc::from).collect()));
        Self { name, origin, bytes, only }
    }
}

/// serde refuses a path that is not UTF-8.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum PackedPath {
    Text(String),
    Raw(OsString),
}

impl PackedPath {
    fn of(path: &Path) -> Self {
        path.to_str().map_or_else(|| Self::Raw(path.into()), |text| Self::Text(text.into()))
    }
}

impl From<PackedPath> for PathBuf {
    fn from(path: PackedPath) -> Self {
        match path {
            PackedPath::Text(text) => text.into(),
            PackedPath::Raw(raw) => raw.into(),
        }
    }
}

pub(super) mod path {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        PackedPath::of(path).serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>, P: From<PathBuf>>(from: D) -> Result<P, D::Error> {
        Ok(PathBuf::from(PackedPath::deserialize(from)?).into())
    }
}

mod optional_path {
    use super::*;

    pub(super) fn serialize<S: Serializer>(path: &Option<PathBuf>, to: S) -> Result<S::Ok, S::Error> {
        path.as_deref().map(PackedPath::of).serialize(to)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<PathBuf>, D::Error> {
        Ok(Option::<PackedPath>::deserialize(from)?.map(PathBuf::from))
    }
}

pub(super) mod text {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(text: &str, to: S) -> Result<S::Ok, S::Error> {
        text.serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Arc<str>, D::Error> {
        Ok(String::deserialize(from)?.into())
    }
}

/// A format goes by its name.
pub(super) mod format {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(format: &InputFormat, to: S) -> Result<S::Ok, S::Error> {
        format.name.serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<&'static InputFormat, D::Error> {
        InputFormat::named(&String::deserialize(from)?).map_err(D::Error::custom)
    }
}

/// Under this name, serde does not try to borrow it from the bytes.
pub(super) type FormatName = &'static str;

pub(super) fn format_name<'de, D: Deserializer<'de>>(from: D) -> Result<Option<FormatName>, D::Error> {
    let Some(name) = Option::<String>::deserialize(from)? else { return Ok(None) };
    Ok(Some(InputFormat::named(&name).map_err(D::Error::custom)?.name))
}

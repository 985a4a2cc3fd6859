//! Profiles and the state of a run as bytes, for another process of the same release. They are of private
//! types, so they are not for storing.

use std::ffi::OsString;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::Error;
use crate::ir::{About, Account, Entry, Packed, Profile, Recording};
use crate::platform::FileId;

const RELEASE: &str = concat!("profconv ", env!("CARGO_PKG_VERSION"), "\n");

/// The value as compressed JSON.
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

/// Several packed parts as one run of bytes.
pub(super) fn bundle(parts: &impl Serialize) -> Result<Vec<u8>, Error> {
    postcard::to_stdvec(parts).map_err(misfit)
}

pub(super) fn unbundle<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    postcard::from_bytes(bytes).map_err(misfit)
}

pub(super) fn misfit(cause: impl std::fmt::Display) -> Error {
    let message = format!("these bytes are damaged, or were not packed by {}: {cause}", RELEASE.trim_end());
    io::Error::new(io::ErrorKind::InvalidData, message).into()
}

#[derive(Serialize, Deserialize)]
struct PackedAbout {
    recordings: Arc<Vec<Recording>>,
    notes: Vec<String>,
    entries: Vec<PackedEntry>,
    /// The account's warnings, notes and details.
    messages: [Vec<String>; 3],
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
        let about = pack(&PackedAbout {
            recordings: self.about.recordings.clone(),
            notes: self.about.notes.clone(),
            entries: account.entries.iter().map(packed_entry).collect(),
            messages: [&account.warnings, &account.notes, &account.details].map(Vec::clone),
            directories: account.directories.iter().map(|path| PackedPath::of(path)).collect(),
        })?;
        bundle(&(about, Packed::of(self)))
    }

    /// The profile that [`to_bytes`](Self::to_bytes) packed. The limits on input files do not apply, so the
    /// bytes must come from a process that you trust.
    ///
    /// # Errors
    /// If they are damaged, or of another release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (about, costs): (Vec<u8>, Packed) = unbundle(bytes)?;
        let about: PackedAbout = unpack(&about)?;
        let [warnings, notes, details] = about.messages;
        let account = Arc::new(Account {
            entries: about.entries.into_iter().map(unpacked_entry).collect(),
            warnings,
            notes,
            details,
            directories: about.directories.into_iter().map(PathBuf::from).collect(),
        });
        let about = About { recordings: about.recordings, notes: about.notes, account, ..About::default() };
        Ok(Self { about, ..costs.unpack().map_err(misfit)? })
    }
}

/// An entry, and the fields of it that a report leaves out: its inner path, its file, and the id of that.
type PackedEntry = (Entry, PackedPath, Option<PackedPath>, Option<FileId>);

fn packed_entry(entry: &Entry) -> PackedEntry {
    let file = entry.file.as_deref().map(PackedPath::of);
    (entry.clone(), PackedPath::of(&entry.inner_path), file, entry.file_id)
}

fn unpacked_entry((entry, inner_path, file, file_id): PackedEntry) -> Entry {
    Entry { inner_path: inner_path.into(), file: file.map(PathBuf::from), file_id, ..entry }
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

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<PathBuf, D::Error> {
        PackedPath::deserialize(from).map(PathBuf::from)
    }
}

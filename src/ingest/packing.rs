//! Profiles and the state of a run as bytes, for another process of the same release. They are of private
//! types, so they are not for storing.

use std::ffi::OsString;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::Error;
use crate::ir::{About, Account, Entry, Packed, Profile};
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

/// An entry, and the fields of it that a report leaves out: its inner path, its file, and the id of that.
type PackedEntry = (Entry, OsString, Option<OsString>, Option<FileId>);

impl Profile {
    /// The profile and its account, for [`from_bytes`](Self::from_bytes) in another process of the same
    /// release. To store a profile, write it as `json`. As there, it should not be shaped yet.
    ///
    /// # Errors
    /// If the compressor gets no memory.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let Account { entries, warnings, notes, details, directories } = self.account();
        let packed = |entry: &Entry| -> PackedEntry {
            (
                entry.clone(),
                entry.inner_path.clone().into(),
                entry.file.clone().map(Into::into),
                entry.file_id,
            )
        };
        let entries = Vec::from_iter(entries.iter().map(packed));
        let directories = Vec::from_iter(directories.iter().map(|path| path.as_os_str()));
        let account = (entries, warnings, notes, details, directories);
        let about = pack(&(&self.about.recordings, &self.about.notes, account))?;
        bundle(&(about, Packed::of(self)))
    }

    /// The profile that [`to_bytes`](Self::to_bytes) packed. The limits on input files do not apply, so the
    /// bytes must come from a process that you trust.
    ///
    /// # Errors
    /// If they are damaged, or of another release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (about, costs): (Vec<u8>, Packed) = unbundle(bytes)?;
        let (recordings, notes_of_profile, account) = unpack(&about)?;
        let (entries, warnings, notes, details, directories): (Vec<PackedEntry>, _, _, _, Vec<OsString>) =
            account;
        let unpacked = |(entry, inner_path, file, file_id): PackedEntry| Entry {
            inner_path: inner_path.into(),
            file: file.map(PathBuf::from),
            file_id,
            ..entry
        };
        let entries = entries.into_iter().map(unpacked).collect();
        let directories = directories.into_iter().map(PathBuf::from).collect();
        let account = Arc::new(Account { entries, warnings, notes, details, directories });
        let about = About { recordings, notes: notes_of_profile, account, ..About::default() };
        Ok(Self { about, ..costs.unpack().map_err(misfit)? })
    }
}

/// serde refuses a path that is not UTF-8, so such a one goes as the system's own string.
pub(super) mod path {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        if path.to_str().is_some() { path.serialize(to) } else { path.as_os_str().serialize(to) }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<PathBuf, D::Error> {
        let value = serde_json::Value::deserialize(from)?;
        let raw = |_| OsString::deserialize(&value).map(PathBuf::from);
        PathBuf::deserialize(&value).or_else(raw).map_err(serde::de::Error::custom)
    }
}

//! zip and tar files, read as directories. Nothing is unpacked to disk.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use zip::ZipArchive;

use crate::formats::reading::{Bounded, Input, Seekable};
use crate::limits::{Budget, HOW_TO_LIFT, MEMBERS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Zip,
    Tar,
}

impl Kind {
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
            return Some(Self::Zip);
        }
        head.get(257..263)
            .filter(|magic| matches!(*magic, b"ustar\0" | b"ustar ") && head[..257].contains(&0))
            .map(|_| Self::Tar)
    }
}

/// A file in a zip, which any thread can read.
#[derive(Clone)]
pub(super) struct ZipMember {
    archive: ZipArchive<Seekable>,
    index: usize,
    pub budget: Arc<Budget>,
    /// The layers around it.
    pub layers: usize,
}

impl ZipMember {
    pub(super) fn open<T>(&self, read: impl FnOnce(Input) -> T) -> io::Result<T> {
        let mut archive = self.archive.clone();
        Ok(read(Input::new(Bounded(archive.by_index(self.index)?, &self.budget))))
    }
}

fn count_member(budget: &Budget) -> io::Result<()> {
    let too_many = || format!("it has more than the limit of {MEMBERS} members; {HOW_TO_LIFT}");
    if budget.add_member() { Ok(()) } else { Err(io::Error::other(too_many())) }
}

/// A zip's regular files, each with its path and unpacked size. Its table of contents is at its end.
pub(super) fn zip_members(
    input: &mut Input,
    budget: &Arc<Budget>,
    layers: usize,
) -> io::Result<Vec<(PathBuf, u64, ZipMember)>> {
    let mut archive = ZipArchive::new(input.random_access(budget)?)?;
    let mut members = Vec::new();
    for index in 0..archive.len() {
        count_member(budget)?;
        let file = archive.by_index_raw(index)?;
        if !file.is_file() {
            continue;
        }
        let path = PathBuf::from(file.name()?.replace('\\', "/"));
        // Sizes are added up to share out the work, and a file can claim any.
        let size = file.size().min(1 << 40);
        drop(file);
        let member = ZipMember { archive: archive.clone(), index, budget: budget.clone(), layers };
        members.push((path, size, member));
    }
    Ok(members)
}

/// A member of a tar, which fails if the archive ends inside it.
struct Exact<R>(R, u64);

impl<R: Read> Read for Exact<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.read(into)?;
        self.1 = self.1.saturating_sub(bytes as u64);
        let is_cut = bytes == 0 && self.1 > 0 && !into.is_empty();
        if is_cut { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(bytes) }
    }
}

/// Calls `visit` with each regular file of a tar, in turn.
pub(super) fn tar_members(
    input: &mut Input,
    budget: &Budget,
    mut visit: impl FnMut(&Path, Input) -> io::Result<()>,
) -> io::Result<()> {
    use tar::EntryType::{Continuous, GNULongLink, GNULongName, Regular, XHeader};
    let mut archive = tar::Archive::new(&mut *input);
    let mut long_name = None;
    // Raw entries, since the crate would hold a name of any length in memory.
    for entry in archive.entries()?.raw(true) {
        let mut entry = entry?;
        count_member(budget)?;
        match entry.header().entry_type() {
            kind @ (GNULongName | XHeader) => {
                let mut text = Vec::new();
                entry.by_ref().take(1 << 16).read_to_end(&mut text)?;
                let mut extensions = tar::PaxExtensions::new(&text).map_while(Result::ok);
                let name = if kind == XHeader {
                    extensions.find(|pair| pair.key_bytes() == b"path").map(|pair| pair.value_bytes())
                } else {
                    text.split(|&byte| byte == 0).next()
                };
                long_name = name.map(<[u8]>::to_vec).or(long_name);
            }
            GNULongLink => {}
            Regular | Continuous => {
                let name = long_name.take().unwrap_or_else(|| entry.path_bytes().into_owned());
                let size = entry.size();
                visit(&crate::platform::path_of_bytes(name), Input::new(Exact(entry, size)))?;
            }
            _ => long_name = None,
        }
    }
    // A tar ends in two empty blocks, of which the crate has read one. Reading on also checks gzip's sum.
    match io::copy(input, &mut io::sink())? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(()),
    }
}

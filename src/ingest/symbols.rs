//! `--symbols`: where the symbolizer looks.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::archive::{self, Kind};
use super::unpack;
use crate::error::Error;
use crate::formats::reading::{Input, Seekable};
use crate::limits::Budget;
use crate::symbolize::SearchLocation;

const ELF_MAGIC: &[u8] = b"\x7fELF";

/// The locations to search. The ELF files of an archive are read into memory.
pub(super) fn search_locations(paths: &[PathBuf]) -> Result<Vec<SearchLocation>, Error> {
    let mut locations = Vec::new();
    for path in paths {
        let packed = packed_binaries(path)
            .map_err(|error| Error::Missing(format!("the option `symbols` {}: {error}", path.display())))?;
        if packed.is_empty() {
            locations.push(SearchLocation::Path(path.clone()));
        }
        locations.extend(packed);
    }
    Ok(locations)
}

/// The binaries in an archive or a compressed file. A directory or a plain binary has none.
fn packed_binaries(path: &Path) -> io::Result<Vec<SearchLocation>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Ok(Vec::new());
    }
    let file = Arc::new(File::open(path)?);
    let mut input = Input::from_seekable(Seekable::file(file, 0..metadata.len()));
    if input.fill(ELF_MAGIC.len()).starts_with(ELF_MAGIC) || path.ends_with("kallsyms") {
        return Ok(Vec::new());
    }
    let mut unpacker = Unpacker { budget: &Arc::new(Budget::new(metadata.len())), binaries: Vec::new() };
    unpacker.collect(input, path.display().to_string(), 0)?;
    Ok(unpacker.binaries)
}

struct Unpacker<'a> {
    budget: &'a Arc<Budget>,
    binaries: Vec<SearchLocation>,
}

impl Unpacker<'_> {
    /// Keeps the binaries of a file that lies so many `layers` of compression and archives deep.
    fn collect(&mut self, input: Input, name: String, mut layers: usize) -> io::Result<()> {
        let budget = self.budget;
        let mut input = unpack::plain(input, budget, &mut layers)?;
        let kind = Kind::of(input.head().bytes);
        unpack::descend(&mut layers)?;
        let member_name = |path: &Path| format!("{name}:{}", path.display());
        match kind {
            Some(Kind::Tar) => {
                let mut result = Ok(());
                archive::tar_members(&mut input, budget, |path, member| {
                    if result.is_ok() {
                        result = self.collect(member, member_name(path), layers);
                    }
                })?;
                result?;
            }
            Some(Kind::Zip) => {
                for (path, _, file) in archive::zip_members(&mut input, budget, layers)? {
                    file.open(|member| self.collect(member, member_name(&path), layers))??;
                }
            }
            None if input.window().starts_with(ELF_MAGIC) || name.ends_with("kallsyms") => {
                let bytes = input.hold(budget)?;
                self.binaries.push(SearchLocation::Memory { name, bytes });
            }
            None => {}
        }
        Ok(())
    }
}

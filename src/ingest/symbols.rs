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
use crate::symbolize::{CandidateFile, is_object_file};

/// The locations to search. The binaries of an archive are read into memory.
pub(super) fn search_locations(paths: &[PathBuf]) -> Result<Vec<CandidateFile>, Error> {
    let mut locations = Vec::new();
    for path in paths {
        let packed = packed_binaries(path)
            .map_err(|error| Error::Missing(format!("the option `symbols` {}: {error}", path.display())))?;
        if packed.is_empty() {
            locations.push(CandidateFile { path: path.clone(), bytes: None });
        }
        locations.extend(packed);
    }
    Ok(locations)
}

/// The binaries in an archive or a compressed file. A directory or a plain file has none.
fn packed_binaries(path: &Path) -> io::Result<Vec<CandidateFile>> {
    let metadata = path.metadata()?;
    let mut binaries = Vec::new();
    if metadata.is_file() {
        let mut input = Input::from_seekable(Seekable::file(Arc::new(File::open(path)?), 0..metadata.len()));
        if !is_object_file(input.head().bytes) {
            let budget = Arc::new(Budget::new(metadata.len()));
            collect(input, path.display().to_string(), 0, &budget, &mut binaries)?;
        }
    }
    Ok(binaries)
}

/// Keeps the binaries of a file that lies so many `layers` of compression and archives deep.
fn collect(
    input: Input,
    name: String,
    mut layers: usize,
    budget: &Arc<Budget>,
    binaries: &mut Vec<CandidateFile>,
) -> io::Result<()> {
    let mut input = unpack::plain(input, budget, &mut layers)?;
    let is_kernels_list = layers > 0 && name.ends_with("kallsyms");
    let kind = Kind::of(input.head().bytes);
    unpack::descend(&mut layers)?;
    let mut keep = |path: &Path, member: Input| {
        collect(member, format!("{name}:{}", path.display()), layers, budget, binaries)
    };
    match kind {
        Some(Kind::Tar) => archive::tar_members(&mut input, budget, keep)?,
        Some(Kind::Zip) => {
            for (path, _, file) in archive::zip_members(&mut input, budget, layers)? {
                file.open(|member| keep(&path, member))??;
            }
        }
        None if is_object_file(input.window()) || is_kernels_list => {
            binaries.push(CandidateFile { path: name.into(), bytes: Some(input.hold(budget)?) });
        }
        None => {}
    }
    Ok(())
}

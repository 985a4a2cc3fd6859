//! Which file is the binary behind a region.

use std::sync::Arc;

use super::binary::Binary;
use super::search::CandidateFile;
use super::{Finding, Region, Symbolizer, fit};

/// A binary that can be the one that was mapped, and the name under which it was found.
pub(super) type Fitting = (Arc<Binary>, String);

pub(super) struct Search<'a> {
    symbolizer: &'a Symbolizer,
    region: &'a Region,
    refusals: Vec<Finding>,
}

impl<'a> Search<'a> {
    pub(super) fn new(symbolizer: &'a Symbolizer, region: &'a Region) -> Self {
        Self { symbolizer, region, refusals: Vec::new() }
    }

    /// The first binary that fits: by name, as the named executable, at the recorded path, by build id.
    pub(super) fn choose(mut self) -> Option<Fitting> {
        let mut of_renamed = Self::new(self.symbolizer, self.region);
        let chosen = self
            .first_fitting(self.symbolizer.catalog().named_like(&self.region.path))
            .or_else(|| of_renamed.renamed_executable())
            .or_else(|| self.at_recorded_path())
            .or_else(|| self.by_build_id());
        if chosen.is_none() {
            // A program with another name was probably meant for this region only if nothing else fits.
            self.refusals.extend(of_renamed.refusals);
            if self.refusals.is_empty() {
                self.refusals.push(Finding::Missing { mapping: self.region.path.clone() });
            }
        }
        super::lock(&self.symbolizer.findings).extend(self.refusals);
        chosen
    }

    pub(super) fn first_fitting(
        &mut self,
        files: impl IntoIterator<Item = CandidateFile>,
    ) -> Option<Fitting> {
        for file in files {
            let opened = self.symbolizer.open(&file);
            match opened.and_then(|binary| fit::check(&binary, self.region).map(|()| binary)) {
                Ok(binary) => return Some((binary, file.name())),
                // In a dSYM, the debug file has its binary's name.
                Err(_) if self.as_debug_file(&file).is_some() => {}
                Err(reason) => self.refuse(file.name(), reason),
            }
        }
        None
    }

    /// The one program among the files named directly that fits the main region, whatever it is called.
    fn renamed_executable(&mut self) -> Option<Fitting> {
        let mut fitting = Vec::new();
        for file in self.region.is_main.then(|| self.symbolizer.catalog().named_directly())? {
            if self.symbolizer.open(&file).ok().is_none_or(|binary| binary.file.is_program) {
                fitting.extend(self.first_fitting([file]));
            }
        }
        fitting.dedup_by(|(a, _), (b, _)| Arc::ptr_eq(a, b) || a.file.is_same_build(&b.file));
        if fitting.len() <= 1 {
            return fitting.pop();
        }
        for (_, name) in fitting {
            self.refuse(name, "it has another name, and other programs fit the mapping as well".into());
        }
        None
    }

    fn at_recorded_path(&mut self) -> Option<Fitting> {
        let Region { path, build_id, clues, is_main, .. } = self.region;
        let fitting = self.first_fitting(CandidateFile::on_disk(path.as_ref()))?;
        if build_id.is_empty()
            && let Err(reason) = clues.check_recorded_path(path.as_ref(), *is_main)
        {
            self.refuse(fitting.1, reason);
            return None;
        }
        Some(fitting)
    }

    /// A binary, or else a debug file. That has the names, but nothing to unwind with.
    pub(super) fn by_build_id(&mut self) -> Option<Fitting> {
        let files: Vec<_> = self.symbolizer.catalog().with_build_id(&self.region.build_id).collect();
        self.first_fitting(files.clone()).or_else(|| files.iter().find_map(|file| self.as_debug_file(file)))
    }

    fn as_debug_file(&self, file: &CandidateFile) -> Option<Fitting> {
        let binary = self.symbolizer.open(file).ok()?;
        let fits = binary.file.lacks_code && fit::same_build_id(&binary.file.build_id, &self.region.build_id);
        (fits && fit::bias(&binary.file, self.region).is_some()).then(|| (binary, file.name()))
    }

    fn refuse(&mut self, binary: String, reason: String) {
        self.refusals.push(Finding::Refused { mapping: self.region.path.clone(), binary, reason });
    }
}

//! `--symbols`: where the symbolizer looks, and what to tell the user of the result.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::archive::{self, Kind};
use super::unpack;
use crate::analysis::percent;
use crate::error::Error;
use crate::formats::reading::{Input, Seekable};
use crate::ir::{Account, Profile};
use crate::limits::Budget;
use crate::symbolize::{Finding, SearchLocation};

/// The most libraries that the warning lists.
const LISTED: usize = 5;

/// The places to search. The ELF files of an archive are read into memory.
pub(super) fn places(paths: &[PathBuf]) -> Result<Vec<SearchLocation>, Error> {
    let mut places = Vec::new();
    for path in paths {
        let mut add = || -> io::Result<()> {
            let metadata = path.metadata()?;
            if metadata.is_file() {
                let (bytes, budget) = (
                    Seekable::file(Arc::new(File::open(path)?), 0..metadata.len()),
                    Arc::new(Budget::new(metadata.len())),
                );
                if !Input::new(bytes.clone()).fill(4).starts_with(b"\x7fELF") {
                    let before = places.len();
                    collect(
                        Input::from_seekable(bytes),
                        path.display().to_string(),
                        &budget,
                        0,
                        &mut places,
                    )?;
                    if places.len() > before {
                        return Ok(());
                    }
                }
            }
            places.push(SearchLocation::Path(path.clone()));
            Ok(())
        };
        add().map_err(|error| Error::Missing(format!("--symbols {}: {error}", path.display())))?;
    }
    Ok(places)
}

fn collect(
    input: Input,
    name: String,
    budget: &Arc<Budget>,
    mut layers: usize,
    places: &mut Vec<SearchLocation>,
) -> io::Result<()> {
    let mut input = unpack::plain(input, budget, &mut layers)?;
    let kind = Kind::of(input.head().bytes);
    unpack::descend(&mut layers)?;
    let mut result = Ok(());
    let mut member = |path: &std::path::Path, input: Input| {
        if result.is_ok() {
            result = collect(input, format!("{name}:{}", path.display()), budget, layers, places);
        }
    };
    match kind {
        Some(Kind::Tar) => archive::tar_members(&mut input, budget, member)?,
        Some(Kind::Zip) => {
            for (path, _, file) in archive::zip_members(&mut input, budget, layers)? {
                file.open(|input| member(&path, input))?;
            }
        }
        None if input.window().starts_with(b"\x7fELF") => {
            places.push(SearchLocation::Memory { name, bytes: input.hold(budget)? })
        }
        None => {}
    }
    result
}

/// Says which binaries were used or refused, and how much is left without a name.
pub(super) fn report(profile: &Profile, findings: Vec<Finding>, account: &mut Account) {
    let mut missing = Vec::new();
    for finding in findings {
        match finding {
            Finding::Used { mapping, binary, source } => {
                account.details.push(format!("{mapping}: names from {binary} ({source})"))
            }
            Finding::Refused { mapping, binary, reason } => {
                account.warnings.push(format!("{binary} is not used for {mapping}: {reason}"))
            }
            Finding::Missing { mapping } => missing.push(mapping),
        }
    }
    let shares = unresolved_by_library(profile);
    if shares.is_empty() {
        return;
    }
    let metric = profile.default_metric();
    let total = profile.total(metric);
    let mut listed: Vec<String> = shares
        .iter()
        .take(LISTED)
        .map(|&(path, own)| {
            let library = path.rsplit('/').next().filter(|base| !base.is_empty()).unwrap_or("no mapping");
            let state = if missing.iter().any(|missing| missing == path) { ", not found" } else { "" };
            format!(
                "{library} ({}{state})",
                if own == 0 { "callers only".into() } else { percent(own, total) }
            )
        })
        .collect();
    listed.extend((shares.len() > LISTED).then(|| format!("{} more", shares.len() - LISTED)));
    account.warnings.push(format!(
        "{} of self {} is at addresses without a name: {}; pass the binaries or their debug files with --symbols, or fold the addresses away with --drop unresolved",
        percent(shares.iter().map(|share| share.1).sum(), total),
        profile.metric_name(metric),
        listed.join(", "),
    ));
}

/// The self cost of bare addresses in each binary that has any, largest first.
fn unresolved_by_library(profile: &Profile) -> Vec<(&str, i64)> {
    let mut own = vec![None; profile.frames.len()];
    for (own, frame) in own.iter_mut().zip(&profile.frames) {
        *own = (frame.address != 0 && profile.is_unresolved(frame.function)).then_some(0);
    }
    if own.iter().all(Option::is_none) {
        return Vec::new();
    }
    for (stack, value) in profile.recorded_values(profile.default_metric()) {
        own[profile.stacks[stack.index()].frame.index()].iter_mut().for_each(|own| *own += value);
    }
    let mut by_path = BTreeMap::new();
    for (frame, own) in profile.frames.iter().zip(own).filter_map(|(frame, own)| Some((frame, own?))) {
        *by_path
            .entry(frame.mapping.map_or("", |id| profile.strings.get(profile.mappings[id.index()].path)))
            .or_insert(0) += own;
    }
    let mut shares: Vec<_> = by_path.into_iter().collect();
    shares.sort_by_key(|&(_, own)| std::cmp::Reverse(own));
    shares
}

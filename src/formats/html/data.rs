//! What the page is told about a profile. `page/data.js` describes the same fields for the page.
//!
//! Every function is included with its exact numbers. Frames and caller-callee pairs can run into the
//! millions, so only the most costly are, and the page says how many are missing.

use std::io;

use serde::Serialize;
use serde_json::{Value, json};

use super::comparison::Compared;
use super::figures::{FRAMES, Figures};
use super::pack::{Column, deflate};
use super::selections::{self, Selection};
use super::source::Listings;
use super::timeline::Timeline;
use super::without_homes;
use crate::error::Error;
use crate::formats::writing::{Homes, SortKey, WriteOptions};
use crate::ir::{Interner, Profile};
use crate::transform::packages_of;

/// Names and messages beyond this size are packed too; below it, the file can be searched with grep.
const MAX_PLAIN_TEXT_BYTES: usize = 1 << 20;

/// The JSON document in the page.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Report {
    /// As they are, or packed.
    texts: Value,
    default_metric: usize,
    /// The keys that the table opens sorted by.
    sort: Vec<&'static str>,
    /// Whether the flame graph opens inverted.
    inverted: bool,
    functions: FunctionColumns,
    #[serde(flatten)]
    whole: Figures,
    selections: Vec<Selection>,
    omitted_selections: usize,
    /// Packed JSON.
    listings: Option<String>,
    pub comparison: Option<Compared>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeline: Option<Timeline>,
    #[serde(skip)]
    pub homes: Homes,
}

#[derive(Default, Serialize)]
struct FunctionColumns {
    file: Column,
    line: Column,
    package: Column,
}

impl Report {
    pub(super) fn new(profile: &Profile, options: &WriteOptions) -> Result<Self, Error> {
        let shown = profile.shown_metrics();
        let roots = &options.source_roots;
        let listings = (!roots.is_empty()).then(|| Listings::new(profile, &shown, roots)).transpose()?;
        let (selections, omitted_selections) = selections::of_labels(profile, &shown, listings.as_ref())?;
        let frames = if selections.is_empty() { FRAMES } else { FRAMES / 2 };
        let mut report = Self {
            default_metric: shown.iter().position(|&metric| metric == profile.default_metric()).unwrap_or(0),
            selections,
            omitted_selections,
            ..Self::of_figures(profile, options, Figures::new(profile, profile, &shown, frames))?
        };
        report.listings = listings.map(|listings| listings.packed(&report.homes)).transpose()?;
        Ok(report)
    }

    /// A report of these figures, and nothing beside them.
    pub(super) fn of_figures(
        profile: &Profile,
        options: &WriteOptions,
        whole: Figures,
    ) -> Result<Self, Error> {
        let mut sort = Vec::new();
        for key in &options.sort {
            sort.extend(column_keys(key.parse()?));
        }
        let homes = Homes::hidden(profile);
        let (texts, functions) = texts(profile, &options.title, &homes)?;
        Ok(Self {
            texts,
            default_metric: 0,
            sort,
            inverted: options.inverted,
            functions,
            whole,
            selections: Vec::new(),
            omitted_selections: 0,
            listings: None,
            comparison: None,
            timeline: None,
            homes,
        })
    }
}

/// What the page's table calls an order.
fn column_keys(key: SortKey) -> Vec<&'static str> {
    match key {
        SortKey::PrimitiveCalls => vec!["primitive"],
        SortKey::NameFileLine => vec!["name", "file", "line"],
        SortKey::StandardName => vec!["file", "line", "name"],
        other => vec![other.name()],
    }
}

/// The texts, and each function's place in their lists.
fn texts(profile: &Profile, title: &str, homes: &Homes) -> io::Result<(Value, FunctionColumns)> {
    let mut files = Interner::default();
    let mut packages = Interner::default();
    let mut columns = FunctionColumns::default();
    for (id, package) in profile.function_ids().zip(packages_of(profile)) {
        columns.file.push(files.intern((homes.file(profile.short_file(id)), profile.file(id))).into());
        columns.line.push(profile.functions[id.index()].line.into());
        columns.package.push(packages.intern((package.name, package.is_own)).into());
    }
    let (names, system_names): (Vec<_>, Vec<_>) =
        profile.function_ids().map(|id| (profile.name(id), profile.identity(id).1)).unzip();
    let account = profile.account();
    let texts = json!({
        "title": if title.is_empty() { "Profile" } else { title },
        "names": names,
        "systemNames": system_names,
        "files": files.into_vec(),
        "packages": packages.into_vec(),
        "summary": account.summary(),
        "entries": account.entries,
        "warnings": ([&account.warnings, profile.warnings(), profile.lacking_inputs().as_slice()].concat()),
        "notes": ([profile.notes(), profile.mixed_clocks().as_slice()].concat()),
        "details": ([&account.details, profile.details()].concat()),
    });
    let json = without_homes(&texts, homes)?;
    Ok((if json.len() > MAX_PLAIN_TEXT_BYTES { deflate(json.as_bytes())?.into() } else { texts }, columns))
}

//! What the page is told about a profile. `page/data.js` describes every field.
//!
//! Every function is included with its exact numbers. Frames and caller-callee pairs can run into the
//! millions, so only the most costly are, and the page says how many are missing.

use itertools::Itertools;
use serde_json::{Value, json};

use super::figures::{FRAMES, figures};
use super::pack::{column, deflate};
use super::source::Listings;
use super::{selections, with, without_homes};
use crate::error::Error;
use crate::formats::writing::{Homes, SortKey, WriteOptions, names};
use crate::ir::{FunctionId, Interner, Profile};
use crate::transform::packages_of;

/// Names and messages beyond this size are packed too; below it, the file can be searched with grep.
const MAX_PLAIN_TEXT_BYTES: usize = 1 << 20;

/// The JSON document in the page of a profile.
pub(super) fn report(profile: &Profile, options: &WriteOptions, homes: &Homes) -> Result<Value, Error> {
    let shown = profile.shown_metrics();
    let roots = &options.source_roots;
    let listings = (!roots.is_empty()).then(|| Listings::new(profile, &shown, roots)).transpose()?;
    let (selections, omitted_selections) = selections::of_labels(profile, &shown, listings.as_ref())?;
    let (whole, _) =
        figures(profile, profile, &shown, if selections.is_empty() { FRAMES } else { FRAMES / 2 });
    let more = json!({
        "defaultMetric": shown.iter().position(|&metric| metric == profile.default_metric()).unwrap_or(0),
        "selections": selections,
        "omittedSelections": omitted_selections,
        "listings": listings.map(|listings| listings.packed(homes)),
    });
    Ok(with(with(without_figures(profile, options, homes)?, whole), more))
}

/// What the documents of a profile and of a comparison share.
pub(crate) fn without_figures(
    profile: &Profile,
    options: &WriteOptions,
    homes: &Homes,
) -> Result<Value, Error> {
    let mut files = Interner::default();
    let mut packages = Interner::default();
    let file = |id| files.intern((homes.file(profile.short_file(id)), profile.file(id))).into();
    let of_functions = packages_of(profile).into_iter().map(|package| (package.name, package.is_own));
    let functions = json!({
        "file": column(profile.function_ids().map(file)),
        "line": column(profile.functions.iter().map(|function| function.line.into())),
        "package": column(of_functions.map(|package| packages.intern(package).into())),
    });
    let account = profile.account();
    let names = names::short_names(profile);
    let whole_name =
        |id: FunctionId| if names[id.index()] == profile.name(id) { "" } else { profile.name(id) };
    let texts = json!({
        "title": if options.title.is_empty() { "Profile" } else { &options.title },
        "names": names,
        "wholeNames": profile.function_ids().map(whole_name).collect_vec(),
        "systemNames": profile.function_ids().map(|id| profile.function(id).system_name).collect_vec(),
        "files": files.into_vec(),
        "packages": packages.into_vec(),
        "summary": account.summary(),
        "entries": account.entries,
        "warnings": ([&account.warnings, profile.warnings(), profile.lacking_inputs().as_slice()].concat()),
        "notes": ([profile.notes(), profile.mixed_clocks().as_slice()].concat()),
        "details": ([&account.details, profile.details()].concat()),
    });
    let plain = without_homes(texts.clone(), homes);
    Ok(json!({
        "texts": if plain.len() > MAX_PLAIN_TEXT_BYTES { deflate(plain.as_bytes()).into() } else { texts },
        "functions": functions,
        "sort": options.sort_keys()?.into_iter().flat_map(column_keys).collect_vec(),
        "inverted": options.inverted,
        "defaultMetric": 0,
        "selections": [],
        "omittedSelections": 0,
        "listings": null,
        "comparison": null,
    }))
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

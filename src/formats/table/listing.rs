//! The functions of `--list`.

use std::path::PathBuf;

use crate::error::Error;
use crate::formats::writing::WriteOptions;
use crate::formats::writing::listing::Listing;
use crate::ir::Profile;
use crate::pattern::Pattern;

pub(super) struct Listings<'a> {
    pub functions: Vec<Listing<'a>>,
    pub warnings: Vec<String>,
}

impl<'a> Listings<'a> {
    pub(super) fn new(
        profile: &'a Profile,
        pattern: &Pattern,
        options: &WriteOptions,
    ) -> Result<Self, Error> {
        let here = [PathBuf::from(".")];
        let roots = if options.source_roots.is_empty() { &here[..] } else { &options.source_roots };
        let functions = profile.listings(pattern, roots, profile.default_metric())?;
        let mut warnings = Vec::new();
        if functions.is_empty() {
            warnings.push(format!("the option `list` {pattern} matches no function"));
        }
        Ok(Self { functions, warnings })
    }

    pub(super) fn has_estimates(&self) -> bool {
        let totals = self.functions.iter().map(|listing| [listing.costs.own, listing.costs.inclusive]);
        let lines =
            self.functions.iter().flat_map(|listing| &listing.lines).map(|line| [line.own, line.inclusive]);
        totals.chain(lines).flatten().any(|figure| figure.is_estimated())
    }
}

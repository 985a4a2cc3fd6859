//! The rows of `--by`.

use super::rows::keep_matching;
use crate::error::Error;
use crate::formats::writing::{SortKey, WriteOptions};
use crate::ir::{Figure, Profile};
use crate::transform::{RollUpKey, RollUpRow, unknown_labels};

pub(super) struct RollUp {
    pub keys: Vec<String>,
    /// Sorted.
    pub rows: Vec<RollUpRow>,
    /// How many rows there are without `--rows`.
    pub all_rows: usize,
    pub warnings: Vec<String>,
}

impl RollUp {
    pub(super) fn new(profile: &Profile, options: &WriteOptions) -> Result<Self, Error> {
        let mut rows = profile.roll_up(&options.by, profile.default_metric());
        let mut keys: Vec<SortKey> = options.sort.iter().map(|key| key.parse()).collect::<Result<_, _>>()?;
        keys.extend([SortKey::Own, SortKey::Inclusive]);
        // Sorting is stable, so the first key is applied last.
        for key in keys.into_iter().rev() {
            let falling = |figure: Figure| std::cmp::Reverse(figure.value().map(i64::abs));
            match key {
                SortKey::Own => rows.sort_by_key(|row| falling(row.own)),
                SortKey::Inclusive => rows.sort_by_key(|row| falling(row.inclusive)),
                SortKey::Name | SortKey::File | SortKey::NameFileLine | SortKey::StandardName => {
                    rows.sort_by(|a, b| a.values.cmp(&b.values))
                }
                other => {
                    return Err(Error::Option(format!(
                        "the rows of the option `by` have no {}; sort them by self, inclusive or name",
                        other.name()
                    )));
                }
            }
        }
        let all_rows = rows.len();
        let labels: Vec<String> = options.by.iter().filter_map(RollUpKey::label).map(String::from).collect();
        let mut warnings = unknown_labels(profile, "by", &labels);
        warnings.extend(keep_matching(vec![&mut rows], &options.rows, |pattern| {
            |row: &RollUpRow| row.values.iter().any(|value| pattern.is_match(value))
        }));
        Ok(Self { keys: options.by.iter().map(RollUpKey::to_string).collect(), rows, all_rows, warnings })
    }

    pub(super) fn has_estimates(&self) -> bool {
        self.rows.iter().any(|row| row.own.is_estimated() || row.inclusive.is_estimated())
    }
}

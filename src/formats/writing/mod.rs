//! What a writer is, and what several of them share.

mod compression;
pub(crate) mod digits;
mod file_type;
pub(crate) mod flame;
pub(crate) mod grid;
mod homes;
pub(crate) mod lanes;
pub(crate) mod listing;
pub(crate) mod names;
pub(crate) mod path;
pub(crate) mod plain;
mod sort_key;
mod source_files;
pub(crate) mod spreadsheet;
mod writer;

pub use compression::compressed;
pub(crate) use file_type::fits_pattern;
pub use file_type::{Feature, FileType};
pub(crate) use homes::Homes;
pub use sort_key::SortKey;
pub(crate) use writer::{WriteFn, Written};
pub use writer::{WriteOptions, Writer};

use crate::error::Error;
use crate::ir::{MetricId, Profile};
use crate::limits::{DEEP_FRAMES, SHALLOW};

/// Formats that spell out every stack grow with the square of the depth. Refuses before anything is written.
pub(crate) fn check_depth(profile: &Profile) -> Result<(), Error> {
    if profile.stacks.len() as u64 * profile.samples.len() as u64 <= DEEP_FRAMES {
        return Ok(());
    }
    let mut depths = vec![0u32; profile.stacks.len()];
    for (id, stack) in profile.stacks.iter().enumerate().skip(1) {
        depths[id] = depths[stack.parent.index()] + 1;
    }
    let stacks = profile.samples.keys.iter().map(|(_, stack)| stack.index());
    let deep: u64 = stacks.map(|stack| u64::from(depths[stack].saturating_sub(SHALLOW))).sum();
    if deep > DEEP_FRAMES {
        return Err(Error::TooLarge(format!(
            "this format spells out every stack, and {deep} frames lie deeper than {SHALLOW}, which exceeds the limit of \
             {DEEP_FRAMES}; take the recursion out with the option `hide`, or write json, callgrind, svg or a table"
        )));
    }
    Ok(())
}

/// The warning of a format that left out negative values, if it did.
pub(crate) fn negative_warning(profile: &Profile, metric: MetricId, sum: i64) -> Option<String> {
    let amount = profile.metrics[metric].unit.format(sum);
    let name = profile.metric_name(metric);
    (sum != 0).then(|| {
        format!("negative values of {name} are left out, {amount} in all; pprof, json and tables keep them")
    })
}

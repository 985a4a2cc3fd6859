//! Convert, merge and compare profiler output. Whatever the `profconv` command does, it does through this API.
//!
//! | To | Use |
//! |---|---|
//! | Read files, directories and archives into one [`Profile`] | [`read`], [`read_bytes`] |
//! | Read on many machines, and send a profile to another process | [`batches`], [`Profile::to_bytes`] |
//! | Build one, or add several up | [`ProfileBuilder`], [`Profile::merge`] |
//! | Match functions across checkouts, and filter | [`Profile::shape`] |
//! | Read and shape exactly as the command does | [`Pipeline`] |
//! | Ask for figures | [`Profile::functions`], [`Profile::edges`], [`Profile::samples`], [`Profile::roll_up`], [`Profile::listings`], [`Profile::split_by`] |
//! | Compare two sides, and gate on the result | [`Pipeline::compare`] |
//! | Find what changed over a history of runs | [`Pipeline::read_history`], [`Pipeline::trend`] |
//! | Write | An [`Output`] from the [`Registry`] |
//!
//! ```
//! use profconv::{ReadOptions, Registry, ShapeOptions, WriteOptions};
//!
//! let folded = b"main;load;parse 30\nmain;render 10\n";
//! let profile = profconv::read_bytes("run.folded", folded, &ReadOptions::default())?;
//! assert_eq!(profile.account().verdict(true), Ok(()));
//!
//! let mut shaping = ShapeOptions::default();
//! shaping.hide.push("^parse$".into());
//! let profile = profile.shape(&shaping)?;
//!
//! let mut out = Vec::new();
//! Registry::default().get("collapsed")?.write(&profile, &WriteOptions::default(), &mut out)?;
//! assert_eq!(out, b"main;load 30\nmain;render 10\n");
//! # Ok::<(), profconv::Error>(())
//! ```
//!
//! # A writer of your own
//!
//! A writer says what it is like with a [`FileType`], and can ask the profile for all that a built-in one can.
//!
//! ```
//! use std::io::Write;
//!
//! use profconv::{Error, Feature, FileType, Output, Profile, ReadOptions, Registry, WriteOptions, Writer};
//!
//! /// Who calls whom, and at what cost.
//! struct Calls;
//!
//! impl Writer for Calls {
//!     fn write(&self, profile: &Profile, _: &WriteOptions, out: &mut dyn Write) -> Result<Vec<String>, Error> {
//!         for edge in profile.edges(profile.default_metric()) {
//!             let caller = profile.function(edge.caller).name;
//!             let callee = profile.function(edge.callee).name;
//!             writeln!(out, "{caller} -> {callee}: {:?}", edge.costs.inclusive)?;
//!         }
//!         Ok(Vec::new())
//!     }
//! }
//!
//! let mut file_type = FileType::new("calls", ".calls");
//! file_type.features = &[Feature::Tabular, Feature::OneMetric];
//! let mut registry = Registry::default();
//! registry.register(Output::of_type(file_type, Calls));
//! // `profconv::cli::run(&registry)` would now be the whole command, with `--to calls`.
//!
//! let profile = profconv::read_bytes("run.folded", b"a;b;c 5\na;b 2\n", &ReadOptions::default())?;
//! let mut out = Vec::new();
//! registry.get("calls")?.write(&profile, &WriteOptions::default(), &mut out)?;
//! assert_eq!(out, b"a -> b: Recorded(7)\nb -> c: Recorded(5)\n");
//! # Ok::<(), Error>(())
//! ```

mod analysis;
mod buckets;
pub mod cli;
mod diff;
mod error;
mod estimate;
mod formats;
mod ingest;
mod ir;
mod languages;
mod limits;
mod matching;
mod parallel;
mod pattern;
mod pipeline;
mod platform;
mod symbolize;
#[cfg(test)]
mod testing;
mod text;
mod transform;

pub use analysis::{CallEdge, Costs, FunctionInfo};
pub use diff::trend::{Trend, TrendOptions};
pub use diff::{Amount, Budgets, Comparison, ComparisonFormat, DiffOptions, Gate, Verdict};
pub use error::Error;
pub use estimate::{FrameInfo, Sample};
pub use formats::writing::listing::{Listing, ListingLine, SourceState};
pub use formats::writing::{Feature, FileType, WriteOptions, Writer};
pub use formats::{Output, Registry};
pub use ingest::{ProfileBuilder, ReadOptions, Reading, batches, read, read_bytes};
pub use ir::{
    Account, Entry, Figure, FunctionId, History, Metric, MetricId, MetricKind, Period, Profile, Side, Status,
    Timing, Unit,
};
pub use pattern::Pattern;
pub use pipeline::Pipeline;
pub use transform::{Part, RollUpKey, RollUpRow, ShapeOptions, Split};

/// What only the command and the Python module need. It is no part of the API, and changes in any release.
#[doc(hidden)]
pub mod frontend {
    pub use crate::analysis::percent;
    pub use crate::formats::InputFormat;
    pub use crate::formats::marks::holdings;
    pub use crate::formats::table::sheet;
    pub use crate::formats::writing::names::printable;
    pub use crate::formats::writing::{SortKey, compressed};
    pub use crate::ingest::{Obstacle, OutputGuard, Progress, TEMPORARY_PREFIX};
    pub use crate::transform::Preset;
}

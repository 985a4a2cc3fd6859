//! Convert, merge and compare profiler output.
//!
//! [`read`] turns files, directories and archives into one [`Profile`]; [`Profile::shape`] matches
//! functions across checkouts and applies filters; an [`Output`] from the [`Registry`] writes it.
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
//! ```
//! use std::io::Write;
//!
//! use profconv::{Error, Output, Profile, ReadOptions, Registry, WriteOptions, Writer};
//!
//! /// Each sample's depth and cost.
//! struct Depths;
//!
//! impl Writer for Depths {
//!     fn write(&self, profile: &Profile, _: &WriteOptions, out: &mut dyn Write) -> Result<Vec<String>, Error> {
//!         let metric = profile.default_metric();
//!         for sample in profile.samples() {
//!             writeln!(out, "{} {}", sample.frames_leaf_first().count(), sample.values()[metric])?;
//!         }
//!         Ok(Vec::new())
//!     }
//! }
//!
//! let mut registry = Registry::default();
//! registry.register(Output::new("depths", ".depths", Depths));
//! // `profconv::cli::run(&registry)` would now be the whole command, with `--to depths`.
//!
//! let profile = profconv::read_bytes("run.folded", b"a;b;c 5\na;d 2\n", &ReadOptions::default())?;
//! let mut out = Vec::new();
//! registry.get("depths")?.write(&profile, &WriteOptions::default(), &mut out)?;
//! assert_eq!(out, b"3 5\n2 2\n");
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
mod limits;
mod matching;
mod parallel;
mod symbolize;
#[cfg(test)]
mod testing;
mod text;
mod transform;

pub use error::Error;
pub use formats::writing::{Feature, FileType, WriteOptions, Writer};
pub use formats::{InputFormat, Output, Registry};
pub use ingest::{ReadOptions, read, read_bytes};
pub use ir::{Account, Entry, FrameInfo, Metric, Profile, Sample, Status, Unit};
pub use transform::ShapeOptions;

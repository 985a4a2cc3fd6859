//! What a reader is, and what several of them share.

pub(crate) mod binary;
mod bounded;
mod digest;
mod fault;
pub(crate) mod fractions;
mod input;
pub(crate) mod json;
mod log;
pub(crate) mod native;
pub(crate) mod perf;
pub(crate) mod places;
pub(crate) mod prefix;
pub(crate) mod pseudo;
mod reader;
mod seekable;
pub(crate) mod shortcut;
mod sink;
pub(crate) mod stack_sums;
pub(crate) mod suffix;
pub(crate) mod symbols;
pub(crate) mod text;
mod ticks;
pub(crate) mod v8;

pub(crate) use bounded::Bounded;
pub(crate) use digest::Digest;
pub(crate) use fault::{Fault, Position, check_depth};
pub(crate) use input::{Input, Line};
pub(crate) use log::{Log, When};
pub(crate) use reader::{Confidence, Head, Piecewise, Repeats, Stamps};
pub(crate) use seekable::Seekable;
pub(crate) use sink::{Caches, Context, Cumulative, Findings, Sink};

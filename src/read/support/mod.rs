//! What several readers share.

mod fault;
mod input;
pub(super) mod json;
pub(super) mod native;
pub(super) mod prefix;
pub(super) mod pseudo;
pub(super) mod shortcut;
mod sink;
pub(super) mod suffix;
pub(super) mod text;

pub(crate) use fault::{Fault, Position};
pub(crate) use input::Input;
pub(crate) use sink::{Caches, Context, Findings, Sink};

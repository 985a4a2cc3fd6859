//! The command line, compiled outside the library, where it can reach the public API only.
//! The check is that this builds.

#![allow(dead_code, unused_imports)]

use profconv::*;

#[path = "../src/cli/mod.rs"]
mod cli;
#[path = "../src/platform.rs"]
mod platform;

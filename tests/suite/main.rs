//! Tests of the command and the library as their users meet them. One binary, so that it links once.

mod accounting;
mod agreement;
mod all_or_nothing;
mod archives;
mod damage;
mod diff;
mod estimates;
mod fidelity;
mod filters;
mod golden;
mod labels;
mod layers;
mod library;
mod limits;
mod native;
mod outputs;
mod perf_text;
mod properties;
mod questions;
mod readers;
mod recipes;
mod repeats;
mod saved_forms;
mod support;
mod tables;
mod v8;

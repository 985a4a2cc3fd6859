//! The command line: arguments, messages, progress and exit codes. Nothing else in the crate prints.
//!
//! It uses the library's public API only, so whatever it does, a program can do too.

// Outside the crate, options can only be made by setting the fields of their defaults.
#![allow(clippy::field_reassign_with_default)]

mod args;
mod convert;
mod depfile;
mod diff;
mod formats;
mod messages;
mod part_names;
mod plan;
mod report;
mod server;
mod session;
mod staging;
mod temporary;
mod trend;
mod view;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use crate::{Error, Registry};
use args::{Cli, Command};
use messages::Messages;
#[cfg(test)]
pub(crate) use report::Document as ReportDocument;

/// The exit code of a run that ends without its outputs.
fn exit_code(error: &Error) -> u8 {
    if matches!(error, Error::Option(_)) { 2 } else { 1 }
}

/// Why it ends so.
fn reason(error: &Error) -> String {
    if matches!(error, Error::Unusable(_)) {
        format!("{error}; nothing is written")
    } else {
        error.to_string()
    }
}

/// A failure of the system, or a refusal to touch its files.
fn obstructed(reason: String) -> Error {
    std::io::Error::other(reason).into()
}

/// Runs the `profconv` command on this process's arguments, with these output formats.
///
/// The binary calls it with the default registry; yours can add a format of its own.
pub fn run(registry: &Registry) -> ExitCode {
    // The library that reads PDB files panics at some damage. The symbolizer catches that, and gives no names.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("pdb2-")) {
            report(panic);
        }
    }));
    let arguments: Vec<OsString> = std::env::args_os().collect();
    ExitCode::from(run_with(&arguments, registry))
}

/// The same on these arguments, of which the first is the program's name. Returns the exit code.
///
/// It is a program's `main`: it handles the process's signals, and after `--help` or wrong usage it exits.
pub fn run_with(arguments: &[OsString], registry: &Registry) -> u8 {
    let cli = Cli::from_arguments(arguments, registry);
    let result = match &cli.command {
        None => convert::run(&cli.convert, registry),
        Some(Command::View(args)) => view::run(args),
        Some(Command::Diff(args)) => diff::run(args, arguments),
        Some(Command::Trend(args)) => trend::run(args),
        Some(Command::Formats) => print(|out| formats::write(registry, out)),
        Some(Command::Completions { shell }) => print(|out| {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::definition(registry), "profconv", &mut script);
            out.write_all(&script)
        }),
        Some(Command::Man) => print(|out| clap_mangen::Man::new(Cli::definition(registry)).render(out)),
    };
    result.unwrap_or_else(|failure| {
        Messages::error(&reason(&failure));
        exit_code(&failure)
    })
}

fn print(write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<u8, Error> {
    staging::to_stream("standard output", &mut std::io::stdout(), |out| Ok(write(out)?)).map(|()| 0)
}

//! `profconv view`: convert in memory, and serve the report until stopped.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use clap::Args;

use super::args::Common;
use super::convert::summarize;
use super::load::Session;
use super::messages::Messages;
use super::plan::stem_of;
use super::server::Server;
use super::{Failure, print};
use crate::Error;
use crate::formats::html::write_report;
use crate::transform::Shaper;

#[derive(Debug, Args)]
pub(super) struct View {
    /// Files, directories, zip or tar archives, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The port on 127.0.0.1, or 0 for a free one
    #[arg(long, value_name = "N", default_value_t = 4040)]
    port: u16,
    /// Open the report in a browser
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    common: Common,
}

pub(super) fn run(args: &View) -> Result<u8, Failure> {
    let (mut server, mut page) = (None, Vec::new());
    Session::run(&args.common, |session| {
        let shaping = args.common.shape_options();
        let shaper = Shaper::new(&shaping)?;
        // A taken port should not cost the time that reading takes.
        server = Some(Server::bind(args.port).map_err(|error| bind_failure(args.port, &error))?);
        let profile = session.load(&args.inputs, &args.common.read_options(), false, &[])?;
        let before: Vec<_> = profile
            .metrics
            .iter()
            .enumerate()
            .map(|(index, metric)| (metric.clone(), profile.total(index)))
            .collect();
        let profile = (shaper.select(profile)?)
            .keep_labels(|label| label.sticky || args.common.group_by.iter().any(|key| **key == *label.key));
        let profile = shaper.cut(shaper.matched(profile, false));
        session.messages.shaped(&profile);
        session.report.set_totals(&profile);
        write_report(&profile, &stem_of(&args.inputs), &mut page).map_err(Error::from)?;
        session.messages.summary(&format!("{}; serving until Ctrl-C", summarize(&profile, &before)));
        Ok(0)
    })?;
    let Some(server) = server else { return Ok(0) };
    print(|out| writeln!(out, "{}", server.url()))?;
    if args.open {
        let (url, mut messages) = (server.url(), Messages::new(&args.common));
        // A browser may not return before it is closed, and needs the server meanwhile.
        std::thread::spawn(move || {
            if let Err(reason) = open_browser(&url) {
                messages.warn(&format!("cannot start a browser ({reason}); open {url} yourself"));
            }
        });
    }
    server.serve(&page)
}

fn bind_failure(port: u16, error: &io::Error) -> Failure {
    let problem = match error.kind() {
        ErrorKind::AddrInUse => format!("port {port} is in use"),
        _ => format!("cannot listen on port {port}: {error}"),
    };
    Failure::Run(format!("{problem}; choose another with --port N, or any free one with --port 0"))
}

fn open_browser(url: &str) -> Result<(), String> {
    let system = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let program =
        std::env::var_os("BROWSER").filter(|name| !name.is_empty()).unwrap_or_else(|| system.into());
    match Command::new(&program).arg(url).stdin(Stdio::null()).stdout(Stdio::null()).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{}: {status}", program.display())),
        Err(error) => Err(format!("{}: {error}", program.display())),
    }
}

//! `profconv view`: convert in memory, and serve the report until stopped.

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use clap::Args;
use tempfile::TempPath;

use super::args::Common;
use super::messages::{Messages, summary, totals};
use super::plan::stem_of;
use super::server::Server;
use super::session::{Ending, Session};
use super::{obstructed, print};
use crate::platform::{self, URL_OPENER};
use crate::{Error, Pipeline, Registry};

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
    /// Keep these labels for the report's selector, such as source or thread; several with commas
    #[arg(long, value_name = "LABEL", value_delimiter = ',')]
    by: Vec<String>,
    /// Show the source of functions, from the files below this directory
    #[arg(long, value_name = "DIR")]
    source_root: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub(super) fn run(args: &View) -> Result<u8, Error> {
    let mut server = None;
    let mut page = Vec::new();
    Session::run(&args.common, |session| {
        let mut reading = args.common.read_options();
        reading.labels = args.by.clone();
        let registry = Registry::default();
        let html = registry.get("html")?;
        let pipeline =
            Pipeline::new(&reading, &args.common.shape_options())?.reading_for(&[html.file_type()], false);
        // A taken port should not cost the time that reading takes.
        server = Some(Server::bind(args.port).map_err(|error| bind_failure(args.port, &error))?);
        let read = session.read(false, |progress| pipeline.read(&args.inputs, progress))?;
        let totals = totals(&read);
        let profile = pipeline.shape_for(read, html.file_type())?;
        session.messages.shaped(&profile);
        session.report.set_totals(&profile);
        let mut options = args.common.write_options(&stem_of(&args.inputs));
        options.source_roots = args.source_root.clone();
        html.write(&profile, &options, &mut page)?;
        let summary = summary(&totals, &profile);
        Ok(Ending { summary, last_words: Some("serving until Ctrl-C".into()), ..Ending::default() })
    })?;
    let Some(server) = server else { return Ok(0) };
    print(|out| writeln!(out, "{}", server.url()))?;
    if args.open {
        let url = server.url();
        let mut messages = Messages::new(&args.common);
        // A browser may not return before it is closed, and needs the server meanwhile.
        std::thread::spawn(move || {
            if let Err(reason) = open_browser(&url) {
                messages.warn([format!("cannot start a browser ({reason}); open {url} yourself")]);
            }
        });
    }
    server.serve(&page)
}

fn bind_failure(port: u16, error: &io::Error) -> Error {
    let problem = match error.kind() {
        ErrorKind::AddrInUse => format!("port {port} is in use"),
        _ => format!("cannot listen on port {port}: {error}"),
    };
    obstructed(format!("{problem}; choose another with --port N, or any free one with --port 0"))
}

/// Writes a page that leads to `url`, which only this user can read. It is removed when the server is stopped.
fn write_redirect(url: &str) -> io::Result<PathBuf> {
    static REDIRECT: Mutex<Option<TempPath>> = Mutex::new(None);
    platform::before_fatal_signals(|| drop(REDIRECT.lock().map(|mut file| file.take())));
    let mut file = tempfile::Builder::new().prefix("profconv-view-").suffix(".html").tempfile()?;
    writeln!(
        file,
        r#"<!doctype html><meta http-equiv="refresh" content="0; url={url}"><a href="{url}">Report</a>"#
    )?;
    let mut redirect = REDIRECT.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(redirect.insert(file.into_temp_path()).to_path_buf())
}

/// Other users can see the browser's command line, so that names a file and not the address.
fn open_browser(url: &str) -> Result<(), String> {
    let redirect = write_redirect(url).map_err(|error| format!("a temporary file: {error}"))?;
    let (program, arguments) = match std::env::var_os("BROWSER").filter(|name| !name.is_empty()) {
        Some(browser) => (browser, &[][..]),
        None => (URL_OPENER[0].into(), &URL_OPENER[1..]),
    };
    let mut browser = Command::new(&program);
    match browser.args(arguments).arg(redirect).stdin(Stdio::null()).stdout(Stdio::null()).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{}: {status}", program.display())),
        Err(error) => Err(format!("{}: {error}", program.display())),
    }
}

//! The HTML report as a file, and the server of `profconv view`. `interop/browser` tests the page itself.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

const RECORDING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/recordings/shop.prof");

fn profconv(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_profconv"));
    command.args(arguments);
    command
}

fn report(arguments: &[&str]) -> String {
    let output = profconv(arguments).args(["--to", "html", "-o", "-"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A running `profconv view`.
struct Viewer {
    process: Child,
    address: String,
}

impl Viewer {
    fn start() -> Self {
        let process =
            profconv(&["view", RECORDING, "--port", "0", "-q"]).stdout(Stdio::piped()).spawn().unwrap();
        let mut viewer = Self { process, address: String::new() };
        let mut line = String::new();
        BufReader::new(viewer.process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let port = line.trim().strip_prefix("http://127.0.0.1:").unwrap().trim_end_matches('/');
        viewer.address = format!("127.0.0.1:{port}");
        viewer
    }

    /// The status and body of the answer to a request with these lines.
    fn ask(&self, lines: &[&str]) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(format!("{}\r\n\r\n", lines.join("\r\n")).as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn the_report_is_marked_and_the_same_on_any_number_of_threads() {
    let recordings = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/recordings");
    let page = report(&[recordings, "-j", "1"]);
    assert!(page[..200].contains(r#"<meta name="generator" content="profconv">"#));
    assert!(page == report(&[recordings, "-j", "4"]));
}

#[test]
fn markup_in_a_name_cannot_leave_the_data() {
    let directory = tempfile::tempdir().unwrap();
    let input = directory.path().join("<b>.folded");
    std::fs::write(&input, "main;</script><!--<b>{{script}} 3\n").unwrap();
    let page = report(&[input.to_str().unwrap()]);
    assert_eq!(page.matches("</script").count(), 2, "one for the data and one for the code");
    assert!(!page.contains("<!--") && !page.contains("<b>"));
    assert!(page.contains(r"\u003c/script>\u003c!--\u003cb>{{script}}"));
}

#[test]
fn the_server_sends_the_same_page_as_the_file() {
    let viewer = Viewer::start();
    let _idle = TcpStream::connect(&viewer.address).unwrap();
    let host = format!("Host: {}", viewer.address);
    assert!(viewer.ask(&["GET / HTTP/1.1", &host]) == (200, report(&[RECORDING])));
    assert_eq!(viewer.ask(&["HEAD /?x HTTP/1.1", "Host: LOCALHOST:8000"]), (200, String::new()));
}

#[test]
fn the_server_has_nothing_but_the_report() {
    let viewer = Viewer::start();
    for (request, status) in [
        ("GET /Cargo.toml HTTP/1.1", 404),
        ("GET /../Cargo.toml HTTP/1.1", 404),
        ("POST / HTTP/1.1", 405),
        ("what is this", 400),
    ] {
        assert_eq!(viewer.ask(&[request, "Host: localhost"]).0, status, "{request}");
    }
}

#[test]
fn a_foreign_host_header_is_refused() {
    let viewer = Viewer::start();
    for headers in [
        "Host: other.example",
        "Host: localhost.example:4040",
        "Host: localhost:1@other.example",
        "Host: localhost\r\nHost: other.example",
        "Accept: */*",
    ] {
        assert_eq!(viewer.ask(&["GET / HTTP/1.1", headers]).0, 403, "{headers}");
    }
}

#[test]
fn a_taken_port_is_explained() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let output = profconv(&["view", RECORDING, "--port", &port]).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    assert!(message.contains(&format!("port {port} is in use")) && message.contains("--port 0"), "{message}");
}

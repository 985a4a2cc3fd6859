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
    /// `/TOKEN/`.
    path: String,
}

impl Viewer {
    fn start() -> Self {
        Self::start_with(&mut profconv(&["view", RECORDING, "--port", "0", "-q"]))
    }

    fn start_with(command: &mut Command) -> Self {
        let process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut viewer = Self { process, address: String::new(), path: String::new() };
        let mut line = String::new();
        BufReader::new(viewer.process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let (port, token) = line.trim().strip_prefix("http://127.0.0.1:").unwrap().split_once('/').unwrap();
        viewer.address = format!("127.0.0.1:{port}");
        viewer.path = format!("/{token}");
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
    assert!(viewer.ask(&[&format!("GET {} HTTP/1.1", viewer.path), &host]) == (200, report(&[RECORDING])));
    let head = format!("HEAD {}?x HTTP/1.1", viewer.path);
    assert_eq!(viewer.ask(&[&head, "Host: LOCALHOST:8000"]), (200, String::new()));
}

#[test]
fn nothing_is_served_without_the_token_of_this_start() {
    let [viewer, other] = [Viewer::start(), Viewer::start()];
    let token = viewer.path.trim_matches('/');
    assert_eq!(token.len(), 32);
    for path in ["/", "//", &other.path, &viewer.path[..32], &format!("/?{token}"), &format!("/{token}/x")] {
        let (status, body) = viewer.ask(&[&format!("GET {path} HTTP/1.1"), "Host: localhost"]);
        assert!(status == 404 && body.len() < 100 && !body.contains(token), "{path}: {status}");
    }
}

#[cfg(unix)]
#[test]
fn the_browser_is_given_a_private_file_and_not_the_token() {
    use std::os::unix::fs::PermissionsExt;

    let directory = tempfile::tempdir().unwrap();
    let browser = directory.path().join("browser");
    let script = "mkfifo told && printf '#!/bin/sh\\necho \"$@\" >told\\n' >browser && chmod +x browser";
    assert!(Command::new("sh").args(["-c", script]).current_dir(&directory).status().unwrap().success());
    let mut command = profconv(&["view", RECORDING, "--port", "0", "-q", "--open"]);
    let mut viewer = Viewer::start_with(command.env("BROWSER", browser).current_dir(&directory));

    let arguments = std::fs::read_to_string(directory.path().join("told")).unwrap();
    assert!(!arguments.contains(viewer.path.trim_matches('/')));
    let redirect = std::path::Path::new(arguments.trim());
    assert_eq!(redirect.metadata().unwrap().permissions().mode() & 0o077, 0);
    let url = format!("url=http://{}{}", viewer.address, viewer.path);
    assert!(std::fs::read_to_string(redirect).unwrap().contains(&url));

    Command::new("sh").args(["-c", &format!("kill {}", viewer.process.id())]).status().unwrap();
    viewer.process.wait().unwrap();
    assert!(!redirect.exists());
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
        assert_eq!(viewer.ask(&[&format!("GET {} HTTP/1.1", viewer.path), headers]).0, 403, "{headers}");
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

//! Serves one page on the loopback interface, and nothing else. Every user of the machine can connect to that,
//! so the page's path is a secret.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

/// Browsers send the cookies of every other server on localhost along, so this is generous.
const MAX_REQUEST_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 100;
/// Browsers open spare connections and leave them idle, so there are this many threads. Others wait in the backlog.
const MAX_CONNECTIONS: usize = 64;
const TIMEOUT: Duration = Duration::from_secs(10);

/// A port on 127.0.0.1 that is ours.
pub(crate) struct Server {
    listener: TcpListener,
    port: u16,
    /// `/TOKEN/`.
    path: String,
}

impl Server {
    /// Takes `port`, or a free one if that is 0.
    pub(crate) fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        // The standard library draws this hash's 128-bit key from the system's secure source.
        let secret = RandomState::new();
        let path = format!("/{:016x}{:016x}/", secret.hash_one(0), secret.hash_one(1));
        Ok(Self { port: listener.local_addr()?.port(), listener, path })
    }

    /// The address to give a browser.
    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}{}", self.port, self.path)
    }

    /// Answers requests until the process is stopped.
    pub(crate) fn serve(&self, page: &[u8]) -> ! {
        let answer_each = || loop {
            match self.listener.accept() {
                // A client that goes away is its own concern.
                Ok((stream, _)) => drop(answer(stream, &self.path, page)),
                Err(_) => std::thread::sleep(Duration::from_millis(20)),
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..MAX_CONNECTIONS {
                // Fewer threads serve too.
                let _ = std::thread::Builder::new().spawn_scoped(scope, answer_each);
            }
            answer_each()
        })
    }
}

/// The status line of a refusal, and its explanation.
type Refusal = (&'static str, &'static str);

fn answer(mut stream: TcpStream, path: &str, page: &[u8]) -> io::Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    let mut received = Vec::new();
    let mut chunk = [0; 4096];
    let (verdict, wants_body) = loop {
        // A timeout of zero is an error, which ends the connection at the deadline.
        stream.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
        match stream.read(&mut chunk)? {
            0 => return Ok(()),
            length => received.extend_from_slice(&chunk[..length]),
        }
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&received) {
            Ok(httparse::Status::Complete(_)) => {
                break (judge(&request, path), request.method != Some("HEAD"));
            }
            Ok(httparse::Status::Partial) if received.len() < MAX_REQUEST_BYTES => {}
            _ => break (Err(("400 Bad Request", "The request is malformed or too long.\n")), true),
        }
    };
    let (status, kind, body) = match verdict {
        Ok(()) => ("200 OK", "html", page),
        Err((status, explanation)) => (status, "plain", explanation.as_bytes()),
    };
    let head = format!(
        "HTTP/1.1 {status}\r\n\
         Content-Type: text/{kind}; charset=utf-8\r\n\
         Content-Length: {}\r\n\
         Allow: GET, HEAD\r\n\
         Cache-Control: no-store\r\n\
         Content-Security-Policy: frame-ancestors 'none'\r\n\
         Cross-Origin-Resource-Policy: same-origin\r\n\
         Referrer-Policy: no-referrer\r\n\
         X-Content-Type-Options: nosniff\r\n\
         Connection: close\r\n\r\n",
        body.len()
    );
    stream.set_write_timeout(Some(TIMEOUT))?;
    stream.write_all(head.as_bytes())?;
    stream.write_all(if wants_body { body } else { &[] })
}

fn judge(request: &httparse::Request, path: &str) -> Result<(), Refusal> {
    let mut hosts = request.headers.iter().filter(|header| header.name.eq_ignore_ascii_case("host"));
    if !hosts.next().is_some_and(|host| is_loopback(host.value)) || hosts.next().is_some() {
        return Err(("403 Forbidden", "This report is served only as 127.0.0.1 or localhost.\n"));
    }
    if !matches!(request.method, Some("GET" | "HEAD")) {
        return Err(("405 Method Not Allowed", "This report can only be read.\n"));
    }
    let asked = request.path.and_then(|target| target.split('?').next()).unwrap_or_default();
    // The time that a comparison of digests takes says nothing of how much of the token was right.
    if Sha256::digest(asked) != Sha256::digest(path) {
        return Err(("404 Not Found", "Open the whole address that `profconv view` printed.\n"));
    }
    Ok(())
}

/// Whether a `Host` header names this machine. Any other name could be a web site that resolves to
/// 127.0.0.1 in order to read the report. The port is free, since a tunnel may change it.
fn is_loopback(host: &[u8]) -> bool {
    let host = String::from_utf8_lossy(host).to_ascii_lowercase();
    let with_port =
        host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|digit| digit.is_ascii_digit()));
    matches!(with_port.map_or(&*host, |(name, _)| name), "127.0.0.1" | "localhost" | "[::1]")
}

//! JavaScript, as V8 names it.

use std::borrow::Cow;

/// Node's binaries, by their names up to a dot, a dash or a digit.
pub(super) const RUNTIME: &str = "node libnode";
pub(crate) const ANONYMOUS: &str = "(anonymous)";
/// What V8's list for perf calls a script's code, in its several versions.
const KINDS: [&str; 6] = ["JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"];

/// A function as a CPU profile of V8 has it. The line and the column count from 1, and 0 is unknown.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Compiled<'a> {
    pub name: &'a str,
    pub url: &'a str,
    pub line: u32,
    pub column: u32,
}

impl<'a> Compiled<'a> {
    /// Parses `JS:*total /srv/shop/cart.js:9:15`. The sign before the name says which compiler made the code.
    pub(crate) fn parse(symbol: &'a str) -> Option<Self> {
        let marked = KINDS.iter().find_map(|kind| symbol.strip_prefix(kind))?;
        let text = marked.trim_start_matches(['~', '^', '+', '*', '\'']);
        let (text, last) = split_number(text).unwrap_or((text, 0));
        let (text, line, column) =
            split_number(text).map_or((text, last, 0), |(text, line)| (text, line, last));
        // A name can have spaces, as in `get total`, and so can a path.
        let url_start = [" /", " file:", " node:"].iter().filter_map(|start| text.find(start)).min();
        let (name, url) = match url_start.or_else(|| text.rfind(' ')) {
            Some(space) if line > 0 || url_start.is_some() => (&text[..space], &text[space + 1..]),
            _ if marked.starts_with(['~', '^', '+', '*']) => (text, ""),
            _ => return None,
        };
        Some(Self { name: if name.is_empty() { ANONYMOUS } else { name }, url, line, column })
    }
}

/// `cart.js:9` as its two parts.
pub(crate) fn split_number(text: &str) -> Option<(&str, u32)> {
    let (front, number) = text.rsplit_once(':')?;
    Some((front, number.parse().ok()?))
}

/// A `file:` URL as a path; any other as it is.
pub(crate) fn path_of(url: &[u8]) -> Cow<'_, [u8]> {
    let Some(mut path) = url.strip_prefix(b"file://") else { return Cow::Borrowed(url) };
    // A Windows path follows a slash: `file:///C:/app.js`.
    if let [b'/', _, b':', b'/', ..] = path {
        path = &path[1..];
    }
    percent_encoding::percent_decode(path).into()
}

/// Whether a name is that of V8's own generated code.
pub(super) fn is_of_engine(name: &str) -> bool {
    ["Builtin:", "Builtins_", "BytecodeHandler:"].iter().any(|start| name.starts_with(start))
}

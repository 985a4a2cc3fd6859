//! Source maps: from a place in bundled or compiled JavaScript to the original function, file and line.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use oxc_sourcemap::Token;

use super::search::{CandidateFile, Catalog};
use crate::matching::normalize;
use crate::text::decode;

/// No larger script or map is read.
const MOST_BYTES: u64 = 256 << 20;
const LINK: &[u8] = b"# sourceMappingURL=";
/// What a bundler puts between a function's name and its parameters, where V8 says that it starts.
const AFTER_NAME: [&str; 6] = ["", "=", " = ", "=async", "=async ", "=function"];

pub(crate) struct SourceMap {
    map: oxc_sourcemap::SourceMap<'static>,
    /// Sorted by their places in the script.
    tokens: Vec<Token>,
    /// The whole path of each source.
    sources: Vec<String>,
    /// When it was written, if it is at the recorded path and so may be of a later build.
    pub written: Option<SystemTime>,
}

/// A place in a source, counted from 1.
pub(crate) struct Original<'a> {
    pub file: &'a str,
    pub line: u32,
    pub column: u32,
}

impl SourceMap {
    /// The map of a script: under the locations to search, and else where the script is. An error names the file.
    pub(super) fn find(script: &str, catalog: &Catalog) -> Option<Result<Self, String>> {
        let beside = format!("{script}.map");
        let named = catalog.named_like(&beside).chain(catalog.named_like(script));
        let recorded = [script, &beside].into_iter().filter_map(|path| CandidateFile::on_disk(path.as_ref()));
        let mut files = named.map(|file| (file, false)).chain(recorded.map(|file| (file, true)));
        let (path, json, is_recorded) = files.find_map(|(file, is_recorded)| {
            let (path, json) = read_map(&file.path)?;
            Some((path, json, is_recorded))
        })?;
        let written = is_recorded.then(|| path.metadata().ok()?.modified().ok()).flatten();
        // Sources are relative to the map, wherever it lay beside the script that ran.
        let map_path = if is_recorded { path.to_string_lossy() } else { script.into() };
        let directory = &map_path[..map_path.rfind('/').map_or(0, |slash| slash + 1)];
        let parsed = Self::parse(&decode(&json), directory, written);
        Some(parsed.map_err(|error| format!("the source map {} is not used: {error}", path.display())))
    }

    fn parse(json: &str, directory: &str, written: Option<SystemTime>) -> Result<Self, oxc_sourcemap::Error> {
        let mut parts = oxc_sourcemap::SourceMap::from_json_string(json)?.into_parts();
        parts.source_contents.clear();
        let mut tokens = std::mem::take(&mut parts.tokens).into_vec();
        tokens.sort_by_key(|token| (token.get_dst_line(), token.get_dst_col()));
        let map = oxc_sourcemap::SourceMap::from_parts(parts).into_owned();
        let root = map.get_source_root().filter(|root| !root.is_empty());
        let whole_path = |source: Option<&str>| {
            let path = root.into_iter().chain(source).collect::<Vec<_>>().join("/");
            match path.strip_prefix("file://").unwrap_or(&path) {
                url if url.contains("://") => url.into(),
                path if path.starts_with('/') || directory.contains("://") => normalize(path).into(),
                path => normalize(&[directory, path].concat()).into(),
            }
        };
        Ok(Self { sources: map.get_sources().map(whole_path).collect(), map, tokens, written })
    }

    /// The last token at or before a place in a line of the script, or else that line's first. Both count from 1.
    fn token(&self, line: u32, column: u32) -> Option<&Token> {
        let place = (line.checked_sub(1)?, column.saturating_sub(1));
        let after = self.tokens.partition_point(|token| (token.get_dst_line(), token.get_dst_col()) <= place);
        self.tokens[after.saturating_sub(1)..].iter().take(2).find(|token| token.get_dst_line() == place.0)
    }

    pub(crate) fn original(&self, line: u32, column: u32) -> Option<Original<'_>> {
        let token = self.token(line, column)?;
        let file = self.sources.get(token.get_source_id()? as usize)?;
        let [line, column] =
            [token.get_src_line(), token.get_src_col()].map(|from_0| from_0.saturating_add(1));
        Some(Original { file, line, column })
    }

    /// The original name of the function `name` that starts here. A map has it at the name, just before that place.
    pub(crate) fn original_name(&self, name: &str, line: u32, column: u32) -> Option<&str> {
        let at_name = |between: &&str| {
            let start = column.checked_sub((name.encode_utf16().count() + between.len()) as u32)?;
            self.token(line, start)
                .filter(|token| token.get_dst_col().checked_add(1) == Some(start))?
                .get_name_id()
        };
        self.map.get_name(AFTER_NAME.iter().find_map(at_name)?)
    }
}

/// The path and the text of a map, or of the map that a script links to or holds.
fn read_map(path: &Path) -> Option<(PathBuf, Vec<u8>)> {
    CandidateFile::on_disk(path).filter(|_| path.metadata().is_ok_and(|file| file.len() <= MOST_BYTES))?;
    let text = std::fs::read(path).ok()?;
    let is_map = |path: &Path| path.extension().is_some_and(|extension| extension == "map");
    if is_map(path) {
        return Some((path.into(), text));
    }
    let url =
        text[memchr::memmem::rfind(&text, LINK)? + LINK.len()..].split(u8::is_ascii_whitespace).next()?;
    let url = percent_encoding::percent_decode(url).decode_utf8().ok()?;
    match url.strip_prefix("data:") {
        Some(data) => Some((path.into(), STANDARD.decode(data.split_once(";base64,")?.1).ok()?)),
        None => read_map(&Some(path.with_file_name(&*url)).filter(|map| is_map(map))?),
    }
}

//! tcmalloc's heap dumps, each of which holds all earlier ones of its process.

use std::sync::Arc;

use super::Waiting;
use crate::ingest::name::Name;
use crate::ingest::outcome::Outcome;
use crate::ir::Map;

/// The prefix and number of `PREFIX.NNNN.heap`.
pub(super) fn number(name: &Name) -> Option<(&str, u64)> {
    let unpacked = name.text.trim_end_matches(".gz").trim_end_matches(".zst");
    let (prefix, digits) = unpacked.strip_suffix(".heap")?.rsplit_once('.')?;
    Some((prefix, digits.parse().ok().filter(|_| digits.len() >= 4)?))
}

/// The last dump of each process.
pub(super) fn last_ones(dumps: Vec<Waiting>, outcomes: &mut Vec<Outcome>) -> Vec<Waiting> {
    let mut last_by_prefix: Map<String, (u64, Arc<str>)> = Map::default();
    for name in dumps.iter().map(|dump| &dump.file.name) {
        if let Some((prefix, number)) = number(name) {
            let this = (number, name.text.clone());
            let last = last_by_prefix.entry(prefix.into()).or_insert(this.clone());
            *last = this.max(last.clone());
        }
    }
    let mut wanted = Vec::new();
    for dump in dumps {
        match number(&dump.file.name).map(|(prefix, _)| &last_by_prefix[prefix]) {
            Some((_, last)) if *last != dump.file.name.text => {
                outcomes.push(dump.left_out(format!("the later dump {last} includes it")))
            }
            _ => wanted.push(dump),
        }
    }
    wanted
}

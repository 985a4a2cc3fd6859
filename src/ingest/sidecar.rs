//! `NAME.pstat.json`, in which Ansible and profconv's pytest plugin put the labels of the profile beside it.

use std::io::Read;

use serde_json::Value;

use super::name::Name;
use super::unpack;
use crate::formats::reading::{Context, Head, Input};
use crate::ir::{Label, Map};
use crate::limits::Budget;
use crate::text::decode;

const ENDING: &str = ".json";
const COMPRESSIONS: [&str; 3] = ["", ".gz", ".zst"];
const KEYS: [&str; 6] = ["host", "task", "task_uuid", "play", "test", "clock"];

pub(super) fn is_named_like_one(name: &Name) -> bool {
    name.base().ends_with(".pstat.json")
}

/// Whether a profile's labels are wanted, and it is named like one that has a sidecar.
pub(super) fn is_wanted_for(name: &Name, context: &Context) -> bool {
    name.base().ends_with(".pstat") && are_wanted(context)
}

pub(super) fn are_wanted(context: &Context) -> bool {
    KEYS.iter().any(|key| context.keeps(key))
}

/// A file's name without the endings of sidecars and compression, which a profile and its sidecar share.
pub(super) fn stem(name: &Name) -> &str {
    let text = name.text.strip_suffix(".gz").or(name.text.strip_suffix(".zst")).unwrap_or(&name.text);
    text.strip_suffix(ENDING).unwrap_or(text)
}

pub(super) fn parse(head: Head) -> Result<Vec<Label>, String> {
    let text = decode(head.bytes);
    let wrong = |error| format!("not a sidecar of Ansible or pytest: {error}");
    let start = text.find('{').unwrap_or(0);
    let mut fields: Map<String, Value> = serde_json::from_str(&text[start..]).map_err(wrong)?;
    let mut labels = Vec::new();
    for key in KEYS {
        let field = fields.remove(if key == "task" { "task_name" } else { key }).unwrap_or_default();
        let value: Option<String> = serde_json::from_value(field).map_err(wrong)?;
        labels.extend(value.map(|value| Label::text(key, &value)));
    }
    Ok(labels)
}

/// The labels beside a file on disk. A sidecar that is damaged is reported where the walk meets it.
pub(super) fn beside(name: &Name) -> Vec<Label> {
    let path = &name.file;
    let is_compressed = path.extension().is_none_or(|ending| ending != "pstat");
    let plain = if is_compressed { path.with_extension("") } else { path.into() };
    let read = |ending: &str| {
        let mut path = plain.clone().into_os_string();
        path.push(format!("{ENDING}{ending}"));
        std::fs::metadata(&path).ok().filter(std::fs::Metadata::is_file)?;
        labels_in(std::fs::File::open(path).ok()?)
    };
    COMPRESSIONS.into_iter().find_map(read).unwrap_or_default()
}

/// The URLs at which the sidecar of a remote profile may be, in the order to try them.
pub(super) fn urls_beside(name: &Name) -> [String; 3] {
    COMPRESSIONS.map(|ending| format!("{}{ENDING}{ending}", stem(name)))
}

/// The labels in a sidecar, which may be compressed.
pub(super) fn labels_in(file: impl Read) -> Option<Vec<Label>> {
    let budget = Budget::default();
    parse(unpack::plain(Input::new(file.take(1 << 20)), &budget, &mut 0).ok()?.head()).ok()
}

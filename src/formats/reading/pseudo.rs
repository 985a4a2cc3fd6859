//! Frames that name a process or a thread. They become labels, so that identical workers merge.

use super::text::is_digits;
use crate::ir::Label;

/// Replaces the label of this key, or adds it.
pub(crate) fn set(labels: &mut Vec<Label>, key: &str, value: &str) {
    labels.retain(|label| &*label.key != key);
    labels.push(Label::text(key, value));
}

/// If this is py-spy's `process PID:"COMMAND"` or `thread (ID): NAME`, sets its labels.
pub(crate) fn py_spy(name: &str, labels: &mut Vec<Label>) -> bool {
    if let Some((pid, _)) = name.strip_prefix("process ").and_then(|rest| rest.split_once(":\""))
        && is_digits(pid.as_bytes())
    {
        set(labels, "pid", pid);
        return true;
    }
    let Some((id, rest)) = name.strip_prefix("thread (").and_then(|rest| rest.split_once(')')) else {
        return false;
    };
    let is_id = !id.is_empty() && id.trim_start_matches("0x").bytes().all(|digit| digit.is_ascii_hexdigit());
    if !is_id || !rest.is_empty() && !rest.starts_with(':') {
        return false;
    }
    set(labels, "thread", id);
    if let Some(name) = rest.strip_prefix(": ") {
        set(labels, "thread_name", name);
    }
    true
}

/// The same for dotnet-trace's `Process64 NAME (PID) Args: ...`, `Thread (ID)` and their fillers.
pub(crate) fn dotnet(name: &str, labels: &mut Vec<Label>) -> bool {
    if let Some(id) = name.strip_prefix("Thread (").and_then(|rest| rest.split(')').next()) {
        set(labels, "thread", id);
    } else if ["Process ", "Process32 ", "Process64 "].iter().any(|start| name.starts_with(start)) {
        let mut parenthesized = name.split(" (").skip(1).filter_map(|part| part.split(')').next());
        if let Some(pid) = parenthesized.find(|text| is_digits(text.as_bytes())) {
            set(labels, "pid", pid);
        }
    } else {
        return matches!(name, "(Non-Activities)" | "Threads");
    }
    true
}

//! Frames that name a process or a thread. They become labels, so that identical workers merge. A process's frame
//! holds its command line, passwords and all, so it must never become a function.

use memchr::memmem;

use super::text::is_digits;
use crate::ir::Label;
use crate::text::decode;

/// What stands between a command of py-spy's and the next frame, in collapsed stacks.
const CLOSE: &[u8] = b"\";";

/// Replaces the label of this key, or adds it.
pub(crate) fn set(labels: &mut Vec<Label>, key: &str, value: &str) {
    labels.retain(|label| &*label.key != key);
    labels.push(Label::text(key, value));
}

/// The process id, if the text starts like py-spy's `process PID:"COMMAND"`.
pub(crate) fn py_spy_pid(text: &[u8]) -> Option<&[u8]> {
    let rest = text.strip_prefix(b"process ")?;
    let (pid, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
    (!pid.is_empty() && rest.starts_with(b":\"")).then_some(pid)
}

/// The same for the last of several: `py-spy record -s` names a process's ancestors before it.
pub(crate) fn last_py_spy_pid(text: &[u8]) -> Option<&[u8]> {
    let first = py_spy_pid(text)?;
    let mut later = memmem::rfind_iter(text, CLOSE).filter_map(|at| py_spy_pid(&text[at + CLOSE.len()..]));
    Some(later.next().unwrap_or(first))
}

/// Where py-spy's commands at the start of a collapsed stack end. `None` means that one goes on in the next line.
///
/// A command is not escaped, and `python -c` is often given a script with quotes, semicolons and line breaks.
/// No real frame has a `";`, so the commands end at the last one.
pub(crate) fn end_of_commands(stack: &[u8]) -> Option<usize> {
    let end = if stack.ends_with(b"\"") { stack.len() } else { memmem::rfind(stack, CLOSE)? + 1 };
    let opens_another = stack.get(end + 1..).and_then(py_spy_pid).is_some();
    // The line `key="a";n = 5` of a script looks like a stack. But py-spy's frames end in `)`, and quotes pair up.
    let is_script = !stack.ends_with(b")") && memchr::memchr_iter(b'"', &stack[..end]).count() % 2 == 1;
    (!opens_another && !is_script).then_some(end)
}

/// If this is a frame with a command line, sets its label. These outlive their profiler's name, as when speedscope
/// saves what it has opened.
pub(crate) fn command_line(name: &str, labels: &mut Vec<Label>) -> bool {
    match py_spy_pid(name.as_bytes()) {
        Some(pid) => {
            set(labels, "pid", &decode(pid));
            true
        }
        None => name.contains(") Args:") && dotnet(name, labels),
    }
}

/// The same for py-spy's `process PID:"COMMAND"` and `thread (ID): NAME`.
pub(crate) fn py_spy(name: &str, labels: &mut Vec<Label>) -> bool {
    if command_line(name, labels) {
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

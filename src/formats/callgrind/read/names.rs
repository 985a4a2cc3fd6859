//! Name compression: `(7) text` defines the id 7, `(7)` uses it, and anything else is the text itself.

use crate::formats::reading::text::{integer, is_digits, split_first, split_last};
use crate::ir::{Map, StrId, Strings};

/// Each of these has ids of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum NameKind {
    Object,
    File,
    Function,
}

/// The names that have been defined, by kind and id.
#[derive(Default)]
pub(super) struct Names(pub Map<(NameKind, i64), StrId>);

impl Names {
    /// The name that `value` stands for; `None` if it uses an id that was never defined.
    pub(super) fn resolve(
        &mut self,
        kind: NameKind,
        value: &[u8],
        is_valgrind: bool,
        strings: &mut Strings,
    ) -> Option<StrId> {
        let (id, text) = split_id(value.trim_ascii_start());
        if let Some(id) = id
            && text.is_empty()
        {
            return self.0.get(&(kind, id)).copied();
        }
        let text: &[u8] = match (kind, text) {
            (NameKind::Object | NameKind::File, b"???") => b"",
            (NameKind::Function, b"") => b"???",
            (NameKind::Function, _) if is_valgrind => without_recursion_level(text),
            _ => text,
        };
        let name = strings.intern_bytes(text);
        self.0.extend(id.map(|id| ((kind, id), name)));
        Some(name)
    }
}

fn split_id(value: &[u8]) -> (Option<i64>, &[u8]) {
    match value.strip_prefix(b"(").and_then(|rest| split_first(rest, b")")) {
        Some((id, text)) if is_digits(id) => (integer(id), text.trim_ascii_start()),
        _ => (None, value),
    }
}

/// Valgrind calls the second level of a recursive `f` by the name `f'2`.
fn without_recursion_level(name: &[u8]) -> &[u8] {
    match split_last(name, b'\'') {
        Some((name, level)) if is_digits(level) => name,
        _ => name,
    }
}

//! Taking off what profconv adds to a name to keep two functions apart in another tool.

use crate::formats::marks::system_name_suffix;
use crate::ir::{Function, Strings};

/// A function without the ` (file:line)` and the system name that profconv may have added to its name.
pub(crate) fn original(function: Function, strings: &mut Strings) -> Function {
    let name = strings.get(function.name);
    if !name.contains(' ') || name.len() >= 1 << 16 {
        return function;
    }
    let system_name = strings.get(function.system_name);
    let before_descriptor = system_name.split_once('(').map_or("", |(method, _)| method);
    let name = name.strip_suffix(&system_name_suffix(before_descriptor, system_name)).unwrap_or(name);
    let name = name.strip_suffix(&format!(" [{system_name}]")).unwrap_or(name);
    let (name, line) = without_place(name, strings.get(function.file));
    Function { name: strings.intern(&String::from(name)), line: line.unwrap_or(function.line), ..function }
}

/// The name without a final ` (file)` or ` (file:line)` that repeats the end of the function's own path,
/// and that line.
fn without_place<'a>(name: &'a str, file: &str) -> (&'a str, Option<u32>) {
    let Some(open) = name.strip_suffix(')') else { return (name, None) };
    let file = file.replace('\\', "/");
    if let Some((front, line)) = open.rsplit_once(':')
        && let Ok(line) = line.parse()
        && let Some(name) = before_file(front, &file)
    {
        return (name, Some(line));
    }
    (before_file(open, &file).filter(|_| !file.is_empty()).unwrap_or(name), None)
}

/// The `NAME` of `NAME (PATH`, where the path is `file` or its last components. Both may hold a ` (` too.
fn before_file<'a>(text: &'a str, file: &str) -> Option<&'a str> {
    for (at, _) in text.rmatch_indices(" (").take(8) {
        let shown = text[at + 2..].replace('\\', "/");
        if file.strip_suffix(&shown).is_some_and(|root| root.is_empty() || root.ends_with('/')) {
            return Some(&text[..at]);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_functions_own_place_comes_off() {
        assert_eq!(without_place("load (a/utils.py)", "/srv/a/utils.py"), ("load", None));
        assert_eq!(without_place("f (x) (App (2)/m.py:9)", "C:\\App (2)\\m.py"), ("f (x)", Some(9)));
        assert_eq!(without_place("load (utils.py)", "/srv/myutils.py"), ("load (utils.py)", None));
    }
}

//! Taking off what profconv adds to a name to keep two functions apart in another tool.

/// The name without a final ` (file)` or ` (file:line)` that repeats the end of the function's own path,
/// and that line.
pub(crate) fn without_place<'a>(name: &'a str, file: &str) -> (&'a str, Option<u32>) {
    let Some(open) = name.strip_suffix(')') else { return (name, None) };
    let numbered = open.rsplit_once(':').and_then(|(front, line)| Some((front, line.parse().ok()?)));
    let readings = numbered.map(|(front, line)| (front, Some(line))).into_iter().chain([(open, None)]);
    let file = file.replace('\\', "/");
    for (text, line) in readings {
        for (at, _) in text.rmatch_indices(" (").take(8) {
            let shown = text[at + 2..].replace('\\', "/");
            if file == shown && (line.is_some() || !file.is_empty())
                || file.strip_suffix(&shown).is_some_and(|root| root.ends_with('/'))
            {
                return (&name[..at], line);
            }
        }
    }
    (name, None)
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

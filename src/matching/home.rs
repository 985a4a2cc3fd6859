//! Home directories in text, of any machine.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// A user's name. On Windows it can have several words, if the path goes on after it.
const NAME: &str = r#"[^/\\ \t\r\n"'`<>:;,|()\[\]]+"#;
const DRIVE: &str = r"(?-u:\b)[A-Za-z]:[/\\]+(?i-u:users)[/\\]+";

/// Where a form has a group, that is the home, and the rest only has to stand beside it.
static HOME: LazyLock<Regex> = LazyLock::new(|| {
    let mut forms = vec![
        format!(r"/(?:(?:var|usr|export|nfs|net|mnt|data)/)?home[0-9]*/{NAME}"),
        // macOS, and Windows as WSL, Cygwin and MSYS see it.
        format!(r"(?:/System/Volumes/Data|(?:/mnt|/cygdrive)?/[a-z])?/Users/{NAME}"),
        format!(r"({DRIVE}{NAME}(?: {NAME})+)[/\\]|{DRIVE}{NAME}"),
        "(?:/var)?/root".into(),
        // An archive's members have lost their first slash: `runs.tar:home/u1/a.prof`.
        format!(r":((?:home|Users)/{NAME}|root)/"),
    ];
    // One such as `/app` or `/tmp` is nobody's own.
    if let Some(own) = std::env::home_dir().filter(|own| own.components().count() > 2) {
        let own = regex::escape(own.to_string_lossy().trim_end_matches(['/', '\\']));
        forms.insert(0, format!("(?<own>{own})(?:$|[^[:word:].-])"));
    }
    Regex::new(&forms.join("|")).expect("all that varies is escaped")
});

/// What may be a home directory, without a final separator.
pub(crate) struct Home {
    pub range: Range<usize>,
    /// Whether it starts a path. `/srv/site/home/views` is rather a part of a project.
    pub is_sure: bool,
}

pub(crate) fn homes_in(text: &str) -> impl Iterator<Item = Home> {
    let is_of_name = |c: char| c.is_alphanumeric() || "_-+.~%".contains(c);
    HOME.captures_iter(text).filter_map(move |found| {
        let range = found.iter().flatten().last()?.range();
        let after = &text[range.end..];
        let before = text[..range.start].trim_end_matches('/');
        let starts_path = !before.ends_with(is_of_name) || before.ends_with("..");
        let is_file = text[range.clone()].contains('.') && !after.starts_with(['/', '\\']);
        let is_sure = starts_path && !is_file || found.name("own").is_some();
        (!after.starts_with(is_of_name)).then_some(Home { range, is_sure })
    })
}

/// A path's home directory, and the names below that.
pub(crate) fn split_home(path: &str) -> Option<(&str, &str)> {
    let Home { range, .. } = homes_in(path).find(|home| home.is_sure)?;
    Some((&path[range.clone()], path[range.end..].trim_start_matches(['/', '\\'])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_home_starts_a_path_and_ends_with_its_user() {
        for (text, home) in [
            ("/home/u1/a.py", Some("/home/u1")),
            ("cannot open /home/u1: denied", Some("/home/u1")),
            ("/var/home/u.one/a.py", Some("/var/home/u.one")),
            ("file:///Users/u1/a.js", Some("/Users/u1")),
            ("/mnt/c/Users/u1/a.py", Some("/mnt/c/Users/u1")),
            (r"C:\Users\U One\a.py", Some(r"C:\Users\U One")),
            (r"'d:\\users\\u1\\a.py'", Some(r"d:\\users\\u1")),
            ("file:///C:/Users/u1 is gone", Some("C:/Users/u1")),
            ("php::require::/root/a.php", Some("/root")),
            ("../../home/u1/a.prof", Some("/home/u1")),
            ("runs.tar.gz:home/u1/a.prof", Some("home/u1")),
            ("/srv/site/home/views/a.py", None),
            ("./home/views/a.js", None),
            ("/home/a.py", None),
            ("/rootfs/a.py", None),
            ("pkg/root/a.go", None),
        ] {
            assert_eq!(split_home(text).map(|(home, _)| home), home, "{text}");
        }
    }
}

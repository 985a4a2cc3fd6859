//! The library names its options as Python's keywords do. The command shows them as its flags.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// ``the option `keep_all` reads it`` becomes `--keep-all reads it`.
pub(super) fn with_flags(message: &str) -> String {
    static OPTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("the option `([a-z_]+)`").expect("it is valid"));
    if !message.contains("the option `") {
        return message.into();
    }
    let flag = |found: &Captures| match &found[1] {
        "format" => "--from".into(),
        name => format!("--{}", name.replace('_', "-")),
    };
    OPTION.replace_all(message, flag).into_owned()
}

//! The command that shows a regression again.

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Arg, Args, Command};

use super::Diff;

/// The options that say only what is written or said, besides those of tables and graphs.
const OF_OUTPUT: [&str; 7] = ["to", "output", "force", "report", "jobs", "quiet", "verbose"];

fn decides_verdict(arg: &Arg) -> bool {
    !matches!(arg.get_help_heading(), Some("Tables" | "Graphs"))
        && !OF_OUTPUT.contains(&arg.get_id().as_str())
}

/// Those of the process's `arguments` that decide the verdict. The table gets the calls of the `worst` function.
pub(super) fn command(arguments: &[OsString], worst: Option<&str>) -> String {
    let definition = Diff::augment_args(Command::new("diff"));
    let given = definition.clone().get_matches_from(&arguments[1..]);
    let is_given = |arg: &&Arg| given.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
    let mut words = Vec::new();
    for arg in definition.get_arguments().filter(is_given).filter(|arg| decides_verdict(arg)) {
        for value in given.get_raw(arg.get_id().as_str()).into_iter().flatten() {
            let value = value.to_string_lossy();
            words.push(match arg.get_long() {
                Some(flag) if arg.get_action().takes_values() => format!("--{flag}={}", quoted(&value)),
                Some(flag) => format!("--{flag}"),
                None if value.starts_with('-') && value != "-" => quoted(&format!("./{value}")),
                None => quoted(&value),
            });
        }
    }
    words.extend(worst.map(|name| format!("--callers={}", quoted(&format!("^{}$", regex::escape(name))))));
    format!("profconv diff {}", words.join(" "))
}

/// As one word of a POSIX shell.
fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:,".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_option_of_the_gate_of_reading_and_of_shaping_is_repeated() {
        let definition = Diff::augment_args(Command::new("diff"));
        let has_heading = |arg: &&Arg| matches!(arg.get_help_heading(), Some("Gate" | "Reading" | "Shaping"));
        let options: Vec<&Arg> = definition.get_arguments().filter(has_heading).collect();
        assert!(options.len() > 30);
        for option in options {
            let flag = format!("--{}", option.get_long().unwrap());
            let is_valid =
                |word: &String| definition.clone().try_get_matches_from(["diff", "a", "b", word]).is_ok();
            let words = ["", "=7", "=x=y", "=full", "=stdlib"].map(|value| format!("{flag}{value}"));
            let word = words.into_iter().find(is_valid).unwrap();
            let arguments =
                ["profconv", "diff", "-q", "a", &word, "b", "--to=json", "--top", "3"].map(OsString::from);
            assert_eq!(command(&arguments, None).replace('\'', ""), format!("profconv diff a b {word}"));
        }
    }
}

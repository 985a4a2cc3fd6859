//! A regular expression that has been checked, and a glob for names.

use std::str::FromStr;

use regex::Regex;

use crate::error::Error;

/// A regular expression for function names, files and binaries. It may match anywhere in them.
#[derive(Clone, Debug, derive_more::Display)]
pub struct Pattern(pub(crate) Regex);

impl Pattern {
    /// Checks a pattern, in the syntax of the `regex` crate.
    ///
    /// # Errors
    /// If it is not one.
    pub fn new(pattern: &str) -> Result<Self, Error> {
        Regex::new(pattern).map(Self).map_err(|error| {
            // The lines before the last one draw the pattern.
            let message = error.to_string();
            let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::Option(format!("{pattern}: {cause}"))
        })
    }

    /// The same, with an error that names the option.
    pub(crate) fn of_option(option: &str, pattern: &str) -> Result<Self, Error> {
        Self::new(pattern).map_err(|error| Error::Option(format!("the option `{option}` {error}")))
    }

    /// Whether it matches anywhere in a text.
    pub(crate) fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(pattern: &str) -> Result<Self, Error> {
        Self::new(pattern)
    }
}

/// A text in which `*` stands for any characters. All others stand for themselves, as the brackets of a test's
/// name `test_pay[2]` must.
#[derive(Clone, Debug, serde::Deserialize)]
pub(crate) struct Glob(pub String);

impl Glob {
    /// Whether it matches the whole of a text.
    pub(crate) fn is_match(&self, text: &str) -> bool {
        let mut pieces = self.0.split('*');
        let Some(rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
        let Some(last) = pieces.next_back() else { return rest.is_empty() };
        let rest = pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1));
        rest.is_some_and(|rest| rest.ends_with(last))
    }
}

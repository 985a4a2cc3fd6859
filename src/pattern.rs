//! A regular expression that has been checked.

use std::fmt;
use std::str::FromStr;

use regex::Regex;

use crate::error::{Error, InvalidOption};

/// A regular expression for function names, files and binaries. It may match anywhere in them.
#[derive(Clone, Debug)]
pub struct Pattern(pub(crate) Regex);

impl Pattern {
    /// Checks a pattern, in the syntax of the `regex` crate.
    ///
    /// # Errors
    /// If it is not one.
    pub fn new(pattern: &str) -> Result<Self, InvalidOption> {
        Regex::new(pattern).map(Self).map_err(|error| {
            // The lines before the last one draw the pattern.
            let message = error.to_string();
            let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            InvalidOption::Pattern { pattern: pattern.into(), cause: cause.into() }
        })
    }

    /// The same, with an error that names the option.
    pub(crate) fn of_option(option: &str, pattern: &str) -> Result<Self, Error> {
        Self::new(pattern).map_err(|error| Error::Option(format!("the option `{option}` {error}")))
    }

    /// Whether it matches anywhere in a text.
    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

impl FromStr for Pattern {
    type Err = InvalidOption;

    fn from_str(pattern: &str) -> Result<Self, InvalidOption> {
        Self::new(pattern)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

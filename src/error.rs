//! Why a whole run cannot go on. One damaged file is no such reason: see [`Account`](crate::Account).

/// A failure of reading, shaping or writing as a whole.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option makes no sense, such as a pattern that does not parse.
    #[error("{0}")]
    Option(String),
    /// The inputs lack what an option asks for, such as a metric.
    #[error("{0}")]
    Missing(String),
    /// A sum overflows, or a limit is exceeded.
    #[error("{0}")]
    TooLarge(String),
    /// An output could not be written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The inputs cannot be used; the account has each file's message.
    #[error(transparent)]
    Unusable(#[from] Unusable),
}

/// Why the inputs, taken together, cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unusable {
    /// A file that was named as an input has failed.
    #[error("{path} could not be read")]
    NamedFileFailed {
        /// As in its entry.
        path: String,
    },
    /// There was no file at all.
    #[error("no usable profile (no files found)")]
    NoFiles,
    /// No file counts.
    #[error("no usable profile ({summary})")]
    NoProfile {
        /// How the files ended.
        summary: String,
    },
    /// Inputs overlap so that no choice of them gives the right total.
    #[error("the right total cannot be had: {}", conflicts.join("; "))]
    Overlap {
        /// Which files, and what to do.
        conflicts: Vec<String>,
    },
    /// A window of time was asked for, and an input has no clock.
    #[error("the option `time` needs a clock, and {path} has none")]
    NoClock {
        /// As in its entry.
        path: String,
    },
    /// Reading was strict, and files are partial or have failed.
    #[error("{count} of the inputs {} damaged", if *count == 1 { "is" } else { "are" })]
    Damaged {
        /// How many.
        count: usize,
    },
}

/// Why a text is not the value of a typed option.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidOption {
    /// It is none of the names that the option takes.
    #[error("there is no {what} `{name}`; choose from {}", choices.join(", "))]
    UnknownName {
        /// Such as `sort key`.
        what: &'static str,
        /// The text.
        name: String,
        /// The names that there are.
        choices: Vec<String>,
    },
    /// It is not a regular expression.
    #[error("{pattern}: {cause}")]
    Pattern {
        /// The text.
        pattern: String,
        /// What is wrong with it.
        cause: String,
    },
}

impl InvalidOption {
    pub(crate) fn unknown(
        what: &'static str,
        name: &str,
        choices: impl Iterator<Item = impl Into<String>>,
    ) -> Self {
        Self::UnknownName { what, name: name.into(), choices: choices.map(Into::into).collect() }
    }
}

impl From<InvalidOption> for Error {
    fn from(error: InvalidOption) -> Self {
        Self::Option(error.to_string())
    }
}

/// A sum that does not fit 64 bits, or more metrics than a profile may hold.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TooLarge {
    #[error("the values of `{0}` add up to more than 2^63 - 1")]
    Sum(String),
    #[error("more than {0} metrics, which is the limit")]
    Metrics(usize),
}

impl From<TooLarge> for Error {
    fn from(error: TooLarge) -> Self {
        Self::TooLarge(format!("over all inputs, {error}"))
    }
}

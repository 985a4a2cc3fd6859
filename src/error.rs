//! Why a whole run cannot go on. One damaged file is no such reason: see [`Account`](crate::Account).

use std::fmt::Display;

use itertools::Itertools;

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
    #[error("{0}")]
    Unusable(String),
}

impl Error {
    /// A name is none of those that an option takes. `what` is such as `sort key`.
    pub(crate) fn unknown(what: &str, name: &str, mut choices: impl Iterator<Item: Display>) -> Self {
        Self::Option(format!("there is no {what} `{name}`; choose from {}", choices.join(", ")))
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

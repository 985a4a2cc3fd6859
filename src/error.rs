//! Why a whole run cannot go on. One damaged file is no such reason: see [`Account`](crate::Account).

use crate::ir::TooLarge;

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
}

impl From<TooLarge> for Error {
    fn from(error: TooLarge) -> Self {
        Self::TooLarge(format!("over all inputs, {error}"))
    }
}

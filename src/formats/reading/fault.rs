//! What is wrong with a file, and where.

use std::fmt;

use crate::ir::TooLarge;
use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Position {
    /// Counted from 1.
    Line(u64),
    /// In the unpacked data, counted from 0.
    Byte(u64),
    Whole,
}

/// A place and a cause. They are boxed, so that a `Result` stays small in the readers' inner loops.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault(Box<(Position, String)>);

impl Fault {
    #[cold]
    pub(crate) fn new(position: Position, cause: impl Into<String>) -> Self {
        Self(Box::new((position, cause.into())))
    }

    pub(crate) fn line(number: u64, cause: impl Into<String>) -> Self {
        Self::new(Position::Line(number), cause)
    }

    pub(crate) fn byte(offset: u64, cause: impl Into<String>) -> Self {
        Self::new(Position::Byte(offset), cause)
    }

    pub(crate) fn whole(cause: impl Into<String>) -> Self {
        Self::new(Position::Whole, cause)
    }

    pub(crate) fn too_deep(position: Position) -> Self {
        Self::new(position, format!("a stack is deeper than the limit of {} frames", limits::STACK_DEPTH))
    }

    pub(crate) fn too_much_work(position: Position) -> Self {
        Self::new(position, "repeats and back-references exceed the limit on work for a file of this size")
    }

    pub(crate) fn too_large(position: Position) -> Self {
        Self::new(position, "a value exceeds 2^63 - 1 in its base unit")
    }

    /// The same fault, in a file that has this many lines above those that were counted.
    pub(crate) fn below(mut self, lines: u64) -> Self {
        if let (Position::Line(number), _) = &mut *self.0 {
            *number += lines;
        }
        self
    }
}

impl From<TooLarge> for Fault {
    fn from(error: TooLarge) -> Self {
        Self::whole(error.to_string())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &*self.0 {
            (Position::Line(number), cause) => write!(f, "line {number}: {cause}"),
            (Position::Byte(offset), cause) => write!(f, "byte {offset}: {cause}"),
            (Position::Whole, cause) => f.write_str(cause),
        }
    }
}

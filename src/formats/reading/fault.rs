//! What is wrong with a file, and where.

use crate::ir::TooLarge;
use crate::limits;

/// It is shown as the start of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
pub(crate) enum Position {
    /// Counted from 1.
    #[display("line {_0}: ")]
    Line(u64),
    /// In the unpacked data, counted from 0.
    #[display("byte {_0}: ")]
    Byte(u64),
    #[display("")]
    Whole,
}

/// A place and a cause. They are boxed, so that a `Result` stays small in the readers' inner loops.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{}{}", _0.0, _0.1)]
pub(crate) struct Fault(Box<(Position, String)>);

impl Fault {
    #[cold]
    pub(crate) fn new(position: Position, cause: impl Into<String>) -> Self {
        Self(Box::new((position, cause.into())))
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

/// Fails if a stack has more frames than the limit.
#[inline]
pub(crate) fn check_depth(frames: usize, position: Position) -> Result<(), Fault> {
    if frames > limits::STACK_DEPTH { Err(Fault::too_deep(position)) } else { Ok(()) }
}

impl From<TooLarge> for Fault {
    fn from(error: TooLarge) -> Self {
        Self::whole(error.to_string())
    }
}

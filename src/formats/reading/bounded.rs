//! The bound on what a decoder may give.

use std::io::{self, Read};

use crate::limits::{Budget, HOW_TO_LIFT};

/// Counts what a decoder gives against the file's budget.
pub(crate) struct Bounded<'a, R>(pub R, pub &'a Budget);

impl<R: Read> Read for Bounded<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let Self(decoder, budget) = self;
        let length = decoder.read(into)?;
        if !budget.unpack(&into[..length]) {
            return Err(io::Error::other(format!(
                "it unpacks to more than the limit of 1 GiB plus 2,000 times its size; {HOW_TO_LIFT}"
            )));
        }
        Ok(length)
    }
}

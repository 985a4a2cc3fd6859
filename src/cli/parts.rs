//! Writing the parts of a split profile side by side, into memory, a batch at a time.

use rayon::prelude::*;

use crate::{Error, Output, Part, Split, WriteOptions};

/// A batch doubles until it holds about this much output.
const BATCH_BYTES: usize = 8 << 20;

/// A part's labels, and its bytes with the format's warnings.
type Written = (Vec<(String, String)>, Vec<u8>, Result<Vec<String>, Error>);

/// Every part in order. `options` is given a part and its index.
pub(super) fn written<'a>(
    split: &'a Split,
    format: &'a Output,
    options: impl Fn(&Part, usize) -> WriteOptions + Sync + 'a,
) -> impl Iterator<Item = Written> + 'a {
    let mut start = 0;
    let mut length = rayon::current_num_threads().min(4);
    let next_batch = move || {
        let write = |index: usize| {
            let part = split.part(index);
            let mut bytes = Vec::new();
            let result = format.write(&part.profile, &options(&part, index), &mut bytes);
            (part.labels, bytes, result)
        };
        let batch: Vec<Written> =
            (start..split.len().min(start + length)).into_par_iter().map(write).collect();
        start += batch.len();
        if 2 * batch.iter().map(|(_, bytes, _)| bytes.len()).sum::<usize>() < BATCH_BYTES {
            length *= 2;
        }
        (!batch.is_empty()).then_some(batch)
    };
    std::iter::from_fn(next_batch).flatten()
}

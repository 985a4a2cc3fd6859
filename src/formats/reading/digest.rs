//! The hash of a file's content, which comes out the same however the content is cut into pieces.
//!
//! Each block of 16 KiB is hashed along with its number, and the results are added up. So threads can hash the
//! pieces that they read, and only the blocks that lie across a cut wait for both of their halves.

use twox_hash::XxHash3_128;

use crate::ir::{ContentHash, Identity};

const BLOCK_BYTES: usize = 16 << 10;
/// The lengths of the start and the end that the CRCs of an [`Identity`] are of.
const FINGERPRINT_BYTES: u64 = 64 << 10;
const ENDING_BYTES: usize = 1 << 10;

#[derive(Default)]
pub(crate) struct Digest {
    /// Where the next byte lies in the content.
    position: u64,
    /// In a piece that starts inside a block, the rest of that block, and how much of it is still to come.
    leading: Vec<u8>,
    leading_missing: usize,
    /// Of the complete blocks.
    sum: u128,
    /// The start of the next block.
    pending: Vec<u8>,
    fingerprint: crc32fast::Hasher,
    last_bytes: Vec<u8>,
    /// Whether only the CRCs are wanted.
    pub skips_hash: bool,
}

impl Digest {
    /// For a piece that starts at this position, which is 0 or lies beyond the first 64 KiB.
    pub(crate) fn starting_at(position: u64) -> Self {
        let leading_missing = (position.next_multiple_of(BLOCK_BYTES as u64) - position) as usize;
        Self { position, leading_missing, ..Self::default() }
    }

    pub(crate) fn update(&mut self, mut bytes: &[u8]) {
        let of_fingerprint = FINGERPRINT_BYTES.saturating_sub(self.position) as usize;
        self.fingerprint.update(&bytes[..of_fingerprint.min(bytes.len())]);
        self.keep_last(bytes);

        if self.skips_hash {
            self.position += bytes.len() as u64;
            return;
        }
        let leading;
        (leading, bytes) = bytes.split_at(self.leading_missing.min(bytes.len()));
        self.leading.extend_from_slice(leading);
        self.leading_missing -= leading.len();
        self.position += leading.len() as u64;

        while !bytes.is_empty() {
            let part;
            (part, bytes) = bytes.split_at((BLOCK_BYTES - self.pending.len()).min(bytes.len()));
            self.position += part.len() as u64;
            if part.len() == BLOCK_BYTES {
                self.sum = self.sum.wrapping_add(block_hash(part, self.position));
                continue;
            }
            self.pending.extend_from_slice(part);
            if self.pending.len() == BLOCK_BYTES {
                self.sum = self.sum.wrapping_add(block_hash(&self.pending, self.position));
                self.pending.clear();
            }
        }
    }

    fn keep_last(&mut self, bytes: &[u8]) {
        self.last_bytes.extend_from_slice(&bytes[bytes.len().saturating_sub(ENDING_BYTES)..]);
        self.last_bytes.drain(..self.last_bytes.len().saturating_sub(ENDING_BYTES));
    }

    /// Adds the piece that follows.
    pub(crate) fn append(&mut self, next: Self) {
        let last_bytes = self.last_bytes.clone();
        self.update(&next.leading);
        self.sum = self.sum.wrapping_add(next.sum);
        self.pending.extend(next.pending);
        self.position = next.position;
        self.last_bytes = last_bytes;
        self.keep_last(&next.last_bytes);
    }

    pub(crate) fn finish(self) -> Identity {
        let ending = [&self.position.to_le_bytes(), &self.last_bytes[..]].concat();
        let hash = ContentHash(self.sum.wrapping_add(block_hash(&self.pending, self.position)));
        Identity {
            fingerprint: self.fingerprint.finalize(),
            ending: (self.position > FINGERPRINT_BYTES).then(|| crc32fast::hash(&ending)),
            hash: (!self.skips_hash).then_some(hash),
            may_recur: false,
        }
    }
}

/// The hash of a block that ends at this position.
fn block_hash(block: &[u8], end: u64) -> u128 {
    XxHash3_128::oneshot_with_seed(end, block)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_pieces(content: &[u8], cuts: &[usize]) -> Identity {
        let bounds = [&[0], cuts, &[content.len()]].concat();
        let pieces = bounds.windows(2).map(|bounds| {
            let mut digest = Digest::starting_at(bounds[0] as u64);
            for read in content[bounds[0]..bounds[1]].chunks(40_001) {
                digest.update(read);
            }
            digest
        });
        let join = |mut whole: Digest, piece| {
            whole.append(piece);
            whole
        };
        pieces.reduce(join).unwrap().finish()
    }

    #[test]
    fn any_cuts_give_the_identity_of_the_whole_and_any_change_another() {
        let content: Vec<u8> = (0..300_000u32).map(|number| (number % 251) as u8).collect();
        let whole = in_pieces(&content, &[]);
        for cuts in [&[65_536][..], &[70_000, 70_001, 70_900], &[100_000, 16_384 * 9, 299_990]] {
            assert_eq!(in_pieces(&content, cuts), whole, "{cuts:?}");
        }
        let mut swapped = content.clone();
        swapped[5 * BLOCK_BYTES..7 * BLOCK_BYTES].rotate_left(BLOCK_BYTES);
        assert_ne!(in_pieces(&swapped, &[]).hash, whole.hash);

        let mut without_hash = Digest { skips_hash: true, ..Digest::default() };
        content.chunks(40_001).for_each(|read| without_hash.update(read));
        assert_eq!(without_hash.finish(), Identity { hash: None, ..whole });
    }
}

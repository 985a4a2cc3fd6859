//! Tables that give equal values one small number.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::StrId;
use crate::text::decode;

/// Distinct values, numbered in the order of their first appearance.
#[derive(Clone, Debug, educe::Educe)]
#[educe(Default(bound(false)), Deref)]
pub(crate) struct Interner<T> {
    #[educe(Deref)]
    items: Vec<T>,
    index: HashTable<u32>,
    hasher: RandomState,
}

impl<T: Hash + Eq> Interner<T> {
    pub(crate) fn with_capacity(items: usize) -> Self {
        Self { items: Vec::with_capacity(items), index: HashTable::with_capacity(items), ..Self::default() }
    }

    #[inline]
    pub(crate) fn intern(&mut self, item: T) -> u32 {
        let Self { items, index, hasher } = self;
        let hash = hasher.hash_one(&item);
        if let Some(&id) = index.find(hash, |&id| items[id as usize] == item) {
            return id;
        }
        let id = items.len() as u32;
        items.push(item);
        index.insert_unique(hash, id, |&id| hasher.hash_one(&items[id as usize]));
        id
    }

    /// Interns many values, more quickly than one by one: see [`guesses`].
    pub(crate) fn intern_all(&mut self, items: Vec<T>) -> Vec<u32> {
        if self.items.is_empty() {
            *self = Self::with_capacity(items.len());
        }
        let mut ids = guesses(&self.index, items.iter().map(|item| self.hasher.hash_one(item)));
        for (id, item) in ids.iter_mut().zip(items) {
            if self.items.get(*id as usize) != Some(&item) {
                *id = self.intern(item);
            }
        }
        ids
    }

    pub(crate) fn into_vec(self) -> Vec<T> {
        self.items
    }
}

/// Distinct strings in one allocation. The first is the empty string.
#[derive(Clone, Debug, educe::Educe)]
#[educe(Default)]
pub(crate) struct Strings {
    text: String,
    /// String `i` is `text[bounds[i]..bounds[i + 1]]`.
    #[educe(Default = vec![0, 0])]
    bounds: Vec<usize>,
    index: HashTable<u32>,
    hasher: RandomState,
}

impl Strings {
    pub(crate) fn intern(&mut self, text: &str) -> StrId {
        self.find(text.as_bytes()).unwrap_or_else(|hash| self.push(text, hash))
    }

    /// Interns text that need not be UTF-8, and decodes it only when it is new.
    #[inline]
    pub(crate) fn intern_bytes(&mut self, bytes: &[u8]) -> StrId {
        self.find(bytes).unwrap_or_else(|hash| match decode(bytes) {
            Cow::Borrowed(text) => self.push(text, hash),
            Cow::Owned(text) => self.intern(&text),
        })
    }

    /// Interns many texts, in the way of [`Interner::intern_all`].
    pub(crate) fn intern_all<'a>(&mut self, texts: impl Iterator<Item = &'a [u8]> + Clone) -> Vec<StrId> {
        if self.index.is_empty() {
            self.index = HashTable::with_capacity(texts.size_hint().0);
        }
        let guesses = guesses(&self.index, texts.clone().map(|text| self.hasher.hash_one(text)));
        // Another short loop fetches the guessed strings, by reading the first byte of each.
        let first_bytes: Vec<Option<u8>> =
            guesses.iter().map(|&id| slice(&self.text, &self.bounds, id).first().copied()).collect();
        let mut ids = Vec::with_capacity(guesses.len());
        for ((text, guess), first_byte) in texts.zip(guesses).zip(first_bytes) {
            let is_right =
                first_byte == text.first().copied() && slice(&self.text, &self.bounds, guess) == text;
            ids.push(if is_right { StrId(guess) } else { self.intern_bytes(text) });
        }
        ids
    }

    pub(crate) fn contains(&self, text: &str) -> bool {
        self.find(text.as_bytes()).is_ok()
    }

    /// The string's id, or else its hash.
    #[inline]
    fn find(&self, bytes: &[u8]) -> Result<StrId, u64> {
        if bytes.is_empty() {
            return Ok(StrId::default());
        }
        let hash = self.hasher.hash_one(bytes);
        let found = self.index.find(hash, |&id| slice(&self.text, &self.bounds, id) == bytes);
        found.map(|&id| StrId(id)).ok_or(hash)
    }

    fn push(&mut self, new: &str, hash: u64) -> StrId {
        let id = self.len() as u32;
        let Self { text, bounds, index, hasher } = self;
        text.push_str(new);
        bounds.push(text.len());
        index.insert_unique(hash, id, |&id| hasher.hash_one(slice(text, bounds, id)));
        StrId(id)
    }

    #[inline]
    pub(crate) fn get(&self, id: StrId) -> &str {
        &self.text[self.bounds[id.index()]..self.bounds[id.index() + 1]]
    }

    pub(crate) fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub(crate) fn bytes(&self) -> usize {
        self.text.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.bounds.windows(2).map(|pair| &self.text[pair[0]..pair[1]])
    }
}

/// For each hash, the number of an entry whose hash is like it, or 0. The caller confirms each guess, and
/// looks the value up in the usual way if it was wrong.
///
/// A usual lookup waits for the table, and then for the entry that it compares. A loop that only asks the
/// table is so short that the processor overlaps the cache misses of many lookups. Without this, merging
/// 160 pstats files takes 1.3 times as long.
pub(super) fn guesses(index: &HashTable<u32>, mut hashes: impl Iterator<Item = u64>) -> Vec<u32> {
    const BLOCK: usize = 256;
    let mut guesses = Vec::with_capacity(hashes.size_hint().0);
    // Hashing is done apart, a block at a time, to keep it out of that loop.
    let mut block = Vec::with_capacity(BLOCK);
    loop {
        block.extend(hashes.by_ref().take(BLOCK));
        if block.is_empty() {
            return guesses;
        }
        guesses.extend(block.drain(..).map(|hash| index.find(hash, |_| true).copied().unwrap_or(0)));
    }
}

#[inline]
fn slice<'a>(text: &'a str, bounds: &[usize], id: u32) -> &'a [u8] {
    &text.as_bytes()[bounds[id as usize]..bounds[id as usize + 1]]
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn interning_many_is_interning_each(
            batches in proptest::collection::vec(proptest::collection::vec("[ab]{0,7}", 0..200), 2),
        ) {
            let [mut strings, mut batched_strings] = <[Strings; 2]>::default();
            let [mut values, mut batched_values] = <[Interner<String>; 2]>::default();
            for batch in batches {
                let ids: Vec<_> = batch.iter().map(|text| strings.intern(text)).collect();
                proptest::prop_assert_eq!(batched_strings.intern_all(batch.iter().map(String::as_bytes)), ids);
                let numbers: Vec<_> = batch.iter().map(|text| values.intern(text.clone())).collect();
                proptest::prop_assert_eq!(batched_values.intern_all(batch), numbers);
            }
        }
    }

    #[test]
    fn names_that_differ_only_in_bytes_which_are_not_utf8_stay_two() {
        let mut strings = Strings::default();
        let id = strings.intern_bytes(b"gr\xf6\xdfe \x80");
        assert_eq!(strings.intern_bytes(b"gr\xf6\xdfe \x80"), id);
        assert_ne!(strings.intern_bytes(b"gr\xfc\xdfe \x80"), id);
    }
}

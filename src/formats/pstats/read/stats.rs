//! The statistics dictionary, put together from the objects that either encoding yields.
//!
//! ```text
//! {(file, line, name): (primitive, calls, tottime, cumtime, {caller: (calls, primitive, tottime, cumtime)})}
//! ```
//!
//! Tuples are reduced to what they mean as soon as they are complete, so no tree of objects is built,
//! and an object that refers to itself or doubles at each level costs nothing.

use std::ops::Range;

use crate::formats::reading::text::line_number;
use crate::ir::{Builder, Detail, FrameId, Function, FunctionId};

/// A value, or what is wrong with the data.
pub(super) type Parsed<T> = Result<T, &'static str>;

pub(super) const CUT: &str = "the data ends inside a record; was the process killed?";
pub(super) const TOO_MANY: &str = "more than the limit of 8,000,000 objects";
pub(super) const TOO_DEEP: &str = "objects are nested deeper than the limit of 100 levels";
pub(super) const NO_OBJECT: &str = "a reference to an object that does not exist";
const NO_ENTRY: &str = "a function's value is not (calls, calls, time, time, callers)";

/// The numbers of callers in a small file and in a large one.
const SMALL: usize = 1 << 12;
const LARGE: usize = 1 << 18;

/// What pyinstrument writes for a count.
pub(super) const UNKNOWN_CALLS: i64 = -1;

/// An object. Those with content refer to it by number, so recalling one copies nothing.
/// Every variant holds one word, which lets an object travel in registers.
#[derive(Clone, Copy, Debug)]
pub(super) enum Object {
    Integer(i64),
    /// Its bits.
    Float(u64),
    Text(usize),
    Key(usize),
    /// A caller's four numbers.
    Numbers(usize),
    Entry(usize),
    Dict(usize),
    /// The key `("__sampled__",)`.
    SampledKey,
    Other,
}

impl Object {
    /// The float that this text spells.
    pub(super) fn parse_float(text: &[u8]) -> Option<Self> {
        let value: f64 = std::str::from_utf8(text).ok()?.parse().ok()?;
        Some(Self::Float(value.to_bits()))
    }

    #[inline(always)]
    pub(super) fn integer_or(self, other: i64) -> i64 {
        if let Self::Integer(value) = self { value } else { other }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Numbers {
    pub calls: i64,
    pub primitive: i64,
    pub own: f64,
    pub inclusive: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub numbers: Numbers,
    /// In [`Stats::callers`].
    pub callers: Range<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Stats {
    /// The items of the outer dictionary. A function is the index of its key in `keys`.
    pub entries: Vec<(usize, Entry)>,
    /// The items of all the dictionaries of callers.
    pub callers: Vec<(usize, Numbers, Detail)>,
    /// Whether Python's own sampler wrote it, so that the counts are of samples.
    pub counts_samples: bool,
    /// The text in which profconv says what its own file holds.
    mark: Option<usize>,
    /// The objects that later ones can recall.
    pub memo: Vec<Object>,
    /// File, line and name.
    keys: Vec<(usize, u32, usize)>,
    /// Where each string is in `text`.
    texts: Vec<Range<usize>>,
    text: Vec<u8>,
    numbers: Vec<Numbers>,
    /// Functions' tuples that are complete, whether or not a key has got them yet.
    loose_entries: Vec<Entry>,
    /// Each dictionary's items among `callers`. The first dictionary is the outer one.
    dicts: Vec<Range<usize>>,
}

impl Stats {
    pub(super) fn clear(&mut self) {
        self.counts_samples = false;
        self.mark = None;
        self.keys.clear();
        self.texts.clear();
        self.text.clear();
        self.entries.clear();
        self.callers.clear();
        self.memo.clear();
        self.numbers.clear();
        self.loose_entries.clear();
        self.dicts.clear();
    }

    /// Makes room for what a file of this size usually holds. Growing would copy, and touch more pages.
    pub(super) fn reserve(&mut self, file_bytes: usize) {
        let functions = file_bytes.min(4 << 20) / 100;
        self.keys.reserve(functions);
        self.entries.reserve(functions);
        self.dicts.reserve(functions);
        self.texts.reserve(functions);
        self.callers.reserve(2 * functions);
        self.memo.reserve(3 * functions);
        self.text.reserve(24 * functions);
    }

    /// Gives back the memory of a large file's tables that only parsing needs.
    pub(super) fn finish_parsing(&mut self) {
        if self.callers.len() > LARGE {
            self.memo = Vec::new();
            self.numbers = Vec::new();
            self.loose_entries = Vec::new();
            self.dicts = Vec::new();
        }
    }

    /// The same for its names, once they have been interned.
    pub(super) fn release_names(&mut self) {
        if self.callers.len() > LARGE {
            self.mark = None;
            self.keys = Vec::new();
            self.texts = Vec::new();
            self.text = Vec::new();
        }
    }

    /// Keeps the tables for the next file only if they are of a middle size. Small ones cost little to make
    /// again, and their memory spares a short run many fresh pages.
    pub(super) fn release(&mut self) {
        if !(SMALL..=LARGE).contains(&self.callers.capacity()) {
            *self = Self::default();
        }
    }

    /// The length of the longest table.
    pub(super) fn objects(&self) -> usize {
        let of_names = [self.texts.len(), self.keys.len(), self.memo.len(), self.dicts.len()];
        let of_numbers =
            [self.callers.len(), self.numbers.len(), self.entries.len(), self.loose_entries.len()];
        of_names.into_iter().chain(of_numbers).fold(0, usize::max)
    }

    #[inline]
    pub(super) fn text(&mut self, text: &[u8]) -> Object {
        let start = self.text.len();
        match before_address(text) {
            Some(front) => self.text.extend(front.iter().chain(b">")),
            None => self.text.extend_from_slice(text),
        }
        self.texts.push(start..self.text.len());
        Object::Text(self.texts.len() - 1)
    }

    /// In profconv's own files, `counted|uncounted NAME:UNIT`.
    pub(super) fn mark(&self) -> Option<&str> {
        let range = self.texts[self.mark?].clone();
        std::str::from_utf8(&self.text[range]).ok()?.strip_prefix("profconv ")
    }

    /// Each key's function, and its frame.
    pub(super) fn intern(&self, builder: &mut Builder) -> Vec<(FunctionId, FrameId)> {
        let texts = builder.strings.intern_all(self.texts.iter().map(|range| &self.text[range.clone()]));
        let function = |&(file, line, name): &(usize, u32, usize)| Function {
            name: texts[name],
            file: texts[file],
            line,
            ..Function::default()
        };
        let functions = builder.functions(self.keys.iter().map(function).collect());
        functions.into_iter().map(|function| (function, builder.entry_frame(function))).collect()
    }

    pub(super) fn dict(&mut self) -> Object {
        self.dicts.push(0..0);
        Object::Dict(self.dicts.len() - 1)
    }

    #[inline]
    pub(super) fn keep(&mut self, numbers: Numbers) -> Object {
        self.numbers.push(numbers);
        Object::Numbers(self.numbers.len() - 1)
    }

    /// What a tuple means, going by the kinds of its items.
    #[inline(always)]
    pub(super) fn tuple(&mut self, items: &[Object]) -> Object {
        match *items {
            [Object::Text(file), Object::Integer(line), Object::Text(name)] => {
                self.keys.push((file, line_number(line), name));
                Object::Key(self.keys.len() - 1)
            }
            [a, b, c, d] => numbers(a, b, c, d).map_or(Object::Other, |numbers| self.keep(numbers)),
            [a, b, c, d, Object::Dict(callers)] => numbers(a, b, c, d).map_or(Object::Other, |numbers| {
                self.loose_entries.push(Entry { numbers, callers: self.dicts[callers].clone() });
                Object::Entry(self.loose_entries.len() - 1)
            }),
            [Object::Text(text)] if &self.text[self.texts[text].clone()] == b"__sampled__" => {
                Object::SampledKey
            }
            _ => Object::Other,
        }
    }

    #[inline(always)]
    pub(super) fn set_item(&mut self, dict: Object, key: Object, value: Object) -> Parsed<()> {
        if let (Object::Dict(0), Object::SampledKey) = (dict, key) {
            self.counts_samples = true;
            return Ok(());
        }
        let (Object::Dict(dict), Object::Key(function)) = (dict, key) else {
            return Err("a key is not (file, line, name)");
        };
        let (numbers, detail) = match (dict, value) {
            (0, Object::Entry(entry)) => {
                self.entries.push((function, self.loose_entries[entry].clone()));
                return Ok(());
            }
            // profconv's mark, which a later item replaces.
            (0, Object::Text(mark)) if self.entries.is_empty() => {
                self.mark = Some(mark);
                return Ok(());
            }
            (0, _) => return Err(NO_ENTRY),
            (_, Object::Numbers(numbers)) => (self.numbers[numbers], Detail::Full),
            (_, Object::Integer(calls @ 0..)) => {
                (Numbers { calls, primitive: calls, own: 0.0, inclusive: 0.0 }, Detail::Calls)
            }
            _ => return Err("a caller's value is neither a count nor (calls, calls, time, time)"),
        };
        self.add_caller(dict, function, numbers, detail)
    }

    #[inline(always)]
    pub(super) fn add_entry(&mut self, function: usize, numbers: Numbers, callers: Object) -> Parsed<()> {
        let Object::Dict(callers) = callers else { return Err(NO_ENTRY) };
        self.entries.push((function, Entry { numbers, callers: self.dicts[callers].clone() }));
        Ok(())
    }

    #[inline(always)]
    pub(super) fn add_caller(
        &mut self,
        dict: usize,
        function: usize,
        numbers: Numbers,
        detail: Detail,
    ) -> Parsed<()> {
        let items = &mut self.dicts[dict];
        if items.start == items.end {
            *items = self.callers.len()..self.callers.len();
        } else if items.end != self.callers.len() {
            return Err("a dictionary of callers is filled out of turn");
        }
        items.end += 1;
        self.callers.push((function, numbers, detail));
        Ok(())
    }
}

/// The two counts come in one order for functions, in the other for callers, and swapped from yappi.
#[inline(always)]
pub(super) fn numbers(a: Object, b: Object, own: Object, inclusive: Object) -> Option<Numbers> {
    let seconds = |object| match object {
        Object::Float(bits) => Some(f64::from_bits(bits)),
        Object::Integer(value) => Some(value as f64),
        _ => None,
    };
    let (Object::Integer(a @ UNKNOWN_CALLS..), Object::Integer(b @ UNKNOWN_CALLS..)) = (a, b) else {
        return None;
    };
    Some(Numbers {
        calls: a.max(b),
        primitive: a.min(b).max(0),
        own: seconds(own)?,
        inclusive: seconds(inclusive)?,
    })
}

/// A name up to its final ` at 0x7f…>`, if it has one. A name such as `<built-in method __new__ of type
/// object at 0x7f…>` has another address in every process.
#[inline]
fn before_address(name: &[u8]) -> Option<&[u8]> {
    let inside = name.strip_suffix(b">")?;
    let before_digits = inside.iter().rposition(|byte| !byte.is_ascii_hexdigit())?;
    inside[..=before_digits].strip_suffix(b" at 0x")
}

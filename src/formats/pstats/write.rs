//! pstats, for Python's `pstats` module and snakeviz: the call graph with one metric in the place of time.
//!
//! It uses only marshal types that every Python from 2.7 on reads. Where calls were not recorded, each
//! caller counts as one call, since viewers divide by the count.

use std::borrow::Cow;
use std::io::Write;

use crate::analysis::{Links, Places, estimated_as_graph, place_totals};
use crate::formats::marks;
use crate::formats::writing::{WriteOptions, Written, names, plain};
use crate::ir::{Calls, Detail, FunctionId, NO_STACK, Profile, Unit};

pub(super) fn write(profile: &Profile, _: &WriteOptions, out: &mut dyn Write) -> Written {
    let metric = profile.default_metric();
    let (profile, mut warnings) = plain::without_negatives(profile, &[metric]);
    let places = Places::new(&profile, false);
    let totals = place_totals(&profile, &places, metric);
    let has_calls = totals.iter().any(|totals| totals.calls.total > 0);
    let has_all_calls = has_calls && profile.groups.iter().all(|group| group.counted);
    let is_time = profile.metrics[metric].unit == Unit::Nanoseconds;
    let seconds = |costs: [i64; 2]| costs.map(|cost| cost as f64 / if is_time { 1e9 } else { 1.0 });
    let recorded_or = |calls: Calls, callers: usize| match calls.total > 0 || has_all_calls {
        true => calls,
        false => Calls::new(callers.max(1) as i64, true),
    };
    let keys = keys(&profile);
    let links = Links::for_metric(&profile, &places, metric);
    let mut callers = vec![Vec::new(); keys.len()];
    for (link, cost) in links.list.iter().zip(links.costs(metric)) {
        callers[link.callee.index()].push((link, cost));
    }

    let mut marshal = Marshal(OPEN_DICT.into());
    marshal.mark(&mark(&profile, has_calls), keys.first());
    for ((key, totals), callers) in keys.iter().zip(&totals).zip(&callers) {
        let calls = recorded_or(totals.calls, callers.len());
        marshal.item(key, 5, [calls.primitive, calls.total], seconds([totals.own, totals.inclusive]));
        marshal.raw(OPEN_DICT);
        for (link, cost) in callers {
            let calls = recorded_or(link.calls, 1);
            let caller = &keys[link.caller.index()];
            marshal.item(caller, 4, [calls.total, calls.primitive], seconds([cost.own, cost.inclusive]));
        }
        marshal.raw(CLOSE_DICT);
        out.write_all(&marshal.0)?;
        marshal.0.clear();
    }
    marshal.raw(CLOSE_DICT);
    out.write_all(&marshal.0)?;

    if !has_all_calls && !keys.is_empty() {
        let warning = "where calls were not recorded, the call columns hold the number of distinct \
                           callers, and per-call figures mean nothing";
        warnings.push(warning.into());
    }
    if !is_time {
        let name = profile.metric_name(metric);
        warnings.push(format!("pstats has only time, so its tools will show {name} as seconds"));
    }
    warnings.extend(marks::guessed_edges_warning(&profile, Detail::Full));
    Ok(warnings)
}

/// Each function's `(file, line, name)`, encoded.
fn keys(profile: &Profile) -> Vec<Vec<u8>> {
    let place = |function: FunctionId| {
        let file = profile.file(function);
        (if file.is_empty() { "~" } else { file }, profile.functions[function.index()].line)
    };
    let names = names::field_names(profile, place, |name| Cow::Borrowed(name));
    profile.function_ids().zip(&names).map(|(function, name)| Marshal::key(place(function), name)).collect()
}

/// What the file holds.
fn mark(profile: &Profile, has_calls: bool) -> String {
    let metric = &profile.metrics[profile.default_metric()];
    let counted = if has_calls { "counted" } else { "uncounted" };
    let estimates = marks::of_graph(estimated_as_graph(profile, Detail::Full)).join("; ");
    let holdings = marks::holdings(profile);
    format!("profconv {counted} {}:{}\0{estimates}\0{holdings}", metric.name, metric.unit_name())
}

const TUPLE: u8 = b'(';
const OPEN_DICT: &[u8] = b"{";
const CLOSE_DICT: &[u8] = b"0";

/// Objects in marshal's encoding.
#[derive(Default)]
struct Marshal(Vec<u8>);

impl Marshal {
    fn key((file, line): (&str, u32), name: &str) -> Vec<u8> {
        let mut key = Self::default();
        key.code(TUPLE, 3);
        key.text(file);
        key.integer(line.min(i32::MAX as u32).into());
        key.text(name);
        key.0
    }

    /// Makes a text the first value of the first key. Python keeps only the second, real one.
    fn mark(&mut self, text: &str, first_key: Option<&Vec<u8>>) {
        let placeholder = Self::key(("~", 0), NO_STACK);
        self.raw(first_key.unwrap_or(&placeholder));
        self.text(text);
        // Python refuses a file without functions.
        if first_key.is_none() {
            self.item(&placeholder, 5, [0, 0], [0.0, 0.0]);
            self.raw(&[OPEN_DICT, CLOSE_DICT].concat());
        }
    }

    fn raw(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// A type code, and a length or value of 32 bits.
    fn code(&mut self, code: u8, number: usize) {
        self.0.push(code);
        self.raw(&(number as u32).to_le_bytes());
    }

    fn text(&mut self, text: &str) {
        self.code(b'u', text.len());
        self.raw(text.as_bytes());
    }

    /// A number that is not negative. A large one has digits of 15 bits, lowest first.
    fn integer(&mut self, value: i64) {
        if value <= i32::MAX.into() {
            return self.code(b'i', value as usize);
        }
        let digits = (64 - value.leading_zeros() as usize).div_ceil(15);
        self.code(b'l', digits);
        for index in 0..digits {
            let digit = (value >> (15 * index)) as u16 & 0x7fff;
            self.raw(&digit.to_le_bytes());
        }
    }

    /// A key, and the start of the tuple that is its value.
    fn item(&mut self, key: &[u8], length: usize, counts: [i64; 2], times: [f64; 2]) {
        self.raw(key);
        self.code(TUPLE, length);
        for count in counts {
            self.integer(count);
        }
        for time in times {
            self.0.push(b'g');
            self.raw(&time.to_le_bytes());
        }
    }
}

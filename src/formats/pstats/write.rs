//! pstats, for Python's `pstats` module and snakeviz: the call graph with one metric in the place of time.
//!
//! It uses only marshal types that every Python from 2.7 on reads. Where calls were not recorded, each
//! caller counts as one call, since viewers divide by the count.

use std::borrow::Cow;
use std::io::{self, Write};

use crate::analysis::{Links, Places, Totals, estimated_as_graph, place_totals};
use crate::error::Error;
use crate::formats::marks;
use crate::formats::writing::{WriteOptions, Writer, names, plain};
use crate::ir::Detail;
use crate::ir::{Calls, FunctionId, MetricId, NO_STACK, Profile, Unit};

pub(super) struct Pstats;

impl Writer for Pstats {
    fn write(&self, profile: &Profile, _: &WriteOptions, out: &mut dyn Write) -> Result<Vec<String>, Error> {
        let metric = profile.default_metric();
        let (profile, mut warnings) = plain::without_negatives(Cow::Borrowed(profile), true, &[metric]);
        let places = Places::new(&profile, false);
        let totals = place_totals(&profile, &places, metric);
        let has_calls = totals.iter().any(|totals| totals.calls.total > 0);
        let statistics = Statistics {
            profile: &profile,
            metric,
            keys: keys(&profile),
            totals,
            has_calls,
            has_all_calls: has_calls && profile.groups.iter().all(|group| group.counted),
        };
        statistics.write(&Links::for_metric(&profile, &places, metric), out)?;
        if !statistics.has_all_calls && !statistics.keys.is_empty() {
            let warning = "where calls were not recorded, the call columns hold the number of distinct \
                           callers, and per-call figures mean nothing";
            warnings.push(warning.into());
        }
        if profile.metrics[metric].unit != Unit::Nanoseconds {
            let name = profile.metric_name(metric);
            warnings.push(format!("pstats has only time, so its tools will show {name} as seconds"));
        }
        warnings.extend(marks::guessed_edges_warning(&profile, Detail::Full));
        Ok(warnings)
    }
}

/// Each function's `(file, line, name)`, encoded.
fn keys(profile: &Profile) -> Vec<Vec<u8>> {
    let place = |function: FunctionId| {
        let file = profile.file(function);
        (if file.is_empty() { "~" } else { file }, profile.functions[function.index()].line)
    };
    let names = names::field_names(profile, place, |name| Cow::Borrowed(name));
    let mut keys = Vec::with_capacity(names.len());
    for (function, name) in profile.function_ids().zip(&names) {
        let (file, line) = place(function);
        keys.push(Marshal::key(file, line, name));
    }
    keys
}

/// What the file is made of. The lists are by function.
struct Statistics<'a> {
    profile: &'a Profile,
    metric: MetricId,
    keys: Vec<Vec<u8>>,
    totals: Vec<Totals>,
    /// Whether any input recorded calls, and whether all did.
    has_calls: bool,
    has_all_calls: bool,
}

impl Statistics<'_> {
    fn write(&self, links: &Links, out: &mut dyn Write) -> io::Result<()> {
        let mut callers = vec![Vec::new(); self.keys.len()];
        for (link, cost) in links.list.iter().zip(links.costs(self.metric)) {
            callers[link.callee.index()].push((link, cost));
        }
        let mut marshal = Marshal::default();
        marshal.raw(OPEN_DICT);
        self.write_mark(&mut marshal);
        for ((key, totals), callers) in self.keys.iter().zip(&self.totals).zip(&callers) {
            let calls = self.calls_or(totals.calls, callers.len());
            marshal.raw(key);
            marshal.tuple(5);
            marshal.numbers([calls.primitive, calls.total], self.seconds([totals.own, totals.inclusive]));
            marshal.raw(OPEN_DICT);
            for (link, cost) in callers {
                let calls = self.calls_or(link.calls, 1);
                marshal.raw(&self.keys[link.caller.index()]);
                marshal.tuple(4);
                marshal.numbers([calls.total, calls.primitive], self.seconds([cost.own, cost.inclusive]));
            }
            marshal.raw(CLOSE_DICT);
            out.write_all(&marshal.0)?;
            marshal.0.clear();
        }
        marshal.raw(CLOSE_DICT);
        out.write_all(&marshal.0)
    }

    /// Says what the file holds, as a first value for the first key. Python keeps only the second, real one.
    fn write_mark(&self, marshal: &mut Marshal) {
        let metric = &self.profile.metrics[self.metric];
        let counted = if self.has_calls { "counted" } else { "uncounted" };
        let placeholder = Marshal::key("~", 0, NO_STACK);
        marshal.raw(self.keys.first().unwrap_or(&placeholder));
        let estimates = marks::of_graph(estimated_as_graph(self.profile, Detail::Full)).join("; ");
        let holdings = marks::holdings(self.profile);
        marshal.text(&format!(
            "profconv {counted} {}:{}\0{estimates}\0{holdings}",
            metric.name,
            metric.unit_name()
        ));
        if self.keys.is_empty() {
            // Python refuses a file without functions.
            marshal.raw(&placeholder);
            marshal.tuple(5);
            marshal.numbers([0, 0], [0.0, 0.0]);
            marshal.raw(OPEN_DICT);
            marshal.raw(CLOSE_DICT);
        }
    }

    /// The recorded calls, or else one for each caller.
    fn calls_or(&self, calls: Calls, callers: usize) -> Calls {
        if calls.total > 0 || self.has_all_calls {
            return calls;
        }
        let count = callers.max(1) as i64;
        Calls { total: count, primitive: count }
    }

    fn seconds(&self, costs: [i64; 2]) -> [f64; 2] {
        let per_second = if self.profile.metrics[self.metric].unit == Unit::Nanoseconds { 1e9 } else { 1.0 };
        costs.map(|cost| cost as f64 / per_second)
    }
}

const OPEN_DICT: &[u8] = b"{";
const CLOSE_DICT: &[u8] = b"0";

/// Objects in marshal's encoding.
#[derive(Default)]
struct Marshal(Vec<u8>);

impl Marshal {
    fn key(file: &str, line: u32, name: &str) -> Vec<u8> {
        let mut key = Self::default();
        key.tuple(3);
        key.text(file);
        key.integer(line.min(i32::MAX as u32).into());
        key.text(name);
        key.0
    }

    fn raw(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// A type code, and a length or value of 32 bits.
    fn code(&mut self, code: u8, number: usize) {
        self.0.push(code);
        self.raw(&(number as u32).to_le_bytes());
    }

    /// Starts a tuple, whose items must follow.
    fn tuple(&mut self, length: usize) {
        self.code(b'(', length);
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

    fn numbers(&mut self, counts: [i64; 2], times: [f64; 2]) {
        for count in counts {
            self.integer(count);
        }
        for time in times {
            self.0.push(b'g');
            self.raw(&time.to_le_bytes());
        }
    }
}

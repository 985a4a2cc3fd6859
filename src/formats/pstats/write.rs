//! pstats, for Python's `pstats` module and snakeviz: the call graph with one metric in the place of time.
//!
//! It uses only marshal types that every Python from 2.7 on reads. Where calls were not recorded, each
//! caller counts as one call, since viewers divide by the count.

use std::borrow::Cow;
use std::io::Write;

use crate::analysis::{Links, Places};
use crate::error::Error;
use crate::formats::writing::{WriteOptions, Writer};
use crate::formats::writing::{names, plain};
use crate::ir::Calls;
use crate::ir::Profile;
use crate::ir::{NO_STACK, Unit};

pub(super) struct Pstats;

#[derive(Default)]
struct Marshal(Vec<u8>);

impl Marshal {
    fn sized(&mut self, kind: u8, size: usize) -> &mut Self {
        self.0.push(kind);
        self.0.extend((size as u32).to_le_bytes());
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.sized(b'u', text.len()).0.extend(text.bytes());
        self
    }

    /// A number that is not negative.
    fn integer(&mut self, value: i64) -> &mut Self {
        if value <= i32::MAX.into() {
            return self.sized(b'i', value as usize);
        }
        let digits = (64 - value.leading_zeros() as usize).div_ceil(15);
        self.sized(b'l', digits)
            .0
            .extend((0..digits).flat_map(|digit| ((value >> (15 * digit)) as u16 & 0x7fff).to_le_bytes()));
        self
    }

    fn key(&mut self, file: &str, line: u32, name: &str) -> &mut Self {
        self.sized(b'(', 3)
            .text(if file.is_empty() { "~" } else { file })
            .integer(line.min(i32::MAX as u32).into())
            .text(name)
    }

    /// Starts a tuple of `length` with two counts and two times.
    fn numbers(&mut self, length: usize, counts: [i64; 2], times: [f64; 2]) -> &mut Self {
        self.sized(b'(', length).integer(counts[0]).integer(counts[1]);
        self.0.extend(times.iter().flat_map(|time| std::iter::once(b'g').chain(time.to_le_bytes())));
        self
    }
}

impl Writer for Pstats {
    fn write(&self, profile: &Profile, _: &WriteOptions, out: &mut dyn Write) -> Result<Vec<String>, Error> {
        let metric = profile.default_metric();
        let (profile, mut warnings) = plain::without_negatives(Cow::Borrowed(profile), true, &[metric]);
        let (kind, places) = (&profile.metrics[metric], Places::new(&profile, false));
        let (totals, links) = (profile.totals(&places, metric), Links::new(&profile, &places));
        let mut callers = vec![Vec::new(); places.len()];
        links
            .list
            .iter()
            .zip(links.costs(metric))
            .for_each(|(link, cost)| callers[link.callee.index()].push((link, cost)));
        let file = |function| Some(profile.file(function)).filter(|file| !file.is_empty()).unwrap_or("~");
        let names = names::field_names(
            &profile,
            |function| (file(function), profile.functions[function.index()].line),
            |name| Cow::Borrowed(name),
        );
        let keys: Vec<Vec<u8>> = places
            .list
            .iter()
            .zip(&names)
            .map(|(&(function, line), name)| {
                std::mem::take(&mut Marshal::default().key(file(function), line, name).0)
            })
            .collect();
        let seconds = |cost: i64| cost as f64 / if kind.unit == Unit::Nanoseconds { 1e9 } else { 1.0 };
        let is_counted = totals.iter().any(|totals| totals.calls.total > 0);
        let all_counted = is_counted && profile.groups.iter().all(|group| group.counted);
        let known_or = |calls: Calls, count: usize| {
            if calls.total > 0 || all_counted {
                calls
            } else {
                Calls { total: count.max(1) as i64, primitive: count.max(1) as i64 }
            }
        };

        // The mark is a first value for the first key, which its real one replaces. It says what the file holds.
        let (mut marshal, mut placeholder) = (Marshal(vec![b'{']), Marshal::default());
        let first = keys.first().unwrap_or(&placeholder.key("~", 0, NO_STACK).0);
        marshal.0.extend(first);
        marshal.text(&format!(
            "profconv {} {}:{}",
            if is_counted { "counted" } else { "uncounted" },
            kind.name,
            kind.unit_name()
        ));
        if keys.is_empty() {
            // Python refuses a file without functions.
            marshal.0.extend(first);
            marshal.numbers(5, [0, 0], [0.0, 0.0]).0.extend(b"{0");
        }
        for ((key, totals), callers) in keys.iter().zip(&totals).zip(&callers) {
            let calls = known_or(totals.calls, callers.len());
            marshal.0.extend(key);
            marshal
                .numbers(5, [calls.primitive, calls.total], [totals.own, totals.inclusive].map(seconds))
                .0
                .push(b'{');
            for (link, cost) in callers {
                let calls = known_or(link.calls, 1);
                marshal.0.extend(&keys[link.caller.index()]);
                marshal.numbers(4, [calls.total, calls.primitive], [cost.own, cost.inclusive].map(seconds));
            }
            marshal.0.push(b'0');
            out.write_all(&marshal.0)?;
            marshal.0.clear();
        }
        marshal.0.push(b'0');
        out.write_all(&marshal.0)?;
        if !all_counted && !keys.is_empty() {
            warnings.push("where calls were not recorded, the call columns hold the number of distinct callers, and per-call figures mean nothing".into());
        }
        if kind.unit != Unit::Nanoseconds {
            warnings.push(format!(
                "pstats has only time, so its tools will show {} as seconds",
                profile.metric_name(metric)
            ));
        }
        Ok(warnings)
    }
}

//! callgrind, for KCachegrind and callgrind_annotate: the call graph with every metric, by line.
//!
//! Self cost, inclusive cost and calls are exact. The costs of edges into recursive functions are
//! adjusted to make them so: see `fit`.

mod fit;

use std::borrow::Cow;
use std::io::Write;

use super::support::digits::push_decimal;
use super::support::{names, plain};
use super::{CALLS_NOT_RECORDED, ROOT_FUNCTION, WriteOptions, Writer};
use crate::ir::{FunctionId, Links, Places};
use crate::{Error, Profile};
use fit::Fitter;

pub(super) struct Callgrind;

impl Writer for Callgrind {
    fn write(&self, profile: &Profile, _: &WriteOptions, out: &mut dyn Write) -> Result<Vec<String>, Error> {
        // Viewers open on the first event.
        let mut metrics = profile.shown_metrics();
        metrics.sort_by_key(|&metric| metric != profile.default_metric());
        let (profile, warnings) = plain::without_negatives(Cow::Borrowed(profile), true, &metrics);
        let (profile, is_large) = (&*profile, profile.graph.edges.len() + profile.stacks.len() > 10_000);
        let costs = || {
            let places = Places::new(profile, true);
            let links = Links::new(profile, &places);
            let fitter = Fitter::new(profile, &links);
            let fitted = crate::parallel::map(&metrics, is_large, |&metric| fitter.fit(metric));
            let root_calls = fitter.root_calls();
            (places, links, fitted, root_calls)
        };
        let ((places, links, fitted, root_calls), mut text) =
            crate::parallel::join(is_large, costs, || Text::new(profile));
        let mut own = vec![0; places.len() * metrics.len()];
        let sampled = profile
            .recorded_samples()
            .map(|(group, stack, values)| (group, profile.stacks[stack.index()].frame, values));
        for (_, frame, values) in sampled.chain(profile.graph.own.iter()) {
            own[places.of(frame) * metrics.len()..]
                .iter_mut()
                .zip(&metrics)
                .for_each(|(sum, &metric)| *sum += values[metric]);
        }

        let totals: Vec<String> = metrics.iter().map(|&metric| profile.total(metric).to_string()).collect();
        header(profile, &metrics, out)?;
        writeln!(out, "summary: {}", totals.join(" "))?;
        let mut links = links.list.iter().enumerate().peekable();
        for (place, &(function, line)) in places.list.iter().enumerate() {
            let costs = &own[place * metrics.len()..][..metrics.len()];
            let is_first = place == 0 || places.list[place - 1].0 != function;
            if is_first {
                text.function(Some(function));
            }
            if is_first || costs.iter().any(|&cost| cost != 0) {
                text.costs(line, costs.iter().copied());
            }
            while let Some((number, link)) = links.next_if(|(_, link)| link.site == place) {
                text.call(link.callee, link.calls.total);
                text.costs(line, fitted.iter().map(|fitted| fitted.links[number]));
            }
            text.spill(out)?;
        }
        // Without a root, a function that is both outermost and called would lose its outermost cost.
        let mut has_root = false;
        for (function, calls) in profile.function_ids().zip(root_calls) {
            let costs = fitted.iter().map(|fitted| fitted.roots[function.index()]);
            if calls.is_some() || costs.clone().any(|cost| cost != 0) {
                if !std::mem::replace(&mut has_root, true) {
                    text.function(None);
                    text.costs(0, metrics.iter().map(|_| 0));
                }
                text.call(function, calls.unwrap_or(0));
                text.costs(0, costs);
            }
        }
        out.write_all(&text.bytes)?;
        writeln!(out, "\ntotals: {}", totals.join(" "))?;
        Ok(warnings)
    }
}

fn header(profile: &Profile, metrics: &[usize], out: &mut dyn Write) -> std::io::Result<()> {
    writeln!(out, "# callgrind format\nversion: 1\ncreator: profconv")?;
    if !profile.groups.iter().any(|group| group.counted) {
        writeln!(out, "desc: {CALLS_NOT_RECORDED}")?;
    }
    if profile.about.estimated {
        writeln!(out, "desc: Note: {}", super::ESTIMATED)?;
    }
    writeln!(out, "positions: line")?;
    let mut events: Vec<String> = Vec::new();
    for &metric in metrics {
        let mut event = names::printable(&profile.metric_name(metric))
            .replace(|c: char| c.is_whitespace() || c == ':', "_");
        while events.contains(&event) || event.is_empty() {
            event.push('_');
        }
        writeln!(out, "event: {event} : {event} ({})", profile.metrics[metric].unit.name())?;
        events.push(event);
    }
    writeln!(out, "events: {}", events.join(" "))
}

/// The body, in which a name is spelled out once and is a number from then on.
struct Text<'a> {
    profile: &'a Profile,
    bytes: Vec<u8>,
    /// Each function's name until it has been written, and the number of its file.
    functions: Vec<(Option<Cow<'a, str>>, usize)>,
    /// Each file's name until it has been written. The first is no file.
    files: Vec<Option<&'a str>>,
    current_file: usize,
}

impl<'a> Text<'a> {
    fn new(profile: &'a Profile) -> Self {
        let mut files = vec![Some("???")];
        // callgrind_annotate tells functions apart by file and name.
        let names = names::field_names(
            profile,
            |function| profile.functions[function.index()].file,
            names::printable,
        );
        let number = |(function, name): (FunctionId, _)| {
            let file = profile.file(function);
            if !file.is_empty() && files.last() != Some(&Some(file)) {
                files.push(Some(file));
            }
            (Some(name), if file.is_empty() { 0 } else { files.len() - 1 })
        };
        let mut functions: Vec<_> = profile.function_ids().zip(names).map(number).collect();
        functions.push((Some(ROOT_FUNCTION.into()), 0));
        Self { profile, bytes: Vec::new(), functions, files, current_file: 0 }
    }

    #[inline]
    fn number(&mut self, value: i64) {
        push_decimal(&mut self.bytes, value);
    }

    fn name<const N: usize>(&mut self, key: &[u8; N], index: usize, text: Option<Cow<str>>) {
        self.bytes.extend_from_slice(key);
        self.number(index as i64 + 1);
        self.bytes.push(b')');
        if let Some(text) = text {
            self.bytes.push(b' ');
            self.bytes.extend_from_slice(text.as_bytes());
        }
        self.bytes.push(b'\n');
    }

    fn file<const N: usize>(&mut self, key: &[u8; N], file: usize) {
        let text = self.files[file].take().map(names::printable);
        self.name(key, file, text);
    }

    /// Starts a function's block; `None` is the root.
    fn function(&mut self, function: Option<FunctionId>) {
        let index = function.map_or(self.functions.len() - 1, FunctionId::index);
        self.current_file = self.functions[index].1;
        self.file(b"\nfl=(", self.current_file);
        let text = self.functions[index].0.take();
        self.name(b"fn=(", index, text);
    }

    fn call(&mut self, callee: FunctionId, calls: i64) {
        let (text, file) = (self.functions[callee.index()].0.take(), self.functions[callee.index()].1);
        if file != self.current_file {
            self.file(b"cfl=(", file);
        }
        self.name(b"cfn=(", callee.index(), text);
        self.bytes.extend_from_slice(b"calls=");
        // With 0, callgrind_annotate would book the edge as the caller's self cost.
        self.number(calls.max(1));
        self.bytes.push(b' ');
        self.number(self.profile.functions[callee.index()].line.into());
        self.bytes.push(b'\n');
    }

    fn costs(&mut self, line: u32, costs: impl Iterator<Item = i64>) {
        self.number(line.into());
        for cost in costs {
            self.bytes.push(b' ');
            self.number(cost);
        }
        self.bytes.push(b'\n');
    }

    fn spill(&mut self, out: &mut dyn Write) -> std::io::Result<()> {
        if self.bytes.len() > 1 << 13 {
            out.write_all(&self.bytes)?;
            self.bytes.clear();
        }
        Ok(())
    }
}

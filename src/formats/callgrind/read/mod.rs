//! callgrind and cachegrind, from Valgrind, Xdebug, yappi, pyprof2calltree, rbspy and pprof.
//!
//! A call graph: self cost per function and line, and per edge a count and an inclusive cost. Each event
//! is a metric with its name and values as written, and has no unit unless profconv wrote the file.

mod graph;

use crate::formats::reading::pseudo;
use crate::formats::reading::suffix::without_place;
use crate::formats::reading::text::{
    CUT_LINE, hex, integer, is_digits, line_number, split_first, split_last,
};
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Reader, Repeats, Sink};
use crate::ir::{Label, Map, Metric, StrId, Unit};
use crate::text::decode;
use graph::{Graph, Key};

pub(super) struct Callgrind;

impl Reader for Callgrind {
    fn recognizes(&self, head: Head) -> Option<Confidence> {
        let is_header =
            |line: &[u8]| line.starts_with(b"#") || line.starts_with(b"====") || header(line).is_some();
        let starts_body =
            |line: &[u8]| ["fl=", "fn=", "fi=", "ob="].iter().any(|key| line.starts_with(key.as_bytes()));
        let Some(events) = head.lines().take(200).position(|line| line.starts_with(b"events:")) else {
            return (head.lines().next() == Some(b"# callgrind format")).then_some(Confidence::Certain);
        };
        // A YAML file can have `events:` too, and a banner can come before real headers.
        let fits = head.lines().skip(events).take(200).any(starts_body)
            || head.lines().all(|line| is_header(line) && !line.ends_with(b":"))
                && head.lines().any(|line| line.starts_with(b"creator:"));
        fits.then_some(Confidence::Likely)
    }

    fn repeats(&self, head: Head) -> Option<Repeats> {
        head.lines().take(5).any(|line| line.starts_with(b"creator: profconv")).then_some(Repeats::Converted)
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        let mut parser = Parser { position_count: 1, line_column: Some(0), ..Parser::default() };
        while let Some(line) = input.line()? {
            let (text, at) = (line.text.trim_ascii_start(), Position::Line(line.number));
            let is_cost = matches!(text.first(), Some(b'0'..=b'9' | b'+' | b'-' | b'*'));
            // Valgrind ends every line; yappi does not end its last.
            let may_be_whole = is_cost
                && parser.creator != Creator::Valgrind
                && text.contains(&b' ')
                && parser.creator != Creator::Profconv
                || text.starts_with(b"totals:")
                || text.starts_with(b"summary:");
            if !line.is_complete && !may_be_whole {
                sink.damage(at, CUT_LINE)?;
            } else if let Err(cause) =
                if is_cost { parser.cost_line(text, at, sink)? } else { parser.other_line(text, sink)? }
            {
                sink.damage(at, cause)?;
            }
        }
        if parser.columns.is_empty() {
            return Err(Fault::whole("it has no `events:` line"));
        }
        let end = Position::Line(input.lines_read());
        if parser.call.is_some() {
            sink.damage(end, "the file ends after `calls=`; was the process killed?")?;
        } else if matches!(parser.creator, Creator::Valgrind | Creator::Profconv) && !parser.has_totals {
            sink.damage(end, "the file ends without `totals:`; was the process killed?")?;
        }
        parser.flush(sink)
    }
}

/// `key: value`, where the key is one word.
fn header(line: &[u8]) -> Option<(&[u8], &[u8])> {
    split_first(line, b":")
        .filter(|(key, _)| !key.is_empty() && key.iter().all(u8::is_ascii_alphabetic))
        .map(|(key, value)| (key, value.trim_ascii()))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Creator {
    Valgrind,
    Profconv,
    #[default]
    Other,
}

/// What is wrong with a line that can be skipped.
type Soft = Result<(), &'static str>;

const UNDEFINED: &str = "a name's id was never defined";

#[derive(Default)]
struct Parser {
    creator: Creator,
    /// profconv wrote `calls=1` where it knew no count.
    calls_are_made_up: bool,
    has_totals: bool,
    /// The units that profconv gave its events.
    units: Map<Vec<u8>, Unit>,
    /// Each cost column's place among the graph's metrics.
    columns: Vec<usize>,
    position_count: usize,
    line_column: Option<usize>,
    line: i64,
    labels: Vec<Label>,
    /// Names by id, for objects, files and functions.
    names: [Map<u64, StrId>; 3],
    object: StrId,
    file: StrId,
    function: Option<(u32, StrId)>,
    callee: (Option<StrId>, Option<StrId>, Option<StrId>),
    /// After `calls=`: the callee, if it is known, and the count.
    call: Option<(Option<u32>, i64)>,
    costs: Vec<i64>,
    graph: Graph,
}

const OBJECTS: usize = 0;
const FILES: usize = 1;
const FUNCTIONS: usize = 2;

impl Parser {
    /// `(7) text` defines an id, `(7)` uses it, and anything else is the text.
    fn name(&mut self, table: usize, value: &[u8], sink: &mut Sink) -> Option<StrId> {
        let value = value.trim_ascii_start();
        let numbered =
            value.strip_prefix(b"(").and_then(|rest| split_first(rest, b")")).filter(|(id, _)| is_digits(id));
        let (id, text) = numbered.map_or((None, value), |(id, text)| (integer(id), text.trim_ascii_start()));
        let text: &[u8] = match (table, text) {
            (_, b"") if id.is_some() => return self.names[table].get(&(id? as u64)).copied(),
            (OBJECTS | FILES, b"???") => b"",
            (FUNCTIONS, b"") => b"???",
            // Valgrind's level of recursion.
            (FUNCTIONS, _) if self.creator == Creator::Valgrind => {
                split_last(text, b'\'').filter(|(_, level)| is_digits(level)).map_or(text, |(name, _)| name)
            }
            _ => text,
        };
        let name = sink.builder.strings.intern_bytes(text);
        self.names[table].extend(id.map(|id| (id as u64, name)));
        Some(name)
    }

    fn function(&mut self, object: StrId, file: StrId, mut name: StrId, sink: &mut Sink) -> u32 {
        let (strings, mut line) = (&mut sink.builder.strings, None);
        if self.creator == Creator::Profconv
            && strings.get(name).ends_with(')')
            && strings.get(name).len() < 1 << 16
        {
            let bare;
            (bare, line) = without_place(strings.get(name), strings.get(file));
            name = strings.intern(&String::from(bare));
        }
        self.graph.function(Key { object, file, name, line: line.unwrap_or(0) })
    }

    fn other_line(&mut self, line: &[u8], sink: &mut Sink) -> Result<Soft, Fault> {
        sink.check_memory(
            self.graph.footprint()
                + 32 * self.names.iter().map(Map::len).sum::<usize>()
                + 100 * self.units.len(),
        )?;
        let key_length = line.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        if line.get(key_length) == Some(&b'=') && key_length > 0 {
            return Ok(self.specification(&line[..key_length], &line[key_length + 1..], sink));
        }
        match header(line) {
            Some((key, value)) => self.header(key, value, sink)?,
            None if line.starts_with(b"==== NEW PROFILING FILE") => self.names = Default::default(),
            // Whatever stands above the first event is a banner.
            None if line.starts_with(b"#") || line.starts_with(b"====") || self.columns.is_empty() => {}
            None => return Ok(Err("a line that is no part of the format")),
        }
        Ok(Ok(()))
    }

    fn specification(&mut self, key: &[u8], value: &[u8], sink: &mut Sink) -> Soft {
        let table = match key {
            b"ob" | b"cob" => OBJECTS,
            b"fl" | b"fi" | b"fe" | b"cfi" | b"cfl" | b"jfi" => FILES,
            b"fn" | b"cfn" | b"jfn" => FUNCTIONS,
            b"calls" => {
                let (object, file, name) = (self.callee.0.take(), self.callee.1.take(), self.callee.2);
                let callee = name.map(|name| {
                    self.function(object.unwrap_or(self.object), file.unwrap_or(self.file), name, sink)
                });
                let count = value
                    .trim_ascii_start()
                    .split(u8::is_ascii_whitespace)
                    .next()
                    .and_then(number)
                    .filter(|&count| count >= 0);
                self.call = Some((
                    callee.filter(|_| count.is_some()),
                    count.filter(|_| !self.calls_are_made_up).unwrap_or(0),
                ));
                return callee.and(count).map(drop).ok_or("a call has no callee or no count");
            }
            b"jump" | b"jcnd" => return Ok(()),
            _ => return Err("a line that is no part of the format"),
        };
        let name = self.name(table, value, sink);
        match key {
            b"ob" => self.object = name.unwrap_or_default(),
            b"fl" | b"fi" | b"fe" => self.file = name.unwrap_or_default(),
            b"fn" => {
                let name = name.unwrap_or_else(|| sink.builder.strings.intern("???"));
                self.function = Some((self.function(self.object, self.file, name, sink), self.file));
            }
            b"cob" => self.callee.0 = name,
            b"cfi" | b"cfl" => self.callee.1 = name,
            b"cfn" => self.callee.2 = name,
            _ => {}
        }
        name.map(drop).ok_or(UNDEFINED)
    }

    fn header(&mut self, key: &[u8], value: &[u8], sink: &mut Sink) -> Result<(), Fault> {
        let words = || value.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        match key {
            b"creator" if value.starts_with(b"callgrind") => self.creator = Creator::Valgrind,
            b"creator" if value.starts_with(b"profconv") => self.creator = Creator::Profconv,
            b"desc" if self.creator == Creator::Profconv => {
                self.calls_are_made_up |=
                    value == crate::formats::callgrind::marks::CALLS_NOT_RECORDED.as_bytes()
            }
            b"event" if self.creator == Creator::Profconv => {
                let unit = value
                    .strip_suffix(b")")
                    .and_then(|text| split_last(text, b'('))
                    .and_then(|(_, unit)| Unit::parse(&decode(unit)));
                self.units.extend(words().next().zip(unit).map(|(name, (unit, _))| (name.to_vec(), unit)));
            }
            b"positions" => {
                (self.position_count, self.line_column) =
                    (words().count(), words().position(|word| word == b"line"))
            }
            b"events" => {
                (self.columns, self.has_totals) = (Vec::new(), false);
                for name in words() {
                    let metric =
                        Metric::new(&decode(name), self.units.get(name).copied().unwrap_or(Unit::Count));
                    let column =
                        self.graph.column(sink.metric(&metric.name, metric.unit)?, metric.is_calls());
                    if self.columns.contains(&column) {
                        return Err(Fault::whole(format!("the event `{}` is listed twice", metric.name)));
                    }
                    self.columns.push(column);
                    sink.findings.default_metric.get_or_insert(metric);
                }
            }
            b"totals" => self.has_totals = true,
            b"pid" | b"thread" if sink.context.keeps(&decode(key)) => {
                let (key, value) = (decode(key), decode(value));
                if self.labels.iter().any(|label| *label.key == key && *label.value != value) {
                    self.flush(sink)?;
                }
                pseudo::set(&mut self.labels, &key, &value);
            }
            _ => {}
        }
        Ok(())
    }

    fn cost_line(&mut self, text: &[u8], at: Position, sink: &mut Sink) -> Result<Soft, Fault> {
        const BAD: Soft = Err("a cost line holds something other than its numbers");
        let call = self.call.take();
        if self.columns.is_empty() {
            return Ok(Ok(()));
        }
        let mut words = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        for (column, word) in words.by_ref().take(self.position_count).enumerate() {
            if Some(column) == self.line_column {
                let line = match word {
                    b"*" => Some(self.line),
                    [b'+', step @ ..] => number(step).and_then(|step| self.line.checked_add(step)),
                    [b'-', ..] => number(word).and_then(|step| self.line.checked_add(step)),
                    _ => number(word),
                };
                let Some(line) = line else { return Ok(BAD) };
                self.line = line;
            }
        }
        self.costs.clear();
        for word in words {
            match number(word) {
                Some(cost) if self.costs.len() < self.columns.len() => self.costs.push(cost),
                // Xdebug 2 writes more columns than it names.
                Some(0) => {}
                None if is_digits(word) => return Err(Fault::too_large(at)),
                _ => return Ok(BAD),
            }
        }
        let Some((function, file)) = self.function else {
            return Ok(Err("a cost line comes before any function"));
        };
        // A line of inlined code is a line of another file.
        let line = if file == self.file { line_number(self.line) } else { 0 };
        let costs = self.columns.iter().copied().zip(self.costs.iter().copied());
        let added = match call {
            Some((None, _)) => Some(()),
            Some((Some(callee), count)) => self.graph.add_call(function, line, callee, count, costs),
            None => self.graph.add_own(function, line, costs),
        };
        added.ok_or_else(|| Fault::too_large(at))?;
        sink.record(self.graph.footprint()).map(Ok)
    }

    /// Stages what has been read under the current labels.
    fn flush(&mut self, sink: &mut Sink) -> Result<(), Fault> {
        let root = (self.creator == Creator::Profconv)
            .then(|| sink.builder.strings.intern(crate::formats::callgrind::marks::ROOT_FUNCTION));
        self.graph.stage(self.labels.clone(), root, sink)
    }
}

fn number(word: &[u8]) -> Option<i64> {
    match word {
        [b'0', b'x', digits @ ..] => hex(digits)?.try_into().ok(),
        [b'-', b'0', b'x', digits @ ..] => i64::try_from(hex(digits)?).ok().map(|value| -value),
        _ => integer(word),
    }
}

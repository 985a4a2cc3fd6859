//! The three kinds of line: headers such as `events: Ir`, specifications such as `fn=main`, and costs such
//! as `12 400`. A cost line is self cost of the current function, unless it follows `calls=`:
//!
//! ```text
//! fn=main
//! 12 400        main spends 400 at line 12
//! cfn=parse
//! calls=3 50    main calls parse, which starts at line 50, three times
//! 13 900        from line 13, for 900 in all
//! ```

use super::graph::{Graph, Key, Site};
use super::names::{NameKind, Names};
use crate::formats::callgrind::marks::{CALLS_NOT_RECORDED, ROOT_FUNCTION, SYSTEM_NAME};
use crate::formats::marks;
use crate::formats::reading::text::{
    CUT_LINE, hex, integer, is_digits, line_number, parenthesized, split_first, words,
};
use crate::formats::reading::{Fault, Line, Position, Sink, pseudo, suffix};
use crate::ir::{Function, Label, Map, Metric, StrId, TIME, Unit};
use crate::text::decode;

const UNKNOWN_LINE: &str = "a line that is no part of the format";
const BAD_COSTS: &str = "a cost line holds something other than its numbers";

/// `key: value`, where the key is one word.
pub(super) fn split_header(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (key, value) = split_first(line, b":")?;
    let is_word = !key.is_empty() && key.iter().all(u8::is_ascii_alphabetic);
    is_word.then(|| (key, value.trim_ascii()))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Creator {
    Valgrind,
    Profconv,
    Xdebug,
    #[default]
    Other,
}

impl Creator {
    /// Whether it always writes `totals:` and a last line break.
    fn ends_its_files(self) -> bool {
        matches!(self, Self::Valgrind | Self::Profconv)
    }

    /// The nanoseconds in one unit of an event, if it is Xdebug's time.
    fn nanoseconds_in(self, event: &[u8]) -> Option<i64> {
        match (self, event) {
            (Self::Profconv, _) => None,
            (_, b"Time_(10ns)") => Some(10),
            (Self::Xdebug, b"Time") => Some(1000),
            _ => None,
        }
    }
}

/// What `cob=`, `cfl=` and `cfn=` have said of the next call. Its object and file default to the caller's.
#[derive(Default)]
struct Callee {
    object: Option<StrId>,
    file: Option<StrId>,
    name: Option<StrId>,
}

/// A `calls=` line, whose cost comes next. Without a callee it is damaged, and its cost is dropped.
#[derive(Default)]
struct Call {
    callee: Option<usize>,
    count: i64,
}

#[derive(Default)]
pub(super) struct Parser {
    creator: Creator,
    /// profconv wrote `calls=1` where it knew no count.
    calls_are_made_up: bool,
    has_totals: bool,
    /// The units that profconv gave its events.
    units: Map<Vec<u8>, String>,
    /// By the names that profconv added them to.
    system_names: Map<StrId, StrId>,
    /// For each cost of a line, its place among the graph's metrics.
    columns: Vec<usize>,
    /// The cost that is also given as `time`, the nanoseconds in its unit, and the place of `time`.
    time_event: Option<(usize, i64, usize)>,
    /// How many numbers of a cost line are its position, and which of those is the line.
    position_count: usize,
    line_column: Option<usize>,
    /// The latest line, from which relative ones count.
    line: i64,
    labels: Vec<Label>,
    names: Names,
    object: StrId,
    file: StrId,
    /// The current function, and its own file.
    function: Option<(usize, StrId)>,
    callee: Callee,
    call: Option<Call>,
    /// Those of the current cost line.
    costs: Vec<i64>,
    graph: Graph,
}

impl Parser {
    pub(super) fn new() -> Self {
        Self { position_count: 1, line_column: Some(0), ..Self::default() }
    }

    pub(super) fn line(
        &mut self,
        Line { text, number, is_complete }: Line,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        let line = text.trim_ascii_start();
        let at = Position::Line(number);
        let is_cost = matches!(line.first(), Some(b'0'..=b'9' | b'+' | b'-' | b'*'));
        if !is_complete {
            // Valgrind and profconv end every line, but yappi does not end its last.
            let may_be_whole = is_cost && !self.creator.ends_its_files() && line.contains(&b' ');
            if !may_be_whole && !line.starts_with(b"totals:") && !line.starts_with(b"summary:") {
                return sink.damage(at, CUT_LINE);
            }
        }
        if is_cost { self.cost_line(line, at, sink) } else { self.other_line(line, at, sink) }
    }

    /// Checks that the file was whole, and stages what is left.
    pub(super) fn finish(mut self, end: Position, sink: &mut Sink) -> Result<(), Fault> {
        if self.columns.is_empty() {
            return Err(Fault::whole("it has no `events:` line"));
        }
        if self.call.is_some() {
            sink.damage(end, "the file ends after `calls=`; was the process killed?")?;
        } else if self.creator.ends_its_files() && !self.has_totals {
            sink.damage(end, "the file ends without `totals:`; was the process killed?")?;
        }
        self.flush(sink)
    }

    /// Stages what has been read under the current labels.
    fn flush(&mut self, sink: &mut Sink) -> Result<(), Fault> {
        let root = (self.creator == Creator::Profconv).then(|| sink.builder.strings.intern(ROOT_FUNCTION));
        self.graph.stage(self.labels.clone(), root, sink)
    }

    fn other_line(&mut self, line: &[u8], at: Position, sink: &mut Sink) -> Result<(), Fault> {
        sink.check_memory(self.graph.footprint() + 32 * self.names.0.len() + 100 * self.units.len())?;
        let key_length = line.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        if let (key @ [_, ..], [b'=', value @ ..]) = line.split_at(key_length) {
            return self.specification(key, value, at, sink);
        }
        if let Some((key, value)) = split_header(line) {
            return self.header(key, value, sink);
        }
        if let Some((name, system_name)) =
            line.strip_prefix(SYSTEM_NAME.as_bytes()).and_then(|rest| split_first(rest, b"\t"))
        {
            let strings = &mut sink.builder.strings;
            self.system_names.insert(strings.intern_bytes(name), strings.intern_bytes(system_name));
        }
        if line.starts_with(b"==== NEW PROFILING FILE") {
            self.names = Names::default();
        }
        // Whatever stands above the first event is a banner.
        let is_harmless = line.starts_with(b"#") || line.starts_with(b"====") || self.columns.is_empty();
        if is_harmless { Ok(()) } else { sink.damage(at, UNKNOWN_LINE) }
    }

    fn specification(
        &mut self,
        key: &[u8],
        value: &[u8],
        at: Position,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        let kind = match key {
            b"ob" | b"cob" => NameKind::Object,
            b"fl" | b"fi" | b"fe" | b"cfi" | b"cfl" | b"jfi" => NameKind::File,
            b"fn" | b"cfn" | b"jfn" => NameKind::Function,
            b"calls" => return self.calls(value, at, sink),
            b"jump" | b"jcnd" => return Ok(()),
            _ => return sink.damage(at, UNKNOWN_LINE),
        };
        let name =
            self.names.resolve(kind, value, self.creator == Creator::Valgrind, &mut sink.builder.strings);
        match key {
            b"ob" => self.object = name.unwrap_or_default(),
            b"fl" | b"fi" | b"fe" => self.file = name.unwrap_or_default(),
            b"fn" => {
                let name = name.unwrap_or_else(|| sink.builder.strings.intern("???"));
                self.function = Some((self.function(self.object, self.file, name, sink), self.file));
            }
            b"cob" => self.callee.object = Some(name.unwrap_or_default()),
            b"cfi" | b"cfl" => self.callee.file = name,
            b"cfn" => self.callee.name = name,
            // A jump's target matters only for the id that it may define.
            _ => {}
        }
        // Early versions of Valgrind leave an object without a name, which changes no cost.
        if name.is_none() && kind != NameKind::Object {
            sink.damage(at, "a name's id was never defined")?;
        }
        Ok(())
    }

    /// `calls=COUNT POSITION`
    fn calls(&mut self, value: &[u8], at: Position, sink: &mut Sink) -> Result<(), Fault> {
        let object = self.callee.object.take().unwrap_or(self.object);
        let file = self.callee.file.take().unwrap_or(self.file);
        let (Some(name), Some(count @ 0..)) = (self.callee.name, words(value).next().and_then(number)) else {
            self.call = Some(Call::default());
            return sink.damage(at, "a call has no callee or no count");
        };
        let callee = self.function(object, file, name, sink);
        let count = if self.calls_are_made_up { 0 } else { count };
        self.call = Some(Call { callee: Some(callee), count });
        Ok(())
    }

    /// A function's number in the graph. What profconv added to tell two names apart comes off again.
    fn function(&mut self, object: StrId, file: StrId, name: StrId, sink: &mut Sink) -> usize {
        if self.creator != Creator::Profconv {
            return self.graph.functions.intern(Key { object, file, name, line: 0 }) as usize;
        }
        let system_name = self.system_names.get(&name).copied().unwrap_or_default();
        let written = Function { name, system_name, file, line: 0 };
        let Function { name, line, .. } = suffix::original(written, &mut sink.builder.strings);
        self.graph.functions.intern(Key { object: system_name, file, name, line }) as usize
    }

    fn header(&mut self, key: &[u8], value: &[u8], sink: &mut Sink) -> Result<(), Fault> {
        let is_profconv = self.creator == Creator::Profconv;
        match key {
            b"creator" if value.starts_with(b"callgrind") => self.creator = Creator::Valgrind,
            b"creator" if value.starts_with(b"profconv") => self.creator = Creator::Profconv,
            b"creator" if value.starts_with(b"xdebug") => self.creator = Creator::Xdebug,
            b"desc" if is_profconv && value == CALLS_NOT_RECORDED.as_bytes() => self.calls_are_made_up = true,
            b"desc" if is_profconv => sink.findings.estimated |= marks::estimated_in(value),
            // `event: time : time (nanoseconds)`
            b"event"
                if is_profconv
                    && let Some((name, (_, unit))) = words(value).next().zip(parenthesized(value)) =>
            {
                self.units.insert(name.to_vec(), decode(unit).into_owned());
            }
            b"positions" => {
                self.position_count = words(value).count();
                self.line_column = words(value).position(|word| word == b"line");
            }
            b"events" => self.events(value, sink)?,
            b"totals" => self.has_totals = true,
            b"pid" | b"thread" if sink.context.keeps(&decode(key)) => {
                self.label(&decode(key), &decode(value), sink)?
            }
            _ => {}
        }
        Ok(())
    }

    /// Starts a part of the file, whose cost lines have these columns.
    fn events(&mut self, names: &[u8], sink: &mut Sink) -> Result<(), Fault> {
        self.columns.clear();
        self.has_totals = false;
        self.time_event = None;
        for name in words(names) {
            let unit = self.units.get(name).map_or(Unit::Count.name(), String::as_str);
            let metric = Metric::with_unit_named(&decode(name), unit);
            let column = self.graph.metrics.intern(sink.declare(&metric)?) as usize;
            if self.columns.contains(&column) {
                return Err(Fault::whole(format!("the event `{}` is listed twice", metric.name)));
            }
            if let Some(nanoseconds) = self.creator.nanoseconds_in(name) {
                let column = self.graph.metrics.intern(sink.metric(TIME, Unit::Nanoseconds)?) as usize;
                self.time_event = Some((self.columns.len(), nanoseconds, column));
            }
            self.columns.push(column);
            sink.findings.default_metric.get_or_insert(metric);
        }
        Ok(())
    }

    /// Sets a label for the costs that follow.
    fn label(&mut self, key: &str, value: &str, sink: &mut Sink) -> Result<(), Fault> {
        if self.labels.iter().any(|label| *label.key == *key && *label.value != *value) {
            self.flush(sink)?;
        }
        pseudo::set(&mut self.labels, key, value);
        Ok(())
    }

    fn cost_line(&mut self, text: &[u8], at: Position, sink: &mut Sink) -> Result<(), Fault> {
        let call = self.call.take();
        if self.columns.is_empty() {
            return Ok(());
        }
        if !self.read_numbers(text, at)? {
            return sink.damage(at, BAD_COSTS);
        }
        let Some((function, file)) = self.function else {
            return sink.damage(at, "a cost line comes before any function");
        };
        // A line of inlined code is a line of another file.
        let line = if file == self.file { line_number(self.line) } else { 0 };
        let Call { callee, count } = match call {
            Some(Call { callee: None, .. }) => return sink.record(0),
            call => call.unwrap_or_default(),
        };
        let time = self.time_event.and_then(|(place, nanoseconds, column)| {
            Some((column, self.costs.get(place)?.checked_mul(nanoseconds)))
        });
        let costs = self.columns.iter().zip(&self.costs).map(|(&column, &cost)| (column, Some(cost)));
        self.graph
            .add(Site { function, line, callee }, count, costs.chain(time))
            .ok_or_else(|| Fault::too_large(at))?;
        sink.record(self.graph.footprint())
    }

    /// Sets `line` and `costs` from a cost line, and says whether it was well-formed.
    fn read_numbers(&mut self, text: &[u8], at: Position) -> Result<bool, Fault> {
        let mut words = words(text);
        for (column, word) in words.by_ref().take(self.position_count).enumerate() {
            if Some(column) == self.line_column {
                let Some(line) = position(word, self.line) else { return Ok(false) };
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
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}

/// A position, which may be relative to the previous one: `+2`, `-1` or `*`.
fn position(word: &[u8], previous: i64) -> Option<i64> {
    match word {
        b"*" => Some(previous),
        [b'+', step @ ..] => previous.checked_add(number(step)?),
        [b'-', ..] => previous.checked_add(number(word)?),
        _ => number(word),
    }
}

fn number(word: &[u8]) -> Option<i64> {
    match word {
        [b'0', b'x', digits @ ..] => hex(digits)?.try_into().ok(),
        [b'-', b'0', b'x', digits @ ..] => i64::try_from(hex(digits)?).ok().map(|value| -value),
        _ => integer(word),
    }
}

//! MOJO, Austin's binary stream of events. Events have no length, so an unknown one ends the reading.

use super::{Metrics, Mode, Weights, frames, labels};
use crate::formats::reading::text::hex;
use crate::formats::reading::{Fault, Input, Position, Sink};
use crate::ir::{FrameId, GroupId, Map, StackId, StrId};
use crate::limits;
use crate::text::decode;

pub(super) fn recognizes(bytes: &[u8]) -> bool {
    matches!(bytes, [b'M', b'O', b'J'] | [b'M', b'O', b'J', 1..=4, ..])
}

enum Stop {
    /// The samples before this count.
    Damage(&'static str),
    Failure(Fault),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Failure(fault)
    }
}

const CUT: Stop = Stop::Damage("the data ends inside a sample; was the process killed?");

/// Keys belong to a process. One that it lacks means its latest definition anywhere.
struct Table<T> {
    own: Map<(i64, i64), T>,
    latest: Map<i64, T>,
}

impl<T: Copy> Table<T> {
    fn new() -> Self {
        Self { own: Map::default(), latest: Map::default() }
    }

    fn define(&mut self, pid: i64, key: i64, value: T) {
        self.own.insert((pid, key), value);
        self.latest.insert(key, value);
    }

    #[inline]
    fn get(&self, pid: i64, key: i64) -> Option<T> {
        self.own.get(&(pid, key)).or_else(|| self.latest.get(&key)).copied()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Python,
    Native,
    Kernel,
}

#[derive(Default)]
struct Thread {
    group: GroupId,
    /// The previous sample's frames, which a repeat brings back.
    previous: Vec<(FrameId, Kind)>,
}

#[derive(Default)]
struct Sample {
    thread: usize,
    is_invalid: bool,
    is_collecting: bool,
    is_idle: bool,
    time: Option<i64>,
    memory: Option<i64>,
    /// How many more frames belong to an asyncio task, and not to the sample.
    task_frames: i64,
}

struct Stream<'a, 'b, 'c> {
    input: &'a mut Input<'b>,
    sink: &'a mut Sink<'c>,
    version: u8,
    mode: Mode,
    metrics: Metrics,
    pid: i64,
    strings: Table<StrId>,
    frames: Table<(FrameId, Kind)>,
    thread_ids: Map<(i64, i64, StrId), usize>,
    threads: Vec<Thread>,
    sample: Option<Sample>,
    gathered: Vec<(FrameId, Kind)>,
    repeated: u64,
}

pub(super) fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    input.advance(3);
    let version = input
        .byte()
        .ok_or_else(|| Fault::byte(3, "the data ends inside the header; did Austin fail to start?"))?;
    let mut stream = Stream {
        input,
        sink,
        version,
        mode: Mode::Wall,
        metrics: Metrics::default(),
        pid: 0,
        strings: Table::new(),
        frames: Table::new(),
        thread_ids: Map::default(),
        threads: Vec::new(),
        sample: None,
        gathered: Vec::new(),
        repeated: 0,
    };
    let mut result = Ok(());
    while result.is_ok()
        && let Some(event) = stream.input.byte()
    {
        result = stream.event(event);
    }
    let at = stream.position();
    let is_complete = stream.finish_sample()?;
    match result.and(if is_complete { Ok(()) } else { Err(CUT) }) {
        Ok(()) => Ok(()),
        Err(Stop::Damage(cause)) => sink.damage(at, cause),
        Err(Stop::Failure(fault)) => Err(fault),
    }
}

impl Stream<'_, '_, '_> {
    fn position(&self) -> Position {
        Position::Byte(self.input.offset())
    }

    /// Six bits and a sign, then seven bits a byte.
    #[inline]
    fn integer(&mut self) -> Result<i64, Stop> {
        let first = self.input.byte().ok_or(CUT)?;
        let (mut value, mut byte, mut shift) = (u64::from(first & 0x3f), first, 6);
        while byte & 0x80 != 0 {
            byte = self.input.byte().ok_or(CUT)?;
            value |=
                u64::from(byte & 0x7f).checked_shl(shift).ok_or(Stop::Damage("an integer is too long"))?;
            shift += 7;
        }
        Ok(if first & 0x40 == 0 { value as i64 } else { (value as i64).wrapping_neg() })
    }

    fn string(&mut self) -> Result<StrId, Stop> {
        let length = self.input.find(0)?.ok_or(CUT)?;
        let id = self.sink.builder.strings.intern_bytes(&self.input.window()[..length]);
        self.input.advance(length + 1);
        Ok(id)
    }

    fn text(&self, id: StrId) -> &[u8] {
        self.sink.builder.strings.get(id).as_bytes()
    }

    fn string_by_key(&mut self) -> Result<Vec<u8>, Stop> {
        let key = self.integer()?;
        match (self.strings.get(self.pid, key), key) {
            (Some(id), _) => {
                self.spend(self.text(id).len() / 16)?;
                Ok(self.text(id).to_vec())
            }
            (None, 0) => Ok(Vec::new()),
            (None, 1) => Ok(b"<unknown>".to_vec()),
            _ => Err(Stop::Damage("a frame names a string that was never defined")),
        }
    }

    /// Counts the work that a back-reference asks for.
    fn spend(&mut self, steps: usize) -> Result<(), Fault> {
        self.repeated += steps as u64;
        if self.repeated > limits::work(self.input.offset()) {
            Err(Fault::too_much_work(self.position()))
        } else {
            Ok(())
        }
    }

    fn sample(&mut self) -> Result<&mut Sample, Stop> {
        self.sample.as_mut().ok_or(Stop::Damage("part of a sample comes before its start"))
    }

    fn event(&mut self, event: u8) -> Result<(), Stop> {
        match event {
            1 => {
                let (key, value) = (self.string()?, self.string()?);
                if self.text(key) == b"mode" {
                    self.end_sample()?;
                    self.mode = Mode::parse(self.text(value));
                    self.metrics.declare(self.sink, self.mode)?;
                }
            }
            2 => self.start_sample()?,
            3 => self.define_frame()?,
            4 => self.sample()?.is_invalid = true,
            5 => {
                let key = self.integer()?;
                let frame = self
                    .frames
                    .get(self.pid, key)
                    .ok_or(Stop::Damage("a sample names a frame that was never defined"))?;
                match &mut self.sample()?.task_frames {
                    left @ 1.. => *left -= 1,
                    _ => self.gathered.push(frame),
                }
            }
            6 => {
                let name = self.string().map(|name| self.text(name).to_vec())?;
                self.gathered.push((frames::frame(self.sink.builder, &name, b"", 0), Kind::Kernel));
            }
            7 => self.sample()?.is_collecting = true,
            8 => self.sample()?.is_idle = true,
            9 => self.sample()?.time = Some(self.integer()?),
            10 => self.sample()?.memory = Some(self.integer()?),
            11 => {
                let (key, text) = (self.integer()?, self.string()?);
                self.strings.define(self.pid, key, text);
            }
            12 | 16 => self.integer().map(drop)?,
            13 => self.repeat()?,
            14 => self.sample()?.task_frames = (self.integer()?, self.integer()?, self.integer()?).2,
            15 => self.integer().and_then(|_| self.integer()).map(drop)?,
            _ => return Err(Stop::Damage("an unknown event; is other output mixed into the file?")),
        }
        if self.gathered.len() > limits::STACK_DEPTH {
            self.sample = None;
            return Err(Fault::too_deep(self.position()).into());
        }
        Ok(self
            .sink
            .check_memory(64 * (self.strings.own.len() + self.frames.own.len() + self.threads.len()))?)
    }

    fn define_frame(&mut self) -> Result<(), Stop> {
        let (key, file, name, line) =
            (self.integer()?, self.string_by_key()?, self.string_by_key()?, self.integer()?);
        // The end line and the columns.
        for _ in 0..if self.version >= 2 { 3 } else { 0 } {
            self.integer()?;
        }
        let is_python = file.ends_with(b".py") || file.starts_with(b"<") && file.ends_with(b">");
        let frame = frames::frame(self.sink.builder, &name, &file, line);
        self.frames.define(self.pid, key, (frame, if is_python { Kind::Python } else { Kind::Native }));
        Ok(())
    }

    fn start_sample(&mut self) -> Result<(), Stop> {
        self.end_sample()?;
        self.pid = self.integer()?;
        let interpreter = if self.version >= 3 { self.integer()? } else { 0 };
        let id = self.string()?;
        let thread = *self.thread_ids.entry((self.pid, interpreter, id)).or_insert(self.threads.len());
        if thread == self.threads.len() {
            // In decimal, as the text form has it.
            let id =
                hex(self.text(id)).map_or_else(|| decode(self.text(id)).into_owned(), |id| id.to_string());
            let group = self.sink.group(labels(&self.pid.to_string(), &interpreter.to_string(), &id), false);
            self.threads.push(Thread { group, previous: Vec::new() });
        }
        self.sample = Some(Sample { thread, ..Sample::default() });
        Ok(())
    }

    /// Puts the thread's previous frames, up to its last Python one, before those gathered so far.
    fn repeat(&mut self) -> Result<(), Stop> {
        let thread = self.sample()?.thread;
        self.spend(self.threads[thread].previous.len() + self.gathered.len())?;
        let previous = &self.threads[thread].previous;
        let kept = previous.iter().rposition(|frame| frame.1 == Kind::Python).map_or(0, |last| last + 1);
        self.gathered.splice(..0, previous[..kept].iter().copied());
        Ok(())
    }

    fn end_sample(&mut self) -> Result<(), Fault> {
        if self.finish_sample()? {
            Ok(())
        } else {
            self.sink.damage(self.position(), "a sample has no numbers")
        }
    }

    /// Counts the open sample, if any, and says whether it had its numbers.
    fn finish_sample(&mut self) -> Result<bool, Fault> {
        let Some(sample) = self.sample.take() else { return Ok(true) };
        let weights = match self.mode {
            Mode::Wall | Mode::Cpu => sample.time.map(|time| Weights::single(self.mode, time)),
            Mode::Memory => sample.memory.map(|memory| Weights::single(self.mode, memory)),
            Mode::Full => sample
                .time
                .zip(sample.memory)
                .map(|(time, memory)| Weights::full(time, sample.is_idle, memory)),
        };
        let weights = weights.filter(Weights::is_sound);
        if let Some(weights) = weights {
            let builder = &mut *self.sink.builder;
            let invalid = sample.is_invalid.then(|| builder.frame_at(b"INVALID", b"", 0));
            let collecting = sample.is_collecting.then(|| builder.frame_at(b"GC", b"", 0));
            let frames =
                invalid.into_iter().chain(self.gathered.iter().map(|frame| frame.0)).chain(collecting);
            let (stack, at) =
                (frames.fold(StackId::ROOT, |stack, frame| builder.push(stack, frame)), self.position());
            self.metrics.add(self.sink, self.threads[sample.thread].group, stack, weights, at)?;
            self.sink.findings.samples += 1;
            self.sink.record(0)?;
        }
        self.gathered.retain(|frame| frame.1 != Kind::Kernel);
        std::mem::swap(&mut self.threads[sample.thread].previous, &mut self.gathered);
        self.gathered.clear();
        Ok(weights.is_some())
    }
}

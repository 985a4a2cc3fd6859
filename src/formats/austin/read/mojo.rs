//! MOJO, Austin's binary stream of events. Events have no length, so an unknown one ends the reading.

use super::{Metrics, Mode, RunTiming, Weights, frames, labels};
use crate::formats::reading::text::hex;
use crate::formats::reading::{Fault, Input, Position, Sink};
use crate::ir::{FrameId, GroupId, Map, StackId, StrId};
use crate::limits;
use crate::text::decode;

pub(super) fn recognizes(bytes: &[u8]) -> bool {
    matches!(bytes, [b'M', b'O', b'J'] | [b'M', b'O', b'J', 1..=4, ..])
}

/// The byte that starts each kind of event.
mod event {
    pub(super) const METADATA: u8 = 1;
    pub(super) const STACK: u8 = 2;
    pub(super) const FRAME: u8 = 3;
    pub(super) const INVALID_FRAME: u8 = 4;
    pub(super) const FRAME_REFERENCE: u8 = 5;
    pub(super) const KERNEL_FRAME: u8 = 6;
    pub(super) const GARBAGE_COLLECTION: u8 = 7;
    pub(super) const IDLE: u8 = 8;
    pub(super) const TIME: u8 = 9;
    pub(super) const MEMORY: u8 = 10;
    pub(super) const STRING: u8 = 11;
    pub(super) const STRING_REFERENCE: u8 = 12;
    pub(super) const REPEAT: u8 = 13;
    pub(super) const TASK_STACK: u8 = 14;
    pub(super) const TASK_WAITER: u8 = 15;
    pub(super) const RUNNING_TASK: u8 = 16;
}

/// Why the reading ends early.
enum Stop {
    /// The samples up to here still count.
    Damage(&'static str),
    Failure(Fault),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Failure(fault)
    }
}

const CUT_SAMPLE: &str = "the data ends inside a sample; was the process killed?";
const CUT: Stop = Stop::Damage(CUT_SAMPLE);

/// Strings or frames by key. Each process has its own keys. For a key that a process never defined, the
/// latest definition in any process holds.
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

impl Kind {
    /// A script can have any name. A native frame has an address, a binary or a compiled language's source.
    fn of(file: &str, line: i64) -> Self {
        const COMPILED: [&str; 14] =
            ["so", "dylib", "dll", "pyd", "exe", "c", "h", "cc", "cpp", "hpp", "cxx", "rs", "s", "S"];
        if file.ends_with(".py") || file.starts_with('<') && file.ends_with('>') {
            return Self::Python;
        }
        let name = file.rsplit(['/', '\\']).next().unwrap_or_default();
        let is_compiled = name.split('.').skip(1).any(|extension| COMPILED.contains(&extension));
        let is_binary = name.starts_with("native@") || name.starts_with("python") || name.starts_with('[');
        if line <= 0 || is_compiled || is_binary { Self::Native } else { Self::Python }
    }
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

impl Sample {
    /// `None` if it lacks a number that the mode has.
    fn weights(&self, mode: Mode) -> Option<Weights> {
        Some(match mode {
            Mode::Wall | Mode::Cpu => Weights::single(mode, self.time?),
            Mode::Memory => Weights::single(mode, self.memory?),
            Mode::Full => Weights::full(self.time?, self.is_idle, self.memory?),
        })
    }
}

struct Stream<'a, 'b, 'c> {
    input: &'a mut Input<'b>,
    sink: &'a mut Sink<'c>,
    version: u8,
    mode: Mode,
    metrics: Metrics,
    timing: RunTiming,
    pid: i64,
    strings: Table<StrId>,
    frames: Table<(FrameId, Kind)>,
    /// Each thread's index in `threads`, by process, interpreter and id.
    thread_ids: Map<(i64, i64, StrId), usize>,
    threads: Vec<Thread>,
    sample: Option<Sample>,
    /// The open sample's frames, root first.
    gathered: Vec<(FrameId, Kind)>,
    /// The steps that back-references have asked for.
    work: u64,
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
        timing: RunTiming::default(),
        pid: 0,
        strings: Table::new(),
        frames: Table::new(),
        thread_ids: Map::default(),
        threads: Vec::new(),
        sample: None,
        gathered: Vec::new(),
        work: 0,
    };
    let mut result = Ok(());
    while result.is_ok()
        && let Some(event) = stream.input.byte()
    {
        result = stream.event(event);
    }
    let at = stream.position();
    let is_complete = stream.finish_sample()?;
    match result {
        Ok(()) if is_complete => Ok(()),
        Ok(()) => sink.damage(at, CUT_SAMPLE),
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
        let mut value = u64::from(first & 0x3f);
        let mut byte = first;
        let mut shift = 6;
        while byte & 0x80 != 0 {
            byte = self.input.byte().ok_or(CUT)?;
            value |=
                u64::from(byte & 0x7f).checked_shl(shift).ok_or(Stop::Damage("an integer is too long"))?;
            shift += 7;
        }
        Ok(if first & 0x40 == 0 { value as i64 } else { (value as i64).wrapping_neg() })
    }

    fn skip_integers(&mut self, count: usize) -> Result<(), Stop> {
        (0..count).try_for_each(|_| self.integer().map(drop))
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
        self.work += steps as u64;
        if self.work > limits::work(self.input.offset()) {
            return Err(Fault::too_much_work(self.position()));
        }
        Ok(())
    }

    fn sample(&mut self) -> Result<&mut Sample, Stop> {
        self.sample.as_mut().ok_or(Stop::Damage("part of a sample comes before its start"))
    }

    fn event(&mut self, event: u8) -> Result<(), Stop> {
        match event {
            event::METADATA => self.metadata()?,
            event::STACK => self.start_sample()?,
            event::FRAME => self.define_frame()?,
            event::INVALID_FRAME => self.sample()?.is_invalid = true,
            event::FRAME_REFERENCE => self.add_frame()?,
            event::KERNEL_FRAME => self.add_kernel_frame()?,
            event::GARBAGE_COLLECTION => self.sample()?.is_collecting = true,
            event::IDLE => self.sample()?.is_idle = true,
            event::TIME => self.sample()?.time = Some(self.integer()?),
            event::MEMORY => self.sample()?.memory = Some(self.integer()?),
            event::STRING => {
                let key = self.integer()?;
                let text = self.string()?;
                self.strings.define(self.pid, key, text);
            }
            event::REPEAT => self.repeat()?,
            event::TASK_STACK => {
                self.skip_integers(2)?;
                self.sample()?.task_frames = self.integer()?;
            }
            event::STRING_REFERENCE | event::RUNNING_TASK => self.skip_integers(1)?,
            event::TASK_WAITER => self.skip_integers(2)?,
            _ => return Err(Stop::Damage("an unknown event; is other output mixed into the file?")),
        }
        if self.gathered.len() > limits::STACK_DEPTH {
            self.sample = None;
            return Err(Fault::too_deep(self.position()).into());
        }
        let entries = self.strings.own.len() + self.frames.own.len() + self.threads.len();
        Ok(self.sink.check_memory(64 * entries)?)
    }

    fn metadata(&mut self) -> Result<(), Stop> {
        let key = self.string()?;
        let value = self.string()?;
        let [key, value] = [key, value].map(|id| self.text(id).to_vec());
        self.timing.note(&key, &value, self.sink);
        if key == b"mode" {
            self.end_sample()?;
            self.mode = Mode::parse(&value);
            self.metrics.declare(self.sink, self.mode)?;
        }
        Ok(())
    }

    fn define_frame(&mut self) -> Result<(), Stop> {
        let key = self.integer()?;
        let file = self.string_by_key()?;
        let name = self.string_by_key()?;
        let line = self.integer()?;
        if self.version >= 2 {
            // The end line and the columns.
            self.skip_integers(3)?;
        }
        let frame = frames::frame(self.sink.builder, &name, &file, line);
        self.frames.define(self.pid, key, (frame, Kind::of(&decode(&file), line)));
        Ok(())
    }

    #[inline]
    fn add_frame(&mut self) -> Result<(), Stop> {
        let key = self.integer()?;
        let Some(frame) = self.frames.get(self.pid, key) else {
            return Err(Stop::Damage("a sample names a frame that was never defined"));
        };
        let sample = self.sample()?;
        if sample.task_frames > 0 {
            sample.task_frames -= 1;
        } else {
            self.gathered.push(frame);
        }
        Ok(())
    }

    fn add_kernel_frame(&mut self) -> Result<(), Stop> {
        let name = self.string()?;
        let name = self.text(name).to_vec();
        self.gathered.push((frames::frame(self.sink.builder, &name, b"", 0), Kind::Kernel));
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
        let kept = previous.iter().rposition(|&(_, kind)| kind == Kind::Python).map_or(0, |last| last + 1);
        self.gathered.splice(..0, previous[..kept].iter().copied());
        Ok(())
    }

    /// Ends the open sample, because another part of the file starts.
    fn end_sample(&mut self) -> Result<(), Fault> {
        if !self.finish_sample()? {
            self.sink.damage(self.position(), "a sample has no numbers")?;
        }
        Ok(())
    }

    /// Counts the open sample, if any, and says whether it had its numbers.
    fn finish_sample(&mut self) -> Result<bool, Fault> {
        let Some(sample) = self.sample.take() else { return Ok(true) };
        let weights = sample.weights(self.mode).filter(Weights::is_sound);
        if let Some(weights) = weights {
            let stack = self.stack(&sample);
            let at = self.position();
            self.metrics.add(self.sink, self.threads[sample.thread].group, stack, weights, at)?;
            self.sink.findings.samples += 1;
            self.sink.record(0)?;
        }
        self.gathered.retain(|&(_, kind)| kind != Kind::Kernel);
        std::mem::swap(&mut self.threads[sample.thread].previous, &mut self.gathered);
        self.gathered.clear();
        Ok(weights.is_some())
    }

    /// The gathered frames, with `INVALID` and `GC` where the text form has them.
    fn stack(&mut self, sample: &Sample) -> StackId {
        let builder = &mut *self.sink.builder;
        let invalid = sample.is_invalid.then(|| builder.frame_at(b"INVALID", b"", 0));
        let collector = sample.is_collecting.then(|| builder.frame_at(b"GC", b"", 0));
        let frames =
            invalid.into_iter().chain(self.gathered.iter().map(|&(frame, _)| frame)).chain(collector);
        frames.fold(StackId::ROOT, |stack, frame| builder.push(stack, frame))
    }
}

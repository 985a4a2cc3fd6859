//! MOJO, Austin's binary stream of events. Events have no length, so an unknown one ends the reading.

use std::rc::Rc;

use itertools::chain;

use super::{Mode, Run, Weights, frames, labels};
use crate::formats::reading::text::{hex, line_number};
use crate::formats::reading::{Fault, Input, Position, Sink, check_depth};
use crate::ir::{FrameId, GC, GroupId, INVALID, Interner, Map};
use crate::text::{base_name, decode};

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
#[derive(educe::Educe)]
#[educe(Default(bound(false)))]
struct Table<T> {
    own: Map<(i64, i64), T>,
    latest: Map<i64, T>,
}

impl<T: Clone> Table<T> {
    fn define(&mut self, pid: i64, key: i64, value: T) {
        self.own.insert((pid, key), value.clone());
        self.latest.insert(key, value);
    }

    #[inline]
    fn get(&self, pid: i64, key: i64) -> Option<T> {
        self.own.get(&(pid, key)).or_else(|| self.latest.get(&key)).cloned()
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
        let name = base_name(file);
        let is_compiled = name.split('.').skip(1).any(|extension| COMPILED.contains(&extension));
        let is_binary = name.starts_with("native@") || name.starts_with("python") || name.starts_with('[');
        if line <= 0 || is_compiled || is_binary { Self::Native } else { Self::Python }
    }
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

#[derive(Default)]
struct Stream {
    version: u8,
    run: Run,
    pid: i64,
    strings: Table<Rc<[u8]>>,
    frames: Table<(FrameId, Kind)>,
    /// Each thread's process, interpreter and id.
    thread_ids: Interner<(i64, i64, Vec<u8>)>,
    /// Its group, and its previous sample's frames, which a repeat brings back.
    threads: Vec<(GroupId, Vec<(FrameId, Kind)>)>,
    sample: Option<Sample>,
    /// The open sample's frames, root first.
    gathered: Vec<(FrameId, Kind)>,
}

pub(super) fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    input.advance(3);
    let cut = || Fault::byte(3, "the data ends inside the header; did Austin fail to start?");
    let mut stream = Stream { version: input.byte().ok_or_else(cut)?, ..Stream::default() };
    let mut stopped_by = None;
    while stopped_by.is_none()
        && let Some(event) = input.byte()
    {
        match stream.event(event, input, sink) {
            Ok(()) => check_depth(stream.gathered.len(), Position::Byte(input.offset()))?,
            Err(Stop::Damage(cause)) => stopped_by = Some(cause),
            Err(Stop::Failure(fault)) => return Err(fault),
        }
    }
    let at = Position::Byte(input.offset());
    let is_complete = stream.finish_sample(at, sink)?;
    stopped_by.or((!is_complete).then_some(CUT_SAMPLE)).map_or(Ok(()), |cause| sink.damage(at, cause))
}

/// Six bits and a sign, then seven bits a byte.
#[inline]
fn integer(input: &mut Input) -> Result<i64, Stop> {
    let first = input.byte().ok_or(CUT)?;
    let mut value = u64::from(first & 0x3f);
    let mut byte = first;
    let mut shift = 6;
    while byte & 0x80 != 0 {
        byte = input.byte().ok_or(CUT)?;
        value |= u64::from(byte & 0x7f).checked_shl(shift).ok_or(Stop::Damage("an integer is too long"))?;
        shift += 7;
    }
    Ok(if first & 0x40 == 0 { value as i64 } else { (value as i64).wrapping_neg() })
}

fn skip_integers(input: &mut Input, count: usize) -> Result<(), Stop> {
    (0..count).try_for_each(|_| integer(input).map(drop))
}

fn string(input: &mut Input) -> Result<Vec<u8>, Stop> {
    let length = input.find(0)?.ok_or(CUT)?;
    let text = input.window()[..length].to_vec();
    input.advance(length + 1);
    Ok(text)
}

impl Stream {
    fn sample(&mut self) -> Result<&mut Sample, Stop> {
        self.sample.as_mut().ok_or(Stop::Damage("part of a sample comes before its start"))
    }

    fn event(&mut self, event: u8, input: &mut Input, sink: &mut Sink) -> Result<(), Stop> {
        match event {
            event::METADATA => {
                let key = string(input)?;
                let value = string(input)?;
                if key == b"mode" || key == b"austin" {
                    self.end_sample(input, sink)?;
                }
                self.run.note(&key, &value, sink)?;
            }
            event::STACK => self.start_sample(input, sink)?,
            event::FRAME => self.define_frame(input, sink)?,
            event::INVALID_FRAME => self.sample()?.is_invalid = true,
            event::FRAME_REFERENCE => self.add_frame(integer(input)?)?,
            event::KERNEL_FRAME => {
                self.gathered.push((frames::frame(sink.builder, &string(input)?, b"", 0), Kind::Kernel));
                sink.check_memory(0)?;
            }
            event::GARBAGE_COLLECTION => self.sample()?.is_collecting = true,
            event::IDLE => self.sample()?.is_idle = true,
            event::TIME => self.sample()?.time = Some(integer(input)?),
            event::MEMORY => self.sample()?.memory = Some(integer(input)?),
            event::STRING => {
                let key = integer(input)?;
                let text = string(input)?;
                let replaced = self.strings.own.get(&(self.pid, key)).map_or(0, |text| 64 + text.len());
                sink.hold((64 + text.len()).saturating_sub(replaced))?;
                self.strings.define(self.pid, key, text.into());
            }
            event::REPEAT => self.repeat(input.offset(), sink)?,
            event::TASK_STACK => {
                skip_integers(input, 2)?;
                self.sample()?.task_frames = integer(input)?;
            }
            event::STRING_REFERENCE | event::RUNNING_TASK => skip_integers(input, 1)?,
            event::TASK_WAITER => skip_integers(input, 2)?,
            _ => return Err(Stop::Damage("an unknown event; is other output mixed into the file?")),
        }
        Ok(())
    }

    fn string_by_key(&self, key: i64) -> Result<Rc<[u8]>, Stop> {
        match (self.strings.get(self.pid, key), key) {
            (Some(text), _) => Ok(text),
            (None, 0) => Ok(Rc::default()),
            (None, 1) => Ok(Rc::from(&b"<unknown>"[..])),
            _ => Err(Stop::Damage("a frame names a string that was never defined")),
        }
    }

    fn define_frame(&mut self, input: &mut Input, sink: &mut Sink) -> Result<(), Stop> {
        let key = integer(input)?;
        let file = self.string_by_key(integer(input)?)?;
        let name = self.string_by_key(integer(input)?)?;
        sink.spend((file.len() + name.len()) / 16, input.offset())?;
        let line = integer(input)?;
        if self.version >= 2 {
            // The end line and the columns.
            skip_integers(input, 3)?;
        }
        let frame = frames::frame(sink.builder, &name, &file, line_number(line));
        self.frames.define(self.pid, key, (frame, Kind::of(&decode(&file), line)));
        Ok(sink.check_memory(64 * self.frames.own.len())?)
    }

    #[inline]
    fn add_frame(&mut self, key: i64) -> Result<(), Stop> {
        let frame = self
            .frames
            .get(self.pid, key)
            .ok_or(Stop::Damage("a sample names a frame that was never defined"))?;
        match &mut self.sample()?.task_frames {
            left @ 1.. => *left -= 1,
            _ => self.gathered.push(frame),
        }
        Ok(())
    }

    fn start_sample(&mut self, input: &mut Input, sink: &mut Sink) -> Result<(), Stop> {
        self.end_sample(input, sink)?;
        self.pid = integer(input)?;
        let interpreter = if self.version >= 3 { integer(input)? } else { 0 };
        let thread = self.thread_ids.intern((self.pid, interpreter, string(input)?)) as usize;
        if thread == self.threads.len() {
            let (.., id) = &self.thread_ids[thread];
            sink.hold(64 + id.len())?;
            // In decimal, as the text form has it.
            let id = hex(id).map_or_else(|| decode(id).into_owned(), |id| id.to_string());
            let group = sink.group(labels(&self.pid.to_string(), &interpreter.to_string(), &id), false);
            self.threads.push((group, Vec::new()));
        }
        self.sample = Some(Sample { thread, ..Sample::default() });
        Ok(())
    }

    /// Puts the thread's previous frames, up to its last Python one, before those gathered so far.
    fn repeat(&mut self, offset: u64, sink: &mut Sink) -> Result<(), Stop> {
        let thread = self.sample()?.thread;
        let (_, previous) = &self.threads[thread];
        sink.spend(previous.len() + self.gathered.len(), offset)?;
        let kept = previous.iter().rposition(|&(_, kind)| kind == Kind::Python).map_or(0, |last| last + 1);
        self.gathered.splice(..0, previous[..kept].iter().copied());
        Ok(())
    }

    /// Ends the open sample, because another part of the file starts.
    fn end_sample(&mut self, input: &Input, sink: &mut Sink) -> Result<(), Fault> {
        let at = Position::Byte(input.offset());
        if self.finish_sample(at, sink)? { Ok(()) } else { sink.damage(at, "a sample has no numbers") }
    }

    /// Counts the open sample, if any, and says whether it had its numbers.
    fn finish_sample(&mut self, at: Position, sink: &mut Sink) -> Result<bool, Fault> {
        let Some(sample) = self.sample.take() else { return Ok(true) };
        let (group, previous) = &mut self.threads[sample.thread];
        let weights = sample.weights(self.run.mode).filter(Weights::is_sound);
        if let Some(weights) = weights {
            // These stand where the text form has them.
            let invalid = sample.is_invalid.then(|| sink.builder.frame_at(INVALID.as_bytes(), b"", 0));
            let collector = sample.is_collecting.then(|| sink.builder.frame_at(GC.as_bytes(), b"", 0));
            let stack = sink.stack(chain!(invalid, self.gathered.iter().map(|&(frame, _)| frame), collector));
            self.run.add(sink, *group, stack, weights, at)?;
        }
        previous.clear();
        previous.extend(self.gathered.drain(..).filter(|&(_, kind)| kind != Kind::Kernel));
        Ok(weights.is_some())
    }
}

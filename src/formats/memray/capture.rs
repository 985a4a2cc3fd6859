//! What the records of one capture add up to.

use super::heap::{Amount, Change, Heap, Operation};
use super::lines::Lines;
use super::native::{CallPath, Native};
use super::records::{Address, Header, RecentAddresses};
use crate::formats::reading::shortcut::{Cursor, Shortcuts};
use crate::formats::reading::text::line_number;
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::{Builder, FrameId, FunctionId, Interner, Label, Map, Metric, StackId, Unit};
use crate::limits;

/// Why no further record is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    /// The end record.
    End,
    /// The zeros that memray fills its file with in advance.
    Padding,
    Damage(&'static str),
}

const TOO_DEEP: Stop = Stop::Damage("a stack is deeper than the limit on frames");
pub(super) const UNDEFINED: Stop =
    Stop::Damage("a record refers to something that the capture has not defined");

/// What one thread allocated at one stack, in an aggregated capture.
pub(super) struct Row {
    pub thread: u64,
    pub native_node: u64,
    pub stack_node: u64,
    pub generation: u64,
    pub peak: Amount,
    pub leaked: Amount,
}

struct Code {
    function: FunctionId,
    lines: Lines,
}

#[derive(Default)]
struct Thread {
    id: u64,
    name: Option<String>,
    /// The frames at its root that are left out.
    skipped_frames: usize,
    /// The stack up to each of its frames.
    path: Vec<Cursor>,
}

/// A thread and a stack that allocated.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Site {
    thread: u32,
    path: CallPath,
}

/// A node of an aggregated capture's tree of stacks.
#[derive(Clone, Copy, Default)]
struct StackNode {
    depth: u64,
    stack: StackId,
    /// Without the frames that the main thread leaves out.
    main_stack: StackId,
}

#[derive(Default)]
pub(super) struct Capture {
    pub header: Header,
    codes: Map<u64, Code>,
    line_table_bytes: usize,
    /// By code object and instruction offset.
    frames: Map<(u64, i64), FrameId>,
    threads: Vec<Thread>,
    thread_numbers: Map<u64, u32>,
    /// The thread that the records are of.
    pub thread: u32,
    open_frames: usize,
    shortcuts: Shortcuts,
    sites: Interner<Site>,
    /// By Python stack, the number of its latest site. Most stacks have only one.
    latest_sites: Vec<u32>,
    /// What the records have done to the heap since this was last emptied.
    pub changes: Vec<Change>,
    /// Each site of an aggregated capture, with what it held at the peak and at the end.
    sums: Vec<(u32, Amount, Amount)>,
    pub native: Native,
    addresses: RecentAddresses,
    last_first_line: i64,
    numbered_frames: Map<u64, FrameId>,
    stack_nodes: Vec<StackNode>,
    /// Whether tracking began at a fork, as with `--follow-fork`.
    pub is_forked: bool,
}

impl Capture {
    pub(super) fn new(header: Header) -> Self {
        let mut capture = Self { header, stack_nodes: vec![StackNode::default()], ..Self::default() };
        capture.thread = capture.thread_number(0);
        capture
    }

    pub(super) fn footprint(&self) -> usize {
        let entries = self.codes.len() + self.frames.len() + self.numbered_frames.len() + self.sites.len();
        let stacks = 8 * self.open_frames + 16 * self.stack_nodes.len() + 128 * self.threads.len();
        let tables = 64 * entries + 16 * self.line_table_bytes + size_of_val(&self.sums[..]);
        tables + stacks + self.native.footprint()
    }

    #[inline(always)]
    pub(super) fn change_heap(
        &mut self,
        operation: Operation,
        address: Address,
        native_step: i64,
        size: u64,
    ) -> Result<(), Stop> {
        let address = self.addresses.resolve(address);
        self.native.last_node = self.native.last_node.wrapping_add_signed(native_step);
        let is_new_block = matches!(operation, Operation::Allocate | Operation::Map);
        let site = if is_new_block { self.running_site()? } else { 0 };
        self.changes.push(Change { operation, site, address, size });
        Ok(())
    }

    /// `first_line_step` is the difference from the first line of the code object before.
    pub(super) fn add_code(
        &mut self,
        id: u64,
        [name, file]: [&[u8]; 2],
        first_line_step: i64,
        line_table: &[u8],
        builder: &mut Builder,
    ) {
        self.last_first_line = self.last_first_line.wrapping_add(first_line_step);
        let function = builder.named(name, file, line_number(self.last_first_line));
        let lines = Lines::decode(line_table, self.last_first_line, self.header.python);
        self.line_table_bytes += line_table.len();
        self.codes.insert(id, Code { function, lines });
    }

    pub(super) fn name_thread(&mut self, name: &[u8]) {
        self.threads[self.thread as usize].name = Some(crate::text::decode(name).into_owned());
    }

    pub(super) fn thread_number(&mut self, id: u64) -> u32 {
        *self.thread_numbers.entry(id).or_insert_with(|| {
            let skipped_frames =
                if id == self.header.main_thread { self.header.skipped_frames as usize } else { 0 };
            self.threads.push(Thread { id, skipped_frames, ..Thread::default() });
            self.threads.len() as u32 - 1
        })
    }

    #[inline]
    fn frame(&mut self, code: u64, offset: i64, builder: &mut Builder) -> Result<FrameId, Stop> {
        if let Some(&frame) = self.frames.get(&(code, offset)) {
            return Ok(frame);
        }
        let Code { function, lines } = self.codes.get(&code).ok_or(UNDEFINED)?;
        let frame = builder.running(*function, lines.at(offset));
        self.frames.insert((code, offset), frame);
        Ok(frame)
    }

    #[inline]
    pub(super) fn pop(&mut self, count: usize) -> Result<(), Stop> {
        let path = &mut self.threads[self.thread as usize].path;
        let left = path.len().checked_sub(count);
        path.truncate(left.ok_or(Stop::Damage("a thread leaves more frames than it has"))?);
        self.open_frames -= count;
        Ok(())
    }

    #[inline]
    pub(super) fn push(&mut self, code: u64, offset: i64, builder: &mut Builder) -> Result<(), Stop> {
        let frame = self.frame(code, offset, builder)?;
        let thread = &mut self.threads[self.thread as usize];
        if thread.path.len() == limits::STACK_DEPTH {
            return Err(TOO_DEEP);
        }
        let parent = thread.path.last().copied().unwrap_or_default();
        let is_skipped = thread.path.len() < thread.skipped_frames;
        if is_skipped {
            // The frames from before the tracking are those that led to the fork. In the first process, memray's
            // `_run_tracker` is not yet among them.
            let function = builder.function_fields(builder.function_of(frame));
            self.is_forked |= builder.name_of(frame) == "_run_tracker"
                || builder.strings.get(function.file).ends_with("multiprocessing/popen_fork.py");
        }
        let search = |above| builder.push(above, frame);
        thread.path.push(if is_skipped { parent } else { self.shortcuts.step(parent, frame.0, search) });
        self.open_frames += 1;
        Ok(())
    }

    #[inline]
    fn running_site(&mut self) -> Result<u32, Stop> {
        let python_stack = self.threads[self.thread as usize].path.last().copied().unwrap_or_default().stack;
        let generation = self.native.generation();
        let path = CallPath { python_stack, native_node: self.native.last_node, generation };
        self.site_number(Site { thread: self.thread, path })
    }

    #[inline(always)]
    fn site_number(&mut self, site: Site) -> Result<u32, Stop> {
        match self.latest_sites.get(site.path.python_stack.index()) {
            Some(&number) if self.sites.get(number as usize) == Some(&site) => Ok(number),
            _ => self.look_up_site(site),
        }
    }

    fn look_up_site(&mut self, site: Site) -> Result<u32, Stop> {
        if !self.native.has_node(site.path.native_node) {
            return Err(UNDEFINED);
        }
        let stack = site.path.python_stack.index();
        if self.latest_sites.len() <= stack {
            self.latest_sites.resize(stack + 1, 0);
        }
        self.latest_sites[stack] = self.sites.intern(site);
        Ok(self.latest_sites[stack])
    }

    pub(super) fn number_frame(
        &mut self,
        id: u64,
        code: u64,
        offset: i64,
        builder: &mut Builder,
    ) -> Result<(), Stop> {
        let frame = self.frame(code, offset, builder)?;
        self.numbered_frames.insert(id, frame);
        Ok(())
    }

    pub(super) fn add_stack_node(
        &mut self,
        frame: u64,
        parent: u64,
        builder: &mut Builder,
    ) -> Result<(), Stop> {
        let &frame = self.numbered_frames.get(&frame).ok_or(UNDEFINED)?;
        let &parent = self.stack_nodes.get(parent as usize).ok_or(UNDEFINED)?;
        if parent.depth == limits::STACK_DEPTH as u64 {
            return Err(TOO_DEEP);
        }
        let is_skipped = parent.depth < self.header.skipped_frames;
        self.stack_nodes.push(StackNode {
            depth: parent.depth + 1,
            stack: builder.push(parent.stack, frame),
            main_stack: if is_skipped { StackId::ROOT } else { builder.push(parent.main_stack, frame) },
        });
        Ok(())
    }

    pub(super) fn add_row(&mut self, row: &Row) -> Result<(), Stop> {
        let node = self.stack_nodes.get(row.stack_node as usize).ok_or(UNDEFINED)?;
        let python_stack = if row.thread == self.header.main_thread { node.main_stack } else { node.stack };
        let path = CallPath { python_stack, native_node: row.native_node, generation: row.generation };
        let thread = self.thread_number(row.thread);
        let site = self.site_number(Site { thread, path })?;
        self.sums.push((site, row.peak, row.leaked));
        Ok(())
    }

    pub(super) fn stage(mut self, mut heap: Heap, file_bytes: u64, sink: &mut Sink) -> Result<(), Fault> {
        heap.apply(&mut self.changes);
        for &(site, peak, leaked) in &self.sums {
            heap.add_sums(site, peak, leaked);
        }
        if heap.has_overflowed() {
            return Err(Fault::too_large(Position::Whole));
        }
        let kinds =
            if self.header.is_aggregated { &["peak", "leaked"][..] } else { &["peak", "leaked", "alloc"] };
        let mut metrics = Vec::new();
        for kind in kinds {
            let space = sink.metric(&format!("{kind}_space"), Unit::Bytes)?;
            let objects = sink.metric(&format!("{kind}_objects"), Unit::Count)?;
            metrics.push((space, objects));
        }
        sink.findings.prefer(Some(Metric::new("peak_space", Unit::Bytes)));
        let nanoseconds = |ms: u64| i64::try_from(ms).ok()?.checked_mul(1_000_000).filter(|&ns| ns > 0);
        sink.findings.timing.start_ns = nanoseconds(self.header.start_ms);
        sink.findings.timing.duration_ns =
            nanoseconds(self.header.end_ms.saturating_sub(self.header.start_ms));

        let paths: Vec<CallPath> = self.sites.iter().map(|site| site.path).collect();
        let stacks = self.native.stacks(&paths, file_bytes, sink)?;
        let mut groups = vec![None; self.threads.len()];
        for (number, (site, stack)) in self.sites.iter().zip(stacks).enumerate() {
            let thread = &self.threads[site.thread as usize];
            let group = *groups[site.thread as usize].get_or_insert_with(|| {
                let name = thread.name.clone().unwrap_or_else(|| thread.id.to_string());
                let pid = self.header.pid.to_string();
                sink.group(vec![Label::text("pid", &pid), Label::text("thread", &name)], false)
            });
            let usage = heap.usage(number as u32);
            for (&(space, objects), amount) in metrics.iter().zip([usage.peak, usage.live, usage.allocated]) {
                let values = [(space, amount.bytes as i64), (objects, amount.objects as i64)];
                sink.builder.add_each(group, stack, &values);
            }
        }
        Ok(())
    }
}

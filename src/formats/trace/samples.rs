//! The members `samples` and `stackFrames`, as Hermes writes them. A sample lasts until its thread's next one.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::event::{Event, Scalar};
use super::threads::Threads;
use crate::formats::reading::json::{self, Text, Walker};
use crate::formats::reading::symbols::script_function;
use crate::formats::reading::text::{split_first, split_line};
use crate::formats::reading::v8::{Tree, in_order_of_time};
use crate::formats::reading::{Fault, Sink};
use crate::ir::{Builder, FrameId, Interner};
use crate::languages::javascript::ANONYMOUS;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct StackFrame<'a> {
    name: Option<Text<'a>>,
    parent: Option<Scalar<'a>>,
    /// Where its function starts.
    func_line: Scalar<'a>,
    func_column: Scalar<'a>,
}

impl StackFrame<'_> {
    /// Its name is `NAME(URL:LINE:COLUMN)` with the running line, or bare.
    fn frame(&self, builder: &mut Builder) -> FrameId {
        let text = json::bytes(&self.name);
        let parts = || {
            let (name, place) = split_first(text.strip_suffix(b")")?, b"(")?;
            let (url, line) = split_line(split_line(place)?.0)?;
            Some((name, url, line))
        };
        let (name, url, line) = parts().unwrap_or((text, b"", 0));
        let name: &[u8] = match name {
            b"" => ANONYMOUS.as_bytes(),
            b"[root]" => b"(root)",
            name => name,
        };
        let [first_line, column] =
            [self.func_line, self.func_column].map(|number| number.0.parse().unwrap_or(0));
        let function = script_function(builder, name, url, first_line, column);
        let function = builder.function_of(function);
        builder.running(function, line)
    }
}

#[derive(Default)]
pub(super) struct Samples {
    /// The ids of frames. Their places here are their ids in the tree.
    ids: Interner<String>,
    tree: Tree,
    /// Each thread's samples: their frames, and their times in nanoseconds.
    by_thread: BTreeMap<usize, (Vec<i64>, Vec<i64>)>,
    pub count: usize,
}

impl Samples {
    pub(super) fn read_frames(&mut self, walker: &mut Walker, sink: &mut Sink) -> Result<(), Fault> {
        walker.object(|walker, id| {
            let (frame, parent) = walker.parse(|bytes| {
                let (fields, length) = json::first::<StackFrame>(bytes)?;
                Ok(((fields.frame(sink.builder), fields.parent.map(|parent| parent.0.to_owned())), length))
            })?;
            let id = self.ids.intern(id.into()).into();
            self.tree.parents.extend(parent.map(|parent| (id, self.ids.intern(parent).into())));
            self.tree.add(id, frame, sink)
        })
    }

    pub(super) fn read_sample(
        &mut self,
        walker: &mut Walker,
        threads: &mut Threads,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        let at = walker.position();
        let (thread, id, time_ns) = walker.parse(|bytes| {
            let (event, length) = json::first::<Event>(bytes)?;
            Ok(((threads.number_of(&event), event.sf.0.to_owned(), event.ts.nanoseconds()), length))
        })?;
        let Some(time_ns) = time_ns else {
            return sink.damage(at, "a sample has no usable `ts`, and is left out");
        };
        let (frames, times_ns) = self.by_thread.entry(thread).or_default();
        frames.push(self.ids.intern(id).into());
        times_ns.push(time_ns);
        self.count += 1;
        sink.record(48 * (self.count + self.ids.len()) + threads.footprint)
    }

    pub(super) fn stage(mut self, threads: &Threads, sink: &mut Sink) -> Result<(), Fault> {
        self.tree.link(sink.builder, true)?;
        for (thread, (frames, times_ns)) in self.by_thread {
            let samples = in_order_of_time(frames, times_ns, false)?;
            threads.all[thread].stage_samples(&samples, &self.tree, sink)?;
        }
        Ok(())
    }
}

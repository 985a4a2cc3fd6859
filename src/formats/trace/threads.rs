//! A trace's threads, each known by its `pid` and `tid`.

use super::event::Event;
use super::spans::{Mark, Span};
use crate::formats::reading::perf::thread_labels;
use crate::formats::reading::v8::{Sample, Tree};
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::{Label, Map};

#[derive(Default)]
pub(super) struct Thread {
    /// As in the JSON, without quotes.
    pid: String,
    tid: String,
    pub name: Option<String>,
    pub spans: Vec<Span>,
    pub marks: Vec<Mark>,
}

impl Thread {
    pub(super) fn labels(&self) -> Vec<Label> {
        let unescaped =
            |id: &str| serde_json::from_str(&format!("\"{id}\"")).unwrap_or_else(|_| id.to_owned());
        thread_labels(self.name.as_deref().unwrap_or_default(), &unescaped(&self.pid), &unescaped(&self.tid))
    }

    pub(super) fn stage_samples(
        &self,
        samples: &[Sample],
        tree: &Tree,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        let cause = "samples name nodes that the trace lacks, and count as [no stack]";
        tree.stage_timed(samples, self.labels(), sink)?
            .map_or(Ok(()), |_| sink.damage(Position::Whole, cause))
    }
}

#[derive(Default)]
pub(super) struct Threads {
    pub all: Vec<Thread>,
    /// Places in `all`, by `pid` and then by `tid`.
    numbers: Map<String, Map<String, usize>>,
    /// Events come in runs from one thread.
    last: usize,
    pub footprint: usize,
}

impl Threads {
    #[inline]
    pub(super) fn number_of(&mut self, event: &Event) -> usize {
        let pid = event.pid.0;
        let tid = event.tid.0;
        if !self.all.get(self.last).is_some_and(|last| last.tid == tid && last.pid == pid) {
            self.last = *self.numbers.entry_ref(pid).or_default().entry_ref(tid).or_insert_with(|| {
                self.footprint += 400 + 2 * (pid.len() + tid.len());
                self.all.push(Thread { pid: pid.into(), tid: tid.into(), ..Thread::default() });
                self.all.len() - 1
            });
        }
        self.last
    }

    #[inline]
    pub(super) fn of(&mut self, event: &Event) -> &mut Thread {
        let number = self.number_of(event);
        &mut self.all[number]
    }
}

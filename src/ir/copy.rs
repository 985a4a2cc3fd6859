//! Copying a profile into a builder: how workers' tables are merged, and how every transform is written.
//!
//! Ids are translated on first use, so only what is reached gets copied. A transform decides some
//! translations beforehand, or writes some rows itself.

use super::graph::Table;
use super::rows::add_columns;
use super::*;

/// Translations from old ids to new ones, each stored as one more than it is. So 0 means "not yet".
enum Ids {
    /// By old id. Zeroed memory costs little to set up.
    Dense(Vec<u32>),
    /// For a copy of a small part of a large profile, which must not pay for the whole.
    Sparse(Map<u32, u32>),
}

impl Ids {
    const DROPPED: u32 = u32::MAX;

    #[inline]
    fn get(&self, old: usize) -> Option<Option<u32>> {
        let stored = match self {
            Self::Dense(ids) => ids[old],
            Self::Sparse(ids) => ids.get(&(old as u32)).copied().unwrap_or(0),
        };
        match stored {
            0 => None,
            Self::DROPPED => Some(None),
            new => Some(Some(new - 1)),
        }
    }

    #[inline]
    fn set(&mut self, old: usize, new: Option<u32>) {
        let stored = new.map_or(Self::DROPPED, |new| new + 1);
        match self {
            Self::Dense(ids) => ids[old] = stored,
            Self::Sparse(ids) => drop(ids.insert(old as u32, stored)),
        }
    }
}

/// A hash map is quicker than a table of more than this many ids for each row that is copied.
const SPARSE_FROM: usize = 256;

pub(crate) struct Copier<'a> {
    from: &'a Profile,
    pub to: Builder,
    /// Pairs of an old and a new metric.
    columns: Vec<(usize, usize)>,
    strings: Ids,
    functions: Ids,
    frames: Ids,
    stacks: Ids,
    groups: Ids,
    path: Vec<StackId>,
}

impl<'a> Copier<'a> {
    /// A copier into a new profile whose metrics have the same numbers.
    pub(crate) fn new(from: &'a Profile) -> Self {
        Self::for_rows(from, usize::MAX, |_| true)
    }

    /// The same for about so many rows. The finished profile has only the metrics to `keep`.
    pub(crate) fn for_rows(from: &'a Profile, rows: usize, keep: impl Fn(&Metric) -> bool) -> Self {
        let mut to = Builder::default();
        for metric in &from.metrics {
            let id = to.intern_metric(metric).expect("a profile is within the limit on metrics");
            to.magnitudes[id.index()] = keep(metric).then_some(0);
        }
        Self::sized(from, to, (0..from.metrics.len()).map(|metric| (metric, metric)).collect(), rows)
    }

    pub(super) fn with_columns(from: &'a Profile, to: Builder, columns: Vec<(usize, usize)>) -> Self {
        Self::sized(from, to, columns, usize::MAX)
    }

    fn sized(from: &'a Profile, to: Builder, columns: Vec<(usize, usize)>, rows: usize) -> Self {
        let ids = |len: usize| {
            if len / SPARSE_FROM > rows { Ids::Sparse(Map::default()) } else { Ids::Dense(vec![0; len]) }
        };
        let mut stacks = ids(from.stacks.len().max(1));
        stacks.set(0, Some(0));
        Self {
            from,
            to,
            columns,
            strings: ids(from.strings.len()),
            functions: ids(from.functions.len()),
            frames: ids(from.frames.len()),
            stacks,
            groups: ids(from.groups.len()),
            path: Vec::new(),
        }
    }

    /// Decides what a function becomes. With `None` its frames are left out of every stack.
    pub(crate) fn set_function(&mut self, old: FunctionId, new: Option<FunctionId>) {
        self.functions.set(old.index(), new.map(|id| id.0));
    }

    /// Decides what a frame becomes.
    pub(crate) fn set_frame(&mut self, old: FrameId, new: FrameId) {
        self.frames.set(old.index(), Some(new.0));
    }

    /// Decides what each group becomes. With `None` its rows are left out.
    pub(crate) fn regroup(&mut self, change: impl Fn(Group) -> Option<Group>) {
        for (old, group) in self.from.groups.iter().cloned().enumerate() {
            self.groups.set(old, change(group).map(|group| self.to.group(group).0));
        }
    }

    pub(crate) fn string(&mut self, old: StrId) -> StrId {
        StrId(self.strings.get(old.index()).flatten().unwrap_or_else(|| {
            let new = self.to.strings.intern(self.from.strings.get(old)).0;
            self.strings.set(old.index(), Some(new));
            new
        }))
    }

    /// An old function with its text in the new profile, for the caller to change and intern.
    pub(crate) fn function_text(&mut self, old: FunctionId) -> Function {
        let Function { name, system_name, file, line } = self.from.functions[old.index()];
        let [name, system_name, file] = [name, system_name, file].map(|text| self.string(text));
        Function { name, system_name, file, line }
    }

    #[inline]
    pub(crate) fn function(&mut self, old: FunctionId) -> Option<FunctionId> {
        if let Some(known) = self.functions.get(old.index()) {
            return known.map(FunctionId);
        }
        let function = self.function_text(old);
        let new = Some(self.to.function(function));
        self.set_function(old, new);
        new
    }

    #[inline]
    pub(crate) fn frame(&mut self, old: FrameId) -> Option<FrameId> {
        self.frames.get(old.index()).unwrap_or_else(|| self.new_frame(old)).map(FrameId)
    }

    fn new_frame(&mut self, old: FrameId) -> Option<u32> {
        let frame = self.from.frames[old.index()];
        let new = self.function(frame.function).map(|function| {
            let mapping = frame.mapping.map(|mapping| self.mapping(mapping));
            self.to.frame(Frame { function, mapping, ..frame }).0
        });
        self.frames.set(old.index(), new);
        new
    }

    fn mapping(&mut self, old: MappingId) -> MappingId {
        let mapping = self.from.mappings[old.index()];
        let path = self.string(mapping.path);
        let build_id = self.string(mapping.build_id);
        let new = self.to.intern_mapping(Mapping { path, build_id, ..mapping });
        self.to.starts[new.index()] = self.to.starts[new.index()].min(self.from.starts[old.index()]);
        new
    }

    /// The stack without its dropped frames, which may leave [`StackId::ROOT`].
    #[inline]
    pub(crate) fn stack(&mut self, mut old: StackId) -> StackId {
        let mut new = loop {
            match self.stacks.get(old.index()).flatten() {
                Some(known) => break StackId(known),
                None => self.path.push(old),
            }
            old = self.from.stacks[old.index()].parent;
        };
        while let Some(old) = self.path.pop() {
            if let Some(frame) = self.frame(self.from.stacks[old.index()].frame) {
                new = self.to.push(new, frame);
            }
            self.stacks.set(old.index(), Some(new.0));
        }
        new
    }

    /// Puts the stacks that are copied from now on below `root`.
    pub(crate) fn reroot(&mut self, root: StackId) {
        self.stacks = Ids::Dense(vec![0; self.from.stacks.len()]);
        self.stacks.set(0, Some(root.0));
    }

    #[inline]
    pub(crate) fn group(&mut self, old: GroupId) -> Option<GroupId> {
        if self.groups.get(old.index()).is_none() {
            self.groups.set(old.index(), Some(self.to.group(self.from.groups[old.index()].clone()).0));
        }
        self.groups.get(old.index()).flatten().map(GroupId)
    }

    /// Copies these samples.
    pub(crate) fn samples(&mut self, rows: impl IntoIterator<Item = usize>) {
        for row in rows {
            let (group, stack, values) = self.from.samples.get(row);
            if let Some(group) = self.group(group) {
                let stack = self.stack(stack);
                add_columns(self.to.samples.row(group, stack), values, &self.columns);
            }
        }
    }

    /// Copies the call graph, less the dropped functions and their edges.
    pub(crate) fn graph(&mut self) {
        let Graph { own, nodes, edges, .. } = &self.from.graph;
        self.graph_rows(0..own.len(), 0..nodes.len(), 0..edges.len());
    }

    /// Copies these rows of the call graph.
    pub(crate) fn graph_rows(
        &mut self,
        own: impl IntoIterator<Item = usize>,
        nodes: impl IntoIterator<Item = usize>,
        edges: impl IntoIterator<Item = usize>,
    ) {
        let graph = &self.from.graph;
        for (group, frame, values) in own.into_iter().map(|row| graph.own.get(row)) {
            if let Some(group) = self.group(group)
                && let Some(frame) = self.frame(frame)
            {
                add_columns(self.to.own.row(group, frame), values, &self.columns);
            }
        }
        let columns = Table::Nodes.columns(&self.columns);
        for (old_group, old, values) in nodes.into_iter().map(|row| graph.nodes.get(row)) {
            if let Some(group) = self.group(old_group)
                && let Some(function) = self.function(old)
            {
                add_columns(self.to.nodes.row(group, function), values, &columns);
                self.to.mark(group, function, graph.estimated(old_group, old));
            }
        }
        let columns = Table::Edges.columns(&self.columns);
        for (group, edge, values) in edges.into_iter().map(|row| graph.edges.get(row)) {
            if let Some(group) = self.group(group)
                && let (Some(site), Some(callee)) = (self.frame(edge.site), self.function(edge.callee))
            {
                add_columns(self.to.edges.row(group, Edge { site, callee, ..edge }), values, &columns);
            }
        }
    }

    /// Copies all samples and the call graph.
    pub(crate) fn everything(&mut self) {
        self.samples(0..self.from.samples.len());
        self.graph();
    }

    /// A whole profile with its groups [changed](Self::regroup). Those that become equal add up.
    pub(crate) fn regrouped(from: &'a Profile, change: impl Fn(Group) -> Option<Group>) -> Self {
        let mut copier = Self::new(from);
        copier.regroup(change);
        copier.everything();
        copier
    }

    /// Copies a worker's tables, cohorts and call graph, and returns the new number of every frame and group.
    /// Nearly all entries are in use, so one pass over each table is quickest.
    pub(super) fn whole_builder(&mut self) -> (Vec<FrameId>, Vec<GroupId>) {
        let strings = self.to.strings.intern_all(self.from.strings.iter().map(str::as_bytes));
        for (old, new) in strings.iter().enumerate() {
            self.strings.set(old, Some(new.0));
        }
        let functions = self.from.function_ids().map(|id| self.function_text(id)).collect();
        let functions = self.to.functions(functions);
        let mappings: Vec<_> =
            (0..self.from.mappings.len() as u32).map(|id| self.mapping(MappingId(id))).collect();
        let frames = self.from.frames.iter().map(|frame| Frame {
            function: functions[frame.function.index()],
            mapping: frame.mapping.map(|id| mappings[id.index()]),
            ..*frame
        });
        let frames = self.to.frames(frames.collect());
        let groups: Vec<_> = self.from.groups.iter().map(|group| self.to.group(group.clone())).collect();

        let Graph { own, nodes, edges, estimates } = &self.from.graph;
        let to = &mut self.to;
        for (&(group, function), &estimated) in estimates {
            to.mark(groups[group.index()], functions[function.index()], estimated);
        }
        let others = || {
            let keys = own.keys.iter().map(|(group, frame)| (groups[group.index()], frames[frame.index()]));
            to.own.add_all(keys, own.cells(), &self.columns);
            let keys = nodes.keys.iter().map(|(group, id)| (groups[group.index()], functions[id.index()]));
            to.nodes.add_all(keys, nodes.cells(), &Table::Nodes.columns(&self.columns));
            let file = |id: StrId| Some(strings[id.index()]);
            to.cohorts.absorb(&self.from.cohorts, file, |id| Some(functions[id.index()]));
        };
        let keys = edges.keys.iter().map(|&(group, Edge { site, callee, detail })| {
            let edge = Edge { site: frames[site.index()], callee: functions[callee.index()], detail };
            (groups[group.index()], edge)
        });
        let largest = || to.edges.add_all(keys, edges.cells(), &Table::Edges.columns(&self.columns));
        crate::parallel::join(edges.len() > 5_000, largest, others);
        (frames, groups)
    }

    /// The builder, with the cohorts of what was copied.
    pub(super) fn into_builder(mut self) -> Builder {
        let file = |old: StrId| self.strings.get(old.index()).flatten().map(StrId);
        let function = |old: FunctionId| self.functions.get(old.index()).flatten().map(FunctionId);
        self.to.cohorts.absorb(&self.from.cohorts, file, function);
        self.to
    }

    /// The new profile, which tells the same story of its inputs as the old one.
    pub(crate) fn finish(self) -> Profile {
        Profile { about: self.from.about.clone(), ..self.into_builder().finish_bounded() }
    }

    /// The same where all its functions are known to be distinct: they are of one input, or have been matched.
    /// That spares a look at every input's cohorts.
    pub(crate) fn finish_as_one_input(mut self) -> Profile {
        self.to.hold_all_apart();
        Profile { about: self.from.about.clone(), ..self.to.finish_bounded() }
    }
}

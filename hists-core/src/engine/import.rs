//! Translating ids from one profile's tables to another's. Only the items that rows use are copied,
//! and equal items become one.

use crate::model::*;

/// For each id of the source, its id in the destination once that is known.
struct IdMap<I>(Vec<Option<I>>);

impl<I: Id> IdMap<I> {
    fn new<T>(table: &Table<I, T>) -> Self {
        Self(vec![None; table.len()])
    }

    fn record(&mut self, from: I, to: I) -> I {
        self.0[from.index()] = Some(to);
        to
    }
}

/// Returns new tables that hold only the items behind these ids of `profile`, and rewrites the ids
/// to match. A live run uses this to keep unfinished work from one tick to the next.
pub fn carry_over<'a>(
    profile: &Profile,
    ids: impl Iterator<Item = (&'a mut LocationId, &'a mut StackId, &'a mut LabelsId)>,
) -> Tables {
    let columns: Vec<_> = (0..profile.meta.columns.len()).map(ColumnId::at).collect();
    let mut tables = Tables::default();
    let mut importer = Importer::new(&profile.tables, &mut tables, &columns, 0, Detail::default());
    for (location, stack, labels) in ids {
        *location = importer.location(*location);
        *stack = importer.stack(*stack);
        *labels = importer.labels(*labels);
    }
    tables
}

pub(super) struct Importer<'a> {
    from: &'a Tables,
    to: &'a mut Tables,
    /// The destination's id for each column of the source.
    columns: &'a [ColumnId],
    /// The destination's id of the source's first run.
    first_run: u32,
    detail: Detail,
    strings: IdMap<StrId>,
    locations: IdMap<LocationId>,
    threads: IdMap<ThreadId>,
    stacks: IdMap<StackId>,
    objects: IdMap<ObjectId>,
    symbols: IdMap<SymbolId>,
    unmapped_frames: Vec<StackId>,
}

impl<'a> Importer<'a> {
    pub fn new(
        from: &'a Tables,
        to: &'a mut Tables,
        columns: &'a [ColumnId],
        first_run: u32,
        detail: Detail,
    ) -> Self {
        let mut stacks = IdMap::new(&from.stacks);
        stacks.record(StackId::EMPTY, StackId::EMPTY);
        Self {
            from,
            to,
            columns,
            first_run,
            detail,
            strings: IdMap::new(&from.strings),
            locations: IdMap::new(&from.locations),
            threads: IdMap::new(&from.threads),
            stacks,
            objects: IdMap::new(&from.objects),
            symbols: IdMap::new(&from.symbols),
            unmapped_frames: Vec::new(),
        }
    }

    /// Translates all of a row's ids, except its series.
    pub fn row(&mut self, row: &Row) -> Row {
        Row {
            thread: self.thread(row.thread),
            location: self.location(row.location),
            stack: self.stack(row.stack),
            branches: self.branches(row.branches),
            labels: self.labels(row.labels),
            ..*row
        }
    }

    /// Copies the stacks of `rows` without interning them, which would be most of the work. A
    /// caller always precedes its callees, so both passes read memory sequentially.
    pub fn append_stacks(&mut self, rows: &[Row]) {
        let nodes = &self.from.stacks;
        let mut is_used = vec![false; nodes.len()];
        rows.iter().for_each(|row| is_used[row.stack.index()] = true);
        for (id, node) in nodes.iter().skip(1).rev() {
            is_used[node.caller.index()] |= is_used[id.index()];
        }
        self.to.stacks.make_room(nodes.len());
        for (id, node) in nodes.iter().skip(1).filter(|(id, _)| is_used[id.index()]) {
            let imported = StackNode {
                caller: self.stack(node.caller),
                location: self.location(node.location),
            };
            self.stacks.record(id, self.to.stacks.push(imported));
        }
    }

    fn string(&mut self, id: StrId) -> StrId {
        self.strings.0[id.index()].unwrap_or_else(|| {
            self.strings.record(id, self.to.strings.intern_ref(self.from.strings[id].as_str()))
        })
    }

    fn object(&mut self, id: ObjectId) -> ObjectId {
        self.objects.0[id.index()].unwrap_or_else(|| {
            let object = self.from.objects[id].clone();
            // The same build has another inode on each host, and must still be one object.
            let inode = if object.build_id.is_empty() { object.inode } else { 0 };
            let (name, path) = (self.string(object.name), self.string(object.path));
            self.objects.record(id, self.to.objects.intern(Object { name, path, inode, ..object }))
        })
    }

    fn symbol(&mut self, id: SymbolId) -> SymbolId {
        self.symbols.0[id.index()].unwrap_or_else(|| {
            let symbol = self.from.symbols[id];
            let imported = Symbol { name: self.string(symbol.name), ..symbol };
            self.symbols.record(id, self.to.symbols.intern(imported))
        })
    }

    fn labels(&mut self, id: LabelsId) -> LabelsId {
        if id == LabelsId::NONE {
            return id;
        }
        let (from, columns) = (self.from, self.columns);
        let import = |label: &Label| Label {
            column: columns[label.column.index()],
            value: self.string(label.value),
            number: label.number,
        };
        let mut labels: Vec<Label> = from.labels[id].iter().map(import).collect();
        labels.sort();
        self.to.labels.intern(labels)
    }

    fn location(&mut self, id: LocationId) -> LocationId {
        self.locations.0[id.index()].unwrap_or_else(|| {
            let location = self.from.locations[id];
            let imported = Location {
                object: self.object(location.object),
                symbol: self.symbol(location.symbol),
                labels: self.labels(location.labels),
                // The load address is specific to one process, so it is dropped together with the
                // process id.
                bias: if self.detail.thread_ids { location.bias } else { 0 },
                ..location
            };
            self.locations.record(id, self.to.locations.intern(imported))
        })
    }

    fn thread(&mut self, id: ThreadId) -> ThreadId {
        self.threads.0[id.index()].unwrap_or_else(|| {
            let Thread { run, pid, tid, comm } = self.from.threads[id];
            let moved = run.filter(|_| self.detail.runs).map(|run| RunId(self.first_run + run.0));
            if let (Some(run), Some(moved), true) = (run, moved, self.detail.thread_ids) {
                for task in [pid, tid] {
                    if let Some(&name) = self.from.last_names.get(&(run, task)) {
                        let name = self.string(name);
                        self.to.last_names.insert((moved, task), name);
                    }
                }
            }
            let (pid, tid) = if self.detail.thread_ids { (pid, tid) } else { (-1, -1) };
            let thread = Thread { run: moved, pid, tid, comm: self.string(comm) };
            self.threads.record(id, self.to.threads.intern(thread))
        })
    }

    fn stack(&mut self, mut id: StackId) -> StackId {
        let mut caller = loop {
            match self.stacks.0[id.index()] {
                Some(known) => break known,
                None => self.unmapped_frames.push(id),
            }
            id = self.from.stacks[id].caller;
        };
        while let Some(node) = self.unmapped_frames.pop() {
            let location = self.location(self.from.stacks[node].location);
            caller = self.stacks.record(node, self.to.intern_frame(caller, location));
        }
        caller
    }

    fn branches(&mut self, id: BranchesId) -> BranchesId {
        if id == BranchesId::NONE {
            return id;
        }
        let from = self.from;
        let import = |branch: &Branch| Branch {
            from: self.location(branch.from),
            to: self.location(branch.to),
            ..*branch
        };
        let branches = from.branches[id].iter().map(import).collect();
        self.to.branches.intern(branches)
    }
}

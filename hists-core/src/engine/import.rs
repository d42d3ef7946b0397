//! Carrying ids from one profile's tables to another's. Only what rows use is carried, and equal
//! things become one.

use crate::model::*;

/// For each id of the source, its id in the destination once that is known.
#[derive(Default)]
struct Memo<I>(Vec<Option<I>>);

impl<I: Id> Memo<I> {
    fn cover<T>(&mut self, table: &Table<I, T>) -> &mut Self {
        self.0.resize(table.len(), None);
        self
    }

    fn keep(&mut self, from: I, to: I) -> I {
        self.0[from.index()] = Some(to);
        to
    }
}

/// What has been carried so far from one source.
#[derive(Default)]
pub(crate) struct Imported {
    strings: Memo<StrId>,
    locations: Memo<LocationId>,
    threads: Memo<ThreadId>,
    stacks: Memo<StackId>,
    objects: Memo<ObjectId>,
    symbols: Memo<SymbolId>,
}

/// Fresh tables that hold only these ids of `profile`, which are changed to fit them.
pub fn carry_over<'a>(
    profile: &Profile,
    ids: impl Iterator<Item = (&'a mut LocationId, &'a mut StackId, &'a mut LabelsId)>,
) -> Tables {
    let columns: Vec<_> = (0..profile.meta.columns.len()).map(ColumnId::at).collect();
    let (mut tables, mut imported, detail) = Default::default();
    let mut importer =
        Importer::new(&profile.tables, &mut tables, &mut imported, &columns, 0, detail);
    for (location, stack, labels) in ids {
        *location = importer.location(*location);
        *stack = importer.stack(*stack);
        *labels = importer.labels(*labels);
    }
    tables
}

pub(crate) struct Importer<'a> {
    from: &'a Tables,
    to: &'a mut Tables,
    /// The destination's id for each column of the source.
    columns: &'a [ColumnId],
    /// The destination's id of the source's first run.
    first_run: u32,
    detail: Detail,
    strings: &'a mut Memo<StrId>,
    locations: &'a mut Memo<LocationId>,
    threads: &'a mut Memo<ThreadId>,
    stacks: &'a mut Memo<StackId>,
    objects: &'a mut Memo<ObjectId>,
    symbols: &'a mut Memo<SymbolId>,
    ahead: Vec<StackId>,
}

impl<'a> Importer<'a> {
    pub fn new(
        from: &'a Tables,
        to: &'a mut Tables,
        imported: &'a mut Imported,
        columns: &'a [ColumnId],
        first_run: u32,
        detail: Detail,
    ) -> Self {
        let stacks = imported.stacks.cover(&from.stacks);
        stacks.keep(StackId::EMPTY, StackId::EMPTY);
        Self {
            from,
            to,
            columns,
            first_run,
            detail,
            strings: imported.strings.cover(&from.strings),
            locations: imported.locations.cover(&from.locations),
            threads: imported.threads.cover(&from.threads),
            stacks,
            objects: imported.objects.cover(&from.objects),
            symbols: imported.symbols.cover(&from.symbols),
            ahead: Vec::new(),
        }
    }

    /// The row in the destination's ids, all but its series.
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

    /// Carries the stacks of `rows` without looking for equal ones, which is most of the work. A
    /// caller comes before its callees, so both passes run straight through memory.
    pub fn append_stacks(&mut self, rows: &[Row]) {
        let nodes = &self.from.stacks;
        let mut is_used = vec![false; nodes.len()];
        rows.iter().for_each(|row| is_used[row.stack.index()] = true);
        for (id, node) in nodes.iter().skip(1).rev() {
            is_used[node.caller.index()] |= is_used[id.index()];
        }
        self.to.stacks.make_room(nodes.len());
        for (id, node) in nodes.iter().skip(1).filter(|(id, _)| is_used[id.index()]) {
            let carried = StackNode {
                caller: self.stack(node.caller),
                location: self.location(node.location),
            };
            self.stacks.keep(id, self.to.stacks.push(carried));
        }
    }

    fn string(&mut self, id: StrId) -> StrId {
        self.strings.0[id.index()].unwrap_or_else(|| {
            self.strings.keep(id, self.to.strings.intern_ref(self.from.strings[id].as_str()))
        })
    }

    fn object(&mut self, id: ObjectId) -> ObjectId {
        self.objects.0[id.index()].unwrap_or_else(|| {
            let object = self.from.objects[id].clone();
            // The same build has another inode on each host, and must still be one object.
            let inode = if object.build_id.is_empty() { object.inode } else { 0 };
            let (name, path) = (self.string(object.name), self.string(object.path));
            self.objects.keep(id, self.to.objects.intern(Object { name, path, inode, ..object }))
        })
    }

    fn symbol(&mut self, id: SymbolId) -> SymbolId {
        self.symbols.0[id.index()].unwrap_or_else(|| {
            let symbol = self.from.symbols[id];
            let carried = Symbol { name: self.string(symbol.name), ..symbol };
            self.symbols.keep(id, self.to.symbols.intern(carried))
        })
    }

    fn labels(&mut self, id: LabelsId) -> LabelsId {
        if id == LabelsId::NONE {
            return id;
        }
        let (from, columns) = (self.from, self.columns);
        let carry = |label: &Label| Label {
            column: columns[label.column.index()],
            value: self.string(label.value),
        };
        let mut labels: Vec<Label> = from.labels[id].iter().map(carry).collect();
        labels.sort();
        self.to.labels.intern(labels)
    }

    fn location(&mut self, id: LocationId) -> LocationId {
        self.locations.0[id.index()].unwrap_or_else(|| {
            let location = self.from.locations[id];
            let carried = Location {
                object: self.object(location.object),
                symbol: self.symbol(location.symbol),
                labels: self.labels(location.labels),
                // Where a process had an object mapped is as much its own as its id is.
                bias: if self.detail.thread_ids { location.bias } else { 0 },
                ..location
            };
            self.locations.keep(id, self.to.locations.intern(carried))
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
            self.threads.keep(id, self.to.threads.intern(thread))
        })
    }

    fn stack(&mut self, mut id: StackId) -> StackId {
        let mut caller = loop {
            match self.stacks.0[id.index()] {
                Some(known) => break known,
                None => self.ahead.push(id),
            }
            id = self.from.stacks[id].caller;
        };
        while let Some(node) = self.ahead.pop() {
            let location = self.location(self.from.stacks[node].location);
            caller = self.stacks.keep(node, self.to.intern_frame(caller, location));
        }
        caller
    }

    fn branches(&mut self, id: BranchesId) -> BranchesId {
        if id == BranchesId::NONE {
            return id;
        }
        let from = self.from;
        let carry = |branch: &Branch| Branch {
            from: self.location(branch.from),
            to: self.location(branch.to),
            ..*branch
        };
        let branches = from.branches[id].iter().map(carry).collect();
        self.to.branches.intern(branches)
    }
}

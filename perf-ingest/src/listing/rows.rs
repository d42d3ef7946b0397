//! `--records`: a row for each record of the chosen kinds, in a series of its own. The row costs
//! nothing, and its label `record` has the record's text.

use hists_core::keys;
use hists_core::model::{Id, Label, Location, Profile, Row, RunId, Series, SeriesId, Thread};
use hists_core::stream::Batch;

use super::text::describe;
use crate::format::{Events, Record, kind};
use crate::machine::Machine;
use crate::options::RecordKind;

struct Listed {
    moment: u64,
    /// The record's own time, which is zero if the recorder made the record up.
    time: u64,
    thread: (i32, i32),
    /// The thread whose name is shown. It is the thread that the record describes, if there is one,
    /// because a record that the recorder made up has no thread of its own.
    named: (i32, i32),
    cpu: i32,
    text: String,
}

pub struct RecordRows {
    /// The types of record that get rows.
    pub kinds: Vec<u32>,
    waiting: Vec<Listed>,
}

impl RecordRows {
    pub fn new(chosen: &[RecordKind]) -> Self {
        let kinds = |chosen: &RecordKind| match chosen {
            RecordKind::Task => vec![kind::COMM, kind::FORK, kind::EXIT],
            RecordKind::Mmap => vec![kind::MMAP, kind::MMAP2],
            RecordKind::Switch => vec![kind::SWITCH, kind::SWITCH_CPU_WIDE],
            RecordKind::Lost => vec![kind::LOST],
            RecordKind::Round => vec![kind::FINISHED_ROUND],
            RecordKind::Namespace => vec![kind::NAMESPACES],
            RecordKind::Cgroup => vec![kind::CGROUP],
            RecordKind::Bpf => vec![kind::KSYMBOL, kind::BPF_EVENT],
            RecordKind::TextPoke => vec![kind::TEXT_POKE],
        };
        Self { kinds: chosen.iter().flat_map(kinds).collect(), waiting: Vec::new() }
    }

    pub fn note(&mut self, moment: u64, record: &Record, events: &Events) {
        let text = self.kinds.contains(&record.kind).then(|| describe(record)).flatten();
        let Some(text) = text else { return };
        let trailer = events.trailer(record);
        let (time, thread, cpu) = match record.kind {
            kind::FINISHED_ROUND => (moment, (-1, -1), Row::NO_CPU),
            _ => (trailer.time, (trailer.pid, trailer.tid), trailer.cpu),
        };
        let id = |offset| record.body.at(offset)?.i32();
        let named = match record.kind {
            kind::COMM | kind::MMAP | kind::MMAP2 | kind::NAMESPACES => id(0).zip(id(4)),
            kind::FORK | kind::EXIT => id(0).zip(id(8)),
            _ => None,
        };
        let named = named.filter(|&(pid, _)| pid > 0).unwrap_or(thread);
        self.waiting.push(Listed { moment, time, thread, named, cpu, text });
    }

    /// Declares the series after the others, and adds the rows of the records up to `moment`.
    pub fn push_due(
        &mut self,
        moment: u64,
        batch: &mut Batch,
        profile: &mut Profile,
        machine: &Machine,
    ) {
        let Profile { meta, tables, .. } = profile;
        let (series, column) =
            (SeriesId::at(meta.series.len()), meta.declare(keys::RECORD.column()));
        meta.series.push(Series { event: keys::RECORD.name.into(), ..Series::default() });
        let location = tables.locations.push(Location::default());
        for listed in self.waiting.extract_if(.., |listed| listed.moment <= moment) {
            let Listed { moment, time, thread: (pid, tid), named, cpu, text } = listed;
            let comm = match machine.thread_state(named.0, named.1, moment).name {
                Some(name) => tables.strings.intern_ref(&**name),
                None if named.1 == 0 => tables.strings.intern_ref("swapper"),
                None => tables.strings.intern(format!(":{}", named.1)),
            };
            let thread = tables.threads.intern(Thread { run: Some(RunId(0)), pid, tid, comm });
            let label = Label::text(column, tables.strings.intern(text));
            let labels = tables.labels.intern(vec![label]);
            let row =
                Row { series, thread, location, labels, cpu, time, count: 1, ..Row::default() };
            batch.rows.push(row, []);
        }
    }
}

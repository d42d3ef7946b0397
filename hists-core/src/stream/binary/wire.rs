//! The bytes of each item: which fields it has in which order, and the tag of each alternative.
//!
//! This file is the format that `docs/stream.md` specifies. The model's types may be reordered
//! without a change to the stream, and one that gains a field or an alternative does not compile
//! until it has a place here.

use super::codec::{Put, Take, take};
use crate::model::*;
use crate::report::*;
use crate::stream::{FieldDeclaration, Notation};

macro_rules! numbers {
    ($($number:ident),*) => {$(
        impl Put for $number {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                self.0.put(out);
            }
        }

        impl Take for $number {
            #[inline]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                take(bytes).map(Self)
            }
        }
    )*};
}

/// Encodes structs field by field. A field after `;` is left out, because it may be too large for
/// one frame, and has frames of its own.
macro_rules! records {
    ($($record:ident { $($field:ident),* $(; $apart:ident)? })*) => {$(
        impl Put for $record {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)*
            }
        }

        impl Take for $record {
            #[inline]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: take(bytes)?,)* $($apart: Vec::new())? })
            }
        }
    )*};
}

macro_rules! choices {
    ($($choice:ident {
        $($tag:literal $name:ident $(($($part:ident),*))? $({$($field:ident),*})?),*
    })*) => {$(
        impl Put for $choice {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                match self {$(
                    Self::$name $(($($part),*))? $({$($field),*})? => {
                        out.push($tag);
                        $($($part.put(out);)*)?
                        $($($field.put(out);)*)?
                    }
                )*}
            }
        }

        impl Take for $choice {
            #[inline]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                match take::<u32>(bytes)? {
                    $($tag => {
                        $($(let $part = take(bytes)?;)*)?
                        $($(let $field = take(bytes)?;)*)?
                        Some(Self::$name $(($($part),*))? $({$($field),*})?)
                    })*
                    _ => None,
                }
            }
        }
    )*};
}

numbers!(StrId, ObjectId, SymbolId, LocationId, LabelsId, SeriesId, RunId, ColumnId, Amount);

records! {
    Meta { stage, live, detail, series, columns, sides; runs }
    Detail { cpu, time, thread_ids, runs }
    Series { event, group, side, call_stacks, branch_stacks }
    Column { name, title, kind }
    Run { label, side, arch, written, span, lost_samples, facts, notes }
    Note { kind, text, severe }
    FieldDeclaration { name, title, notation, unit }

    Object { name, path, build_id, inode, kind }
    Symbol { name, start, size, inlined }
    Label { column, value }
    Location { object, symbol, address, bias, level, labels }
    Thread { run, pid, tid, comm }
    Branch { from, to, cycles, mispredicted, in_transaction, aborted, block }
    BlockRun { first, last, of }
    Measured { index, column, amount }

    Query { keys, mode, children, grouping, selections, parent, exclude_other }
    Selection { key, names }
    Layout { nesting, order_by, percent_limit, top, relative, symbol_filter, method, baseline_only }
    OrderBy { field, descending }
    Section { name, series, totals, selected, comparisons; entries }
    Entry { values, costs, measures, depth, comparisons }
    Cost { samples, period, kernel, user, children_samples, children }
    Comparison { value, interval }
}

choices! {
    Stage { 0 Raw, 1 Collapsed, 2 Sorted }
    ColumnKind { 0 RowKey, 1 LocationKey, 2 Measure(merge) }
    Merge { 0 Sum, 1 Min, 2 Max }
    Notation { 0 Text, 1 Unsigned, 2 Signed, 3 Hex, 4 Address, 5 List }
    ObjectKind { 0 Other, 1 File, 2 Kernel, 3 Module, 4 Vdso, 5 Jit }
    Level { 0 User, 1 Kernel, 2 Hypervisor, 3 Guest }

    Key {
        0 Comm, 1 Pid, 2 Tid, 3 Tgid, 4 Run, 5 Dso, 6 Symbol, 7 SymbolOffset, 8 Cpu, 9 Time,
        10 Parent, 11 DsoFrom, 12 DsoTo, 13 SymbolFrom, 14 SymbolTo, 15 Mispredict, 16 Cycles,
        17 Abort, 18 InTx, 19 Column(column), 20 Total(column)
    }
    Mode { 0 Samples, 1 Branches, 2 Memory }
    Children { 0 Off, 1 Default, 2 Asked }
    Grouping { 0 Recorded, 1 Forced, 2 Apart }
    Nesting { 0 Flat, 1 GroupBy(keys), 2 Hierarchy }
    Method { 0 Delta, 1 DeltaAbs, 2 Ratio, 3 Wdiff(old, new), 4 Change }
    Field {
        0 Overhead, 1 Children, 2 Sys, 3 Usr, 4 Samples, 5 Period, 6 Measure(column), 7 Key(key)
    }
    Value {
        0 Missing, 1 Text(text), 2 Number(number), 3 Flag(flag), 4 Run(run), 5 Task { id, name },
        6 Symbol { level, inlined, object, name, start, offset },
        7 Address { level, address, bias }
    }
}

//! A Parquet file of samples, as perf-render writes it, or as SQL or a dataframe has changed it.

mod column;
mod frames;
mod labels;
mod row;
mod samples;
mod schema;

use std::fs::File;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use hists_core::compression::Input;
use hists_core::limits::Limit;
use hists_core::{Error, Result};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};

use self::column::{ColumnDecoder, Texts};
use self::frames::Frames;
use self::row::FileRow;
use self::samples::Samples;
use self::schema::{FrameField, Schema};
use super::builder::Builder;

/// The magic number, and the first byte of a page's header or of the footer.
const START: &[u8] = b"PAR1\x15";
const TEXTS: Limit = Limit::new(50_000_000, "50,000,000 distinct texts");
const ROWS: Limit = Limit::new(2_000_000_000, "2,000,000,000 rows");

pub fn recognizes(start: &[u8]) -> bool {
    start.starts_with(START)
}

pub fn read(mut input: Input, builder: &mut Builder) -> Result<()> {
    // The footer says where everything is, so a pipe cannot be read as it arrives.
    let copied =
        tempfile::tempfile().and_then(|mut copy| io::copy(&mut input, &mut copy).map(|_| copy));
    let copy =
        copied.map_err(|error| Error::from(error).at("cannot copy it to a file in TMPDIR"))?;
    let file = guarded(|| SerializedFileReader::new(copy))?;
    let schema = Schema::of(file.metadata().file_metadata().schema_descr())?;
    if !schema.unread.is_empty() {
        let names = schema.unread.join(", ");
        builder.note(
            "unread",
            false,
            format!("lists cannot be keys, so these columns are left out: {names}"),
        );
    }
    let mut frames = Frames::new(&schema);
    let sampled =
        [FrameField::Dso, FrameField::Privilege].map(|field| schema.sampled[field as usize]);
    let mut texts = Texts::from(vec![String::new()]);
    if let [Some(dso), Some(privilege)] = sampled {
        let leaves = [schema.leaves[dso], schema.leaves[privilege]];
        for_each_row(&file, &leaves, &mut texts, |row| {
            frames.note_privilege(row.cell(Some(0)), row.cell(Some(1)));
            Ok(())
        })?;
    }
    let mut samples = Samples::new(&schema, frames);
    for_each_row(&file, &schema.leaves, &mut texts, |row| samples.add(row, builder))
}

fn for_each_row(
    file: &SerializedFileReader<File>,
    leaves: &[usize],
    texts: &mut Texts,
    mut visit: impl FnMut(FileRow) -> Result<()>,
) -> Result<()> {
    let (schema, mut number) = (file.metadata().file_metadata().schema_descr(), 0);
    let stated = file.metadata().row_groups().iter().map(|group| group.num_rows() as usize);
    ROWS.check(stated.fold(0, usize::saturating_add))?;
    for index in 0..file.num_row_groups() {
        let group = guarded(|| file.get_row_group(index))?;
        let open = |&leaf: &usize| {
            Ok(ColumnDecoder::new(schema.column(leaf), group.get_column_page_reader(leaf)?))
        };
        let mut columns: Vec<_> = guarded(|| leaves.iter().map(open).collect())?;
        let mut left = group.metadata().num_rows() as usize;
        while left > 0 {
            let rows = left.min(column::BATCH_ROWS);
            for column in &mut columns {
                if guarded(|| column.advance(texts))? != rows {
                    return Err(damaged("its columns have different lengths"));
                }
            }
            TEXTS.check(texts.len())?;
            for position in 0..rows {
                number += 1;
                visit(FileRow { columns: &columns, texts, position })
                    .map_err(|error| error.at(format_args!("row {number}")))?;
            }
            left -= rows;
        }
    }
    Ok(())
}

/// Calls into the parquet crate, which answers some damage with a panic and not with an error.
fn guarded<T>(call: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    match catch_silently(call) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(ParquetError::General(cause))) if cause.contains("past the limit") => {
            Err(Error::failed(cause))
        }
        Ok(Err(error)) if error.to_string().contains("Disabled feature") => Err(Error::failed(
            "its compression is not supported; write it with snappy, zstd, gzip or lz4",
        )),
        Ok(Err(error)) => Err(damaged(&error.to_string())),
        Err(_) => Err(damaged("it cannot be decoded")),
    }
}

/// Catches a panic of `call`, and keeps the panic's own message from being printed.
fn catch_silently<T>(call: impl FnOnce() -> T) -> std::thread::Result<T> {
    thread_local!(static IS_CATCHING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    static WRAP_HOOK: Once = Once::new();
    WRAP_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CATCHING.get() {
                report(panic);
            }
        }));
    });
    IS_CATCHING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_CATCHING.set(false);
    outcome
}

fn damaged(cause: &str) -> Error {
    Error::failed(format!("the Parquet file is damaged or cut short ({cause}); write it again"))
}

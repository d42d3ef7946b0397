//! Where the records go.

use std::io::Write;

use hists_core::Result;

/// Receives a recording. All the bytes, one after the other, are in perf's pipe format.
///
/// A sample comes after every mapping, name and fork that precedes it in time. It may also come
/// after later ones, and samples are in no order.
pub trait Sink {
    /// Receives, once and first, all that describes the events and the machine.
    fn header(&mut self, bytes: &[u8]) -> Result<()>;

    /// Receives some whole records.
    fn records(&mut self, bytes: &[u8]) -> Result<()>;

    /// Is called when no more records are ready.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The sink that writes the recording as it is.
pub struct PipeWriter<W>(W);

impl<W: Write> PipeWriter<W> {
    /// Records come in large runs, so `output` needs no buffer.
    pub fn new(output: W) -> Self {
        Self(output)
    }
}

impl<W: Write> Sink for PipeWriter<W> {
    fn header(&mut self, bytes: &[u8]) -> Result<()> {
        self.records(bytes)
    }

    fn records(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.0.write_all(bytes)?)
    }

    fn flush(&mut self) -> Result<()> {
        Ok(self.0.flush()?)
    }
}

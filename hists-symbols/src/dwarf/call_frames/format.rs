//! The encodings of call frame information.

/// The two encodings of call frame information.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallFrameFormat {
    /// `.eh_frame`, which is loaded with the code.
    EhFrame,
    /// `.debug_frame`, which is debug data.
    DebugFrame,
}

//! What every output says about a diff: its results, their causes, and the regression gate.

pub mod comparison;
pub mod explain;
pub mod gate;

//! The library behind the perf-hists stages, on which you can write your own.

pub mod model;

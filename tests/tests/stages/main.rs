//! Runs the real stages through real pipes. Each module is one topic.

mod builder;
mod diff;
mod engine;
mod errors;
mod examples;
mod exports;
mod filters;
mod folded;
mod json;
mod merging;
mod names;
mod profiles;
mod stream;
mod tables;
mod unwinding;

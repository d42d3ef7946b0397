//! Runs the real stages through real pipes. Each module is one topic.

mod builder;
mod examples;
mod exports;
mod folded;
mod json;
mod names;
mod unwinding;

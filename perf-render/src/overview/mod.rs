//! What the outputs show above a table: the header, the headline and the activity over time.

pub mod activity;
pub mod header;
pub mod summary;

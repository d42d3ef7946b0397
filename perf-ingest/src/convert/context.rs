//! The state that all workers read while they convert.

use super::sample_fields::SampleFields;
use super::settings::Settings;
use crate::input::Scanner;
use crate::machine::Machine;

/// Nothing in it changes while batches are converted.
#[derive(Clone, Copy)]
pub struct DecodeContext<'a> {
    pub scanner: &'a Scanner,
    pub machine: &'a Machine,
    pub settings: &'a Settings,
    pub fields: &'a SampleFields,
}

//! Appends JSON objects to a buffer, field by field.

use std::fmt::Display;
use std::io::Write;

use serde::Serialize;

/// An open JSON object. Dropping it closes it.
pub(super) struct ObjectWriter<'a> {
    text: &'a mut Vec<u8>,
    empty: bool,
}

impl<'a> ObjectWriter<'a> {
    pub fn new(text: &'a mut Vec<u8>) -> Self {
        text.push(b'{');
        Self { text, empty: true }
    }

    /// Starts a field, and returns the buffer to which its value must be appended.
    pub fn name(&mut self, name: &str) -> &mut Vec<u8> {
        self.separate();
        append(self.text, name);
        self.text.push(b':');
        self.text
    }

    pub fn put(&mut self, name: &str, value: impl Serialize) -> &mut Self {
        append(self.name(name), value);
        self
    }

    /// Leaves the field out if it has the value that a reader assumes.
    pub fn unless<T: Serialize + PartialEq>(
        &mut self,
        name: &str,
        value: T,
        usual: T,
    ) -> &mut Self {
        if value == usual { self } else { self.put(name, value) }
    }

    /// Writes a number that has more digits than a float.
    pub fn exact(&mut self, name: &str, number: impl Display) -> &mut Self {
        write!(self.name(name), "{number}").expect("memory takes any write");
        self
    }

    /// Writes an address, unless it is zero.
    pub fn hex(&mut self, name: &str, address: u64) -> &mut Self {
        if address == 0 { self } else { self.exact(name, format_args!("\"{address:#x}\"")) }
    }

    /// Copies the fields of an object that is already encoded, and is not empty.
    pub fn splice(&mut self, object: &[u8]) {
        self.separate();
        self.text.extend_from_slice(&object[1..object.len() - 1]);
    }

    /// Copies the fields of a JSON value.
    pub fn merge(&mut self, object: &serde_json::Value) {
        for (name, value) in object.as_object().into_iter().flatten() {
            self.put(name, value);
        }
    }

    /// Writes an array, in which `put` appends each item.
    pub fn list<T>(
        &mut self,
        name: &str,
        items: impl IntoIterator<Item = T>,
        mut put: impl FnMut(&mut Vec<u8>, T),
    ) {
        self.name(name).push(b'[');
        for (position, item) in items.into_iter().enumerate() {
            if position > 0 {
                self.text.push(b',');
            }
            put(self.text, item);
        }
        self.text.push(b']');
    }

    fn separate(&mut self) {
        if !std::mem::take(&mut self.empty) {
            self.text.push(b',');
        }
    }
}

impl Drop for ObjectWriter<'_> {
    fn drop(&mut self) {
        self.text.push(b'}');
    }
}

fn append(text: &mut Vec<u8>, value: impl Serialize) {
    serde_json::to_writer(text, &value).expect("the model's types are all valid JSON");
}

//! A map from the ids in `frame` and `stack` lines to the ids of the model.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::{Error, Result};

/// What the ids of one type of line stand for. The stages count from 1, and a list is then enough.
/// A script may choose any other numbers.
pub(super) struct Numbered<T> {
    counted: Vec<T>,
    others: FxHashMap<u64, T>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { counted: Vec::new(), others: FxHashMap::default() }
    }
}

impl<T: Copy> Numbered<T> {
    pub fn len(&self) -> usize {
        self.counted.len() + self.others.len()
    }

    pub fn get(&self, id: u64) -> Option<T> {
        let position = usize::try_from(id.wrapping_sub(1)).ok();
        position.and_then(|at| self.counted.get(at)).or_else(|| self.others.get(&id)).copied()
    }

    pub fn insert(&mut self, id: u64, item: T) -> Result<()> {
        if self.others.is_empty() && id == self.counted.len() as u64 + 1 {
            self.counted.push(item);
            return Ok(());
        }
        let is_counted = (1..=self.counted.len() as u64).contains(&id);
        match self.others.entry(id) {
            Entry::Vacant(free) if !is_counted => _ = free.insert(item),
            _ => return Err(Error::failed(format!("field `id`: an earlier line has the id {id}"))),
        }
        Ok(())
    }
}

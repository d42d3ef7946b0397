//! Interning lists of key values, such as the `dso` and `symbol` of a place.

use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::ops::Index;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::model::Id;
use crate::report::Value;

/// All lists have the same length, so they are stored in one vector, without an allocation for
/// each.
pub(super) struct ValueLists<I> {
    length: usize,
    values: Vec<Value>,
    /// Each list's id and hash. With the hash at hand, growing the table need not read the lists.
    index: HashTable<(u32, u32)>,
    id: PhantomData<I>,
}

fn hash(list: &[Value]) -> u32 {
    FxBuildHasher.hash_one(list) as u32
}

/// hashbrown uses both the top and the bottom bits of a hash, so the 32 bits are put in both
/// halves.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << u32::BITS | u64::from(hash)
}

impl<I: Id> ValueLists<I> {
    pub fn new(length: usize) -> Self {
        Self { length, values: Vec::new(), index: HashTable::new(), id: PhantomData }
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn reserve(&mut self, lists: usize) {
        self.index.reserve(lists, |&(_, hash)| widened(hash));
        self.values.reserve(lists * self.length);
    }

    #[inline]
    pub fn intern(&mut self, list: impl Iterator<Item = Value>) -> I {
        let (start, next) = (self.values.len(), self.index.len() as u32);
        self.values.extend(list);
        let (known, list) = self.values.split_at(start);
        let own = hash(list);
        let is_same = |&(id, hash): &(u32, u32)| {
            hash == own && known[id as usize * list.len()..].starts_with(list)
        };
        let entry = self.index.entry(widened(own), is_same, |&(_, hash)| widened(hash));
        let id = entry.or_insert((next, own)).get().0;
        self.values.truncate(self.index.len() * self.length);
        I::at(id as usize)
    }

    pub fn position(&self, list: &[Value]) -> Option<I> {
        let is_same = |&(id, _): &(u32, u32)| self[I::at(id as usize)] == *list;
        self.index.find(widened(hash(list)), is_same).map(|&(id, _)| I::at(id as usize))
    }
}

impl<I: Id> Index<I> for ValueLists<I> {
    type Output = [Value];

    #[inline]
    fn index(&self, id: I) -> &[Value] {
        &self.values[id.index() * self.length..][..self.length]
    }
}

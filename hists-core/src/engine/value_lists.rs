//! Interning lists of key values, such as the `dso` and `symbol` of a place.

use std::marker::PhantomData;
use std::ops::Index;

use hashbrown::HashTable;

use crate::model::{Id, make_room, short_hash, widened};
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
        make_room(&mut self.values, self.length);
        self.values.extend(list);
        let (known, list) = self.values.split_at(start);
        let own = short_hash(list);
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
        self.index.find(widened(short_hash(list)), is_same).map(|&(id, _)| I::at(id as usize))
    }
}

impl<I: Id> Index<I> for ValueLists<I> {
    type Output = [Value];

    #[inline]
    fn index(&self, id: I) -> &[Value] {
        &self.values[id.index() * self.length..][..self.length]
    }
}

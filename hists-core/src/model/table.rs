//! An append-only list with typed ids. It can intern items, that is, give equal items one id.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::ops::Index;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::Id;

/// Items of type `T`, named by ids of type `I`.
///
/// The hash index is built when [`intern`](Self::intern) first needs it, so a stage that only
/// reads a table never pays for one.
#[derive(Clone, Debug)]
pub struct Table<I, T> {
    items: Vec<T>,
    /// Each item's position and hash. With the hash at hand, growing the index need not read the
    /// items, each of which would be a cache miss.
    index: HashTable<(u32, u32)>,
    /// How many of the first items are in `index`.
    indexed: usize,
    id: PhantomData<I>,
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> From<Vec<T>> for Table<I, T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, index: HashTable::new(), indexed: 0, id: PhantomData }
    }
}

impl<I, T> From<Table<I, T>> for Vec<T> {
    fn from(table: Table<I, T>) -> Self {
        table.items
    }
}

impl<I, T: PartialEq> PartialEq for Table<I, T> {
    fn eq(&self, other: &Self) -> bool {
        self.items == other.items
    }
}

impl<I: Id, T> Table<I, T> {
    /// Appends `item` without looking for an equal one.
    #[inline]
    pub fn push(&mut self, item: T) -> I {
        self.items.push(item);
        I::at(self.items.len() - 1)
    }

    /// Reserves capacity for `more` further items.
    pub(crate) fn make_room(&mut self, more: usize) {
        make_room(&mut self.items, more);
        self.items.reserve(more);
    }

    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether there is no item.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// The items in the order of their ids.
    #[inline]
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// The items, for editing. This clears the hash index, which the next [`intern`](Self::intern)
    /// rebuilds.
    pub fn items_mut(&mut self) -> &mut [T] {
        self.index.clear();
        self.indexed = 0;
        &mut self.items
    }

    /// The items with their ids.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + ExactSizeIterator {
        self.items.iter().enumerate().map(|(index, item)| (I::at(index), item))
    }
}

impl<I: Id, T: Hash + Eq> Table<I, T> {
    /// The id of an item equal to `item`, which is appended if there is none.
    pub fn intern(&mut self, item: T) -> I {
        self.find_or_reserve(&item).unwrap_or_else(|| self.push(item))
    }

    /// Like [`intern`](Self::intern), but copies `item` only if it is new.
    pub fn intern_ref<Q>(&mut self, item: &Q) -> I
    where
        Q: Hash + Eq + ToOwned<Owned = T> + ?Sized,
        T: Borrow<Q>,
    {
        self.find_or_reserve(item).unwrap_or_else(|| self.push(item.to_owned()))
    }

    /// The id of an item equal to `wanted`. If there is none, the index gives `wanted` the next id,
    /// and the caller must append it.
    #[inline]
    fn find_or_reserve<Q: Hash + Eq + ?Sized>(&mut self, wanted: &Q) -> Option<I>
    where
        T: Borrow<Q>,
    {
        if self.indexed < self.items.len() {
            self.index_new_items();
        }
        let next = self.items.len() as u32;
        let found = index_item(&mut self.index, &self.items, wanted, next);
        self.indexed += usize::from(found == next);
        (found != next).then(|| I::at(found as usize))
    }

    fn index_new_items(&mut self) {
        let Self { items, index, indexed, .. } = self;
        index.reserve(items.len() - *indexed, |&(_, hash)| widened(hash));
        for at in std::mem::replace(indexed, items.len())..items.len() {
            index_item::<T, T>(index, items, &items[at], at as u32);
        }
    }

    /// The id of an item equal to `wanted`. Items that are not in the hash index yet are searched
    /// linearly.
    pub fn position<Q: Hash + Eq + ?Sized>(&self, wanted: &Q) -> Option<I>
    where
        T: Borrow<Q>,
    {
        let same = |at: usize| self.items[at].borrow() == wanted;
        let indexed = self.index.find(widened(short_hash(wanted)), |&(at, _)| same(at as usize));
        let found = indexed.map(|&(at, _)| at as usize);
        found.or_else(|| (self.indexed..self.items.len()).find(|&at| same(at))).map(I::at)
    }
}

/// The position that `index` has for `wanted`, which becomes `new` if it had none.
#[inline]
fn index_item<T: Borrow<Q>, Q: Hash + Eq + ?Sized>(
    index: &mut HashTable<(u32, u32)>,
    items: &[T],
    wanted: &Q,
    new: u32,
) -> u32 {
    let own = short_hash(wanted);
    let same = |&(at, hash): &(u32, u32)| hash == own && items[at as usize].borrow() == wanted;
    index.entry(widened(own), same, |&(_, hash)| widened(hash)).or_insert((new, own)).get().0
}

#[inline]
pub(crate) fn short_hash(item: impl Hash) -> u32 {
    FxBuildHasher.hash_one(item) as u32
}

/// hashbrown uses both the top and the bottom bits of a hash, so the 32 bits of a [`short_hash`]
/// are put in both halves.
#[inline]
pub(crate) fn widened(hash: u32) -> u64 {
    u64::from(hash) << u32::BITS | u64::from(hash)
}

impl<I, T> Extend<T> for Table<I, T> {
    fn extend<Items: IntoIterator<Item = T>>(&mut self, items: Items) {
        let items = items.into_iter();
        make_room(&mut self.items, items.size_hint().0);
        self.items.extend(items);
    }
}

/// Makes a large list grow in steps of 256 MiB, if it lacks room for `more` items. Each
/// reallocation copies the list, whereas capacity that is never touched takes no physical memory.
#[inline]
pub(crate) fn make_room<T>(list: &mut Vec<T>, more: usize) {
    const LARGE_BYTES: usize = 1 << 20;
    const STEP_BYTES: usize = 256 << 20;
    if list.capacity() - list.len() < more && size_of_val(list.as_slice()) >= LARGE_BYTES {
        // This fails under `ulimit -v`, and the list then grows in the usual way.
        list.try_reserve(STEP_BYTES / size_of::<T>()).ok();
    }
}

impl<I: Id, T> Index<I> for Table<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.items[id.index()]
    }
}

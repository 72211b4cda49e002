//! Finds an entry by its key in constant time, without a lock.
//!
//! This is a hash table with open addressing. Neither entries nor bucket arrays are ever freed, so a
//! stale pointer is harmless. Only a new key takes the lock, and drivers mostly reuse addresses.
//!
//! The concurrent types come from the parent module, so that the model test can substitute its own.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{
    AtomicRef, AtomicUsize, Entry, ForkSafeMutex, MIN_BUCKET_COUNT, allocate_buckets,
    require_memory,
};

/// Tombstones stay until one bucket in this many is occupied.
const BUCKETS_PER_ENTRY: usize = 4;

pub type Bucket = AtomicRef<Entry>;

pub struct Index {
    /// The current array, whose length is a power of two. It is replaced only by a longer one.
    pub(super) buckets: AtomicRef<Box<[Bucket]>>,
    /// A sequence lock: odd during a rehash, when a look-up may miss a key.
    pub(super) rehash_sequence: AtomicUsize,
    /// Buckets change under this lock.
    pub(super) pool: ForkSafeMutex<EntryPool>,
}

pub struct EntryPool {
    occupied_count: usize,
    unused: Vec<&'static Entry>,
}

impl EntryPool {
    pub const EMPTY: EntryPool = EntryPool { occupied_count: 0, unused: Vec::new() };
}

/// Neighbouring objects get neighbouring buckets: this divides by about 13. The factor's irregular
/// bits separate the heaps of threads, which lie a power of two apart.
#[inline]
fn hash_key(key: u64) -> usize {
    (key.wrapping_mul(0x13C6_EF37) >> 32) as usize
}

impl Index {
    #[inline]
    pub fn find(&'static self, key: u64) -> Option<&'static Entry> {
        let buckets = self.buckets.load()?;
        let first = buckets.get(hash_key(key) & buckets.len().wrapping_sub(1))?.load();
        first.filter(|entry| entry.key() == key).or_else(|| self.search(key))
    }

    #[cold]
    fn search(&'static self, key: u64) -> Option<&'static Entry> {
        loop {
            let sequence = self.rehash_sequence.load(Acquire);
            match self.probe(key, |entry| entry.key() == key)?.1 {
                None if sequence % 2 == 1 || self.rehash_sequence.load(Acquire) != sequence => {
                    drop(self.pool.lock())
                }
                found => return found,
            }
        }
    }

    /// Runs `claim` on the entry of `key`, which is created if there is none. No rehash intervenes.
    pub fn insert<R>(&'static self, key: u64, claim: impl FnOnce(&'static Entry) -> R) -> R {
        let mut pool = self.pool.lock();
        if BUCKETS_PER_ENTRY * (pool.occupied_count + 1) > self.get_buckets().len() {
            self.rehash(&mut pool);
        }
        let existing = self.probe(key, |entry| entry.key() == key).and_then(|(_, entry)| entry);
        claim(existing.unwrap_or_else(|| {
            let entry = pool.unused.pop().unwrap_or_else(|| Box::leak(Box::default()));
            entry.assign_key(key);
            self.link(entry);
            pool.occupied_count += 1;
            entry
        }))
    }

    pub fn remove_tombstones(&'static self) {
        self.rehash(&mut self.pool.lock());
    }

    /// Returns every live object and every tombstone.
    pub fn list_entries(&'static self) -> Vec<&'static Entry> {
        let pool = self.pool.lock();
        require_memory(size_of::<Bucket>() * pool.occupied_count);
        let mut entries = Vec::with_capacity(pool.occupied_count);
        entries.extend(self.get_buckets().iter().filter_map(Bucket::load));
        entries
    }

    fn get_buckets(&self) -> &'static [Bucket] {
        self.buckets.load().map_or(&[], |buckets| buckets)
    }

    /// Returns the first bucket in the probe sequence of `key` that is empty or whose entry
    /// satisfies `is_match`, with the entry that it held then.
    fn probe(
        &self,
        key: u64,
        is_match: impl Fn(&Entry) -> bool,
    ) -> Option<(&'static Bucket, Option<&'static Entry>)> {
        let (buckets, mut index) = (self.buckets.load()?, hash_key(key));
        // Double hashing. An odd stride reaches every bucket, and most are empty.
        let stride = key.wrapping_mul(0x9E37_79B9_7F4A_7C15).swap_bytes() as usize | 1;
        loop {
            let bucket = &buckets[index & (buckets.len() - 1)];
            match bucket.load() {
                Some(entry) if !is_match(entry) => index = index.wrapping_add(stride),
                found => return Some((bucket, found)),
            }
        }
    }

    fn link(&self, entry: &'static Entry) {
        let find_bucket = |key, is_match: fn(&Entry) -> bool| {
            self.probe(key, is_match).expect("there are buckets")
        };
        // A tombstone is moved to a later bucket, so that objects in use are found in their first bucket.
        let (bucket, tombstone) = find_bucket(entry.key(), |other| !other.ref_counts.is_alive());
        if let Some(tombstone) = tombstone {
            find_bucket(tombstone.key(), |_| false).0.store(Some(tombstone));
        }
        bucket.store(Some(entry));
    }

    /// Removes the tombstones, and leaves capacity for half as many objects as are alive.
    #[cold]
    fn rehash(&self, pool: &mut EntryPool) {
        // For the list of live entries, and twice the buckets.
        require_memory(size_of::<Bucket>() * (pool.occupied_count + 2 * self.get_buckets().len()));
        self.rehash_sequence.fetch_add(1, Relaxed);
        let mut live = Vec::with_capacity(pool.occupied_count);
        for (bucket, entry) in self.get_buckets().iter().filter_map(|it| Some((it, it.load()?))) {
            bucket.store(None);
            if entry.ref_counts.retire() {
                entry.assign_key(0);
                pool.unused.push(entry);
            } else {
                live.push(entry);
            }
        }
        let capacity = live.len() + live.len() / 2 + 1;
        let bucket_count = (BUCKETS_PER_ENTRY * capacity).next_power_of_two().max(MIN_BUCKET_COUNT);
        if bucket_count > self.get_buckets().len() {
            self.buckets.store(Some(Box::leak(Box::new(allocate_buckets(bucket_count)))));
        }
        pool.occupied_count = live.len();
        live.into_iter().for_each(|entry| self.link(entry));
        self.rehash_sequence.fetch_add(1, Release);
    }
}

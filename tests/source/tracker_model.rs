//! Explores the interleavings of the tracker's lock-free index and reference counts, with `loom`.

#![allow(dead_code, reason = "the models use part of the included files")]

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Acquire, Release};

use loom::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use loom::thread;

#[path = "../../src/tracker/table/index.rs"]
mod index;
#[path = "../../src/tracker/table/ref_counts.rs"]
mod ref_counts;

use index::{Bucket, EntryPool, Index};
use ref_counts::{RefCounts, Reference};

/// The second key forces a rehash.
const MIN_BUCKET_COUNT: usize = 4;

pub struct AtomicRef<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> AtomicRef<T> {
    fn new() -> Self {
        AtomicRef(AtomicPtr::default(), PhantomData)
    }

    fn load(&self) -> Option<&'static T> {
        // SAFETY: `store` writes only NULL and static references.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    fn store(&self, value: Option<&'static T>) {
        self.0.store(value.map_or(std::ptr::null(), std::ptr::from_ref).cast_mut(), Release);
    }
}

pub struct ForkSafeMutex<T>(loom::sync::Mutex<T>);

impl<T> ForkSafeMutex<T> {
    fn lock(&self) -> loom::sync::MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }
}

#[derive(Default)]
pub struct Entry {
    key: AtomicU64,
    ref_counts: RefCounts,
}

impl Entry {
    fn key(&self) -> u64 {
        self.key.load(Acquire)
    }

    fn assign_key(&self, key: u64) {
        self.ref_counts.destroy(0);
        self.key.store(key, Release);
    }
}

fn require_memory(_bytes: usize) {}

fn allocate_buckets(count: usize) -> Box<[Bucket]> {
    (0..count).map(|_| Bucket::new()).collect()
}

fn create_index() -> &'static Index {
    let pool = ForkSafeMutex(loom::sync::Mutex::new(EntryPool::EMPTY));
    Box::leak(Box::new(Index {
        buckets: AtomicRef::new(),
        rehash_sequence: AtomicUsize::new(0),
        pool,
    }))
}

/// The steps of `table::insert`.
fn register(index: &'static Index, key: u64) -> &'static Entry {
    index.find(key).filter(|entry| entry.ref_counts.revive(key)).unwrap_or_else(|| {
        index.insert(key, |entry| {
            entry.ref_counts.reset();
            entry
        })
    })
}

fn check_model(model: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.check(model);
}

#[test]
fn a_live_object_is_found_during_a_rehash() {
    check_model(|| {
        let index = create_index();
        let entry = register(index, 16);
        let inserter = thread::spawn(|| _ = register(index, 32));
        assert!(index.find(16).is_some_and(|found| std::ptr::eq(found, entry)));
        inserter.join().unwrap();
    });
}

#[test]
fn a_tombstone_is_either_revived_or_reused_but_not_both() {
    check_model(|| {
        let index = create_index();
        register(index, 16).ref_counts.destroy(16);
        let inserter = thread::spawn(|| register(index, 32));
        let (revived, inserted) = (register(index, 16), inserter.join().unwrap());
        for (key, entry) in [(16, revived), (32, inserted)] {
            assert_eq!((entry.key(), entry.ref_counts.get_application_count()), (key, 1));
            assert!(index.find(key).is_some_and(|found| std::ptr::eq(found, entry)));
        }
    });
}

#[test]
fn exactly_one_of_concurrent_releases_is_the_last() {
    check_model(|| {
        let counts: &RefCounts = Box::leak(Box::default());
        counts.reset();
        assert!(counts.increment(Reference::Implicit) && counts.increment(Reference::Application));
        let release = |reference| move || counts.decrement(reference).unwrap().1;
        let others =
            [Reference::Implicit, Reference::Application].map(|it| thread::spawn(release(it)));
        let own = release(Reference::Application)();
        let last_count = others
            .map(|other| other.join().unwrap())
            .into_iter()
            .chain([own])
            .filter(|&it| it)
            .count();
        assert_eq!((last_count, counts.decrement(Reference::Application)), (1, None));
    });
}

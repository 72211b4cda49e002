//! Runs the dispatch cache's source under loom, which explores the interleavings of its atomics.

#[path = "../../src/loader/table/function_entry.rs"]
#[allow(dead_code, reason = "the model uses a part of it")]
mod function_entry;

use clshim::api::Address;
use function_entry::{CacheEntry, FunctionEntry, MAX_ENTRY_COUNT};
use loom::sync::Arc;
use loom::sync::atomic::{AtomicPtr, AtomicUsize};
use loom::thread::{self, JoinHandle};

/// Each handle is the address of its dispatch pointer.
static OBJECTS: [Address; MAX_ENTRY_COUNT] = [0x100, 0x200, 0x300, 0x400];
static SLOT: Address = 1;
const INTERCEPTION: Address = 7;
const LAYER: Address = 8;

fn get_target(object_index: usize) -> Address {
    OBJECTS[object_index] + 1
}

fn insert_target(entry: &FunctionEntry, object_index: usize) {
    let (dispatch_pointer, target) = (OBJECTS[object_index], get_target(object_index));
    // SAFETY: the slot is static, and the model calls no target.
    unsafe { entry.insert(CacheEntry { dispatch_pointer, slot: &SLOT, slot_value: SLOT, target }) };
}

fn find_target(entry: &FunctionEntry, object_index: usize) -> Option<Address> {
    // SAFETY: the handle is readable.
    unsafe { entry.find_export_target((&raw const OBJECTS[object_index]).addr()) }
}

fn set_interception(entry: &FunctionEntry, target: Option<Address>) {
    // SAFETY: the model calls no target.
    unsafe { entry.set_interception(target) };
}

fn spawn_writer(entry: &Arc<FunctionEntry>, write: fn(&FunctionEntry)) -> JoinHandle<()> {
    let entry = entry.clone();
    thread::spawn(move || write(&entry))
}

#[test]
fn concurrent_insertions_are_neither_lost_nor_repeated_nor_mixed() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(|| {
        let entry = Arc::new(FunctionEntry::default());
        set_interception(&entry, None);
        let writers = [
            spawn_writer(&entry, |entry| insert_target(entry, 0)),
            spawn_writer(&entry, |entry| (0..2).rev().for_each(|it| insert_target(entry, it))),
        ];
        assert!([None, Some(get_target(1))].contains(&find_target(&entry, 1)));
        writers.into_iter().for_each(|writer| writer.join().unwrap());
        assert_eq!([0, 1].map(|it| find_target(&entry, it)), [0, 1].map(|it| Some(get_target(it))));
        // A repeated entry would leave no space for the last object.
        (2..MAX_ENTRY_COUNT).for_each(|index| insert_target(&entry, index));
        assert_eq!(find_target(&entry, 3), Some(get_target(3)));
    });
}

#[test]
fn an_export_sees_each_flag_with_its_address() {
    loom::model(|| {
        let entry = Arc::new(FunctionEntry::default());
        insert_target(&entry, 0);
        set_interception(&entry, None);
        let writers = [
            spawn_writer(&entry, |entry| set_interception(entry, Some(INTERCEPTION))),
            // SAFETY: the model calls no target.
            spawn_writer(&entry, |entry| unsafe { entry.set_layer(Some(LAYER)) }),
        ];
        assert!([get_target(0), INTERCEPTION, LAYER].map(Some).contains(&find_target(&entry, 0)));
        writers.into_iter().for_each(|writer| writer.join().unwrap());
        assert_eq!(find_target(&entry, 0), Some(INTERCEPTION));
        set_interception(&entry, None);
        assert_eq!(find_target(&entry, 0), Some(LAYER));
    });
}

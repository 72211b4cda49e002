//! Explores the interleavings of a delivery and the end of its subscription, with `loom`.

use std::sync::atomic::Ordering::Relaxed;

use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::sync::atomic::{AtomicU64, fence};
use loom::thread;

#[path = "../../src/sinks/subscribers/delivery/hazard.rs"]
mod hazard;

#[test]
fn a_callbacks_data_is_not_used_after_the_wait_for_it() {
    const ID: u64 = 1;
    loom::model(|| {
        let state =
            Arc::new((hazard::Hazard::default(), AtomicU64::new(ID), UnsafeCell::new(true)));
        let shared = state.clone();
        let delivery = thread::spawn(move || {
            let (hazard, version, is_valid) = &*shared;
            if hazard.try_enter(ID, version, ID) {
                // SAFETY: `loom` fails the test if this races with the write below.
                assert!(is_valid.with(|is_valid| unsafe { *is_valid }));
            }
            hazard.leave();
        });
        let (hazard, version, is_valid) = &*state;
        version.fetch_add(1, Relaxed);
        while hazard.is_in_callback(ID) {
            thread::yield_now();
        }
        // SAFETY: as above.
        is_valid.with_mut(|is_valid| unsafe { *is_valid = false });
        delivery.join().unwrap();
    });
}

//! Tells whether the calling thread is the only one that can run the application's code.

use std::fs;

use crate::api::{Function, ObjectType, Returns};
use crate::call::{Call, Next};
use crate::sys::{self, ProcessLocal};

static DRIVER_THREADS: ProcessLocal<Vec<u32>> = ProcessLocal::new();

/// Returns true for the functions in which drivers start their threads.
pub fn may_start_threads(function: Function) -> bool {
    matches!(function, Function::clGetPlatformIDs | Function::clGetDeviceIDs)
        || function.is_build()
        || matches!(
            function.signature().returns,
            Returns::Handle(ObjectType::Context | ObjectType::Queue)
        )
}

/// Runs `call`. If the application has no other thread, those that start meanwhile are the driver's.
pub fn run_and_record_threads(call: &mut Call, next: Next) {
    if call.function.is_build() {
        super::deadlocks::record_other_callback(call);
    }
    let is_single_threaded = is_only_application_thread();
    next.run(call);
    if let Some(threads) = is_single_threaded.then(list_other_threads).flatten() {
        *DRIVER_THREADS.lock() = threads;
    }
}

pub fn is_only_application_thread() -> bool {
    let is_driver_thread = |id| DRIVER_THREADS.lock().contains(&id);
    list_other_threads().is_some_and(|threads| threads.into_iter().all(is_driver_thread))
}

fn list_other_threads() -> Option<Vec<u32>> {
    let entries = fs::read_dir("/proc/self/task").ok()?;
    let ids = entries.map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let mut threads: Vec<u32> = ids.collect::<Option<_>>()?;
    // The ids are of another namespace if this thread's is missing.
    threads.swap_remove(threads.iter().position(|&id| id == sys::get_thread_id())?);
    Some(threads)
}

//! Stores the results of real builds, each at the first time that it is complete and cheap to fetch.
//!
//! PoCL compiles every kernel again for `CL_PROGRAM_BINARIES`, and its binary has the code that is
//! specialized for a work size only after a launch. So its executables wait for the release of
//! their context, or for `exit`. If a process ends otherwise, the next one finds its marker and
//! does not wait.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cl_sys as cl;

use super::entry::Entry;
use super::objects::{self, BuildState, Program};
use super::request::Request;
use super::{Reason, storage};
use crate::api::{ObjectRef, RawArgument};
use crate::cache_store::counters::{NOT_STORED_PREFIX, STORED};
use crate::sys::{self, ProcessLocal, clock, exit_hook};

/// The most programs that are kept alive after their release.
const MAX_RELEASED_COUNT: usize = 64;

pub struct PendingBuild {
    pub program: Arc<Program>,
    pub request: Arc<Request>,
    pub key: u128,
    pub generation: u32,
    pub build_ns: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The driver has not finished the build.
    Running,
    /// The build has succeeded on this thread, and a marker announces its entry.
    Deferred(u32),
    /// The build has succeeded on this thread, and its entry could only be kept in memory.
    Unwritable(u32),
}

static PENDING: ProcessLocal<Vec<(PendingBuild, Stage)>> = ProcessLocal::new();

/// Returns true if the build of `program` for one of `devices` has `status`.
pub fn has_build_status(program: ObjectRef, devices: &[ObjectRef], status: i32) -> bool {
    let query_status =
        |&device| program.for_device(device).query_value(cl::CL_PROGRAM_BUILD_STATUS);
    devices.iter().any(|device| query_status(device) == Ok(status))
}

impl PendingBuild {
    /// Stores the result of a build that has started, now or later.
    #[cold]
    pub fn submit(self) {
        install_exit_hook();
        let stage = match self.verify() {
            Ok(true) if !self.should_defer() => return self.store(),
            Ok(true) => match storage::get_store().and_then(|it| it.write_marker(self.key)) {
                Ok(()) => Stage::Deferred(sys::get_thread_id()),
                Err(error) => {
                    storage::report_write_error(&error);
                    Stage::Unwritable(sys::get_thread_id())
                }
            },
            Ok(false) => Stage::Running,
            Err(reason) => return storage::count_outcome(NOT_STORED_PREFIX, reason, 0),
        };
        PENDING.lock().push((self, stage));
    }

    /// Returns true if the build has succeeded, and false if it is running.
    #[cold]
    fn verify(&self) -> Result<bool, Reason> {
        let object = self.program.get_object();
        let devices = self.request.query_devices(object);
        self.require_current()?;
        if has_build_status(object, &devices, cl::CL_BUILD_IN_PROGRESS) {
            return Ok(false);
        }
        if has_build_status(object, &devices, cl::CL_BUILD_ERROR) {
            return Err(BUILD_FAILED);
        }
        // A driver may report this until its own thread starts the build.
        if has_build_status(object, &devices, cl::CL_BUILD_NONE) {
            return Ok(false);
        }
        let key = self.request.compute_key(&devices).ok().filter(|key| key.hash == self.key);
        let identifiers =
            key.ok_or("a header or a variable changed during the build")?.name_identifiers;
        if !identifiers.is_empty() {
            exit_hook::run_disarmed(|| self.request.require_undefined(&self.program, &identifiers))
                .ok_or("a header's name may come from a macro of the driver's")?;
        }
        let (key, devices) = (Some(self.key), self.request.devices.clone());
        self.program.set_build(self.generation, BuildState { key, devices, shadow: None });
        Ok(true)
    }

    fn require_current(&self) -> Result<(), Reason> {
        let is_current = self.program.generation.load(Relaxed) == self.generation;
        is_current.then_some(()).ok_or("the program was built again")
    }

    #[cold]
    fn should_defer(&self) -> bool {
        let object = self.program.get_object();
        let is_expensive = |device: &ObjectRef| {
            let binary_type = object.for_device(*device).query_integer(cl::CL_PROGRAM_BINARY_TYPE);
            binary_type == Some(cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE) && device.is_pocl_device()
        };
        let has_own_marker = || PENDING.lock().iter().any(|(other, _)| other.key == self.key);
        let is_abandoned = storage::get_store().is_ok_and(|it| it.has_abandoned_marker(self.key));
        self.request.query_devices(object).iter().any(is_expensive)
            && (!is_abandoned || has_own_marker())
    }

    #[cold]
    fn store(self) {
        let start_time = clock::monotonic();
        let fetch = || Entry::from_program(&self.program, &self.request, self.build_ns);
        let result = exit_hook::run_disarmed(fetch).ok_or("the driver provides no binary");
        let result = result.and_then(|entry| {
            self.require_current()?;
            storage::save_entry(self.key, entry)
        });
        match result {
            Ok(()) => storage::count_outcome(STORED, "", clock::monotonic() - start_time),
            Err(reason) => {
                storage::get_store().into_iter().for_each(|store| store.remove_marker(self.key));
                storage::count_outcome(NOT_STORED_PREFIX, reason, 0);
            }
        }
    }

    /// Stores the build if it has succeeded, and otherwise forgets it.
    fn finish(self, stage: Stage) {
        if stage != Stage::Running || self.verify() == Ok(true) {
            self.store();
        }
    }
}

pub const BUILD_FAILED: Reason = "the build failed";

fn take_builds(
    predicate: &mut dyn FnMut(&PendingBuild, Stage) -> bool,
) -> Vec<(PendingBuild, Stage)> {
    PENDING.lock().extract_if(.., |(build, stage)| predicate(build, *stage)).collect()
}

/// Continues with a build of `program` that was running.
pub fn poll_program(program: &Arc<Program>) {
    let mut is_running = |build: &PendingBuild, stage| {
        stage == Stage::Running && Arc::ptr_eq(&build.program, program)
    };
    take_builds(&mut is_running).into_iter().for_each(|(build, _)| build.submit());
}

/// Stores the build of `program`, which another one is about to replace.
pub fn store_program(program: &Arc<Program>) {
    for (build, stage) in take_builds(&mut |build, _| Arc::ptr_eq(&build.program, program)) {
        build.finish(stage);
    }
}

/// Stores a deferred build of `key`, unless another thread may be using its program.
pub fn store_key(key: u128) {
    let builds = take_builds(&mut |build, stage| match stage {
        Stage::Deferred(thread_id) | Stage::Unwritable(thread_id) if build.key == key => {
            thread_id == sys::get_thread_id() || build.program.is_released.load(Relaxed)
        }
        _ => false,
    });
    builds.into_iter().take(1).for_each(|(build, _)| build.store());
}

/// Follows the release of `context`, or of one of its programs.
pub fn store_released(context: RawArgument) {
    let is_released = |build: &PendingBuild| build.program.is_released.load(Relaxed);
    let is_context_alive = objects::has_context(context);
    let released_count = PENDING.lock().iter().filter(|(build, _)| is_released(build)).count();
    let mut excess_count = released_count.saturating_sub(MAX_RELEASED_COUNT);
    let builds = take_builds(&mut |build, stage| {
        let is_due = is_released(build)
            && (stage == Stage::Running
                || excess_count > 0
                || (!is_context_alive && build.program.context == context));
        excess_count = excess_count.saturating_sub(is_due.into());
        is_due
    });
    // A release in a global destructor may follow the destruction of the driver's compiler.
    if exit_hook::is_armed() {
        store_writable(builds);
    }
}

fn store_at_exit() {
    store_writable(take_builds(&mut |_, _| true));
}

#[cold]
fn store_writable(builds: Vec<(PendingBuild, Stage)>) {
    for (build, stage) in builds {
        if !matches!(stage, Stage::Unwritable(_)) {
            build.finish(stage);
        }
    }
}

/// Returns the number of programs in `context` that only a pending build keeps alive.
pub fn count_released_programs(context: RawArgument) -> usize {
    let is_counted =
        |program: &Program| program.context == context && program.is_released.load(Relaxed);
    PENDING.lock().iter().filter(|(build, _)| is_counted(&build.program)).count()
}

/// Lets this thread store the deferred builds, when it releases their context or calls `exit`.
pub fn install_exit_hook() {
    exit_hook::install(store_at_exit);
}

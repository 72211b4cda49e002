//! Detects the use of a driver that was started before `fork`. Its threads, and usually its
//! connection to the device, exist only in the parent.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::api::{Effect, Function, ObjectType, Returns};
use crate::sys::get_fork_generation;

const UNSET: u32 = u32::MAX;
const ADVICE: &str = "Fork before the first OpenCL call, or start the child with exec (in Python, \
                      use the start method \"spawn\").";

/// The fork generation of the first OpenCL call.
static START_GENERATION: AtomicU32 = AtomicU32::new(UNSET);
/// The fork generation that first used a device, or the last that was warned.
static DEVICE_GENERATION: AtomicU32 = AtomicU32::new(UNSET);

pub fn record_start() {
    START_GENERATION.store(get_fork_generation(), Relaxed);
}

/// Returns true if `function` can hang or fail in a forked child, unlike a query or a release.
pub const fn needs_driver_threads(function: Function) -> bool {
    let signature = function.signature();
    signature.event.is_some()
        || matches!(signature.effect, Effect::Waits)
        || matches!(signature.returns, Returns::Handle(ObjectType::Context | ObjectType::Queue))
}

/// Returns true if [`check_process`] has nothing to record or report.
#[inline]
pub fn is_driver_process() -> bool {
    DEVICE_GENERATION.load(Relaxed) == get_fork_generation()
}

/// Returns a warning, once in each process, if a call of `function` uses an inherited device.
#[inline]
pub fn check_process(function: Function) -> Option<String> {
    if is_driver_process() {
        return None;
    }
    let generation = get_fork_generation();
    if function == Function::clGetDeviceIDs {
        _ = DEVICE_GENERATION.compare_exchange(UNSET, generation, Relaxed, Relaxed);
    }
    let previous =
        needs_driver_threads(function).then(|| DEVICE_GENERATION.swap(generation, Relaxed))?;
    (previous != UNSET && previous != generation).then(|| {
        format!(
            "this process is a child of fork, and uses a driver that its parent started. \
             The call may hang or fail. {ADVICE}"
        )
    })
}

/// Returns a line for an unexplained failure, if the parent made OpenCL calls before the `fork`.
pub fn describe_inheritance() -> Option<String> {
    (START_GENERATION.load(Relaxed) != get_fork_generation())
        .then(|| format!("\n  The parent process started the driver before fork. {ADVICE}"))
}

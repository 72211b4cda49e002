//! The C API that shapes a recording: regions, and pauses.

use std::ffi::{CStr, c_char};

use cl_sys::{CL_FALSE, cl_bool};

use super::entries::start_runtime;
use crate::api::Function;
use crate::format::Mark;
use crate::runtime::{self, contain_panic};
use crate::sinks::subscribers::types::{CLSHIM_STREAM_COMMANDS, CLSHIM_STREAM_REGIONS};
use crate::sinks::{recorder, subscribers};

/// Returns true if the process is being recorded.
fn write_mark(mark: Mark, name: &[u8]) -> cl_bool {
    start_runtime(Function::clFinish);
    contain_panic(|| recorder::write_mark(mark, name)).map_or(CL_FALSE, cl_bool::from)
}

/// The commands that have finished by now come first, so that they count for the right region.
fn deliver_region(name: Option<&CStr>) {
    contain_panic(|| {
        if [CLSHIM_STREAM_REGIONS, CLSHIM_STREAM_COMMANDS]
            .into_iter()
            .all(subscribers::is_subscribed)
        {
            runtime::flush_observers();
        }
        subscribers::deliver_region(name);
    });
}

/// Begins a named region of this thread, for the recording and subscribers. Regions nest. The name
/// is copied, and NULL is the empty name. Returns whether the process is being recorded.
///
/// # Safety
/// `name` is NULL or a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clshim_region_begin(name: *const c_char) -> cl_bool {
    // SAFETY: guaranteed by the caller.
    let name = if name.is_null() { c"" } else { unsafe { CStr::from_ptr(name) } };
    let is_recorded = write_mark(Mark::RegionBegin, name.to_bytes());
    deliver_region(Some(name));
    is_recorded
}

/// Ends this thread's innermost region. Returns whether the process is being recorded.
#[unsafe(no_mangle)]
pub extern "C" fn clshim_region_end() -> cl_bool {
    let is_recorded = write_mark(Mark::RegionEnd, b"");
    deliver_region(None);
    is_recorded
}

/// Stops recording the calls and commands of all threads. Objects' lifetimes are still recorded, so
/// that peak memory and leaks stay true. Returns whether the process is being recorded.
#[unsafe(no_mangle)]
pub extern "C" fn clshim_pause() -> cl_bool {
    write_mark(Mark::Pause, b"")
}

/// Ends a pause; pauses do not nest. Returns whether the process is being recorded.
#[unsafe(no_mangle)]
pub extern "C" fn clshim_resume() -> cl_bool {
    write_mark(Mark::Resume, b"")
}

//! The fast path of a launch that is not captured, while other launches may be.

use super::{Objects, try_forward};
use crate::api::{Function, RawArgument, Status};
use crate::interceptors::capture::FastLaunch;

/// Forwards a `clEnqueueNDRangeKernel`. Returns `None` if the call must enter its chain first.
///
/// # Safety
/// `arguments` are valid arguments for that function.
#[inline(never)]
pub unsafe fn try_launch(arguments: &[RawArgument; 9]) -> Option<Status> {
    const F: usize = Function::clEnqueueNDRangeKernel as usize;
    let begin = |Objects { queue, kernel, .. }| FastLaunch::begin(queue?, kernel?);
    // SAFETY: guaranteed by the caller.
    let (status, launch) = unsafe { try_forward::<F, _, _>(arguments, begin) }?;
    launch.end();
    Some(status)
}

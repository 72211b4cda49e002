//! The fast path while recording, for the two calls that make up most of a launch loop.
//!
//! Each function returns the driver's status and whether the recorder has ended the call, or `None`
//! if the call must enter its chain first.

use std::slice;
use std::sync::atomic::Ordering::Relaxed;

use super::{Objects, try_forward};
use crate::api::{Address, Function, RawArgument, Status};
use crate::call::Chain;
use crate::callsite;
use crate::format::Value;
use crate::interceptors::timing;
use crate::sinks::recorder::{arguments, launches};
use crate::sys::memory::{MIN_MAPPED_ADDRESS, MIN_PAGE_SIZE, get_live_stack_range, is_readable};
use crate::sys::{self, errno};
use crate::tracker::Entry;
use crate::tracker::argument_encoder::MAX_VALUE_BYTES;

/// Records a `clSetKernelArg` whose value is short.
///
/// # Safety
/// `raw_arguments` are valid arguments for that function.
#[inline(never)]
pub unsafe fn try_set_argument(raw_arguments: [RawArgument; 4]) -> Option<(Status, bool)> {
    const F: usize = Function::clSetKernelArg as usize;
    let [_, index, size, value] = raw_arguments;
    let begin = |Objects { kernel, slot, .. }| {
        let is_short = size <= MAX_VALUE_BYTES as RawArgument
            && is_in_one_page(value as Address, size as usize)
            && !(1..MIN_MAPPED_ADDRESS).contains(&value);
        (is_short && arguments::begin_argument(kernel?.id(), index, size)).then_some(slot?)
    };
    // SAFETY: guaranteed by the caller.
    let (status, slot) = unsafe { try_forward::<F, _, _>(&raw_arguments, begin) }?;
    let get_value = || match slot.get_object_id() {
        Some(object) => Value::Object(object),
        None if value == 0 => Value::Null,
        // SAFETY: the driver has read the value, which is within one page.
        None => Value::Bytes(unsafe { slice::from_raw_parts(value as _, size as usize) }),
    };
    Some((status, status == 0 && arguments::end_argument(get_value())))
}

/// Records a `clEnqueueNDRangeKernel` that has no events and is not timed.
///
/// # Safety
/// `raw_arguments` are valid arguments for that function, in the frame of its entry.
#[inline(never)]
pub unsafe fn try_launch(
    chain: &Chain,
    raw_arguments: &[RawArgument; 9],
) -> Option<(Status, bool)> {
    const FUNCTION: Function = Function::clEnqueueNDRangeKernel;
    let [_, _, work_dim @ 1..=3, offset, global, local, 0, 0, 0] = *raw_arguments else {
        return None;
    };
    let length = work_dim as usize * size_of::<usize>();
    let begin_launch = |queue: &'static Entry, kernel: &'static Entry| {
        let (stack, mut page) = (get_live_stack_range(), kernel.work_size_page.load(Relaxed));
        let mut read_work_size = |address: Address| match address {
            0 => Some(&[][..]),
            _ if !is_in_one_page(address, length) && !is_readable(address, length) => None,
            _ if stack.contains(&address) || probe_page_once(address, &mut page) => {
                // SAFETY: the page is readable, or the driver reads it as in the kernel's last launch.
                Some(unsafe { slice::from_raw_parts(address as *const u8, length) })
            }
            _ => None,
        };
        let work_sizes @ [_, global, local] = [
            read_work_size(offset as Address)?,
            read_work_size(global as Address)?,
            read_work_size(local as Address)?,
        ];
        timing::skip_launch(chain.needs, queue, kernel, [global, local]).then_some(())?;
        let site = callsite::capture(FUNCTION, raw_arguments.as_ptr().addr());
        launches::begin_launch(queue.id(), kernel.id(), work_dim, &work_sizes, site);
        Some((queue, kernel, page))
    };
    let begin = |Objects { queue, kernel, .. }| {
        let (errno, saved_errno) = (errno::get_cell(), errno::get());
        // After a panic the chain gets the call, and recovers.
        let state = sys::catch_panic_cancellable(|| begin_launch(queue?, kernel?));
        errno.set(saved_errno);
        state?
    };
    // SAFETY: guaranteed by the caller.
    let (status, (queue, kernel, page)) =
        unsafe { try_forward::<{ FUNCTION as usize }, _, _>(raw_arguments, begin) }?;
    if status == 0 && kernel.work_size_page.load(Relaxed) != page {
        kernel.work_size_page.store(page, Relaxed);
    }
    Some((status, status == 0 && launches::end_launch(queue.id())))
}

#[inline]
fn is_in_one_page(address: Address, length: usize) -> bool {
    address % MIN_PAGE_SIZE + length <= MIN_PAGE_SIZE
}

/// Returns true if `address` is in `known_page`, or else in a readable page, which replaces that.
#[inline]
fn probe_page_once(address: Address, known_page: &mut Address) -> bool {
    let last_byte = address | (MIN_PAGE_SIZE - 1);
    std::mem::replace(known_page, last_byte) == last_byte || is_readable(address, 1)
}

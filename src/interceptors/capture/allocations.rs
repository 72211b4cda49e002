//! The kind and the context of each SVM and USM allocation.

use super::exclusion;
use crate::api::{AllocationKind, Function, RawArgument};
use crate::call::{Call, Next};
use crate::sys::ForkSafeMutex;

#[derive(Clone, Copy)]
pub struct Allocation {
    pub address: RawArgument,
    pub size: u64,
    /// `None` for an extension that a replay cannot allocate with.
    pub kind: Option<AllocationKind>,
    pub flags: u64,
    context: RawArgument,
}

/// In the order of their addresses.
static ALLOCATIONS: ForkSafeMutex<Vec<Allocation>> = ForkSafeMutex::new(Vec::new());

pub fn allocate(call: &mut Call, next: Next) {
    next.run(call);
    let Some(address) = call.get_created_object().map(|object| object.handle()) else { return };
    let kind = match call.function {
        Function::clSVMAlloc => Some(AllocationKind::Svm),
        Function::clHostMemAllocINTEL => Some(AllocationKind::UsmHost),
        Function::clDeviceMemAllocINTEL => Some(AllocationKind::UsmDevice),
        Function::clSharedMemAllocINTEL => Some(AllocationKind::UsmShared),
        _ => None,
    };
    let (size, flags) = (call.size().unwrap_or(0), call.flags().unwrap_or(0));
    let context = call.context().map_or(0, |context| context.raw);
    let mut allocations = ALLOCATIONS.lock();
    let start = allocations.partition_point(|it| it.address + it.size <= address);
    let end = allocations.partition_point(|it| it.address < address + size);
    // An overlapping one was freed unseen, with its context.
    allocations.drain(start..end.max(start));
    allocations.insert(start, Allocation { address, size, kind, flags, context });
}

pub fn free(call: &mut Call, next: Next) {
    let _ticket = exclusion::enter_call(call);
    for address in call.list_freed_addresses() {
        let mut allocations = ALLOCATIONS.lock();
        if let Ok(index) = allocations.binary_search_by_key(&address, |it| it.address) {
            allocations.remove(index);
        }
    }
    next.run(call);
}

/// Returns the allocations of `context`, in the order of their addresses.
pub fn list_allocations(context: RawArgument) -> Vec<Allocation> {
    ALLOCATIONS.lock().iter().filter(|it| it.context == context).copied().collect()
}

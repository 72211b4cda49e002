//! Buffers and allocations that clshim creates itself.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use cl_sys::{CL_BUFFER_CREATE_TYPE_REGION, CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR};

use super::{Dispatcher, Function, ObjectRef, ObjectType, OwnedObject, RawArgument};
use super::{Scalar, Status};

/// Page-aligned host memory whose data only drivers access after its creation.
pub struct HostBlock {
    address: usize,
    layout: Layout,
    padding: usize,
    pattern: u8,
}

impl HostBlock {
    /// Allocates `size` bytes between two runs of `padding` bytes with the value `pattern`.
    pub fn new(size: usize, padding: usize, pattern: u8, content: Option<&[u8]>) -> Option<Self> {
        assert!(size > 0 && content.is_none_or(|content| content.len() == size));
        let total_size = size.checked_add(padding.checked_mul(2)?)?;
        let layout = Layout::from_size_align(total_size, crate::sys::memory::MIN_PAGE_SIZE).ok()?;
        // SAFETY: the size is not 0, and each write is within the allocation.
        unsafe {
            let start = std::ptr::NonNull::new(alloc::alloc(layout))?.as_ptr();
            start.write_bytes(pattern, padding);
            start.add(padding + size).write_bytes(pattern, padding);
            content.inspect(|content| start.add(padding).copy_from(content.as_ptr(), size));
            Some(HostBlock { address: start as usize, layout, padding, pattern })
        }
    }

    /// Restores the padding. Returns the offset, from the data, of the first byte that had changed.
    pub fn restore_padding(&self) -> Option<i64> {
        let restore = |start: usize| {
            let run = (self.address + start) as *mut u8;
            // SAFETY: the run is initialized and inside the block. Only an erroneous kernel writes it.
            unsafe {
                let bytes = std::slice::from_raw_parts(run, self.padding);
                // Equal to itself shifted by one, it is uniform.
                let is_intact =
                    bytes.first() == Some(&self.pattern) && bytes[1..] == bytes[..self.padding - 1];
                let index =
                    (!is_intact).then(|| bytes.iter().position(|&byte| byte != self.pattern))??;
                run.write_bytes(self.pattern, self.padding);
                Some((start + index) as i64 - self.padding as i64)
            }
        };
        restore(0).or(restore(self.layout.size() - self.padding))
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        // SAFETY: `new` has allocated this, and each buffer that used it is destroyed.
        unsafe { alloc::dealloc(self.address as *mut u8, self.layout) };
    }
}

impl dyn Dispatcher {
    /// Calls a function whose arguments are `arguments` and then `errcode_ret`.
    ///
    /// # Safety
    /// `arguments` are valid for `function`, which returns a new object of `object_type`.
    pub(super) unsafe fn create_object(
        &'static self,
        function: Function,
        object_type: ObjectType,
        arguments: &[RawArgument],
    ) -> Result<OwnedObject<'static>, Status> {
        let mut status: Status = 0;
        let arguments = [arguments, &[&raw mut status as RawArgument]].concat();
        // SAFETY: guaranteed by the caller; `status` outlives the call.
        let object =
            unsafe { OwnedObject::from_raw(self, object_type, self.call(function, &arguments)) };
        object.ok_or(status)
    }

    /// Creates a buffer of `size` bytes, which begins as a copy of `content` if there is one.
    pub fn create_buffer(
        &'static self,
        context: ObjectRef,
        flags: u64,
        size: u64,
        content: Option<&[u8]>,
    ) -> Option<OwnedObject<'static>> {
        assert!(context.object_type() == ObjectType::Context && flags & CL_MEM_USE_HOST_PTR == 0);
        assert!(content.is_none_or(|content| content.len() as u64 == size));
        let (flags, address) = match content {
            Some(content) => (flags | CL_MEM_COPY_HOST_PTR, content.as_ptr() as RawArgument),
            None => (flags & !CL_MEM_COPY_HOST_PTR, 0),
        };
        let arguments = [context.handle(), flags, size, address];
        // SAFETY: the context is alive, and the driver reads `content` only during the call.
        unsafe { self.create_object(Function::clCreateBuffer, ObjectType::Buffer, &arguments) }.ok()
    }

    /// Creates a `CL_MEM_USE_HOST_PTR` buffer in `range` of `block`, which it keeps alive.
    pub fn create_host_buffer(
        &'static self,
        context: ObjectRef,
        flags: u64,
        block: &Arc<HostBlock>,
        range: Range<u64>,
    ) -> Option<OwnedObject<'static>> {
        unsafe extern "C" fn release_block(_buffer: usize, block: *mut c_void) {
            // SAFETY: the driver calls this once, with the reference from below.
            drop(unsafe { Arc::from_raw(block.cast::<HostBlock>()) });
        }
        assert_eq!(context.object_type(), ObjectType::Context);
        assert!(range.start < range.end && range.end <= block.layout.size() as u64);
        let (size, address) = (range.end - range.start, block.address as u64 + range.start);
        let arguments = [context.handle(), flags | CL_MEM_USE_HOST_PTR, size, address];
        // SAFETY: the context is alive. The block outlives the buffer: either the callback holds a
        // reference, or the unused buffer is released here.
        unsafe {
            let buffer = self
                .create_object(Function::clCreateBuffer, ObjectType::Buffer, &arguments)
                .ok()?;
            let reference = Arc::into_raw(block.clone());
            let arguments =
                [buffer.as_ref().handle(), release_block as *const () as _, reference as _];
            let status = self.call(Function::clSetMemObjectDestructorCallback, &arguments);
            if status != 0 {
                drop(Arc::from_raw(reference));
            }
            (status == 0).then_some(buffer)
        }
    }

    pub fn create_sub_buffer(
        &'static self,
        parent: ObjectRef,
        flags: u64,
        origin: u64,
        size: u64,
    ) -> Result<OwnedObject<'static>, Status> {
        assert!(parent.object_type().is_mem());
        let region = [origin as usize, size as usize];
        let arguments =
            [parent.handle(), flags, CL_BUFFER_CREATE_TYPE_REGION.into(), region.as_ptr() as _];
        // SAFETY: the parent is alive, and `region` has the layout of `cl_buffer_region`.
        unsafe { self.create_object(Function::clCreateSubBuffer, ObjectType::Buffer, &arguments) }
    }
}

/// An SVM or USM allocation. It stays allocated until a method frees it.
pub struct OwnedAllocation {
    dispatcher: &'static dyn Dispatcher,
    context: RawArgument,
    address: RawArgument,
    pub(super) is_usm: bool,
    state: Mutex<AllocationState>,
}

enum AllocationState {
    Allocated,
    /// Holds the context.
    FreedWhenDropped(OwnedObject<'static>),
    Freed,
}

impl OwnedAllocation {
    /// # Safety
    /// `clSVMAlloc`, or a USM function if `is_usm`, has returned `address` for `context`, which stays
    /// alive until a method frees the allocation. Nothing else frees it.
    pub unsafe fn from_raw(
        dispatcher: &'static dyn Dispatcher,
        context: RawArgument,
        address: RawArgument,
        is_usm: bool,
    ) -> Self {
        let state = Mutex::new(AllocationState::Allocated);
        OwnedAllocation { dispatcher, context, address, is_usm, state }
    }

    pub fn address(&self) -> RawArgument {
        self.address
    }

    /// Has the drop of this value free the allocation.
    pub fn free_when_dropped(&self) {
        // SAFETY: the context is alive, as `from_raw` requires.
        let context = unsafe { ObjectRef::new(self.dispatcher, ObjectType::Context, self.context) };
        if let Some(context) = OwnedObject::retain(self.dispatcher, context) {
            self.leave_allocated_state(AllocationState::FreedWhenDropped(context));
        }
    }

    /// Frees a USM allocation after the commands that use it have ended.
    pub fn free_blocking(&self) -> Status {
        if !self.leave_allocated_state(AllocationState::Freed) {
            return cl_sys::CL_INVALID_VALUE;
        }
        let arguments = [self.context, self.address];
        // SAFETY: the context is alive, and the state allows only one free.
        Status::from_raw(unsafe {
            self.dispatcher.call(Function::clMemBlockingFreeINTEL, &arguments)
        })
    }

    /// Returns false if the state has been left before.
    fn leave_allocated_state(&self, new_state: AllocationState) -> bool {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let is_allocated = matches!(*state, AllocationState::Allocated);
        if is_allocated {
            *state = new_state;
        }
        is_allocated
    }
}

impl Drop for OwnedAllocation {
    fn drop(&mut self) {
        if let Ok(AllocationState::FreedWhenDropped(_context)) = self.state.get_mut() {
            let free = if self.is_usm { Function::clMemFreeINTEL } else { Function::clSVMFree };
            // SAFETY: the context is alive, and the state allows only one free.
            unsafe { self.dispatcher.call(free, &[self.context, self.address]) };
        }
    }
}

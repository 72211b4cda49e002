//! The safe ways in which an interceptor changes allocations, wait lists and transfers.

use std::ffi::c_void;
use std::mem::ManuallyDrop;

use cl_sys::{CL_IMAGE_ELEMENT_SIZE, CL_SUCCESS};

use super::{Call, Next};
use crate::api::{
    Function, ObjectRef, ObjectType, OwnedAllocation, OwnedObject, PendingRead, RawArgument,
    Returns, parameter, read_integer,
};

impl Call<'_> {
    /// Ends a creation in place of the driver, and passes the reference to the application.
    pub fn return_object(&mut self, object: OwnedObject) {
        let object = ManuallyDrop::new(object);
        assert_eq!(self.signature.returns, Returns::Handle(object.as_ref().object_type()));
        // Writes `errcode_ret`.
        self.fail_with_status(CL_SUCCESS);
        self.set_outcome(object.as_ref().handle(), CL_SUCCESS);
    }

    /// Gives the application `event` instead of the one that it has got, if it has asked for one.
    pub fn replace_created_event(&mut self, event: OwnedObject) {
        assert_eq!(event.as_ref().object_type(), ObjectType::Event);
        let (Some(old), Some(index)) = (self.get_created_event(), self.signature.event) else {
            return;
        };
        let (output, event) = (self.arguments[usize::from(index)], ManuallyDrop::new(event));
        // SAFETY: the driver has written `old` there, and the application does not have it yet.
        unsafe {
            drop(OwnedObject::from_raw(self.chain.dispatcher, ObjectType::Event, old.handle()));
            (output as *mut usize).write_unaligned(event.as_ref().handle() as usize);
        }
    }

    /// Subtracts `amount` from the integer or the address that a successful query has written.
    pub fn subtract_from_param_value(&mut self, amount: u64) {
        let Some(bytes) = self.param_value().and_then(|value| value.read_bytes()) else { return };
        match (bytes.len(), read_integer(bytes).saturating_sub(amount)) {
            (4, value) => self.write_param_value(&(value as u32).to_ne_bytes()),
            (8, value) => self.write_param_value(&value.to_ne_bytes()),
            _ => {}
        }
    }

    /// Passes the call to `run` with the arguments at the given indices replaced.
    ///
    /// # Safety
    /// Each value is valid for its parameter during `run`.
    pub(super) unsafe fn run_with_arguments<R>(
        &mut self,
        replacements: &[(Option<usize>, RawArgument)],
        run: impl FnOnce(&mut Call) -> R,
    ) -> R {
        // SAFETY: guaranteed by the caller.
        unsafe {
            match *replacements {
                [] => run(self),
                [(None, _), ref rest @ ..] => self.run_with_arguments(rest, run),
                [(Some(index), value), ref rest @ ..] => {
                    self.replace(index, value).call.run_with_arguments(rest, run)
                }
            }
        }
    }
}

impl Next {
    /// As [`Next::run_with_event`], with `events` added to a wait list that is well-formed.
    pub fn run_after_events(
        self,
        call: &mut Call,
        events: &[ObjectRef],
    ) -> Option<OwnedObject<'static>> {
        assert!(events.iter().all(|event| event.object_type() == ObjectType::Event));
        let read_list = || match (call.num_events_in_wait_list()?, call.event_wait_list()?) {
            (0, list) => list.is_null().then(Vec::new),
            (_, list) => list.read_sizes(),
        };
        let Some(list) = (!events.is_empty()).then(read_list).flatten() else {
            return self.run_with_event(call);
        };
        let handles = list.into_iter().chain(events.iter().map(|event| event.handle()));
        let list: Vec<_> = handles.map(|handle| handle as usize).collect();
        let replacements = [
            (parameter::num_events_in_wait_list(call.function), list.len() as _),
            (parameter::event_wait_list(call.function), list.as_ptr() as _),
        ];
        // SAFETY: the list has the application's events and live ones, and outlives the call.
        unsafe { call.run_with_arguments(&replacements, |call| self.run_with_event(call)) }
    }

    /// Runs `clSVMAlloc` or a USM allocation with `padding` bytes on both sides, and returns the
    /// whole. The application gets the address after the padding, at least 16-byte aligned if there
    /// is any. `padding` must be a multiple of the alignment.
    pub fn run_padded_allocation(self, call: &mut Call, padding: u64) -> Option<OwnedAllocation> {
        use Function::*;
        let function = call.function;
        let is_usm =
            matches!(function, clHostMemAllocINTEL | clDeviceMemAllocINTEL | clSharedMemAllocINTEL);
        assert!(is_usm || function == clSVMAlloc);
        let size = call.size()?.checked_add(2 * padding).filter(|&it| it <= usize::MAX as u64);
        let is_underaligned = padding > 0 && matches!(call.alignment()?, 1 | 2 | 4 | 8);
        let replacements = [
            (parameter::size(function), size?),
            (parameter::alignment(function).filter(|_| is_underaligned), 16),
        ];
        // SAFETY: the driver validates both values.
        unsafe { call.run_with_arguments(&replacements, |call| self.run(call)) };
        let (context, address) = (call.context()?.raw, call.get_created_object()?.handle());
        call.set_outcome(address + padding, CL_SUCCESS);
        // SAFETY: the driver has returned the address, and the caller handles the application's free.
        Some(unsafe { OwnedAllocation::from_raw(call.chain.dispatcher, context, address, is_usm) })
    }

    /// Runs `clEnqueueSVMFree` with a callback that drops `value`, and that frees nothing else.
    pub fn run_free_as_drop<T: Send + 'static>(self, call: &mut Call, value: T) {
        unsafe extern "C" fn drop_value<T>(_: usize, _: u32, _: usize, value: *mut c_void) {
            // SAFETY: the driver calls this once, with the box from below.
            crate::sys::catch_panic(|| drop(unsafe { Box::from_raw(value.cast::<T>()) }));
        }
        assert_eq!(call.function, Function::clEnqueueSVMFree);
        let value = Box::into_raw(Box::new(value));
        let replacements = [
            (parameter::pfn_free_func(call.function), drop_value::<T> as *const () as _),
            (parameter::user_data(call.function), value as _),
        ];
        // SAFETY: `drop_value` has the callback's signature, and is not called after a failure.
        unsafe {
            call.run_with_arguments(&replacements, |call| self.run(call));
            if !call.has_succeeded() {
                drop(Box::from_raw(value));
            }
        }
    }

    /// Enqueues a duplicate of a non-blocking transfer to host memory, whose rows go to a private
    /// destination without padding. `image` is the source, if that is an image. `call` has not
    /// returned afterwards.
    pub fn duplicate_read(self, call: &mut Call, image: Option<ObjectRef>) -> Option<PendingRead> {
        let function = call.function;
        assert_eq!(image.map(ObjectRef::handle), call.image().map(|image| image.raw));
        let pixel_size = match image {
            Some(image) => image.as_image().query_integer(CL_IMAGE_ELEMENT_SIZE)?,
            None => 1,
        };
        let size = match call.region() {
            Some(region) => region.read_sizes()?.into_iter().try_fold(pixel_size, u64::checked_mul),
            None => call.size(),
        };
        let destination = match function {
            Function::clEnqueueReadBuffer
            | Function::clEnqueueReadBufferRect
            | Function::clEnqueueReadImage => parameter::ptr(function),
            Function::clEnqueueSVMMemcpy | Function::clEnqueueMemcpyINTEL => {
                parameter::dst_ptr(function)
            }
            _ => return None,
        };
        let (origin, had_scratch_event) = ([0usize; 3], call.has_scratch_event);
        let enqueue = |address| {
            let replacements = [
                (destination, address),
                (parameter::host_origin(function), origin.as_ptr() as _),
                (parameter::host_row_pitch(function), 0),
                (parameter::host_slice_pitch(function), 0),
                (parameter::row_pitch(function), 0),
                (parameter::slice_pitch(function), 0),
                (call.signature.event.map(usize::from), 0),
            ];
            // SAFETY: without an origin and pitches, the command writes `size` bytes at `address`.
            let event =
                unsafe { call.run_with_arguments(&replacements, |call| self.run_with_event(call)) };
            call.reset();
            call.has_scratch_event = had_scratch_event;
            event
        };
        // SAFETY: as above.
        unsafe { PendingRead::start(usize::try_from(size?).ok()?, enqueue) }
    }
}

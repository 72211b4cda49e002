//! References to driver objects that clshim holds itself.

use std::ffi::c_void;
use std::mem::ManuallyDrop;

use cl_sys::{CL_COMPLETE, CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE};

use super::{Dispatcher, EventCallbackScope, Function, ObjectRef, ObjectType, RawArgument, Status};

/// One reference to an object. Dropping it releases the reference.
pub struct OwnedObject<'a>(ObjectRef<'a>);

/// The functions that retain and release objects of `object_type`.
fn get_reference_functions(object_type: ObjectType) -> Option<(Function, Function)> {
    use Function::*;
    Some(match object_type {
        ObjectType::Context => (clRetainContext, clReleaseContext),
        ObjectType::Queue => (clRetainCommandQueue, clReleaseCommandQueue),
        ObjectType::Sampler => (clRetainSampler, clReleaseSampler),
        ObjectType::Program => (clRetainProgram, clReleaseProgram),
        ObjectType::Kernel => (clRetainKernel, clReleaseKernel),
        ObjectType::Event => (clRetainEvent, clReleaseEvent),
        _ if object_type.is_mem() => (clRetainMemObject, clReleaseMemObject),
        _ => return None,
    })
}

impl<'a> OwnedObject<'a> {
    /// Takes over the reference that a driver has returned as `handle`. Returns `None` for NULL.
    ///
    /// # Safety
    /// `handle` is NULL, or a reference to an object of `object_type` that nothing else releases.
    pub unsafe fn from_raw(
        dispatcher: &'a dyn Dispatcher,
        object_type: ObjectType,
        handle: RawArgument,
    ) -> Option<Self> {
        // SAFETY: the reference keeps the object alive, and `as_ref` bounds the lifetime.
        (handle != 0)
            .then(|| OwnedObject(unsafe { ObjectRef::new(dispatcher, object_type, handle) }))
    }

    /// Adds a reference to `object`, which must be reached through `dispatcher`.
    pub fn retain(dispatcher: &'a dyn Dispatcher, object: ObjectRef) -> Option<Self> {
        assert!(std::ptr::addr_eq(dispatcher, object.dispatcher()));
        let object_type = object.object_type();
        let (retain, _) = get_reference_functions(object_type)?;
        // SAFETY: `object` is alive, and a successful retain adds the reference.
        unsafe {
            let is_retained = dispatcher.call(retain, &[object.handle()]) == 0;
            is_retained.then(|| OwnedObject::from_raw(dispatcher, object_type, object.handle()))?
        }
    }

    pub fn as_ref(&self) -> ObjectRef<'_> {
        self.0
    }

    /// Creates a queue with the context and the device of `queue`. `properties` is empty for NULL.
    pub fn create_sibling_queue(queue: ObjectRef<'a>, properties: &[u64]) -> Option<Self> {
        assert!(properties.len() % 2 == 1 && properties.ends_with(&[0]) || properties.is_empty());
        let [context, device] =
            [CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE].map(|name| queue.query_object(name));
        let list = if properties.is_empty() { 0 } else { properties.as_ptr() as RawArgument };
        let arguments = [context?.handle(), device?.handle(), list, 0];
        // SAFETY: both objects are alive, and the list is terminated.
        unsafe {
            let created =
                queue.dispatcher().call(Function::clCreateCommandQueueWithProperties, &arguments);
            OwnedObject::from_raw(queue.dispatcher(), ObjectType::Queue, created)
        }
    }
}

impl ObjectRef<'_> {
    /// Sets the status of a user event to `CL_COMPLETE`.
    pub fn complete_user_event(self) {
        assert_eq!(self.object_type(), ObjectType::Event);
        let arguments = [self.handle(), CL_COMPLETE as RawArgument];
        // SAFETY: the event is alive, and the driver rejects one that is no user event.
        unsafe { self.dispatcher().call(Function::clSetUserEventStatus, &arguments) };
    }
}

impl OwnedObject<'static> {
    /// Has the driver pass this event to `callback` when its command has ended, on any thread and
    /// possibly before this returns. Returns the event if the driver rejects the callback.
    pub fn on_completion(self, callback: impl FnOnce(Self) + Send + 'static) -> Result<(), Self> {
        type Pending = (OwnedObject<'static>, Box<dyn FnOnce(OwnedObject<'static>) + Send>);
        unsafe extern "C" fn notify(_event: usize, status: Status, data: *mut c_void) {
            // SAFETY: the driver calls this once, with the box from below.
            let (event, callback) = *unsafe { Box::from_raw(data.cast::<Pending>()) };
            crate::sys::catch_panic(|| {
                let _scope = EventCallbackScope::enter(event.0.handle(), status);
                callback(event)
            });
        }
        assert_eq!(self.0.object_type(), ObjectType::Event);
        let (dispatcher, event) = (self.0.dispatcher(), self.0.handle());
        let mut data = ManuallyDrop::new(Box::<Pending>::new((self, Box::new(callback))));
        let arguments =
            [event, CL_COMPLETE as RawArgument, notify as *const () as _, &raw mut **data as _];
        // SAFETY: the event is alive, and `notify` has the signature of an event callback.
        match unsafe { dispatcher.call(Function::clSetEventCallback, &arguments) } {
            0 => Ok(()),
            _ => Err(ManuallyDrop::into_inner(data).0),
        }
    }
}

impl Drop for OwnedObject<'_> {
    fn drop(&mut self) {
        if let Some((_, release)) = get_reference_functions(self.0.object_type()) {
            // SAFETY: this releases the one reference that `self` holds.
            unsafe { self.0.dispatcher().call(release, &[self.0.handle()]) };
        }
    }
}

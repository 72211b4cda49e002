//! The command queue that is attached to a device.

use std::mem;

use cl_sys::{CL_INVALID_DEVICE, CL_QUEUE_DEVICE, CL_SUCCESS};

use crate::api::{Dispatcher, Function, ObjectRef, ObjectType, RawArgument, Status};
use crate::device_class::{self, Device};
use crate::loader::Downstream;
use crate::sys::ForkSafeMutex;

/// One reference to a queue, and one to its context if that was created for it. 0 is none.
#[derive(Clone, Copy, Default)]
struct References {
    queue: RawArgument,
    context: RawArgument,
}

/// A device's slot for a queue.
pub struct Attachment {
    pub device: &'static Device,
    /// The queue is the application's object, so it is created and released through the exports.
    pub dispatcher: &'static dyn Dispatcher,
}

impl Attachment {
    /// Returns the attached queue. If there is none, attaches a new one in a new context.
    pub fn get_or_create_queue(&self) -> Result<RawArgument, Status> {
        let attached = self.with_references(|references| references.queue);
        if attached != 0 {
            return Ok(attached);
        }
        let mut created = self.create()?;
        let queue = self.with_references(|references| {
            // Another thread may have attached a queue meanwhile.
            if references.queue == 0 {
                *references = mem::take(&mut created);
            }
            references.queue
        });
        self.release(created);
        Ok(queue)
    }

    /// Attaches `queue` instead of the current one; 0 only detaches.
    ///
    /// # Safety
    /// `queue` is 0, or a queue that the application holds.
    pub unsafe fn replace(&self, queue: RawArgument) -> Result<(), Status> {
        // Attaching it again must not release its context.
        if self.with_references(|references| references.queue) == queue {
            return Ok(());
        }
        if queue != 0 {
            // SAFETY: guaranteed by the caller.
            let object = unsafe { ObjectRef::new(&Downstream, ObjectType::Queue, queue) };
            if object.query_value::<usize>(CL_QUEUE_DEVICE)? as RawArgument != self.device.id() {
                return Err(CL_INVALID_DEVICE);
            }
            // SAFETY: as above.
            let retained =
                unsafe { self.dispatcher.call(Function::clRetainCommandQueue, &[queue]) };
            to_result(retained as Status)?;
        }
        self.release(self.with_references(|references| {
            mem::replace(references, References { queue, context: 0 })
        }));
        Ok(())
    }

    /// Runs `edit` on the device's references, under a lock.
    fn with_references<R>(&self, edit: impl FnOnce(&mut References) -> R) -> R {
        static REFERENCES: ForkSafeMutex<Vec<References>> = ForkSafeMutex::new(Vec::new());
        let count = device_class::list_all().len();
        let mut references = REFERENCES.lock();
        references.resize(count, References::default());
        edit(&mut references[self.device.public.index as usize])
    }

    fn create(&self) -> Result<References, Status> {
        let (device, mut status) = (self.device.id(), CL_SUCCESS);
        let (list, errcode) =
            (&raw const self.device.public.id as RawArgument, &raw mut status as RawArgument);
        let mut references = References::default();
        // SAFETY: a list of one device, and a writable status, which outlive the calls.
        unsafe {
            references.context =
                self.dispatcher.call(Function::clCreateContext, &[0, 1, list, 0, 0, errcode]);
            if references.context != 0 {
                // Unlike its successor, this function is in every version.
                let arguments = [references.context, device, 0, errcode];
                references.queue = self.dispatcher.call(Function::clCreateCommandQueue, &arguments);
            }
        }
        to_result(status).map(|()| references).inspect_err(|_| self.release(references))
    }

    fn release(&self, References { queue, context }: References) {
        let releases =
            [(Function::clReleaseCommandQueue, queue), (Function::clReleaseContext, context)];
        for (function, handle) in releases.into_iter().filter(|&(_, handle)| handle != 0) {
            // SAFETY: releases a reference that `References` owned.
            unsafe { self.dispatcher.call(function, &[handle]) };
        }
    }
}

fn to_result(status: Status) -> Result<(), Status> {
    if status == CL_SUCCESS { Ok(()) } else { Err(status) }
}

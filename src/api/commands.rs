//! Kernels and commands of clshim's own. The driver validates their ranges; what a kernel accesses
//! is the responsibility of its source.

use std::ffi::CStr;
use std::mem::ManuallyDrop;

use cl_sys::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS};

use super::event_callbacks::find_notified_status;
use super::{Dispatcher, Function, ObjectRef, ObjectType, OwnedAllocation, OwnedObject};
use super::{RawArgument, Scalar, Status};

#[derive(Clone, Copy)]
pub enum KernelArgument<'a> {
    Buffer(ObjectRef<'a>),
    NullBuffer,
    Allocation(&'a OwnedAllocation),
    /// For a parameter of type `ulong` or `ulongN`.
    Integers(&'a [u64]),
}

/// Where and after what a command runs.
#[derive(Clone, Copy)]
pub struct Submission<'a> {
    pub dispatcher: &'static dyn Dispatcher,
    pub queue: ObjectRef<'a>,
    pub wait_list: &'a [ObjectRef<'a>],
    pub needs_event: bool,
}

/// The event of a command, if its submission needs one.
pub type Enqueued = Result<Option<OwnedObject<'static>>, Status>;

impl dyn Dispatcher {
    /// Builds `source` for all devices of `context`.
    pub fn build_source(
        &'static self,
        context: ObjectRef,
        source: &CStr,
    ) -> Result<OwnedObject<'static>, Status> {
        let program = self.create_source_program(context, source.to_bytes())?;
        program.as_ref().build(&[], None).map(|()| program)
    }

    pub fn create_kernel(
        &'static self,
        program: ObjectRef,
        name: &CStr,
    ) -> Result<OwnedObject<'static>, Status> {
        assert_eq!(program.object_type(), ObjectType::Program);
        let arguments = [program.handle(), name.as_ptr() as _];
        // SAFETY: the program is alive, and the name is terminated.
        unsafe { self.create_object(Function::clCreateKernel, ObjectType::Kernel, &arguments) }
    }
}

impl ObjectRef<'_> {
    /// Sets an argument of a kernel that no other thread uses.
    pub fn set_argument(self, index: u32, argument: KernelArgument) -> Result<(), Status> {
        assert_eq!(self.object_type(), ObjectType::Kernel);
        let (kernel, index, dispatcher) = (self.handle(), index.into(), self.dispatcher());
        let set_bytes = |bytes: &[u8]| {
            let arguments = [kernel, index, bytes.len() as _, bytes.as_ptr() as _];
            // SAFETY: the kernel is alive, and the value comes with its size.
            unsafe { dispatcher.call(Function::clSetKernelArg, &arguments) }
        };
        to_result(match argument {
            KernelArgument::Buffer(buffer) => set_bytes(&(buffer.handle() as usize).to_ne_bytes()),
            KernelArgument::NullBuffer => set_bytes(&0usize.to_ne_bytes()),
            KernelArgument::Integers(values) => set_bytes(bytemuck::cast_slice(values)),
            KernelArgument::Allocation(allocation) => {
                let function = match allocation.is_usm {
                    true => Function::clSetKernelArgMemPointerINTEL,
                    false => Function::clSetKernelArgSVMPointer,
                };
                // SAFETY: the kernel is alive, and the driver only stores the pointer.
                unsafe { dispatcher.call(function, &[kernel, index, allocation.address()]) }
            }
        })
    }

    /// Submits the commands of a queue to its device.
    pub fn flush(self) {
        assert_eq!(self.object_type(), ObjectType::Queue);
        // SAFETY: the queue is alive.
        unsafe { self.dispatcher().call(Function::clFlush, &[self.handle()]) };
    }

    /// Waits until the command of an event has ended.
    pub fn wait(self) {
        let list = to_event_list(&[self]);
        // SAFETY: the list has one live event.
        unsafe { self.dispatcher().call(Function::clWaitForEvents, &[1, list.as_ptr() as _]) };
    }

    /// Returns how the command of an event has ended; `None` if it has not.
    pub fn query_end_status(self) -> Option<Status> {
        let query = || self.query_value(CL_EVENT_COMMAND_EXECUTION_STATUS).unwrap_or_else(|it| it);
        let status = find_notified_status(self.handle()).unwrap_or_else(query);
        (status <= CL_COMPLETE).then_some(status)
    }
}

impl Submission<'_> {
    /// Launches `group_count` work-groups of `group_size` work-items, in one dimension.
    pub fn enqueue_kernel(self, kernel: ObjectRef, group_count: u64, group_size: u64) -> Enqueued {
        assert_eq!(kernel.object_type(), ObjectType::Kernel);
        let (global, local) = ((group_count * group_size) as usize, group_size as usize);
        let arguments = [kernel.handle(), 1, 0, &raw const global as _, &raw const local as _];
        // SAFETY: the kernel is alive, and each array has one element.
        unsafe { self.enqueue(Function::clEnqueueNDRangeKernel, &arguments) }
    }

    /// Enqueues `function` as a native kernel. It is leaked if the command is terminated.
    pub fn enqueue_function<F: FnOnce() + Send + 'static>(self, function: F) -> Enqueued {
        unsafe extern "C" fn run<F: FnOnce()>(arguments: *mut F) {
            // SAFETY: the driver calls this once, with its copy of the bytes from below.
            crate::sys::catch_panic(unsafe { arguments.read_unaligned() });
        }
        let function = ManuallyDrop::new(function);
        let arguments =
            [run::<F> as *const () as _, &raw const function as _, size_of::<F>() as _, 0, 0, 0];
        // SAFETY: the driver copies the arguments, and on success owns that copy.
        let result = unsafe { self.enqueue(Function::clEnqueueNativeKernel, &arguments) };
        result.inspect_err(|_| drop(ManuallyDrop::into_inner(function)))
    }

    /// Copies `size` bytes. Each side is a buffer and an offset in it.
    pub fn enqueue_copy(self, from: (ObjectRef, u64), to: (ObjectRef, u64), size: u64) -> Enqueued {
        assert!(from.0.object_type().is_mem() && to.0.object_type().is_mem());
        let arguments = [from.0.handle(), to.0.handle(), from.1, to.1, size];
        // SAFETY: both buffers are alive.
        unsafe { self.enqueue(Function::clEnqueueCopyBuffer, &arguments) }
    }

    /// Starts to read the first `size` bytes of `buffer`.
    pub fn enqueue_read(self, buffer: ObjectRef, size: usize) -> Option<PendingRead> {
        assert!(buffer.object_type().is_mem());
        let submission = Submission { needs_event: true, ..self };
        // SAFETY: the buffer is alive, and the command writes `size` bytes at `address`.
        unsafe {
            PendingRead::start(size, |address| {
                let arguments = [buffer.handle(), 0, 0, size as _, address];
                submission.enqueue(Function::clEnqueueReadBuffer, &arguments).ok()?
            })
        }
    }

    /// # Safety
    /// `arguments` are valid for the parameters of `function` between the queue and the wait list.
    pub(super) unsafe fn enqueue(self, function: Function, arguments: &[RawArgument]) -> Enqueued {
        assert_eq!(self.queue.object_type(), ObjectType::Queue);
        let (list, mut event) = (to_event_list(self.wait_list), 0usize);
        let (mut all_arguments, end) = ([0; Function::MAX_PARAMETER_COUNT], arguments.len() + 1);
        all_arguments[0] = self.queue.handle();
        all_arguments[1..end].copy_from_slice(arguments);
        all_arguments[end] = list.len() as _;
        all_arguments[end + 1] = if list.is_empty() { 0 } else { list.as_ptr() as _ };
        all_arguments[end + 2] = if self.needs_event { &raw mut event as _ } else { 0 };
        // SAFETY: guaranteed by the caller; `event` receives a reference that nothing else releases.
        unsafe {
            to_result(self.dispatcher.call(function, &all_arguments[..end + 3]))?;
            Ok(OwnedObject::from_raw(self.dispatcher, ObjectType::Event, event as _))
        }
    }
}

fn to_event_list(events: &[ObjectRef]) -> Vec<usize> {
    assert!(events.iter().all(|event| event.object_type() == ObjectType::Event));
    events.iter().map(|event| event.handle() as usize).collect()
}

pub(super) fn to_result(result: RawArgument) -> Result<(), Status> {
    if result == 0 { Ok(()) } else { Err(Status::from_raw(result)) }
}

/// A non-blocking read, and its destination.
pub struct PendingRead {
    event: OwnedObject<'static>,
    data: Vec<u8>,
}

impl PendingRead {
    /// Passes the address of `size` bytes to `enqueue`, which returns the event of its command.
    ///
    /// # Safety
    /// The command writes at most `size` bytes there, and none exists if `enqueue` returns `None`.
    pub unsafe fn start(
        size: usize,
        enqueue: impl FnOnce(RawArgument) -> Option<OwnedObject<'static>>,
    ) -> Option<Self> {
        let mut data = Vec::new();
        data.try_reserve_exact(size).ok()?;
        data.resize(size, 0u8);
        Some(PendingRead { event: enqueue(data.as_mut_ptr() as _)?, data })
    }

    pub fn get_event(&self) -> ObjectRef<'_> {
        self.event.as_ref()
    }

    /// Returns the data, if the read is complete.
    pub fn query_data(&self) -> Option<&[u8]> {
        (self.get_event().query_end_status()? == CL_COMPLETE).then(|| &self.data[..])
    }
}

impl Drop for PendingRead {
    fn drop(&mut self) {
        if self.get_event().query_end_status().is_none() {
            // The driver is still going to write it.
            std::mem::forget(std::mem::take(&mut self.data));
        }
    }
}

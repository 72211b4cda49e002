//! One intercepted call, the chain of interceptors that it passes, and the events that they emit.
//!
//! Arguments are read by name and type, through generated methods such as
//! `call.global_work_size()`. Each returns `None` if the function has no such parameter.

mod callback;
mod chain;
mod event;
mod host_memory;
mod memory_rewrite;
mod nested;
mod pointer;
mod program_rewrite;
mod region;
mod rewrite;

use std::cell::Cell;
use std::ffi::{CString, c_int};
use std::sync::atomic::{AtomicU32, Ordering};

pub use chain::{
    Chain, FastPath, Interceptor, Needs, Next, Observer, Sink, notify_needs_changed,
    set_needs_listener,
};
use cl_sys::CL_SUCCESS;
pub use event::{AccessMode, Command, Event, MemoryAccess, ObjectIdentity, ObjectInfo, Timestamps};
pub use nested::NestedDispatcher;
pub use pointer::{Pointer, read_handle_list};
pub use region::ByteRegion;

use crate::api::{
    Address, Effect, Function, ObjectRef, ObjectType, RawArgument, Returns, Scalar, Signature,
    Status, ValueType, parameter,
};
use crate::callsite::{self, CallSite};
use crate::sys::{self, CancelState, CancellationGuard, ForkSafeMutex, errno};

#[allow(dead_code, missing_docs, clippy::all, reason = "generated")]
mod views {
    use super::{Call, Handle, Pointer, RawArgument, parameter};

    include!(concat!(env!("OUT_DIR"), "/views.rs"));
}

pub struct Call<'a> {
    pub function: Function,
    pub signature: &'static Signature,
    /// The chain that was current when the call began, so that every begin has its end.
    pub chain: &'static Chain,
    /// Nanoseconds of `CLOCK_MONOTONIC`; 0 unless the chain needs [`Needs::CLOCK`].
    pub start_time: u64,
    pub end_time: u64,
    arguments: &'a mut [RawArgument],
    /// The result and the status, once the call has returned.
    outcome: Option<(RawArgument, Status)>,
    /// Receives the count or size of an output for which the application passed NULL.
    scratch_count: usize,
    /// Whether the `event` argument is an interceptor's, so that the application gets no event.
    has_scratch_event: bool,
    /// The page that was last found readable, so that several readers need one system call.
    readable_page: Cell<RawArgument>,
    /// The value of `errno` that the driver, and then the application, must find.
    errno: c_int,
    /// The application's own state, while the chain defers cancellation.
    cancel_state: Option<CancelState>,
}

/// An argument that is a handle. It may be NULL or invalid.
#[derive(Clone, Copy)]
pub struct Handle<'a> {
    pub call: &'a Call<'a>,
    pub object_type: ObjectType,
    pub raw: RawArgument,
}

impl<'a> Call<'a> {
    /// # Safety
    /// `arguments` are what the application passed to `function`, in the frame of its entry.
    #[inline]
    pub unsafe fn new(
        function: Function,
        arguments: &'a mut [RawArgument],
        chain: &'static Chain,
    ) -> Self {
        Call {
            function,
            signature: function.signature(),
            chain,
            start_time: 0,
            end_time: 0,
            arguments,
            outcome: None,
            scratch_count: 0,
            has_scratch_event: false,
            readable_page: Cell::new(0),
            errno: errno::get(),
            cancel_state: None,
        }
    }

    /// Sends the call to the driver, unless it has returned already. Afterwards its status, and the
    /// length of each output, are known even if the application passed NULL for them.
    #[inline]
    pub fn forward(&mut self) {
        if self.has_returned() {
            return;
        }
        let (mut scratch_status, mut scratch_count) = (CL_SUCCESS, 0usize);
        let is_null = |index: u8| self.arguments[usize::from(index)] == 0;
        let (index, scratch) = match (self.signature.errcode, self.signature.counted_output) {
            (Some(index), _) if is_null(index) => (index, &raw mut scratch_status as RawArgument),
            // Without the list, a missing count is an error that the application must still get.
            (_, Some((list, index))) if is_null(index) && !is_null(list) => {
                (index, &raw mut scratch_count as RawArgument)
            }
            _ => return self.call_dispatcher(),
        };
        // SAFETY: the scratch output is large enough, and outlives the call.
        unsafe { self.replace(index.into(), scratch) }.call.call_dispatcher();
        self.scratch_count = scratch_count;
    }

    fn call_dispatcher(&mut self) {
        let _cancellation_guard = self.cancel_state.map(CancellationGuard::with_state);
        let (dispatcher, function, arguments) =
            (self.chain.dispatcher, self.function, &*self.arguments);
        let errno = errno::get_cell();
        errno.set(self.errno);
        // SAFETY: each argument is the application's, or a valid replacement.
        let result = sys::call_foreign(|| unsafe { dispatcher.forward(function, arguments) });
        self.errno = errno.get();
        self.set_result(result);
    }

    /// Ends the call with an error, in place of the driver.
    pub fn fail_with_status(&mut self, status: Status) {
        // SAFETY: these are the call's arguments.
        let result = unsafe { self.function.fail_with_status(self.arguments, status) };
        self.set_outcome(result, status);
    }

    /// Records that the driver has returned `result`, and has written any `errcode_ret`.
    #[inline]
    fn set_result(&mut self, result: RawArgument) {
        let status = match self.signature.errcode.map(|index| self.arguments[usize::from(index)]) {
            _ if self.signature.returns == Returns::Status => Status::from_raw(result),
            // SAFETY: the driver has written the status there.
            Some(errcode @ 1..) => unsafe { (errcode as *const Status).read_unaligned() },
            _ => CL_SUCCESS,
        };
        self.set_outcome(result, status);
    }

    /// Records that the driver was called before the chain, and has returned `status`.
    pub fn set_status(&mut self, status: Status) {
        assert!(self.signature.returns == Returns::Status);
        self.set_outcome(status.to_raw(), status);
    }

    #[inline]
    fn set_outcome(&mut self, result: RawArgument, status: Status) {
        self.outcome = Some((result, status));
        self.end_time = self.chain.read_clock();
    }

    /// Restores `errno`, and returns the result for the application.
    #[inline]
    pub fn finish(self) -> RawArgument {
        errno::get_cell().set(self.errno);
        self.result()
    }

    pub fn has_returned(&self) -> bool {
        self.outcome.is_some()
    }

    pub fn has_succeeded(&self) -> bool {
        matches!(self.outcome, Some((_, CL_SUCCESS)))
    }

    /// What the function returns; 0 until it has.
    pub fn result(&self) -> RawArgument {
        self.outcome.map_or(0, |(result, _)| result)
    }

    /// The returned status or `*errcode_ret`; `CL_SUCCESS` until the call has returned.
    pub fn status(&self) -> Status {
        self.outcome.map_or(CL_SUCCESS, |(_, status)| status)
    }

    /// Returns true if this is a transfer that waits for its end.
    pub fn is_blocking(&self) -> bool {
        self.signature.blocking.is_some_and(|index| self.arguments[usize::from(index)] != 0)
    }

    pub fn arguments(&self) -> &[RawArgument] {
        self.arguments
    }

    /// Returns the application's stack at this call.
    pub fn capture_site(&self) -> &'static CallSite {
        callsite::capture(self.function, self.arguments.as_ptr() as Address)
    }

    /// Sends `event` to the sinks.
    #[inline]
    pub fn emit(&self, event: &Event) {
        self.chain.emit(event);
    }

    #[inline]
    pub fn get_integer(&self, index: usize) -> Option<RawArgument> {
        self.arguments.get(index).copied()
    }

    /// Returns the argument at `index`, if that parameter is a handle.
    #[inline]
    pub fn get_handle(&self, index: usize) -> Option<Handle<'_>> {
        let param = self.signature.params.get(index).filter(|param| param.is_value())?;
        let ValueType::Handle(object_type) = param.element.value_type else { return None };
        Some(Handle { call: self, object_type, raw: self.get_integer(index)? })
    }

    #[inline]
    pub fn get_pointer(&self, index: usize) -> Option<Pointer<'_>> {
        Pointer::new(self, index)
    }

    /// Returns the handle at `index` for queries, once the driver has accepted it.
    pub fn get_accepted_object(&self, index: usize) -> Option<ObjectRef<'_>> {
        let is_alive = self.has_succeeded() && self.signature.effect != Effect::Releases;
        let handle = self.get_handle(index).filter(|handle| is_alive && handle.raw != 0)?;
        // SAFETY: the application must keep an object alive while it uses it in a call.
        Some(unsafe { ObjectRef::new(self.chain.dispatcher, handle.object_type, handle.raw) })
    }

    /// Returns the object or allocation that the function has returned. A link that fails may still
    /// return a program, for its log.
    #[inline]
    pub fn get_created_object(&self) -> Option<ObjectRef<'_>> {
        let object_type = match self.signature.returns {
            Returns::Handle(object_type) if self.has_succeeded() || self.function.is_build() => {
                object_type
            }
            Returns::Address
                if self.has_succeeded() && self.signature.effect == Effect::Allocates =>
            {
                ObjectType::Allocation
            }
            _ => return None,
        };
        let handle = Some(self.result()).filter(|&handle| handle != 0)?;
        // SAFETY: the driver has just created the object, and the application does not have it yet.
        Some(unsafe { ObjectRef::new(self.chain.dispatcher, object_type, handle) })
    }

    /// Returns the event that the driver has created for the application.
    #[inline]
    pub fn get_created_event(&self) -> Option<ObjectRef<'_>> {
        self.get_pointer(self.signature.event?.into())
            .filter(|event| !event.is_null() && !self.has_scratch_event)?
            .read_objects()
            .next()
    }

    /// Returns the program of a build, a compilation or a link that has returned; 0 if there is none.
    pub fn get_built_program(&self) -> RawArgument {
        self.program().map_or(self.result(), |program| program.raw)
    }
}

/// Returns this thread's short name: 1 for the first thread that made a call, and so on.
pub fn get_thread_number() -> u32 {
    static THREAD_COUNT: AtomicU32 = AtomicU32::new(0);
    thread_local!(static NUMBER: Cell<u32> = const { Cell::new(0) });
    if NUMBER.get() == 0 {
        NUMBER.set(THREAD_COUNT.fetch_add(1, Ordering::Relaxed) + 1);
    }
    NUMBER.get()
}

thread_local! {
    /// Whether this thread is inside a subscriber's callback, whose commands are not timed.
    pub static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Returns the one copy of `text`, which is never freed.
pub fn intern_string(text: &[u8]) -> &'static CString {
    use rustc_hash::FxHashSet;
    static STRINGS: ForkSafeMutex<FxHashSet<&'static CString>> =
        ForkSafeMutex::new(FxHashSet::with_hasher(rustc_hash::FxBuildHasher));
    let (text, mut strings) = (CString::new(text).unwrap_or_default(), STRINGS.lock());
    strings.get(&text).copied().unwrap_or_else(|| {
        let text = &*Box::leak(Box::new(text));
        strings.insert(text);
        text
    })
}

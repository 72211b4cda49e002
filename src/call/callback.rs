//! Runs code around an event callback of the application's.

use std::ffi::c_void;
use std::mem::{ManuallyDrop, transmute};

use super::{Call, Next};
use crate::api::{EventCallbackScope, Function, RawArgument, Status};
use crate::sys;

type EventCallback = unsafe extern "C-unwind" fn(usize, Status, *mut c_void);

struct Wrapper<P> {
    callback: EventCallback,
    user_data: *mut c_void,
    prologue: P,
}

unsafe extern "C-unwind" fn run_wrapper<G, P: FnOnce() -> G>(
    event: usize,
    status: Status,
    wrapper: *mut c_void,
) {
    // SAFETY: the driver calls this once, with the box from `run_with_callback_prologue`.
    let Wrapper { callback, user_data, prologue } =
        *unsafe { Box::from_raw(wrapper.cast::<Wrapper<P>>()) };
    // The callback may end its thread, which must not unwind through a destructor.
    let guard = ManuallyDrop::new(sys::catch_panic(|| {
        (EventCallbackScope::enter(event as RawArgument, status), prologue())
    }));
    // SAFETY: these are the arguments that the driver would have passed.
    unsafe { callback(event, status, user_data) };
    sys::catch_panic(|| drop(ManuallyDrop::into_inner(guard)));
}

impl Next {
    /// Runs the rest of the chain for `clSetEventCallback`. `prologue` will run before the
    /// application's callback, and its result is dropped after it. Both are in an [`EventCallbackScope`].
    pub fn run_with_callback_prologue<G, P>(self, call: &mut Call, prologue: P)
    where
        P: FnOnce() -> G + Send + 'static,
    {
        assert!(call.function == Function::clSetEventCallback);
        let &[_, _, callback @ (1..), user_data] = call.arguments() else { return self.run(call) };
        // SAFETY: the application has passed a function of this type.
        let callback = unsafe { transmute::<usize, EventCallback>(callback as usize) };
        let wrapper =
            Box::into_raw(Box::new(Wrapper { callback, user_data: user_data as _, prologue }));
        // SAFETY: `run_wrapper` takes the box, unless the driver rejects the callback.
        unsafe {
            let outer = call.replace(2, run_wrapper::<G, P> as *const () as RawArgument);
            self.run(outer.call.replace(3, wrapper as RawArgument).call);
            if !outer.call.has_succeeded() {
                drop(Box::from_raw(wrapper));
            }
        }
    }
}

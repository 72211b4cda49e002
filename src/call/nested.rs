//! Passes the observers' own calls through an interceptor that substitutes objects, so that they
//! see the same objects as the application.

use super::{Call, Chain, FastPath, Interceptor, Needs};
use crate::api::notifications::NotificationGuard;
use crate::api::{Dispatcher, Function, RawArgument};
use crate::sys::CancellationGuard;

/// Returns true if a call of an observer must pass through the interceptor.
type CallFilter = fn(Function, &[RawArgument]) -> bool;

pub struct NestedDispatcher {
    chain: &'static Chain,
    filter: CallFilter,
}

impl NestedDispatcher {
    /// `interceptor` must make its own calls through [`Dispatcher::find_inner`].
    pub fn new(
        interceptor: &'static dyn Interceptor,
        filter: CallFilter,
        inner: &'static dyn Dispatcher,
    ) -> Self {
        let chain = Box::leak(Box::new(Chain {
            interceptors: vec![interceptor],
            sinks: Vec::new(),
            needs: Needs::empty(),
            dispatcher: inner,
            defers_cancellation: false,
            fast_path: FastPath::None,
        }));
        NestedDispatcher { chain, filter }
    }
}

impl Dispatcher for NestedDispatcher {
    /// The application's calls have passed the interceptor in their own chain.
    unsafe fn forward(&self, function: Function, arguments: &[RawArgument]) -> RawArgument {
        // SAFETY: guaranteed by the caller.
        unsafe { self.chain.dispatcher.forward(function, arguments) }
    }

    unsafe fn call(&self, function: Function, arguments: &[RawArgument]) -> RawArgument {
        if !(self.filter)(function, arguments) {
            // SAFETY: guaranteed by the caller.
            return unsafe { self.chain.dispatcher.call(function, arguments) };
        }
        let _guards = (CancellationGuard::new(), NotificationGuard::new());
        let mut arguments = arguments.to_vec();
        // SAFETY: guaranteed by the caller.
        let mut call = unsafe { Call::new(function, &mut arguments, self.chain) };
        self.chain.run(&mut call);
        call.finish()
    }

    fn find_inner(&self) -> Option<&'static dyn Dispatcher> {
        Some(self.chain.dispatcher)
    }
}

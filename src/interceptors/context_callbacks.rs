//! Wraps each context's `pfn_notify`, which must not report the calls that observers make.

use crate::api::Function;
use crate::call::{Call, Interceptor, Needs, Next, Observer};

pub struct ContextCallbacks;

impl Observer for ContextCallbacks {
    fn handles_cancellation(&self) -> bool {
        true
    }
}

impl Interceptor for ContextCallbacks {
    fn intercepts(&self, function: Function, needs: Needs) -> bool {
        matches!(function, Function::clCreateContext | Function::clCreateContextFromType)
            && needs.contains(Needs::OBJECTS)
    }

    fn intercept(&self, call: &mut Call, next: Next) {
        next.run_with_wrapped_callback(call);
    }
}

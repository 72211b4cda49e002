//! The C functions that an export jumps to if its function is intercepted, or on a miss of the
//! dispatch cache. A hook's original is such an entry too.

use cl_sys::CL_SUCCESS;
pub use generated::*;

use super::fast_path::{self, counted, recorded};
use crate::api::{Function, FunctionPointer, RawArgument, Status};
use crate::call::{Call, Chain, FastPath};
use crate::loader::table::find_cached_target;
use crate::{loader, runtime};

#[allow(non_snake_case, clippy::all, clippy::undocumented_unsafe_blocks, reason = "generated")]
mod generated {
    use super::intercept_call;
    use crate::api::{Address, Function, Scalar};

    include!(concat!(env!("OUT_DIR"), "/entries.rs"));
}

pub fn get_entry(function: Function) -> FunctionPointer {
    // SAFETY: each entry is generated with the signature of its function.
    unsafe { FunctionPointer::new(function, address(function)) }
}

/// Starts the runtime, unless it has started, and returns the chain of `function`.
#[cold]
pub fn start_runtime(function: Function) -> &'static Chain {
    loader::set_export_lookup(super::opencl::address);
    runtime::start(function)
}

/// The body of the entry of function number `F`.
///
/// # Safety
/// `arguments` are valid arguments for that function.
#[inline(always)]
unsafe fn intercept_call<const F: usize, const N: usize>(
    arguments: [RawArgument; N],
) -> RawArgument {
    let function = Function::ALL[F];
    // SAFETY: guaranteed by the caller.
    unsafe {
        let mut outcome = None;
        if const { fast_path::has_fast_path(Function::ALL[F]) }
            && let Some(chain) = runtime::find_chain(function)
        {
            let result = match (chain.fast_path, function) {
                (FastPath::Tracked, _) => {
                    fast_path::try_forward::<F, N, _>(&arguments, |_| Some(()))
                        .map(|(status, ())| (status, status == CL_SUCCESS))
                }
                (FastPath::Counted, Function::clEnqueueNDRangeKernel) => {
                    counted::try_launch(&{ *arguments.as_array().unwrap() })
                        .map(|status| (status, status == CL_SUCCESS))
                }
                (FastPath::Recorded, Function::clSetKernelArg) => {
                    recorded::try_set_argument(*arguments.as_array().unwrap())
                }
                (FastPath::Recorded, Function::clEnqueueNDRangeKernel) => {
                    recorded::try_launch(chain, &{ *arguments.as_array().unwrap() })
                }
                (FastPath::Unobserved, _)
                    if let Some(target) = find_cached_target(function, &arguments) =>
                {
                    return function.invoke_inline(target, &arguments);
                }
                _ => None,
            };
            match result {
                Some((_, true)) => return 0,
                _ => outcome = result.map(|(status, _)| (chain, status)),
            }
        }
        take_slow_path(function, &mut { arguments }, outcome)
    }
}

/// The slow path. `outcome` has the chain and the status if the fast path has called the driver.
///
/// # Safety
/// `arguments` are valid arguments for `function`, in the frame of its entry.
#[inline(never)]
unsafe fn take_slow_path(
    function: Function,
    arguments: &mut [RawArgument],
    outcome: Option<(&'static Chain, Status)>,
) -> RawArgument {
    let chain = outcome.map(|(chain, _)| chain).or_else(|| runtime::find_chain(function));
    let chain = chain.unwrap_or_else(|| start_runtime(function));
    if outcome.is_none() && chain.is_empty() {
        // SAFETY: guaranteed by the caller.
        return unsafe { chain.dispatcher.forward(function, arguments) };
    }
    // SAFETY: guaranteed by the caller.
    let mut call = unsafe { Call::new(function, arguments, chain) };
    if let Some((_, status)) = outcome {
        call.set_status(status);
    }
    runtime::run_chain(&mut call);
    call.finish()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::api::{Dispatcher, Scalar, parameter};
    use crate::call::{Interceptor, Needs, Next, Observer};

    thread_local!(static RECEIVED: Cell<(u32, RawArgument)> = const { Cell::new((0, 0)) });

    /// Counts its calls, keeps the last one's second argument, and returns -5.
    struct CountingDriver;

    impl Dispatcher for CountingDriver {
        unsafe fn forward(&self, _: Function, arguments: &[RawArgument]) -> RawArgument {
            RECEIVED.set((RECEIVED.get().0 + 1, arguments[1]));
            (-5).to_raw()
        }
    }

    struct Step(fn(&mut Call, Next));

    impl Observer for Step {}

    impl Interceptor for Step {
        fn intercepts(&self, _: Function, _: Needs) -> bool {
            true
        }

        fn intercept(&self, call: &mut Call, next: Next) {
            self.0(call, next);
        }
    }

    /// Returns the status, the number of driver calls, and the flags that the driver received.
    fn run_steps(interceptors: &[&'static dyn Interceptor]) -> (Status, u32, RawArgument) {
        let chain = Box::leak(Box::new(Chain {
            interceptors: interceptors.to_vec(),
            sinks: Vec::new(),
            needs: Needs::empty(),
            dispatcher: &CountingDriver,
            defers_cancellation: true,
            fast_path: FastPath::None,
        }));
        let mut arguments = [0, 1, 0, 0];
        // SAFETY: the driver dereferences nothing.
        let mut call =
            unsafe { Call::new(Function::clSetCommandQueueProperty, &mut arguments, chain) };
        runtime::run_chain(&mut call);
        let (call_count, flags) = RECEIVED.take();
        (Status::from_raw(call.finish()), call_count, flags)
    }

    #[test]
    fn a_call_reaches_the_driver_once_wherever_a_panic_occurs() {
        const REWRITE: Step =
            Step(|call, next| next.run_with_flags(call, parameter::properties, 2));
        const PANIC_BEFORE: Step = Step(|_, _| std::panic::resume_unwind(Box::new(())));
        const PANIC_AFTER: Step = Step(|call, next| {
            next.run(call);
            std::panic::resume_unwind(Box::new(()));
        });
        assert_eq!(run_steps(&[&REWRITE]), (-5, 1, 2));
        assert_eq!(run_steps(&[&REWRITE, &PANIC_BEFORE]), (-5, 1, 1));
        assert_eq!(run_steps(&[&PANIC_AFTER, &REWRITE]), (-5, 1, 2));
    }
}

//! Answers builds, compilations and links from binaries that earlier ones have stored.
//!
//! On a hit the application's program stays unbuilt. A shadow program, created from the binary,
//! provides its kernels, and the results that were recorded after the real build answer its queries.

mod builds;
mod device_identity;
mod entry;
mod objects;
mod pending;
mod queries;
mod request;
mod shadow;
mod storage;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceBox;

use crate::api::{Dispatcher, Function, RawArgument, parameter};
use crate::call::{Call, Interceptor, Needs, NestedDispatcher, Next, Observer};
use crate::config::Setting;

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

/// Why a build was not answered from the cache, or not stored. `clshim cache stats` prints it.
type Reason = &'static str;

pub struct BuildCache;

impl Observer for BuildCache {
    fn start(&self) {
        let setting = Setting::BuildCache;
        if setting.is_enabled() {
            storage::start();
            device_identity::record_start_time();
            IS_ENABLED.store(true, Relaxed);
        } else if let Some(text) = setting.get_text().filter(|it| it != "0" && it != "false") {
            log::warn!("{}={text:?} is neither 1 nor 0; the build cache is off", setting.name());
        }
    }
}

impl Interceptor for BuildCache {
    /// Shadows must outlive the end of observing, so this ignores `needs`.
    fn intercepts(&self, function: Function, _: Needs) -> bool {
        IS_ENABLED.load(Relaxed) && find_handler(function).is_some()
    }

    fn intercept(&self, call: &mut Call, next: Next) {
        match find_handler(call.function) {
            Some(handler) => handler(call, next),
            None => next.run(call),
        }
    }

    fn wrap_dispatcher(&self, inner: &'static dyn Dispatcher) -> &'static dyn Dispatcher {
        static NESTED: OnceBox<NestedDispatcher> = OnceBox::new();
        fn has_known_object(function: Function, arguments: &[RawArgument]) -> bool {
            find_handler(function).is_some()
                && !function.is_build()
                && objects::is_known(arguments[0])
        }
        if !IS_ENABLED.load(Relaxed) {
            return inner;
        }
        NESTED.get_or_init(|| Box::new(NestedDispatcher::new(&BuildCache, has_known_object, inner)))
    }
}

fn find_handler(function: Function) -> Option<fn(&mut Call, Next)> {
    use Function::*;
    Some(match function {
        clCreateContext | clCreateContextFromType | clRetainContext => {
            objects::add_context_reference
        }
        clReleaseContext => objects::release_context,
        clCreateProgramWithSource
        | clCreateProgramWithIL
        | clCreateProgramWithILKHR
        | clCreateProgramWithBinary => objects::create_program,
        clSetProgramSpecializationConstant => objects::set_specialization_constant,
        clRetainProgram | clRetainKernel => objects::retain_object,
        clReleaseProgram | clReleaseKernel => objects::release_object,
        clCreateKernel | clCreateKernelsInProgram => objects::create_kernels,
        clCloneKernel => objects::clone_kernel,
        clBuildProgram | clCompileProgram => builds::build_program,
        clLinkProgram => builds::link_program,
        clGetContextInfo => queries::get_context_info,
        clGetProgramInfo => queries::get_program_info,
        clGetProgramBuildInfo => queries::get_build_info,
        clGetKernelInfo | clGetKernelArgInfo | clGetKernelWorkGroupInfo => queries::get_kernel_info,
        // An extension function that accesses a program's state on a device.
        _ if function.signature().extension.is_some() && parameter::program(function).is_some() => {
            queries::forward_to_shadow
        }
        _ => return None,
    })
}

/// Returns the dispatcher for the cache's own calls, which must not come back to it.
fn get_dispatcher(call: &Call) -> &'static dyn Dispatcher {
    call.chain.dispatcher.find_inner().unwrap_or(call.chain.dispatcher)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Effect;

    #[test]
    fn commands_and_kernel_arguments_keep_the_direct_jump() {
        for function in Function::ALL.into_iter().filter(|&it| find_handler(it).is_some()) {
            let signature = function.signature();
            assert!(signature.event.is_none() || parameter::program(function).is_some());
            assert!(matches!(signature.effect, Effect::None | Effect::Retains | Effect::Releases));
        }
        assert_eq!(BuildCache.get_needs(), Needs::empty());
    }
}

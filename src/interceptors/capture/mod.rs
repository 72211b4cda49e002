//! Saves launches with their inputs and outputs, for `clshim replay`.
//!
//! `programs`, `units` and `kernels` keep what no query returns, and `selection` chooses the launches. For
//! each, `plan` lists its arguments and memory, `exclusion` holds back the other threads' commands
//! that could change that memory, and `session` reads it before and after the launch into `store`.
//! `launches` orders those steps, which are `postponed` behind `user_events`. Every wait has a timeout.

mod allocations;
mod exclusion;
mod fast_launches;
mod kernels;
mod launches;
mod plan;
mod postponed;
mod programs;
mod report;
mod selection;
mod session;
mod store;
mod units;
mod user_events;

use std::path::PathBuf;
use std::time::Duration;

pub use fast_launches::FastLaunch;
use once_cell::race::OnceBox;

use crate::api::{Effect, Function, ObjectType, Returns, parameter};
use crate::call::{Call, Interceptor, Needs, Next, Observer};
use crate::config::{KernelFilter, LaunchRange, Setting};

const DEFAULT_LIMIT_MIB: u64 = 16384;
const DEFAULT_TIMEOUT_MS: u64 = 60_000;

/// Why a launch is not captured: a clause about the launch.
type Refusal = String;

struct Settings {
    directory: PathBuf,
    kernels: KernelFilter,
    launches: Option<LaunchRange>,
    limit_bytes: u64,
    timeout: Duration,
}

static SETTINGS: OnceBox<Settings> = OnceBox::new();

fn get_settings() -> &'static Settings {
    SETTINGS.get().expect("calls are intercepted only after the settings are read")
}

fn is_enabled(needs: Needs) -> bool {
    needs.contains(Needs::OBJECTS) && SETTINGS.get().is_some() && !selection::is_finished()
}

fn read_settings() -> Option<Settings> {
    let directory = std::path::absolute(Setting::Capture.get()?).ok()?;
    let launches = Setting::CaptureLaunch.get_text().map(|text| text.parse()).transpose();
    let report = |message: &String| {
        log::warn!("{}: {message}; nothing is captured", Setting::CaptureLaunch.name())
    };
    Some(Settings {
        directory,
        kernels: KernelFilter(Setting::CaptureKernel.get_text().unwrap_or_default()),
        launches: launches.inspect_err(report).ok()?,
        limit_bytes: Setting::CaptureLimit.get_count_or(DEFAULT_LIMIT_MIB).saturating_mul(1 << 20),
        timeout: Duration::from_millis(Setting::CaptureTimeout.get_count_or(DEFAULT_TIMEOUT_MS)),
    })
}

/// Sees commands, kernels and allocations.
pub struct Capture;

impl Observer for Capture {
    fn start(&self) {
        read_settings().map(|settings| SETTINGS.set(Box::new(settings)));
    }

    fn get_needs(&self) -> Needs {
        if SETTINGS.get().is_some() { Needs::OBJECTS } else { Needs::empty() }
    }

    fn handles_cancellation(&self) -> bool {
        true
    }
}

impl Interceptor for Capture {
    /// Ignores `needs` for user events: a postponed launch must start even after observation stops.
    fn intercepts(&self, function: Function, needs: Needs) -> bool {
        let needs = if function == Function::clSetUserEventStatus { Needs::OBJECTS } else { needs };
        is_enabled(needs) && find_handler(function).is_some()
    }

    fn allows_counted_launch(&self) -> bool {
        true
    }

    fn intercept(&self, call: &mut Call, next: Next) {
        find_handler(call.function).expect("`intercepts` has found it")(call, next);
    }
}

#[inline]
fn find_handler(function: Function) -> Option<fn(&mut Call, Next)> {
    use Function::*;
    let signature = function.signature();
    Some(match function {
        clEnqueueNDRangeKernel | clEnqueueTask => launches::run_launch,
        clCommandNDRangeKernelKHR => launches::refuse_recorded_launch,
        clCreateKernelsInProgram => kernels::create_kernels,
        _ if signature.returns == Returns::Handle(ObjectType::Kernel) => kernels::create_kernels,
        clSetKernelExecInfo | clSetKernelExecInfoARM => kernels::set_exec_info,
        clReleaseKernel => kernels::release_kernel,
        clCreateUserEvent => user_events::create_event,
        clReleaseEvent => user_events::release_event,
        clSetUserEventStatus => postponed::set_user_event_status,
        clSetEventCallback => exclusion::set_event_callback,
        _ if signature.effect == Effect::Allocates => allocations::allocate,
        _ if signature.effect == Effect::Frees => allocations::free,
        clReleaseCommandQueue | clEnqueueWaitForEvents => exclusion::run_command,
        _ if signature.event.is_some() => exclusion::run_command,
        _ => return None,
    })
}

/// Sees the arguments of the kernels that have [`crate::tracker::Flag::KeepsArguments`].
pub struct ArgumentCapture;

impl Observer for ArgumentCapture {
    fn handles_cancellation(&self) -> bool {
        true
    }
}

impl Interceptor for ArgumentCapture {
    fn intercepts(&self, function: Function, needs: Needs) -> bool {
        let sets_argument =
            parameter::arg_index(function).is_some() && function.signature().outputs == 0;
        is_enabled(needs) && sets_argument
    }

    fn allows_fast_path(&self, _needs: Needs) -> bool {
        true
    }

    fn intercept(&self, call: &mut Call, next: Next) {
        next.run(call);
        kernels::record_argument(call);
    }
}

/// Sees programs as the driver builds them.
pub struct ProgramCapture;

impl Observer for ProgramCapture {}

impl Interceptor for ProgramCapture {
    fn intercepts(&self, function: Function, needs: Needs) -> bool {
        is_enabled(needs) && programs::is_relevant(function)
    }

    fn intercept(&self, call: &mut Call, next: Next) {
        programs::run_call(call, next);
    }
}

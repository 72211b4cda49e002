//! Intercepts `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cl_sys as cl;

use super::objects::{self, BuildState, Program, ProgramRecord, UNKNOWN_RELEASE_COUNT};
use super::pending::{self, BUILD_FAILED, PendingBuild};
use super::request::{self, INVALID_ARGUMENTS, Request};
use super::shadow::Shadow;
use super::{Reason, get_dispatcher, storage};
use crate::api::{ObjectRef, OwnedObject, Status};
use crate::cache_store::counters::{HIT, MISS_PREFIX, NOT_STORED_PREFIX};
use crate::call::{Call, Next};
use crate::sys::{clock, exit_hook};

/// A build that ends with one of these has not changed its program.
const REJECTIONS: [Status; 3] =
    [cl::CL_INVALID_OPERATION, cl::CL_INVALID_VALUE, cl::CL_INVALID_DEVICE];

enum Lookup {
    Hit(u128, Shadow),
    /// With the key and the request, if the result can be stored.
    Miss(Option<(u128, Arc<Request>)>),
}

/// Looks up `request`, and counts the outcome. `owner` is the program, or for a link the context.
#[cold]
fn look_up(call: &Call, request: Result<(Arc<Request>, ObjectRef), Reason>) -> Lookup {
    let count_miss = |reason, storable| {
        storage::count_outcome(MISS_PREFIX, reason, 0);
        Lookup::Miss(storable)
    };
    let keyed = request.and_then(|(request, owner)| {
        let devices = request.query_devices(owner);
        let context = match call.context() {
            Some(_) => owner,
            None => owner.query_object(cl::CL_PROGRAM_CONTEXT).ok_or(INVALID_ARGUMENTS)?,
        };
        Ok((request.compute_key(&devices)?.hash, request, context, devices))
    });
    let (key, request, context, devices) = match keyed {
        Ok(keyed) => keyed,
        Err(reason) => return count_miss(reason, None),
    };
    pending::store_key(key);
    let start_time = clock::monotonic();
    let shadow = storage::find_entry(key).and_then(|entry| {
        let load = || Shadow::load(get_dispatcher(call), context, &devices, &request, entry);
        exit_hook::run_disarmed(load).ok_or("the driver rejected the binary")
    });
    match shadow {
        Ok(shadow) => {
            let saved_ns = shadow.entry.build_ns.saturating_sub(clock::monotonic() - start_time);
            storage::count_outcome(HIT, "", saved_ns);
            Lookup::Hit(key, shadow)
        }
        Err(reason) => count_miss(reason, Some((key, request))),
    }
}

fn attach_shadow(program: &Program, key: u128, shadow: Shadow) {
    let devices = shadow.request.devices.clone();
    program.start_generation(BuildState {
        key: Some(key),
        devices,
        shadow: Some(Arc::new(shadow)),
    });
}

/// Runs `build`, which ends `call` in the driver, and returns its duration.
fn time_build(call: &mut Call, build: &mut dyn FnMut(&mut Call)) -> u64 {
    let start_time = clock::monotonic();
    pending::install_exit_hook();
    exit_hook::run_disarmed(|| build(call));
    clock::monotonic() - start_time
}

/// `build` is `None` if a link has returned no program.
fn submit_build(call: &Call, build: Option<PendingBuild>) {
    match call.has_succeeded() {
        true => build.into_iter().for_each(PendingBuild::submit),
        false => storage::count_outcome(NOT_STORED_PREFIX, BUILD_FAILED, 0),
    }
}

#[cold]
pub fn build_program(call: &mut Call, next: Next) {
    let handle = call.arguments()[0];
    objects::find_program(handle).inspect(|record| pending::store_program(&record.program));
    let Some(record) = objects::find_program(handle) else { return next.run(call) };
    let (program, object) = (&record.program, record.program.get_object());
    let request = create_build_request(call, &record);
    let devices = match &request {
        Ok(request) => request.devices.clone(),
        Err(_) => object.query_sizes(cl::CL_PROGRAM_DEVICES).unwrap_or_default(),
    };
    let lookup = match program.code {
        Some(_) => look_up(call, request.map(|request| (Arc::new(request), object))),
        None => Lookup::Miss(None),
    };
    let storable = match lookup {
        Lookup::Hit(key, shadow) => {
            attach_shadow(program, key, shadow);
            call.succeed();
            return call.notify_built();
        }
        Lookup::Miss(storable) => storable,
    };
    let _kernels = restore_driver_state(&record);
    let generation = program.start_generation(BuildState { devices, ..BuildState::default() });
    let build_ns = time_build(call, &mut |call| next.run(call));
    if REJECTIONS.contains(&call.status()) {
        program.set_build(generation, record.build.clone());
    }
    if let Some((key, request)) = storable {
        let program = program.clone();
        submit_build(call, Some(PendingBuild { program, request, key, generation, build_ns }));
    }
}

#[cold]
fn create_build_request(call: &Call, record: &ProgramRecord) -> Result<Request, Reason> {
    let request = Request::from_build(call, record).ok_or(INVALID_ARGUMENTS)?;
    let (object, earlier_devices) = (record.program.get_object(), &record.build.devices);
    if !earlier_devices.iter().all(|device| request.devices.contains(device)) {
        return Err("the program is already built for another device");
    }
    let is_building = || {
        pending::has_build_status(object, &request.query_devices(object), cl::CL_BUILD_IN_PROGRESS)
    };
    if record.kernel_count > 0 || (!earlier_devices.is_empty() && is_building()) {
        return Err("the program has kernels or a running build");
    }
    Ok(request)
}

/// Gives a program that has a shadow the state that a real build would have left, so that the
/// driver decides what another build does to it. Returns stand-ins for the application's kernels.
fn restore_driver_state(record: &ProgramRecord) -> Vec<OwnedObject<'static>> {
    let (program, shadow) = (&record.program, record.build.shadow.as_ref());
    match shadow.and_then(|shadow| exit_hook::run_disarmed(|| shadow.materialize(program))) {
        Some(()) if record.kernel_count > 0 => {
            program.dispatcher.create_kernels(program.get_object())
        }
        _ => Vec::new(),
    }
}

#[cold]
pub fn link_program(call: &mut Call, next: Next) {
    let handles = call.num_input_programs().zip(call.input_programs());
    let handles = handles.and_then(|(count, list)| request::read_handles(count, list));
    let handles = handles.unwrap_or_default();
    let find_input = |&handle| {
        pending::poll_program(&objects::find_program(handle)?.program);
        objects::find_program(handle)
    };
    let inputs: Vec<_> = handles.iter().filter_map(find_input).collect();
    let context = request::query_context(call, &inputs).filter(|_| inputs.len() == handles.len());
    let request =
        context.and_then(|it| Some((Arc::new(Request::from_link(call, it, &inputs)?), it)));
    let storable = match look_up(call, request.clone().ok_or(INVALID_ARGUMENTS)) {
        Lookup::Hit(key, mut shadow) => {
            shadow.program.take().into_iter().for_each(|program| call.return_object(program));
            if let Some(program) = objects::register_program(call, None) {
                attach_shadow(&program, key, shadow);
            }
            return call.notify_built();
        }
        Lookup::Miss(storable) => storable,
    };
    let (release_count, mut needs_notification) = (UNKNOWN_RELEASE_COUNT.load(Relaxed), false);
    let build_ns = time_build(call, &mut |call| match request
        .as_ref()
        .and_then(|(request, context)| link_shadows(*context, request, &inputs))
    {
        Some(program) => {
            call.return_object(program);
            needs_notification = true;
        }
        None => {
            inputs.iter().for_each(replace_shadow_by_compilation);
            next.run(call);
        }
    });
    let is_alive =
        call.pfn_notify() == Some(0) || UNKNOWN_RELEASE_COUNT.load(Relaxed) == release_count;
    let program = (is_alive || needs_notification).then(|| objects::register_program(call, None));
    if let Some((key, request)) = storable {
        let create_build =
            |program| PendingBuild { program, request, key, generation: 0, build_ns };
        submit_build(call, program.flatten().map(create_build));
    }
    if needs_notification {
        call.notify_built();
    }
}

fn replace_shadow_by_compilation(input: &ProgramRecord) {
    let shadow = input.build.shadow.as_ref().filter(|_| input.kernel_count == 0);
    if shadow.and_then(|shadow| shadow.materialize(&input.program)).is_some() {
        input.program.start_generation(BuildState { shadow: None, ..input.build.clone() });
    }
}

/// Links with the shadow in place of each input that has one. Returns `None` if none has one, or if
/// the link fails: its status and its log must then come from the real inputs.
fn link_shadows(
    context: ObjectRef,
    request: &Request,
    inputs: &[ProgramRecord],
) -> Option<OwnedObject<'static>> {
    fn find_shadow(input: &ProgramRecord) -> Option<ObjectRef<'_>> {
        Some(input.build.shadow.as_ref()?.program.as_ref()?.as_ref())
    }
    let dispatcher = inputs.iter().find(|input| find_shadow(input).is_some())?.program.dispatcher;
    let programs =
        inputs.iter().map(|input| find_shadow(input).unwrap_or(input.program.get_object()));
    let devices = request.query_devices(context);
    dispatcher.link_programs(context, &devices, request.get_options(), &Vec::from_iter(programs))
}

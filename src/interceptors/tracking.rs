//! Keeps the tracker up to date, and emits the events of objects' lifecycles and accesses.

use cl_sys::{
    CL_KERNEL_EXEC_INFO_SVM_PTRS, CL_MEM_FLAGS, CL_MEM_SIZE, CL_MEM_USE_HOST_PTR,
    CL_QUEUE_ON_DEVICE_DEFAULT, CL_QUEUE_PROPERTIES,
};

use crate::api::constants::{CL_KERNEL_EXEC_INFO_SVM_PTRS_ARM, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL};
use crate::api::{Effect, Function, ObjectRef, ObjectType, Returns, parameter, read_sizes};
use crate::call::{Call, Event, Handle, Interceptor, Needs, Next, Observer, Pointer};
use crate::sys;
use crate::tracker::{
    self, Entry, Flag, NewObject, Release, UntrackedCreator, accesses, launches, mappings,
};

pub struct Tracking;

impl Observer for Tracking {
    fn handles_cancellation(&self) -> bool {
        true
    }
}

impl Interceptor for Tracking {
    fn intercepts(&self, function: Function, needs: Needs) -> bool {
        let signature = function.signature();
        let has_effect = signature.effect != Effect::None
            || signature.outputs != 0
            || matches!(signature.returns, Returns::Handle(_))
            || function.is_build()
            || sets_exec_info(function)
            || function == Function::clSetEventCallback
            || parameter::func_name(function).is_some();
        needs.contains(Needs::OBJECTS) && has_effect
    }

    fn allows_fast_path(&self, needs: Needs) -> bool {
        !needs.intersects(Needs::ACCESSES | Needs::MAPPINGS)
    }

    fn intercept(&self, call: &mut Call, next: Next) {
        match call.signature.effect {
            Effect::Releases => return release_object(call, next),
            Effect::Frees => free_allocations(call, next),
            _ if call.pfn_notify().is_some_and(|callback| callback != 0) => {
                forward_with_callback(call, next)
            }
            _ => next.run(call),
        }
        // Observing has ended then, but the profiling of queues must stay hidden.
        if sys::is_memory_exhausted()
            && call.signature.returns != Returns::Handle(ObjectType::Queue)
        {
            return;
        }
        if call.signature.effect == Effect::SetsArgument {
            return record_argument(call).unwrap_or_default();
        }
        if let Some(object) = call.get_created_object() {
            register_created(call, object);
        } else if let Returns::Handle(object_type) = call.signature.returns
            && call.result() != 0
        {
            tracker::register_failed_creation(call.chain, object_type, call.result());
        }
        if call.has_succeeded() {
            record_success(call);
        }
        if call.function.is_build() {
            call.emit(&Event::Built(call));
        }
    }
}

fn sets_exec_info(function: Function) -> bool {
    matches!(function, Function::clSetKernelExecInfo | Function::clSetKernelExecInfoARM)
}

/// Counts the release before the driver does: afterwards, another thread may get the same address.
fn release_object(call: &mut Call, next: Next) {
    let Some(entry) = call.get_handle(0).and_then(Handle::find_entry) else {
        return next.run(call);
    };
    let needs_site =
        entry.id().object_type != ObjectType::Event || call.chain.needs.contains(Needs::SITES);
    if entry.get_reference_count() == 1 && needs_site {
        entry.release_site.store(Some(call.capture_site()));
    }
    let is_only_implicit = entry.is_alive() && entry.get_reference_count() == 0;
    let (object, release) = (entry.downgrade(), entry.release());
    next.run(call);
    match release {
        Some(release) => finish_release(call, release),
        // The application has released a reference that another object holds.
        None if is_only_implicit && call.has_succeeded() => {
            object.upgrade().into_iter().for_each(Entry::destroy)
        }
        None => {}
    }
}

fn forward_with_callback(call: &mut Call, next: Next) {
    let object = call.event().or(call.program()).and_then(Handle::find_entry);
    object.inspect(|object| object.set_flag(Flag::HasCallback, true));
    // The callback of a link may receive the new program before it is registered.
    let _creator = (call.function == Function::clLinkProgram).then(UntrackedCreator::register);
    next.run(call);
}

fn free_allocations(call: &mut Call, next: Next) {
    // The application's callback frees the memory, or keeps it.
    if parameter::pfn_free_func(call.function).is_some_and(|index| call.arguments()[index] != 0) {
        return next.run(call);
    }
    let allocations = call.list_freed_addresses().into_iter().filter_map(tracker::find_allocation);
    let site = call.chain.needs.contains(Needs::SITES).then(|| call.capture_site());
    let allocations = allocations.inspect(|entry| entry.release_site.store(site));
    let releases: Vec<_> = allocations.filter_map(Entry::release).collect();
    next.run(call);
    releases.into_iter().for_each(|release| finish_release(call, release));
}

fn finish_release(call: &Call, release: Release) {
    if !call.has_succeeded() {
        return release.entry.upgrade().into_iter().for_each(Entry::undo_release);
    }
    let Release { identity: object, remaining_count, .. } = release;
    call.emit(&Event::Released { call, object, remaining_count });
    end_lifetimes(call, release, remaining_count == 0);
}

/// Emits the end of a released object's lifetime, and of those that it kept alive.
fn end_lifetimes(call: &Call, first: Release, mut is_last_reference: bool) {
    let release_owner = |release: &Release| release.owner?.upgrade()?.release_implicit();
    for Release { identity: object, entry, is_destroyed, .. } in
        std::iter::successors(Some(first), release_owner)
    {
        let is_memory =
            object.id.object_type.is_mem() || object.id.object_type == ObjectType::Allocation;
        if is_destroyed && is_memory && call.chain.needs.contains(Needs::MAPPINGS) {
            entry.upgrade().into_iter().for_each(mappings::remove_mappings);
        }
        // Memory is in use until its sub-buffers and images are released too.
        if if object.id.object_type.is_mem() { is_destroyed } else { is_last_reference } {
            call.emit(&Event::LifetimeEnded { call, object });
        }
        is_last_reference = false;
    }
}

fn record_argument(call: &Call) -> Option<()> {
    let kernel = tracker::find_or_register(call.chain, call.get_accepted_object(0)?);
    let slot = kernel.arguments.get_or_insert(call.arg_index()?)?;
    match call.arg_value() {
        Some(value) if value.param.is_value() => slot.set_pointer(value.address),
        value => slot.set_bytes(value.and_then(Pointer::read_bytes).unwrap_or_default()),
    }
    Some(())
}

fn record_success(call: &Call) {
    match call.signature.effect {
        Effect::Retains => {
            call.get_handle(0).and_then(Handle::find_entry).into_iter().for_each(Entry::retain)
        }
        Effect::Launches => {
            let kernel =
                parameter::kernel(call.function).and_then(|index| call.get_accepted_object(index));
            kernel.inspect(|&kernel| _ = tracker::find_or_register(call.chain, kernel));
        }
        _ if is_undescribed_creator(call) => std::mem::forget(UntrackedCreator::register()),
        _ if sets_exec_info(call.function) => record_indirect_allocations(call).unwrap_or_default(),
        _ => {}
    }
    if let Some(event) = call.get_created_event() {
        register_created(call, event);
    }
    if call.chain.needs.contains(Needs::EXPLANATIONS) {
        update_launch_history(call);
    }
    if let Some(list) =
        call.signature.counted_output.and_then(|(list, _)| call.get_pointer(list.into()))
    {
        list.read_objects().for_each(|object| record_listed(call, object));
    }
    if call.signature.event.is_some() && call.chain.needs.contains(Needs::MAPPINGS) {
        mappings::record_command(call);
    }
    if call.signature.event.is_some() && call.chain.needs.contains(Needs::ACCESSES) {
        accesses::for_each_access(call, &mut |access| call.emit(&Event::Accessed { call, access }));
    }
}

/// Returns true if `call` has returned the address of an unknown function that may create objects.
fn is_undescribed_creator(call: &Call) -> bool {
    let name = call.func_name().filter(|_| call.result() != 0).and_then(Pointer::read_bytes);
    let harmless_prefixes = ["clGet", "clSet", "clRetain", "clRelease", "clIcd", "clLog"];
    name.is_some_and(|name| {
        Function::from_name(name).is_none()
            && !harmless_prefixes.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
    })
}

fn update_launch_history(call: &Call) -> Option<()> {
    if call.function == Function::clWaitForEvents {
        let events = call.event_list()?.read_elements();
        events
            .filter_map(|it| tracker::find(ObjectType::Event, it))
            .for_each(launches::record_event_wait);
    }
    let queue = call.command_queue()?.find_entry()?;
    if call.signature.effect == Effect::Launches {
        launches::record_launch(queue, call.kernel()?.find_entry()?);
    } else if call.is_blocking() || call.signature.effect == Effect::Waits {
        launches::record_wait(queue);
    }
    launches::record_event(
        queue,
        tracker::find(ObjectType::Event, call.get_created_event()?.handle())?,
    );
    Some(())
}

/// Records an object that a call has listed in an output.
fn record_listed(call: &Call, object: ObjectRef) {
    if call.function.name().starts_with("clCreate") {
        register_created(call, object);
    } else if matches!(object.object_type(), ObjectType::Platform | ObjectType::Device) {
        tracker::find_or_register(call.chain, object);
    } else {
        // The driver may keep an object for a reason that the tracker does not count.
        tracker::find(object.object_type(), object.handle()).inspect(|entry| entry.resurrect());
    }
}

fn record_indirect_allocations(call: &Call) -> Option<()> {
    let names = [
        CL_KERNEL_EXEC_INFO_SVM_PTRS,
        CL_KERNEL_EXEC_INFO_SVM_PTRS_ARM,
        CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL,
    ];
    call.param_name().filter(|&name| names.contains(&(name as u32)))?;
    let pointers = read_sizes(call.read_accepted_param_value()?);
    let allocations =
        pointers.filter_map(tracker::find_pointer_target).map(Entry::downgrade).collect();
    let kernel = tracker::find_or_register(call.chain, call.get_accepted_object(0)?);
    kernel.with_metadata(|metadata| metadata.indirect_allocations = allocations);
    Some(())
}

fn register_created(call: &Call, object: ObjectRef) {
    // Creating the default device queue again retains the existing one.
    if object.object_type() == ObjectType::Queue
        && let Some(queue) = tracker::find(ObjectType::Queue, object.handle())
        && queue.get_reference_count() > 0
        && object
            .query_value(CL_QUEUE_PROPERTIES)
            .is_ok_and(|it: u64| it & CL_QUEUE_ON_DEVICE_DEFAULT != 0)
    {
        return queue.retain();
    }
    let new = describe_created(call, object);
    let (entry, replaced) = tracker::register(object, new);
    if call.chain.needs.contains(Needs::SITES) {
        entry.creation_site.store(Some(call.capture_site()));
    }
    if let Some(replaced) = replaced {
        end_lifetimes(call, replaced, replaced.remaining_count > 0);
    }
    match object.object_type() {
        ObjectType::Image | ObjectType::Buffer => {
            accesses::record_layout(call, object, entry, new.parent)
        }
        ObjectType::Kernel => {
            if let Some(source) = call.source_kernel().and_then(Handle::find_entry) {
                entry.arguments.copy_from(&source.arguments);
                let indirect =
                    source.read_metadata(|metadata| metadata.indirect_allocations.clone());
                entry.with_metadata(|metadata| {
                    metadata.indirect_allocations = indirect.unwrap_or_default()
                });
            }
        }
        _ => {}
    }
    if !call.chain.sinks.is_empty() {
        call.emit(&Event::Created { call, object, info: &entry.get_info() });
    }
}

/// Takes what it can from the arguments, and queries the driver for the rest.
fn describe_created(call: &Call, object: ObjectRef) -> NewObject {
    let find = |handle: Option<Handle>| handle?.find_entry().filter(|entry| entry.is_alive());
    let mut new = NewObject::default();
    match object.object_type() {
        // Events are created by the million, and threads would contend for their owner's count.
        ObjectType::Event => {}
        ObjectType::Kernel => {
            let source_program = || find(call.source_kernel())?.get_owner();
            new.parent = find(call.program()).or_else(source_program);
            new.owner = new.parent;
        }
        ObjectType::CommandBuffer => {
            let queue = call.queues().and_then(|queues| queues.read_elements().next());
            new.owner = queue.and_then(|queue| tracker::find(ObjectType::Queue, queue));
        }
        ObjectType::Device => new.parent = find(call.in_device()),
        ObjectType::Queue => {
            let device =
                parameter::device(call.function).and_then(|index| call.get_accepted_object(index));
            new.parent = device.map(|device| tracker::find_or_register(call.chain, device));
            new.owner = find(call.context());
        }
        ObjectType::Allocation => {
            (new.size, new.mem_flags) = (call.size().unwrap_or(0), call.flags().unwrap_or(0))
        }
        object_type if object_type.is_mem() => {
            // For `clImportMemoryARM`, the largest size means all of the memory.
            let size = call.size().filter(|&size| size != usize::MAX as u64);
            let region_size = || call.buffer_create_info()?.read_sizes()?.get(1).copied();
            new.size = size
                .or_else(region_size)
                .or_else(|| object.query_integer(CL_MEM_SIZE))
                .unwrap_or(0);
            new.parent = find_shared_memory(call);
            let inherited_flags = new.parent.and_then(|_| object.query_value(CL_MEM_FLAGS).ok());
            new.mem_flags =
                inherited_flags.filter(|&flags| flags != 0).or(call.flags()).unwrap_or(0);
            new.owner = new
                .parent
                .filter(|parent| parent.id().object_type.is_mem())
                .or(find(call.context()));
        }
        _ => new.owner = find(call.context()),
    }
    new
}

/// Returns the object whose memory a new memory object uses.
fn find_shared_memory(call: &Call) -> Option<&'static Entry> {
    if let Some(description) = call.image_desc() {
        // The last field of `cl_image_desc` is `mem_object`.
        return tracker::find(ObjectType::Buffer, read_sizes(description.read_bytes()?).last()?);
    }
    let uses_host_memory = call.flags()? & CL_MEM_USE_HOST_PTR != 0;
    let allocation =
        || tracker::find_allocation(call.host_ptr().filter(|_| uses_host_memory)?.address);
    call.buffer().and_then(Handle::find_entry).or_else(allocation)
}

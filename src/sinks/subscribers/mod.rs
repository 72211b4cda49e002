//! Converts events into the streams that the application's subscribers receive.

#[allow(unsafe_code)]
mod delivery;
mod objects;
#[allow(unsafe_code)]
pub mod types;

use std::ffi::{CStr, c_void};
use std::ptr::{from_ref, null};

use cl_sys::{CL_PROFILING_INFO_NOT_AVAILABLE, CL_SUCCESS};
pub use delivery::{Subscriber, is_subscribed, subscribe, unsubscribe};
use delivery::{deliver, libraries};
use types::*;

use crate::api::Status;
use crate::call::{Call, Command, Event, Needs, Observer, Sink, Timestamps};

pub struct Subscribers;

/// The streams whose objects commands access.
const ACCESSED_STREAMS: clshim_streams = CLSHIM_STREAM_BUFFERS
    | CLSHIM_STREAM_IMAGES
    | CLSHIM_STREAM_SAMPLERS
    | CLSHIM_STREAM_ALLOCATIONS;
const OBJECT_STREAMS: clshim_streams = ACCESSED_STREAMS | CLSHIM_STREAM_PROGRAMS;

impl Observer for Subscribers {
    fn start(&self) {
        libraries::load_all();
    }

    fn get_needs(&self) -> Needs {
        let needs_of_streams = [
            (CLSHIM_STREAM_CALLS, Needs::CALLS),
            (OBJECT_STREAMS, Needs::OBJECTS),
            (ACCESSED_STREAMS, Needs::ACCESSES),
            (CLSHIM_STREAM_COMMANDS, Needs::COMMANDS | Needs::EVERY_COMMAND | Needs::PROFILING),
        ];
        needs_of_streams
            .into_iter()
            .filter(|&(streams, _)| is_subscribed(streams))
            .map(|(_, needs)| needs)
            .collect()
    }

    fn handles_cancellation(&self) -> bool {
        true
    }

    fn finish(&self) {
        libraries::finish_all();
    }
}

impl Sink for Subscribers {
    fn receive(&self, event: &Event) {
        let call_event = |event_type| clshim_event::new(CLSHIM_STREAM_CALLS, event_type);
        match *event {
            Event::Begin(call) => deliver_with_call(call, call_event(CLSHIM_EVENT_BEGIN)),
            Event::End(call) => deliver_with_call(call, call_event(CLSHIM_EVENT_END)),
            Event::Created { call, object, info } => objects::deliver_creation(call, object, info),
            Event::Released { call, object, remaining_count } => {
                objects::deliver_release(call, object.id, remaining_count)
            }
            Event::LifetimeEnded { call, object } => objects::deliver_destruction(call, object.id),
            Event::Built(call) => objects::deliver_build(call),
            Event::Accessed { call, access } => objects::deliver_access(call, access),
            Event::Finished { command, outcome } => deliver_command(command, outcome),
            Event::Registered { .. } | Event::Enqueued(_) | Event::Explained { .. } => {}
        }
    }
}

/// Discards what is known of objects if no subscriber has followed them, before a new one does.
fn prepare_subscription() {
    if !is_subscribed(OBJECT_STREAMS) {
        objects::clear_states();
    }
}

/// Begins a region that has `name`, or ends one.
pub fn deliver_region(name: Option<&CStr>) {
    let event_type = if name.is_some() { CLSHIM_EVENT_BEGIN } else { CLSHIM_EVENT_END };
    let text = name.map_or(null(), CStr::as_ptr);
    deliver(&clshim_event { text, ..clshim_event::new(CLSHIM_STREAM_REGIONS, event_type) });
}

fn deliver_with_call(call: &Call, event: clshim_event) {
    let call = clshim_call {
        function: call.signature.name.as_ptr(),
        arguments: call.arguments().as_ptr(),
        argument_count: call.arguments().len() as u32,
        status: call.status(),
        result: call.result(),
        internal: from_ref(call).cast(),
    };
    deliver(&clshim_event { call: &call, ..event });
}

fn deliver_command(command: &Command, outcome: Result<Timestamps, Status>) {
    let (Timestamps { queued, start, end }, status) = match outcome {
        Ok(timestamps) => (timestamps, CL_SUCCESS),
        Err(CL_SUCCESS) => (Timestamps::default(), CL_PROFILING_INFO_NOT_AVAILABLE),
        Err(status) => (Timestamps::default(), status),
    };
    let function = command.function.signature().name.as_ptr();
    deliver(&clshim_event {
        command: &clshim_command {
            function,
            bytes: command.byte_count,
            queued,
            start,
            end,
            status,
        },
        queue: command.queue.handle as *mut c_void,
        kernel_name: command.kernel_name.map_or(null(), |name| name.as_ptr()),
        ..clshim_event::new(CLSHIM_STREAM_COMMANDS, CLSHIM_EVENT_FINISHED)
    });
}

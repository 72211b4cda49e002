//! The user events that were never set, and what waits for them.

use std::collections::BTreeMap;

use clshim::api::{Function, ObjectType};
use clshim::format::{Mark, Value};

use super::summarize::{Summarize, SummaryContext};
use crate::events::*;
use crate::summary::{Summary, Termination, UnsetUserEvent};

/// The key is a process and an event's id.
#[derive(Default)]
pub struct UserEventAnalyzer(BTreeMap<(usize, u64), UserEvent>);

struct UserEvent {
    creation_time: u64,
    stack: Option<StackId>,
    /// The kernels and functions that have it in a wait list.
    waiters: Vec<OperationId>,
}

impl UserEventAnalyzer {
    fn add_waiter(&mut self, call: &Call, waiter: OperationId) {
        if self.0.is_empty() {
            return;
        }
        for id in call.list_input_ids(ObjectType::Event) {
            let event = self.0.get_mut(&(call.process, id));
            if let Some(event) = event.filter(|event| !event.waiters.contains(&waiter)) {
                event.waiters.push(waiter);
            }
        }
    }
}

impl Analyzer for UserEventAnalyzer {
    fn on_call(&mut self, call: &Call, _: &Catalog) {
        match call.function {
            Function::clCreateUserEvent => {
                if let Some(Value::Object(event)) = call.outputs.last() {
                    let (creation_time, stack) = (call.start_time, call.stack);
                    let info = UserEvent { creation_time, stack, waiters: Vec::new() };
                    self.0.insert((call.process, event.id), info);
                }
            }
            Function::clSetUserEventStatus if !call.has_failed() => {
                for id in call.list_input_ids(ObjectType::Event) {
                    self.0.remove(&(call.process, id));
                }
            }
            function if call.status.is_none() && clshim::format::has_call_site(function) => {
                self.add_waiter(call, function as usize)
            }
            _ => {}
        }
    }

    fn on_enqueue(&mut self, Enqueue { command, call }: &Enqueue, _: &Catalog) {
        self.add_waiter(call, command.operation);
    }

    fn on_object_change(&mut self, change: &ObjectChange, _: &Catalog) {
        let key = (change.memory.process, change.object.id);
        if !change.is_creation
            && change.object.object_type == ObjectType::Event
            && self.0.get(&key).is_some_and(|event| event.waiters.is_empty())
        {
            self.0.remove(&key);
        }
    }

    /// The call that sets an event during a pause is not recorded.
    fn on_mark(&mut self, event: &ThreadMark, _: &Catalog) {
        if event.mark == Mark::Pause {
            self.0.retain(|&(process, _), _| process != event.process);
        }
    }
}

impl Summarize for UserEventAnalyzer {
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        let catalog = context.catalog;
        for ((process, id), event) in self.0 {
            let process = &catalog.processes[process];
            if !event.waiters.is_empty() && process.termination != Termination::Unknown {
                let get_name = |&waiter: &OperationId| catalog.operations[waiter].name.clone();
                summary.unset_user_events.push(UnsetUserEvent {
                    pid: process.pid,
                    event: id,
                    since_ns: event.creation_time,
                    site: context.stacks.find_call_site(event.stack),
                    waiters: event.waiters.iter().map(get_name).collect(),
                });
            }
        }
    }
}

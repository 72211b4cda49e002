//! The calls that never returned, and the commands that nothing shows to have completed.

use std::collections::{BTreeMap, VecDeque};

use cl_sys::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROPERTIES, CL_SUCCESS};
use clshim::api::{Function, ObjectType};
use clshim::format::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::summarize::{Summarize, SummaryContext};
use crate::events::*;
use crate::summary::{CallInFlight, CommandsInFlight, Process, Summary, Termination};

/// The number of unsampled commands per queue that can be listed as in flight.
const MAX_UNSAMPLED_COUNT: usize = 1024;
/// The commands of older waits have had their times collected, or have been discarded.
const MAX_AWAITED_EVENT_COUNT: usize = 1 << 14;

#[derive(Default)]
pub struct InFlightAnalyzer {
    processes: Vec<ProcessQueues>,
    calls: Vec<CallInFlight>,
    commands: Vec<CommandsInFlight>,
}

#[derive(Default)]
struct ProcessQueues {
    queues: FxHashMap<u64, Queue>,
    /// The latest events for which `clWaitForEvents` has returned.
    awaited_events: VecDeque<u64>,
}

#[derive(Default)]
struct Queue {
    is_out_of_order: bool,
    /// The latest unsampled commands that are not known to have completed.
    unsampled: VecDeque<Command>,
}

impl Analyzer for InFlightAnalyzer {
    fn on_call(&mut self, call: &Call, catalog: &Catalog) {
        let process = get_or_extend(&mut self.processes, call.process);
        match (call.status, call.function) {
            // After a gap, the return may be missing only from the recording.
            (None, _) if catalog.processes[call.process].termination == Termination::Unknown => {}
            (None, _) => self.calls.push(describe_open_call(call, catalog)),
            (Some(CL_SUCCESS), Function::clFinish) => process.finish_queue(call),
            (Some(CL_SUCCESS), Function::clWaitForEvents) => process.add_awaited_events(call),
            (
                Some(_),
                Function::clCreateCommandQueue
                | Function::clCreateCommandQueueWithProperties
                | Function::clCreateCommandQueueWithPropertiesKHR,
            ) => process.add_queue(call),
            _ => {}
        }
    }

    fn on_enqueue(&mut self, &Enqueue { command, .. }: &Enqueue, _: &Catalog) {
        let queue = self.processes[command.process].queues.entry(command.queue).or_default();
        if !command.is_sampled {
            if queue.unsampled.len() == MAX_UNSAMPLED_COUNT {
                queue.unsampled.pop_front();
            }
            queue.unsampled.push_back(*command);
        }
        if command.is_blocking && !queue.is_out_of_order {
            queue.complete_until(command.call_start_time);
        }
    }

    fn on_command_result(&mut self, result: &CommandResult, _: &Catalog) {
        let &CommandResult { command, outcome } = result;
        if !matches!(outcome, Outcome::Unobserved)
            && let Some(queue) = self.processes[command.process].queues.get_mut(&command.queue)
            && !queue.is_out_of_order
        {
            queue.complete_until(command.call_start_time);
        }
    }

    fn on_object_change(&mut self, change: &ObjectChange, _: &Catalog) {
        if change.object.object_type == ObjectType::Queue && !change.is_creation {
            let process = get_or_extend(&mut self.processes, change.memory.process);
            process.queues.remove(&change.object.id);
        }
    }

    fn on_process_end(&mut self, end: &ProcessEnd, catalog: &Catalog) {
        let process = std::mem::take(get_or_extend(&mut self.processes, end.process));
        let Process { pid, termination, .. } = catalog.processes[end.process];
        let mut groups = BTreeMap::new();
        for Command { queue, operation, call_start_time, .. } in
            process.list_incomplete(end.pending_commands, termination)
        {
            let group = groups.entry((queue, operation)).or_insert_with(|| {
                let name = catalog.operations[operation].name.clone();
                CommandsInFlight { pid, queue, name, count: 0, since_ns: call_start_time }
            });
            group.count += 1;
            group.since_ns = group.since_ns.min(call_start_time);
        }
        let first_index = self.commands.len();
        self.commands.extend(groups.into_values());
        self.commands[first_index..].sort_by_key(|group| group.since_ns);
    }
}

impl Summarize for InFlightAnalyzer {
    fn summarize(self, summary: &mut Summary, _: &mut SummaryContext) {
        (summary.calls_in_flight, summary.commands_in_flight) = (self.calls, self.commands);
    }
}

fn describe_open_call(call: &Call, catalog: &Catalog) -> CallInFlight {
    let mut line = Vec::new();
    call.write_line(catalog, &mut line);
    CallInFlight {
        pid: catalog.processes[call.process].pid,
        thread: call.thread,
        function: call.function.name(),
        since_ns: call.start_time,
        text: String::from_utf8_lossy_owned(line),
    }
}

impl ProcessQueues {
    fn add_queue(&mut self, creation: &Call) {
        let Some(Value::Object(queue)) = creation.outputs.last() else { return };
        // The properties follow the context and the device, as a bit field or a list of pairs.
        let inputs: Vec<_> = creation.inputs.skip(2).collect();
        let name = Value::Number(CL_QUEUE_PROPERTIES.into());
        let bits = match &inputs[..] {
            [Value::List(_), pairs @ ..] => {
                pairs.as_chunks().0.iter().find(|[key, _]| *key == name).map(|[_, value]| value)
            }
            bits => bits.first(),
        };
        if let Some(Value::Number(bits)) = bits {
            self.queues.entry(queue.id).or_default().is_out_of_order =
                bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0;
        }
    }

    fn finish_queue(&mut self, call: &Call) {
        if let Some(Value::Object(queue)) = call.get_input(0)
            && let Some(queue) = self.queues.get_mut(&queue.id)
        {
            queue.complete_until(call.start_time);
        }
    }

    fn add_awaited_events(&mut self, call: &Call) {
        for value in call.inputs {
            let Value::Object(event) = value else { continue };
            if self.awaited_events.len() == MAX_AWAITED_EVENT_COUNT {
                self.awaited_events.pop_front();
            }
            self.awaited_events.push_back(event.id);
        }
    }

    /// Returns the commands for which the process did not wait, directly or through a later command
    /// on an in-order queue.
    fn list_incomplete(&self, pending: &[Command], termination: Termination) -> Vec<Command> {
        if termination == Termination::Unknown {
            return Vec::new();
        }
        let unsampled = self.queues.values().flat_map(|queue| &queue.unsampled);
        let unsampled = unsampled.filter(|_| termination == Termination::Abrupt);
        let awaited_events: FxHashSet<_> = self.awaited_events.iter().collect();
        let (completed, mut incomplete): (Vec<_>, Vec<Command>) = (pending.iter())
            .chain(unsampled)
            .partition(|command| command.is_blocking || awaited_events.contains(&command.event));
        let mut completed_until = FxHashMap::default();
        for command in completed {
            if self.queues.get(&command.queue).is_some_and(|queue| !queue.is_out_of_order) {
                let time = completed_until.entry(command.queue).or_insert(0);
                *time = command.call_start_time.max(*time);
            }
        }
        incomplete.retain(|command| {
            completed_until.get(&command.queue).is_none_or(|&time| command.call_start_time > time)
        });
        incomplete
    }
}

impl Queue {
    /// Removes the commands whose calls started up to `time`.
    fn complete_until(&mut self, time: u64) {
        while self.unsampled.pop_front_if(|command| command.call_start_time <= time).is_some() {}
    }
}

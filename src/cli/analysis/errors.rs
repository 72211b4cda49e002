//! Failed calls, and commands that failed on the device, grouped by status and call site.

use std::collections::BTreeMap;

use clshim::api::{Group, Status};
use clshim::format::Annotation;
use rustc_hash::FxHashMap;

use super::summarize::{Summarize, SummaryContext};
use crate::events::{Analyzer, Call, Catalog, CommandResult, OperationId, Outcome, StackId};
use crate::summary::{ErrorGroup, Summary};

const FAILED_COMMAND_EXPLANATION: &str =
    "The command was enqueued, but it failed, or an event that it waited for did.";

/// The last field is true for a routine failure.
type ErrorKey = (OperationId, Status, Option<StackId>, bool);

/// Has the count of each error, with the time and the explanation of its first occurrence.
#[derive(Default)]
pub struct ErrorAnalyzer(FxHashMap<ErrorKey, ErrorGroup>);

impl ErrorAnalyzer {
    fn add_error(&mut self, key: ErrorKey, time: u64, explanation: &str) {
        let group = self.0.entry(key).or_default();
        if group.count == 0 {
            (group.first_ns, group.explanation) = (time, explanation.into());
        }
        group.count += 1;
    }
}

impl Analyzer for ErrorAnalyzer {
    fn on_call(&mut self, call: &Call, _: &Catalog) {
        if let Some(status) = call.status.filter(|_| call.has_failed()) {
            let stack = call.explanation.and_then(|explanation| explanation.stack);
            let is_routine = call.annotation == Some(Annotation::RoutineFailure);
            let key = (call.function as usize, status, stack, is_routine);
            self.add_error(key, call.start_time, call.explanation_text());
        }
    }

    fn on_command_result(&mut self, result: &CommandResult, _: &Catalog) {
        let &CommandResult { command, outcome } = result;
        if let Outcome::Failed(status) = outcome {
            let key = (command.operation, status, command.stack, false);
            self.add_error(key, command.call_start_time, FAILED_COMMAND_EXPLANATION);
        }
    }
}

impl Summarize for ErrorAnalyzer {
    /// Lists the earliest error first, as the likely cause of the others. Queries come last,
    /// because applications use them to probe for features.
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        let mut errors: Vec<_> = self.0.into_iter().collect();
        errors.sort_by_key(|(key, group)| (group.first_ns, *key));
        let mut group_indices = BTreeMap::new();
        for ((operation, status, stack, is_routine), group) in errors {
            let groups =
                if is_routine { &mut summary.unanswered_queries } else { &mut summary.errors };
            let site = context.stacks.find_call_site(stack);
            let index = *group_indices
                .entry((operation, status, site.clone(), is_routine))
                .or_insert(groups.len());
            if let Some(earlier) = groups.get_mut(index) {
                earlier.count += group.count;
                continue;
            }
            // PoCL reports -1 for every failed command, and does not mean CL_DEVICE_NOT_FOUND.
            let has_name = status != -1 || group.explanation != FAILED_COMMAND_EXPLANATION;
            let status_name = Group::get_status_name(status).filter(|_| has_name);
            let name = context.catalog.operations[operation].name.clone();
            groups.push(ErrorGroup { name, status, status_name, site, ..group });
        }
        summary.errors.sort_by_key(|group| group.name.starts_with("clGet"));
    }
}

//! The time of commands, waits and builds, by the line that made the call and by its callers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use clshim::api::Effect;

use super::summarize::{DeviceTimeTotal, Summarize, SummaryContext, accumulate};
use crate::events::*;
use crate::summary::{CallTotals, CallerStats, LineStats, Summary};

#[derive(Default)]
pub struct LineAnalyzer(
    rustc_hash::FxHashMap<(StackId, OperationId), (CallTotals, DeviceTimeTotal)>,
);

impl LineAnalyzer {
    fn add_call(&mut self, call: &Call, operation: OperationId, bytes: u64) {
        let Some(stack) = call.stack else { return };
        let (host_ns, first_ns) = (call.duration(), call.start_time);
        let totals = CallTotals { count: 1, host_ns, bytes, first_ns, ..CallTotals::default() };
        add_totals(&mut self.0.entry((stack, operation)).or_default().0, &totals);
    }
}

impl Analyzer for LineAnalyzer {
    fn on_call(&mut self, call: &Call, _: &Catalog) {
        let signature = call.function.signature();
        let is_wait = signature.effect == Effect::Waits && signature.event.is_none();
        if call.status.is_some() && (is_wait || call.function.is_build()) {
            self.add_call(call, call.function as usize, 0);
        }
    }

    fn on_enqueue(&mut self, Enqueue { command, call }: &Enqueue, _: &Catalog) {
        self.add_call(call, command.operation, command.bytes);
    }

    fn on_command_result(&mut self, result: &CommandResult, catalog: &Catalog) {
        if let Some(stack) = result.command.stack {
            self.0
                .entry((stack, result.command.operation))
                .or_default()
                .1
                .add_result(result, catalog);
        }
    }
}

impl Summarize for LineAnalyzer {
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        let (mut lines, mut callers) = (BTreeMap::new(), BTreeMap::new());
        for ((stack, operation), (mut totals, device_time)) in self.0 {
            (totals.device_ns, totals.estimated) = device_time.estimate_total(context);
            let Some(site) = context.stacks.find_call_site(Some(stack)) else { continue };
            let name = &context.catalog.operations[operation].name;
            add_totals(lines.entry((site, name)).or_default(), &totals);
            for caller in context.stacks.list_callers(stack) {
                add_totals(callers.entry(caller).or_default(), &totals);
            }
        }
        let get_cost = |totals: &CallTotals| Reverse(totals.host_ns.max(totals.device_ns));
        let lines = lines.into_iter().map(|((site, name), totals)| LineStats {
            site,
            name: name.clone(),
            totals,
        });
        summary.lines = lines.collect();
        summary.lines.sort_by_key(|line| get_cost(&line.totals));
        summary.callers =
            callers.into_iter().map(|(site, totals)| CallerStats { site, totals }).collect();
        summary.callers.sort_by_key(|caller| get_cost(&caller.totals));
    }
}

fn add_totals(sum: &mut CallTotals, other: &CallTotals) {
    sum.first_ns = if sum.count == 0 { other.first_ns } else { sum.first_ns.min(other.first_ns) };
    sum.count += other.count;
    sum.estimated |= other.estimated;
    accumulate(&mut sum.host_ns, other.host_ns);
    accumulate(&mut sum.device_ns, other.device_ns);
    accumulate(&mut sum.bytes, other.bytes);
}

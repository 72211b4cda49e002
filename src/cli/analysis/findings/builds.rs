//! Detects long builds, and builds of a source that was built before with the same options and devices.

use clshim::api::{Function, ObjectType, Returns};
use clshim::format::{Object, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Occurrences, Rule};
use crate::analysis::summarize::{Summarize, SummaryContext};
use crate::events::*;
use crate::summary::{FindingKind, Summary};
use crate::units::{format_count, format_duration};

const REPEATED_RULE: Rule = Rule {
    kind: FindingKind::RepeatedBuild,
    min_count: 1,
    min_saving_ns: 1_000_000,
    format_evidence: |it| {
        format!(
            "{} repeated an earlier one with the same source and options.",
            format_count(it.count, "build")
        )
    },
    fix: "Build the program once, and keep it and its kernels.",
};

const LONG_RULE: Rule = Rule {
    kind: FindingKind::LongBuilds,
    min_count: 1,
    min_saving_ns: 2_000_000_000,
    format_evidence: |it| {
        format!("{} took {}.", format_count(it.count, "build"), format_duration(it.saving_ns))
    },
    fix: "Run with `--cache`, or set CLSHIM_BUILD_CACHE=1, so that later runs load the binaries.",
};

#[derive(Default)]
pub struct BuildDetector {
    /// The devices of each live context and program, by process. Empty for a device type.
    devices: FxHashMap<(usize, Object), Vec<u64>>,
    /// The process, function, program and devices of each successful build.
    builds: FxHashSet<(usize, OperationId, ProgramIdentity, Vec<u64>)>,
    repeats: FxHashMap<Option<StackId>, Occurrences>,
    /// The process and the id of each live program from a binary, which no cache builds faster.
    binary_programs: FxHashSet<(usize, u64)>,
    cacheable_builds: FxHashMap<Option<StackId>, Occurrences>,
}

impl BuildDetector {
    /// Returns the devices that `call` lists, or else those of its context or program.
    fn list_devices(&self, call: &Call) -> Vec<u64> {
        let listed: Vec<_> = call.list_input_ids(ObjectType::Device).collect();
        match call.get_input(0) {
            Some(Value::Object(owner)) if listed.is_empty() => {
                self.devices.get(&(call.process, owner)).cloned().unwrap_or_default()
            }
            _ => listed,
        }
    }

    fn add_build(&mut self, call: &Call, catalog: &Catalog) -> Option<()> {
        let identity = &catalog.programs.find(call.process, call.get_built_program()?)?.identity;
        identity.source_hash?;
        let key = (call.process, call.function as usize, identity.clone(), self.list_devices(call));
        if !self.builds.insert(key) {
            self.repeats.entry(call.stack).or_default().add(call.start_time, 0, call.duration());
        }
        Some(())
    }
}

impl Analyzer for BuildDetector {
    fn on_call(&mut self, call: &Call, catalog: &Catalog) {
        if let Returns::Handle(ObjectType::Context | ObjectType::Program) =
            call.function.signature().returns
            && let Some(Value::Object(created)) = call.outputs.last()
        {
            self.devices.insert((call.process, created), self.list_devices(call));
            if call.function == Function::clCreateProgramWithBinary {
                self.binary_programs.insert((call.process, created.id));
            }
        }
        if call.function.is_build() && call.has_succeeded() {
            self.add_build(call, catalog);
            let is_binary = |id| self.binary_programs.contains(&(call.process, id));
            if !call.get_built_program().is_some_and(is_binary) {
                let builds = self.cacheable_builds.entry(call.stack).or_default();
                builds.add(call.start_time, 0, call.duration());
            }
        }
    }

    fn on_object_change(&mut self, change: &ObjectChange, _: &Catalog) {
        if !change.is_creation
            && matches!(change.object.object_type, ObjectType::Context | ObjectType::Program)
        {
            self.devices.remove(&(change.memory.process, change.object));
            if change.object.object_type == ObjectType::Program {
                self.binary_programs.remove(&(change.memory.process, change.object.id));
            }
        }
    }
}

impl Summarize for BuildDetector {
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        REPEATED_RULE.report_findings(self.repeats.into_iter().collect(), summary, context);
        LONG_RULE.report_findings(self.cacheable_builds.into_iter().collect(), summary, context);
    }
}

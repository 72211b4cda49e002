//! The time spent building, compiling and linking programs, and fetching their binaries.

use std::cmp::Reverse;

use cl_sys::{CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES};
use clshim::api::{Function, ObjectType};
use clshim::format::Value;

use super::summarize::{Summarize, SummaryContext, accumulate};
use crate::events::{Analyzer, Call, Catalog, StackId};
use crate::summary::{Build, BuildStats, Summary};

const MAX_LISTED_BUILD_COUNT: usize = 10;
/// At this count the faster half of the builds is discarded.
const MAX_KEPT_BUILD_COUNT: usize = 4096;

#[derive(Default)]
pub struct BuildAnalyzer {
    stats: BuildStats,
    /// Each build with its process and its stack.
    builds: Vec<(usize, Option<StackId>, Build)>,
}

impl BuildAnalyzer {
    fn add_build(&mut self, call: &Call, catalog: &Catalog) {
        let options = match call.find_input("options") {
            Some(Value::Bytes(options)) => String::from_utf8_lossy(options).into(),
            _ => String::new(),
        };
        self.stats.count += 1;
        self.stats.failed += u64::from(call.has_failed());
        accumulate(&mut self.stats.total_ns, call.duration());
        if self.builds.len() == MAX_KEPT_BUILD_COUNT {
            self.keep_slowest(MAX_KEPT_BUILD_COUNT / 2);
        }
        let build = Build {
            pid: catalog.processes[call.process].pid,
            program: call.get_built_program(),
            options,
            duration_ns: call.duration(),
            ..Build::default()
        };
        self.builds.push((call.process, call.stack, build));
    }

    /// A driver may compile only when it is asked for a binary or its size.
    fn add_fetch(&mut self, call: &Call) {
        accumulate(&mut self.stats.total_ns, call.duration());
        accumulate(&mut self.stats.fetch_ns, call.duration());
        let key = (call.process, call.list_input_ids(ObjectType::Program).next());
        let found =
            self.builds.iter_mut().rfind(|(process, _, build)| (*process, build.program) == key);
        if let Some((.., build)) = found {
            accumulate(&mut build.duration_ns, call.duration());
        }
    }

    fn keep_slowest(&mut self, count: usize) {
        self.builds.sort_by_key(|(.., build)| Reverse(build.duration_ns));
        self.builds.truncate(count);
    }
}

impl Analyzer for BuildAnalyzer {
    fn on_call(&mut self, call: &Call, catalog: &Catalog) {
        let is_queried = |name: u32| call.get_input(1) == Some(Value::Number(name.into()));
        match call.function {
            _ if call.status.is_none() => {}
            function if function.is_build() => self.add_build(call, catalog),
            Function::clGetProgramInfo
                if is_queried(CL_PROGRAM_BINARIES) || is_queried(CL_PROGRAM_BINARY_SIZES) =>
            {
                self.add_fetch(call)
            }
            _ => {}
        }
    }
}

impl Summarize for BuildAnalyzer {
    fn summarize(mut self, summary: &mut Summary, context: &mut SummaryContext) {
        self.keep_slowest(MAX_LISTED_BUILD_COUNT);
        let catalog = context.catalog;
        for (process, stack, build) in self.builds {
            let program = build.program.and_then(|id| catalog.programs.find(process, id));
            let kernels = program.iter().flat_map(|program| &program.kernels);
            let kernels = kernels.map(|&kernel| catalog.operations[kernel].name.clone()).collect();
            let site = context.stacks.find_call_site(stack);
            self.stats.slowest.push(Build { kernels, site, ..build });
        }
        summary.builds = self.stats;
    }
}

//! The call count and host time of each OpenCL function.

use std::cmp::Reverse;

use clshim::api::Function;

use super::summarize::{Summarize, SummaryContext, accumulate};
use crate::events::{Analyzer, Call, Catalog, get_or_extend};
use crate::summary::{FunctionStats, Summary};

#[derive(Default)]
pub struct FunctionAnalyzer {
    /// Indexed by `Function as usize`.
    functions: Vec<FunctionStats>,
}

impl Analyzer for FunctionAnalyzer {
    fn on_call(&mut self, call: &Call, _: &Catalog) {
        let stats = get_or_extend(&mut self.functions, call.function as usize);
        stats.count += 1;
        if let Some(status) = call.status {
            stats.failed += u64::from(status != cl_sys::CL_SUCCESS);
            accumulate(&mut stats.total_ns, call.duration());
            stats.max_ns = stats.max_ns.max(call.duration());
        }
    }
}

impl Summarize for FunctionAnalyzer {
    fn summarize(self, summary: &mut Summary, _: &mut SummaryContext) {
        for (function, stats) in Function::ALL.into_iter().zip(self.functions) {
            if stats.count > 0 {
                summary.functions.push(FunctionStats { name: function.name(), ..stats });
            }
        }
        summary.functions.sort_by_key(|stats| Reverse(stats.total_ns));
    }
}

//! The totals of each region that the application has named, including its nested regions.

use std::cmp::Reverse;

use super::summarize::{DeviceTimeTotal, Summarize, SummaryContext, accumulate};
use crate::events::{Analyzer, Call, Catalog, Category, CommandResult, RegionSpan, get_or_extend};
use crate::summary::{RegionStats, Summary};

#[derive(Default)]
pub struct RegionAnalyzer {
    /// Indexed by `RegionId`, and without the nested regions.
    regions: Vec<(RegionStats, DeviceTimeTotal)>,
}

impl Analyzer for RegionAnalyzer {
    fn on_call(&mut self, call: &Call, _: &Catalog) {
        if let Some(region) = call.region
            && let Some(bytes) = call.get_copied_bytes()
        {
            accumulate(&mut get_or_extend(&mut self.regions, region).0.bytes, bytes);
        }
    }

    fn on_command_result(&mut self, result: &CommandResult, catalog: &Catalog) {
        let Some(region) = result.command.region else { return };
        let (stats, device_time) = get_or_extend(&mut self.regions, region);
        let category = catalog.operations[result.command.operation].category;
        stats.launches += u64::from(category == Category::Kernel);
        accumulate(&mut stats.bytes, result.command.bytes);
        device_time.add_result(result, catalog);
    }

    fn on_region_end(&mut self, span: &RegionSpan, _: &Catalog) {
        let (stats, _) = get_or_extend(&mut self.regions, span.region);
        stats.count += 1;
        accumulate(&mut stats.host_ns, span.end_time - span.start_time);
    }
}

impl Summarize for RegionAnalyzer {
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        let (catalog, regions) = (context.catalog, &mut summary.regions);
        for ((mut stats, device_time), info) in self.regions.into_iter().zip(&catalog.regions) {
            stats.name = info.name.clone();
            (stats.device_ns, stats.estimated) = device_time.estimate_total(context);
            for ancestor in catalog.list_ancestors(info.parent) {
                let ancestor = &mut regions[ancestor];
                stats.within.insert(0, ancestor.name.clone());
                accumulate(&mut ancestor.device_ns, stats.device_ns);
                accumulate(&mut ancestor.bytes, stats.bytes);
                ancestor.launches += stats.launches;
                ancestor.estimated |= stats.estimated;
            }
            regions.push(stats);
        }
        regions.retain(|region| region.count > 0);
        regions.sort_by_key(|region| Reverse(region.host_ns));
    }
}

//! The `leaks` check: objects and mappings that remain at exit.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::{Checks, Finding, is_enabled};
use crate::api::{Effect, Function, ObjectType};
use crate::call::{Call, Handle, Interceptor, Needs, Next, Observer};
use crate::callsite::CallSite;
use crate::sys;
use crate::tracker::mappings::{self, Mapping};
use crate::tracker::{self, Entry, Flag};

pub struct LeakCheck;

/// The process that owns the objects. A forked child has copies that it must not release.
static OWNER_PROCESS_ID: AtomicU32 = AtomicU32::new(0);

impl Observer for LeakCheck {
    fn start(&self) {
        if super::load_enabled_checks().contains(Checks::LEAKS) {
            OWNER_PROCESS_ID.store(std::process::id(), Relaxed);
            sys::set_final_handler(report_leaks);
        }
    }

    fn get_needs(&self) -> Needs {
        if is_enabled(Checks::LEAKS) { Needs::SITES | Needs::MAPPINGS } else { Needs::empty() }
    }
}

impl Interceptor for LeakCheck {
    fn intercepts(&self, function: Function, needs: Needs) -> bool {
        is_enabled(Checks::LEAKS)
            && needs.contains(Needs::MAPPINGS)
            && (function == Function::clReleaseMemObject
                || function.signature().effect == Effect::Frees)
    }

    fn intercept(&self, call: &mut Call, next: Next) {
        let released: Vec<_> = match call.memobj() {
            Some(memory) => Handle::find_entry(memory).into_iter().collect(),
            None => call
                .list_freed_addresses()
                .into_iter()
                .filter_map(tracker::find_allocation)
                .collect(),
        };
        for entry in released.into_iter().filter(|entry| entry.get_reference_count() == 1) {
            let shared = mappings::find_mappings(entry.get_layout().root.id);
            for mapping in shared.into_iter().filter(|mapping| mapping.object.id == entry.id()) {
                report_mapping(&mapping, Some(call.capture_site()));
            }
        }
        next.run(call);
    }
}

fn report_leaks() {
    // The tracker has missed releases if the checks have ended early.
    if OWNER_PROCESS_ID.load(Relaxed) != std::process::id() || sys::is_memory_exhausted() {
        return;
    }
    let mut groups: FxHashMap<_, (&CallSite, &Entry, u64)> = FxHashMap::default();
    for entry in tracker::list_live_objects() {
        let object_type = entry.id().object_type;
        let is_held = entry.get_reference_count() > 0 && !entry.has_flag(Flag::External);
        // A command buffer owns its commands.
        if let Some(site) =
            entry.creation_site.load().filter(|_| is_held && object_type != ObjectType::Command)
        {
            let (_, first, count) =
                groups.entry((site.id, object_type)).or_insert((site, entry, 0));
            *count += 1;
            if entry.id() < first.id() {
                *first = entry;
            }
        }
    }
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_cached_key(|(site, ..)| Some(site.id as usize));
    groups.into_iter().for_each(|(site, first, count)| report_objects(site, first, count));
    mappings::list_mappings().iter().for_each(|mapping| report_mapping(mapping, None));
}

/// Reports `object_count` objects of one type that were created at `site`.
fn report_objects(site: &'static CallSite, first: &Entry, object_count: u64) {
    // Another thread may have released it since.
    let (id, count) = (first.id(), first.get_reference_count().max(1));
    let size = if first.size() > 0 { format!(" of {} bytes", first.size()) } else { String::new() };
    let finding = Finding {
        check: Checks::LEAKS,
        kind: "object",
        subject: id.object_type.name().into(),
        message: format!("{id}{size} remains at exit with a reference count of {count}"),
        site,
        related: Vec::new(),
        fix: match id.object_type {
            ObjectType::Allocation => "Free it after its last use.",
            _ => "Release it after its last use, and once more for each retain.",
        }
        .into(),
    };
    finding.report_occurrences(object_count);
}

fn report_mapping(mapping: &Mapping, release_site: Option<&'static CallSite>) {
    let (id, bytes) = (mapping.object.id, mapping.region.get_bounds());
    let time = if release_site.is_some() { "its release" } else { "exit" };
    let finding = Finding {
        check: Checks::LEAKS,
        kind: "mapping",
        subject: String::new(),
        message: format!("{} bytes of {id} are still mapped at {time}", bytes.end - bytes.start),
        site: mapping.site,
        related: release_site
            .map(|site| (format!("{id} was released"), site))
            .into_iter()
            .collect(),
        fix: "Unmap the pointer after its last use.".into(),
    };
    finding.report();
}

//! Decides whether two unordered accesses race, and describes the race.

use std::ops::Range;

use super::commands::{Extent, Origin};
use crate::format::Object;
use crate::format::text::to_printable;
use crate::interceptors::check::finding::POSSIBLE_RACE;
use crate::interceptors::check::source::Usage;
use crate::interceptors::check::{Checks, Finding};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// Only a kernel knows which bytes it uses.
    UnknownBytes,
    /// Only a kernel knows whether it writes.
    UnknownWrite,
    Certain,
}

/// Rates two accesses that may use the same `bytes`, and of which one may write. Returns `None` for
/// the usual ways to share an object: atomic functions, and a separate offset for each launch.
pub fn rate_conflict(first: &Origin, second: &Origin, bytes: &Range<u64>) -> Option<Certainty> {
    let usages = [first.usage, second.usage];
    if usages == [Usage::Atomic; 2] {
        return None;
    }
    let covers = |outer: &Origin, inner: &Origin| {
        outer.extent == Extent::Exact
            && outer.bounds[0] <= inner.bounds[0]
            && inner.bounds[1] <= outer.bounds[1]
    };
    let is_overlap_certain = match (first.extent, second.extent) {
        (Extent::Exact, Extent::Exact) => true,
        _ if covers(first, second) || covers(second, first) => true,
        (Extent::Unlocated, _) | (_, Extent::Unlocated) => return None,
        (Extent::Exact, _) => bytes.start == second.bounds[0],
        (_, Extent::Exact) => bytes.start == first.bounds[0],
        _ if first.bounds[0] != second.bounds[0] => return None,
        // The launches of one kernel can divide the object through a scalar argument.
        _ => !(second.takes_values && first.kernel_name == second.kernel_name),
    };
    Some(match usages.into_iter().max() {
        _ if !is_overlap_certain => Certainty::UnknownBytes,
        Some(Usage::Unknown) => Certainty::UnknownWrite,
        _ => Certainty::Certain,
    })
}

fn format_name(origin: &Origin) -> String {
    let kernel_name =
        origin.kernel_name.map(|name| format!(" \"{}\"", to_printable(name.as_bytes())));
    format!("{}{}", origin.function.name(), kernel_name.unwrap_or_default())
}

fn describe_access(origin: &Origin) -> String {
    let argument = origin.argument_index.map_or_default(|index| format!(" (argument {index})"));
    let verb = match origin.usage {
        Usage::Read => "reads",
        Usage::Unknown => "may write",
        Usage::Atomic | Usage::Write => "writes",
    };
    format!("{} on {} {verb} {}{argument}", format_name(origin), origin.queue, origin.object)
}

pub fn describe_race(
    [first, second]: [&Origin; 2],
    certainty: Certainty,
    root: Object,
    bytes: Range<u64>,
) -> Finding {
    let event = first.event.map_or("an event of the earlier command".into(), |event| {
        format!("{event}, the earlier command's event,")
    });
    let alternative = if first.queue == second.queue {
        "enqueue a barrier between them"
    } else {
        "enqueue both on one in-order queue"
    };
    let (kind, remark) = match (certainty, first.usage, second.usage) {
        (Certainty::UnknownBytes, ..) => {
            (POSSIBLE_RACE, " If they use separate bytes, sub-buffers show that.")
        }
        (Certainty::UnknownWrite, ..) => {
            (POSSIBLE_RACE, " If the kernel only reads, declare its parameter const.")
        }
        (_, Usage::Read | Usage::Unknown, _) => ("write-after-read", ""),
        (.., Usage::Read | Usage::Unknown) => ("read-after-write", ""),
        _ => ("write-after-write", ""),
    };
    let verb = if certainty == Certainty::UnknownBytes { "may share" } else { "uses" };
    Finding {
        check: Checks::RACES,
        kind,
        subject: format!(
            "{} {:?} {}",
            format_name(second),
            second.argument_index,
            format_name(first)
        ),
        message: format!(
            "{}, and nothing orders it after an earlier command that {verb} bytes {} to {} of {root}",
            describe_access(second),
            bytes.start,
            bytes.end - 1
        ),
        site: second.site,
        related: vec![(format!("{}, enqueued", describe_access(first)), first.site)],
        fix: format!("Put {event} in this command's wait list, or {alternative}.{remark}"),
    }
}

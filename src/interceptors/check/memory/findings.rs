//! The texts of the memory check's findings.

use std::ffi::CString;
use std::ops::Range;

use crate::api::{Function, Status};
use crate::callsite::CallSite;
use crate::format::Object;
use crate::interceptors::check::{Checks, Finding};
use crate::tracker::Entry;
use crate::tracker::mappings::Mapping;

/// The application's call that has enqueued a command.
#[derive(Clone, Copy)]
pub struct Origin {
    pub function: Function,
    pub site: &'static CallSite,
    /// The kernel's name, and the number of this launch among those with that name, from 1.
    pub launch: Option<(&'static CString, u64)>,
}

/// An object that a command uses. This outlives the object.
#[derive(Clone, Copy)]
pub struct Target {
    pub argument_index: Option<u32>,
    pub object: Object,
    /// The object that owns the memory, and the offset in it.
    pub root: Object,
    pub offset: u64,
    pub size: u64,
    creation_site: Option<&'static CallSite>,
}

/// Why a launch must not write some bytes.
#[derive(Clone, Copy)]
pub enum Restriction {
    OutOfBounds,
    ReadOnly,
    MappedForReading(&'static CallSite),
}

impl Origin {
    fn format_name(&self) -> String {
        match self.launch {
            Some((name, number)) => format!("launch {number} of kernel {}", name.to_string_lossy()),
            None => self.function.name().into(),
        }
    }

    fn create_finding(&self, kind: &'static str, text: String, fix: &str) -> Finding {
        Finding {
            check: Checks::MEMORY,
            kind,
            subject: format!("{:?}", self.launch.map(|(name, _)| name)),
            message: format!("{} {text}", self.format_name()),
            site: self.site,
            related: Vec::new(),
            fix: fix.into(),
        }
    }
}

impl Target {
    pub fn new(entry: &Entry, argument_index: Option<u32>) -> Target {
        let (layout, creation_site) = (entry.get_layout(), entry.creation_site.load());
        let (root, offset, size) = (layout.root.id, layout.offset, layout.size);
        Target { argument_index, object: entry.id(), root, offset, size, creation_site }
    }

    /// Returns the object's bytes in its root.
    pub fn get_range(&self) -> Range<u64> {
        self.offset..self.offset + self.size
    }

    fn format_name(&self) -> String {
        let Target { object, root, offset, size, .. } = self;
        let mut details: Vec<_> =
            self.argument_index.iter().map(|index| format!("argument {index}")).collect();
        details.push(match root == object {
            true => format!("{size} bytes"),
            false => format!("{size} bytes at offset {offset} of {root}"),
        });
        format!("{object} ({})", details.join(", "))
    }

    /// Reports `finding` with the object's creation as a related call.
    fn report(&self, mut finding: Finding) {
        finding.subject += &format!("{:?}", self.argument_index);
        let creation =
            self.creation_site.map(|site| (format!("{} was created", self.object), site));
        finding.related.extend(creation);
        finding.report();
    }
}

/// `offset` is relative to the target's root.
pub fn report_write(origin: &Origin, target: &Target, offset: i64, restriction: Restriction) {
    const BOUNDS_FIX: &str =
        "Compare the kernel's index with the element count, or allocate more memory.";
    let offset = offset - target.offset as i64;
    let (kind, reason, fix) = match restriction {
        Restriction::OutOfBounds if offset < 0 => ("underflow", "before its start", BOUNDS_FIX),
        Restriction::OutOfBounds => ("overflow", "beyond its end", BOUNDS_FIX),
        Restriction::ReadOnly => (
            "read-only-written",
            "which is CL_MEM_READ_ONLY",
            "Create the buffer with CL_MEM_READ_WRITE, or declare the parameter const.",
        ),
        Restriction::MappedForReading(_) => {
            ("launch-while-mapped", "which is mapped for reading", UNMAP_FIX)
        }
    };
    let text = format!("wrote at byte offset {offset} of {}, {reason}", target.format_name());
    let mut finding = origin.create_finding(kind, text, fix);
    if let Restriction::MappedForReading(site) = restriction {
        finding.related.push(("it was mapped".into(), site));
    }
    target.report(finding);
}

const UNMAP_FIX: &str = "Enqueue the unmapping before this command.";

pub fn report_mapped(origin: &Origin, target: &Target, mapping: &Mapping) {
    let kind =
        if origin.launch.is_some() { "launch-while-mapped" } else { "transfer-while-mapped" };
    let text = match mapping.is_for_writing() {
        true => format!("uses {}, which is mapped for writing", target.format_name()),
        false => format!("writes {}, which is mapped for reading", target.format_name()),
    };
    let mut finding = origin.create_finding(kind, text, UNMAP_FIX);
    finding.related.push(("it was mapped".into(), mapping.site));
    target.report(finding);
}

/// `range` is relative to the target's root.
pub fn report_unwritten(origin: &Origin, target: &Target, range: Range<u64>) {
    let (size, offset) = (range.end - range.start, range.start - target.offset);
    let text = format!(
        "reads {size} bytes at byte offset {offset} of {}, none of which has been written",
        target.format_name()
    );
    let fix = "Write or fill the memory first, or create it with CL_MEM_COPY_HOST_PTR.";
    target.report(origin.create_finding("uninitialized-read", text, fix));
}

pub fn report_transfer_overrun(origin: &Origin, target: &Target, range: Range<u64>) {
    let (size, offset) = (range.end - range.start, range.start);
    let text = format!(
        "accesses {size} bytes at byte offset {offset} of {}, beyond its end",
        target.format_name()
    );
    target.report(origin.create_finding("overflow", text, "Reduce the size, or allocate more."));
}

pub fn report_use_at_free(origin: &Origin, target: &Target, free_site: &'static CallSite) {
    let fix = "Wait for the command before the free, or use clEnqueueSVMFree or \
               clMemBlockingFreeINTEL.";
    let mut finding = origin.create_finding("freed-in-use", String::new(), fix);
    finding.message =
        format!("{} is freed while {} uses it", target.format_name(), origin.format_name());
    finding.related.push((format!("{} was enqueued", origin.format_name()), origin.site));
    finding.site = free_site;
    target.report(finding);
}

/// `origin` is the last of `candidate_count` commands that may have faulted. `failure` is the
/// application's call that has returned an error, if any has.
pub fn report_fault(
    origin: &Origin,
    status: Status,
    candidate_count: usize,
    failure: Option<(Function, &'static CallSite)>,
) {
    let name = crate::rules::format_status(status);
    let text = match candidate_count {
        1 => format!("is the first command of its queue that failed: {name}"),
        _ => format!("or one of the {} commands before it failed: {name}", candidate_count - 1),
    };
    let fix = "Look for an access far outside the kernel's memory, or for an endless loop.";
    let mut finding = origin.create_finding("kernel-fault", text, fix);
    finding
        .related
        .extend(failure.map(|(function, site)| (format!("{} failed", function.name()), site)));
    finding.report();
}

//! Reports findings: the first occurrence at once, so that it survives a crash, and repeats as counts.

use std::hash::BuildHasher;
use std::path::PathBuf;

use once_cell::race::OnceBox;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Checks;
use crate::callsite::{self, CallSite, SourceLocation};
use crate::config::Setting;
use crate::diagnostics;
use crate::format::findings::{FindingRecord, Frame, Occurrences, RelatedCall};
use crate::sys::descriptor::{Descriptor, open_for_append};
use crate::sys::{self, CancellationGuard, ProcessLocal};

/// Each repeat up to this count is written at once; later ones at powers of two, and at exit.
const MAX_IMMEDIATE_COUNT: u64 = 128;

/// The kind of a race that depends on what a kernel does. It is a warning.
pub const POSSIBLE_RACE: &str = "possible-race";

pub struct Finding {
    /// One check. Those of `LEAKS` are warnings.
    pub check: Checks,
    /// The class of the mistake, such as `read-after-write`. Suppressions and SARIF use it.
    pub kind: &'static str,
    /// What distinguishes findings of one kind at the same lines, such as a kernel's name and an
    /// argument's index. It is not shown, and has no value that changes between repeats.
    pub subject: String,
    /// What happened, with the values; one line without a final period.
    pub message: String,
    pub site: &'static CallSite,
    /// Other calls. Each text is followed by ` at LOCATION`, as in `buffer#3 was created`.
    pub related: Vec<(String, &'static CallSite)>,
    /// A sentence.
    pub fix: String,
}

#[derive(Default)]
struct Counter {
    title: String,
    count: u64,
    written_count: u64,
}

#[derive(Default)]
struct Counters {
    by_key: FxHashMap<u64, Counter>,
    has_exit_handler: bool,
}

static COUNTERS: ProcessLocal<Counters> = ProcessLocal::new();

impl Finding {
    /// Reports the finding, from any thread and at any time. The caller must hold no lock.
    #[cold]
    pub fn report(self) {
        self.report_occurrences(1);
    }

    /// As [`Finding::report`], for `count` occurrences.
    pub fn report_occurrences(self, count: u64) {
        let _cancellation_guard = CancellationGuard::new();
        let (subject, finding) = self.into_record();
        // The key has lines and not call sites, of which an unrolled loop has several.
        let related: Vec<_> = finding.related.iter().map(|call| call.frames.first()).collect();
        let key = FxBuildHasher.hash_one((&finding.kind, subject, finding.frames.first(), related));

        let mut counters = COUNTERS.lock();
        let counter = counters.by_key.entry(key).or_default();
        let is_first = counter.count == 0;
        if is_first {
            let location = finding.frames.first().map_or("an unknown line", |frame| &frame.text);
            counter.title = format!("{} at {location}", finding.format_id());
        }
        counter.count += count;
        let is_due = counter.count <= MAX_IMMEDIATE_COUNT || counter.count.is_power_of_two();
        if is_first || is_due && get_findings_path().is_some() {
            let count = counter.take_unwritten_count();
            drop(counters);
            write_occurrences(&Occurrences { key, count, finding: is_first.then_some(finding) });
        } else if !std::mem::replace(&mut counters.has_exit_handler, true) {
            drop(counters);
            sys::at_exit(write_final_counts);
        }
    }

    fn into_record(self) -> (String, FindingRecord) {
        let locate = |(message, site)| RelatedCall { message, frames: list_frames(site) };
        let record = FindingRecord {
            check: self.check.format_names(),
            kind: self.kind.into(),
            is_error: self.check != Checks::LEAKS && self.kind != POSSIBLE_RACE,
            message: self.message,
            fix: self.fix,
            frames: list_frames(self.site),
            related: self.related.into_iter().map(locate).collect(),
            process_id: std::process::id(),
        };
        (self.subject, record)
    }
}

impl Counter {
    fn take_unwritten_count(&mut self) -> u64 {
        self.count - std::mem::replace(&mut self.written_count, self.count)
    }
}

fn list_frames(site: &CallSite) -> Vec<Frame> {
    let convert = |location: SourceLocation| Frame {
        text: location.to_string(),
        function: location.function,
        file: location.file,
        line: location.line,
        module: location.module.map(|(path, _)| path.display().to_string()),
    };
    callsite::list_locations(site).into_iter().map(convert).collect()
}

/// Tells the CLI that this process is checked.
pub(super) fn announce_process() {
    let _cancellation_guard = CancellationGuard::new();
    write_occurrences(&Occurrences { key: 0, count: 0, finding: None });
}

/// Returns the file that the CLI reads. The first call reads the setting.
fn get_findings_path() -> Option<&'static PathBuf> {
    static PATH: OnceBox<Option<PathBuf>> = OnceBox::new();
    PATH.get_or_init(|| Setting::Findings.get().map(PathBuf::from).into()).as_ref()
}

/// Appends to the CLI's file, and prints the finding if there is none or the write fails. The file
/// is opened each time, since the application may close or reuse any descriptor.
fn write_occurrences(occurrences: &Occurrences) {
    let append = |path: &PathBuf| {
        let descriptor = Descriptor::duplicate(&open_for_append(path, false)?)?;
        let result = descriptor.write(&occurrences.encode());
        descriptor.close();
        result
    };
    if get_findings_path().is_none_or(|path| append(path).is_err())
        && let Some(finding) = &occurrences.finding
    {
        diagnostics::trace(&finding.to_string());
    }
}

/// A repeat in a later exit handler registers this again.
extern "C" fn write_final_counts() {
    sys::catch_panic(|| {
        let mut counters = COUNTERS.lock();
        counters.has_exit_handler = false;
        let take_count = |(&key, counter): (&u64, &mut Counter)| {
            let count = Some(counter.take_unwritten_count()).filter(|&count| count > 0)?;
            let line = format!("{}: {} times in all", counter.title, counter.count);
            Some((Occurrences { key, count, finding: None }, line))
        };
        let remaining: Vec<_> = counters.by_key.iter_mut().filter_map(take_count).collect();
        drop(counters);
        for (occurrences, line) in remaining {
            match get_findings_path() {
                Some(_) => write_occurrences(&occurrences),
                None => diagnostics::trace(&line),
            }
        }
    });
}

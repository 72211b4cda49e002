//! Explains failed calls, and warns before calls that can crash the driver: `rules` finds the cause,
//! `callsite` the line, and [`deduplication`] decides what is printed.

mod deduplication;
pub mod fork;

use std::ffi::{CString, c_char};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::api::Function;
use crate::call::{self, Call, Event, Interceptor, Needs, Next, Observer};
use crate::config::{Checks, Setting};
use crate::rules::{self, Diagnosis, Failure};
use crate::sys::{CancellationGuard, ThreadLocal};
use crate::{callsite, diagnostics};

pub struct Explain;

static IS_PRINTING: AtomicBool = AtomicBool::new(false);
/// Whether the application has asked for explanations itself.
static IS_KEEPING: AtomicBool = AtomicBool::new(false);
/// Whether the `api` check reports the calls that the driver rejects as invalid.
static IS_CHECKING: AtomicBool = AtomicBool::new(false);
static LAST_EXPLANATION: ThreadLocal<Option<CString>> = ThreadLocal::new();

/// Explains failures for [`get_last_explanation`], whether or not they are printed.
pub fn keep_explanations() {
    IS_KEEPING.store(true, Relaxed);
    call::notify_needs_changed();
}

/// Returns this thread's last explanation, which is valid until its next one.
pub fn get_last_explanation() -> Option<*const c_char> {
    LAST_EXPLANATION.with(|last| last.as_ref().map(|text| text.as_ptr()))?
}

/// Returns true if explanations are used here, and not only by sinks.
fn is_enabled() -> bool {
    IS_PRINTING.load(Relaxed) || IS_KEEPING.load(Relaxed)
}

impl Observer for Explain {
    fn start(&self) {
        IS_PRINTING.store(diagnostics::start().errors, Relaxed);
        let checks = Setting::Check.get_text().and_then(|list| list.parse::<Checks>().ok());
        IS_CHECKING.store(checks.is_some_and(|it| it.contains(Checks::API)), Relaxed);
        fork::record_start();
    }

    fn get_needs(&self) -> Needs {
        if is_enabled() { Needs::EXPLANATIONS | Needs::OBJECTS } else { Needs::empty() }
    }

    fn handles_cancellation(&self) -> bool {
        true
    }
}

impl Interceptor for Explain {
    fn intercepts(&self, _: Function, needs: Needs) -> bool {
        needs.contains(Needs::EXPLANATIONS)
    }

    fn allows_fast_path(&self, _: Needs) -> bool {
        true
    }

    fn intercept(&self, call: &mut Call, next: Next) {
        let warning = if call.has_returned() { None } else { find_warning(call) };
        if let Some(warning) = &warning {
            print_warning(call, warning);
        }
        next.run(call);
        if let Some(failure) = rules::detect_failure(call) {
            explain_failure(&failure, warning.as_deref());
        }
    }
}

/// Returns why `call` may crash or hang the driver, if warnings are printed.
fn find_warning(call: &Call) -> Option<String> {
    let fork_warning = fork::check_process(call.function);
    IS_PRINTING.load(Relaxed).then_some(())?;
    let find_violation =
        || rules::find_released_handle(call).or_else(|| rules::find_truncated_binary(call));
    fork_warning.or_else(|| Some(find_violation()?.cause))
}

#[cold]
fn print_warning(call: &Call, cause: &str) {
    let _cancellation_guard = CancellationGuard::new();
    let title = format!("{}: warning", rules::format_call_name(call));
    let location = callsite::describe(call.capture_site());
    if deduplication::count_error(&title, &location, cause) {
        diagnostics::trace(&insert_location(&format!("{title}: {cause}"), &location));
    }
}

/// Inserts `location` after the first line of `text`.
fn insert_location(text: &str, location: &str) -> String {
    let (headline, notes) = text.split_at(text.find('\n').unwrap_or(text.len()));
    format!("{headline}{location}{notes}")
}

#[cold]
fn explain_failure(failure: &Failure, warning: Option<&str>) {
    let _cancellation_guard = CancellationGuard::new();
    let (title, diagnosis) = (failure.format_title(), rules::diagnose_failure(failure));
    let mut text = format!("{title}: {}", diagnosis.text());
    if let Diagnosis::Unknown(_) = diagnosis {
        text.extend(fork::describe_inheritance());
    }
    let is_routine = matches!(diagnosis, Diagnosis::Routine(_));
    failure.emit(&Event::Explained { call: failure, text: &text, is_routine });
    if !is_enabled() {
        return;
    }
    let location = match diagnosis {
        Diagnosis::Routine(_) => String::new(),
        _ => callsite::describe(failure.capture_site()),
    };
    let explanation = insert_location(&text, &location);
    // Without a cause, the text has addresses that differ between repeats.
    let cause = if let Diagnosis::Cause(cause) = &diagnosis { cause } else { "" };
    let is_finding = IS_CHECKING.load(Relaxed) && rules::find_rejected_mistake(failure).is_some();
    let is_new = warning != Some(cause) && !is_finding;
    if is_new && IS_PRINTING.load(Relaxed) && deduplication::count_error(&title, &location, cause) {
        diagnostics::trace(&explanation);
    }
    LAST_EXPLANATION.with(|last| *last = CString::new(explanation).ok());
}

//! The `api` check: an invalid call fails with the specification's error, and does not reach the driver.

use std::hash::BuildHasher;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use cl_sys::CL_INVALID_KERNEL_ARGS;
use rustc_hash::FxBuildHasher;

use super::object_map::ObjectMap;
use super::{Checks, Finding, is_enabled};
use crate::api::{Effect, Function, ObjectType, RawArgument, Returns, Status};
use crate::call::{Call, Handle, Interceptor, Needs, Next, Observer, get_thread_number};
use crate::callsite::CallSite;
use crate::rules::{self, Failure, RuleScope, Violation};
use crate::sys::ProcessLocal;
use crate::tracker::{Entry, EntryRef};

/// A kernel keeps this many assignments that no launch has used.
const MAX_UNUSED_COUNT: usize = 1024;

pub struct ApiCheck;

static CONTEXT_COUNT: AtomicU32 = AtomicU32::new(0);
static KERNELS: ProcessLocal<ObjectMap<KernelState>> = ProcessLocal::new();

#[derive(Default)]
struct KernelState {
    /// The queue for whose device the kernel's local memory has been verified.
    verified_queue: Option<RawArgument>,
    /// The index and the size of each `__local` argument.
    local_sizes: Vec<(RawArgument, u64)>,
    /// The assignments that are in effect, and that no launch has used.
    unused: Vec<Assignment>,
    /// The assignments that another thread replaced before any launch, with the replacement.
    replaced: Vec<(Assignment, Assignment)>,
}

#[derive(Clone, Copy)]
struct Assignment {
    thread: u32,
    index: RawArgument,
    value_hash: u64,
    site: &'static CallSite,
}

impl Observer for ApiCheck {
    fn start(&self) {
        super::load_enabled_checks();
    }

    fn get_needs(&self) -> Needs {
        if is_enabled(Checks::API) { Needs::OBJECTS | Needs::SITES } else { Needs::empty() }
    }
}

impl Interceptor for ApiCheck {
    fn intercepts(&self, _: Function, needs: Needs) -> bool {
        is_enabled(Checks::API) && needs.contains(Needs::OBJECTS)
    }

    fn intercept(&self, call: &mut Call, next: Next) {
        if let Some(status) = check_call(call) {
            return call.fail_with_status(status);
        }
        next.run(call);
        if !call.has_succeeded() {
            let failure = Failure { call, status: call.status() };
            if let Some(violation) = rules::find_rejected_mistake(&failure) {
                create_finding(call, "invalid-call", violation).report();
            }
        } else if call.signature.effect == Effect::SetsArgument {
            record_assignment(call);
        } else if call.signature.returns == Returns::Handle(ObjectType::Context) {
            CONTEXT_COUNT.fetch_add(1, Relaxed);
        }
    }
}

/// Reports what is wrong with `call`, and returns its error.
fn check_call(call: &Call) -> Option<Status> {
    let kernel = call.kernel().filter(|_| call.signature.effect == Effect::Launches);
    let kernel = kernel.and_then(Handle::find_entry).filter(|entry| entry.is_alive());
    let mut scope = RuleScope {
        has_several_contexts: CONTEXT_COUNT.load(Relaxed) > 1,
        local_argument_bytes: None,
    };
    let replaced = kernel.and_then(|kernel| {
        let (mut kernels, queue) = (KERNELS.lock(), call.command_queue().map(|it| it.raw));
        let state = kernels.get_or_default(kernel);
        if std::mem::replace(&mut state.verified_queue, queue) != queue {
            let sizes = state.local_sizes.iter().map(|&(_, size)| size);
            scope.local_argument_bytes = Some(sizes.fold(0, u64::saturating_add));
        }
        state.record_launch(get_thread_number())
    });
    let (status, finding) = match (rules::find_violation(call, scope), replaced) {
        (Some((kind, violation)), _) => (violation.status, create_finding(call, kind, violation)),
        (None, Some((own, other))) => {
            let cause = format!(
                "thread {} replaced argument {} after thread {} set it for this launch. Give each \
                 thread its own kernel, or hold a lock from the first clSetKernelArg to the launch.",
                other.thread, own.index, own.thread
            );
            let describe = |it: Assignment| (format!("thread {} set it", it.thread), it.site);
            let violation = Violation::new(CL_INVALID_KERNEL_ARGS, cause);
            let (status, related) = (violation.status, [own, other].map(describe).into());
            (status, Finding { related, ..create_finding(call, "argument-replaced", violation) })
        }
        (None, None) => return None,
    };
    kernel.inspect(|kernel| KERNELS.lock().get_or_default(kernel).verified_queue = None);
    finding.report();
    Some(status)
}

/// A rule's text is the cause, a sentence with the fix, and lines of notes.
fn create_finding(call: &Call, kind: &'static str, violation: Violation) -> Finding {
    let (headline, notes) =
        violation.cause.split_at(violation.cause.find('\n').unwrap_or(violation.cause.len()));
    let (cause, fix) = headline.split_once(". ").unwrap_or((headline, "Correct the call."));
    let subject = Failure { call, status: violation.status }.format_title();
    let list_sites = |entry: &Entry| {
        let sites =
            [("released", entry.release_site.load()), ("created", entry.creation_site.load())];
        sites
            .into_iter()
            .filter_map(|(verb, site)| Some((format!("{} was {verb}", entry.id()), site?)))
            .collect()
    };
    // The note on a released object is its site.
    let notes = if violation.released.is_some() { "" } else { notes };
    Finding {
        check: Checks::API,
        kind,
        message: format!("{subject}: {cause}"),
        subject,
        site: call.capture_site(),
        related: violation.released.and_then(EntryRef::upgrade).map_or_default(list_sites),
        fix: format!("{fix}{notes}"),
    }
}

fn record_assignment(call: &Call) -> Option<()> {
    let (kernel, value) = (call.kernel()?.find_entry()?, call.arg_value()?);
    let value_hash = match value.read_bytes() {
        Some(bytes) => FxBuildHasher.hash_one(bytes),
        None => FxBuildHasher.hash_one((value.address, call.arg_size())),
    };
    let (thread, index, site) = (get_thread_number(), call.arg_index()?, call.capture_site());
    let mut kernels = KERNELS.lock();
    let state = kernels.get_or_default(kernel);
    if value.is_null() {
        state.verified_queue = None;
        state.local_sizes.retain(|&(other, _)| other != index);
        // NULL with the size of a handle may be a buffer.
        let size = call.arg_size().filter(|&size| size != size_of::<usize>() as u64);
        state.local_sizes.extend(size.map(|size| (index, size)));
    }
    state.record_assignment(Assignment { thread, index, value_hash, site });
    Some(())
}

impl KernelState {
    fn record_assignment(&mut self, new: Assignment) {
        // A thread's assignment is intact again if it, or any thread with its value, sets the argument.
        self.replaced.retain(|(own, _)| {
            own.index != new.index || (own.thread != new.thread && own.value_hash != new.value_hash)
        });
        for old in self.unused.extract_if(.., |old| {
            old.index == new.index && (old.thread == new.thread || old.value_hash != new.value_hash)
        }) {
            if old.thread != new.thread && self.replaced.len() < MAX_UNUSED_COUNT {
                self.replaced.push((old, new));
            }
        }
        if self.unused.len() < MAX_UNUSED_COUNT {
            self.unused.push(new);
        }
    }

    /// Returns an assignment of `thread` that no launch has used, and the one that replaced it.
    fn record_launch(&mut self, thread: u32) -> Option<(Assignment, Assignment)> {
        self.unused.clear();
        self.replaced.extract_if(.., |(own, _)| own.thread == thread).last()
    }
}

//! Starts a driver in a worker process, after the drivers that precede it.
//!
//! The worker is this library, executed by the dynamic linker, so it needs no other file and shares
//! no state with the application. In a static link it is a fork, if [`can_fork`] allows that.

use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::discovery::{Candidate, Driver, DriverKind, LoadError, Verdict};
use crate::sys::subprocess::{self, ChildOutput, ExitReason, Job, send_message};
use crate::sys::{self, modules::Module};

/// The first byte of each of the worker's arguments.
const KIND_TAGS: [(u8, DriverKind); 3] =
    [(b'i', DriverKind::Icd), (b'v', DriverKind::Vendor), (b's', DriverKind::Sphal)];

// The worker's messages.
const STARTING_EARLIER_DRIVER: &str = "earlier";
const PROBING: &str = "probing";
const DONE: &str = "done";

#[derive(Clone, Debug)]
pub struct Failure {
    /// `Crash` or `Hang`.
    pub verdict: Verdict,
    /// Such as "crashed (signal 11, Segmentation fault)".
    pub description: String,
}

impl Failure {
    pub fn from_output(output: &ChildOutput) -> Failure {
        let mut description = match output.exit_reason {
            ExitReason::TimedOut(timeout) => {
                // Formatting a float would add 12 kB to the `loader-only` build.
                let seconds = format!("{}.{:03}", timeout.as_secs(), timeout.subsec_millis());
                format!("hung for {} seconds", seconds.trim_end_matches('0').trim_end_matches('.'))
            }
            ExitReason::Exited(status) => format!("ended the process (exit status {status})"),
            ExitReason::Unknown => "ended the process".into(),
            ExitReason::Signaled(signal) => {
                format!("crashed (signal {signal}, {})", sys::signals::describe_signal(signal))
            }
        };
        if !output.last_output_line.is_empty() {
            description += &format!(", after printing \"{}\"", output.last_output_line);
        }
        let is_hang = matches!(output.exit_reason, ExitReason::TimedOut(_));
        Failure { verdict: if is_hang { Verdict::Hang } else { Verdict::Crash }, description }
    }

    pub(super) fn to_error(&self, loaded: &[Candidate]) -> LoadError {
        let context = if loaded.is_empty() { "" } else { " after other drivers" };
        self.verdict.to_error(
            &format!("when it was started{context} in a helper process, it {}", self.description),
            "Update or remove it, then run `clshim doctor`",
        )
    }
}

/// Returns false on Android, where a driver that uses binder aborts in a forked child, and for a
/// privileged application.
pub(super) fn can_fork() -> bool {
    !cfg!(target_os = "android") && !sys::is_privileged()
}

/// Starts `candidate` after the `loaded` drivers. Returns `None` if the probe is inconclusive.
pub(super) fn run_probe(
    candidate: &Candidate,
    loaded: &[Candidate],
) -> Option<Result<(), Failure>> {
    let candidate = std::slice::from_ref(candidate);
    let (command, timeout) = (create_command(&[loaded, candidate].concat()), super::get_timeout());
    let run_worker = || {
        let output = command.as_ref().map_or_default(|[arguments, environment]| {
            subprocess::run(&Job::Execute(arguments, environment), timeout)
        });
        // A fork has the earlier drivers loaded already.
        match output.bytes.is_empty() && can_fork() {
            true => subprocess::run(&Job::Fork(&|| start_drivers(candidate)), timeout),
            false => output,
        }
    };
    let mut output = run_worker();
    if output.exit_reason.is_external_signal() {
        output = run_worker();
    }
    match output.list_messages().next_back()? {
        DONE => Some(Ok(())),
        PROBING if output.exit_reason != ExitReason::Unknown => {
            Some(Err(Failure::from_output(&output)))
        }
        _ => None,
    }
}

/// Loads all `candidates` and then queries their devices, in the order of a real search.
fn start_drivers(candidates: &[Candidate]) {
    let mut platforms = Vec::new();
    for (index, candidate) in candidates.iter().enumerate() {
        send_message(if index + 1 == candidates.len() { PROBING } else { STARTING_EARLIER_DRIVER });
        let result = Driver::open(candidate).and_then(|driver| driver.list_platforms(&platforms));
        platforms.extend(result.unwrap_or_default());
    }
    for platform in &platforms {
        send_message(PROBING);
        platform.append_devices(&mut Vec::new());
    }
    send_message(DONE);
}

/// Returns the arguments and the environment that execute this library for `candidates`, if that
/// is possible.
fn create_command(candidates: &[Candidate]) -> Option<[Vec<CString>; 2]> {
    let command = Module::own()?.get_command()?;
    let mut arguments = command.map(|path| path.into_os_string().into_vec()).to_vec();
    for candidate in candidates {
        let (tag, _) = KIND_TAGS.iter().find(|(_, kind)| *kind == candidate.kind)?;
        // The worker lacks the application's run path.
        let file = candidate.find_file().filter(|_| candidate.kind != DriverKind::Sphal);
        let library = file.as_ref().unwrap_or(&candidate.library);
        arguments.push([&[*tag], library.as_os_str().as_bytes()].concat());
    }
    let variables = std::env::vars_os()
        .filter(|(name, _)| !name.as_bytes().starts_with(b"CLSHIM_") && !sys::is_privileged());
    let variables = variables.map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
    let arguments = arguments.into_iter().flat_map(CString::new).collect();
    Some([arguments, variables.flat_map(CString::new).collect()])
}

/// The library's `main`.
///
/// # Safety
/// `stack` is the initial stack of a process: `argc`, followed by `argv`.
#[allow(dead_code, reason = "not every platform has an entry point")]
unsafe extern "C" fn worker_main(stack: *const *const c_char) -> ! {
    // SAFETY: guaranteed by the caller.
    let arguments = unsafe { std::slice::from_raw_parts(stack.add(1), stack.read() as usize) };
    // SAFETY: each argument is a C string.
    let arguments: Vec<_> =
        arguments.iter().map(|&it| unsafe { CStr::from_ptr(it) }.to_bytes()).collect();
    #[cfg(observers)]
    crate::callsite::serve_lookup(&arguments[1..]);
    let parse_candidate = |argument: &&[u8]| {
        let (tag, library) = argument.split_first()?;
        let (_, kind) = KIND_TAGS.iter().find(|(known, _)| known == tag)?;
        Some(Candidate::new(OsStr::from_bytes(library), *kind, ""))
    };
    let candidates: Vec<_> = arguments.iter().skip(1).filter_map(parse_candidate).collect();
    subprocess::run_as_worker(&|| start_drivers(&candidates))
}

// `build.rs` makes `clshim_entry` the entry point of the shared library.
#[cfg(all(
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "arm")
))]
std::arch::global_asm!(
    ".text; .balign 16; .globl clshim_entry; .hidden clshim_entry; clshim_entry:",
    #[cfg(target_arch = "x86_64")]
    "xor ebp, ebp; mov rdi, rsp; and rsp, -16; call {main}",
    #[cfg(target_arch = "aarch64")]
    "mov x29, #0; mov x30, #0; mov x0, sp; b {main}",
    #[cfg(target_arch = "arm")]
    ".type clshim_entry, %function; mov lr, #0; mov r0, sp; bic r1, r0, #7; mov sp, r1; bl {main}",
    main = sym worker_main,
);

//! The call log: one line for each call, begun before the driver receives it.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::api::{Function, ObjectType, RawArgument};
use crate::call::{Call, Event, Needs, Observer, Pointer, Sink, get_thread_number};
use crate::diagnostics::{self, OpenLine};
use crate::format::text::{Line, MISSING_LAST_INPUT, to_printable};
use crate::format::{Object, Values};
use crate::loader;
use crate::sys::{ForkSafeMutex, ThreadLocal};
use crate::tracker::{self, argument_encoder};

pub struct CallLog;

/// A thread's calls in progress, which nest through callbacks. The buffers are stacks too.
#[derive(Default)]
struct LogState {
    open_calls: Vec<OpenCall>,
    text: Vec<u8>,
    values: Vec<u8>,
    /// By the hash of their inputs. Applications repeat calls.
    beginnings: [CachedBeginning; CACHED_LINE_COUNT],
}

const CACHED_LINE_COUNT: usize = 32;

#[derive(Default)]
struct CachedBeginning {
    function: Option<Function>,
    inputs: Vec<u8>,
    text: Vec<u8>,
}

struct OpenCall {
    /// The address of the `Call`. One that a cancellation or an exception has left never ends.
    identity: usize,
    line: Option<OpenLine>,
    text_start: usize,
    values_start: usize,
    /// Whether the line so far ends before the last input's value.
    is_value_deferred: bool,
}

static STATE: ThreadLocal<LogState> = ThreadLocal::new();
static IS_ENABLED: once_cell::race::OnceBool = once_cell::race::OnceBool::new();

impl Observer for CallLog {
    fn start(&self) {
        IS_ENABLED.get_or_init(|| diagnostics::start().calls);
    }

    fn get_needs(&self) -> Needs {
        if IS_ENABLED.get() == Some(true) {
            Needs::CALLS | Needs::CLOCK | Needs::OBJECTS
        } else {
            Needs::empty()
        }
    }

    fn handles_cancellation(&self) -> bool {
        true
    }
}

impl Sink for CallLog {
    fn receive(&self, event: &Event) {
        match event {
            Event::Begin(call) => _ = STATE.with(|state| state.begin_line(call)),
            Event::End(call) => {
                STATE.with(|state| state.end_line(call));
                report_untraced_function(call);
            }
            _ => {}
        }
    }
}

impl LogState {
    fn begin_line(&mut self, call: &Call) {
        let identity = call.arguments().as_ptr().addr();
        self.take_open_call(identity).inspect(|abandoned| self.truncate(abandoned));
        let (text_start, values_start) = (self.text.len(), self.values.len());
        let is_value_deferred = argument_encoder::is_value_deferred(call);
        match is_value_deferred {
            true => argument_encoder::encode_inputs_before_value(call, &mut self.values),
            false => argument_encoder::encode_inputs(call, &mut self.values),
        }
        let inputs = &self.values[values_start..];
        let hash = FxBuildHasher.hash_one((call.function as u16, inputs));
        let cached = &mut self.beginnings[hash as usize % CACHED_LINE_COUNT];
        if cached.function != Some(call.function) || cached.inputs != inputs {
            cached.function = Some(call.function);
            inputs.clone_into(&mut cached.inputs);
            cached.text.clear();
            Line::new(&mut cached.text, &|kernel, write| find_label(call, kernel, write))
                .write_begin(get_thread_number(), call.function, Values(inputs));
        }
        self.text.extend_from_slice(&cached.text);
        if is_value_deferred {
            self.text.truncate(self.text.len() - MISSING_LAST_INPUT.len());
        }
        let line = diagnostics::begin_line(&self.text[text_start..], call.start_time);
        self.open_calls.push(OpenCall {
            identity,
            line,
            text_start,
            values_start,
            is_value_deferred,
        });
    }

    fn end_line(&mut self, call: &Call) {
        let Some(open) = self.take_open_call(call.arguments().as_ptr().addr()) else { return };
        let (begun_length, value_start) = (self.text.len() - open.text_start, self.values.len());
        if open.is_value_deferred {
            argument_encoder::encode_deferred_value(call, &mut self.values);
            Line::new(&mut self.text, &|_, _| {})
                .write_last_input(call.function, Values(&self.values[value_start..]));
        }
        let outputs_start = self.values.len();
        argument_encoder::encode_outputs(call, &mut self.values);
        let (inputs, outputs) =
            (&self.values[open.values_start..outputs_start], &self.values[outputs_start..]);
        let duration = call.end_time.saturating_sub(call.start_time);
        Line::new(&mut self.text, &|kernel, write| find_label(call, kernel, write)).write_end(
            call.function,
            Values(inputs),
            Values(outputs),
            call.status(),
            duration,
        );
        if let Some(line) = open.line {
            diagnostics::end_line(line, &self.text[open.text_start..], begun_length, call.end_time);
        }
        self.truncate(&open);
    }

    /// Pops the open call with `identity`, after discarding those that began inside it.
    fn take_open_call(&mut self, identity: usize) -> Option<OpenCall> {
        let index = self.open_calls.iter().rposition(|open| open.identity == identity)?;
        let inner = self.open_calls.drain(index + 1..).next();
        inner.inspect(|inner| self.truncate(inner));
        self.open_calls.pop()
    }

    fn truncate(&mut self, open: &OpenCall) {
        self.text.truncate(open.text_start);
        self.values.truncate(open.values_start);
    }
}

/// Passes the name of `kernel`, which `call` takes or returns, to `write`.
fn find_label(call: &Call, kernel: Object, write: &mut dyn FnMut(&[u8])) {
    let find = |handle: RawArgument| {
        tracker::find(ObjectType::Kernel, handle).filter(|entry| entry.id() == kernel)
    };
    let listed = call.kernels().into_iter().flat_map(Pointer::read_elements);
    let mut handles = call
        .kernel()
        .or(call.source_kernel())
        .map(|it| it.raw)
        .into_iter()
        .chain([call.result()])
        .chain(listed);
    if let Some(label) = handles.find_map(find).and_then(|entry| entry.label()) {
        write(label.as_bytes());
    }
}

/// Logs, once for each extension function, that its calls will bypass the chain.
fn report_untraced_function(call: &Call) -> Option<()> {
    static REPORTED: ForkSafeMutex<FxHashSet<Vec<u8>>> =
        ForkSafeMutex::new(FxHashSet::with_hasher(FxBuildHasher));
    let name = call.func_name().filter(|_| call.result() != 0)?.read_bytes()?;
    let is_traced =
        Function::from_name(name).map(loader::get_export) == Some(call.result() as usize);
    if !is_traced && REPORTED.lock().insert(name.to_vec()) {
        diagnostics::trace(&format!(
            "{} goes straight to the driver, untraced",
            to_printable(name)
        ));
    }
    Some(())
}

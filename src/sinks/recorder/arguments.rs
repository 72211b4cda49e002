//! Records `clSetKernelArg`, the most frequent call.
//!
//! A deferred `arg_value` makes the `Begin` frame provisional: it ends in `Value::Unread` until the
//! driver has read the value.

use super::stream::Stream;
use super::with_ready_stream;
use crate::api::{Function, RawArgument};
use crate::call::Call;
use crate::format::frequent_records::{encode_begin, encode_end};
use crate::format::{Object, Value};
use crate::sys::clock;
use crate::tracker::argument_encoder::{encode_deferred_value, encode_inputs_before_value};

const FUNCTION_NUMBER: u16 = Function::clSetKernelArg.signature().number;

pub(super) fn write_provisional_begin(stream: &mut Stream, call: &Call) {
    let elapsed = stream.advance_time(call.start_time);
    stream.write_frame(|out| {
        encode_begin(FUNCTION_NUMBER, elapsed, out);
        encode_inputs_before_value(call, out);
        Value::Unread.encode(out);
    });
    stream.is_last_frame_provisional = true;
}

/// Replaces the one byte of `Value::Unread`, if the last frame is the provisional one of `call`.
#[inline]
pub(super) fn complete_begin(stream: &mut Stream, call: &Call) {
    if stream.is_last_frame_provisional && call.function == Function::clSetKernelArg {
        stream.rewrite_last_frame(|out| {
            out.pop();
            encode_deferred_value(call, out);
        });
    }
}

/// Begins a call on the fast path. Returns false if it has written nothing, and `Begin` must follow.
#[inline]
pub fn begin_argument(kernel: Object, index: RawArgument, size: RawArgument) -> bool {
    with_ready_stream(|stream| {
        let elapsed = stream.advance_time(clock::now());
        stream.append_short_frame(|out| {
            encode_begin(FUNCTION_NUMBER, elapsed, out);
            Value::Object(kernel).encode(out);
            Value::Number(index).encode(out);
            Value::Number(size).encode(out);
            Value::Unread.encode(out);
        });
        stream.is_last_frame_provisional = true;
        true
    })
}

/// Ends a successful call on the fast path, whose `value` has at most `MAX_VALUE_BYTES`. Returns
/// false if it has written nothing, and `End` must follow.
#[inline]
pub fn end_argument(value: Value) -> bool {
    with_ready_stream(|stream| {
        // The driver may have made a call of its own.
        if !stream.is_last_frame_provisional {
            return false;
        }
        let elapsed = stream.advance_time(clock::now());
        stream.replace_last_byte(|out| value.encode(out));
        stream.append_short_frame(|out| encode_end(elapsed, 0, out));
        true
    })
}

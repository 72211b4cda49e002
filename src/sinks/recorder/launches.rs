//! Records `clEnqueueNDRangeKernel` on the fast path, with the same records as its events cause.

use super::{with_ready_stream, with_stream};
use crate::api::{Function, RawArgument};
use crate::callsite::CallSite;
use crate::format::frequent_records::{encode_begin, encode_end, encode_enqueued};
use crate::format::{Object, Value};
use crate::sys::clock;
use crate::tracker::argument_encoder::encode_work_size;

const FUNCTION: Function = Function::clEnqueueNDRangeKernel;

/// Begins a launch without events. `work_sizes` are the offset and both sizes, each empty for NULL.
#[inline]
pub fn begin_launch(
    queue: Object,
    kernel: Object,
    work_dim: RawArgument,
    work_sizes: &[&[u8]; 3],
    site: &CallSite,
) {
    with_stream(|stream| {
        let elapsed = stream.advance_time(clock::now());
        stream.write_short_frame(|out| {
            encode_begin(FUNCTION.signature().number, elapsed, out);
            Value::Object(queue).encode(out);
            Value::Object(kernel).encode(out);
            Value::Number(work_dim).encode(out);
            for &bytes in work_sizes {
                if bytes.is_empty() {
                    Value::Null.encode(out)
                } else {
                    encode_work_size(bytes, out)
                }
            }
            Value::Number(0).encode(out);
            Value::Null.encode(out);
        });
        stream.write_site(FUNCTION, site);
    });
}

/// Ends a successful launch that is not timed. Returns false if it has written nothing, and the
/// events must follow.
#[inline]
pub fn end_launch(queue: Object) -> bool {
    with_ready_stream(|stream| {
        let elapsed = stream.advance_time(clock::now());
        stream.append_short_frame(|out| encode_enqueued(queue.id, 0, 0, out));
        stream.append_short_frame(|out| {
            encode_end(elapsed, 0, out);
            Value::Null.encode(out);
        });
        true
    })
}

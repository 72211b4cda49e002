//! Encodes a call's arguments and outputs as [`Value`]s, in which objects have their ids.

use std::ops::Range;

use super::{find, find_allocation, find_in_argument};
use crate::api::{
    Element, Function, Length, ParamValue, ParameterKind, RawArgument, Returns, ValueType,
    read_integer, read_sizes,
};
use crate::binary;
use crate::call::{Call, Pointer};
use crate::format::{Output, Value};

// Longer values are truncated. A recording keeps sources, options and build logs as attachments.
const MAX_ELEMENT_COUNT: usize = 1024;
const MAX_TEXT_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 256;
pub const MAX_VALUE_BYTES: usize = 64;
const ARG_VALUE_INDEX: usize = Function::clSetKernelArg.signature().params.len() - 1;

/// Appends one value for each input parameter.
pub fn encode_inputs(call: &Call, out: &mut Vec<u8>) {
    encode_input_range(call, 0..call.arguments().len(), out);
}

/// Returns true if `call` is a `clSetKernelArg` whose value is outside the stack. Checking that
/// takes a system call, so sinks read it only after the driver has.
#[inline]
pub fn is_value_deferred(call: &Call) -> bool {
    call.function == Function::clSetKernelArg
        && call.arg_value().is_some_and(|value| !value.is_null() && !value.is_on_stack())
}

pub fn encode_inputs_before_value(call: &Call, out: &mut Vec<u8>) {
    encode_input_range(call, 0..ARG_VALUE_INDEX, out);
}

pub fn encode_deferred_value(call: &Call, out: &mut Vec<u8>) {
    encode_input_range(call, ARG_VALUE_INDEX..ARG_VALUE_INDEX + 1, out);
}

/// Appends the inputs among the parameters at `indices`.
#[inline]
fn encode_input_range(call: &Call, indices: Range<usize>, out: &mut Vec<u8>) {
    let (params, arguments) =
        (&call.signature.params[..indices.end], &call.arguments()[..indices.end]);
    for index in indices {
        let (param, argument) = (&params[index], arguments[index]);
        match param.kind {
            ParameterKind::Value => encode_scalar(param.element.value_type, argument, out),
            kind if !kind.is_input() => {}
            _ if argument == 0 => Value::Null.encode(out),
            _ => call.get_pointer(index).into_iter().for_each(|it| encode_pointer(call, it, out)),
        }
    }
}

/// Appends one value for each output parameter of a successful call, and any returned handle.
#[inline]
pub fn encode_outputs(call: &Call, out: &mut Vec<u8>) {
    if call.has_succeeded() {
        for index in call.signature.get_output_indices() {
            match call.get_pointer(index) {
                Some(pointer) if !pointer.is_null() || call.signature.counted_output.is_some() => {
                    encode_pointer(call, pointer, out)
                }
                _ => Value::Null.encode(out),
            }
        }
    }
    match call.signature.returns {
        Returns::Handle(object_type) => {
            encode_scalar(ValueType::Handle(object_type), call.result(), out)
        }
        Returns::Address => encode_scalar(ValueType::Address, call.result(), out),
        Returns::Nothing | Returns::Status => {}
    }
}

#[inline(always)]
fn encode_scalar(value_type: ValueType, raw: RawArgument, out: &mut Vec<u8>) {
    let entry = match value_type {
        ValueType::Handle(object_type) => find(object_type, raw),
        ValueType::Address => find_allocation(raw),
        _ => None,
    };
    match entry {
        Some(entry) => Value::Object(entry.id()).encode(out),
        None => Value::Number(raw).encode(out),
    }
}

#[inline(never)]
fn encode_pointer(call: &Call, pointer: Pointer, out: &mut Vec<u8>) {
    let Some(bytes) = pointer.read_bytes() else {
        return encode_unreadable(call, pointer, out);
    };
    let element = pointer.param.element;
    match pointer.param.kind {
        // A kernel argument may be a handle.
        ParameterKind::Bytes(_) => match find_in_argument(bytes) {
            Some(entry) => Value::Object(entry.id()).encode(out),
            None => encode_bytes(bytes, MAX_VALUE_BYTES, out),
        },
        ParameterKind::In(Length::Dimensions(_)) => encode_work_size(bytes, out),
        ParameterKind::In(Length::One) | ParameterKind::Out(Length::One) => {
            encode_element(element, bytes, out)
        }
        ParameterKind::In(_) | ParameterKind::Out(_) => encode_list(element, bytes, out),
        ParameterKind::Text => encode_bytes(bytes, MAX_TEXT_BYTES, out),
        ParameterKind::Properties => encode_properties(element, bytes, out),
        ParameterKind::ParamValue { name } => {
            let names = call.signature.params[usize::from(name)].element.value_type;
            encode_param_value(
                names.find_param_value(call.arguments()[usize::from(name)]),
                bytes,
                out,
            );
        }
        kind => encode_blobs(kind, &pointer.read_blobs(), out),
    }
}

/// Appends an array of `size_t` that has one element for each dimension.
#[inline]
pub fn encode_work_size(bytes: &[u8], out: &mut impl Output) {
    Value::List((bytes.len() / size_of::<usize>()) as u64).encode(out);
    read_sizes(bytes).for_each(|size| Value::Number(size).encode(out));
}

/// Shows the start of a value whose size reaches into unreadable memory.
#[cold]
fn encode_unreadable(call: &Call, pointer: Pointer, out: &mut Vec<u8>) {
    if let ParameterKind::Bytes(size) = pointer.param.kind
        && let Some(start) = pointer.read_first_page()
    {
        Value::Truncated(call.arguments()[usize::from(size)]).encode(out);
        return Value::Bytes(&start[..start.len().min(MAX_VALUE_BYTES)]).encode(out);
    }
    if pointer.is_null() { Value::Null } else { Value::Unread }.encode(out);
}

fn encode_element(element: Element, bytes: &[u8], out: &mut Vec<u8>) {
    match element.value_type {
        ValueType::Char => encode_bytes(
            bytes.split(|&byte| byte == 0).next().unwrap_or_default(),
            MAX_NAME_BYTES,
            out,
        ),
        ValueType::Struct(layout) => {
            Value::List(layout.fields().len() as u64).encode(out);
            for field in layout.fields() {
                encode_element(
                    field.element,
                    &bytes[field.offset..][..field.element.size.into()],
                    out,
                );
            }
        }
        value_type if value_type.is_signed() => {
            Value::Number(read_integer(bytes) as i32 as u64).encode(out)
        }
        value_type => encode_scalar(value_type, read_integer(bytes), out),
    }
}

fn encode_list(element: Element, bytes: &[u8], out: &mut Vec<u8>) {
    let elements = bytes.chunks_exact(element.size.into());
    if elements.len() > MAX_ELEMENT_COUNT {
        Value::Truncated(elements.len() as u64).encode(out);
    }
    Value::List(elements.len().min(MAX_ELEMENT_COUNT) as u64).encode(out);
    elements.take(MAX_ELEMENT_COUNT).for_each(|bytes| encode_element(element, bytes, out));
}

fn encode_bytes(bytes: &[u8], max_length: usize, out: &mut Vec<u8>) {
    if bytes.len() > max_length {
        Value::Truncated(bytes.len() as u64).encode(out);
    }
    Value::Bytes(&bytes[..bytes.len().min(max_length)]).encode(out);
}

fn encode_properties(element: Element, bytes: &[u8], out: &mut Vec<u8>) {
    let mut elements = bytes.chunks_exact(element.size.into()).map(read_integer);
    let (mut pairs, mut pair_count) = (Vec::new(), 0);
    while let Some(name) = elements.next() {
        let value_type = element.value_type.find_param_value(name).map(|it| it.element.value_type);
        Value::Number(name).encode(&mut pairs);
        let values: Vec<_> = match element.find_list_terminator(name) {
            Some(terminator) => {
                let list: Vec<_> = elements.by_ref().take_while(|&it| it != terminator).collect();
                Value::List(list.len() as u64).encode(&mut pairs);
                list
            }
            None => vec![elements.next().unwrap_or(0)],
        };
        for value in values {
            encode_scalar(value_type.unwrap_or(ValueType::Unsigned), value, &mut pairs);
        }
        pair_count += 1;
    }
    Value::List(2 * pair_count).encode(out);
    out.extend(pairs);
}

fn encode_param_value(description: Option<ParamValue>, bytes: &[u8], out: &mut Vec<u8>) {
    match description.map(|it| (it.element, it.element.value_type, it.is_list)) {
        Some((element, ValueType::Char, _)) => encode_element(element, bytes, out),
        Some((element, value_type, true)) if value_type != ValueType::Byte => {
            encode_list(element, bytes, out)
        }
        Some((element, _, false)) if bytes.len() == usize::from(element.size) => {
            encode_element(element, bytes, out)
        }
        _ => encode_bytes(bytes, MAX_VALUE_BYTES, out),
    }
}

/// Encodes names as they are, and sources and binaries as a format and a size.
fn encode_blobs(kind: ParameterKind, blobs: &[&[u8]], out: &mut Vec<u8>) {
    let blobs = &blobs[..blobs.len().min(MAX_ELEMENT_COUNT)];
    if let ParameterKind::Texts(_) = kind {
        Value::List(blobs.len() as u64).encode(out);
        return blobs.iter().for_each(|name| encode_bytes(name, MAX_NAME_BYTES, out));
    }
    Value::List(2 * blobs.len() as u64).encode(out);
    for blob in blobs {
        let format = if let ParameterKind::Sources(_) = kind {
            "source"
        } else {
            binary::get_format_name(blob)
        };
        Value::Bytes(format.as_bytes()).encode(out);
        Value::Number(blob.len() as u64).encode(out);
    }
}

//! A call as one line of text, for the live log and for reports alike:
//!
//! `T1 clFoo(input=1) = CL_SUCCESS -> output=2 [1.50 us]`

mod numbers;

use std::io::Write;

use cl_sys::CL_SUCCESS;

pub use super::escaping::{escape, quote, to_printable};
use super::{Object, Value, Values};
use crate::api::{
    Function, Group, ObjectType, Param, ParamValue, ParameterKind, Returns, Status, ValueType,
};

/// Lists hold structures, and nothing nests deeper.
const MAX_DEPTH: u32 = 3;
/// Longer lists are abridged.
const MAX_ELEMENT_COUNT: u64 = 32;

/// The end of a call whose last input is missing. [`Line::write_last_input`] writes its replacement.
pub const MISSING_LAST_INPUT: &str = "?)";

/// Passes a kernel's name, if it has one, to the second argument.
pub type Labels<'a> = &'a dyn Fn(Object, &mut dyn FnMut(&[u8]));

pub struct Line<'a> {
    out: &'a mut Vec<u8>,
    labels: Labels<'a>,
}

impl<'a> Line<'a> {
    /// Returns a writer that appends to `out`.
    pub fn new(out: &'a mut Vec<u8>, labels: Labels<'a>) -> Self {
        Line { out, labels }
    }

    /// Writes all that is known before the call.
    pub fn write_begin(&mut self, thread: u32, function: Function, inputs: Values) {
        self.write_str("T");
        self.write_number(thread.into());
        self.write_str(" ");
        self.write_call(function, inputs);
    }

    /// Writes the function's name and its inputs.
    pub fn write_call(&mut self, function: Function, mut inputs: Values) {
        let signature = function.signature();
        self.out.extend_from_slice(signature.name.to_bytes());
        self.write_str("(");
        for (index, param) in
            signature.params.iter().filter(|param| param.kind.is_input()).enumerate()
        {
            if index > 0 {
                self.write_str(", ");
            }
            self.write_param(param, None, &mut inputs);
        }
        self.write_str(")");
    }

    pub fn write_last_input(&mut self, function: Function, mut value: Values) {
        if let Some(param) = function.signature().params.last() {
            self.write_value(param.element.value_type, &mut value, 0);
        }
        self.write_str(")");
    }

    /// Writes the rest, with the newline.
    pub fn write_end(
        &mut self,
        function: Function,
        inputs: Values,
        outputs: Values,
        status: Status,
        nanoseconds: u64,
    ) {
        let signature = function.signature();
        if signature.returns == Returns::Status || signature.errcode.is_some() {
            self.write_str(" = ");
            match status {
                CL_SUCCESS => self.write_str("CL_SUCCESS"),
                _ => self.write_constant(Group::error_code, status as u64),
            }
        }
        if !outputs.0.is_empty() {
            self.write_outputs(function, inputs, outputs, status);
        }
        self.write_str(" [");
        self.write_duration(nanoseconds);
        self.write_str("]\n");
    }

    fn write_outputs(
        &mut self,
        function: Function,
        inputs: Values,
        mut outputs: Values,
        status: Status,
    ) {
        let mut separator = " -> ";
        let signature = function.signature();
        for index in signature.get_output_indices().filter(|_| status == CL_SUCCESS) {
            let param = &signature.params[index];
            if !outputs.skip_absent() {
                self.write_str(std::mem::replace(&mut separator, ", "));
                self.write_param(param, find_param_value(function, param, inputs), &mut outputs);
            }
        }
        if !outputs.0.is_empty() {
            self.write_str(separator);
            self.write_value(ValueType::Address, &mut outputs, 0);
        }
    }

    #[inline]
    fn write_param(&mut self, param: &Param, param_value: Option<ParamValue>, values: &mut Values) {
        self.write_str(param.name);
        self.write_str("=");
        let value_type = match (param.kind, param.element.value_type) {
            (ParameterKind::Value, value_type) => value_type,
            (ParameterKind::Properties, value_type) if values.is_list() => {
                return self.write_properties(value_type, values);
            }
            (ParameterKind::Text | ParameterKind::Texts(_), ..) => ValueType::Char,
            (
                ParameterKind::Code(_) | ParameterKind::Sources(_) | ParameterKind::Binaries(_),
                ..,
            ) => {
                return self.write_programs(values);
            }
            (_, value_type) => {
                param_value.map_or(value_type, |param_value| param_value.element.value_type)
            }
        };
        self.write_value(value_type, values, 0);
    }

    fn write_value(&mut self, value_type: ValueType, values: &mut Values, depth: u32) {
        match values.next() {
            _ if depth > MAX_DEPTH => self.write_str("?"),
            Some(Value::Number(number)) if matches!(value_type, ValueType::Unsigned) => {
                self.write_number(number)
            }
            Some(Value::Number(number)) => self.write_scalar(value_type, number),
            Some(Value::Object(object)) => self.write_object(object),
            Some(Value::Bytes(text)) if value_type == ValueType::Char => quote(text, self.out),
            Some(Value::Bytes(bytes)) => self.write_bytes(bytes),
            Some(Value::List(length)) => self.write_list(value_type, length, values, depth + 1),
            Some(Value::Null) => self.write_str("NULL"),
            Some(Value::Unread) => self.write_str("<not read>"),
            Some(Value::Truncated(length)) => {
                self.write_value(value_type, values, depth + 1);
                self.write_str("... of ");
                self.write_number(length);
            }
            None => self.write_str("?"),
        }
    }

    fn write_object(&mut self, object: Object) {
        self.write_str(object.object_type.name());
        self.write_str("#");
        self.write_number(object.id);
        if object.object_type == ObjectType::Kernel {
            (self.labels)(object, &mut |label| {
                self.write_str(" ");
                quote(label, self.out);
            });
        }
    }

    /// An array, or the fields of a structure.
    fn write_list(&mut self, value_type: ValueType, length: u64, values: &mut Values, depth: u32) {
        let holds_lists = length == 0 || values.is_list();
        let fields = match value_type {
            ValueType::Struct(layout) if !holds_lists => Some(layout.fields()),
            _ => None,
        };
        self.write_str(if fields.is_some() { "{" } else { "[" });
        for index in 0..length.min(MAX_ELEMENT_COUNT) {
            if index > 0 {
                self.write_str(", ");
            }
            let field = fields.and_then(|fields| fields.get(index as usize));
            if let Some(field) = field {
                self.write_str(field.name);
                self.write_str("=");
            }
            self.write_value(
                field.map_or(value_type, |field| field.element.value_type),
                values,
                depth,
            );
        }
        if length > MAX_ELEMENT_COUNT {
            (MAX_ELEMENT_COUNT..length).map_while(|_| values.take_nested()).for_each(drop);
            self.write_str(", ... of ");
            self.write_number(length);
        }
        self.write_str(if fields.is_some() { "}" } else { "]" });
    }

    fn write_properties(&mut self, names: ValueType, values: &mut Values) {
        let Some(mut list) = values.take_nested() else { return self.write_str("?") };
        list.next();
        self.write_str("[");
        let mut separator = "";
        while let Some(Value::Number(name)) = list.next() {
            self.write_str(std::mem::replace(&mut separator, ", "));
            self.write_scalar(
                if matches!(names, ValueType::Named(_)) { names } else { ValueType::Address },
                name,
            );
            self.write_str("=");
            let param_value = names.find_param_value(name);
            self.write_value(
                param_value
                    .map_or(ValueType::Address, |param_value| param_value.element.value_type),
                &mut list,
                0,
            );
        }
        self.write_str("]");
    }

    /// Sources and binaries are there only as a format and a size each.
    fn write_programs(&mut self, values: &mut Values) {
        if !values.is_list() {
            return self.write_value(ValueType::Address, values, 0);
        }
        self.write_str("<");
        let mut separator = "";
        for value in values.take_nested().into_iter().flatten() {
            match value {
                Value::Bytes(format) => {
                    self.write_str(std::mem::replace(&mut separator, "; "));
                    escape(format, None, self.out);
                }
                Value::Number(size) => drop(write!(self.out, ", {size} bytes")),
                _ => {}
            }
        }
        self.write_str(">");
    }

    #[inline(always)]
    fn write_str(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }
}

fn find_param_value(function: Function, param: &Param, mut inputs: Values) -> Option<ParamValue> {
    let ParameterKind::ParamValue { name } = param.kind else { return None };
    // Only inputs come before the name of a query.
    for _ in 0..name {
        inputs.take_nested()?;
    }
    let value = inputs.next()?;
    let Value::Number(number) = value else { return None };
    function.signature().params[name as usize].element.value_type.find_param_value(number)
}

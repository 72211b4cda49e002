//! What is known about each OpenCL function. Parameters are referred to by index.

use std::ffi::CStr;
use std::mem::transmute;

use super::{Address, Element, Group, ObjectType, RawArgument, Scalar, Status, Struct, ValueType};

include!(concat!(env!("OUT_DIR"), "/functions.rs"));

// The generated elements measure structures by their layouts.
use super::values::layouts;

pub struct Signature {
    pub name: &'static CStr,
    /// Identifies the function in recordings.
    pub number: u16,
    /// The index in an ICD's dispatch table.
    pub slot: Option<u8>,
    pub extension: Option<&'static str>,
    pub is_exported: bool,
    pub params: &'static [Param],
    pub returns: Returns,
    pub owner: Owner,
    pub effect: Effect,
    /// The `errcode_ret` parameter.
    pub errcode: Option<u8>,
    /// Where a command returns its event.
    pub event: Option<u8>,
    /// One bit for each parameter that the driver writes, except `errcode_ret`.
    pub outputs: u16,
    /// An array or a `param_value` that the driver fills, and where it reports how much there is.
    pub counted_output: Option<(u8, u8)>,
    /// Whether a transfer waits for its end.
    pub blocking: Option<u8>,
}

pub struct Param {
    pub name: &'static str,
    pub kind: ParameterKind,
    /// The value, or one element behind the pointer.
    pub element: Element,
    pub access: Option<Access>,
}

/// How far a parameter may be read, and when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    /// The argument itself is all there is to read.
    Value,
    Text,
    In(Length),
    Out(Length),
    Properties,
    /// A value whose size is in that parameter.
    Bytes(u8),
    /// A device program whose size is in that parameter.
    Code(u8),
    /// Strings, counted by that parameter.
    Texts(u8),
    /// Source texts, counted by that parameter; their lengths follow them.
    Sources(u8),
    /// Binaries, counted by that parameter; their lengths precede them.
    Binaries(u8),
    /// The value of the query `name`. Its capacity precedes it, and its size follows.
    ParamValue {
        name: u8,
    },
    /// `errcode_ret`.
    Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    One,
    Fixed(u8),
    Given(u8),
    /// Given, but invalid outside 1 to 3.
    Dimensions(u8),
    /// The lesser of a capacity and the count that the driver writes.
    Filled {
        capacity: u8,
        count: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Nothing,
    Status,
    Address,
    /// A new object.
    Handle(ObjectType),
}

/// What decides the driver that a call goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Handle { index: u8, object_type: ObjectType },
    FirstOf { list: u8, count: u8, object_type: ObjectType },
    Loader,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    Retains,
    Releases,
    Allocates,
    Frees,
    Launches,
    SetsArgument,
    Waits,
}

/// What a transfer does to one of its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Map,
}

impl Signature {
    /// Returns the indices of the parameters that the driver writes, except `errcode_ret`.
    #[inline]
    pub fn get_output_indices(&self) -> impl Iterator<Item = usize> {
        let clear_lowest = |bits: &u16| Some(bits & (bits - 1)).filter(|&bits| bits != 0);
        let remaining =
            std::iter::successors(Some(self.outputs).filter(|&bits| bits != 0), clear_lowest);
        remaining.map(|bits| bits.trailing_zeros() as usize)
    }
}

impl Param {
    /// Returns true if the argument is all there is to read: it is no pointer, or an opaque one.
    pub fn is_value(&self) -> bool {
        matches!(self.kind, ParameterKind::Value)
    }
}

/// A C function that has the signature of an OpenCL function, and stays loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FunctionPointer(Function, Address);

impl FunctionPointer {
    /// # Safety
    /// The code at `address` has the signature of `function`, and stays loaded.
    pub unsafe fn new(function: Function, address: Address) -> Self {
        FunctionPointer(function, address)
    }

    pub fn function(self) -> Function {
        self.0
    }

    pub fn address(self) -> Address {
        self.1
    }
}

impl ParameterKind {
    /// Returns true if the driver writes the parameter, so that it has a value only after the call.
    pub fn is_output(self) -> bool {
        matches!(self, ParameterKind::Out(_) | ParameterKind::ParamValue { .. })
    }

    pub fn is_input(self) -> bool {
        !self.is_output() && !matches!(self, ParameterKind::Status)
    }
}

impl Function {
    #[inline(always)]
    pub const fn signature(self) -> &'static Signature {
        &SIGNATURES[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.signature().name.to_str().unwrap_or_default()
    }

    pub fn from_name(name: &[u8]) -> Option<Function> {
        Function::ALL.into_iter().find(|function| function.signature().name.to_bytes() == name)
    }

    /// Returns the function that has this number in recordings.
    pub fn from_number(number: u16) -> Option<Function> {
        let found = SIGNATURES.binary_search_by_key(&number, |signature| signature.number);
        found.ok().map(|index| Function::ALL[index])
    }

    /// Returns the index of the parameter with this name.
    pub fn find_parameter(self, param: &str) -> Option<usize> {
        self.signature().params.iter().position(|candidate| candidate.name == param)
    }

    /// Returns true if it builds, compiles or links a program.
    pub const fn is_build(self) -> bool {
        matches!(self, Self::clBuildProgram | Self::clCompileProgram | Self::clLinkProgram)
    }

    /// Calls the C function at `target`.
    ///
    /// # Safety
    /// `target` has this function's signature, and `arguments` are valid arguments for it.
    #[inline(never)]
    pub unsafe fn invoke(self, target: Address, arguments: &[RawArgument]) -> RawArgument {
        // SAFETY: guaranteed by the caller.
        unsafe { self.invoke_inline(target, arguments) }
    }

    /// As `invoke`, for a function known at compile time: then this is a single call.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[allow(clippy::unit_arg, clippy::undocumented_unsafe_blocks, reason = "generated")]
    pub(crate) unsafe fn invoke_inline(
        self,
        target: Address,
        arguments: &[RawArgument],
    ) -> RawArgument {
        let function = self;
        include!(concat!(env!("OUT_DIR"), "/invoke.rs"))
    }

    /// Fails a call as its convention demands, and returns the result.
    ///
    /// # Safety
    /// `arguments` are the call's arguments, so that `errcode_ret` is NULL or writable.
    pub unsafe fn fail_with_status(self, arguments: &[RawArgument], status: Status) -> RawArgument {
        let signature = self.signature();
        if let Some(errcode) =
            signature.errcode.map(|index| arguments[index as usize] as *mut Status)
        {
            // SAFETY: guaranteed by the caller.
            unsafe { errcode.as_mut() }.into_iter().for_each(|errcode| *errcode = status);
        }
        if signature.returns == Returns::Status { status.to_raw() } else { 0 }
    }
}

#[cold]
fn panic_on_argument_count() -> ! {
    panic!("a call has the wrong number of arguments")
}

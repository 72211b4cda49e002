//! The names of constants, and the types of query values and structure fields.

use super::{ObjectType, RawArgument, Status};

include!(concat!(env!("OUT_DIR"), "/constants.rs"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    Unsigned,
    Signed,
    Address,
    Char,
    Byte,
    /// A packed `cl_version`.
    Version,
    Handle(ObjectType),
    Named(Group),
    Struct(Struct),
}

/// The type of one value in memory.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    pub value_type: ValueType,
    pub size: u8,
}

/// The type that a query returns, or that a property takes.
#[derive(Clone, Copy, Debug)]
pub struct ParamValue {
    pub element: Element,
    pub is_list: bool,
}

#[derive(Debug)]
pub struct Constant {
    pub name: &'static str,
    pub value: i64,
    pub param_value: Option<ParamValue>,
}

#[derive(Debug)]
pub struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub element: Element,
}

impl Group {
    /// One for each value, in their order: a core name, rather than an extension's.
    pub fn constants(self) -> &'static [Constant] {
        GROUPS[self as usize].1
    }

    pub fn is_flags(self) -> bool {
        GROUPS[self as usize].0
    }

    /// Returns true if the type is a `cl_int`, whose values are sign-extended.
    pub fn is_signed(self) -> bool {
        matches!(self, Group::error_code | Group::execution_status | Group::cl_build_status)
    }

    pub fn find(self, value: RawArgument) -> Option<&'static Constant> {
        let constants = self.constants();
        constants.get(constants.binary_search_by_key(&(value as i64), |it| it.value).ok()?)
    }

    /// Returns the name of `status`, or else text such as `error -9999`.
    pub fn describe_status(status: Status) -> String {
        Group::get_status_name(status).map_or_else(|| format!("error {status}"), String::from)
    }

    /// Returns `CL_INVALID_VALUE` for -30.
    pub fn get_status_name(status: Status) -> Option<&'static str> {
        Group::error_code.find(status as RawArgument).map(|constant| constant.name)
    }
}

impl ValueType {
    /// Returns true if the type is a `cl_int`, whose values are sign-extended.
    pub fn is_signed(self) -> bool {
        self == ValueType::Signed || matches!(self, ValueType::Named(group) if group.is_signed())
    }

    /// Returns the type of what the query or property `name` holds, if this is the type of names.
    pub fn find_param_value(self, name: RawArgument) -> Option<ParamValue> {
        let ValueType::Named(group) = self else { return None };
        group.find(name)?.param_value
    }
}

impl Element {
    /// Returns the value that ends the list of the property `name`, if that takes a list and this is
    /// an element of a property list.
    pub fn find_list_terminator(self, name: RawArgument) -> Option<RawArgument> {
        self.value_type.find_param_value(name).filter(|value| value.is_list)?;
        // A compute unit's name may be 0, so that list ends in -1.
        let is_by_names = name == constants::CL_DEVICE_PARTITION_BY_NAMES_EXT;
        Some(if is_by_names { u64::MAX >> (64 - 8 * self.size) } else { 0 })
    }
}

impl Struct {
    pub fn fields(self) -> &'static [Field] {
        STRUCTS[self as usize]
    }
}

//! The arguments and outputs of a call, as bytes.
//!
//! Each value encodes its type, so that it can be read without knowing its function. It starts
//! with a variable-length number whose low three bits are a tag, and whose others are its payload.

use std::fmt;

use bytemuck::Contiguous;
use serde::{Deserialize, Serialize};

use super::Output;
use crate::api::ObjectType;

const TAG_BITS: u32 = 3;
const NUMBER: u64 = 0;
/// A number too large for a payload: eight bytes follow.
const WIDE_NUMBER: u64 = 1;
const OBJECT: u64 = 2;
const BYTES: u64 = 3;
const LIST: u64 = 4;
const NULL: u64 = 5;
const UNREAD: u64 = 6;
const TRUNCATED: u64 = 7;
const TYPE_BITS: u32 = 4;

/// An object's short name, such as `buffer#3`. Each process counts each type from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Object {
    pub object_type: ObjectType,
    pub id: u64,
}

impl Object {
    /// Returns the type and the id in one number.
    #[inline]
    pub fn pack(self) -> u64 {
        self.id << TYPE_BITS | self.object_type as u64
    }

    #[inline]
    pub fn unpack(packed: u64) -> Option<Object> {
        let object_type = ObjectType::from_integer((packed & ((1 << TYPE_BITS) - 1)) as u8)?;
        Some(Object { object_type, id: packed >> TYPE_BITS })
    }
}

impl fmt::Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}#{}", self.object_type.name(), self.id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// Also an address, or a handle that has no name.
    Number(u64),
    Object(Object),
    Bytes(&'a [u8]),
    /// That many values follow: an array's elements, or a structure's fields.
    List(u64),
    Null,
    /// A pointer that was not dereferenced, since it is not known to be readable.
    Unread,
    /// The next value is the beginning of one with this many bytes or elements.
    Truncated(u64),
}

impl Value<'_> {
    /// Appends the value to `out`.
    #[inline(always)]
    pub fn encode(self, out: &mut impl Output) {
        let (tag, payload) = match self {
            Value::Number(number) if number.leading_zeros() >= TAG_BITS => (NUMBER, number),
            Value::Number(number) => {
                out.push_byte(WIDE_NUMBER as u8);
                return out.push_bytes(&number.to_le_bytes());
            }
            Value::Object(object) => (OBJECT, object.pack()),
            Value::Bytes(bytes) => {
                out.push_varint((bytes.len() as u64) << TAG_BITS | BYTES);
                return out.push_bytes(bytes);
            }
            Value::List(length) => (LIST, length),
            Value::Null => (NULL, 0),
            Value::Unread => (UNREAD, 0),
            Value::Truncated(length) => (TRUNCATED, length),
        };
        out.push_varint(payload << TAG_BITS | tag);
    }
}

/// Reads values in order, lists flattened, and ends early at bytes that are not a value.
#[derive(Clone, Copy, Debug)]
pub struct Values<'a>(pub &'a [u8]);

impl<'a> Iterator for Values<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        let (head, rest) = super::take_varint(std::mem::take(&mut self.0))?;
        let payload = head >> TAG_BITS;
        let (value, rest) = match head & ((1 << TAG_BITS) - 1) {
            NUMBER => (Value::Number(payload), rest),
            WIDE_NUMBER => {
                let (bytes, rest) = rest.split_first_chunk()?;
                (Value::Number(u64::from_le_bytes(*bytes)), rest)
            }
            OBJECT => (Value::Object(Object::unpack(payload)?), rest),
            BYTES => {
                let (bytes, rest) = rest.split_at_checked(payload.try_into().ok()?)?;
                (Value::Bytes(bytes), rest)
            }
            LIST => (Value::List(payload), rest),
            NULL => (Value::Null, rest),
            UNREAD => (Value::Unread, rest),
            _ => (Value::Truncated(payload), rest),
        };
        self.0 = rest;
        Some(value)
    }
}

impl<'a> Values<'a> {
    /// Whether the next value is a list.
    pub fn is_list(mut self) -> bool {
        matches!(self.next(), Some(Value::List(_)))
    }

    /// Takes the next value if it is `Null` or `Unread`, and returns true if it was.
    #[inline]
    pub fn skip_absent(&mut self) -> bool {
        let is_absent = self.0.first().is_some_and(|&head| matches!(head.into(), NULL | UNREAD));
        self.0 = &self.0[is_absent.into()..];
        is_absent
    }

    /// Takes the next value together with all that it contains.
    #[inline]
    pub fn take_nested(&mut self) -> Option<Values<'a>> {
        let (start, mut missing) = (self.0, 1u64);
        while missing > 0 {
            missing = match self.next()? {
                Value::List(length) => (missing - 1).checked_add(length)?,
                Value::Truncated(_) => missing,
                _ => missing - 1,
            };
        }
        Some(Values(&start[..start.len() - self.0.len()]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_decode_to_what_was_encoded() {
        let boundaries = (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).chain([u64::MAX]);
        let image = Value::Object(Object { object_type: ObjectType::Image, id: 300 });
        let others = [
            image,
            Value::Bytes(&[7; 200]),
            Value::List(2),
            Value::Truncated(9),
            Value::Null,
            Value::Unread,
        ];
        let (values, mut bytes): (Vec<_>, _) =
            (boundaries.map(Value::Number).chain(others).collect(), Vec::new());
        values.iter().for_each(|value| value.encode(&mut bytes));
        assert_eq!(Values(&bytes).collect::<Vec<_>>(), values);
    }
}

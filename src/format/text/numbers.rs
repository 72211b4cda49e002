//! Numbers in a call's text: as names, flags, digits or durations.

use core::fmt::NumBuffer;
use std::io::Write;

use super::Line;
use crate::api::{Group, ValueType};

impl Line<'_> {
    pub(super) fn write_scalar(&mut self, value_type: ValueType, number: u64) {
        match value_type {
            ValueType::Named(group) if group.is_flags() => self.write_flags(group, number),
            ValueType::Named(group) => self.write_constant(group, number),
            ValueType::Signed => self.write_signed(number),
            ValueType::Unsigned => self.write_number(number),

            ValueType::Version => {
                drop(write!(
                    self.out,
                    "{}.{}.{}",
                    number >> 22,
                    number >> 12 & 0x3FF,
                    number & 0xFFF
                ));
            }
            _ if number == 0 => self.write_str("NULL"),
            _ => self.write_hex(number),
        }
    }

    pub(super) fn write_constant(&mut self, group: Group, number: u64) {
        // A command that has failed has an error code for its status.
        let is_error = group == Group::execution_status && (number as i64) < 0;
        match if is_error { Group::error_code } else { group }.find(number) {
            Some(constant) => self.write_str(constant.name),
            None if group.is_signed() || number == 0 => self.write_signed(number),
            None => self.write_hex(number),
        }
    }

    fn write_flags(&mut self, group: Group, mut rest: u64) {
        if rest == 0 || group.find(rest).is_some() {
            return self.write_constant(group, rest);
        }
        let mut separator = "";
        for constant in group.constants() {
            let bit = constant.value as u64;
            if bit.is_power_of_two() && rest & bit != 0 {
                self.write_str(std::mem::replace(&mut separator, "|"));
                self.write_str(constant.name);
                rest &= !bit;
            }
        }
        if rest != 0 {
            self.write_str(separator);
            self.write_hex(rest);
        }
    }

    /// A scalar's bytes as the number they make; any others in memory's order.
    pub(super) fn write_bytes(&mut self, bytes: &[u8]) {
        if matches!(bytes.len(), 1 | 2 | 4 | 8) {
            self.write_str("0x");
            for &byte in bytes.iter().rev() {
                self.out.extend_from_slice(&to_hex_digits(byte));
            }
        } else {
            self.write_str("<");
            bytes.iter().for_each(|&byte| self.out.extend_from_slice(&to_hex_digits(byte)));
            self.write_str(">");
        }
    }

    fn write_hex(&mut self, number: u64) {
        let _ = write!(self.out, "{number:#x}");
    }

    pub(super) fn write_duration(&mut self, nanoseconds: u64) {
        let (hundredths, unit) = match nanoseconds {
            0..1_000 => {
                self.write_number(nanoseconds);
                return self.write_str(" ns");
            }
            1_000..1_000_000 => (nanoseconds / 10, " us"),
            1_000_000..1_000_000_000 => (nanoseconds / 10_000, " ms"),
            _ => (nanoseconds / 10_000_000, " s"),
        };
        self.write_number(hundredths / 100);
        self.out.extend_from_slice(&[
            b'.',
            b'0' + (hundredths / 10 % 10) as u8,
            b'0' + (hundredths % 10) as u8,
        ]);
        self.write_str(unit);
    }

    fn write_signed(&mut self, number: u64) {
        self.write_str((number as i64).format_into(&mut NumBuffer::new()));
    }

    pub(super) fn write_number(&mut self, number: u64) {
        match number {
            0..10 => self.out.push(b'0' + number as u8),
            _ => self.write_str(number.format_into(&mut NumBuffer::new())),
        }
    }
}

fn to_hex_digits(byte: u8) -> [u8; 2] {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    [DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]
}

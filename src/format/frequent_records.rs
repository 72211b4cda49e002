//! The records that every call or command writes. These functions encode and decode the same bytes
//! as the derived implementations, several times faster.

use super::{Elapsed, Output, Record, take_varint};
use crate::api::Status;

// The positions of the variants of `Record`.
const BEGIN: u8 = 0;
const END: u8 = 1;
const ENQUEUED: u8 = 2;
const FINISHED: u8 = 3;

#[inline(always)]
fn encode_fields<const N: usize>(variant: u8, fields: [u64; N], out: &mut impl Output) {
    out.push_byte(variant);
    for field in fields {
        out.push_varint(field);
    }
}

#[inline]
fn to_zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}

#[inline]
pub fn encode_begin(function: u16, elapsed: Elapsed, out: &mut impl Output) {
    encode_fields(BEGIN, [function.into(), elapsed], out);
}

#[inline]
pub fn encode_end(elapsed: Elapsed, status: Status, out: &mut impl Output) {
    encode_fields(END, [elapsed, to_zigzag(status.into())], out);
}

#[inline]
pub fn encode_enqueued(queue: u64, sequence_number: u64, bytes: u64, out: &mut impl Output) {
    encode_fields(ENQUEUED, [queue, sequence_number, bytes], out);
}

#[inline]
pub fn encode_finished(
    (queue, sequence_number): (u64, u64),
    (start, delay, duration): (i64, u64, u64),
    out: &mut impl Output,
) {
    encode_fields(FINISHED, [queue, sequence_number, to_zigzag(start), delay, duration], out);
}

/// Returns `None` for another record, and for a malformed one.
#[inline(always)]
pub(super) fn decode(frame: &[u8]) -> Option<(Record, &[u8])> {
    let (&variant, mut rest) = frame.split_first()?;
    let mut take = || {
        let number;
        (number, rest) = take_varint(rest)?;
        Some(number)
    };
    let from_zigzag = |number: u64| (number >> 1) as i64 ^ -((number & 1) as i64);
    let record = match variant {
        BEGIN => Record::Begin { function: take()?.try_into().ok()?, elapsed: take()? },
        END => Record::End { elapsed: take()?, status: from_zigzag(take()?).try_into().ok()? },
        ENQUEUED => Record::Enqueued { queue: take()?, sequence_number: take()?, bytes: take()? },
        FINISHED => Record::Finished {
            queue: take()?,
            sequence_number: take()?,
            start: from_zigzag(take()?),
            delay: take()?,
            duration: take()?,
        },
        _ => return None,
    };
    Some((record, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_equal_those_of_the_derived_encoding() {
        for number in (0..64).flat_map(|bit| [(1u64 << bit) - 1, 1 << bit, !(1 << bit)]) {
            let (function, status, start) = (number as u16, number as Status, number as i64);
            let (mut expected, mut actual) = (Vec::new(), Vec::new());
            let records = [
                Record::Begin { function, elapsed: number },
                Record::End { elapsed: number, status },
                Record::Enqueued { queue: 1, sequence_number: number, bytes: 2 },
                Record::Finished {
                    queue: 1,
                    sequence_number: 2,
                    start,
                    delay: 3,
                    duration: number,
                },
            ];
            records.iter().for_each(|record| record.encode(&mut expected));
            encode_begin(function, number, &mut actual);
            encode_end(number, status, &mut actual);
            encode_enqueued(1, number, 2, &mut actual);
            encode_finished((1, 2), (start, 3, number), &mut actual);
            assert_eq!(actual, expected, "{number}");
            let mut rest = &actual[..];
            for record in records {
                let (decoded, after) = decode(rest).unwrap();
                assert_eq!(decoded, record);
                rest = after;
            }
        }
    }
}

//! LLVM's bitstream container: nested blocks of records. No length in it is trusted.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

const BLOCK_INFO: u64 = 0;
const SET_BLOCK: u64 = 1;
const MAX_DEPTH: usize = 16;
/// LLVM's longest abbreviations have under 30 operands.
const MAX_OPERAND_COUNT: u64 = 64;
const CHARACTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

pub trait Visitor<'a> {
    /// Returns true to read the block, and false to skip it.
    fn enter_block(&mut self, block: u64) -> bool;
    fn leave_block(&mut self, block: u64);
    fn visit_record(&mut self, block: u64, code: u64, operands: &[u64], blob: &'a [u8]);
}

#[derive(Clone, Copy, PartialEq)]
enum Operand {
    Literal(u64),
    Fixed(u64),
    Variable(u64),
    Character,
    /// The next operand is that of its elements.
    Array,
    Blob,
}

type Abbreviation = Vec<Operand>;

struct Stream<'a> {
    bytes: &'a [u8],
    bit_offset: u64,
    /// The abbreviations that every block of a kind has.
    shared: HashMap<u64, Vec<Abbreviation>>,
}

/// Reads the blocks that follow the magic number.
pub fn read_blocks<'a>(bytes: &'a [u8], visitor: &mut impl Visitor<'a>) -> Result<()> {
    let mut stream = Stream { bytes, bit_offset: 32, shared: HashMap::new() };
    // Padding may follow the last block.
    while stream.bit_offset < 8 * bytes.len() as u64 && stream.read_fixed(2)? == 1 {
        stream.read_block(visitor, 0)?;
    }
    Ok(())
}

impl<'a> Stream<'a> {
    fn read_block(&mut self, visitor: &mut impl Visitor<'a>, depth: usize) -> Result<()> {
        let (block, width) = (self.read_variable(8)?, self.read_variable(4)?);
        ensure!(
            depth < MAX_DEPTH && (2..=32).contains(&width),
            "block {block} has an invalid header"
        );
        self.bit_offset = self.bit_offset.next_multiple_of(32);
        let (length, start) = (4 * self.read_fixed(32)?, self.bit_offset);
        self.read_blob(length).with_context(|| format!("block {block} is truncated"))?;
        if block != BLOCK_INFO && !visitor.enter_block(block) {
            return Ok(());
        }
        self.bit_offset = start;
        let (mut local, mut target_block) = (Vec::new(), 0);
        loop {
            let (fields, blob) = match self.read_fixed(width)? as usize {
                0 => break,
                1 => (self.read_block(visitor, depth + 1).map(|()| Vec::new())?, &[][..]),
                2 => {
                    let new = self.read_abbreviation()?;
                    let is_shared = block == BLOCK_INFO;
                    if is_shared {
                        self.shared.entry(target_block).or_default()
                    } else {
                        &mut local
                    }
                    .push(new);
                    continue;
                }
                3 => {
                    self.read_record(&[Operand::Variable(6), Operand::Array, Operand::Variable(6)])?
                }
                id => {
                    let shared = self.shared.get(&block).map_or(&[][..], Vec::as_slice);
                    let found = shared.iter().chain(&local).nth(id - 4).cloned();
                    self.read_record(
                        &found.context("a record uses an abbreviation that is not defined")?,
                    )?
                }
            };
            match (block, &fields[..]) {
                (BLOCK_INFO, &[SET_BLOCK, id]) => target_block = id,
                (_, [code, operands @ ..]) => visitor.visit_record(block, *code, operands, blob),
                _ => {}
            }
        }
        self.bit_offset = self.bit_offset.next_multiple_of(32);
        visitor.leave_block(block);
        Ok(())
    }

    fn read_abbreviation(&mut self) -> Result<Abbreviation> {
        let count = self.read_variable(5)?;
        ensure!(count <= MAX_OPERAND_COUNT, "an abbreviation has {count} operands");
        (0..count).map(|_| self.read_operand()).collect()
    }

    fn read_operand(&mut self) -> Result<Operand> {
        if self.read_fixed(1)? == 1 {
            return self.read_variable(8).map(Operand::Literal);
        }
        Ok(match self.read_fixed(3)? {
            kind @ (1 | 2) => match (kind, self.read_variable(5)?) {
                (_, 0) => Operand::Literal(0),
                (1, width @ ..=32) => Operand::Fixed(width),
                (_, width @ 2..=32) => Operand::Variable(width),
                (_, width) => bail!("an operand is {width} bits wide"),
            },
            3 => Operand::Array,
            4 => Operand::Character,
            5 => Operand::Blob,
            kind => bail!("an operand has encoding {kind}"),
        })
    }

    fn read_record(&mut self, mut operands: &[Operand]) -> Result<(Vec<u64>, &'a [u8])> {
        let mut fields = Vec::new();
        loop {
            match *operands {
                [] => return Ok((fields, &[])),
                [Operand::Blob] => {
                    let length = self.read_variable(6)?;
                    return Ok((fields, self.read_blob(length)?));
                }
                // Elements that take no bits could be endless.
                [Operand::Array, element] if !matches!(element, Operand::Literal(_)) => {
                    for _ in 0..self.read_variable(6)? {
                        fields.push(self.read_scalar(element)?);
                    }
                    return Ok((fields, &[]));
                }
                [scalar, ..] => fields.push(self.read_scalar(scalar)?),
            }
            operands = &operands[1..];
        }
    }

    fn read_scalar(&mut self, operand: Operand) -> Result<u64> {
        match operand {
            Operand::Literal(value) => Ok(value),
            Operand::Fixed(width) => self.read_fixed(width),
            Operand::Variable(width) => self.read_variable(width),
            Operand::Character => Ok(CHARACTERS[self.read_fixed(6)? as usize].into()),
            Operand::Array | Operand::Blob => bail!("an array or a blob is not at a record's end"),
        }
    }

    fn read_blob(&mut self, length: u64) -> Result<&'a [u8]> {
        let rest =
            self.bytes.get(self.bit_offset.next_multiple_of(32) as usize / 8..).unwrap_or_default();
        let blob = rest.get(..length as usize);
        let blob = blob
            .with_context(|| format!("{length} bytes are required, but {} are left", rest.len()))?;
        self.bit_offset = self.bit_offset.next_multiple_of(32) + (8 * length).next_multiple_of(32);
        Ok(blob)
    }

    /// Reads a number of at most 32 bits.
    fn read_fixed(&mut self, width: u64) -> Result<u64> {
        let bytes = self
            .bytes
            .get(self.bit_offset as usize / 8..(self.bit_offset + width).div_ceil(8) as usize);
        let bytes = bytes.context("it ends inside a block")?.iter();
        let bits = bytes.rfold(0, |sum, &byte| sum << 8 | u64::from(byte)) >> (self.bit_offset % 8);
        self.bit_offset += width;
        Ok(bits & ((1 << width) - 1))
    }

    /// Reads a number in chunks of `width` bits, whose top bit is set if another follows.
    fn read_variable(&mut self, width: u64) -> Result<u64> {
        let (mut number, continuation_bit) = (0, 1 << (width - 1));
        for shift in (0..64).step_by(width as usize - 1) {
            let chunk = self.read_fixed(width)?;
            number |= (chunk & !continuation_bit) << shift;
            if chunk & continuation_bit == 0 {
                return Ok(number);
            }
        }
        bail!("a number has more than 64 bits")
    }
}

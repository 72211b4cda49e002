//! Data as a list of chunks. Each is a compressed file, named by the hash of its contents.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::hash::hash_contents;

pub const DATA_DIRECTORY: &str = "data";
/// The size of every chunk of a blob but the last.
pub const CHUNK_BYTES: usize = 1 << 20;

const RAW: u8 = 0;
const LZ4_BLOCK: u8 = 1;
/// A larger chunk is compressed only if a sample from its middle shrinks by an eighth.
const SAMPLE_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Blob {
    pub size: u64,
    pub chunks: Vec<ChunkHash>,
}

impl Blob {
    /// Returns the offset and the length of each chunk of a blob of `size` bytes.
    pub fn list_ranges(size: u64) -> impl Iterator<Item = (u64, usize)> {
        let get_range =
            move |offset: u64| (offset, (size - offset).min(CHUNK_BYTES as u64) as usize);
        (0..size).step_by(CHUNK_BYTES).map(get_range)
    }
}

/// Its text, 32 hexadecimal digits, is the name of the chunk's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChunkHash(u128);

impl ChunkHash {
    pub fn from_name(name: &str) -> Option<ChunkHash> {
        u128::from_str_radix(name, 16).ok().map(ChunkHash).filter(|hash| hash.to_string() == name)
    }

    pub fn compute(contents: &[u8]) -> ChunkHash {
        ChunkHash(hash_contents(contents))
    }
}

impl fmt::Display for ChunkHash {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:016x}{:016x}", (self.0 >> 64) as u64, self.0 as u64)
    }
}

impl Serialize for ChunkHash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_string())
    }
}

impl<'de> Deserialize<'de> for ChunkHash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ChunkHash::from_name(&String::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("a chunk's name is not 32 hexadecimal digits"))
    }
}

/// Returns the first byte and the remainder of the file that holds `contents`.
pub fn encode_chunk<'a>(contents: &'a [u8], scratch: &'a mut Vec<u8>) -> (u8, &'a [u8]) {
    scratch.resize(lz4_flex::block::get_maximum_output_size(CHUNK_BYTES), 0);
    let mut compress = |input: &[u8]| {
        let length = lz4_flex::block::compress_into(input, scratch).ok();
        length.filter(|&length| length < input.len() - input.len() / 8)
    };
    let sample = contents[contents.len() / 2..].get(..SAMPLE_BYTES);
    let is_compressible = sample.is_none_or(|sample| compress(sample).is_some());
    match is_compressible.then(|| compress(contents)).flatten() {
        Some(length) => (LZ4_BLOCK, &scratch[..length]),
        None => (RAW, contents),
    }
}

/// Returns the contents of a chunk of `length` bytes, from its `file`.
pub fn decode_chunk(file: &[u8], hash: ChunkHash, length: usize) -> Result<Vec<u8>, &'static str> {
    let contents = match file.split_first() {
        Some((&RAW, rest)) if rest.len() == length => rest.to_vec(),
        Some((&LZ4_BLOCK, rest)) => {
            let mut contents = vec![0; length];
            let is_whole =
                lz4_flex::block::decompress_into(rest, &mut contents).is_ok_and(|it| it == length);
            is_whole.then_some(contents).ok_or("it does not decompress")?
        }
        Some((&RAW, _)) | None => return Err("its size is wrong"),
        Some(_) => return Err("its encoding is unknown"),
    };
    (ChunkHash::compute(&contents) == hash).then_some(contents).ok_or("its checksum is wrong")
}

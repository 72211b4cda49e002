//! PoCL's binaries: a header, the files of its cache, and a record for each kernel.

use std::ops::RangeInclusive;

const KNOWN_VERSIONS: RangeInclusive<u64> = 6..=11;
const HASH_SIZE: u64 = 41;

pub struct PoclBinary<'a> {
    pub version: u64,
    /// Each kernel's name and required work-group size; `None` for an unknown version.
    pub kernels: Option<Vec<(&'a [u8], [u64; 3])>>,
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn read_bytes(&mut self, count: u64) -> Result<&'a [u8], String> {
        let remaining = self.0.len();
        let taken = usize::try_from(count).ok().and_then(|count| self.0.split_off(..count));
        taken.ok_or_else(|| {
            format!("a field of {count} bytes begins {remaining} bytes before the end")
        })
    }

    fn read_number(&mut self, size: u64) -> Result<u64, String> {
        Ok(self.read_bytes(size)?.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    }

    /// Reads a length of `count_size` bytes, and then that many bytes.
    fn read_length_prefixed(&mut self, count_size: u64) -> Result<&'a [u8], String> {
        let count = self.read_number(count_size)?;
        self.read_bytes(count)
    }

    fn read_kernel(&mut self) -> Result<(&'a [u8], [u64; 3]), String> {
        let size = self.read_number(8)?.checked_sub(8).ok_or("a kernel's record is empty")?;
        let mut record = Reader(self.read_bytes(size)?);
        let (_sizes_of_parts, name, _counts) =
            (record.read_bytes(12)?, record.read_length_prefixed(4)?, record.read_bytes(8)?);
        Ok((name, [record.read_number(8)?, record.read_number(8)?, record.read_number(8)?]))
    }
}

impl<'a> PoclBinary<'a> {
    /// The error names the field that is outside `bytes`.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, String> {
        let mut file = Reader(bytes);
        let (_magic, _device) = (file.read_bytes(8)?, file.read_bytes(8)?);
        let (version, kernel_count, _flags) =
            (file.read_number(4)?, file.read_number(4)?, file.read_number(8)?);
        if !KNOWN_VERSIONS.contains(&version) {
            return Ok(PoclBinary { version, kernels: None });
        }
        if version < 9 {
            let _hash = file.read_bytes(HASH_SIZE)?;
            let (_name, _bitcode) = (file.read_length_prefixed(4)?, file.read_length_prefixed(4)?);
        } else {
            let (entries, _hash) = (file.read_number(4)?, file.read_bytes(HASH_SIZE)?);
            let _size_of_variables = file.read_bytes(if version > 9 { 8 } else { 0 })?;
            (0..entries).try_for_each(|_| file.read_length_prefixed(8).map(drop))?;
        }
        let kernels = (0..kernel_count).map(|_| file.read_kernel()).collect::<Result<_, _>>()?;
        Ok(PoclBinary { version, kernels: Some(kernels) })
    }
}

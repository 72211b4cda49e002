//! An ELF file's header and sections, in either class and byte order.
//!
//! Only the offsets are validated: Intel's files have a version of 0 and sections without a type,
//! which general ELF readers reject.

const MACHINE_CUDA: u64 = 190;
const MACHINE_AMD_GPU: u64 = 224;
const SHT_NOBITS: u64 = 8;
const PT_LOAD: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElfKind {
    /// Intel's container of source, IL and device code.
    IntelOpenCl,
    /// Intel's GPU code, described by a `.ze_info` section.
    IntelZebin,
    AmdGpu,
    Cuda,
    Other,
}

#[derive(Clone, Copy)]
pub struct Elf<'a> {
    bytes: &'a [u8],
    /// The size of an address: 4 or 8.
    pub word_size: u64,
    pub is_big_endian: bool,
}

pub struct Section<'a> {
    /// The string table, starting at this section's name.
    names: &'a [u8],
    pub bytes: &'a [u8],
}

impl<'a> Elf<'a> {
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let &[0x7F, b'E', b'L', b'F', class @ 1..=2, order @ 1..=2, ..] = bytes else {
            return None;
        };
        Some(Elf { bytes, word_size: 4 * u64::from(class), is_big_endian: order == 2 })
    }

    pub fn file_type(self) -> Option<u64> {
        self.read_number(16, 2)
    }

    pub fn machine(self) -> Option<u64> {
        self.read_number(18, 2)
    }

    pub fn kind(self) -> ElfKind {
        match (self.file_type(), self.machine()) {
            (Some(0xFF01..=0xFF05), _) => ElfKind::IntelOpenCl,
            (Some(0xFF11..=0xFF13), _) => ElfKind::IntelZebin,
            (_, Some(MACHINE_AMD_GPU)) => ElfKind::AmdGpu,
            (_, Some(MACHINE_CUDA)) => ElfKind::Cuda,
            _ if self.find_section(b".ze_info").is_some() => ElfKind::IntelZebin,
            _ => ElfKind::Other,
        }
    }

    /// Returns the values that must be equal in all modules of a process.
    pub fn architecture(self) -> Option<(u64, bool, u64)> {
        Some((self.word_size, self.is_big_endian, self.machine()?))
    }

    pub fn describe_architecture(self) -> String {
        match (8 * self.word_size, self.machine().unwrap_or(0)) {
            (bits, 3 | 62) => format!("{bits}-bit x86"),
            (bits, 40 | 183) => format!("{bits}-bit Arm"),
            (bits, machine) => format!("{bits}-bit ELF machine {machine}"),
        }
    }

    /// Returns true if a loadable segment extends past the end of the file.
    pub fn is_truncated(self) -> bool {
        let word_size = self.word_size;
        let is_outside = |index: u64| {
            let table = self.read_number(24 + word_size, word_size)?;
            let header = table.checked_add(index * (8 + 6 * word_size))?;
            (self.read_number(header, 4)? == PT_LOAD).then_some(())?;
            let read_field = |index: u64| self.read_number(header + index * word_size, word_size);
            // `p_offset` and `p_filesz`.
            Some(self.get_slice(read_field(1)?, read_field(4)?).is_none())
        };
        (0..self.read_number(32 + 3 * word_size, 2).unwrap_or(0))
            .any(|it| is_outside(it) == Some(true))
    }

    pub fn section_count(self) -> Option<u64> {
        self.read_number(36 + 3 * self.word_size, 2)
    }

    /// Returns section `index`, or `None` if any part of it is outside the file.
    pub fn section(self, index: u64) -> Option<Section<'a>> {
        let names = self.get_section_bytes(self.read_number(38 + 3 * self.word_size, 2)?)?;
        let name = self.read_number(self.find_section_header(index)?, 4)?;
        Some(Section { names: names.get(name as usize..)?, bytes: self.get_section_bytes(index)? })
    }

    pub fn find_section(self, name: &[u8]) -> Option<&'a [u8]> {
        let has_name = |section: &Section| {
            section.names.strip_prefix(name).is_some_and(|rest| rest.first() == Some(&0))
        };
        let mut sections = (0..self.section_count()?).filter_map(|index| self.section(index));
        sections.find(has_name).map(|section| section.bytes)
    }

    fn find_section_header(self, index: u64) -> Option<u64> {
        let table = self.read_number(24 + 2 * self.word_size, self.word_size)?;
        let header = table.checked_add(index * self.read_number(34 + 3 * self.word_size, 2)?)?;
        self.get_slice(header, 16 + 6 * self.word_size).map(|_| header)
    }

    pub(super) fn get_section_bytes(self, index: u64) -> Option<&'a [u8]> {
        let (header, word) = (self.find_section_header(index)?, self.word_size);
        if self.read_number(header + 4, 4)? == SHT_NOBITS {
            return Some(&[]);
        }
        let read_field = |index: u64| self.read_number(header + 8 + index * word, word);
        self.get_slice(read_field(2)?, read_field(3)?)
    }

    fn read_number(self, offset: u64, size: u64) -> Option<u64> {
        let (bytes, push) =
            (self.get_slice(offset, size)?.iter(), |sum, &byte| sum << 8 | u64::from(byte));
        Some(if self.is_big_endian { bytes.fold(0, push) } else { bytes.rfold(0, push) })
    }

    fn get_slice(self, offset: u64, size: u64) -> Option<&'a [u8]> {
        self.bytes.get(offset.try_into().ok()?..)?.get(..size.try_into().ok()?)
    }
}

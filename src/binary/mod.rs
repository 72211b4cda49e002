//! Identifies the format of a device program, and detects truncation. This runs in the application's
//! process on arbitrary bytes, so it parses no more than that; `clshim inspect` reads the metadata.

pub mod elf;
pub mod pocl;
mod text;
mod truncation;

use elf::{Elf, ElfKind};
pub use truncation::describe_truncation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    SpirV,
    LlvmBitcode,
    Elf(ElfKind),
    /// The format of Intel's GPU compiler before it moved to ELF.
    IntelPatchTokens,
    Archive,
    Pocl,
    Ptx,
    Source,
    /// Text that is neither PTX nor source.
    Text,
    Unknown,
}

impl Format {
    pub fn from_bytes(bytes: &[u8]) -> Format {
        match bytes {
            [0x03, 0x02, 0x23, 0x07, ..] | [0x07, 0x23, 0x02, 0x03, ..] => Format::SpirV,
            // The second is a wrapper that holds the offset of the first.
            [b'B', b'C', 0xC0, 0xDE, ..] | [0xDE, 0xC0, 0x17, 0x0B, ..] => Format::LlvmBitcode,
            [0x7F, b'E', b'L', b'F', ..] => {
                Format::Elf(Elf::new(bytes).map_or(ElfKind::Other, Elf::kind))
            }
            [b'C', b'T', b'N', b'I', ..] | [b'I', b'N', b'T', b'C', ..] => Format::IntelPatchTokens,
            _ if bytes.starts_with(b"!<arch>\n") => Format::Archive,
            _ if bytes.starts_with(b"poclbin\0") => Format::Pocl,
            _ => text::identify_text(bytes),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Format::SpirV => "SPIR-V",
            Format::LlvmBitcode => "LLVM bitcode",
            Format::Elf(ElfKind::IntelOpenCl) => "Intel OpenCL ELF",
            Format::Elf(ElfKind::IntelZebin) => "Intel zebin ELF",
            Format::Elf(ElfKind::AmdGpu) => "AMD GPU ELF",
            Format::Elf(ElfKind::Cuda) => "NVIDIA cubin ELF",
            Format::Elf(ElfKind::Other) => "native ELF",
            Format::IntelPatchTokens => "Intel patch-token binary",
            Format::Archive => "archive",
            Format::Pocl => "PoCL binary",
            Format::Ptx => "PTX",
            Format::Source => "OpenCL C source",
            Format::Text => "text",
            Format::Unknown => "unknown format",
        }
    }
}

/// Returns the name of the format of `bytes`.
pub fn get_format_name(bytes: &[u8]) -> &'static str {
    Format::from_bytes(bytes).name()
}

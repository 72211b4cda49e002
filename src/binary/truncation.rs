//! Detects a truncated device program by the lengths in its container, without reading its code.

use object::read::archive::ArchiveFile;

use super::Format;
use super::elf::Elf;
use super::pocl::PoclBinary;

const SPIRV_HEADER_BYTES: usize = 20;
const SPIRV_FUNCTION: u16 = 54;
const SPIRV_FUNCTION_END: u16 = 56;

/// Returns the part of `bytes` that is incomplete, or `None` if all that is checked is there.
#[cold]
pub fn describe_truncation(bytes: &[u8]) -> Option<String> {
    match Format::from_bytes(bytes) {
        Format::Pocl => PoclBinary::parse(bytes).err(),
        Format::Elf(_) => check_elf(Elf::new(bytes)?),
        Format::SpirV => check_spirv(bytes),
        Format::LlvmBitcode => check_bitcode(bytes),
        Format::Archive => {
            let mut members = ArchiveFile::parse(bytes).ok()?.members();
            let index = members.position(|member| member.and_then(|it| it.data(bytes)).is_err())?;
            Some(format!("member {index} extends past the end"))
        }
        Format::Ptx => {
            let code_lines = bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
            let depth: i64 =
                code_lines.map(|it| i64::from(it == b"{") - i64::from(it == b"}")).sum();
            let is_closed =
                bytes.strip_suffix(b"\0").unwrap_or(bytes).trim_ascii_end().ends_with(b"}");
            (depth > 0 && !is_closed).then(|| "it ends inside a function".into())
        }
        _ => None,
    }
}

fn check_elf(elf: Elf) -> Option<String> {
    let Some(section_count) = elf.section_count() else {
        return Some("it ends inside its header".into());
    };
    match (0..section_count).find(|&index| elf.get_section_bytes(index).is_none()) {
        Some(index) => Some(format!("section {index} is outside the file")),
        None => elf.is_truncated().then(|| "a segment extends past the end".into()),
    }
}

fn check_spirv(bytes: &[u8]) -> Option<String> {
    if bytes.len() < SPIRV_HEADER_BYTES {
        return Some("it ends inside its header".into());
    }
    let decode = if bytes[0] == 0x07 { u32::from_be_bytes } else { u32::from_le_bytes };
    let (mut offset, mut is_in_function) = (SPIRV_HEADER_BYTES, false);
    while offset < bytes.len() {
        let word = bytes[offset..].first_chunk().map_or(u32::MAX, |&word| decode(word));
        match (4 * (word as usize >> 16), word as u16) {
            (0, _) => break, // Padding.
            (length, _) if length > bytes.len() - offset => {
                return Some(format!("the instruction at byte {offset} extends past the end"));
            }
            (length, opcode) => {
                is_in_function =
                    opcode == SPIRV_FUNCTION || is_in_function && opcode != SPIRV_FUNCTION_END;
                offset += length;
            }
        }
    }
    is_in_function.then(|| "it ends inside a function".into())
}

/// Each top-level block is a word with the abbreviation 1 and its id, its length in words, and
/// those words. A wrapper has the offset and the size of the bitcode in its third and fourth word.
fn check_bitcode(bytes: &[u8]) -> Option<String> {
    let read_word = |offset: u64| {
        let word = bytes.get(usize::try_from(offset).ok()?..)?.first_chunk()?;
        Some(u64::from(u32::from_le_bytes(*word)))
    };
    let length = bytes.len() as u64;
    if bytes[0] == 0xDE {
        let end = read_word(8)? + read_word(12)?;
        return (end > length).then(|| format!("its wrapper declares {end} bytes"));
    }
    let mut offset = 4;
    while read_word(offset)? & !0x3FFC == 1 {
        offset += 8 + 4 * read_word(offset + 4).unwrap_or(0);
        if offset > length {
            return Some(format!("a block ends at byte {offset}"));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode_words(words: &[u32]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    /// `bytes` is complete, and so are its prefixes up to `min_length` as far as can be told.
    #[track_caller]
    fn assert_detects_prefixes(bytes: &[u8], min_length: usize) {
        assert_eq!(describe_truncation(bytes), None);
        for length in 0..bytes.len() {
            let result = describe_truncation(&bytes[..length]);
            assert!(length < min_length || result.is_some(), "{length} bytes");
        }
    }

    #[test]
    fn detects_truncated_spirv_bitcode_ptx_and_archives() {
        let function = [5 << 16 | 54, 1, 2, 0, 3, 2 << 16 | 248, 4, 1 << 16 | 253, 1 << 16 | 56];
        let spirv = [&[0x0723_0203, 0x1_0000, 0, 9, 0][..], &function].concat();
        assert_detects_prefixes(&encode_words(&spirv), 21);
        assert_detects_prefixes(&encode_words(&[0xDEC0_4342, 0x0C21, 2, 7, 7]), 8);
        assert_detects_prefixes(&encode_words(&[0x0B17_C0DE, 0, 20, 4, 0, 0xDEC0_4342]), 16);
        assert_detects_prefixes(b".version 7.0\n.entry k()\n{\nret;\n}", 25);
        let header = format!("{:16}{:12}{:6}{:6}{:8}{:10}`\n", "a/", "0", "0", "0", "644", "4");
        assert_detects_prefixes(format!("!<arch>\n{header}data").as_bytes(), 68);
    }

    #[test]
    fn detects_a_truncated_executable() {
        let bytes = std::fs::read(std::env::current_exe().unwrap()).unwrap();
        assert_eq!(describe_truncation(&bytes), None);
        for length in [20, bytes.len() / 2, bytes.len() - 1] {
            assert!(describe_truncation(&bytes[..length]).is_some(), "{length} bytes");
        }
    }
}

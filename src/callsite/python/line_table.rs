//! Decodes `co_linetable`. `PyCode_Addr2Line` may need an attached thread state.

/// Returns the line of the instruction at `index`, or `None` if it has none.
pub fn find_line(table: &[u8], first_line: i32, mut index: usize) -> Option<u32> {
    let mut line = i64::from(first_line);
    // Only an entry's first byte has the top bit. It holds a form and an instruction count.
    for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
        let (form, instruction_count) = (entry[0] >> 3 & 15, usize::from(entry[0] & 7) + 1);
        line += match form {
            10..=12 => i64::from(form - 10),
            13 | 14 => read_signed_varint(&entry[1..]),
            _ => 0,
        };
        if index < instruction_count {
            return u32::try_from(line).ok().filter(|&line| form != 15 && line > 0);
        }
        index -= instruction_count;
    }
    None
}

/// Each byte has six bits, the lowest first, and bit 6 if another follows. Bit 0 is the sign.
fn read_signed_varint(bytes: &[u8]) -> i64 {
    let bytes = bytes.split_inclusive(|byte| byte & 0x40 == 0).next().unwrap_or_default();
    let value = bytes.iter().take(6).rfold(0, |sum, &byte| sum << 6 | i64::from(byte & 0x3F));
    if value & 1 == 0 { value >> 1 } else { -(value >> 1) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decodes_each_form() {
        // The same line; 2 lines on, twice; no line; 100 lines on; 3 lines back, with columns.
        let table = [0x80, 0, 0xE1, 4, 9, 0xF8, 0xE8, 0x48, 3, 0xF0, 7, 0, 1, 2];
        let lines: Vec<_> = (0..7).map(|index| find_line(&table, 5, index)).collect();
        assert_eq!(lines, [Some(5), Some(7), Some(7), None, Some(107), Some(104), None]);
    }
}

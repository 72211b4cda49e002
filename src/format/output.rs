//! The destinations of encoded bytes.

pub trait Output {
    fn push_byte(&mut self, byte: u8);

    #[inline]
    fn push_bytes(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.push_byte(byte));
    }

    /// Appends `number` as `postcard` does: seven bits in each byte, the lowest first.
    #[inline(always)]
    fn push_varint(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.push_byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.push_byte(number as u8);
    }
}

impl Output for Vec<u8> {
    #[inline]
    fn push_byte(&mut self, byte: u8) {
        self.push(byte);
    }

    #[inline]
    fn push_bytes(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

/// A frame that is encoded in its final location. Its content must be shorter than `LONG_FRAME`.
pub struct ShortFrame<'a> {
    /// The first byte is the frame's length, which the caller writes last.
    pub bytes: &'a mut [u8; ShortFrame::CAPACITY],
    pub length: u8,
}

impl ShortFrame<'_> {
    /// Every `length` is a valid index, so that writing needs no bounds check.
    pub const CAPACITY: usize = 256;
}

impl Output for ShortFrame<'_> {
    #[inline]
    fn push_byte(&mut self, byte: u8) {
        self.length += 1;
        self.bytes[usize::from(self.length)] = byte;
    }
}

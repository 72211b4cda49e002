//! The bytes that a command accesses.

use std::ops::Range;

/// Rows of bytes at constant distances. A contiguous range is one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteRegion {
    pub offset: u64,
    /// The bytes in a row, the rows in a slice, and the slices.
    pub extent: [u64; 3],
    /// The distances between rows and between slices, in bytes.
    pub pitches: [u64; 2],
}

impl ByteRegion {
    pub const fn from_range(offset: u64, size: u64) -> Self {
        ByteRegion { offset, extent: [size, 1, 1], pitches: [size; 2] }
    }

    /// Returns a rectangle, whose first dimension is in bytes. A pitch of 0 means no padding.
    pub fn from_rectangle(origin: [u64; 3], extent: [u64; 3], pitches: [u64; 2]) -> Self {
        let row_pitch = if pitches[0] == 0 { extent[0] } else { pitches[0] };
        let packed_slice_pitch = row_pitch.saturating_mul(extent[1]);
        let slice_pitch = if pitches[1] == 0 { packed_slice_pitch } else { pitches[1] };
        let mut region = ByteRegion { offset: 0, extent, pitches: [row_pitch, slice_pitch] };
        region.offset = region.get_row_offset(origin[1], origin[2]).saturating_add(origin[0]);
        let size = extent.into_iter().fold(1, u64::saturating_mul);
        let bounds = region.get_bounds();
        if bounds.end - bounds.start == size {
            Self::from_range(region.offset, size)
        } else {
            region
        }
    }

    /// Returns the region `distance` bytes later.
    pub fn shift_by(self, distance: u64) -> Self {
        ByteRegion { offset: self.offset.saturating_add(distance), ..self }
    }

    /// Returns the range from the first byte to the last.
    pub fn get_bounds(&self) -> Range<u64> {
        let [size, row_count, slice_count] = self.extent;
        let last = self.get_row_offset(row_count.saturating_sub(1), slice_count.saturating_sub(1));
        self.offset..last.saturating_add(size)
    }

    /// Returns the rows, in ascending order.
    pub fn list_ranges(self) -> impl Iterator<Item = Range<u64>> {
        let [size, row_count, slice_count] = self.extent;
        let list_rows = move |slice| (0..row_count).map(move |row| self.get_row_offset(row, slice));
        (0..slice_count).flat_map(list_rows).map(move |start| start..start.saturating_add(size))
    }

    fn get_row_offset(&self, row: u64, slice: u64) -> u64 {
        let distances =
            [row.saturating_mul(self.pitches[0]), slice.saturating_mul(self.pitches[1])];
        distances.into_iter().fold(self.offset, u64::saturating_add)
    }
}

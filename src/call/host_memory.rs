//! Reads the host memory that the application passes to buffers and transfers.

use cl_sys::CL_MEM_COPY_HOST_PTR;

use super::{ByteRegion, Call};
use crate::sys::memory::is_readable;

impl Call<'_> {
    /// Returns what a buffer's creation copies from `host_ptr`; `None` if that is not readable.
    pub fn read_initial_content(&self) -> Option<&[u8]> {
        self.flags().filter(|flags| flags & CL_MEM_COPY_HOST_PTR != 0)?;
        super::pointer::read_checked(self.host_ptr()?.address, self.size()? as usize)
    }
}

impl ByteRegion {
    /// Returns true if a region whose offset is an address is readable now.
    pub fn is_readable_host_memory(self) -> bool {
        let (start, end) = (self.offset as usize, usize::try_from(self.get_bounds().end));
        end.is_ok_and(|end| is_readable(start, end - start))
    }

    /// Copies the rows of a region whose offset is an address; `None` if that is not possible. The
    /// application must not unmap them concurrently. A driver may be writing them.
    pub fn copy_host_memory(self) -> Option<Vec<u8>> {
        if !self.is_readable_host_memory() {
            return None;
        }
        let mut bytes = Vec::<u8>::new();
        for row in self.list_ranges() {
            let size = (row.end - row.start) as usize;
            bytes.try_reserve(size).ok()?;
            // SAFETY: the row is readable, and the copy initializes the reserved bytes.
            unsafe {
                bytes.as_mut_ptr().add(bytes.len()).copy_from(row.start as *const u8, size);
                bytes.set_len(bytes.len() + size);
            }
        }
        Some(bytes)
    }
}

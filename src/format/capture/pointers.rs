//! Recognizes the pointers to SVM and USM allocations that data contains.

/// Disjoint allocations, each with its address and size, in ascending order.
#[derive(Default)]
pub struct AddressRanges(pub Vec<(u64, u64)>);

impl AddressRanges {
    /// Returns the index of the allocation that contains `address`, or else of one that ends there.
    pub fn find_index(&self, address: u64) -> Option<usize> {
        let index = self.0.partition_point(|&(start, _)| start <= address).checked_sub(1)?;
        let (start, size) = self.0[index];
        (address - start <= size).then_some(index)
    }

    /// Passes each aligned 64-bit word of `bytes` that points into an allocation to `visit`, with
    /// the allocation's index and the offset in it.
    pub fn visit_pointers(
        &self,
        bytes: &mut [u8],
        visit: &mut dyn FnMut(&mut [u8; 8], usize, u64),
    ) {
        let (Some(&(lowest, _)), Some(&(start, size))) = (self.0.first(), self.0.last()) else {
            return;
        };
        let span = start + size - lowest;
        for word in bytes.as_chunks_mut().0 {
            let address = u64::from_le_bytes(*word);
            if address.wrapping_sub(lowest) <= span
                && let Some(index) = self.find_index(address)
            {
                visit(word, index, address - self.0[index].0);
            }
        }
    }
}

//! The live objects of one process. An application may leak an event with every launch, so an
//! object without memory is stored as one bit.

use clshim::api::ObjectType;
use clshim::format::Object;
use rustc_hash::{FxHashMap, FxHashSet};

use super::catalog::OriginId;
use super::types::ObjectGroup;

type Bitmap = [u64; 8];
const IDS_PER_BITMAP: u64 = 8 * size_of::<Bitmap>() as u64;
/// At this count early destructions are discarded: they are those of inherited objects.
const MAX_EARLY_DESTRUCTION_COUNT: usize = 1 << 16;

#[derive(Default)]
pub struct LiveObjectSet {
    allocations: FxHashMap<Object, (OriginId, u64)>,
    /// For each range of ids, a bitmap for each origin that has objects in it.
    bitmaps: FxHashMap<(ObjectType, u64), Vec<(OriginId, Bitmap)>>,
    /// Objects whose destruction was read first, because the clocks of two threads differ slightly.
    early_destructions: FxHashSet<Object>,
}

impl LiveObjectSet {
    /// Adds `object`. Returns true if its destruction has been read already.
    pub fn insert(&mut self, object: Object, origin: OriginId, bytes: u64) -> bool {
        if bytes > 0 {
            self.allocations.insert(object, (origin, bytes));
        } else {
            let (key, word, mask) = locate_bit(object);
            let bitmaps = self.bitmaps.entry(key).or_default();
            let index = bitmaps.iter().position(|entry| entry.0 == origin).unwrap_or_else(|| {
                bitmaps.reserve_exact(1);
                bitmaps.push((origin, Bitmap::default()));
                bitmaps.len() - 1
            });
            bitmaps[index].1[word] |= mask;
        }
        !self.early_destructions.is_empty() && self.early_destructions.remove(&object)
    }

    /// Removes `object`, and returns its origin and size if it was live.
    pub fn remove(&mut self, object: Object) -> Option<(OriginId, u64)> {
        let entry = self.allocations.remove(&object).or_else(|| Some((self.clear_bit(object)?, 0)));
        if entry.is_none() {
            if self.early_destructions.len() == MAX_EARLY_DESTRUCTION_COUNT {
                self.early_destructions.clear();
            }
            self.early_destructions.insert(object);
        }
        entry
    }

    fn clear_bit(&mut self, object: Object) -> Option<OriginId> {
        let (key, word, mask) = locate_bit(object);
        let bitmaps = self.bitmaps.get_mut(&key)?;
        let index = bitmaps.iter().position(|(_, bitmap)| bitmap[word] & mask != 0)?;
        let (origin, ref mut bitmap) = bitmaps[index];
        bitmap[word] &= !mask;
        if *bitmap == Bitmap::default() {
            bitmaps.swap_remove(index);
        }
        if bitmaps.is_empty() {
            self.bitmaps.remove(&key);
        }
        Some(origin)
    }

    pub fn into_groups(self) -> Vec<ObjectGroup> {
        let allocations = self.allocations.into_values();
        let others = self.bitmaps.into_values().flatten().map(|(origin, bitmap)| {
            let count = bitmap.iter().map(|word| u64::from(word.count_ones())).sum();
            ObjectGroup { origin, count, bytes: 0 }
        });
        allocations
            .map(|(origin, bytes)| ObjectGroup { origin, count: 1, bytes })
            .chain(others)
            .collect()
    }
}

/// Returns the key of the bitmaps for `object`, and the index and mask of its word.
fn locate_bit(Object { object_type, id }: Object) -> ((ObjectType, u64), usize, u64) {
    ((object_type, id / IDS_PER_BITMAP), (id % IDS_PER_BITMAP / 64) as usize, 1 << (id % 64))
}

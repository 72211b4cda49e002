//! A check's own state for each object.

use rustc_hash::FxHashMap;

use crate::format::Object;
use crate::tracker::{Entry, EntryRef};

const MIN_SWEEP_LENGTH: usize = 64;

/// Drops the values of destroyed objects whenever its length has doubled.
pub struct ObjectMap<T> {
    values: FxHashMap<Object, (EntryRef, T)>,
    sweep_length: usize,
}

impl<T> Default for ObjectMap<T> {
    fn default() -> Self {
        ObjectMap { values: FxHashMap::default(), sweep_length: MIN_SWEEP_LENGTH }
    }
}

impl<T> ObjectMap<T> {
    pub fn get(&self, id: Object) -> Option<&T> {
        self.values.get(&id).map(|(_, value)| value)
    }

    pub fn remove(&mut self, id: Object) -> Option<T> {
        self.values.remove(&id).map(|(_, value)| value)
    }

    pub fn get_or_default(&mut self, entry: &'static Entry) -> &mut T
    where
        T: Default,
    {
        if self.values.len() >= self.sweep_length {
            self.values.retain(|_, (object, _)| object.upgrade().is_some_and(Entry::is_alive));
            self.sweep_length = 2 * self.values.len() + MIN_SWEEP_LENGTH;
        }
        crate::sys::require_capacity(self.values.try_reserve(1));
        &mut self.values.entry(entry.id()).or_insert_with(|| (entry.downgrade(), T::default())).1
    }
}

//! State that a forked child must not inherit.

use super::{ForkSafeMutex, Guard, get_fork_generation};

/// A [`ForkSafeMutex`] whose value is `T::default()` at the first `lock` in each process.
pub struct ProcessLocal<T>(ForkSafeMutex<Vec<(u32, T)>>);

impl<T: Default + Send> ProcessLocal<T> {
    #[allow(clippy::new_without_default, reason = "only ever a static")]
    pub const fn new() -> Self {
        ProcessLocal(ForkSafeMutex::new(Vec::new()))
    }

    /// Locks this process's value. A forked child never drops the parent's, whose destructor could
    /// affect files and driver objects that the parent still uses.
    #[inline(never)]
    pub fn lock(&'static self) -> Guard<T> {
        self.0.lock().map(|values| {
            let generation = get_fork_generation();
            if values.last().is_none_or(|(owner, _)| *owner != generation) {
                values.push((generation, T::default()));
            }
            &mut values.last_mut().expect("a value was pushed").1
        })
    }
}

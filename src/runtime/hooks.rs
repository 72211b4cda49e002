//! The application's hooks. Those of one function form a list, which ends at the function's entry.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Release;

use cl_sys::{CL_INVALID_OPERATION, CL_INVALID_VALUE};

use crate::api::{Function, FunctionPointer, Status};

pub struct Hook {
    pub target: FunctionPointer,
    /// The application's variable for the function that the hook calls next.
    pub original: Option<&'static AtomicUsize>,
    /// What the innermost hook calls next.
    pub entry: FunctionPointer,
}

/// The hooks of all functions, the innermost first.
pub(super) struct Hooks(Vec<Hook>);

impl Hooks {
    pub const fn new() -> Hooks {
        Hooks(Vec::new())
    }

    pub fn find_outermost(&self, function: Function) -> Option<FunctionPointer> {
        self.0.iter().map(|hook| hook.target).rfind(|target| target.function() == function)
    }

    pub fn add(&mut self, hook: Hook) -> Result<(), Status> {
        // It would be its own original.
        if self.0.iter().any(|other| other.target == hook.target) {
            return Err(CL_INVALID_OPERATION);
        }
        let function = hook.target.function();
        self.0.push(hook);
        self.update_originals(function);
        Ok(())
    }

    pub fn remove(&mut self, target: FunctionPointer) -> Result<(), Status> {
        self.0
            .remove(self.0.iter().position(|hook| hook.target == target).ok_or(CL_INVALID_VALUE)?);
        self.update_originals(target.function());
        Ok(())
    }

    /// Writes only what changes, since other threads read these variables without synchronization.
    fn update_originals(&self, function: Function) {
        let mut inner = None;
        for hook in self.0.iter().filter(|hook| hook.target.function() == function) {
            let next = inner.replace(hook.target).unwrap_or(hook.entry).address();
            let stale = hook
                .original
                .filter(|original| original.load(std::sync::atomic::Ordering::Relaxed) != next);
            stale.inspect(|original| original.store(next, Release));
        }
    }
}

//! The safe ways in which an interceptor changes a call's arguments or outputs.

use super::{Call, Next};
use crate::api::notifications::wrap_callback;
use crate::api::{
    Function, ObjectType, OwnedObject, Param, ParameterKind, RawArgument, Returns, ValueType,
    parameter,
};

/// A function of `api::parameter`.
type FindIndex = fn(Function) -> Option<usize>;

/// Restores one argument when dropped, also during unwinding.
pub(super) struct Replaced<'c, 'a> {
    pub call: &'c mut Call<'a>,
    index: usize,
    original: RawArgument,
}

impl Drop for Replaced<'_, '_> {
    fn drop(&mut self) {
        self.call.arguments[self.index] = self.original;
    }
}

impl<'a> Call<'a> {
    /// # Safety
    /// `value` is valid for the parameter at `index` while the result exists.
    #[inline]
    pub(super) unsafe fn replace(&mut self, index: usize, value: RawArgument) -> Replaced<'_, 'a> {
        let original = std::mem::replace(&mut self.arguments[index], value);
        Replaced { call: self, index, original }
    }

    /// Returns the index of a parameter, which must exist and satisfy `is_expected`.
    fn expect_parameter(&self, find_index: FindIndex, is_expected: fn(&Param) -> bool) -> usize {
        let index =
            find_index(self.function).filter(|&index| is_expected(&self.signature.params[index]));
        index.expect("the function has a parameter of that name and type")
    }

    /// Forgets the outcome of a call that has had no effect, so that it can be sent again.
    pub fn reset(&mut self) {
        self.outcome = None;
    }

    /// Ends a query with `value`, in place of the driver or after it.
    pub fn write_param_value(&mut self, value: &[u8]) {
        let index = self.expect_parameter(parameter::param_value, |param| param.kind.is_output());
        let [capacity, output, size] =
            [index - 1, index, index + 1].map(|index| self.arguments[index]);
        // SAFETY: the application provides these outputs for the query.
        match unsafe { crate::api::write_param_value(value, capacity, output, size) } {
            Ok(_) => {
                self.scratch_count = value.len();
                self.set_result(0);
            }
            Err(status) => self.fail_with_status(status),
        }
    }

    /// Clears `flags` in the bit field that the driver has written through an output parameter.
    pub fn clear_output_flags(&mut self, find_index: FindIndex, flags: u64) {
        let output =
            self.get_pointer(self.expect_parameter(find_index, |param| param.kind.is_output()));
        let output = output.expect("the index is in range");
        if let Some(&bytes) = output.read_bytes().and_then(<[u8]>::as_array) {
            // SAFETY: the driver has written these 8 bytes.
            unsafe {
                (output.address as *mut u64).write_unaligned(u64::from_ne_bytes(bytes) & !flags)
            };
        }
    }
}

impl Next {
    /// Creates a context whose `pfn_notify`, if it has one, obeys a `NotificationGuard`.
    pub fn run_with_wrapped_callback(self, call: &mut Call) {
        assert!(call.signature.returns == Returns::Handle(ObjectType::Context));
        let index = call.expect_parameter(parameter::pfn_notify, |_| true);
        if call.arguments[index] == 0 {
            return self.run(call);
        }
        // SAFETY: this is the context's `pfn_notify`, and its wrapper has the same signature.
        self.run(unsafe { call.replace(index, wrap_callback(call.arguments[index])) }.call);
    }

    /// Runs the rest of the chain with another value for a bit field.
    pub fn run_with_flags(self, call: &mut Call, find_index: FindIndex, flags: u64) {
        let index = call.expect_parameter(find_index, |param| {
            param.is_value() && matches!(param.element.value_type, ValueType::Named(_))
        });
        // SAFETY: the driver validates a bit field.
        self.run(unsafe { call.replace(index, flags) }.call);
    }

    /// Runs the rest of the chain with another property list, whose `pairs` lack the terminator.
    pub fn run_with_properties(self, call: &mut Call, pairs: &[[u64; 2]]) {
        let index = call.expect_parameter(parameter::properties_pointer, |param| {
            param.kind == ParameterKind::Properties && param.element.size == 8
        });
        let list = [pairs.as_flattened(), &[0]].concat();
        // SAFETY: the list is terminated, and outlives the call.
        self.run(unsafe { call.replace(index, list.as_ptr() as RawArgument) }.call);
    }

    /// Runs the rest of the chain with `param_value` as NULL, which only validates a query.
    pub fn run_without_param_value(self, call: &mut Call) {
        let index = call.expect_parameter(parameter::param_value, |param| param.kind.is_output());
        // SAFETY: NULL is valid for `param_value` and for `param_value_size_ret`, which follows it.
        let outer = unsafe { call.replace(index, 0) };
        // SAFETY: as above.
        self.run(unsafe { outer.call.replace(index + 1, 0) }.call);
    }

    /// Runs the rest of the chain for a command, and returns a reference to the command's event.
    #[inline]
    pub fn run_with_event(self, call: &mut Call) -> Option<OwnedObject<'static>> {
        let index = usize::from(call.signature.event.expect("the function enqueues a command"));
        // For `clEnqueueMarker`, a NULL event is an error that the application must still get.
        if call.arguments[index] != 0 || call.function == Function::clEnqueueMarker {
            self.run(call);
            return OwnedObject::retain(
                call.chain.dispatcher,
                call.get_pointer(index)?.read_objects().next()?,
            );
        }
        let mut event = 0usize;
        call.has_scratch_event = true;
        // SAFETY: `event` outlives the call, and receives a reference that nothing else releases.
        unsafe {
            self.run(call.replace(index, &raw mut event as RawArgument).call);
            let event = if call.has_succeeded() { event as RawArgument } else { 0 };
            OwnedObject::from_raw(call.chain.dispatcher, ObjectType::Event, event)
        }
    }
}

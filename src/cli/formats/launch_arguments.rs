//! The arguments that each launch's kernel had, from the calls that set them.

use std::collections::BTreeMap;

use clshim::api::{Effect, Function, ObjectType};
use clshim::format::Value;
use clshim::format::text::Line;
use rustc_hash::FxHashMap;

use super::timeline::{Slice, Track};
use crate::events::{Call, Catalog};

/// The text of each argument, by its index.
type Arguments = BTreeMap<u64, String>;

#[derive(Default)]
pub struct LaunchArguments {
    /// The key is a process and a kernel's id.
    kernels: FxHashMap<(usize, u64), Arguments>,
    /// The key is the track and the start time of a launch's call.
    launches: FxHashMap<(Track, u64), Arguments>,
}

impl LaunchArguments {
    /// Applies `call`, whose slice is on `track`.
    pub fn apply_call(&mut self, call: &Call, track: Track, catalog: &Catalog) -> Option<()> {
        let kernel =
            call.list_input_ids(ObjectType::Kernel).next().filter(|_| call.has_succeeded())?;
        let arguments = self.kernels.entry((call.process, kernel)).or_default();
        match (call.function.signature().effect, call.get_input(1), call.outputs.last()) {
            (Effect::SetsArgument, Some(Value::Number(index)), _) => {
                arguments.insert(index, format_argument(call, catalog)?);
            }
            (Effect::Launches, ..) => {
                _ = self.launches.insert((track, call.start_time), arguments.clone())
            }
            // `clCloneKernel` copies the arguments.
            (.., Some(Value::Object(clone))) if call.function == Function::clCloneKernel => {
                let arguments = arguments.clone();
                self.kernels.insert((call.process, clone.id), arguments);
            }
            _ => {}
        }
        Some(())
    }

    /// Returns the arguments of the launch that `slice` shows, as a JSON object.
    pub fn take_arguments(&mut self, slice: &Slice) -> Option<serde_json::Value> {
        let arguments = self.launches.remove(&slice.enqueued_by?)?.into_iter();
        Some(arguments.map(|(index, text)| (format!("arg {index}"), text)).collect())
    }
}

/// Returns the value by its type if that is known, and otherwise as in the call log.
fn format_argument(call: &Call, catalog: &Catalog) -> Option<String> {
    call.get_typed_argument(catalog).map(|value| value.to_string()).or_else(|| {
        let mut line = Vec::new();
        Line::new(&mut line, &|_, _| {}).write_call(call.function, call.inputs);
        Some(str::from_utf8(&line).ok()?.rsplit_once('=')?.1.strip_suffix(')')?.into())
    })
}

//! The leaks that have no lifetime in the recording: mappings, and references to objects that the
//! application got from a query.

use clshim::api::{Effect, Function, ObjectType};
use clshim::format::{Annotation, Object, Value};
use rustc_hash::FxHashMap;

use crate::events::{Call, StackId};

/// What created a group of leaks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Creator {
    /// `None` for a mapping.
    pub object_type: Option<ObjectType>,
    pub function: Option<Function>,
    pub stack: Option<StackId>,
}

/// The open mappings and references of one process.
#[derive(Default)]
pub struct OpenReferences {
    /// The key is a memory object's id, or 0 for SVM, and the mapped address. An address may be
    /// mapped repeatedly, so each creator has a count; the latest is last.
    mappings: FxHashMap<(u64, u64), Vec<(Creator, u64)>>,
    /// Each object with its reference count.
    retained_objects: FxHashMap<Object, (Creator, u64)>,
}

impl OpenReferences {
    /// Applies a successful call.
    pub fn apply_call(&mut self, call: &Call) -> Option<()> {
        use Function::*;
        let creator =
            Creator { object_type: None, function: Some(call.function), stack: call.stack };
        match (call.function, call.function.signature().effect) {
            (clEnqueueMapBuffer | clEnqueueMapImage | clEnqueueSVMMap, _) => {
                let creators = self.mappings.entry(get_mapping_key(call)?).or_default();
                match creators.last_mut() {
                    Some((last, count)) if *last == creator => *count += 1,
                    _ => creators.push((creator, 1)),
                }
            }
            (clEnqueueUnmapMemObject | clEnqueueSVMUnmap, _) => {
                let key = get_mapping_key(call)?;
                let creators = self.mappings.get_mut(&key)?;
                creators.last_mut()?.1 -= 1;
                creators.pop_if(|(_, count)| *count == 0);
                if creators.is_empty() {
                    self.mappings.remove(&key);
                }
            }
            (_, effect @ (Effect::Retains | Effect::Releases)) => {
                let Value::Object(object) = call.get_input(0)? else { return None };
                if call.annotation == Some(Annotation::UnownedRetain) {
                    let creator = Creator { object_type: Some(object.object_type), ..creator };
                    self.retained_objects.entry(object).or_insert((creator, 0));
                }
                let (_, count) = self.retained_objects.get_mut(&object)?;
                *count =
                    if effect == Effect::Retains { *count + 1 } else { count.saturating_sub(1) };
                if *count == 0 {
                    self.retained_objects.remove(&object);
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Returns each creator with the count of its leaks. A creator may occur several times.
    pub fn into_leaks(self) -> impl Iterator<Item = (Creator, u64)> {
        let objects = self.retained_objects.into_values().map(|(creator, _)| (creator, 1));
        self.mappings.into_values().flatten().chain(objects)
    }
}

fn get_mapping_key(call: &Call) -> Option<(u64, u64)> {
    let to_number = |value| match value {
        Value::Number(number) => Some(number),
        Value::Object(object) => Some(object.pack()),
        _ => None,
    };
    if let Some(address) = call.find_input("svm_ptr") {
        return Some((0, to_number(address)?));
    }
    let address = call.find_input("mapped_ptr").or(call.outputs.last())?;
    Some((to_number(call.get_input(1)?)?, to_number(address)?))
}

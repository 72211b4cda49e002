//! Generates access to a call's arguments by name: `api::parameter`, and the methods of `Call`.

use std::collections::BTreeMap;
use std::fmt::Write;

use syn::Type;

use super::description::Description;
use super::tables::get_object_type;

/// Where parameters of several categories share a name, the first keeps it without a suffix.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Category {
    Handle,
    Integer,
    Pointer,
}

/// Maps each accessor's name to its category, and to the match arms that give its index.
fn collect_accessors(api: &Description) -> BTreeMap<String, (Category, String)> {
    let mut arms: BTreeMap<(&str, Category), String> = BTreeMap::new();
    for function in &api.functions {
        // Only the first parameter of a revised function is the same in every driver.
        let known_count = if function.has_attribute("revised") { 1 } else { usize::MAX };
        for (index, param) in function.params.iter().enumerate().take(known_count) {
            let category = match &param.ty {
                Type::Ptr(_) => Category::Pointer,
                ty if get_object_type(ty).is_some() => Category::Handle,
                _ => Category::Integer,
            };
            let arm = arms.entry((&param.name, category)).or_default();
            write!(arm, "Function::{} => Some({index}),", function.name).unwrap();
        }
    }
    let mut accessors = BTreeMap::new();
    for ((name, category), arms) in arms {
        let name = match category {
            _ if !accessors.contains_key(name) => name.to_owned(),
            Category::Pointer => format!("{name}_pointer"),
            _ => format!("{name}_value"),
        };
        accessors.insert(name, (category, arms));
    }
    accessors
}

/// One function per parameter name, which returns its index in a function's signature.
pub fn generate_indices(api: &Description) -> String {
    let generate = |(name, (_, arms))| {
        format!(
            "#[inline] pub const fn r#{name}(function: Function) -> Option<usize> {{
                match function {{ {arms} _ => None }}
            }}\n"
        )
    };
    collect_accessors(api).into_iter().map(generate).collect()
}

/// One method per parameter name, which returns `None` if the function lacks that parameter.
pub fn generate_methods(api: &Description) -> String {
    let generate = |(name, (category, _))| {
        let (view, getter) = match category {
            Category::Handle => ("Handle<'_>", "get_handle"),
            Category::Integer => ("RawArgument", "get_integer"),
            Category::Pointer => ("Pointer<'_>", "get_pointer"),
        };
        format!(
            "#[inline] pub fn r#{name}(&self) -> Option<{view}> {{
                self.{getter}(parameter::r#{name}(self.function)?)
            }}\n"
        )
    };
    let methods: String = collect_accessors(api).into_iter().map(generate).collect();
    format!("impl Call<'_> {{ {methods} }}")
}

//! How objects and values appear in an explanation.

use crate::api::{Group, ObjectRef, ObjectType, RawArgument};
use crate::format::text::quote;
use crate::tracker;

/// Returns an object's id as the call log has it, such as `buffer#3`.
pub fn format_id(object_type: ObjectType, handle: RawArgument) -> String {
    match tracker::find(object_type, handle) {
        Some(entry) => entry.id().to_string(),
        None => format!("{} {handle:#x}", object_type.name()),
    }
}

/// Returns the quoted name of a device or a platform, and the id of any other object.
pub fn format_object(object: ObjectRef) -> String {
    let name = match object.object_type() {
        ObjectType::Platform => object.query_text(cl_sys::CL_PLATFORM_NAME).ok(),
        ObjectType::Device => object.query_text(cl_sys::CL_DEVICE_NAME).ok(),
        _ => None,
    };
    name.map_or_else(
        || format_id(object.object_type(), object.handle()),
        |name| quote_text(name.as_bytes()),
    )
}

pub fn quote_text(text: &[u8]) -> String {
    let mut out = Vec::new();
    quote(text, &mut out);
    String::from_utf8_lossy_owned(out)
}

/// Returns the name of a constant, or else its number.
pub fn format_constant(group: Group, value: RawArgument) -> String {
    group.find(value).map_or_else(|| format!("{value:#x}"), |constant| constant.name.into())
}

/// Returns `8 x 4 x 1`.
pub fn format_sizes(sizes: &[u64]) -> String {
    sizes.iter().map(u64::to_string).collect::<Vec<_>>().join(" x ")
}

/// Joins `items` with commas, and abridges a long list.
pub fn format_list(items: &[String]) -> String {
    const MAX_ITEM_COUNT: usize = 64;
    match items.split_at_checked(MAX_ITEM_COUNT) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

//! What is known of each object, found by its handle.
//!
//! An object is *held* while the application has a reference, and *alive* while that or another
//! object keeps it: a queue keeps its context, and a kernel its program. A destroyed object leaves
//! a tombstone, with its id and the site of its release, until its address or its entry is reused.

pub mod accesses;
mod allocations;
pub mod argument_encoder;
pub mod launches;
pub mod mappings;
mod metadata;
mod released;
#[allow(unsafe_code)]
mod table;

pub use allocations::{find_allocation_containing, find_pointer_target};
use cl_sys::{
    CL_DEVICE_NAME, CL_KERNEL_FUNCTION_NAME, CL_MEM_FLAGS, CL_MEM_OBJECT_BUFFER,
    CL_MEM_OBJECT_PIPE, CL_MEM_SIZE, CL_MEM_TYPE, CL_PLATFORM_NAME,
};
pub use metadata::{MemoryLayout, ObjectMetadata, ProgramOrigin};
pub use released::UntrackedCreator;
pub use table::{ArgumentSlot, Declaration, Entry, EntryRef, Flag, Release, find};

use crate::api::{ObjectRef, ObjectType, RawArgument, read_integer};
use crate::call::{Chain, Event, Handle, intern_string};

/// The properties with which an object is registered.
#[derive(Clone, Copy, Default)]
pub struct NewObject {
    /// Bytes of memory.
    pub size: u64,
    pub mem_flags: u64,
    /// The object whose memory it shares, a queue's device, or a kernel's program.
    pub parent: Option<&'static Entry>,
    /// The object to which it holds an implicit reference.
    pub owner: Option<&'static Entry>,
    /// Its creation was not seen, so its reference count is unknown.
    pub is_external: bool,
}

/// Assigns `object` an id. Also returns the end of an object that had its handle, if that was still
/// recorded as alive.
pub fn register(object: ObjectRef, new: NewObject) -> (&'static Entry, Option<Release>) {
    let label_query = match object.object_type() {
        ObjectType::Platform => Some(CL_PLATFORM_NAME),
        ObjectType::Device => Some(CL_DEVICE_NAME),
        ObjectType::Kernel => Some(CL_KERNEL_FUNCTION_NAME),
        _ => None,
    };
    let label = label_query.and_then(|name| object.query_text(name).ok());
    let label = label.map(|label| intern_string(label.as_bytes()));
    if object.object_type() == ObjectType::Allocation {
        allocations::insert(object.handle(), new.size);
    }
    table::insert(object.object_type(), object.handle(), new, label)
}

/// Returns the entry of a live object, which is registered as external if the tracker lacks it.
pub fn find_or_register(chain: &Chain, object: ObjectRef) -> &'static Entry {
    let known = find(object.object_type(), object.handle());
    known
        .filter(|entry| entry.is_alive())
        .unwrap_or_else(|| register_external_object(chain, object))
}

#[cold]
fn register_external_object(chain: &Chain, mut object: ObjectRef) -> &'static Entry {
    let mut new = NewObject { is_external: true, ..NewObject::default() };
    if object.object_type().is_mem() {
        new.size = object.query_integer(CL_MEM_SIZE).unwrap_or(0);
        new.mem_flags = object.query_value(CL_MEM_FLAGS).unwrap_or(0);
        object = object.with_mem_type(match object.query_value(CL_MEM_TYPE) {
            Ok(CL_MEM_OBJECT_BUFFER) | Err(_) => ObjectType::Buffer,
            Ok(CL_MEM_OBJECT_PIPE) => ObjectType::Pipe,
            Ok(_) => ObjectType::Image,
        });
    }
    let (entry, _) = register(object, new);
    chain.emit(&Event::Registered { info: &entry.get_info() });
    entry
}

/// Registers a `handle` that the driver has returned with an error, without querying it. PoCL's
/// `clCreateContextFromType` returns such a context, which applications release.
#[cold]
pub fn register_failed_creation(chain: &Chain, object_type: ObjectType, handle: RawArgument) {
    if !find(object_type, handle).is_some_and(Entry::is_alive) {
        let new = NewObject { is_external: true, ..NewObject::default() };
        let (entry, _) = table::insert(object_type, handle, new, None);
        chain.emit(&Event::Registered { info: &entry.get_info() });
    }
}

/// Returns the live SVM or USM allocation that starts at `address`.
#[inline]
pub fn find_allocation(address: RawArgument) -> Option<&'static Entry> {
    let entry =
        table::has_any(ObjectType::Allocation).then(|| find(ObjectType::Allocation, address))?;
    entry.filter(|entry| entry.is_alive())
}

/// Returns the memory object or sampler whose handle is `value`, the bytes of a kernel argument.
#[inline]
pub fn find_in_argument(value: &[u8]) -> Option<&'static Entry> {
    /// A smaller value is taken for a number, whatever a driver's handles look like.
    const MIN_HANDLE: RawArgument = 4096;
    let handle = (value.len() == size_of::<usize>()).then(|| read_integer(value))?;
    let find_type = |object_type| {
        (handle >= MIN_HANDLE && table::has_any(object_type)).then(|| find(object_type, handle))?
    };
    match find_type(ObjectType::Buffer) {
        Some(buffer) if buffer.is_alive() => Some(buffer),
        tombstone => find_type(ObjectType::Sampler)
            .filter(|it| it.is_alive() || tombstone.is_none())
            .or(tombstone),
    }
}

/// Returns every live object.
pub fn list_live_objects() -> impl Iterator<Item = &'static Entry> {
    table::list_entries().into_iter().filter(|entry| entry.is_alive())
}

/// Forgets every object, after a period in which releases were not seen.
pub fn forget_all() {
    table::clear();
    allocations::clear();
    mappings::clear();
}

impl<'a> Handle<'a> {
    /// Returns the object that has this handle, or the tombstone of the last one that had it.
    #[inline]
    pub fn find_entry(self) -> Option<&'static Entry> {
        find(self.object_type, self.raw)
    }

    /// Returns the object for queries, if it is known to be alive.
    pub fn to_object(self) -> Option<ObjectRef<'a>> {
        self.find_entry()?.to_object(self.call)
    }
}

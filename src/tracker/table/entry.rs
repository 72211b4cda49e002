//! What is known of one object.

use std::ffi::CString;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use once_cell::race::OnceRef;

use super::arguments::Arguments;
use super::ref_counts::{RefCounts, Reference};
use super::to_key;
use crate::api::{ObjectRef, ObjectType};
use crate::call::{Call, ObjectIdentity, ObjectInfo};
use crate::callsite::CallSite;
use crate::format::Object;
use crate::sys::{AtomicRef, ForkSafeMutex};
use crate::tracker::{MemoryLayout, NewObject, ObjectMetadata, allocations, released};

#[derive(Clone, Copy)]
pub enum Flag {
    /// Its creation was not seen, so its reference count is unknown.
    External,
    /// A queue for which `Profiled` has been queried.
    ProfilingKnown,
    /// A queue whose commands have timestamps.
    Profiled,
    /// A queue, or an event of one, that must appear not to be profiled.
    HidesProfiling,
    /// An event to which clshim holds a reference.
    Timed,
    /// An event or a program whose callback receives the handle, even after its release.
    HasCallback,
    /// A kernel that may be captured, so that neither its arguments nor its launches have a fast path.
    KeepsArguments,
    /// Otherwise `metadata` is what an earlier object has left.
    HasMetadata,
}

/// Entries are never freed, but pass to later objects: keep an [`EntryRef`] beyond a call.
#[derive(Default)]
#[repr(align(64))]
pub struct Entry {
    key: AtomicU64,
    packed_id: AtomicU64,
    pub(super) ref_counts: RefCounts,
    pub arguments: Arguments,
    label: AtomicRef<CString>,
    flags: [AtomicBool; Flag::HasMetadata as usize + 1],
    /// A queue's timed commands.
    pub use_count: AtomicU64,
    /// The id of an event's queue.
    pub queue_id: AtomicU64,
    /// The generation in which a kernel last had no released argument, or 0.
    pub(in crate::tracker) verified_generation: AtomicU64,
    /// An event's position in the launch history of its queue.
    pub(in crate::tracker) launch_position: AtomicU64,
    /// The last byte of the page, outside the stack, that held a work size in a kernel's last
    /// successful launch; or 0.
    pub work_size_page: AtomicUsize,
    size: AtomicU64,
    mem_flags: AtomicU64,
    owner: AtomicRef<Entry>,
    packed_owner_id: AtomicU64,
    /// Where the application created the object, if an observer has `Needs::SITES`.
    pub creation_site: AtomicRef<CallSite>,
    /// Where the application released its last reference, if that was captured.
    pub release_site: AtomicRef<CallSite>,
    metadata: OnceRef<'static, ForkSafeMutex<ObjectMetadata>>,
}

/// A weak reference to an object.
#[derive(Clone, Copy)]
pub struct EntryRef {
    pub(super) entry: &'static Entry,
    pub(super) packed_id: u64,
}

/// The result of removing one reference.
#[derive(Clone, Copy)]
pub struct Release {
    pub identity: ObjectIdentity,
    pub entry: EntryRef,
    /// The references that the application still has.
    pub remaining_count: u32,
    pub is_destroyed: bool,
    /// The object that it kept alive, if it is destroyed.
    pub owner: Option<EntryRef>,
}

impl EntryRef {
    /// Returns the object's id, even if the entry has passed to another object.
    pub fn id(self) -> Object {
        Object::unpack(self.packed_id).expect("the id was packed from a valid type")
    }

    /// Returns the object or its tombstone, unless the entry has passed to another object.
    #[inline]
    pub fn upgrade(self) -> Option<&'static Entry> {
        (self.entry.packed_id() == self.packed_id && self.entry.key() != 0).then_some(self.entry)
    }
}

impl Entry {
    #[inline]
    pub(super) fn key(&self) -> u64 {
        self.key.load(Acquire)
    }

    /// Makes an unused or retired entry a tombstone that cannot be revived; `key` 0 is none.
    pub(super) fn assign_key(&self, key: u64) {
        self.ref_counts.destroy(0);
        self.key.store(key, Ordering::Release);
    }

    /// Reuses the entry for a new object.
    pub(super) fn initialize(&self, id: Object, new: NewObject, label: Option<&'static CString>) {
        self.packed_id.store(id.pack(), Relaxed);
        self.size.store(new.size, Relaxed);
        self.mem_flags.store(new.mem_flags, Relaxed);
        self.label.store(label);
        self.flags.iter().for_each(|flag| flag.store(false, Relaxed));
        self.set_flag(Flag::External, new.is_external);
        self.use_count.store(0, Relaxed);
        self.queue_id.store(0, Relaxed);
        self.creation_site.store(None);
        self.verified_generation.store(0, Relaxed);
        self.launch_position.store(0, Relaxed);
        self.work_size_page.store(0, Relaxed);
        self.release_site.store(None);
        self.arguments.clear();
        let owner = new.owner.filter(|owner| owner.ref_counts.increment(Reference::Implicit));
        self.owner.store(owner);
        self.packed_owner_id.store(owner.map_or(0, Entry::packed_id), Relaxed);
        if let Some(parent) = new.parent.map(Entry::identity) {
            self.with_metadata(|metadata| metadata.parent = Some(parent));
        }
    }

    #[inline]
    pub fn id(&self) -> Object {
        Object::unpack(self.packed_id()).expect("the id was packed from a valid type")
    }

    #[inline]
    pub fn packed_id(&self) -> u64 {
        self.packed_id.load(Relaxed)
    }

    #[inline]
    pub fn identity(&self) -> ObjectIdentity {
        let id = self.id();
        ObjectIdentity { id, handle: to_key(id.object_type, self.key()) }
    }

    #[inline]
    pub fn downgrade(&'static self) -> EntryRef {
        EntryRef { entry: self, packed_id: self.packed_id() }
    }

    /// The bytes in a memory object or an allocation.
    pub fn size(&self) -> u64 {
        self.size.load(Relaxed)
    }

    /// The flags of a memory object or an allocation, with those that it inherits.
    pub fn mem_flags(&self) -> u64 {
        self.mem_flags.load(Relaxed)
    }

    /// The name of a kernel, a device or a platform.
    pub fn label(&self) -> Option<&'static CString> {
        self.label.load()
    }

    pub fn get_info(&self) -> ObjectInfo {
        let parent = self.read_metadata(|metadata| metadata.parent).flatten();
        ObjectInfo {
            identity: self.identity(),
            size: self.size(),
            mem_flags: self.mem_flags(),
            parent,
            label: self.label(),
        }
    }

    /// Returns where the bytes of a memory object or an allocation are.
    pub fn get_layout(&self) -> MemoryLayout {
        let whole =
            MemoryLayout { root: self.identity(), offset: 0, size: self.size(), pitches: [0; 2] };
        self.read_metadata(|metadata| metadata.layout).flatten().unwrap_or(whole)
    }

    #[inline]
    pub fn has_flag(&self, flag: Flag) -> bool {
        self.flags[flag as usize].load(Relaxed)
    }

    pub fn set_flag(&self, flag: Flag, value: bool) {
        self.flags[flag as usize].store(value, Relaxed);
    }

    /// Returns true until the last reference of either kind is released.
    #[inline]
    pub fn is_alive(&self) -> bool {
        self.ref_counts.is_alive()
    }

    /// Returns the number of references that the application holds.
    pub fn get_reference_count(&self) -> u32 {
        self.ref_counts.get_application_count()
    }

    /// Returns the object for queries during `call`, if it is known to be alive. An external object
    /// may have been destroyed unseen, unless it is a platform or a root device.
    pub fn to_object<'a>(&self, call: &'a Call) -> Option<ObjectRef<'a>> {
        let ObjectIdentity { id, handle } = self.identity();
        let is_permanent = matches!(id.object_type, ObjectType::Platform | ObjectType::Device);
        let is_known_alive = self.is_alive() && (is_permanent || !self.has_flag(Flag::External));
        // SAFETY: the driver created the object, and the application must not release an object
        // while a call uses it.
        is_known_alive
            .then(|| unsafe { ObjectRef::new(call.chain.dispatcher, id.object_type, handle) })
    }

    /// Runs `edit` under a lock.
    pub fn with_metadata<R>(&self, edit: impl FnOnce(&mut ObjectMetadata) -> R) -> R {
        let create = || &*Box::leak(Box::new(ForkSafeMutex::new(ObjectMetadata::default())));
        let mut metadata = self.metadata.get_or_init(create).lock();
        if !self.has_flag(Flag::HasMetadata) {
            *metadata = ObjectMetadata::default();
            self.set_flag(Flag::HasMetadata, true);
        }
        edit(&mut metadata)
    }

    /// Runs `read` under a lock, if the object has any metadata.
    pub fn read_metadata<R>(&self, read: impl FnOnce(&ObjectMetadata) -> R) -> Option<R> {
        self.has_flag(Flag::HasMetadata).then(|| self.with_metadata(|metadata| read(metadata)))
    }

    /// Returns the object that this one keeps alive.
    pub fn get_owner(&self) -> Option<&'static Entry> {
        self.get_owner_ref()?.upgrade()
    }

    fn get_owner_ref(&self) -> Option<EntryRef> {
        Some(EntryRef { entry: self.owner.load()?, packed_id: self.packed_owner_id.load(Relaxed) })
    }

    /// Counts a new reference of the application's.
    pub fn retain(&self) {
        if !self.has_flag(Flag::External) {
            self.ref_counts.increment(Reference::Application);
        }
    }

    /// Removes a reference of the application's. Returns `None` if it has none that was counted.
    pub fn release(&'static self) -> Option<Release> {
        if self.has_flag(Flag::External) {
            None
        } else {
            self.decrement_count(Reference::Application)
        }
    }

    /// Removes the implicit reference of an object that is destroyed.
    pub fn release_implicit(&'static self) -> Option<Release> {
        self.decrement_count(Reference::Implicit)
    }

    /// Undoes a release that the driver has rejected.
    pub fn undo_release(&self) {
        if !self.ref_counts.revive(self.key()) {
            self.ref_counts.increment(Reference::Application);
        }
        if self.id().object_type == ObjectType::Allocation {
            allocations::insert(self.identity().handle, self.size());
        }
    }

    /// Makes a tombstone an external object, after a query has shown that the driver still has it.
    pub fn resurrect(&self) {
        if self.ref_counts.revive(self.key()) {
            self.set_flag(Flag::External, true);
            self.owner.store(None);
        }
    }

    /// Turns the entry into a tombstone, whatever its counts.
    pub fn destroy(&self) {
        self.ref_counts.destroy(self.key());
        let object_type = self.id().object_type;
        if object_type.is_mem()
            || matches!(object_type, ObjectType::Sampler | ObjectType::Allocation)
        {
            released::invalidate_verified_arguments();
        }
    }

    fn decrement_count(&'static self, reference: Reference) -> Option<Release> {
        let (remaining_count, is_destroyed) = self.ref_counts.decrement(reference)?;
        // Read first: a tombstone may pass to another object.
        let release = self.describe_release(remaining_count, is_destroyed);
        if is_destroyed {
            if release.identity.id.object_type == ObjectType::Allocation {
                allocations::remove(release.identity.handle);
            }
            self.destroy();
        }
        Some(release)
    }

    /// Returns the end of this object, whose handle the driver has reused although it seemed alive.
    pub(super) fn get_unseen_release(&'static self) -> Option<Release> {
        let is_counted = self.is_alive() && !self.has_flag(Flag::External);
        is_counted.then(|| self.describe_release(self.get_reference_count(), true))
    }

    fn describe_release(&'static self, remaining_count: u32, is_destroyed: bool) -> Release {
        let owner = self.get_owner_ref().filter(|_| is_destroyed);
        Release {
            identity: self.identity(),
            entry: self.downgrade(),
            remaining_count,
            is_destroyed,
            owner,
        }
    }
}

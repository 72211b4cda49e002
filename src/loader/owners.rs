//! Finds the platform that a handle belongs to.
//!
//! An opaque object is one that need not have a dispatch table, such as a command buffer.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::get_platforms;
use super::table::{self, CacheEntry};
use crate::api::{
    Address, Function, ObjectRef, ObjectType, Owner, ParameterKind, RawArgument, Returns, Status,
    ValueType,
};
use crate::discovery::{DispatchTable, Platform, is_clshim_address};
use crate::sys::{ForkSafeMutex, memory};

static OPAQUE_OBJECT_OWNERS: ForkSafeMutex<FxHashMap<RawArgument, &'static Platform>> =
    ForkSafeMutex::new(FxHashMap::with_hasher(FxBuildHasher));

#[derive(Clone, Copy)]
pub struct HandleOwner {
    /// `None` if there is no driver, so that a layer has created the handle.
    pub platform: Option<&'static Platform>,
    /// `None` for an opaque object, and for all objects of a vendor library.
    table: Option<DispatchTable>,
}

impl HandleOwner {
    /// # Safety
    /// `handle` is a valid object of `object_type` while the result is used.
    pub unsafe fn find(
        function: Function,
        object_type: ObjectType,
        handle: RawArgument,
    ) -> Result<HandleOwner, Status> {
        let (platforms, invalid) = (get_platforms(), object_type.get_invalid_status());
        let (first, listed) = (platforms.first(), platforms.iter().find(|it| it.id() == handle));
        if first.is_some_and(|platform| platform.table().is_none()) {
            return Ok(HandleOwner { platform: listed.or(first), table: None });
        }
        if !object_type.has_dispatch_table() {
            let tracked = OPAQUE_OBJECT_OWNERS.lock().get(&handle).copied();
            let platform = tracked.or_else(|| find_sole_provider(function)).ok_or(invalid)?;
            return Ok(HandleOwner { platform: Some(platform), table: None });
        }
        // SAFETY: the drivers are ICDs, and the caller guarantees that the handle is valid.
        let table = unsafe { DispatchTable::from_handle(handle) }.ok_or(invalid)?;
        // Among platforms whose objects are indistinguishable, prefer one that has `function`.
        let find = |predicate: &dyn Fn(DispatchTable) -> bool| {
            let matching = platforms.iter().filter(|it| it.table().is_some_and(predicate));
            matching.reduce(|it, next| if it.find_function(function).is_some() { it } else { next })
        };
        let platform = listed
            .or_else(|| find(&|other| other.address == table.address))
            .or_else(|| find(&|other| other.dispatch_pointer == table.dispatch_pointer))
            // A driver may give objects their own tables, whose functions then identify it.
            // SAFETY: the tables belong to valid objects.
            .or_else(|| unsafe {
                let code = table.find_implementer()?.code_range;
                find(&|other| other.find_implementer().is_some_and(|it| it.code_range == code))
            });
        Ok(HandleOwner { platform: platform.or(first), table: Some(table) })
    }

    /// Returns the driver's address of `function` for the handle.
    pub fn find_target(self, function: Function) -> Option<Address> {
        // SAFETY: the table belongs to a valid object.
        unsafe {
            let Some(platform) = self.platform else {
                let address = self.table?.read_slot(function, &(0..0), || (1, 0))?;
                return (address != 0 && !is_clshim_address(address)).then_some(address);
            };
            platform.find_function_in(self.table.or(platform.table()), function)
        }
    }

    /// Reads the slot of `function`, and returns a closure that caches the target resolved from
    /// it, if all calls with the same dispatch pointer have that target.
    pub fn prepare_cache_update(self, function: Function) -> Option<impl FnOnce(Address) + Copy> {
        static NO_SLOT: Address = 0;
        let (entry, signature) = (table::get_entry(function), function.signature());
        (signature.owner != Owner::Loader && !entry.is_full()).then_some(())?;
        let slot =
            self.table.zip(signature.slot).map(|(table, it)| table.get_slot_pointer(it.into()));
        let slot = slot.filter(|slot| memory::is_readable(slot.addr(), size_of::<Address>()));
        // SAFETY: the slot is readable.
        let slot_value = slot.map_or(NO_SLOT, |slot| unsafe { slot.read() });
        Some(move |target| {
            let has_target = |platform: &Platform| platform.find_function(function) == Some(target);
            let Some(DispatchTable { dispatch_pointer, address }) = self.table else {
                if get_platforms().iter().all(has_target) {
                    // SAFETY: `target` is the drivers' function.
                    unsafe { entry.set_uniform_target(target) };
                }
                return;
            };
            let has_pointer = |it: &Platform| {
                it.table().is_some_and(|it| it.dispatch_pointer == dispatch_pointer)
            };
            let may_share_pointer = |other: &&Platform| match self.platform {
                Some(owner) if !has_pointer(owner) => std::ptr::eq(other.driver(), owner.driver()),
                _ => has_pointer(other),
            };
            // In `cl_khr_icd` 1.0 the dispatch pointer alone determines the slot.
            if (dispatch_pointer == address && slot.is_some())
                || get_platforms().iter().filter(may_share_pointer).all(has_target)
            {
                let slot = slot.unwrap_or(&NO_SLOT);
                // SAFETY: `target` was resolved from `slot`, in the table of `dispatch_pointer`.
                unsafe { entry.insert(CacheEntry { dispatch_pointer, slot, slot_value, target }) };
            }
        })
    }
}

/// Returns the platform of `object`, if that lacks `function`.
pub fn find_platform_without(function: Function, object: ObjectRef) -> Option<ObjectRef<'static>> {
    // A layer's handles need not start with a dispatch pointer.
    (!super::layers::are_loaded()).then_some(())?;
    // SAFETY: the object is valid, and is the driver's own.
    let owner =
        unsafe { HandleOwner::find(function, object.object_type(), object.handle()) }.ok()?;
    owner.platform.filter(|_| owner.find_target(function).is_none()).map(Platform::as_object)
}

/// Returns a platform that has the only implementation of `function`, or any if there is none.
fn find_sole_provider(function: Function) -> Option<&'static Platform> {
    let mut providers =
        get_platforms().iter().filter_map(|it| Some((it, it.find_function(function)?)));
    match providers.next() {
        Some((platform, target)) => providers.all(|(_, other)| other == target).then_some(platform),
        None => get_platforms().first(),
    }
}

/// Returns true if `function` returns an opaque object, or has an output parameter for one.
fn creates_opaque_object(function: Function) -> bool {
    match function.signature().returns {
        Returns::Handle(object_type) => !object_type.has_dispatch_table(),
        _ => find_opaque_output(function).is_some(),
    }
}

fn find_opaque_output(function: Function) -> Option<usize> {
    function.signature().params.iter().position(|param| {
        matches!(param.kind, ParameterKind::Out(_))
            && matches!(param.element.value_type, ValueType::Handle(it) if !it.has_dispatch_table())
    })
}

/// Returns true if every call of `function` must reach [`track_created_object`].
pub fn must_track(function: Function) -> bool {
    get_platforms().len() > 1 && creates_opaque_object(function)
}

/// Records `platform` as the owner of the opaque object that a call has created.
///
/// # Safety
/// A call of `function` with `arguments` has just returned `result`.
pub unsafe fn track_created_object(
    function: Function,
    arguments: &[RawArgument],
    result: RawArgument,
    platform: &'static Platform,
) {
    let handle = match find_opaque_output(function).map(|index| arguments[index]) {
        None => result,
        // SAFETY: the call succeeded, so the driver has written the handle.
        Some(output @ 1..) if result == 0 => unsafe { (output as *const usize).read() as _ },
        _ => return,
    };
    OPAQUE_OBJECT_OWNERS.lock().insert(handle, platform);
}

/// Returns true if our export of `function` reaches the function of `platform` for all its objects.
pub fn is_resolvable(platform: &Platform, function: Function) -> bool {
    let is_unambiguous = |function| {
        let expected = platform.find_function(function);
        let mut same_table = get_platforms().iter().filter(|it| it.table() == platform.table());
        same_table.all(|it| it.find_function(function).is_none_or(|it| Some(it) == expected))
    };
    let takes_opaque_object = matches!(function.signature().owner, Owner::Handle { object_type, .. } if !object_type.has_dispatch_table());
    // An opaque object is tracked only if our export has created it.
    let mut creators = Function::ALL.into_iter().filter(|&it| creates_opaque_object(it));
    is_unambiguous(function) && (!takes_opaque_object || creators.all(is_unambiguous))
}

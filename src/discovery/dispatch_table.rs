//! An ICD's dispatch table, which has no length field.

use std::ops::Range;

use super::is_clshim_address;
use crate::api::{Address, Function, RawArgument};
use crate::sys::memory::is_readable;
use crate::sys::modules::Module;

/// The length of the newest dispatch table.
pub const SLOT_COUNT: usize = 150;
/// The length of the oldest.
pub const MIN_SLOT_COUNT: usize = 74;

/// Each OpenCL version's table length, without and with its trailing extension slots.
const TABLE_LENGTHS: [((u32, u32), usize, usize); 8] = [
    ((1, 0), MIN_SLOT_COUNT, 81),
    ((1, 1), 89, 93),
    ((1, 2), 109, 123),
    ((2, 0), 136, 137),
    ((2, 1), 144, 144),
    ((2, 2), 146, 146),
    ((3, 0), 149, 149),
    ((3, 1), SLOT_COUNT, SLOT_COUNT),
];

/// Slots 0 and 31 of a `cl_khr_icd` 2.0 object's table hold this tag.
pub(super) const ICD2_TAG: usize = 0x4F50_454E_434C_3331_u64 as usize;

#[derive(Clone, Copy, PartialEq)]
pub struct DispatchTable {
    /// The first word of the object.
    pub dispatch_pointer: Address,
    /// The array of functions. It equals `dispatch_pointer`, except in `cl_khr_icd` 2.0.
    pub address: Address,
}

impl DispatchTable {
    /// # Safety
    /// `handle` is an object of an ICD.
    pub unsafe fn from_handle(handle: RawArgument) -> Option<DispatchTable> {
        let object = handle as *const Address;
        // SAFETY: such an object starts with a table pointer. If that is tagged, ours follows.
        unsafe {
            let dispatch_pointer = object.read();
            // The first word of a freed object is rarely a readable address.
            is_readable(dispatch_pointer, size_of::<Address>()).then_some(())?;
            let is_icd2 = *(dispatch_pointer as *const usize) == ICD2_TAG;
            let mut address = if is_icd2 { object.add(1).read() } else { dispatch_pointer };
            // A host that predates the tag installs no table, and uses the driver's other slots.
            if address == 0 && (dispatch_pointer as *const Address).add(1).read() != 0 {
                address = dispatch_pointer;
            }
            (address != 0).then_some(DispatchTable { dispatch_pointer, address })
        }
    }

    pub fn get_slot_pointer(self, slot: usize) -> *const Address {
        (self.address as *const Address).wrapping_add(slot)
    }

    /// Returns the value in the slot of `function`, or `None` if the table ends before it.
    ///
    /// A driver may have functions of a later version than it reports, and reporting a version
    /// takes a driver call. So `query_version` decides only if the table appears to end earlier.
    ///
    /// # Safety
    /// The table belongs to a valid object.
    pub unsafe fn read_slot(
        self,
        function: Function,
        driver_code: &Range<Address>,
        query_version: impl FnOnce() -> (u32, u32),
    ) -> Option<Address> {
        let slot = usize::from(function.signature().slot?);
        let &(version, core_length, _) = TABLE_LENGTHS.iter().find(|entry| slot < entry.2)?;
        // A table that has one core function of a version has slots for all of them.
        let length = core_length.max(slot + 1);
        let exists = slot < MIN_SLOT_COUNT
            || self.address != self.dispatch_pointer
            // SAFETY: guaranteed by the caller.
            || unsafe { self.appears_to_have_length(length, driver_code) }
            || (is_readable(self.get_slot_pointer(slot).addr(), size_of::<Address>())
                && query_version() >= version);
        // SAFETY: the table has this slot.
        exists.then(|| unsafe { self.get_slot_pointer(slot).read() })
    }

    /// Returns true if `length` slots are readable, and each is NULL or points into the code of
    /// the driver, clshim or the executable.
    unsafe fn appears_to_have_length(self, length: usize, driver_code: &Range<Address>) -> bool {
        let is_function = |address: &Address| {
            Module::containing(*address).is_some_and(|module| {
                module.code_range.contains(address)
                    && (is_clshim_address(*address)
                        || module.path.as_os_str().is_empty()
                        // SAFETY: guaranteed by the caller.
                        || unsafe { self.find_implementer() } == Some(module))
            })
        };
        is_readable(self.address, length * size_of::<Address>())
            // SAFETY: the slots are readable.
            && unsafe { std::slice::from_raw_parts(self.get_slot_pointer(0), length) }[MIN_SLOT_COUNT..]
                .iter()
                .all(|value| *value == 0 || (driver_code.contains(value) || is_function(value)) && !is_constant(*value))
    }

    /// Returns the library that contains the table's functions.
    ///
    /// # Safety
    /// The table belongs to a valid object.
    pub unsafe fn find_implementer(self) -> Option<Module> {
        // SAFETY: every table has the slots of OpenCL 1.0's core functions.
        let values = unsafe { std::slice::from_raw_parts(self.get_slot_pointer(0), 66) };
        let mut functions = values.iter().filter(|&&value| value != 0 && !is_clshim_address(value));
        functions.find_map(|&address| Module::containing(address))
    }
}

/// Returns true if `address`, in an executable segment, may be data. Arm's linkers put constants there.
fn is_constant(address: Address) -> bool {
    cfg_select! {
        // Functions have unwind information by default.
        target_arch = "aarch64" => {
            unsafe extern "C" {
                safe fn _Unwind_FindEnclosingFunction(return_address: Address) -> Address;
            }
            _Unwind_FindEnclosingFunction(address + 1) == 0
        }
        // Code is separate from constants only if it is separate from the ELF header too.
        _ => {
            cfg!(target_arch = "arm")
                && Module::containing(address).is_none_or(|it| it.code_range.start == it.range.start)
        }
    }
}

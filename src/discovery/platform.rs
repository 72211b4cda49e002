//! A platform, and the addresses of its functions.

use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::path::Path;

use cl_sys::{CL_INVALID_OPERATION, CL_PLATFORM_VERSION};

use super::device::EVERY_DEVICE_TYPE;
use super::dispatch_table::ICD2_TAG;
use super::{
    Candidate, Device, DispatchTable, Driver, DriverKind, MIN_SLOT_COUNT, SLOT_COUNT,
    is_clshim_address, starting,
};
use crate::api::{Address, Dispatcher, Function, ObjectRef, ObjectType, RawArgument, constants};
use crate::sys::memory::is_readable;
use crate::sys::modules::Module;

pub struct Platform {
    id: RawArgument,
    driver: &'static Driver,
    /// `None` for a vendor library, whose handles are opaque.
    table: Option<DispatchTable>,
    /// The visible devices, if the driver would list other devices or another order.
    pub(crate) filtered_devices: Option<Vec<Device>>,
    pub icd_suffix: String,
    pub is_first_of_driver: bool,
}

impl Platform {
    /// Returns `None` if the platform of an ICD has no usable dispatch table.
    ///
    /// # Safety
    /// `driver` has listed `id`.
    pub(super) unsafe fn new(driver: &'static Driver, id: RawArgument) -> Option<Platform> {
        let mut platform = Platform::from_table(driver, id, None);
        if driver.is_icd() {
            // SAFETY: an ICD's platform starts with a pointer to a table, which has these slots.
            platform.table = unsafe {
                let slots = (id as *const *const usize).read();
                if *slots.as_ref()? == ICD2_TAG {
                    (slots.add(31).read() == ICD2_TAG && platform.install_icd2_table()?)
                        .then_some(())?;
                }
                Some(DispatchTable::from_handle(id)?)
            };
            let suffix = platform.as_object().query_text(constants::CL_PLATFORM_ICD_SUFFIX_KHR);
            platform.icd_suffix = suffix.unwrap_or_default();
        }
        Some(platform)
    }

    /// Returns the platform `id` of a driver that another loader has started, unless a layer has
    /// created or wrapped the handle.
    ///
    /// # Safety
    /// That loader, or one of its layers, has listed `id`.
    pub(super) unsafe fn adopt(id: RawArgument) -> Option<Platform> {
        const WORD_BYTES: usize = size_of::<Address>();
        let is_aligned = (id as usize).is_multiple_of(WORD_BYTES);
        (is_aligned && is_readable(id as usize, 2 * WORD_BYTES)).then_some(())?;
        // SAFETY: the object and the table are readable.
        let (table, module) = unsafe {
            let table = DispatchTable::from_handle(id)?;
            is_readable(table.address, MIN_SLOT_COUNT * WORD_BYTES).then_some(())?;
            // The host fills the gaps of a `cl_khr_icd` 2.0 table with functions of its own.
            let device_query_module = Module::containing(table.get_slot_pointer(2).read());
            let is_icd2 = table.address != table.dispatch_pointer;
            (table, if is_icd2 { device_query_module } else { table.find_implementer() }?)
        };
        let candidate = Candidate::new(module.path, DriverKind::Icd, "the application's loader");
        let driver = Driver::open(&candidate).ok().filter(|driver| driver.is_icd())?;
        Some(Platform { is_first_of_driver: true, ..Platform::from_table(driver, id, Some(table)) })
    }

    fn from_table(driver: &'static Driver, id: RawArgument, table: Option<DispatchTable>) -> Self {
        let (icd_suffix, is_first_of_driver) = (String::new(), false);
        Platform { id, driver, table, filtered_devices: None, icd_suffix, is_first_of_driver }
    }

    /// Returns true if the driver has taken `function` by symbol for its table, and got our export.
    pub fn has_clshim_in_slot(&self, function: Function) -> bool {
        let slot = self.table.zip(function.signature().slot);
        slot.map(|(table, slot)| table.get_slot_pointer(slot.into())).is_some_and(|slot| {
            // SAFETY: the slot is readable.
            is_readable(slot.addr(), size_of::<Address>()) && is_clshim_address(unsafe { *slot })
        })
    }

    pub fn id(&self) -> RawArgument {
        self.id
    }

    pub fn driver(&self) -> &'static Driver {
        self.driver
    }

    pub fn library(&self) -> &'static Path {
        &self.driver.candidate.library
    }

    pub fn table(&self) -> Option<DispatchTable> {
        self.table
    }

    pub fn as_object(&self) -> ObjectRef<'_> {
        // SAFETY: a platform lives as long as its driver, which is never closed.
        unsafe { ObjectRef::new(self, ObjectType::Platform, self.id) }
    }

    pub(super) fn count_devices(&self, device_type: u64) -> u32 {
        let mut count = 0u32;
        let arguments = [self.id, device_type, 0, 0, &raw mut count as RawArgument];
        // SAFETY: a valid platform, and a writable count.
        if unsafe { self.call(Function::clGetDeviceIDs, &arguments) } == 0 { count } else { 0 }
    }

    pub fn has_device(&self) -> bool {
        EVERY_DEVICE_TYPE.into_iter().any(|device_type| self.count_devices(device_type) > 0)
    }

    /// Appends all devices of the platform, hidden ones included, to `devices`.
    pub fn append_devices(&self, devices: &mut Vec<Device>) {
        // SAFETY: the driver has listed the platform.
        unsafe { Device::append_all(devices, self, self.id, &self.driver.candidate.names) };
    }

    /// Returns the driver's address of `function`.
    pub fn find_function(&self, function: Function) -> Option<Address> {
        // SAFETY: the platform's own table.
        unsafe { self.find_function_in(self.table, function) }
    }

    /// Returns the driver's address of `function` for objects that have `table`.
    ///
    /// # Safety
    /// `table` belongs to a valid object.
    pub unsafe fn find_function_in(
        &self,
        table: Option<DispatchTable>,
        function: Function,
    ) -> Option<Address> {
        let signature = function.signature();
        let query_version = || self.as_object().query_version(CL_PLATFORM_VERSION);
        let address = match table {
            None => self.driver.find_symbol(signature.name),
            // SAFETY: guaranteed by the caller.
            Some(table) => unsafe { table.read_slot(function, &self.driver.code, query_version) }
                .and_then(|address| self.driver.undo_interposition(signature.name, address)),
        };
        address.or_else(|| signature.extension.and_then(|_| self.find_extension(signature.name)))
    }

    /// Returns the result of the driver's `clGetExtensionFunctionAddressForPlatform`.
    pub fn find_extension(&self, name: &CStr) -> Option<Address> {
        let query = Function::clGetExtensionFunctionAddressForPlatform;
        // A driver whose address query calls the other one by symbol reaches this function again.
        starting::limit_recursion(|depth| match self.find_function(query).filter(|_| depth == 0) {
            None => self.driver.find_extension(name),
            Some(target) => {
                // SAFETY: the driver's function, its platform, and a C string.
                let address = unsafe { query.invoke(target, &[self.id, name.as_ptr() as _]) };
                self.driver.undo_interposition(name, address as Address)
            }
        })
    }

    /// Builds the table of a `cl_khr_icd` 2.0 platform. Returns whether the driver accepted it.
    fn install_icd2_table(&self) -> Option<bool> {
        type GetAddress = unsafe extern "C-unwind" fn(*mut c_void, *const c_char) -> Address;
        type SetData = unsafe extern "C-unwind" fn(*mut c_void, *const Address) -> i32;
        let get_address = self.driver.find_extension(c"clIcdGetFunctionAddressForPlatformKHR")?;
        let set_data = self.driver.find_extension(c"clIcdSetPlatformDispatchDataKHR")?;
        let table = vec![0; SLOT_COUNT].leak();
        // SAFETY: the extension specifies these signatures, and the table is never freed.
        unsafe {
            let get_address = transmute::<Address, GetAddress>(get_address);
            for signature in Function::ALL.map(Function::signature) {
                if let Some(slot) = signature.slot {
                    table[usize::from(slot)] = get_address(self.id as _, signature.name.as_ptr());
                }
            }
            Some(transmute::<Address, SetData>(set_data)(self.id as _, table.as_ptr()) == 0)
        }
    }
}

impl Dispatcher for Platform {
    unsafe fn forward(&self, function: Function, arguments: &[RawArgument]) -> RawArgument {
        starting::switch_driver(self.driver);
        // SAFETY: guaranteed by the caller.
        let call = || unsafe {
            match self.find_function(function) {
                Some(target) => function.invoke(target, arguments),
                None => function.fail_with_status(arguments, CL_INVALID_OPERATION),
            }
        };
        if function == Function::clGetDeviceIDs {
            self.driver.run_device_query(call)
        } else {
            call()
        }
    }
}

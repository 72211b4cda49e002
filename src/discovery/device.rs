//! The properties of a device that a selector matches.

use std::fmt;

use cl_sys::{CL_DEVICE_NAME, CL_DEVICE_TYPE, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CUSTOM};

use super::names;
use super::selector::DEVICE_TYPES;
use crate::api::{Dispatcher, Function, ObjectRef, ObjectType, RawArgument, constants};

/// A larger count of platforms or devices is treated as a driver's error.
const MAX_HANDLE_COUNT: u32 = 4096;
/// Older specifications exclude custom devices from `CL_DEVICE_TYPE_ALL`.
pub(super) const EVERY_DEVICE_TYPE: [u64; 2] = [CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CUSTOM];

#[derive(Clone, Debug, Default)]
pub struct Device {
    pub id: RawArgument,
    pub platform_id: RawArgument,
    /// Its driver's names in lower case, the preferred one first.
    pub driver_names: Vec<String>,
    /// Its index among the devices with that preferred driver name, hidden ones included.
    pub index: usize,
    /// Its index among all devices, hidden ones included.
    pub global_index: usize,
    pub device_type: u64,
    pub name: String,
    pub uuid: Option<u128>,
}

impl Device {
    /// Appends the devices of a platform, whose driver's files have `file_names`, to `devices`.
    ///
    /// # Safety
    /// `dispatcher` has listed `platform_id`.
    #[cold]
    pub unsafe fn append_all(
        devices: &mut Vec<Device>,
        dispatcher: &dyn Dispatcher,
        platform_id: RawArgument,
        file_names: &[String],
    ) {
        // SAFETY: guaranteed by the caller.
        let platform = unsafe { ObjectRef::new(dispatcher, ObjectType::Platform, platform_id) };
        let driver_names = [file_names, &names::from_platform(platform)].concat();
        let list_ids = |device_type| {
            query_handles(|[capacity, list, count]| {
                let arguments = [platform_id, device_type, capacity, list, count];
                // SAFETY: a valid platform, and the outputs of `query_handles`.
                unsafe { dispatcher.call(Function::clGetDeviceIDs, &arguments) }
            })
        };
        for id in EVERY_DEVICE_TYPE.into_iter().flat_map(list_ids) {
            if devices.iter().any(|known| (known.platform_id, known.id) == (platform_id, id)) {
                continue;
            }
            // SAFETY: the platform has just listed the device.
            let object = unsafe { ObjectRef::new(dispatcher, ObjectType::Device, id) };
            let uuid = object.query_value(constants::CL_DEVICE_UUID).map(u128::from_be_bytes);
            devices.push(Device {
                id,
                platform_id,
                driver_names: driver_names.clone(),
                index: devices.iter().filter(|it| it.driver_name() == driver_names[0]).count(),
                global_index: devices.len(),
                device_type: object.query_value(CL_DEVICE_TYPE).unwrap_or(0),
                name: object.query_text(CL_DEVICE_NAME).unwrap_or_default().trim().to_owned(),
                uuid: uuid.ok().filter(|&uuid| uuid != 0),
            });
        }
    }

    pub fn driver_name(&self) -> &str {
        self.driver_names.first().map_or("*", String::as_str)
    }

    /// Returns the selector that matches only this device.
    pub fn to_selector(&self) -> String {
        format!("{}:{}", self.driver_name(), self.index)
    }

    pub fn type_name(&self) -> &'static str {
        let entry = DEVICE_TYPES.iter().find(|(_, bit)| self.device_type & bit != 0);
        entry.map_or("unknown", |(name, _)| name)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} ({} \"{}\")", self.to_selector(), self.type_name(), self.name)
    }
}

/// Returns the handles that a function such as `clGetPlatformIDs` lists. `query` passes it
/// `[capacity, list, count]`, and returns its status.
pub fn query_handles(query: impl Fn([RawArgument; 3]) -> RawArgument) -> Vec<RawArgument> {
    let mut count = 0u32;
    if query([0, 0, &raw mut count as _]) != 0 || !(1..=MAX_HANDLE_COUNT).contains(&count) {
        return Vec::new();
    }
    let mut list = vec![0usize; count as usize];
    if query([count.into(), list.as_mut_ptr() as _, &raw mut count as _]) != 0 {
        return Vec::new();
    }
    list.truncate(count as usize);
    list.into_iter().filter(|&handle| handle != 0).map(|handle| handle as RawArgument).collect()
}

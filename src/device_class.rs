//! The devices as applications see them through `clshim_device` and `clshim::device`.

use std::ffi::{CString, c_char, c_void};

use crate::api::device_description::{clshim_device, clshim_names, clshim_platform};
use cl_sys as cl;
use once_cell::race::OnceBox;

use crate::api::{Group, ObjectRef, RawArgument, Status};
use crate::discovery::Selector;
use crate::loader::{self, VisibleDevice};

pub struct Device {
    pub public: clshim_device,
    visible: VisibleDevice,
}

/// Returns the devices that the application sees, in order.
pub fn list_all() -> &'static [Device] {
    static DEVICES: OnceBox<Vec<Device>> = OnceBox::new();
    // An empty list is not cached, because `clshim_load` may still find devices.
    let query = || Some(query_devices()).filter(|it| !it.is_empty()).map(Box::new).ok_or(());
    DEVICES.get_or_try_init(query).map_or(&[], Vec::as_slice)
}

fn query_devices() -> Vec<Device> {
    let mut devices = Vec::new();
    for group in
        loader::list_visible_devices().chunk_by(|a, b| a.platform.handle() == b.platform.handle())
    {
        let platform = describe_platform(group[0].platform);
        devices.extend(group.iter().map(|visible| Device {
            public: describe_device(visible, platform),
            visible: visible.clone(),
        }));
    }
    devices
}

/// Parses `filter`. An empty one accepts every device.
pub fn parse_filter(filter: &str) -> Result<Selector, String> {
    if filter.trim().is_empty() { Ok(Selector::default()) } else { filter.parse() }
}

/// Returns the devices that `filter` accepts, in the order of its terms.
pub fn list_matching(filter: &Selector) -> Vec<&'static Device> {
    let mut devices: Vec<_> =
        list_all().iter().filter(|it| filter.accepts(&it.visible.properties)).collect();
    devices.sort_by_cached_key(|device| filter.get_rank(&device.visible.properties));
    devices
}

impl Device {
    pub fn id(&self) -> RawArgument {
        self.visible.properties.id
    }

    /// Returns its platform, and the device itself.
    pub fn get_objects(&self) -> [ObjectRef<'static>; 2] {
        [self.visible.platform, self.visible.object]
    }

    /// Queries `CL_DEVICE_AVAILABLE`, which can change.
    pub fn is_available(&self) -> bool {
        self.visible.object.query_value::<u32>(cl::CL_DEVICE_AVAILABLE).is_ok_and(|it| it != 0)
    }

    /// Returns the value of the query `name`, if it consists of elements of `element_size` bytes.
    pub fn query(&self, name: u32, element_size: usize) -> Result<Vec<u8>, Status> {
        let value = self.visible.object.query_list::<u8>(name)?;
        let known = Group::cl_device_info.find(name.into()).and_then(|query| query.param_value);
        let fits = known.is_none_or(|known| usize::from(known.element.size) == element_size)
            && value.len().checked_rem(element_size) == Some(0);
        if fits { Ok(value) } else { Err(cl::CL_INVALID_ARG_SIZE) }
    }
}

fn describe_platform(object: ObjectRef) -> &'static clshim_platform {
    Box::leak(Box::new(clshim_platform {
        id: object.handle() as *mut c_void,
        name: query_string(object, cl::CL_PLATFORM_NAME),
        vendor: query_string(object, cl::CL_PLATFORM_VENDOR),
        version: query_string(object, cl::CL_PLATFORM_VERSION),
        profile: query_string(object, cl::CL_PLATFORM_PROFILE),
        extensions: query_names(object, cl::CL_PLATFORM_EXTENSIONS),
    }))
}

fn describe_device(visible: &VisibleDevice, platform: &'static clshim_platform) -> clshim_device {
    let (object, device) = (visible.object, &visible.properties);
    let query_u32 = |name| object.query_value::<u32>(name).unwrap_or(0);
    let is_out_of_order = |name| {
        object.query_value::<u64>(name).unwrap_or(0) & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
            != 0
    };
    let (major, minor) = object.query_version(cl::CL_DEVICE_VERSION);
    let sizes =
        object.query_list::<usize>(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES).unwrap_or_default().leak();
    clshim_device {
        id: device.id as *mut c_void,
        platform,
        index: device.global_index as u32,
        name: query_string(object, cl::CL_DEVICE_NAME),
        vendor: query_string(object, cl::CL_DEVICE_VENDOR),
        device_type: device.device_type,
        version: query_string(object, cl::CL_DEVICE_VERSION),
        version_major: major,
        version_minor: minor,
        compiler_available: (query_u32(cl::CL_DEVICE_COMPILER_AVAILABLE) != 0).into(),
        linker_available: (query_u32(cl::CL_DEVICE_LINKER_AVAILABLE) != 0).into(),
        address_bits: query_u32(cl::CL_DEVICE_ADDRESS_BITS),
        max_work_group_size: object.query_value(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE).unwrap_or(0),
        max_work_item_sizes: sizes.as_ptr(),
        max_work_item_dimensions: sizes.len() as u32,
        out_of_order_on_host: is_out_of_order(cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES).into(),
        out_of_order_on_device: (major >= 2
            && is_out_of_order(cl::CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES))
        .into(),
        extensions: query_names(object, cl::CL_DEVICE_EXTENSIONS),
        built_in_kernels: query_names(object, cl::CL_DEVICE_BUILT_IN_KERNELS),
    }
}

fn leak_string(text: &str) -> *const c_char {
    CString::new(text).unwrap_or_default().into_raw()
}

fn query_string(object: ObjectRef, query: u32) -> *const c_char {
    leak_string(&object.query_text(query).unwrap_or_default())
}

/// Spaces separate extension names, and semicolons kernel names. No name contains either.
fn query_names(object: ObjectRef, query: u32) -> clshim_names {
    let text = object.query_text(query).unwrap_or_default();
    let words = text.split(|it: char| it == ';' || it.is_ascii_whitespace());
    let items = words.filter(|word| !word.is_empty()).map(leak_string).collect::<Vec<_>>().leak();
    clshim_names { items: items.as_ptr(), count: items.len() }
}

//! The devices that the application sees, after the selector and the layers.

use super::{Downstream, start};
use crate::api::{Dispatcher, Function, ObjectRef, ObjectType};
use crate::discovery::{Device, query_handles};

#[derive(Clone)]
pub struct VisibleDevice {
    pub platform: ObjectRef<'static>,
    pub object: ObjectRef<'static>,
    pub properties: Device,
}

/// Lists the devices through the layers, which may add devices or wrap their handles.
#[cold]
pub fn list_visible_devices() -> Vec<VisibleDevice> {
    let driver_devices: Vec<_> =
        start::get_discovery().into_iter().flat_map(|it| it.query_devices()).collect();
    // SAFETY: the outputs of `query_handles`.
    let platform_ids =
        query_handles(|it| unsafe { Downstream.call(Function::clGetPlatformIDs, &it) });
    // SAFETY: `Downstream` has listed each handle, and root objects exist until the process ends.
    let to_object = |object_type, id| unsafe { ObjectRef::new(&Downstream, object_type, id) };
    let (mut listed, mut devices) = (Vec::new(), Vec::new());
    for platform_id in platform_ids {
        // SAFETY: `Downstream` has just listed the platform.
        unsafe { Device::append_all(&mut listed, &Downstream, platform_id, &[]) };
        for mut properties in listed[devices.len()..].iter().cloned() {
            // Only discovery knows the names of the driver's files, and the hidden devices.
            let by_id = driver_devices.iter().find(|(_, it)| it.id == properties.id);
            let by_index =
                driver_devices.get(devices.len()).filter(|it| it.1.name == properties.name);
            if let Some((_, known)) = by_id.or(by_index) {
                (properties.driver_names, properties.index) =
                    (known.driver_names.clone(), known.index);
            }
            let platform = to_object(ObjectType::Platform, platform_id);
            let object = to_object(ObjectType::Device, properties.id);
            devices.push(VisibleDevice { platform, object, properties });
        }
    }
    devices
}

//! Finds the drivers, their platforms and their devices.
//!
//! [`search`] tries each [`Candidate`] library. The [`probe`] skips those that would crash the
//! application, a [`Driver`] opens the others, and the [`Selector`] filters their devices.
//!
//! Querying its devices starts a driver's threads, after which a forked child cannot use it. So
//! devices are queried only when a setting, or the choice between drivers, depends on them.

mod candidate;
mod device;
mod device_ref;
mod dispatch_table;
mod driver;
pub mod library_path;
pub mod list_file;
mod load_error;
mod mobile;
mod names;
mod platform;
pub mod probe;
mod registry;
mod search;
mod selection;
mod selector;
pub mod starting;

pub use candidate::{Candidate, CandidateResult, DriverKind};
pub use device::{Device, query_handles};
pub use device_ref::DeviceRef;
pub use dispatch_table::{DispatchTable, MIN_SLOT_COUNT, SLOT_COUNT};
pub use driver::{Driver, is_clshim_address};
pub use load_error::{LoadError, Verdict};
use once_cell::race::OnceBox;
pub use platform::Platform;
pub use search::{LoadFilter, search};
pub use selector::Selector;

use crate::config::Setting;

#[derive(Default)]
pub struct Discovery {
    /// The platforms that the application sees, in order.
    pub platforms: Vec<Platform>,
    /// Messages for the user, one line each.
    pub warnings: Vec<String>,
    results: Vec<CandidateResult>,
    searched_locations: Vec<String>,
    devices: OnceBox<Vec<Device>>,
}

/// Searches for drivers as the settings specify.
pub fn discover() -> Discovery {
    if crate::sys::subprocess::is_worker() {
        // A driver that is being probed has called OpenCL, which must not load the other drivers.
        return Discovery::default();
    }
    search(Setting::Devices.get_text().as_deref(), &mut probe::Prober::from_settings())
}

/// Returns those of another loader's platforms that are objects of an ICD, instead of searching.
///
/// # Safety
/// That loader, or one of its layers, has listed `ids`.
#[cold]
pub unsafe fn adopt_platforms(ids: &[crate::api::RawArgument]) -> Discovery {
    // SAFETY: guaranteed by the caller.
    let platforms = ids.iter().filter_map(|&id| unsafe { Platform::adopt(id) }).collect();
    starting::end();
    let ignored = [Setting::Devices, Setting::Library].into_iter().filter(|it| it.get().is_some());
    let describe = |setting: Setting| {
        format!(
            "{} has no effect: the application's own loader chooses the drivers",
            setting.name()
        )
    };
    Discovery { platforms, warnings: ignored.map(describe).collect(), ..Discovery::default() }
}

impl Discovery {
    /// Returns the devices that the application sees, in order, with their platforms.
    pub fn query_devices(&self) -> impl Iterator<Item = (&Platform, &Device)> {
        let devices = self.devices.get_or_init(|| Box::new(selection::query_all(&self.platforms)));
        devices.iter().filter_map(|device| Some((self.find_platform(device.platform_id)?, device)))
    }

    pub fn find_platform(&self, id: crate::api::RawArgument) -> Option<&Platform> {
        self.platforms.iter().find(|platform| platform.id() == id)
    }

    /// Returns the result of each candidate, which depends on whether it has a device.
    pub fn query_results(&self) -> Vec<CandidateResult> {
        let mut results = self.results.clone();
        search::check_devices(&self.platforms, &mut results);
        results
    }
}

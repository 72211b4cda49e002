//! The manifest of one attempt to capture a launch.

use cl_sys as cl;

use super::selection::{self, Attempt, Choice};
use super::{Refusal, kernels, store};
use crate::call::Call;
use crate::config::Setting;
use crate::format::capture::{self, DeviceIdentity, Manifest};
use crate::tracker::Entry;

pub struct Report {
    pub attempt: Attempt,
    pub manifest: Manifest,
}

/// Counts a launch of the kernel in `entry`, and begins its manifest if it is selected.
#[cold]
pub fn select_launch(call: &Call, entry: &Entry) -> Option<Report> {
    let attempt = match selection::choose_launch(kernels::edit_kernel(entry, |it| it.key)?) {
        Choice::Capture(attempt) => attempt,
        Choice::Skip => return None,
        Choice::Done => {
            kernels::forget_kernel(entry);
            return None;
        }
    };
    let default_queue = || call.command_buffer()?.find_entry()?.get_owner()?.to_object(call);
    let queue = call.command_queue().and_then(|queue| queue.to_object()).or_else(default_queue);
    let device = queue.and_then(|queue| queue.query_object(cl::CL_QUEUE_DEVICE));
    let manifest = Manifest {
        format: capture::FORMAT_NAME.into(),
        version: capture::VERSION,
        kernel: kernels::get_name(entry),
        launch_number: attempt.launch_number,
        process_id: std::process::id(),
        device: device.map(DeviceIdentity::query).unwrap_or_default(),
        ..Manifest::default()
    };
    Some(Report { attempt, manifest })
}

impl Report {
    pub fn describe(&self) -> String {
        format!("launch {} of {:?}", self.manifest.launch_number, self.manifest.kernel)
    }

    pub fn write(&mut self) -> Result<(), Refusal> {
        store::write_manifest(&self.manifest, &mut self.attempt.path)
    }

    pub fn write_or_warn(&mut self) {
        if let Err(reason) = self.write() {
            log::warn!("{}: {reason}", self.describe());
        }
    }

    pub fn refuse(&mut self, refusal: Refusal) {
        if self.attempt.is_first {
            log::warn!("{} is not captured: {refusal}", self.describe());
        }
        // Another attempt would delay the application as long again.
        let limits = [Setting::CaptureTimeout, Setting::CaptureLimit];
        self.attempt.is_final = limits.iter().any(|setting| refusal.contains(setting.name()));
        (self.manifest.launch, self.manifest.refusal) = (None, Some(refusal));
        let _ = self.write();
    }
}

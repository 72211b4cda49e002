//! What C programs link against: OpenCL, and the functions of `clshim.h`.

mod device_queue;
#[cfg(not(observers))]
mod direct_entries;
mod entries;
/// cbindgen:ignore
mod exports_dispatcher;
mod fast_path;
mod library;
mod opencl;

// Their exports would keep the observers in the `loader-only` build.
#[cfg(observers)]
mod devices;
#[cfg(observers)]
mod explanations;
#[cfg(observers)]
mod hooks;
/// cbindgen:ignore
#[cfg(observers)]
mod layer;
#[cfg(observers)]
mod regions;
#[cfg(observers)]
mod subscribers;

pub use exports_dispatcher::Exports;

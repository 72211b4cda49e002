//! A drop-in `libOpenCL.so.1`. `docs/architecture.md` follows one call through these modules.
//!
//! Each group of modules imports only from itself and the groups before it. The Rust interface
//! serves the CLI, and is not stable.

#![deny(unsafe_code)]
// Without observers, no export refers to `runtime`, and the linker drops all that only it uses.
#![cfg_attr(not(observers), allow(dead_code, unused_imports))]

#[allow(unsafe_code)]
pub mod api;
pub mod binary;
pub mod hash;
pub mod includes;
#[allow(unsafe_code)]
pub mod sys;

pub mod config;
pub mod format;

pub mod cache_store;
#[allow(unsafe_code)]
mod call;
#[allow(unsafe_code)]
pub mod callsite;
pub mod diagnostics;

#[allow(unsafe_code)]
pub mod discovery;
mod tracker;

#[allow(unsafe_code)]
pub mod loader;
mod rules;

mod device_class;
mod interceptors;
mod sinks;

mod runtime;

#[allow(unsafe_code)]
mod ffi;
pub use ffi::Exports;

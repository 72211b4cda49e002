//! The OpenCL functions. Each looks its target up in the function table, and jumps there.
//! `api/generator/entries.rs` writes them.

#![allow(non_snake_case, clippy::all, clippy::undocumented_unsafe_blocks, reason = "generated")]

use std::mem::transmute;

#[cfg(not(observers))]
use super::direct_entries as entries;
#[cfg(observers)]
use super::entries;
use crate::api::{Address, Function, Scalar};
use crate::loader::table::find_export_target;

include!(concat!(env!("OUT_DIR"), "/exports.rs"));

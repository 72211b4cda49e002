//! Checks of the source tree: the C header, the API description and the layering.

#[path = "../support/mod.rs"]
mod support;

mod description;
mod header;
mod layering;
mod subscription_model;
mod tracker_model;

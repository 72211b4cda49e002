//! Runs in `build.rs`: turns the API description into Rust, C and a version script.

pub mod declarations;
pub mod description;
pub mod entries;
pub mod tables;
pub mod views;

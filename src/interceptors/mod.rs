//! The steps of a chain. Each has one concern, and none imports another.

pub mod build_cache;
pub mod capture;
pub mod check;
pub mod context_callbacks;
pub mod explain;
pub mod overrides;
pub mod timing;
pub mod tracking;

//! The receivers of events. None can change a call, and none imports another.

pub mod call_log;
pub mod recorder;
pub mod subscribers;

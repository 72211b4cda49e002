//! Tests of the library alone, one module per feature. They run without the `cli` feature.

#[path = "../support/mod.rs"]
mod support;

mod android;
mod as_layer;
mod call_log;
mod check_memory;
mod device_class;
mod discovery;
mod dispatch_cache_model;
mod drop_in;
mod explain;
mod exports;
mod forwarding;
mod harness;
mod hooks;
mod layers;
mod loader_only;
mod probe;
mod process_state;
mod python;
mod selection;
mod stress;
mod subscribers;
mod transparency;
mod warnings;

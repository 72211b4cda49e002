//! Tests that need the CLI, one module per feature.

#[path = "../support/mod.rs"]
mod support;

mod build_cache;
mod bypass;
mod capture;
mod check;
mod diff;
mod doctor;
mod findings;
mod full_disk;
mod inspect;
mod install;
mod manual;
mod overrides;
mod record;
mod record_commands;
mod record_tracking;
mod replay;
mod report;
mod report_analysis;
mod report_attribution;
mod report_corruption;
mod report_long;
mod report_page;
mod report_timeline;
mod run;
mod sampling;
mod setting_paths;
mod signals;
mod timing;

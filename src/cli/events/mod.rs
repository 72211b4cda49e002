//! Reconstructs what the application did from its records: pairs the begins and ends of calls,
//! commands, objects and regions, and passes the resulting events to an [`Analyzer`].

mod analyzer;
mod catalog;
mod decoder;
mod live_objects;
mod parameter_types;
mod process_state;
mod programs;
mod thread_state;
mod types;

pub use analyzer::Analyzer;
pub use catalog::*;
pub use decoder::run_analyzer;
pub use programs::ProgramIdentity;
pub use types::*;

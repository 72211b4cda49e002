//! Opens a recording, and merges the records of its files in time order.

mod recording;
mod stream;

pub use recording::{Recording, SYMBOLS_SUFFIX, list_recording_files, list_symbol_files};
pub use stream::{CorruptRecord, Position, RecordVisitor};

//! The recording format, which `docs/recording-format.md` specifies, the capture format, and the
//! text form of a call. The library writes them and the CLI reads them.

pub mod capture;
mod escaping;
pub mod findings;
pub mod frequent_records;
mod output;
mod record;
pub mod text;
mod value;

pub use output::{Output, ShortFrame};
pub use record::*;
pub use value::{Object, Value, Values};

/// Splits `bytes` after a number that [`Output::push_varint`] has written.
#[inline(always)]
fn take_varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    match bytes {
        [low @ ..0x80, rest @ ..] => Some(((*low).into(), rest)),
        [low, high @ ..0x80, rest @ ..] => {
            Some((u64::from(low & 0x7F) | u64::from(*high) << 7, rest))
        }
        _ => postcard::take_from_bytes(bytes).ok(),
    }
}

/// Returns this process's rank, from where MPI launchers put it.
pub fn get_mpi_rank() -> Option<u32> {
    const VARIABLES: [&str; 4] = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"];
    VARIABLES.iter().find_map(|name| crate::sys::get_variable(name)?.to_str()?.parse().ok())
}

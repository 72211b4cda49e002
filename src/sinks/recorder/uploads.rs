//! Compares an upload with the previous one to the same range. The hashes stay in this process.

use std::hash::BuildHasher;

use cl_sys::CL_MEM_COPY_HOST_PTR;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::api::Function;
use crate::call::{Call, Pointer};
use crate::format::Annotation;
use crate::sys::ProcessLocal;
use crate::tracker::accesses::count_transferred_bytes;

/// The data of a smaller upload costs less than its call.
const MIN_UPLOAD_BYTES: u64 = 1 << 10;
/// Hashing is about as slow as uploading. So a range's first upload is not hashed, the next are up
/// to this count, and then two consecutive ones in each period.
const INITIAL_UPLOAD_COUNT: u64 = 5;
const HASH_PERIOD: u64 = 29;
/// At this count all ranges start again.
const MAX_RANGE_COUNT: usize = 1 << 14;

#[derive(Default)]
struct UploadHistory {
    count: u64,
    /// That of the last upload, if it was hashed.
    hash: Option<u64>,
}

/// The key is the hash of a range: an object and a position, or the site of a creation; and a size.
static HISTORIES: ProcessLocal<FxHashMap<u64, UploadHistory>> = ProcessLocal::new();

/// Returns the result for a successful call, or `None` if it is no upload or is not compared.
#[inline]
pub fn compare_upload(call: &Call) -> Option<Annotation> {
    use Function::*;
    matches!(
        call.function,
        clEnqueueWriteBuffer | clEnqueueWriteImage | clCreateBuffer | clCreateBufferWithProperties
    )
    .then(|| compare_data(call))?
}

fn compare_data(call: &Call) -> Option<Annotation> {
    let size = call.size().unwrap_or_else(|| count_transferred_bytes(call));
    let is_packed =
        [call.input_row_pitch(), call.input_slice_pitch()].iter().all(|it| it.unwrap_or(0) == 0);
    let is_copied = call.flags().is_none_or(|flags| flags & CL_MEM_COPY_HOST_PTR != 0);
    (size >= MIN_UPLOAD_BYTES && is_packed && is_copied).then_some(())?;
    let destination = match call.buffer().or(call.image()) {
        Some(object) => (
            object.find_entry()?.packed_id(),
            call.offset(),
            call.origin().and_then(Pointer::read_bytes),
        ),
        None => (call.capture_site().id.into(), None, None),
    };
    let key = FxBuildHasher.hash_one((destination, size));
    let (count, previous_hash) = {
        let mut histories = HISTORIES.lock();
        if histories.len() >= MAX_RANGE_COUNT {
            histories.clear();
        }
        let history = histories.entry(key).or_default();
        history.count += 1;
        (history.count, history.hash.take())
    };
    if count == 1 || count > INITIAL_UPLOAD_COUNT && count % HASH_PERIOD >= 2 {
        return None;
    }
    let hash = FxBuildHasher.hash_one(call.read_uploaded_bytes(size)?);
    HISTORIES.lock().get_mut(&key)?.hash = Some(hash);
    Some(if previous_hash? == hash {
        Annotation::UnchangedUpload
    } else {
        Annotation::ChangedUpload
    })
}

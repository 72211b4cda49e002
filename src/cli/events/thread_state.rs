//! The open calls and regions of the thread that writes a file.

use clshim::api::{Function, Status};
use clshim::format::{Annotation, Values};

use super::catalog::{RegionId, StackId};
use super::types::{Call, Explanation, RegionSpan};
use crate::reader::{CorruptRecord, Position};

/// No thread's stack can hold more nested calls.
const MAX_CALL_DEPTH: usize = 1 << 16;
/// Bounds the memory for regions that are never ended.
const MAX_OPEN_REGION_COUNT: usize = 1 << 16;

#[derive(Default)]
pub struct ThreadState {
    pub number: u32,
    /// The time of its last return or mark, at which its open regions are taken to end.
    pub last_active_time: u64,
    /// Why the innermost call fails.
    pub explanation: Option<Explanation>,
    /// Calls nest through callbacks. The innermost is last.
    pub open_calls: Vec<OpenCall>,
    /// The inputs of all open calls.
    inputs: Vec<u8>,
    /// Each open region and its start time.
    open_regions: Vec<(RegionId, u64)>,
}

pub struct OpenCall {
    pub function: Function,
    start_time: u64,
    inputs_offset: usize,
    pub allocated_bytes: u64,
    pub enqueued: Option<EnqueuedRecord>,
    pub stack: Option<StackId>,
    pub annotation: Option<Annotation>,
}

#[derive(Clone, Copy)]
pub struct EnqueuedRecord {
    pub queue: u64,
    /// 0 if the command is not sampled.
    pub sequence_number: u64,
    pub bytes: u64,
    pub weight: u64,
}

impl ThreadState {
    pub fn push_call(
        &mut self,
        function: Function,
        start_time: u64,
        inputs: &[u8],
        stack: Option<StackId>,
    ) -> Result<(), CorruptRecord> {
        if self.open_calls.len() == MAX_CALL_DEPTH {
            return Err(CorruptRecord("calls are nested too deeply"));
        }
        let inputs_offset = self.inputs.len();
        let call = OpenCall {
            function,
            start_time,
            inputs_offset,
            allocated_bytes: 0,
            enqueued: None,
            stack,
            annotation: None,
        };
        self.open_calls.push(call);
        self.inputs.extend_from_slice(inputs);
        Ok(())
    }

    /// Removes the innermost call, and passes it to `report`. Does nothing without an open call,
    /// as in a child that was forked within one.
    pub fn pop_call(
        &mut self,
        position: Position,
        status: Option<Status>,
        outputs: &[u8],
        report: impl FnOnce(&Call, Option<EnqueuedRecord>),
    ) {
        let Some(open_call) = self.open_calls.pop() else { return };
        let call = Call {
            process: position.process,
            thread: self.number,
            depth: self.open_calls.len(),
            region: self.current_region(),
            function: open_call.function,
            start_time: open_call.start_time,
            end_time: position.time,
            inputs: Values(&self.inputs[open_call.inputs_offset..]),
            outputs: Values(outputs),
            status,
            explanation: self.explanation.as_ref(),
            allocated_bytes: open_call.allocated_bytes,
            stack: open_call.stack,
            annotation: open_call.annotation,
        };
        report(&call, open_call.enqueued);
        self.inputs.truncate(open_call.inputs_offset);
        if status.is_some() {
            (self.last_active_time, self.explanation) = (position.time, None);
        }
    }

    pub fn current_region(&self) -> Option<RegionId> {
        self.open_regions.last().map(|&(region, _)| region)
    }

    pub fn push_region(&mut self, region: RegionId, start_time: u64) {
        if self.open_regions.len() < MAX_OPEN_REGION_COUNT {
            self.open_regions.push((region, start_time));
        }
    }

    pub fn pop_region(&mut self, process: usize) -> Option<RegionSpan> {
        let (region, start_time) = self.open_regions.pop()?;
        let (thread, depth, end_time) =
            (self.number, self.open_regions.len(), self.last_active_time);
        Some(RegionSpan { process, thread, depth, region, start_time, end_time })
    }
}

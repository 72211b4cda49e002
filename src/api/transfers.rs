//! Reads and writes buffers, images and allocations alike, as ranges of bytes.

use cl_sys as cl;
use serde::{Deserialize, Serialize};

use super::Submission;
use super::{Enqueued, Function, ObjectRef, ObjectType, OwnedObject, RawArgument, Status};

/// Captures store these by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AllocationKind {
    Svm,
    UsmHost,
    UsmDevice,
    UsmShared,
}

/// An image's format and size. Captures store the fields by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageLayout {
    /// `cl_mem_object_type`.
    pub image_type: u32,
    pub channel_order: u32,
    pub channel_type: u32,
    pub pixel_size: u64,
    /// The `region` of a transfer of the whole image.
    pub extent: [u64; 3],
    /// 0, unless it is a 2D image that was created from a buffer.
    pub row_pitch: u64,
}

impl ImageLayout {
    /// Leaves `row_pitch` 0.
    pub fn query(image: ObjectRef) -> Option<ImageLayout> {
        let [channel_order, channel_type] =
            image.as_image().query_value(cl::CL_IMAGE_FORMAT).ok()?;
        Some(ImageLayout {
            image_type: image.query_value(cl::CL_MEM_TYPE).ok()?,
            channel_order,
            channel_type,
            pixel_size: image.as_image().query_integer(cl::CL_IMAGE_ELEMENT_SIZE)?,
            extent: image.query_image_extent()?,
            row_pitch: 0,
        })
    }

    /// Returns the bytes of all pixels, without padding; `None` if that overflows.
    pub fn get_size(&self) -> Option<u64> {
        self.extent.into_iter().try_fold(self.pixel_size, u64::checked_mul)
    }

    /// Returns the origin and the region of the largest box that starts at pixel number `first`
    /// and covers at most `count` consecutive pixels.
    fn find_box(&self, first: u64, count: u64) -> [[usize; 3]; 2] {
        let [width, height, _] = self.extent;
        let origin = [first % width, first / width % height, first / width / height];
        let region = match origin {
            [0, 0, _] if count >= width * height => [width, height, count / (width * height)],
            [0, y, _] if count >= width => [width, (count / width).min(height - y), 1],
            [x, ..] => [count.min(width - x), 1, 1],
        };
        [origin, region].map(|triple| triple.map(|it| it as usize))
    }
}

/// Memory as a sequence of bytes. An image's are its pixels, row by row and without padding.
#[derive(Clone, Copy)]
pub enum LinearMemory<'a> {
    Buffer(ObjectRef<'a>),
    Image(ObjectRef<'a>, ImageLayout),
    /// With its size, which the driver does not validate.
    Allocation(ObjectRef<'a>, AllocationKind, u64),
}

/// The other side of a transfer.
#[derive(Clone, Copy)]
enum Peer<'a> {
    ReadTo(RawArgument),
    WriteFrom(RawArgument),
    CopyTo(ObjectRef<'a>),
}

impl Submission<'_> {
    /// Enqueues a marker. `is_barrier` makes the later commands of the queue wait for it.
    pub fn enqueue_marker(self, is_barrier: bool) -> Enqueued {
        let function = match is_barrier {
            true => Function::clEnqueueBarrierWithWaitList,
            false => Function::clEnqueueMarkerWithWaitList,
        };
        // SAFETY: neither function has other parameters.
        unsafe { self.enqueue(function, &[]) }
    }

    /// Copies `size` bytes from `offset` of a buffer or an image to the start of the buffer `to`.
    /// The queue must be in-order.
    pub fn enqueue_staging(
        self,
        from: LinearMemory,
        offset: u64,
        size: usize,
        to: ObjectRef,
    ) -> Enqueued {
        assert!(to.object_type().is_mem());
        // SAFETY: the driver validates both ranges.
        unsafe { self.enqueue_transfer(from, offset, size, Peer::CopyTo(to)) }
    }

    /// Fills `bytes` from `offset` of `memory`, on an in-order queue. `wait` receives the last
    /// command's event, and may return before that has ended: then `bytes` becomes empty.
    pub fn read_memory(
        self,
        memory: LinearMemory,
        offset: u64,
        bytes: &mut Vec<u8>,
        wait: &dyn Fn(ObjectRef),
    ) -> Result<(), Status> {
        let peer = Peer::ReadTo(bytes.as_mut_ptr() as _);
        // SAFETY: `bytes` outlives the commands, or is never freed.
        let result = unsafe { self.enqueue_transfer(memory, offset, bytes.len(), peer) };
        finish_transfer(result, bytes, wait)
    }

    /// Writes `bytes` at `offset` of `memory`, on an in-order queue, and waits for the end.
    pub fn write_memory(
        self,
        memory: LinearMemory,
        offset: u64,
        bytes: &mut Vec<u8>,
    ) -> Result<(), Status> {
        let peer = Peer::WriteFrom(bytes.as_ptr() as _);
        // SAFETY: `bytes` outlives the commands, or is never freed.
        let result = unsafe { self.enqueue_transfer(memory, offset, bytes.len(), peer) };
        finish_transfer(result, bytes, &|event| event.wait())
    }

    /// Returns the event of the last command.
    ///
    /// # Safety
    /// An address in `peer` is valid for `size` bytes until the commands have ended.
    unsafe fn enqueue_transfer(
        self,
        memory: LinearMemory,
        offset: u64,
        size: usize,
        peer: Peer,
    ) -> Enqueued {
        use Function::*;
        let (submission, size) = (Submission { needs_event: true, ..self }, size as u64);
        // SAFETY: the objects are alive, and the driver or an assertion validates each range.
        let enqueue = |function, arguments: &[RawArgument]| unsafe {
            submission.enqueue(function, arguments)
        };
        match (memory, peer) {
            (LinearMemory::Buffer(buffer), Peer::CopyTo(to)) => {
                submission.enqueue_copy((buffer, offset), (to, 0), size)
            }
            (LinearMemory::Buffer(buffer), Peer::ReadTo(host)) => {
                enqueue(clEnqueueReadBuffer, &[buffer.handle(), 0, offset, size, host])
            }
            (LinearMemory::Buffer(buffer), Peer::WriteFrom(host)) => {
                enqueue(clEnqueueWriteBuffer, &[buffer.handle(), 0, offset, size, host])
            }
            (LinearMemory::Allocation(allocation, kind, allocation_size), _) => {
                assert!(allocation.object_type() == ObjectType::Allocation);
                assert!(offset <= allocation_size && size <= allocation_size - offset);
                let (to, from) = match peer {
                    Peer::ReadTo(host) => (host, allocation.handle() + offset),
                    Peer::WriteFrom(host) => (allocation.handle() + offset, host),
                    Peer::CopyTo(_) => return Err(cl::CL_INVALID_VALUE),
                };
                let is_svm = kind == AllocationKind::Svm;
                let function = if is_svm { clEnqueueSVMMemcpy } else { clEnqueueMemcpyINTEL };
                enqueue(function, &[0, to, from, size])
            }
            (LinearMemory::Image(image, layout), _) => {
                let pixel_size = layout.pixel_size;
                if image.as_image().query_integer(cl::CL_IMAGE_ELEMENT_SIZE) != Some(pixel_size) {
                    return Err(cl::CL_IMAGE_FORMAT_MISMATCH);
                }
                assert!(offset.is_multiple_of(pixel_size) && size.is_multiple_of(pixel_size));
                let (image, mut done, mut event) = (image.handle(), 0, None);
                while done < size {
                    let triples =
                        layout.find_box((offset + done) / pixel_size, (size - done) / pixel_size);
                    let [origin, region] = triples.each_ref().map(|it| it.as_ptr() as RawArgument);
                    event = match peer {
                        Peer::ReadTo(host) => enqueue(
                            clEnqueueReadImage,
                            &[image, 0, origin, region, 0, 0, host + done],
                        ),
                        Peer::WriteFrom(host) => enqueue(
                            clEnqueueWriteImage,
                            &[image, 0, origin, region, 0, 0, host + done],
                        ),
                        Peer::CopyTo(to) => enqueue(
                            clEnqueueCopyImageToBuffer,
                            &[image, to.handle(), origin, region, done],
                        ),
                    }?;
                    done += triples[1].iter().product::<usize>() as u64 * pixel_size;
                }
                Ok(event)
            }
        }
    }
}

/// Leaks `bytes` unless the transfer is known to have ended.
fn finish_transfer(
    result: Enqueued,
    bytes: &mut Vec<u8>,
    wait: &dyn Fn(ObjectRef),
) -> Result<(), Status> {
    let get_status = |event: OwnedObject| {
        wait(event.as_ref());
        event.as_ref().query_end_status()
    };
    let status = result.map_or_else(Some, |event| event.and_then(get_status));
    if status == Some(cl::CL_COMPLETE) {
        return Ok(());
    }
    std::mem::forget(std::mem::take(bytes));
    Err(status.unwrap_or(cl::CL_OUT_OF_RESOURCES))
}

impl dyn super::Dispatcher {
    pub fn create_user_event(
        &'static self,
        context: ObjectRef,
    ) -> Result<OwnedObject<'static>, Status> {
        assert_eq!(context.object_type(), ObjectType::Context);
        let function = Function::clCreateUserEvent;
        // SAFETY: the context is alive.
        unsafe { self.create_object(function, ObjectType::Event, &[context.handle()]) }
    }

    /// Creates an in-order queue, with the function that every version of OpenCL has.
    pub fn create_queue(
        &'static self,
        context: ObjectRef,
        device: ObjectRef,
        is_profiling: bool,
    ) -> Result<OwnedObject<'static>, Status> {
        assert!(context.object_type() == ObjectType::Context);
        assert!(device.object_type() == ObjectType::Device);
        let properties = if is_profiling { cl::CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let arguments = [context.handle(), device.handle(), properties];
        // SAFETY: both objects are alive.
        unsafe { self.create_object(Function::clCreateCommandQueue, ObjectType::Queue, &arguments) }
    }
}

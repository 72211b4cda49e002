//! Creates a launch's memory on a device, runs a kernel on it, and compares the outputs.

use cl_sys as cl;
use clshim::api::{AllocationKind, ArgumentValue, ContextAllocation, DeviceContext, Group};
use clshim::api::{LinearMemory, ObjectRef, OwnedObject, Status, Submission};
use clshim::format::capture::{AddressRanges, Argument, ChunkHash, Launch, Memory, Storage};

use super::comparison::{ViewComparison, list_views};
use super::program::Kernel;
use super::protocol::{Job, Outcome, Verdict};
use super::reader::{CapturedLaunch, list_allocation_ranges};
use super::worker::begin_step;
use crate::units::format_bytes;

/// A launch whose first run differs runs this often, to find out whether it differs from itself.
const MIN_CONFIRMING_RUN_COUNT: u32 = 3;
/// A transfer restarts the timeout after this many bytes.
const STEP_BYTES: u64 = 64 << 20;
/// A manifest's other flags are ignored: they would need a host pointer, or forbid transfers.
pub const ACCESS_FLAGS: u64 = cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY;

enum DeviceMemory<'a> {
    Object(OwnedObject<'static>),
    Allocation(ContextAllocation<'a>),
}

impl DeviceMemory<'_> {
    fn as_ref(&self) -> ObjectRef<'_> {
        match self {
            DeviceMemory::Object(object) => object.as_ref(),
            DeviceMemory::Allocation(allocation) => allocation.as_ref(),
        }
    }
}

pub struct Execution<'a> {
    context: &'a DeviceContext,
    captured: &'a CapturedLaunch,
    launch: &'a Launch,
    queue: OwnedObject<'static>,
    /// For each argument, its sub-buffer, image or sampler if it has one of its own.
    views: Vec<Option<OwnedObject<'static>>>,
    memories: Vec<DeviceMemory<'a>>,
    /// The allocations in the application, and the address of each here.
    captured_ranges: AddressRanges,
    addresses: Vec<u64>,
}

/// The result of one run.
#[derive(Default)]
struct Run {
    time_ns: Option<u64>,
    hashes: Vec<ChunkHash>,
    details: Vec<String>,
    is_rejected: bool,
}

fn reject(text: &str) -> Outcome {
    Outcome::new(Verdict::CannotRun, text)
}

impl<'a> Execution<'a> {
    pub fn create(
        context: &'a DeviceContext,
        captured: &'a CapturedLaunch,
        launch: &'a Launch,
    ) -> Result<Self, Outcome> {
        begin_step("allocating memory");
        let sizes = launch.memories.iter().map(|memory| memory.before.size);
        let capacity = context.device.query_integer(cl::CL_DEVICE_GLOBAL_MEM_SIZE).unwrap_or(0);
        let size: u64 = sizes.sum();
        if size > capacity {
            let [size, capacity] = [size, capacity].map(format_bytes);
            return Err(reject(&format!(
                "it needs {size} of memory, and the device has {capacity}"
            )));
        }
        let queue = context.dispatcher.create_queue(context.context.as_ref(), context.device, true);
        let memories = launch.memories.iter().map(|memory| create_memory(context, memory));
        let memories = memories.collect::<Result<Vec<_>, _>>()?;
        let views = launch.arguments.iter().map(|it| create_view(context, it, launch, &memories));
        let views = views
            .collect::<Result<_, _>>()
            .map_err(Outcome::from_status("create a sub-buffer, an image or a sampler"))?;
        let ranges = list_allocation_ranges(launch);
        Ok(Execution {
            context,
            captured,
            launch,
            queue: queue.map_err(Outcome::from_status("create a queue"))?,
            views,
            captured_ranges: AddressRanges(
                ranges.iter().map(|&(_, address, size)| (address, size)).collect(),
            ),
            addresses: ranges
                .iter()
                .map(|&(index, ..)| memories[index].as_ref().handle())
                .collect(),
            memories,
        })
    }

    /// Runs `kernel` as often as `job` says. An empty `local_size` lets the driver choose.
    pub fn evaluate_kernel(&self, kernel: &Kernel, local_size: &[u64], job: Job) -> Outcome {
        self.try_evaluate(kernel, local_size, job).unwrap_or_else(|outcome| outcome)
    }

    fn try_evaluate(
        &self,
        kernel: &Kernel,
        local_size: &[u64],
        job: Job,
    ) -> Result<Outcome, Outcome> {
        self.set_arguments(kernel.object.as_ref())?;
        let mut shown = self.run_once(kernel, local_size, job)?;
        let (first_hashes, mut time_ns, mut unequal_count) =
            (shown.hashes.clone(), shown.time_ns, 0);
        let mut run_count = 1;
        while run_count
            < job.run_count.max(if shown.is_rejected { MIN_CONFIRMING_RUN_COUNT } else { 1 })
        {
            let run = self.run_once(kernel, local_size, job)?;
            run_count += 1;
            time_ns = time_ns.min(run.time_ns);
            unequal_count += u32::from(run.hashes != first_hashes);
            if (run.is_rejected, !run.details.is_empty())
                > (shown.is_rejected, !shown.details.is_empty())
            {
                shown = run;
            }
        }
        let (mut details, has_outputs) = (shown.details, self.launch.has_outputs());
        let verdict = match (shown.is_rejected || !has_outputs, unequal_count) {
            (true, 1..) => Verdict::NonDeterministic,
            (true, 0) if has_outputs => Verdict::Differs,
            (true, 0) => Verdict::NoReference,
            (false, _) if details.is_empty() => Verdict::Match,
            (false, _) => Verdict::WithinTolerance,
        };
        if unequal_count > 0 && verdict != Verdict::Match {
            details.push(format!(
                "{unequal_count} of {run_count} runs with the same inputs differ from the first"
            ));
        }
        if !has_outputs {
            details.push("the capture has no outputs: the launch was not seen to end".into());
        }
        Ok(Outcome { verdict, details, time_ns })
    }

    fn submit(&self) -> Submission<'_> {
        let (dispatcher, queue) = (self.context.dispatcher, self.queue.as_ref());
        Submission { dispatcher, queue, wait_list: &[], needs_event: true }
    }

    fn get_linear_memory(&self, index: usize) -> LinearMemory<'_> {
        let (memory, object) = (&self.launch.memories[index], self.memories[index].as_ref());
        match (&self.memories[index], memory.storage) {
            (DeviceMemory::Allocation(it), _) => {
                LinearMemory::Allocation(object, it.kind, memory.before.size)
            }
            (_, Storage::Image { layout, .. }) => LinearMemory::Image(object, layout),
            _ => LinearMemory::Buffer(object),
        }
    }

    /// Makes the application's pointers in `bytes` point to the allocations here.
    fn relocate_pointers(&self, bytes: &mut [u8]) {
        self.captured_ranges.visit_pointers(bytes, &mut |word, index, offset| {
            *word = (self.addresses[index] + offset).to_le_bytes();
        });
    }

    fn has_pointers(&self, memory: &Memory) -> bool {
        !self.addresses.is_empty() && !matches!(memory.storage, Storage::Image { .. })
    }

    fn set_arguments(&self, kernel: ObjectRef) -> Result<(), Outcome> {
        for (index, (argument, view)) in (0..).zip(self.launch.arguments.iter().zip(&self.views)) {
            let mut relocated;
            let memory = argument.get_memory_index().map(|index| &self.memories[index]);
            let value = match (argument, view, memory) {
                (_, Some(view), _) => ArgumentValue::Object(view.as_ref()),
                (&Argument::Pointer { offset, .. }, _, Some(DeviceMemory::Allocation(it))) => {
                    ArgumentValue::Pointer(it.kind, it.as_ref().handle() + offset)
                }
                (.., Some(memory)) => ArgumentValue::Object(memory.as_ref()),
                (&Argument::Local { size }, ..) => ArgumentValue::Null { size },
                (Argument::Value { bytes }, ..) => {
                    relocated = bytes.clone();
                    self.relocate_pointers(&mut relocated);
                    ArgumentValue::Bytes(&relocated)
                }
                _ => unreachable!("every other argument has a view or a memory"),
            };
            kernel
                .set_argument_value(index, value)
                .map_err(Outcome::from_status(&format!("set argument {index}")))?;
        }
        for is_svm in [true, false] {
            let is_listed = |memory: &&DeviceMemory| matches!(memory, DeviceMemory::Allocation(it) if (it.kind == AllocationKind::Svm) == is_svm);
            let allocations: Vec<_> =
                self.memories.iter().filter(is_listed).map(|it| it.as_ref()).collect();
            if !allocations.is_empty() {
                let result = kernel.set_indirect_allocations(is_svm, &allocations);
                result.map_err(Outcome::from_status("declare the allocations"))?;
            }
        }
        Ok(())
    }

    fn run_once(&self, kernel: &Kernel, local_size: &[u64], job: Job) -> Result<Run, Outcome> {
        (0..self.memories.len()).try_for_each(|index| self.restore_input(index))?;
        begin_step("running the kernel");
        let offset = self.launch.global_offset.as_deref().unwrap_or_default();
        let sizes = [offset, &self.launch.global_size, local_size];
        let event = self.submit().enqueue_range(kernel.object.as_ref(), sizes);
        let event = event.and_then(|event| event.ok_or(cl::CL_INVALID_EVENT));
        let event = event.map_err(Outcome::from_status("launch the kernel"))?;
        event.as_ref().wait();
        match event.as_ref().query_end_status().unwrap_or(cl::CL_OUT_OF_RESOURCES) {
            cl::CL_COMPLETE => {}
            status => return Err(describe_fault(status)),
        }
        let [start, end] = [cl::CL_PROFILING_COMMAND_START, cl::CL_PROFILING_COMMAND_END]
            .map(|name| event.as_ref().as_profiling().query_integer(name));
        let mut run = Run {
            time_ns: end.zip(start).and_then(|(end, start)| end.checked_sub(start)),
            ..Run::default()
        };
        (0..self.memories.len())
            .try_for_each(|index| self.compare_output(index, kernel, job, &mut run))?;
        Ok(run)
    }

    fn restore_input(&self, index: usize) -> Result<(), Outcome> {
        let (memory, target) = (&self.launch.memories[index], self.get_linear_memory(index));
        self.captured.visit_chunks(&memory.before, |offset, chunk| {
            if offset.is_multiple_of(STEP_BYTES) {
                begin_step("writing the inputs");
            }
            if self.has_pointers(memory) {
                self.relocate_pointers(chunk);
            }
            self.submit()
                .write_memory(target, offset, chunk)
                .map_err(Outcome::from_status("write the inputs"))
        })
    }

    fn compare_output(
        &self,
        index: usize,
        kernel: &Kernel,
        job: Job,
        run: &mut Run,
    ) -> Result<(), Outcome> {
        let (memory, source) = (&self.launch.memories[index], self.get_linear_memory(index));
        let (mut actual, mut views, has_pointers) =
            (Vec::new(), Vec::new(), self.has_pointers(memory));
        // An unchanged chunk's file has been verified as an input.
        let blob = memory.after.as_ref().unwrap_or(&memory.before);
        let is_changed = |number: usize| blob.chunks[number] != memory.before.chunks[number];
        self.captured.visit_selected_chunks(blob, &is_changed, |chunk| {
            if chunk.offset.is_multiple_of(STEP_BYTES) {
                begin_step("reading the outputs");
            }
            actual.resize(chunk.length, 0);
            self.submit()
                .read_memory(source, chunk.offset, &mut actual, &|it| it.wait())
                .map_err(describe_fault)?;
            let hash = ChunkHash::compute(&actual);
            run.hashes.push(hash);
            if memory.after.is_none() || hash == chunk.hash && !has_pointers {
                return Ok(());
            }
            let read_chunk = || self.captured.read_chunk(chunk.hash, chunk.length);
            let mut expected = chunk.contents.map_or_else(read_chunk, Ok)?;
            if has_pointers {
                self.relocate_pointers(&mut expected);
            }
            if expected != actual {
                if views.is_empty() {
                    views = list_views(self.launch, index, kernel.get_parameters(), job.tolerance);
                }
                views
                    .iter_mut()
                    .for_each(|view| view.compare_chunk(chunk.offset, &expected, &actual));
            }
            Ok::<_, Outcome>(())
        })?;
        run.is_rejected |= views.iter().any(ViewComparison::is_rejected);
        run.details.extend(views.iter().filter_map(ViewComparison::describe));
        Ok(())
    }
}

fn describe_fault(status: Status) -> Outcome {
    Outcome::new(
        Verdict::Failed,
        &format!("the kernel ended with {}", Group::describe_status(status)),
    )
}

fn create_memory<'a>(
    context: &'a DeviceContext,
    memory: &Memory,
) -> Result<DeviceMemory<'a>, Outcome> {
    let size = memory.before.size;
    let object = match memory.storage {
        Storage::Buffer { flags } => context.create_buffer(flags & ACCESS_FLAGS, size),
        Storage::Image { flags, layout } => {
            context.create_image(flags & ACCESS_FLAGS, layout, None)
        }
        Storage::Allocation { allocation_kind, flags, .. } => {
            return allocate(context, allocation_kind, flags, size).map(DeviceMemory::Allocation);
        }
    };
    let noun =
        if matches!(memory.storage, Storage::Image { .. }) { "an image" } else { "a buffer" };
    let action = format!("create {noun} of {}", format_bytes(size));
    object.map(DeviceMemory::Object).map_err(Outcome::from_status(&action))
}

/// Uses SVM for USM, and coarse-grained for fine-grained, where the device lacks them: the host does
/// not access the memory during the launch.
fn allocate(
    context: &DeviceContext,
    kind: AllocationKind,
    flags: u64,
    size: u64,
) -> Result<ContextAllocation<'_>, Outcome> {
    let extensions = context.device.query_text(cl::CL_DEVICE_EXTENSIONS).unwrap_or_default();
    let has_usm = extensions.split(' ').any(|name| name == "cl_intel_unified_shared_memory");
    let capabilities = context.device.query_integer(cl::CL_DEVICE_SVM_CAPABILITIES).unwrap_or(0);
    let mut supported_flags = ACCESS_FLAGS;
    if capabilities & cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0 {
        let has_atomics = capabilities & cl::CL_DEVICE_SVM_ATOMICS != 0;
        supported_flags |=
            cl::CL_MEM_SVM_FINE_GRAIN_BUFFER | if has_atomics { cl::CL_MEM_SVM_ATOMICS } else { 0 };
    }
    let kind = if has_usm { kind } else { AllocationKind::Svm };
    if kind == AllocationKind::Svm && capabilities == 0 || size_of::<usize>() != 8 {
        return Err(reject("it uses SVM or USM, which the device does not support"));
    }
    let flags =
        Some(flags & supported_flags).filter(|&flags| flags != 0).unwrap_or(cl::CL_MEM_READ_WRITE);
    context
        .allocate(kind, flags, size)
        .ok_or_else(|| reject(&format!("cannot allocate {}", format_bytes(size))))
}

fn create_view(
    context: &DeviceContext,
    argument: &Argument,
    launch: &Launch,
    memories: &[DeviceMemory],
) -> Result<Option<OwnedObject<'static>>, Status> {
    match *argument {
        Argument::Sampler { normalized_coordinates, addressing_mode, filter_mode } => {
            context.create_sampler(normalized_coordinates, addressing_mode, filter_mode).map(Some)
        }
        Argument::Buffer { memory, offset, size, flags, image } => {
            let (parent, flags) = (memories[memory].as_ref(), flags & ACCESS_FLAGS);
            let is_whole =
                offset == 0 && (image.is_some() || size == launch.memories[memory].before.size);
            let create = || context.dispatcher.create_sub_buffer(parent, flags, offset, size);
            let sub_buffer = (!is_whole).then(create).transpose()?;
            let Some(layout) = image else { return Ok(sub_buffer) };
            context
                .create_image(
                    flags,
                    layout,
                    Some(sub_buffer.as_ref().map_or(parent, |it| it.as_ref())),
                )
                .map(Some)
        }
        _ => Ok(None),
    }
}

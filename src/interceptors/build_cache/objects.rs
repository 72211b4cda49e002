//! The application's contexts, programs and kernels, with their reference counts.
//!
//! Dropping a program or a shadow calls the driver, so none is dropped while `OBJECTS` is locked.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::shadow::Shadow;
use super::{get_dispatcher, pending, request};
use crate::api::{Dispatcher, Function, ObjectRef, OwnedObject, RawArgument};
use crate::call::{Call, Next, Pointer};
use crate::sys::ForkSafeMutex;

/// What a program is compiled from.
#[derive(Clone)]
pub struct Code {
    pub bytes: Arc<[u8]>,
    pub is_source: bool,
}

/// A program of the application's. The cache holds one reference, since the kernels of a shadow
/// do not keep it alive.
pub struct Program {
    object: OwnedObject<'static>,
    pub dispatcher: &'static dyn Dispatcher,
    pub context: RawArgument,
    /// `None` for a program from a binary or a link.
    pub code: Option<Code>,
    /// The number of builds that have started.
    pub generation: AtomicU32,
    /// True once the application has released the program and all of its kernels.
    pub is_released: AtomicBool,
}

/// The result of a program's last build.
#[derive(Clone, Default)]
pub struct BuildState {
    /// Identifies the result as the input of a link.
    pub key: Option<u128>,
    /// The devices for which the program may have been built.
    pub devices: Vec<RawArgument>,
    pub shadow: Option<Arc<Shadow>>,
}

#[derive(Clone)]
pub struct ProgramRecord {
    pub program: Arc<Program>,
    pub build: BuildState,
    /// The id and the value of each specialization constant.
    pub constants: Vec<(RawArgument, Vec<u8>)>,
    pub kernel_count: u32,
    /// The application's references, and one for each kernel.
    reference_count: u32,
}

#[derive(Clone)]
pub struct KernelRecord {
    pub program: RawArgument,
    /// The shadow that the kernel was created from.
    pub shadow: Option<Arc<Shadow>>,
    /// The kernel's index in the shadow's entry.
    pub entry_index: Option<usize>,
    reference_count: u32,
}

struct Objects {
    /// Each context with the application's reference count.
    contexts: Vec<(RawArgument, u32)>,
    programs: FxHashMap<RawArgument, ProgramRecord>,
    kernels: FxHashMap<RawArgument, KernelRecord>,
}

static OBJECTS: ForkSafeMutex<Objects> = ForkSafeMutex::new(Objects {
    contexts: Vec::new(),
    programs: FxHashMap::with_hasher(FxBuildHasher),
    kernels: FxHashMap::with_hasher(FxBuildHasher),
});
/// The callback of a link may release the program before it has a record.
pub static UNKNOWN_RELEASE_COUNT: AtomicU32 = AtomicU32::new(0);

impl Program {
    pub fn get_object(&self) -> ObjectRef<'_> {
        self.object.as_ref()
    }

    /// Replaces the program's build state, and returns the generation that it belongs to.
    pub fn start_generation(&self, build: BuildState) -> u32 {
        let generation = self.generation.fetch_add(1, Relaxed).wrapping_add(1);
        self.set_build(generation, build);
        generation
    }

    /// Replaces the program's build state, unless a build has started since `generation`.
    pub fn set_build(&self, generation: u32, mut build: BuildState) {
        let mut objects = OBJECTS.lock();
        if let Some(record) = objects.programs.get_mut(&self.get_object().handle())
            && self.generation.load(Relaxed) == generation
        {
            std::mem::swap(&mut record.build, &mut build);
        }
        drop(objects);
    }
}

pub fn find_program(handle: RawArgument) -> Option<ProgramRecord> {
    OBJECTS.lock().programs.get(&handle).cloned()
}

pub fn find_kernel(handle: RawArgument) -> Option<KernelRecord> {
    OBJECTS.lock().kernels.get(&handle).cloned()
}

/// Returns true if `handle` is a program or a kernel that has a record.
pub fn is_known(handle: RawArgument) -> bool {
    let objects = OBJECTS.lock();
    objects.programs.contains_key(&handle) || objects.kernels.contains_key(&handle)
}

/// Returns the number of programs in `context` that only the cache knows.
pub fn count_shadow_programs(context: RawArgument) -> usize {
    let has_shadow_program = |record: &&ProgramRecord| {
        let shadow = record.build.shadow.as_ref();
        record.program.context == context && shadow.is_some_and(|it| it.program.is_some())
    };
    OBJECTS.lock().programs.values().filter(has_shadow_program).count()
}

pub fn has_context(context: RawArgument) -> bool {
    OBJECTS.lock().contexts.iter().any(|&(handle, _)| handle == context)
}

pub fn add_context_reference(call: &mut Call, next: Next) {
    next.run(call);
    if call.function != Function::clRetainContext {
        pending::install_exit_hook();
    }
    let handle = call.context().map_or(call.result(), |context| context.raw);
    if call.has_succeeded() {
        let contexts = &mut OBJECTS.lock().contexts;
        match contexts.iter_mut().find(|(context, _)| *context == handle) {
            Some((_, reference_count)) => *reference_count += 1,
            None => contexts.push((handle, 1)),
        }
    }
}

pub fn release_context(call: &mut Call, next: Next) {
    let (handle, mut is_last_reference) = (call.arguments()[0], false);
    OBJECTS.lock().contexts.retain_mut(|(context, reference_count)| {
        *reference_count -= u32::from(*context == handle);
        is_last_reference |= *reference_count == 0;
        *reference_count > 0
    });
    if is_last_reference {
        pending::store_released(handle);
    }
    next.run(call);
}

#[cold]
pub fn create_program(call: &mut Call, next: Next) {
    next.run(call);
    if !call.has_succeeded() {
        return;
    }
    let read_code = |pointer: Pointer| Code {
        bytes: pointer.read_blobs().concat().into(),
        is_source: call.function == Function::clCreateProgramWithSource,
    };
    let program = register_program(call, call.strings().or(call.il()).map(read_code));
    if let (Some(program), Some(binaries), Some(devices)) =
        (program, call.binaries(), call.device_list())
    {
        let key = Some(request::compute_binary_key(&binaries.read_blobs()));
        let devices = devices.read_elements().collect();
        program.start_generation(BuildState { key, devices, shadow: None });
    }
}

/// Adds the record of the program that `call` has created.
#[cold]
pub fn register_program(call: &Call, code: Option<Code>) -> Option<Arc<Program>> {
    let dispatcher = get_dispatcher(call);
    let program = Arc::new(Program {
        object: OwnedObject::retain(dispatcher, call.get_created_object()?.bypass_nesting())?,
        dispatcher,
        context: call.context()?.raw,
        code,
        generation: AtomicU32::new(0),
        is_released: AtomicBool::new(false),
    });
    let record = ProgramRecord {
        program: program.clone(),
        build: BuildState::default(),
        constants: Vec::new(),
        kernel_count: 0,
        reference_count: 1,
    };
    // A record with this handle is that of a program which the application has over-released.
    std::mem::forget(OBJECTS.lock().programs.insert(call.result(), record));
    Some(program)
}

#[cold]
pub fn set_specialization_constant(call: &mut Call, next: Next) {
    next.run(call);
    let value = call.spec_value().filter(|_| call.has_succeeded()).and_then(Pointer::read_bytes);
    if let (Some(id), Some(value)) = (call.spec_id(), value)
        && let Some(record) = OBJECTS.lock().programs.get_mut(&call.arguments()[0])
    {
        record.constants.retain(|(other_id, _)| *other_id != id);
        let index = record.constants.partition_point(|(other_id, _)| *other_id < id);
        record.constants.insert(index, (id, value.to_vec()));
    }
}

pub fn retain_object(call: &mut Call, next: Next) {
    next.run(call);
    let (handle, mut objects) = (call.arguments()[0], OBJECTS.lock());
    let reference_count = match call.function {
        Function::clRetainKernel => {
            objects.kernels.get_mut(&handle).map(|it| &mut it.reference_count)
        }
        _ => objects.programs.get_mut(&handle).map(|it| &mut it.reference_count),
    };
    reference_count.into_iter().for_each(|count| *count += u32::from(call.has_succeeded()));
}

/// Counts the release first: afterwards, another thread may get the same handle.
pub fn release_object(call: &mut Call, next: Next) {
    let (handle, mut objects) = (call.arguments()[0], OBJECTS.lock());
    let (kernel, program) = match call.function {
        Function::clReleaseKernel => {
            let kernel = objects.release_kernel(handle);
            let program = kernel.as_ref().and_then(|it| objects.release_program(it.program, 1));
            (kernel, program)
        }
        _ => (None, objects.release_program(handle, 0)),
    };
    drop(objects);
    next.run(call);
    drop(kernel);
    if let Some(ProgramRecord { program, .. }) = program {
        program.is_released.store(true, Relaxed);
        pending::store_released(program.context);
    }
}

impl Objects {
    /// Returns the record after the last reference.
    fn release_kernel(&mut self, handle: RawArgument) -> Option<KernelRecord> {
        let record = self.kernels.get_mut(&handle)?;
        record.reference_count -= 1;
        (record.reference_count == 0).then(|| self.kernels.remove(&handle))?
    }

    /// Removes one reference, which is a kernel's if `kernel_count` is 1. Returns the record after
    /// the last one.
    fn release_program(&mut self, handle: RawArgument, kernel_count: u32) -> Option<ProgramRecord> {
        let Some(record) = self.programs.get_mut(&handle) else {
            UNKNOWN_RELEASE_COUNT.fetch_add(1, Relaxed);
            return None;
        };
        record.kernel_count = record.kernel_count.saturating_sub(kernel_count);
        record.reference_count -= 1;
        (record.reference_count == 0).then(|| self.programs.remove(&handle))?
    }
}

pub fn create_kernels(call: &mut Call, next: Next) {
    let handle = call.arguments()[0];
    let Some(record) = find_program(handle) else { return next.run(call) };
    pending::poll_program(&record.program);
    let shadow = record.build.shadow;
    match shadow.as_ref().and_then(|shadow| shadow.program.as_ref()) {
        Some(program) => next.run_with_program(call, program.as_ref()),
        None => next.run(call),
    }
    let listed = call.kernels().into_iter().flat_map(Pointer::read_objects);
    for kernel in listed.chain(call.get_created_object()) {
        register_kernel(kernel, handle, shadow.clone());
    }
}

pub fn clone_kernel(call: &mut Call, next: Next) {
    next.run(call);
    if let Some(kernel) = call.get_created_object()
        && let Some(source) = find_kernel(call.arguments()[0])
    {
        register_kernel(kernel, source.program, source.shadow);
    }
}

fn register_kernel(kernel: ObjectRef, program: RawArgument, shadow: Option<Arc<Shadow>>) {
    let entry_index =
        shadow.as_ref().and_then(|it| it.entry.find_kernel_index(kernel.bypass_nesting()));
    let mut objects = OBJECTS.lock();
    if let Some(record) = objects.programs.get_mut(&program) {
        record.reference_count += 1;
        record.kernel_count += 1;
    }
    let record = KernelRecord { program, shadow, entry_index, reference_count: 1 };
    let replaced = objects.kernels.insert(kernel.handle(), record);
    drop(objects);
    drop(replaced);
}

//! The tables that the ids in events index. They are shared by all processes of a recording.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::path::PathBuf;

use clshim::api::{Access, Function, ObjectType};
use clshim::format::Object;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::parameter_types::ParameterTypes;
use super::programs::{ProgramIdentity, ProgramInfo, ProgramTable};
use crate::reader::Recording;
use crate::summary::{Gap, Process};

/// A released kernel keeps its name until this many more are released: its last calls end later.
const MAX_RELEASED_KERNEL_COUNT: usize = 4096;
/// An application may number its regions. Those beyond these limits share `OVERFLOW_REGION`.
const MAX_REGION_COUNT: usize = 10_000;
const MAX_REGION_DEPTH: usize = 32;
const MAX_REGION_NAME_BYTES: usize = 256;
const OVERFLOW_REGION: &[u8] = b"(further regions)";
/// An operation's further work sizes or byte counts share one stratum.
const MAX_STRATUM_COUNT: usize = 256;

pub type DeviceId = usize;
pub type ModuleId = usize;
/// `Function as usize` for a function; kernels follow.
pub type OperationId = usize;
pub type OriginId = usize;
pub type RegionId = usize;
pub type StackId = usize;
pub type StratumId = usize;

type IndexSet<T> = indexmap::IndexSet<T, FxBuildHasher>;

#[derive(Default)]
pub struct Catalog {
    /// What is known so far of each process, without `run`, `calls` and `peak_bytes`.
    pub processes: Vec<Process>,
    pub started_unix_ns: u64,
    /// The first gap of each process, and the files that belong to none.
    pub gaps: Vec<Gap>,
    pub operations: Vec<Operation>,
    /// The key is an operation, and the hash of the sizes unless they share the last stratum.
    pub strata: indexmap::IndexMap<(OperationId, Option<u64>), Stratum, FxBuildHasher>,
    pub programs: ProgramTable,
    pub devices: Vec<DeviceInfo>,
    /// A region's parent precedes it.
    pub regions: Vec<RegionInfo>,
    pub origins: IndexSet<Origin>,
    pub modules: IndexSet<ModuleFile>,
    /// Return addresses within modules, innermost first.
    pub stacks: IndexSet<Vec<(ModuleId, u64)>>,
    /// Changes whenever a kernel object gets a name.
    pub name_generation: u64,
    operations_by_kernel: FxHashMap<(Vec<u8>, ProgramIdentity), OperationId>,
    regions_by_name: FxHashMap<(Option<RegionId>, Vec<u8>), RegionId>,
    kernels_by_process: Vec<KernelObjects>,
}

/// What commands are grouped by: an OpenCL function, or a kernel with its source and options.
pub struct Operation {
    pub name: String,
    pub category: Category,
    pub program: ProgramIdentity,
    pub(super) parameter_types: ParameterTypes,
    stratum_count: usize,
}

/// The commands of one operation and size, whose durations are expected to be alike.
pub struct Stratum {
    pub operation: OperationId,
    /// The encoded global and local size of a kernel; `None` for the stratum of further sizes.
    pub work_sizes: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Category {
    Kernel,
    Transfer,
    /// Markers and barriers, which do not keep a device busy.
    Synchronization,
    Other,
}

/// A device as used by one process.
pub struct DeviceInfo {
    pub process: usize,
    pub name: String,
}

pub struct RegionInfo {
    pub name: String,
    pub parent: Option<RegionId>,
}

/// What objects are grouped by: their type, and the call that created them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Origin {
    pub object_type: ObjectType,
    /// `None` during a pause.
    pub function: Option<Function>,
    pub stack: Option<StackId>,
}

/// An executable or library, as it was when it was recorded.
#[derive(PartialEq, Eq, Hash)]
pub struct ModuleFile {
    pub path: PathBuf,
    pub size: u64,
    pub modification_time: i64,
    /// Set if this is a function in a Python file. Its addresses are then line numbers.
    pub python_function: Option<String>,
}

#[derive(Default)]
struct KernelObjects {
    operations: FxHashMap<u64, OperationId>,
    released_ids: VecDeque<u64>,
}

impl Catalog {
    pub(super) fn new(recording: &Recording) -> Catalog {
        let create_operation = |function: Function| Operation {
            name: function.name().into(),
            category: categorize_function(function),
            program: ProgramIdentity::default(),
            parameter_types: Vec::new(),
            stratum_count: 0,
        };
        let processes = recording.processes.iter().enumerate().map(|(index, header)| Process {
            pid: header.id,
            parent_pid: header.parent_id,
            host: header.host.clone(),
            rank: header.rank,
            command: header.command.clone(),
            start_ns: recording.get_start_time(index),
            sample: header.sample,
            ..Process::default()
        });
        Catalog {
            processes: processes.collect(),
            started_unix_ns: recording.processes.first().map_or(0, |first| first.started_unix),
            operations: Function::ALL.map(create_operation).into(),
            kernels_by_process: recording.processes.iter().map(|_| Default::default()).collect(),
            ..Catalog::default()
        }
    }

    /// Returns the operation of the object `kernel#id` in `process`.
    pub fn find_kernel(&self, process: usize, id: u64) -> Option<OperationId> {
        self.kernels_by_process[process].operations.get(&id).copied()
    }

    /// Returns `region` and the regions that enclose it, innermost first.
    pub fn list_ancestors(&self, region: Option<RegionId>) -> impl Iterator<Item = RegionId> {
        std::iter::successors(region, |&region| self.regions[region].parent)
    }

    pub(super) fn intern_kernel(&mut self, name: &[u8], program: ProgramIdentity) -> OperationId {
        *self.operations_by_kernel.entry((name.into(), program)).or_insert_with_key(
            |(_, program)| {
                let (name, program) = (String::from_utf8_lossy(name).into(), program.clone());
                self.operations.push(Operation {
                    name,
                    category: Category::Kernel,
                    program,
                    parameter_types: Vec::new(),
                    stratum_count: 0,
                });
                self.operations.len() - 1
            },
        )
    }

    pub(super) fn intern_stratum(
        &mut self,
        operation: OperationId,
        work_sizes: &[u8],
        bytes: u64,
    ) -> StratumId {
        let hash = Some(FxBuildHasher.hash_one((work_sizes, bytes)));
        self.strata.get_index_of(&(operation, hash)).unwrap_or_else(|| {
            let count = &mut self.operations[operation].stratum_count;
            *count += 1;
            let hash = hash.filter(|_| *count <= MAX_STRATUM_COUNT);
            let stratum = Stratum { operation, work_sizes: hash.map(|_| work_sizes.into()) };
            self.strata.insert_full((operation, hash), stratum).0
        })
    }

    /// Stores the identity of `object` if it is a kernel, whose `parent` is its program.
    pub(super) fn name_kernel(
        &mut self,
        process: usize,
        object: Object,
        parent: Option<Object>,
        name: &[u8],
    ) {
        if object.object_type != ObjectType::Kernel || name.is_empty() {
            return;
        }
        let known =
            parent.and_then(|it| self.programs.find(process, it.id)?.current_kernels.get(name));
        let operation = known.copied().unwrap_or_else(|| self.add_kernel(process, parent, name));
        self.kernels_by_process[process].operations.insert(object.id, operation);
        self.name_generation += 1;
    }

    /// Returns the operation of the kernel `name` in the program `parent`.
    fn add_kernel(&mut self, process: usize, parent: Option<Object>, name: &[u8]) -> OperationId {
        let identity = parent.and_then(|program| self.find_program_identity(process, program.id));
        let operation = self.intern_kernel(name, identity.unwrap_or_default());
        if let Some(program) = parent {
            let ProgramInfo { kernels, current_kernels, signatures, .. } =
                self.programs.get_or_insert(process, program.id);
            current_kernels.insert(name.into(), operation);
            if let Some(types) = signatures.remove(&self.operations[operation].name) {
                self.operations[operation].parameter_types = types;
            }
            if !kernels.contains(&operation) {
                kernels.push(operation);
            }
        }
        operation
    }

    /// Also searches the ancestors of `process`, whose programs it has after a `fork`.
    fn find_program_identity(&self, process: usize, program: u64) -> Option<ProgramIdentity> {
        let find_parent = |&child: &usize| {
            let Process { parent_pid, host, .. } = &self.processes[child];
            self.processes[..child].iter().rposition(|it| (&it.pid, &it.host) == (parent_pid, host))
        };
        let programs = std::iter::successors(Some(process), find_parent)
            .filter_map(|process| self.programs.find(process, program));
        programs.map(|info| &info.identity).find(|identity| identity.source_hash.is_some()).cloned()
    }

    pub(super) fn release_kernel(&mut self, process: usize, id: u64) {
        let KernelObjects { operations, released_ids } = &mut self.kernels_by_process[process];
        released_ids.push_back(id);
        if released_ids.len() > MAX_RELEASED_KERNEL_COUNT {
            released_ids.pop_front().and_then(|oldest| operations.remove(&oldest));
        }
    }

    pub(super) fn remove_kernels(&mut self, process: usize) {
        self.kernels_by_process[process] = KernelObjects::default();
    }

    pub(super) fn intern_region(&mut self, parent: Option<RegionId>, name: &[u8]) -> RegionId {
        let key = (parent, name.to_vec());
        if let Some(&region) = self.regions_by_name.get(&key) {
            return region;
        }
        let exceeds_limit = self.regions.len() >= MAX_REGION_COUNT
            || self.list_ancestors(parent).count() >= MAX_REGION_DEPTH;
        if exceeds_limit && (parent, name) != (None, OVERFLOW_REGION) {
            return self.intern_region(None, OVERFLOW_REGION);
        }
        self.regions_by_name.insert(key, self.regions.len());
        let name = String::from_utf8_lossy(&name[..name.len().min(MAX_REGION_NAME_BYTES)]).into();
        self.regions.push(RegionInfo { name, parent });
        self.regions.len() - 1
    }
}

fn categorize_function(function: Function) -> Category {
    let name_contains = |part: &str| function.name().contains(part);
    let mut accesses = function.signature().params.iter().map(|parameter| parameter.access);
    let is_transfer = |access| matches!(access, Some(Access::Read | Access::Write | Access::Map));
    // A creation is counted only if it copies host memory.
    if accesses.any(is_transfer) || name_contains("clCreate") {
        Category::Transfer
    } else if ["Marker", "Barrier", "Wait", "Semaphores"].into_iter().any(name_contains) {
        Category::Synchronization
    } else {
        Category::Other
    }
}

/// Returns `table[id]`, first extending `table` with default values to include it.
#[inline]
pub fn get_or_extend<T: Default>(table: &mut Vec<T>, id: usize) -> &mut T {
    #[cold]
    #[inline(never)]
    fn extend_table<T: Default>(table: &mut Vec<T>, length: usize) {
        table.resize_with(length, T::default);
    }
    if id >= table.len() {
        extend_table(table, id + 1);
    }
    &mut table[id]
}

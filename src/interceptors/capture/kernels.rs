//! The program and the arguments of each kernel that may still be captured.

use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::programs::{Program, find_program};
use super::selection;
use crate::api::constants::*;
use crate::api::{Function, ObjectType, RawArgument, read_sizes};
use crate::call::{Call, Handle, Next, Pointer};
use crate::hash::hash_contents;
use crate::sys::ForkSafeMutex;
use crate::tracker::{self, Entry, Flag};

#[derive(Clone)]
pub enum Value {
    /// Not set, or set through a function that a replay lacks.
    Unknown,
    Bytes(Vec<u8>),
    Null {
        size: u64,
    },
    Pointer(RawArgument),
}

#[derive(Clone, Default)]
pub struct Kernel {
    /// Equal for kernels with the same name and program.
    pub key: u64,
    pub program: Option<Arc<Program>>,
    pub values: Vec<Value>,
    /// The SVM pointers and the USM pointers that `clSetKernelExecInfo` has declared.
    pub indirect_pointers: [Vec<RawArgument>; 2],
    pub uses_system_svm: bool,
    pub uses_other_pointers: bool,
}

/// By the tracker's id.
static KERNELS: ForkSafeMutex<FxHashMap<u64, Kernel>> =
    ForkSafeMutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// Returns the call's kernel, if it may still be captured.
#[inline]
pub fn find_candidate(call: &Call) -> Option<&'static Entry> {
    call.kernel()?.find_entry().filter(|entry| entry.has_flag(Flag::KeepsArguments))
}

pub fn get_name(entry: &Entry) -> String {
    entry.label().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
}

pub fn edit_kernel<R>(entry: &Entry, edit: impl FnOnce(&mut Kernel) -> R) -> Option<R> {
    KERNELS.lock().get_mut(&entry.id().id).map(edit)
}

/// Lets the kernel's later calls of `clSetKernelArg` take the fast path.
pub fn forget_kernel(entry: &Entry) {
    entry.set_flag(Flag::KeepsArguments, false);
    KERNELS.lock().remove(&entry.id().id);
}

pub fn create_kernels(call: &mut Call, next: Next) {
    next.run(call);
    let listed = call.kernels().into_iter().flat_map(Pointer::read_objects);
    for object in call.get_created_object().into_iter().chain(listed) {
        let Some(entry) = tracker::find(ObjectType::Kernel, object.handle()) else { continue };
        let name = get_name(entry);
        let kernel = match call.source_kernel() {
            Some(source) => source.find_entry().and_then(|it| edit_kernel(it, |it| it.clone())),
            None => {
                let program = call.program().and_then(|program| find_program(program.raw));
                let key = hash_contents(name.as_bytes()) as u64;
                let key = key ^ program.as_ref().map_or(0, |program| program.hash);
                Some(Kernel { key, program, ..Kernel::default() })
            }
        };
        if let Some(kernel) = kernel.filter(|kernel| selection::is_candidate(&name, kernel.key)) {
            KERNELS.lock().insert(entry.id().id, kernel);
            entry.set_flag(Flag::KeepsArguments, true);
        }
    }
}

pub fn release_kernel(call: &mut Call, next: Next) {
    let entry = call.kernel().and_then(Handle::find_entry);
    entry.filter(|entry| entry.get_reference_count() == 1).map(forget_kernel);
    next.run(call);
}

pub fn record_argument(call: &Call) -> Option<()> {
    let entry = find_candidate(call).filter(|_| call.has_succeeded())?;
    let value = match (call.function, call.arg_value()) {
        (Function::clSetKernelArg, Some(value)) if value.is_null() => {
            Value::Null { size: call.arg_size()? }
        }
        (Function::clSetKernelArg, Some(value)) => {
            value.read_bytes().map_or(Value::Unknown, |bytes| Value::Bytes(bytes.to_vec()))
        }
        (_, Some(pointer)) => Value::Pointer(pointer.address),
        (_, None) => Value::Unknown,
    };
    let index = usize::from(u16::try_from(call.arg_index()?).ok()?);
    edit_kernel(entry, |kernel| {
        kernel.values.resize(kernel.values.len().max(index + 1), Value::Unknown);
        kernel.values[index] = value;
    })
}

pub fn set_exec_info(call: &mut Call, next: Next) {
    next.run(call);
    let (Some(entry), Some(name)) = (find_candidate(call), call.param_name()) else { return };
    let value = call.read_accepted_param_value().unwrap_or_default();
    let is_set = value.iter().any(|&byte| byte != 0);
    edit_kernel(entry, |kernel| match name as u32 {
        _ if !call.has_succeeded() => {}
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_SVM_PTRS_ARM => {
            kernel.indirect_pointers[0] = read_sizes(value).collect();
        }
        CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
            kernel.indirect_pointers[1] = read_sizes(value).collect()
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
        | CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM_ARM => {
            kernel.uses_system_svm = is_set;
        }
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => kernel.uses_other_pointers = is_set,
        _ => {}
    });
}

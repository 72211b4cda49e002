//! Keeps each program's source, and what it says of the kernels that have been launched.

use std::ffi::CString;
use std::sync::Arc;

use cl_sys::{CL_KERNEL_NUM_ARGS, CL_PROGRAM_SOURCE};

use super::{Parameter, describe_parameters};
use crate::call::{Call, Next};
use crate::interceptors::check::object_map::ObjectMap;
use crate::sys::ProcessLocal;
use crate::tracker::Entry;

#[derive(Default)]
struct Program {
    source: Arc<String>,
    kernels: Vec<(&'static CString, Option<Arc<[Parameter]>>)>,
}

static PROGRAMS: ProcessLocal<ObjectMap<Program>> = ProcessLocal::new();

/// Runs a call that creates kernels, and keeps their program's source. Intel's CPU runtime does not
/// return it once the application has released the program.
pub fn create_kernels(call: &mut Call, next: Next) {
    next.run(call);
    let program = call.program().and_then(|program| program.find_entry());
    if let (Some(program), Some(object)) = (program, call.get_accepted_object(0))
        && PROGRAMS.lock().get(program.id()).is_none()
    {
        let source = object.query_list(CL_PROGRAM_SOURCE).unwrap_or_default();
        crate::sys::require_memory(3 * source.len());
        let source = String::from_utf8_lossy(&source).into_owned();
        PROGRAMS.lock().get_or_default(program).source = source.into();
    }
}

/// Returns `None` if the kernel has no source, or if that is ambiguous without preprocessing.
pub fn find_parameters(call: &Call, kernel: &Entry) -> Option<Arc<[Parameter]>> {
    let (program, name) = (kernel.get_owner()?, kernel.label()?);
    let source = {
        let programs = PROGRAMS.lock();
        let Program { source, kernels } = programs.get(program.id())?;
        if let Some((_, known)) = kernels.iter().find(|it| std::ptr::eq(it.0, name)) {
            return known.clone();
        }
        source.clone()
    };
    let parameter_count = kernel.to_object(call)?.query_integer(CL_KERNEL_NUM_ARGS)?;
    // A macro can stand for several parameters.
    let parameters = describe_parameters(&source, &name.to_string_lossy())
        .filter(|it| it.len() as u64 == parameter_count)
        .map(Arc::from);
    PROGRAMS.lock().get_or_default(program).kernels.push((name, parameters.clone()));
    parameters
}

//! The program from a cached binary that stands in for the application's.

use std::ffi::CStr;
use std::sync::Arc;

use cl_sys::{CL_PROGRAM_CONTEXT, CL_PROGRAM_NUM_KERNELS};

use super::entry::Entry;
use super::objects::Program;
use super::request::Request;
use crate::api::{Dispatcher, Function, ObjectRef, OwnedObject};

pub struct Shadow {
    /// `None` after a link, where the application has got the program from the binary itself.
    pub program: Option<OwnedObject<'static>>,
    pub entry: Arc<Entry>,
    pub request: Arc<Request>,
}

impl Shadow {
    /// Returns `None` if the driver rejects the binary.
    #[cold]
    pub fn load(
        dispatcher: &'static dyn Dispatcher,
        context: ObjectRef,
        devices: &[ObjectRef],
        request: &Arc<Request>,
        entry: Arc<Entry>,
    ) -> Option<Shadow> {
        let binaries = Some(entry.list_binaries()).filter(|it| it.len() == devices.len())?;
        let program = dispatcher.create_binary_program(context, devices, &binaries).ok()?;
        if entry.is_executable() {
            program.as_ref().build(devices, request.get_options()).ok()?;
            let kernel_count = program.as_ref().query_list(CL_PROGRAM_NUM_KERNELS);
            let expected_count = entry.program.find(CL_PROGRAM_NUM_KERNELS, 0)?;
            (kernel_count.as_deref().ok() == expected_count.ok()).then_some(())?;
        }
        Some(Shadow { program: Some(program), entry, request: request.clone() })
    }

    /// Has the driver do the build of `program` that this shadow has replaced.
    #[cold]
    pub fn materialize(&self, program: &Program) -> Option<()> {
        let (object, request) = (program.get_object(), &self.request);
        let (devices, options) = (request.query_devices(object), request.get_options());
        match request.function {
            Function::clBuildProgram => object.build(&devices, options).ok(),
            Function::clCompileProgram => {
                let context = object.query_object(CL_PROGRAM_CONTEXT)?;
                let mut headers = Vec::new();
                for (_, code) in &request.headers {
                    headers
                        .push(program.dispatcher.create_source_program(context, &code.bytes).ok()?);
                }
                let headers: Vec<_> = headers.iter().map(OwnedObject::as_ref).collect();
                let names: Vec<&CStr> = request.headers.iter().map(|(name, _)| &**name).collect();
                object.compile(&devices, options, &headers, &names).ok()
            }
            _ => None,
        }
    }
}

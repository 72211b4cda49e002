//! Changes what the application builds: its options, and sources that the user has edited.

mod source_files;

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use cl_sys::{CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE};
use once_cell::race::OnceBox;

use crate::api::Function;
use crate::call::{Call, Interceptor, Needs, Next, Observer};
use crate::config::Setting;

static SOURCE_DIRECTORY: OnceBox<PathBuf> = OnceBox::new();
static EXTRA_OPTIONS: OnceBox<Vec<u8>> = OnceBox::new();

pub struct Overrides;

impl Observer for Overrides {
    fn start(&self) {
        // The application may change its working directory before it creates a program.
        let directory = Setting::Sources.get().and_then(|it| std::path::absolute(it).ok());
        directory.map(|directory| SOURCE_DIRECTORY.set(Box::new(directory)));
        Setting::BuildOptions.get().map(|it| EXTRA_OPTIONS.set(Box::new(it.as_bytes().to_vec())));
    }
}

impl Interceptor for Overrides {
    fn intercepts(&self, function: Function, _: Needs) -> bool {
        let has_sources = SOURCE_DIRECTORY.get().is_some();
        match function {
            Function::clCreateProgramWithSource => has_sources,
            // A link rejects the options of a compiler.
            Function::clBuildProgram | Function::clCompileProgram => {
                has_sources || EXTRA_OPTIONS.get().is_some()
            }
            _ => false,
        }
    }

    fn intercept(&self, call: &mut Call, next: Next) {
        if let (Function::clCreateProgramWithSource, Some(directory)) =
            (call.function, SOURCE_DIRECTORY.get())
        {
            return source_files::create_program(call, next, directory);
        }
        match append_options(call) {
            Some(options) => next.run_with_options(call, &options),
            None => next.run(call),
        }
        if matches!(call.status(), CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE) {
            source_files::report_failed_build(call.arguments()[0]);
        }
    }
}

/// Returns `None` if there is nothing to append, or if the application's options are not readable.
fn append_options(call: &Call) -> Option<CString> {
    let (extra, options) = (EXTRA_OPTIONS.get()?, call.options()?);
    match options.is_null() {
        true => CString::new(&extra[..]).ok(),
        false => CString::new([options.read_bytes()?, extra].join(&b' ')).ok(),
    }
}

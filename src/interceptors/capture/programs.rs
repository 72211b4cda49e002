//! What each program was created from and built with.

use std::sync::Arc;

use cl_sys::{CL_KERNEL_PROGRAM, CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_DEVICES};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Refusal;
use super::store::Store;
use super::units::{BAD_PATH, Header, Unit};
use crate::api::{Function, ObjectRef, ObjectType, RawArgument, Returns};
use crate::call::{ByteRegion, Call, Next, Pointer};
use crate::format::capture::{self, CodeKind, SpecializationConstant, is_contained_path};
use crate::hash::hash_contents;
use crate::includes;
use crate::sys::ForkSafeMutex;
use crate::tracker::{self, Entry};

#[derive(Clone, Default)]
pub struct Program {
    units: Vec<Unit>,
    link_options: Option<String>,
    /// Equal for programs with the same code, headers and options.
    pub hash: u64,
    /// The devices of the last build, of which an empty list means all; `None` before a build.
    devices: Option<Vec<RawArgument>>,
    /// The previous build, if the last one has left out some of its devices.
    previous_build: Option<Arc<Program>>,
    /// The specialization constants for the next build.
    constants: Vec<SpecializationConstant>,
    /// The result of the application's last query of `CL_PROGRAM_BINARY_SIZES`.
    binary_sizes: Vec<u64>,
}

type ProgramMap = ForkSafeMutex<FxHashMap<u64, Arc<Program>>>;

/// By handle: the tracker registers a program after this interceptor has returned.
static PROGRAMS: ProgramMap = ForkSafeMutex::new(FxHashMap::with_hasher(FxBuildHasher));
/// The programs whose binaries the application has read, by the hash of each binary.
static ORIGINS: ProgramMap = ForkSafeMutex::new(FxHashMap::with_hasher(FxBuildHasher));

pub fn find_program(handle: RawArgument) -> Option<Arc<Program>> {
    PROGRAMS.lock().get(&handle).cloned()
}

pub fn is_relevant(function: Function) -> bool {
    use Function::*;
    function.is_build()
        || function.signature().returns == Returns::Handle(ObjectType::Program)
        || matches!(
            function,
            clSetProgramSpecializationConstant | clGetProgramInfo | clReleaseProgram
        )
}

pub fn run_call(call: &mut Call, next: Next) {
    let handle = call.program().map_or(0, |program| program.raw);
    match call.function {
        Function::clReleaseProgram => {
            if !tracker::find(ObjectType::Program, handle).is_some_and(Entry::is_alive) {
                PROGRAMS.lock().remove(&handle);
            }
            next.run(call);
        }
        // A build's callback may create kernels before the call returns.
        Function::clBuildProgram | Function::clCompileProgram => {
            let previous = find_program(handle);
            let built = previous.as_ref().map(|program| describe_build(call, program));
            set_program(handle, built.map(Arc::new));
            next.run(call);
            if !call.has_succeeded() {
                set_program(handle, previous);
            }
        }
        _ => {
            next.run(call);
            match handle {
                _ if !call.has_succeeded() => {}
                0 => set_program(call.result(), describe_creation(call).map(Arc::new)),
                _ => record_access(call, handle).unwrap_or_default(),
            }
        }
    }
}

fn set_program(handle: RawArgument, program: Option<Arc<Program>>) {
    match program {
        Some(program) => PROGRAMS.lock().insert(handle, program),
        None => PROGRAMS.lock().remove(&handle),
    };
}

/// Returns `None` for built-in kernels.
fn describe_creation(call: &Call) -> Option<Program> {
    let mut program = Program::default();
    if let Some(inputs) = call.input_programs() {
        for input in inputs.read_elements() {
            program.units.extend(find_program(input)?.units.iter().cloned());
        }
        program.link_options = Some(String::from_utf8_lossy(read_options(call)).into_owned());
        program.update_hash();
        return Some(program);
    }
    let (kind, codes) = if let Some(strings) = call.strings() {
        (CodeKind::Source, vec![(0, strings.read_blobs().concat().into())])
    } else if let Some(binaries) = call.binaries() {
        let binaries = binaries.read_blobs().into_iter().map(Arc::from);
        (CodeKind::Binary, call.device_list()?.read_elements().zip(binaries).collect())
    } else {
        (CodeKind::Il, vec![(0, call.il()?.read_bytes()?.into())])
    };
    program.units.push(Unit::new(kind, codes));
    program.update_hash();
    Some(program)
}

fn read_options<'a>(call: &'a Call) -> &'a [u8] {
    call.options().and_then(Pointer::read_bytes).unwrap_or_default()
}

fn describe_build(call: &Call, previous: &Arc<Program>) -> Program {
    let mut program = Program::clone(previous);
    let devices = call.device_list().and_then(Pointer::read_sizes).unwrap_or_default();
    let is_replaced = |earlier: &Vec<_>| devices.is_empty() || *earlier == devices;
    if !previous.devices.as_ref().is_none_or(is_replaced) {
        program.previous_build = Some(previous.clone());
    }
    program.previous_build.take_if(|_| devices.is_empty());
    program.devices = Some(devices);
    if let ([unit], None) = (&mut program.units[..], &program.link_options) {
        unit.options = String::from_utf8_lossy(read_options(call)).into_owned();
        unit.constants.clone_from(&program.constants);
        unit.refusal = (unit.options.as_bytes() != read_options(call))
            .then_some("the build options are not UTF-8");
        if unit.kind == CodeKind::Source {
            let result = read_input_headers(call).and_then(|headers| {
                unit.embedded_headers = headers;
                unit.read_headers()
            });
            unit.refusal = result.err().or(unit.refusal);
        }
    }
    program.update_hash();
    program
}

fn read_input_headers(call: &Call) -> Result<Vec<Header>, &'static str> {
    let names = call.header_include_names().map(Pointer::read_blobs).unwrap_or_default();
    let inputs = call.input_headers().and_then(Pointer::read_sizes).unwrap_or_default();
    let mut headers = Vec::new();
    for (name, input) in names.into_iter().zip(inputs) {
        let name = str::from_utf8(name).ok().filter(|name| is_contained_path(name));
        let code = find_program(input).and_then(|it| it.units.first()?.find_code(0).cloned());
        headers.push((
            name.ok_or(BAD_PATH)?.into(),
            code.ok_or("an input header's source is unknown")?,
        ));
    }
    Ok(headers)
}

/// Records a specialization constant, or the binaries that the application has read.
fn record_access(call: &Call, handle: RawArgument) -> Option<()> {
    let program = find_program(handle)?;
    if let Some(value) = call.spec_value() {
        let (id, bytes) = (call.spec_id()? as u32, value.read_bytes()?.to_vec());
        let mut program = Program::clone(&program);
        program.constants.retain(|constant| constant.id != id);
        program.constants.push(SpecializationConstant { id, bytes });
        set_program(handle, Some(Arc::new(program)));
        return Some(());
    }
    let read_values = || call.param_value()?.read_sizes();
    match call.param_name()? as u32 {
        CL_PROGRAM_BINARY_SIZES => {
            let program = Program { binary_sizes: read_values()?, ..Program::clone(&program) };
            set_program(handle, Some(Arc::new(program)));
        }
        // With several devices, the binaries may come from different builds.
        CL_PROGRAM_BINARIES if program.previous_build.is_none() => {
            for (address, &size) in read_values()?.into_iter().zip(&program.binary_sizes) {
                let binary = ByteRegion::from_range(address, size).copy_host_memory();
                if let Some(binary) = binary.filter(|_| !program.has_binary()) {
                    ORIGINS.lock().insert(hash_contents(&binary) as u64, program.clone());
                }
            }
        }
        _ => {}
    }
    Some(())
}

impl Program {
    /// Returns the driver's binary of `kernel`, if this program's source cannot be saved.
    pub fn substitute_binary(&self, kernel: ObjectRef) -> Option<Program> {
        self.units.iter().find(|unit| unit.refusal.is_some())?;
        let program = kernel.query_object(CL_KERNEL_PROGRAM)?;
        let codes =
            program.query_sizes(CL_PROGRAM_DEVICES)?.into_iter().zip(program.query_binaries()?);
        let codes =
            codes.filter(|(_, code)| !code.is_empty()).map(|(device, code)| (device, code.into()));
        Some(Program {
            units: vec![Unit::new(CodeKind::Binary, codes.collect())],
            ..Program::default()
        })
    }

    fn update_hash(&mut self) {
        let mut hash = 0u64;
        let mut add = |bytes: &[u8]| hash = hash.rotate_left(7) ^ hash_contents(bytes) as u64;
        add(self.link_options.as_deref().unwrap_or_default().as_bytes());
        for unit in &self.units {
            add(unit.options.as_bytes());
            unit.codes.iter().for_each(|(_, code)| add(code));
            unit.headers.iter().chain(&unit.embedded_headers).for_each(|(_, code)| add(code));
            for constant in &unit.constants {
                add(&[&constant.id.to_ne_bytes()[..], &constant.bytes].concat());
            }
        }
        self.hash = hash;
    }

    fn has_binary(&self) -> bool {
        self.units.iter().any(|unit| unit.kind == CodeKind::Binary)
    }

    /// Returns false for source that is built as OpenCL C 1.x, or without `-cl-std`.
    pub fn may_use_version_2(&self) -> bool {
        self.units.iter().any(|unit| {
            let versions = ["-cl-std=CL2", "-cl-std=CL3", "-cl-std=CLC", "-cl-std=clc"];
            unit.kind != CodeKind::Source || versions.iter().any(|it| unit.options.contains(it))
        })
    }

    /// `reported_size` is the driver's size of the variables. That is not enough: PoCL 3.1 reports 0,
    /// and Intel's runtime counts constants.
    pub fn has_global_variables(&self, reported_size: u64) -> bool {
        let sources = self.units.iter().filter(|unit| unit.kind == CodeKind::Source);
        let mut texts = sources.flat_map(|unit| {
            let headers = unit.headers.iter().chain(&unit.embedded_headers);
            headers.map(|(_, text)| text).chain([&unit.codes[0].1])
        });
        let has_constants = |text: &Arc<[u8]>| {
            ["const", "printf"].iter().any(|it| memchr::memmem::find(text, it.as_bytes()).is_some())
        };
        let is_version_2 = self.may_use_version_2();
        is_version_2 && reported_size > 0 && !texts.clone().any(has_constants)
            || texts.any(|text| includes::declares_global_variable(text, is_version_2))
    }

    /// Returns the build that runs on `device`.
    pub fn get_build(&self, device: RawArgument) -> &Program {
        match (&self.previous_build, &self.devices) {
            (Some(previous), Some(devices)) if !devices.contains(&device) => {
                previous.get_build(device)
            }
            _ => self,
        }
    }

    pub fn save(
        &self,
        device: RawArgument,
        store: &mut Store,
    ) -> Result<capture::Program, Refusal> {
        let mut units = Vec::new();
        for unit in &self.units {
            units.push(unit.save(device, store)?);
        }
        Ok(capture::Program { units, link_options: self.link_options.clone() })
    }

    /// Returns the program whose binary this one was created from.
    pub fn find_origin(&self, device: RawArgument) -> Option<Arc<Program>> {
        let [unit @ Unit { kind: CodeKind::Binary, .. }] = &self.units[..] else { return None };
        let hash = hash_contents(unit.find_code(device)?) as u64;
        ORIGINS.lock().get(&hash).cloned().filter(|_| self.link_options.is_none())
    }
}

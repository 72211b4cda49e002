//! Everything that determines the result of a build, and the key that is computed from it.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;

use cl_sys::{CL_CONTEXT_DEVICES, CL_PROGRAM_CONTEXT, CL_PROGRAM_DEVICES};

use super::objects::{self, Code, Program, ProgramRecord};
use super::{Reason, device_identity};
use crate::api::{Function, ObjectRef, ObjectType, RawArgument};
use crate::call::{Call, Pointer};
use crate::hash::hash_contents;
use crate::includes::{find_includes, parse_options};

/// Changes with the key's fields and with the encoding of an entry.
const FORMAT_VERSION: &[u8] = b"1";
pub const INVALID_ARGUMENTS: Reason = "the call has an invalid or unknown argument";

/// The fields of a key, each with its length, so that no two sequences are equal.
#[derive(Default)]
pub struct KeyFields(Vec<u8>);

impl KeyFields {
    pub fn add_number(&mut self, number: u64) {
        self.0.extend_from_slice(&number.to_le_bytes());
    }

    pub fn add_bytes(&mut self, bytes: &[u8]) {
        self.add_number(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }

    /// For a field that may be large.
    pub fn add_hash(&mut self, contents: &[u8]) {
        self.add_bytes(&hash_contents(contents).to_le_bytes());
    }
}

pub struct Key {
    pub hash: u128,
    /// The key covers every header only if the compiler predefines none of these.
    pub name_identifiers: Vec<Vec<u8>>,
}

/// Returns the key of a program from `binaries`, as the input of a link.
pub fn compute_binary_key(binaries: &[&[u8]]) -> u128 {
    let mut fields = KeyFields::default();
    binaries.iter().for_each(|binary| fields.add_hash(binary));
    hash_contents(&fields.0)
}

/// One call of `clBuildProgram`, `clCompileProgram` or `clLinkProgram`.
pub struct Request {
    pub function: Function,
    pub options: Option<CString>,
    /// A subsequence of the devices of the program, or for a link of the context.
    pub devices: Vec<RawArgument>,
    /// The `input_headers` of a compilation, with their names.
    pub headers: Vec<(CString, Code)>,
    code: Option<Code>,
    /// The specialization constants, or the keys of a link's inputs.
    inputs: KeyFields,
    has_unknown_input: bool,
}

impl Request {
    #[cold]
    pub fn from_build(call: &Call, record: &ProgramRecord) -> Option<Request> {
        let available_devices = record.program.get_object().query_objects(CL_PROGRAM_DEVICES);
        let mut request = Request::from_call(call, &available_devices)?;
        request.code = record.program.code.clone();
        // `CL_PROGRAM_BINARIES` has an element for each device of the program.
        for device in available_devices {
            request.inputs.add_number(request.devices.contains(&device.handle()).into());
        }
        for (id, value) in &record.constants {
            request.inputs.add_number(*id);
            request.inputs.add_bytes(value);
        }
        if let (Some(count), Some(names)) = (call.num_input_headers(), call.header_include_names())
        {
            let handles = read_handles(count, call.input_headers()?)?;
            (read_handles(count, names)?.iter().all(|&name| name != 0)).then_some(())?;
            for (handle, name) in handles.into_iter().zip(names.read_blobs()) {
                let code = objects::find_program(handle)?.program.code.clone();
                request.headers.push((CString::new(name).ok()?, code.filter(|it| it.is_source)?));
            }
        }
        Some(request)
    }

    #[cold]
    pub fn from_link(call: &Call, context: ObjectRef, inputs: &[ProgramRecord]) -> Option<Request> {
        let mut request = Request::from_call(call, &context.query_objects(CL_CONTEXT_DEVICES))?;
        for input in inputs {
            match input.build.key.filter(|_| input.build.devices == request.devices) {
                Some(key) => request.inputs.add_bytes(&key.to_le_bytes()),
                None => request.has_unknown_input = true,
            }
        }
        Some(request)
    }

    #[cold]
    fn from_call(call: &Call, available_devices: &[ObjectRef]) -> Option<Request> {
        (call.pfn_notify()? != 0 || call.user_data()?.is_null()).then_some(())?;
        let mut available = available_devices.iter().map(|device| device.handle());
        let mut devices = read_handles(call.num_devices()?, call.device_list()?)?;
        if devices.is_empty() {
            devices.extend(available);
        } else if !devices.iter().all(|device| available.any(|it| it == *device)) {
            return None;
        }
        let options = match call.options()? {
            options if options.is_null() => None,
            options => Some(CString::new(options.read_bytes()?).ok()?),
        };
        let (function, headers, inputs) = (call.function, Vec::new(), KeyFields::default());
        (!devices.is_empty()).then_some(Request {
            function,
            options,
            devices,
            headers,
            code: None,
            inputs,
            has_unknown_input: false,
        })
    }

    pub fn get_options(&self) -> Option<&CStr> {
        self.options.as_deref()
    }

    /// Returns the request's devices. `owner` is the program, or for a link the context.
    pub fn query_devices<'a>(&self, owner: ObjectRef<'a>) -> Vec<ObjectRef<'a>> {
        let is_program = owner.object_type() == ObjectType::Program;
        let mut devices =
            owner.query_objects(if is_program { CL_PROGRAM_DEVICES } else { CL_CONTEXT_DEVICES });
        devices.retain(|device| self.devices.contains(&device.handle()));
        devices
    }

    /// Reads the headers and the environment as they are now.
    #[cold]
    pub fn compute_key(&self, devices: &[ObjectRef]) -> Result<Key, Reason> {
        if self.has_unknown_input {
            return Err("an input of the link is not cacheable");
        }
        let mut fields = KeyFields::default();
        let options = self.get_options().map(CStr::to_bytes_with_nul).unwrap_or_default();
        for field in [FORMAT_VERSION, self.function.name().as_bytes(), options, &self.inputs.0] {
            fields.add_bytes(field);
        }
        fields.add_number(devices.len() as u64);
        for &device in devices {
            device_identity::add_device(&mut fields, device)?;
        }
        let mut all_options = device_identity::add_variables(&mut fields);
        let Some(code) = &self.code else {
            return Ok(Key { hash: hash_contents(&fields.0), name_identifiers: Vec::new() });
        };
        fields.add_number(code.is_source.into());
        fields.add_hash(&code.bytes);
        fields.add_number(self.headers.len() as u64);
        let mut sources = Vec::from_iter(code.is_source.then_some(&code.bytes[..]));
        for (name, header) in &self.headers {
            fields.add_bytes(name.to_bytes());
            fields.add_hash(&header.bytes);
            sources.push(&header.bytes);
        }
        all_options.extend_from_slice(self.get_options().unwrap_or_default().to_bytes());
        let includes = find_includes(&sources, &all_options, ".".as_ref());
        if let Some(uncertainty) = includes.uncertainty {
            return Err(uncertainty.get_description());
        }
        // A file that newly shadows another is a new element here.
        for header in &includes.headers {
            fields.add_bytes(header.name.as_os_str().as_bytes());
            fields.add_bytes(header.path.as_os_str().as_bytes());
            fields.add_hash(&header.contents);
        }
        Ok(Key { hash: hash_contents(&fields.0), name_identifiers: includes.name_identifiers })
    }

    /// Compiles a test of `identifiers` beside `program`, and returns `None` if one is a macro.
    #[cold]
    pub fn require_undefined(&self, program: &Program, identifiers: &[Vec<u8>]) -> Option<()> {
        let mut source = b"kernel void clshim_test(void) {}\n".to_vec();
        for identifier in identifiers {
            source.extend([b"#ifdef ", &identifier[..], b"\n#error\n#endif\n"].concat());
        }
        let options = parse_options(self.get_options().unwrap_or_default().to_bytes());
        let options = CString::new(options.language_options).ok()?;
        let context = program.get_object().query_object(CL_PROGRAM_CONTEXT)?;
        let test = program.dispatcher.create_source_program(context, &source).ok()?;
        test.as_ref().compile(&self.query_devices(context), Some(&options), &[], &[]).ok()
    }
}

/// Returns the context of a link, if all of its `inputs` belong to that.
pub fn query_context<'a>(call: &Call, inputs: &'a [ProgramRecord]) -> Option<ObjectRef<'a>> {
    let handle = call.context()?.raw;
    let first = inputs.first().filter(|_| inputs.iter().all(|it| it.program.context == handle))?;
    first.program.get_object().query_object(CL_PROGRAM_CONTEXT)
}

/// Returns the elements of `list`; `None` if it is unreadable, or disagrees with `count` on being empty.
pub fn read_handles(count: RawArgument, list: Pointer) -> Option<Vec<RawArgument>> {
    if count == 0 { list.is_null().then(Vec::new) } else { list.read_sizes() }
}

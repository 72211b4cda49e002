//! Builds a captured program, with its headers in a directory that stands for the root.

use std::cell::OnceCell;
use std::ffi::CString;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use cl_sys as cl;
use clshim::api::{DeviceContext, Group, ObjectRef, OwnedObject, ProgramCode, Status};
use clshim::format::capture::{CodeKind, DeviceIdentity, Launch, Program, Unit, to_tree_path};
use clshim::includes::{IMPLICIT_INCLUDE_OPTION, replace_paths};
use memchr::memmem;

use super::element_types::{Parameter, query_parameters};
use super::protocol::{Outcome, Verdict};
use super::reader::CapturedLaunch;
use super::worker::begin_step;

const MAX_LOG_LINE_COUNT: usize = 20;

/// A unit whose paths lead to the copies of its headers.
pub struct RelocatedUnit {
    pub code: Vec<u8>,
    pub options: String,
    /// The name and the source of each.
    pub embedded_headers: Vec<(String, Vec<u8>)>,
}

/// Writes the headers of `unit` below `directory`, which the compiler will find as `root`.
pub fn relocate_unit(
    captured: &CapturedLaunch,
    unit: &Unit,
    directory: &Path,
    root: &str,
) -> Result<RelocatedUnit> {
    let read_text = |blob| anyhow::Ok(relocate_directives(captured.read_blob(blob)?, unit, root));
    let (code, mut options) = (read_text(&unit.code)?, unit.options.clone());
    let mut embedded_headers = Vec::new();
    for header in &unit.embedded_headers {
        embedded_headers.push((header.path.clone(), read_text(&header.contents)?));
    }
    for header in &unit.headers {
        let (path, contents) = (directory.join(&header.path), read_text(&header.contents)?);
        fs::create_dir_all(path.parent().unwrap_or(directory))
            .and_then(|()| fs::write(&path, contents))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    if !unit.headers.is_empty() {
        let relocate_path = |path: &str, is_directory: bool| {
            let tree_path = to_tree_path(&unit.working_directory, path);
            // A name that starts with `..` needs the directory, even if that has no header.
            if is_directory {
                let _ = fs::create_dir_all(directory.join(&tree_path));
            }
            (is_directory || path.starts_with('/')).then(|| format!("{root}/{tree_path}"))
        };
        // Compilers search the working directory first.
        options =
            replace_paths(&format!("-I . {options} {IMPLICIT_INCLUDE_OPTION}"), &relocate_path);
        if !root.starts_with('/') {
            options.push_str(" -I .");
        }
    }
    Ok(RelocatedUnit { code, options, embedded_headers })
}

/// Prefixes `root` to the absolute paths of headers in the `#include` directives of `text`.
fn relocate_directives(text: Vec<u8>, unit: &Unit, root: &str) -> Vec<u8> {
    if unit.headers.is_empty() {
        return text;
    }
    let relocate_line = |line: &[u8]| {
        let directive = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start();
        let operand = directive.strip_prefix(b"include")?.trim_ascii_start();
        let [b'"' | b'<', rest @ ..] = operand else { return None };
        let length = rest.iter().position(|byte| b"\">".contains(byte))?;
        let path = str::from_utf8(&rest[..length]).ok().filter(|path| path.starts_with('/'))?;
        let path = format!("{root}/{}", to_tree_path("", path));
        Some([&line[..line.len() - rest.len()], path.as_bytes(), &rest[length..]].concat())
    };
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    lines.flat_map(|line| relocate_line(line).unwrap_or_else(|| line.to_vec())).collect()
}

/// Returns true if `text` contains the identifier `word`.
pub fn has_word(text: &[u8], word: &str) -> bool {
    let is_boundary =
        |byte: Option<&u8>| byte.is_none_or(|&it| !it.is_ascii_alphanumeric() && it != b'_');
    memmem::find_iter(text, word)
        .any(|start| is_boundary(text[..start].last()) && is_boundary(text.get(start + word.len())))
}

pub struct EditedSource<'a> {
    pub text: Vec<u8>,
    pub path: &'a Path,
}

pub struct ProgramBuilder<'a> {
    pub context: &'a DeviceContext,
    pub captured: &'a CapturedLaunch,
    pub launch: &'a Launch,
    pub scratch: &'a Path,
    pub edited: Option<EditedSource<'a>>,
}

pub struct Kernel<'a> {
    pub object: OwnedObject<'static>,
    builder: &'a ProgramBuilder<'a>,
    parameters: OnceCell<Vec<Parameter>>,
}

impl Kernel<'_> {
    /// The first call may build another program.
    pub fn get_parameters(&self) -> &[Parameter] {
        self.parameters.get_or_init(|| query_parameters(self.object.as_ref(), self.builder))
    }
}

fn to_c_string(text: &str) -> CString {
    CString::new(text).expect("the reader rejects NUL")
}

impl ProgramBuilder<'_> {
    pub fn build_kernel(&self) -> Result<Kernel<'_>, Outcome> {
        begin_step("building the program");
        let object = self.build_named_kernel(&self.captured.manifest.kernel, "")?;
        let (count, expected) = (
            object.as_ref().query_value(cl::CL_KERNEL_NUM_ARGS).unwrap_or(0u32),
            self.launch.arguments.len(),
        );
        if count as usize != expected {
            let text =
                format!("the kernel has {count} parameters, and the capture {expected} arguments");
            return Err(Outcome::new(Verdict::CannotRun, &text));
        }
        Ok(Kernel { object, builder: self, parameters: OnceCell::new() })
    }

    /// Builds the program with `suffix` after the captured kernel's source, and creates kernel `name`.
    pub fn build_named_kernel(
        &self,
        name: &str,
        suffix: &str,
    ) -> Result<OwnedObject<'static>, Outcome> {
        let program = self.choose_program()?;
        let mut units = Vec::new();
        for (index, unit) in program.units.iter().enumerate() {
            let directory = self.scratch.join(format!("include-{index}"));
            units.push((
                unit.kind,
                relocate_unit(self.captured, unit, &directory, &directory.to_string_lossy())?,
            ));
        }
        let defines_kernel = |(kind, unit): &(CodeKind, RelocatedUnit)| {
            *kind == CodeKind::Source && has_word(&unit.code, &self.captured.manifest.kernel)
        };
        let index = units.iter().position(defines_kernel).unwrap_or(0);
        let (kind, unit) = &mut units[index];
        if let Some(edited) = &self.edited {
            self.apply_edit(edited, &program.units[index], index, unit);
            *kind = CodeKind::Source;
        }
        if *kind == CodeKind::Source {
            unit.code.extend(suffix.as_bytes());
        }
        let mut objects = Vec::new();
        for ((kind, relocated), unit) in units.iter().zip(&program.units) {
            objects.push(self.build_unit(
                *kind,
                relocated,
                unit,
                program.link_options.is_some(),
            )?);
        }
        if let Some(options) = &program.link_options {
            let inputs: Vec<_> = objects.iter().map(OwnedObject::as_ref).collect();
            let linked = self.context.dispatcher.link_programs(
                self.context.context.as_ref(),
                &[],
                Some(&to_c_string(options)),
                &inputs,
            );
            objects = vec![
                linked
                    .ok_or_else(|| Outcome::new(Verdict::CannotRun, "cannot link the program"))?,
            ];
        }
        let kernel = self.context.dispatcher.create_kernel(objects[0].as_ref(), &to_c_string(name));
        kernel.map_err(|status| {
            self.describe_build_error("create the kernel", status, objects[0].as_ref())
        })
    }

    /// The edited file's own directory is searched after the captured headers.
    fn apply_edit(
        &self,
        edited: &EditedSource,
        captured: &Unit,
        index: usize,
        unit: &mut RelocatedUnit,
    ) {
        let root = self.scratch.join(format!("include-{index}"));
        let text = relocate_directives(edited.text.clone(), captured, &root.to_string_lossy());
        let name = edited
            .path
            .to_string_lossy()
            .replace(|it: char| it.is_control() || "\"\\".contains(it), "_");
        unit.code = [format!("#line 1 \"{name}\"\n").as_bytes(), &text].concat();
        let directory = edited.path.parent().map(|it| it.to_string_lossy().into_owned());
        unit.options += &replace_paths(" -I .", &|_, _| directory.clone());
    }

    /// A binary runs only on its own driver, so elsewhere the program that it came from is built.
    fn choose_program(&self) -> Result<&Program, Outcome> {
        let (device, captured) =
            (DeviceIdentity::query(self.context.device), &self.captured.manifest.device);
        let program = &self.launch.program;
        let is_replaced = self.edited.is_some() && program.units.len() == 1;
        match &self.launch.origin {
            _ if program.units.iter().all(|unit| unit.kind != CodeKind::Binary) => Ok(program),
            Some(origin) if device != *captured || is_replaced => Ok(origin),
            _ if device.platform == captured.platform || is_replaced => Ok(program),
            _ => {
                let text = format!(
                    "its program is a binary for {} ({})",
                    captured.name, captured.platform
                );
                Err(Outcome::new(Verdict::CannotRun, &text))
            }
        }
    }

    fn build_unit(
        &self,
        kind: CodeKind,
        relocated: &RelocatedUnit,
        unit: &Unit,
        is_linked: bool,
    ) -> Result<OwnedObject<'static>, Outcome> {
        let create = |code| {
            self.context.create_program(code).map_err(Outcome::from_status("create the program"))
        };
        let (code, options) = (&relocated.code[..], &relocated.options);
        let (program, options) = match kind {
            // Differences are shown by the parameters' names and types.
            CodeKind::Source => {
                (create(ProgramCode::Source(code))?, format!("{options} -cl-kernel-arg-info"))
            }
            CodeKind::Il => {
                if self
                    .context
                    .device
                    .query_text(cl::CL_DEVICE_IL_VERSION)
                    .unwrap_or_default()
                    .is_empty()
                {
                    return Err(Outcome::new(
                        Verdict::CannotRun,
                        "its program is IL, which the device does not support",
                    ));
                }
                (create(ProgramCode::Il(code))?, options.clone())
            }
            CodeKind::Binary => (create(ProgramCode::Binary(code))?, options.clone()),
        };
        for constant in unit.specialization_constants.iter().filter(|_| kind == CodeKind::Il) {
            let result = program.as_ref().set_specialization_constant(constant.id, &constant.bytes);
            result.map_err(Outcome::from_status("set a specialization constant"))?;
        }
        let mut headers = Vec::new();
        for (name, source) in &relocated.embedded_headers {
            headers.push((create(ProgramCode::Source(source))?, to_c_string(name)));
        }
        let (headers, names): (Vec<_>, Vec<_>) =
            headers.iter().map(|(it, name)| (it.as_ref(), name.as_c_str())).unzip();
        let result = match (is_linked, kind) {
            (false, _) => program.as_ref().build(&[], Some(&to_c_string(&options))),
            (true, CodeKind::Binary) => Ok(()),
            (true, _) => {
                program.as_ref().compile(&[], Some(&to_c_string(&options)), &headers, &names)
            }
        };
        result.map_err(|status| {
            self.describe_build_error("build the program", status, program.as_ref())
        })?;
        Ok(program)
    }

    fn describe_build_error(&self, action: &str, status: Status, program: ObjectRef) -> Outcome {
        let log = program.for_device(self.context.device).query_text(cl::CL_PROGRAM_BUILD_LOG);
        let log = log.unwrap_or_default();
        let mut lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
        lines.drain(..lines.iter().position(|line| line.contains("error")).unwrap_or(0));
        lines.truncate(MAX_LOG_LINE_COUNT);
        let text =
            format!("cannot {action}: {}\n{}", Group::describe_status(status), lines.join("\n"));
        Outcome::new(Verdict::CannotRun, &text)
    }
}

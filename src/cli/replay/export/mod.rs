//! Writes each launch as a C program with its data. The program calls the functions of `replay.h`.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clshim::api::{AllocationKind, ImageLayout};
use clshim::format::capture::{Argument, Blob, CodeKind, Launch, Program, Storage};

use super::execution::ACCESS_FLAGS;
use super::program::relocate_unit;
use super::reader::CapturedLaunch;
use crate::formats::print_message;
use crate::units::format_count;

const SUPPORT_HEADER: &str = include_str!("replay.h");
/// The longest string literal that C99 guarantees.
const MAX_LITERAL_BYTES: usize = 4095;
const PROLOGUE: &str = "\
/* Runs one kernel launch, and compares its outputs with the captured ones. In this directory:
 *
 *     cc replay.c -o replay -lOpenCL && ./replay [PLATFORM_INDEX [DEVICE_INDEX]]
 *
 * The exit status is 0 if they are equal, 1 if they differ, and 2 after an error. */
#include \"replay.h\"

int main(int argc, char **argv) {
";

/// Creates a subdirectory of `directory` for each launch.
pub fn export_launches(launches: &[CapturedLaunch], directory: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    let describe = |path: &Path| format!("cannot create {}", path.display());
    builder.mode(0o700).recursive(true).create(directory).with_context(|| describe(directory))?;
    let mut count = 0;
    for captured in launches {
        let Some(launch) = &captured.manifest.launch else {
            print_message(&format!(
                "{} was not captured, and is not exported",
                captured.get_name()
            ));
            continue;
        };
        // An existing directory is an error, so that no file is overwritten.
        let directory = &directory.join(captured.get_name());
        builder.recursive(false).create(directory).with_context(|| describe(directory))?;
        export_launch(captured, launch, directory)
            .inspect_err(|_| drop(fs::remove_dir_all(directory)))?;
        count += 1;
    }
    ensure!(count > 0, "the capture has no launch to export");
    print_message(&format!(
        "exported {} to {}, with the application's kernels and data; each replay.c says how to build it",
        format_count(count, "launch"),
        directory.display()
    ));
    Ok(())
}

/// Writes the program and its data to `directory`, which exists.
pub fn export_launch(captured: &CapturedLaunch, launch: &Launch, directory: &Path) -> Result<()> {
    Exporter { captured, directory, lines: Vec::new() }.write_launch(launch)
}

/// Returns a C expression for `bytes` and a terminator. Escaping `?` prevents trigraphs.
fn quote(bytes: impl AsRef<[u8]>) -> String {
    if bytes.as_ref().len() > MAX_LITERAL_BYTES {
        let elements: String = bytes.as_ref().iter().map(|byte| format!("{byte}, ")).collect();
        return format!("((const char *)(const unsigned char[]){{{elements}0}})");
    }
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.as_ref().iter().map(escape).collect::<String>())
}

fn format_sizes(sizes: Option<&[u64]>) -> String {
    let format =
        |sizes: &[u64]| sizes.iter().map(|size| format!("{size}u")).collect::<Vec<_>>().join(", ");
    sizes.map_or("NULL".into(), |sizes| format!("(size_t[]){{{}}}", format(sizes)))
}

fn format_layout(layout: ImageLayout) -> String {
    let ImageLayout {
        image_type, channel_order, channel_type, extent: [x, y, z], row_pitch, ..
    } = layout;
    format!(
        "(image_layout){{{image_type:#x}, {{{channel_order:#x}, {channel_type:#x}}}, {{{x}, {y}, {z}}}, {row_pitch}}}"
    )
}

struct Exporter<'a> {
    captured: &'a CapturedLaunch,
    directory: &'a Path,
    /// The statements of `main`.
    lines: Vec<String>,
}

impl Exporter<'_> {
    fn write_launch(mut self, launch: &Launch) -> Result<()> {
        let manifest = &self.captured.manifest;
        let device = format!(
            "{} ({}, driver {})",
            manifest.device.name, manifest.device.platform, manifest.device.driver_version
        );
        self.lines.push(format!("open_device(argc, argv, {});", quote(device)));
        // Source is of more use than a binary that was built from it.
        self.write_program(launch.origin.as_ref().unwrap_or(&launch.program))?;
        self.lines.push(format!(
            "cl_kernel kernel = create_kernel(program, {});",
            quote(&manifest.kernel)
        ));
        self.write_memories(launch)?;
        launch
            .arguments
            .iter()
            .enumerate()
            .for_each(|(index, argument)| self.write_argument(index, argument));
        let sizes = [
            launch.global_offset.as_deref(),
            Some(&launch.global_size),
            launch.local_size.as_deref(),
        ];
        let (dimension_count, sizes) =
            (launch.global_size.len(), sizes.map(format_sizes).join(", "));
        self.lines.push(format!("run_kernel(kernel, {dimension_count}, {sizes});"));
        self.lines.push(format!("return compare_outputs({});", u8::from(launch.has_outputs())));
        let body: String = self.lines.iter().map(|line| format!("  {line}\n")).collect();
        self.write_file("replay.c", format!("{PROLOGUE}{body}}}\n").as_bytes())?;
        self.write_file("replay.h", SUPPORT_HEADER.as_bytes())
    }

    fn write_file(&self, name: &str, contents: &[u8]) -> Result<()> {
        let path = self.directory.join(name);
        fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))
    }

    fn write_blob(&self, name: &str, blob: &Blob) -> Result<()> {
        let path = self.directory.join(name);
        let describe = || format!("cannot write {}", path.display());
        let mut file = File::create(&path).with_context(describe)?;
        self.captured.visit_chunks(blob, |_, chunk| file.write_all(chunk).with_context(describe))
    }

    fn write_program(&mut self, program: &Program) -> Result<()> {
        self.lines.push(format!("cl_program units[{}];", program.units.len()));
        for (index, unit) in program.units.iter().enumerate() {
            let root = format!("include-{index}");
            let relocated = relocate_unit(self.captured, unit, &self.directory.join(&root), &root)?;
            let (function, extension) = match unit.kind {
                CodeKind::Source => ("load_source", "cl"),
                CodeKind::Il => ("load_il", "spv"),
                CodeKind::Binary => ("load_binary", "bin"),
            };
            let name = format!("program-{index}.{extension}");
            self.write_file(&name, &relocated.code)?;
            self.lines.push(format!("units[{index}] = {function}(\"{name}\");"));
            for constant in &unit.specialization_constants {
                let (id, size, value) = (constant.id, constant.bytes.len(), quote(&constant.bytes));
                self.lines.push(format!("CHECK(clSetProgramSpecializationConstant(units[{index}], {id}u, {size}, {value}));"));
            }
            let (mut headers, mut names) = (String::new(), String::new());
            for (number, (name, source)) in relocated.embedded_headers.iter().enumerate() {
                let file_name = format!("program-{index}-header-{number}.h");
                self.write_file(&file_name, source)?;
                headers += &format!("load_source(\"{file_name}\"), ");
                names += &format!("{}, ", quote(name));
            }
            let (options, count) = (quote(&relocated.options), relocated.embedded_headers.len());
            self.lines.extend(match (&program.link_options, unit.kind) {
                (None, _) => Some(format!("cl_program program = build_program(units[0], {options});")),
                (_, CodeKind::Binary) => None,
                _ => Some(format!(
                    "compile_program(units[{index}], {options}, {count}, (cl_program[]){{{headers}NULL}}, \
                     (const char *[]){{{names}NULL}});"
                )),
            });
        }
        if let Some(options) = &program.link_options {
            let (count, options) = (program.units.len(), quote(options));
            self.lines
                .push(format!("cl_program program = link_program({count}, units, {options});"));
        }
        Ok(())
    }

    fn write_memories(&mut self, launch: &Launch) -> Result<()> {
        for (index, memory) in launch.memories.iter().enumerate() {
            self.write_blob(&format!("memory-{index}-before.bin"), &memory.before)?;
            if let Some(after) = &memory.after {
                self.write_blob(&format!("memory-{index}-after.bin"), after)?;
            }
            let size = memory.before.size;
            let call = match memory.storage {
                Storage::Buffer { flags } => {
                    format!("add_buffer({size}, {:#x})", flags & ACCESS_FLAGS)
                }
                Storage::Image { flags, layout } => {
                    format!(
                        "add_image({size}, {:#x}, {})",
                        flags & ACCESS_FLAGS,
                        format_layout(layout)
                    )
                }
                Storage::Allocation { allocation_kind, flags, address } => {
                    let function = match allocation_kind {
                        AllocationKind::Svm => "NULL",
                        AllocationKind::UsmHost => "\"clHostMemAllocINTEL\"",
                        AllocationKind::UsmDevice => "\"clDeviceMemAllocINTEL\"",
                        AllocationKind::UsmShared => "\"clSharedMemAllocINTEL\"",
                    };
                    format!("add_allocation({size}, {flags:#x}, {address:#x}, {function})")
                }
            };
            self.lines.push(format!("{call}; /* memory {index} */"));
        }
        Ok(())
    }

    fn write_argument(&mut self, index: usize, argument: &Argument) {
        let set_memory = |object: String| format!("set_memory(kernel, {index}, {object});");
        self.lines.push(match *argument {
            Argument::Value { ref bytes } => {
                format!("set_value(kernel, {index}, {}, {});", bytes.len(), quote(bytes))
            }
            Argument::Local { size } => {
                format!("CHECK(clSetKernelArg(kernel, {index}, {size}u, NULL));")
            }
            Argument::Buffer { memory, offset, size, flags, image } => {
                let flags = flags & ACCESS_FLAGS;
                let buffer = match (image, offset) {
                    (Some(_), 0) => format!("memories[{memory}].object"),
                    _ => format!("get_buffer({memory}, {offset}, {size}, {flags:#x})"),
                };
                let create_image = |layout| {
                    format!("create_image({flags:#x}, {}, {buffer})", format_layout(layout))
                };
                set_memory(image.map_or(buffer.clone(), create_image))
            }
            Argument::Image { memory } => set_memory(format!("memories[{memory}].object")),
            Argument::Sampler { normalized_coordinates, addressing_mode, filter_mode } => format!(
                "set_sampler(kernel, {index}, {}, {addressing_mode:#x}, {filter_mode:#x});",
                u8::from(normalized_coordinates)
            ),
            Argument::Pointer { memory, offset } => {
                format!("set_pointer(kernel, {index}, {memory}, {offset});")
            }
        });
    }
}

//! ELF files, in which each vendor lists kernels in its own way.

use anyhow::{Context, Result, ensure};
use clshim::binary::Format;
use clshim::binary::elf::{Elf, ElfKind};
use object::{Object, ObjectSymbol, SymbolFlags};
use rmpv::Value;
use yaml_rust2::parser::{Event, Parser};

use super::contents::{Contents, Kernel};

/// In a symbol's `st_other`, this marks a CUDA kernel.
const CUDA_ENTRY: u8 = 0x10;
/// The type of a kernel's symbol in AMD's code objects up to version 2.
const STT_AMDGPU_HSA_KERNEL: u8 = 10;
/// The types of the note with YAML in code object version 2, and with MessagePack after that.
const AMD_YAML_NOTE: usize = 10;
const AMD_METADATA_NOTE: usize = 32;

pub fn read_elf(bytes: &[u8], kind: ElfKind) -> Result<Contents<'_>> {
    let elf = Elf::new(bytes).context("its header has no valid class and byte order")?;
    ensure!(bytes.len() as u64 >= 40 + 3 * elf.word_size, "it ends inside its header");
    let section =
        |index| elf.section(index).with_context(|| format!("section {index} is outside the file"));
    let sections: Vec<_> =
        (0..elf.section_count().unwrap_or(0)).map(section).collect::<Result<_>>()?;

    let mut contents = Contents::default();
    let order = if elf.is_big_endian { "big" } else { "little" };
    contents.add_property("class", format!("{}-bit, {order}-endian", 8 * elf.word_size));
    contents.add_property("type", format_file_type(elf.file_type().unwrap_or(0)));
    contents.add_property("machine", format_machine(elf.machine().unwrap_or(0)));
    contents.kernels = match (elf.find_section(b".ze_info"), kind) {
        (Some(info), _) => Some(read_yaml_kernels(info).context("in .ze_info")?),
        (_, ElfKind::AmdGpu) => read_amd_metadata(elf.find_section(b".note").unwrap_or_default())?,
        _ => None,
    };
    if contents.kernels.is_none() {
        contents.kernels = find_kernel_symbols(bytes, kind);
        if contents.kernels.is_some() {
            contents
                .add_property("note", "required work-group sizes are not read from this format");
        }
    }
    if contents.kernels.is_none() && kind == ElfKind::IntelOpenCl {
        let find_section = |matches_format: fn(Format) -> bool| {
            sections.iter().position(|section| {
                matches_format(Format::from_bytes(&section.bytes[..section.bytes.len().min(4)]))
            })
        };
        let il = find_section(|format| matches!(format, Format::SpirV | Format::LlvmBitcode));
        if let Some(index) = il.or_else(|| find_section(|format| matches!(format, Format::Elf(_))))
        {
            contents.parts.push((format!("section {index}"), sections[index].bytes));
        }
    }
    Ok(contents)
}

fn format_file_type(file_type: u64) -> String {
    match file_type {
        1 | 0xFF02 | 0xFF11 => "object".into(),
        2 | 0xFF04 | 0xFF12 => "executable".into(),
        3 | 0xFF13 => "shared object".into(),
        0xFF01 => "source".into(),
        0xFF03 => "library".into(),
        0xFF05 => "debug information".into(),
        _ => format!("{file_type:#x}"),
    }
}

fn format_machine(machine: u64) -> String {
    let name = match machine {
        0 => "none",
        3 => "x86",
        20 | 21 => "PowerPC",
        40 => "Arm",
        62 => "x86-64",
        183 => "AArch64",
        190 => "NVIDIA GPU",
        205 => "Intel GPU",
        224 => "AMD GPU",
        243 => "RISC-V",
        _ => return machine.to_string(),
    };
    name.into()
}

/// Reads Intel's or AMD's YAML as events, since building a tree would copy every alias.
fn read_yaml_kernels(yaml: &[u8]) -> Result<Vec<Kernel>> {
    let yaml = String::from_utf8_lossy(yaml);
    let mut parser = Parser::new_from_str(yaml.trim_end_matches('\0'));
    let mut kernels: Vec<Kernel> = Vec::new();
    // For each open mapping its current key, if one has been read; for each open list, `-`.
    let mut path: Vec<Option<String>> = Vec::new();
    loop {
        let keys: Vec<_> = path.iter().take(6).map(Option::as_deref).collect();
        match (parser.next_token()?.0, &keys[..]) {
            (Event::StreamEnd, _) => return Ok(kernels),
            (Event::MappingStart(..), keys) => {
                let is_kernel = matches!(keys, [Some("kernels" | "Kernels"), Some("-")]);
                kernels.extend(is_kernel.then(Kernel::default));
                path.push(None);
                continue;
            }
            (Event::SequenceStart(..), _) => {
                path.push(Some("-".into()));
                continue;
            }
            (Event::MappingEnd | Event::SequenceEnd, _) => drop(path.pop()),
            (Event::Scalar(key, ..), _) if path.last() == Some(&None) => {
                path.pop();
                path.push(Some(key));
                continue;
            }
            (Event::Scalar(value, ..), [Some("kernels" | "Kernels"), _, keys @ ..]) => {
                match (kernels.last_mut(), keys) {
                    (Some(kernel), [Some("name" | "Name")]) => kernel.name = value,
                    // Both may be there, and then they agree.
                    (
                        Some(kernel),
                        [
                            _,
                            Some(
                                "required_work_group_size"
                                | "reqd_work_group_size"
                                | "ReqdWorkGroupSize",
                            ),
                            _,
                        ],
                    ) => {
                        kernel.required_size.extend((value != "0").then_some(value));
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        // A value is complete, so that a mapping's next scalar is a key.
        if let Some(key) = path.last_mut().filter(|key| key.as_deref() != Some("-")) {
            *key = None;
        }
    }
}

/// Reads the kernels from AMD's metadata note.
fn read_amd_metadata(mut notes: &[u8]) -> Result<Option<Vec<Kernel>>> {
    while let Some((header, rest)) = notes.split_first_chunk::<12>() {
        let fields = header.as_chunks().0;
        let [name_size, size, kind] =
            [0, 1, 2].map(|index| u32::from_le_bytes(fields[index]) as usize);
        let body = rest.get(name_size.next_multiple_of(4)..).unwrap_or_default();
        let mut note = body.get(..size).context("a note extends past its section")?;
        // Older compilers wrote other formats with this type. Their symbols name the kernels.
        if kind == AMD_YAML_NOTE
            && let Ok(kernels) = read_yaml_kernels(note)
            && !kernels.is_empty()
        {
            return Ok(Some(kernels));
        }
        if kind == AMD_METADATA_NOTE {
            let metadata = rmpv::decode::read_value_with_max_depth(&mut note, 32)?;
            // Some assemblers write the length of a long array in the wrong byte order.
            let has_names = |kernels: &&Vec<Value>| kernels.iter().all(|it| it[".name"].is_str());
            return Ok(metadata["amdhsa.kernels"]
                .as_array()
                .filter(has_names)
                .map(|kernels| kernels.iter().map(read_amd_kernel).collect()));
        }
        notes = body.get(size.next_multiple_of(4)..).unwrap_or_default();
    }
    Ok(None)
}

fn read_amd_kernel(kernel: &Value) -> Kernel {
    let size = kernel[".reqd_workgroup_size"].as_array().into_iter().flatten();
    Kernel::new(kernel[".name"].as_slice().unwrap_or_default(), size.filter_map(Value::as_u64))
}

/// Finds kernels by their symbols: NVIDIA's, AMD's, and those that PoCL compiles for a CPU.
fn find_kernel_symbols(bytes: &[u8], kind: ElfKind) -> Option<Vec<Kernel>> {
    let file = object::File::parse(bytes).ok()?;
    // A stripped file has only dynamic symbols.
    let symbols =
        if file.symbol_table().is_some() { file.symbols() } else { file.dynamic_symbols() };
    let kernels = symbols.filter_map(|symbol| match (kind, symbol.flags()) {
        (ElfKind::Cuda, SymbolFlags::Elf { st_other, .. }) => {
            symbol.name().ok().filter(|_| st_other.0 & CUDA_ENTRY != 0)
        }
        (ElfKind::AmdGpu, SymbolFlags::Elf { st_info, .. }) => match st_info.0 & 0xF {
            STT_AMDGPU_HSA_KERNEL => symbol.name().ok(),
            _ => symbol.name().ok()?.strip_suffix(".kd"),
        },
        _ => symbol.name().ok()?.strip_prefix("_pocl_kernel_")?.strip_suffix("_workgroup"),
    });
    Some(kernels.map(|name| Kernel::new(name.as_bytes(), [])).collect::<Vec<_>>())
        .filter(|kernels| !kernels.is_empty())
}

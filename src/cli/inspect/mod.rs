//! `clshim inspect`: identifies a device binary, and lists its kernels.

mod bitcode;
mod bitstream;
mod contents;
mod elf;
mod source;
mod spirv;
mod text;

use std::fs::File;
use std::io::{Read, Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clshim::binary::Format;
use clshim::binary::pocl::PoclBinary;
use clshim::format::text::to_printable;
use clshim::sys::file_access::decode_text;
use contents::{Contents, Kernel, is_program};
use object::read::archive::ArchiveFile;

const MAX_FILE_BYTES: u64 = 1 << 30;
/// Enough to identify any file.
const PREFIX_BYTES: u64 = 1 << 17;
/// Archives and ELF files hold other binaries.
const MAX_DEPTH: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    /// SPIR-V, LLVM bitcode, ELF, an archive, PTX, a PoCL binary, or OpenCL C source
    file: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let name = args.file.display();
    let bytes = read_file(&args.file).with_context(|| format!("cannot read {name}"))?;
    let bytes = decode_text(&bytes);
    ensure!(!bytes.is_empty(), "{name} is empty");
    let format = Format::from_bytes(&bytes);
    ensure!(
        is_program(format),
        "{name} is not a device program: it is {}, and not SPIR-V, LLVM bitcode, ELF, an archive, \
         PTX, a PoCL binary or OpenCL C source",
        match (format, bytes.iter().position(|&byte| byte == 0)) {
            (Format::Text, _) => "text".into(),
            (_, Some(index)) if Format::from_bytes(&bytes[..index]) == Format::Source => {
                format!("source with a NUL character at byte {index}")
            }
            _ => format!("data that begins with {:02x?}", &bytes[..bytes.len().min(8)]),
        }
    );
    let mut lines = Vec::new();
    describe_binary(&bytes, 0, &mut lines)
        .with_context(|| format!("{name} ({}) is truncated or damaged", format.name()))?;
    lines.iter().try_for_each(|line| writeln!(stdout(), "{}", to_printable(line.as_bytes())))?;
    Ok(ExitCode::SUCCESS)
}

/// Reads all of a device program, but only the prefix of any other file.
fn read_file(path: &Path) -> Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    (&file).take(PREFIX_BYTES).read_to_end(&mut bytes)?;
    if is_program(Format::from_bytes(&decode_text(&bytes))) {
        ensure!(file.metadata()?.len() <= MAX_FILE_BYTES, "it is larger than 1 GiB");
        file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "it is larger than 1 GiB");
    }
    Ok(bytes)
}

/// Appends the description of `bytes` and of its parts to `lines`.
fn describe_binary(bytes: &[u8], depth: usize, lines: &mut Vec<String>) -> Result<()> {
    ensure!(depth <= MAX_DEPTH, "its parts are nested more than {MAX_DEPTH} deep");
    let (format, indent) = (Format::from_bytes(bytes), "  ".repeat(depth));
    let contents = match format {
        Format::SpirV => spirv::read_module(bytes)?,
        Format::LlvmBitcode => bitcode::read_module(bytes)?,
        Format::Elf(kind) => elf::read_elf(bytes, kind)?,
        Format::Archive => read_archive(bytes)?,
        Format::Pocl => read_pocl_binary(bytes)?,
        Format::Ptx => text::read_ptx(bytes)?,
        Format::Source => source::read_source(bytes),
        Format::IntelPatchTokens | Format::Text | Format::Unknown => Contents::default(),
    };
    contents.describe(format, &indent, lines);
    for (name, part) in contents.parts {
        lines.push(format!("{indent}{name}:"));
        describe_binary(part, depth + 1, lines).context(name)?;
    }
    Ok(())
}

fn read_pocl_binary(bytes: &[u8]) -> Result<Contents<'_>> {
    let PoclBinary { version, kernels } = PoclBinary::parse(bytes).map_err(anyhow::Error::msg)?;
    let kernels = kernels.map(|it| it.into_iter().map(|(name, size)| Kernel::new(name, size)));
    let mut contents = Contents { kernels: kernels.map(Iterator::collect), ..Contents::default() };
    contents.add_property("version", version);
    Ok(contents)
}

fn read_archive(bytes: &[u8]) -> Result<Contents<'_>> {
    let mut contents = Contents::default();
    for member in ArchiveFile::parse(bytes)?.members() {
        let member = member?;
        let name = format!("member {}", String::from_utf8_lossy(member.name()));
        contents.parts.push((name, member.data(bytes)?));
    }
    contents.add_property("members", contents.parts.len());
    Ok(contents)
}

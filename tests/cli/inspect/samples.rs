//! Device programs with two kernels: `tiled`, which requires 8 x 4 x 1, and `plain`.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Run, TestEnvironment, build_program};

pub const SOURCE: &str = "// kernel void hidden() {}
#define SIZE 8 \\
  kernel void continued() {}
kernel void tiled(global int *a);
int twice(int n) { return 2 * n + '{'; }
__attribute__((reqd_work_group_size(8, 4, 1))) __kernel void tiled(global int *a) { *a = twice(1); }
kernel /* } */ void __attribute__((vec_type_hint(float4))) plain() {}
";

pub const PTX: &str = "//\n// .entry hidden\n.version 7.0\n.target sm_70\n.address_size 64
.func helper() { ret; }
.visible .entry tiled(.param .u64 a)\n.reqntid 8, 4\n{ { ret; } }
.entry plain() .maxntid 64, 1, 1 { ret; }\n\0";

pub const ZE_INFO: &str = "---
version: '1.40'
kernels:
  - name: tiled
    user_attributes:
      reqd_work_group_size: [ 8, 4, 1 ]
    execution_env:
      required_work_group_size: [ 8, 4, 1 ]
    payload_arguments:
      - { name: inner, offset: 0 }
  - execution_env: { simd_size: 16 }
    name: plain
functions:
  - name: helper
...
";

const SPIRV: &str = r#"OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %tiled "tiled"
OpEntryPoint Kernel %plain "plain"
SIZE
OpExecutionMode %plain LocalSizeHint 2 2 2
%void = OpTypeVoid
%uint = OpTypeInt 32 0
%eight = OpConstant %uint 8
%four = OpConstant %uint 4
%one = OpConstant %uint 1
%type = OpTypeFunction %void
%tiled = OpFunction %void None %type
%first = OpLabel
OpReturn
OpFunctionEnd
%plain = OpFunction %void None %type
%second = OpLabel
OpReturn
OpFunctionEnd"#;

pub fn assemble_spirv(by_id: bool) -> Vec<u8> {
    let size = match by_id {
        true => "OpExecutionModeId %tiled LocalSizeId %eight %four %one",
        false => "OpExecutionMode %tiled LocalSize 8 4 1",
    };
    let environment = TestEnvironment::new();
    fs::write(environment.path("in"), SPIRV.replace("SIZE", size)).unwrap();
    let arguments = ["--target-env", "spv1.2", "in", "-o", "out"];
    Command::new("spirv-as").args(arguments).current_dir(environment.path("")).succeed();
    fs::read(environment.path("out")).unwrap()
}

pub static POCL: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let environment = TestEnvironment::with_pocl();
    environment.command(build_program("save_binary")).args([SOURCE, "out"]).succeed();
    fs::read(environment.path("out")).unwrap()
});

/// The module inside PoCL's binary, where it follows its length.
pub fn extract_bitcode() -> Vec<u8> {
    let start = POCL.windows(4).position(|magic| magic == b"BC\xC0\xDE").unwrap();
    let length = u32::from_le_bytes(POCL[start - 4..start].try_into().unwrap());
    POCL[start..][..length as usize].to_vec()
}

#[derive(Clone, Copy)]
pub struct Elf {
    pub bits: usize,
    pub is_big_endian: bool,
    pub file_type: usize,
    pub machine: usize,
}

impl Elf {
    pub const PLAIN: Elf = Elf { bits: 64, is_big_endian: false, file_type: 1, machine: 62 };

    /// A file with this one section, besides the empty first and the names.
    pub fn build_with_section(self, name: &str, contents: &[u8]) -> Vec<u8> {
        let (word_size, names) = (self.bits / 8, format!("\0{name}\0"));
        let (header, entry) = (40 + 3 * word_size, 16 + 6 * word_size);
        let table = header + contents.len() + names.len();
        let mut file =
            vec![0x7F, b'E', b'L', b'F', word_size as u8 / 4, 1 + u8::from(self.is_big_endian), 1];
        file.resize(16, 0);
        self.write_integers(&mut file, &[self.file_type, self.machine], 2);
        self.write_integers(&mut file, &[1], 4);
        self.write_integers(&mut file, &[0, 0, table], word_size);
        self.write_integers(&mut file, &[0, 0, header, 0, 0, entry, 3, 2], 2);
        file.extend([contents, names.as_bytes()].concat());
        let sections = [
            (0, 0, 0, 0),
            (1, 1, header, contents.len()),
            (0, 3, table - names.len(), names.len()),
        ];
        for (name, kind, offset, size) in sections {
            self.write_integers(&mut file, &[name, kind], 4);
            self.write_integers(&mut file, &[0, 0, offset, size], word_size);
            file.resize(file.len() + 8 + 2 * word_size, 0);
        }
        file
    }

    fn write_integers(self, file: &mut Vec<u8>, numbers: &[usize], size: usize) {
        for number in numbers.iter().map(|&number| number as u64) {
            match self.is_big_endian {
                true => file.extend(&number.to_be_bytes()[8 - size..]),
                false => file.extend(&number.to_le_bytes()[..size]),
            }
        }
    }
}

pub fn create_zebin() -> Vec<u8> {
    Elf { file_type: 0xFF12, ..Elf::PLAIN }.build_with_section(".ze_info", ZE_INFO.as_bytes())
}

pub fn create_amd_elf() -> Vec<u8> {
    let metadata = b"\x81\xAEamdhsa.kernels\x92\
        \x82\xA5.name\xA5tiled\xB4.reqd_workgroup_size\x93\x08\x04\x01\x81\xA5.name\xA5plain";
    let header = [7, metadata.len() as u32, 32].map(u32::to_le_bytes);
    let note = [header.as_flattened(), b"AMDGPU\0\0", metadata].concat();
    Elf { machine: 224, ..Elf::PLAIN }.build_with_section(".note", &note)
}

pub fn create_archive(member: &[u8]) -> Vec<u8> {
    let header = format!("!<arch>\n{:48}{:<10}`\n", "gpu/", member.len());
    [header.as_bytes(), member].concat()
}

/// One of each format that has a list of kernels, with the format's name.
pub static ALL: LazyLock<Vec<(&str, Vec<u8>)>> = LazyLock::new(|| {
    let intel = Elf { file_type: 0xFF04, ..Elf::PLAIN };
    let swapped = assemble_spirv(true)
        .chunks(4)
        .flat_map(|word_size| word_size.iter().rev().copied())
        .collect();
    let wrapper = [0x0B17_C0DE, 0, 20, extract_bitcode().len() as u32, 0].map(u32::to_le_bytes);
    vec![
        ("SPIR-V", assemble_spirv(false)),
        ("SPIR-V", swapped),
        ("LLVM bitcode", extract_bitcode()),
        ("LLVM bitcode", [wrapper.as_flattened(), &extract_bitcode()].concat()),
        ("PoCL binary", POCL.clone()),
        ("Intel zebin ELF", create_zebin()),
        ("Intel OpenCL ELF", intel.build_with_section("SPIRV Object", &assemble_spirv(false))),
        ("AMD GPU ELF", create_amd_elf()),
        ("archive", create_archive(&create_zebin())),
        ("PTX", PTX.into()),
        ("OpenCL C source", SOURCE.into()),
        ("OpenCL C source", format!("\u{FEFF}{}", SOURCE.replace('\n', "\r\n")).into()),
    ]
});

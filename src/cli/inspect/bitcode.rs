//! LLVM modules. Values and metadata have no ids in the file: they are counted as they appear.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};

use super::bitstream::{self, Visitor};
use super::contents::{Contents, Kernel};

const MODULE: u64 = 8;
const CONSTANTS: u64 = 11;
const FUNCTION: u64 = 12;
const IDENTIFICATION: u64 = 13;
const VALUE_NAMES: u64 = 14;
const METADATA: u64 = 15;
const ATTACHMENTS: u64 = 16;
const METADATA_KINDS: u64 = 22;
const STRINGS: u64 = 23;

/// The calling conventions of kernels for NVIDIA, SPIR and AMD.
const KERNEL_CONVENTIONS: [u64; 3] = [71, 76, 91];

#[derive(Default)]
struct Module<'a> {
    contents: Contents<'a>,
    version: Option<u64>,
    strings: Option<&'a [u8]>,
    value_count: u64,
    integers: HashMap<u64, u64>,
    /// Before version 2, the names of values.
    names: HashMap<u64, String>,
    /// Those with a body, in the order of their bodies.
    functions: Vec<Function>,
    bodies_read: usize,
    kinds: HashMap<u64, String>,
    metadata_count: u64,
    metadata: HashMap<u64, Metadata>,
    /// Inside a function: the count before the function's own metadata.
    module_metadata_count: Option<u64>,
    has_old_kernel_list: bool,
}

#[derive(Default)]
struct Function {
    value: u64,
    /// Its start and length among the strings.
    name: (usize, usize),
    is_kernel: bool,
    required_size: Vec<u64>,
}

enum Metadata {
    Value(u64),
    /// Each element is an id plus one.
    Node(Vec<u64>),
}

pub fn read_module(bytes: &[u8]) -> Result<Contents<'_>> {
    let mut module = Module::default();
    bitstream::read_blocks(
        strip_wrapper(bytes).context("its wrapper points outside the file")?,
        &mut module,
    )?;
    let version = module.version.context("it ends before its module")?;
    ensure!(version < 2 || module.strings.is_some(), "it ends before its names");
    let kernel = |function: &Function| {
        let (start, length) = function.name;
        let name = match module.strings {
            Some(strings) => strings.get(start..).and_then(|rest| rest.get(..length)),
            None => module.names.get(&function.value).map(String::as_bytes),
        };
        Ok(Kernel::new(name.context("a kernel has no name")?, function.required_size.clone()))
    };
    let kernels = module.functions.iter().filter(|function| function.is_kernel).map(kernel);
    let mut kernels: Vec<Kernel> = kernels.collect::<Result<_>>()?;
    // Newer compilers add a callable copy of each kernel, with the same metadata.
    kernels.retain(|kernel| !kernel.name.starts_with("__clang_ocl_kern_imp_"));
    module.contents.kernels = Some(kernels);
    if module.has_old_kernel_list && version < 2 {
        module.contents.add_property(
            "note",
            "required work-group sizes are not read from SPIR 1.2's metadata",
        );
    }
    Ok(module.contents)
}

fn strip_wrapper(bytes: &[u8]) -> Option<&[u8]> {
    let field = |index: usize| Some(u32::from_le_bytes(*bytes.as_chunks().0.get(index)?) as usize);
    if bytes.starts_with(b"BC") { Some(bytes) } else { bytes.get(field(2)?..)?.get(..field(3)?) }
}

fn decode_string(characters: &[u64]) -> String {
    String::from_utf8_lossy(&characters.iter().map(|&c| c as u8).collect::<Vec<_>>()).into_owned()
}

impl<'a> Visitor<'a> for Module<'a> {
    fn enter_block(&mut self, block: u64) -> bool {
        match (block, self.module_metadata_count) {
            (FUNCTION, None) => {
                self.module_metadata_count = Some(self.metadata_count);
                true
            }
            (METADATA | ATTACHMENTS, Some(_)) => true,
            (_, Some(_)) => false,
            (MODULE, _) => self.version.is_none(),
            _ => matches!(
                block,
                CONSTANTS | IDENTIFICATION | VALUE_NAMES | METADATA | METADATA_KINDS | STRINGS
            ),
        }
    }

    fn leave_block(&mut self, block: u64) {
        if let (FUNCTION, Some(count)) = (block, self.module_metadata_count) {
            (self.metadata_count, self.module_metadata_count) = (count, None);
            self.bodies_read += 1;
        }
    }

    fn visit_record(&mut self, block: u64, code: u64, operands: &[u64], blob: &'a [u8]) {
        match (block, code, operands) {
            (IDENTIFICATION, 1, producer) => {
                self.contents.add_property("producer", decode_string(producer))
            }
            (MODULE, 1, &[version]) => self.version = Some(version),
            (MODULE, 2, triple) => self.contents.add_property("target", decode_string(triple)),
            (MODULE, 8, _) => self.add_function(operands),
            // Variables and aliases.
            (MODULE, 7 | 9 | 14 | 15, _) => self.value_count += 1,
            // The type of the constants that follow.
            (CONSTANTS, 1, _) => {}
            (CONSTANTS, ..) => {
                if let (4, [signed]) = (code, operands) {
                    self.integers.insert(self.value_count, signed >> 1);
                }
                self.value_count += 1;
            }
            (VALUE_NAMES, 1, [value, name @ ..]) | (VALUE_NAMES, 3, [value, _, name @ ..]) => {
                self.names.insert(*value, decode_string(name));
            }
            (METADATA | METADATA_KINDS, 6, [kind, name @ ..]) => {
                drop(self.kinds.insert(*kind, decode_string(name)))
            }
            (METADATA, ..) => self.add_metadata(code, operands),
            // With an odd count, the first operand is an instruction.
            (ATTACHMENTS, 11, _) if operands.len().is_multiple_of(2) => {
                operands.chunks(2).for_each(|pair| self.attach_metadata(pair[0], pair[1]));
            }
            (STRINGS, 1, _) => self.strings = self.strings.or(Some(blob)),
            _ => {}
        }
    }
}

impl Module<'_> {
    fn add_function(&mut self, operands: &[u64]) {
        let (name, operands) = match (self.version, operands) {
            (Some(2..), [start, length, rest @ ..]) => ((*start as usize, *length as usize), rest),
            _ => ((0, 0), operands),
        };
        // The third operand is nonzero for a declaration.
        if let [_, convention, 0, ..] = operands {
            let (value, is_kernel) = (self.value_count, KERNEL_CONVENTIONS.contains(convention));
            self.functions.push(Function { value, name, is_kernel, ..Function::default() });
        }
        self.value_count += 1;
    }

    fn add_metadata(&mut self, code: u64, operands: &[u64]) {
        let id = self.metadata_count;
        match (code, operands) {
            (2, &[_, value]) => self.metadata.insert(id, Metadata::Value(value)),
            (3 | 5, [_, _, _]) => self.metadata.insert(id, Metadata::Node(operands.into())),
            // An earlier function may have used the id.
            _ => self.metadata.remove(&id),
        };
        let added = match (code, operands) {
            (4, name) => {
                self.has_old_kernel_list |= decode_string(name) == "opencl.kernels";
                0
            }
            // Named nodes, attachments of globals, and the index.
            (10 | 36 | 38 | 39, _) => 0,
            (35, &[strings, ..]) => strings,
            _ => 1,
        };
        self.metadata_count = id.saturating_add(added);
    }

    fn attach_metadata(&mut self, kind: u64, node: u64) {
        let integer = |element: &u64| match self.metadata.get(&element.checked_sub(1)?)? {
            Metadata::Value(value) => self.integers.get(value).copied(),
            Metadata::Node(_) => None,
        };
        let Some(function) = self.functions.get_mut(self.bodies_read) else { return };
        match (self.kinds.get(&kind).map(String::as_str), self.metadata.get(&node)) {
            // Kernels for a CPU have the usual calling convention.
            (Some("kernel_arg_addr_space"), _) => function.is_kernel = true,
            (Some("reqd_work_group_size"), Some(Metadata::Node(sizes))) => {
                function.required_size = sizes.iter().map_while(integer).collect();
            }
            _ => {}
        }
    }
}

//! SPIR-V modules. Instructions carry their length, so those of unknown extensions are skipped.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};

use super::contents::{Contents, Kernel};

const MEMORY_MODEL: u16 = 14;
const ENTRY_POINT: u16 = 15;
const EXECUTION_MODE: u16 = 16;
const CONSTANT: u16 = 43;
const SPEC_CONSTANT: u16 = 50;
const FUNCTION: u16 = 54;
const FUNCTION_END: u16 = 56;
const EXECUTION_MODE_ID: u16 = 331;

const KERNEL_MODEL: u32 = 6;
const LOCAL_SIZE: u32 = 17;
const LOCAL_SIZE_ID: u32 = 38;

#[derive(Default)]
struct Module<'a> {
    addressing: Option<u32>,
    /// Each one's execution model, function and name.
    entry_points: Vec<(u32, u32, &'a [u32])>,
    /// For a function, its execution mode and that mode's three operands.
    sizes: HashMap<u32, (u32, [u32; 3])>,
    constants: HashMap<u32, u32>,
    functions: HashSet<u32>,
    is_in_function: bool,
}

pub fn read_module(bytes: &[u8]) -> Result<Contents<'_>> {
    let (words, rest) = bytes.as_chunks();
    ensure!(rest.is_empty(), "its {} bytes are not whole 32-bit words", bytes.len());
    let decode = if bytes[0] == 0x07 { u32::from_be_bytes } else { u32::from_le_bytes };
    let words: Vec<u32> = words.iter().map(|&word| decode(word)).collect();
    let (header, mut rest) = words.split_at_checked(5).context("it ends inside its header")?;
    let mut module = Module::default();
    while let Some(&first) = rest.first() {
        let offset = 4 * (words.len() - rest.len());
        let split = rest
            .split_at_checked(first as usize >> 16)
            .filter(|(instruction, _)| !instruction.is_empty());
        let (instruction, remaining) =
            split.with_context(|| format!("the instruction at byte {offset} is truncated"))?;
        module.add_instruction(first as u16, &instruction[1..]);
        rest = remaining;
    }
    ensure!(!module.is_in_function, "it ends inside a function");

    let mut contents = Contents::default();
    let [_, major, minor, _] = header[1].to_be_bytes();
    contents.add_property("version", format!("{major}.{minor}"));
    let addressing = module.addressing.context("it ends before its memory model")?;
    contents.add_property(
        "addresses",
        match addressing {
            1 => "32-bit",
            2 => "64-bit",
            _ => "logical, as in graphics shaders; OpenCL cannot load this module",
        },
    );
    contents.kernels = Some(module.list_kernels()?);
    Ok(contents)
}

impl<'a> Module<'a> {
    fn add_instruction(&mut self, opcode: u16, operands: &'a [u32]) {
        match (opcode, operands) {
            (MEMORY_MODEL, &[addressing, _]) => self.addressing = Some(addressing),
            (ENTRY_POINT, [model, function, name @ ..]) => {
                self.entry_points.push((*model, *function, name))
            }
            (EXECUTION_MODE, &[function, mode @ LOCAL_SIZE, x, y, z])
            | (EXECUTION_MODE_ID, &[function, mode @ LOCAL_SIZE_ID, x, y, z]) => {
                self.sizes.insert(function, (mode, [x, y, z]));
            }
            (CONSTANT | SPEC_CONSTANT, &[_, id, value, ..]) => {
                self.constants.insert(id, value);
            }
            (FUNCTION, &[_, id, ..]) => {
                self.functions.insert(id);
                self.is_in_function = true;
            }
            (FUNCTION_END, _) => self.is_in_function = false,
            _ => {}
        }
    }

    fn list_kernels(&self) -> Result<Vec<Kernel>> {
        let kernels = self.entry_points.iter().filter(|(model, ..)| *model == KERNEL_MODEL);
        let kernel = |(_, function, name): &(u32, u32, &[u32])| {
            let name =
                name.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
            let mut kernel = Kernel::new(&name.collect::<Vec<_>>(), []);
            ensure!(
                self.functions.contains(function),
                "it ends before the code of kernel {:?}",
                kernel.name
            );
            if let Some(&(mode, operands)) = self.sizes.get(function) {
                let size = |operand: u32| match mode {
                    LOCAL_SIZE => operand.to_string(),
                    _ => self.constants.get(&operand).map_or("?".into(), u32::to_string),
                };
                kernel.required_size = operands.map(size).into();
            }
            Ok(kernel)
        };
        kernels.map(kernel).collect()
    }
}

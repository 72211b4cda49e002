//! The files in which `clshim record` saves the lines of a recording's stacks.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use clshim::callsite::Symbol;
use serde::{Deserialize, Serialize};

use crate::events::ModuleFile;
use crate::reader::{SYMBOLS_SUFFIX, list_symbol_files};

/// A return address in one version of a module.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ModuleAddress {
    path: String,
    size: u64,
    modified: i64,
    address: u64,
}

pub type SymbolTable = BTreeMap<ModuleAddress, Vec<Symbol>>;

impl ModuleAddress {
    pub fn new(module: &ModuleFile, address: u64) -> ModuleAddress {
        let (path, modified) = (module.path.display().to_string(), module.modification_time);
        ModuleAddress { path, size: module.size, modified, address }
    }
}

/// Ignores unreadable files: their addresses are then resolved in the modules.
pub fn load_symbols(directory: &Path) -> SymbolTable {
    let read_file = |path| serde_json::from_slice::<Vec<_>>(&fs::read(path).ok()?).ok();
    let paths = list_symbol_files(directory).unwrap_or_default();
    paths.into_iter().filter_map(read_file).flatten().collect()
}

/// Creates a file with a unique name, since MPI ranks share `directory`.
pub fn save_symbols(symbols: &SymbolTable, directory: &Path) -> Result<()> {
    let write_file = || {
        let file = tempfile::Builder::new()
            .prefix("lines-")
            .suffix(SYMBOLS_SUFFIX)
            .tempfile_in(directory)?;
        fs::write(&file, serde_json::to_vec(&Vec::from_iter(symbols))?)?;
        anyhow::Ok(file.keep().map(drop)?)
    };
    write_file().with_context(|| format!("cannot save the source lines in {}", directory.display()))
}

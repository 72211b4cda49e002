//! Resolves recorded stacks to functions, files and lines, using the saved symbols or the modules.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;

use clshim::api::Function;
use clshim::callsite::{Symbol, Symbolizer, is_wrapper_frame};

use super::saved_symbols::{ModuleAddress, SymbolTable};
use crate::events::{Catalog, ModuleFile, ModuleId, StackId};
use crate::summary::Frame;

pub struct StackResolver<'a> {
    catalog: &'a Catalog,
    /// The modules that have been needed so far: `None` for one that has changed.
    symbolizers: BTreeMap<ModuleId, Option<Symbolizer>>,
    /// The saved symbols, and those that have been looked up.
    symbols: SymbolTable,
}

impl<'a> StackResolver<'a> {
    pub fn new(catalog: &'a Catalog, symbols: SymbolTable) -> Self {
        StackResolver { catalog, symbolizers: BTreeMap::new(), symbols }
    }

    /// Returns the frames, innermost first, with inlined functions and without clshim's own.
    pub fn resolve_stack(&mut self, stack: Option<StackId>) -> impl Iterator<Item = Frame> {
        let catalog = self.catalog;
        let addresses = stack.into_iter().flat_map(|stack| &catalog.stacks[stack]);
        let is_python =
            |&(module, _): &(ModuleId, u64)| catalog.modules[module].python_function.is_some();
        let has_python_frames = addresses.clone().any(is_python);
        let frames = addresses.flat_map(|&(module, address)| self.resolve_address(module, address));
        // A Python line is more useful than an address.
        frames.filter(move |it| !is_clshim_frame(it) && (it.line.is_some() || !has_python_frames))
    }

    /// Returns the innermost frame that is not in a wrapper library, or else the innermost.
    pub fn find_call_site(&mut self, stack: Option<StackId>) -> Option<Frame> {
        let site = self.resolve_stack(stack).find(is_application_frame);
        site.or_else(|| self.resolve_stack(stack).next())
    }

    /// Returns the application's frames outside the call site, up to `main` or a thread's function.
    pub fn list_callers(&mut self, stack: StackId) -> BTreeSet<Frame> {
        let frames = self.resolve_stack(Some(stack)).filter(is_application_frame);
        frames.take_while(|frame| !frame.module.contains("/libc.so")).skip(1).collect()
    }

    /// Returns the symbols of every address in the catalog whose module is unchanged.
    pub fn resolve_all(mut self) -> SymbolTable {
        for &(module, address) in self.catalog.stacks.iter().flatten() {
            self.resolve_address(module, address);
        }
        self.symbols
    }

    /// Returns the modules that were needed, but are missing or differ from the recorded ones.
    pub fn list_changed_files(&self) -> Vec<String> {
        let changed = self.symbolizers.iter().filter(|(_, symbolizer)| symbolizer.is_none());
        let paths = changed.map(|(&id, _)| self.catalog.modules[id].path.display().to_string());
        paths.filter(|path| !is_clshim_library(path)).collect()
    }

    fn resolve_address(&mut self, id: ModuleId, address: u64) -> Vec<Frame> {
        let module = &self.catalog.modules[id];
        let create_frame = |Symbol { function, file, line }| {
            let (module, address) = (module.path.display().to_string(), Some(address));
            Frame { function, file, line, module, address: address.filter(|_| line.is_none()) }
        };
        if module.python_function.is_some() {
            let (function, file) =
                (module.python_function.clone(), module.path.display().to_string());
            return vec![create_frame(Symbol {
                function,
                file: Some(file),
                line: Some(address as u32),
            })];
        }
        let key = ModuleAddress::new(module, address);
        let symbols = self.symbols.get(&key).cloned().or_else(|| {
            let symbolizer =
                self.symbolizers.entry(id).or_insert_with(|| open_if_unchanged(module));
            Some(
                self.symbols
                    .entry(key)
                    .or_insert(symbolizer.as_ref()?.find_symbols(address))
                    .clone(),
            )
        });
        symbols.unwrap_or_else(|| vec![Symbol::default()]).into_iter().map(create_frame).collect()
    }
}

fn is_application_frame(Frame { function, file, .. }: &Frame) -> bool {
    !is_wrapper_frame(function.as_deref().unwrap_or(""), file.as_deref().unwrap_or(""))
}

fn open_if_unchanged(module: &ModuleFile) -> Option<Symbolizer> {
    let file = module.path.metadata().ok().filter(|file| file.is_file())?;
    let is_unchanged = (file.size(), file.mtime()) == (module.size, module.modification_time);
    is_unchanged.then(|| Symbolizer::open(&module.path))
}

fn is_clshim_library(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    name.starts_with("libOpenCL.so") || name.starts_with("libclshim.so")
}

/// Also matches by function name, since the library may be linked into the application.
fn is_clshim_frame(frame: &Frame) -> bool {
    let name = frame.function.as_deref().unwrap_or("").trim_start_matches('<');
    let is_cpp_header = frame.file.as_ref().is_some_and(|file| file.ends_with("/clshim.hpp"));
    is_clshim_library(&frame.module)
        || (name.starts_with("clshim::") && !is_cpp_header)
        || Function::from_name(name.as_bytes()).is_some()
}

//! Loads the symbol table and DWARF of an ELF file. `addr2line::Loader` does the same for every
//! object format, and is far larger.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use addr2line::gimli::{self, Dwarf, DwarfPackage, EndianSlice, NativeEndian};
use addr2line::{Context, FrameIter, LookupContinuation, LookupResult, SplitDwarfLoad};
use memmap2::Mmap;
use object::{Object, ObjectSection, SymbolMap, SymbolMapName};
use typed_arena::Arena;

use crate::sys::mapped::map_read_only;

type Reader<'a> = EndianSlice<'a, NativeEndian>;

/// Owns the mapped files and the decompressed sections.
#[derive(Default)]
pub struct Storage {
    mappings: Arena<Mmap>,
    sections: Arena<Vec<u8>>,
}

impl Storage {
    #[cold]
    pub fn open_elf(&self, path: &Path) -> Option<object::File<'_>> {
        object::File::parse(&**self.mappings.alloc(map_read_only(path)?)).ok()
    }

    /// Returns the section `name` of `file`. It is empty if it is missing or malformed.
    #[inline(never)]
    fn load_section<'a>(
        &'a self,
        file: &object::File<'a>,
        name: Option<&str>,
    ) -> gimli::Result<Reader<'a>> {
        let data = match name.and_then(|it| file.section_by_name(it)?.uncompressed_data().ok()) {
            Some(Cow::Borrowed(data)) => data,
            Some(Cow::Owned(data)) => self.sections.alloc(data),
            None => &[],
        };
        Ok(Reader::new(data, NativeEndian))
    }
}

pub struct DebugInfo<'a> {
    storage: &'a Storage,
    symbols: SymbolMap<SymbolMapName<'a>>,
    context: Option<Context<Reader<'a>>>,
    /// The `.dwp` file next to the module, which combines its `.dwo` files.
    package: Option<DwarfPackage<Reader<'a>>>,
}

impl<'a> DebugInfo<'a> {
    #[cold]
    pub fn load(storage: &'a Storage, path: &Path) -> Option<DebugInfo<'a>> {
        let file = storage.open_elf(path)?;
        let dwarf = Dwarf::load(|id| storage.load_section(&file, Some(id.name())));
        let context = dwarf.and_then(|mut dwarf| {
            dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
            Context::from_dwarf(dwarf)
        });
        let package = storage.open_elf(&path.with_added_extension("dwp")).and_then(|file| {
            DwarfPackage::load(|id| storage.load_section(&file, id.dwo_name()), Reader::default())
                .ok()
        });
        Some(DebugInfo { storage, symbols: file.symbol_map(), context: context.ok(), package })
    }

    /// Returns the mangled name of the symbol that contains `address`.
    pub fn find_symbol(&self, address: u64) -> Option<&'a str> {
        self.symbols.containing(address).map(SymbolMapName::name)
    }

    /// Returns the functions that contain `address`, inlined ones first.
    pub fn find_frames(&self, address: u64) -> Option<FrameIter<'_, Reader<'a>>> {
        let mut lookup = self.context.as_ref()?.find_frames(address);
        loop {
            lookup = match lookup {
                LookupResult::Output(frames) => return frames.ok(),
                LookupResult::Load { load, continuation } => {
                    continuation.resume(self.load_split_unit(&load).map(Arc::new))
                }
            };
        }
    }

    /// Reads a unit that was compiled with `-gsplit-dwarf`, from the package or its `.dwo` file.
    fn load_split_unit(&self, unit: &SplitDwarfLoad<Reader<'a>>) -> Option<Dwarf<Reader<'a>>> {
        let packaged = self.package.as_ref().map(|it| it.find_cu(unit.dwo_id, &unit.parent));
        if let Some(Ok(Some(dwarf))) = packaged {
            return Some(dwarf);
        }
        let parts = [unit.comp_dir.unwrap_or_default(), unit.path?];
        let path: PathBuf = parts.iter().map(|part| OsStr::from_bytes(part)).collect();
        let file = self.storage.open_elf(&path)?;
        let mut dwarf = Dwarf::load(|id| self.storage.load_section(&file, id.dwo_name())).ok()?;
        let dwo_id = dwarf.unit(dwarf.units().next().ok()??).ok()?.dwo_id;
        dwarf.make_dwo(&unit.parent);
        (dwo_id == Some(unit.dwo_id)).then_some(dwarf)
    }
}

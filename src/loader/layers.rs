//! Layers (`cl_loader_layers`): libraries between the application and the drivers. Each receives
//! the dispatch table of the next one, and returns its own.

use std::ffi::{CStr, c_void};
use std::mem::transmute;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};

use cl_sys::{CL_INVALID_OPERATION, CL_SUCCESS};

use super::extension_addresses::{get_export, is_address_query};
use super::host::{self, Host};
use super::{start, table, terminators};
use crate::api::{Address, Function, Status};
use crate::config::Setting;
use crate::diagnostics;
use crate::discovery::{SLOT_COUNT, is_clshim_address, library_path, list_file};
use crate::sys::dynamic_linker::{Library, find_definition};
use crate::sys::modules::Module;
use crate::sys::{self, ReentrantOnce};

const DEFAULT_DIRECTORY: &str = match cfg!(target_os = "android") {
    true => "/system/vendor/Khronos/OpenCL/layers",
    false => "/etc/OpenCL/layers",
};
pub const CL_LAYER_API_VERSION: u32 = 0x4240;
pub const CL_LAYER_API_VERSION_100: u32 = 100;

type Table = [Address; SLOT_COUNT];
type GetInfo = unsafe extern "C-unwind" fn(u32, usize, *mut c_void, *mut usize) -> Status;
type Slots = *const Address;
pub type Init = unsafe extern "C-unwind" fn(u32, Slots, *mut u32, *mut Slots) -> Status;
pub type InitWithProperties =
    unsafe extern "C-unwind" fn(u32, Slots, *mut u32, *mut Slots, *const u64) -> Status;

struct Layer {
    /// `None` for the host, behind which the layers are unknown.
    library: Option<Library>,
    /// Its functions, and the next layer's where it has none.
    table: &'static Table,
    deinit: Option<Address>,
}

/// The outermost layer is last. Calls that layers make while they load bypass them.
static LAYERS: ReentrantOnce<Vec<Layer>> = ReentrantOnce::new();
static IS_DEINITIALIZED: AtomicBool = AtomicBool::new(false);

/// A library destructor runs after the application's exit handlers and global destructors. The
/// priority puts it after the application's destructor functions in a static link too.
#[used]
#[unsafe(link_section = ".fini_array.00100")]
static DESTRUCTOR: extern "C" fn() = deinitialize_layers;

/// Returns the outermost layer's address of `function`, if any layer has one. The first call loads
/// the drivers, and then the layers.
pub fn find_target(function: Function) -> Result<Option<Address>, Status> {
    if start::get_discovery().is_some() && !sys::subprocess::is_worker() {
        LAYERS.get_or_start(load_layers, || false);
    }
    match find_in_outermost(get_layers(), function) {
        Some(_) if IS_DEINITIALIZED.load(Ordering::Acquire) => Err(CL_INVALID_OPERATION),
        target => Ok(target),
    }
}

pub fn are_loaded() -> bool {
    !get_layers().is_empty()
}

/// Returns the outermost layer's own definition of the symbol `name`.
pub fn find_symbol(name: &CStr) -> Option<Address> {
    get_layers().iter().rev().find_map(|layer| find_own_symbol(layer.library.as_ref()?, name))
}

/// Returns the symbol `name` of the library that was loaded last among those that define it.
pub fn find_newest_definition(name: &CStr) -> Option<Address> {
    let others = Module::list_all().into_iter().filter(|module| !host::is_clshim_module(module));
    others.rev().find_map(|module| find_definition(&module, name))
}

fn find_own_symbol(library: &Library, name: &CStr) -> Option<Address> {
    library.find_symbol(name).filter(|&address| !is_clshim_address(address))
}

fn get_layers() -> &'static [Layer] {
    LAYERS.get().map_or(&[], Vec::as_slice)
}

fn find_in_outermost(layers: &[Layer], function: Function) -> Option<Address> {
    let address = layers.last()?.table[usize::from(function.signature().slot?)];
    (address != terminators::address(function)).then_some(address)
}

fn list_slots() -> impl Iterator<Item = (Function, usize)> {
    Function::ALL.into_iter().filter_map(|it| Some((it, it.signature().slot?.into())))
}

fn load_layers() -> Vec<Layer> {
    let layers = host::get_host().map_or_else(load_listed_layers, |host| vec![wrap_host(host)]);
    // The result of an address query returns through `forward`, which may substitute it.
    for function in Function::ALL.into_iter().filter(|&function| !is_address_query(function)) {
        if let Some(target) = find_in_outermost(&layers, function) {
            // SAFETY: the layer has provided the address for this function, and stays loaded.
            unsafe { table::get_entry(function).set_layer(Some(target)) };
        }
    }
    layers
}

fn wrap_host(host: &Host) -> Layer {
    let has_all_platforms = host.has_all_platforms();
    let find_target = |function| host.find_target(function, has_all_platforms);
    let table = create_table(|it| find_target(it).unwrap_or_else(|| terminators::address(it)));
    Layer { library: None, table, deinit: None }
}

fn load_listed_layers() -> Vec<Layer> {
    let directory = Setting::LayerPath.get().unwrap_or_else(|| DEFAULT_DIRECTORY.into());
    let mut paths = Vec::new();
    for file in list_file::list_files(directory.as_ref(), "lay").unwrap_or_default() {
        match list_file::read_library_name(&file) {
            Ok(path) => paths.push(path),
            Err(error) => log::warn!("skipping the layer file {}: {error}", file.display()),
        }
    }
    let mut layers = Vec::new();
    for path in paths.into_iter().chain(Setting::Layers.get_paths()) {
        if let Err(cause) = add_layer(&mut layers, &path) {
            log::warn!("skipping the layer {}: {cause}", path.display());
        }
    }
    layers
}

/// Loads the layer at `path`, unless it is among `layers` already, or is clshim.
fn add_layer(layers: &mut Vec<Layer>, path: &Path) -> Result<(), String> {
    library_path::check_library_file(path)?;
    // SAFETY: the user has requested this library.
    let library = unsafe { Library::open(path) }?;
    let get_info = library.find_symbol(c"clGetLayerInfo").ok_or("it has no clGetLayerInfo")?;
    if let Some(clshim) = Module::containing(get_info).filter(host::is_clshim_module) {
        // A library that only links against clshim has its symbols too.
        let is_clshim = Library::find_loaded(&clshim.path).is_some_and(|it| it.is_same(&library));
        return is_clshim.then_some(()).ok_or_else(|| "it has no clGetLayerInfo".into());
    }
    let mut loaded = layers.iter().flat_map(|layer| &layer.library);
    if loaded.any(|other| other.find_symbol(c"clGetLayerInfo") == Some(get_info)) {
        return Ok(());
    }
    let next = layers.last().map_or_else(|| create_table(terminators::address), |it| it.table);
    let init_with_properties = find_own_symbol(&library, c"clInitLayerWithProperties");
    let init_with_properties =
        init_with_properties.filter(|_| !Setting::LegacyTermination.is_enabled());
    let (mut version, mut count, mut functions, length) = (0u32, 0, null(), SLOT_COUNT as u32);
    // SAFETY: the extension specifies these signatures.
    let status = unsafe {
        let get_info = transmute::<Address, GetInfo>(get_info);
        let status = get_info(CL_LAYER_API_VERSION, 4, (&raw mut version).cast(), null_mut());
        if (status, version) != (CL_SUCCESS, CL_LAYER_API_VERSION_100) {
            return Err(format!("its layer API version is {version}, not 100"));
        }
        match (init_with_properties, find_own_symbol(&library, c"clInitLayer")) {
            (Some(init), _) => {
                let init = transmute::<Address, InitWithProperties>(init);
                init(length, next.as_ptr(), &mut count, &mut functions, null())
            }
            (_, Some(init)) => {
                transmute::<Address, Init>(init)(length, next.as_ptr(), &mut count, &mut functions)
            }
            _ => return Err("it has no clInitLayer".into()),
        }
    };
    if status != CL_SUCCESS || (functions.is_null() && count > 0) {
        return Err(format!("its initialization failed with status {status}"));
    }
    let table = Box::leak(Box::new(*next));
    for (function, slot) in list_slots().filter(|&(_, slot)| slot < count as usize) {
        // SAFETY: the layer's table has `count` slots.
        table[slot] = match unsafe { functions.add(slot).read() } {
            0 => next[slot],
            // Our export has interposed the layer's symbol, and would call the layer forever.
            address if address == get_export(function) => {
                find_own_symbol(&library, function.signature().name).unwrap_or(next[slot])
            }
            address => address,
        };
    }
    let deinit = init_with_properties.and(library.find_symbol(c"clDeinitLayer"));
    diagnostics::basic(format_args!("layer {} is loaded", path.display()));
    layers.push(Layer { library: Some(library), table, deinit });
    Ok(())
}

/// Returns a dispatch table that has `get_address` of each function.
pub fn create_table(get_address: impl Fn(Function) -> Address) -> &'static Table {
    let table = Box::leak(Box::new([0; SLOT_COUNT]));
    list_slots().for_each(|(function, slot)| table[slot] = get_address(function));
    table
}

/// Calls each `clDeinitLayer`, outermost first. Later calls that would enter a layer fail.
extern "C" fn deinitialize_layers() {
    for deinit in get_layers().iter().rev().filter_map(|layer| layer.deinit) {
        IS_DEINITIALIZED.store(true, Ordering::Release);
        // SAFETY: no address is set, and the extension specifies this signature.
        unsafe {
            for (function, _) in list_slots() {
                if find_in_outermost(get_layers(), function).is_some() {
                    table::get_entry(function).set_layer(None);
                }
            }
            transmute::<Address, unsafe extern "C-unwind" fn() -> Status>(deinit)();
        }
    }
}

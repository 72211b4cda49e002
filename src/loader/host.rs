//! Runs clshim as a layer of another loader, the host.
//!
//! The host's platforms replace the result of discovery, and its dispatch table becomes our only
//! layer. The host calls our exports, so each call passes one chain, however it arrives.

use once_cell::race::OnceBox;

use super::{get_platforms, start};
use crate::api::{Address, Function, ObjectType, Owner, RawArgument};
use crate::discovery::{self, Discovery, SLOT_COUNT, query_handles, starting};
use crate::sys::dynamic_linker::{Library, find_definition};
use crate::sys::modules::Module;

pub struct Host {
    /// The next layer's functions, or the host's own; 0 beyond the end of its table.
    target: [Address; SLOT_COUNT],
    /// `None` if the stack could not be unwound.
    module: Option<Module>,
}

static HOST: OnceBox<Host> = OnceBox::new();

pub fn get_host() -> Option<&'static Host> {
    HOST.get()
}

/// Accepts the calling loader as a source of calls. Returns false if clshim must not be its layer.
///
/// # Safety
/// `target` is the dispatch table that the loader has passed to `clInitLayer`.
#[cold]
pub unsafe fn attach_to_loader(target: &[Address]) -> bool {
    let callers = list_caller_modules();
    let is_layer = |module: &Module| target.iter().any(|address| module.range.contains(address));
    let layers: Vec<_> = Module::list_all().into_iter().filter(is_layer).collect();
    // A clshim above this loader, or among its layers, sees every call already.
    if callers.iter().chain(&layers).any(is_clshim_module) {
        return false;
    }
    let mut host = Host { target: [0; _], module: callers.into_iter().next() };
    host.target.iter_mut().zip(target).for_each(|(slot, &address)| *slot = address);
    // The application may close its loader, whose table our exit handlers still use.
    host.module.iter().chain(&layers).for_each(|module| _ = Library::find_loaded(&module.path));
    let host = match start::has_begun() {
        true => Err(Box::new(host)),
        false => HOST.set(Box::new(host)),
    };
    host.map_or_else(|other| accept_second_loader(&other), |()| true)
}

/// The calls of a second loader go the way of the first one's, which must not change their results.
fn accept_second_loader(loader: &Host) -> bool {
    let platform_ids = loader.list_platform_ids();
    let is_equivalent = match get_host() {
        Some(host) => host.list_platform_ids() == platform_ids,
        None => get_platforms().iter().map(|platform| platform.id()).eq(platform_ids),
    };
    if !is_equivalent {
        log::warn!(
            "calls through {} are not observed: the application uses another loader too, whose \
             platforms differ",
            loader.describe()
        );
    }
    is_equivalent
}

/// Returns the modules on this thread's stack above clshim's innermost frames, innermost first.
fn list_caller_modules() -> Vec<Module> {
    let addresses = starting::list_frames().into_iter().map(|(address, _)| address);
    let is_own = |address: &Address| discovery::is_clshim_address(*address);
    // Some unwinders report a frame of their own first.
    let from_own = addresses.skip_while(|address| !is_own(address));
    from_own.skip_while(is_own).filter_map(Module::containing).collect()
}

/// Returns true if `module` is this or another copy of clshim.
pub(super) fn is_clshim_module(module: &Module) -> bool {
    find_definition(module, c"clshim_version").is_some()
}

impl Host {
    pub(super) fn adopt_platforms(&self) -> Discovery {
        crate::diagnostics::basic(format_args!("running as a layer of {}", self.describe()));
        // SAFETY: the host has listed the platforms.
        unsafe { discovery::adopt_platforms(&self.list_platform_ids()) }
    }

    pub(super) fn has_all_platforms(&self) -> bool {
        get_platforms().len() == self.list_platform_ids().len()
    }

    /// Returns the address of `function` if the host, or one of its layers, must receive the calls.
    ///
    /// clshim dispatches the others itself. The host would only jump through the handle's table,
    /// without testing that the slot exists.
    pub(super) fn find_target(
        &self,
        function: Function,
        has_all_platforms: bool,
    ) -> Option<Address> {
        let address = self.target[usize::from(function.signature().slot?)];
        let has_default_platform = matches!(
            function.signature().owner,
            Owner::Loader | Owner::Handle { object_type: ObjectType::Platform, .. }
        );
        let is_in_host = self.module.as_ref().is_some_and(|it| it.code_range.contains(&address));
        let is_needed = has_default_platform || !has_all_platforms || !is_in_host;
        // The host would jump back to our export, forever.
        let is_loop = || get_platforms().iter().any(|it| it.has_clshim_in_slot(function));
        (address != 0 && is_needed && !is_loop()).then_some(address)
    }

    fn list_platform_ids(&self) -> Vec<RawArgument> {
        match self.target[0] {
            0 => Vec::new(),
            // SAFETY: slot 0 is this function, and the arguments are the outputs of `query_handles`.
            target => query_handles(|it| unsafe { Function::clGetPlatformIDs.invoke(target, &it) }),
        }
    }

    fn describe(&self) -> String {
        let file = self.module.as_ref().and_then(Module::file);
        file.map_or("another loader".into(), |file| file.display().to_string())
    }
}

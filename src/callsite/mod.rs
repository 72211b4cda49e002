//! Where in the application a call was made.
//!
//! Unwinding takes microseconds, so each thread caches the stack slots that held the return
//! addresses of earlier calls. If they hold the same addresses again, the site is the same.

mod debug_info;
mod location;
mod python;
mod symbols;
mod wrappers;

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxBuildHasher, FxHashMap};

pub use location::{SourceLocation, describe, list_locations, locate, serve_lookup};
pub use python::detect_python;
pub use symbols::{Symbol, Symbolizer};
pub use wrappers::is_wrapper_frame;

use crate::api::{Address, Function};
use crate::format::PythonFrame;
use crate::sys::modules::{Module, get_unload_count, with_module_list};
use crate::sys::{ForkSafeMutex, ThreadLocal, clock, memory};

const MAX_FRAME_COUNT: usize = 24;
/// Further sites of a process are all [`UNKNOWN`].
const MAX_SITE_COUNT: u32 = 1 << 16;
/// A thread clears its cache at this size.
const MAX_CACHE_NODE_COUNT: usize = 1 << 16;
/// A frame within this distance above an address is on the same stack as that address.
const MAX_FRAME_BYTES: usize = 32 << 10;
/// Unloading one library and loading another takes several system calls, and longer than this.
const MIN_RELOAD_DURATION_NS: u64 = 10_000;

pub struct CallSite {
    /// Starts at 1.
    pub id: u32,
    /// Return addresses, innermost first.
    pub frames: &'static [Address],
    /// The callers of `frames`, innermost first, if the call comes from Python.
    pub python_frames: &'static [PythonFrame],
    /// The modules that contained `frames`. They may have been unloaded since.
    modules: Vec<Module>,
    /// Whether another module may later have the address of one of them.
    is_unloadable: bool,
}

static UNKNOWN: CallSite =
    CallSite { id: 0, frames: &[], python_frames: &[], modules: Vec::new(), is_unloadable: false };
static SITE_COUNT: AtomicU32 = AtomicU32::new(0);
static SITES: ForkSafeMutex<FxHashMap<&'static [Address], &'static CallSite>> =
    ForkSafeMutex::new(FxHashMap::with_hasher(FxBuildHasher));
static STACK_CACHE: ThreadLocal<StackCache> = ThreadLocal::new();

#[derive(Clone, Copy)]
enum Node {
    /// The next return address is in `slot`. It was `last_address` in the last look-up, which saves
    /// the hash table wherever stacks do not diverge.
    Inner {
        slot: Address,
        last_address: Address,
        last_child: usize,
    },
    Leaf(&'static CallSite),
}

/// A node's index and a return address; or for a root, a frame address and a function.
type Edge = (usize, usize);

/// A trie of stacks.
#[derive(Default)]
struct StackCache {
    nodes: Vec<Node>,
    children: FxHashMap<Edge, usize>,
    /// The process's count of unloaded modules, and when it was read.
    unload_count: Option<u64>,
    unload_check_time: u64,
}

/// Returns the site of the current call of `function`. `frame_address` is in our outermost frame.
pub fn capture(function: Function, frame_address: Address) -> &'static CallSite {
    let root = (frame_address, function as usize);
    let find_site = |cache: &mut StackCache| {
        let cached =
            cache.lookup(root).filter(|site| !site.is_unloadable || !cache.clear_if_stale());
        cached.or_else(|| cache.unwind(root))
    };
    python::extend_site(STACK_CACHE.with(find_site).flatten().unwrap_or(&UNKNOWN))
}

impl StackCache {
    fn lookup(&mut self, root: Edge) -> Option<&'static CallSite> {
        let (stack, mut index) = (memory::get_live_stack_range(), *self.children.get(&root)?);
        loop {
            match self.nodes.get_mut(index)? {
                Node::Leaf(site) => return Some(site),
                Node::Inner { slot, last_address, last_child } => {
                    let address = read_slot(&stack, *slot)?;
                    if address != *last_address {
                        (*last_child, *last_address) =
                            (*self.children.get(&(index, address))?, address);
                    }
                    index = *last_child;
                }
            }
        }
    }

    fn clear(&mut self) {
        self.nodes.clear();
        self.children.clear();
    }

    /// Returns the index of the node at `edge`, which is `new_node` if there was none.
    fn get_or_insert(&mut self, edge: Edge, new_node: Node) -> usize {
        *self.children.entry(edge).or_insert_with(|| {
            self.nodes.push(new_node);
            self.nodes.len() - 1
        })
    }

    /// Clears the cache and returns true if a module has been unloaded since the last check.
    fn clear_if_stale(&mut self) -> bool {
        let now = clock::now();
        if now.abs_diff(self.unload_check_time) < MIN_RELOAD_DURATION_NS {
            return false;
        }
        let count = get_unload_count();
        self.unload_check_time = now;
        let is_stale = std::mem::replace(&mut self.unload_count, count) != count;
        if is_stale {
            self.clear();
        }
        is_stale
    }

    #[cold]
    fn unwind(&mut self, root: Edge) -> Option<&'static CallSite> {
        let (mut slots, mut frames) = (Vec::new(), Vec::new());
        let visit = |frame: &backtrace::Frame| {
            let (address, stack_pointer) = (frame.ip() as Address, frame.sp() as Address);
            // With an unwinder that reports no stack pointer, the wrapper filter drops our frames.
            let is_caller = (1..MAX_FRAME_BYTES).contains(&stack_pointer.wrapping_sub(root.0));
            if address != 0 && (is_caller || stack_pointer == 0 || !frames.is_empty()) {
                slots.push(stack_pointer.wrapping_sub(size_of::<usize>()));
                frames.push(address);
            }
            frames.len() < MAX_FRAME_COUNT
        };
        // SAFETY: on Unix, only the crate's symbol lookup needs synchronization.
        with_module_list(|| unsafe { backtrace::trace_unsynchronized(visit) })?;
        let site = intern_site(&frames)?;
        // Only on x86-64 does a return address have a fixed slot in its frame.
        if cfg!(target_arch = "x86_64") && !frames.is_empty() {
            self.insert(root, slots.into_iter().zip(frames), site);
        }
        Some(site)
    }

    fn insert(
        &mut self,
        mut edge: Edge,
        frames: impl Iterator<Item = (Address, Address)>,
        site: &'static CallSite,
    ) {
        if self.nodes.len() > MAX_CACHE_NODE_COUNT {
            self.clear();
        }
        let stack = memory::get_live_stack_range();
        for (slot, address) in frames {
            if read_slot(&stack, slot) != Some(address) {
                return; // A signal frame, or another stack.
            }
            let new_node = Node::Inner { slot, last_address: 0, last_child: usize::MAX };
            let index = self.get_or_insert(edge, new_node);
            match self.nodes[index] {
                Node::Inner { slot: cached, .. } if cached == slot => edge = (index, address),
                _ => return, // A frame whose size varies.
            }
        }
        let index = self.get_or_insert(edge, Node::Leaf(site));
        self.nodes[index] = Node::Leaf(site);
    }
}

/// Reads `slot` only if it is in `live_stack`, a result of `get_live_stack_range`.
fn read_slot(live_stack: &Range<Address>, slot: Address) -> Option<Address> {
    // SAFETY: that range is mapped and ends at an aligned address.
    (live_stack.contains(&slot) && slot.is_multiple_of(size_of::<Address>()))
        .then(|| unsafe { (slot as *const Address).read_volatile() })
}

fn intern_site(mut frames: &[Address]) -> Option<&'static CallSite> {
    // In a static link, the application's frames are in our module too. An unoptimized export then
    // adds one frame, and the wrapper filter drops any others by name.
    let own = Module::own()?;
    let own_count = frames.iter().take_while(|frame| own.range.contains(frame)).count();
    let max_count =
        if own.is_clshim_library() { usize::MAX } else { cfg!(debug_assertions).into() };
    frames = &frames[own_count.min(max_count)..];
    let known = SITES.lock().get(frames).copied();
    let is_loaded =
        |module: &Module| Module::containing(module.range.start).as_ref() == Some(module);
    if known.is_some_and(|site| !site.is_unloadable || site.modules.iter().all(is_loaded)) {
        return known;
    }
    let mut modules: Vec<Module> = Vec::new();
    for frame in frames {
        if !modules.iter().any(|module| module.range.contains(frame)) {
            modules.extend(Module::containing(*frame));
        }
    }
    let mut sites = SITES.lock();
    // Another thread may have added the site meanwhile.
    if let Some(&site) = sites.get(frames).filter(|site| site.modules == modules) {
        return Some(site);
    }
    let Some(site) = CallSite::create(frames.to_vec(), Vec::new(), modules) else {
        return Some(&UNKNOWN);
    };
    sites.insert(site.frames, site);
    Some(site)
}

impl CallSite {
    /// Returns `None` once the process has [`MAX_SITE_COUNT`] sites.
    fn create(
        frames: Vec<Address>,
        python_frames: Vec<PythonFrame>,
        modules: Vec<Module>,
    ) -> Option<&'static CallSite> {
        let increment = |count| (count < MAX_SITE_COUNT).then_some(count + 1);
        Some(Box::leak(Box::new(CallSite {
            id: SITE_COUNT.try_update(Relaxed, Relaxed, increment).ok()? + 1,
            frames: frames.leak(),
            python_frames: python_frames.leak(),
            is_unloadable: modules.iter().any(Module::is_unloadable),
            modules,
        })))
    }
}

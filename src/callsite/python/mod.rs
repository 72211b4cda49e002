//! Python frames, for an application that runs in CPython.

mod interpreter;
mod layout;
mod line_table;

use std::hash::{Hash, Hasher};

use interpreter::Interpreter;
use once_cell::race::OnceBox;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use super::{CallSite, MAX_CACHE_NODE_COUNT, MAX_FRAME_COUNT, is_wrapper_frame};
use crate::api::Address;
use crate::format::PythonFrame;
use crate::sys::ForkSafeMutex;

type SiteKey = (&'static [Address], &'static [PythonFrame]);

static INTERPRETER: OnceBox<Interpreter> = OnceBox::new();
static SITES: ForkSafeMutex<FxHashMap<SiteKey, &'static CallSite>> =
    ForkSafeMutex::new(FxHashMap::with_hasher(FxBuildHasher));
/// The key is a native site's id and the hash of the frames' contents, and not of their addresses:
/// a later code object can have the address of a freed one.
static CACHE: ForkSafeMutex<FxHashMap<(u32, u64), &'static CallSite>> =
    ForkSafeMutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// Looks for an interpreter. That takes the dynamic linker's lock, which a capture must not need.
pub fn detect_python() {
    if let Some(interpreter) = Interpreter::find() {
        _ = INTERPRETER.set(Box::new(interpreter));
    }
}

/// Returns the site that continues `native_site` with this thread's Python frames, if it has any.
#[inline]
pub(super) fn extend_site(native_site: &'static CallSite) -> &'static CallSite {
    INTERPRETER.get().and_then(|it| find_site(it, native_site)).unwrap_or(native_site)
}

fn find_site(
    interpreter: &Interpreter,
    native_site: &'static CallSite,
) -> Option<&'static CallSite> {
    let mut hasher = None;
    interpreter.visit_frames(|frame| frame.hash(hasher.get_or_insert_with(FxHasher::default)));
    let key = (native_site.id, hasher?.finish());
    let cached = CACHE.lock().get(&key).copied();
    cached.or_else(|| {
        let site = intern_site(interpreter, native_site).unwrap_or(native_site);
        let mut cache = CACHE.lock();
        if cache.len() >= MAX_CACHE_NODE_COUNT {
            cache.clear();
        }
        cache.insert(key, site);
        Some(site)
    })
}

#[cold]
fn intern_site(interpreter: &Interpreter, native_site: &CallSite) -> Option<&'static CallSite> {
    let mut python_frames = Vec::new();
    interpreter.visit_frames(|frame| python_frames.extend(frame.decode()));
    let innermost = python_frames.first()?.clone();
    // Code that a wrapper generates with `exec` has no file, and belongs to its caller.
    let mut is_wrapper = false;
    python_frames.reverse();
    python_frames.retain(|frame| {
        is_wrapper = is_wrapper && frame.file == "<string>" || is_wrapper_frame("", &frame.file);
        !is_wrapper
    });
    python_frames.reverse();
    python_frames.truncate(MAX_FRAME_COUNT);
    if python_frames.is_empty() {
        python_frames.push(innermost);
    }
    // The application's own extension modules are the only native frames of interest.
    let is_application_frame = |address: &Address| {
        let module = native_site.modules.iter().find(|module| module.range.contains(address));
        let path = module.and_then(|module| module.file());
        path.is_some_and(|path| !is_wrapper_frame("", &path.to_string_lossy()))
    };
    let frames = native_site.frames.iter().copied();
    let frames: Vec<_> = frames
        .take_while(|address| !interpreter.module_range.contains(address))
        .filter(is_application_frame)
        .collect();

    let mut sites = SITES.lock();
    let known: &FxHashMap<(&[Address], &[PythonFrame]), _> = &sites;
    if let Some(&site) = known.get(&(&frames[..], &python_frames[..])) {
        return Some(site);
    }
    let site = CallSite::create(frames, python_frames, native_site.modules.clone())?;
    sites.insert((site.frames, site.python_frames), site);
    Some(site)
}

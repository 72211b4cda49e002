//! Demangles C++ names with the system's C++ runtime, which is loaded on first use.

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::Path;
use std::sync::LazyLock;
use std::{mem, ptr};

use super::dynamic_linker::Library;

/// GCC's runtime, LLVM's, and Android's.
const RUNTIME_LIBRARIES: [&str; 3] = ["libstdc++.so.6", "libc++abi.so.1", "libc++.so"];

/// `__cxa_demangle` of the Itanium C++ ABI.
type Demangle =
    unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, *mut c_int) -> *mut c_char;

static DEMANGLE: LazyLock<Option<Demangle>> = LazyLock::new(|| {
    // SAFETY: a C++ runtime initializes only itself, and the ABI specifies the signature.
    RUNTIME_LIBRARIES.iter().find_map(|name| unsafe {
        let address = Library::open(Path::new(name)).ok()?.find_symbol(c"__cxa_demangle")?;
        Some(mem::transmute::<usize, Demangle>(address))
    })
});

/// Returns `None` if `name` is not a mangled C++ name, or if no C++ runtime is installed.
/// It loads a library, so it is for the CLI and helper processes only.
pub fn demangle_cpp(name: &str) -> Option<String> {
    // Any other name is parsed as a type: `f` would become `float`.
    let name = name.starts_with("_Z").then(|| CString::new(name))?.ok()?;
    // SAFETY: without an output buffer, the result is NULL or a string from `malloc`.
    unsafe {
        let output = (*DEMANGLE)?(name.as_ptr(), ptr::null_mut(), ptr::null_mut(), &mut 0);
        let text = (!output.is_null()).then(|| CStr::from_ptr(output).to_string_lossy().into());
        libc::free(output.cast());
        text
    }
}

#[cfg(test)]
mod tests {
    mod host {
        use super::super::*;

        #[test]
        fn demangles_only_valid_cpp_names() {
            assert_eq!(demangle_cpp("_ZNK2cl5Event4waitEv").unwrap(), "cl::Event::wait() const");
            for name in ["f", "main", "_Z", "_ZN2cl", "_Z1f\0v", ""] {
                assert_eq!(demangle_cpp(name), None, "{name}");
            }
        }
    }
}

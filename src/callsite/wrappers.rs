//! Recognizes the frames that only pass a call on.

use crate::api::Function;

/// Parts of the paths of bindings, standard libraries and dependencies.
const WRAPPER_FILES: [&str; 10] = [
    "/opencl.hpp",
    "/cl2.hpp",
    "/cl.hpp",
    "/clshim.hpp",
    "/usr/include/",
    "/include/c++/",
    "/rustc/",
    "/lib/rustlib/src/",
    "/.cargo/git/",
    "/.cargo/registry/",
];
/// The C++ namespaces and Rust crates of the same, and our own.
const WRAPPER_NAMESPACES: &str = "cl:: boost::compute:: __gnu_cxx:: std:: core:: alloc:: cl3:: \
    opencl3:: ocl:: ocl_core:: clshim::";

/// Parts of the paths of Python's packages and libraries that pass calls on.
const PYTHON_WRAPPERS: &str =
    "/pyopencl/ /tinygrad/ /pytools/ /loopy/ /reikna/ /numpy/ /cffi/ /_cffi_backend. /libffi";
/// These directories of a package's repository hold applications.
const APPLICATION_DIRECTORIES: [&str; 3] = ["examples/", "extra/", "test/"];

fn is_python_wrapper(file: &str) -> bool {
    let is_in_package = |package| {
        let rest = file.rsplit_once(package).map(|(_, rest)| rest);
        rest.is_some_and(|rest| !APPLICATION_DIRECTORIES.iter().any(|it| rest.starts_with(it)))
    };
    let is_standard_library = ["/lib/python3", "/lib64/python3"].iter().any(|it| file.contains(it))
        && !file.contains("-packages/");
    is_standard_library
        || PYTHON_WRAPPERS.split(' ').any(is_in_package)
        || ["<frozen ", "<generated", "<pyopencl"].iter().any(|prefix| file.starts_with(prefix))
}

/// Returns true if a frame belongs to clshim, an OpenCL binding or a standard library. `function`
/// is demangled. Either argument is empty if it is unknown.
#[cold]
pub fn is_wrapper_frame(function: &str, file: &str) -> bool {
    // Rust's `<Type as Trait>::method` belongs to the type. A C++ template starts with its result.
    let name = match function.strip_prefix('<') {
        Some(qualified) => qualified.trim_start_matches(['<', '&']),
        None => {
            let (mut depth, before_parameters) = (0, function.split('(').next().unwrap_or(""));
            let is_separator = |character| {
                depth += i32::from(character == '<') - i32::from(character == '>');
                character == ' ' && depth == 0
            };
            before_parameters.rsplit(is_separator).next().unwrap_or("")
        }
    };
    WRAPPER_FILES.iter().any(|part| file.contains(part))
        || is_python_wrapper(file)
        || WRAPPER_NAMESPACES.split(' ').any(|namespace| name.starts_with(namespace))
        || Function::from_name(function.as_bytes()).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distinguishes_wrappers_from_application_functions() {
        for function in [
            "cl::CommandQueue::finish() const",
            "int cl::Kernel::setArg<unsigned int>(unsigned int, unsigned int const&)",
            "<opencl3::memory::Buffer<f32> as core::ops::drop::Drop>::drop",
            "cl3::kernel::set_kernel_arg",
            "clFinish",
        ] {
            assert!(is_wrapper_frame(function, ""), "{function}");
        }
        for function in [
            "main",
            "cl::Buffer upload<float>(std::vector<float> const&)",
            "std::vector<int, std::allocator<int> > download<int>(cl::Buffer)",
            "<app::Image as core::ops::drop::Drop>::drop",
        ] {
            assert!(!is_wrapper_frame(function, "/home/user/app.cpp"), "{function}");
        }
        for file in [
            "/opt/sdk/CL/opencl.hpp",
            "/opt/gcc/include/c++/15/bits/invoke.h",
            "/opt/rust/lib/rustlib/src/rust/library/core/src/ops/function.rs",
        ] {
            assert!(is_wrapper_frame("<fn() as FnOnce<()>>::call_once", file), "{file}");
        }
    }

    #[test]
    fn distinguishes_python_wrappers_from_applications() {
        for file in [
            "/usr/lib/python3/dist-packages/pyopencl/array.py",
            "/src/tinygrad/tinygrad/runtime/ops_cl.py",
            "/usr/lib64/python3.13/threading.py",
            "<frozen runpy>",
        ] {
            assert!(is_wrapper_frame("", file), "{file}");
        }
        for file in [
            "/src/tinygrad/examples/mnist.py",
            "/env/lib/python3.13/site-packages/simulator/main.py",
            "<string>",
        ] {
            assert!(!is_wrapper_frame("", file), "{file}");
        }
    }
}

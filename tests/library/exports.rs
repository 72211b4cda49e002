//! The library as the dynamic linker sees it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::process::Command;

use crate::support::{Build, Driver, Run, TestEnvironment, get_library_path};

fn run_tool(tool: &str, options: &[&str], file: impl AsRef<OsStr>) -> String {
    Command::new(tool).args(options).arg(file).env("LC_ALL", "C").succeed().stdout
}

/// Returns the versioned symbols that `file` defines, such as `clFlush@@OPENCL_1.0`.
fn list_exports(file: impl AsRef<OsStr>) -> BTreeSet<String> {
    let symbols = run_tool("nm", &["-D", "--defined-only"], file);
    let defined = symbols.lines().filter(|line| !line.contains(" A "));
    defined.map(|line| line.rsplit(' ').next().unwrap().to_owned()).collect()
}

mod host {
    use super::*;

    #[test]
    fn has_the_opencl_soname_and_needs_only_the_c_runtime() {
        let dynamic = run_tool("readelf", &["-d"], get_library_path());
        assert!(dynamic.contains("Library soname: [libOpenCL.so.1]"), "{dynamic}");
        assert!(dynamic.contains("NODELETE"), "{dynamic}");
        let runtime =
            ["libc.", "libm.", "libdl.", "libpthread.", "librt.", "libgcc_s.", "ld-linux"];
        for needed in dynamic.lines().filter(|line| line.contains("(NEEDED)")) {
            assert!(runtime.iter().any(|name| needed.contains(&format!("[{name}"))), "{needed}");
        }
    }

    #[test]
    fn the_link_script_works_after_the_target_directory_has_moved() {
        let environment = TestEnvironment::new();
        let script = std::path::Path::new(env!("OUT_DIR")).join("ld.bfd");
        Command::new("cp").arg(script).arg(environment.path("lib")).succeed();
        let mut link = environment.command("cc");
        link.args(["-shared", "-xc", "/dev/null", "-fuse-ld=bfd", "-Blib", "-o", "empty.so"]);
        link.succeed();
        assert!(environment.path("lib/embedded.so").exists());
    }

    #[test]
    fn exports_every_symbol_of_the_system_loader_with_its_version() {
        let system_exports =
            list_exports(run_tool("cc", &[], "-print-file-name=libOpenCL.so.1").trim());
        assert!(system_exports.len() >= 123, "{system_exports:?}");
        let clshim_output = list_exports(get_library_path());
        assert_eq!(
            system_exports.difference(&clshim_output).collect::<Vec<_>>(),
            Vec::<&String>::new()
        );
    }

    #[test]
    fn exports_exactly_the_loader_mobile_layer_and_clshim_symbols() {
        let mut all = list_exports(get_library_path());
        all.retain(|symbol| !symbol.starts_with("clshim_"));
        let mobile = [
            "clImportMemoryARM",
            "clCreateCommandBufferKHR",
            "clRetainCommandBufferKHR",
            "clReleaseCommandBufferKHR",
            "clFinalizeCommandBufferKHR",
            "clEnqueueCommandBufferKHR",
            "clCommandNDRangeKernelKHR",
            "clUpdateMutableCommandsKHR",
        ];
        for name in mobile {
            assert!(all.remove(&format!("{name}@@OPENCL_1.0")), "{name}");
        }
        for name in ["clGetLayerInfo", "clInitLayer", "clInitLayerWithProperties"] {
            assert!(all.remove(name), "{name}");
        }
        assert!(all.contains("clGetKernelSuggestedLocalWorkSize@@OPENCL_3.1"));
        let in_version = |version| all.iter().filter(|symbol| symbol.ends_with(version)).count();
        let versions = ["_1.0", "_1.1", "_1.2", "_2.0", "_2.1", "_2.2", "_3.0", "_3.1"];
        assert_eq!(versions.map(in_version), [79, 12, 16, 14, 7, 2, 3, 1]);
        assert_eq!(all.len(), 134, "{all:?}");
    }

    /// Compares the system calls of an idle application that preloads clshim or an empty library.
    #[test]
    fn only_identifies_standard_error_at_load_and_does_nothing_at_exit() {
        let environment = TestEnvironment::with_driver(Driver::icd("fake"));
        let idle = Build::new("idle").text("idle.c", "int main(void) { return 0; }").finish();
        let empty = Build::new("libempty.so").shared().text("empty.c", "").finish();
        let system_calls = |preload: &OsStr| {
            let mut strace = environment.command("strace");
            strace
                .args(["-f", "-qq", "-E"])
                .arg([OsStr::new("LD_PRELOAD"), preload].join("=".as_ref()));
            strace.envs([
                ("CLSHIM_TRACE", "all"),
                ("CLSHIM_OUTPUT", "log"),
                ("CLSHIM_RECORD", "record"),
            ]);
            strace.arg(&idle).succeed().stderr
        };
        let list_names = |calls: &str| -> BTreeSet<String> {
            let queries = ["statx(2,", "fcntl(2, F_GETFD", "readlink(\"/proc/self/fd/2\""];
            let is_query = |call: &&str| queries.iter().any(|query| call.starts_with(query));
            calls
                .lines()
                .filter(|call| !is_query(call))
                .filter_map(|call| Some(call.split_once('(')?.0.to_owned()))
                .collect()
        };
        let clshim_output = system_calls(get_library_path().as_os_str());
        assert!(clshim_output.contains(get_library_path().to_str().unwrap()), "{clshim_output}");
        assert_eq!(
            list_names(&clshim_output),
            list_names(&system_calls(empty.as_os_str())),
            "{clshim_output}"
        );
        for opened in clshim_output.lines().filter(|call| call.starts_with("open")) {
            assert!(opened.contains(".so") && !opened.contains("fake"), "{opened}");
        }
    }
}

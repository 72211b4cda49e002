//! Locates the library under test.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use super::{Run, get_project_root, get_scratch_directory};

/// Names a `loader-only` library to test instead of this build's.
const LOADER_ONLY_VARIABLE: &str = "CLSHIM_TEST_LOADER_ONLY";

pub fn has_observers() -> bool {
    cfg!(observers) && std::env::var_os(LOADER_ONLY_VARIABLE).is_none()
}

/// Returns the stripped shared library, which the link step of `build.rs` writes to `OUT_DIR`.
///
/// Each run of the build script empties the file, and also makes Cargo link the library again
/// before it builds a test. So the file cannot be stale.
pub fn get_library_path() -> PathBuf {
    let built = Path::new(env!("OUT_DIR")).join("embedded.so");
    let path = std::env::var_os(LOADER_ONLY_VARIABLE).map_or(built, PathBuf::from);
    let size = path.metadata().map_or(0, |metadata| metadata.len());
    assert!(size > 0, "{path:?} is empty: another Cargo command reran the build script");
    path
}

/// Returns a directory in which the library is `libOpenCL.so.1` and `libOpenCL.so`.
pub fn get_library_directory() -> PathBuf {
    let library = get_library_path();
    let directory = library.with_file_name("opencl-links");
    let target = Path::new("..").join(library.file_name().unwrap());
    fs::create_dir_all(&directory).unwrap();
    for name in ["libOpenCL.so.1", "libOpenCL.so"] {
        let _ = std::os::unix::fs::symlink(&target, directory.join(name));
    }
    directory
}

/// Returns `libclshim.a` of this build. Native builds only.
pub fn get_static_library_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(query_static_library_path);
    &PATH
}

/// Cargo reports artifact paths only in its JSON messages, so this repeats the build of the
/// current executable, which is up to date.
fn query_static_library_path() -> PathBuf {
    let name = env!("CARGO_CRATE_NAME");
    let mut cargo = Command::new(env!("CARGO"));
    let (kind, optimized_profile) =
        if name == "speed" { ("--bench", "bench") } else { ("--test", "release") };
    let profile = if cfg!(debug_assertions) { "test" } else { optimized_profile };
    cargo.args(["test", kind, name, "--profile", profile]);
    cargo.args((!cfg!(feature = "cli")).then_some("--no-default-features"));
    cargo.args(cfg!(feature = "loader-only").then_some("--features=loader-only"));
    cargo.args(["--no-run", "--offline", "--message-format=json", "--target-dir"]);
    cargo.arg(get_scratch_directory().parent().unwrap()).current_dir(get_project_root());
    let messages = cargo.succeed().stdout;
    let artifact = messages.lines().find_map(|line| {
        let message: Value = serde_json::from_str(line).ok()?;
        let mut paths = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        paths.find(|path| path.ends_with("/libclshim.a")).map(PathBuf::from)
    });
    artifact.expect("Cargo reported no libclshim.a")
}

//! Generates the per-function code from the API description, and tells the linker how to make a
//! `libOpenCL.so.1`.

#[path = "src/api/generator/mod.rs"]
mod generator;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use generator::description::Description;
use generator::{declarations, entries, tables, views};

const DESCRIPTION: &str = "src/api/description";

fn main() {
    println!("cargo:rerun-if-changed={DESCRIPTION}");
    let out = PathBuf::from(get_variable("OUT_DIR"));
    let api = Description::read(Path::new(DESCRIPTION));
    let files = [
        ("functions.rs", tables::generate_functions(&api)),
        ("constants.rs", tables::generate_constants(&api)),
        ("parameters.rs", views::generate_indices(&api)),
        ("views.rs", views::generate_methods(&api)),
        ("invoke.rs", entries::invokers(&api)),
        ("terminators.rs", entries::terminators(&api)),
        ("entries.rs", entries::entries(&api)),
        ("exports.rs", entries::exports(&api)),
        ("versions.map", entries::version_script(&api)),
        ("declarations.h", declarations::generate_declarations(&api)),
        // `cl-sys` always links `OpenCL`; an empty archive satisfies it.
        ("libOpenCL.a", "!<arch>\n".to_owned()),
    ];
    for (name, text) in files {
        fs::write(out.join(name), text).expect(name);
    }
    println!("cargo:rustc-link-search=native={}", out.display());

    // The CLI needs the observers, so `loader-only` yields to it, as under `--all-features`.
    let has_feature = |name| env::var_os(format!("CARGO_FEATURE_{name}")).is_some();
    println!("cargo:rustc-check-cfg=cfg(observers)");
    if has_feature("CLI") || !has_feature("LOADER_ONLY") {
        println!("cargo:rustc-cfg=observers");
    }

    if get_variable("CARGO_CFG_TARGET_OS") == "android" {
        // An app's libraries are named `lib*.so`, and bionic finds a loaded one by its SONAME.
        link_library_with("-Wl,-soname,libOpenCL.so");
        // A device with 16 KiB pages rejects a library whose segments are aligned to less.
        link_library_with("-Wl,-z,max-page-size=16384");
    } else {
        link_library_with("-Wl,-soname,libOpenCL.so.1");
    }
    link_library_with(&format!("-Wl,--version-script={}", out.join("versions.map").display()));
    // Drivers, layers and exit handlers keep pointers into the library after a `dlclose`.
    link_library_with("-Wl,-z,nodelete");
    // Folds identical functions, most of which are instances of generic code.
    link_library_with("-Wl,--icf=all");
    // Stays empty where nothing is linked, as under `cargo check`, and is never left stale.
    fs::write(out.join("embedded.so"), "").expect("embedded.so");
    if get_variable("CARGO_CFG_TARGET_OS") == "linux" {
        link_library_through_script(&out);
    }
    let architecture = get_variable("CARGO_CFG_TARGET_ARCH");
    let has_entry = ["x86_64", "aarch64", "arm"].contains(&architecture.as_str());
    if has_entry && get_variable("CARGO_CFG_TARGET_ENV") == "gnu" {
        // Executed directly, the library is the worker in which drivers are probed.
        link_library_with("-Wl,-e,clshim_entry");
    }
    // The CLI loads drivers itself, and those may depend on their loader's functions.
    println!("cargo:rustc-link-arg-bins=-Wl,--export-dynamic-symbol=cl[A-Z]*");
}

/// Only lld accepts our version script beside the one from `rustc`, so the script runs that.
///
/// It then links a stripped copy for the CLI to embed. Cargo builds the library before the CLI,
/// but does not report its path, which varies with the target, the source and Cargo's version.
fn link_library_through_script(out: &Path) {
    let lld_directory = find_bundled_lld().display().to_string().replace('\'', r"'\''");
    // The script does not name `out`, since Cargo reuses it after the target directory has moved.
    let script = format!(
        "#!/bin/sh\nPATH='{lld_directory}':$PATH\n\
         ld.lld \"$@\" && exec ld.lld \"$@\" --strip-all -o \"${{0%/*}}/embedded.so\"\n"
    );
    // The C compiler knows few names for a linker, and `rustc` has taken `ld.lld`.
    let path = out.join("ld.bfd");
    fs::write(&path, script).expect("ld.bfd");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).expect("ld.bfd");
    link_library_with("-fuse-ld=bfd");
    link_library_with(&format!("-B{}", out.display()));
}

fn get_variable(name: &str) -> String {
    env::var(name).expect(name)
}

fn link_library_with(argument: &str) {
    println!("cargo:rustc-cdylib-link-arg={argument}");
}

fn find_bundled_lld() -> PathBuf {
    let output = Command::new(get_variable("RUSTC")).args(["--print", "sysroot"]).output();
    let sysroot = String::from_utf8(output.expect("rustc").stdout).expect("a path");
    Path::new(sysroot.trim()).join("lib/rustlib").join(get_variable("HOST")).join("bin/gcc-ld")
}

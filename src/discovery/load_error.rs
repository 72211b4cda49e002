//! Why a driver or a device is missing, and the fix.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Candidate, library_path, names};
use crate::binary::elf::Elf;
use crate::sys::{dynamic_linker, file_access};

macro_rules! verdicts {
    ($($verdict:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Verdict { $($verdict,)* }

        impl Verdict {
            pub const ALL: &[Verdict] = &[$(Verdict::$verdict,)*];

            pub fn as_str(self) -> &'static str {
                match self { $(Verdict::$verdict => $name,)* }
            }
        }
    };
}

verdicts! {
    Unreadable "unreadable"
    Stale "stale"
    MissingDependency "missing-dependency"
    WrongArchitecture "wrong-architecture"
    NotADriver "not-a-driver"
    Loader "loader"
    Duplicate "duplicate"
    NoPlatform "no-platform"
    NoDevice "no-device"
    Permissions "permissions"
    Crash "crash"
    Hang "hang"
    Clash "clash"
    Hidden "hidden"
    Selector "selector"
    NoDriver "no-driver"
}

#[derive(Clone, Debug)]
pub struct LoadError {
    pub verdict: Verdict,
    pub cause: String,
    pub fix: String,
}

pub(super) const NOT_AN_ICD: &str = "it is not an ICD, and works only as the sole driver";
pub(super) const NAME_THE_DRIVER: &str = "Name the vendor's driver library instead";
pub(super) const REINSTALL: &str = "Reinstall the driver's package";

/// The directory and name prefix of device nodes, and the vendors whose drivers need them.
const DEVICE_NODES: [(&str, &str, &[&str]); 5] = [
    ("/dev/dri", "renderD", &["intel", "amd", "mesa", "rusticl", "powervr"]),
    ("/dev", "kfd", &["amd"]),
    ("/dev", "nvidia", &["nvidia"]),
    ("/dev", "mali", &["mali", "pixel"]),
    ("/dev", "kgsl", &["car", "pixel"]),
];

impl Verdict {
    pub fn to_error(self, cause: &str, fix: &str) -> LoadError {
        LoadError { verdict: self, cause: cause.into(), fix: fix.into() }
    }
}

impl LoadError {
    /// Explains the `message` with which `dlopen` failed for `candidate`.
    pub(super) fn from_dlerror(candidate: &Candidate, message: &str) -> LoadError {
        let Some(file) = candidate.find_file() else {
            let names_library = message.starts_with(&*candidate.library.to_string_lossy());
            let verdict = match () {
                _ if message.contains("ELF class") => Verdict::WrongArchitecture,
                _ if message.contains("Permission denied") => Verdict::Unreadable,
                _ if names_library || cfg!(target_os = "android") => Verdict::Stale,
                _ => Verdict::MissingDependency,
            };
            let fix =
                format!("{REINSTALL}, or correct or remove its entry in {}", candidate.source);
            return verdict.to_error(message, &fix);
        };
        if File::open(&file).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
            let fix = format!("Run `chmod a+r {}`", file.display());
            return Verdict::Unreadable.to_error("this user may not read the library", &fix);
        }
        if library_path::map_file(&file).and_then(|it| Elf::new(&it)?.architecture()).is_none() {
            return Verdict::NotADriver.to_error("it is not a shared library", REINSTALL);
        }
        if let Some([actual, expected]) = library_path::find_architecture_mismatch(&file) {
            return Verdict::WrongArchitecture.to_error(
                &format!("it is built for another architecture: {actual}, and this is {expected}"),
                &format!("Install the driver's {expected} build"),
            );
        }
        // The message starts with the library that caused the failure.
        let dependency = message.split(": ").next().unwrap_or_default();
        if message.contains("version `") && dynamic_linker::is_loaded(Path::new(dependency)) {
            return Verdict::Clash.to_error(
                &format!("an older library is already in the process: {message}"),
                &format!(
                    "Load this driver first with OCL_ICD_FILENAMES={}, or put the newer library \
                     in LD_PRELOAD",
                    candidate.library.display()
                ),
            );
        }
        let fix = match message.contains("cannot open shared object") {
            true => format!("Install {dependency}, or add its directory to LD_LIBRARY_PATH"),
            false => format!("{REINSTALL}, with the libraries that it was built for"),
        };
        Verdict::MissingDependency.to_error(&format!("it cannot be loaded: {message}"), &fix)
    }

    /// Explains a driver that has no platform or no device, as `verdict` specifies.
    #[cold]
    pub fn from_empty_driver(candidate: &Candidate, verdict: Verdict) -> LoadError {
        let missing = if verdict == Verdict::NoPlatform { "platform" } else { "device" };
        match find_inaccessible_node(candidate) {
            Some((node, group)) => Verdict::Permissions.to_error(
                &format!("it has no {missing}, and this user may not open {}", node.display()),
                &format!("Join the node's group (id {group}) with `usermod -aG`, and log in again"),
            ),
            None => verdict.to_error(
                &format!("it has no {missing}"),
                "Check that its hardware is present, that the kernel's driver is loaded, and that \
                 a container is given the device; otherwise remove the driver",
            ),
        }
    }
}

/// Returns a device node that the driver may need and this user cannot open, and its group id.
fn find_inaccessible_node(candidate: &Candidate) -> Option<(PathBuf, u32)> {
    let name = candidate.name();
    DEVICE_NODES.iter().find_map(|(directory, prefix, vendors)| {
        (vendors.contains(&name) || !names::is_vendor(name)).then_some(())?;
        let entry = fs::read_dir(directory).ok()?.flatten().find(|entry| {
            entry.file_name().as_bytes().starts_with(prefix.as_bytes())
                && !entry.path().is_dir()
                && !file_access::is_accessible(&entry.path())
        })?;
        Some((entry.path(), entry.metadata().ok()?.gid()))
    })
}

//! The registered ICDs: vendor directories, and the settings that replace them.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Candidate, CandidateResult, DriverKind, Verdict, library_path, list_file, names};
use crate::config::{DEFAULT_VENDOR_DIRECTORY, Setting, has_extension};
use crate::sys;

const NVIDIA: &str = "libnvidia-opencl.so.1";

#[derive(Default)]
pub struct Registry {
    /// In load order. An entry with an error is not loaded.
    pub entries: Vec<CandidateResult>,
    pub searched_locations: Vec<String>,
}

/// The generic loader that the application would have used, and the directory that it was built with.
pub struct OtherLoader {
    pub file: PathBuf,
    pub vendor_directory: Option<PathBuf>,
}

impl Registry {
    /// Reads the `value` of `OCL_ICD_VENDORS`: a directory, an `.icd` file or a library.
    pub fn from_setting(value: &Path) -> Registry {
        let mut registry = Registry::default();
        let name = value.as_os_str().as_bytes();
        if value.is_dir() || name.ends_with(b"/") {
            registry.add_directory(value, None);
        } else if has_extension(value, "icd") {
            let directory =
                Setting::VendorPath.get().unwrap_or_else(|| DEFAULT_VENDOR_DIRECTORY.into());
            let vendor_file = Path::new(&directory).join(value);
            let is_vendor_file = !name.contains(&b'/') && vendor_file.exists();
            registry.add_file(if is_vendor_file { &vendor_file } else { value }, None);
        } else {
            registry.add(Candidate::new(value, DriverKind::Icd, Setting::IcdVendors.name()));
        }
        registry
    }

    /// Reads the default directories. That of `loader` comes first, so that its drivers load the
    /// same dependencies as they would under `loader`.
    pub fn from_defaults(loader: Option<&OtherLoader>) -> Registry {
        let mut registry = Registry::default();
        let loader_directory = loader.and_then(|loader| loader.file.parent());
        if let Some(directory) = Setting::VendorPath.get() {
            registry.add_directory(directory.as_ref(), loader_directory);
        } else {
            let first = loader.and_then(|loader| loader.vendor_directory.clone());
            let mut directories = vec![first.unwrap_or_else(|| DEFAULT_VENDOR_DIRECTORY.into())];
            registry.add_directory(&directories[0], loader_directory);
            let join_variable =
                |name, path| sys::get_variable(name).map(|prefix| Path::new(&prefix).join(path));
            let others = [
                // The loader in PyOpenCL's wheel looks here for drivers installed with `pip`.
                join_variable("PYOPENCL_HOME", ".libs"),
                Some(DEFAULT_VENDOR_DIRECTORY.into()),
                join_variable("CONDA_PREFIX", "etc/OpenCL/vendors"),
            ];
            for directory in others.into_iter().flatten() {
                if !directories.contains(&directory)
                    && directory.is_absolute()
                    && directory.is_dir()
                {
                    registry.add_secondary_directory(&directory);
                    directories.push(directory);
                }
            }
        }
        // A container may have the host's `.icd` file, whose library does not exist.
        if let Some(file) = library_path::find_library(NVIDIA.as_ref())
            && !registry.list_present().any(|listed| listed.library.ends_with(NVIDIA))
        {
            registry.add(Candidate::new(file, DriverKind::Icd, "the library path"));
        }
        registry
    }

    fn add(&mut self, candidate: Candidate) {
        self.entries.push(CandidateResult { candidate, error: None });
    }

    /// Returns the listed drivers whose libraries exist for this architecture.
    fn list_present(&self) -> impl Iterator<Item = &Candidate> {
        let readable = self.entries.iter().filter(|entry| entry.error.is_none());
        readable.map(|entry| &entry.candidate).filter(|candidate| {
            candidate.find_file().is_some_and(|file| !library_path::has_other_architecture(&file))
        })
    }

    /// Adds the drivers in `directory` that no earlier directory has. Two builds of one driver load
    /// two builds of its compiler, which often abort together, and list the same devices twice.
    fn add_secondary_directory(&mut self, directory: &Path) {
        let get_stem = |candidate: &Candidate| names::get_stem(&candidate.library);
        let earlier: Vec<Candidate> = self.list_present().cloned().collect();
        let first = self.entries.len();
        self.add_directory(directory, None);
        for entry in &mut self.entries[first..] {
            if let Some(original) =
                earlier.iter().find(|original| get_stem(original) == get_stem(&entry.candidate))
            {
                entry.error = Some(Verdict::Duplicate.to_error(
                    &format!("{original} is the same driver, and comes first"),
                    &format!("To use this one, set OCL_ICD_VENDORS={}", directory.display()),
                ));
            }
        }
    }

    fn add_directory(&mut self, directory: &Path, loader_directory: Option<&Path>) {
        match list_file::list_files(directory, "icd") {
            Ok(files) => files.iter().for_each(|file| self.add_file(file, loader_directory)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(error) => {
                self.add_unreadable(directory, &error, "Make it a world-readable directory")
            }
        }
        self.searched_locations.push(directory.display().to_string());
    }

    /// Adds an `.icd` file. As in conda's loader, a bare name is looked up in `loader_directory` first.
    fn add_file(&mut self, file: &Path, loader_directory: Option<&Path>) {
        let find_sibling = |name: &Path| {
            let is_private = !file.starts_with(DEFAULT_VENDOR_DIRECTORY);
            loader_directory
                .map(|directory| directory.join(name))
                .filter(|path| is_private && path.is_file())
        };
        match list_file::read_library_name(file) {
            Ok(name) => {
                self.add(Candidate::from_icd_file(file, find_sibling(&name).unwrap_or(name)))
            }
            Err(error) => {
                let fix = "Make it a readable file with the library's name in it, or remove it";
                self.add_unreadable(file, &error, fix);
            }
        }
    }

    fn add_unreadable(&mut self, path: &Path, error: &std::io::Error, fix: &str) {
        let candidate = Candidate::new("", DriverKind::Icd, &path.display().to_string());
        let error = Verdict::Unreadable.to_error(&format!("cannot be read: {error}"), fix);
        self.entries.push(CandidateResult { candidate, error: Some(error) });
    }
}

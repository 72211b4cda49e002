//! A library that may be a driver, and the result of loading it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{LoadError, Verdict, library_path, names};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DriverKind {
    /// One of several drivers, by `cl_khr_icd`.
    Icd,
    /// The only driver.
    Vendor,
    /// The only driver, opened by `android_load_sphal_library`.
    Sphal,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    /// A path, or a name for the dynamic linker to look up.
    pub library: PathBuf,
    pub kind: DriverKind,
    /// The file, setting or location that names it.
    pub source: String,
    /// Its names in a selector, the preferred one first.
    pub names: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct CandidateResult {
    pub candidate: Candidate,
    /// `None` for a driver that is in use.
    pub error: Option<LoadError>,
}

impl Candidate {
    pub fn new(library: impl Into<PathBuf>, kind: DriverKind, source: &str) -> Candidate {
        let library = library.into();
        Candidate { names: names::from_files(&library, None), library, kind, source: source.into() }
    }

    pub(super) fn from_icd_file(icd_file: &Path, library: PathBuf) -> Candidate {
        let names = names::from_files(&library, Some(icd_file));
        Candidate { library, kind: DriverKind::Icd, source: icd_file.display().to_string(), names }
    }

    /// Returns the library's file, if it can be found without loading it.
    pub fn find_file(&self) -> Option<PathBuf> {
        library_path::find_library(&self.library)
    }

    /// Returns the selector name that derives from the library's. A plain `libOpenCL.so` has none.
    pub fn get_library_name(&self) -> Option<String> {
        Some(names::get_stem(&self.library)).filter(|stem| self.names.contains(stem))
    }

    /// Returns the name to suggest in a selector.
    pub fn name(&self) -> &str {
        self.names.first().map_or("NAME", String::as_str)
    }
}

impl CandidateResult {
    pub fn has_verdict(&self, verdict: Verdict) -> bool {
        self.error.as_ref().is_some_and(|error| error.verdict == verdict)
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.library.as_os_str().is_empty() {
            true => out.write_str(&self.source),
            false => write!(out, "{} (from {})", self.library.display(), self.source),
        }
    }
}

impl fmt::Display for CandidateResult {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let cause = self.error.as_ref().map_or("works", |error| &error.cause);
        write!(out, "{}: {cause}", self.candidate)
    }
}

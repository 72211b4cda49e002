//! The search order: an explicit choice, a vendor's own `libOpenCL.so`, the registered ICDs, and
//! other vendor libraries. It ends at the first step that has a device.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustc_hash::FxHashSet;

use super::library_path::{self, Identity, OPENCL_NAMES};
use super::load_error::{NAME_THE_DRIVER, NOT_AN_ICD};
use super::probe::CrashMarker;
use super::registry::{OtherLoader, Registry};
use super::{
    Candidate, CandidateResult, Discovery, Driver, DriverKind, LoadError, Platform, Selector,
    Verdict, mobile, names, selection, starting,
};
use crate::config::Setting;
use crate::diagnostics;
use crate::sys::modules::Module;

/// Decides whether a library may be loaded into this process.
pub trait LoadFilter {
    /// `loaded` are the candidates that are in the process already.
    fn check_candidate(
        &mut self,
        candidate: &Candidate,
        loaded: &[Candidate],
    ) -> Result<(), LoadError>;
}

struct Search<'a> {
    selector: Option<&'a Selector>,
    filter: &'a mut dyn LoadFilter,
    /// The selector names of all registered ICDs.
    icd_names: Vec<String>,
    loaded: Vec<Candidate>,
    /// The files that need not be tried as a vendor library.
    tried_files: FileSet,
    discovery: Discovery,
}

/// A set of files, by device and inode.
#[derive(Default)]
struct FileSet(FxHashSet<(u64, u64)>);

impl FileSet {
    /// Returns true if `file` is new to the set, or does not exist.
    fn insert(&mut self, file: &Path) -> bool {
        file.metadata().map_or(true, |metadata| self.0.insert((metadata.dev(), metadata.ino())))
    }
}

/// Loads the drivers that `filter` admits, and applies the selector in `selector_text`.
#[cold]
pub fn search(selector_text: Option<&str>, filter: &mut dyn LoadFilter) -> Discovery {
    let selector = selector_text.filter(|text| !text.is_empty()).map(str::parse::<Selector>);
    let mut search = Search {
        selector: selector.as_ref().and_then(|selector| selector.as_ref().ok()),
        filter,
        icd_names: Vec::new(),
        loaded: Vec::new(),
        tried_files: FileSet::default(),
        discovery: Discovery::default(),
    };
    search.run();
    let mut discovery = search.discovery;
    selection::finish_search(&mut discovery, selector_text.zip(selector));
    starting::end();
    discovery
}

impl Search<'_> {
    #[cold]
    fn run(&mut self) {
        let get_candidates = |setting: Setting, kind| -> Vec<Candidate> {
            let libraries = setting.get_paths().into_iter();
            libraries.map(|library| Candidate::new(library, kind, setting.name())).collect()
        };
        let libraries = get_candidates(Setting::Library, DriverKind::Vendor);
        if !libraries.is_empty() {
            self.discovery.searched_locations.push(Setting::Library.name().into());
            self.try_sole_drivers(libraries);
            if !self.has_device() {
                self.discovery.platforms.clear();
            }
            return;
        }
        let first_icds = get_candidates(Setting::IcdFilenames, DriverKind::Icd);
        if let Some(vendors) = Setting::IcdVendors.get() {
            return self.try_icds(first_icds, Registry::from_setting(vendors.as_ref()));
        }
        let (vendor_libraries, loader) = scan_library_path();
        self.try_sole_drivers(vendor_libraries);
        self.try_icds(first_icds, Registry::from_defaults(loader.as_ref()));
        let location = format!("the library path, for {}", mobile::NAMES.join(" "));
        self.discovery.searched_locations.push(location);
        self.try_sole_drivers(mobile::list_candidates());
        if self.discovery.platforms.is_empty()
            || (cfg!(target_os = "android") && !self.has_device())
        {
            self.try_sole_drivers(mobile::list_sphal_candidates());
        }
    }

    /// Queries devices, so it is called only when there is another candidate to try.
    fn has_device(&mut self) -> bool {
        check_devices(&self.discovery.platforms, &mut self.discovery.results)
    }

    /// Makes the first of `candidates` that has a device the only driver, unless there is a device.
    fn try_sole_drivers(&mut self, candidates: Vec<Candidate>) {
        for candidate in candidates {
            if candidate.kind == DriverKind::Vendor && !self.tried_files.insert(&candidate.library)
            {
                continue;
            }
            if self.has_device() {
                return;
            }
            let platforms = self.try_candidate(&candidate);
            let discovery = &mut self.discovery;
            // A name that has not led to the file, as in an Android app, leaves its path to try.
            let has_reached_file = |result: &CandidateResult| {
                ![Verdict::Stale, Verdict::Loader].into_iter().any(|it| result.has_verdict(it))
            };
            if discovery.results.last().is_some_and(has_reached_file)
                && let Some(file) = candidate.find_file()
            {
                self.tried_files.insert(&file);
            }
            if discovery.platforms.is_empty() || check_devices(&platforms, &mut discovery.results) {
                discovery.platforms = platforms;
            }
        }
    }

    /// Loads the `first` ICDs and then those of `registry`, unless there is a device.
    #[cold]
    fn try_icds(&mut self, first: Vec<Candidate>, registry: Registry) {
        self.discovery.searched_locations.extend(registry.searched_locations);
        if (first.is_empty() && registry.entries.is_empty()) || self.has_device() {
            return;
        }
        self.discovery.platforms.clear();
        let candidates = first.iter().chain(registry.entries.iter().map(|entry| &entry.candidate));
        self.icd_names = candidates.flat_map(|candidate| candidate.names.clone()).collect();
        first.iter().for_each(|candidate| self.add_icd(candidate));
        let unsorted_count = self.discovery.platforms.len();
        for entry in registry.entries {
            match entry.error {
                Some(_) => self.add_result(entry),
                None => self.add_icd(&entry.candidate),
            }
        }
        selection::sort_by_device_counts(&mut self.discovery.platforms[unsorted_count..]);
        // Some packages register a library that works only as the sole driver.
        let results = self.discovery.results.iter();
        let non_icds =
            results.filter(|it| it.error.as_ref().is_some_and(|it| it.cause == NOT_AN_ICD));
        let as_vendor =
            non_icds.map(|it| Candidate { kind: DriverKind::Vendor, ..it.candidate.clone() });
        self.try_sole_drivers(as_vendor.collect());
    }

    fn add_icd(&mut self, candidate: &Candidate) {
        let platforms = self.try_candidate(candidate);
        if let Some(file) = candidate.find_file().filter(|_| !platforms.is_empty()) {
            self.tried_files.insert(&file);
        }
        self.discovery.platforms.extend(platforms);
    }

    /// Returns the platforms of `candidate`, and records its result.
    #[cold]
    fn try_candidate(&mut self, candidate: &Candidate) -> Vec<Platform> {
        let result = self.start_driver(candidate);
        let error = result.as_ref().err().cloned();
        self.add_result(CandidateResult { candidate: candidate.clone(), error });
        result.unwrap_or_default()
    }

    fn start_driver(&mut self, candidate: &Candidate) -> Result<Vec<Platform>, LoadError> {
        let hidden = Verdict::Hidden
            .to_error("CLSHIM_DEVICES excludes it", "Change or unset CLSHIM_DEVICES");
        let is_file_name =
            |name: &str| names::is_vendor(name) || self.icd_names.iter().any(|known| known == name);
        if self.selector.is_some_and(|it| !it.may_match_driver(&candidate.names, &is_file_name)) {
            return Err(hidden);
        }
        reject_loader(candidate)?;
        self.filter.check_candidate(candidate, &self.loaded).inspect_err(|error| {
            let LoadError { cause, fix, .. } = error;
            self.discovery.warnings.push(format!("skipping {candidate}: {cause}. {fix}"));
        })?;
        diagnostics::basic(format_args!("opening {candidate}"));
        let _marker = CrashMarker::create(candidate);
        let driver = Driver::open(candidate)?;
        self.loaded.push(candidate.clone());
        let platforms = driver.list_platforms(&self.discovery.platforms)?;
        if crate::sys::subprocess::is_worker() {
            // The parent attributes a crash to the driver that was opened last.
            platforms.iter().for_each(|platform| _ = platform.has_device());
        }
        // A plain `libOpenCL.so` has a name only now, and must not displace the selected driver.
        let is_excluded = |selector: &Selector| {
            let mut names = platforms.iter().map(|it| names::from_platform(it.as_object()));
            candidate.names.is_empty() && names.any(|it| !selector.may_match_driver(&it, &|_| true))
        };
        if self.selector.is_some_and(is_excluded) { Err(hidden) } else { Ok(platforms) }
    }

    fn add_result(&mut self, result: CandidateResult) {
        diagnostics::basic(format_args!("{result}"));
        self.discovery.results.push(result);
    }
}

/// Returns true if any of `platforms` has a device. Sets the error of each driver that has none.
pub(super) fn check_devices(platforms: &[Platform], results: &mut [CandidateResult]) -> bool {
    let mut has_device = false;
    for result in results.iter_mut().filter(|result| result.error.is_none()) {
        let mut own = platforms.iter().filter(|it| it.driver().candidate == result.candidate);
        if own.clone().any(Platform::has_device) {
            has_device = true;
        } else if own.next().is_some() {
            result.error = Some(LoadError::from_empty_driver(&result.candidate, Verdict::NoDevice));
            diagnostics::basic(format_args!("{result}"));
        }
    }
    has_device
}

/// Returns the vendors' own `libOpenCL.so` files that precede any generic loader, and that loader.
fn scan_library_path() -> (Vec<Candidate>, Option<OtherLoader>) {
    let to_candidate = |file: &Path| Candidate::new(file, DriverKind::Vendor, "the library path");
    let (mut candidates, mut loader) = (Vec::new(), None::<OtherLoader>);
    candidates.extend(cfg!(target_os = "android").then(|| to_candidate("libOpenCL.so".as_ref())));
    // Most names are links to this library, or to one that has just been read.
    let mut visited = FileSet::default();
    if let Some(clshim) = Module::own() {
        visited.insert(&clshim.path);
    }
    for file in library_path::find_all(&OPENCL_NAMES).into_iter().filter(|it| visited.insert(it)) {
        if loader.as_ref().is_some_and(|loader| loader.file.parent() != file.parent()) {
            break;
        }
        match library_path::identify_library(&file) {
            _ if library_path::has_other_architecture(&file) => {}
            Identity::Other => candidates.push(to_candidate(&file)),
            Identity::Loader(vendor_directory) if loader.is_none() => {
                diagnostics::basic(format_args!("replacing the ICD loader {}", file.display()));
                loader = Some(OtherLoader { file, vendor_directory });
            }
            Identity::Clshim | Identity::Loader(_) => {}
        }
    }
    (candidates, loader)
}

/// Fails if an ICD is really a loader, which would start every driver a second time.
fn reject_loader(candidate: &Candidate) -> Result<(), LoadError> {
    let name = candidate.library.file_name().unwrap_or_default();
    let is_loader = candidate.kind == DriverKind::Icd
        && name.as_bytes().starts_with(b"libOpenCL")
        && candidate
            .find_file()
            .is_some_and(|it| library_path::identify_library(&it) != Identity::Other);
    match is_loader {
        true => Err(Verdict::Loader.to_error("it is a loader, not a driver", NAME_THE_DRIVER)),
        false => Ok(()),
    }
}

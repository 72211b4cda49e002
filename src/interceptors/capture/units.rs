//! The code of one build or compilation, with its options and the headers that it could read.

use std::path::Path;
use std::sync::Arc;

use super::Refusal;
use super::store::Store;
use crate::api::RawArgument;
use crate::format::capture::{self, CodeKind, SpecializationConstant, to_tree_path};
use crate::includes::{self, Uncertainty};

pub const BAD_PATH: &str = "a header's path is not UTF-8, or leaves its directory";

/// A path or a name, and the contents.
pub type Header = (String, Arc<[u8]>);

#[derive(Clone)]
pub struct Unit {
    pub kind: CodeKind,
    /// Each binary with its device; source and IL with 0.
    pub codes: Vec<(RawArgument, Arc<[u8]>)>,
    pub options: String,
    working_directory: String,
    pub headers: Vec<Header>,
    pub embedded_headers: Vec<Header>,
    pub constants: Vec<SpecializationConstant>,
    pub refusal: Option<&'static str>,
}

impl Unit {
    pub fn new(kind: CodeKind, codes: Vec<(RawArgument, Arc<[u8]>)>) -> Unit {
        let (options, working_directory, headers, embedded_headers, constants) = Default::default();
        Unit {
            kind,
            codes,
            options,
            working_directory,
            headers,
            embedded_headers,
            constants,
            refusal: None,
        }
    }

    /// Reads the headers of the source and of `embedded_headers`, as they are now.
    pub fn read_headers(&mut self) -> Result<(), &'static str> {
        self.headers.clear();
        let mut sources = vec![&*self.codes[0].1];
        sources.extend(self.embedded_headers.iter().map(|(_, code)| &**code));
        let directory = std::env::current_dir().unwrap_or_default();
        let options = [&self.options, " ", includes::IMPLICIT_INCLUDE_OPTION].concat();
        let found = includes::find_includes(&sources, options.as_bytes(), &directory);
        if let Some(
            reason @ (Uncertainty::TimeMacro
            | Uncertainty::MacroInclude
            | Uncertainty::UnreadableHeader
            | Uncertainty::TooManyHeaders),
        ) = found.uncertainty
        {
            return Err(reason.get_description());
        }
        // A replay could not relocate an absolute name.
        if !found.name_identifiers.is_empty() {
            return Err("a macro computes the name of a header");
        }
        if found.headers.is_empty() {
            return Ok(());
        }
        self.working_directory = directory.to_str().ok_or(BAD_PATH)?.into();
        let mut directories = includes::parse_options(options.as_bytes()).directories;
        directories.push(directory.clone());
        // Each header is stored where its name leads without symbolic links, as in a replay's tree.
        let mut tree_paths: Vec<Vec<String>> = Vec::new();
        for header in found.headers {
            let includers = header.includer_index.map_or(&[][..], |index| &tree_paths[index]);
            let beside_includers = includers.iter().map(|path| Path::new("/").join(path));
            let beside_includers =
                beside_includers.map(|path| path.with_file_name("").join(&header.name));
            let in_directories = directories.iter().map(|it| directory.join(it).join(&header.name));
            let (real_path, mut paths) = (header.path.canonicalize().ok(), Vec::new());
            for path in beside_includers.chain(in_directories).chain([header.path.clone()]) {
                if path.canonicalize().ok() == real_path {
                    paths.push(to_tree_path("", path.to_str().ok_or(BAD_PATH)?));
                }
            }
            paths.dedup();
            let contents = Arc::<[u8]>::from(header.contents);
            for path in &paths {
                if self.headers.iter().all(|(listed, _)| listed != path) {
                    self.headers.push((path.clone(), contents.clone()));
                }
            }
            tree_paths.push(paths);
        }
        Ok(())
    }

    /// A sub-device runs the binary of its parent, which is certain only if there is one binary.
    pub fn find_code(&self, device: RawArgument) -> Option<&Arc<[u8]>> {
        let is_match = |(owner, _): &&(RawArgument, _)| *owner == device || self.codes.len() == 1;
        self.codes.iter().find(is_match).map(|(_, code)| code)
    }

    pub fn save(&self, device: RawArgument, store: &mut Store) -> Result<capture::Unit, Refusal> {
        if let Some(reason) = self.refusal {
            return Err(format!("its program cannot be saved: {reason}"));
        }
        let code = self.find_code(device).ok_or("its program has no binary for the device")?;
        let mut save_headers = |headers: &[Header]| -> Result<_, Refusal> {
            let mut saved = Vec::new();
            for (path, contents) in headers {
                saved.push(capture::Header {
                    path: path.clone(),
                    contents: store.write_blob(contents)?,
                });
            }
            Ok(saved)
        };
        Ok(capture::Unit {
            headers: save_headers(&self.headers)?,
            embedded_headers: save_headers(&self.embedded_headers)?,
            kind: self.kind,
            code: store.write_blob(code)?,
            options: self.options.clone(),
            working_directory: self.working_directory.clone(),
            specialization_constants: self.constants.clone(),
        })
    }
}

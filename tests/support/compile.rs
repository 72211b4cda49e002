//! Compiles C files, and caches the results by content.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::{get_library_directory, get_library_path, get_static_library_path};

pub fn get_project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Returns a directory that persists between runs.
pub fn get_scratch_directory() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

/// Builds `tests/programs/NAME.c` against clshim.
pub fn build_program(name: &str) -> PathBuf {
    Build::new(name).file(format!("tests/programs/{name}.c")).with_opencl().finish()
}

pub struct Build {
    name: String,
    arguments: Vec<OsString>,
    /// Files written beside the result, with their contents.
    texts: Vec<(String, String)>,
    contents: DefaultHasher,
}

impl Build {
    /// Starts a build whose output file is `name`.
    pub fn new(name: &str) -> Build {
        let contents = DefaultHasher::new();
        let mut build =
            Build { name: name.into(), arguments: Vec::new(), texts: Vec::new(), contents };
        for directory in ["include", "tests/programs", "tests/fake"] {
            let directory = get_project_root().join(directory);
            build.hash_headers(&directory);
            build.arguments.push(format!("-I{}", directory.display()).into());
        }
        build.args(["-g", "-Wall", "-Werror", "-pthread", "-I."])
    }

    /// Adds the headers in `directory` to the cache key.
    fn hash_headers(&mut self, directory: &Path) {
        let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
        let is_header =
            |path: &PathBuf| path.extension().is_some_and(|it| it == "h" || it == "hpp");
        for header in BTreeSet::from_iter(paths.filter(is_header)) {
            fs::read(header).unwrap().hash(&mut self.contents);
        }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Build {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Adds a source file, by its path in the project.
    pub fn file(mut self, path: impl AsRef<Path>) -> Build {
        let path = get_project_root().join(path);
        fs::read(&path).unwrap().hash(&mut self.contents);
        self.hash_headers(path.parent().unwrap());
        self.args([path])
    }

    /// Adds a file with this text, which is compiled if it is a `.c` file.
    pub fn text(mut self, name: &str, text: &str) -> Build {
        self.texts.push((name.into(), text.into()));
        self.args(name.ends_with(".c").then_some(name))
    }

    pub fn shared(self) -> Build {
        self.args(["-shared", "-fPIC"])
    }

    /// Links `libOpenCL.so.1`. The application fails at startup unless that is the library under test.
    pub fn with_opencl(self) -> Build {
        let check = Build::new("require_clshim.o")
            .args(["-c", "-fPIC", &format!("-DLIBRARY_PATH={:?}", get_library_path())])
            .file("tests/support/require_clshim.c");
        self.args(["-xnone"]).args([check.finish()]).with_any_opencl()
    }

    /// Links `libOpenCL.so.1`, for a program that also runs on other loaders.
    pub fn with_any_opencl(self) -> Build {
        // Call sites need unwind tables, which are not the default on 32-bit Arm.
        self.args(["-funwind-tables"])
            .args([format!("-L{}", get_library_directory().display())])
            .args(["-lOpenCL", "-ldl"])
    }

    /// Links `libclshim.a`.
    pub fn with_static_library(mut self) -> Build {
        let archive = get_static_library_path();
        archive.metadata().unwrap().modified().unwrap().hash(&mut self.contents);
        self.args([archive]).args(["-ldl", "-lm", "-Wl,--gc-sections"])
    }

    /// Compiles unless the result is cached, and returns its path.
    pub fn finish(mut self) -> PathBuf {
        let compiler = env::var("CC").unwrap_or("cc".into());
        (&compiler, &self.arguments, &self.texts).hash(&mut self.contents);
        let directory =
            get_scratch_directory().join(format!("{}-{:016x}", self.name, self.contents.finish()));
        fs::create_dir_all(&directory).unwrap();
        // Concurrent tests may build the same file.
        let lock = fs::File::create(directory.join("lock")).unwrap();
        lock.lock().unwrap();
        let result = directory.join(&self.name);
        if !result.exists() {
            self.texts
                .iter()
                .for_each(|(name, text)| fs::write(directory.join(name), text).unwrap());
            let mut compile = Command::new(compiler);
            let output = compile
                .current_dir(&directory)
                .args(&self.arguments)
                .args(["-o", "new"])
                .output()
                .unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            fs::rename(directory.join("new"), &result).unwrap();
        }
        result
    }
}

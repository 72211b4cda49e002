//! The layering of `src/`: a module imports only from lower layers, and only `sys` uses `libc`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::UseTree;

use crate::support::get_project_root;

/// The modules of each layer, lowest first. Imports within a layer must not form a cycle.
const LAYERS: [&[&str]; 9] = [
    &["sys", "api", "binary", "hash", "includes"],
    &["config", "format"],
    &["diagnostics", "call", "callsite", "cache_store"],
    &["discovery", "tracker"],
    &["loader", "rules"],
    &["interceptors", "sinks", "device_class"],
    &["runtime"],
    &["ffi"],
    &["cli"],
];
/// The index of the layer whose modules must not import each other at all.
const ISOLATED_LAYER: usize = 5;
/// The modules whose children each count as a module of the layer.
const GROUPS: [&str; 2] = ["interceptors", "sinks"];

/// The segments of a path. A glob import ends with `*`.
type Segments = Vec<String>;

/// What one file refers to.
#[derive(Default)]
struct References {
    /// Paths from the crate root.
    paths: BTreeSet<Segments>,
    uses_libc: bool,
}

impl References {
    /// Scans tokens instead of a syntax tree, so that macro definitions and arguments count.
    fn scan(&mut self, tokens: TokenStream, module: &[String]) {
        let tokens = Vec::from_iter(tokens);
        let mut rest = &tokens[..];
        while let [token, after @ ..] = rest {
            rest = after;
            match (token, after) {
                (TokenTree::Ident(keyword), [name, TokenTree::Group(body), after @ ..])
                    if keyword == "mod" && body.delimiter() == Delimiter::Brace =>
                {
                    self.scan(body.stream(), &[module, &[name.to_string()]].concat());
                    rest = after;
                }
                (TokenTree::Ident(keyword), _) if keyword == "use" => {
                    let length = after.iter().take_while(|token| !is_punct(token, ';')).count();
                    let tree = after[..length].iter().skip_while(|token| is_punct(token, ':'));
                    // The scan of the following tokens covers a `use` with macro variables.
                    if let Ok(tree) = syn::parse2(tree.cloned().collect()) {
                        self.add_use_tree(&tree, Vec::new(), module);
                        rest = &after[length..];
                    }
                }
                (TokenTree::Ident(keyword), [TokenTree::Ident(name), ..]) if keyword == "crate" => {
                    self.uses_libc |= name == "libc";
                }
                (
                    TokenTree::Ident(name),
                    [TokenTree::Punct(_), TokenTree::Group(arguments), ..],
                ) if name == "include" => {
                    self.scan_generated_file(&arguments.to_string(), module);
                }
                (TokenTree::Ident(first), _) => {
                    let mut path = vec![first.to_string()];
                    while let [colon, second_colon, TokenTree::Ident(next), after @ ..] = rest
                        && is_punct(colon, ':')
                        && is_punct(second_colon, ':')
                    {
                        path.push(next.to_string());
                        rest = after;
                    }
                    if path.len() > 1 {
                        self.add_path(&path, module);
                    }
                }
                (TokenTree::Group(group), _) => self.scan(group.stream(), module),
                _ => {}
            }
        }
    }

    /// Scans the file that `include!(concat!(env!("OUT_DIR"), "/NAME"))` includes.
    fn scan_generated_file(&mut self, arguments: &str, module: &[String]) {
        let [_, "OUT_DIR", _, name, _] = arguments.split('"').collect::<Vec<_>>()[..] else {
            panic!("cannot resolve include!{arguments}");
        };
        let source = fs::read_to_string(format!("{}{name}", env!("OUT_DIR"))).unwrap();
        self.scan(source.parse().unwrap(), module);
    }

    fn add_use_tree(&mut self, tree: &UseTree, mut path: Segments, module: &[String]) {
        match tree {
            UseTree::Path(inner) => {
                path.push(inner.ident.to_string());
                return self.add_use_tree(&inner.tree, path, module);
            }
            UseTree::Group(group) => {
                let add = |tree| self.add_use_tree(tree, path.clone(), module);
                return group.items.iter().for_each(add);
            }
            UseTree::Name(name) => path.push(name.ident.to_string()),
            UseTree::Rename(rename) => path.push(rename.ident.to_string()),
            UseTree::Glob(_) => path.push("*".into()),
        }
        self.add_path(&path, module);
    }

    /// Resolves `path` relative to `module`, and ignores it if it starts in another crate.
    fn add_path(&mut self, path: &[String], module: &[String]) {
        self.uses_libc |= path.iter().any(|segment| segment == "libc");
        if !["crate", "super", "self"].contains(&path[0].as_str()) {
            return;
        }
        let mut absolute_path = module.to_vec();
        for segment in path {
            match segment.as_str() {
                "crate" => absolute_path.clear(),
                "super" => drop(absolute_path.pop()),
                "self" => {}
                _ => absolute_path.push(segment.clone()),
            }
        }
        self.paths.insert(absolute_path);
    }
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

fn find_layer(path: &[String]) -> Option<usize> {
    LAYERS.iter().position(|layer| path.first().is_some_and(|name| layer.contains(&name.as_str())))
}

/// Returns the prefix of `path` that counts as one module, such as `sys` or `sinks::recorder`.
fn get_module_name(path: &[String]) -> String {
    let length = if GROUPS.contains(&path[0].as_str()) { 2 } else { 1 };
    path[..length.min(path.len())].join("::")
}

/// Returns the violations in `files`, which are paths relative to `src/` with their contents.
fn find_violations(files: &[(String, String)]) -> BTreeSet<String> {
    let mut violations = BTreeSet::new();
    // Maps each (importer, imported) pair within a layer to a file that has the import.
    let mut edges = BTreeMap::new();
    for (file, source) in files {
        let segments = file.trim_end_matches(".rs").trim_end_matches("/mod").split('/');
        let module: Segments = segments.map(String::from).collect();
        let mut references = References::default();
        references.scan(source.parse().expect(file), &module);
        if references.uses_libc && module[0] != "sys" {
            violations.insert(format!("{file}: uses libc"));
        }
        // The CLI is a crate of its own, which may import the whole library.
        if file == "lib.rs" || module[0] == "cli" {
            continue;
        }
        let Some(layer) = find_layer(&module) else {
            violations.insert(format!("{}: is in no layer", module[0]));
            continue;
        };
        let importer = get_module_name(&module);
        for path in &references.paths {
            let Some(imported_layer) = find_layer(path) else {
                let name = path.first().map_or("crate", String::as_str);
                violations.insert(format!("{file}: imports {name}, which is in no layer"));
                continue;
            };
            let imported = get_module_name(path);
            if imported_layer < layer || imported == importer || path[0] == importer {
                continue;
            }
            if imported_layer > layer || layer == ISOLATED_LAYER {
                violations.insert(format!("{file}: imports {imported}"));
            } else {
                edges.insert((importer.clone(), imported), file);
            }
        }
    }
    for ((importer, imported), file) in &edges {
        if is_reachable(&Vec::from_iter(edges.keys()), imported, importer) {
            violations.insert(format!("{file}: imports {imported}, in a cycle"));
        }
    }
    violations
}

fn is_reachable(edges: &[&(String, String)], start: &str, target: &str) -> bool {
    let (outgoing, remaining): (Vec<_>, Vec<_>) = edges.iter().partition(|edge| edge.0 == start);
    start == target || outgoing.iter().any(|edge| is_reachable(&remaining, &edge.1, target))
}

/// Returns every Rust file under `directory`, with its path relative to `root`.
fn read_sources(root: &Path, directory: &Path) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(read_sources(root, &path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(root).unwrap().display().to_string();
            files.push((name, fs::read_to_string(&path).unwrap()));
        }
    }
    files
}

#[track_caller]
fn assert_violations(files: &[(&str, &str)], expected: &[&str]) {
    let files: Vec<_> = files.iter().map(|&(file, source)| (file.into(), source.into())).collect();
    assert_eq!(Vec::from_iter(find_violations(&files)), expected, "{files:?}");
}

#[test]
fn the_source_tree_has_no_violation() {
    let root = get_project_root().join("src");
    let files = read_sources(&root, &root);
    let violations = Vec::from_iter(find_violations(&files));
    assert!(violations.is_empty(), "\n{}", violations.join("\n"));
    for name in LAYERS.concat() {
        assert!(files.iter().any(|(file, _)| file.starts_with(name)), "src/{name} is missing");
    }
}

#[test]
fn accepts_imports_from_lower_layers_and_acyclic_imports_within_a_layer() {
    let files = [
        ("loader/mod.rs", "use crate::{sys, discovery::Driver}; pub(crate) fn f(a: sys::A) {}"),
        ("loader/table.rs", "use super::*; // use crate::ffi;\nconst A: &str = \"libc::exit\";"),
        ("call/mod.rs", "use crate::callsite::CallSite; mod tests { use super::*; }"),
        ("callsite.rs", "use super::diagnostics;"),
        ("sinks/mod.rs", "pub use self::recorder::Recorder;"),
        ("sinks/recorder/stream.rs", "use super::Recorder; use crate::loader;"),
        ("sys/clock.rs", "use libc::timespec;"),
        ("cli/main.rs", "use clshim::ffi; use crate::report;"),
    ];
    assert_violations(&files, &[]);
}

#[test]
fn detects_an_import_from_a_higher_layer_in_any_syntax() {
    for source in [
        "use crate::loader::Table;",
        "pub use crate::{api, loader::{self as dispatch}};",
        "use super::super::loader::*;",
        "fn f() { crate::loader::start(); }",
        "struct A { field: Vec<super::super::loader::Table> }",
        "mod tests { use super::super::super::loader; }",
        "fn f() { println!(\"{}\", crate::loader::NAME); }",
        "macro_rules! m { ($name:ident) => { use $crate::loader::$name; } }",
    ] {
        assert_violations(&[("config/file.rs", source)], &["config/file.rs: imports loader"]);
    }
}

#[test]
fn detects_any_import_between_interceptors_sinks_and_the_device_class() {
    for (file, source, imported) in [
        ("interceptors/timing/mod.rs", "use super::explain::A;", "interceptors::explain"),
        ("interceptors/timing.rs", "use super::*;", "interceptors::*"),
        ("interceptors/timing.rs", "use crate::sinks::recorder;", "sinks::recorder"),
        ("sinks/recorder.rs", "type A = crate::sinks::call_log::B;", "sinks::call_log"),
        ("sinks/recorder.rs", "use crate::sinks;", "sinks"),
        ("device_class/mod.rs", "use crate::interceptors::timing;", "interceptors::timing"),
    ] {
        assert_violations(&[(file, source)], &[&format!("{file}: imports {imported}")]);
    }
}

#[test]
fn detects_a_cycle_within_a_layer() {
    let files = [
        ("api.rs", "use crate::binary;"),
        ("binary.rs", "use crate::sys;"),
        ("sys/mod.rs", "use crate::api;"),
    ];
    let expected = [
        "api.rs: imports binary, in a cycle",
        "binary.rs: imports sys, in a cycle",
        "sys/mod.rs: imports api, in a cycle",
    ];
    assert_violations(&files, &expected);
    assert_violations(&files[1..], &[]);
}

#[test]
fn detects_libc_outside_sys() {
    for source in ["use libc;", "use ::libc::{A, B};", "extern crate libc as c;", "m!(libc::A);"] {
        assert_violations(&[("cli/main.rs", source)], &["cli/main.rs: uses libc"]);
    }
}

#[test]
fn detects_a_module_or_an_import_outside_the_layers() {
    assert_violations(&[("utilities/mod.rs", "")], &["utilities: is in no layer"]);
    let expected = ["api.rs: imports *, which is in no layer"];
    assert_violations(&[("api.rs", "use super::*;")], &expected);
}

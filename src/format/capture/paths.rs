//! The paths of headers, in a tree that stands for the root directory.

/// Returns `path`, which may be relative to `directory`, as a path from the root without `.`, `..`
/// and the leading slash.
pub fn to_tree_path(directory: &str, path: &str) -> String {
    let directory = if path.starts_with('/') { "" } else { directory };
    let mut names = Vec::new();
    for name in directory.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names.join("/")
}

/// Returns true if `path` names a file below whichever directory it is joined to.
pub fn is_contained_path(path: &str) -> bool {
    !path.contains('\0') && path.split('/').all(|name| !matches!(name, "" | ".."))
}

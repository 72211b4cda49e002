//! Finds out from its command line why an application does not reach the library.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clshim::discovery::library_path::{find_architecture_mismatch, map_file};
use clshim::sys::file_access::read_small_file;
use clshim::sys::process::get_effective_user_id;
use memchr::memmem::find;

const SET_USER_ID_BIT: u32 = 0o4000;
const SET_GROUP_ID_BIT: u32 = 0o2000;
/// How many words `clshim run` inspects before it starts the application.
const MAX_WORD_COUNT: usize = 64;

const OCLGRIND: &str = "oclgrind preloads an OpenCL implementation of its own. To observe an \
    application on that, leave the wrapper out and set OCL_ICD_VENDORS to liboclgrind-rt-icd.so";

/// Commands that start the application without this process's variables.
const ISOLATING_COMMANDS: [&str; 9] =
    ["docker", "podman", "flatpak", "snap", "ssh", "sudo", "doas", "su", "systemd-run"];

/// Returns why no call of `program` itself can reach clshim. It reads only the file's header.
fn find_header_reason(program: &OsStr) -> Option<String> {
    let name = Path::new(program).file_name()?;
    if name == "oclgrind" {
        return Some(OCLGRIND.into());
    }
    if ISOLATING_COMMANDS.iter().any(|command| name == *command) {
        let name = name.display();
        return Some(format!(
            "{name} does not pass clshim's variables on to the application. Let {name} start clshim"
        ));
    }
    let file = find_executable(program)?;
    if let Some([actual, expected]) = find_architecture_mismatch(&file) {
        let file = file.display();
        return Some(format!("{file} is built for {actual}, and this clshim for {expected}"));
    }
    is_privileged(&file).then(|| {
        format!(
            "{} is set-user-ID or set-group-ID, so it ignores clshim's variables. Run a copy \
             without that permission",
            file.display()
        )
    })
}

/// Returns a warning for `clshim run`, which cannot tell afterwards whether a call arrived.
pub fn find_warning(command_line: &[OsString]) -> Option<String> {
    if let Some(reason) = find_header_reason(&command_line[0]) {
        return Some(format!("will see no OpenCL call: {reason}"));
    }
    // Each word costs a search of `PATH`, and launchers come first.
    let mut words = split_words(&command_line[..command_line.len().min(MAX_WORD_COUNT / 2)]);
    words.truncate(MAX_WORD_COUNT);
    let reason = find_word_reason(&words, find_header_reason)?;
    Some(format!("may see no OpenCL call: {reason}"))
}

/// Returns why no call of a finished application has arrived. Any word of `command_line`, or of a
/// script that it names, may be a command: the reason is certain only for the first.
pub fn find_reason(command_line: &[OsString]) -> Option<String> {
    let inspect = |word: &OsStr| find_header_reason(word).or_else(|| find_loader_reason(word));
    inspect(&command_line[0]).or_else(|| {
        let mut words = split_words(command_line);
        let scripts: Vec<_> = words.iter().flat_map(|word| read_script_lines(word)).collect();
        words.extend(split_words(&scripts));
        Some(format!("possibly because {}", find_word_reason(&words, inspect)?))
    })
}

fn find_word_reason(
    words: &[&OsStr],
    inspect: impl Fn(&OsStr) -> Option<String>,
) -> Option<String> {
    let clears_environment = words.array_windows().any(|[command, option]| {
        Path::new(command).ends_with("env")
            && matches!(option.as_bytes(), b"-i" | b"-" | b"--ignore-environment")
    });
    match clears_environment {
        true => Some("`env -i` clears clshim's variables. Let env start clshim".into()),
        false => words.iter().find_map(|word| inspect(word)),
    }
}

/// Returns each of `texts`, which may be a path with whitespace, and then their words.
fn split_words(texts: &[OsString]) -> Vec<&OsStr> {
    let is_separator = |byte: &u8| byte.is_ascii_whitespace() || b"\"';|&()".contains(byte);
    let words = texts.iter().flat_map(|text| text.as_bytes().split(is_separator));
    let words = words.filter(|word| !word.is_empty()).map(OsStr::from_bytes);
    texts.iter().map(OsString::as_os_str).chain(words).collect()
}

/// Returns the lines, other than comments, of the small script that `word` names.
fn read_script_lines(word: &OsStr) -> Vec<OsString> {
    let bytes = read_small_file(&find_file(word)).map_or_default(|(_, bytes)| bytes);
    let lines = bytes.split(|&byte| byte == b'\n').filter(|_| bytes.starts_with(b"#!"));
    let lines = lines.filter(|line| !line.trim_ascii_start().starts_with(b"#"));
    lines.map(|line| OsStr::from_bytes(line).into()).collect()
}

/// Returns a reason if `word` names a file that contains a loader which does not support layers.
fn find_loader_reason(word: &OsStr) -> Option<String> {
    let file = find_file(word);
    let bytes = map_file(&file).filter(|bytes| bytes.starts_with(b"\x7fELF"))?;
    let contains = |text: &str| find(&bytes, text.as_bytes()).is_some();
    let is_loader = contains("clIcdGetPlatformIDsKHR\0") && contains("OCL_ICD_VENDORS\0");
    (is_loader && !contains("OPENCL_LAYERS\0"))
        .then(|| format!("{} contains a loader that supports no layers", file.display()))
}

fn find_file(word: &OsStr) -> PathBuf {
    find_executable(word).unwrap_or(word.into())
}

/// Returns the file that a shell would execute for `program`.
fn find_executable(program: &OsStr) -> Option<PathBuf> {
    let is_executable =
        |file: &PathBuf| file.metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0);
    match program.as_bytes().contains(&b'/') {
        true => Some(program.into()).filter(is_executable),
        false => {
            env::split_paths(&env::var_os("PATH")?).map(|it| it.join(program)).find(is_executable)
        }
    }
}

/// Returns true if executing `file` changes the effective user or group.
fn is_privileged(file: &Path) -> bool {
    let (Ok(file), Ok(process)) = (file.metadata(), fs::metadata("/proc/self")) else {
        return false;
    };
    (file.mode() & SET_USER_ID_BIT != 0 && file.uid() != get_effective_user_id())
        || (file.mode() & SET_GROUP_ID_BIT != 0 && file.gid() != process.gid())
}

//! `clshim cache`: shows and empties the build cache.

use std::cmp::Reverse;
use std::fmt::Write as _;
use std::fs;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Context;
use clshim::cache_store::counters::{self, Counter, HIT, MISS_PREFIX, NOT_STORED_PREFIX, STORED};
use clshim::cache_store::{ENTRY_EXTENSION, Store, StoredFile, list_files};

use crate::units::{format_bytes, format_duration};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the hits, the misses with their reasons, the size and the time saved
    Stats,
    /// Delete all entries, and reset the statistics
    Clear,
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    let store =
        Store::from_settings().context("there is no cache directory: set CLSHIM_CACHE or HOME")?;
    if let Err(error) = store.directory.read_dir()
        && error.kind() != ErrorKind::NotFound
    {
        return Err(error).context(format!("cannot read {}", store.directory.display()));
    }
    let files = list_files(&store);
    let text = match command {
        Command::Stats => format_statistics(&store, &files)?,
        Command::Clear => {
            delete_files(&store, &files)?;
            format!("Deleted {} from {}\n", describe_files(&files), store.directory.display())
        }
    };
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn delete_files(store: &Store, files: &[StoredFile]) -> anyhow::Result<()> {
    for path in files.iter().map(|file| &file.path).chain([&counters::get_path(store)]) {
        match fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            result => result.with_context(|| format!("cannot delete {}", path.display()))?,
        }
    }
    Ok(())
}

fn describe_files(files: &[StoredFile]) -> String {
    let is_entry =
        |file: &&StoredFile| file.path.extension().is_some_and(|it| it == ENTRY_EXTENSION);
    let count = files.iter().filter(is_entry).count();
    let size = format_bytes(files.iter().map(|file| file.size).sum());
    format!("{count} {}, {size}", if count == 1 { "entry" } else { "entries" })
}

fn format_statistics(store: &Store, files: &[StoredFile]) -> Result<String, std::fmt::Error> {
    let mut counters = counters::read_counters(&counters::get_path(store));
    counters.sort_by_key(|counter| Reverse(counter.count));
    let list_counters =
        |prefix: &'static str| counters.iter().filter(move |it| it.name.starts_with(prefix));
    let sum = |prefix, field: fn(&Counter) -> u64| {
        list_counters(prefix).map(field).fold(0, u64::saturating_add)
    };

    let mut text = String::new();
    writeln!(text, "Directory     {}", store.directory.display())?;
    writeln!(
        text,
        "Size          {} of {}",
        describe_files(files),
        format_bytes(store.limit_bytes)
    )?;
    writeln!(text, "Time saved    {}", format_duration(sum(HIT, |it| it.duration_ns)))?;
    writeln!(text, "Time storing  {}", format_duration(sum(STORED, |it| it.duration_ns)))?;
    for (label, prefix) in [
        ("Hits", HIT),
        ("Misses", MISS_PREFIX),
        ("Stored", STORED),
        ("Not stored", NOT_STORED_PREFIX),
    ] {
        writeln!(text, "{label:<13} {}", sum(prefix, |it| it.count))?;
        for Counter { name, count, .. } in list_counters(prefix).filter(|it| it.name != prefix) {
            writeln!(
                text,
                "  {count:>6}  {}",
                name[prefix.len()..].replace(char::is_control, "?")
            )?;
        }
    }
    Ok(text)
}

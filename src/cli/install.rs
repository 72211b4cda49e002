//! `clshim install`. No installed file contains the prefix, so it can be staged, packed and moved.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};
use clshim::config::Setting;
use clshim::format::text::to_printable;

use crate::embedded_library;

#[derive(clap::Args)]
pub struct Args {
    /// Where to install. The library goes in DIR/lib/clshim, and replaces no other loader
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    prefix: PathBuf,
}

const TEMPLATES: &[(&str, &str)] = &[
    ("include/clshim.h", include_str!("../../include/clshim.h")),
    ("include/clshim.hpp", include_str!("../../include/clshim.hpp")),
    ("include/clshim_regions.h", include_str!("../../include/clshim_regions.h")),
    ("lib/pkgconfig/clshim.pc", include_str!("../../packaging/prefix/clshim.pc")),
    ("lib/clshim/pkgconfig/OpenCL.pc", include_str!("../../packaging/prefix/OpenCL.pc")),
    (
        "lib/cmake/clshim/clshimConfig.cmake",
        include_str!("../../packaging/prefix/clshimConfig.cmake"),
    ),
    (
        "lib/cmake/clshim/clshimConfigVersion.cmake",
        include_str!("../../packaging/prefix/clshimConfigVersion.cmake"),
    ),
];

const COMPLETIONS: [(&str, Shell); 3] = [
    ("share/bash-completion/completions/clshim", Shell::Bash),
    ("share/zsh/site-functions/_clshim", Shell::Zsh),
    ("share/fish/vendor_completions.d/clshim.fish", Shell::Fish),
];

/// `cli` is the definition from which the completions and the manual are generated.
pub fn run(Args { prefix }: Args, cli: clap::Command) -> Result<ExitCode> {
    let library_directory = create_directory(&prefix.join("lib/clshim"))?;
    embedded_library::write_library(&library_directory)?;
    link_for_find_opencl(&prefix)?;
    let install_file = |name: &str, contents: &[u8]| {
        let path = prefix.join(name);
        create_directory(path.parent().unwrap_or(&prefix))?;
        embedded_library::write_file(&path, contents)
    };
    for (name, text) in TEMPLATES {
        let text = text.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
        let text = text.replace("@DESCRIPTION@", env!("CARGO_PKG_DESCRIPTION"));
        install_file(name, text.as_bytes())?;
    }
    for (name, shell) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut cli.clone(), "clshim", &mut script);
        install_file(name, &script)?;
    }
    for (name, page) in render_manual_pages(cli)? {
        install_file(&format!("share/man/man1/{name}"), &page)?;
    }
    let printable_directory = to_printable(library_directory.as_os_str().as_encoded_bytes());
    eprintln!("Installed. Applications use clshim with {printable_directory} in LD_LIBRARY_PATH.");
    Ok(ExitCode::SUCCESS)
}

fn create_directory(directory: &Path) -> Result<PathBuf> {
    let created = fs::create_dir_all(directory).and_then(|()| directory.canonicalize());
    created.with_context(|| format!("cannot create {}", directory.display()))
}

/// CMake's `FindOpenCL` does not look in `lib/clshim`, but does in `lib/x64`, where nothing else
/// looks. A prefix that CMake searches by default, or that has its own loader, gets no link.
fn link_for_find_opencl(prefix: &Path) -> Result<()> {
    let prefix = prefix.canonicalize()?;
    let is_default = ["/", "/usr", "/usr/local", "/opt"].map(Path::new).contains(&prefix.as_path());
    let directory =
        prefix.join(if cfg!(target_pointer_width = "64") { "lib/x64" } else { "lib/x86" });
    if !is_default && !prefix.join("lib/libOpenCL.so").exists() && !directory.exists() {
        embedded_library::write_link(&directory, "clshim")?;
    }
    Ok(())
}

/// Returns `clshim.1`, which also lists the settings, and a page for each subcommand.
fn render_manual_pages(cli: clap::Command) -> Result<Vec<(String, Vec<u8>)>> {
    let mut command = cli.after_long_help(None).disable_help_subcommand(true);
    command.build();
    let commands = command.get_subcommands().filter(|command| !command.is_hide_set());
    let mut pages = Vec::new();
    for command in [&command].into_iter().chain(commands) {
        let man = Man::new(command.clone()).source(concat!("clshim ", env!("CARGO_PKG_VERSION")));
        let mut page = Vec::new();
        man.render(&mut page)?;
        pages.push((man.get_filename(), page));
    }
    let mut environment = Roff::new();
    environment.control("SH", ["ENVIRONMENT"]);
    for setting in Setting::ALL {
        environment.control("TP", []).text([bold(setting.name())]).text([roman(setting.help())]);
    }
    environment.to_writer(&mut pages[0].1)?;
    Ok(pages)
}

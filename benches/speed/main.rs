//! Times every feature through every interface, beside the peers in the same run, and prints the
//! ratios. `docs/benchmarks.md` explains the method.

mod implementation;
mod measure;
mod mode;
mod sections;
mod setup;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;
use clap::builder::PossibleValuesParser;

#[derive(Parser)]
pub struct Options {
    /// Run only these sections
    #[arg(value_parser = PossibleValuesParser::new(sections::ALL.map(|(name, _)| sections::to_value(name))))]
    sections: Vec<String>,
    /// Run only rows whose name contains this; ^ and $ stand for the name's ends. May be repeated
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// ocl-icd's libOpenCL.so.1
    #[arg(long, default_value = "/usr/lib/x86_64-linux-gnu/libOpenCL.so.1")]
    ocl_icd: PathBuf,
    /// The libOpenCL.so.1 of Khronos's loader
    #[arg(long)]
    khronos: Option<PathBuf>,
    /// The libOpenCL.so.1 of Intel's intercept layer
    #[arg(long)]
    intel: Option<PathBuf>,
    /// The real driver, as an .icd file would name it
    #[arg(long, default_value = "libpocl.so.2")]
    driver: PathBuf,
    /// How often each measurement is repeated; the median is reported
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Also read 100 million calls, which takes 3 GB of disk and some minutes
    #[arg(long)]
    huge: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    fn is_row_selected(&self, row: &str) -> bool {
        let marked = format!("^{row}$");
        self.only.is_empty() || self.only.iter().any(|text| marked.contains(text))
    }
}

fn main() {
    let options = Options::parse();
    println!("{}", measure::LEGEND);
    for (name, run) in sections::ALL {
        let is_requested = |argument: &String| sections::to_value(name).matches(argument, false);
        if options.sections.is_empty() || options.sections.iter().any(is_requested) {
            println!("\n## {name}\n");
            let start_time = Instant::now();
            run(&options);
            println!("\n({:.0} s)", start_time.elapsed().as_secs_f64());
        }
    }
}

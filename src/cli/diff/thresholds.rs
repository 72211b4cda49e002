//! The measures that can fail a comparison, and the increase that each is allowed.

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

const DEFAULT_TIME_FRACTION: f64 = 0.25;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Measure {
    Launches,
    BytesTransferred,
    BlockingTransfers,
    Waits,
    Builds,
    Errors,
    PeakMemory,
    LeakedObjects,
    LeakedBytes,
    AbruptTerminations,
    KernelTime,
    TransferTime,
    RunTime,
}

impl Measure {
    fn is_time(self) -> bool {
        matches!(self, Measure::KernelTime | Measure::TransferTime | Measure::RunTime)
    }
}

#[derive(Clone, Copy)]
enum Limit {
    Fraction(f64),
    Amount(u64),
    Off,
}

/// One `--threshold` option.
#[derive(Clone, Copy)]
pub struct Threshold {
    /// `None` for all times.
    measure: Option<Measure>,
    limit: Limit,
}

impl Threshold {
    /// Parses `PERCENT`, `MEASURE=PERCENT%`, `MEASURE=AMOUNT` or `MEASURE=off`.
    pub fn parse(text: &str) -> Result<Threshold> {
        let (measure, limit) = match text.split_once('=') {
            Some((name, limit)) => (Some(parse_measure(name)?), limit),
            None => (None, text),
        };
        let limit = if limit == "off" {
            Limit::Off
        } else if limit.ends_with('%') || measure.is_none_or(Measure::is_time) {
            let percent = limit.trim_end_matches('%').parse::<f64>();
            let percent = percent.context("expected a percentage, or `off`")?;
            ensure!(percent >= 0.0, "the threshold must be at least 0");
            Limit::Fraction(percent / 100.0)
        } else {
            Limit::Amount(
                limit
                    .parse()
                    .context("expected a whole number, a percentage with `%`, or `off`")?,
            )
        };
        Ok(Threshold { measure, limit })
    }
}

fn parse_measure(name: &str) -> Result<Measure> {
    let context = || format!("`{name}` is not one of the measures: {}", format_measure_names());
    Measure::from_str(name, false).ok().with_context(context)
}

pub fn format_measure_names() -> String {
    let values = Measure::value_variants().iter().filter_map(Measure::to_possible_value);
    values.map(|value| value.get_name().to_owned()).collect::<Vec<_>>().join(", ")
}

pub struct Thresholds(Vec<Threshold>);

impl Thresholds {
    pub fn new(mut options: Vec<Threshold>, ignores_time: bool) -> Result<Thresholds> {
        if ignores_time {
            let has_time = options.iter().any(|option| option.measure.is_none_or(Measure::is_time));
            ensure!(!has_time, "--ignore-time cannot be used with a --threshold for a time");
            options.push(Threshold { measure: None, limit: Limit::Off });
        }
        Ok(Thresholds(options))
    }

    /// Returns true if an option names `measure`.
    pub fn is_explicit(&self, measure: Measure) -> bool {
        self.find_limit(Some(measure)).is_some()
    }

    /// Returns the increase of `measure` that is allowed from `value`, or `None` if it is off.
    pub fn get_allowance(&self, measure: Measure, value: u64) -> Option<u64> {
        let default = match measure.is_time() {
            true => self.find_limit(None).unwrap_or(Limit::Fraction(DEFAULT_TIME_FRACTION)),
            false => Limit::Amount(0),
        };
        match self.find_limit(Some(measure)).unwrap_or(default) {
            Limit::Fraction(fraction) => Some((value as f64 * fraction) as u64),
            Limit::Amount(amount) => Some(amount),
            Limit::Off => None,
        }
    }

    fn find_limit(&self, measure: Option<Measure>) -> Option<Limit> {
        self.0.iter().rfind(|option| option.measure == measure).map(|option| option.limit)
    }
}

//! The values of `CLSHIM_SAMPLE`.

use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;

use once_cell::race::OnceBox;

use super::Setting;

/// `auto` times at least this many commands of each kernel and size.
pub const AUTO_INITIAL_COUNT: u64 = 1000;

/// Which commands are timed on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sampling {
    /// The first commands of each kernel and size, all long ones, and a sample of the rest.
    Auto,
    /// One in this many launches, and all other commands.
    Interval(NonZeroU64),
}

impl Sampling {
    /// Returns the value of `CLSHIM_SAMPLE`. An invalid one is reported, and yields `Auto`.
    #[inline]
    pub fn get() -> Sampling {
        static VALUE: OnceBox<Sampling> = OnceBox::new();
        let parse = |text: String| {
            let warn = |error: &_| log::warn!("CLSHIM_SAMPLE={text:?}: {error}; using auto");
            text.parse().inspect_err(warn).ok()
        };
        *VALUE.get_or_init(|| {
            Setting::Sample.get_text().and_then(parse).unwrap_or(Sampling::Auto).into()
        })
    }
}

impl FromStr for Sampling {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Sampling, &'static str> {
        let error = "expected `auto` or a whole number above 0";
        match text {
            "auto" => Ok(Sampling::Auto),
            _ => text.parse().map(Sampling::Interval).map_err(|_| error),
        }
    }
}

impl fmt::Display for Sampling {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Sampling::Auto => out.write_str("auto"),
            Sampling::Interval(interval) => interval.fmt(out),
        }
    }
}

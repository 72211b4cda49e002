//! Which checks run.

use std::str::FromStr;

use super::Setting;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Checks: u8 {
        const API = 1;
        const MEMORY = 1 << 1;
        const HOST = 1 << 2;
        const RACES = 1 << 3;
        const LEAKS = 1 << 4;
    }
}

impl Checks {
    /// Reads `CLSHIM_CHECK`. An invalid value is reported, and enables nothing.
    pub fn from_settings() -> Checks {
        Setting::Check.get_text().unwrap_or_default().parse().unwrap_or_else(|message| {
            log::warn!("{}: {message}; no check runs", Setting::Check.name());
            Checks::empty()
        })
    }

    /// Returns the names of these checks, comma-separated.
    pub fn format_names(self) -> String {
        self.iter_names().map(|(name, _)| name.to_ascii_lowercase()).collect::<Vec<_>>().join(",")
    }
}

impl FromStr for Checks {
    type Err = String;

    fn from_str(list: &str) -> Result<Checks, String> {
        let parse_name = |name: &str| match name.to_ascii_uppercase().as_str() {
            "ALL" | "1" => Ok(Checks::all()),
            "OFF" | "0" => Ok(Checks::empty()),
            upper => Checks::from_name(upper).ok_or_else(|| {
                format!("{name:?} is not one of api, memory, host, races, leaks, all and off")
            }),
        };
        list.split([',', ' ']).filter(|name| !name.is_empty()).map(parse_name).collect()
    }
}

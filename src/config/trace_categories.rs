//! What is to be traced.

use std::str::FromStr;

use crate::config::Setting;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TraceCategories {
    pub basic: bool,
    pub errors: bool,
    pub calls: bool,
}

impl TraceCategories {
    const ALL: TraceCategories = TraceCategories { basic: true, errors: true, calls: true };

    /// Reads `CLSHIM_TRACE`, and the trace variables of ocl-icd and the Khronos loader.
    pub fn from_settings() -> TraceCategories {
        let mut categories = TraceCategories::default();
        for word in split_list(&Setting::Trace.get_text().unwrap_or_default()) {
            if let Err(message) = categories.add(word) {
                log::warn!("{}: {message}", Setting::Trace.name());
            }
        }
        let debug =
            Setting::IcdDebug.get_text().and_then(|mask| mask.parse::<i32>().ok()).unwrap_or(0);
        categories.basic |= debug & !4 != 0 || Setting::IcdTrace.is_enabled();
        categories.calls |= debug & 4 != 0;
        categories
    }

    fn add(&mut self, word: &str) -> Result<(), String> {
        match (word.to_ascii_lowercase().as_str(), word.parse::<i32>()) {
            ("basic", _) => self.basic = true,
            ("errors", _) => self.errors = true,
            ("calls", _) => self.calls = true,
            ("all" | "-1", _) => *self = TraceCategories::ALL,
            ("off" | "none", _) => {}
            (_, Ok(mask @ 0..=3)) => {
                self.basic |= mask & 1 != 0;
                self.calls |= mask & 2 != 0;
            }
            _ => return Err(format!("{word:?} is not one of basic, errors, calls, all and off")),
        }
        Ok(())
    }
}

impl FromStr for TraceCategories {
    type Err = String;

    fn from_str(list: &str) -> Result<TraceCategories, String> {
        let mut categories = TraceCategories::default();
        split_list(list).try_for_each(|word| categories.add(word)).map(|()| categories)
    }
}

fn split_list(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ', ':', ';', '|', '+']).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_names_and_masks() {
        let basic_calls = TraceCategories { basic: true, errors: false, calls: true };
        assert_eq!("Basic, calls".parse(), Ok(basic_calls));
        assert_eq!("3".parse(), Ok(basic_calls));
        assert_eq!("-1".parse(), Ok(TraceCategories::ALL));
        assert_eq!("off".parse(), Ok(TraceCategories::default()));
        assert!("call".parse::<TraceCategories>().unwrap_err().contains("\"call\""));
    }
}

//! Finds misspelled variables in the environment.

use super::Setting;
use crate::sys;

const PREFIX: &str = "CLSHIM_";
const MAX_EDIT_DISTANCE: usize = 2;

/// Returns a message for each variable that resembles a setting's name, or with `is_strict` for
/// each unknown one that has our prefix.
pub fn describe_unknown_variables(is_strict: bool) -> Vec<String> {
    let describe = |name: String| {
        let is_unknown = name.to_ascii_uppercase().starts_with(&PREFIX[..2])
            && Setting::from_name(&name).is_none()
            && sys::get_variable(&name).is_some_and(|value| !value.is_empty());
        match is_unknown.then(|| find_similar_setting(&name))? {
            Some(it) => Some(format!("{name} is not a setting; did you mean {}?", it.name())),
            None => (is_strict && name.starts_with(PREFIX) && !name.starts_with("CLSHIM_TEST_"))
                .then(|| format!("{name} is not a setting; `clshim --help` lists them")),
        }
    };
    std::env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .filter_map(describe)
        .collect()
}

fn find_similar_setting(name: &str) -> Option<Setting> {
    let name = name.to_ascii_uppercase();
    // Every process runs this, so distances are computed only where they can be small.
    let has_similar_length =
        |it: &&Setting| it.name().len().abs_diff(name.len()) <= MAX_EDIT_DISTANCE;
    let distances = Setting::ALL
        .iter()
        .filter(has_similar_length)
        .map(|&it| (strsim::damerau_levenshtein(&name, it.name()), it));
    // Two edits turn a short name into an unrelated one.
    let is_similar = |&(distance, setting): &(usize, Setting)| {
        setting
            .name()
            .strip_prefix(PREFIX)
            .is_some_and(|it| distance <= MAX_EDIT_DISTANCE.min(it.len() / 3))
    };
    distances.filter(is_similar).min().map(|(_, setting)| setting)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_a_similar_setting() {
        for name in ["CLSHIM_DEVICE", "CLSHIM_DEVCIES", "clshim_devices", "CL_SHIM_DEVICES"] {
            assert_eq!(find_similar_setting(name), Some(Setting::Devices), "{name}");
        }
        for name in ["CLSHIM_DIR", "CLSHIM_ROOT", "CLSHIM_TAG", "CLASSPATH"] {
            assert_eq!(find_similar_setting(name), None, "{name}");
        }
    }
}

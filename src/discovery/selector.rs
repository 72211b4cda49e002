//! The language of `CLSHIM_DEVICES`: `[!]driver:device[,device...]`, with `;` between terms.

use std::str::FromStr;

use cl_sys::{
    CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_CUSTOM, CL_DEVICE_TYPE_GPU,
};

use super::{Device, names};

/// The first name of each type is the one that is displayed.
pub(super) const DEVICE_TYPES: [(&str, u64); 5] = [
    ("gpu", CL_DEVICE_TYPE_GPU),
    ("cpu", CL_DEVICE_TYPE_CPU),
    ("accelerator", CL_DEVICE_TYPE_ACCELERATOR),
    ("fpga", CL_DEVICE_TYPE_ACCELERATOR),
    ("custom", CL_DEVICE_TYPE_CUSTOM),
];

/// The default selector accepts every device.
#[derive(Debug, Default, PartialEq)]
pub struct Selector {
    include_rules: Vec<Rule>,
    exclude_rules: Vec<Rule>,
}

#[derive(Debug, PartialEq)]
struct Rule {
    /// `None` is any driver.
    driver: Option<String>,
    device: Pattern,
}

#[derive(Debug, PartialEq)]
enum Pattern {
    Any,
    Type(u64),
    /// An index among one driver's devices.
    Index(usize),
    /// An index among all devices.
    GlobalIndex(usize),
    Uuid(u128),
    /// A substring of the device's name.
    Name(String),
}

impl Selector {
    /// Returns the sort key of `device`, or `None` if it is hidden.
    pub fn get_rank(&self, device: &Device) -> Option<usize> {
        match self.exclude_rules.iter().any(|rule| rule.matches(device)) {
            true => None,
            false if self.include_rules.is_empty() => Some(0),
            false => self.include_rules.iter().position(|rule| rule.matches(device)),
        }
    }

    pub fn accepts(&self, device: &Device) -> bool {
        self.get_rank(device).is_some()
    }

    /// Returns true if a driver whose files have `names` could have a visible device. A name that
    /// fails `is_file_name` may be a platform's, which is unknown until the driver is loaded.
    pub(super) fn may_match_driver(
        &self,
        names: &[String],
        is_file_name: &dyn Fn(&str) -> bool,
    ) -> bool {
        let is_named = |rule: &Rule| rule.driver.as_ref().is_none_or(|name| names.contains(name));
        let may_be_named = |rule: &Rule| {
            is_named(rule)
                || names.is_empty()
                || rule.driver.as_deref().is_some_and(|name| !is_file_name(name))
        };
        !self.exclude_rules.iter().any(|rule| rule.device == Pattern::Any && is_named(rule))
            && (self.include_rules.is_empty() || self.include_rules.iter().any(may_be_named))
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Selector, String> {
        let (mut selector, text) = (Selector::default(), text.to_ascii_lowercase());
        let text = text.trim();
        for term in text.strip_suffix(';').unwrap_or(text).split(';').map(str::trim) {
            let (rules, body) = match term.strip_prefix('!') {
                Some(body) => (&mut selector.exclude_rules, body),
                None if selector.exclude_rules.is_empty() => (&mut selector.include_rules, term),
                None => return Err(format!("`{term}` must come before the terms with `!`")),
            };
            let (driver, devices) =
                body.split_once(':').map_or((None, body), |(left, right)| (Some(left), right));
            for device in devices.split(',') {
                let rule = Rule::parse(driver.map(str::trim), device.trim());
                rules.push(rule.map_err(|message| format!("`{term}` {message}"))?);
            }
        }
        Ok(selector)
    }
}

impl Rule {
    fn parse(driver: Option<&str>, device: &str) -> Result<Rule, &'static str> {
        let (driver, device) = match (driver, Pattern::parse(device)?) {
            (Some(""), _) => return Err("names no driver before the `:`"),
            (Some("*" | "opencl"), device) => (None, device),
            (Some(name), _) if name.contains(['!', '*', ',']) => {
                return Err("needs one driver's name, or `*`, before the `:`");
            }
            (Some(name), device) => (Some(name.to_owned()), device),
            (None, Pattern::Index(index)) => (None, Pattern::GlobalIndex(index)),
            (None, Pattern::Name(name)) if names::is_vendor(&name) => (Some(name), Pattern::Any),
            (None, device) => (None, device),
        };
        Ok(Rule { driver, device })
    }

    fn matches(&self, device: &Device) -> bool {
        self.driver.as_ref().is_none_or(|name| device.driver_names.contains(name))
            && match &self.device {
                Pattern::Any => true,
                Pattern::Type(bit) => device.device_type & bit != 0,
                Pattern::Index(index) => device.index == *index,
                Pattern::GlobalIndex(index) => device.global_index == *index,
                Pattern::Uuid(uuid) => device.uuid == Some(*uuid),
                Pattern::Name(part) => device.name.to_ascii_lowercase().contains(part.as_str()),
            }
    }
}

impl Pattern {
    fn parse(token: &str) -> Result<Pattern, &'static str> {
        let is_number = |part: &str| !part.is_empty() && part.bytes().all(|c| c.is_ascii_digit());
        let find_type =
            |part: &str| DEVICE_TYPES.iter().find(|(name, _)| *name == part).map(|found| found.1);
        let is_plain = |part: &str| part == "*" || is_number(part) || find_type(part).is_some();
        // `nvidia-smi` writes a UUID with `GPU-` in front.
        let digits = token.strip_prefix("gpu-").unwrap_or(token).replace('-', "");
        if let (32, Ok(uuid)) = (digits.len(), u128::from_str_radix(&digits, 16)) {
            return Ok(Pattern::Uuid(uuid));
        }
        match token {
            "" => Err("lacks a device: `*`, a type, an index, a name or a UUID"),
            "*" => Ok(Pattern::Any),
            _ if is_number(token) => {
                token.parse().map(Pattern::Index).map_err(|_| "has too large an index")
            }
            _ if token.strip_prefix('-').is_some_and(is_number) => Err("has a negative index"),
            _ if token.contains('.') && token.split('.').all(is_plain) => {
                Err("selects a sub-device, which only the application can create")
            }
            _ if token.contains([':', '!', '*']) => Err("has a stray `:`, `!` or `*`"),
            _ => {
                Ok(find_type(token).map_or_else(|| Pattern::Name(token.to_owned()), Pattern::Type))
            }
        }
    }
}

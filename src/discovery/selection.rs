//! Sorts and filters the platforms that the search found, and reports if none remains.

use std::cmp::Reverse;

use cl_sys::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};

use super::{
    Candidate, CandidateResult, Device, Discovery, DriverKind, LoadError, Platform, Selector,
    Verdict,
};
use crate::config::Setting;
use crate::diagnostics;

/// Sorts by most GPUs, then most CPUs, then most devices.
pub fn sort_by_device_counts(platforms: &mut [Platform]) {
    let order = Setting::PlatformSort.get_text().unwrap_or_default();
    if platforms.len() > 1 && !order.eq_ignore_ascii_case("none") {
        let types = [CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_ALL];
        platforms
            .sort_by_cached_key(|platform| Reverse(types.map(|it| platform.count_devices(it))));
    }
}

/// Returns all devices of `platforms`.
pub fn query_all(platforms: &[Platform]) -> Vec<Device> {
    let mut devices = Vec::new();
    platforms.iter().for_each(|platform| platform.append_devices(&mut devices));
    devices
}

/// Applies `selector`, which is paired with its text, or reports that no driver works.
pub fn finish_search(
    discovery: &mut Discovery,
    selector: Option<(&str, Result<Selector, String>)>,
) {
    let has_driver = !discovery.platforms.is_empty()
        || discovery.results.iter().any(|result| result.has_verdict(Verdict::Hidden));
    match selector {
        Some((text, selector)) if has_driver || selector.is_err() => {
            apply_selector(discovery, text, selector)
        }
        _ if !has_driver => report_no_driver(discovery),
        _ => {}
    }
    for (index, platform) in discovery.platforms.iter().enumerate() {
        diagnostics::basic(format_args!(
            "platform {index} is from {}",
            platform.library().display()
        ));
    }
}

fn apply_selector(discovery: &mut Discovery, text: &str, selector: Result<Selector, String>) {
    discovery.results = discovery.query_results();
    let all_devices = query_all(&discovery.platforms);
    let get_rank = |device: &Device| selector.as_ref().ok()?.get_rank(device);
    let (mut devices, hidden): (Vec<_>, _) =
        all_devices.iter().partition(|it| get_rank(it).is_some());
    hidden
        .iter()
        .for_each(|device| diagnostics::basic(format_args!("CLSHIM_DEVICES hides {device}")));
    // All uses of `sort_by_cached_key` with one key type share the sorting code.
    devices.sort_by_cached_key(|device| get_rank(device));
    let find_first =
        |platform: &Platform| devices.iter().position(|it| it.platform_id == platform.id());
    discovery.platforms.retain(|platform| find_first(platform).is_some());
    discovery.platforms.sort_by_cached_key(find_first);
    let mut visible_devices = Vec::new();
    for platform in &mut discovery.platforms {
        let is_own = |device: &&Device| device.platform_id == platform.id();
        let visible: Vec<Device> = devices.iter().copied().filter(is_own).cloned().collect();
        let is_unchanged =
            all_devices.iter().filter(is_own).map(|it| it.id).eq(visible.iter().map(|it| it.id));
        visible_devices.extend_from_slice(&visible);
        platform.filtered_devices = (!is_unchanged).then_some(visible);
    }
    discovery.devices.get_or_init(|| Box::new(visible_devices));
    if !discovery.platforms.is_empty() {
        return;
    }
    let mut available: Vec<String> = all_devices.iter().map(ToString::to_string).collect();
    for result in discovery.results.iter().filter(|result| result.error.is_some()) {
        let (name, library) = (result.candidate.name(), result.candidate.library.display());
        available.push(match result.has_verdict(Verdict::Hidden) {
            true => format!("{name}:* ({library}, excluded)"),
            false => result.to_string(),
        });
    }
    let fault =
        selector.map_or_else(|it| format!("is malformed: {it}"), |_| "matches no device".into());
    let available = if available.is_empty() { "nothing".into() } else { available.join("; ") };
    let cause = format!("CLSHIM_DEVICES=\"{text}\" {fault}. This machine has: {available}");
    let fix = "Choose among those, or unset CLSHIM_DEVICES";
    report_error(discovery, Setting::Devices.name(), Verdict::Selector.to_error(&cause, fix));
}

fn report_no_driver(discovery: &mut Discovery) {
    let mut attempts: Vec<String> = discovery.results.iter().map(ToString::to_string).collect();
    attempts.extend(discovery.searched_locations.iter().map(|it| format!("searched {it}")));
    let cause = format!("no OpenCL driver works: {}", attempts.join("; "));
    let fix = "Install your GPU's driver, or PoCL for the CPU";
    // This message includes the causes in the earlier ones.
    discovery.warnings.clear();
    report_error(discovery, "the search", Verdict::NoDriver.to_error(&cause, fix));
}

fn report_error(discovery: &mut Discovery, source: &str, error: LoadError) {
    discovery
        .warnings
        .push(format!("{}. {}; run `clshim doctor` for details", error.cause, error.fix));
    let candidate = Candidate::new("", DriverKind::Icd, source);
    discovery.results.push(CandidateResult { candidate, error: Some(error) });
}

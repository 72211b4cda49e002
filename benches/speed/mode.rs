//! clshim's modes, each with the nearest modes of Intel's intercept layer.

use crate::implementation::OUTPUT;

#[derive(Clone, Copy, PartialEq)]
pub struct Mode {
    pub name: &'static str,
    pub variables: &'static [(&'static str, &'static str)],
    /// As `observers.c` reads it.
    pub observer: Option<&'static str>,
    /// Empty for a mode that observes nothing, whose peers are the loaders.
    pub peer_modes: &'static [IntelMode],
}

pub const PLAIN: Mode = Mode { name: "plain", variables: &[], observer: None, peer_modes: &[] };
pub const SELECTOR: Mode =
    Mode { name: "selector", variables: &[("CLSHIM_DEVICES", "*:0")], ..PLAIN };
const HOOK: Mode = Mode { name: "hook", observer: Some("hooks"), peer_modes: &[IDLE], ..PLAIN };
const SUBSCRIBER: Mode =
    Mode { name: "subscriber", observer: Some("calls"), peer_modes: &[HOST_TIMES], ..PLAIN };
const ALL_STREAMS: Mode =
    Mode { name: "all streams", observer: Some("all-streams"), peer_modes: &[SUMMARY], ..PLAIN };
const ERRORS: Mode = Mode {
    name: "errors",
    variables: &[("CLSHIM_TRACE", "errors")],
    peer_modes: &[ERROR_LOG],
    ..PLAIN
};
pub const CALL_LOG: Mode = Mode {
    name: "call log",
    variables: &[("CLSHIM_TRACE", "calls"), ("CLSHIM_OUTPUT", "log")],
    peer_modes: &[FLUSHED_LOG, BUFFERED_LOG],
    ..PLAIN
};
const STDERR_LOG: Mode = Mode {
    name: "log to stderr",
    variables: &[("CLSHIM_TRACE", "calls")],
    peer_modes: &[("Intel log to stderr", &["CLI_CallLogging"])],
    ..PLAIN
};
pub const RECORDING: Mode = Mode {
    name: "recording",
    variables: &[("CLSHIM_RECORD", OUTPUT)],
    peer_modes: &[FULL_TRACE, SUMMARY],
    ..PLAIN
};
pub const UNSAMPLED: Mode = Mode {
    name: "unsampled recording",
    variables: &[("CLSHIM_RECORD", OUTPUT), ("CLSHIM_SAMPLE", "1")],
    ..RECORDING
};
/// It needs a driver that runs kernels.
pub const CHECK: Mode = Mode { name: "check", variables: &[("CLSHIM_CHECK", "all")], ..PLAIN };
pub const CAPTURE: Mode =
    Mode { name: "capture", variables: &[("CLSHIM_CAPTURE", OUTPUT)], ..PLAIN };
pub const CACHE: Mode = Mode { name: "cache", variables: &[("CLSHIM_BUILD_CACHE", "1")], ..PLAIN };
pub const SOURCES: Mode =
    Mode { name: "sources", variables: &[("CLSHIM_SOURCES", "sources")], ..PLAIN };

pub const OBSERVING: [Mode; 8] =
    [HOOK, SUBSCRIBER, ALL_STREAMS, ERRORS, CALL_LOG, STDERR_LOG, RECORDING, UNSAMPLED];

pub fn all() -> impl Iterator<Item = Mode> {
    [PLAIN, SELECTOR].into_iter().chain(OBSERVING)
}

/// A name, and the controls that make the mode.
pub type IntelMode = (&'static str, &'static [&'static str]);

const IDLE: IntelMode = ("Intel idle", &[]);
const ERROR_LOG: IntelMode = ("Intel errors", &["CLI_ErrorLogging"]);
const HOST_TIMES: IntelMode = ("Intel host times", &["CLI_HostPerformanceTiming"]);
const BUFFERED_LOG: IntelMode = ("Intel buffered log", &["CLI_CallLogging", "CLI_LogToFile"]);
const FLUSHED_LOG: IntelMode =
    ("Intel crash-safe log", &["CLI_CallLogging", "CLI_LogToFile", "CLI_FlushFiles"]);
const SUMMARY: IntelMode =
    ("Intel summary", &["CLI_HostPerformanceTiming", "CLI_DevicePerformanceTiming"]);
const FULL_TRACE: IntelMode = (
    "Intel full trace",
    &[
        "CLI_HostPerformanceTiming",
        "CLI_DevicePerformanceTiming",
        "CLI_ChromeCallLogging",
        "CLI_ChromePerformanceTiming",
    ],
);

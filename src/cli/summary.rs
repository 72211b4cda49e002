//! The results of the analyses. This is the JSON report, which `docs/report-json.md` describes.
//! Times are nanoseconds, and timestamps count from the start of the first process.

use serde::Serialize;

/// Increases when a field is removed or changes its meaning.
pub const SCHEMA_VERSION: u32 = 1;

#[derive(Serialize, Default)]
pub struct Summary {
    pub schema: u32,
    pub findings: Vec<Finding>,
    pub started_unix_ns: u64,
    pub duration_ns: u64,
    pub from_ns: u64,
    pub to_ns: u64,
    pub calls: u64,
    pub runs: u32,
    pub processes: Vec<Process>,
    pub gaps: Vec<Gap>,
    pub changed_files: Vec<String>,
    pub calls_in_flight: Vec<CallInFlight>,
    pub commands_in_flight: Vec<CommandsInFlight>,
    pub unset_user_events: Vec<UnsetUserEvent>,
    pub kernels: Vec<CommandStats>,
    pub transfers: Vec<CommandStats>,
    pub other_commands: Vec<CommandStats>,
    pub devices: Vec<DeviceStats>,
    pub queues: Vec<QueueStats>,
    pub lines: Vec<LineStats>,
    pub callers: Vec<CallerStats>,
    pub functions: Vec<FunctionStats>,
    pub builds: BuildStats,
    pub regions: Vec<RegionStats>,
    pub errors: Vec<ErrorGroup>,
    pub unanswered_queries: Vec<ErrorGroup>,
    pub memory: MemoryStats,
    pub leaks: Vec<ObjectStats>,
}

/// A usage pattern that costs time or memory.
#[derive(Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub site: Option<Frame>,
    pub count: u64,
    pub first_ns: u64,
    pub saving_ns: Option<u64>,
    pub saving_bytes: Option<u64>,
    pub evidence: String,
    pub fix: String,
    pub stack: Vec<Frame>,
}

#[derive(Serialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    RepeatedBuild,
    LongBuilds,
    UnchangedUpload,
    SmallBlockingTransfers,
    WaitAfterLaunch,
    AllocationInLoop,
    SerializedQueues,
    MemoryGrowth,
}

#[derive(Serialize, Clone, Default)]
pub struct Process {
    pub pid: u32,
    pub parent_pid: u32,
    pub host: String,
    pub rank: Option<u32>,
    pub command: Vec<String>,
    pub run: u32,
    pub threads: u64,
    pub calls: u64,
    pub start_ns: u64,
    pub end_ns: u64,
    #[serde(rename = "ending")]
    pub termination: Termination,
    pub sample: u64,
    pub pauses: u64,
    pub paused_ns: u64,
    pub peak_bytes: u64,
}

#[derive(Serialize, Debug, Default, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Termination {
    Exited,
    /// By a signal, `_exit` or `exec`; or the process is still running.
    #[default]
    Abrupt,
    /// The end is missing from the recording.
    Unknown,
}

#[derive(Serialize, Clone)]
pub struct Gap {
    pub pid: Option<u32>,
    pub file: String,
    pub from_ns: u64,
    pub cause: GapCause,
}

#[derive(Serialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum GapCause {
    Limit,
    WriteFailed,
    Truncated,
    /// Records follow the terminating zero, as after a power failure.
    Damaged,
}

#[derive(Serialize)]
pub struct CallInFlight {
    pub pid: u32,
    pub thread: u32,
    pub function: &'static str,
    pub since_ns: u64,
    pub text: String,
}

#[derive(Serialize)]
pub struct CommandsInFlight {
    pub pid: u32,
    pub queue: u64,
    pub name: String,
    pub count: u64,
    pub since_ns: u64,
}

/// A user event that was never set, although something waits for it.
#[derive(Serialize)]
pub struct UnsetUserEvent {
    pub pid: u32,
    pub event: u64,
    pub since_ns: u64,
    pub site: Option<Frame>,
    pub waiters: Vec<String>,
}

/// The launches of one kernel, or the commands of one function.
#[derive(Serialize, Default)]
pub struct CommandStats {
    pub name: String,
    /// With `name` and `options`, the identity of a kernel.
    pub source_hash: Option<String>,
    pub options: String,
    /// The `OperationId`, by which the timeline finds the commands.
    #[serde(skip)]
    pub operation: usize,
    pub count: u64,
    pub blocking: u64,
    pub timed: u64,
    pub failed: u64,
    pub estimated: bool,
    pub total_ns: Option<u64>,
    pub min_ns: Option<u64>,
    pub p25_ns: Option<u64>,
    pub median_ns: Option<u64>,
    pub p75_ns: Option<u64>,
    pub p99_ns: Option<u64>,
    pub max_ns: Option<u64>,
    pub wait_ns: u64,
    pub host_ns: u64,
    pub bytes: u64,
    pub bytes_per_second: Option<u64>,
    pub work_sizes: Vec<WorkSize>,
    pub other_work_sizes: u64,
}

#[derive(Serialize)]
pub struct WorkSize {
    pub global: Option<Vec<u64>>,
    pub local: Option<Vec<u64>>,
    pub count: u64,
    pub timed: u64,
    pub total_ns: Option<u64>,
    pub min_ns: Option<u64>,
    pub p25_ns: Option<u64>,
    pub median_ns: Option<u64>,
    pub p75_ns: Option<u64>,
}

#[derive(Serialize, Default)]
pub struct QueueStats {
    pub pid: u32,
    /// `None` for the sum of a device's further queues.
    pub queue: Option<u64>,
    pub device: String,
    pub commands: u64,
    pub launches: u64,
    pub bytes: u64,
    pub device_ns: u64,
    pub estimated: bool,
}

/// The calls that one line makes of one kernel or function.
#[derive(Serialize)]
pub struct LineStats {
    pub site: Frame,
    pub name: String,
    #[serde(flatten)]
    pub totals: CallTotals,
}

/// The calls that one line makes through other functions of the application.
#[derive(Serialize)]
pub struct CallerStats {
    pub site: Frame,
    #[serde(flatten)]
    pub totals: CallTotals,
}

#[derive(Serialize, Default)]
pub struct CallTotals {
    pub count: u64,
    pub first_ns: u64,
    pub host_ns: u64,
    pub device_ns: u64,
    pub estimated: bool,
    pub bytes: u64,
}

#[derive(Serialize)]
pub struct DeviceStats {
    pub pid: u32,
    pub name: String,
    pub commands: u64,
    pub span_ns: u64,
    pub busy_ns: u64,
    pub idle_share: Option<f64>,
    pub estimated: bool,
    /// The smallest offset from device to host time with which no command precedes its call.
    #[serde(skip)]
    pub clock_offset: i128,
}

#[derive(Serialize, Default)]
pub struct FunctionStats {
    pub name: &'static str,
    pub count: u64,
    pub failed: u64,
    pub total_ns: u64,
    pub max_ns: u64,
}

#[derive(Serialize, Default)]
pub struct BuildStats {
    pub count: u64,
    pub failed: u64,
    pub total_ns: u64,
    pub fetch_ns: u64,
    pub slowest: Vec<Build>,
}

#[derive(Serialize, Default)]
pub struct Build {
    pub pid: u32,
    pub program: Option<u64>,
    pub kernels: Vec<String>,
    pub site: Option<Frame>,
    pub options: String,
    pub duration_ns: u64,
}

#[derive(Serialize, Default)]
pub struct RegionStats {
    pub name: String,
    pub within: Vec<String>,
    pub count: u64,
    pub host_ns: u64,
    pub device_ns: u64,
    pub estimated: bool,
    pub launches: u64,
    pub bytes: u64,
}

#[derive(Serialize, Default)]
pub struct ErrorGroup {
    /// The OpenCL function, or the kernel of a command that failed on the device.
    pub name: String,
    pub status: i32,
    pub status_name: Option<&'static str>,
    pub count: u64,
    pub first_ns: u64,
    pub explanation: String,
    pub site: Option<Frame>,
}

#[derive(Serialize, Default)]
pub struct MemoryStats {
    pub allocations: u64,
    pub allocated_bytes: u64,
    pub peak_bytes: u64,
    pub peak_ns: u64,
    pub at_peak: Vec<ObjectStats>,
}

/// The objects of one type that one call site created.
#[derive(Serialize)]
pub struct ObjectStats {
    pub kind: &'static str,
    pub count: u64,
    pub bytes: u64,
    /// The count in processes that were not seen to exit, and might still have released them.
    pub unconfirmed: u64,
    pub created_by: Option<&'static str>,
    pub site: Option<Frame>,
    pub stack: Vec<Frame>,
}

#[derive(Serialize, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Frame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub module: String,
    /// Set only if `line` is not.
    pub address: Option<u64>,
}

/// Returns the sum of `values`, which a corrupt recording cannot make overflow.
pub fn saturating_sum(values: impl IntoIterator<Item = u64>) -> u64 {
    values.into_iter().fold(0, u64::saturating_add)
}

impl Summary {
    pub fn launch_count(&self) -> u64 {
        saturating_sum(self.kernels.iter().map(|kernel| kernel.count))
    }

    pub fn kernel_ns(&self) -> u64 {
        saturating_sum(self.kernels.iter().filter_map(|kernel| kernel.total_ns))
    }

    pub fn transferred_bytes(&self) -> u64 {
        saturating_sum(self.transfers.iter().map(|transfer| transfer.bytes))
    }

    pub fn has_estimated_kernels(&self) -> bool {
        self.kernels.iter().any(|kernel| kernel.estimated)
    }

    pub fn error_count(&self) -> u64 {
        saturating_sum(self.errors.iter().map(|group| group.count))
    }

    pub fn leaked_object_count(&self) -> u64 {
        saturating_sum(self.leaks.iter().map(|leak| leak.count))
    }

    pub fn leaked_bytes(&self) -> u64 {
        saturating_sum(self.leaks.iter().map(|leak| leak.bytes))
    }

    pub fn thread_count(&self) -> u64 {
        saturating_sum(self.processes.iter().map(|process| process.threads))
    }

    pub fn list_abrupt_processes(&self) -> impl Iterator<Item = &Process> {
        self.processes.iter().filter(|process| process.termination == Termination::Abrupt)
    }
}

//! The summary's tables, each sorted by cost.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use super::table::{Cell, Table, TableBuilder, truncate_middle};
use crate::summary::*;
use crate::units::{format_bytes, format_count, format_duration};

const MIN_SHOWN_FINDING_COUNT: usize = 7;
const MAX_KERNEL_LIST_WIDTH: usize = 72;
const UNABRIDGED_ONLY_TITLES: [&str; 3] = ["Queues", "Callers", "Unanswered queries"];

/// Returns the tables that have content. `is_abridged` omits the least significant rows.
pub fn create_tables(summary: &Summary, is_abridged: bool) -> Vec<Table> {
    let mut tables = vec![
        create_finding_table(&summary.findings),
        create_in_flight_table(summary),
        create_kernel_table(summary),
        create_transfer_table(summary),
        create_other_command_table(summary, is_abridged),
        create_device_table(summary),
        create_queue_table(summary),
        create_line_table(&summary.lines),
        create_caller_table(&summary.callers),
        create_function_table(summary),
        create_build_table(&summary.builds),
        create_region_table(summary),
        create_process_table(summary),
        create_error_table("Errors", &summary.errors),
        create_error_table("Unanswered queries", &summary.unanswered_queries),
        create_peak_memory_table(&summary.memory),
    ];
    tables.retain(|table| !table.rows.is_empty());
    tables.retain(|table| !is_abridged || !UNABRIDGED_ONLY_TITLES.contains(&table.title));
    for table in tables.iter_mut().filter(|table| is_abridged && table.title == "Builds") {
        table.rows.clear();
    }
    tables.push(create_leak_table(summary));
    tables
}

fn create_finding_table(findings: &[Finding]) -> Table {
    let get_title = |kind| match kind {
        FindingKind::RepeatedBuild => "same source built again",
        FindingKind::LongBuilds => "long builds",
        FindingKind::UnchangedUpload => "unchanged data uploaded again",
        FindingKind::SmallBlockingTransfers => "many small blocking transfers",
        FindingKind::WaitAfterLaunch => "wait after every launch",
        FindingKind::AllocationInLoop => "allocation in a loop",
        FindingKind::SerializedQueues => "queues never overlap",
        FindingKind::MemoryGrowth => "memory grows steadily",
    };
    let mut table = TableBuilder::new("Findings", findings)
        .column("finding", |row| Cell::text(get_title(row.kind)))
        .column("saving", |row| {
            let cell = row.saving_ns.map_or(Cell::bytes(row.saving_bytes), Cell::duration);
            cell.mark_estimated(true)
        })
        .column("call site", |row| create_site_cell(&row.site))
        .remarks(|row| vec![row.evidence.clone(), format!("Fix: {}", row.fix)])
        .details(|row| row.stack.iter().map(|frame| format_frame(frame, |path| path)).collect())
        .build(findings.len().to_string());
    table.min_row_count = MIN_SHOWN_FINDING_COUNT;
    table
}

fn create_in_flight_table(summary: &Summary) -> Table {
    let (commands, calls) = (&summary.commands_in_flight, &summary.calls_in_flight);
    let create_location_cell = |pid: u32, owner: String| match summary.processes.len() {
        1 => Cell::text(owner),
        _ => Cell::text(format!("process {pid}, {owner}")),
    };
    let command_count = saturating_sum(commands.iter().map(|row| row.count));
    let counts = [
        (calls.len() as u64, "call", "had not returned"),
        (command_count, "command", "had not been seen to finish"),
        (summary.unset_user_events.len() as u64, "user event", "had not been set"),
    ];
    let counts = counts.into_iter().filter(|&(count, ..)| count > 0);
    let caption =
        counts.map(|(count, noun, state)| format!("{} {state}", format_count(count, noun)));
    // Commands come first: they are the more likely cause of a crash, and many threads may be idle.
    let mut table = TableBuilder::new("In flight at the end", commands)
        .column("name", |row| Cell::text(&row.name))
        .column("count", |row| Cell::count(row.count))
        .column("start", |row| Cell::duration(row.since_ns))
        .column("location", |row| create_location_cell(row.pid, format!("queue#{}", row.queue)))
        .build(caption.collect::<Vec<_>>().join(", and "));
    let call_table = TableBuilder::new("", calls)
        .column("name", |row| Cell::text(row.function))
        .column("count", |_| Cell::count(1u64))
        .column("start", |row| Cell::duration(row.since_ns))
        .column("location", |row| create_location_cell(row.pid, format!("thread T{}", row.thread)))
        .remarks(|row| vec![row.text.clone()]);
    table.rows.extend(call_table.build("").rows);
    let event_table = TableBuilder::new("", &summary.unset_user_events)
        .column("name", |row| Cell::text(format!("user event#{}", row.event)))
        .column("count", |_| Cell::count(1u64))
        .column("start", |row| Cell::duration(row.since_ns))
        .column("location", |row| create_location_cell(row.pid, format_site(&row.site)))
        .remarks(|row| {
            vec![format!("Never set by clSetUserEventStatus; blocks {}.", row.waiters.join(", "))]
        });
    table.rows.splice(..0, event_table.build("").rows);
    table
}

fn create_total_cell(commands: &CommandStats) -> Cell {
    Cell::duration(commands.total_ns).mark_estimated(commands.estimated)
}

fn create_kernel_table(summary: &Summary) -> Table {
    let mut caption = format_count(summary.launch_count(), "launch");
    if summary.kernels.iter().any(|kernel| kernel.timed > 0) {
        caption += &format!(", {} on the device", format_kernel_time(summary));
    }
    let describe_size = |size: &WorkSize| {
        let median =
            size.median_ns.map_or_default(|ns| format!(", median {}", format_duration(ns)));
        format!("{}: {}{median}", format_work_size(size), format_count(size.count, "launch"))
    };
    let mut name_counts = BTreeMap::<_, u64>::new();
    summary.kernels.iter().for_each(|kernel| *name_counts.entry(&kernel.name).or_default() += 1);
    let describe_variant = |kernel: &CommandStats| {
        let source = kernel.source_hash.as_deref().unwrap_or("unknown");
        let options = if kernel.options.is_empty() { "none" } else { &kernel.options };
        (name_counts[&kernel.name] > 1).then(|| format!("source {source:.8}, options {options}"))
    };
    TableBuilder::new("Kernels", &summary.kernels)
        .column("kernel", |row| Cell::text(&row.name))
        .column("count", |row| Cell::count(row.count))
        .column("total", create_total_cell)
        .column("median", |row| Cell::duration(row.median_ns))
        .column("p99", |row| Cell::duration(row.p99_ns))
        .column("global / local", create_work_size_cell)
        .remarks(|row| describe_variant(row).into_iter().collect())
        .details(|row| {
            row.work_sizes.iter().filter(|_| row.work_sizes.len() > 1).map(describe_size).collect()
        })
        .build(caption)
}

/// Returns the total kernel time, marked if it is an estimate.
pub fn format_kernel_time(summary: &Summary) -> String {
    let mark = if summary.has_estimated_kernels() { "~" } else { "" };
    format!("{mark}{}", format_duration(summary.kernel_ns()))
}

fn create_work_size_cell(kernel: &CommandStats) -> Cell {
    let plus = if kernel.other_work_sizes > 0 { "+" } else { "" };
    Cell::text(match &kernel.work_sizes[..] {
        [] => String::new(),
        [only] => format_work_size(only),
        [first, rest @ ..] => format!("{} and {}{plus} more", format_work_size(first), rest.len()),
    })
}

fn format_work_size(size: &WorkSize) -> String {
    let format_sizes = |sizes: &Option<Vec<u64>>, null_text: &str| match sizes {
        Some(sizes) => sizes.iter().map(u64::to_string).collect::<Vec<_>>().join("x"),
        None => null_text.into(),
    };
    format!("{} / {}", format_sizes(&size.global, "none"), format_sizes(&size.local, "auto"))
}

fn create_transfer_table(summary: &Summary) -> Table {
    TableBuilder::new("Transfers", &summary.transfers)
        .column("transfer", |row| Cell::text(&row.name))
        .column("count", |row| Cell::count(row.count))
        .column("bytes", |row| Cell::bytes(row.bytes))
        .column("copy time", create_total_cell)
        .column("bandwidth", |row| Cell::number(row.bytes_per_second, |n| format_bytes(n) + "/s"))
        .column("queue time", |row| {
            Cell::duration(row.total_ns.map(|_| row.wait_ns)).mark_estimated(row.estimated)
        })
        .build(format_bytes(summary.transferred_bytes()))
}

fn create_other_command_table(summary: &Summary, is_abridged: bool) -> Table {
    let is_shown =
        |row: &&CommandStats| !is_abridged || row.total_ns > Some(summary.duration_ns / 100);
    TableBuilder::new("Other commands", summary.other_commands.iter().filter(is_shown))
        .column("command", |row| Cell::text(&row.name))
        .column("count", |row| Cell::count(row.count))
        .column("total", create_total_cell)
        .build("")
}

fn create_device_table(summary: &Summary) -> Table {
    let mut devices: Vec<_> = summary.devices.iter().filter(|device| device.commands > 0).collect();
    devices.sort_by_key(|device| Reverse(device.busy_ns));
    TableBuilder::new("Devices", devices)
        .column("device", |row| Cell::text(&row.name))
        .column("process", |row| Cell::count(row.pid))
        .column("busy", |row| Cell::duration(row.busy_ns).mark_estimated(row.estimated))
        .column("span", |row| Cell::duration(row.span_ns))
        .column("idle", |row| {
            let sort_key = row.idle_share.map(|share| (share * 1e6) as u64);
            let format_share = |_| format!("{:.1}%", row.idle_share.unwrap_or(0.0) * 100.0);
            Cell::number(sort_key, format_share).mark_estimated(row.estimated)
        })
        .build("from the first command to the last")
}

fn create_queue_table(summary: &Summary) -> Table {
    let format_queue = |id| format!("queue#{id}");
    TableBuilder::new("Queues", &summary.queues)
        .column("queue", |row| {
            Cell::text(row.queue.map_or("(further queues)".into(), format_queue))
        })
        .column("process", |row| Cell::count(row.pid))
        .column("commands", |row| Cell::count(row.commands))
        .column("launches", |row| Cell::count(row.launches))
        .column("transferred", |row| Cell::bytes(row.bytes))
        .column("time", |row| Cell::duration(row.device_ns).mark_estimated(row.estimated))
        .column("device", |row| Cell::text(&row.device))
        .build("")
}

fn create_line_table(lines: &[LineStats]) -> Table {
    let table = TableBuilder::new("Lines", lines).column("call", |row| Cell::text(&row.name));
    add_total_columns(table, |row| &row.totals)
        .column("call site", |row| Cell::text(format_frame(&row.site, get_file_name)))
        .build("")
}

fn create_caller_table(callers: &[CallerStats]) -> Table {
    let table = TableBuilder::new("Callers", callers)
        .column("caller", |row| Cell::text(format_frame(&row.site, get_file_name)));
    add_total_columns(table, |row| &row.totals).build("with the calls of their callees")
}

fn add_total_columns<Row>(
    table: TableBuilder<&Row>,
    get_totals: fn(&Row) -> &CallTotals,
) -> TableBuilder<&Row> {
    table
        .column("count", |row| Cell::count(get_totals(row).count))
        .column("host", |row| Cell::duration(get_totals(row).host_ns))
        .column("device", |row| {
            let &CallTotals { device_ns, estimated, .. } = get_totals(row);
            Cell::duration((device_ns > 0).then_some(device_ns)).mark_estimated(estimated)
        })
}

fn create_function_table(summary: &Summary) -> Table {
    let total = format_duration(saturating_sum(summary.functions.iter().map(|row| row.total_ns)));
    let call_count = saturating_sum(summary.functions.iter().map(|row| row.count));
    TableBuilder::new("Host time", &summary.functions)
        .column("function", |row| Cell::text(row.name))
        .column("count", |row| Cell::count(row.count))
        .column("total", |row| Cell::duration(row.total_ns))
        .column("mean", |row| Cell::duration(row.total_ns / row.count))
        .column("max", |row| Cell::duration(row.max_ns))
        .build(format!("{total} in {}", format_count(call_count, "call")))
}

fn create_build_table(builds: &BuildStats) -> Table {
    let mut caption =
        format_duration(builds.total_ns) + " in " + &format_count(builds.count, "build");
    if builds.failed > 0 {
        caption += &format!(", of which {} failed", builds.failed);
    }
    if builds.fetch_ns > 0 {
        caption += &format!("; {} of that for fetching binaries", format_duration(builds.fetch_ns));
    }
    let format_program = |id| format!("program#{id}");
    TableBuilder::new("Builds", &builds.slowest)
        .column("slowest", |row| Cell::text(row.program.map_or("none".into(), format_program)))
        .column("process", |row| Cell::count(row.pid))
        .column("time", |row| Cell::duration(row.duration_ns))
        .column("kernels", |row| {
            Cell::text(truncate_middle(&row.kernels.join(", "), MAX_KERNEL_LIST_WIDTH))
        })
        .column("call site", |row| create_site_cell(&row.site))
        .column("options", |row| Cell::text(&row.options))
        .build(caption)
}

fn create_region_table(summary: &Summary) -> Table {
    let format_path = |row: &RegionStats| {
        row.within.iter().map(|name| name.clone() + " > ").collect::<String>() + &row.name
    };
    TableBuilder::new("Regions", &summary.regions)
        .column("region", |row| Cell::text(format_path(row)))
        .column("count", |row| Cell::count(row.count))
        .column("host", |row| Cell::duration(row.host_ns))
        .column("device", |row| Cell::duration(row.device_ns).mark_estimated(row.estimated))
        .column("launches", |row| Cell::count(row.launches))
        .column("transferred", |row| Cell::bytes(row.bytes))
        .build("")
}

fn create_process_table(Summary { processes, .. }: &Summary) -> Table {
    let mut processes: Vec<_> = processes.iter().filter(|_| processes.len() > 1).collect();
    processes.sort_by_key(|process| Reverse(process.calls));
    TableBuilder::new("Processes", processes)
        .column("process", |row| Cell::text(format_process_name(row)))
        .column("run", |row| Cell::count(row.run))
        .column("calls", |row| Cell::count(row.calls))
        .column("start", |row| Cell::duration(row.start_ns))
        .column("end", |row| Cell::duration(row.end_ns))
        .column("peak memory", |row| Cell::bytes(row.peak_bytes))
        .column("termination", |row| Cell::text(format!("{:?}", row.termination).to_lowercase()))
        .details(|row| vec![format!("on {}: {}", row.host, row.command.join(" "))])
        .build("")
}

/// Returns text such as `1234 solver (rank 2)`.
pub fn format_process_name(process: &Process) -> String {
    let executable = process.command.first().map_or("", |path| get_file_name(path));
    let rank = process.rank.map_or_default(|rank| format!(" (rank {rank})"));
    format!("{} {executable}{rank}", process.pid)
}

fn create_error_table(title: &'static str, errors: &[ErrorGroup]) -> Table {
    let is_text = |line: &&str| !line.trim().is_empty();
    TableBuilder::new(title, errors)
        .column("call", |row| Cell::text(&row.name))
        .column("count", |row| Cell::count(row.count))
        .column("status", |row| match row.status {
            0 => Cell::text("none"),
            status => Cell::text(row.status_name.unwrap_or(&status.to_string())),
        })
        .column("call site", |row| create_site_cell(&row.site))
        .remarks(|row| row.explanation.lines().filter(is_text).map(String::from).collect())
        .build(saturating_sum(errors.iter().map(|group| group.count)).to_string())
}

fn create_peak_memory_table(memory: &MemoryStats) -> Table {
    let [peak, allocated] = [memory.peak_bytes, memory.allocated_bytes].map(format_bytes);
    let allocations = format_count(memory.allocations, "allocation");
    create_object_table("Peak memory", "live at peak", &memory.at_peak).build(format!(
        "{peak} at {}, of {allocated} in {allocations}",
        format_duration(memory.peak_ns)
    ))
}

fn create_leak_table(summary: &Summary) -> Table {
    let mut counts = BTreeMap::<_, u64>::new();
    summary.leaks.iter().for_each(|leak| *counts.entry(leak.kind).or_default() += leak.count);
    let counts: Vec<_> = counts.iter().map(|(kind, &count)| format_count(count, kind)).collect();
    let mut caption = match summary.leaked_bytes() {
        _ if counts.is_empty() => "none".into(),
        0 => counts.join(", "),
        bytes => format!("{}; {}", format_bytes(bytes), counts.join(", ")),
    };
    let mut title = "Leaks";
    match saturating_sum(summary.leaks.iter().map(|leak| leak.unconfirmed)) {
        0 => {}
        count if count == summary.leaked_object_count() => {
            title = "Leaks, or still in use at the end"
        }
        count => caption += &format!("; {count} in processes that were not seen to exit"),
    }
    create_object_table(title, "object", &summary.leaks).build(caption)
}

fn create_object_table<'a>(
    title: &'static str,
    first_heading: &'static str,
    objects: &'a [ObjectStats],
) -> TableBuilder<&'a ObjectStats> {
    TableBuilder::new(title, objects)
        .column(first_heading, |row| Cell::text(row.kind))
        .column("count", |row| Cell::count(row.count))
        .column("bytes", |row| Cell::bytes((row.bytes > 0).then_some(row.bytes)))
        .column("created in", |row| create_site_cell(&row.site))
        .details(|row| {
            let frames = row.stack.iter().map(|frame| format_frame(frame, |path| path));
            row.created_by.map(String::from).into_iter().chain(frames).collect()
        })
}

fn create_site_cell(site: &Option<Frame>) -> Cell {
    Cell::text(format_site(site))
}

fn format_site(site: &Option<Frame>) -> String {
    site.as_ref().map_or_default(|frame| format_frame(frame, get_file_name))
}

/// Returns text such as `main at solver.c:12`, or `solver+0x1a2b` without symbols.
fn format_frame(frame: &Frame, shorten_path: fn(&str) -> &str) -> String {
    let location = match (&frame.file, frame.line) {
        (Some(file), Some(line)) => format!("{}:{line}", shorten_path(file)),
        _ => format!("{}+{:#x}", shorten_path(&frame.module), frame.address.unwrap_or(0)),
    };
    frame.function.as_ref().map_or(location.clone(), |function| format!("{function} at {location}"))
}

fn get_file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

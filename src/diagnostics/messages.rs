//! Sends `log` records and panic messages to standard error, and on Android to logcat.

use std::panic;

use super::{ELLIPSIS, WRITER, format_message};
use crate::config::Setting;
use crate::sys::android::{self, Priority};
use crate::sys::modules::Module;
use crate::sys::standard_error;

/// Uses `env_logger` only to filter: a forked child could find its output mutex held.
struct Logger(env_logger::Logger);

/// Installs the logger and the panic hook.
pub fn install() {
    android::open_logcat();
    let directives = Setting::Log.get_text().unwrap_or_default();
    // `env_logger` would report a parse error to descriptor 2, whatever file that is.
    let parse_error = env_filter::Builder::new().try_parse(&directives).err();
    let use_default = directives.is_empty() || parse_error.is_some();
    let directives = if use_default { "warn" } else { &directives };
    let filter = env_logger::Builder::new().parse_filters(directives).build();
    let level = filter.filter();
    // A Rust application that links us statically keeps its own logger.
    if log::set_logger(Box::leak(Box::new(Logger(filter)))).is_ok() {
        log::set_max_level(level);
    }
    if let Some(parse_error) = parse_error {
        log::warn!("{}: {parse_error}", Setting::Log.name());
    }
    if !std::thread::panicking() {
        install_panic_hook();
    }
}

/// The default hook writes to descriptor 2, whatever file that is. A Rust application that links
/// us statically shares the hook with us, and its own hook still receives its own panics.
fn install_panic_hook() {
    let previous_hook = panic::take_hook();
    let is_shared_library = Module::own().is_some_and(Module::is_clshim_library);
    let source_directory = file!().trim_end_matches("diagnostics/messages.rs");
    panic::set_hook(Box::new(move |info| {
        let is_own_file = info.location().is_some_and(|at| at.file().starts_with(source_directory));
        match is_shared_library || is_own_file {
            // The thread may hold `WRITER`.
            true => {
                let message = format_message(&info.to_string());
                android::write_to_logcat(Priority::Error, &message);
                drop(standard_error::write(&message));
            }
            false => previous_hook(info),
        }
    }));
}

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        self.0.enabled(metadata)
    }

    fn log(&self, record: &log::Record) {
        if self.0.matches(record) {
            let message = format_message(&record.args().to_string());
            let is_error = record.level() == log::Level::Error;
            android::write_to_logcat(
                if is_error { Priority::Error } else { Priority::Warning },
                &message,
            );
            let mut writer = WRITER.lock();
            let is_shared = writer.uses_standard_error();
            let ellipsis = writer.open_line.take_if(|_| is_shared).map_or_default(|_| ELLIPSIS);
            // A failure cannot be reported anywhere.
            let _ = standard_error::write(&[ellipsis, &message].concat());
        }
    }

    fn flush(&self) {}
}

#[cfg(test)]
mod tests {
    mod host {
        use std::process::Command;

        use super::super::*;

        /// The hook is global, so the test runs itself in a child process.
        #[test]
        fn only_our_panics_bypass_the_applications_hook() {
            if std::env::var_os("CLSHIM_TEST_IS_CHILD").is_some() {
                panic::set_hook(Box::new(|info| println!("hook got {:?}", info.payload_as_str())));
                install_panic_hook();
                let _ = panic::catch_unwind(|| panic!("deliberate"));
                // This panic's location is in the standard library.
                let _ = panic::catch_unwind(|| Vec::<u64>::with_capacity(usize::MAX));
                return;
            }
            let mut command = Command::new(std::env::current_exe().unwrap());
            command.args(["only_our_panics", "--no-capture"]).env("CLSHIM_TEST_IS_CHILD", "1");
            let output = command.output().unwrap();
            let [stdout, stderr] =
                [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
            assert!(
                stderr.starts_with("clshim: panicked at src/") && stderr.contains("deliberate")
            );
            assert!(stdout.contains("hook got Some(\"capacity overflow"), "{stdout}");
            assert!(!stdout.contains("deliberate"), "{stdout}");
        }
    }
}

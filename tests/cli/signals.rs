//! Each signal reaches the application once under `clshim record`, however it is sent.

mod host {
    use std::fs::File;
    use std::io::{BufRead, BufReader, Lines, Write};
    use std::os::fd::FromRawFd;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, ChildStdout, Command, Stdio};

    use libc::{SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};

    use crate::support::{Build, Run, TestEnvironment};

    /// `clshim record` as a process group leader, running an application that prints its signals.
    struct Job {
        cli: Child,
        output: Lines<BufReader<ChildStdout>>,
        _environment: TestEnvironment,
    }

    impl Job {
        fn start() -> Job {
            Job::start_with(|command| command.process_group(0))
        }

        fn start_with(configure: impl FnOnce(&mut Command) -> &mut Command) -> Job {
            let environment = TestEnvironment::new();
            let application = Build::new("echo_signals").file("tests/programs/echo_signals.c");
            let mut command = environment.clshim(&["record", "--"]);
            command.arg(application.finish()).stdout(Stdio::piped()).stderr(Stdio::null());
            let mut cli = configure(&mut command).spawn().unwrap();
            let output = BufReader::new(cli.stdout.take().unwrap()).lines();
            let mut job = Job { cli, output, _environment: environment };
            job.expect_signal(0);
            job.synchronize();
            job
        }

        fn signal_cli(&self, signal: i32) {
            // SAFETY: the target is this test's own child.
            assert_eq!(unsafe { libc::kill(self.cli.id() as i32, signal) }, 0);
        }

        fn signal_group(&self, signal: i32) {
            // SAFETY: the target is the group that this test's own child leads.
            assert_eq!(unsafe { libc::killpg(self.cli.id() as i32, signal) }, 0);
        }

        #[track_caller]
        fn expect_signal(&mut self, signal: i32) {
            assert_eq!(self.output.next().unwrap().unwrap(), signal.to_string());
        }

        /// Returns when the CLI has processed all earlier signals.
        #[track_caller]
        fn synchronize(&mut self) {
            self.signal_cli(SIGUSR2);
            self.expect_signal(SIGUSR2);
        }

        /// Ends the application, and asserts that it received no further signal.
        #[track_caller]
        fn finish(mut self) {
            self.signal_cli(SIGALRM);
            assert_eq!(self.output.map(Result::unwrap).collect::<Vec<_>>(), [""; 0]);
            assert_eq!(self.cli.wait().unwrap().code(), Some(7));
        }
    }

    #[test]
    fn a_signal_to_the_group_or_to_the_cli_arrives_once() {
        let mut job = Job::start();
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, libc::SIGXCPU, libc::SIGRTMAX()] {
            for send_signal in [Job::signal_group, Job::signal_cli] {
                send_signal(&job, signal);
                job.expect_signal(signal);
                job.synchronize();
            }
        }
        job.finish();
    }

    /// This is the sequence that `timeout` sends.
    #[test]
    fn a_signal_to_the_cli_and_then_to_the_group_arrives_once() {
        let mut job = Job::start();
        job.signal_cli(SIGTERM);
        job.signal_group(SIGTERM);
        job.expect_signal(SIGTERM);
        job.finish();
    }

    #[test]
    fn a_group_signal_is_forwarded_to_an_application_that_left_the_group() {
        let mut job = Job::start_with(|command| command.arg("leave-group").process_group(0));
        job.signal_group(SIGTERM);
        job.expect_signal(SIGTERM);
        job.finish();
    }

    /// This is Ctrl-Z, followed by `kill %1`.
    #[test]
    fn a_stopped_job_receives_its_signal_once_when_it_continues() {
        let mut job = Job::start();
        job.signal_group(SIGTSTP);
        let mut status = 0;
        // SAFETY: `status` is writable, and a stopped child is not reaped.
        unsafe { libc::waitpid(job.cli.id() as i32, &mut status, libc::WUNTRACED) };
        assert!(libc::WIFSTOPPED(status));
        job.signal_group(SIGTERM);
        job.signal_group(SIGCONT);
        job.expect_signal(SIGTERM);
        job.finish();
    }

    #[test]
    fn terminal_keys_and_a_hangup_arrive_once() {
        let mut master = File::options().read(true).write(true).open("/dev/ptmx").unwrap();
        // SAFETY: the master is open, and the new descriptor has no other owner.
        let terminal = unsafe {
            let master = std::os::fd::AsRawFd::as_raw_fd(&master);
            assert_eq!(libc::unlockpt(master), 0);
            let name = libc::ptsname(master);
            File::from_raw_fd(libc::open(name, libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC))
        };
        // SAFETY: the closure makes only async-signal-safe calls.
        let mut job = Job::start_with(|command| unsafe {
            command.stdin(terminal).pre_exec(|| {
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY, 0);
                Ok(())
            })
        });
        for (key, signal) in [(0x03, SIGINT), (0x1C, SIGQUIT)] {
            master.write_all(&[key]).unwrap();
            job.expect_signal(signal);
            job.synchronize();
        }
        drop(master);
        job.expect_signal(SIGHUP);
        job.finish();
    }

    #[test]
    fn the_application_inherits_the_signal_mask_and_dispositions() {
        let environment = TestEnvironment::new();
        let read_signal_state = |launcher: &[&str]| {
            let mut command = environment.command("env");
            command.args(["--ignore-signal=PIPE,CHLD,HUP", "--block-signal=USR1"]).args(launcher);
            command.args(["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"]).succeed().stdout
        };
        let launcher = [env!("CARGO_BIN_EXE_clshim"), "record"];
        assert_eq!(read_signal_state(&launcher), read_signal_state(&[]));
    }
}

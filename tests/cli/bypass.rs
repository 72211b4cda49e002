//! Applications that do not use the preloaded library: the CLI reaches them as a layer, or says why not.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{Build, Driver, Run, TestEnvironment, build_program};

fn write_executable(environment: &TestEnvironment, name: &str, bytes: &[u8]) {
    fs::write(environment.path(name), bytes).unwrap();
    fs::set_permissions(environment.path(name), Permissions::from_mode(0o755)).unwrap();
}

mod host {
    use super::*;

    #[test]
    fn reaches_an_application_that_opens_its_loader_by_path() {
        let environment = TestEnvironment::with_driver(Driver::icd("good"));
        let program = Build::new("open_loader").file("tests/programs/open_loader.c").finish();
        let loader = Command::new("cc").arg("-print-file-name=libOpenCL.so.1").succeed().stdout;
        let run = |arguments: &[&str]| {
            environment.clshim(arguments).arg(&program).arg(loader.trim()).run().stderr
        };
        assert_eq!(run(&["run", "--trace", "calls"]).matches(" clFinish(").count(), 1);
        let summary = run(&["record"]);
        assert!(summary.contains("clEnqueueNDRangeKernel"), "{summary}");
        let findings = run(&["check", "--checks", "api"]);
        assert!(findings.contains("open_loader.c:30"), "{findings}");
    }

    #[test]
    fn names_what_kept_the_calls_from_clshim() {
        let environment = TestEnvironment::with_driver(Driver::icd("good"));
        let program = build_program("list_devices");
        let source = r#"const char *names[] = {"clIcdGetPlatformIDsKHR", "OCL_ICD_VENDORS"}; int main(void) {}"#;
        let old_loader = Build::new("old_loader").text("main.c", source).finish();
        // The start of a 32-bit Arm executable.
        let header = [&b"\x7fELF\x01\x01\x01"[..], &[0; 9], b"\x02\0\x28\0", &[0; 32]].concat();
        write_executable(&environment, "arm32", &header);
        let script = format!("#!/bin/sh\n# Not sudo.\nexec 'oclgrind' {}\n", program.display());
        write_executable(&environment, "wrapper", script.as_bytes());
        let cases: [(&[&str], &str); 8] = [
            (&["oclgrind", program.to_str().unwrap()], "call: oclgrind preloads"),
            (&["./wrapper"], "call: possibly because oclgrind preloads"),
            (&["sh", "wrapper"], "call: possibly because oclgrind preloads"),
            (&["echo", "ssh"], "call: possibly because ssh"),
            (&["sh", "-c", "test -x ./arm32"], "./arm32 is built for 32-bit Arm"),
            (&["env", "-i", "/bin/true"], "`env -i` clears"),
            (&[old_loader.to_str().unwrap()], "contains a loader that supports no layers"),
            (&["true"], "Either the application made none"),
        ];
        for (command_line, expected) in cases {
            for subcommand in ["record", "check"] {
                let stderr = environment.clshim(&[subcommand]).args(command_line).run().stderr;
                assert!(stderr.contains(expected), "{stderr}");
            }
        }
        let warnings: [(&[&str], &str); 3] = [
            (&["oclgrind", "true"], "will see no OpenCL call: oclgrind"),
            (&["timeout", "600", "oclgrind", "true"], "may see no OpenCL call: oclgrind"),
            (&["env", "-i", "/bin/true"], "may see no OpenCL call: `env -i`"),
        ];
        for (command_line, expected) in warnings {
            let stderr = environment.clshim(&["run"]).args(command_line).succeed().stderr;
            assert!(stderr.contains(expected), "{stderr}");
        }
    }
}

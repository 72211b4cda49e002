//! Each call reaches the driver that owns its handle, or gets an error where others would crash.

mod every_function;
mod nonstandard_drivers;
mod rows;

use crate::support::{Run, TestEnvironment};

mod pocl {
    use super::*;

    #[test]
    fn clinfo_prints_the_same_as_with_the_system_loader() {
        let environment = TestEnvironment::with_pocl();
        let with_clshim = environment.command("clinfo").arg("--raw").succeed().stdout;
        let with_system_loader = environment
            .command("clinfo")
            .arg("--raw")
            .env_remove("LD_LIBRARY_PATH")
            .succeed()
            .stdout;
        assert!(
            with_clshim.contains("clshim")
                && !with_system_loader.contains("clshim")
                && with_clshim.contains("CL_DEVICE_NAME")
        );
        // The loader names itself, and PoCL derives these from what is free at the moment.
        let varying = ["CL_ICDL_", "GLOBAL_MEM_SIZE", "MAX_MEM_ALLOC_SIZE", "MAX_CLOCK_FREQUENCY"];
        let is_fixed = |line: &&str| !varying.iter().any(|name| line.contains(name));
        let [with_clshim, with_system_loader] = [&with_clshim, &with_system_loader]
            .map(|text| text.lines().filter(is_fixed).collect::<Vec<_>>());
        assert_eq!(with_clshim, with_system_loader);
    }
}

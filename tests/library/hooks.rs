//! `clshim_hook` and `clshim_unhook`.

use crate::support::{Driver, Protocol, Run, TestEnvironment, build_program};
use clshim::api::Function;

#[test]
fn hooks_chain_and_are_removable_in_any_order_on_every_driver_type() {
    for protocol in [Protocol::Icd, Protocol::Icd2, Protocol::Vendor] {
        let (environment, driver) = (TestEnvironment::new(), Driver::new("fake", protocol).build());
        environment
            .command(build_program("hooks"))
            .arg("stack")
            .env("CLSHIM_LIBRARY", driver)
            .succeed();
    }
}

#[test]
fn hooks_are_added_and_removed_during_concurrent_calls() {
    TestEnvironment::with_driver(Driver::icd("fake"))
        .command(build_program("hooks"))
        .arg("race")
        .succeed();
}

#[test]
fn an_extension_function_can_be_hooked() {
    TestEnvironment::with_driver(Driver::icd("fake"))
        .command(build_program("hooks"))
        .arg("extension")
        .succeed();
}

#[test]
fn every_export_can_be_hooked() {
    let exported = Function::ALL.into_iter().filter(|function| function.signature().is_exported);
    let environment = TestEnvironment::with_driver(Driver::icd("fake"));
    environment
        .command(build_program("hooks"))
        .arg("every")
        .args(exported.map(Function::name))
        .succeed();
}

mod pocl {
    use super::*;

    #[test]
    fn the_original_is_traced_once_after_all_hooks() {
        let environment = TestEnvironment::with_pocl();
        let log = environment
            .command(build_program("hooks"))
            .arg("stack")
            .env("CLSHIM_TRACE", "calls")
            .succeed();
        assert_eq!(log.stderr.matches("clFlush(command_queue=queue#1) = CL_SUCCESS").count(), 5);
    }
}

//! Every described function: its arguments reach the right driver unchanged, once, and its result
//! comes back. Each case also covers NULL handles, and runs unobserved and observed.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use clshim::api::Function;

use super::rows::{IMPLEMENTED_BY_LOADER, generate_rows};
use crate::support::{
    Build, Driver, OBSERVATION_MODES, Protocol, Run, TestEnvironment, has_observers,
};

/// The functions that `every_function.c` and discovery require.
const ESSENTIAL: [Function; 7] = [
    Function::clGetPlatformInfo,
    Function::clGetDeviceIDs,
    Function::clGetDeviceInfo,
    Function::clCreateContext,
    Function::clCreateCommandQueue,
    Function::clCreateCommandBufferKHR,
    Function::clCommandNDRangeKernelKHR,
];

fn is_forwarded(function: Function) -> bool {
    !IMPLEMENTED_BY_LOADER.contains(&function)
}

fn is_inessential(function: Function) -> bool {
    is_forwarded(function) && !ESSENTIAL.contains(&function)
}

fn build_echo_driver_without(driver: Driver, is_missing: fn(Function) -> bool) -> PathBuf {
    let renamed = Function::ALL.into_iter().filter(|&function| is_forwarded(function));
    driver
        .into_build()
        .args(renamed.map(|function| format!("-D{0}=default_{0}", function.name())))
        .args(["-O0"])
        .text(
            "rows.inc",
            &generate_rows(|function| is_forwarded(function) && !is_missing(function)),
        )
        .file("tests/fake/echo_driver.c")
        .finish()
}

fn build_echo_driver(protocol: Protocol) -> PathBuf {
    build_echo_driver_without(Driver::new("echo", protocol).version("3.1", 150), |_| false)
}

/// ICDs are registered, each as a file of its own; a vendor's library is where Mali's would be.
fn create_environment(drivers: &[(Protocol, PathBuf)]) -> TestEnvironment {
    let environment = TestEnvironment::new();
    for (number, (protocol, driver)) in drivers.iter().enumerate() {
        let is_icd = matches!(protocol, Protocol::Icd | Protocol::Icd2);
        let copy =
            environment.path(&if is_icd { format!("lib{number}.so") } else { "vendor.so".into() });
        fs::copy(driver, &copy).unwrap();
        if is_icd {
            environment.register(&copy);
        }
    }
    environment
}

/// `is_lacking` returns true for the functions that must fail on the platform named "partial".
#[track_caller]
fn check_every_function(
    environment: &TestEnvironment,
    platform_count: usize,
    is_lacking: impl Fn(Function) -> bool,
) {
    let program = Build::new("every_function")
        .args(["-rdynamic"])
        .text("rows.inc", &generate_rows(is_forwarded))
        .file("tests/programs/every_function.c")
        .with_opencl()
        .finish();
    let lacking = Function::ALL.into_iter().filter(|&function| is_lacking(function));
    let vendor = Some(environment.path("vendor.so")).filter(|vendor| vendor.exists());
    let mut distinct_outputs = BTreeSet::new();
    // Dispatch is independent of the observation mode, so the mode that enables everything suffices.
    let modes = if platform_count > 1 {
        &[OBSERVATION_MODES[0], OBSERVATION_MODES[4]][..]
    } else {
        &OBSERVATION_MODES
    };
    for mode in modes {
        let mut command = environment.command(&program);
        command.args(lacking.clone().map(Function::name)).envs(mode.iter().copied());
        command.envs(vendor.iter().map(|vendor| ("CLSHIM_LIBRARY", vendor)));
        let outcome = command.run();
        let last = outcome.stderr.lines().last();
        assert!(
            outcome.status.success(),
            "{mode:?} {} {} {last:?}",
            outcome.status,
            outcome.stdout
        );
        assert!(
            outcome.stdout.starts_with(&format!("{platform_count} platforms")),
            "{}",
            outcome.stdout
        );
        distinct_outputs.insert(outcome.stdout);
    }
    assert_eq!(distinct_outputs.len(), 1, "{distinct_outputs:?}");
}

fn check_single_driver(protocol: Protocol) {
    let environment = create_environment(&[(protocol, build_echo_driver(protocol))]);
    check_every_function(&environment, 1, |_| false);
    // The log proves that the functions obtained by address were observed too.
    let log = environment.read("log");
    for function in Function::ALL.into_iter().filter(|&it| has_observers() && is_forwarded(it)) {
        assert!(log.contains(&format!(" {}(", function.name())), "{}", function.name());
    }
    let partial = build_echo_driver_without(
        Driver::new("partial", protocol).version("3.1", 150),
        is_inessential,
    );
    check_every_function(&create_environment(&[(protocol, partial)]), 1, is_inessential);
}

#[test]
fn on_an_icd_that_has_or_lacks_it() {
    check_single_driver(Protocol::Icd);
}

#[test]
fn on_an_icd_2_that_has_or_lacks_it() {
    check_single_driver(Protocol::Icd2);
}

#[test]
fn on_a_vendor_library_that_has_or_lacks_it() {
    check_single_driver(Protocol::Vendor);
}

#[test]
fn on_an_android_loader_that_has_or_lacks_it() {
    check_single_driver(Protocol::Android);
}

#[test]
fn without_a_driver() {
    check_every_function(&TestEnvironment::new(), 0, |_| false);
}

/// Beside a newer driver, so that neither table is read with the other's length.
#[test]
fn on_the_short_table_of_each_older_version() {
    let lengths = [
        ("1.0", 81),
        ("1.1", 93),
        ("1.2", 123),
        ("2.0", 137),
        ("2.1", 144),
        ("2.2", 146),
        ("3.0", 149),
    ];
    for (version, slots) in lengths {
        let old =
            build_echo_driver_without(Driver::icd("partial").version(version, slots), |_| false);
        let environment = create_environment(&[
            (Protocol::Icd, build_echo_driver(Protocol::Icd)),
            (Protocol::Icd, old),
        ]);
        // An extension beyond the table's end is still found by its address.
        check_every_function(&environment, 2, |function| {
            let signature = function.signature();
            signature.extension.is_none() && usize::from(signature.slot.unwrap()) >= slots
        });
    }
}

#[test]
fn on_more_drivers_than_the_dispatch_cache_has_entries() {
    let partial =
        build_echo_driver_without(Driver::icd("partial").version("3.1", 150), is_inessential);
    let mut drivers = vec![(Protocol::Icd, partial)];
    drivers.extend(
        [Protocol::Icd, Protocol::Icd2]
            .repeat(3)
            .into_iter()
            .map(|kind| (kind, build_echo_driver(kind))),
    );
    check_every_function(&create_environment(&drivers), 7, is_inessential);
}

#[test]
fn on_several_platforms_of_one_driver() {
    for protocol in [Protocol::Icd, Protocol::Icd2, Protocol::Vendor] {
        let driver = Driver::new("echo", protocol).version("3.1", 150).define("PLATFORMS", "3");
        check_every_function(
            &create_environment(&[(protocol, build_echo_driver_without(driver, |_| false))]),
            3,
            |_| false,
        );
    }
}

//! `CLSHIM_DEVICES`.

use crate::support::discovery::*;
use crate::support::{Driver, Run, TestEnvironment};
use clshim::discovery::{Device, Selector};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// `pair` has a GPU and a CPU, and `trio` a CPU and two GPUs with UUIDs.
fn create_two_driver_environment() -> TestEnvironment {
    let source = r#"
        cl_int fake_device_info(cl_device_id device, QUERY) {
          cl_uchar uuid[16] = {0xAB, [15] = ((fake_object *)device)->value};
          if (name != CL_DEVICE_UUID_KHR) return CL_INVALID_VALUE;
          return fake_write_param_value(uuid, sizeof uuid, capacity, param_value, param_value_size_ret);
        }
        cl_int clGetGLContextInfoKHR(const cl_context_properties *properties, QUERY) {
          cl_device_id all[3];
          clGetDeviceIDs((void *)fake_platforms, CL_DEVICE_TYPE_ALL, 3, all, NULL);
          return fake_write_param_value(all, sizeof all, capacity, param_value, param_value_size_ret);
        }"#;
    let trio = Driver::icd("trio").devices(&["CPU", "GPU", "GPU"]).source(source);
    create_environment(&[Driver::icd("pair").devices(&["GPU", "CPU"]).build(), trio.build()])
}

#[test]
fn filters_and_orders_devices() {
    let environment = create_two_driver_environment();
    for (selector, devices) in [
        ("*", "trio 0,trio 1,trio 2|pair 0,pair 1"),
        ("gpu", "trio 1,trio 2|pair 0"),
        (" CPU ; gpu ;", "trio 0,trio 1,trio 2|pair 1,pair 0"),
        ("pair:*;trio:2,0", "pair 0,pair 1|trio 2,trio 0"),
        ("*:0", "trio 0|pair 0"),
        ("4", "pair 1"),
        ("!trio:*", "pair 0,pair 1"),
        ("opencl:gpu;!trio:1", "trio 2|pair 0"),
        ("!cpu;!pair:*", "trio 1,trio 2"),
        ("*:Pair 1", "pair 1"),
        ("GPU-AB000000-0000-0000-0000-000000000002", "trio 2"),
        ("trio:ab000000000000000000000000000001", "trio 1"),
    ] {
        assert_eq!(
            get_stdout(list_devices(&environment).env("CLSHIM_DEVICES", selector)),
            devices,
            "{selector}"
        );
    }
}

#[test]
fn every_device_query_applies_the_selector() {
    let environment = create_two_driver_environment();
    let routes = ["gpus", "default", "default-context", "gpu-context", "other-routes"];
    let list_with_selector = |selector| {
        get_stdout(list_devices(&environment).args(routes).env("CLSHIM_DEVICES", selector))
    };
    assert_eq!(
        list_with_selector("trio:2"),
        "trio 2 / trio 2 / trio 2 / trio 2 / trio 2 and trio 2"
    );
    assert_eq!(
        list_with_selector("trio:cpu"),
        "- / trio 0 / trio 0 / error -1 / trio 0 and trio 0"
    );
}

#[test]
fn a_driver_excluded_by_name_is_never_opened() {
    let environment =
        create_environment(&[build_fault_injection_driver("excluded"), build_cpu_driver()]);
    for selector in ["cpu:*", "!excluded:*", "*:*;!EXCLUDED:*", "cpu:gpu", "nvidia:0"] {
        let mut command = list_devices(&environment);
        command.env("CLSHIM_DEVICES", selector).env("CLSHIM_PROBE", "always").succeed();
        assert_eq!(count_driver_starts(&environment, "excluded"), 0, "{selector}");
    }
}

#[test]
fn a_driver_name_also_matches_the_platform_name() {
    let driver = Driver::icd("obscure").define("NAME", "\"Acme Compute\"").build();
    let environment = create_environment(&[build_cpu_driver(), driver]);
    assert_eq!(
        get_stdout(list_devices(&environment).env("CLSHIM_DEVICES", "acme:0")),
        "Acme Compute"
    );
    assert_eq!(get_stdout(list_devices(&environment).env("CLSHIM_DEVICES", "!acme:*")), "cpu");
}

#[test]
fn finds_a_custom_device_that_device_type_all_omits() {
    let source = r#"
        cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                              cl_device_id *list, cl_uint *count) {
          if (type != CL_DEVICE_TYPE_CUSTOM) return CL_DEVICE_NOT_FOUND;
          if (list) *list = fake_create(platform, 0, NULL);
          if (count) *count = 1;
          return CL_SUCCESS;
        }"#;
    let [unlisted, listed] =
        ["unlisted", "listed"].map(|name| Driver::icd(name).devices(&["CUSTOM"]));
    let environment =
        create_environment(&[build_cpu_driver(), unlisted.source(source).build(), listed.build()]);
    let mut command = list_devices(&environment);
    let trace =
        command.env("CLSHIM_DEVICES", "custom").env("CLSHIM_TRACE", "basic").succeed().stderr;
    assert_eq!(trace.matches("  device ").count(), 2, "{trace}");
    assert!(trace.contains("  device unlisted:0 (custom"), "{trace}");
}

#[test]
fn an_invalid_selector_selects_no_device_and_prints_one_message() {
    let environment = create_two_driver_environment();
    let malformed = [
        ":gpu",
        "trio:",
        "gpu;;cpu",
        "!cpu;gpu",
        "a:b:c",
        "!",
        "*:-1",
        "*:0.1",
        "*:99999999999999999999",
    ];
    let unmatched = ["fpga", "*:3", "nobody:*", "5", "gpu;!gpu", "\x1b[2J"];
    let cases = malformed
        .iter()
        .map(|it| (it, "malformed"))
        .chain(unmatched.iter().map(|it| (it, "no device")));
    for (selector, fault) in cases {
        let mut command = list_devices(&environment);
        let outcome =
            command.env("CLSHIM_DEVICES", selector).args(["all", "gpu-context"]).succeed();
        assert_eq!(outcome.stdout, "error -1001\nerror -1001\n", "{selector}");
        assert_one_line(&outcome.stderr, &[fault, "trio:2 (gpu \"trio 2\")", "pair:1"]);
        assert!(!outcome.stderr.contains('\x1b'));
    }
}

fn generate_device() -> impl Strategy<Value = Device> {
    ("[ab]", 0..3usize, 1..4u32).prop_map(|(driver, index, bit)| Device {
        driver_names: vec![driver],
        index,
        device_type: 1 << bit,
        ..Device::default()
    })
}

/// The drivers and devices of some terms.
fn generate_terms() -> impl Strategy<Value = Vec<(String, Vec<String>)>> {
    let devices = prop::collection::vec(r"\*|cpu|gpu|accelerator|[0-3]", 1..3);
    prop::collection::vec(("[abc*]", devices), 0..3)
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn parsing_ignores_case_and_an_error_quotes_the_invalid_term(text in r"[!:;,.*\- 0-9a-fgpué]{0,40}|\PC{0,40}") {
        let result = text.parse::<Selector>();
        prop_assert_eq!(&result, &text.to_ascii_uppercase().parse::<Selector>());
        let Err(error_message) = result else { return Ok(()) };
        // The shortest prefix of the terms that fails to parse ends with the invalid term.
        let terms: Vec<_> = text.split(';').collect();
        let is_invalid = |&index: &usize| (terms[..=index].join(";") + ";").parse::<Selector>().is_err();
        let invalid_term = terms[(0..terms.len()).find(is_invalid).unwrap()].trim().to_ascii_lowercase();
        prop_assert!(error_message.starts_with(&format!("`{invalid_term}` ")), "{}", error_message);
    }

    #[test]
    fn a_selector_agrees_with_a_reference_model(include_terms in generate_terms(), exclude_terms in generate_terms(), device in generate_device()) {
        prop_assume!(include_terms.len() + exclude_terms.len() > 0);
        let format_term = |sign, (driver, devices): &(String, Vec<String>)| format!("{sign}{driver}:{}", devices.join(" ,"));
        let text: Vec<_> = include_terms.iter().map(|it| format_term("", it)).chain(exclude_terms.iter().map(|it| format_term("!", it))).collect();
        let own = ["*".into(), device.type_name().into(), device.index.to_string()];
        let find_first_match = |terms: &[(String, Vec<String>)]| {
            let mut patterns = terms.iter().flat_map(|(driver, devices)| devices.iter().map(move |pattern| (driver, pattern)));
            patterns.position(|(driver, pattern)| (driver == "*" || driver == device.driver_name()) && own.contains(pattern))
        };
        let rank = if include_terms.is_empty() { Some(0) } else { find_first_match(&include_terms) };
        let expected_rank = rank.filter(|_| find_first_match(&exclude_terms).is_none());
        prop_assert_eq!(text.join("; ").parse::<Selector>().unwrap().get_rank(&device), expected_rank);
    }
}

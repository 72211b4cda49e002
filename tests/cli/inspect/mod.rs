//! `clshim inspect`, and the formats that the library identifies.

mod samples;

use crate::support::{Build, Outcome, Run, TestEnvironment};
use clshim::binary::get_format_name;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use samples::{ALL, Elf};

const KERNELS: &str = "kernels: 2\ntiled: required work-group size 8 x 4 x 1\nplain\n";

fn run_inspect(bytes: &[u8]) -> Outcome {
    let environment = TestEnvironment::new();
    std::fs::write(environment.path("file"), bytes).unwrap();
    environment.clshim(&["inspect", "file"]).run()
}

/// Returns the output of `clshim inspect`, without indentation.
fn get_listing(bytes: &[u8]) -> String {
    let outcome = run_inspect(bytes);
    assert!(outcome.status.success(), "{}", outcome.stderr);
    outcome.stdout.lines().flat_map(|line| [line.trim_start(), "\n"]).collect()
}

fn get_error_message(bytes: &[u8]) -> String {
    let outcome = run_inspect(bytes);
    assert_eq!((outcome.status.code(), outcome.stdout.as_str()), (Some(2), ""));
    outcome.stderr
}

#[test]
fn reads_elf_of_both_classes_and_byte_orders() {
    for (bits, order) in [(32, "little"), (32, "big"), (64, "little"), (64, "big")] {
        let elf = Elf { bits, is_big_endian: order == "big", ..Elf::PLAIN };
        let text = get_listing(&elf.build_with_section(".ze_info", samples::ZE_INFO.as_bytes()));
        assert!(text.starts_with(&format!("format: Intel zebin ELF\nclass: {bits}-bit, {order}")));
        assert!(text.ends_with(KERNELS), "{text}");
        assert_eq!(get_format_name(&elf.build_with_section(".ze_infos", b"")), "native ELF");
        assert_eq!(
            get_format_name(&Elf { file_type: 0xFF04, ..elf }.build_with_section("", b"")),
            "Intel OpenCL ELF"
        );
        assert_eq!(
            get_format_name(&Elf { file_type: 0xFF12, ..elf }.build_with_section("", b"")),
            "Intel zebin ELF"
        );
    }
}

#[test]
fn shows_expressions_as_written_and_escapes_names() {
    let source = b"kernel __attribute__((reqd_work_group_size(MAX(A, 2), B * 2, 1))) void k() {}";
    assert!(get_listing(source).ends_with("k: required work-group size MAX(A,2) x B*2 x 1\n"));
    let info = b"kernels:\n  - name: \"\\e[2J\\n\"\n";
    assert!(
        get_listing(&Elf::PLAIN.build_with_section(".ze_info", info)).ends_with("\\u{1b}[2J\\n\n")
    );
}

#[test]
fn reads_source_in_each_saved_form() {
    let source = "// A comment.\n#define N 1\n__kernel __attribute__((reqd_work_group_size(8, 4, 1)))\n\
                  void tiled(global int *a) { *a = '\"'; }\nkernel\nvoid plain() {}\n";
    let encode_utf16 = |encode: fn(u16) -> [u8; 2]| {
        format!("\u{FEFF}{source}").encode_utf16().flat_map(encode).collect::<Vec<_>>()
    };
    let literals: String = source.split_inclusive('\n').map(|it| format!("{it:?}\n")).collect();
    let forms = [
        source.replace('\n', "\r").into_bytes(),
        encode_utf16(u16::to_le_bytes),
        encode_utf16(u16::to_be_bytes),
        format!("R\"(\n{source})\"\n").into(),
        format!("const char *text = R\"CL({source})CL\";").into(),
        format!("const char *text = {literals};").into(),
        literals.into(),
    ];
    for (index, form) in forms.iter().enumerate() {
        assert_eq!(get_listing(form), format!("format: OpenCL C source\n{KERNELS}"), "{index}");
    }
}

#[test]
fn notes_that_macros_may_hide_kernels() {
    for source in [
        "#define DEFINE(name) kernel void name() {}\nDEFINE(a)",
        "#include \"kernels.h\"\n",
        "#define plain renamed\nkernel void plain() {}",
        "KERNEL_FQ void hidden(global int *a) { a[get_global_id(0)] = 0; }",
        "kernel void TEMPLATE(scale, T)(global T *a) {}",
    ] {
        assert!(get_listing(source.as_bytes()).contains("note: macros or"), "{source}");
    }
}

#[test]
fn reads_the_yaml_note_of_an_amd_code_object() {
    let yaml = "---\nKernels:\n  - Name: tiled\n    Attrs:\n      ReqdWorkGroupSize: [ 8, 4, 1 ]\n    \
                Args:\n      - Name: a\n  - Name: plain\n...\n";
    let header = [4, yaml.len() as u32, 10].map(u32::to_le_bytes);
    let note = [header.as_flattened(), b"AMD\0", yaml.as_bytes()].concat();
    let elf = Elf { machine: 224, ..Elf::PLAIN }.build_with_section(".note", &note);
    assert!(get_listing(&elf).ends_with(KERNELS));
}

#[test]
fn rejects_other_files_with_the_reason() {
    assert!(get_error_message(b"kernel void a() {}\0;").contains("NUL character at byte 18"));
    assert_eq!(get_error_message(b""), "clshim: file is empty\n");
    assert!(
        get_error_message(b"# Notes\nThe kernel (see below) is slow; fix it.")
            .contains("it is text,")
    );
    assert!(
        get_error_message(b"\x89PNG\r\n\x1A\n\0\0")
            .contains("not a device program: it is data that begins with [89, 50,")
    );
    let nested = (0..9).fold(Vec::new(), |inner, _| samples::create_archive(&inner));
    assert!(get_error_message(&nested).contains("nested more than 4 deep"));
    let missing = TestEnvironment::new().clshim(&["inspect", "absent"]).run().stderr;
    assert!(missing.starts_with("clshim: cannot read absent: No such file"), "{missing}");
}

fn create_seeded_config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// A sample with some bytes changed, most of them early, where the headers are.
fn generate_corrupt_sample() -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![any::<u8>(), Just(0), Just(0xFF)];
    let changes = prop::collection::vec((any::<Index>(), any::<bool>(), byte), 1..6);
    (any::<Index>(), changes).prop_map(|(sample, changes)| {
        let mut bytes = sample.get(&ALL).1.clone();
        for (position, is_early, byte) in changes {
            let at = position.index(if is_early { 128 } else { bytes.len() });
            bytes[at] = byte;
        }
        bytes
    })
}

proptest! {
    #![proptest_config(create_seeded_config(5000))]

    /// `e_type` and `e_machine` end at byte 20. A `.ze_info` section is found only through the
    /// section headers, which `build_with_section` puts last.
    #[test]
    fn a_truncated_elf_file_is_identified_from_the_fields_that_remain(
        bits in select(vec![32, 64]),
        is_big_endian: bool,
        (file_type, machine, section, format) in select(vec![
            (0xFF04, 0, ".text", "Intel OpenCL ELF"),
            (0xFF12, 0, ".text", "Intel zebin ELF"),
            (1, 205, ".ze_info", "Intel zebin ELF"),
            (3, 224, ".note", "AMD GPU ELF"),
            (2, 190, ".text", "NVIDIA cubin ELF"),
            (3, 62, ".text", "native ELF"),
        ]),
        contents in prop::collection::vec(any::<u8>(), 0..64),
        cut: Index,
    ) {
        let file = Elf { bits, is_big_endian, file_type, machine }.build_with_section(section, &contents);
        prop_assert_eq!(get_format_name(&file), format);
        let last_section_header = file.len() - (16 + 6 * bits / 8);
        let length = 20 + cut.index(last_section_header - 20);
        let expected = if section == ".ze_info" { "native ELF" } else { format };
        prop_assert_eq!(get_format_name(&file[..length]), expected, "length {}", length);
        prop_assert_eq!(get_format_name(&file[..4 + cut.index(14)]), "native ELF");
    }
}

mod pocl {
    use super::*;

    proptest! {
        #![proptest_config(create_seeded_config(300))]

        #[test]
        fn a_truncated_binary_is_reported_as_truncated(sample: Index, cut: Index) {
            // A text may end anywhere, and an archive after its magic number.
            let (format, bytes) = &ALL[sample.index(ALL.len() - 3)];
            let message = get_error_message(&bytes[..9 + cut.index(bytes.len() - 9)]);
            prop_assert!(message.contains(") is truncated or damaged: "), "{format}: {message}");
        }

        #[test]
        fn a_damaged_file_gets_a_listing_or_a_message(bytes in generate_corrupt_sample()) {
            let Outcome { status, stdout, stderr } = run_inspect(&bytes);
            match status.code() {
                Some(0) => prop_assert!(stdout.starts_with("format: ")),
                Some(2) => prop_assert!(stderr.starts_with("clshim: file ") && stderr.lines().count() == 1),
                _ => prop_assert!(false, "{status}: {stderr}"),
            }
        }
    }

    #[test]
    fn lists_the_kernels_of_each_format() {
        for (format, bytes) in ALL.iter() {
            let text = get_listing(bytes);
            assert!(text.starts_with(&format!("format: {format}\n")), "{text}");
            assert!(text.ends_with(KERNELS), "{text}");
        }
    }

    #[test]
    fn the_call_log_shows_the_format() {
        let environment = TestEnvironment::with_pocl();
        let mut command = environment.command(
            Build::new("builds").file("tests/programs/explain/builds.c").with_opencl().finish(),
        );
        let log = command.env("CLSHIM_TRACE", "calls").succeed().stderr;
        assert!(
            log.contains("binaries=<PTX, 41 bytes>") && log.contains("binaries=<PoCL binary, 100"),
            "{log}"
        );
    }
}

mod host {
    use super::*;

    #[test]
    fn finds_kernels_by_their_symbols() {
        let object =
            Build::new("kernel.o").text("k.c", "void _pocl_kernel_blur_workgroup(void) {}");
        let mut bytes = std::fs::read(object.args(["-c"]).finish()).unwrap();
        assert!(get_listing(&bytes).ends_with("kernels: 1\nblur\n"));
        // The same file for NVIDIA, whose mark goes into the one global function's `st_other`.
        let symbol = bytes.windows(4).rposition(|fields| fields == [0x12, 0, 1, 0]).unwrap();
        (bytes[18], bytes[symbol + 1]) = (190, 0x10);
        assert!(get_listing(&bytes).ends_with("kernels: 1\n_pocl_kernel_blur_workgroup\n"));
    }
}

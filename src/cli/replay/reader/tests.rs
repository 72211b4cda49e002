//! Seeded property tests, on mutations of the committed version-1 capture.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::super::comparison::list_views;
use super::super::element_types::{ElementType, Parameter};
use super::super::export::export_launch;
use super::*;

fn choose_manifest() -> impl Strategy<Value = PathBuf> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/captures/version-1");
    select(list_manifest_paths(&directory).unwrap())
}

/// Appends the JSON pointer of `value` and of everything in it.
fn list_pointers(value: &Value, pointer: String, pointers: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, it)| (key.clone(), it)).collect(),
        Value::Array(items) => (0..).map(|index: u32| index.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    for (key, child) in children {
        list_pointers(child, format!("{pointer}/{key}"), pointers);
    }
    pointers.push(pointer);
}

/// Returns a value that mostly has the type of `old`, so that it gets past the parser.
fn create_replacement(old: &Value, choice: Index) -> Value {
    let numbers = [0, 1, 2, 3, 7, 4095, 1 << 20, 1 << 32, 1 << 63, u64::MAX - 1, u64::MAX];
    let texts = [
        "",
        "..",
        "../../outside",
        "/outside",
        "a/../../b",
        "\"*/\\\n??/",
        "a\0b",
        "image",
        "pointer",
    ];
    match old {
        Value::Number(_) => json!(choice.get(&numbers)),
        Value::String(_) => json!(choice.get(&texts)),
        Value::Array(items) => json!(choice.get(&[vec![], [&items[..], items].concat()])),
        _ => choice.get(&[Value::Null, json!([]), json!({}), json!(-1), json!("text")]).clone(),
    }
}

/// Uses an accepted manifest as a replay does, short of a driver.
fn use_manifest(path: PathBuf, manifest: Manifest) {
    let captured = CapturedLaunch { path, manifest };
    let Some(launch) = &captured.manifest.launch else { return };
    let create =
        |_| Parameter { element_type: ElementType::from_name("double3"), ..Parameter::default() };
    let parameters: Vec<_> = launch.arguments.iter().map(create).collect();
    for (index, memory) in launch.memories.iter().enumerate() {
        let length = memory.before.size.min(4096) as usize;
        let mut views = list_views(launch, index, &parameters, Some(1));
        views.iter_mut().for_each(|it| it.compare_chunk(0, &vec![0; length], &vec![9; length]));
        assert!(
            views.iter().any(|view| view.describe().is_some()),
            "memory {index} is not compared"
        );
    }
    let parent = tempfile::tempdir().unwrap();
    let directory = parent.path().join("a/b");
    fs::create_dir_all(&directory).unwrap();
    if export_launch(&captured, launch, &directory).is_ok() {
        let source = fs::read(directory.join("replay.c")).unwrap();
        assert!(source.iter().all(|byte| matches!(byte, b'\n' | b' '..=b'~') && *byte != b'?'));
    }
    for outside in [parent.path(), &parent.path().join("a")] {
        assert_eq!(fs::read_dir(outside).unwrap().count(), 1, "a file was written outside");
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_changed_manifest_is_rejected_or_safe_to_use(
        path in choose_manifest(),
        changes in prop::collection::vec(any::<(Index, Index)>(), 1..3),
    ) {
        let mut json: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        for (target, choice) in changes {
            let mut pointers = Vec::new();
            list_pointers(&json, String::new(), &mut pointers);
            let value = json.pointer_mut(target.get::<String>(&pointers)).unwrap();
            *value = create_replacement(value, choice);
        }
        if let Ok(manifest) = parse_manifest(json.to_string().as_bytes()) {
            use_manifest(path, manifest);
        }
    }

    #[test]
    fn a_truncated_manifest_is_called_damaged(path in choose_manifest(), end: Index) {
        let bytes = fs::read(path).unwrap();
        let error = parse_manifest(&bytes[..end.index(bytes.trim_ascii_end().len())]).unwrap_err();
        prop_assert!(error.to_string().starts_with("is damaged"), "{error}");
    }

    #[test]
    fn a_chunk_decodes_to_its_contents_or_is_rejected(
        pattern in prop::collection::vec(any::<u8>(), 1..200),
        repeat_count in 1..20usize,
        (position, mask, end) in (any::<Index>(), 1..=255u8, any::<Index>()),
    ) {
        let (contents, mut scratch) = (pattern.repeat(repeat_count), Vec::new());
        let (hash, (encoding, payload)) = (ChunkHash::compute(&contents), encode_chunk(&contents, &mut scratch));
        let mut file = [&[encoding], payload].concat();
        let decode = |file: &[u8]| decode_chunk(file, hash, contents.len());
        prop_assert_eq!(decode(&file), Ok(contents.clone()));
        prop_assert!(decode(&file[..end.index(file.len())]).is_err());
        *position.get_mut(&mut file) ^= mask;
        prop_assert!(decode(&file).ok().is_none_or(|decoded| decoded == contents));
    }
}

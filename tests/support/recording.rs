//! Synthetic recordings, for timestamps and faults that no application produces on demand.

use std::fs;

use clshim::api::{Function, ObjectType};
use clshim::format::{LONG_FRAME, MAGIC, Mark, Object, Process, Record, VERSION, Value};

use super::{TestEnvironment, get_project_root};

/// Far from the host's clock.
pub const DEVICE_EPOCH: u64 = 7_000_000_000_000;

/// One thread's file. Times are nanoseconds since its process began.
#[derive(Clone)]
pub struct RecordingBuilder {
    pub bytes: Vec<u8>,
    time: u64,
    device_time: u64,
}

pub fn create_object(kind: ObjectType, id: u64) -> Object {
    Object { object_type: kind, id }
}

pub fn create_process(id: u32) -> Process {
    Process {
        key: id.into(),
        id,
        parent_id: 1,
        host: "host".into(),
        command: vec!["program".into()],
        rank: None,
        started: 0,
        started_unix: 1_700_000_000_000_000_000,
        sample: 1,
    }
}

impl RecordingBuilder {
    pub fn new(process: Process, thread: u32) -> RecordingBuilder {
        let bytes = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        let mut recording = RecordingBuilder { bytes, time: 0, device_time: 0 };
        recording.record(Record::Process(Box::new(process)), b"");
        recording.record(Record::Thread { number: thread, id: thread }, b"");
        recording
    }

    /// The first thread of a process that has a device, queues 1 and 2, and kernel 1.
    pub fn with_kernel(name: &str) -> RecordingBuilder {
        let (mut recording, device) =
            (RecordingBuilder::new(create_process(100), 1), create_object(ObjectType::Device, 1));
        recording.record(Record::Known { object: device, parent: None }, b"card");
        for queue in [1, 2] {
            recording.record(
                Record::Known {
                    object: create_object(ObjectType::Queue, queue),
                    parent: Some(device),
                },
                b"",
            );
        }
        recording.record(
            Record::Known { object: create_object(ObjectType::Kernel, 1), parent: None },
            name.as_bytes(),
        );
        recording
    }

    pub fn record(&mut self, record: Record, payload: &[u8]) -> &mut RecordingBuilder {
        let frame = [&postcard::to_vec(&record).unwrap(), payload].concat();
        match u8::try_from(frame.len()) {
            Ok(length) if length != LONG_FRAME => self.bytes.push(length),
            _ => self
                .bytes
                .extend([LONG_FRAME].into_iter().chain((frame.len() as u32).to_le_bytes())),
        }
        self.bytes.extend(frame);
        self
    }

    fn elapsed(&mut self, time: u64) -> u64 {
        time - std::mem::replace(&mut self.time, time)
    }

    pub fn begin(
        &mut self,
        time: u64,
        function: Function,
        inputs: &[Value],
    ) -> &mut RecordingBuilder {
        let (mut payload, elapsed) = (Vec::new(), self.elapsed(time));
        inputs.iter().for_each(|value| value.encode(&mut payload));
        self.record(Record::Begin { function: function.signature().number, elapsed }, &payload)
    }

    pub fn end(&mut self, time: u64, status: i32) -> &mut RecordingBuilder {
        let elapsed = self.elapsed(time);
        self.record(Record::End { elapsed, status }, b"")
    }

    pub fn mark(&mut self, time: u64, mark: Mark, name: &str) -> &mut RecordingBuilder {
        let elapsed = self.elapsed(time);
        self.record(Record::Mark { elapsed, mark }, name.as_bytes())
    }

    pub fn create(&mut self, time: u64, object: Object, size: u64) -> &mut RecordingBuilder {
        let elapsed = self.elapsed(time);
        self.record(Record::Created { elapsed, object, parent: None, size, stack: 0 }, b"")
    }

    pub fn destroy(&mut self, time: u64, object: Object) -> &mut RecordingBuilder {
        let elapsed = self.elapsed(time);
        self.record(Record::Destroyed { elapsed, object }, b"")
    }

    /// A launch of kernel 1 whose call takes 10 ns.
    pub fn launch(&mut self, time: u64, queue: u64, sequence_number: u64) -> &mut RecordingBuilder {
        self.launch_sampled(time, queue, sequence_number, 1)
    }

    /// A launch that represents `weight` launches.
    pub fn launch_sampled(
        &mut self,
        time: u64,
        queue: u64,
        sequence_number: u64,
        weight: u64,
    ) -> &mut RecordingBuilder {
        let inputs =
            [create_object(ObjectType::Queue, queue), create_object(ObjectType::Kernel, 1)]
                .map(Value::Object);
        self.begin(
            time,
            Function::clEnqueueTask,
            &[inputs[0], inputs[1], Value::Number(0), Value::Null],
        );
        self.record(Record::Enqueued { queue, sequence_number, bytes: 0 }, b"");
        if weight > 1 {
            self.record(Record::Sampled { weight }, b"");
        }
        self.end(time + 10, 0)
    }

    /// The times are after `DEVICE_EPOCH`.
    pub fn finish(
        &mut self,
        queue: u64,
        sequence_number: u64,
        [queued, start, end]: [u64; 3],
    ) -> &mut RecordingBuilder {
        let (delay, duration, start) = (start - queued, end - start, DEVICE_EPOCH + start);
        let start = start.wrapping_sub(std::mem::replace(&mut self.device_time, start)) as i64;
        self.record(Record::Finished { queue, sequence_number, start, delay, duration }, b"")
    }

    /// Launches that follow each other on queue 1, each after an idle time equal to its duration.
    pub fn run(&mut self, durations: impl IntoIterator<Item = u64>) -> &mut RecordingBuilder {
        for (sequence_number, duration) in (1..).zip(durations) {
            let (time, start) = (self.time, self.time + duration.max(10));
            self.launch(time, 1, sequence_number).finish(
                1,
                sequence_number,
                [time, start, start + duration],
            );
            self.begin(
                time + 10,
                Function::clFinish,
                &[Value::Object(create_object(ObjectType::Queue, 1))],
            );
            self.end(start + duration, 0);
        }
        self
    }

    pub fn exit(&mut self) -> &mut RecordingBuilder {
        self.mark(self.time, Mark::Exit, "")
    }

    /// Writes the file to `directory` in `environment`.
    pub fn save(&self, environment: &TestEnvironment, directory: &str) {
        let directory = environment.path(directory);
        fs::create_dir_all(&directory).unwrap();
        let name = format!("{}.clshim", fs::read_dir(&directory).unwrap().count());
        fs::write(directory.join(name), [&self.bytes[..], &[0]].concat()).unwrap();
    }
}

#[cfg(feature = "cli")]
impl TestEnvironment {
    /// Returns the output of `clshim report DIRECTORY --format FORMAT`.
    #[track_caller]
    pub fn run_report(&self, directory: &str, format: &str) -> String {
        super::Run::succeed(&mut self.clshim(&["report", directory, "--format", format])).stdout
    }

    #[track_caller]
    pub fn read_summary(&self, directory: &str) -> serde_json::Value {
        serde_json::from_str(&self.run_report(directory, "json")).unwrap()
    }
}

/// Some fields of each element of a JSON array, as an array of arrays. A field is a JSON pointer
/// without its first slash.
#[track_caller]
pub fn select_columns(list: &serde_json::Value, fields: &[&str]) -> serde_json::Value {
    let row = |row: &serde_json::Value| -> serde_json::Value {
        fields.iter().map(|field| row.pointer(&format!("/{field}")).expect(field).clone()).collect()
    };
    list.as_array().unwrap().iter().map(row).collect()
}

/// The element of a JSON array that has this name.
#[track_caller]
pub fn find_by_name<'a>(list: &'a serde_json::Value, name: &str) -> &'a serde_json::Value {
    list.as_array().unwrap().iter().find(|row| row["name"] == name).expect(name)
}

#[track_caller]
pub fn assert_contains_all(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

/// Returns the number of the line in `tests/programs/FILE` that ends with `comment`.
pub fn find_marked_line(file: &str, comment: &str) -> usize {
    let source = fs::read_to_string(get_project_root().join("tests/programs").join(file)).unwrap();
    source.lines().position(|line| line.ends_with(&format!("/* {comment} */"))).unwrap() + 1
}

//! The offsets in CPython's internal structures on 64-bit Linux, for each verified version.
//!
//! They are the values of `offsetof` with the version's headers. `tests/library/python.rs` compares
//! the frames that they yield with the interpreter's own.

/// Offsets in bytes.
#[derive(Clone, Copy)]
pub struct Layout {
    /// `PyThreadState.cframe`, where the current frame is behind that pointer.
    pub thread_cframe: Option<usize>,
    /// `current_frame`, in `_PyCFrame` or else in `PyThreadState`.
    pub current_frame: usize,
    /// In `_PyInterpreterFrame`.
    pub frame_code: usize,
    pub frame_previous: usize,
    pub frame_owner: usize,
    /// `sizeof(PyObject)`. The following offsets start there.
    pub object_header: usize,
    pub code_first_line: usize,
    pub code_instructions: usize,
    /// `co_tlbc`, where each thread may have its own copy of the instructions.
    pub code_thread_copies: Option<usize>,
    /// The characters of a compact string that is ASCII, and of another.
    pub string_data: [usize; 2],
    /// The position of `kind` in `PyASCIIObject.state`. `compact` and `ascii` follow it.
    pub string_kind_shift: u32,
}

/// In `_PyInterpreterFrame`: `prev_instr` or `instr_ptr`, and `tlbc_index`.
pub const FRAME_INSTRUCTION: usize = 56;
pub const FRAME_COPY_INDEX: usize = 72;
/// Frames with this owner or a higher one are the interpreter's own.
pub const MIN_INTERNAL_OWNER: u8 = 3;
// After the object header.
pub const CODE_FILENAME: usize = 96;
pub const CODE_QUALNAME: usize = 112;
pub const CODE_LINE_TABLE: usize = 120;
pub const BYTES_DATA: usize = 16;
pub const STRING_STATE: usize = 16;
pub const TYPE_BASIC_SIZE: usize = 16;

const PYTHON_3_11: Layout = Layout {
    thread_cframe: Some(56),
    current_frame: 8,
    frame_code: 32,
    frame_previous: 48,
    frame_owner: 69,
    object_header: 16,
    code_first_line: 56,
    code_instructions: 168,
    code_thread_copies: None,
    string_data: [32, 56],
    string_kind_shift: 2,
};
const PYTHON_3_12: Layout = Layout {
    current_frame: 0,
    frame_code: 0,
    frame_previous: 8,
    frame_owner: 70,
    code_first_line: 52,
    code_instructions: 176,
    string_data: [24, 40],
    ..PYTHON_3_11
};
const PYTHON_3_13: Layout =
    Layout { thread_cframe: None, current_frame: 72, code_instructions: 184, ..PYTHON_3_12 };
const PYTHON_3_14: Layout = Layout { frame_owner: 74, code_instructions: 192, ..PYTHON_3_13 };

/// Returns the layout for a `Py_Version`, or `None` if that is not verified.
pub fn find_layout(version: u32, is_free_threaded: bool) -> Option<Layout> {
    const FINAL_RELEASE: u8 = 0xF0;
    let is_supported_target = cfg!(all(
        any(target_arch = "x86_64", target_arch = "aarch64"),
        target_pointer_width = "64",
        target_endian = "little"
    ));
    let [3, minor, _, FINAL_RELEASE] = version.to_be_bytes() else { return None };
    Some(match (minor, is_free_threaded) {
        _ if !is_supported_target => return None,
        (11, false) => PYTHON_3_11,
        (12, false) => PYTHON_3_12,
        (13, false) => PYTHON_3_13,
        (14 | 15, false) => PYTHON_3_14,
        (13, true) => Layout { object_header: 32, ..PYTHON_3_13 },
        (14, true) => Layout {
            frame_owner: 78,
            object_header: 32,
            code_instructions: 200,
            code_thread_copies: Some(192),
            string_kind_shift: 8,
            ..PYTHON_3_14
        },
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rejects_unverified_versions() {
        for version in [0x030A_00F0, 0x0310_00F0, 0x030F_00C2, 0x040B_00F0] {
            assert!(find_layout(version, false).is_none(), "{version:#x}");
        }
        assert!(find_layout(0x030F_00F0, true).is_none());
    }
}

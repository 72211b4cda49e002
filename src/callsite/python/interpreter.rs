//! Reads the calling thread's frames from CPython's memory, without the GIL.
//!
//! Only this thread changes its frames, each frame keeps its code object alive, and the parts of a
//! code object that are read here are immutable. No reference count is changed.

use std::ffi::{CStr, c_int, c_ulong};
use std::iter::successors;
use std::mem::transmute;
use std::ops::Range;
use std::slice;

use super::layout::*;
use super::line_table::find_line;
use crate::api::Address;
use crate::format::PythonFrame;
use crate::sys::dynamic_linker::Library;
use crate::sys::modules::Module;

const MAX_DEPTH: usize = 128;
const MAX_NAME_LENGTH: usize = 1024;
/// From CPython 3.14 on, the low bits of a frame's references are tags.
const TAG_MASK: usize = 3;

pub struct Interpreter {
    layout: Layout,
    code_type: Address,
    get_thread_state: unsafe extern "C" fn() -> Address,
    is_finalizing: unsafe extern "C" fn() -> c_int,
    /// The addresses of the executable or library that contains the interpreter.
    pub module_range: Range<Address>,
}

/// A frame's position, borrowed from its code object.
#[derive(Hash)]
pub struct RawFrame<'a> {
    file: RawString<'a>,
    function: RawString<'a>,
    line_table: &'a [u8],
    first_line: i32,
    instruction_index: usize,
}

#[derive(Default, Hash)]
struct RawString<'a> {
    bytes: &'a [u8],
    /// 1, 2 or 4; 0 for a string that is not read.
    character_size: usize,
}

/// # Safety
/// `address` is that of a `T`.
unsafe fn read<T: Copy>(address: Address) -> T {
    // SAFETY: guaranteed by the caller.
    unsafe { (address as *const T).read_volatile() }
}

impl Interpreter {
    /// Returns the process's interpreter, if its symbols are global and its layout is verified.
    pub fn find() -> Option<Interpreter> {
        let scope = Library::default_scope();
        let find_symbol = |name: &CStr| scope.find_symbol(name);
        // SAFETY: this is the type of `Py_Version`.
        let version: c_ulong = unsafe { read(find_symbol(c"Py_Version")?) };
        let is_free_threaded = find_symbol(c"_Py_MergeZeroLocalRefcount").is_some();
        let layout = find_layout(u32::try_from(version as usize).ok()?, is_free_threaded)?;
        let (code_type, header) = (find_symbol(c"PyCode_Type")?, layout.object_header);
        // SAFETY: a type object is larger than these offsets.
        let (type_type, code_size): (Address, usize) =
            unsafe { (read(code_type + header - 8), read(code_type + header + TYPE_BASIC_SIZE)) };
        // Build options can add fields to every object.
        if type_type != find_symbol(c"PyType_Type")?
            || code_size != header + layout.code_instructions
        {
            return None;
        }
        let get_thread_state = find_symbol(c"PyGILState_GetThisThreadState")?;
        let is_finalizing =
            find_symbol(c"Py_IsFinalizing").or_else(|| find_symbol(c"_Py_IsFinalizing"))?;
        Some(Interpreter {
            layout,
            code_type,
            // SAFETY: this is the function's signature.
            get_thread_state: unsafe {
                transmute::<Address, unsafe extern "C" fn() -> Address>(get_thread_state)
            },
            // SAFETY: this is the function's signature.
            is_finalizing: unsafe {
                transmute::<Address, unsafe extern "C" fn() -> c_int>(is_finalizing)
            },
            module_range: Module::containing(get_thread_state)?.range,
        })
    }

    /// Calls `visit` with this thread's frames, innermost first. Must run inside an OpenCL call.
    pub fn visit_frames(&self, visit: impl FnMut(RawFrame)) {
        let get_previous = |&frame: &Address| {
            // SAFETY: the thread is inside this frame, and so inside the previous one.
            Some(unsafe { read(frame + self.layout.frame_previous) }).filter(|&it| it != 0)
        };
        let frames = successors(self.get_current_frame(), get_previous).take(MAX_DEPTH);
        // SAFETY: the thread is inside each of these frames.
        frames.filter_map(|frame| unsafe { self.read_frame(frame) }).for_each(visit);
    }

    /// Finalization frees the state of a daemon thread while that is in a call, but not its frames.
    /// So a value from the state is used only if finalization has not begun after it was read.
    fn get_current_frame(&self) -> Option<Address> {
        // SAFETY: neither function needs the GIL, and the offsets are those of this version.
        unsafe {
            let validate =
                |pointer| (pointer != 0 && (self.is_finalizing)() == 0).then_some(pointer);
            let mut owner = validate((self.get_thread_state)())?;
            if let Some(offset) = self.layout.thread_cframe {
                owner = validate(read(owner + offset))?;
            }
            validate(read(owner + self.layout.current_frame))
        }
    }

    /// # Safety
    /// `frame` is a `_PyInterpreterFrame` that this thread is inside, and outlives the result.
    unsafe fn read_frame<'a>(&self, frame: Address) -> Option<RawFrame<'a>> {
        let layout = &self.layout;
        // SAFETY: guaranteed by the caller, and the fields of `code` are read only for a code object.
        unsafe {
            if read::<u8>(frame + layout.frame_owner) >= MIN_INTERNAL_OWNER {
                return None;
            }
            let object = Some(read::<Address>(frame + layout.frame_code) & !TAG_MASK);
            let code = object.filter(|&object| object != 0)? + layout.object_header;
            // The header ends with the type. A variable-size object's length follows it.
            if read::<Address>(code - 8) != self.code_type {
                return None;
            }
            let offset = read::<Address>(frame + FRAME_INSTRUCTION)
                .wrapping_sub(self.get_instructions(frame, code));
            let table = read::<Address>(code + CODE_LINE_TABLE) + layout.object_header;
            Some(RawFrame {
                instruction_index: Some(offset / 2).filter(|&index| index < read(code))?,
                file: self.read_string(read(code + CODE_FILENAME)),
                function: self.read_string(read(code + CODE_QUALNAME)),
                line_table: slice::from_raw_parts((table + BYTES_DATA) as _, read(table)),
                first_line: read(code + layout.code_first_line),
            })
        }
    }

    /// # Safety
    /// `code` is the address after the header of the code object of `frame`.
    unsafe fn get_instructions(&self, frame: Address, code: Address) -> Address {
        // SAFETY: guaranteed by the caller. `co_tlbc` points to a length and that many pointers.
        unsafe {
            if let Some(offset) = self.layout.code_thread_copies
                && let index @ 1.. = read::<u32>(frame + FRAME_COPY_INDEX) as usize
                && let copies = read::<Address>(code + offset)
                && index < read(copies)
            {
                return read(copies + 8 * (1 + index));
            }
        }
        code + self.layout.code_instructions
    }

    /// # Safety
    /// `object` is a `str` that outlives the result.
    unsafe fn read_string<'a>(&self, object: Address) -> RawString<'a> {
        let (layout, fields) = (&self.layout, object + self.layout.object_header);
        // SAFETY: guaranteed by the caller. The characters follow a compact string's fields.
        unsafe {
            let state = read::<u32>(fields + STRING_STATE) >> layout.string_kind_shift;
            let (character_size, is_compact, is_ascii) =
                (state as usize & 7, state & 8 != 0, state & 16 != 0);
            if !is_compact {
                return RawString::default();
            }
            let data = fields + layout.string_data[usize::from(!is_ascii)];
            let length = read::<usize>(fields).min(MAX_NAME_LENGTH) * character_size;
            RawString { bytes: slice::from_raw_parts(data as _, length), character_size }
        }
    }
}

impl RawFrame<'_> {
    /// Returns `None` for code that the interpreter has generated, which has no line.
    pub fn decode(&self) -> Option<PythonFrame> {
        let line = find_line(self.line_table, self.first_line, self.instruction_index)?;
        Some(PythonFrame { function: self.function.decode(), file: self.file.decode(), line })
    }
}

impl RawString<'_> {
    fn decode(&self) -> String {
        let decode_little_endian =
            |bytes: &[u8]| bytes.iter().rfold(0, |sum, &byte| sum << 8 | u32::from(byte));
        let code_points =
            self.bytes.chunks_exact(self.character_size.max(1)).map(decode_little_endian);
        code_points.map(|it| char::from_u32(it).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }
}

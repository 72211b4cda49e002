//! Every read that observers make through the application's pointers.
//!
//! A driver may reject a call without reading its pointers, so a pointer is dereferenced only if the
//! driver has used it or the kernel confirms that it is readable. An output is read only after a
//! success.

use std::slice;

use super::{Call, Handle};
use crate::api::{
    Effect, Element, Length, ObjectRef, Param, ParameterKind, RawArgument, ValueType, read_integer,
    read_sizes,
};
use crate::sys::memory::{MIN_MAPPED_ADDRESS, MIN_PAGE_SIZE, is_on_stack, is_readable};

/// A property list with more elements is treated as unterminated.
const MAX_PROPERTY_LENGTH: usize = 512;

/// An argument that is a pointer.
#[derive(Clone, Copy)]
pub struct Pointer<'a> {
    call: &'a Call<'a>,
    pub param: &'static Param,
    pub index: usize,
    pub address: RawArgument,
}

impl<'a> Pointer<'a> {
    #[inline]
    pub(super) fn new(call: &'a Call<'a>, index: usize) -> Option<Self> {
        let (param, address) = (call.signature.params.get(index)?, call.get_integer(index)?);
        Some(Pointer { call, param, index, address })
    }

    pub fn is_null(self) -> bool {
        self.address == 0
    }

    /// Returns true if the pointer is on this thread's stack, where reading needs no system call.
    pub fn is_on_stack(self) -> bool {
        is_on_stack(self.address as usize, 1)
    }

    /// Returns the memory behind the pointer; `None` if it is NULL, opaque or not readable.
    #[inline]
    pub fn read_bytes(self) -> Option<&'a [u8]> {
        let (call, kind, element_size) =
            (self.call, self.param.kind, usize::from(self.param.element.size));
        if kind.is_output() && !call.has_succeeded() {
            return None;
        }
        if self.is_null() {
            return self.read_scratch_count();
        }
        let length = match kind {
            ParameterKind::In(length) | ParameterKind::Out(length) => {
                self.get_element_count(length)?.checked_mul(element_size)?
            }
            ParameterKind::Bytes(size) | ParameterKind::Code(size) => self.get_size(size),
            ParameterKind::Text => return read_string(self.address),
            ParameterKind::Properties => return read_properties(self.address, self.param.element),
            ParameterKind::ParamValue { .. } => {
                self.get_size(self.index as u8 - 1).min(self.read_count(self.index + 1)?)
            }
            ParameterKind::Texts(count)
            | ParameterKind::Sources(count)
            | ParameterKind::Binaries(count) => {
                self.get_size(count).checked_mul(size_of::<usize>())?
            }
            ParameterKind::Value | ParameterKind::Status => return None,
        };
        // The frequent calls rely on their success, which saves a system call. A driver may
        // ignore a length that it does not need, so that covers only the first page.
        let is_frequent =
            call.signature.effect == Effect::SetsArgument || call.signature.event.is_some();
        let is_used = call.has_succeeded() && (kind.is_output() || is_frequent);
        let page = self.address / MIN_PAGE_SIZE as RawArgument;
        if (is_used || page == call.readable_page.get())
            && self.address >= MIN_MAPPED_ADDRESS
            && length <= self.get_page_remainder()
        {
            // SAFETY: the driver has used this page, or the kernel has read it, during the call.
            return Some(unsafe { slice::from_raw_parts(self.address as *const u8, length) });
        }
        let bytes = read_checked(self.address, length)?;
        if !bytes.is_empty() {
            call.readable_page.set(page);
        }
        Some(bytes)
    }

    /// Returns the memory up to the end of the first page, for a size that may be wrong.
    pub fn read_first_page(self) -> Option<&'a [u8]> {
        read_checked(self.address, self.get_page_remainder())
    }

    fn get_page_remainder(self) -> usize {
        MIN_PAGE_SIZE - self.address as usize % MIN_PAGE_SIZE
    }

    /// Returns the integers or handles of an array or a property list; none if it is not readable.
    #[inline]
    pub fn read_elements(self) -> impl Iterator<Item = RawArgument> + Clone {
        let element_size = usize::from(self.param.element.size);
        self.read_bytes().unwrap_or_default().chunks_exact(element_size).map(read_integer)
    }

    /// Returns an array or a structure of `size_t`, or an array of handles.
    pub fn read_sizes(self) -> Option<Vec<u64>> {
        Some(read_sizes(self.read_bytes()?).collect())
    }

    /// Returns the objects that a successful call has read or written here.
    #[inline]
    pub fn read_objects(self) -> impl Iterator<Item = ObjectRef<'a>> {
        let handles = match self.get_value_type() {
            ValueType::Handle(object_type) if self.call.has_succeeded() => {
                self.read_bytes().map(|bytes| (object_type, bytes))
            }
            _ => None,
        };
        handles.into_iter().flat_map(move |(object_type, bytes)| {
            read_sizes(bytes).filter(|&handle| handle != 0).map(move |handle| {
                // SAFETY: the driver has just returned or accepted the handle.
                unsafe { ObjectRef::new(self.call.chain.dispatcher, object_type, handle) }
            })
        })
    }

    /// Returns the type of the elements, which for a `param_value` depends on `param_name`.
    #[inline]
    fn get_value_type(self) -> ValueType {
        let ParameterKind::ParamValue { name } = self.param.kind else {
            return self.param.element.value_type;
        };
        let (names, name) = (&self.call.signature.params[usize::from(name)], self.get_size(name));
        let param_value = names.element.value_type.find_param_value(name as u64);
        param_value.map_or(ValueType::Byte, |it| it.element.value_type)
    }

    /// Returns the strings, sources or binaries. One that is NULL or not readable is empty.
    pub fn read_blobs(self) -> Vec<&'a [u8]> {
        let kind = self.param.kind;
        let lengths = match kind {
            ParameterKind::Texts(_) => None,
            ParameterKind::Sources(_) => self.call.get_pointer(self.index + 1),
            ParameterKind::Binaries(_) => self.call.get_pointer(self.index - 1),
            _ => return self.read_bytes().into_iter().collect(),
        };
        let mut lengths = lengths.into_iter().flat_map(Pointer::read_elements);
        let read_blob = |address| match lengths.next().unwrap_or(0) {
            0 if !matches!(kind, ParameterKind::Binaries(_)) => read_string(address),
            length => read_checked(address, length as usize),
        };
        let addresses = read_sizes(self.read_bytes().unwrap_or_default());
        addresses.map(read_blob).map(Option::unwrap_or_default).collect()
    }

    /// Returns the count that the driver has written in place of the application's NULL pointer.
    fn read_scratch_count(self) -> Option<&'a [u8]> {
        let (list, count) = self.call.signature.counted_output?;
        let is_substituted = usize::from(count) == self.index && self.get_size(list) != 0;
        is_substituted.then(|| {
            &bytemuck::bytes_of(&self.call.scratch_count)[..self.param.element.size.into()]
        })
    }

    #[inline]
    fn get_size(self, index: u8) -> usize {
        self.call.arguments[usize::from(index)] as usize
    }

    #[inline]
    fn get_element_count(self, length: Length) -> Option<usize> {
        match length {
            Length::One => Some(1),
            Length::Fixed(count) => Some(count.into()),
            Length::Given(index) => Some(self.get_size(index)),
            Length::Dimensions(index) => {
                Some(self.get_size(index)).filter(|count| (1..=3).contains(count))
            }
            Length::Filled { capacity, count } => {
                Some(self.get_size(capacity).min(self.read_count(count.into())?))
            }
        }
    }

    /// Returns the count that the driver has written through the parameter at `index`.
    #[inline(never)]
    fn read_count(self, index: usize) -> Option<usize> {
        self.call.get_pointer(index)?.read_bytes().map(|bytes| read_integer(bytes) as usize)
    }
}

impl Handle<'_> {
    /// Returns the first word of the object, if that is readable.
    pub fn read_dispatch_pointer(self) -> Option<RawArgument> {
        read_checked(self.raw, size_of::<usize>()).map(read_integer)
    }
}

impl Call<'_> {
    /// Returns the SVM or USM pointers of a call whose effect is to free them.
    pub fn list_freed_addresses(&self) -> Vec<RawArgument> {
        match self.svm_pointers() {
            // The application's callback frees them with later calls.
            Some(_) if self.pfn_free_func() != Some(0) => Vec::new(),
            Some(list) => list.read_sizes().unwrap_or_default(),
            None => self.arguments().last().copied().into_iter().collect(),
        }
    }

    /// Returns `size` bytes of the host memory that a successful write or creation copies.
    pub fn read_uploaded_bytes(&self, size: u64) -> Option<&[u8]> {
        let source = self.ptr().or(self.host_ptr()).filter(|_| self.has_succeeded())?;
        read_checked(source.address, size as usize)
    }

    /// Returns the `param_value` that a successful call of a `clSet*Info` function has read.
    pub fn read_accepted_param_value(&self) -> Option<&[u8]> {
        let value = self.param_value().filter(|_| self.has_succeeded())?;
        read_checked(value.address, self.param_value_size()? as usize)
    }
}

/// The result must not outlive the call whose arguments lead to `address`.
#[inline]
pub(super) fn read_checked<'a>(address: RawArgument, length: usize) -> Option<&'a [u8]> {
    let is_valid =
        address != 0 && length <= isize::MAX as usize && is_readable(address as usize, length);
    // SAFETY: the memory is readable, and the application must not change it during the call.
    is_valid.then(|| unsafe { slice::from_raw_parts(address as *const u8, length) })
}

/// Returns the bytes of `count` handles, if they are readable. The result must not outlive
/// the call that has the list as an argument.
#[inline]
pub fn read_handle_list<'a>(address: RawArgument, count: RawArgument) -> Option<&'a [u8]> {
    let length = usize::try_from(count).ok()?.checked_mul(size_of::<usize>())?;
    read_checked(address, length)
}

/// Returns a C string without its terminator.
fn read_string<'a>(address: RawArgument) -> Option<&'a [u8]> {
    let (start, mut length) = (address as usize, 0);
    loop {
        let position = start.wrapping_add(length);
        if length == 0 || position.is_multiple_of(MIN_PAGE_SIZE) {
            read_checked(position as RawArgument, 1)?;
        }
        // SAFETY: this page is readable. Reading bytewise stays within the string's allocation.
        if unsafe { (position as *const u8).read_volatile() } == 0 {
            // SAFETY: each of these bytes was read above.
            return Some(unsafe { slice::from_raw_parts(start as *const u8, length) });
        }
        length += 1;
    }
}

/// Returns a property list, without its terminator.
fn read_properties<'a>(address: RawArgument, element: Element) -> Option<&'a [u8]> {
    let size = usize::from(element.size);
    let mut elements = (0..MAX_PROPERTY_LENGTH).map_while(|index| {
        Some((
            index,
            read_integer(read_checked(address.wrapping_add((index * size) as u64), size)?),
        ))
    });
    loop {
        let (index, name) = elements.next()?;
        match element.find_list_terminator(name) {
            _ if name == 0 => return read_checked(address, index * size),
            Some(terminator) => elements.find(|&(_, value)| value == terminator)?,
            None => elements.next()?,
        };
    }
}

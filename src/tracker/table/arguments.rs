//! A kernel's arguments. OpenCL forbids concurrent changes to them, so relaxed atomics suffice.

use std::iter::successors;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use bytemuck::Contiguous;
use cl_sys as cl;
use once_cell::race::OnceRef;

use super::{Entry, EntryRef};
use crate::api::{ObjectRef, ObjectType, RawArgument};
use crate::call::Call;
use crate::format::Object;
use crate::sys::AtomicRef;

const BLOCK_LENGTH: usize = 16;
/// No device takes this many arguments.
const MAX_ARGUMENT_COUNT: usize = 1 << 16;

/// A linked list of blocks, which stay with the entry for later kernels.
#[derive(Default)]
pub struct Arguments(OnceRef<'static, Block>);

#[derive(Default)]
struct Block {
    slots: [ArgumentSlot; BLOCK_LENGTH],
    next: Arguments,
}

#[derive(Default)]
pub struct ArgumentSlot {
    /// [`UNSET`], [`NO_OBJECT`], or the packed id of `entry`.
    state: AtomicU64,
    entry: AtomicRef<Entry>,
    /// The pointer, or the value if it has the size of a handle; otherwise 0.
    value: AtomicU64,
    /// The offset of an SVM or USM pointer in its allocation.
    offset: AtomicU64,
    declaration: AtomicU8,
}

const UNSET: u64 = 0;
const NO_OBJECT: u64 = 1;

/// What `clGetKernelArgInfo` returns for a kernel's parameter.
#[derive(Clone, Copy, PartialEq, Eq, Contiguous)]
#[repr(u8)]
pub enum Declaration {
    NotQueried,
    Unavailable,
    /// A value, a sampler or local memory.
    Private,
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

impl Arguments {
    fn blocks(&self) -> impl Iterator<Item = &'static Block> {
        successors(self.0.get(), |block| block.next.0.get())
    }

    /// Returns the arguments that are set, with their indices.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &'static ArgumentSlot)> {
        (0..).zip(self.blocks().flat_map(|block| &block.slots)).filter(|(_, slot)| slot.is_set())
    }

    #[inline]
    pub fn get(&self, index: RawArgument) -> Option<&'static ArgumentSlot> {
        let block = self.blocks().nth(index as usize / BLOCK_LENGTH)?;
        Some(&block.slots[index as usize % BLOCK_LENGTH])
    }

    pub fn get_or_insert(&self, index: RawArgument) -> Option<&'static ArgumentSlot> {
        self.get(index).or_else(|| {
            let mut list = self;
            for _ in 0..=(index as usize).min(MAX_ARGUMENT_COUNT) / BLOCK_LENGTH {
                list = &list.0.get_or_init(|| Box::leak(Box::default())).next;
            }
            self.get(index)
        })
    }

    pub(super) fn clear(&self) {
        for slot in self.blocks().flat_map(|block| &block.slots) {
            slot.state.store(UNSET, Relaxed);
            slot.declaration.store(Declaration::NotQueried as u8, Relaxed);
        }
    }

    /// Copies the arguments of `source` to its clone.
    pub fn copy_from(&self, source: &Arguments) {
        for (index, from) in source.iter() {
            if let Some(slot) = self.get_or_insert(index.into()) {
                slot.value.store(from.value.load(Relaxed), Relaxed);
                slot.offset.store(from.offset.load(Relaxed), Relaxed);
                slot.entry.store(from.entry.load());
                slot.state.store(from.state.load(Relaxed), Relaxed);
            }
        }
    }
}

impl ArgumentSlot {
    pub fn is_set(&self) -> bool {
        self.state.load(Relaxed) != UNSET
    }

    /// Records the `value` that the driver has accepted for `clSetKernelArg`.
    #[inline(always)]
    pub fn set_bytes(&self, value: &[u8]) {
        let Some(&bytes) = value.as_array() else { return self.set(0, None) };
        let handle = usize::from_ne_bytes(bytes) as RawArgument;
        let is_current =
            |entry: &Entry| entry.packed_id() == self.state.load(Relaxed) && entry.is_alive();
        if self.value.load(Relaxed) != handle || !self.entry.load().is_some_and(is_current) {
            self.set(handle, crate::tracker::find_in_argument(value));
        }
    }

    /// Records an SVM or USM pointer.
    pub fn set_pointer(&self, address: RawArgument) {
        let allocation = crate::tracker::find_pointer_target(address);
        self.offset.store(allocation.map_or(0, |it| address - it.identity().handle), Relaxed);
        self.set(0, allocation);
    }

    /// Returns the offset of the pointer, if the argument is in an allocation.
    pub fn get_pointer_offset(&self) -> u64 {
        self.offset.load(Relaxed)
    }

    #[inline]
    fn set(&self, value: RawArgument, object: Option<&'static Entry>) {
        if object.is_some_and(|object| !object.is_alive()) {
            crate::tracker::released::invalidate_verified_arguments();
        }
        self.value.store(value, Relaxed);
        self.entry.store(object);
        self.state.store(object.map_or(NO_OBJECT, Entry::packed_id), Relaxed);
    }

    #[inline]
    pub fn get_object_id(&self) -> Option<Object> {
        Object::unpack(self.get_object()?.packed_id)
    }

    /// Returns the object whose handle equals the value. A number can equal one by chance.
    #[inline]
    pub fn get_object(&self) -> Option<EntryRef> {
        let packed_id = Some(self.state.load(Relaxed)).filter(|&state| state > NO_OBJECT)?;
        Some(EntryRef { entry: self.entry.load()?, packed_id })
    }

    /// Returns the declaration of this argument, which is number `index` of `kernel`.
    pub fn get_declaration(&self, kernel: ObjectRef, index: u32) -> Declaration {
        if self.declaration.load(Relaxed) == Declaration::NotQueried as u8 {
            self.declaration.store(query_declaration(kernel.for_argument(index)) as u8, Relaxed);
        }
        Declaration::from_integer(self.declaration.load(Relaxed))
            .unwrap_or(Declaration::Unavailable)
    }

    /// Returns the memory object that a successful `launch` has used in this argument, for one whose
    /// creation or release the tracker cannot see.
    pub fn get_external_memory<'a>(&self, launch: &'a Call) -> Option<ObjectRef<'a>> {
        let is_memory = self.declaration.load(Relaxed) >= Declaration::ReadOnly as u8;
        let handle = Some(self.value.load(Relaxed))
            .filter(|&it| it != 0 && is_memory && launch.has_succeeded())?;
        // SAFETY: the driver has declared the argument a memory object, and has just used it.
        Some(unsafe { ObjectRef::new(launch.chain.dispatcher, ObjectType::Buffer, handle) })
    }
}

fn query_declaration(argument: ObjectRef) -> Declaration {
    let Ok(address_space) = argument.query_value(cl::CL_KERNEL_ARG_ADDRESS_QUALIFIER) else {
        return Declaration::Unavailable;
    };
    let is_const = || {
        let qualifiers = argument.query_value(cl::CL_KERNEL_ARG_TYPE_QUALIFIER).unwrap_or(0u64);
        qualifiers & cl::CL_KERNEL_ARG_TYPE_CONST != 0
    };
    match (argument.query_value(cl::CL_KERNEL_ARG_ACCESS_QUALIFIER).unwrap_or(0), address_space) {
        (cl::CL_KERNEL_ARG_ACCESS_READ_ONLY, _) => Declaration::ReadOnly,
        (cl::CL_KERNEL_ARG_ACCESS_WRITE_ONLY, _) => Declaration::WriteOnly,
        (cl::CL_KERNEL_ARG_ACCESS_READ_WRITE, _) => Declaration::ReadWrite,
        (_, cl::CL_KERNEL_ARG_ADDRESS_CONSTANT) => Declaration::ReadOnly,
        (_, cl::CL_KERNEL_ARG_ADDRESS_GLOBAL) if is_const() => Declaration::ReadOnly,
        (_, cl::CL_KERNEL_ARG_ADDRESS_GLOBAL) => Declaration::ReadWrite,
        _ => Declaration::Private,
    }
}

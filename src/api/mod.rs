//! OpenCL as data: its functions, their parameters, and the names of its constants.
//!
//! All of it is generated from the files in `description/`. Types and constants up to OpenCL 2.2
//! come from `cl_sys`; all constants are in [`constants`].

mod commands;
pub mod device_description;
mod event_callbacks;
mod function;
mod memory;
pub mod notifications;
mod object_type;
mod owned;
mod programs;
mod query;
mod raw_argument;
mod standalone;
mod transfers;
mod values;

pub use commands::{Enqueued, KernelArgument, PendingRead, Submission};
pub use event_callbacks::EventCallbackScope;
pub use function::{
    Access, Effect, Function, FunctionPointer, Length, Owner, Param, ParameterKind, Returns,
    Signature,
};
pub use memory::{HostBlock, OwnedAllocation};
pub use object_type::ObjectType;
pub use owned::OwnedObject;
pub use query::{Dispatcher, ObjectRef, Status, write_param_value};
pub use raw_argument::{Address, RawArgument, Scalar, read_integer, read_sizes};
pub use standalone::{ArgumentValue, ContextAllocation, DeviceContext, ProgramCode};
pub use transfers::{AllocationKind, ImageLayout, LinearMemory};

/// For each parameter name, a function that returns its index in a function's signature.
pub mod parameter {
    use super::Function;

    include!(concat!(env!("OUT_DIR"), "/parameters.rs"));
}
pub use values::{Constant, Element, Field, Group, ParamValue, Struct, ValueType, constants};

//! The trait that every consumer of events implements.

use anyhow::Result;

use super::catalog::Catalog;
use super::types::*;

/// Declares each event handler once, for the trait and for its implementation on pairs.
macro_rules! declare_handlers {
    ($($(#[$doc:meta])* $handler:ident($event:ty);)*) => {
        /// Receives the events of a recording in time order. Each handler defaults to doing nothing.
        pub trait Analyzer: Sized {
            /// False skips the reconstruction of commands.
            const NEEDS_COMMANDS: bool = true;
            /// False skips the tracking of objects that cannot have memory.
            const NEEDS_ALL_OBJECTS: bool = true;

            $($(#[$doc])* fn $handler(&mut self, _event: &$event, _catalog: &Catalog) {})*

            /// Writes out what the handlers have buffered. It is called after each record, and an
            /// error ends the pass.
            fn flush_output(&mut self) -> Result<()> {
                Ok(())
            }

            /// Returns an analyzer that passes each event to `self` and then to `next`.
            fn chain<Next: Analyzer>(self, next: Next) -> (Self, Next) {
                (self, next)
            }
        }

        impl<First: Analyzer, Second: Analyzer> Analyzer for (First, Second) {
            const NEEDS_COMMANDS: bool = First::NEEDS_COMMANDS || Second::NEEDS_COMMANDS;
            const NEEDS_ALL_OBJECTS: bool = First::NEEDS_ALL_OBJECTS || Second::NEEDS_ALL_OBJECTS;

            $(fn $handler(&mut self, event: &$event, catalog: &Catalog) {
                self.0.$handler(event, catalog);
                self.1.$handler(event, catalog);
            })*

            fn flush_output(&mut self) -> Result<()> {
                self.0.flush_output().and_then(|()| self.1.flush_output())
            }
        }
    };
}

declare_handlers! {
    /// A call has returned, or its thread has ended first.
    on_call(Call);
    /// The call that was just reported has enqueued a command.
    on_enqueue(Enqueue);
    /// The outcome of a command is known. This happens once for each enqueued command.
    on_command_result(CommandResult);
    /// An object has been created or destroyed.
    on_object_change(ObjectChange);
    on_region_end(RegionSpan);
    on_mark(ThreadMark);
    on_attachment(AttachmentChunk);
    /// All events of the process have been reported.
    on_process_end(ProcessEnd);
}
